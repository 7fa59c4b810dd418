"""Foreign-key actions, which InnoDB carries out without a trace in the binary log."""

import pytest

from mirror import await_rows, compacted, create, ops_by_key, table_rows

long = pytest.mark.long

REPAIRED = "a foreign key may have changed its rows"


def create_child(db, table, parent, actions, column="id"):
    """Its rows 1 to 3 refer to the parent's rows 1 to 3."""
    db.execute(
        f"""CREATE TABLE {table} (id int PRIMARY KEY, v int UNIQUE,
            CONSTRAINT {table}_key FOREIGN KEY (v) REFERENCES {parent} ({column}) {actions})""",
        f"INSERT INTO {table} VALUES (1, 1), (2, 2), (3, 3)",
    )


def await_children(db, pipeline, daemon, *tables):
    for table in tables:
        await_rows(pipeline, daemon, table, table_rows(db, table), timeout_s=20)


@pytest.mark.core
@pytest.mark.parametrize(
    "how", ["running", *(pytest.param(how, marks=long) for how in ("stopped", "killed"))]
)
def test_children_follow_a_parent_that_is_not_captured(db, to_kafka, how):
    create(db, "p", 3)
    create_child(db, "child", "p", "ON DELETE CASCADE ON UPDATE CASCADE")
    create_child(db, "middle", "p", "ON DELETE CASCADE")
    db.execute("DELETE FROM middle WHERE id = 2")
    db.execute(
        """CREATE TABLE below (id int PRIMARY KEY, v int,
           FOREIGN KEY (v) REFERENCES middle (id) ON DELETE SET NULL)""",
        "INSERT INTO below VALUES (1, 1), (3, 3)",
    )
    create_child(db, "grandchild", "child", "ON DELETE SET NULL ON UPDATE CASCADE", column="v")
    daemon = to_kafka.configure(tables={"exclude": ["*.p", "*.middle"]}).stream()
    await_children(db, to_kafka, daemon, "child")
    if how == "stopped":
        daemon.stop()
    db.execute("DELETE FROM p WHERE id = 1", "UPDATE p SET id = 4 WHERE id = 2")
    if how == "killed":
        daemon.crash()
    if how != "running":
        daemon = to_kafka.start()
    await_children(db, to_kafka, daemon, "child", "below", "grandchild")
    assert compacted(to_kafka.sink.records("grandchild")) == {1: None, 2: 4, 3: 3}
    assert ops_by_key(to_kafka.sink.records("child"))[3] == ["r"]


@pytest.mark.core
def test_only_a_change_that_can_cascade_orders_a_repair(server, db, to_kafka):
    create(db, "p", 9)
    create(db, "q", 9)
    create_child(db, "child", "p", "ON DELETE CASCADE ON UPDATE CASCADE")
    create_child(db, "restricted", "q", "")
    daemon = to_kafka.stream()
    db.execute(
        "INSERT INTO p VALUES (10, 'a')",
        "UPDATE p SET v = 'changed'",
        "DELETE FROM q WHERE id = 9",
        "DELETE FROM child WHERE id = 3",
        "SET foreign_key_checks = 0",
        "DELETE FROM p WHERE id = 9",
        "SET foreign_key_checks = 1",
        "INSERT INTO child VALUES (4, 4)",
    )
    await_children(db, to_kafka, daemon, "child")
    assert REPAIRED not in daemon.log
    db.execute("DELETE FROM p WHERE id = 1")
    await_children(db, to_kafka, daemon, "child")
    logs_cascades = not server.mariadb and server.installation.version >= (9, 6)
    assert daemon.log.count(REPAIRED) == (0 if logs_cascades else 1)


@long
@pytest.mark.parametrize(
    "later",
    [
        "ALTER TABLE child DROP FOREIGN KEY child_key",
        "RENAME TABLE p TO q",
        "ALTER TABLE p RENAME COLUMN id TO n",
    ],
    ids=["key dropped", "parent renamed", "column renamed"],
)
def test_a_cascade_in_the_backlog_counts_though_its_key_has_changed_since(db, to_kafka, later):
    create(db, "p", 3)
    create_child(db, "child", "p", "ON UPDATE CASCADE")
    to_kafka.configure(tables={"include": [f"{db.name}.child"]}).catch_up()
    db.execute("UPDATE p SET id = 4 WHERE id = 1", later)
    await_children(db, to_kafka, to_kafka.start(), "child")


@long
def test_a_key_that_is_added_while_streaming_cascades_within_its_own_table(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2)")
    daemon = to_kafka.stream()
    db.execute("ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES t (id) ON DELETE CASCADE")
    db.execute("DELETE FROM t WHERE id = 2")
    await_rows(to_kafka, daemon, "t", {1: None})


@long
@pytest.mark.parametrize("restarts", [False, True], ids=["running", "restarted"])
def test_an_xa_transaction_cascades_at_its_commit(db, t, to_kafka, restarts):
    create(db, "p", 3)
    create_child(db, "child", "p", "ON DELETE CASCADE")
    daemon = to_kafka.stream()
    with db.connect() as session:
        session.execute("XA START 'x'", "DELETE FROM p WHERE id = 1", "XA END 'x'", "XA PREPARE 'x'")
        try:
            db.execute("INSERT INTO t VALUES (1, 'a')")
            await_children(db, to_kafka, daemon, "t")
            if restarts:
                daemon.stop()
                daemon = to_kafka.stream()
        finally:
            session.execute("XA COMMIT 'x'")
    await_children(db, to_kafka, daemon, "child")


@long
def test_the_delete_of_a_system_versioned_parent_cascades(on_mariadb, db, to_kafka):
    db.execute(
        "CREATE TABLE p (id int PRIMARY KEY) WITH SYSTEM VERSIONING", "INSERT INTO p VALUES (1), (2), (3)"
    )
    create_child(db, "child", "p", "ON DELETE CASCADE")
    daemon = to_kafka.stream()
    db.execute("DELETE FROM p WHERE id = 1")
    await_rows(to_kafka, daemon, "child", {2: 2, 3: 3})


def test_a_table_that_came_and_went_unseen_is_cleared(db, t, to_kafka):
    to_kafka.configure(tables={"on_drop": "delete"}).catch_up()
    db.execute("CREATE TABLE a (id int PRIMARY KEY)", "INSERT INTO a VALUES (1)", "DROP TABLE a")
    to_kafka.catch_up()
    assert [record.op for record in to_kafka.sink.records("a")] == ["c", "d", "tombstone"]
