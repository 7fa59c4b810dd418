"""Random migrations of tables with secrets, among stops and kills. No secret gets out, nor is a row lost."""

import itertools
from dataclasses import dataclass

import pytest

from hiding import assert_no_secret, copy_table, is_postgres, last_rows, rename, swap

pytestmark = pytest.mark.core


@dataclass
class Table:
    name: str
    secret: dict[str, bool]  # Of each column but the key.
    # A copy is known by its columns' names, so it and its original keep theirs until it has been seen.
    is_unseen_copy: bool = False


class Model:
    def __init__(self, db, pipeline, rng):
        self.db, self.pipeline, self.rng = db, pipeline, rng
        self.numbers = itertools.count(1)
        self.freed = ["a", "b", "password", "email"]
        self.tables = [Table("staff", {"a": False, "password": True, "b": False, "email": True, "c": False})]
        columns = ", ".join(f"{name} varchar(40)" for name in self.tables[0].secret)
        db.execute(f"CREATE TABLE staff (id int PRIMARY KEY, {columns})")
        self.insert(self.tables[0])
        self.daemon = pipeline.stream()

    def fresh(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def column_name(self, table):
        free = [name for name in self.freed if name not in table.secret]
        return self.rng.choice(free) if free and self.rng.random() < 0.5 else self.fresh("col")

    def insert(self, table):
        values = ", ".join("'SECRET'" if secret else "'plain'" for secret in table.secret.values())
        names = ", ".join(table.secret)
        self.db.execute(f"INSERT INTO {table.name} (id, {names}) VALUES ({next(self.numbers)}, {values})")

    def update(self, table):
        self.db.execute(f"UPDATE {table.name} SET id = id + 100000 WHERE id < 100000 AND id % 2 = 0")

    def truncate(self, table):
        self.db.execute(f"TRUNCATE {table.name}")
        self.insert(table)

    def rename_column(self, table):
        old, new = self.rng.choice(list(table.secret)), self.column_name(table)
        rename(self.db, table.name, old, new)
        table.secret[new] = table.secret.pop(old)
        self.freed.append(old)

    def swap_columns(self, table):
        a, b = self.rng.sample(list(table.secret), 2)
        swap(self.db, table.name, a, b)
        table.secret[a], table.secret[b] = table.secret[b], table.secret[a]

    def add_column(self, table):
        name = self.column_name(table)
        place = "" if is_postgres(self.db) else self.rng.choice(["", "AFTER id"])
        self.db.execute(f"ALTER TABLE {table.name} ADD {name} varchar(40) {place}")
        table.secret[name] = False

    def drop_column(self, table):
        clear = [name for name, secret in table.secret.items() if not secret]
        if len(clear) > 1:
            name = self.rng.choice(clear)
            self.db.execute(f"ALTER TABLE {table.name} DROP {name}")
            del table.secret[name]
            self.freed.append(name)

    def retype(self, table):
        name, kind = (
            self.rng.choice(list(table.secret)),
            self.rng.choice(["text", "varchar(60)", "varchar(40)"]),
        )
        how = f"ALTER {name} TYPE {kind}" if is_postgres(self.db) else f"MODIFY {name} {kind}"
        self.db.execute(f"ALTER TABLE {table.name} {how}")

    def rename_table(self, table):
        old, table.name = table.name, self.fresh("renamed")
        self.db.execute(f"ALTER TABLE {old} RENAME TO {table.name}")

    def copy(self, table):
        if len(self.tables) < 4:
            self.tables.append(Table(self.fresh("copy"), dict(table.secret), is_unseen_copy=True))
            copy_table(self.db, table.name, self.tables[-1].name)
            table.is_unseen_copy = True

    def catch_up(self):
        if self.daemon:
            self.daemon.stop()
        self.daemon = None
        self.pipeline.catch_up()
        for table in self.tables:
            table.is_unseen_copy = False

    def stop_or_start(self):
        if self.daemon:
            self.daemon.crash() if self.rng.random() < 0.6 else self.daemon.stop()
        self.daemon = None if self.daemon else self.pipeline.stream()

    def step(self):
        table = self.rng.choice(self.tables)
        migrations = [self.rename_column, self.swap_columns, self.add_column, self.drop_column]
        others = [
            self.retype,
            self.rename_table,
            self.copy,
            self.truncate,
            self.update,
            self.insert,
            self.insert,
        ]
        action = self.rng.choice([*migrations, self.rename_column, *others])
        if action in migrations and table.is_unseen_copy:
            self.catch_up()
        print(action.__name__, table, "running" if self.daemon else "stopped")
        action(table)
        if self.rng.random() < 0.5:
            self.insert(table)
        if self.rng.random() < 0.15:
            self.stop_or_start()


@pytest.mark.parametrize("steps", [25, pytest.param(120, marks=pytest.mark.long)])
def test_no_planted_secret_gets_out(db, broker, to_kafka, rng, steps):
    rule = {"match": "*.staff", "exclude_columns": ["password"], "mask": {"email": "hash"}}
    to_kafka.configure(tables={"mask_key": "a key of sixteen bytes", "rules": [rule]})
    if not is_postgres(db):
        to_kafka.configure(topics={"schema_changes": True})
    model = Model(db, to_kafka, rng)
    for _ in range(steps):
        model.step()
    model.catch_up()
    assert_no_secret(broker, to_kafka)
    to_kafka.sink.records()  # It waits for the last commit to be seen.
    for table in model.tables:
        assert set(last_rows(to_kafka, table.name)) == {
            key for (key,) in db.query(f"SELECT id FROM {table.name}")
        }
