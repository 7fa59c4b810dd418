"""What lasts only a moment, or is quite in order, does not end the process."""

import itertools
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pymysql
import pytest

from harness.system import wait_until
from mirror import await_mirror, await_rows, create, table_rows
from semi_sync import replica_that_never_answers
from support import changes, faults, ids

long = pytest.mark.long


def test_a_restart_goes_on_from_a_commit_that_waits_for_its_replica(server, db, t, to_file):
    daemon = to_file.stream()
    with ThreadPoolExecutor(1) as pool, db.connect() as session:
        with replica_that_never_answers(server):
            waiting = pool.submit(session.execute, "INSERT INTO t VALUES (1, 'a')")
            to_file.wait_for(daemon, 1)
            daemon.stop()
            assert not [fault for fault in faults(to_file) if fault.level == "problem"]
            daemon = to_file.stream()
            assert not waiting.done()
        waiting.result()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert ids(to_file.wait_for(daemon, 2)) == [("c", 1), ("c", 2)]


def test_the_end_of_an_xa_transaction_has_the_id_of_its_begin(db, t, to_kafka):
    to_kafka.configure(topics={"transactions": True}).catch_up()
    db.execute(
        "XA START 'x'", "INSERT INTO t VALUES (1, 'a')", "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'"
    )
    to_kafka.catch_up()
    begin, end = (record.value for record in to_kafka.sink.records() if record.topic.endswith(".transaction"))
    assert (begin["status"], end["status"]) == ("BEGIN", "END")
    assert begin["id"]
    assert end["id"] == begin["id"]


def ddl_of(table):
    """One life of a table. Its key stays what it is."""
    return [
        f"CREATE TABLE {table} (id int PRIMARY KEY, v text)",
        f"ALTER TABLE {table} ADD w int NOT NULL DEFAULT 0",
        f"TRUNCATE {table}",
        f"ALTER TABLE {table} RENAME COLUMN w TO x, ADD UNIQUE (x, id)",
        f"RENAME TABLE {table} TO {table}_away",
        f"CREATE VIEW {table} AS SELECT 1 AS id",
        f"DROP VIEW {table}",
        f"CREATE TABLE {table} LIKE {table}_away",
        f"ALTER TABLE {table} DROP KEY x, DROP x, FORCE",
        f"DROP TABLE {table}, {table}_away",
    ]


@contextmanager
def ddl_under_writes(db, tables):
    """Yields the list to which each table's finished lives are added."""
    done = threading.Event()
    lives = []

    def change(table):
        with db.connect() as session:
            while not done.is_set():
                session.execute(*ddl_of(table))
                lives.append(table)

    def write():
        with db.connect() as session:
            for n, table in enumerate(itertools.cycle(["t", *tables])):
                if done.wait(0.002):
                    return
                with suppress(pymysql.MySQLError):  # The table is gone just now.
                    session.execute(f"REPLACE INTO {table} (id, v) VALUES ({n % 50}, '{n}')")

    with ThreadPoolExecutor(len(tables) + 1) as pool:
        work = [pool.submit(write), *(pool.submit(change, table) for table in tables)]
        try:
            yield lives
        finally:
            done.set()
        for future in work:
            future.result()


@pytest.mark.parametrize("starts", [2, pytest.param(20, marks=long)])
def test_a_loop_of_ddl_never_ends_the_process(db, to_file, starts):
    create(db, "t", 10)
    with ddl_under_writes(db, ["a", "b", "c"]) as lives:
        for _ in range(starts):
            daemon = to_file.start()
            enough = len(lives) + 3
            daemon.wait_until(lambda n=enough: len(lives) >= n, "tables to come and go")
            daemon.wait_until(
                lambda d=daemon: d.streaming or "starting again" in d.log, "the start to be over"
            )
            daemon.stop()
    daemon = to_file.stream()
    await_mirror(db, to_file, daemon, "t")
    daemon.stop()


@long
def test_a_loop_of_ddl_does_not_end_a_stream(db, to_kafka):
    create(db, "t", 10)
    daemon = to_kafka.stream()
    with ddl_under_writes(db, ["a", "b", "c"]) as lives:
        daemon.wait_until(lambda: len(lives) >= 60, "tables to come and go", 120)
    await_rows(to_kafka, daemon, "t", table_rows(db), timeout_s=60)
    daemon.stop()


@long
def test_a_first_start_waits_for_a_table_that_is_locked(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    with db.connect() as session:
        session.execute("LOCK TABLES t WRITE")
        daemon = to_file.start()
        daemon.wait_for_log("could not be locked")
    assert ids(to_file.wait_for(daemon, 1)) == [("r", 1)]


def assert_arrives_soon(db, pipeline, daemon, key):
    db.execute(f"INSERT INTO t VALUES ({key}, 'a')")
    await_rows(pipeline, daemon, "t", table_rows(db), timeout_s=5)


@pytest.mark.parametrize("key", ["PRIMARY KEY", pytest.param("", marks=long)], ids=["keyed", "keyless"])
def test_a_new_table_that_is_locked_holds_up_no_other(db, t, to_file, key):
    daemon = to_file.stream()
    with db.connect() as session:
        session.execute(f"CREATE TABLE n (id int {key})", "LOCK TABLES n WRITE", "INSERT INTO n VALUES (1)")
        daemon.wait_for_log(f"{db.name}.n is ")
        assert_arrives_soon(db, to_file, daemon, 1)
        daemon.crash()
        daemon = to_file.start()
        assert_arrives_soon(db, to_file, daemon, 2)
        assert "starting again" not in daemon.log
    daemon.wait_until(
        lambda: ("r", {"id": 1}) in changes(to_file.sink.records("n", settled=False)), "its read"
    )


@long
def test_a_definition_that_is_locked_holds_up_no_other_table(db, t, to_file):
    db.execute("CREATE TABLE a (id int PRIMARY KEY)", "CREATE TABLE b (id int PRIMARY KEY)")
    daemon = to_file.stream()
    waits = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'DROP%' AND state LIKE 'Waiting%'"
    with ThreadPoolExecutor(1) as pool, db.connect() as reader, db.connect() as dropper:
        reader.execute("BEGIN", "SELECT * FROM b")
        daemon.send(signal.SIGSTOP)
        db.execute("ALTER TABLE a ADD v int", "INSERT INTO a VALUES (1, 1)")
        dropping = pool.submit(dropper.execute, "DROP TABLE a, b")  # It has `a` to itself while it waits.
        try:
            wait_until(lambda: db.query(waits), "the DROP to wait")
            daemon.send(signal.SIGCONT)
            assert_arrives_soon(db, to_file, daemon, 1)
            db.execute("CREATE TABLE c (id int PRIMARY KEY)")
            daemon.wait_for_log(f"{db.name}.c is new")
            assert "no longer captured" not in daemon.log
        finally:
            reader.execute("COMMIT")
        dropping.result()
    assert changes(to_file.sink.records("a", settled=False))[0] == ("c", {"id": 1, "v": 1})
    assert "starting again" not in daemon.log


@long
def test_a_table_that_cannot_be_read_holds_up_no_other(db, t, to_file):
    daemon = to_file.stream()
    db.execute("CREATE TABLE n (id int PRIMARY KEY)", "ALTER TABLE n DISCARD TABLESPACE")
    daemon.wait_until(lambda: re.search(r"\.n (waits|cannot be read)", daemon.log), "the error")
    assert_arrives_soon(db, to_file, daemon, 1)
