"""Failover slots and timelines."""

import shutil
import signal

import pytest

from harness.postgres import PostgresDatabase
from harness.postgres_pair import alter_system, value
from harness.process import run
from harness.proxy import Proxy
from harness.system import wait_until
from mirror import assert_mirrors, await_rows, compacted, create
from promotion import assert_resync_mends, assert_stops, crash_and_promote, created, insert, make_ready
from support import faults, finding_about, freeze_after_a_commit, ids

pytestmark = pytest.mark.long


def test_a_failover_during_the_first_snapshot_finds_no_ready_slot(pair, db, to_kafka):
    alter_system(pair.standby, sync_replication_slots="off")  # Whether it is in time is up to chance.
    create(db, "t", 100_000)
    freeze_after_a_commit(to_kafka.configure(snapshot={"workers": 1})).crash()
    assert "resync" in finding_about(to_kafka, "warning", "not ready").text
    db.execute("DELETE FROM t WHERE id = 1")
    pair.wait_for_replay()
    crash_and_promote(pair)
    assert_stops(to_kafka, "no ready copy")
    assert_resync_mends(db, to_kafka)


def test_check_names_each_setting_that_a_failover_needs_and_its_fix_works(pair, db, t, to_file):
    make_ready(pair, to_file)
    assert not faults(to_file)
    for server, name, wrong, word in [
        (pair.standby, "sync_replication_slots", "off", "sync_replication_slots is off"),
        (pair.standby, "hot_standby_feedback", "off", "hot_standby_feedback is off"),
        (pair.primary, "synchronized_standby_slots", "", "is not in the primary's"),
    ]:
        right = value(server, f"SHOW {name}")
        alter_system(server, **{name: wrong})
        server.admin(*finding_about(to_file, "warning", word).fix.partition(": ")[2].split("; "))
        wait_until(lambda s=server, n=name, r=right: value(s, f"SHOW {n}") == r, "the fix to take hold")


def test_nothing_is_published_ahead_of_the_standby_and_the_log_says_why(pair, db, t, to_file):
    daemon = to_file.stream()
    pair.standby.stop()
    insert(db, 1)
    daemon.wait_for_log("synchronized_standby_slots names standby, which no standby is reading")
    assert not to_file.sink.records(settled=False)
    pair.standby.start()
    assert ids(to_file.wait_for(daemon, 1)) == created(1)


def test_an_adopted_slot_that_is_no_failover_slot_is_named(pair, db, name, t, to_file):
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
    start = db.value(
        f"SELECT lsn::text FROM pg_create_logical_replication_slot('tailrace_{name}', 'pgoutput')"
    )
    to_file.configure(source={"start_from": start})
    assert "ALTER_REPLICATION_SLOT" in finding_about(to_file, "warning", "not a failover slot").fix


def test_an_address_that_moves_before_the_promotion_is_waited_for(pair, db, t, make_pipeline):
    with Proxy(pair.primary.port) as address:
        pipeline = make_pipeline("file").configure(source={"port": address.port})
        daemon = pipeline.stream()
        pair.wait_for_standby()
        address.server_port = pair.standby.port
        pair.primary.stop(crash=True)
        daemon.wait_for_log("the server is a standby")
        pair.promote()
        pair.rejoin()
        insert(db, 1)
        assert ids(pipeline.wait_for(daemon, 1)) == created(1)


def test_a_backfill_never_reads_another_server_than_the_stream(pair, db, t, broker, make_pipeline):
    with Proxy(pair.primary.port) as address:
        pipeline = make_pipeline("kafka").configure(source={"port": address.port})
        daemon = pipeline.stream()
        pair.wait_for_standby()
        address.server_port = pair.standby.port
        pipeline.command("backfill", "public.t").succeed()
        daemon.wait_for_log("another server answers at this address")


def test_a_standby_that_is_promoted_while_it_is_read_goes_on(pair, db, name, t, make_pipeline):
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
    pair.wait_for_standby()
    pipeline = make_pipeline("file", PostgresDatabase(pair.standby, name))
    daemon = pipeline.start()

    def streaming():  # A standby can make a slot only at such a record.
        pair.primary.admin("SELECT pg_log_standby_snapshot()")
        return daemon.streaming

    daemon.wait_until(streaming, "streaming to begin", interval_s=0.2)
    insert(db, 1)
    pipeline.wait_for(daemon, 1)
    crash_and_promote(pair)
    insert(db, 2)
    pipeline.wait_for(daemon, 2)
    daemon.stop()
    insert(db, 3)
    pipeline.catch_up()
    assert ids(pipeline.sink.records()) == created(1, 2, 3)


