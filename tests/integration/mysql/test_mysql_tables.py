"""Schema changes, keys and names."""

import pytest

from mirror import await_mirror, await_rows, create
from support import changes, ids


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_each_row_has_the_columns_that_it_was_written_with(db, t, to_file, running):
    daemon = to_file.stream()
    if not running:
        daemon.stop()
    db.execute(
        "INSERT INTO t VALUES (1, 'a')",
        "ALTER TABLE t ADD w text AFTER id",
        "INSERT INTO t VALUES (2, 'w', 'b')",
        "ALTER TABLE t DROP v, CHANGE w n enum('w', 'é') CHARSET latin1 FIRST",
        "INSERT INTO t VALUES ('é', 3)",
    )
    assert changes(to_file.wait_for(daemon if running else to_file.start(), 3)) == [
        ("c", {"id": 1, "v": "a"}),
        ("c", {"id": 2, "w": "w", "v": "b"}),
        ("c", {"n": "é", "id": 3}),
    ]


def test_unusual_ddl_does_not_stop_the_pipeline(db, t, to_file):
    daemon = to_file.stream()
    db.execute("ALTER TABLE t DROP COLUMN v CASCADE", "INSERT INTO t VALUES (1)")
    assert changes(to_file.wait_for(daemon, 1)) == [("c", {"id": 1})]


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_the_swap_of_an_online_schema_change_repairs_the_table(db, t, to_file, running):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    daemon = to_file.configure(tables={"exclude": [r"/.*\._.*_(gho|ghc|del|new|old)/"]}).stream()
    to_file.wait_for(daemon, 1)
    if not running:
        daemon.stop()
    db.execute(
        "CREATE /* gh-ost */ TABLE _t_gho LIKE t",
        "ALTER /* gh-ost */ TABLE _t_gho ADD w int DEFAULT 5 AFTER id",
        "INSERT INTO t VALUES (2, 'b')",
        "INSERT /* gh-ost */ IGNORE INTO _t_gho (id, v) SELECT id, v FROM t",
        "RENAME /* gh-ost */ TABLE t TO _t_del, _t_gho TO t",
        "DROP /* gh-ost */ TABLE IF EXISTS _t_del",
        "UPDATE t SET w = 6 WHERE id = 1",
    )
    if running:
        to_file.wait_for(daemon, 3)
        daemon.stop()
    to_file.catch_up()
    records = to_file.sink.records()
    assert {record.table for record in records} == {"t"}
    repair = records[max(n for n, record in enumerate(records) if record.op == "t") + 1 :]
    assert {record.key["id"]: record.after for record in repair} == {
        1: {"id": 1, "w": 6, "v": "a"},
        2: {"id": 2, "w": 5, "v": "b"},
    }


def test_a_table_created_while_streaming_is_captured(db, t, to_file):
    daemon = to_file.stream()
    db.execute("CREATE TABLE u (id int PRIMARY KEY) SELECT 1 AS id", "INSERT INTO u VALUES (2)")
    assert ids(to_file.wait_for(daemon, 2)) == [("c", 1), ("c", 2)]


def test_a_unique_index_without_nulls_is_the_key_in_both_phases(db, to_file):
    db.execute("CREATE TABLE u (a int UNIQUE, b int NOT NULL, c int NOT NULL, UNIQUE (c, b))")
    for n in (1, 2):
        db.execute(f"INSERT INTO u VALUES (NULL, {n}, 7)")
        to_file.catch_up()
    assert [list(record.key.items()) for record in to_file.sink.records()] == [
        [("c", 7), ("b", n)] for n in (1, 2)
    ]


def test_a_unique_index_on_a_virtual_column_is_the_key_in_both_phases(on_mysql, db, to_file):
    db.execute("CREATE TABLE t (a int, k int AS (a + 1) VIRTUAL NOT NULL, UNIQUE (k))")
    for statement in (
        "INSERT INTO t (a) VALUES (1)",
        "INSERT INTO t (a) VALUES (2)",
        "DELETE FROM t WHERE a = 1",
    ):
        db.execute(statement)
        to_file.catch_up()
    keys = [(record.op, record.key["k"]) for record in to_file.sink.records()]
    assert keys == [("r", 2), ("c", 3), ("d", 2), ("tombstone", 2)]


@pytest.mark.long
def test_a_column_that_is_retyped_and_back_is_repaired_and_a_comment_is_not(db, to_kafka):
    create(db, "quiet", 1)
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v double)", "INSERT INTO t VALUES (1, 1.25)")
    daemon = to_kafka.stream()
    db.execute("ALTER TABLE quiet MODIFY v text COMMENT 'c', ADD w int, ADD KEY (w)", "OPTIMIZE TABLE quiet")
    db.execute("ALTER TABLE t MODIFY v int", "ALTER TABLE t MODIFY v double")
    await_rows(to_kafka, daemon, "t", {1: 1.0})
    assert "quiet will be repaired" not in daemon.log


@pytest.mark.long
def test_ddl_that_is_not_logged_is_noticed(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 7)")
    daemon = to_kafka.stream()
    db.execute("SET sql_log_bin = 0", "ALTER TABLE t MODIFY v text", "SET sql_log_bin = 1")
    await_mirror(db, to_kafka, daemon, "t")


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "column", "value"), [("MODIFY v text", "v", "x"), ("CHANGE v w int", "w", 8)]
)
def test_a_tables_first_change_may_follow_ddl_that_is_not_logged(db, to_file, change, column, value):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int)")
    daemon = to_file.stream()
    db.execute("SET sql_log_bin = 0", f"ALTER TABLE t {change}", "SET sql_log_bin = 1")
    db.execute(f"INSERT INTO t VALUES (1, '{value}')")
    assert to_file.wait_for(daemon, 1)[0].after == {"id": 1, column: value}


def test_odd_names_are_quoted_everywhere(db, to_file):
    table = "`Or``d'er é`"
    db.execute(f"CREATE TABLE {table} (`se lect` int PRIMARY KEY)", f"INSERT INTO {table} VALUES (1)")
    to_file.catch_up()
    db.execute(f"INSERT INTO {table} VALUES (2)", f"TRUNCATE /* all */ TABLE {db.name} . {table}")
    to_file.catch_up()
    records = to_file.sink.records()
    assert changes(records) == [("r", {"se lect": 1}), ("c", {"se lect": 2}), ("t", None)]
    assert {record.event["source"]["table"] for record in records} == {"Or`d'er é"}


def test_a_system_versioned_table_is_its_current_rows(on_mariadb, db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v text) WITH SYSTEM VERSIONING")
    db.execute("INSERT INTO t VALUES (1, 'a')", "UPDATE t SET v = 'b'")
    to_file.catch_up()
    db.execute("UPDATE t SET v = 'c'", "DELETE FROM t", "DELETE HISTORY FROM t")
    to_file.catch_up()
    rows = [("r", {"id": 1, "v": "b"}), ("u", {"id": 1, "v": "c"}), ("d", None), ("tombstone", None)]
    assert changes(to_file.sink.records()) == rows
