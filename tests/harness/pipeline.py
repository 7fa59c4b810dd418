"""tailrace as its users meet it: a configuration file and a program."""

import json
import os
import re
import signal
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from harness.process import Process
from harness.sink import Record, Sink
from harness.source import Database
from harness.system import ROOT, HarnessError, Json


def program(*, failpoints: bool = False) -> Path:
    path = Path(os.environ.get("TAILRACE_BIN") or ROOT / "build/tailrace").resolve()
    if failpoints:
        path = path.with_name("tailrace-failpoints")
    if not path.exists():
        raise HarnessError(f"{path} does not exist; build it, or set TAILRACE_BIN")
    return path


def to_yaml(settings: Json, indent: str = "") -> str:
    text = ""
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            text += f"{indent}{key}:\n{to_yaml(value, indent + '  ')}"
        elif isinstance(value, str) and re.fullmatch(r"[\w/]([\w./:-]*\w)?", value):
            text += f"{indent}{key}: {value}\n"
        elif value is not None:
            text += f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}\n"
    return text


class Tailrace(Process):
    """One run of the program."""

    def __init__(
        self, arguments: list[str], log: Path, env: Mapping[str, str] | None = None, other: Path | None = None
    ) -> None:
        self._stdout = log.with_suffix(".out")
        failpoints = "TAILRACE_FAILPOINT" in (env or {})
        super().__init__(
            [other or program(failpoints=failpoints), *arguments], log, stdout=self._stdout, env=env
        )

    @property
    def stdout(self) -> str:
        return self._stdout.read_text()

    @property
    def streaming(self) -> bool:
        return "streaming from" in self.log

    def wait_until_streaming(self, timeout_s: float = 60) -> Self:
        self.wait_until(lambda: self.streaming, "streaming to begin", timeout_s)
        return self

    def stop(self, number: signal.Signals = signal.SIGTERM) -> None:
        """Fails unless the program was running, and exits with 0 in the time that it promises."""
        self.ensure_running()
        self.send(number)
        self.succeed(timeout_s=10)

    def reload(self, outcome: str = "reloaded:") -> str:
        """Sends SIGHUP, waits for this text, and returns what was logged meanwhile."""
        start = len(self.log)
        self.send(signal.SIGHUP)
        self.wait_until(lambda: outcome in self.log[start:], f"{outcome!r} after SIGHUP", 30)
        return self.log[start:]

    def crash(self) -> None:
        self.ensure_running()
        self.kill()


class Pipeline:
    """A configuration, and every process started with it. Changes to the settings apply from the next one."""

    def __init__(self, name: str, folder: Path, database: Database, sink: Sink) -> None:
        self.name = name
        self.sink = sink
        self.settings: Json = {"name": name, "source": database.settings(), "sink": sink.settings()}
        self.env: dict[str, str] = {}
        self.program: Path | None = None  # In place of the one under test.
        self.file = folder / f"{name}.yaml"
        self.processes: list[Tailrace] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def configure(self, **sections: Json) -> Self:
        """Adds keys to sections, or replaces them. None removes a key."""
        for section, keys in sections.items():
            self.settings.setdefault(section, {}).update(keys)
        return self

    def spawn(self, *arguments: str) -> Tailrace:
        """Starts the program with these arguments alone, and leaves the file as it is."""
        log = self.file.with_name(f"{self.name}-{len(self.processes) + 1}.log")
        self.processes.append(
            self._cleanup.enter_context(Tailrace(list(arguments), log, self.env, self.program))
        )
        return self.processes[-1]

    def save(self) -> None:
        # An earlier process may be reading the file just now.
        draft = self.file.with_suffix(".draft")
        draft.write_text(to_yaml(self.settings))
        draft.replace(self.file)

    def command(self, command: str, *options: str) -> Tailrace:
        self.save()
        return self.spawn(command, str(self.file), *options)

    def start(self) -> Tailrace:
        return self.command("run")

    def start_armed(self, failpoint: str) -> Tailrace:
        """Starts the program that has failpoints, with these armed."""
        self.env["TAILRACE_FAILPOINT"] = failpoint
        try:
            return self.start()
        finally:
            del self.env["TAILRACE_FAILPOINT"]

    def stream(self) -> Tailrace:
        """Starts the daemon, and returns once any snapshot is over."""
        return self.start().wait_until_streaming()

    def catch_up(self, timeout_s: float = 120) -> Tailrace:
        daemon = self.command("run", "--until-caught-up")
        daemon.succeed(timeout_s)
        return daemon

    def status(self) -> Json:
        process = self.command("status", "--json")
        process.succeed()
        return dict(json.loads(process.stdout))

    def wait_for(self, daemon: Tailrace, count: int, timeout_s: float = 60) -> list[Record]:
        """All records, once there are at least `count`."""

        def enough() -> list[Record]:
            records = self.sink.records(settled=False)
            return records if len(records) >= count else []

        daemon.wait_until(lambda: self.sink.committed_since(0) >= count, f"{count} records", timeout_s)
        return daemon.wait_until(enough, f"{count} records", timeout_s, interval_s=0.05)
