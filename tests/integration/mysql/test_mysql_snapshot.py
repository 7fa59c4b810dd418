"""The snapshot: its position, resuming it, and being a guest while it runs."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.system import wait_until
from support import assert_refused, freeze_after_a_commit, ids, interrupt_snapshot

ROWS = 100_000
HOLD_MAX_S = 1.5

# Columns, key and rows. The server orders each of these keys otherwise than its text would sort.
KEYS = {
    "composite": ("a int, b varchar(9)", "b, a", "-n, concat('it''s\\\\', n % 3)"),
    "text": (
        "k varchar(20) CHARSET latin1 COLLATE latin1_german2_ci",
        "k",
        "concat(elt(n % 6 + 1, 'a', 'B', 'ä', 'Z', 'ß', '_'), n)",
    ),
    "binary": ("k varbinary(20)", "k", "concat(unhex(md5(n)), x'00')"),
    "unsigned": ("k bigint unsigned", "k", f"{2**64 - 1} - n * 3"),
}


@pytest.mark.parametrize("kind", KEYS)
def test_a_table_resumes_where_it_was_interrupted(db, to_file, kind):
    columns, key, values = KEYS[kind]
    db.execute(
        f"CREATE TABLE t ({columns}, n int, PRIMARY KEY ({key}))",
        f"INSERT INTO t SELECT {values}, n FROM {db.series(1, ROWS)}",
    )
    db.analyze("t")
    for _ in range(2):
        interrupt_snapshot(to_file)
        assert to_file.sink.mark() < ROWS
    to_file.catch_up()
    assert sorted(record.after["n"] for record in to_file.sink.scan()) == list(range(1, ROWS + 1))


@contextmanager
def writer(db):
    """Inserts the ids from 1 up in a tight loop. Yields how long each insert has taken, as a growing list."""
    durations_s, done = [], threading.Event()

    def write():
        with db.connect() as session:
            for n in itertools.takewhile(lambda _: not done.is_set(), itertools.count(1)):
                start = time.monotonic()
                session.execute(f"INSERT INTO t VALUES ({n}, 'x')")
                durations_s.append(time.monotonic() - start)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            wait_until(lambda: durations_s or writing.done(), "the first insert")
            yield durations_s
        finally:
            done.set()
        writing.result()


def assert_inserts_arrive_once(pipeline, count):
    pipeline.catch_up()
    delivered = [(op, n) for op, n in ids(pipeline.sink.scan()) if n > 0]
    assert sorted(n for _, n in delivered) == list(range(1, count + 1))
    assert {op for op, _ in delivered} == {"r", "c"}


def stop_after_more_inserts(daemon, durations_s):
    daemon.wait_until_streaming()
    count = len(durations_s)
    wait_until(lambda: len(durations_s) > count + 10, "more inserts")
    daemon.stop()


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.core
def test_no_write_slips_between_the_snapshot_and_the_log(db, t, to_file, workers):
    with writer(db) as durations_s:
        stop_after_more_inserts(to_file.configure(snapshot={"workers": workers}).start(), durations_s)
    assert_inserts_arrive_once(to_file, len(durations_s))


def test_a_long_query_holds_up_neither_the_snapshot_nor_a_writer(db, t, to_file):
    db.execute("INSERT INTO t VALUES (0, 'read slowly')")
    running = "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"
    with ThreadPoolExecutor(1) as pool, db.connect() as session:
        query = pool.submit(session.query, "SELECT sleep(100) FROM t WHERE id = 0")
        ((number,),) = wait_until(lambda: db.query(running), "the query to start")
        try:
            with writer(db) as durations_s:
                stop_after_more_inserts(to_file.configure(snapshot={"workers": 4}).start(), durations_s)
            assert not query.done()
        finally:
            db.execute(f"KILL QUERY {number}")
            query.exception()
    assert max(durations_s) < HOLD_MAX_S
    assert_inserts_arrive_once(to_file, len(durations_s))


def test_an_open_transaction_never_makes_the_snapshot_hold_a_writer_for_long(db, t, to_file):
    with db.connect() as session, writer(db) as durations_s:
        session.execute("BEGIN", "INSERT INTO t VALUES (0, 'late')")
        daemon = to_file.configure(snapshot={"workers": 4}).start()
        daemon.wait_until(lambda: "lock" in daemon.log, "the snapshot to give way")
        session.execute("COMMIT")
        stop_after_more_inserts(daemon, durations_s)
    assert max(durations_s) < HOLD_MAX_S
    assert_inserts_arrive_once(to_file, len(durations_s))
    assert [n for _, n in ids(to_file.sink.scan())].count(0) == 1


def test_short_transactions_that_always_overlap_do_not_starve_the_snapshot(db, t, to_file):
    numbers, done = itertools.count(1), threading.Event()

    def write(duration_s):
        with db.connect() as session:
            while not done.is_set():
                insert = f"INSERT INTO t VALUES ({next(numbers)}, 'x')"
                session.execute("BEGIN", insert, f"DO sleep({duration_s})", "COMMIT")

    with ThreadPoolExecutor(4) as pool:
        writers = pool.map(write, [0.023, 0.029, 0.031, 0.037])
        try:
            wait_until(lambda: db.query("SELECT 1 FROM t"), "the first insert")
            to_file.configure(snapshot={"workers": 4}).start().wait_until_streaming(timeout_s=20).stop()
        finally:
            done.set()
        list(writers)
    db.execute(f"INSERT INTO t VALUES ({next(numbers)}, 'x')")
    to_file.catch_up()
    # With no lock to be had the table is backfilled, and a read may follow a change to its key.
    delivered = ids(to_file.sink.scan())
    assert len(delivered) == len(set(delivered))
    assert {n for _, n in delivered} == {n for (n,) in db.query("SELECT id FROM t")}


def test_changes_and_ddl_between_two_parts_of_a_snapshot_leave_the_table_right(db, t, to_file):
    db.execute(f"INSERT INTO t SELECT n, 'old' FROM {db.series(1, ROWS)}")
    interrupt_snapshot(to_file)
    assert to_file.sink.mark() < ROWS
    db.execute(
        "UPDATE t SET v = 'new' WHERE id % 100 = 0",
        "ALTER TABLE t ADD w int FIRST",
        "DELETE FROM t WHERE id % 100 = 1",
        "UPDATE t SET id = -id WHERE id % 100 = 3",
    )
    to_file.catch_up()
    latest = {record.key["id"]: record.after for record in to_file.sink.scan()}
    assert {n: row["v"] for n, row in latest.items() if row} == dict(db.query("SELECT id, v FROM t"))


def test_ddl_does_not_wait_for_a_stalled_snapshot(db, t, broker, to_kafka):
    rows = 3 * ROWS  # More than the queues hold.
    db.execute("SET sql_log_bin = 0", f"INSERT INTO t SELECT n, md5(n) FROM {db.series(1, rows)}")
    daemon = freeze_after_a_commit(to_kafka)
    with broker.frozen():
        daemon.send(signal.SIGCONT)
        db.execute("SET sql_log_bin = 1, lock_wait_timeout = 3", "ALTER TABLE t ADD w int DEFAULT 3")
    daemon.wait_until_streaming().stop()
    records = to_kafka.sink.records()
    assert sorted(record.key["id"] for record in records) == list(range(1, rows + 1))
    assert {record.after.get("w") for record in records} == {None, 3}


def test_the_lock_does_not_deadlock_a_transaction_that_writes_two_tables(db, to_file):
    db.execute("CREATE TABLE a (id int PRIMARY KEY)", "CREATE TABLE b LIKE a")
    waiting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'LOCK TABLES%`b`%'"
    with db.connect() as session:
        session.execute("BEGIN", "INSERT INTO b VALUES (1)")
        daemon = to_file.configure(snapshot={"workers": 2}).start()
        daemon.wait_until(lambda: db.server.query(waiting), "the lock to wait")
        session.execute("INSERT INTO a VALUES (2)", "COMMIT")
    assert sorted(n for _, n in ids(to_file.wait_for(daemon, 2))) == [1, 2]


def test_one_worker_misses_no_xa_transaction(on_mariadb, db, t, to_file):
    done = threading.Event()

    def write():
        numbers = itertools.count(1)
        with db.connect() as session:
            while not done.is_set():
                session.execute(
                    f"BEGIN NOT ATOMIC XA START 'w'; INSERT INTO t VALUES ({next(numbers)}, ''); XA END 'w';"
                    " XA PREPARE 'w'; XA COMMIT 'w'; END"
                )

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            to_file.configure(snapshot={"workers": 1}).start().wait_until_streaming().stop()
        finally:
            done.set()
        writing.result()
    to_file.catch_up()
    assert sorted(n for _, n in ids(to_file.sink.scan())) == [n for (n,) in db.query("SELECT id FROM t")]


def test_a_row_too_large_to_sort_names_the_setting_that_helps(on_mysql, db, to_file, set_global):
    db.execute(
        "CREATE TABLE j (k varchar(300), d json, PRIMARY KEY (k(20)))",
        "INSERT INTO j VALUES ('a', json_array(repeat('x', 5000000))), ('b', '1')",
    )
    assert_refused(to_file.start(), "sort_buffer_size")
    set_global("sort_buffer_size", 32 << 20)
    to_file.catch_up()
    assert [record.key["k"] for record in to_file.sink.records()] == ["a", "b"]


@pytest.mark.long
def test_keys_that_share_32_kib_are_each_read_once(db, to_file):
    rows = 1500
    unique = "UNIQUE (k)" if db.server.mariadb else "UNIQUE (k(10), n)"
    db.execute(
        f"CREATE TABLE t (k mediumtext NOT NULL, n int NOT NULL, {unique})",
        f"INSERT INTO t SELECT concat(repeat('x', 33000), md5(n)), n FROM {db.series(1, rows)}",
    )
    interrupt_snapshot(to_file)
    assert to_file.sink.mark() < rows
    to_file.catch_up()
    assert sorted(record.after["n"] for record in to_file.sink.scan()) == list(range(1, rows + 1))


def freeze_as_the_snapshot_opens(pipeline):
    daemon = pipeline.start_armed("snapshot.opened freeze 1")
    daemon.wait_for_log("snapshot.opened")
    return daemon


@pytest.mark.long
def test_a_swap_of_tables_that_were_made_in_one_second_is_noticed(db, to_file):
    def make_twins():
        db.execute("DROP TABLE IF EXISTS t, twin", "CREATE TABLE t (id int KEY)", "CREATE TABLE twin LIKE t")
        where = "FROM information_schema.tables WHERE table_schema = database()"
        return len(db.query(f"SELECT DISTINCT create_time {where}")) == 1

    wait_until(make_twins, "two tables of one second")
    db.execute("INSERT INTO t VALUES (1)", "INSERT INTO twin VALUES (2)")
    daemon = freeze_as_the_snapshot_opens(to_file.configure(tables={"include": [f"{db.name}.t"]}))
    db.execute("RENAME TABLE t TO old, twin TO t")
    daemon.send(signal.SIGCONT)
    daemon.wait_for_log("was altered, replaced or dropped")


@pytest.mark.long
def test_a_snapshot_that_may_outlast_the_binlog_warns(db, t, to_file, set_global):
    db.execute(f"INSERT INTO t SELECT n, 'old' FROM {db.series(1, ROWS)}")
    set_global("binlog_expire_logs_seconds", 2)
    daemon = freeze_as_the_snapshot_opens(to_file)
    time.sleep(1)  # Half of the time for which the binlog is kept.
    daemon.send(signal.SIGCONT)
    daemon.wait_for_log("the binlog that must follow it is kept only for 2 s")


@pytest.mark.long
def test_a_non_transactional_table_never_goes_back_in_time(db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, n int) ENGINE = MyISAM", "INSERT INTO t VALUES (1, 0)")
    db.execute("CREATE TABLE other (id int PRIMARY KEY)")
    daemon = freeze_as_the_snapshot_opens(to_file)
    db.execute("UPDATE t SET n = 1", "UPDATE t SET n = 2")
    daemon.send(signal.SIGCONT)
    daemon.wait_until_streaming().stop()
    to_file.catch_up()
    values = [record.after["n"] for record in to_file.sink.records()]
    assert values[-1] == 2
    assert values == sorted(values)
