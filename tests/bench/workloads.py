"""The tables and rows that are measured."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from harness.source import Database
from harness.system import wait_until

ROWS_PER_TRANSACTION = 1000
PHASES: tuple[str, ...] = ("stream", "snapshot")


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    key: str | None = "id"  # It counts from 1. None where a row is changed many times.


def create_tables(database: Database, count: int) -> list[str]:
    names = [f"t{i}" for i in range(count)]
    database.execute(*(f"CREATE TABLE {name} (id int PRIMARY KEY, amount int, note text)" for name in names))
    return names


class Workload:
    """Its changes are written while the tools are stopped."""

    name: str
    rows: int  # At scale 1.
    schemas = False
    phases = PHASES
    partitions = 1  # Of each table's topic.
    rounds = 0  # How often the changes go round the tables, if they do.
    runs_per_fill = 3  # Each takes a slot, and its topics are all there from the start.

    def __init__(self, database: Database, scale: float) -> None:
        self.database = database
        self.mysql = database.settings()["type"] == "mysql"
        self.rows = max(1, round(self.rows * scale))

    def create(self) -> list[str]:
        """Returns the tables' names."""
        raise NotImplementedError

    def fill(self) -> list[Table]:
        raise NotImplementedError

    def _transactions(self, rows: int) -> Iterator[tuple[int, int]]:
        for first in range(1, rows + 1, ROWS_PER_TRANSACTION):
            yield first, min(first + ROWS_PER_TRANSACTION - 1, rows)


class Narrow(Workload):
    name = "narrow"
    rows = 2_000_000

    def create(self) -> list[str]:
        self.database.create_orders()
        return ["orders"]

    def fill(self) -> list[Table]:
        for first, last in self._transactions(self.rows):
            self.database.insert_orders(first, last)
        return [Table("orders", self.rows)]


class WithSchemas(Narrow):
    name = "schemas"
    rows = 500_000
    schemas = True


class Partitioned(Narrow):
    name = "12-partitions"
    rows = 500_000
    partitions = 12


class Distant(Narrow):
    name = "far-narrow"
    rows = 500_000


class Bank(Workload):
    """pgbench's transaction: four statements of one row each. On MySQL, sysbench runs it."""

    name = "pgbench"
    rows = 400_000
    phases = ("stream",)

    def create(self) -> list[str]:
        self._bank = self.database.create_bank(1)
        return [self._bank.ledger, *(balances.table for balances in self._bank.balances)]

    def fill(self) -> list[Table]:
        bank = self._bank
        latest = f"SELECT max({bank.ledger_key}) FROM {bank.ledger}"
        with bank.load(transactions_per_s=0):
            wait_until(lambda: self.database.value(latest) >= self.rows / 4, "the load", 3600, interval_s=0.2)
        count = self.database.value(f"SELECT count(*) FROM {bank.ledger}")
        return [Table(name, count, None) for name in (bank.ledger, *(each.table for each in bank.balances))]


class Wide(Workload):
    name = "100-columns"
    rows = 300_000

    def create(self) -> list[str]:
        columns = ", ".join(f"c{i} {kind}" for i, (kind, _) in enumerate(self._columns()))
        self.database.execute(f"CREATE TABLE wide (id int PRIMARY KEY, {columns})")
        return ["wide"]

    def fill(self) -> list[Table]:
        values = ", ".join(value for _, value in self._columns())
        for first, last in self._transactions(self.rows):
            self.database.execute(
                f"INSERT INTO wide SELECT n, {values} FROM {self.database.series(first, last)}"
            )
        return [Table("wide", self.rows)]

    def _columns(self) -> list[tuple[str, str]]:
        moment = "datetime(6)" if self.mysql else "timestamp"
        kinds = [
            ("int", "n % 1000 + {i}"),
            ("varchar(40)", "concat('value ', n * {i})"),
            ("bigint", "n * {i}"),
            ("decimal(12,2)", "(n + {i}) / 100.0"),
            (moment, "localtimestamp(6)"),
        ]
        return [(kinds[i % 5][0], kinds[i % 5][1].format(i=i)) for i in range(99)]


class Documents(Workload):
    name = "10-kB-json"
    rows = 50_000

    def create(self) -> list[str]:
        self.database.execute(
            f"CREATE TABLE docs (id int PRIMARY KEY, doc {'json' if self.mysql else 'jsonb'})"
        )
        return ["docs"]

    def fill(self) -> list[Table]:
        # 155 objects of 66 bytes, which differ in every row.
        if self.mysql:
            item = "json_object('sku', md5(concat(n, '/', i)), 'count', i, 'ok', true)"
            items = "JSON_TABLE('" + str(list(range(155))) + "', '$[*]' COLUMNS (i int PATH '$')) AS items"
            document = f"json_arrayagg({item})"
        else:
            items = "generate_series(0, 154) AS i"
            document = "jsonb_agg(jsonb_build_object('sku', md5(concat(n, '/', i)), 'count', i, 'ok', true))"
        for first, last in self._transactions(self.rows):
            rows = self.database.series(first, last)
            self.database.execute(f"INSERT INTO docs SELECT n, {document} FROM {rows}, {items} GROUP BY n")
        return [Table("docs", self.rows)]


class ManyTables(Workload):
    name = "2000-tables"
    rows = 1_000_000
    rounds = 5
    runs_per_fill = 1

    def create(self) -> list[str]:
        self._names = create_tables(self.database, min(2000, self.rows // 500))
        return self._names

    def fill(self) -> list[Table]:
        step = self.rows // len(self._names) // self.rounds
        for first in range(1, self.rounds * step, step):
            rows = self.database.series(first, first + step - 1)
            for name in self._names:
                self.database.execute(f"INSERT INTO {name} SELECT n, n, md5(concat(n, '{name}')) FROM {rows}")
        return [Table(name, self.rounds * step) for name in self._names]


class Updates(Workload):
    """Each transaction has ten statements, and each of those updates one to five rows of any table."""

    name = "200-tables-updates"
    rows = 200_000
    phases = ("stream",)
    _KEYS = 500

    def create(self) -> list[str]:
        self._names = create_tables(self.database, 200)
        rows = self.database.series(1, self._KEYS)
        for name in self._names:
            self.database.execute(f"INSERT INTO {name} SELECT n, 0, md5(concat(n, '{name}')) FROM {rows}")
        return self._names

    def fill(self) -> list[Table]:
        chance = random.Random(0)
        changes: Counter[str] = Counter()
        while changes.total() < self.rows:
            updates = []
            for name in chance.choices(self._names, k=10):
                count = chance.randint(1, 5)
                first = chance.randint(1, self._KEYS - count + 1)
                change = chance.choice(("amount = amount + 1", "note = md5(note)"))
                updates.append(f"UPDATE {name} SET {change} WHERE id BETWEEN {first} AND {first + count - 1}")
                changes[name] += count
            self.database.execute("BEGIN", *updates, "COMMIT")
        return [Table(name, changes[name], None) for name in self._names]


WORKLOADS = {
    kind.name: kind
    for kind in (Narrow, Partitioned, Distant, Updates, Bank, Wide, Documents, ManyTables, WithSchemas)
}
