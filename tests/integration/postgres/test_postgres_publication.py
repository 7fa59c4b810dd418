"""The publication never makes the application's writes fail, and no lock holds it up."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from harness.postgres import postgres_server
from harness.system import wait_until
from mirror import NOTICE_S, await_mirror, create
from support import assert_refused, changes, faults, finding_about, ids
from tripwire import RESTART, behind_tripwire

GENERATED = "(id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED)"
WAITING = (
    "SELECT query FROM pg_stat_activity WHERE application_name = 'tailrace' AND wait_event_type = 'Lock'"
)


def published(db):
    return sorted(table for (table,) in db.query("SELECT prrelid::regclass::text FROM pg_publication_rel"))


def needs_version(server, version):
    if server.version < version:
        pytest.skip(f"{server.description} has no such publication")


def adopt(db, pipeline):
    db.execute("CREATE PUBLICATION theirs FOR TABLE t")
    start = db.value(f"SELECT lsn::text FROM pg_create_logical_replication_slot('{db.name}', 'pgoutput')")
    pipeline.configure(source={"slot": db.name, "publication": "theirs", "start_from": start, "adopt": True})


@pytest.mark.core
def test_an_adopted_publication_gets_generated_columns_before_a_table_that_needs_them(server, db, t, to_file):
    needs_version(server, 18)
    adopt(db, to_file)
    to_file.catch_up()
    db.execute(f"CREATE TABLE plain {GENERATED}", "INSERT INTO plain VALUES (1, 1)")
    to_file.catch_up()
    db.execute("UPDATE plain SET n = 2")
    to_file.catch_up()
    assert db.value("SELECT pubgencols FROM pg_publication") == "n"
    assert [record.after for record in to_file.sink.records()] == [{"id": 1, "n": 1}, {"id": 1, "n": 2}]

    db.execute(f"CREATE TABLE g {GENERATED}", "ALTER TABLE g REPLICA IDENTITY FULL")
    db.execute("INSERT INTO g VALUES (1, 1)")
    to_file.catch_up()
    db.execute("UPDATE g SET n = 3")
    to_file.catch_up()
    assert changes(to_file.sink.records("g"))[-1] == ("u", {"id": 1, "n": 3, "twice": 6})


@pytest.mark.core
def test_the_statement_that_check_gives_an_owner_keeps_updates_working(server, db, t, to_file):
    needs_version(server, 18)
    db.execute(f"CREATE TABLE g {GENERATED}", "ALTER TABLE g REPLICA IDENTITY FULL")
    db.execute("CREATE PUBLICATION p FOR TABLE t")
    db.execute(
        finding_about(to_file.configure(source={"publication": "p"}), "warning", "not in publication").fix
    )
    db.execute("UPDATE g SET n = 1")
    assert not faults(to_file)


@pytest.mark.core
@pytest.mark.parametrize(
    ("version", "identity", "member", "words"),
    [
        (15, "DEFAULT", "g WHERE (n = 1)", "row filter uses column n"),
        (15, "DEFAULT", "g (n)", "column list lacks id"),
        (15, "FULL", "g (id, n)", "is FULL"),
        (18, "FULL", "g", "generated columns"),
    ],
    ids=["row filter", "column list", "column list and full identity", "generated column"],
)
def test_an_owners_publication_that_makes_updates_fail_is_a_problem(
    server, db, to_file, version, identity, member, words
):
    needs_version(server, version)
    db.execute(f"CREATE TABLE g {GENERATED if version == 18 else '(id int PRIMARY KEY, n int)'}")
    db.execute(f"ALTER TABLE g REPLICA IDENTITY {identity}", f"CREATE PUBLICATION p FOR TABLE {member}")
    with pytest.raises(psycopg.errors.InvalidColumnReference):
        db.execute("UPDATE g SET n = 1")
    fix = finding_about(to_file.configure(source={"publication": "p"}), "problem", words).fix
    assert_refused(to_file.start(), words)
    db.execute(fix.rpartition(": ")[2], "UPDATE g SET n = 1")
    assert not faults(to_file)


def test_a_filter_that_fails_a_partitions_updates_does_not_stop_a_pipeline_that_has_run(server, db, to_file):
    needs_version(server, 15)
    db.execute(
        "CREATE TABLE p (id int PRIMARY KEY, store int) PARTITION BY RANGE (id)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10)",
        "ALTER TABLE p1 REPLICA IDENTITY FULL",
        "CREATE PUBLICATION p FOR TABLE p WHERE (store = 1) WITH (publish_via_partition_root)",
    )
    to_file.configure(source={"publication": "p"}).catch_up()
    db.execute("CREATE TABLE p2 PARTITION OF p DEFAULT", "INSERT INTO p VALUES (11, 1), (12, 2)")
    assert '"p2" REPLICA IDENTITY FULL' in finding_about(to_file, "problem", "row filter").fix
    assert "row filter" in to_file.catch_up().log
    assert ids(to_file.sink.records()) == [("c", 11)]


@pytest.mark.core
def test_the_tables_of_a_schemas_publication_are_captured_whole(server, db, t, to_file):
    needs_version(server, 15)
    db.execute("CREATE SCHEMA other", "CREATE TABLE other.u (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    db.admin("CREATE PUBLICATION p FOR TABLE t WHERE (id > 5), TABLES IN SCHEMA public")
    assert (
        "other.u" in finding_about(to_file.configure(source={"publication": "p"}), "warning", "not in").text
    )
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (2)")
    to_file.catch_up()
    assert ids(to_file.sink.records()) == [("r", 1), ("c", 2)]


@pytest.mark.core
def test_locked_tables_delay_neither_unpublishing_nor_other_new_tables(db, t, to_kafka):
    create(db, "keyed", 1)
    daemon = to_kafka.stream()
    with db.connect() as app:
        create(db, "a_locked", 2)
        app.execute("BEGIN; CREATE INDEX ON a_locked (v); LOCK TABLE t")
        create(db, "b_free", 2)
        db.execute("ALTER TABLE keyed DROP CONSTRAINT keyed_pkey")
        daemon.wait_until(lambda: "keyed" not in published(db), "the table to be unpublished", NOTICE_S)
        db.execute("UPDATE keyed SET v = 'new'")
        daemon.wait_for_log("public.b_free is new")
        assert "public.a_locked is new" not in daemon.log
        app.execute("UPDATE a_locked SET v = 'new'; COMMIT")
    await_mirror(db, to_kafka, daemon, "a_locked", "b_free")


@pytest.mark.long
def test_a_start_puts_off_a_locked_table_and_streams_the_others(db, t, to_kafka):
    to_kafka.catch_up()
    create(db, "locked", 2)
    with db.connect() as app:
        app.execute("BEGIN; CREATE INDEX ON locked (v)")
        daemon = to_kafka.start().wait_until_streaming(NOTICE_S)
        db.execute("INSERT INTO t VALUES (1, 'a')")
        await_mirror(db, to_kafka, daemon, "t")
        assert "public.locked is not captured yet" in daemon.log
        assert [entry["table"] for entry in to_kafka.status()["tables"]] == ["public.t"]
    await_mirror(db, to_kafka, daemon, "locked")


def test_a_named_table_that_lost_its_key_during_a_stop_is_unpublished(db, t, to_file):
    create(db, "keyed", 1)
    to_file.configure(tables={"include": ["public.t", "public.keyed"]}).catch_up()
    db.execute("ALTER TABLE keyed DROP CONSTRAINT keyed_pkey")
    finding_about(to_file, "problem", "public.keyed")
    assert "public.keyed is left out" in to_file.catch_up().log
    db.execute("UPDATE keyed SET v = 'new'")


@pytest.mark.long
def test_a_table_is_published_although_autovacuum_is_at_work_on_it(server, name, make_pipeline):
    with postgres_server(str(server.version), {"autovacuum_naptime": 1}) as own, own.database(name) as db:
        db.execute(
            """CREATE TABLE t (id int PRIMARY KEY, v text)
               WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)""",
            f"INSERT INTO t SELECT n, repeat('x', 1000) FROM {db.series(1, 10_000)}",
        )
        db.disconnect()
        busy = "SELECT FROM pg_locks WHERE relation = 't'::regclass AND mode = 'ShareUpdateExclusiveLock'"
        wait_until(lambda: db.query(busy), "autovacuum to begin")
        pipeline = make_pipeline("file", db)
        assert "not captured yet" not in pipeline.catch_up(30).log
        assert len(pipeline.sink.records()) == 10_000


@pytest.mark.core
def test_a_stop_leaves_no_statement_waiting(db, t, to_file):
    with db.connect() as app:
        app.execute("BEGIN; INSERT INTO t VALUES (1)")
        daemon = to_file.start()
        daemon.wait_until(lambda: db.query(WAITING), "the slot to wait for the transaction")
        daemon.stop()
        wait_until(lambda: not db.query(WAITING), "the statement to end", 5)


@pytest.mark.long
@pytest.mark.parametrize("publication", [None, "everything"])
def test_a_loop_of_ddl_under_writes_ends_no_run(db, t, to_kafka, rng, publication):
    if publication:
        db.admin("CREATE PUBLICATION everything FOR ALL TABLES")
    db.execute(*(f"CREATE TABLE steady{n} (id int PRIMARY KEY)" for n in range(10)))
    to_kafka.configure(source={"publication": publication}).catch_up()
    steps = [
        "CREATE TABLE {a} (id int PRIMARY KEY, v text)",
        "CREATE TABLE {a} (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE {a} PARTITION OF {b} DEFAULT",
        "DROP TABLE {a}",
        "ALTER TABLE {a} RENAME TO {b}",
        "ALTER TABLE {a} DROP CONSTRAINT {a}_pkey",
        "ALTER TABLE {a} ADD PRIMARY KEY (id)",
        "INSERT INTO {a} VALUES ({n}, 'a')",
        "UPDATE {a} SET v = 'v{n}'",
    ]
    done = threading.Event()

    def churn():
        with db.connect() as app:
            for n in itertools.takewhile(lambda _: not done.wait(0.003), itertools.count()):
                a, b = rng.sample([f"x{n}" for n in range(6)], 2)
                with suppress(psycopg.DatabaseError):
                    app.execute(rng.choice(steps).format(a=a, b=b, n=n))
                app.execute(f"INSERT INTO t VALUES ({n % 50}, 'v') ON CONFLICT (id) DO UPDATE SET v = 'v{n}'")

    with ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        try:
            for seconds in (1, 1, 1, 1, 1, 10):
                assert to_kafka.command("check").wait() == 0, to_kafka.processes[-1].stdout
                daemon = to_kafka.stream()
                done.wait(seconds)
                daemon.stop()
        finally:
            done.set()
    churning.result()
    await_mirror(db, to_kafka, to_kafka.stream(), "t")


@pytest.mark.long
def test_dropped_tables_are_forgotten_and_quiet_ones_are_not(db, t, to_file):
    db.admin("CREATE PUBLICATION everything FOR ALL TABLES")
    to_file.configure(source={"publication": "everything"}, tables={"include": ["public.t"]})
    daemon = to_file.command("run", "--verbose").wait_until_streaming()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    db.execute(
        ";".join(
            f"CREATE TABLE x{n} (n int); INSERT INTO x{n} VALUES (1); DROP TABLE x{n}" for n in range(300)
        )
    )
    daemon.wait_for_log("forgot 300 dropped table(s), and remembers 1")
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert ids(to_file.wait_for(daemon, 2)) == [("c", 1), ("c", 2)]


def lose_key(db, daemon):
    db.execute("ALTER TABLE keyed DROP CONSTRAINT keyed_pkey")
    daemon.wait_until(lambda: "keyed" not in published(db), "the table to be unpublished", NOTICE_S)
    db.execute("UPDATE keyed SET v = 'unpublished' WHERE id = 1", "DELETE FROM keyed WHERE id = 2")


@pytest.mark.long
def test_a_table_that_loses_its_key_is_unpublished_while_another_is_locked(db, to_kafka):
    create(db, "keyed", 3)
    db.execute(
        "CREATE TABLE big (id int PRIMARY KEY, n int, v text)",
        "ALTER TABLE big ALTER v SET STORAGE EXTERNAL",
        "INSERT INTO big VALUES (1, 1, repeat('x', 9000))",
    )
    daemon = to_kafka.stream()
    with db.connect() as app:
        app.execute("BEGIN; UPDATE big SET n = 2; COMMIT; BEGIN; LOCK TABLE big")
        create(db, "fresh", 1)
        daemon.wait_until(lambda: "fresh" in published(db), "the new table to be published", NOTICE_S)
        lose_key(db, daemon)
        db.execute("ALTER TABLE keyed ADD PRIMARY KEY (id)")
    await_mirror(db, to_kafka, daemon, "keyed", "fresh")


@pytest.mark.long
def test_a_table_that_loses_its_key_is_unpublished_while_the_slot_is_made(db, t, to_kafka):
    create(db, "keyed", 3)
    with db.connect() as app:
        app.execute("BEGIN; INSERT INTO t VALUES (1)")
        daemon = to_kafka.start()
        daemon.wait_until(lambda: db.query(WAITING), "the slot to wait for the transaction")
        lose_key(db, daemon)
        db.execute("ALTER TABLE keyed ADD PRIMARY KEY (id)")
    daemon.wait_until_streaming()
    db.execute("UPDATE keyed SET v = 'later' WHERE id = 3")
    await_mirror(db, to_kafka, daemon, "keyed")


@pytest.mark.long
def test_a_table_that_is_unpublished_during_the_snapshot_is_repaired(db, to_kafka):
    create(db, "keyed", 3)
    create(db, "slow", 3)
    with behind_tripwire(db, to_kafka) as proxy:
        proxy.arm(r"COPY \(.*slow")
        daemon = to_kafka.configure(source={"silence_timeout": 60}, snapshot={"workers": 2}).start()
        daemon.wait_until(lambda: proxy.trips and "% 3 rows" in daemon.log, "one table to be read")
        lose_key(db, daemon)
        assert "streaming from" not in daemon.log
        db.execute("ALTER TABLE keyed ADD PRIMARY KEY (id)")
        proxy.resume()
        await_mirror(db, to_kafka, daemon, "keyed", "slow")
        assert RESTART not in daemon.log
