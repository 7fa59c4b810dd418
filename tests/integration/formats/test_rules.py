"""tables.rules and topics.routes: what reaches which topic, and what reaches none."""

import hashlib
import hmac

import pytest

import mirror
from harness.kafka_sink import KafkaSink
from harness.topic_edits import forge
from support import assert_refused, changes, finding_about

MASK_KEY = "a key of sixteen bytes"


def rule(pipeline, **keys):
    return pipeline.configure(tables={"mask_key": MASK_KEY, "rules": [{"match": "*.t"} | keys]})


def hashed(text):
    return hmac.new(MASK_KEY.encode(), text.encode(), hashlib.sha256).hexdigest()


def log_old_rows(db):
    if db.settings()["type"] == "postgres":
        db.execute("ALTER TABLE t REPLICA IDENTITY FULL")


def test_columns_are_left_out_and_masked_alike_in_both_phases(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, a text, b text, c varchar(9), d int, e text)")
    rule(to_kafka, exclude_columns=["e"], mask={"a": "hash", "b": "redact", "c": "truncate 2", "d": "hash"})
    for n in (1, 2):
        db.execute(f"INSERT INTO t VALUES ({n}, 'x', 'y', 'éèe', 7, 'z')")
        to_kafka.catch_up()
    row = {"a": hashed("x"), "b": "********", "c": "éè", "d": hashed("7")}
    assert changes(to_kafka.sink.records()) == [("r", {"id": 1} | row), ("c", {"id": 2} | row)]


def test_a_later_rule_wins_and_include_columns_keeps_new_ones_out(db, t, to_file):
    rules = [{"match": "*.*", "topic": "first"}, {"match": "*.t", "topic": "crm.{table}"}]
    to_file.configure(tables={"rules": [*rules, {"match": "*.t", "include_columns": ["id", "v"]}]}).catch_up()
    db.execute("ALTER TABLE t ADD n int", "INSERT INTO t VALUES (1, 'a', 2)")
    to_file.catch_up()
    assert [(r.topic, r.after) for r in to_file.sink.records()] == [("crm.t", {"id": 1, "v": "a"})]


def test_a_hidden_value_appears_nowhere(db, broker, to_kafka):
    db.execute("CREATE TABLE t (id varchar(40) PRIMARY KEY, pin text, phone text, v text)")
    log_old_rows(db)
    db.execute(*(f"INSERT INTO t VALUES ('secret-{n}', 'secret', 'secret', 'a')" for n in range(50)))
    rule(to_kafka, exclude_columns=["pin"], mask={"id": "hash", "phone": "redact"})
    to_kafka.configure(sink={"on_bad_record": "dead-letter", "topic_config": {"max.message.bytes": 20_000}})
    daemon = to_kafka.configure(format={"schemas": True}, backfill={"rows_per_second": 100}).stream()
    db.execute(
        "UPDATE t SET id = 'secret-moved', pin = 'secret too' WHERE id = 'secret-1'",
        "UPDATE t SET v = repeat('x', 30000) WHERE id = 'secret-2'",
        "DELETE FROM t WHERE id IN ('secret-2', 'secret-3')",
    )
    to_kafka.command("backfill", mirror.qualified(db), "--wait").succeed()
    last = [record for record in to_kafka.sink.records("t") if record.value][-1]
    forge(broker, last.topic, last.key_bytes, None)
    assert mirror.differences(mirror.verify(to_kafka, code=1)) == {"t": (1, 0, 0)}
    mirror.verify(to_kafka, "--repair")
    mirror.verify(to_kafka)
    to_kafka.status()
    daemon.stop()

    assert any("dead" in record.topic for record in to_kafka.sink.records())
    state = KafkaSink(broker, f"_tailrace.{to_kafka.name}")
    state.decode = bytes
    everything = to_kafka.sink.records() + state.records()
    assert any(record.topic.startswith("_tailrace") for record in everything)
    for text in [*map(repr, everything), *(p.log + p.stdout for p in to_kafka.processes)]:
        assert "secret" not in text
        assert b"secret".hex() not in text.lower()


@pytest.mark.sourceless
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"exclude_columns": ["id"]}, "part of its key"),
        ({"mask": {"id": "redact"}}, "different keys would become one"),
        ({"key": ["nope"]}, "not among its columns"),
    ],
)
def test_a_rule_that_does_not_fit_its_table_is_refused(t, to_file, keys, words):
    assert_refused(rule(to_file, **keys).start(), words)
    finding_about(to_file, "problem", words)


