"""Outbox rows whose time or partition the topic would refuse are bad records, and no outage."""

from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka.admin import NewPartitions

from harness.topic_edits import reconfigure
from support import assert_refused

AHEAD = "message.timestamp.after.max.ms"
BEHIND = "message.timestamp.before.max.ms"


@pytest.fixture
def outbox(db, to_kafka):
    time_type = "datetime" if db.settings()["type"] == "mysql" else "timestamp"
    db.execute(
        "CREATE TABLE outbox"
        f" (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text, at {time_type}, part int)"
    )
    keys = {"topic": to_kafka.name + ".{1}", "timestamp": "at", "partition": "part"}
    return to_kafka.configure(tables={"rules": [{"match": "*.outbox", "outbox": keys}]})


def in_hours(hours):
    return f"{datetime.now(UTC) + timedelta(hours=hours):%Y-%m-%d %H:%M:%S}"


def insert(db, n, at=None, partition=0):
    db.execute(f"INSERT INTO outbox VALUES ({n}, 'order', 'a', 'x', '{at or in_hours(0)}', {partition})")


def delivered(pipeline):
    return sorted(record.headers["id"] for record in pipeline.sink.records("order"))


def letters(pipeline):
    return {int(r.value["after"]["id"]): r.value["error"] for r in pipeline.sink.records("dead-letter")}


@pytest.mark.sourceless
def test_a_time_too_far_ahead_stops_until_the_topic_takes_it(db, broker, outbox):
    daemon = outbox.stream()
    insert(db, 1, in_hours(0.5))
    insert(db, 2, in_hours(2))
    insert(db, 3)
    assert_refused(daemon, "key (id=2)", "in the future", AHEAD, "dead-letter")
    assert delivered(outbox) == [1]
    reconfigure(broker, f"{outbox.name}.order", {AHEAD: "10800000"})
    outbox.catch_up()
    assert delivered(outbox) == [1, 2, 3]


def test_each_time_and_partition_that_cannot_be_sent_is_a_dead_letter(db, outbox):
    sink = {"on_bad_record": "dead-letter", "partitions": 2, "topic_config": {BEHIND: 86_400_000}}
    insert(db, 1, in_hours(2))
    outbox.configure(sink=sink).catch_up()
    faults = {1: "in the future", 2: "in the past", 3: "before 1970", 4: "partition 2", 5: "negative"}
    insert(db, 2, in_hours(-25))
    insert(db, 3, "1969-01-01 00:00:00")
    insert(db, 4, partition=2)
    insert(db, 5, partition=-1)
    if db.settings()["type"] == "postgres":
        faults |= {6: "infinite", 7: "infinite"}
        insert(db, 6, "infinity")
        insert(db, 7, "-infinity")
    insert(db, 8, in_hours(-23), partition=1)
    outbox.catch_up()
    assert delivered(outbox) == [8]
    errors = letters(outbox)
    assert errors.keys() == faults.keys()
    assert all(words in errors[n] for n, words in faults.items()), errors


@pytest.mark.long
@pytest.mark.sourceless
def test_a_topic_that_stamps_records_itself_takes_any_time(db, outbox):
    insert(db, 1, in_hours(100))
    outbox.configure(sink={"topic_config": {"message.timestamp.type": "LogAppendTime"}}).catch_up()
    assert delivered(outbox) == [1]


@pytest.mark.long
@pytest.mark.sourceless
def test_a_partition_that_the_topic_lacks_stops_until_it_is_added(db, broker, outbox):
    insert(db, 1, partition=1)
    assert_refused(outbox.start(), "key (id=1)", "partition 1", "add partitions")
    topic = f"{outbox.name}.order"
    broker.admin.create_partitions([NewPartitions(topic, 2)])[topic].result(30)
    outbox.catch_up()
    assert [record.log for record in outbox.sink.records()] == [(topic, 1)]


@pytest.mark.long
@pytest.mark.sourceless
def test_a_limit_that_was_lowered_meanwhile_stops_once_and_then_counts(db, broker, outbox):
    insert(db, 1)
    daemon = outbox.configure(sink={"on_bad_record": "dead-letter"}).stream()
    topic = f"{outbox.name}.order"
    reconfigure(broker, topic, {AHEAD: "60000"})
    daemon.wait_until(lambda: broker.topic_config(topic)[AHEAD] == "60000", "the new limit")
    insert(db, 2, in_hours(0.5))
    assert_refused(daemon, topic, AHEAD, "start again")
    outbox.catch_up()
    assert (delivered(outbox), list(letters(outbox))) == ([1], [2])


@pytest.mark.long
@pytest.mark.sourceless
def test_a_record_larger_than_a_segment_is_too_large(db, t, to_kafka):
    db.execute("INSERT INTO t VALUES (1, repeat('x', 2000000))")
    to_kafka.configure(sink={"topic_config": {"max.message.bytes": 4_000_000, "segment.bytes": 1 << 20}})
    assert_refused(to_kafka.start(), "key (id=1)", "segment.bytes=N")
