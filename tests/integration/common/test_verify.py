"""Comparing topics with tables, and mending them."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.topic_edits import forge
from mirror import create, differences, is_reread, ops_by_key, qualified, topic_of, verify
from support import assert_refused


@contextmanager
def heavy_writes(db, rows):
    """Updates, deletes, inserts and key changes in `t`, with no pause. Takes over the database's session."""
    done = threading.Event()

    def write():
        choice = random.Random(1)
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            n = choice.randint(1, rows)
            db.execute(
                f"UPDATE t SET v = 'turn {turn}' WHERE id BETWEEN {n} AND {n + 3}",
                f"DELETE FROM t WHERE id = {-n}",
                f"UPDATE t SET id = {-n} WHERE id = {n}",
                f"INSERT INTO t VALUES ({n}, 'again {turn}')",
            )

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            done.set()
            writer.result()


@pytest.mark.long
def test_a_sound_topic_shows_no_difference_under_heavy_writes(db, to_kafka):
    rows = 2000
    create(db, "t", rows)
    to_kafka.configure(sink={"partitions": 3}).stream()
    with heavy_writes(db, rows):
        for _ in range(20):
            mark = to_kafka.sink.mark()
            report = verify(to_kafka)
            assert report["live"]
            assert report["equal"]
            assert report["tables"][0]["rows"] >= rows - 1
            assert to_kafka.sink.committed_since(mark) > 100


@pytest.mark.long
def test_verify_every_finds_no_difference_under_heavy_writes(db, to_kafka):
    rows = 2000
    create(db, "t", rows)
    daemon = to_kafka.configure(sink={"partitions": 3}, verify={"every": "1s"}).stream()
    with heavy_writes(db, rows):
        daemon.wait_until(lambda: daemon.log.count("verify: ") >= 3, "three comparisons", 120)
    assert daemon.log.count("equals its topic") == daemon.log.count("verify: ")


@pytest.mark.parametrize("rows", [10_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_a_missing_an_extra_and_an_altered_record_are_found_and_mended(db, broker, to_kafka, rows):
    create(db, "t", rows)
    create(db, "sound", 10)
    to_kafka.configure(sink={"partitions": 3}).stream()
    event = next(record for record in to_kafka.sink.scan() if record.table == "t").value
    missing, extra, altered = rows // 3, rows + 7, rows // 2
    topic = topic_of(db, to_kafka)
    forge(broker, topic, {"id": missing}, None)
    forge(broker, topic, {"id": extra}, event | {"after": {"id": extra, "v": "old"}})
    forge(broker, topic, {"id": altered}, event | {"after": {"id": altered, "v": "odd"}})
    bookmark = to_kafka.sink.bookmark()

    report = verify(to_kafka, code=1)
    assert not report["equal"]
    assert differences(report) == {"t": (1, 1, 1)}
    (entry,) = (entry for entry in report["tables"] if entry["table"] == qualified(db))
    assert entry["rows"] == rows
    keys = {"missing": missing, "extra": extra, "different": altered}
    assert entry["examples"] == {kind: [f'{{"id":{key}}}'] for kind, key in keys.items()}
    assert entry["columns"] == {"v": 1}
    assert to_kafka.sink.bookmark() == bookmark

    assert verify(to_kafka, "--repair", timeout_s=120)["repaired"]
    mended = list(to_kafka.sink.scan(since=bookmark))
    assert ops_by_key(mended) == {missing: ["r"], extra: ["d", "tombstone"], altered: ["r"]}
    assert [record.after["v"] for record in mended if is_reread(record)] == ["old", "old"]
    assert [record.event["before"] for record in mended if record.op == "d"] == [{"id": extra, "v": "old"}]
    assert verify(to_kafka)["equal"]


def test_a_field_that_a_record_lacks_counts_as_null(db, broker, to_kafka):
    create(db, "t", 3)
    to_kafka.stream()
    db.execute("ALTER TABLE t ADD w int", "UPDATE t SET w = 4 WHERE id = 1")
    assert verify(to_kafka)["equal"]

    event = to_kafka.sink.records()[-1].value
    forge(broker, topic_of(db, to_kafka), {"id": 1}, event | {"after": {"id": 1, "v": "old", "w": 5}})
    text = to_kafka.command("verify")
    assert differences(verify(to_kafka, code=1)) == {"t": (0, 0, 1)}
    assert text.wait() == 1
    assert text.stdout.endswith('  1 different: {"id":1}\n  column w differs in 1 row\n')


def test_with_the_pipeline_down_verify_reports_and_cannot_repair(db, to_kafka):
    create(db, "t", 10)
    create(db, "sound", 2)
    assert_refused(to_kafka.command("verify"), "tailrace run")
    to_kafka.catch_up()
    db.execute("DELETE FROM t WHERE id > 2")

    report, named = to_kafka.command("verify"), to_kafka.command("verify", qualified(db, "sound"))
    assert_refused(to_kafka.command("verify", "--repair"), "--repair", "running")
    assert_refused(to_kafka.command("verify", qualified(db, "absent")), "absent", code=2)
    assert report.wait() == 1
    for text in (f"{qualified(db)}: 2 rows compared", '8 extra: {"id":', "not running"):
        assert text in report.stdout
    named.succeed()
    assert named.stdout == f"{qualified(db, 'sound')}: 2 rows compared, and the topic is equal\n"
