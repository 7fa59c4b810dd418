"""Migrations that neither the catalog nor the log shows alone."""

import pytest

from mirror import NOTICE_S, compacted, ops_by_key, verify

MODES = ["stopped", "running"]


def behind(pipeline):
    return {entry["table"]: entry["fix"] for entry in pipeline.status()["troubles"]}


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize("mode", MODES)
def test_a_truncate_leaves_no_keyless_table_behind_but_an_unlogged_write_does(db, name, to_kafka, mode):
    for table in ("a", "b", "unlogged", "granted", "loaded"):
        db.execute(f"CREATE TABLE {table} (n int)", f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    db.admin(f"CREATE PUBLICATION tailrace_{name} FOR ALL TABLES")
    daemon = to_kafka.stream()
    if mode == "stopped":
        daemon.stop()
    unlogged = "ALTER TABLE {0} SET UNLOGGED; INSERT INTO {0} VALUES (7); ALTER TABLE {0} SET LOGGED"
    db.execute("TRUNCATE a", "INSERT INTO a VALUES (1)", "TRUNCATE a, b", unlogged.format("unlogged"))
    db.execute("TRUNCATE granted", unlogged.format("granted"), "GRANT SELECT ON granted TO PUBLIC")
    db.execute(f"TRUNCATE loaded; {unlogged.format('loaded')}")
    expected = {"public.unlogged", "public.granted", "public.loaded"}
    if mode == "stopped":
        to_kafka.catch_up()
    else:
        daemon.wait_until(lambda: behind(to_kafka).keys() == expected, "a look at the catalog", NOTICE_S, 0.5)
        daemon.stop()
    fixes = behind(to_kafka)
    assert fixes.keys() == expected

    assert "`tailrace backfill FILE public.loaded`" in fixes["public.loaded"]
    db.execute("INSERT INTO a VALUES (2)")
    to_kafka.command("backfill", "public.loaded").succeed()
    to_kafka.catch_up()
    assert behind(to_kafka).keys() == expected - {"public.loaded"}
    assert [(r.op, r.after) for r in to_kafka.sink.records("loaded")][-2:] == [("t", None), ("r", {"n": 7})]
    assert [record.op for record in to_kafka.sink.records("a")] == ["t", "c", "t", "c"]


@pytest.mark.long
@pytest.mark.parametrize("mode", MODES)
def test_a_column_that_had_a_name_only_between_two_looks_leaves_no_stale_value(db, to_kafka, mode):
    renamed = ["ALTER TABLE {} RENAME v TO x", "UPDATE {} SET x = 5"]
    first_steps = {
        "later": renamed,
        "at_once": renamed,
        "last": ["ALTER TABLE {} RENAME w TO x", "UPDATE {} SET x = 5"],
        "moved": ["ALTER TABLE {} ADD x int", "UPDATE {} SET x = 5"],
        "harmless": ["ALTER TABLE {} DROP w", "ALTER TABLE {} ADD x int", "UPDATE {} SET x = 5"],
    }
    for table in first_steps:
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, v int, w int)")
        db.execute(f"INSERT INTO {table} VALUES (1, 1, 1)")
    daemon = to_kafka.stream()

    def settle(marker):
        """Returns once a look at the catalog has seen all that was done so far."""
        if mode == "stopped":
            to_kafka.catch_up()
            return
        db.execute(f"CREATE TABLE {marker} (id int PRIMARY KEY)")
        daemon.wait_for_log(f"public.{marker} is new")
        daemon.wait_until(lambda: not any(t.get("jobs") for t in to_kafka.status()["tables"]), "the repairs")

    if mode == "stopped":
        daemon.stop()
    for table, steps in first_steps.items():
        db.execute(*(step.format(table) for step in steps))
    if mode == "running":
        to_kafka.wait_for(daemon, 2 * len(first_steps))
    db.execute(*(f"ALTER TABLE {table} DROP x" for table in ("later", "at_once", "last")))
    db.execute(*(f"ALTER TABLE {table} ADD x int" for table in ("at_once", "last")))
    db.execute("ALTER TABLE moved RENAME x TO y")
    settle("first")
    db.execute("ALTER TABLE later ADD x int")
    settle("second")

    for table in ("later", "at_once", "last"):
        assert to_kafka.sink.records(table)[-1].after.get("x") is None, table
    assert to_kafka.sink.records("moved")[-1].after["y"] == 5
    assert not any("harmless will be repaired" in process.log for process in to_kafka.processes)


@pytest.mark.long
def test_a_name_that_one_transaction_passes_on_leaves_no_stale_value(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, w int)", "INSERT INTO t VALUES (1, 1)")
    to_kafka.catch_up()
    db.execute(
        "ALTER TABLE t RENAME w TO x; UPDATE t SET x = 5; ALTER TABLE t DROP x; ALTER TABLE t ADD x int"
    )
    to_kafka.catch_up()
    assert [record.after.get("x") for record in to_kafka.sink.records("t")][1:] == [5, None]


@pytest.mark.core
def test_no_row_is_deleted_with_another_that_shared_its_key_in_the_backlog(db, t, to_kafka):
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL", f"INSERT INTO t SELECT n, 'old' FROM {db.series(1, 5)}")
    to_kafka.catch_up()
    db.execute("DELETE FROM t WHERE id = 5", "ALTER TABLE t DROP CONSTRAINT t_pkey")
    db.execute("INSERT INTO t VALUES (1, 'twin'), (2, 'twin'), (3, 'twin'), (6, 'brief')")
    db.execute(
        "DELETE FROM t WHERE id = 1 AND v = 'twin' OR id = 2 AND v = 'old' OR id = 6",
        "UPDATE t SET id = 7 WHERE id = 3 AND v = 'twin'",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
    )
    db.execute("DELETE FROM t WHERE id = 4", "INSERT INTO t VALUES (4, 'back')")
    to_kafka.catch_up()

    records = to_kafka.sink.records()
    assert {key for key, ops in ops_by_key(records).items() if "d" in ops} == {4, 5, 6}
    assert compacted(records) == {1: "old", 2: "twin", 3: "old", 4: "back", 7: "twin"}
    verify(to_kafka)
