"""tailrace among other users of the server: busy tables, locks, limits and other clusters."""

import signal
import threading
import time
from contextlib import contextmanager

from harness.postgres import postgres_server
from harness.system import wait_until
from support import assert_refused, finding_about, ids


@contextmanager
def commits_elsewhere(db):
    done = threading.Event()

    def write():
        with db.connect() as connection:
            while not done.wait(0.002):
                connection.execute("INSERT INTO noise VALUES (1)")

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_backlog_is_delivered_while_uncaptured_tables_are_busy(db, t, to_file):
    db.execute("CREATE TABLE noise (n int)")
    to_file.configure(tables={"include": ["public.t"]}).catch_up()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    time.sleep(0.6)  # The case is the change's age, which makes it a backlog.
    end = db.value("SELECT pg_current_wal_lsn()")
    followed = f"SELECT confirmed_flush_lsn > '{end}' FROM pg_replication_slots WHERE database = '{db.name}'"
    with commits_elsewhere(db):
        daemon = to_file.stream()
        assert ids(to_file.wait_for(daemon, 1, timeout_s=10)) == [("c", 1)]
        daemon.wait_until(lambda: db.value(followed), "the slot to follow", 10)


def test_a_new_partition_of_a_table_with_no_primary_key_takes_updates(db, t, to_file):
    db.execute(
        "CREATE TABLE p (day int, v text) PARTITION BY LIST (day)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)",
        "ALTER TABLE p REPLICA IDENTITY FULL",
        "ALTER TABLE p1 REPLICA IDENTITY FULL",
    )
    assert "PRIMARY KEY" in finding_about(to_file, "warning", "future partitions").fix
    to_file.catch_up()
    db.execute("CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)", "INSERT INTO p VALUES (2, 'a')")
    assert db.value("UPDATE p SET v = 'b' RETURNING v") == "b"


def test_a_table_that_left_the_publication_for_a_while_is_read_again(db, t, name, to_file):
    to_file.catch_up()
    db.execute(
        f"ALTER PUBLICATION tailrace_{name} DROP TABLE t",
        "INSERT INTO t VALUES (1, 'a')",
        f"ALTER PUBLICATION tailrace_{name} ADD TABLE t",
    )
    to_file.catch_up()
    assert [(record.op, record.key) for record in to_file.sink.records()] == [("t", None), ("r", {"id": 1})]


def test_a_snapshot_makes_do_with_fewer_connections_than_workers(db, to_file):
    for table in "abcd":
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY)")
        db.execute(f"INSERT INTO {table} SELECT n FROM {db.series(1, 10_000)}")
    db.disconnect()
    db.admin("ALTER ROLE app CONNECTION LIMIT 3")
    try:
        daemon = to_file.catch_up(timeout_s=60)
    finally:
        db.admin("ALTER ROLE app CONNECTION LIMIT -1")
    assert "one worker fewer" in daemon.log
    assert len(to_file.sink.records()) == 40_000


def test_splitting_a_table_does_not_deadlock_the_application(db, to_file):
    db.execute(
        "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)",
        "CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)",
    )
    with db.connect() as app:
        app.execute("BEGIN; SELECT pg_current_xact_id()")
        daemon = to_file.start()
        daemon.wait_until(lambda: db.query("SELECT FROM pg_locks WHERE NOT granted"), "the slot to wait")
        daemon.send(signal.SIGSTOP)
        app.execute("COMMIT")
        made = "SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn IS NOT NULL"
        wait_until(lambda: db.query(made), "the slot")
        app.execute("BEGIN; LOCK TABLE p2")
        daemon.send(signal.SIGCONT)
        daemon.wait_until(lambda: "lock timeout" in daemon.log, "the snapshot to let go")
        app.execute("LOCK TABLE p1 NOWAIT; COMMIT")
    daemon.wait_until_streaming()


def test_drop_leaves_another_clusters_slot_of_the_same_name(db, t, name, to_file):
    to_file.catch_up()
    with postgres_server() as other, other.database(name) as twin:
        twin.execute(f"SELECT pg_create_logical_replication_slot('tailrace_{name}', 'pgoutput')")
        assert_refused(to_file.configure(source=twin.settings()).command("drop", "--yes"), "belongs to")
        assert twin.query("SELECT FROM pg_replication_slots")


def test_a_start_past_the_end_of_the_log_is_refused(db, t, name, to_file):
    db.execute(
        f"CREATE PUBLICATION tailrace_{name} FOR TABLE t",
        f"SELECT pg_create_logical_replication_slot('tailrace_{name}', 'pgoutput')",
    )
    assert_refused(to_file.configure(source={"start_from": "16/B374D848"}).start(), "past the end")


def test_a_key_that_is_a_domain_over_an_enum_is_split(db, to_file):
    db.execute(
        "CREATE TYPE e AS ENUM ('a')",
        "CREATE DOMAIN d AS e",
        "CREATE TABLE k (k d, n int, pad text, PRIMARY KEY (k, n))",
        f"INSERT INTO k SELECT 'a', n, repeat('x', 1000) FROM {db.series(1, 20_000)}",
    )
    to_file.catch_up()
    assert sorted(record.key["n"] for record in to_file.sink.scan()) == list(range(1, 20_001))


def test_a_key_that_doubles_cannot_tell_apart_gets_a_warning(db, to_file):
    db.execute("CREATE TABLE n (id numeric(20) PRIMARY KEY)")
    to_file.configure(format={"decimals": "double"})
    assert "format.decimals" in finding_about(to_file, "warning", "same key").fix
    assert "same key" in to_file.catch_up().log
