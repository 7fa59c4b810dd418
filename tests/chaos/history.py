"""What the workload did: the truth that the records are checked against."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

ACCOUNTS = "accounts"  # Most of the rows. The log holds its whole old rows.
DOCUMENTS = "documents"  # Large values, which PostgreSQL's log leaves out while they stay the same.
SCRATCH = "scratch"  # Is truncated.
LEDGER = "ledger"  # Has no key. Each transaction adds a row, which tells whether it was committed.
TABLES = (ACCOUNTS, DOCUMENTS, SCRATCH, LEDGER)


class Row(NamedTuple):
    stamp: int  # Of the statement that wrote it. No two statements share one; a first row has 0.
    word: str
    repeats: int

    @property
    def body(self) -> str:
        return self.word * self.repeats


Key = tuple[str, int]  # A table, and an id in it.


class Write(NamedTuple):
    key: Key
    row: Row | None  # None deletes.
    by_truncate: bool = False


@dataclass(slots=True)
class Transaction:
    writer: int
    writes: list[Write] = field(default_factory=list)
    undone: list[Write] = field(default_factory=list)  # By a rollback to a savepoint.
    truncates: bool = False
    committed: bool = False

    @property
    def ledger_id(self) -> int | None:
        """None for MySQL's TRUNCATE, which is a transaction by itself."""
        table, number = self.writes[-1].key
        return number if table == LEDGER else None


@dataclass
class History:
    """A key belongs to one writer, so the order of that writer's transactions is the order of its changes."""

    first_rows: dict[Key, Row]
    transactions: list[list[Transaction]]  # Of each writer.
    backfills: Counter[str] = field(default_factory=Counter)  # How many were requested, by table.


def apply(rows: dict[Key, Row], writes: list[Write]) -> None:
    for key, row, _ in writes:
        if row:
            rows[key] = row
        else:
            del rows[key]
