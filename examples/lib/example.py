"""Runs one example: a load, a SIGKILL of tailrace midway, the job, and a comparison with the source."""

import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.kafka import Broker, kafka_broker
from harness.kafka_sink import KafkaSink, json_or_text
from harness.pipeline import Pipeline
from harness.process import Process
from harness.sources import source_server
from harness.system import HOST, ROOT, HarnessError, cache, temporary_folder, unwind_on_signals
from shop import Shop

STEPS = 600
QUERIES = {
    "flink": [
        "SELECT country, count(*), sum(cents) FROM store_orders"
        " JOIN web_customers ON web_customers.id = customer_id GROUP BY 1",
        "SELECT substr(paid_at, 12, 5), count(*), sum(cents)"
        " FROM (SELECT * FROM web_payments UNION ALL SELECT * FROM store_payments) GROUP BY 1",
    ],
    "kafka-streams": ["SELECT p.id, country, cents FROM payments p JOIN customers c ON c.id = customer_id"],
    "spark": ["SELECT customer_id, count(*), sum(cents) FROM orders GROUP BY 1"],
    "outbox": ["SELECT customer_id, 'paid', id, cents FROM payments"],
}


def as_lines(rows: Iterable[Iterable[Any]]) -> list[str]:
    return [",".join(map(str, row)) for row in rows]


def capture(stack: ExitStack, file: Path, broker: Broker, folder: Path) -> Shop:
    name = "web" if file.stem == "postgres" else "store"
    print(f"Capturing {STEPS} transactions of {file.stem}, with a SIGKILL midway", flush=True)
    shop = Shop(stack.enter_context(stack.enter_context(source_server(file.stem)).database("shop")))
    pipeline = stack.enter_context(Pipeline(name, folder, shop.db, KafkaSink(broker, name)))
    pipeline.env = {f"DB_{key.upper()}": str(value) for key, value in shop.db.settings().items()}
    pipeline.env["KAFKA_BROKERS"] = broker.address
    daemon = pipeline.spawn("run", str(file)).wait_until_streaming()
    for step in range(STEPS):
        shop.step()
        if step == STEPS // 2:
            daemon.wait_until(lambda: pipeline.sink.committed_since(0) > STEPS // 4, "records")
        if step == STEPS * 2 // 3:
            daemon.crash()
    pipeline.spawn("run", str(file), "--until-caught-up").succeed()
    return shop


def ask_sources(queries: list[str], shops: list[Shop]) -> list[str]:
    if len(shops) == 1:
        return as_lines(row for query in queries for row in shops[0].db.query(query))
    # No server can join the two, so SQLite does, over copies of their tables.
    both = sqlite3.connect(":memory:")
    tables = {"customers": "id, country", "orders": "id, customer_id, cents", "payments": "cents, paid_at"}
    for shop in shops:
        prefix = "web" if shop.db.settings()["type"] == "postgres" else "store"
        for table, columns in tables.items():
            both.execute(f"CREATE TABLE {prefix}_{table} ({columns})")
            for row in shop.db.query(f"SELECT {columns} FROM {table}"):
                both.execute(
                    f"INSERT INTO {prefix}_{table} VALUES ({','.join('?' * len(row))})", [*map(str, row)]
                )
    return as_lines(row for query in queries for row in both.execute(query))


def run_job(example: Path, broker: Broker, folder: Path, lines: int) -> list[str]:
    if example.name == "outbox":
        sink = KafkaSink(broker, "web")
        sink.decode = json_or_text
        return as_lines((r.key, r.headers["type"], *r.value.values()) for r in sink.records())
    java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={folder}"]
    java += [
        f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "sun.nio.ch", "java.util")
    ]
    java += ["-cp", f"{cache() / example.name}/*", str(example / "Job.java"), str(example)]
    output = folder / "job.out"
    env = {"KAFKA_BROKERS": broker.address, "SPARK_LOCAL_IP": HOST}
    with Process(java, folder / "job.log", stdout=output, env=env) as job:
        if example.name == "kafka-streams":  # It never ends.
            job.wait_until(lambda: output.read_text().count("\n") >= lines, f"{lines} rows", 300)
            time.sleep(2)
        else:
            job.succeed(timeout_s=600)
    return output.read_text().splitlines()


def main(name: str) -> int:
    example = ROOT / "examples" / name
    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder("example"))
        broker = stack.enter_context(kafka_broker())
        shops = [capture(stack, file, broker, folder) for file in sorted(example.glob("*.yaml"))]
        expected = Counter(ask_sources(QUERIES[name], shops))
        print(f"Running {name}", flush=True)
        result = Counter(run_job(example, broker, folder, expected.total()))
    print(*sorted(result)[:20], sep="\n")
    if not result or result != expected:
        print(f"Only in the result: {result - expected}\nOnly in the source: {expected - result}")
        return 1
    print(f"All {result.total()} rows equal those of the same SQL on the source.")
    return 0


if __name__ == "__main__":
    unwind_on_signals()
    try:
        sys.exit(main(sys.argv[1]))
    except HarnessError as error:
        sys.exit(f"error: {error}")
