"""Finding an installed MySQL or MariaDB."""

import os
import re
import shutil
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path

from harness.system import HarnessError, cache

DEFAULT_VERSION = "8.4"


@dataclass(frozen=True)
class Installation:
    daemon: Path
    mariadb: bool
    version: tuple[int, ...]

    @property
    def prefix(self) -> Path:
        return self.daemon.parents[1]

    @property
    def description(self) -> str:
        return f"{'MariaDB' if self.mariadb else 'MySQL'} {'.'.join(map(str, self.version))}"


def _inspect(program: str, folders: str) -> Installation | None:
    if not (found := shutil.which(program, path=folders)):
        return None
    banner = subprocess.run([found, "--version"], capture_output=True, text=True, check=False).stdout
    if not (version := re.search(r"Ver (\d+)\.(\d+)\.(\d+)", banner)):
        raise HarnessError(f"{found} --version printed no version: {banner!r}")
    return Installation(Path(found).resolve(), "MariaDB" in banner, tuple(map(int, version.groups())))


def _system_path() -> str:
    return f"{os.environ.get('PATH', '')}:/usr/sbin"


def find_mariadb() -> Installation:
    if found := _inspect("mariadbd", f"{_system_path()}:{cache()}/mariadb/usr/sbin"):
        return found
    raise HarnessError("found no MariaDB; run scripts/setup --mariadb")


def find_mysql(version: str | None = None) -> Installation:
    """That version from the cache. With none asked for: PATH's, else the cache's, else MariaDB."""
    if not version and (found := _inspect("mysqld", _system_path())) and not found.mariadb:
        return found
    if found := _inspect("mysqld", f"{cache()}/mysql-{version or DEFAULT_VERSION}/bin"):
        return found
    if version:
        raise HarnessError(f"found no MySQL {version}; run scripts/setup --mysql-versions")
    fix = "put mysqld, micromamba or conda on PATH, and run scripts/setup --mysql"
    if os.environ.get("CI") == "true":
        raise HarnessError(f"found no MySQL, which CI must test; {fix}")
    warnings.warn(f"MySQL is NOT tested: MariaDB runs in its place. To test it, {fix}", stacklevel=1)
    return find_mariadb()
