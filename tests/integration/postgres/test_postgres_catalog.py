"""Changes to the catalog, of which PostgreSQL's log says nothing."""

import re

import pytest

from harness.postgres_login import PASSWORD
from mirror import (
    NOTICE_S,
    assert_mirrors,
    await_mirror,
    create,
    fill,
    ops_by_key,
    qualified,
    verify,
)
from support import assert_refused, changes

GONE = ["d", "tombstone"]


def published(db):
    return sorted(table for (table,) in db.query("SELECT tablename FROM pg_publication_tables"))


def prepare_swap(db):
    create(db, "t", 3)
    db.execute("CREATE TABLE staged (LIKE t INCLUDING ALL)")
    db.execute("INSERT INTO staged VALUES (2, 'old'), (3, 'new'), (4, 'new')")
    return "ALTER TABLE t RENAME TO retired; ALTER TABLE staged RENAME TO t"


def test_a_table_swapped_in_by_rename_is_repaired_and_followed(db, to_kafka):
    swap = prepare_swap(db)
    daemon = to_kafka.configure(tables={"include": ["public.t"]}).stream()
    db.execute(swap, "UPDATE retired SET v = 'retired'")
    await_mirror(db, to_kafka, daemon, "t")
    db.execute("INSERT INTO t VALUES (5, 'later')")
    await_mirror(db, to_kafka, daemon, "t")
    assert ops_by_key(to_kafka.sink.scan()) == {1: ["r", *GONE], 2: ["r"], 3: ["r", "r"], 4: ["r"], 5: ["c"]}
    assert published(db) == ["t"]


def test_in_a_file_a_swapped_table_is_truncated_and_read_again(db, to_file):
    swap = prepare_swap(db)
    to_file.configure(tables={"include": ["public.t"]}).catch_up()
    db.execute(swap)
    to_file.catch_up()
    rows = [{"id": 2, "v": "old"}, {"id": 3, "v": "new"}, {"id": 4, "v": "new"}]
    assert changes(to_file.sink.records()[3:]) == [("t", None), *(("r", row) for row in rows)]


def test_attached_detached_dropped_and_truncated_partitions_are_repaired(db, to_kafka):
    # A table for each, so that the repair of one cannot stand in for another's.
    edits = {
        "attached": "ALTER TABLE attached ATTACH PARTITION loose FOR VALUES FROM (5) TO (7)",
        "detached": "ALTER TABLE detached DETACH PARTITION detached_high",
        "dropped": "DROP TABLE dropped_high",
        "truncated": "TRUNCATE truncated_high",
    }
    for table in edits:
        db.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
            f"CREATE TABLE {table}_low PARTITION OF {table} FOR VALUES FROM (1) TO (3)",
            f"CREATE TABLE {table}_high PARTITION OF {table} FOR VALUES FROM (3) TO (5)",
        )
        fill(db, table, 1, 4)
    db.execute("CREATE TABLE loose (LIKE attached INCLUDING ALL)", "INSERT INTO loose VALUES (5, 'old')")
    daemon = to_kafka.configure(tables={"include": [qualified(db, table) for table in edits]}).stream()
    db.execute(*edits.values())
    await_mirror(db, to_kafka, daemon, *edits)
    db.execute("INSERT INTO loose VALUES (6, 'later')")
    await_mirror(db, to_kafka, daemon, "attached")

    assert ops_by_key(to_kafka.sink.records("attached")) == {n: ["r"] for n in range(1, 6)} | {6: ["c"]}
    for table in ("detached", "dropped", "truncated"):
        assert ops_by_key(to_kafka.sink.records(table)) == {
            1: ["r"],
            2: ["r"],
            3: ["r", *GONE],
            4: ["r", *GONE],
        }


def test_truncate_cascade_empties_every_topic_that_it_reaches(db, to_kafka):
    create(db, "t", 2)
    db.execute(
        "CREATE TABLE child (id int PRIMARY KEY REFERENCES t, v text)",
        "CREATE TABLE keyless (id int REFERENCES t)",
        "ALTER TABLE keyless REPLICA IDENTITY FULL",
        "INSERT INTO child VALUES (1, 'old'); INSERT INTO keyless VALUES (1)",
    )
    to_kafka.catch_up()
    db.execute("INSERT INTO child VALUES (2, 'brief'); TRUNCATE t CASCADE; INSERT INTO t VALUES (1, 'after')")
    to_kafka.catch_up()
    assert ops_by_key(to_kafka.sink.records("t")) == {1: ["r", *GONE, "c"], 2: ["r", *GONE]}
    assert ops_by_key(to_kafka.sink.records("child")) == {1: ["r", *GONE], 2: ["c", *GONE]}
    assert [record.op for record in to_kafka.sink.records("keyless")] == ["r", "t"]


@pytest.mark.parametrize("mode", ["initial", "never"])
def test_a_new_table_without_a_key_is_read_by_a_snapshot_and_not_compared(db, t, to_kafka, mode):
    daemon = to_kafka.configure(snapshot={"mode": mode}).stream()
    db.execute(
        """CREATE TABLE keyless (n int); ALTER TABLE keyless REPLICA IDENTITY FULL;
           INSERT INTO keyless VALUES (1), (1);
           CREATE TABLE no_identity (n int); INSERT INTO no_identity VALUES (1)"""
    )
    to_kafka.wait_for(daemon, 3, NOTICE_S)
    db.execute("INSERT INTO keyless VALUES (2)", "UPDATE no_identity SET n = 2")
    records = to_kafka.wait_for(daemon, 4)
    assert changes(records) == [("t", None), ("r", {"n": 1}), ("r", {"n": 1}), ("c", {"n": 2})]
    assert published(db) == ["keyless", "t"]
    assert "REPLICA IDENTITY" in daemon.log

    assert_refused(to_kafka.command("backfill", "public.keyless"), "no key", code=2)
    assert [entry["table"] for entry in verify(to_kafka)["tables"] if entry["skipped"]] == ["public.keyless"]


def test_a_table_that_leaves_the_configuration_leaves_the_publication(db, to_file):
    create(db, "t", 1)
    create(db, "leaving", 1)
    to_file.catch_up()
    assert published(db) == ["leaving", "t"]
    to_file.configure(tables={"exclude": ["public.leaving"]}).catch_up()
    assert published(db) == ["t"]


def test_a_table_taken_out_of_the_publication_is_put_back_and_repaired(db, name, to_kafka):
    create(db, "t", 3)
    to_kafka.catch_up()
    db.execute(f"ALTER PUBLICATION tailrace_{name} DROP TABLE t", "DELETE FROM t WHERE id = 1")
    to_kafka.catch_up()
    assert published(db) == ["t"]
    assert_mirrors(db, to_kafka)


def test_without_the_privilege_to_publish_the_sql_is_printed_and_the_others_flow(db, name, to_kafka):
    role = f"{name}_reader"
    db.admin(f"CREATE ROLE {role} LOGIN REPLICATION PASSWORD '{PASSWORD}'")
    db.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}")
    create(db, "t", 1)
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
    daemon = to_kafka.configure(source={"user": role}).stream()
    create(db, "later", 3)
    fix = daemon.wait_until(
        lambda: re.search(r"ALTER PUBLICATION .*?later.*?(;|$)", daemon.log, re.MULTILINE),
        "the SQL",
        NOTICE_S,
    )
    db.execute("UPDATE t SET v = 'new'", "UPDATE later SET v = 'new' WHERE id = 1")
    await_mirror(db, to_kafka, daemon, "t")

    db.execute(fix[0])
    await_mirror(db, to_kafka, daemon, "later")
