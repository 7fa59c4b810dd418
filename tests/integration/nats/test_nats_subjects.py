"""Records on their subjects, and every command on them."""

import json

import pytest

import either_broker
from looking import await_lines, follow, past
from mirror import (
    await_mirror,
    compacted,
    create,
    differences,
    fill,
    qualified,
    topic_of,
    verify,
)
from support import assert_each_once, faults

long = pytest.mark.long


def unjudged(pipeline):
    """By table, the rows that `verify` cannot judge. It must find no difference."""
    report = verify(pipeline)
    return {entry["table"].rpartition(".")[2]: entry.get("unjudged", 0) for entry in report["tables"]}


def test_a_pipelines_life_through_every_command(db, to_nats):
    create(db, "t", 3)
    sink, subject = to_nats.sink, topic_of(db, to_nats)
    assert faults(to_nats) == []
    assert sink.call("INFO") == {}
    tail = follow(to_nats, "--json")
    daemon = to_nats.stream()
    db.execute("UPDATE t SET id = 4 WHERE id = 2")
    to_nats.wait_for(daemon, 6)
    delete, tombstone, insert = list(sink.messages(subject))[3:]
    assert delete.headers["__debezium.newkey"] == '{"id":4}'
    assert (tombstone.headers["Tailrace-Key"], tombstone.headers["Tailrace-Tombstone"]) == (
        '{"id":2}',
        "true",
    )
    assert tombstone.data == b""
    assert json.loads(insert.data)["after"] == {"id": 4, "v": "old"}
    assert [event["op"] for event in await_lines(tail, 5)] == ["read"] * 3 + ["delete", "insert"]
    either_broker.check_commands_until_the_drop(db, to_nats, daemon)
    assert list(sink.counts()) == [subject]


@long
@pytest.mark.sourceless
def test_forged_messages_are_found_and_mended(db, nats, to_nats):
    create(db, "t", 12_000)
    daemon = to_nats.stream()
    event = to_nats.wait_for(daemon, 12_000)[0].value
    subject = topic_of(db, to_nats)
    with nats.client() as client:
        client.request(subject, b"", {"Tailrace-Key": '{"id":1}', "Tailrace-Tombstone": "true"})
        for row in ({"id": 2, "v": "forged"}, {"id": 99_999, "v": "extra"}):
            value = json.dumps(event | {"after": row}, separators=(",", ":")).encode()
            client.request(subject, value, {"Tailrace-Key": f'{{"id":{row["id"]}}}'})
        foreign = client.request(subject, b"another layout")["seq"]
    assert differences(verify(to_nats, code=1)) == {"t": (1, 1, 1)}
    assert verify(to_nats, "--repair")["repaired"]
    assert verify(to_nats)["equal"]
    assert sum(message.sequence > foreign for message in to_nats.sink.messages(subject)) == 4


@long
def test_resync_sends_only_what_differs_and_a_new_pipeline_removes_what_is_left_behind(db, to_nats):
    either_broker.check_resync_and_a_new_pipeline(db, to_nats)


@long
@pytest.mark.sourceless
def test_a_subject_that_is_taken_out_of_the_stream_is_put_back_and_filled(db, to_nats):
    create(db, "t", 100)
    create(db, "kept", 100)
    daemon = to_nats.stream()
    to_nats.wait_for(daemon, 200)
    to_nats.sink.delete_topic(topic_of(db, to_nats))
    await_mirror(db, to_nats, daemon, "t")
    for table in ("t", "kept"):
        assert_each_once(to_nats.sink.records(table), "r", 100)
    with to_nats.sink.server.client() as client:
        first = client.get(to_nats.sink.stream, seq=1, next_by_subj=topic_of(db, to_nats))
    assert "Tailrace-First" in first.headers


@long
def test_keys_that_no_header_could_hold_and_topics_that_are_no_subject_arrive(db, to_nats):
    keys = ["Nats-Batch-Id: x", "é", " a", "plain"]
    db.execute("CREATE TABLE t (id varchar(40) PRIMARY KEY, v text)")
    to_nats.configure(tables={"rules": [{"match": qualified(db), "topic": "{name}..{table}."}]})
    daemon = to_nats.stream()
    db.execute("INSERT INTO t VALUES " + ", ".join(f"('{key}', 'a')" for key in keys))
    assert [record.key["id"] for record in to_nats.wait_for(daemon, len(keys))] == keys
    messages = list(to_nats.sink.messages(f"{to_nats.name}.~.t.~"))
    assert [message.headers["Tailrace-Key"][:7] for message in messages[:2]] == ["base64:"] * 2
    assert [event["key"]["id"] for event in past(to_nats, len(keys))] == keys
    assert verify(to_nats)["equal"]
    db.execute("TRUNCATE t")
    assert [record.key["id"] for record in to_nats.wait_for(daemon, len(keys) * 3)[len(keys) :: 2]] == keys


