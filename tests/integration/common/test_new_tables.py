"""Tables and topics that come and go after a pipeline's first start."""

from mirror import (
    NOTICE_S,
    assert_mirrors,
    await_mirror,
    await_rows,
    create,
    is_reread,
    ops_by_key,
    qualified,
    table_status,
    topic_of,
)
from support import ids


def captured(pipeline):
    return [entry["table"] for entry in pipeline.status()["tables"] if entry["captured"]]


def test_a_table_created_under_a_pattern_is_captured_with_its_rows(db, pipeline):
    create(db, "app_first", 1)
    daemon = pipeline.configure(tables={"include": ["*.app_*"]}, snapshot={"mode": "never"}).stream()
    create(db, "unmatched", 1)
    create(db, "app_later", 100)
    db.execute("UPDATE app_first SET v = 'new'")
    await_mirror(db, pipeline, daemon, "app_later")
    db.execute("DELETE FROM app_later WHERE id = 1", "UPDATE app_later SET v = 'new' WHERE id = 2")
    await_mirror(db, pipeline, daemon, "app_later")

    assert ids(pipeline.sink.records("app_first")) == [("u", 1)]
    assert not pipeline.sink.records("unmatched")
    assert daemon.log.count("streaming from") == 1


def test_the_others_flow_while_a_newly_configured_table_is_read(db, to_kafka):
    create(db, "t", 1)
    create(db, "added", 3000)
    to_kafka.configure(tables={"include": ["*.t"]}).catch_up()
    to_kafka.configure(tables={"include": ["*.t", "*.added"]}, backfill={"rows_per_second": 300})
    daemon = to_kafka.stream()
    daemon.wait_until(lambda: to_kafka.sink.records("added", settled=False), "the first rows")
    db.execute("UPDATE t SET v = 'new'")
    await_mirror(db, to_kafka, daemon, "t")
    assert [job["kind"] for job in table_status(db, to_kafka, "added")["jobs"]] == ["backfill"]
    daemon.stop()

    to_kafka.configure(backfill={"rows_per_second": 1_000_000}).catch_up()
    records = to_kafka.sink.records("added")
    assert ids(records) == [("r", n) for n in range(1, 3001)]
    assert all(map(is_reread, records))


def test_a_table_that_returns_to_the_configuration_is_repaired(db, to_kafka):
    create(db, "t", 3)
    create(db, "other", 1)
    to_kafka.catch_up()
    to_kafka.configure(tables={"exclude": ["*.t"]}).catch_up()
    db.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET v = 'new' WHERE id = 2")
    to_kafka.catch_up()
    to_kafka.configure(tables={"exclude": None}).catch_up()
    assert ops_by_key(to_kafka.sink.records("t")) == {1: ["r", "d", "tombstone"], 2: ["r", "r"], 3: ["r"]}
    assert_mirrors(db, to_kafka)


def test_a_dropped_table_loses_its_keys_if_asked_and_may_come_back(db, to_kafka):
    create(db, "t", 3)
    create(db, "other", 1)
    daemon = to_kafka.configure(tables={"on_drop": "delete"}).stream()
    db.execute("DROP TABLE t", "UPDATE other SET v = 'new'")
    await_rows(to_kafka, daemon, "t", {})
    assert qualified(db) not in captured(to_kafka)
    assert ops_by_key(to_kafka.sink.records("t")) == {n: ["r", "d", "tombstone"] for n in (1, 2, 3)}

    create(db, "t", 2, "again")
    await_mirror(db, to_kafka, daemon, "t", "other")
    # MySQL's log brings the rows before the catalog is next looked at.
    daemon.wait_until(lambda: qualified(db) in captured(to_kafka), "status to list it", NOTICE_S, 0.5)


def test_a_deleted_topic_is_filled_again(db, broker, to_kafka):
    create(db, "t", 100)
    to_kafka.catch_up()
    broker.delete_topics([topic_of(db, to_kafka)])
    db.execute("UPDATE t SET v = 'new' WHERE id = 1")
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)
    assert broker.topic_config(topic_of(db, to_kafka))["cleanup.policy"] == "compact"
