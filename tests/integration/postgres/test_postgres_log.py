"""Positions, slots and publications."""

import pytest

from harness.postgres import postgres_server
from harness.system import wait_until
from support import assert_refused, crash_inside_a_transaction, finding_about, ids


def slots(db):
    return [
        s
        for (s,) in db.query("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
    ]


def publications(db):
    return [name for (name,) in db.query("SELECT pubname FROM pg_publication")]


def create_slot(db, slot):
    return db.value(f"SELECT lsn::text FROM pg_create_logical_replication_slot('{slot}', 'pgoutput')")


def drop_slot(db, slot):
    idle = f"SELECT NOT active FROM pg_replication_slots WHERE slot_name = '{slot}'"
    wait_until(lambda: db.value(idle), "the slot to be released")
    db.execute(f"SELECT pg_drop_replication_slot('{slot}')")


def test_copied_rows_share_an_lsn_and_each_arrives_once(db, t, to_kafka):
    rows = 300_000
    to_kafka.catch_up()
    with db.connect() as connection, connection.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write("".join(f"{n}\tv\n" for n in range(1, rows + 1)))
    crash_inside_a_transaction(to_kafka, rows)
    delivered = [(record.key["id"], record.event["source"]["lsn"]) for record in to_kafka.sink.scan()]
    assert [n for n, _ in delivered] == list(range(1, rows + 1))
    assert len({lsn for _, lsn in delivered}) < rows / 10


def test_a_transaction_open_across_a_restart_is_not_lost(db, t, pipeline):
    daemon = pipeline.stream()
    with db.connect() as a, a.transaction():
        a.execute("INSERT INTO t VALUES (1, 'a')")
        db.execute("INSERT INTO t VALUES (2, 'b')")
        pipeline.wait_for(daemon, 1)
        daemon.crash()
        daemon = pipeline.stream()
    assert ids(pipeline.wait_for(daemon, 2)) == [("c", 2), ("c", 1)]


@pytest.mark.core
def test_a_lost_or_recreated_slot_is_refused(db, t, pipeline):
    pipeline.configure(source={"slot": "s"}).catch_up()
    drop_slot(db, "s")
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert_refused(pipeline.start(), "slot", "resync")
    assert not slots(db)

    restart = create_slot(db, "s")
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert_refused(pipeline.start(), restart, pipeline.status()["position"], "resync")
    finding_about(pipeline, "problem", "resync")
    assert not pipeline.sink.records()


def test_the_slot_follows_the_log_while_captured_tables_are_idle(db, t, pipeline):
    daemon = pipeline.configure(source={"slot": "s"}, tables={"include": ["public.t"]}).stream()
    db.admin("CREATE TABLE noise AS SELECT g FROM generate_series(1, 200000) g", "CHECKPOINT")
    end = db.value("SELECT pg_current_wal_lsn()::text")
    confirmed = f"SELECT confirmed_flush_lsn >= '{end}' FROM pg_replication_slots WHERE slot_name = 's'"
    daemon.wait_until(lambda: db.value(confirmed), "the slot to move", timeout_s=20)
    assert not pipeline.sink.records()


@pytest.mark.core
def test_a_slot_older_than_its_publication_is_diagnosed(db, t, to_file):
    start = create_slot(db, "s")
    db.execute("INSERT INTO t VALUES (1, 'a')", "CREATE PUBLICATION p FOR TABLE t")
    db.execute("INSERT INTO t VALUES (2, 'b')")
    to_file.configure(source={"slot": "s", "publication": "p", "start_from": start})
    assert_refused(to_file.start(), "publication", "slot")
    assert not to_file.sink.records()


def test_a_slot_with_no_state_is_adopted_only_by_start_from(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')", "CREATE PUBLICATION p FOR TABLE t")
    start = create_slot(db, "s")
    db.execute("INSERT INTO t VALUES (2, 'b')")
    to_file.configure(source={"slot": "s", "publication": "p"})
    for _ in range(2):
        assert_refused(to_file.start(), "start_from")
    to_file.configure(source={"start_from": start}).catch_up()
    db.execute("INSERT INTO t VALUES (3, 'c')")
    to_file.catch_up()
    assert ids(to_file.sink.records()) == [("c", 2), ("c", 3)]


def test_another_server_is_refused(server, db, t, name, to_file):
    to_file.catch_up()
    with postgres_server(str(server.version)) as other, other.database(name) as twin:
        twin.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
        twin.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
        create_slot(twin, f"tailrace_{name}")
        assert_refused(to_file.configure(source=twin.settings()).start(), "system identifier")


def test_an_invalidated_slot_is_refused(server, name, make_pipeline):
    with (
        postgres_server(str(server.version), {"max_slot_wal_keep_size": "1MB"}) as own,
        own.database(name) as db,
    ):
        db.execute("CREATE TABLE t (id int PRIMARY KEY)")
        pipeline = make_pipeline("file", db)
        pipeline.catch_up()
        for n in range(3):
            db.admin(f"INSERT INTO t VALUES ({n})", "SELECT pg_switch_wal()", "CHECKPOINT")
        assert db.value("SELECT wal_status FROM pg_replication_slots") == "lost"
        assert_refused(pipeline.start(), "slot", "resync")


def test_the_publication_holds_the_selected_tables_alone(db, t, name, to_file):
    db.execute("CREATE TABLE other (id int PRIMARY KEY)")
    to_file.configure(tables={"include": ["public.t"]}).catch_up()
    assert db.query("SELECT pubname, tablename FROM pg_publication_tables") == [(f"tailrace_{name}", "t")]
    assert slots(db) == [f"tailrace_{name}"]


def test_check_and_status_make_nothing(db, t, to_file):
    to_file.command("check").succeed()
    to_file.status()
    assert (slots(db), publications(db)) == ([], [])


@pytest.mark.core
def test_drop_removes_the_slot_and_the_publication(db, t, pipeline):
    pipeline.catch_up()
    pipeline.command("drop", "--yes").succeed()
    assert (slots(db), publications(db)) == ([], [])


def test_drop_leaves_a_publication_that_the_owner_made(db, t, to_file):
    db.execute("CREATE PUBLICATION p FOR TABLE t")
    to_file.configure(source={"publication": "p"}).catch_up()
    to_file.command("drop", "--yes").succeed()
    assert (slots(db), publications(db)) == ([], ["p"])


def test_stdout_leaves_no_slot_even_when_killed(db, t, to_file):
    daemon = to_file.configure(sink={"type": "stdout", "path": None}).stream()
    assert slots(db)
    daemon.crash()
    wait_until(lambda: not slots(db), "the slot to go", timeout_s=10)


def test_snapshot_mode_only_leaves_no_slot(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_file.configure(snapshot={"mode": "only"}).start().succeed()
    wait_until(lambda: not slots(db), "the slot to go", timeout_s=10)
