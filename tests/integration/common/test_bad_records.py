"""Rows that a topic cannot take."""

import pytest

from harness.topic_edits import reconfigure
from mirror import compacted, differences, ops_by_key, qualified, topic_of, verify
from support import assert_refused

BIG = "repeat('x', 3000000)"


@pytest.fixture
def wide(db):
    text = "longtext" if db.settings()["type"] == "mysql" else "text"
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {text}, n int DEFAULT 0)")


def insert(db, *rows):
    db.execute("INSERT INTO t (id, v) VALUES " + ", ".join(f"({key}, {v})" for key, v in rows))


def letters(pipeline):
    return [record.value for record in pipeline.sink.records("dead-letter")]


def test_a_row_too_large_stops_until_the_limit_is_raised(db, wide, broker, to_kafka):
    daemon = to_kafka.stream()
    insert(db, (1, "'a'"))
    insert(db, (4711, BIG), (2, "'b'"))
    assert_refused(daemon, f"table {qualified(db)}, key (id=4711)", "2.9 MiB", "max.message.bytes")
    assert compacted(to_kafka.sink.records()) == {1: "a"}

    reconfigure(broker, topic_of(db, to_kafka), {"max.message.bytes": "4000000"})
    to_kafka.catch_up()
    assert compacted(to_kafka.sink.records()) == {1: "a", 4711: "x" * 3_000_000, 2: "b"}


def test_a_row_too_large_goes_to_the_dead_letters_and_can_be_repaired(db, wide, broker, to_kafka):
    insert(db, (1, "'a'"), (2, BIG))
    daemon = to_kafka.configure(sink={"on_bad_record": "dead-letter"}).stream()
    insert(db, (3, BIG), (4, "'d'"), (5, BIG))
    db.execute("UPDATE t SET v = 'mended' WHERE id = 3", "DELETE FROM t WHERE id = 5")
    to_kafka.command("backfill", qualified(db), "--wait").succeed()
    assert compacted(to_kafka.sink.records("t")) == {1: "a", 3: "mended", 4: "d"}
    assert ops_by_key(to_kafka.sink.records("t"))[5] == ["d", "tombstone"]
    lost = [letter for letter in letters(to_kafka) if letter["delivered"] == "nothing"]
    assert [(letter["op"], letter["after"]) for letter in lost] == [
        (op, {"id": key}) for op, key in [("r", "2"), ("c", "3"), ("c", "5"), ("r", "2")]
    ]
    assert {(letter["table"], letter["topic"], letter["reason"]) for letter in lost} == {
        (qualified(db), topic_of(db, to_kafka), "too-large")
    }
    assert to_kafka.sink.records("t")[0].event["source"]["snapshot"] == "last"

    assert differences(verify(to_kafka, "--repair", code=1)) == {"t": (1, 0, 0)}
    reconfigure(broker, topic_of(db, to_kafka), {"max.message.bytes": "4000000"})
    verify(to_kafka, "--repair")
    assert compacted(to_kafka.sink.records("t"))[2] == "x" * 3_000_000
    daemon.stop()


@pytest.mark.sourceless
def test_a_dead_letter_is_committed_with_its_transaction(db, pipeline):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v numeric)")
    pipeline.configure(format={"decimals": "precise"}, sink={"on_bad_record": "dead-letter"}).catch_up()
    db.execute("INSERT INTO t VALUES (1, 'NaN'), (2, 1.5)")
    assert pipeline.start_armed("commit.before kill 1").wait() < 0
    assert not pipeline.sink.records(settled=False)

    pipeline.catch_up()
    (letter,) = letters(pipeline)
    assert (letter["reason"], letter["after"]) == ("unrepresentable", {"id": "1"})
    assert "column v" in letter["error"]
    (sound,) = pipeline.sink.records("t")
    assert sound.key == {"id": 2}
    assert letter["source"]["txId"] == sound.event["source"]["txId"]


@pytest.mark.sourceless
def test_verify_counts_rows_that_cannot_be_represented(db, to_kafka):
    db.execute("CREATE TABLE t (id numeric PRIMARY KEY, v numeric)", "INSERT INTO t VALUES (1, 1), (2, 2)")
    to_kafka.configure(format={"decimals": "precise"}, sink={"on_bad_record": "dead-letter"}).stream()
    db.execute("UPDATE t SET v = 'NaN' WHERE id = 1", "INSERT INTO t VALUES ('NaN', 0), (3, 'NaN')")
    assert differences(verify(to_kafka, code=1)) == {"t": (2, 0, 1)}


@pytest.mark.sourceless
def test_a_topic_with_a_low_limit_gets_small_batches(db, t, to_kafka):
    db.execute(f"INSERT INTO t SELECT n, md5(n::text) || md5(n || '.') FROM {db.series(1, 5000)}")
    to_kafka.configure(sink={"topic_config": {"max.message.bytes": 20_000}}).catch_up()
    assert len(to_kafka.sink.records()) == 5000


@pytest.mark.long
@pytest.mark.parametrize("fate", ["refused", "delivered"])
def test_rows_of_100_mb_take_bounded_memory(db, wide, to_kafka, fate):
    size, rows = 100_000_000, 4
    huge = f"repeat('0123456789', {size // 10})"
    to_kafka.configure(sink={"on_bad_record": "dead-letter"}, snapshot={"workers": 1})
    if fate == "delivered":
        limit = 2 * size + 2_000_000  # An update can hold the row twice.
        properties = {"message.max.bytes": limit, "queue.buffering.max.kbytes": limit // 1000}
        to_kafka.configure(sink={"topic_config": {"max.message.bytes": limit}, "properties": properties})
    for key in range(rows):
        insert(db, (key, huge))
    daemon = to_kafka.start().wait_until_streaming(300)
    for key in range(rows, 2 * rows):
        insert(db, (key, huge))
    db.execute("UPDATE t SET n = 1 WHERE id = 0", "UPDATE t SET n = 1 WHERE id = 1")
    to_kafka.command("backfill", qualified(db), "--wait").succeed(300)
    print(f"peak memory: {daemon.peak_memory_mib():.0f} MiB")
    assert daemon.peak_memory_mib() < 1100

    records = [(r.table, r.after and len(r.after.get("v", ""))) for r in to_kafka.sink.scan()]
    assert records == [("t", size) if fate == "delivered" else ("dead-letter", 0)] * (4 * rows + 2)
