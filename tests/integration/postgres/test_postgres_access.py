"""Privileges and server settings, and what `check` says of them. A fix in SQL must work as printed."""

import re

import pytest

from harness.postgres import postgres_server
from harness.postgres_login import PASSWORD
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
