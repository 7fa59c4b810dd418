"""A rule's topic with a column in it."""

import hashlib

import pytest

import looking
import mirror
from harness.topic_edits import forge
from hiding import is_postgres
from support import assert_refused, finding_about

long = pytest.mark.long


def choose(pipeline, column="v", **keys):
    return pipeline.configure(
        tables={"rules": [{"match": "*.t", "topic": f"{{name}}.by.{{column:{column}}}"} | keys]}
    )


def create(db, rows):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v varchar(20), w varchar(20))")
    if is_postgres(db):
        db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    db.execute(f"INSERT INTO t VALUES {rows}")


def placed(pipeline):
    """The ids that compaction would leave, by the last part of each topic's name."""
    last = {(record.table, record.key["id"]): record for record in pipeline.sink.records(settled=False)}
    topics = {}
    for (topic, key), record in sorted(last.items()):
        if record.value:
            topics.setdefault(topic, []).append(key)
    return topics


def await_placed(pipeline, daemon, topics):
    daemon.wait_until(lambda: placed(pipeline) == topics, f"the topics to hold {topics}", 30, interval_s=0.2)


def test_each_row_is_in_the_topic_of_its_value_and_moves_with_it(db, broker, to_kafka):
    create(db, "(1, 'a_b', ''), (2, 'a.b', ''), (3, NULL, '')")
    daemon = choose(to_kafka).configure(sink={"partitions": 2}).stream()
    dotted = "a_b--" + hashlib.sha256(b"a.b").hexdigest()[:16]
    db.execute("UPDATE t SET v = 'eu' WHERE id = 1", "UPDATE t SET w = 'x' WHERE id = 1")
    await_placed(to_kafka, daemon, {"eu": [1], dotted: [2], "null": [3]})
    assert [record.op for record in to_kafka.sink.records("a_b")] == ["r", "d", "tombstone"]
    assert [record.op for record in to_kafka.sink.records("eu")] == ["c", "u"]
    assert broker.topic_config(f"{to_kafka.name}.by.eu")["cleanup.policy"] == "compact"
    assert set(to_kafka.sink.data_topics().values()) == {2}
    db.execute("TRUNCATE TABLE t")
    await_placed(to_kafka, daemon, {})


@long
def test_verify_repair_and_truncate_find_every_topic_after_a_crash(db, broker, to_kafka):
    create(db, "(1, 'eu', ''), (2, 'us', ''), (3, 'us', '')")
    choose(to_kafka, add={"topic": {"from": "topic"}}).configure(sink={"partitions": 3})
    daemon = to_kafka.stream()
    db.execute("UPDATE t SET v = 'asia' WHERE id = 1")
    await_placed(to_kafka, daemon, {"asia": [1], "us": [2, 3]})
    daemon.crash()
    daemon = to_kafka.stream()
    mirror.verify(to_kafka)
    assert all(record.after["topic"] == record.topic for record in to_kafka.sink.records() if record.after)

    # A key that is right in one topic is extra in another.
    left = to_kafka.sink.records("eu")[0]
    forge(broker, left.topic, left.key_bytes, left.value_bytes)
    forge(broker, f"{to_kafka.name}.by.us", {"id": 2}, None)
    assert mirror.differences(mirror.verify(to_kafka, code=1)) == {"t": (1, 1, 0)}
    mirror.verify(to_kafka, "--repair")
    assert placed(to_kafka) == {"asia": [1], "us": [2, 3]}

    daemon.stop()
    db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (4, 'mars', ''), (5, 'eu', '')")
    db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (6, 'us', '')")
    to_kafka.catch_up()
    assert placed(to_kafka) == {"us": [6]}


@long
def test_a_deleted_topic_is_filled_again_only_if_rows_belong_there(db, broker, to_kafka):
    create(db, "(1, 'eu', ''), (2, 'us', ''), (3, 'old', '')")
    choose(to_kafka).catch_up()
    db.execute("DELETE FROM t WHERE id = 3")
    to_kafka.catch_up()
    topic = f"{to_kafka.name}.by.{{}}".format
    broker.delete_topics([topic("eu"), topic("old")])
    broker.create_topic(topic("eu"))
    daemon = to_kafka.stream()
    await_placed(to_kafka, daemon, {"eu": [1], "us": [2]})
    assert broker.topic_config(topic("eu"))["cleanup.policy"] == "compact"

    broker.delete_topics([topic("us")])
    daemon.wait_until(
        lambda: "was deleted" in daemon.log.split("streaming from", 1)[1], "the loss to be seen", 30
    )
    await_placed(to_kafka, daemon, {"eu": [1], "us": [2]})
    assert set(to_kafka.sink.data_topics()) == {topic("eu"), topic("us")}


@long
def test_another_choice_brings_the_topics_into_line(db, to_kafka):
    create(db, "(1, 'eu', 'us'), (2, 'us', 'us')")
    to_kafka.catch_up()
    finding_about(choose(to_kafka), "warning", "chosen in another way")
    to_kafka.catch_up()
    assert placed(to_kafka) == {"t": [1, 2], "eu": [1], "us": [2]}
    choose(to_kafka, "w").catch_up()
    assert placed(to_kafka) == {"t": [1, 2], "us": [1, 2]}
    db.execute("DELETE FROM t WHERE id = 2")
    to_kafka.configure(tables={"rules": None}).catch_up()
    assert placed(to_kafka)["t"] == [1]


