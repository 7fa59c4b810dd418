"""What Redis and NATS must both do. Each one's tests call these, and add what is its own."""

import json
import signal
import sqlite3
import sys
from contextlib import closing

from harness.process import Process
from harness.system import ROOT
from looking import show, story
from mirror import (
    assert_mirrors,
    await_mirror,
    create,
    fill,
    ops_by_key,
    qualified,
    rereads,
    topic_of,
    verify,
)
from support import assert_refused, ids


def check_commands_until_the_drop(db, pipeline, daemon):
    """Table t has had the rows 1 to 3, and then the key 2 has become 4."""
    report = show(pipeline, "t", "id=2")
    assert story(report) == (["read", "delete"], "deleted")
    assert report["events"][1]["headers"]["__debezium.newkey"] == {"id": 4}
    assert pipeline.status()["live"]

    pipeline.command("backfill", qualified(db), "--where", "id = 3", "--wait").succeed()
    assert rereads(pipeline) == [3]
    db.execute("TRUNCATE t", "INSERT INTO t VALUES (5, 'new')")
    await_mirror(db, pipeline, daemon, "t")
    daemon.stop()
    assert verify(pipeline)["equal"]
    pipeline.command("drop", "--yes").succeed()


def check_resync_and_a_new_pipeline(db, pipeline):
    create(db, "t", 100)
    pipeline.catch_up()
    db.execute("UPDATE t SET v = 'new' WHERE id = 10", "DELETE FROM t WHERE id = 30")
    pipeline.command("resync", "--yes").succeed()
    assert ops_by_key(pipeline.sink.records()[100:]) == {10: ["r"], 30: ["d", "tombstone"]}

    pipeline.command("drop", "--yes").succeed()
    assert len(pipeline.sink.records()) == 103
    db.execute("DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    assert_mirrors(db, pipeline)


def check_a_row_over_one_mib(db, pipeline, setting):
    text = "longtext" if db.settings()["type"] == "mysql" else "text"
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {text})")
    daemon = pipeline.stream()
    db.execute("INSERT INTO t VALUES (1, repeat('x', 1000000))")
    db.execute("INSERT INTO t VALUES (2, repeat('x', 1100000)), (3, 'c')")
    assert_refused(daemon, "key (id=2)", setting)
    pipeline.configure(sink={"on_bad_record": "dead-letter"}).catch_up()
    assert ids(pipeline.sink.records("t")) == [("c", 1), ("c", 3)]
    assert [letter.value["after"] for letter in pipeline.sink.records("dead-letter")] == [{"id": "2"}]


def check_a_standby(db, pipeline):
    first = pipeline.stream()
    second = pipeline.command("run", "--standby")
    second.wait_for_log("standing by")
    first.send(signal.SIGSTOP)
    db.execute("INSERT INTO t VALUES (1, 'a')")
    pipeline.wait_for(second, 1, timeout_s=30)
    first.send(signal.SIGCONT)
    assert_refused(first, "has taken over", code=3)
    third = pipeline.command("run", "--standby")
    third.wait_for_log("standing by")
    second.stop()
    third.wait_for_log("taking over", timeout_s=6)
    db.execute("INSERT INTO t VALUES (2, 'b')")
    assert ids(pipeline.wait_for(third, 2)) == [("c", 1), ("c", 2)]


def check_the_example(db, pipeline, folder):
    create(db, "t", 1000)
    file = folder / "events.sqlite"
    sink = pipeline.settings["sink"]
    program = ROOT / "examples" / sink["type"] / "consume.py"
    command = [sys.executable, program, sink["url"], topic_of(db, pipeline), file]

    def consumed():
        with closing(sqlite3.connect(file, timeout=30)) as copy:
            has_table = copy.execute("SELECT 1 FROM sqlite_master WHERE name = 'events'").fetchone()
            keys = copy.execute("SELECT key FROM events") if has_table else []
            return [json.loads(key)["id"] for (key,) in keys]

    daemon = pipeline.stream()
    with Process(command, folder / "consumer.log") as consumer:
        fill(db, "t", 1001, 2000)
        consumer.wait_until(consumed, "the first events")
        daemon.crash()
    fill(db, "t", 2001, 3000)
    with Process(command, folder / "consumer.log") as consumer:
        pipeline.catch_up()
        consumer.wait_until(lambda: 3000 in consumed(), "the last event")
    assert sorted(consumed()) == list(range(1, 3001))
