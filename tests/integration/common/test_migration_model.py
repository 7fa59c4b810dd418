"""Random migrations, writes, cascades, stops and kills. Afterwards each compacted topic must be its table."""

import time
from collections import defaultdict, deque

import pytest

from hiding import is_postgres
from mirror import verify

KEYS = 60
NAMES = ["a", "b", "c", "d", "e"]
TABLES = ("child", "plain")


class Schema:
    """The tables `child`, whose rows go with their `parent`, and `plain`. It knows their other columns."""

    def __init__(self, db, rng):
        self.db, self.rng = db, rng
        self.postgres = is_postgres(db)
        self.columns = {table: {"a": "int", "b": "text"} for table in TABLES}
        self.labels = ["one", "two"]
        self.made = 0
        if self.postgres:
            db.execute("CREATE TYPE label AS ENUM ('one', 'two')")
        label = "label" if self.postgres else "enum('one', 'two')"
        db.execute(
            "CREATE TABLE parent (id int PRIMARY KEY)",
            "CREATE TABLE child (id int PRIMARY KEY, owner int, mentor int, a int, b varchar(20), "
            "FOREIGN KEY (owner) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE, "
            "FOREIGN KEY (mentor) REFERENCES parent (id) ON DELETE SET NULL ON UPDATE SET NULL)",
            f"CREATE TABLE plain (id int PRIMARY KEY, state {label}, a int, b varchar(20))",
            f"INSERT INTO parent SELECT n FROM {db.series(1, 10)}",
        )

    def all_columns(self, table):
        return ["id", *(["owner", "mentor"] if table == "child" else ["state"]), *self.columns[table]]

    def parents(self):
        return [key for (key,) in self.db.query("SELECT id FROM parent ORDER BY id")]

    def write(self, table):
        rng, key = self.rng, self.rng.randrange(KEYS)
        row = {name: f"'{rng.randrange(1000)}'" for name in self.columns[table] if rng.random() < 0.8}
        if table == "child":
            row |= {name: rng.choice(self.parents()) for name in ("owner", "mentor")}
        else:
            row["state"] = f"'{rng.choice(self.labels)}'"
        if not self.db.query(f"SELECT 1 FROM {table} WHERE id = {key}"):
            values = ", ".join(map(str, row.values()))
            self.db.execute(f"INSERT INTO {table} (id, {', '.join(row)}) VALUES ({key}, {values})")
        elif rng.random() < 0.2:
            self.db.execute(f"DELETE FROM {table} WHERE id = {key}")
        else:
            name = rng.choice(list(row))
            self.db.execute(f"UPDATE {table} SET {name} = {row[name]} WHERE id = {key}")

    def migrate(self):
        steps = [self.add, self.add, self.drop, self.rename, self.swap_names, self.retype, self.convert]
        steps += [self.replace, self.relabel, self.index, self.cascade, self.cascade, self.truncate]
        steps += [self.rebuild, self.swap_table, self.drop_key_for_a_while]
        step, table = self.rng.choice(steps), self.rng.choice(TABLES)
        print(step.__name__, table, self.columns[table])
        step(table)

    def some_column(self, table):
        return self.rng.choice(list(self.columns[table]))

    def free_name(self, table):
        return self.rng.choice([name for name in NAMES if name not in self.columns[table]] or [None])

    def add(self, table):
        if name := self.free_name(table):
            self.db.execute(f"ALTER TABLE {table} ADD {name} int {self.rng.choice(['', 'DEFAULT 7'])}")
            self.columns[table][name] = "int"

    def drop(self, table):
        if len(self.columns[table]) > 1:
            name = self.some_column(table)
            self.db.execute(f"ALTER TABLE {table} DROP {name}")
            del self.columns[table][name]

    def _rename(self, table, old, new):
        self.db.execute(f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}")
        self.columns[table][new] = self.columns[table].pop(old)

    def rename(self, table):
        if new := self.free_name(table):
            self._rename(table, self.some_column(table), new)

    def swap_names(self, table):
        if len(self.columns[table]) > 1:
            one, other = self.rng.sample(list(self.columns[table]), 2)
            for old, new in ((one, "spare"), (other, one), ("spare", other)):
                self._rename(table, old, new)

    def retype(self, table):
        name = self.some_column(table)
        kind = self.columns[table][name] = "text" if self.columns[table][name] == "int" else "int"
        sql = "int" if kind == "int" else "varchar(20)"
        change = f"ALTER {name} TYPE {sql} USING {name}::{sql}" if self.postgres else f"MODIFY {name} {sql}"
        self.db.execute(f"ALTER TABLE {table} {change}")

    def convert(self, table):
        """The values change, and the type ends as it began."""
        name = self.some_column(table)
        if self.postgres and self.columns[table][name] == "int":
            self.db.execute(f"ALTER TABLE {table} ALTER {name} TYPE int USING {name} / 2")
        elif self.columns[table][name] == "text" and not self.postgres:
            for sql in ("decimal(9, 0) zerofill", "varchar(20)"):
                self.db.execute(f"ALTER TABLE {table} MODIFY {name} {sql}")

    def replace(self, table):
        name = self.some_column(table)
        self.db.execute(f"ALTER TABLE {table} DROP {name}, ADD {name} int")
        self.columns[table][name] = "int"

    def relabel(self, _):
        self.made += 1
        old, self.labels[0] = self.labels[0], f"label{self.made}"
        if self.postgres:
            self.db.execute(f"ALTER TYPE label RENAME VALUE '{old}' TO '{self.labels[0]}'")
        else:
            self.db.execute(
                f"ALTER TABLE plain MODIFY state enum('{old}', 'two', '{self.labels[0]}')",
                f"UPDATE plain SET state = '{self.labels[0]}' WHERE state = '{old}'",
                f"ALTER TABLE plain MODIFY state enum('{self.labels[0]}', 'two')",
            )

    def index(self, table):
        self.made += 1
        where = "" if self.postgres else f" ON {table}"
        self.db.execute(f"CREATE INDEX i{self.made} ON {table} (id)", f"DROP INDEX i{self.made}{where}")

    def cascade(self, _):
        old, new = self.rng.choice(self.parents()), max(self.parents()) + 1
        if self.rng.random() < 0.5:
            self.db.execute(f"UPDATE parent SET id = {new} WHERE id = {old}")
        else:
            self.db.execute(f"DELETE FROM parent WHERE id = {old}", f"INSERT INTO parent VALUES ({new})")

    def truncate(self, table):
        self.db.execute(f"TRUNCATE TABLE {table}")

    def rebuild(self, table):
        self.db.execute(f"VACUUM FULL {table}" if self.postgres else f"ALTER TABLE {table} FORCE")

    def swap_table(self, _):
        like = "(LIKE plain INCLUDING ALL)" if self.postgres else "LIKE plain"
        self.db.execute(
            f"CREATE TABLE staged {like}",
            "INSERT INTO staged SELECT * FROM plain WHERE id > 5",
            "DROP TABLE plain",
            "ALTER TABLE staged RENAME TO plain",
        )

    def drop_key_for_a_while(self, _):
        drop = "PRIMARY KEY"
        if self.postgres:
            drop = "CONSTRAINT " + self.db.value(
                "SELECT conname FROM pg_constraint WHERE conrelid = 'plain'::regclass AND contype = 'p'"
            )
        self.made += 1
        self.db.execute(
            f"ALTER TABLE plain DROP {drop}",
            f"INSERT INTO plain (id) VALUES ({KEYS + self.made})",
            "ALTER TABLE plain ADD PRIMARY KEY (id)",
        )


