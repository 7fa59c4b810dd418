"""The control topic holds nothing that a pipeline cannot do without."""

import signal

import pytest

from harness.topic_edits import forge_all
from mirror import await_mirror, create, fill, qualified, rereads
from support import assert_refused


@pytest.mark.sourceless
def test_a_control_topic_that_is_deleted_under_a_running_pipeline_is_made_again(db, broker, to_kafka):
    def backfill(daemon, rereads_after):
        to_kafka.command("backfill", qualified(db)).succeed()
        daemon.wait_until(lambda: len(rereads(to_kafka)) == rereads_after, "the backfill")

    control_topic = f"_tailrace.{to_kafka.name}.control"
    create(db, "t", 2)
    daemon = to_kafka.stream()
    backfill(daemon, 2)  # Now its reader of requests has fetched from the topic.

    broker.delete_topics([control_topic])
    daemon.wait_until(lambda: daemon.log.count("streaming from") > 1, "a new attempt")
    daemon.wait_until(lambda: to_kafka.status()["live"], "heartbeats to resume")
    fill(db, "t", 3, 3)
    await_mirror(db, to_kafka, daemon, "t")
    backfill(daemon, 5)
    daemon.stop()


@pytest.mark.long
@pytest.mark.sourceless
@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_no_request_is_skipped_in_a_control_topic_that_was_made_again(db, broker, to_kafka, running):
    control_topic = f"_tailrace.{to_kafka.name}.control"
    create(db, "t", 2)
    daemon = to_kafka.stream()
    to_kafka.command("backfill", qualified(db), "--wait").succeed()
    (old_end,) = broker.ends([(control_topic, 0)], committed=True).values()
    if running:
        daemon.send(signal.SIGSTOP)
    else:
        daemon.stop()

    broker.delete_topics([control_topic])
    broker.create_topic(control_topic, config={"cleanup.policy": "compact"})
    to_kafka.command("backfill", qualified(db)).succeed()
    # Now the topic's end does not give it away.
    forge_all(broker, control_topic, [(b"probe", b"null")] * (old_end + 10))
    if running:
        daemon.send(signal.SIGCONT)
    else:
        daemon = to_kafka.stream()
    daemon.wait_until(lambda: len(rereads(to_kafka)) == 4, "the second backfill", 30)


@pytest.mark.long
@pytest.mark.sourceless
def test_a_pipeline_whose_control_topic_is_missing_is_not_taken_for_stopped(db, broker, to_kafka):
    control_topic = f"_tailrace.{to_kafka.name}.control"
    create(db, "t", 2)
    daemon = to_kafka.stream()
    broker.delete_topics([control_topic])
    drop = to_kafka.command("drop", "--yes")
    assert to_kafka.status()["live"]
    assert_refused(drop, "is running")

    daemon.stop()
    broker.delete_topics([control_topic])
    assert not to_kafka.status()["live"]
    to_kafka.command("backfill", qualified(db)).succeed()
    to_kafka.catch_up()
    assert len(rereads(to_kafka)) == 2


@pytest.mark.long
@pytest.mark.sourceless
def test_a_request_in_a_control_topic_that_was_made_again_is_waited_for(db, broker, to_kafka):
    control_topic = f"_tailrace.{to_kafka.name}.control"
    create(db, "t", 2)
    daemon = to_kafka.stream()
    forge_all(broker, control_topic, [(b"probe", b"null")] * 100)  # As a few minutes of heartbeats do.
    to_kafka.command("backfill", qualified(db), "--wait").succeed()
    daemon.send(signal.SIGSTOP)
    broker.delete_topics([control_topic])
    broker.create_topic(control_topic, config={"cleanup.policy": "compact"})
    daemon.send(signal.SIGCONT)
    to_kafka.command("backfill", qualified(db), "--wait").succeed()
    assert len(rereads(to_kafka)) == 4
