"""One run of each measurement. Every trial yields (measure, contender, figure)."""

import itertools
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from confluent_kafka.admin import NewTopic  # type: ignore[attr-defined]

import ceilings
from harness.kafka import Broker
from harness.process import Process
from harness.sink import Record, Sink
from harness.source import Database
from harness.system import HarnessError, wait_until
from ticker import TICKS, Ticker
from tools import TIMEOUT_S, Capture, Tool
from workloads import Narrow, Table, Workload, create_tables

Figure = tuple[str, str, float]

SNAPSHOT_WORKERS = 4  # tailrace's default.
SOURCE_ALONE, PRODUCER_ALONE = "source alone", "producer alone"
SOURCE_IN_PARALLEL = f"source alone, {SNAPSHOT_WORKERS} connections"
PAUSING = {pause_ms: f"{PRODUCER_ALONE}, pause {pause_ms} ms" for pause_ms in (0, 2, 4)}
READER_ALONE = "reading the topic alone"
CEILINGS = (SOURCE_ALONE, SOURCE_IN_PARALLEL, PRODUCER_ALONE, *PAUSING.values(), READER_ALONE)

COMMITS_PER_S = 500
SETTLING_S = 4
_numbers = itertools.count(1)


def new_name() -> str:
    return f"run{next(_numbers)}"


@contextmanager
def new_capture(
    tool: Tool,
    database: Database,
    tables: list[str],
    *,
    snapshot: bool,
    schemas: bool = False,
    partitions: int = 1,
) -> Iterator[Capture]:
    """Its topics are made beforehand, with the broker's clock."""
    with tool.capture(new_name(), database, snapshot=snapshot, schemas=schemas) as capture:
        config = {"cleanup.policy": "compact", "message.timestamp.type": "LogAppendTime"}
        for first in range(0, len(tables), 200):
            topics = [
                NewTopic(capture.topic(table), 1 if table == TICKS else partitions, config=config)
                for table in tables[first : first + 200]
            ]
            for answer in tool.broker.admin.create_topics(topics).values():
                answer.result(TIMEOUT_S)
        wait_until(lambda: len(capture.sink.data_topics()) >= len(tables), "the topics", TIMEOUT_S)
        yield capture
    capture.sink.delete()


def _await_records(capture: Capture, count: int, mark: int) -> None:
    previous = -1

    def finished() -> bool:
        # Commit markers count too, so the count is passed a little early.
        nonlocal previous
        capture.ensure_sound()
        before, previous = previous, capture.sink.committed_since(mark)
        return previous >= count and previous == before == capture.sink.mark() - mark

    wait_until(finished, "the rows", TIMEOUT_S, interval_s=1)


def digest_of(values: Iterable[object]) -> int:
    """Blind to spaces in JSON and to a time's trailing zeros, in which the tools differ on MySQL."""
    return hash(tuple(v.replace(" ", "").rstrip("Z0.") if isinstance(v, str) else v for v in values))


def read_back(sink: Sink, tables: list[Table], ops: str) -> tuple[float, list[Record], int]:
    """Fails unless each row came once.

    Returns the seconds from the first record to the last, samples, and a digest of the rows.
    """
    expected = {table.name: table for table in tables}
    seen = {table.name: bytearray(table.rows + 1) for table in tables}
    counts: Counter[str] = Counter()
    first_ms, last_ms = sys.maxsize, 0
    samples: list[Record] = []
    sample_bytes = digest = 0
    for record in sink.scan():
        if (name := record.table) == TICKS:
            continue
        if record.op not in ops:
            raise HarnessError(f"a record of {record.topic} has the operation {record.op!r}")
        if key := expected[name].key:
            seen[name][record.after[key]] = 1
        counts[name] += 1
        digest += digest_of(record.after.values())
        first_ms, last_ms = min(first_ms, record.timestamp_ms), max(last_ms, record.timestamp_ms)
        if sample_bytes < ceilings.SAMPLE_BYTES:
            samples.append(record)
            sample_bytes += len(record.value_bytes or b"")
    for table in tables:
        if counts[table.name] != table.rows or (table.key and sum(seen[table.name]) != table.rows):
            raise HarnessError(f"the {table.rows:,} rows of {table.name} did not each come once")
    return max(last_ms - first_ms, 1) / 1000, samples, digest


def _forget_peak_memory(process: Process) -> None:
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")


def _deliver(
    tool: Tool,
    capture: Capture,
    phase: str,
    tables: list[Table],
    digests: set[int],
    *,
    with_ceilings: bool,
    rounds: int,
) -> Iterator[Figure]:
    rows = sum(table.rows for table in tables)
    mark = capture.sink.mark()
    process = capture.start()
    cpu_before_s = process.cpu_s() if tool.shares_a_process else 0
    if tool.shares_a_process:
        _forget_peak_memory(process)
    _await_records(capture, rows, mark)
    yield f"{phase}, CPU s a million rows", tool.name, (process.cpu_s() - cpu_before_s) * 1e6 / rows
    yield f"{phase}, peak MiB", tool.name, process.peak_memory_mib()
    if tool.name == "tailrace" and with_ceilings:
        time.sleep(SETTLING_S)
        yield f"{phase}, MiB at rest afterwards", tool.name, process.memory_mib()
    capture.stop()
    seconds, samples, digest = read_back(capture.sink, tables, "r" if phase == "snapshot" else "cu")
    digests.add(digest)
    if len(digests) > 1:
        raise HarnessError(f"the {phase} of {tool.name} has other values than an earlier capture of the rows")
    yield f"{phase}, rows/s", tool.name, rows / seconds
    if tool.name == "tailrace" and with_ceilings:
        if rounds:
            topics = [capture.topic(table.name) for table in tables]
            rounds = rounds if phase == "stream" else 1
            seconds = ceilings.produce_in_turn(tool.its_broker, topics, samples, rows, rounds)
        else:
            seconds = ceilings.produce(tool.its_broker, samples, rows)
        yield f"{phase}, rows/s", PRODUCER_ALONE, rows / seconds


