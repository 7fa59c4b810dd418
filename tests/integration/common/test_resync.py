"""The way out of a lost position or a changed key."""

from harness.system import wait_until
from mirror import assert_mirrors, create, ops_by_key, verify
from support import assert_refused, ids


def is_postgres(db):
    return db.settings()["type"] == "postgres"


def lose_the_log(db, name):
    if is_postgres(db):
        db.execute(f"SELECT pg_drop_replication_slot('tailrace_{name}')")
        return
    db.execute("FLUSH BINARY LOGS")
    newest = db.query("SHOW BINARY LOGS")[-1][0]

    def purge():
        db.execute(f"PURGE BINARY LOGS TO '{newest}'")
        return db.query("SHOW BINARY LOGS")[0][0] == newest

    wait_until(purge, "the server to let go of its older logs")


def test_after_the_log_is_lost_resync_sends_only_what_differs(db, name, to_kafka):
    create(db, "t", 1000)
    create(db, "still", 10)
    to_kafka.configure(sink={"partitions": 3}).catch_up()
    bookmark = to_kafka.sink.bookmark()
    db.execute(
        "UPDATE t SET v = 'new' WHERE id IN (10, 20)",
        "UPDATE t SET v = 'old' WHERE id = 20",
        "DELETE FROM t WHERE id = 30",
        "INSERT INTO t VALUES (1001, 'new')",
    )
    lose_the_log(db, name)
    assert_refused(to_kafka.start(), "resync")
    assert_refused(to_kafka.command("resync"), "--yes", code=2)
    assert to_kafka.sink.bookmark() == bookmark

    to_kafka.command("resync", "--yes").succeed()
    assert ops_by_key(to_kafka.sink.scan(since=bookmark)) == {10: ["r"], 30: ["d", "tombstone"], 1001: ["r"]}

    bookmark = to_kafka.sink.bookmark()
    db.execute("INSERT INTO t VALUES (1002, 'later')")
    to_kafka.catch_up()
    assert ids(to_kafka.sink.scan(since=bookmark)) == [("c", 1002)]
    assert_mirrors(db, to_kafka)


def test_after_a_key_changes_resync_replaces_the_old_keys(db, to_kafka):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, part int NOT NULL)", "INSERT INTO t VALUES (1, 7), (2, 8)"
    )
    daemon = to_kafka.configure(sink={"partitions": 3}).stream()
    old_key = "CONSTRAINT t_pkey" if is_postgres(db) else "PRIMARY KEY"
    db.execute(f"ALTER TABLE t DROP {old_key}, ADD PRIMARY KEY (id, part)", "INSERT INTO t VALUES (1, 9)")
    assert_refused(daemon, "key", "resync")
    assert_refused(to_kafka.start(), "key", "resync")

    to_kafka.command("resync", "--yes").succeed()
    db.execute("INSERT INTO t VALUES (2, 9)")
    to_kafka.catch_up()
    last = {record.key_bytes: record for record in to_kafka.sink.scan()}
    live = sorted(tuple(record.key.values()) for record in last.values() if record.value)
    assert live == [(1, 7), (1, 9), (2, 8), (2, 9)]
    assert verify(to_kafka)["equal"]


def test_resync_is_refused_while_the_pipeline_runs(db, t, to_kafka):
    daemon = to_kafka.stream()
    assert_refused(to_kafka.command("resync", "--yes"), "running")
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(to_kafka.wait_for(daemon, 1)) == [("c", 1)]
