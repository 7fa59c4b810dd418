"""A commit is all or nothing, whatever the server does meanwhile."""

import json
import os
import shutil
import signal
import time
from collections import Counter

import pytest

from harness.nats_server import nats_cluster
from harness.proxy import Proxy
from harness.system import HOST
from looking import await_lines, follow
from mirror import fill, qualified, topic_of, verify
from support import assert_each_once, assert_refused, faults, finding_about

long = pytest.mark.long


def await_each_once(pipeline, daemon, count):
    pipeline.wait_for(daemon, count)
    daemon.stop()
    pipeline.catch_up()
    assert_each_once(pipeline.sink.records("t"), "c", count)


@long
def test_a_large_transaction_is_split_and_outlasts_kills_of_the_server(db, t, nats, to_nats):
    daemon = to_nats.stream()
    fill(db, "t", 1, 900)
    assert len({record.commit for record in to_nats.wait_for(daemon, 900)}) == 1
    fill(db, "t", 901, 20_000)
    for _ in range(2):
        mark = to_nats.sink.mark()
        daemon.wait_until(lambda mark=mark: to_nats.sink.mark() > mark or mark == 20_000, "a commit")
        nats.restart(crash=True)
    await_each_once(to_nats, daemon, 20_000)
    assert max(Counter(record.commit for record in to_nats.sink.scan()).values()) <= 999


@long
def test_a_commit_whose_answer_is_lost_is_not_repeated(db, t, nats, to_nats):
    with Proxy(nats.port) as proxy:
        to_nats.configure(sink={"url": f"nats://{HOST}:{proxy.port}"}).catch_up()
        fill(db, "t", 1, 20_000)
        daemon = to_nats.start_armed("nats.commit-sent outage 10")
        daemon.wait_for_log("an outage at failpoint")
        daemon.wait_until(lambda: daemon.log.count("streaming from") == 2, "the next attempt")
        proxy.cut()
        await_each_once(to_nats, daemon, 20_000)


@long
def test_a_batch_that_the_server_abandons_is_sent_again(db, t, start_nats, pipeline_to):
    nats = start_nats({"jetstream": {"limits": {"batch": {"timeout": "1s"}}}})
    pipeline = pipeline_to(nats)
    pipeline.catch_up()
    fill(db, "t", 1, 100)
    daemon = pipeline.start_armed("commit.records-written freeze 1")
    batches = nats.folder / f"data/jetstream/$G/streams/{pipeline.sink.stream}/batches"
    daemon.wait_until(lambda: daemon.frozen, "the records to be sent")
    daemon.wait_until(lambda: not list(batches.glob("*")), "the batch to be abandoned")
    assert pipeline.sink.mark() == 0
    daemon.send(signal.SIGCONT)
    await_each_once(pipeline, daemon, 100)


@long
@pytest.mark.sourceless
def test_commits_shrink_to_a_lower_limit_of_the_server(db, t, start_nats, pipeline_to):
    pipeline = pipeline_to(start_nats({"jetstream": {"limits": {"batch": {"max_msgs": 50}}}}))
    daemon = pipeline.stream()
    fill(db, "t", 1, 500)
    await_each_once(pipeline, daemon, 500)
    assert "takes only 50 messages in a batch" in daemon.log


@long
@pytest.mark.sourceless
@pytest.mark.parametrize(
    ("holder", "is_replaced"), [("stream", False), ("account", False), ("server", False), ("server", True)]
)
def test_a_full_broker_is_an_outage_in_which_a_consumer_sees_nothing_twice(
    db, t, holder, is_replaced, start_nats, pipeline_to
):
    limit = 3 << 20
    account = {"jetstream": {"max_file": limit if holder == "account" else -1}, "users": [{"user": "u"}]}
    options = {"accounts": {"shop": account}, "no_auth_user": "u"}
    nats = start_nats(options | ({"jetstream": {"max_file_store": limit}} if holder == "server" else {}))
    pipeline = pipeline_to(nats)
    sink = pipeline.sink
    sink.create(subjects=["ballast"], discard="new", max_bytes=limit if holder == "stream" else -1)
    with nats.client() as client:
        for _ in range(4):
            client.request("ballast", b"0" * (1 << 19))
    daemon = pipeline.stream()
    fill(db, "t", 1, 3500)
    daemon.wait_for_log("NATS is full")
    seen = list(sink.messages(topic_of(db, pipeline)))
    assert 0 < len(seen) < 3500

    if is_replaced:
        daemon.crash()
    sink.trim("ballast", 0)
    if is_replaced:
        daemon = pipeline.start()
    await_each_once(pipeline, daemon, 3500)
    assert list(sink.messages(topic_of(db, pipeline)))[: len(seen)] == seen
    assert ("completed a commit" in daemon.log) == (holder == "server")