def test_a_large_value_that_was_read_back_from_a_lost_commit_is_repaired(pair, db, t, to_kafka):
    db.execute("ALTER TABLE t ALTER v SET STORAGE EXTERNAL", "INSERT INTO t VALUES (1, repeat('a', 9000))")
    daemon = to_kafka.stream()
    pair.wait_for_standby()
    daemon.send(signal.SIGSTOP)
    db.execute("UPDATE t SET id = id")
    end = db.value("SELECT pg_current_wal_flush_lsn()")
    sent = f"SELECT sent_lsn >= '{end}' FROM pg_stat_replication WHERE application_name = 'tailrace'"
    wait_until(lambda: value(pair.primary, sent), "the update to be sent")
    alter_system(pair.standby, primary_conninfo="")
    receivers = "SELECT count(*) FROM pg_stat_wal_receiver"
    wait_until(lambda: value(pair.standby, receivers) == 0, "the standby to stop receiving")
    db.execute("UPDATE t SET v = repeat('b', 9000)")  # Queries see this, but it is not sent.
    daemon.send(signal.SIGCONT)
    await_rows(to_kafka, daemon, "t", {1: "b" * 9000})
    daemon.stop()
    crash_and_promote(pair)
    to_kafka.catch_up()
    assert compacted(to_kafka.sink.records()) == {1: "a" * 9000}


def read_one_twin_and_promote_the_other(pair, db, pipeline, on_promotion=lambda: None):
    make_ready(pair, pipeline)
    pair.wait_for_standby()
    pair.cut_off_standby()
    pair.primary.stop(crash=True)
    pair.standby.stop()
    twin = pair.primary  # Its files are replaced with the standby's.
    shutil.rmtree(twin.data)
    run(["cp", "--archive", pair.standby.data, twin.data], twin.folder / "copy.log")
    pair.standby.start()
    pair.promote()
    alter_system(pair.primary, synchronized_standby_slots="")
    insert(db, 1)
    on_promotion()
    pipeline.catch_up()

    twin.start()
    crash_and_promote(pair)
    on_promotion()
    insert(db, *range(2, 100))


def test_a_second_standby_promoted_to_the_same_timeline_is_refused(pair, db, t, to_file):
    read_one_twin_and_promote_the_other(pair, db, to_file)
    assert_stops(to_file, "another promotion")


def test_a_second_promotion_behind_the_same_address_is_repaired(pair, db, t, broker, make_pipeline):
    with Proxy(pair.primary.port) as address:

        def move():
            address.server_port = pair.primary.port

        pipeline = make_pipeline("kafka").configure(source={"port": address.port})
        read_one_twin_and_promote_the_other(pair, db, pipeline, move)
        assert "another promotion" in pipeline.catch_up().log
        assert_mirrors(db, pipeline)


APPEND_ONLY = {"rules": [{"match": "public.log", "append_only": True}]}


def logged(pipeline):
    """The read of a new table with no key begins with a truncate event, which is left out here."""
    records = pipeline.sink.records("log", settled=False)
    return [(record.op, record.after["id"]) for record in records if record.op != "t"]


def test_an_append_only_table_is_followed_through_a_failover(pair, db, t, to_file):
    db.execute("CREATE TABLE log (id int)", "INSERT INTO log VALUES (1)")
    to_file.catch_up()
    make_ready(pair, to_file.configure(tables=APPEND_ONLY))
    db.execute("INSERT INTO log VALUES (2)")
    pair.wait_for_replay()
    crash_and_promote(pair)
    db.execute("INSERT INTO log VALUES (3)")
    to_file.catch_up()
    assert logged(to_file) == [("r", 1), ("c", 2), ("c", 3)]


def test_a_standby_that_is_read_gains_a_publication_of_inserts(pair, db, name, t, make_pipeline):
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE t", "CREATE TABLE log (id int)")
    db.execute("INSERT INTO log VALUES (1)")
    pair.wait_for_standby()
    pipeline = make_pipeline("file", PostgresDatabase(pair.standby, name)).configure(tables=APPEND_ONLY)
    daemon = pipeline.start()

    def await_with_slots(condition, what):
        def probe():  # A standby can make a slot only at such a record.
            pair.primary.admin("SELECT pg_log_standby_snapshot()")
            return condition()

        daemon.wait_until(probe, what, interval_s=0.2)

    await_with_slots(lambda: daemon.streaming, "streaming to begin")
    insert(db, 1)
    db.execute(finding_about(pipeline, "warning", "public.log is left out").fix)
    await_with_slots(lambda: logged(pipeline), "the table's row")
    db.execute("INSERT INTO log VALUES (2)")
    daemon.wait_until(lambda: logged(pipeline) == [("r", 1), ("c", 2)], "the insert")
    assert ids(pipeline.sink.records("t")) == created(1)
