"""The snapshot: resuming it, and being a guest while it runs."""

import signal
from collections import Counter

import pytest

from harness.system import wait_until
from support import assert_each_once, freeze_after_a_commit, interrupt_snapshot

ROWS = 200_000

# Columns, key and rows. The server orders each of these keys otherwise than its text would sort.
KEYS = {
    "composite": ("a int, b text", "b, a", "-n, E'it''s\\\\\\t' || n % 7"),
    "text": ('k text COLLATE "und-x-icu"', "k", "(ARRAY['a', 'B', 'é', 'Z', '_'])[n % 5 + 1] || n"),
    "citext": ("k citext", "k", "(ARRAY['a', 'B', 'c', 'D'])[n % 4 + 1] || n"),
    "uuid": ("k uuid", "k", "md5(n::text)::uuid"),
    "timestamp": ("k timestamptz", "k", "'1000-01-01 BC'::timestamptz + n * interval '100 hours 0.000001 s'"),
}


@pytest.mark.parametrize("kind", KEYS)
def test_a_table_resumes_where_it_was_interrupted(db, to_file, kind):
    columns, key, values = KEYS[kind]
    if not db.query("SELECT FROM pg_collation WHERE collname = 'und-x-icu'"):
        columns = columns.replace("und-x-icu", "POSIX")  # A server built without ICU.
    db.execute(
        "CREATE EXTENSION citext",
        f"CREATE TABLE t ({columns}, n int)",
        f"INSERT INTO t SELECT {values}, n FROM {db.series(1, ROWS)}",
        f"ALTER TABLE t ADD PRIMARY KEY ({key})",
        "CLUSTER t USING t_pkey",  # Otherwise it would be read by pages, and not by keys.
        "ANALYZE t",
    )
    for _ in range(2):
        interrupt_snapshot(to_file)
        assert to_file.sink.mark() < ROWS
    to_file.catch_up()
    assert sorted(record.after["n"] for record in to_file.sink.scan()) == list(range(1, ROWS + 1))


def test_a_few_rows_with_large_values_are_cut_into_ranges_too(db, t, to_file):
    db.execute(
        "ALTER TABLE t ALTER v SET STORAGE EXTERNAL",
        f"INSERT INTO t SELECT n, repeat('x', 100000) FROM {db.series(1, 400)}",
    )
    to_file.catch_up()
    assert sorted(record.key["id"] for record in to_file.sink.scan()) == list(range(1, 401))
    scans = "SELECT seq_scan + idx_scan FROM pg_stat_user_tables WHERE relname = 't'"
    wait_until(lambda: db.value(scans) >= 4, "a scan for each of four ranges", 20)


def test_changes_between_two_parts_of_a_snapshot_leave_the_table_right(db, t, to_file):
    db.execute(f"INSERT INTO t SELECT n, 'old' FROM {db.series(1, ROWS)}", "ANALYZE t")
    interrupt_snapshot(to_file)
    assert to_file.sink.mark() < ROWS
    db.execute(
        "UPDATE t SET v = 'new' WHERE id % 100 = 0",
        "DELETE FROM t WHERE id % 100 = 1",
        f"UPDATE t SET id = {2 * ROWS} - id WHERE id % 100 = 2",
        "UPDATE t SET id = -id WHERE id % 100 = 3",
    )
    to_file.catch_up()
    latest = {record.key["id"]: record.after for record in to_file.sink.scan()}
    assert {n: row["v"] for n, row in latest.items() if row} == dict(db.query("TABLE t"))


def test_a_keyless_table_starts_over_behind_a_truncate_event(db, name, broker, to_kafka):
    db.execute("CREATE TABLE log (n int)", "ALTER TABLE log REPLICA IDENTITY FULL")
    db.execute(f"INSERT INTO log SELECT n FROM {db.series(1, ROWS)}")
    interrupt_snapshot(to_kafka.configure(sink={"partitions": 3}))
    to_kafka.catch_up()

    ops, since_truncate = Counter(), []
    for record in to_kafka.sink.scan():
        assert (record.key, record.log[1]) == (None, 0)
        ops[record.op] += 1
        since_truncate.clear() if record.op == "t" else since_truncate.append(record.after["n"])
    assert ops["t"] == 1
    assert ops["r"] > ROWS
    assert sorted(since_truncate) == list(range(1, ROWS + 1))
    assert broker.topic_config(f"{name}.public.log")["cleanup.policy"] == "delete"


@pytest.mark.parametrize("ddl", ["ADD w int DEFAULT 3", "ALTER v TYPE varchar(300)"], ids=["add", "rewrite"])
def test_ddl_does_not_wait_for_a_stalled_snapshot(db, t, broker, to_kafka, ddl):
    db.execute(f"INSERT INTO t SELECT n, repeat('v', 200) FROM {db.series(1, ROWS)}", "ANALYZE t")
    daemon = freeze_after_a_commit(to_kafka)
    readers = "SELECT FROM pg_locks WHERE relation = 't'::regclass AND mode = 'AccessShareLock'"
    with broker.frozen():
        daemon.send(signal.SIGCONT)
        daemon.wait_until(lambda: db.query(readers), "a reader's lock")
        db.execute("SET lock_timeout = '2s'", f"ALTER TABLE t {ddl}")
    daemon.wait_until_streaming().stop()
    assert_each_once(to_kafka.sink.scan(), "r", ROWS)


def test_a_table_rewritten_before_its_turn_is_not_read_as_empty(db, to_file):
    sizes = {"a": ROWS, "b": 10}  # One worker reads them in this order.
    for table, rows in sizes.items():
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, v int)")
        db.execute(f"INSERT INTO {table} SELECT n, n FROM {db.series(1, rows)}")
    daemon = freeze_after_a_commit(to_file.configure(snapshot={"workers": 1}))
    assert not to_file.sink.records("b")
    db.execute("SET lock_timeout = '2s'", "ALTER TABLE b ALTER v TYPE bigint")
    daemon.send(signal.SIGCONT)
    daemon.wait_until_streaming().stop()
    for table, rows in sizes.items():
        assert_each_once((r for r in to_file.sink.scan() if r.table == table), "r", rows)


def test_the_server_can_restart_during_a_snapshot(server, db, t, to_file):
    db.execute(f"INSERT INTO t SELECT n, 'v' FROM {db.series(1, ROWS)}")
    daemon = freeze_after_a_commit(to_file)
    assert not daemon.streaming
    server.stop()  # A replication connection that is open and silent would hold this up.
    server.start()
    daemon.send(signal.SIGCONT)
    daemon.wait_until_streaming().stop()
    assert_each_once(to_file.sink.scan(), "r", ROWS)