@long
@pytest.mark.sourceless
def test_a_full_stream_is_still_trimmed_by_age(db, t, to_nats):
    to_nats.sink.create(discard="new", max_bytes=1 << 20)
    daemon = to_nats.configure(sink={"max_age": "2s"}).stream()
    fill(db, "t", 1, 4000)
    daemon.wait_for_log("NATS is full")
    daemon.wait_until(lambda: any(r.key["id"] == 4000 for r in to_nats.sink.scan()), "the last row")


@long
@pytest.mark.sourceless
def test_a_stream_with_no_room_for_a_new_base_is_trimmed_behind_the_old_one(db, t, to_nats):
    sink = to_nats.sink
    sink.create(max_msg_size=4096, discard="new")  # The state then needs a base.
    db.execute(*(f"CREATE TABLE more{n} (id int PRIMARY KEY)" for n in range(12)))
    to_nats.catch_up()
    fill(db, "t", 1, 100)
    to_nats.catch_up()
    messages = list(sink.messages())
    assert messages[0].subject.startswith(f"{sink.own}base.")
    sink.edit(max_bytes=sink.call("INFO")["state"]["bytes"])
    assert_refused(to_nats.start(), "NATS is full")

    fill(db, "t", 101, 101)
    time.sleep(max(0, messages[-1].time_ms / 1000 + 3.1 - time.time()))  # Until the records are too old.
    to_nats.configure(sink={"max_age": "3s"}).catch_up()
    assert [record.key["id"] for record in sink.records()] == [101]


def die_in_commit(pipeline, number):
    """Returns once the server has dealt with that commit."""
    assert pipeline.start_armed(f"nats.commit-sent kill {number}").wait() == -signal.SIGKILL
    with pipeline.sink.server.client() as client:
        client.request(f"{pipeline.sink.own}probe")


def cut_power(sink, text):
    """The stream's file then ends inside the last message that has this text."""
    sink.server.stop(crash=True)
    files = sink.server.folder / f"data/jetstream/$G/streams/{sink.stream}"
    (block,) = files.glob("msgs/*.blk")
    os.truncate(block, block.read_bytes().rindex(text.encode()))
    (files / "msgs/index.db").unlink(missing_ok=True)
    shutil.rmtree(files / "batches", ignore_errors=True)
    sink.server.start()


def store_900_rows_and_die(db, pipeline):
    pipeline.sink.create(max_msg_size=8192, discard="new")  # A batch's copy then has several pieces.
    pipeline.catch_up()
    fill(db, "t", 1, 900)
    for number in range(1, 6):
        die_in_commit(pipeline, number)
        if pipeline.sink.mark():
            break
    assert pipeline.sink.mark() == 900


@long
def test_a_batch_that_power_cuts_tear_is_completed_by_later_processes(db, t, to_nats):
    sink, subject = to_nats.sink, topic_of(db, to_nats)
    store_900_rows_and_die(db, to_nats)
    for text, kept in [
        ('Tailrace-Key: {"id":301}', 300),
        ('Tailrace-Key: {"id":601}', 600),
        (f"{sink.own}commit.checkpoint", 900),
    ]:
        cut_power(sink, text)
        seen = list(sink.messages(subject))
        assert len(seen) == kept
        die_in_commit(to_nats, 1)
        assert list(sink.messages(subject))[:kept] == seen
    fill(db, "t", 901, 910)
    to_nats.catch_up()
    assert list(sink.messages(subject))[:900] == seen
    assert_each_once(sink.records(), "c", 910)
    assert not [each for each in sink.counts() if each.startswith(f"{sink.own}copy.")]


