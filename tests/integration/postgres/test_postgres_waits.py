"""No table's lock holds up another table, and a wait that cannot be avoided names its cause."""

import pytest

from harness.postgres import PostgresDatabase
from harness.postgres_pair import alter_system, postgres_pair
from harness.system import wait_until
from mirror import await_mirror, await_rows, compacted, create
from support import assert_refused, finding_about

NEIGHBOUR_S = 5
PLACEHOLDER = "__debezium_unavailable_value"


def create_large(db, table, rows):
    db.execute(
        f"CREATE TABLE {table} (id int PRIMARY KEY, v text, n int)",
        f"ALTER TABLE {table} ALTER v SET STORAGE EXTERNAL",
        f"INSERT INTO {table} SELECT n, repeat('q', 3000), 0 FROM {db.series(1, rows)}",
    )


@pytest.mark.long
@pytest.mark.parametrize("is_killed", [False, True])
def test_large_values_of_locked_tables_go_out_as_placeholders_and_are_mended(db, t, to_kafka, is_killed):
    tables = [f"large{n}" for n in range(4)]
    for table in tables:
        create_large(db, table, 100)
    to_kafka.catch_up()
    db.execute(*(f"UPDATE {table} SET n = 1" for table in tables), "INSERT INTO t VALUES (1, 'a')")
    with db.connect() as app:
        app.execute(f"BEGIN; LOCK TABLE {', '.join(tables)}")
        daemon = to_kafka.stream()
        await_rows(to_kafka, daemon, "t", {1: "a"}, NEIGHBOUR_S)
        assert set(compacted(to_kafka.sink.records("large3", settled=False)).values()) == {PLACEHOLDER}
        if is_killed:
            daemon.crash()
    await_mirror(db, to_kafka, to_kafka.stream() if is_killed else daemon, *tables)


@pytest.mark.long
def test_a_large_value_that_row_security_hides_is_mended_once_it_can_be_read(db, t, to_kafka):
    create_large(db, "large", 1)
    daemon = to_kafka.stream()
    db.execute(
        "UPDATE large SET n = 1; ALTER TABLE large ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "INSERT INTO t VALUES (1, 'a')",
    )
    await_rows(to_kafka, daemon, "t", {1: "a"}, NEIGHBOUR_S)
    db.execute("ALTER TABLE large DISABLE ROW LEVEL SECURITY")
    await_rows(to_kafka, daemon, "large", {1: "q" * 3000}, 60)


@pytest.mark.long
@pytest.mark.parametrize("tables", ["ALL TABLES", "TABLE t, locked WHERE (id > 0)"])
def test_a_locked_table_holds_up_neither_a_restart_nor_another_tables_repair(server, db, to_kafka, tables):
    if "WHERE" in tables and server.version < 15:
        pytest.skip("publications filter from PostgreSQL 15 on")
    create(db, "t", 1)
    create(db, "locked", 1)
    db.admin(f"CREATE PUBLICATION p FOR {tables}")
    to_kafka.configure(source={"publication": "p"}, tables={"include": ["public.t"]}).catch_up()
    with db.connect() as app:
        app.execute("BEGIN; UPDATE locked SET v = 'new'; LOCK TABLE locked")
        db.execute("INSERT INTO t VALUES (2, 'a')")
        daemon = to_kafka.start()
        await_rows(to_kafka, daemon, "t", {1: "old", 2: "a"}, NEIGHBOUR_S)
        db.execute("ALTER TABLE t ALTER v TYPE text USING upper(v)")
        await_mirror(db, to_kafka, daemon, "t")


def catalog_rows_read(db):
    """A session reports what it has read when it ends."""
    others = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    db.disconnect()
    wait_until(lambda: not db.query(others), "the other sessions to end")
    return db.value("SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_sys_tables")


@pytest.mark.long
def test_a_row_into_each_of_many_partitions_costs_the_catalog_little(db, to_file):
    count = 1000
    db.execute("CREATE TABLE p (id int PRIMARY KEY, n int) PARTITION BY LIST (id)")
    db.execute(*(f"CREATE TABLE p{n} PARTITION OF p FOR VALUES IN ({n})" for n in range(count)))
    to_file.catch_up()
    db.execute(*(f"INSERT INTO p VALUES ({n}, 0)" for n in range(count)), "ANALYZE p", "UPDATE p SET n = 1")
    before = catalog_rows_read(db)
    to_file.catch_up()
    assert [record.op for record in to_file.sink.records()] == ["c"] * count + ["u"] * count
    assert catalog_rows_read(db) - before < count * count


def test_a_slot_that_waits_for_a_transaction_names_it(db, t, to_file):
    with db.connect() as app:
        app.execute("BEGIN; INSERT INTO t VALUES (1)")
        daemon = to_file.start()
        blocker = f"process {app.info.backend_pid}, of role app in database {db.name}, open for "
        daemon.wait_for_log(blocker)
        status = to_file.command("status")
        status.succeed()
        assert blocker in status.stdout
    daemon.wait_until_streaming()


@pytest.mark.long
@pytest.mark.core
def test_a_standby_without_feedback_is_refused_and_blamed_for_a_lost_slot(server, name, make_pipeline):
    if server.version < 16:
        pytest.skip("a standby decodes from PostgreSQL 16 on")
    with postgres_pair(str(server.version)) as pair, pair.database(name) as db:
        db.execute("CREATE TABLE t (id int PRIMARY KEY)", f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
        pair.wait_for_replay()
        pipeline = make_pipeline("file", PostgresDatabase(pair.standby, name))
        alter_system(pair.standby, hot_standby_feedback="off")
        pair.standby.admin(*finding_about(pipeline, "problem", "hot_standby_feedback").fix.split("; "))
        alter_system(pair.standby, hot_standby_feedback="on")
        daemon = pipeline.start()

        def streaming():  # A standby can make a slot only at such a record.
            pair.primary.admin("SELECT pg_log_standby_snapshot()")
            return daemon.streaming

        daemon.wait_until(streaming, "streaming to begin", interval_s=0.2)
        daemon.stop()
        alter_system(pair.standby, hot_standby_feedback="off")

        def is_lost():
            db.admin("CREATE TABLE brief ()", "DROP TABLE brief", "VACUUM pg_class")
            with pair.standby.connect() as session:
                return session.execute("SELECT FROM pg_replication_slots WHERE conflicting").fetchall()

        wait_until(is_lost, "the slot to be invalidated", interval_s=0.2)
        refused = pipeline.start()
        assert_refused(refused, "needs hot_standby_feedback = on", "resync")
        assert "max_slot_wal_keep_size" not in refused.log
