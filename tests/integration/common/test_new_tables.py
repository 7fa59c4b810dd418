"""Tables and topics that come and go after a pipeline's first start."""

from mirror import (
    assert_mirrors,
    await_mirror,
    create,
    topic_of,
)
from support import ids


def test_a_table_created_under_a_pattern_is_captured_with_its_rows(db, to_kafka):
    create(db, "app_first", 1)
    daemon = to_kafka.configure(tables={"include": ["*.app_*"]}, snapshot={"mode": "never"}).stream()
    create(db, "unmatched", 1)
    create(db, "app_later", 100)
    db.execute("UPDATE app_first SET v = 'new'")
    await_mirror(db, to_kafka, daemon, "app_later")
    db.execute("DELETE FROM app_later WHERE id = 1", "UPDATE app_later SET v = 'new' WHERE id = 2")
    await_mirror(db, to_kafka, daemon, "app_later")

    assert ids(to_kafka.sink.records("app_first")) == [("u", 1)]
    assert not to_kafka.sink.records("unmatched")
    assert daemon.log.count("streaming from") == 1


def test_a_deleted_topic_is_filled_again(db, broker, to_kafka):
    create(db, "t", 100)
    to_kafka.catch_up()
    broker.delete_topics([topic_of(db, to_kafka)])
    db.execute("UPDATE t SET v = 'new' WHERE id = 1")
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)
    assert broker.topic_config(topic_of(db, to_kafka))["cleanup.policy"] == "compact"
