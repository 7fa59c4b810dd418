"""Privileges and server settings, and what `check` says of them. A fix in SQL must work as printed."""

import re

import pytest

from harness.postgres import postgres_server
from harness.postgres_login import PASSWORD
from harness.system import ROOT
from support import assert_refused, faults, finding_about, ids


@pytest.fixture
def role(db, t, name, to_file):
    """The pipeline logs in with the least that it needs, given that the owner made the publication."""
    role = f"{name}_reader"
    db.admin(f"CREATE ROLE {role} LOGIN REPLICATION PASSWORD '{PASSWORD}'")
    db.execute(f"GRANT SELECT ON t TO {role}", f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
    db.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    to_file.configure(source={"user": role}, tables={"include": ["public.t"]})
    return role


def apply_fix(db, finding):
    statement = re.search(r"\b(ALTER|GRANT|CREATE) [A-Z].*?(;|$)", finding.fix)
    assert statement, finding
    db.admin(statement[0])


def assert_captures(db, pipeline):
    assert not faults(pipeline)
    pipeline.catch_up()
    db.execute("INSERT INTO t VALUES (3, 'c')")
    pipeline.catch_up()
    assert ids(pipeline.sink.records()) == [("r", 1), ("r", 2), ("c", 3)]


@pytest.mark.core
def test_replication_and_select_are_enough(db, role, to_file):
    db.admin(f"ALTER ROLE {role} SET default_transaction_read_only = on")
    assert_captures(db, to_file)
    assert to_file.status()["state"] == "streaming"
    to_file.command("drop", "--yes").succeed()


@pytest.mark.parametrize(
    ("revoke", "word"),
    [
        ("ALTER ROLE {role} NOREPLICATION", "REPLICATION"),
        ("REVOKE SELECT ON t FROM {role}", "GRANT SELECT"),
        ("ALTER SCHEMA public OWNER TO app; REVOKE USAGE ON SCHEMA public FROM public", "GRANT USAGE"),
        ("DROP PUBLICATION tailrace_{name}", "CREATE PUBLICATION"),
        ("ALTER PUBLICATION tailrace_{name} DROP TABLE t", "ALTER PUBLICATION"),
        ("ALTER PUBLICATION tailrace_{name} SET (publish = 'insert')", "ALTER PUBLICATION"),
        ("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON t USING (id = 1)", "BYPASSRLS"),
    ],
    ids=["replication", "select", "usage", "no publication", "unpublished", "inserts only", "row security"],
)
def test_what_is_missing_is_reported_with_its_fix(db, name, role, to_file, revoke, word):
    db.admin(revoke.format(role=role, name=name))
    finding = finding_about(to_file, "problem", word)
    assert_refused(to_file.start(), word)
    assert not to_file.sink.records()
    apply_fix(db, finding)
    assert_captures(db, to_file)


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize("heading", ["With the owner's rights", "With rights only to read"])
def test_a_documented_role_needs_no_step_for_a_new_table(db, name, t, to_file, heading):
    if db.server.version < 14 and "only to read" in heading:
        pytest.skip("pg_read_all_data came with version 14")
    page = (ROOT / "docs/postgres.md").read_text()
    script = page.partition(f"### {heading}")[2].partition("```sql")[2].partition("```")[0]
    role = f"{name}_cdc"
    db.admin(script.replace("cdc", role).replace("shop", name).replace("'...'", f"'{PASSWORD}'"))
    daemon = to_file.configure(source={"user": role}).stream()
    assert not faults(to_file)
    db.execute(
        "CREATE SCHEMA later; CREATE TABLE later.n (id int PRIMARY KEY); INSERT INTO later.n VALUES (1)",
        "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id)",
        "CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0); INSERT INTO p VALUES (1)",
    )

    def has(key):
        return {r.table for r in to_file.sink.records() if r.key == {"id": key}} == {"n", "p"}

    daemon.wait_until(lambda: has(1), "the new tables' rows", interval_s=0.1)
    db.execute("UPDATE later.n SET id = 2", "UPDATE p SET id = 2")
    daemon.wait_until(lambda: has(2), "their updates")
    assert not faults(to_file)


def test_every_step_that_a_new_table_needs_is_printed_at_once(db, role, to_file):
    to_file.configure(tables={"include": ["*.*"]}).catch_up()
    db.execute("CREATE SCHEMA s; CREATE TABLE s.n (id int PRIMARY KEY); INSERT INTO s.n VALUES (1)")
    db.admin(finding_about(to_file, "warning", "s.n is left out").fix)
    assert not faults(to_file)
    to_file.catch_up()
    assert ids(to_file.sink.records("n")) == [("r", 1)]


def test_the_roles_timeouts_do_not_end_a_snapshot(db, role, to_file):
    db.execute(f"INSERT INTO t SELECT n, 'v' FROM {db.series(3, 200_000)}")
    for setting in ("statement_timeout", "idle_in_transaction_session_timeout"):
        db.admin(f"ALTER ROLE {role} SET {setting} = '100ms'")
    to_file.configure(snapshot={"workers": 1}).catch_up()
    assert len({record.event["source"]["lsn"] for record in to_file.sink.scan()}) == 1
    assert to_file.sink.mark() == 200_000


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"wal_level": "replica"}, "wal_level"),
        ({"max_replication_slots": 1}, "max_replication_slots"),
        ({"max_wal_senders": 0}, "max_wal_senders"),
        pytest.param(
            {"synchronous_standby_names": "*", "synchronous_commit": "local"},
            "synchronous_standby_names",
            marks=pytest.mark.long,  # A start first waits for the setting to change.
        ),
    ],
    ids=["wal_level", "no free slot", "no sender", "any standby"],
)
def test_a_wrong_server_setting_is_reported(server, name, make_pipeline, options, word):
    with postgres_server(str(server.version), options) as own, own.database(name) as db:
        db.execute(
            "CREATE TABLE t (id int PRIMARY KEY)", "SELECT pg_create_physical_replication_slot('taken')"
        )
        pipeline = make_pipeline("file", db)
        assert word in finding_about(pipeline, "problem", word).fix
        assert_refused(pipeline.start(), word)


def test_a_missing_database_is_reported(to_file):
    finding_about(to_file.configure(source={"database": "nowhere"}), "problem", "nowhere")
    assert_refused(to_file.start(), "nowhere")


def test_a_named_table_that_does_not_exist_is_reported(t, to_file):
    to_file.configure(tables={"include": ["public.t", "public.typo"]})
    assert [finding for finding in faults(to_file) if "public.typo" in finding.text]
