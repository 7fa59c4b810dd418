"""A small file system that can really fill up."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness.process import Process
from harness.system import HarnessError, temporary_folder

_MOUNT = 'mount -t tmpfs -o size=256m tailrace "$0" && echo mounted && exec sleep infinity'


@contextmanager
def small_disk() -> Iterator[Path]:
    """A tmpfs in a namespace of its own, which ends with this process. Its path leads through /proc."""
    with temporary_folder("disk") as folder:
        (mount_point := folder / "disk").mkdir()
        command: list[str | Path] = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, mount_point]
        with Process(command, folder / "mount.log") as holder:
            holder.wait_for_log("mounted\n")
            yield Path(f"/proc/{holder.pid}/root{mount_point}")


@cache
def may_mount() -> bool:
    """Most containers may not."""
    try:
        with small_disk():
            return True
    except HarnessError:
        return False


@contextmanager
def filled(disk: Path, spare_bytes: int) -> Iterator[None]:
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(max(0, file.tell() - spare_bytes))
    try:
        yield
    finally:
        ballast.unlink()
