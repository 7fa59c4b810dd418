"""What `where` and `skip_unchanged` need of a replica identity, and of large values."""

import pytest

import mirror
from support import assert_refused, faults, finding_about, ids

pytestmark = pytest.mark.long

LARGE = "q" * 9000


def rule(pipeline, **keys):
    return pipeline.configure(tables={"rules": [{"match": "*.t"} | keys]})


@pytest.fixture
def tenants(db):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text, tenant text NOT NULL, n int)",
        "ALTER TABLE t ALTER v SET STORAGE EXTERNAL, ALTER tenant SET STORAGE EXTERNAL",
        "INSERT INTO t VALUES (1, 'a', 'eu'), (2, 'a', 'eu'), (3, 'foreign', 'us')",
    )


@pytest.mark.parametrize("keys", [{"where": "tenant = 'eu'"}, {"skip_unchanged": True}])
def test_a_weak_identity_is_refused_with_the_statements_that_mend_it(db, to_file, keys):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, tenant text) PARTITION BY HASH (id)",
        'CREATE TABLE "T 0" PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0)',
        "CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
    )
    assert_refused(rule(to_file, **keys).start(), "REPLICA IDENTITY FULL;")
    db.execute(finding_about(to_file, "problem", "REPLICA IDENTITY FULL;").fix)
    assert not faults(to_file)


def test_an_index_is_identity_enough_and_no_large_value_is_read_back_from_another_tenant(
    db, tenants, to_file
):
    db.execute(
        "CREATE UNIQUE INDEX owned ON t (tenant, id)",
        "ALTER TABLE t REPLICA IDENTITY USING INDEX owned",
        f"UPDATE t SET v = '{LARGE}' WHERE id <= 2",
    )
    rule(to_file, where="tenant = 'eu'").catch_up()
    db.execute("UPDATE t SET n = 1", "UPDATE t SET tenant = 'us', v = 'foreign' WHERE id = 1")
    assert "repair" not in to_file.catch_up().log
    records = to_file.sink.records()
    assert mirror.ops_by_key(records) == {1: ["r", "u", "d", "tombstone"], 2: ["r", "u"]}
    assert mirror.compacted(records) == {2: LARGE}
    assert "foreign" not in repr(records)


def test_an_unchanged_large_value_is_judged_and_sent(db, tenants, to_file):
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL", f"UPDATE t SET v = '{LARGE}' WHERE id = 3")
    rule(to_file, where="v LIKE 'q%' AND n = 1", skip_unchanged=True).catch_up()
    db.execute("UPDATE t SET n = 1", "UPDATE t SET n = 1")
    to_file.catch_up()
    assert [(record.op, record.after["v"]) for record in to_file.sink.records()] == [("c", LARGE)]


def test_an_identity_that_is_weak_for_a_while_loses_no_change(db, tenants, to_kafka):
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    daemon = rule(to_kafka, where="tenant = 'eu'").stream()
    db.execute("ALTER TABLE t REPLICA IDENTITY DEFAULT", "UPDATE t SET tenant = 'us' WHERE id = 1")
    daemon.wait_until(lambda: "t is left out" in daemon.log, "the table to be left out", mirror.NOTICE_S)
    assert 'ALTER TABLE "public"."t" REPLICA IDENTITY FULL;' in daemon.log
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.await_rows(to_kafka, daemon, "t", {2: "a"})
    daemon.stop()

    db.execute(
        "ALTER TABLE t REPLICA IDENTITY DEFAULT",
        "DELETE FROM t WHERE id >= 2",
        "ALTER TABLE t REPLICA IDENTITY FULL",
    )
    to_kafka.catch_up()
    assert sorted(ids(to_kafka.sink.records("t"))) == [
        (op, n) for op in ("d", "r", "tombstone") for n in (1, 2)
    ]
