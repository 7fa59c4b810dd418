"""Time and peak memory of `verify` and of a TRUNCATE, and the latency during a backfill or a migration.

Latency runs from just before a one-row commit until a read_committed consumer has its record.
It also times `verify` of many small tables.
On MySQL it gives the share of the time that the repairs of steady cascades take.
The exit code is 1 if a figure passes its limit.
"""

import argparse
import itertools
import os
import statistics
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import orjson

from harness.kafka import Broker, kafka_broker
from harness.kafka_sink import KafkaSink
from harness.mysql import MysqlDatabase
from harness.pipeline import Pipeline
from harness.sink import Record
from harness.source import Database
from harness.sources import source_server
from harness.system import HarnessError, temporary_folder, unwind_on_signals
from ticker import TICKS, Ticker

MEMORY_MIB_MAX = 256
LATENCY_P99_S_MAX = 1
CASCADE_SHARE_MAX = 0.1
SMALL_TABLES = 136
SMALL_TABLES_S_MAX = 15
ROWS_PER_TRANSACTION = 100_000
SAMPLE_RECORDS = 40_000
TIMEOUT_S = 3600


@dataclass
class Cost:
    seconds: float
    peak_mib: float


class Bench:
    """A pipeline of two tables: `items`, which has the keys, and `ticks`, whose rows time the stream."""

    def __init__(self, database: Database, pipeline: Pipeline, sink: KafkaSink, keys: int) -> None:
        self.database, self.pipeline, self.sink, self.keys = database, pipeline, sink, keys
        self.items = f"{database.namespace}.items"
        self.ticker = Ticker(database)
        database.execute("CREATE TABLE items (id int PRIMARY KEY, v int)")
        for first in range(1, keys + 1, ROWS_PER_TRANSACTION):
            last = min(first + ROWS_PER_TRANSACTION - 1, keys)
            database.execute(f"INSERT INTO items SELECT n, n FROM {database.series(first, last)}")
        database.analyze("items")
        pipeline.configure(sink={"partitions": 1}).catch_up(TIMEOUT_S)

    def verify(self) -> Cost:
        daemon = self.pipeline.stream()
        began, peak_mib = time.monotonic(), 0.0
        process = self.pipeline.command("verify", self.items, "--json")
        while process.running:
            with suppress(IndexError, OSError):  # It has just exited.
                peak_mib = process.peak_memory_mib()
            time.sleep(0.02)
        cost = Cost(time.monotonic() - began, peak_mib)
        process.succeed()
        daemon.stop()
        if (rows := orjson.loads(process.stdout)["tables"][0]["rows"]) != self.keys:
            raise HarnessError(f"verify compared {rows:,} rows of {self.keys:,}")
        return cost

    def backfill(self) -> tuple[Cost, list[float]]:
        """Also returns each tick's latency in seconds."""
        daemon = self.pipeline.stream()
        with self.ticker.listening(self.sink.broker, self.topic(TICKS), daemon.ensure_running):
            began = time.monotonic()
            request = self.pipeline.command("backfill", self.items, "--wait")
            latencies = self.ticker.tick_while(lambda: request.running, per_s=100)
            cost = Cost(time.monotonic() - began, daemon.peak_memory_mib())
            request.succeed()
        daemon.stop()
        return cost, latencies

    def migration(self) -> tuple[Cost, list[float]]:
        """From a new column with a default until every record has it. Also returns the ticks' latencies."""
        daemon = self.pipeline.stream()
        bookmark = self.sink.bookmark()
        with self.ticker.listening(self.sink.broker, self.topic(TICKS), daemon.ensure_running):
            began = time.monotonic()
            self.database.execute("ALTER TABLE items ADD w int NOT NULL DEFAULT 7")
            latencies = self.ticker.tick_while(lambda: f"{self.items} is done" not in daemon.log, per_s=100)
            cost = Cost(time.monotonic() - began, daemon.peak_memory_mib())
        daemon.stop()
        sent = sum(r.table == "items" and r.after["w"] == 7 for r in self.sink.scan(since=bookmark))
        if sent != self.keys:
            raise HarnessError(f"{sent:,} records of {self.keys:,} have the new column")
        return cost, latencies

    def cascades(self) -> float:
        """The share of the time that repairs take, over two whole rounds, with a cascade each second."""
        self.database.execute(
            "CREATE TABLE owners (id int PRIMARY KEY)",
            "INSERT INTO owners SELECT id FROM items",
            "ALTER TABLE items ADD FOREIGN KEY (id) REFERENCES owners (id) ON DELETE CASCADE",
        )
        self.pipeline.configure(tables={"exclude": ["*.owners"]}).catch_up(TIMEOUT_S)
        daemon = self.pipeline.stream()
        starts: list[float] = []
        ends: list[float] = []
        for step in itertools.count():
            if step % 20 == 0:
                self.database.execute(f"DELETE FROM owners WHERE id = {step // 20 + 1}")
            daemon.ensure_running()
            log, now = daemon.log, time.monotonic()
            starts += [now] * (log.count("repair: comparing") - len(starts))
            ends += [now] * (log.count(f"{self.items} is done") - len(ends))
            if len(starts) == 4:
                break
            time.sleep(0.05)
        daemon.stop()
        return (sum(ends[1:3]) - sum(starts[1:3])) / (starts[3] - starts[1])

    def truncate(self) -> tuple[Cost, list[Record]]:
        """Also returns the first of its records."""
        daemon = self.pipeline.stream()
        bookmark, began = self.sink.bookmark(), time.monotonic()
        ticks = [(self.topic(TICKS), 0)]
        self.database.execute("TRUNCATE TABLE items")
        self.ticker.tick()
        daemon.wait_until(
            lambda: self.sink.broker.ends(ticks, committed=True)[ticks[0]] > bookmark[ticks[0]],
            "the change that follows the TRUNCATE",
            TIMEOUT_S,
            interval_s=0.1,
        )
        cost = Cost(time.monotonic() - began, daemon.peak_memory_mib())
        daemon.stop()
        tombstones = bytearray(self.keys + 1)
        samples: list[Record] = []
        for record in self.sink.scan(since=bookmark):
            if len(samples) < SAMPLE_RECORDS and record.topic == self.topic():
                samples.append(record)
            if record.value is None:
                tombstones[record.key["id"]] += 1
        if (once := tombstones.count(1)) != self.keys:
            raise HarnessError(f"{once:,} keys of {self.keys:,} were deleted once")
        return cost, samples

    def topic(self, table: str = "items") -> str:
        return f"{self.pipeline.name}.{self.database.namespace}.{table}"


