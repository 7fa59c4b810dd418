"""A pair of instances, of which one runs the pipeline at a time."""

import signal
import time

import pytest

from harness.checker import check
from harness.system import wait_until
from harness.topic_edits import reconfigure
from support import assert_refused, ids

TAKEOVER_S = 20


def standby(pipeline):
    daemon = pipeline.command("run", "--standby")
    daemon.wait_for_log("standing by")
    return daemon


def assert_sound(bank, pipeline):
    pipeline.catch_up()
    verdict = check(bank, pipeline.sink.scan())
    assert not verdict.faults, verdict.examples


@pytest.mark.long
def test_a_standby_replaces_a_frozen_instance_which_wakes_to_exit_3(db, t, to_kafka):
    first = to_kafka.stream()
    second = standby(to_kafka)
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.wait_for(first, 1)
    first.send(signal.SIGSTOP)
    db.execute("INSERT INTO t VALUES (2, 'b')")  # It waits in the frozen one's socket.
    to_kafka.wait_for(second, 2, timeout_s=TAKEOVER_S)

    first.send(signal.SIGCONT)
    assert_refused(first, "has taken over", code=3)
    db.execute("INSERT INTO t VALUES (3, 'c')")
    to_kafka.wait_for(second, 3)
    second.stop()
    assert ids(to_kafka.sink.records()) == [("c", 1), ("c", 2), ("c", 3)]


@pytest.mark.sourceless
def test_a_standby_takes_over_at_once_after_a_clean_stop(db, t, pipeline):
    first = pipeline.command("run", "--standby").wait_until_streaming()
    second = standby(pipeline)
    standby(pipeline).stop()
    first.stop()
    second.wait_for_log("taking over", timeout_s=6)
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(pipeline.wait_for(second, 1)) == [("c", 1)]


@pytest.mark.sourceless
def test_a_standby_that_cannot_log_in_says_so_at_once(db, t, to_file):
    to_file.stream()
    to_file.configure(source={"password": "wrong"})
    assert_refused(to_file.command("run", "--standby"), "password")


@pytest.mark.long
@pytest.mark.sourceless
def test_a_supervised_pair_settles_and_stays_settled(db, broker, to_kafka):
    """The two start together, outlast a silent broker, and swap once when the one in charge freezes."""
    bank = db.create_bank(1)
    pair = [to_kafka.command("run", "--standby") for _ in range(2)]

    def one_in_charge():
        lines = [daemon.log.splitlines() or [""] for daemon in pair]
        active = [daemon for daemon, log in zip(pair, lines, strict=True) if "streaming from" in log[-1]]
        return active[0] if len(active) == 1 and any("standing by" in log[-1] for log in lines) else None

    def assert_settled(owner):
        time.sleep(15)  # The case is that the time for a takeover passes without one.
        assert to_kafka.status()["instance"] == owner
        assert all(daemon.running for daemon in pair)

    with bank.load(transactions_per_s=50):
        active = wait_until(one_in_charge, "one of the pair to be in charge")
        owner = to_kafka.status()["instance"]
        with broker.frozen():
            time.sleep(12)  # Longer than the silence after which a standby takes over.
        assert_settled(owner)

        (other,) = (daemon for daemon in pair if daemon is not active)
        active.send(signal.SIGSTOP)
        other.wait_until(lambda: to_kafka.status()["instance"] != owner, "a takeover", TAKEOVER_S)
        owner = to_kafka.status()["instance"]
        active.send(signal.SIGCONT)
        assert_settled(owner)
        assert one_in_charge() is other
    for daemon in (active, other):
        daemon.stop()
    assert_sound(bank, to_kafka)


@pytest.mark.long
@pytest.mark.sourceless
def test_a_control_topic_that_takes_no_beat_causes_no_takeover(db, t, broker, to_kafka):
    first = to_kafka.stream()
    second = standby(to_kafka)
    owner = to_kafka.status()["instance"]
    reconfigure(broker, f"_tailrace.{to_kafka.name}.control", {"max.message.bytes": "20"})
    assert second.wait() == 1
    assert "taking over" not in second.log
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.wait_for(first, 1)
    assert to_kafka.status()["instance"] == owner


@pytest.mark.long
def test_an_idle_instance_learns_that_it_was_replaced(db, t, to_kafka):
    first = to_kafka.stream()
    to_kafka.stream()
    assert first.wait(20) == 3


@pytest.mark.long
@pytest.mark.parametrize("point", ["claim.fenced", "attach.saved", "snapshot.opened", "commit.before"])
def test_an_instance_frozen_in_its_first_steps_does_not_take_the_pipeline_back(db, t, to_kafka, point):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    first = to_kafka.start_armed(f"{point} freeze 1")
    first.wait_for_log(f"failpoint {point}")
    second = to_kafka.command("run", "--standby").wait_until_streaming()
    first.send(signal.SIGCONT)
    assert first.wait() == 3, first.log
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert ids(to_kafka.wait_for(second, 2)) == [("r", 1), ("c", 2)]
