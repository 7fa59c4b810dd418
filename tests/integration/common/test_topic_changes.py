"""A topic stays its table when it is deleted, made again, given partitions or shared."""

import re
import signal
import time

import pytest

from harness.system import wait_until
from harness.topic_edits import forge, grow, reconfigure
from mirror import (
    assert_mirrors,
    await_mirror,
    create,
    differences,
    fill,
    rereads,
    topic_of,
    verify,
)
from support import faults, finding_about, interrupt_snapshot

pytestmark = pytest.mark.sourceless


def make_again(broker, topic, partitions=1):
    """As a consumer's request makes it: with the broker's settings."""
    broker.delete_topics([topic])
    broker.create_topic(topic, partitions)


def partitions_by_key(pipeline):
    places = {}
    for record in pipeline.sink.records():
        places.setdefault(record.key["id"], set()).add(record.log[1])
    return places


def partitions_in_use(pipeline):
    """Fails if a key has moved."""
    places = partitions_by_key(pipeline).values()
    assert all(len(partitions) == 1 for partitions in places)
    return set().union(*places)


def test_a_topic_that_is_made_again_while_it_runs_is_refilled_and_compacted(db, broker, to_kafka):
    create(db, "t", 100)
    daemon = to_kafka.stream()
    topic = topic_of(db, to_kafka)
    daemon.send(signal.SIGSTOP)  # So that it does not make the topic itself.
    make_again(broker, topic)
    daemon.send(signal.SIGCONT)
    fill(db, "t", 101, 101)
    await_mirror(db, to_kafka, daemon, "t")
    daemon.stop()
    assert broker.topic_config(topic)["cleanup.policy"] == "compact"


@pytest.mark.long
@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
def test_a_topic_that_nobody_makes_again_is_refilled_and_holds_up_no_other(db, broker, to_kafka, busy):
    create(db, "t", 100)
    create(db, "u", 1)
    daemon = to_kafka.stream()
    fill(db, "t", 101, 101)
    await_mirror(db, to_kafka, daemon, "t")
    broker.delete_topics([topic_of(db, to_kafka)])
    if busy:
        fill(db, "t", 102, 102)
    fill(db, "u", 2, 2)
    daemon.wait_until(lambda: len(to_kafka.sink.records("u", settled=False)) == 2, "the neighbour's row", 5)
    await_mirror(db, to_kafka, daemon, "t")
    assert not rereads(to_kafka, "u")


@pytest.mark.long
@pytest.mark.parametrize("partitions", [1, 2, 5])
def test_a_topic_that_is_made_again_under_writes_takes_its_new_count(db, broker, to_kafka, partitions):
    create(db, "t", 100)
    daemon = to_kafka.configure(sink={"partitions": 3}).stream()
    fill(db, "t", 101, 101)
    await_mirror(db, to_kafka, daemon, "t")
    daemon.send(signal.SIGSTOP)
    make_again(broker, topic_of(db, to_kafka), partitions)
    db.execute("UPDATE t SET v = 'new' WHERE id <= 50")
    time.sleep(0.3)  # The sink looks at a topic's id only five times a second.
    daemon.send(signal.SIGCONT)
    await_mirror(db, to_kafka, daemon, "t")
    daemon.stop()
    assert partitions_in_use(to_kafka) == set(range(partitions))
    assert not differences(verify(to_kafka))


@pytest.mark.long
@pytest.mark.parametrize(
    "step", ["claim.stored", "attach.unsaved", "attach.saved", "commit.after", "backfill.chunk-merged"]
)
def test_a_topic_that_was_made_again_is_refilled_after_a_kill_at_any_step(db, broker, to_kafka, step):
    create(db, "t", 100)
    to_kafka.catch_up()
    for _ in range(2):
        make_again(broker, topic_of(db, to_kafka))
        assert to_kafka.start_armed(f"{step} kill 1").wait() == -signal.SIGKILL
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)


@pytest.mark.long
def test_a_topic_that_is_made_again_during_the_first_snapshot_is_refilled(db, broker, to_kafka):
    create(db, "t", 100_000)
    interrupt_snapshot(to_kafka)
    make_again(broker, topic_of(db, to_kafka))
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)


def test_rows_keep_their_partitions_when_the_topic_grows(db, broker, to_kafka):
    create(db, "t", 40)
    to_kafka.configure(sink={"partitions": 2}).catch_up()
    topic = topic_of(db, to_kafka)
    grow(broker, topic, 5)
    db.execute("DELETE FROM t WHERE id <= 10", "UPDATE t SET v = 'new' WHERE id > 30")
    assert "its rows stay in the first 2" in to_kafka.catch_up().log
    assert partitions_in_use(to_kafka) == {0, 1}
    assert not differences(verify(to_kafka))
    finding_about(to_kafka, "warning", "has grown to 5 partitions")


