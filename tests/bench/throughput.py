"""Rows a second, CPU time and peak memory of a snapshot and of a stream into Kafka.

The stream is a backlog: the rows are committed, 1,000 a transaction, while tailrace is stopped. The snapshot
then reads the same rows. A rate runs from the first record to the last, by the broker's clock.
"""

import argparse
import os
import sys
from dataclasses import dataclass

from harness.kafka import Broker, kafka_broker
from harness.kafka_sink import KafkaSink
from harness.pipeline import Pipeline
from harness.source import Database
from harness.sources import source_server
from harness.system import HarnessError, temporary_folder, unwind_on_signals

ROWS_PER_TRANSACTION = 1000
OPS = {"stream": "c", "snapshot": "r"}


@dataclass
class Result:
    seconds: float
    cpu_s: float
    peak_mib: float


def seconds_to_deliver(sink: KafkaSink, op: str, rows: int) -> float:
    """Reads everything back, and fails unless each row came once."""
    seen = bytearray(rows + 1)
    first_ms, last_ms = sys.maxsize, 0
    for record in sink.scan():
        row_id = record.after["id"]
        if record.op != op or seen[row_id]:
            raise HarnessError(f"row {row_id} came twice, or not as {op!r}")
        seen[row_id] = 1
        first_ms, last_ms = min(first_ms, record.timestamp_ms), max(last_ms, record.timestamp_ms)
    if sum(seen) != rows:
        raise HarnessError(f"{sum(seen):,} rows of {rows:,} arrived")
    return max(last_ms - first_ms, 1) / 1000


def measure(pipeline: Pipeline, sink: KafkaSink, phase: str, rows: int) -> Result:
    daemon = pipeline.start()
    previous = -1

    def finished() -> bool:
        # Commit markers count too, so the count passes `rows` a little early.
        nonlocal previous
        before, previous = previous, sink.committed_since(0)
        return previous >= rows and previous == before == sink.mark()

    daemon.wait_until(finished, "the rows", timeout_s=3600, interval_s=0.5)
    cpu_s, peak_mib = daemon.cpu_s(), daemon.peak_memory_mib()
    daemon.stop()
    result = Result(seconds_to_deliver(sink, OPS[phase], rows), cpu_s, peak_mib)
    pipeline.command("drop", "--yes").succeed()
    sink.delete()
    return result


def run_phases(database: Database, broker: Broker, rows: int, runs: int) -> None:
    with temporary_folder("bench") as folder:
        for run in range(runs):
            database.execute("DROP TABLE IF EXISTS orders")
            database.create_orders()
            for phase in OPS:
                name = f"{phase}{run}"
                sink = KafkaSink(broker, name)
                with Pipeline(name, folder, database, sink) as pipeline:
                    clock = {"message.timestamp.type": "LogAppendTime"}
                    pipeline.configure(sink={"partitions": 1, "topic_config": clock})
                    if phase == "stream":
                        pipeline.catch_up()
                        for first in range(1, rows + 1, ROWS_PER_TRANSACTION):
                            database.insert_orders(first, min(first + ROWS_PER_TRANSACTION - 1, rows))
                    result = measure(pipeline, sink, phase, rows)
                print(
                    f"{phase:<10}{rows / result.seconds:>10,.0f}{result.seconds:>9.1f}{result.cpu_s:>8.1f}"
                    f"{result.cpu_s * 1e6 / rows:>17.1f}{result.peak_mib:>10.0f}",
                    flush=True,
                )


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--source", default="postgres", help="the database, such as mysql or postgres-17")
    parser.add_argument("--rows", type=int, default=2_000_000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=1, help="default: %(default)s")
    options = parser.parse_args()
    unwind_on_signals()
    try:
        with (
            source_server(options.source) as server,
            server.database("bench") as database,
            kafka_broker(long_running=True) as broker,
        ):
            cores = len(os.sched_getaffinity(0))
            print(f"{server.description} to Kafka: {options.rows:,} rows, all servers on {cores} cores\n")
            print(f"{'':<10}{'rows/s':>10}{'seconds':>9}{'CPU s':>8}{'CPU s a million':>17}{'peak MiB':>10}")
            run_phases(database, broker, options.rows, options.runs)
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
