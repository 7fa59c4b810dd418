"""TRUNCATE in each of its modes."""

from collections import Counter

import pytest

from mirror import assert_mirrors, compacted, create, ops_by_key, topic_of
from support import freeze_after_a_commit, ids


def test_truncate_deletes_each_live_key_between_the_changes_around_it(db, to_kafka):
    create(db, "t", 3)
    create(db, "other", 1)
    to_kafka.configure(sink={"partitions": 3}).catch_up()
    db.execute(
        "BEGIN",
        "DELETE FROM t WHERE id = 1",
        "UPDATE t SET v = 'new' WHERE id = 2",
        "INSERT INTO t VALUES (4, 'brief')",
        "TRUNCATE TABLE t",
        "INSERT INTO t VALUES (3, 'between')",
        "TRUNCATE TABLE t",
        "INSERT INTO t VALUES (2, 'after')",
        "UPDATE other SET v = 'new'",
        "COMMIT",
    )
    to_kafka.catch_up()
    records, gone = to_kafka.sink.records("t"), ["d", "tombstone"]
    assert ops_by_key(records) == {
        1: ["r", *gone],
        2: ["r", "u", *gone, "c"],
        3: ["r", *gone, "c", *gone],
        4: ["c", *gone],
    }
    removed = [(r.key["id"], r.event["before"]["v"]) for r in records if r.op == "d" and r.key["id"] != 1]
    assert sorted(removed) == [(2, "new"), (3, "between"), (3, "old"), (4, "brief")]
    assert_mirrors(db, to_kafka)
    assert ids(to_kafka.sink.records("other")) == [("r", 1), ("u", 1)]


def test_truncate_as_an_event_goes_to_a_topic_that_is_not_compacted(db, broker, to_kafka):
    create(db, "t", 2)
    to_kafka.configure(tables={"truncate": "event"}).catch_up()
    db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (1, 'after')")
    to_kafka.catch_up()
    records = to_kafka.sink.records()
    assert [record.op for record in records] == ["r", "r", "t", "c"]
    assert records[2].key is None
    assert "compact" not in broker.topic_config(topic_of(db, to_kafka))["cleanup.policy"]


def test_a_skipped_truncate_leaves_the_keys_and_says_so(db, to_kafka):
    create(db, "t", 2)
    to_kafka.configure(tables={"truncate": "skip"}).catch_up()
    db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (3, 'after')")
    assert "truncated" in to_kafka.catch_up().log
    assert ids(to_kafka.sink.records()) == [("r", 1), ("r", 2), ("c", 3)]


@pytest.mark.long
def test_a_migration_deletes_no_key_that_a_skipped_truncate_left(db, to_kafka):
    create(db, "t", 2)
    to_kafka.configure(tables={"truncate": "skip"}).catch_up()
    db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (3, '7')")
    to_kafka.catch_up()
    is_postgres = db.settings()["type"] == "postgres"
    db.execute("ALTER TABLE t " + ("ALTER v TYPE int USING v::int" if is_postgres else "MODIFY v int"))
    to_kafka.catch_up()
    assert compacted(to_kafka.sink.records()) == {1: "old", 2: "old", 3: 7}
    assert "tables.truncate" in to_kafka.status()["tables"][0]["behind"]


@pytest.mark.long
def test_a_truncate_that_is_killed_midway_deletes_each_key_once(db, to_kafka):
    rows = 120_000
    create(db, "t", rows)
    to_kafka.configure(sink={"partitions": 2}).catch_up()
    bookmark, mark = to_kafka.sink.bookmark(), to_kafka.sink.mark()
    db.execute("BEGIN", "TRUNCATE TABLE t", "INSERT INTO t VALUES (1, 'after')", "COMMIT")
    to_kafka.configure(sink={"properties": {"transaction.timeout.ms": 1000}})
    freeze_after_a_commit(to_kafka).crash()
    assert 0 < to_kafka.sink.committed_since(mark) < 2 * rows
    to_kafka.configure(sink={"properties": None}).catch_up()

    records = list(to_kafka.sink.scan(since=bookmark))
    histories = Counter(map(tuple, ops_by_key(records).values()))
    assert histories == {("d", "tombstone"): rows - 1, ("d", "tombstone", "c"): 1}
    assert compacted(records) == {1: "after"}
