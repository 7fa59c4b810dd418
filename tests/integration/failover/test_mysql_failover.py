"""Promotion by GTID, on MySQL and MariaDB."""

import pytest

from harness.proxy import Proxy
from mirror import fill
from promotion import assert_resync_mends, assert_stops, crash_and_promote, created, insert, make_ready
from support import assert_each_once, faults, finding_about, freeze_after_a_commit, ids

long = pytest.mark.long


@pytest.fixture
def on_mariadb(pair):
    if not pair.primary.mariadb:
        pytest.skip("MySQL lacks this feature")


def test_a_demoted_primary_is_left_for_its_successor(pair, db, t, to_file):
    daemon = to_file.stream()
    for key in (1, 2):
        insert(db, key)
        pair.primary.admin("SET GLOBAL read_only = ON")
        daemon.wait_until(lambda n=key: daemon.log.count("is no longer the primary") == n, "the demotion")
        pair.wait_for_standby()
        pair.promote()
        insert(db, -key)
        to_file.wait_for(daemon, 2 * key)
        pair.rejoin()
    assert ids(to_file.sink.records()) == created(1, -1, 2, -2)


@long
def test_a_replica_that_is_not_read_only_does_not_pass_for_the_primary(pair, db, t, to_file):
    pair.standby.admin("SET GLOBAL read_only = OFF")
    assert f"reading from 127.0.0.1:{pair.primary.port}" in to_file.catch_up().log
    assert "read_only = ON" in finding_about(to_file, "warning", "pass for the primary").fix


@long
def test_a_writable_replica_is_not_read_until_it_is_promoted(pair, db, t, to_file):
    daemon = to_file.stream()
    pair.wait_for_standby()
    with pair.standby.connect(db.name) as session:
        session.execute("LOCK TABLES t READ")
        insert(db, 1)
        to_file.wait_for(daemon, 1)
        pair.primary.admin("SET GLOBAL read_only = ON")
        pair.standby.admin("SET GLOBAL read_only = OFF")
        daemon.wait_for_log("is a replica that takes writes")
    pair.wait_for_standby()
    assert f"reading from 127.0.0.1:{pair.standby.port}" not in daemon.log
    pair.promote()
    insert(db, 2)
    assert ids(to_file.wait_for(daemon, 2)) == created(1, 2)


@long
def test_a_replica_that_is_behind_is_waited_for(pair, db, t, make_pipeline):
    with Proxy(pair.primary.port) as address, pair.standby.connect() as session:
        to_file = make_pipeline("file").configure(source={"port": address.port})
        daemon = to_file.stream()
        pair.wait_for_standby()
        session.execute(f"LOCK TABLES {db.name}.t READ")
        insert(db, 1)
        to_file.wait_for(daemon, 1)
        address.server_port = pair.standby.port
        address.cut()
        daemon.wait_for_log("lacks transactions")
        session.execute("UNLOCK TABLES")
        insert(db, 2)
        assert ids(to_file.wait_for(daemon, 2)) == created(1, 2)


@long
def test_a_snapshot_goes_on_from_the_new_primary(pair, db, to_file):
    rows = 200_000
    db.execute("CREATE TABLE first (id int PRIMARY KEY)", "CREATE TABLE t (id int PRIMARY KEY, v text)")
    fill(db, "t", 1, rows)
    freeze_after_a_commit(to_file.configure(snapshot={"workers": 1})).crash()
    assert 0 < len(to_file.sink.records(settled=False)) < rows
    db.execute("INSERT INTO first VALUES (1)")
    pair.fail_over()
    db.execute("INSERT INTO first VALUES (2)")
    to_file.catch_up()
    assert_each_once(to_file.sink.records("t"), "r", rows)
    assert ids(to_file.sink.records("first")) == created(1, 2)


