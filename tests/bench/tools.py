"""The two tools behind one interface. Each gives the same records, exactly once."""

import copy
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Self

from harness.debezium import Worker, connect_worker, connector_for
from harness.kafka import Broker
from harness.kafka_sink import KafkaSink
from harness.pipeline import Pipeline, Tailrace
from harness.process import Process
from harness.source import Database
from harness.system import Json, temporary_folder
from network import Route

TIMEOUT_S = 3600

DEBEZIUM_JAVA = ["-Xmx2g", "-XX:+UseParallelGC"]
DEBEZIUM_TUNING: Json = {
    "max.batch.size": 16384,
    "max.queue.size": 65536,
    "poll.interval.ms": 5,
    "snapshot.max.threads": 2,
    "producer.override.batch.size": 1_000_000,
    "producer.override.linger.ms": 5,
    "producer.override.compression.type": "lz4",
    # As tailrace's defaults.
    "decimal.handling.mode": "string",
    "extended.headers.enabled": False,
}


class Capture(ABC):
    """One tool's capture of a whole database."""

    def __init__(self, name: str, database: Database, broker: Broker) -> None:
        self.name = name
        self.database = database
        self.sink = KafkaSink(broker, name)

    def topic(self, table: str) -> str:
        return f"{self.name}.{self.database.namespace}.{table}"

    @abstractmethod
    def start(self) -> Process:
        """Starts or resumes, and returns the process that does the work."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def ensure_sound(self) -> None: ...


class Tool(ABC):
    name: str
    shares_a_process = False  # Between its captures.

    def __init__(self, broker: Broker, cleanup: ExitStack, route: Route | None = None) -> None:
        self.broker = broker
        self.cleanup = cleanup
        self.route = route
        self.its_broker = route.broker if route else broker

    def cold(self, cleanup: ExitStack) -> Self:
        """The same tool, with no process that has run before."""
        tool = copy.copy(self)
        tool.cleanup = cleanup
        return tool

    @abstractmethod
    def capture(
        self, name: str, database: Database, *, snapshot: bool, schemas: bool = False
    ) -> AbstractContextManager[Capture]:
        """Not yet started. At the end, it leaves nothing in the database that would slow the other tool."""


class _ProfiledPipeline(Pipeline):
    profiles: Path | None = None

    def spawn(self, *arguments: str) -> Tailrace:
        process = super().spawn(*arguments)
        if self.profiles and arguments[0] != "drop":
            file = self.profiles / f"{self.name}-{len(self.processes)}-{arguments[0]}.data"
            print(f"recording {file}", file=sys.stderr)
            perf = ["perf", "record", "-g", f"--output={file}", f"--pid={process.pid}"]
            self._cleanup.enter_context(Process(perf, file.with_suffix(".log"), last_signal=signal.SIGINT))
        return process


class TailraceCapture(Capture):
    pipeline: Pipeline

    def start(self) -> Process:
        return self.pipeline.start()

    def stop(self) -> None:
        self.pipeline.processes[-1].stop()

    def ensure_sound(self) -> None:
        self.pipeline.processes[-1].ensure_running()


class TailraceTool(Tool):
    name = "tailrace"
    rules: tuple[Json, ...] = ()
    program: Path | None = None
    profiles: Path | None = None

    @contextmanager
    def capture(
        self, name: str, database: Database, *, snapshot: bool, schemas: bool = False
    ) -> Iterator[TailraceCapture]:
        capture = TailraceCapture(name, database, self.broker)
        with (
            temporary_folder("bench") as folder,
            _ProfiledPipeline(name, folder, database, capture.sink) as pipeline,
        ):
            pipeline.program, pipeline.profiles = self.program, self.profiles
            if route := self.route:
                pipeline.configure(
                    source={"port": route.database_port}, sink={"brokers": route.broker.address}
                )
            mode = "initial" if snapshot else "never"
            capture.pipeline = pipeline.configure(snapshot={"mode": mode}, format={"schemas": schemas})
            if self.rules:
                pipeline.configure(tables={"rules": self.rules})
            yield capture
            pipeline.command("drop", "--yes").succeed(TIMEOUT_S)


class _DebeziumCapture(Capture):
    tool: "DebeziumTool"
    connector: Json
    created = False

    def start(self) -> Process:
        if self.created:
            self.tool.worker.resume(self.name)
        else:
            self.tool.worker.create(self.name, self.connector)
        self.created = True
        return self.tool.worker.process

    def stop(self) -> None:
        self.tool.worker.stop(self.name)

    def ensure_sound(self) -> None:
        self.tool.worker.ensure_sound(self.name)


class DebeziumTool(Tool):
    """One worker serves all captures, so the later ones find its code compiled."""

    name = "Debezium"
    shares_a_process = True
    _worker: Worker | None = None

    def cold(self, cleanup: ExitStack) -> Self:
        return type(self)(self.broker, cleanup, self.route)

    @property
    def worker(self) -> Worker:
        if self._worker is None:
            self._worker = self.cleanup.enter_context(connect_worker(self.its_broker, DEBEZIUM_JAVA))
        return self._worker

    @contextmanager
    def capture(
        self, name: str, database: Database, *, snapshot: bool, schemas: bool = False
    ) -> Iterator[Capture]:
        capture = _DebeziumCapture(name, database, self.broker)
        capture.tool = self
        capture.connector = connector_for(database, self.its_broker, name) | DEBEZIUM_TUNING
        if self.route:
            capture.connector["database.port"] = self.route.database_port
        capture.connector["snapshot.mode"] = "initial" if snapshot else "no_data"
        for part in ("key", "value"):
            capture.connector[f"{part}.converter"] = "org.apache.kafka.connect.json.JsonConverter"
            capture.connector[f"{part}.converter.schemas.enable"] = schemas
        yield capture
        self.worker.delete(name)
        if database.settings()["type"] == "postgres":
            database.execute(f"SELECT pg_drop_replication_slot('{name}')", f"DROP PUBLICATION {name}")


TOOLS: dict[str, type[Tool]] = {"tailrace": TailraceTool, "debezium": DebeziumTool}