def report(work: str, keys: int, cost: Cost, remark: str = "") -> bool:
    """Prints a line, and returns whether memory kept to its limit."""
    figures = f"{cost.seconds:>9.1f}{cost.seconds * 1e6 / keys:>13.1f}{cost.peak_mib:>10.0f}"
    print(f"{work:<10}{keys:>12,}{figures}  {remark}".rstrip(), flush=True)
    return cost.peak_mib <= MEMORY_MIB_MAX


def measure(database: Database, broker: Broker, keys: int) -> bool:
    sink = KafkaSink(broker, database.name)
    with temporary_folder("bench") as folder, Pipeline(database.name, folder, database, sink) as pipeline:
        bench = Bench(database, pipeline, sink, keys)
        within_limits = report("verify", keys, bench.verify())
        for work, act in (("backfill", bench.backfill), ("migration", bench.migration)):
            cost, latencies_s = act()
            p99_s = statistics.quantiles(latencies_s, n=100, method="inclusive")[-1]
            median_s = statistics.median(latencies_s)
            remark = (
                f"{len(latencies_s):,} changes: median {median_s * 1000:.0f} ms, p99 {p99_s * 1000:.0f} ms"
            )
            within_limits &= report(work, keys, cost, remark) and p99_s < LATENCY_P99_S_MAX
        within_limits &= report("TRUNCATE", keys, bench.truncate()[0])
    sink.delete()
    return within_limits


def measure_small_tables(database: Database, broker: Broker) -> bool:
    for number in range(SMALL_TABLES):
        database.execute(
            f"CREATE TABLE t{number} (id int PRIMARY KEY, v int)",
            f"INSERT INTO t{number} SELECT n, n FROM {database.series(1, 100)}",
        )
    sink = KafkaSink(broker, database.name)
    with temporary_folder("bench") as folder, Pipeline(database.name, folder, database, sink) as pipeline:
        daemon = pipeline.start().wait_until_streaming(TIMEOUT_S)
        began = time.monotonic()
        process = pipeline.command("verify", "--json")
        process.succeed(TIMEOUT_S)
        seconds = time.monotonic() - began
        daemon.stop()
        rows = sum(table["rows"] for table in orjson.loads(process.stdout)["tables"])
        if rows != SMALL_TABLES * 100:
            raise HarnessError(f"verify compared {rows:,} rows of {SMALL_TABLES * 100:,}")
    sink.delete()
    print(f"{'verify':<10}{rows:>12,}{seconds:>9.1f}  in {SMALL_TABLES} tables", flush=True)
    return seconds < SMALL_TABLES_S_MAX


def measure_cascades(database: Database, broker: Broker, keys: int) -> bool:
    sink = KafkaSink(broker, database.name)
    with temporary_folder("bench") as folder, Pipeline(database.name, folder, database, sink) as pipeline:
        share = Bench(database, pipeline, sink, keys).cascades()
    sink.delete()
    print(f"{'cascades':<10}{keys:>12,}  repairs take {share:.1%} of the time", flush=True)
    return share <= CASCADE_SHARE_MAX


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench jobs", description=__doc__)
    parser.add_argument("--source", default="postgres", help="the database, such as mysql or postgres-17")
    parser.add_argument(
        "--keys", type=int, nargs="+", default=[1_000_000, 10_000_000], help="default: %(default)s"
    )
    options = parser.parse_args()
    unwind_on_signals()
    within_limits = True
    try:
        with source_server(options.source) as server, kafka_broker(long_running=True) as broker:
            print(f"{server.description} to Kafka, all servers on {len(os.sched_getaffinity(0))} cores\n")
            print(f"{'':<10}{'keys':>12}{'seconds':>9}{'s a million':>13}{'peak MiB':>10}")
            with server.database("small") as database:
                within_limits &= measure_small_tables(database, broker)
            for number, keys in enumerate(options.keys):
                with server.database(f"bench{number}") as database:
                    within_limits &= measure(database, broker, keys)
            with server.database("cascades") as database:
                if isinstance(database, MysqlDatabase):
                    within_limits &= measure_cascades(database, broker, options.keys[0])
        if not within_limits:
            raise HarnessError(
                f"the limits are {MEMORY_MIB_MAX} MiB, {LATENCY_P99_S_MAX} s at p99, "
                f"{SMALL_TABLES_S_MAX} s for the small tables, and {CASCADE_SHARE_MAX:.0%} of the time"
            )
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