@long
@pytest.mark.sourceless
@pytest.mark.parametrize("loss", ["its first records", "a piece of its copy"])
def test_a_torn_batch_can_be_completed_without_its_first_records_but_not_without_its_copy(
    db, t, to_nats, loss
):
    sink, subject = to_nats.sink, topic_of(db, to_nats)
    store_900_rows_and_die(db, to_nats)
    cut_power(sink, 'Tailrace-Key: {"id":301}')
    if loss == "its first records":
        sink.trim(subject, 100)
    else:
        sink.trim(f"{sink.own}copy.*.1", 0)
    log = to_nats.catch_up().log
    first = 201 if loss == "its first records" else 1
    assert [record.key["id"] for record in sink.records()] == list(range(first, 901))
    assert ("300 record(s) of a commit without its end" in log) == (first == 1)


def tear_a_batch_and_take_out_its_subject(db, pipeline):
    store_900_rows_and_die(db, pipeline)
    cut_power(pipeline.sink, 'Tailrace-Key: {"id":301}')
    pipeline.sink.edit(subjects=[f"{pipeline.sink.own}>"])


@long
@pytest.mark.sourceless
def test_a_torn_batch_whose_subject_was_taken_out_is_sent_again(db, t, to_nats):
    sink = to_nats.sink
    tear_a_batch_and_take_out_its_subject(db, to_nats)
    assert "300 record(s) of a commit without its end" in to_nats.catch_up().log
    assert_each_once([record for record in sink.records() if record.value["op"] == "c"], "c", 900)


@long
@pytest.mark.sourceless
def test_a_message_of_another_publisher_hides_no_part_of_a_torn_batch(db, t, nats, to_nats):
    sink, subject = to_nats.sink, topic_of(db, to_nats)
    store_900_rows_and_die(db, to_nats)
    cut_power(sink, 'Tailrace-Key: {"id":301}')
    with nats.client() as client:
        client.request(subject, b'"foreign"')
    die_in_commit(to_nats, 1)
    cut_power(sink, 'Tailrace-Key: {"id":601}')
    to_nats.catch_up()
    assert_each_once([record for record in sink.records() if record.value != "foreign"], "c", 900)


@long
@pytest.mark.sourceless
def test_a_torn_batch_that_is_half_removed_loses_no_record(db, t, to_nats):
    sink = to_nats.sink
    tear_a_batch_and_take_out_its_subject(db, to_nats)
    assert to_nats.start_armed("nats.torn-record-erased kill 100").wait() < 0
    sink.edit(subjects=[f"{sink.own}>", topic_of(db, to_nats, "t")])
    assert "stored only 200 record(s)" in to_nats.catch_up().log
    assert_each_once([record for record in sink.records() if record.value["op"] == "c"], "c", 900)


@long
@pytest.mark.sourceless
def test_the_start_of_a_batch_that_has_no_copy_is_removed(db, t, nats, to_nats):
    sink = to_nats.sink
    to_nats.catch_up()
    fill(db, "t", 1, 10)
    with nats.client() as client:  # What a power cut can leave: records of a batch, and no checkpoint.
        headers = {"Nats-Batch-Id": "tailrace-0", "Nats-Batch-Sequence": "1", "Nats-Batch-Commit": "1"}
        client.request(topic_of(db, to_nats), b'{"op":"c"}', headers | {"Tailrace-Key": '{"id":1}'})
        client.request(topic_of(db, to_nats), b'"foreign"')
    assert "1 record(s) of a commit without its end" in to_nats.catch_up().log
    foreign, *records = sink.records()
    assert foreign.value == "foreign"
    assert_each_once(records, "c", 10)


@long
def test_a_server_that_comes_back_with_an_older_checkpoint_gets_the_rest_or_a_stop(db, t, nats, to_nats):
    data, backup = nats.folder / "data", nats.folder / "backup"
    to_nats.catch_up()
    nats.stop()
    shutil.copytree(data, backup)
    nats.start()
    fill(db, "t", 1, 10)
    to_nats.catch_up()
    nats.stop()
    shutil.rmtree(data)
    backup.rename(data)
    nats.start()
    if db.settings()["type"] == "mysql":  # Its log is still there.
        to_nats.catch_up()
        assert_each_once(to_nats.sink.records(), "c", 10)
    else:
        assert_refused(to_nats.start(), "resync")
        assert to_nats.sink.records() == []
        to_nats.command("resync", "--yes").succeed()
        assert_each_once(to_nats.sink.records(), "r", 10)


