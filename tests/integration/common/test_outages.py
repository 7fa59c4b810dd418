"""The daemon outlives its servers, and one instance at a time writes."""

import signal
import time

import pytest

from harness.checker import check
from support import assert_each_once, changes, freeze_after_a_commit, ids


def wait_for_changes(pipeline, daemon):
    mark = pipeline.sink.mark()
    daemon.wait_until(lambda: pipeline.sink.committed_since(mark) > 200, "more changes", timeout_s=120)


def test_restarts_of_the_database_are_ridden_out(server, db, to_kafka):
    bank = db.create_bank(1)
    daemon = to_kafka.stream()
    for crash in (False, True):
        # The load's clients would not survive, so it ends just ahead of the server.
        with bank.load(transactions_per_s=500):
            wait_for_changes(to_kafka, daemon)
        server.stop(crash=crash)
        server.start()
    with bank.load(transactions_per_s=500):
        wait_for_changes(to_kafka, daemon)
    daemon.stop()
    to_kafka.catch_up()
    verdict = check(bank, to_kafka.sink.scan())
    assert not verdict.faults, verdict.examples


@pytest.mark.long
@pytest.mark.parametrize("crash", [True, False], ids=["crash", "clean"])
@pytest.mark.sourceless
def test_a_restart_of_the_broker_is_ridden_out(db, broker, to_kafka, crash):
    bank = db.create_bank(1)
    daemon = to_kafka.stream()
    with bank.load(transactions_per_s=200):
        wait_for_changes(to_kafka, daemon)
        broker.stop(crash=crash)
        broker.start()
        wait_for_changes(to_kafka, daemon)
    daemon.stop()
    to_kafka.catch_up()
    verdict = check(bank, to_kafka.sink.scan())
    assert not verdict.faults, verdict.examples


@pytest.mark.core
def test_a_database_restart_does_not_repeat_the_snapshot(server, db, t, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    daemon = to_kafka.start()
    to_kafka.wait_for(daemon, 1)
    server.stop()
    server.start()
    db.execute("UPDATE t SET v = 'b'")
    assert changes(to_kafka.wait_for(daemon, 2)) == [("r", {"id": 1, "v": "a"}), ("u", {"id": 1, "v": "b"})]


def test_a_second_instance_makes_the_first_exit_3(db, t, to_kafka):
    first = to_kafka.stream()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    second = to_kafka.stream()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert first.wait() == 3
    to_kafka.wait_for(second, 2)
    second.stop()
    assert ids(to_kafka.sink.records()) == [("c", 1), ("c", 2)]


@pytest.mark.sourceless
def test_a_second_instance_cannot_take_a_file_in_use(db, t, to_file):
    first = to_file.stream()
    assert to_file.start().wait() == 1
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(to_file.wait_for(first, 1)) == [("c", 1)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_a_signal_ends_the_stream_with_0(db, t, pipeline, number):
    daemon = pipeline.stream()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    daemon.stop(number)
    pipeline.catch_up()
    assert ids(pipeline.sink.records()) == [("c", 1)]


def test_sigterm_ends_a_snapshot_with_0_and_it_resumes(db, t, to_kafka):
    db.execute(f"INSERT INTO t SELECT n, 'v' FROM {db.series(1, 200_000)}")
    daemon = freeze_after_a_commit(to_kafka)
    daemon.send(signal.SIGTERM)
    daemon.stop(signal.SIGCONT)
    assert to_kafka.status()["state"] == "snapshot"
    to_kafka.catch_up()
    assert_each_once(to_kafka.sink.scan(), "r", 200_000)


@pytest.mark.sourceless
def test_sigterm_is_prompt_while_the_broker_is_silent(db, t, broker, to_kafka):
    daemon = to_kafka.stream()
    to_kafka.command("backfill", f"{db.namespace}.t", "--wait").succeed()  # So it reads the control topic.
    with broker.frozen():
        time.sleep(1)  # The silence outlasts the half second between two looks at that topic.
        db.execute("INSERT INTO t VALUES (1, 'a')")
        daemon.stop()
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records()) == [("c", 1)]
