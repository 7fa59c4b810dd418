"""Tables with no replica identity, captured through a publication of inserts."""

import re
import signal

import pytest

from harness.postgres_login import PASSWORD
from mirror import await_mirror
from support import assert_refused, check, faults, finding_about

RULES = {"rules": [{"match": "public.log*", "append_only": True}]}


@pytest.fixture
def log(db, t):
    db.execute("CREATE TABLE log (id int, v text)", "INSERT INTO log VALUES (1, 'a')")


def events(pipeline, table="log"):
    records = pipeline.sink.records(table, settled=False)
    return [(record.op, record.after and record.after["id"]) for record in records]


def rows(pipeline, table="log"):
    """What a consumer has, which empties its table at each truncate."""
    kept = []
    for op, row in events(pipeline, table):
        kept = [] if op == "t" else [*kept, row]
    return sorted(kept)


def await_ids(pipeline, daemon, expected, table="log"):
    daemon.wait_until(lambda: rows(pipeline, table) == expected, f"{expected} in {table}", 30, 0.1)


def publications(db):
    return dict(
        db.query(
            "SELECT p.pubname::text, array_remove(array_agg(tablename::text ORDER BY tablename), NULL)"
            " FROM pg_publication p LEFT JOIN pg_publication_tables USING (pubname) GROUP BY 1"
        )
    )


def assert_writable(db, table="log"):
    db.execute("BEGIN", f"UPDATE {table} SET v = 'x'", f"DELETE FROM {table}", "ROLLBACK")


@pytest.mark.core
def test_its_inserts_are_captured_and_no_write_fails(db, name, log, to_file):
    assert "append_only: true" in finding_about(to_file, "warning", "public.log is left out").fix
    to_file.configure(tables=RULES)
    finding_about(to_file, "ok", "public.log is append-only")
    to_file.catch_up()
    db.execute("INSERT INTO log VALUES (2, 'b')", "UPDATE log SET v = 'c'", "DELETE FROM log WHERE id = 1")
    db.execute("TRUNCATE log", "INSERT INTO log VALUES (3, 'd')")
    to_file.catch_up()
    assert events(to_file) == [("r", 1), ("c", 2), ("t", None), ("c", 3)]
    assert db.query("SELECT relreplident::text FROM pg_class WHERE relname = 'log'") == [("d",)]
    assert publications(db) == {f"tailrace_{name}": ["t"], f"tailrace_{name}_inserts": ["log"]}
    to_file.command("drop", "--yes").succeed()
    assert not publications(db)


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize(
    "kill", [None, "attach.saved kill 1", "attach.saved kill 2", "snapshot.opened kill 1"]
)
def test_a_pipeline_with_a_backlog_gains_one(db, log, to_file, kill):
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (1, 'older than the publication')", "INSERT INTO log VALUES (2, 'b')")
    to_file.configure(tables=RULES)
    if kill:
        assert to_file.start_armed(kill).wait() == -signal.SIGKILL
    db.execute("INSERT INTO t VALUES (2, 'b')", "INSERT INTO log VALUES (3, 'c')")
    assert "starting again" not in to_file.catch_up().log
    db.execute("INSERT INTO t VALUES (3, 'c')", "INSERT INTO log VALUES (4, 'd')")
    to_file.catch_up()
    assert events(to_file, "t") == [("c", 1), ("c", 2), ("c", 3)]
    assert rows(to_file) == [1, 2, 3, 4]
    assert events(to_file)[-1] == ("c", 4)


@pytest.mark.long
@pytest.mark.core
def test_it_alone_waits_for_a_transaction_that_is_older_than_its_publication(db, log, to_file):
    to_file.catch_up()
    with db.connect() as old:
        old.execute("BEGIN; INSERT INTO t VALUES (1, 'a'); INSERT INTO log VALUES (2, 'b')")
        daemon = to_file.configure(tables=RULES).stream()
        db.execute("INSERT INTO t VALUES (2, 'b')")
        await_ids(to_file, daemon, [2], "t")
        (trouble,) = to_file.status()["troubles"]
        assert "older than publication" in trouble["reason"]
        old.execute("COMMIT")
    await_ids(to_file, daemon, [1, 2])
    db.execute("INSERT INTO log VALUES (3, 'c')")
    await_ids(to_file, daemon, [1, 2, 3])
    assert events(to_file, "t") == [("c", 2), ("c", 1)]


