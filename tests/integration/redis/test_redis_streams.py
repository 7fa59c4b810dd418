"""Streams, and every command on them."""

import json

import pytest

import either_broker
from looking import await_lines, follow
from mirror import (
    await_mirror,
    compacted,
    create,
    differences,
    fill,
    topic_of,
    verify,
)
from support import assert_each_once, faults

long = pytest.mark.long


def test_a_pipelines_life_through_every_command(db, redis, to_streams):
    create(db, "t", 3)
    stream = topic_of(db, to_streams)
    assert faults(to_streams) == []
    assert redis.client.dbsize() == 0
    daemon = to_streams.stream()
    tail = follow(to_streams, "--json")
    db.execute("UPDATE t SET id = 4 WHERE id = 2")
    to_streams.wait_for(daemon, 6)
    (_, delete), (_, tombstone), (_, insert) = redis.client.xrange(stream)[3:]
    assert list(delete) == [b"key", b"value", b"headers"]
    assert json.loads(delete[b"headers"]) == {"__debezium.newkey": '{"id":4}'}
    assert (tombstone[b"key"], b"value" in tombstone) == (b'{"id":2}', False)
    assert json.loads(insert[b"value"])["after"] == {"id": 4, "v": "old"}
    assert [event["op"] for event in await_lines(tail, 2)] == ["delete", "insert"]
    either_broker.check_commands_until_the_drop(db, to_streams, daemon)
    assert redis.client.keys() == [stream.encode()]


@long
@pytest.mark.sourceless
def test_forged_entries_are_found_and_mended(db, redis, to_streams):
    create(db, "t", 3000)
    daemon = to_streams.stream()
    event = to_streams.wait_for(daemon, 3000)[0].value
    stream = topic_of(db, to_streams)
    for key, row in ((1, None), (2, {"id": 2, "v": "forged"}), (9999, {"id": 9999, "v": "extra"})):
        value = {"value": json.dumps(event | {"after": row}, separators=(",", ":"))} if row else {}
        redis.client.xadd(stream, {"key": f'{{"id":{key}}}', **value})
    foreign = redis.client.xadd(stream, {"other": "layout", "headers": "{{"})
    assert differences(verify(to_streams, code=1)) == {"t": (1, 1, 1)}
    assert verify(to_streams, "--repair")["repaired"]
    assert len(redis.client.xrange(stream, b"(" + foreign)) == 4
    assert verify(to_streams)["equal"]


@long
@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.sourceless
def test_a_stream_that_is_deleted_or_made_again_is_filled_again(db, redis, to_streams, is_running):
    create(db, "t", 100)
    create(db, "u", 100)
    create(db, "kept", 100)
    daemon = to_streams.stream()
    to_streams.wait_for(daemon, 300)
    if not is_running:
        daemon.stop()
    with redis.client.pipeline() as together:
        together.delete(topic_of(db, to_streams), topic_of(db, to_streams, "u"))
        together.xgroup_create(topic_of(db, to_streams, "u"), "consumers", mkstream=True).execute()
    await_mirror(db, to_streams, daemon if is_running else to_streams.stream(), "t", "u")
    for table in ("t", "u", "kept"):
        assert_each_once(to_streams.sink.records(table), "r", 100)


@long
def test_resync_sends_only_what_differs_and_a_new_pipeline_removes_what_is_left_behind(db, to_streams):
    either_broker.check_resync_and_a_new_pipeline(db, to_streams)


@long
def test_a_row_over_the_servers_limit_stops_or_becomes_a_dead_letter(db, start_redis, pipeline_to):
    pipeline = pipeline_to(start_redis({"proto-max-bulk-len": "1mb"}))
    either_broker.check_a_row_over_one_mib(db, pipeline, "proto-max-bulk-len")


@long
@pytest.mark.parametrize("layout", ["debezium", "flat"])
def test_a_trimmed_table_is_no_longer_behind_after_a_truncate_event(db, to_streams, layout):
    def behind():
        return to_streams.sink.stored()[1][0].get("behind", "")

    create(db, "t", 100)
    to_streams.configure(sink={"max_length": 10}, format={"type": layout}).catch_up()
    to_streams.command("resync", "--yes").succeed()
    assert "trimmed" in behind()
    db.execute("TRUNCATE t")
    to_streams.catch_up()
    assert bool(behind()) == (layout == "flat")  # It has no such event.


@long
@pytest.mark.sourceless
def test_limits_of_length_and_age_trim_streams_and_spare_the_checkpoint(db, redis, to_streams):
    create(db, "t", 25_000)
    stream = topic_of(db, to_streams)
    to_streams.catch_up()
    to_streams.configure(sink={"max_length": 100}).catch_up()
    assert redis.client.xlen(stream) == 100
    fill(db, "t", 25_001, 25_150)
    to_streams.catch_up()
    assert sorted(compacted(to_streams.sink.records())) == list(range(25_051, 25_151))

    daemon = to_streams.configure(sink={"max_length": None, "max_age": "1s"}).stream()
    db.execute("INSERT INTO t VALUES (0, 'last')")
    to_streams.command("verify").wait()
    daemon.wait_until(lambda: redis.client.xlen(stream) == 0, "the entries to expire", 20)
    daemon.stop()
    to_streams.catch_up()
    assert redis.client.xinfo_stream(stream)["entries-added"] == 25_151


@long
@pytest.mark.sourceless
def test_ids_stay_in_order_while_the_servers_clock_is_behind_the_stream(db, t, redis, to_streams):
    stream = topic_of(db, to_streams)
    redis.client.xadd(stream, {"other": "layout"}, f"{(redis.client.time()[0] + 3600) * 1000}-{2**21 - 150}")
    daemon = to_streams.stream()
    for first in (1, 101):
        fill(db, "t", first, first + 99)
        daemon.wait_until(lambda first=first: redis.client.xlen(stream) > first + 99, "the rows")
    assert verify(to_streams)["equal"]


@long
@pytest.mark.sourceless
def test_a_standby_replaces_a_frozen_instance_which_wakes_to_exit_3(db, t, to_streams):
    either_broker.check_a_standby(db, to_streams)


@long
@pytest.mark.sourceless
def test_the_example_reads_every_row_once_through_crashes(db, to_streams, folder):
    either_broker.check_the_example(db, to_streams, folder)
