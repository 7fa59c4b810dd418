"""A first snapshot into a topic that has records removes the table's own extra keys, and no others."""

import signal

import pytest

from harness.topic_edits import forge
from mirror import assert_mirrors, compacted, create, qualified, rereads, topic_of


@pytest.fixture
def lose_state(server, db, broker, to_kafka):
    def lose():
        broker.delete_topics([f"_tailrace.{to_kafka.name}"])
        if server.description.startswith("PostgreSQL"):  # As the start that finds it asks.
            db.execute(f"SELECT pg_drop_replication_slot('tailrace_{to_kafka.name}')")

    return lose


def test_a_first_snapshot_removes_the_extra_keys_of_its_own_table_alone(db, broker, to_kafka, lose_state):
    create(db, "t", 5)
    to_kafka.catch_up()
    value = to_kafka.sink.records()[0].value
    theirs = {
        key: value | {"source": value["source"] | {field: "other"}}
        for key, field in enumerate(["db", "table", "name"], 11)
    }
    theirs[14] = {"after": value["after"], "op": "c"}
    for key, forged in theirs.items():
        forge(broker, topic_of(db, to_kafka), {"id": key}, forged)
    lose_state()
    db.execute("DELETE FROM t WHERE id <= 2")
    assert "4 extra keys stay" in to_kafka.catch_up().log
    assert compacted(to_kafka.sink.records()).keys() == {3, 4, 5, *theirs}


@pytest.mark.long
@pytest.mark.parametrize("step", ["attach.saved", "snapshot.opened", "snapshot.chunk-read", "commit.after"])
def test_a_first_snapshot_removes_extra_keys_after_a_kill(db, to_kafka, lose_state, step):
    create(db, "t", 5)
    to_kafka.catch_up()
    lose_state()
    db.execute("DELETE FROM t WHERE id <= 2")
    assert to_kafka.start_armed(f"{step} kill 1").wait() == -signal.SIGKILL
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)
    assert not rereads(to_kafka)


@pytest.mark.long
@pytest.mark.sourceless
def test_extra_keys_are_found_in_any_partition_of_any_topic(db, to_kafka, lose_state):
    tables = [f"t{key}" for key in range(1, 9)]
    for key, table in enumerate(tables, 1):
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY)", f"INSERT INTO {table} VALUES ({key})")
    db.execute("CREATE TABLE s (id int PRIMARY KEY)")
    to_kafka.configure(sink={"partitions": 3}).catch_up()
    assert {record.log[1] for record in to_kafka.sink.records()} == {0, 1, 2}
    lose_state()
    db.execute(*(f"DELETE FROM {table}" for table in tables))
    to_kafka.catch_up()
    assert not compacted(to_kafka.sink.records())


@pytest.mark.long
def test_a_first_snapshot_keeps_extra_keys_whose_records_do_not_name_their_writer(db, to_kafka, lose_state):
    create(db, "t", 3)
    to_kafka.configure(format={"type": "flat"}).catch_up()
    lose_state()
    db.execute("DELETE FROM t WHERE id = 1")
    assert "verify FILE --repair" in to_kafka.catch_up().log
    assert all(record.value for record in to_kafka.sink.records())


@pytest.mark.long
@pytest.mark.sourceless
def test_a_request_from_before_the_state_was_lost_is_not_done_again(db, to_kafka, lose_state):
    def is_erased():
        records = to_kafka.sink.raw_records(f"_tailrace.{to_kafka.name}.control")
        return any(value is None for _, value in records)

    create(db, "t", 2)
    daemon = to_kafka.stream()
    to_kafka.command("backfill", qualified(db), "--wait").succeed()
    daemon.wait_until(is_erased, "the request's tombstone")
    daemon.stop()
    lose_state()
    to_kafka.catch_up()
    assert len(rereads(to_kafka)) == 2