def test_a_key_that_a_delete_would_not_carry_is_refused(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v varchar(9))")
    rule(to_kafka, key=["v"])
    if db.settings()["type"] == "postgres":
        assert_refused(to_kafka.start(), "a delete does not carry", "REPLICA IDENTITY FULL")
    log_old_rows(db)
    to_kafka.catch_up()
    db.execute("INSERT INTO t VALUES (1, 'k')", "UPDATE t SET v = 'l'", "DELETE FROM t")
    to_kafka.catch_up()
    assert [(record.op, record.key["v"]) for record in to_kafka.sink.records()] == [
        (op, key) for key in "kl" for op in ("c", "d", "tombstone")
    ]


@pytest.mark.sourceless
def test_another_mask_key_is_a_changed_key(db, to_kafka):
    mirror.create(db, "t", 3)
    rule(to_kafka, mask={"id": "hash"}).catch_up()
    db.execute("UPDATE t SET v = 'new' WHERE id = 1")
    assert_refused(to_kafka.configure(tables={"mask_key": MASK_KEY[::-1]}).start(), "key of", "resync")
    to_kafka.command("resync", "--yes").succeed()
    live = mirror.compacted(to_kafka.sink.records())
    assert len(live) == 3
    assert hashed("1") not in live


def test_shards_share_a_topic_and_a_truncate_deletes_the_keys_of_one(db, to_kafka):
    for table in ("t1", "t2"):
        mirror.create(db, table, 1, table)
    route = {"from": r"/(.*)\.t\d/", "to": "{1}.all", "key_field": "shard"}
    to_kafka.configure(topics={"routes": [route]}).catch_up()
    assert sorted((r.table, r.key["shard"], r.after["v"]) for r in to_kafka.sink.records()) == [
        ("all", mirror.topic_of(db, to_kafka, table), table) for table in ("t1", "t2")
    ]
    mirror.verify(to_kafka)
    db.execute("TRUNCATE t1")
    to_kafka.catch_up()
    assert [(r.key["shard"], r.op) for r in to_kafka.sink.records()[2:]] == [
        (mirror.topic_of(db, to_kafka, "t1"), op) for op in ("d", "tombstone")
    ]
    mirror.verify(to_kafka)


@pytest.mark.long
@pytest.mark.sourceless
@pytest.mark.parametrize(
    "keys", [{}, {"key_field": "shard", "key_from": "/.*/", "key_to": "same"}], ids=["no_field", "one_value"]
)
def test_a_truncate_is_refused_where_the_keys_of_a_shared_topic_look_alike(db, to_kafka, keys):
    for table in ("t1", "t2"):
        mirror.create(db, table, 1, table)
    to_kafka.configure(topics={"routes": [{"from": r"/(.*)\.t\d/", "to": "{1}.all"} | keys]}).catch_up()
    db.execute("TRUNCATE t1")
    assert_refused(to_kafka.start(), "cannot be told from the others", "tables.truncate")
    assert len(to_kafka.sink.records()) == 2


@pytest.mark.sourceless
def test_a_repair_spares_the_rows_of_another_pipeline_in_a_shared_topic(db, broker, to_kafka):
    mirror.create(db, "t", 1)
    route = {"from": r"/(.*)\.t/", "to": "{1}.all", "key_field": "shard"}
    to_kafka.configure(topics={"routes": [route]}).catch_up()
    (ours,) = to_kafka.sink.records()
    forge(broker, ours.topic, {"id": 1, "shard": "theirs"}, ours.value)
    to_kafka.command("resync", "--yes").succeed()
    assert [record.op for record in to_kafka.sink.records()] == ["r", "r"]


@pytest.mark.sourceless
def test_a_mask_is_not_undone_by_case_by_a_later_pattern_or_silently_by_a_typo(db, to_file):
    db.execute(
        'CREATE TABLE t (id int PRIMARY KEY, ssn bigint, "Email" text)', "INSERT INTO t VALUES (1, 2, 'e')"
    )
    first = {"match": "*.t", "mask": {"ssn": "redact 1", "email": "redact 2"}, "exclude_columns": ["pn"]}
    to_file.configure(
        tables={
            "rules": [first, {"match": "*.*", "mask": [{"columns": "s*", "with": "truncate", "length": 2}]}]
        }
    )
    finding_about(to_file, "warning", "hides pn")
    to_file.catch_up()
    assert changes(to_file.sink.records()) == [("r", {"id": 1, "ssn": "*", "Email": "**"})]


@pytest.mark.sourceless
def test_keys_from_before_a_hash_are_reported_and_not_shown(db, to_kafka):
    db.execute("CREATE TABLE t (id text PRIMARY KEY)", "INSERT INTO t VALUES ('secret')")
    to_kafka.catch_up()
    to_kafka.command("drop", "--yes").succeed()
    assert "secret" not in finding_about(rule(to_kafka, mask={"id": "hash"}), "problem", "in the clear").text
    assert "secret" not in to_kafka.catch_up().log
    mirror.verify(to_kafka)
    assert [record.value for record in to_kafka.sink.records("t") if record.key == {"id": "secret"}][
        -1
    ] is None
