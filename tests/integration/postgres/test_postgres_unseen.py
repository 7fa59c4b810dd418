"""What happens to tables between two looks at the catalog, or while other work is under way."""

import time

from mirror import assert_mirrors, await_mirror, compacted, create, fill


def partitioned(db):
    db.execute(
        "CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10)",
        "INSERT INTO p VALUES (1, 'a'), (2, 'a')",
    )


def test_a_partition_that_was_written_while_detached_or_came_and_went_is_repaired(db, to_kafka):
    partitioned(db)
    to_kafka.catch_up()
    db.execute(
        "ALTER TABLE p DETACH PARTITION p1",
        "UPDATE p1 SET id = 3 WHERE id = 2",
        "ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (10)",
    )
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka, "p")
    db.execute(
        "CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20)",
        "INSERT INTO p VALUES (11, 'a')",
        "DROP TABLE p2",
    )
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka, "p")


def test_a_skipped_truncate_keeps_the_rows_of_a_partitioned_table(db, to_kafka):
    partitioned(db)
    to_kafka.configure(tables={"truncate": "skip"}).catch_up()
    db.execute("TRUNCATE p")
    to_kafka.catch_up()
    assert set(compacted(to_kafka.sink.records("p"))) == {1, 2}


def test_resync_sends_a_lost_write_to_an_added_column_and_no_other_row(db, t, to_kafka):
    fill(db, "t", 1, 2)
    to_kafka.catch_up()
    db.execute("ALTER TABLE t ADD w int", "UPDATE t SET w = 5 WHERE id = 1")
    to_kafka.command("resync", "--yes").succeed()
    assert [record.after for record in to_kafka.sink.records("t") if "w" in record.after] == [
        {"id": 1, "v": "old", "w": 5}
    ]


def test_a_repair_beside_a_backfill_uses_the_new_row_filter(db, t, name, to_kafka):
    create(db, "a", 2000)
    db.execute("INSERT INTO t VALUES (1, 'a'), (20, 'hidden')")
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE a, t WHERE (id < 10)")
    daemon = to_kafka.configure(backfill={"rows_per_second": 8}).stream()
    to_kafka.command("backfill", "public.a").succeed()
    daemon.wait_until(lambda: to_kafka.status()["tables"][0]["jobs"], "the backfill")
    db.execute(
        f"ALTER PUBLICATION tailrace_{name} SET TABLE a, t WHERE (id < 100)",
        "INSERT INTO t VALUES (30, 'streamed')",
    )
    await_mirror(db, to_kafka, daemon, "t")


def test_verify_fails_for_a_table_that_is_no_longer_captured(db, t, to_kafka):
    to_kafka.catch_up()
    db.execute("ALTER TABLE t REPLICA IDENTITY NOTHING")
    to_kafka.catch_up()
    verify = to_kafka.command("verify")
    assert verify.wait() == 1
    assert "public.t: not compared: it is no longer captured" in verify.stdout


def test_a_slow_condition_does_not_keep_ddl_waiting(db, t, to_kafka):
    fill(db, "t", 1, 20_000, "a" * 1500)
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    slow = f"v LIKE '%{'a' * 750}b'"  # About a millisecond for each row.
    to_kafka.command("backfill", "public.t", "--where", slow).succeed()
    reading = """SELECT FROM pg_stat_activity WHERE datname = current_database()
                 AND application_name = 'tailrace' AND state = 'active' AND query LIKE '%aaaa%'"""
    daemon.wait_until(lambda: db.query(reading), "the backfill to evaluate the condition")
    begun = time.monotonic()
    db.execute("ALTER TABLE t ADD w int")  # Every writer waits behind this.
    assert time.monotonic() - begun < 1.5
