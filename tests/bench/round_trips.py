"""Work that is slow where a tool asks a distant database one thing at a time. Each trial is one run."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.source import Database
from harness.system import HarnessError
from ticker import TICKS, Ticker
from tools import Capture, Tool
from trials import Figure, digest_of, new_capture, read_back
from workloads import Table, create_tables

Stopwatch = Callable[[list[str]], float]

PATIENCE_S = 70

EACH_TABLE = ("one change to each table, s", "again after ANALYZE, s", "again after a new table, s")
SPREAD, TOGETHER = "updates over 40 tables, s", "updates in one table, s"


@contextmanager
def _streaming(tool: Tool, database: Database, tables: list[str]) -> Iterator[tuple[Capture, Stopwatch]]:
    """The function runs statements, and times them from the first until a consumer can read them all.

    It gives infinity if that takes longer than PATIENCE_S.
    """
    ticker = Ticker(database)
    with new_capture(tool, database, [*tables, TICKS], snapshot=False) as capture:
        capture.start()

        def seconds_for(statements: list[str]) -> float:
            began = time.monotonic()
            database.execute(*statements)
            return ticker.arrival(ticker.tick(), capture.ensure_sound, PATIENCE_S) - began

        with ticker.listening(tool.broker, capture.topic(TICKS), capture.ensure_sound):
            seconds_for([])  # Earlier ticks may still be on their way.
            yield capture, seconds_for


def each_table(database: Database, tool: Tool, scale: float) -> Iterator[Figure]:
    names = create_tables(database, max(1, round(200 * scale)))
    first, after_analyze, after_new_table = EACH_TABLE

    def inserts(key: int) -> list[str]:
        return [f"INSERT INTO {name} VALUES ({key}, {key}, 'a note')" for name in names]

    with _streaming(tool, database, names) as (capture, seconds_for):
        yield first, tool.name, seconds_for(inserts(1))
        for name in names:
            database.analyze(name)
        yield after_analyze, tool.name, seconds_for(inserts(2))
        database.execute("CREATE TABLE newcomer (id int PRIMARY KEY)")
        seconds = seconds_for(inserts(3))
        yield after_new_table, tool.name, seconds
        capture.stop()
        if not math.isinf(seconds):
            read_back(capture.sink, [Table(name, 3) for name in names], "c")


def large_values(database: Database, tool: Tool, scale: float) -> Iterator[Figure]:
    """On PostgreSQL. Each row is updated once, and each transaction has 40 statements of one row."""
    rows = max(1, round(500 * scale))
    spread = [Table(f"t{i}", rows) for i in range(40)]
    together = Table("together", rows * len(spread))
    tables = [*spread, together]
    for table in tables:
        database.execute(
            f"CREATE TABLE {table.name} (id int PRIMARY KEY, amount int, body text)",
            f"ALTER TABLE {table.name} ALTER body SET STORAGE EXTERNAL",
            f"INSERT INTO {table.name} SELECT n, 0, repeat(md5(concat(n, '{table.name}')), 100) "
            f"FROM {database.series(1, table.rows)}",
        )
        database.analyze(table.name)

    def transactions(keys: list[tuple[str, int]]) -> list[str]:
        updates = [f"UPDATE {name} SET amount = 1 WHERE id = {key}" for name, key in keys]
        return [";".join(updates[at : at + len(spread)]) for at in range(0, len(updates), len(spread))]

    with _streaming(tool, database, [table.name for table in tables]) as (capture, seconds_for):
        keys = [(together.name, key + 1) for key in range(together.rows)]
        yield TOGETHER, tool.name, seconds_for(transactions(keys))
        keys = [(table.name, key + 1) for key in range(rows) for table in spread]
        seconds = seconds_for(transactions(keys))
        yield SPREAD, tool.name, seconds
        capture.stop()
        if math.isinf(seconds):
            return
        _, _, digest = read_back(capture.sink, tables, "u")
    if digest != sum(digest_of(row) for table in tables for row in database.query(f"TABLE {table.name}")):
        raise HarnessError(f"the records of {tool.name} lack large values, or have wrong ones")
