"""A throw-away Kafka broker that is its own controller."""

import base64
import logging
import signal
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from harness.process import Process, run
from harness.system import HOST, HarnessError, Json, cache, free_port, temporary_folder, wait_until

Partition = tuple[str, int]

_TIMEOUT_S = 30

# Clients complain of each refused connection while a test has the broker down.
_client_log = logging.getLogger("harness.kafka")
_client_log.addHandler(logging.NullHandler())
_client_log.propagate = False


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Broker:
    """`changes` replace or add to its properties. Its first listener must be a plain one, for the harness."""

    description = "Kafka"

    def __init__(
        self, folder: Path, *, long_running: bool, changes: Json | None = None, cluster_id: str | None = None
    ) -> None:
        jars = cache() / "kafka"
        if not (jars / "pom.xml").exists():
            raise HarnessError("found no Kafka; run scripts/setup --kafka")
        self._folder = folder
        self._process: Process | None = None
        self._admin: AdminClient | None = None
        self._starts = 0
        self._java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", f"{jars}/*"]
        self._java.append(f"-Djava.io.tmpdir={folder}")
        if not long_running:
            self._java.append("-XX:TieredStopAtLevel=1")  # The optimising compiler would take a core.

        controller = f"{HOST}:{free_port()}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{HOST}:{free_port()},CONTROLLER://{controller}",
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            "log.cleaner.backoff.ms": 500,
            # After a crash, the controller admits the broker only once its old session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
        } | (changes or {})
        self.address = str(properties["listeners"]).split(",")[0].partition("://")[2]
        self._properties = folder / "server.properties"
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        arguments = [
            "format",
            f"--cluster-id={cluster_id or new_cluster_id()}",
            f"--config={self._properties}",
        ]
        run([*self._java, "kafka.tools.StorageTool", *arguments], folder / "format.log")

    def start(self) -> None:
        self.launch()
        self.wait_until_started()

    def launch(self) -> None:
        self._starts += 1
        log = self._folder / f"kafka-{self._starts}.log"
        self._process = Process([*self._java, "kafka.Kafka", self._properties], log)

    def wait_until_started(self) -> None:
        if self._process is None:
            raise HarnessError("the broker is stopped")
        self._process.wait_for_log("Kafka Server started", timeout_s=240)
        self._admin = AdminClient(self.client_settings())

    def stop(self, *, crash: bool = False) -> None:
        self._admin = None
        if self._process:
            self._process.send(signal.SIGKILL if crash else signal.SIGTERM)
            self._process.wait()
        self._process = None

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Keeps every connection open, and answers nothing."""
        if self._process is None:
            raise HarnessError("the broker is stopped")
        self._process.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send(signal.SIGCONT)

    def client_settings(self) -> Json:
        return {"bootstrap.servers": self.address, "logger": _client_log}

    @property
    def admin(self) -> AdminClient:
        if self._admin is None:
            raise HarnessError("the broker is stopped")
        return self._admin

    def topics(self) -> dict[str, int]:
        """Each topic's number of partitions."""
        topics = self.admin.list_topics(timeout=_TIMEOUT_S).topics
        return {name: len(topic.partitions) for name, topic in topics.items()}

    def topic_config(self, topic: str) -> dict[str, str]:
        (answer,) = self.admin.describe_configs([ConfigResource(ResourceType.TOPIC, topic)]).values()
        return {name: entry.value for name, entry in answer.result(_TIMEOUT_S).items()}

    def create_topic(self, topic: str, partitions: int = 1, config: dict[str, str] | None = None) -> None:
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result(_TIMEOUT_S)
        wait_until(lambda: topic in self.topics(), f"the topic {topic}")

    def delete_topics(self, topics: list[str]) -> None:
        if topics and self._admin is not None:
            for answer in self._admin.delete_topics(topics).values():
                answer.result(_TIMEOUT_S)
            wait_until(lambda: self.topics().keys().isdisjoint(topics), "topics to be deleted")

    def ends(self, partitions: list[Partition], *, committed: bool) -> dict[Partition, int]:
        """The last stable offsets if `committed`, else the high watermarks."""
        if not partitions:
            return {}
        answers = self.admin.list_offsets(
            {TopicPartition(*partition): OffsetSpec.latest() for partition in partitions},  # type: ignore[no-untyped-call]
            isolation_level=IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED,
            request_timeout=_TIMEOUT_S,
        )
        return {(at.topic, at.partition): answer.result().offset for at, answer in answers.items()}


@contextmanager
def kafka_broker(*, long_running: bool = False, changes: Json | None = None) -> Iterator[Broker]:
    """With `long_running`, the broker starts more slowly and ends up faster."""
    with temporary_folder("kafka") as folder:
        broker = Broker(folder, long_running=long_running, changes=changes)
        try:
            broker.start()
            yield broker
        finally:
            broker.stop(crash=True)
