"""A silent peer means a reconnect or an error, never a hang. A slow one is waited for."""

import re
import time

import pytest

from mirror import assert_mirrors, create, qualified, rereads, table_status
from support import assert_each_once, ids
from tripwire import RESTART, SILENCE_S, behind_tripwire, for_source, stop_and_leave_nothing

# The statement after which a connection falls silent, on PostgreSQL and on MySQL.
MOMENTS = {
    "set-up": ("ALTER PUBLICATION", "WITH CONSISTENT SNAPSHOT"),
    "position": ("CREATE_REPLICATION_SLOT", "LOCK TABLES"),
    "snapshot": ("SET TRANSACTION SNAPSHOT", "SAVEPOINT unlocked"),
    "rows": (r"COPY \(", r"SELECT [^(]*`v`.* ORDER BY"),
    "log": ("START_REPLICATION", r"^....[\x12\x1e]"),
}


@pytest.fixture
def proxy(db, to_kafka):
    with behind_tripwire(db, to_kafka) as started:
        yield started


def test_a_silent_stream_is_replaced(db, t, to_kafka, proxy):
    daemon = to_kafka.configure(source={"tls": None}).stream()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.wait_for(daemon, 1)
    proxy.stall()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert ids(to_kafka.wait_for(daemon, 2)) == [("c", 1), ("c", 2)]
    assert re.search("has been silent|no answer", daemon.log)
    stop_and_leave_nothing(db, daemon)


@pytest.mark.long
@pytest.mark.parametrize("moment", MOMENTS)
def test_silence_on_the_way_to_the_stream_is_ridden_out(db, to_kafka, proxy, moment):
    rows = 100_000 if moment == "rows" else 100  # Enough that the server is left waiting to send.
    create(db, "t", rows, v="v" * 200)
    # The checks before the first connect try a lock and the binlog too, and a silence there ends the run.
    proxy.arm(for_source(db, *MOMENTS[moment]), after=for_source(db, None, "SET SESSION autocommit = 0"))
    daemon = to_kafka.start()
    to_kafka.wait_for(daemon, rows, timeout_s=120)
    db.execute(f"INSERT INTO t VALUES ({rows + 1}, 'a')")
    *reads, insert = ids(sorted(to_kafka.wait_for(daemon, rows + 1), key=lambda record: record.key["id"]))
    assert proxy.trips == 1
    assert reads == [("r", n) for n in range(1, rows + 1)]
    assert insert == ("c", rows + 1)
    stop_and_leave_nothing(db, daemon)


@pytest.mark.long
def test_silence_in_a_backfill_is_ridden_out(db, to_kafka, proxy):
    create(db, "t", 100)
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    proxy.arm(r"\(77 = 77", after=r"\(77 = 77")  # The command tries the condition first.
    to_kafka.command("backfill", qualified(db), "--where", "77 = 77", "--wait").succeed()
    assert "has been silent" in daemon.log
    assert_each_once(to_kafka.sink.scan(), "r", 100)
    stop_and_leave_nothing(db, daemon)


def seconds_to_run(db, query):
    begun = time.monotonic()
    db.query(query)
    return time.monotonic() - begun


@pytest.mark.long
def test_a_slow_condition_is_waited_for(db, to_kafka, proxy):
    create(db, "t", 1)
    db.execute(for_source(db, "SELECT", "ALTER TABLE t MODIFY v longtext"))
    # At each character of a long value, the server matches all of this pattern but its end.
    slow = f"v LIKE '%{'a' * 10_000}b' OR v = 'old'"
    db.execute("INSERT INTO t VALUES (2, repeat('a', 30000))")
    seconds = min(seconds_to_run(db, f"SELECT id FROM t WHERE {slow}") for _ in range(2))
    db.execute(f"UPDATE t SET v = repeat('a', {int(25_000 * 3 * SILENCE_S / seconds)}) WHERE id = 2")
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    to_kafka.command("backfill", qualified(db), "--where", slow, "--wait").succeed()
    assert rereads(to_kafka) == [1]
    assert "still at work" in daemon.log
    assert RESTART not in daemon.log


@pytest.mark.long
def test_a_server_that_stays_cut_off_frees_the_snapshots_locks_itself(db, to_kafka, proxy):
    create(db, "small", 10)  # Its session is left idle,
    create(db, "large", 100_000, v="v" * 300)  # and this one waiting to send.
    proxy.arm(*[for_source(db, *MOMENTS["rows"])] * 2)
    daemon = to_kafka.configure(snapshot={"workers": 16}).start()
    daemon.wait_until(lambda: proxy.trips == 2, "two tables to be read", interval_s=0.001)
    with proxy.stalled(new_too=True):
        began = time.monotonic()
        db.execute(for_source(db, "SET lock_timeout = '90s'", "SET lock_wait_timeout = 90"))
        db.execute("ALTER TABLE small ADD w int", "ALTER TABLE large ADD w int")
        assert time.monotonic() - began > SILENCE_S, "no lock was left behind"
    daemon.wait_until_streaming(120).stop()
    assert_mirrors(db, to_kafka, "small")
    assert_mirrors(db, to_kafka, "large")


@pytest.mark.long
@pytest.mark.parametrize("sink", [{}, {"type": "stdout", "brokers": None}], ids=["kafka", "stdout"])
def test_sigterm_is_prompt_while_the_database_is_asked_why_it_is_silent(db, t, to_kafka, proxy, sink):
    daemon = to_kafka.configure(source={"silence_timeout": 12}, sink=sink).stream()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    daemon.wait_until(lambda: daemon.stdout or to_kafka.sink.mark(), "the row")
    proxy.stall(new_too=True)
    accepted = proxy.accepted
    daemon.wait_until(lambda: proxy.accepted > accepted, "a new connection")
    began = time.monotonic()
    daemon.stop()
    assert time.monotonic() - began < 8, "it was the last resort that ended the process"


@pytest.mark.long
def test_every_command_ends_while_the_database_is_silent(db, t, to_kafka, proxy):
    to_kafka.catch_up()
    with proxy.stalled(new_too=True):
        status = to_kafka.command("status")
        for process in [to_kafka.command(command) for command in ("check", "verify", "run")]:
            assert process.wait() == 1
            assert str(proxy.port) in process.log + process.stdout
        status.wait()
        assert "the lag is not known" in status.log
        assert to_kafka.command("drop", "--yes").wait() == for_source(db, 1, 0)  # MySQL has nothing to drop.


@pytest.mark.long
@pytest.mark.sourceless
def test_every_command_ends_while_the_broker_is_silent(db, broker, to_kafka):
    create(db, "t", 1000)
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 20}).stream()
    under_way = [to_kafka.command("backfill", qualified(db), "--wait")]
    daemon.wait_until(lambda: rereads(to_kafka), "the backfill to begin")
    under_way.append(to_kafka.command("verify", "--repair"))
    daemon.wait_until(lambda: len(table_status(db, to_kafka)["jobs"]) == 2, "the repair to be queued")
    commands = ["run", "check", "status", "verify", f"backfill {qualified(db)}", "resync --yes", "drop --yes"]
    with broker.frozen():
        for process in under_way + [to_kafka.command(*command.split()) for command in commands]:
            assert process.wait(90) == 1
            assert "Kafka" in process.log + process.stdout
        daemon.wait_for_log(RESTART)
    db.execute("INSERT INTO t VALUES (0, 'late')")
    daemon.wait_until(lambda: ("c", 0) in ids(to_kafka.sink.records(settled=False)), "the insert", 90)