@long
@pytest.mark.sourceless
@pytest.mark.parametrize("removal", ["PURGE", "DELETE"])
def test_a_stream_that_is_emptied_under_a_running_pipeline_is_a_stop(db, t, to_nats, removal):
    daemon = to_nats.stream()
    fill(db, "t", 1, 10)
    to_nats.wait_for(daemon, 10)
    to_nats.sink.call(removal)
    fill(db, "t", 11, 20)
    assert_refused(daemon, "the stored state vanished")
    assert to_nats.sink.records() == []


@long
@pytest.mark.sourceless
def test_the_state_of_many_tables_fits_and_does_not_grow(db, to_nats):
    sink = to_nats.sink
    tables = 1200
    for first in range(0, tables, 100):
        db.execute(*(f"CREATE TABLE t{n} (id int PRIMARY KEY)" for n in range(first, first + 100)))
    db.execute(*(f"INSERT INTO t{n} VALUES (1)" for n in range(0, tables, 10)))
    assert to_nats.start_armed("nats.piece-stored kill 1").wait(120) == -signal.SIGKILL
    daemon = to_nats.start().wait_until_streaming(240)
    to_nats.command("backfill", qualified(db, "t0"), "--wait").succeed()
    for key in range(2, 52):
        db.execute(f"INSERT INTO t1 VALUES ({key})")
    to_nats.wait_for(daemon, tables // 10 + 51)
    assert len(sink.stored()[1]) == tables

    def own_messages():
        return {subject: n for subject, n in sink.counts().items() if subject.startswith(sink.own)}

    def is_tidy():
        with sink.server.client() as client:
            checkpoint = client.get(sink.stream, last_by_subj=f"{sink.own}commit.checkpoint")
        return sum(own_messages().values()) == len(json.loads(checkpoint.data)["base"]) + 2

    daemon.wait_until(is_tidy, "only a checkpoint, its base and a heartbeat to be left")

    # A base that is purged by hand is stored again, if the pipeline is running.
    sink.call("PURGE", {"filter": f"{sink.own}base.*"})
    daemon.wait_until(lambda: len(sink.stored()[1]) == tables, "a new base", interval_s=0.2)
    daemon.stop()
    sink.call("PURGE", {"filter": f"{sink.own}base.*"})
    assert_refused(to_nats.start(), "only a part of the stored state")


@long
@pytest.mark.sourceless
def test_a_cluster_takes_new_subjects_at_once_through_each_of_its_servers(db, t, pipeline_to):
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    with nats_cluster() as servers:
        pipeline = pipeline_to(servers[0])
        pipeline.configure(tables={"rules": [{"match": qualified(db), "topic": "{name}.{column:id}"}]})
        for server in servers:
            daemon = pipeline.configure(sink={"url": server.url}).stream()
            fill(db, "t", 1, 20)
            assert_each_once(pipeline.wait_for(daemon, 20), "c", 20)
            daemon.stop()
            assert "starting again" not in daemon.log
            pipeline.command("drop", "--yes").succeed()
            pipeline.sink.delete()
            db.execute("DELETE FROM t")


@long
@pytest.mark.sourceless
def test_a_cluster_loses_nothing_with_its_leader(db, t, pipeline_to):
    with nats_cluster() as servers:
        pipeline = pipeline_to(servers[0])
        sink = pipeline.sink
        pipeline.configure(sink={"url": ",".join(server.url for server in servers)})
        daemon = pipeline.stream()
        assert sink.call("INFO")["config"]["num_replicas"] == 3
        assert faults(pipeline) == []
        tail = follow(pipeline, "--json")
        fill(db, "t", 1, 10_000)
        daemon.wait_until(sink.mark, "a commit")
        leader = servers.pop(int(sink.call("INFO")["cluster"]["leader"].removeprefix("n")))
        sink.server = servers[0]
        leader.stop(crash=True)
        fill(db, "t", 10_001, 11_000)
        tail.wait_until(lambda: '"id":11000' in tail.stdout, "the last row", 120, interval_s=0.2)
        assert [event["key"]["id"] for event in await_lines(tail, 11_000)] == list(range(1, 11_001))
        # Until it has caught up, a new consumer that the cluster gives to that server does not answer.
        leader.start()
        leader.process.wait_until(
            lambda: all(each["current"] for each in sink.call("INFO")["cluster"]["replicas"]), "its replica"
        )
        await_each_once(pipeline, daemon, 11_000)
        assert verify(pipeline)["equal"]

        sink.edit(num_replicas=1)
        finding_about(pipeline, "warning", "--replicas=3")
