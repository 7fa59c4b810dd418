"""Going on from another tool's slot and publication. tests/compat does it with Debezium itself."""

import pytest

import mirror
from harness.topic_edits import forge


def adopt(db, pipeline, tables):
    db.execute(f"CREATE PUBLICATION theirs FOR TABLE {tables}")
    start = db.value(f"SELECT lsn::text FROM pg_create_logical_replication_slot('{db.name}', 'pgoutput')")
    pipeline.configure(source={"slot": db.name, "publication": "theirs", "start_from": start, "adopt": True})


@pytest.mark.parametrize("published", ["t", "t_1"])
def test_changes_that_were_logged_under_a_partition_reach_the_roots_topic(db, to_kafka, published):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE t_1 PARTITION OF t DEFAULT",
    )
    adopt(db, to_kafka, published)
    for n in (1, 2):
        db.execute(f"INSERT INTO t VALUES ({n}, 'a')")
        to_kafka.catch_up()
    assert mirror.ops_by_key(to_kafka.sink.records()) == {1: ["r"], 2: ["c"]}


def test_a_published_root_that_cannot_be_captured_is_dropped(db, t, to_kafka):
    db.execute(
        "CREATE TABLE keyless (id int) PARTITION BY RANGE (id)",
        "CREATE TABLE keyless_1 PARTITION OF keyless DEFAULT",
    )
    adopt(db, to_kafka, "t, keyless")
    to_kafka.catch_up()
    assert (
        db.value("SELECT string_agg(tablename, ',') FROM pg_publication_tables WHERE pubname = 'theirs'")
        == "t"
    )


def test_a_publication_with_other_tables_keeps_them(db, t, to_kafka):
    mirror.create(db, "other", 1)
    adopt(db, to_kafka, "t, other")
    to_kafka.configure(tables={"include": ["*.t"]}).catch_up()
    assert db.value("SELECT count(*) FROM pg_publication_tables WHERE pubname = 'theirs'") == 2


@pytest.mark.parametrize(("sent", "ops"), [("d", ["d", "c"]), ("c", ["c"])])
def test_the_create_of_a_changed_key_comes_unless_it_was_sent(db, broker, to_kafka, sent, ops):
    mirror.create(db, "t", 1)
    adopt(db, to_kafka, "t")
    xid = db.value("UPDATE t SET id = 2 RETURNING xmin::text::bigint")
    lsn = db.value(
        f"SELECT lsn::text FROM pg_logical_slot_peek_binary_changes('{db.name}', NULL, NULL,"
        " 'proto_version', '1', 'publication_names', 'theirs') WHERE get_byte(data, 0) = ascii('U')"
    )
    topic = mirror.topic_of(db, to_kafka)
    broker.create_topic(topic)
    forge(broker, topic, {"id": 2}, {"op": sent})  # A delete of it is from long before.
    forge(broker, topic, {"id": 1}, {"op": "d"})
    to_kafka.configure(source={"already_sent": {"transaction": xid, "at": lsn, "rows": 1}})
    to_kafka.configure(format={"tombstones": False}).catch_up()
    assert mirror.ops_by_key(to_kafka.sink.records()) == {1: ["d"], 2: ops}
