"""Makes up one writer's transactions: their SQL, and what each does to the rows."""

import itertools
import random
from collections.abc import Callable

from history import ACCOUNTS, DOCUMENTS, LEDGER, SCRATCH, Key, Row, Transaction, Write, apply

WRITERS = 3
ACCOUNT_COUNT = 8000
# A writer has the ids that leave its number when divided by this. Nobody writes to the others.
ID_STEP = 4
FIRST_ACCOUNT = Row(0, "first-body" + "." * 290, 5)


def first_rows() -> dict[Key, Row]:
    return {(ACCOUNTS, number): FIRST_ACCOUNT for number in range(1, ACCOUNT_COUNT + 1)}


class Script:
    """`rows` holds the writer's committed rows. The caller keeps it so."""

    def __init__(self, writer: int, rng: random.Random, *, postgres: bool) -> None:
        self.rows: dict[Key, Row] = {}
        self._writer = writer
        self._rng = rng
        self._postgres = postgres
        self._stamps = itertools.count(ID_STEP + writer, ID_STEP)
        self._transaction = Transaction(writer)
        self._sql: list[str] = []

    def ordinary(self) -> tuple[Transaction, list[str]]:
        def steps() -> None:
            self._some_changes()
            if self._rng.random() < 0.2:
                self._sql.append("SAVEPOINT before_mistake")
                writes, kept = self._transaction.writes, len(self._transaction.writes)
                self._some_changes()
                self._transaction.undone += writes[kept:]
                del writes[kept:]
                self._sql.append("ROLLBACK TO SAVEPOINT before_mistake")
                self._some_changes()

        return self._compose(steps, "ROLLBACK" if self._rng.random() < 0.1 else "COMMIT")

    def large(self) -> tuple[Transaction, list[str]]:
        """More than the pipeline hands on in one batch."""

        def steps() -> None:
            for _ in range(self._rng.randint(20, 40)):
                self._put(self._pick(DOCUMENTS), 60_000)
                self._change(ACCOUNTS)

        return self._compose(steps, "COMMIT")

    def truncate(self) -> tuple[Transaction, list[str]]:
        """Only the first writer may, which has all of that table."""

        def sweep() -> None:
            rows = {key: row for key, row in self.rows.items() if key[0] == SCRATCH}
            apply(rows, [write for write in self._transaction.writes if write.key[0] == SCRATCH])
            self._transaction.writes += [Write(key, None, by_truncate=True) for key in rows]
            self._transaction.truncates = True
            self._sql.append(f"TRUNCATE TABLE {SCRATCH}")

        def steps() -> None:
            self._some_changes()
            sweep()
            self._some_changes()

        if self._postgres:
            return self._compose(steps, "COMMIT")
        self._transaction, self._sql = Transaction(self._writer), []
        sweep()
        return (self._transaction, self._sql) if self._transaction.writes else self.ordinary()

    def _compose(self, steps: Callable[[], None], end: str) -> tuple[Transaction, list[str]]:
        self._transaction, self._sql = Transaction(self._writer), ["BEGIN"]
        steps()
        self._put((LEDGER, next(self._stamps)), 1)
        return self._transaction, [*self._sql, end]

    def _some_changes(self) -> None:
        tables = [ACCOUNTS] * 4 + [DOCUMENTS] + [SCRATCH] * 2 * (self._writer == 0)
        for _ in range(self._rng.randint(1, 5)):
            self._change(self._rng.choice(tables))

    def _change(self, table: str) -> None:
        key, other = self._pick(table), self._pick(table)
        row, choice = self._row(key), self._rng.random()
        if not row or choice < 0.4:
            self._put(key, self._rng.randint(3000, 9000) if table == DOCUMENTS else self._rng.randint(1, 80))
        elif choice < 0.55:
            self._write(f"DELETE FROM {table} WHERE id = {key[1]}", Write(key, None))
        elif choice < 0.8 and not self._row(other):
            moved = row._replace(stamp=next(self._stamps))
            statement = f"UPDATE {table} SET id = {other[1]}, stamp = {moved.stamp} WHERE id = {key[1]}"
            self._write(statement, Write(key, None), Write(other, moved))
        else:
            self._stamp(table, sorted({key, other, self._pick(table)}))

    def _put(self, key: Key, size: int) -> None:
        stamp = next(self._stamps)
        word = f"{stamp}é"
        row = Row(stamp, word, size // len(word) + 1)
        (table, number), body = key, f"repeat('{word}', {row.repeats})"
        if self._row(key):
            statement = f"UPDATE {table} SET stamp = {stamp}, body = {body} WHERE id = {number}"
        else:
            statement = f"INSERT INTO {table} VALUES ({number}, {stamp}, {body})"
        self._write(statement, Write(key, row))

    def _stamp(self, table: str, keys: list[Key]) -> None:
        """Changes several rows in one statement, and leaves their bodies alone."""
        stamp, ids = next(self._stamps), ", ".join(str(number) for _, number in keys)
        writes = [Write(key, row._replace(stamp=stamp)) for key in keys if (row := self._row(key))]
        self._write(f"UPDATE {table} SET stamp = {stamp} WHERE id IN ({ids})", *writes)

    def _write(self, statement: str, *writes: Write) -> None:
        self._sql.append(statement)
        self._transaction.writes += writes

    def _row(self, key: Key) -> Row | None:
        for write in reversed(self._transaction.writes):
            if write.key == key:
                return write.row
        return self.rows.get(key)

    def _pick(self, table: str) -> Key:
        """Of the accounts, a few in each part of the table are hot, and some ids lie past its end."""
        if table != ACCOUNTS:
            place = self._rng.randrange(12 if table == DOCUMENTS else 40)
        else:
            place = self._rng.randrange(0, ACCOUNT_COUNT // ID_STEP + 200, self._rng.choice([1, 50]))
        return table, (place + 1) * ID_STEP + self._writer
