"""What no tool can pass: the source read and discarded, and the producer alone. Times are in seconds."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from harness.kafka import Broker
from harness.mysql import MysqlDatabase
from harness.pipeline import program
from harness.process import Process
from harness.sink import Record
from harness.source import Database
from harness.system import Json, temporary_folder, wait_until
from network import Route
from ticker import arrivals
from workloads import Table

SAMPLE_BYTES = 8 << 20


def _run_at_once(jobs: list[list[str]], source: Json | None) -> float:
    env = {f"SOURCE_{key.upper()}": str(value) for key, value in (source or {}).items()}
    ceiling = str(program().with_name("tailrace-ceiling"))
    with temporary_folder("ceiling") as folder, ExitStack() as stack:
        outputs = [folder / f"{number}.seconds" for number in range(len(jobs))]
        processes = [
            stack.enter_context(Process([ceiling, *job], output.with_suffix(".log"), stdout=output, env=env))
            for job, output in zip(jobs, outputs, strict=True)
        ]
        for process in processes:
            process.succeed(3600)
        return max(float(output.read_text()) for output in outputs)


def _run(*arguments: str, source: Json | None = None) -> float:
    return _run_at_once([list(arguments)], source)


def _source(database: Database, route: Route | None) -> Json:
    return (
        database.settings() | {"database": database.name} | ({"port": route.database_port} if route else {})
    )


def read_tables(database: Database, tables: list[str], route: Route | None = None) -> float:
    source = _source(database, route)
    return _run(f"{source['type']}-tables", *tables, source=source)


def read_in_parallel(database: Database, table: Table, connections: int, route: Route | None) -> float:
    """Each connection reads a range of the keys."""
    source = _source(database, route)
    step = table.rows // connections + 1
    parts = [
        f"{table.name} WHERE {table.key} BETWEEN {at} AND {at + step - 1}"
        for at in range(1, table.rows + 1, step)
    ]
    if source["type"] == "postgres":
        parts = [f"(SELECT * FROM {part})" for part in parts]
    return _run_at_once([[f"{source['type']}-tables", part] for part in parts], source)


@contextmanager
def log_reader(
    database: Database, name: str = "ceiling", route: Route | None = None
) -> Iterator[Callable[[], float]]:
    """The function reads all that was logged since the context began."""
    source = _source(database, route)
    if isinstance(database, MysqlDatabase):
        file, offset = database.server.log_end()
        yield lambda: _run("mysql-log", file, str(offset), source=source)
        return
    tables = database.value("SELECT string_agg(tablename, ',') FROM pg_tables WHERE schemaname = 'public'")
    database.execute(
        f"CREATE PUBLICATION {name} FOR TABLE {tables}",
        f"SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')",
    )
    yield lambda: _run("postgres-log", name, source=source)
    database.execute(f"DROP PUBLICATION {name}")


def _write(job: str, server: str, topic: str, samples: list[Record], *numbers: int) -> float:
    with temporary_folder("samples") as folder:
        lines = (part + b"\n" for r in samples for part in (r.key_bytes or b"", r.value_bytes or b""))
        (folder / "records").write_bytes(b"".join(lines))
        return _run(job, server, topic, str(folder / "records"), *map(str, numbers))


def add_to_redis(port: int, stream: str, samples: list[Record], count: int) -> float:
    return _write("redis", str(port), stream, samples, count)


def publish_to_nats(port: int, subject: str, samples: list[Record], count: int, batch_size: int) -> float:
    return _write("nats", str(port), subject, samples, count, batch_size)


def produce(broker: Broker, samples: list[Record], count: int) -> float:
    """Sends the samples round and round, to one partition."""
    topic = "ceiling"
    broker.create_topic(topic)
    seconds = _write("produce", broker.address, topic, samples, count, count)
    broker.delete_topics([topic])
    return seconds


def produce_in_turn(
    broker: Broker, topics: list[str], samples: list[Record], count: int, rounds: int
) -> float:
    """The same, going round topics that exist that many times."""
    step = max(1, count // len(topics) // rounds)
    return _write("produce", broker.address, ",".join(topics), samples, count, step)


def consume(broker: Broker, topic: str, count: int) -> float:
    return _run("consume", broker.address, topic, str(count))


def tick(broker: Broker, count: int, per_s: int, pause_ms: int) -> tuple[list[float], float]:
    """Each record's latency from when it was due, in their order, and the producer's CPU time."""
    topics = ["ceiling", "ceiling-state"]
    for topic in topics:
        broker.create_topic(topic)
    with arrivals(broker, topics[0]) as arrived:
        numbers = (count, 1_000_000 // per_s, pause_ms * 1000)
        cpu_s = _run("tick", broker.address, ",".join(topics), *map(str, numbers))
        wait_until(lambda: len(arrived) == count, "the last tick")
    broker.delete_topics(topics)
    return [at - due_us / 1e6 for due_us, at in arrived.items()], cpu_s