@long
@pytest.mark.sourceless
def test_subjects_that_a_column_chooses_are_added_inside_a_commit(db, t, to_nats):
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    to_nats.configure(tables={"rules": [{"match": qualified(db), "topic": "{name}.{column:v}"}]})
    daemon = to_nats.stream()
    db.execute("INSERT INTO t VALUES (1, 'eu'), (2, 'us'), (3, '> *')", "UPDATE t SET v = 'us' WHERE id = 1")
    records = to_nats.wait_for(daemon, 6)
    assert [record.table[:5] for record in records] == ["eu", "us", "___--", "eu", "eu", "us"]
    assert len({record.commit for record in records[:3]}) == 1
    assert daemon.log.count("streaming from") == 1
    assert verify(to_nats)["equal"]


@long
def test_a_row_over_max_payload_stops_or_becomes_a_dead_letter(db, nats, to_nats):
    either_broker.check_a_row_over_one_mib(db, to_nats, "max_payload")

    # This one is also larger than what a reader asks for at a time.
    nats.options["max_payload"] = 8 << 20
    nats.restart()
    db.execute("UPDATE t SET v = 'b' WHERE id = 2", "INSERT INTO t VALUES (4, repeat('x', 5000000))")
    to_nats.catch_up()
    assert verify(to_nats)["equal"]


@long
@pytest.mark.sourceless
def test_a_key_too_long_for_the_headers_becomes_a_dead_letter(db, to_nats):
    db.execute("CREATE TABLE t (id text PRIMARY KEY)")
    db.execute("INSERT INTO t VALUES (repeat('é', 22000)), (repeat('é', 30000))")
    to_nats.configure(sink={"on_bad_record": "dead-letter"}).catch_up()
    assert [len(record.key["id"]) for record in to_nats.sink.records("t")] == [22_000]
    assert len(to_nats.sink.records("dead-letter")) == 1


@long
@pytest.mark.sourceless
def test_a_limit_of_length_trims_each_subject_and_spares_the_state(db, to_nats):
    create(db, "t", 3000)
    create(db, "small", 1)
    to_nats.catch_up()
    to_nats.configure(sink={"max_length": 1}).catch_up()
    fill(db, "t", 3001, 3150)
    to_nats.catch_up()
    assert list(compacted(to_nats.sink.records("t"))) == [3150]
    assert unjudged(to_nats) == {"t": 3149, "small": 0}

    fill(db, "t", 3151, 3160)
    to_nats.configure(sink={"max_length": None}).catch_up()
    assert list(compacted(to_nats.sink.records("t"))) == list(range(3150, 3161))
    assert unjudged(to_nats) == {"t": 3149, "small": 0}


@long
def test_a_limit_of_age_trims_the_stream_and_spares_the_state(db, to_nats):
    create(db, "t", 3000)
    sink = to_nats.sink
    sink.create(max_msg_size=4096, discard="new")  # The state then needs a base.
    db.execute(*(f"CREATE TABLE more{n} (id int PRIMARY KEY)" for n in range(12)))
    to_nats.catch_up()
    to_nats.configure(sink={"max_age": "1h"}).catch_up()
    assert sink.mark() == 3000

    daemon = to_nats.configure(sink={"max_age": "1s"}).stream()
    db.execute("INSERT INTO t VALUES (0, 'last')")
    daemon.wait_until(
        lambda: sink.stored()[0]["source_time_us"] and sink.mark() == 0, "the records to expire"
    )
    daemon.stop()
    assert any(subject.startswith(f"{sink.own}base.") for subject in sink.counts())
    to_nats.catch_up()
    assert sink.mark() == 0
    assert {table: rows for table, rows in unjudged(to_nats).items() if rows} == {"t": 3001}


@long
@pytest.mark.sourceless
def test_a_standby_replaces_a_frozen_instance_which_wakes_to_exit_3(db, t, to_nats):
    either_broker.check_a_standby(db, to_nats)


@pytest.mark.sourceless
def test_the_example_reads_every_row_once_through_crashes(db, to_nats, folder):
    either_broker.check_the_example(db, to_nats, folder)