def throughput(workload: Workload, tools: list[Tool], ceiling_runs: int = 1) -> Iterator[Figure]:
    """The stream is a backlog, written while the tools are stopped. The snapshot then reads the same rows.

    A tool runs once for each time that it is in the list.
    """
    database, route = workload.database, tools[0].route
    names = workload.create()
    streamers = tools if "stream" in workload.phases else []
    capture_by = partial(
        new_capture, database=database, schemas=workload.schemas, partitions=workload.partitions
    )
    deliver = partial(_deliver, digests=set(), with_ceilings=ceiling_runs > 0, rounds=workload.rounds)
    ticker = Ticker(database)
    with ExitStack() as stack:
        stopped = []
        for tool in streamers:
            end = stack.enter_context(ExitStack())
            capture = end.enter_context(capture_by(tool, tables=[*names, TICKS], snapshot=False))
            capture.start()
            with ticker.listening(tool.broker, capture.topic(TICKS), capture.ensure_sound):
                capture.stop()
            stopped.append((tool, capture, end))
        log_readers = [
            stack.enter_context(ceilings.log_reader(database, f"ceiling{run}", route))
            for run in range(ceiling_runs if streamers else 0)
        ]
        tables = workload.fill()
        rows = sum(table.rows for table in tables)
        for table in tables:
            database.analyze(table.name)
        for read_log in log_readers:
            yield "stream, rows/s", SOURCE_ALONE, rows / read_log()
        for tool, capture, end in stopped:
            with end:
                yield from deliver(tool, capture, "stream", tables)
    if "snapshot" not in workload.phases:
        return
    database.execute(f"DROP TABLE {TICKS}")
    for _ in range(ceiling_runs):
        yield "snapshot, rows/s", SOURCE_ALONE, rows / ceilings.read_tables(database, names, route)
        if len(tables) == 1:
            seconds = ceilings.read_in_parallel(database, tables[0], SNAPSHOT_WORKERS, route)
            yield "snapshot, rows/s", SOURCE_IN_PARALLEL, rows / seconds
    for tool in tools:
        with capture_by(tool, tables=names, snapshot=True) as capture:
            yield from deliver(tool, capture, "snapshot", tables)


def first_start(database: Database, tool: Tool, count: int) -> Iterator[Figure]:
    """Until tailrace streams from that many tables of one row. It makes their topics."""
    names = create_tables(database, count)
    database.execute(*(f"INSERT INTO {name} VALUES (1, 1, 'a note')" for name in names))
    with tool.capture(new_name(), database, snapshot=True) as capture:
        began = time.monotonic()
        process = capture.start()
        process.wait_until(lambda: "streaming from" in process.log, "streaming to begin", TIMEOUT_S, 0.1)
        yield "s", tool.name, time.monotonic() - began
        yield "CPU s", tool.name, process.cpu_s()
        yield "peak MiB", tool.name, process.peak_memory_mib()
        _await_records(capture, count, 0)
        capture.stop()
        read_back(capture.sink, [Table(name, 1) for name in names], "r")
    capture.sink.delete()


def _percentiles(contender: str, latencies: list[float]) -> Iterator[Figure]:
    percentiles = statistics.quantiles(latencies, n=100)
    yield "latency p50, ms", contender, percentiles[49] * 1000
    yield "latency p99, ms", contender, percentiles[98] * 1000


def producer_latency(broker: Broker, scale: float) -> Iterator[Figure]:
    """With each of several pauses between transactions. The first fifth of the records does not count."""
    period_s = max(10 * min(scale, 1), 2)
    for pause_ms, contender in PAUSING.items():
        latencies, cpu_s = ceilings.tick(broker, round(period_s * COMMITS_PER_S), COMMITS_PER_S, pause_ms)
        yield "while timed, % of a core", contender, cpu_s / period_s * 100
        yield from _percentiles(contender, latencies[len(latencies) // 5 :])


def responsiveness(database: Database, tool: Tool, scale: float) -> Iterator[Figure]:
    names = [*Narrow(database, 0).create(), TICKS]
    database.insert_orders(1, 1)
    ticker = Ticker(database)
    period_s = max(20 * min(scale, 1), 2)

    def tick_for(seconds: float) -> list[float]:
        end = time.monotonic() + seconds
        return ticker.tick_while(lambda: time.monotonic() < end, per_s=COMMITS_PER_S)

    with ExitStack() as cleanup, new_capture(tool.cold(cleanup), database, names, snapshot=True) as capture:
        began = time.monotonic()
        process = capture.start()
        process.wait_until(partial(capture.sink.committed_since, 0), "the first record", TIMEOUT_S, 0.01)
        yield "start to first record, s", tool.name, time.monotonic() - began
        with ticker.listening(tool.broker, capture.topic(TICKS), capture.ensure_sound):
            tick_for(period_s)
            cpu_before_s = process.cpu_s()
            latencies = tick_for(period_s)
            yield "while timed, % of a core", tool.name, (process.cpu_s() - cpu_before_s) / period_s * 100
        yield from _percentiles(tool.name, latencies)
        yield "commits/s while timed", tool.name, len(latencies) / period_s

        idle_s = period_s / 2
        time.sleep(idle_s / 2)
        cpu_before_s = process.cpu_s()
        time.sleep(idle_s)
        yield "idle, % of a core", tool.name, (process.cpu_s() - cpu_before_s) / idle_s * 100
        yield "idle, MiB", tool.name, process.memory_mib()
        capture.stop()
