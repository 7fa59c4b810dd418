"""A role needs no grant on a column that a rule leaves out."""

import pytest

from harness.postgres_login import PASSWORD
from harness.topic_edits import forge
from mirror import assert_mirrors, await_mirror, differences, rereads, topic_of, verify
from support import faults, finding_about

LARGE = "v" * 9000
SECRET = "secret" * 1500


@pytest.fixture
def role(db, name, to_kafka):
    role = f"{name}_reader"
    db.admin(f"CREATE ROLE {role} LOGIN REPLICATION PASSWORD '{PASSWORD}'")
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text, password text NOT NULL)",
        "ALTER TABLE t ALTER v SET STORAGE EXTERNAL, ALTER password SET STORAGE EXTERNAL",
        f"INSERT INTO t VALUES (1, '{LARGE}', '{SECRET}'), (2, 'b', '{SECRET}')",
        f"GRANT SELECT (id, v) ON t TO {role}",
        f"CREATE PUBLICATION tailrace_{name} FOR TABLE t",
    )
    rule = {"match": "public.t", "exclude_columns": ["password"]}
    to_kafka.configure(source={"user": role}, tables={"include": ["public.t"], "rules": [rule]})
    return role


def test_every_kind_of_read_does_without_the_excluded_column(db, role, broker, to_kafka):
    assert not faults(to_kafka)
    daemon = to_kafka.stream()
    db.execute(
        f"INSERT INTO t VALUES (3, 'c', '{SECRET}')",
        "UPDATE t SET id = id WHERE id = 1",  # The log has neither large value.
        "UPDATE t SET v = 'new' WHERE id = 2",
    )
    await_mirror(db, to_kafka, daemon, "t")
    assert [record.op for record in to_kafka.sink.records() if record.key == {"id": 1}] == ["r", "u"]
    to_kafka.command("backfill", "public.t", "--wait").succeed()
    assert rereads(to_kafka) == [1, 2, 3]
    verify(to_kafka)

    forge(broker, topic_of(db, to_kafka), {"id": 1}, None)
    assert differences(verify(to_kafka, "--repair")) == {"t": (1, 0, 0)}
    assert_mirrors(db, to_kafka)
    assert all(set(record.after) == {"id", "v"} for record in to_kafka.sink.records() if record.value)


@pytest.mark.long
def test_the_grant_on_the_excluded_column_can_be_revoked_while_it_runs(db, role, to_kafka):
    db.execute(f"GRANT SELECT (password) ON t TO {role}")
    daemon = to_kafka.stream()
    db.execute("UPDATE t SET v = 'before' WHERE id = 2")
    await_mirror(db, to_kafka, daemon, "t")
    db.execute(f"REVOKE SELECT (password) ON t FROM {role}", "UPDATE t SET v = 'after' WHERE id = 2")
    await_mirror(db, to_kafka, daemon, "t")
    daemon.stop()


@pytest.mark.long
def test_no_grant_is_advised_for_an_excluded_column_that_was_renamed(db, role, to_kafka):
    daemon = to_kafka.stream()
    db.execute("ALTER TABLE t RENAME password TO pw", "UPDATE t SET v = 'new' WHERE id = 2")
    daemon.wait_for_log("public.t.pw is hidden")
    await_mirror(db, to_kafka, daemon, "t")
    daemon.stop()
    assert "GRANT" not in daemon.log
    assert not [finding for finding in faults(to_kafka) if "GRANT" in finding.fix]

    db.execute("ALTER TABLE t ADD added int")
    assert 'GRANT SELECT ("added") ON' in finding_about(to_kafka, "warning", "may not read").fix


@pytest.mark.long
def test_a_repair_waits_for_a_missing_grant(db, role, name, to_kafka):
    daemon = to_kafka.stream()
    db.execute(
        "ALTER TABLE t ADD w int DEFAULT 7",
        f"ALTER PUBLICATION tailrace_{name} DROP TABLE t",
        f"ALTER PUBLICATION tailrace_{name} ADD TABLE t",
    )
    daemon.wait_until(lambda: "the work on public.t waits" in daemon.log, "the repair to wait", 30, 0.1)
    db.execute(f"GRANT SELECT (w) ON t TO {role}")
    daemon.wait_until(lambda: sorted(rereads(to_kafka)) == [1, 2], "the repair", 30, 0.1)


@pytest.mark.long
def test_a_large_value_with_no_grant_is_only_its_tables_trouble(db, role, to_kafka):
    daemon = to_kafka.stream()
    db.execute(f"REVOKE SELECT (v) ON t FROM {role}", "UPDATE t SET id = id WHERE id = 1")
    db.execute("UPDATE t SET v = 'goes on' WHERE id = 2")
    *_, partial, later = to_kafka.wait_for(daemon, 4)
    assert partial.after["v"] == "__debezium_unavailable_value"
    assert partial.headers["__tailrace.unavailable"] == ["v"]
    assert later.after["v"] == "goes on"

    daemon.crash()
    grant = f'GRANT SELECT ("v") ON "public"."t" TO "{role}"'
    assert grant in to_kafka.status()["troubles"][0]["reason"]
    db.execute(grant)
    to_kafka.catch_up()
    assert_mirrors(db, to_kafka)
