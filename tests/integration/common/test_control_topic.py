"""The control topic holds nothing that a pipeline cannot do without."""

import pytest

from mirror import await_mirror, create, fill, qualified, rereads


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