@long
def test_xa_that_was_prepared_on_the_old_primary_arrives_if_the_new_one_commits_it(pair, db, t, to_file):
    to_file.catch_up()
    for key in (1, 2):
        with db.connect() as session:
            xid = f"'x{key}'"
            session.execute(f"XA START {xid}", f"INSERT INTO t VALUES ({key}, 'a')", f"XA END {xid}")
            session.execute(f"XA PREPARE {xid}")
    insert(db, 3)
    to_file.catch_up()
    assert "xa=" in to_file.status()["position"]
    pair.wait_for_standby()
    crash_and_promote(pair)
    db.execute("FLUSH BINARY LOGS", "XA ROLLBACK 'x1'", "XA COMMIT 'x2'")
    pair.rejoin()
    pair.wait_for_standby()
    to_file.catch_up()
    assert ids(to_file.sink.records()) == created(3, 2)


@long
def test_a_replica_that_did_not_log_what_it_applied_is_a_gap(pair, db, t, to_kafka):
    replica = pair.standby
    replica.stop()
    replica.options["log-slave-updates"] = "OFF"
    try:
        pair.rejoin()
        to_kafka.catch_up()
        finding_about(to_kafka, "warning", "leaves what it applies out")
        insert(db, 1)
        pair.wait_for_standby()
        crash_and_promote(pair)
        insert(db, 2)
        assert_stops(to_kafka, "does not log them")
        assert_resync_mends(db, to_kafka)
    finally:
        replica.stop()
        replica.options["log-slave-updates"] = "ON"


@long
def test_a_write_to_the_replica_is_warned_of_and_never_passed_over(pair, db, t, to_kafka):
    make_ready(pair, to_kafka)
    assert not faults(to_kafka)
    pair.standby.admin(f"INSERT INTO {db.name}.t VALUES (1, 'astray')")
    # On MariaDB the first of these has the same sequence number.
    insert(db, 2, 3)
    to_kafka.catch_up()
    finding_about(to_kafka, "warning", "transactions that the primary lacks")
    pair.wait_for_standby()
    crash_and_promote(pair)
    insert(db, 4)
    if pair.primary.mariadb:
        assert_stops(to_kafka, "history differs")
        assert_resync_mends(db, to_kafka)
    else:
        to_kafka.catch_up()
        assert ids(to_kafka.sink.records()) == created(2, 3, 1, 4)


@long
def test_a_write_to_the_replica_is_noticed_though_nothing_was_streamed(on_mariadb, pair, db, t, to_file):
    pair.wait_for_standby()
    pair.standby.admin(f"INSERT INTO {db.name}.t VALUES (1, 'astray')")
    insert(db, 2, 3)
    assert to_file.start_armed("snapshot.last-chunk kill 1").wait() != 0
    pair.wait_for_standby()
    crash_and_promote(pair)
    assert_stops(to_file, "history differs")


@long
def test_a_lost_gtid_is_missed_even_if_its_server_wrote_later_ones(on_mariadb, pair, db, t, to_file):
    make_ready(pair, to_file)
    pair.cut_off_standby()
    insert(db, 1)
    to_file.catch_up()
    ((old_id,),) = pair.primary.query("SELECT @@server_id")
    crash_and_promote(pair)
    # As if the old primary had been rebuilt, and had then taken over again for a while.
    db.execute("SET gtid_seq_no = 1000", f"SET server_id = {old_id}")
    insert(db, 2)
    assert_stops(to_file, "missing the GTID")


@long
def test_each_domain_goes_on_from_its_own_place(on_mariadb, pair, db, t, to_file):
    to_file.catch_up()
    for key in range(1, 13):
        db.execute(f"SET gtid_domain_id = {key % 3}")
        insert(db, key)
        if key % 4 == 0:
            pair.fail_over()
        if key % 5 == 0:
            db.execute("FLUSH BINARY LOGS")
            to_file.catch_up()
    to_file.catch_up()
    assert ids(to_file.sink.records()) == created(*range(1, 13))