@pytest.mark.long
@pytest.mark.core
def test_new_tables_new_partitions_and_a_new_key_are_followed(db, name, log, to_kafka):
    daemon = to_kafka.configure(tables=RULES).stream()
    db.execute(
        "CREATE TABLE logs (id int, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE logs_0 PARTITION OF logs FOR VALUES FROM (-10) TO (0)",
        "CREATE TABLE logs_1 PARTITION OF logs FOR VALUES FROM (0) TO (10)",
        "INSERT INTO logs VALUES (1, 'a')",
    )
    await_ids(to_kafka, daemon, [1], "logs")
    db.execute(
        "CREATE TABLE logs_2 PARTITION OF logs FOR VALUES FROM (10) TO (20)",
        "INSERT INTO logs VALUES (11, 'b')",
    )
    await_ids(to_kafka, daemon, [1, 11], "logs")
    assert_writable(db, "logs")
    db.execute("DROP TABLE logs_0", "TRUNCATE logs_1", "INSERT INTO logs VALUES (12, 'c')")

    db.execute("INSERT INTO log VALUES (2, 'b')", "UPDATE log SET v = 'unseen'")
    await_ids(to_kafka, daemon, [1, 2])
    db.execute("ALTER TABLE log ADD PRIMARY KEY (id)")
    moved = {f"tailrace_{name}": ["log", "t"], f"tailrace_{name}_inserts": ["logs"]}
    daemon.wait_until(lambda: publications(db) == moved, "the table to change publications", interval_s=0.1)
    db.execute("UPDATE log SET v = 'seen' WHERE id = 1")

    def keyed():
        records = to_kafka.sink.records("log", settled=False)
        return {record.key["id"]: record.after["v"] for record in records if record.key}

    daemon.wait_until(lambda: keyed() == {1: "seen", 2: "unseen"}, "the rows under their key", 30, 0.1)
    # The look at the catalog that found the key has seen the partitions go too.
    daemon.stop()
    to_kafka.catch_up()
    records = to_kafka.sink.records("logs")
    assert [record.after["id"] for record in records if record.after] == [1, 11, 12]
    assert "t" not in [record.op for record in records[1:]]


@pytest.mark.long
def test_a_table_with_a_unique_index_keeps_its_key_and_is_repaired(db, t, to_kafka):
    db.execute("CREATE TABLE log (id int NOT NULL UNIQUE, v text)", "INSERT INTO log VALUES (1, 'a')")
    daemon = to_kafka.configure(tables=RULES).stream()
    db.execute("INSERT INTO log VALUES (2, 'b')")
    await_mirror(db, to_kafka, daemon, "log")
    db.execute("UPDATE log SET v = 'unseen' WHERE id = 1")
    assert to_kafka.command("verify").wait() == 1
    to_kafka.command("verify", "--repair").wait()
    await_mirror(db, to_kafka, daemon, "log")


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize(
    "statement",
    ["DROP PUBLICATION {}", "ALTER PUBLICATION {} SET (publish = 'insert, update')"],
    ids=["dropped", "altered"],
)
def test_its_publication_is_restored_and_the_other_tables_lose_nothing(db, name, log, to_file, statement):
    daemon = to_file.configure(tables=RULES).stream()
    db.execute(statement.format(f"tailrace_{name}_inserts"))
    db.execute("INSERT INTO log VALUES (2, 'b')", "INSERT INTO t VALUES (1, 'a')")
    daemon.wait_until(lambda: ("r", 2) in events(to_file), "the table to be read again", 30, 0.1)
    db.execute("INSERT INTO log VALUES (3, 'c')")
    await_ids(to_file, daemon, [1, 2, 3])
    assert events(to_file, "t") == [("c", 1)]
    assert_writable(db)


@pytest.mark.long
def test_the_backlog_of_a_dropped_table_is_delivered_and_a_removed_rule_unpublishes(db, name, log, to_file):
    db.execute("CREATE TABLE log2 (id int, v text)")
    to_file.configure(tables=RULES).catch_up()
    db.execute("INSERT INTO log2 VALUES (1, 'a')", "DROP TABLE log2")
    to_file.catch_up()
    assert events(to_file, "log2") == [("c", 1)]
    to_file.configure(tables={"rules": None}).catch_up()
    assert publications(db)[f"tailrace_{name}_inserts"] == []
    assert [trouble["table"] for trouble in to_file.status()["troubles"]] == ["public.log"]


