"""A throw-away Kafka cluster, which pipelines reach only through proxies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confluent_kafka import KafkaException

from harness.kafka import Broker, new_cluster_id
from harness.kafka_proxy import KafkaProxy
from harness.system import HOST, Json, free_port, temporary_folder, wait_until

_PROTOCOLS = "PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT"


class Cluster:
    """Each broker is also a controller, and holds a replica of every partition."""

    def __init__(self, folder: Path, size: int) -> None:
        self.folder = folder
        self.proxies = [KafkaProxy(free_port()) for _ in range(size)]
        self.brokers: list[Broker] = []
        controllers = [f"{HOST}:{free_port()}" for _ in range(size)]
        cluster_id = new_cluster_id()
        for node, proxy in enumerate(self.proxies):
            direct, proxied = f"PLAINTEXT://{HOST}:{free_port()}", f"PROXIED://{HOST}"
            changes = {
                "node.id": node,
                "controller.quorum.voters": ",".join(f"{i}@{at}" for i, at in enumerate(controllers)),
                "listeners": f"{direct},{proxied}:{proxy.server_port},CONTROLLER://{controllers[node]}",
                "advertised.listeners": f"{direct},{proxied}:{proxy.port}",
                "listener.security.protocol.map": _PROTOCOLS,
                "default.replication.factor": size,
                "offsets.topic.replication.factor": size,
                "transaction.state.log.replication.factor": size,
                "min.insync.replicas": size // 2 + 1,
                "transaction.state.log.min.isr": size // 2 + 1,
                "log.cleaner.backoff.ms": 15_000,
                "log.segment.delete.delay.ms": 1000,
                "num.network.threads": 2,
                "num.io.threads": 4,
                "broker.session.timeout.ms": 4000,
            }
            home = folder / f"broker-{node}"
            home.mkdir()
            self.brokers.append(Broker(home, long_running=False, changes=changes, cluster_id=cluster_id))

    @property
    def proxied_address(self) -> str:
        return ",".join(f"{HOST}:{proxy.port}" for proxy in self.proxies)

    def client_settings(self) -> Json:
        """For the harness's own clients, which no proxy disturbs."""
        addresses = ",".join(broker.address for broker in self.brokers)
        return self.brokers[0].client_settings() | {"bootstrap.servers": addresses}

    def start(self) -> None:
        for broker in self.brokers:
            broker.launch()
        for broker in self.brokers:
            broker.wait_until_started()

    def stop(self) -> None:
        for broker in self.brokers:
            broker.stop(crash=True)

    def leader_of(self, topic: str) -> Broker:
        """Of its first partition."""

        def leader() -> Broker | None:
            node = self.brokers[0].admin.list_topics(topic, timeout=30).topics[topic].partitions[0].leader
            return self.brokers[node] if node >= 0 else None

        return wait_until(leader, f"a leader of {topic}")

    def wait_until_in_sync(self) -> None:
        def in_sync() -> bool:
            try:
                topics = self.brokers[0].admin.list_topics(timeout=5).topics.values()
            except KafkaException:
                return False
            return all(
                len(p.isrs) == len(self.brokers) for topic in topics for p in topic.partitions.values()
            )

        wait_until(in_sync, "every replica to catch up", 240, interval_s=0.2)


@contextmanager
def kafka_cluster(size: int) -> Iterator[Cluster]:
    with temporary_folder("kafka") as folder, ExitStack() as stack:
        cluster = Cluster(folder, size)
        stack.callback(cluster.stop)
        for proxy in cluster.proxies:
            stack.enter_context(proxy)
        cluster.start()
        yield cluster
