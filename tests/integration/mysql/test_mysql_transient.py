"""What lasts only a moment, or is quite in order, does not end the process."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pymysql
import pytest

from mirror import await_mirror, await_rows, create, table_rows
from semi_sync import replica_that_never_answers
from support import faults, ids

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
def test_a_start_waits_for_a_table_that_is_locked(db, t, to_file):
    with db.connect() as session:
        session.execute("LOCK TABLES t WRITE")
        daemon = to_file.start()
        daemon.wait_for_log("a table is locked")
    daemon.wait_until_streaming()
