"""What a topic holds after its table is dropped, renamed away or replaced."""

import pytest

from hiding import is_postgres, publish_every_table
from mirror import NOTICE_S, assert_mirrors, await_mirror, compacted, create, fill, ops_by_key, verify

long = pytest.mark.long
pytestmark = pytest.mark.core


@pytest.mark.parametrize("statement", ["ALTER TABLE t RENAME TO u", pytest.param("DROP TABLE t", marks=long)])
def test_the_topic_of_a_table_that_goes_stays(db, to_kafka, statement):
    create(db, "t", 3)
    to_kafka.configure(tables={"include": ["*.t"]}).catch_up()
    db.execute("UPDATE t SET v = 'new' WHERE id = 1", statement)
    assert "its topic stays" in to_kafka.catch_up().log
    assert ops_by_key(to_kafka.sink.records()) == {1: ["r", "u"], 2: ["r"], 3: ["r"]}


@long
def test_another_table_may_take_the_name_with_another_key(db, to_kafka):
    create(db, "t", 3)
    daemon = to_kafka.stream()
    db.execute("DROP TABLE t")
    daemon.wait_for_log("its topic stays")
    daemon.wait_until(lambda: not to_kafka.status()["tables"], "the table to be forgotten", NOTICE_S, 0.2)
    db.execute("CREATE TABLE t (id varchar(9) PRIMARY KEY, v text)", "INSERT INTO t VALUES ('k', 'new')")
    await_mirror(db, to_kafka, daemon, "t")


@long
@pytest.mark.parametrize("uses_name_again", [False, True])
def test_with_deletes_asked_for_no_key_remains(db, to_kafka, uses_name_again):
    create(db, "t", 3)
    publish_every_table(db, to_kafka)
    to_kafka.configure(tables={"on_drop": "delete"}).catch_up()
    fill(db, "t", 4, 20_000)
    db.execute("DROP TABLE t")
    if uses_name_again:
        to_kafka.catch_up()
        create(db, "t", 5)
        db.execute("DROP TABLE t")
    to_kafka.catch_up()
    records = to_kafka.sink.records()
    assert sum(record.op == "c" for record in records) == 19_997 + 5 * uses_name_again
    assert compacted(records) == {}


def swap_in(db):
    create(db, "stage", 5, "staged")
    db.execute("DROP TABLE t", "ALTER TABLE stage RENAME TO t")


def drop_and_create(db):
    db.execute("DROP TABLE t")
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")


@pytest.mark.parametrize("replace", [swap_in, pytest.param(drop_and_create, marks=long)])
def test_a_write_from_before_a_swap_excuses_no_key(db, to_kafka, replace):
    create(db, "t", 3)
    create(db, "busy", 1)
    to_kafka.configure(tables={"include": ["*.t", "*.busy"]}).catch_up()
    fill(db, "busy", 2, 30_000)  # The repair could begin while this is being read.
    db.execute("UPDATE t SET v = 'stale' WHERE id = 1", "DELETE FROM t WHERE id = 2")
    replace(db)
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)


@long
def test_a_write_from_before_the_truncate_of_a_partition_excuses_no_key(db, to_kafka):
    if is_postgres(db):
        db.execute(
            "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
            "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (3)",
            "CREATE TABLE high PARTITION OF t DEFAULT",
        )
    else:
        parts = "PARTITION low VALUES LESS THAN (3), PARTITION high VALUES LESS THAN MAXVALUE"
        db.execute(f"CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id) ({parts})")
    fill(db, "t", 1, 5)
    to_kafka.catch_up()
    fill(db, "t", 6, 30_000)
    db.execute(
        "UPDATE t SET v = 'stale' WHERE id = 1",
        "TRUNCATE low" if is_postgres(db) else "ALTER TABLE t TRUNCATE PARTITION low",
    )
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)
    verify(to_kafka)
