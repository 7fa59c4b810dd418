"""Child processes that cannot outlive the harness."""

import os
import pwd
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from harness.system import HarnessError, T, wait_until

Command = Sequence[str | Path]


def server_account() -> pwd.struct_passwd | None:
    """The account for programs that refuse to run as root, or None if we are not root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def give_to_server(*paths: Path) -> None:
    if account := server_account():
        for path in paths:
            os.chown(path, account.pw_uid, account.pw_gid)


class Process:
    """A program whose output goes to files. Start it from the main thread: it dies with the thread."""

    def __init__(
        self,
        command: Command,
        log: Path,
        *,
        stdout: Path | None = None,
        env: Mapping[str, str] | None = None,
        unprivileged: bool = False,
        last_signal: signal.Signals = signal.SIGKILL,
    ) -> None:
        self.name = Path(command[0]).name
        self._log = log
        self._last_signal = last_signal
        wrapper = ["setpriv", "--pdeathsig", last_signal.name]
        if unprivileged and (account := server_account()):
            wrapper += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
        # The caller's own PGHOST and the like must not steer a test towards a real database.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        with log.open("ab") as errors, (stdout or log).open("ab") as output:
            self._child = subprocess.Popen(
                [*wrapper, *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                cwd=log.parent,
                env=inherited | dict(env or {}),
                start_new_session=True,  # Ctrl-C goes to the harness alone, which stops things in order.
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def failure(self, what: str) -> HarnessError:
        return HarnessError("\n".join([f"{self.name} {what}. Its log ends:", *self.log.splitlines()[-30:]]))

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def wait(self, timeout_s: float = 60) -> int:
        """Returns the exit code."""
        try:
            return self._child.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise self.failure(f"still ran after {timeout_s:g} s") from None

    def succeed(self, timeout_s: float = 60) -> None:
        if (code := self.wait(timeout_s)) != 0:
            raise self.failure(f"exited with {code}")

    def kill(self) -> None:
        self.send(self._last_signal)
        self.wait()

    def ensure_running(self) -> None:
        if not self.running:
            raise self.failure(f"exited with {self._child.returncode}")

    def wait_until(
        self, probe: Callable[[], T | None], what: str, timeout_s: float = 60, interval_s: float = 0.02
    ) -> T:
        """Waits for something that this process should bring about, and fails at once if it exits."""

        def probe_while_running() -> T | None:
            self.ensure_running()
            return probe()

        try:
            return wait_until(probe_while_running, what, timeout_s, interval_s)
        except HarnessError as error:
            if not self.running:
                raise
            raise self.failure(f"ran, but we {error}") from None

    def wait_for_log(self, text: str, timeout_s: float = 60) -> None:
        self.wait_until(lambda: text in self.log, f"{text!r} in the log", timeout_s)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def frozen(self) -> bool:
        return self.running and self._status("State") == "T"

    def memory_mib(self) -> float:
        """The resident set. The process must be running."""
        return int(self._status("VmRSS")) / 1024

    def peak_memory_mib(self) -> float:
        """The resident set's high-water mark. The process must be running."""
        return int(self._status("VmHWM")) / 1024

    def _status(self, field: str) -> str:
        return Path(f"/proc/{self.pid}/status").read_text().split(f"\n{field}:")[1].split()[0]

    def open_files(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    def cpu_s(self) -> float:
        """User and system time of all threads. The process must be running."""
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run(command: Command, log: Path, *, unprivileged: bool = False) -> None:
    with Process(command, log, unprivileged=unprivileged) as process:
        process.succeed(timeout_s=600)