@long
@pytest.mark.sourceless
def test_avro_keys_are_the_same_in_every_topic_and_registered_for_each(db, registry, to_kafka):
    create(db, "(1, 'eu', '')")
    to_kafka.sink.decode = registry.decode
    choose(to_kafka).configure(format=registry.format())
    assert to_kafka.command("check").wait() == 0
    to_kafka.catch_up()
    db.execute("UPDATE t SET v = 'us'")
    to_kafka.catch_up()
    mirror.verify(to_kafka)
    assert placed(to_kafka) == {"us": [1]}
    assert len({record.key_bytes for record in to_kafka.sink.records()}) == 1
    subjects = {f"{to_kafka.name}.by.{value}-{part}" for value in ("eu", "us") for part in ("key", "value")}
    assert subjects <= set(registry.client.get_subjects())


@long
def test_a_column_that_cannot_choose_is_refused(db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v varchar(9), x float)")
    if is_postgres(db):
        assert_refused(choose(to_file).start(), "replica identity", "REPLICA IDENTITY FULL")
        db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    for column, keys, words in [
        ("nope", {}, "not among its columns"),
        ("x", {}, "makes no names"),
        ("v", {"exclude_columns": ["v"]}, "is hidden"),
        ("v", {"mask": {"v": "truncate 2"}}, "is hidden"),
    ]:
        assert_refused(choose(to_file, column, **keys).start(), words)
        finding_about(to_file, "problem", words)


@long
def test_a_table_that_loses_the_column_waits_alone_and_is_repaired(db, to_kafka):
    create(db, "(1, 'eu', '')")
    mirror.create(db, "other", 1)
    daemon = choose(to_kafka).stream()
    db.execute("ALTER TABLE t RENAME COLUMN v TO region", "UPDATE t SET region = 'us'")
    mirror.fill(db, "other", 2, 2)
    daemon.wait_until(lambda: "is left out" in daemon.log, "the table to be left out", mirror.NOTICE_S)
    await_placed(to_kafka, daemon, {"eu": [1], "other": [1, 2]})
    db.execute("ALTER TABLE t RENAME COLUMN region TO v")
    await_placed(to_kafka, daemon, {"us": [1], "other": [1, 2]})


@long
@pytest.mark.sourceless
def test_a_value_that_names_the_topic_of_another_table_is_a_bad_record(db, to_kafka):
    create(db, "(1, 'eu', '')")
    mirror.create(db, "audit", 1)
    rules = [{"match": "*.t", "topic": "{name}.{schema}.{column:v}"}]
    to_kafka.configure(tables={"rules": rules}).catch_up()
    db.execute("INSERT INTO t VALUES (2, 'audit', ''), (3, 'eu', '')")
    assert_refused(to_kafka.start(), "key (id=2)", "collide")
    to_kafka.configure(sink={"on_bad_record": "dead-letter"}).catch_up()
    assert [record.key["id"] for record in to_kafka.sink.records("audit")] == [1]
    assert [record.key["id"] for record in to_kafka.sink.records("eu")] == [1, 3]
    assert len(to_kafka.sink.records("dead-letter")) == 1


@long
@pytest.mark.sourceless
def test_show_and_tail_pass_over_the_topics_of_an_earlier_choice(db, to_kafka):
    create(db, "(1, 'secret', 'x')")
    choose(to_kafka).catch_up()
    choose(to_kafka, topic="{name}.of.{column:w}", exclude_columns=["v"]).catch_up()
    assert looking.story(looking.show(to_kafka, "t", "id=1")) == (["read"], "equal")
    tail = looking.follow(to_kafka, "--from-start", "--json")
    db.execute("UPDATE t SET w = 'y'")
    to_kafka.catch_up()
    tail.wait_until(lambda: f"{to_kafka.name}.of.y" in tail.stdout, "the last event")
    assert "secret" not in tail.stdout


@long
def test_a_renamed_table_takes_over_the_topics_of_its_old_name(db, to_kafka):
    create(db, "(1, 'eu', ''), (2, 'us', ''), (3, 'us', '')")
    choose(to_kafka).catch_up()
    db.execute("ALTER TABLE t RENAME TO u")
    choose(to_kafka, match="*.u").catch_up()
    db.execute("TRUNCATE TABLE u")
    to_kafka.catch_up()
    assert placed(to_kafka) == {}

    db.execute("INSERT INTO u VALUES (1, 'eu', ''), (2, 'us', ''), (3, 'us', '')")
    to_kafka.catch_up()
    db.execute("CREATE TABLE t AS SELECT * FROM u WHERE id = 2", "ALTER TABLE t ADD PRIMARY KEY (id)")
    db.execute("DROP TABLE u", *["ALTER TABLE t REPLICA IDENTITY FULL"] * is_postgres(db))
    choose(to_kafka).catch_up()
    assert placed(to_kafka) == {"us": [2]}