@pytest.mark.long
@pytest.mark.core
def test_an_owner_publishes_it_with_the_printed_statement(db, name, log, to_file):
    role = f"{name}_reader"
    db.admin(f"CREATE ROLE {role} LOGIN REPLICATION PASSWORD '{PASSWORD}'")
    db.execute(f"GRANT SELECT ON t, log TO {role}", f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
    daemon = to_file.configure(source={"user": role}, tables=RULES).stream()
    db.execute(finding_about(to_file, "warning", "public.log is left out").fix)
    await_ids(to_file, daemon, [1])
    db.execute("INSERT INTO log VALUES (2, 'b')")
    await_ids(to_file, daemon, [1, 2])
    assert_writable(db)
    daemon.stop()
    to_file.command("drop", "--yes").succeed()
    assert len(publications(db)) == 2


@pytest.mark.long
def test_an_owners_publication_of_inserts_serves_only_tables_with_the_rule(db, name, log, to_file):
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE t, log WITH (publish = 'insert, truncate')")
    assert_refused(to_file.start(), "append_only: true")
    to_file.configure(tables=RULES).catch_up()
    db.execute("INSERT INTO log VALUES (2, 'b')", "INSERT INTO t VALUES (1, 'a')")
    to_file.catch_up()
    assert [record.table for record in to_file.sink.records()] == ["log", "log"]
    (finding,) = faults(to_file)
    assert "public.t is left out" in finding.text
    assert "only inserts" in finding.text


@pytest.mark.long
def test_a_publication_of_that_name_with_another_use_is_refused(db, name, log, to_file):
    db.execute(f"CREATE PUBLICATION tailrace_{name}_inserts FOR TABLE t")
    assert_refused(to_file.configure(tables=RULES).start(), "must publish only inserts")


@pytest.mark.long
def test_stdout_leaves_no_publication_behind(db, log, to_file):
    daemon = to_file.configure(tables=RULES, sink={"type": "stdout", "path": None}).stream()
    db.execute("INSERT INTO log VALUES (2, 'b')")
    daemon.wait_until(lambda: re.findall(r'"op":"(.)"', daemon.stdout) == ["r", "c"], "both rows")
    daemon.stop()
    assert not publications(db)


@pytest.mark.long
def test_a_resync_and_a_rules_key_work_with_it(db, name, log, to_kafka):
    to_kafka.configure(tables={"rules": [{**RULES["rules"][0], "key": ["id"]}]})
    assert not [finding for finding in check(to_kafka) if finding.level == "problem"]
    to_kafka.catch_up()
    db.admin(f"SELECT pg_drop_replication_slot('tailrace_{name}')")
    db.execute("INSERT INTO log VALUES (2, 'b')")
    to_kafka.command("resync", "--yes").succeed()
    db.execute("INSERT INTO log VALUES (3, 'c')")
    to_kafka.catch_up()
    assert {record.key["id"] for record in to_kafka.sink.records("log") if record.key} == {1, 2, 3}


@pytest.mark.long
def test_a_condition_needs_no_replica_identity_and_a_first_read_can_be_skipped(db, log, to_file):
    to_file.catch_up()
    to_file.configure(tables={"rules": [{**RULES["rules"][0], "where": "v = 'x'", "snapshot": "never"}]})
    to_file.catch_up()
    db.execute("INSERT INTO log VALUES (2, 'x'), (3, 'y')")
    to_file.catch_up()
    assert events(to_file) == [("c", 2)]


def test_status_says_which_tables_have_only_their_inserts_captured(log, to_file):
    to_file.configure(tables=RULES).catch_up()
    tables = {table["table"]: table.get("inserts_only", False) for table in to_file.status()["tables"]}
    assert tables == {"public.log": True, "public.t": False}
    status = to_file.command("status")
    status.succeed()
    assert re.findall(r"inserts only +(\S+)", status.stdout) == ["public.log"]


@pytest.mark.long
def test_a_reload_adds_the_rule(db, log, to_file):
    daemon = to_file.stream()
    to_file.configure(tables=RULES).save()
    daemon.reload()
    await_ids(to_file, daemon, [1])
    db.execute("INSERT INTO log VALUES (2, 'b')")
    await_ids(to_file, daemon, [1, 2])


@pytest.mark.long
def test_an_outbox_with_no_key_is_never_read_again_unasked(db, name, to_kafka):
    db.execute(
        "CREATE TABLE log (id int, aggregatetype text, aggregateid text, payload text)"
        " PARTITION BY LIST (id)",
        "CREATE TABLE old PARTITION OF log FOR VALUES IN (1)",
        "CREATE TABLE rest PARTITION OF log DEFAULT",
        "INSERT INTO log SELECT n, 'order', 'a', 'x' FROM generate_series(1, 3) n",
    )
    rule = RULES["rules"][0] | {"outbox": {"topic": name + ".{1}"}}
    to_kafka.sink.decode = bytes.decode
    to_kafka.configure(tables={"rules": [rule]}, format={"key": {"encoding": "string"}}).catch_up()
    db.execute("DROP TABLE old", "INSERT INTO log VALUES (4, 'order', 'a', 'x')")
    to_kafka.catch_up()
    assert not to_kafka.status()["troubles"]
    db.execute(f"ALTER PUBLICATION tailrace_{name}_inserts DROP TABLE log")
    to_kafka.catch_up()
    assert [trouble["state"] for trouble in to_kafka.status()["troubles"]] == ["behind"]
    to_kafka.command("resync", "--yes").succeed()
    assert sorted(record.headers["id"] for record in to_kafka.sink.records("order")) == [1, 2, 3, 4]