def consume(records, rng):
    """What a consumer builds that reads each partition in order, at speeds that differ widely."""
    partitions = defaultdict(deque)
    for record in records:
        partitions[record.log].append(record)
    speeds = {log: rng.choice((1, 30, 1000)) for log in partitions}
    rows = {}
    while waiting := [log for log in partitions if partitions[log]]:
        record = partitions[rng.choices(waiting, [speeds[log] for log in waiting])[0]].popleft()
        rows[record.key["id"]] = record.after
    return [row for row in rows.values() if row]


def compact(records):
    last = {(record.log, record.key_bytes): record.after for record in records}
    return [row for row in last.values() if row]


@pytest.mark.parametrize("seconds", [12, pytest.param(300, marks=pytest.mark.long)])
def test_each_topic_is_its_table_after_random_migrations(db, to_kafka, rng, seconds):
    schema = Schema(db, rng)
    to_kafka.configure(
        tables={"include": [f"*.{table}" for table in TABLES]}, sink={"partitions": 3}
    ).catch_up()

    def work(migrations):
        for _ in range(migrations):
            for _ in range(rng.randint(0, 30)):
                schema.write(rng.choice(TABLES))
            schema.migrate()

    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        work(rng.randint(0, 2))
        daemon = to_kafka.stream()
        for _ in range(rng.randint(0, 3)):
            work(1)
            time.sleep(
                rng.choice((0, 0.05, 0.5, 3))
            )  # The kill or the next migration meets any step of a job.
        daemon.ensure_running()
        daemon.crash() if rng.random() < 0.6 else daemon.stop()
        # A later repair would cover up for a missed one, so the topics are also checked along the way.
        if rng.random() < 0.6 and time.monotonic() < deadline:
            continue
        to_kafka.catch_up()
        for table in TABLES:
            columns, records = schema.all_columns(table), to_kafka.sink.records(table)
            expected = db.query(f"SELECT {', '.join(columns)} FROM {table} ORDER BY id")
            for rows in (compact(records), consume(records, rng)):
                rows.sort(key=lambda row: row["id"])
                assert [tuple(map(row.get, columns)) for row in rows] == list(expected), table
    to_kafka.catch_up()
    assert verify(to_kafka)["equal"]
