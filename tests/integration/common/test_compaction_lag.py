"""Superseded records leave the topics that tailrace makes."""

import time

import pytest

from mirror import create, qualified, rereads, topic_of

pytestmark = pytest.mark.sourceless

LAG = "max.compaction.lag.ms"
DAY_MS = 86_400_000


@pytest.mark.parametrize(
    ("topic_config", "lag_ms"),
    [
        ({}, 7 * DAY_MS),
        pytest.param({LAG: DAY_MS}, DAY_MS, marks=pytest.mark.long),
        pytest.param({"min.compaction.lag.ms": 30 * DAY_MS}, 30 * DAY_MS, marks=pytest.mark.long),
        pytest.param({"cleanup.policy": "compact,delete"}, 7 * DAY_MS, marks=pytest.mark.long),
    ],
)
def test_compacted_topics_get_a_longest_lag(db, broker, t, to_kafka, topic_config, lag_ms):
    to_kafka.configure(sink={"topic_config": topic_config}).catch_up()
    topics = [topic_of(db, to_kafka), *to_kafka.sink.state_topics()]
    assert [int(broker.topic_config(topic)[LAG]) for topic in topics] == [lag_ms] * 3


@pytest.mark.long
def test_a_superseded_record_goes_with_the_first_write_after_the_lag(db, to_kafka):
    lag_s = 3

    def values():
        return [record.after["v"] for record in to_kafka.sink.records(settled=False) if record.key["id"] == 1]

    def supersede_and_see_it_go(value):
        db.execute(f"UPDATE t SET v = '{value}' WHERE id = 1")
        daemon.wait_until(lambda: value in values(), "the update", interval_s=0.1)
        time.sleep(2 * lag_s)  # The case is that the lag runs out.
        # The broker never compacts a partition's newest segment, and only a write ends that.
        assert len(values()) == 2
        db.execute(f"UPDATE t SET v = '{value}' WHERE id = 2")
        daemon.wait_until(lambda: values() == [value], "compaction", interval_s=0.2)

    create(db, "t", 2000)
    daemon = to_kafka.configure(sink={"topic_config": {LAG: lag_s * 1000}}).stream()
    supersede_and_see_it_go("new")
    # Now too little of the partition is new for the broker to compact it for that reason.
    supersede_and_see_it_go("newer")

    state_topic = f"_tailrace.{to_kafka.name}"
    first = next(record for record in to_kafka.sink.raw_records(state_topic) if record[0] == b"checkpoint")
    daemon.wait_until(
        lambda: first not in to_kafka.sink.raw_records(state_topic), "compaction", interval_s=0.5
    )
    daemon.stop()
    to_kafka.catch_up()
    assert values() == ["newer"]


@pytest.mark.long
def test_a_request_leaves_the_control_topic_once_it_is_taken(db, to_kafka):
    def holds(text):
        records = to_kafka.sink.raw_records(f"_tailrace.{to_kafka.name}.control")
        return any(text in (value or b"") for _, value in records)

    create(db, "t", 5)
    to_kafka.configure(sink={"topic_config": {LAG: 1000}}).catch_up()
    to_kafka.command("backfill", qualified(db), "--where", "id = 1 OR v = 'first'").succeed()
    assert holds(b"first")
    to_kafka.catch_up()
    daemon = to_kafka.stream()
    to_kafka.command("backfill", qualified(db), "--where", "id = 2 OR v = 'second'", "--wait").succeed()
    daemon.wait_until(lambda: not holds(b"first") and not holds(b"second"), "compaction", interval_s=0.5)
    assert rereads(to_kafka) == [1, 2]