@pytest.mark.long
def test_repairs_and_truncates_agree_on_the_partitions_of_a_topic_that_grew(db, broker, to_kafka):
    create(db, "t", 40)
    metadata_often = {"topic.metadata.refresh.interval.ms": 100}
    daemon = to_kafka.configure(sink={"partitions": 2, "properties": metadata_often}).stream()
    await_mirror(db, to_kafka, daemon, "t")
    topic = topic_of(db, to_kafka)
    grow(broker, topic, 5)
    for key, (partition,) in partitions_by_key(to_kafka).items():
        if key <= 10:
            forge(broker, topic, {"id": key}, None, partition)
    assert differences(verify(to_kafka, code=1)) == {"t": (10, 0, 0)}
    verify(to_kafka, "--repair")
    assert sorted(rereads(to_kafka)) == list(range(1, 11))
    db.execute("TRUNCATE TABLE t")
    fill(db, "t", 21, 60, "new")
    await_mirror(db, to_kafka, daemon, "t")
    assert partitions_in_use(to_kafka) == {0, 1}


@pytest.mark.long
@pytest.mark.parametrize("encoding", ["json", "avro", "string"])
def test_a_tenants_keys_alone_are_truncated_verified_and_repaired(request, db, broker, to_kafka, encoding):
    def last_values():
        return {record.key_bytes: record.value_bytes for record in to_kafka.sink.records()}

    def live_keys():
        return sorted(key for key, value in last_values().items() if value)

    to_kafka.sink.decode = bytes
    if encoding == "avro":
        to_kafka.configure(format=request.getfixturevalue("registry").format())
    else:
        to_kafka.configure(format={"key": {"encoding": encoding}})
    for table in ("t1", "t11"):
        create(db, table, 3)
    route = {"from": r"/(.*)\.t\d+/", "to": "{1}.all", "key_field": "shard"}
    to_kafka.configure(topics={"routes": [route]}).catch_up()
    assert not faults(to_kafka)
    before = last_values()
    others = [key for key in live_keys() if b".t11" in key]
    assert len(others) == 3

    db.execute("TRUNCATE TABLE t1")
    assert to_kafka.start_armed("truncate.swept kill 1").wait() == -signal.SIGKILL
    daemon = to_kafka.stream()
    daemon.wait_for_log("deleting 3 keys")
    assert not differences(verify(to_kafka))
    assert live_keys() == others

    gone = min(before.keys() - set(others))
    forge(broker, topic_of(db, to_kafka, "all"), gone, before[gone])
    assert differences(verify(to_kafka, code=1)) == {"t1": (0, 1, 0)}
    verify(to_kafka, "--repair")
    assert live_keys() == others


@pytest.mark.long
def test_a_truncate_reads_only_what_was_written_since_the_last(db, to_kafka):
    rows, rounds = 5000, 20
    create(db, "t", rows)
    daemon = to_kafka.stream()
    for number in range(rounds):
        db.execute("TRUNCATE TABLE t")
        fill(db, "t", number + 1, number + rows)
    daemon.wait_until(lambda: daemon.log.count(f"deleting {rows} keys") == rounds, "the truncates", 240)
    await_mirror(db, to_kafka, daemon, "t")
    read = [int(count) for count in re.findall(r"keys, found among (\d+) offsets", daemon.log)]
    assert len(read) == rounds
    assert max(read) < 4 * rows  # A delete, a tombstone and a row for each key, and the commits' markers.


def test_the_state_topics_get_the_durability_of_the_data_and_check_sees_retention(db, broker, to_kafka):
    create(db, "t", 1)
    topic = topic_of(db, to_kafka)
    to_kafka.configure(sink={"topic_config": {"cleanup.policy": "compact,delete"}})
    assert "sink.topic_config" in finding_about(to_kafka, "warning", "retention will delete rows").fix
    to_kafka.configure(sink={"topic_config": {"min.insync.replicas": 2}}).catch_up()
    state_topics = to_kafka.sink.state_topics()
    assert [broker.topic_config(name)["min.insync.replicas"] for name in state_topics] == ["2", "2"]

    reconfigure(broker, topic, {"cleanup.policy": "compact,delete"})
    reconfigure(broker, state_topics[0], {"min.insync.replicas": "1"})
    wait_until(lambda: broker.topic_config(state_topics[0])["min.insync.replicas"] == "1", "the new settings")
    assert {finding.fix for finding in faults(to_kafka)} == {
        f"kafka-configs.sh --alter --topic {topic} --add-config cleanup.policy=compact",
        f"kafka-configs.sh --alter --topic {state_topics[0]} --add-config min.insync.replicas=2",
    }
