"""Random work on a table, backfills and SIGKILLs, against a model that knows every key's true history."""

import os
import random
import time
from collections import Counter, defaultdict, deque

import pytest

from harness.system import wait_until
from harness.topic_edits import urge_compaction
from mirror import qualified, topic_of, verify

KEYS = 600
PLACEHOLDER = "__debezium_unavailable_value"
SPARE_KEY = {"id": -1}


class Model:
    """Changes the table `t`, and notes the change that each key must show. `step` marks each write."""

    def __init__(self, db, choice):
        self.db, self.choice = db, choice
        self.columns = ["id", "step", "v"]
        self.rows = {}
        self.history = defaultdict(deque)
        self.step = 0
        db.execute("CREATE TABLE t (id int PRIMARY KEY, step int, v text)")

    def act(self):
        self.step += 1
        actions = (self.insert, self.update, self.touch, self.delete, self.change_key)
        can = (len(self.rows) < KEYS - 20, *[bool(self.rows)] * 3, 0 < len(self.rows) < KEYS)
        self.choice.choice([action for action, able in zip(actions, can, strict=True) if able])()

    def transaction(self):
        self.db.execute("BEGIN")
        for _ in range(self.choice.randint(1, 5)):
            self.act()
        self.db.execute("COMMIT")

    def insert(self):
        for _ in range(self.choice.randint(1, 10)):
            row = {"id": self._free_key(), "step": self.step, "v": self._text()}
            self.db.execute("INSERT INTO t (id, step, v) VALUES ({id}, {step}, '{v}')".format(**row))
            self._note("c", row)

    def update(self):
        self._set({"v": self._text()})

    def touch(self):
        """Leaves `v` alone, which PostgreSQL then omits from the log if it is large."""
        self._set(dict.fromkeys(self.columns[3:][-1:], self.step))

    def delete(self):
        key = self._live_key()
        self.db.execute(f"DELETE FROM t WHERE id = {key}")
        self._note_removal(key)

    def change_key(self):
        old, new = self._live_key(), self._free_key()
        self.db.execute(f"UPDATE t SET id = {new}, step = {self.step} WHERE id = {old}")
        self._note("c", self.rows[old] | {"id": new, "step": self.step})
        self._note_removal(old)

    def truncate(self):
        self.db.execute("TRUNCATE TABLE t")
        for key in list(self.rows):
            self._note_removal(key)

    def add_column(self):
        self.columns.append(f"c{len(self.columns)}")
        self.db.execute(f"ALTER TABLE t ADD {self.columns[-1]} int")

    def _set(self, values):
        key, values = self._live_key(), values | {"step": self.step}
        assignments = ", ".join(f"{column} = {value!r}" for column, value in values.items())
        self.db.execute(f"UPDATE t SET {assignments} WHERE id = {key}")
        self._note("u", self.rows[key] | values)

    def _note(self, op, row):
        self.rows[row["id"]] = row
        self.history[row["id"]].append((op, row))

    def _note_removal(self, key):
        del self.rows[key]
        self.history[key].extend([("d", None), ("tombstone", None)])

    def _live_key(self):
        # Half of the time a recent one, so that one key's changes come close together.
        return self.choice.choice(list(self.rows)[self.choice.choice((0, -5)) :])

    def _free_key(self):
        return self.choice.choice([key for key in range(KEYS) if key not in self.rows])

    def _text(self):
        return self.choice.randbytes(self.choice.choice((4, 4, 4, 3000))).hex()


def filled(row):
    """The row without its NULLs, so that columns added later make no difference."""
    return row and {column: value for column, value in row.items() if value is not None}


def assert_true_to_history(records, history):
    """Each change came once and in order, and each read shows the row as the changes before it left it."""
    present = {}
    for record in records:
        key, after = record.key["id"], filled(record.after)
        if record.op != "r":
            assert history[key], f"key {key} has a change too many: {record.op}"
            op, present[key] = history[key].popleft()
            assert record.op == op, f"key {key}"
        row = present.get(key)
        if record.op in ("c", "u") and ("__tailrace.reread" in record.headers or after["v"] == PLACEHOLDER):
            assert record.headers.get("__tailrace.reread", ["v"]) == ["v"]
            after["v"] = row["v"]
        assert after == row, f"key {key}, op {record.op}"
    assert not [key for key, changes in history.items() if changes], "these keys lack changes"


def run_and_kill(db, pipeline, model, rare_step):
    """One life of the daemon, with a rare step somewhere in it."""
    choice = model.choice
    daemon = pipeline.start()
    where = choice.choice(([], ["--where", "id NOT BETWEEN 100 AND 200"]))
    request = pipeline.command("backfill", qualified(db), *where)
    if choice.random() < 0.75:
        daemon.wait_until_streaming()
    transactions = choice.randint(30, 120)
    rare_at = choice.randrange(transactions)
    for turn in range(transactions):
        if turn == rare_at:
            rare_step()
        model.transaction()
        time.sleep(0.005)  # The pace of the load, which spreads it over the backfill's chunks.
    daemon.crash()
    request.succeed()


@pytest.mark.core
@pytest.mark.parametrize("kills", [6, pytest.param(24, marks=pytest.mark.long)])
def test_no_key_goes_back_in_time_and_the_compacted_topic_is_the_table(db, broker, to_kafka, kills):
    seed = int(os.environ.get("TAILRACE_SEED") or random.randrange(1 << 32))
    print(f"TAILRACE_SEED={seed}")
    model = Model(db, random.Random(seed))
    to_kafka.configure(sink={"partitions": 3}, backfill={"rows_per_second": 1000}).catch_up()
    rare_steps = [model.truncate, model.add_column, model.transaction] * (kills // 3)
    model.choice.shuffle(rare_steps)
    for rare_step in rare_steps:
        run_and_kill(db, to_kafka, model, rare_step)
    to_kafka.configure(backfill={"rows_per_second": 1_000_000}).catch_up()

    # These changes come after the last backfill, which would cover up for them.
    for _ in range(100):
        model.transaction()
    to_kafka.catch_up()

    records = to_kafka.sink.records()
    assert Counter(record.op for record in records).keys() == {"c", "u", "d", "tombstone", "r"}
    assert_true_to_history(records, model.history)

    def fully_compacted():
        urge_compaction(broker, topic_of(db, to_kafka), SPARE_KEY)
        left = [record for record in to_kafka.sink.scan() if record.key != SPARE_KEY]
        unique = len({record.key_bytes for record in left}) == len(left)
        return left if unique and all(record.value for record in left) else None

    left = wait_until(fully_compacted, "the broker to leave one record a key", interval_s=0.3)
    assert len(left) < len(records) / 2
    rows = db.query(f"SELECT {', '.join(model.columns)} FROM t")
    table = {row[0]: filled(dict(zip(model.columns, row, strict=True))) for row in rows}
    assert {record.key["id"]: filled(record.after) for record in left} == table == model.rows
    assert verify(to_kafka)["equal"]
