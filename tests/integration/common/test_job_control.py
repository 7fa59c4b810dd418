"""Reads and repairs that are skipped, paused or cancelled, and comparisons that the pipeline makes itself."""

import signal

import pytest

from harness.topic_edits import forge
from mirror import (
    assert_mirrors,
    await_mirror,
    create,
    fill,
    qualified,
    rereads,
    table_status,
    topic_of,
    verify,
)
from support import assert_refused, freeze_after_a_commit, ids

NEVER = {"match": "*.huge*", "snapshot": "never"}


def ask(pipeline, *arguments):
    process = pipeline.command("backfill", *arguments)
    process.succeed()
    return process


def status_text(pipeline):
    process = pipeline.command("status")
    process.succeed()
    return process.stdout


def fix_for(db, pipeline, table):
    troubles = pipeline.status()["troubles"]
    (fix,) = (t["fix"] for t in troubles if t["table"] == qualified(db, table) and t["state"] == "behind")
    return fix


def test_a_table_under_snapshot_never_is_read_only_once_the_key_is_removed(db, to_kafka):
    create(db, "huge", 3)
    to_kafka.configure(tables={"rules": [NEVER]}).catch_up()
    create(db, "huge_later", 2)
    db.execute("INSERT INTO huge VALUES (4, 'new')")
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records("huge")) == [("c", 4)]
    assert "r" not in {record.op for record in to_kafka.sink.records()}
    assert not to_kafka.status()["troubles"]

    to_kafka.configure(tables={"rules": None}).catch_up()
    for table in ("huge", "huge_later"):
        assert_mirrors(db, to_kafka, table)


@pytest.mark.long
def test_snapshot_never_holds_for_busy_keyless_and_migrated_tables(db, to_kafka):
    create(db, "t", 1)
    db.execute("CREATE TABLE huge_log (id int, v text)", "INSERT INTO huge_log VALUES (1, 'old')")
    if db.settings()["type"] == "postgres":
        db.execute("ALTER TABLE huge_log REPLICA IDENTITY FULL")
    daemon = to_kafka.configure(tables={"rules": [NEVER], "on_drop": "delete"}).stream()
    create(db, "huge", 3)
    daemon.wait_until(lambda: "captured without its rows" in daemon.log, "the new table")
    daemon.wait_until(
        lambda: sum(table["captured"] for table in to_kafka.status()["tables"]) == 3, "it to be stored"
    )
    assert not to_kafka.status()["troubles"]
    assert [entry["skipped"] is None for entry in verify(to_kafka)["tables"]] == [False, False, True]

    db.execute("ALTER TABLE huge ADD w int NOT NULL DEFAULT 7")
    daemon.wait_until(lambda: table_status(db, to_kafka, "huge").get("behind"), "it to fall behind")
    daemon.stop()
    assert [record.table for record in to_kafka.sink.records() if record.op == "r"] == ["t"]

    assert "appeared" not in to_kafka.configure(tables={"rules": None}).catch_up().log
    assert [record.op for record in to_kafka.sink.records("huge_log")][-1:] == ["r"]
    assert not to_kafka.status()["troubles"]
    assert verify(to_kafka)["equal"]


@pytest.mark.long
def test_a_first_read_is_paused_through_a_crash_resumed_cancelled_and_mended(db, to_kafka):
    rows = 5000
    create(db, "other", 1)
    to_kafka.configure(backfill={"rows_per_second": 100}).catch_up()
    create(db, "t", rows)
    to_kafka.configure(tables={"exclude": ["*.t"]}).catch_up()
    daemon = to_kafka.configure(tables={"exclude": None}).stream()
    daemon.wait_until(lambda: rereads(to_kafka), "the first read to begin")
    assert "--all" in ask(to_kafka, qualified(db), "--cancel", "--wait").log
    ask(to_kafka, "*.t", "--pause", "--wait")
    assert table_status(db, to_kafka)["paused"]
    assert "--resume" in status_text(to_kafka)
    daemon.crash()

    read = len(rereads(to_kafka))
    db.execute("UPDATE t SET v = 'new' WHERE id = 1")
    assert "is paused" in to_kafka.catch_up().log
    assert len(rereads(to_kafka)) == read
    assert ids(to_kafka.sink.records("t"))[-1] == ("u", 1)

    ask(to_kafka, qualified(db), "--resume")
    daemon = to_kafka.stream()
    daemon.wait_until(lambda: len(rereads(to_kafka)) > read, "the read to go on")
    ask(to_kafka, qualified(db), "--cancel", "--all", "--wait")
    daemon.stop()
    to_kafka.configure(backfill={"rows_per_second": None}).catch_up()
    assert rereads(to_kafka) == list(range(1, len(rereads(to_kafka)) + 1))
    assert len(rereads(to_kafka)) < rows
    assert qualified(db) in fix_for(db, to_kafka, "t")

    ask(to_kafka, qualified(db))
    to_kafka.catch_up()
    assert not to_kafka.status()["troubles"]
    assert_mirrors(db, to_kafka)


@pytest.mark.long
@pytest.mark.parametrize("key", ["PRIMARY KEY", "NOT NULL"])
def test_a_running_snapshot_lets_go_of_a_table_that_is_paused(db, to_kafka, key):
    rows = 600_000
    db.execute(f"CREATE TABLE a (id int {key}, v text)")
    if db.settings()["type"] == "postgres":
        db.execute("ALTER TABLE a REPLICA IDENTITY FULL")
    fill(db, "a", 1, rows)
    create(db, "z", 2)
    daemon = to_kafka.configure(snapshot={"workers": 1}).start()
    daemon.wait_until(lambda: to_kafka.sink.committed_since(0) > 0, "the first rows", interval_s=0.01)
    daemon.send(signal.SIGSTOP)
    ask(to_kafka, qualified(db, "a"), "--pause")
    daemon.send(signal.SIGCONT)
    daemon.wait_until_streaming()
    assert [table["table"] for table in to_kafka.status()["tables"] if table.get("paused")] == [
        qualified(db, "a")
    ]
    assert to_kafka.sink.committed_since(0) < rows
    db.execute("TRUNCATE TABLE a")  # A transaction that had read it would hold this up.
    ask(to_kafka, qualified(db, "a"), "--cancel", "--all", "--wait")
    daemon.stop()
    assert "tailrace backfill" in fix_for(db, to_kafka, "a")

    db.execute("INSERT INTO a VALUES (0, 'new')")
    to_kafka.catch_up()
    bookmark = to_kafka.sink.bookmark()
    to_kafka.stream()
    ask(to_kafka, qualified(db, "a"), "--wait")
    assert not to_kafka.status()["troubles"]
    assert [record.after["id"] for record in to_kafka.sink.scan(since=bookmark) if record.op == "r"] == [0]
    assert_mirrors(db, to_kafka, "z")


@pytest.mark.long
def test_a_cancelled_scrub_does_not_pass_for_done(db, to_kafka):
    create(db, "t", 3000, v="secret")
    to_kafka.catch_up()
    rule = {"match": "*.t", "exclude_columns": ["v"]}
    daemon = to_kafka.configure(tables={"rules": [rule]}, backfill={"rows_per_second": 200}).stream()
    daemon.wait_until(lambda: rereads(to_kafka), "the scrub to begin")
    ask(to_kafka, qualified(db), "--pause", "--wait")
    daemon.stop()
    assert "hidden" in to_kafka.catch_up().log.rpartition("is paused")[2]
    ask(to_kafka, qualified(db), "--cancel", "--all")
    to_kafka.configure(backfill={"rows_per_second": None}).catch_up()
    assert "hidden" in table_status(db, to_kafka)["behind"]
    assert len(rereads(to_kafka)) < 3000

    to_kafka.stream()
    assert verify(to_kafka, "--repair")["repaired"]
    assert sorted(rereads(to_kafka)) == list(range(1, 3001))
    assert not to_kafka.status()["troubles"]


def test_backfill_takes_patterns_and_refuses_what_cannot_work(db, to_kafka):
    for table in ("t1", "t2", "other"):
        create(db, table, 1)
    to_kafka.configure(snapshot={"mode": "never"}).catch_up()
    refusals = {
        "matches *.absent*": ["*.absent*"],
        "RE2": ["/(/"],
        "--resume": ["*.t1", "--pause", "--resume"],
        "--cancel": ["*.t1", "--all"],
    }
    processes = {text: to_kafka.command("backfill", *arguments) for text, arguments in refusals.items()}
    ask(to_kafka, "*.t?", r"/.*\.t1/")
    for text, process in processes.items():
        assert_refused(process, text, code=2)
    to_kafka.catch_up()
    assert sorted(record.table for record in to_kafka.sink.records()) == ["t1", "t2"]


@pytest.mark.long
def test_verify_every_stores_what_it_finds_and_repairs_if_asked_to(db, broker, to_kafka):
    create(db, "t", 10)
    daemon = to_kafka.configure(verify={"every": "1h"}).stream()

    def result():
        return table_status(db, to_kafka).get("verification") or {}

    first = daemon.wait_until(result, "the first comparison")
    assert (first["rows"], first["different"]) == (10, 0)
    daemon.crash()
    event = to_kafka.sink.records()[0].value
    forge(broker, topic_of(db, to_kafka), {"id": 2}, event | {"after": {"id": 2, "v": "odd"}})
    daemon = to_kafka.stream()
    db.execute("INSERT INTO t VALUES (11, 'new')")
    to_kafka.wait_for(daemon, 12)
    assert result() == first
    daemon.stop()

    daemon = to_kafka.configure(verify={"every": "1s"}).stream()
    daemon.wait_until(lambda: result()["different"] == 1, "the difference")
    assert result()["columns"] == ["v"]
    assert "1 different, in v" in status_text(to_kafka)
    assert not rereads(to_kafka)
    daemon.stop()

    daemon = to_kafka.configure(verify={"repair": True}).stream()
    await_mirror(db, to_kafka, daemon, "t")
    daemon.wait_until(lambda: not to_kafka.status()["troubles"], "the trouble to end")
    assert rereads(to_kafka) == [2]


def create_keyless(db, table, rows):
    db.execute(f"CREATE TABLE {table} (id int, v text)")
    if db.settings()["type"] == "postgres":
        db.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    fill(db, table, 1, rows)


@pytest.mark.long
def test_a_backfill_reads_a_new_table_with_no_key_in_spite_of_snapshot_never(db, to_kafka):
    create_keyless(db, "huge", 3)
    to_kafka.configure(tables={"rules": [NEVER]}).stream()
    ask(to_kafka, qualified(db, "huge"), "--wait")
    assert [record.op for record in to_kafka.sink.records("huge")].count("r") == 3
    assert not table_status(db, to_kafka, "huge").get("unread")


@pytest.mark.long
def test_a_table_with_no_key_that_replaces_one_under_snapshot_never_is_read_or_behind(db, to_kafka):
    create_keyless(db, "huge", 3)
    to_kafka.catch_up()
    daemon = to_kafka.configure(tables={"rules": [NEVER], "exclude": ["*.copy"]}).stream()
    create_keyless(db, "copy", 5)
    db.execute("DROP TABLE huge", "ALTER TABLE copy RENAME TO huge")
    daemon.wait_until(lambda: daemon.log.count("streaming from") > 1, "the attempt that would read it")
    daemon.stop()
    reads = [record.op for record in to_kafka.sink.records("huge")].count("r")
    assert reads == 8 or table_status(db, to_kafka, "huge").get("behind")


@pytest.mark.long
def test_a_reload_with_snapshot_never_ends_the_read_of_a_table_with_no_key(db, to_file):
    rows = 600_000
    create_keyless(db, "huge", rows)
    daemon = freeze_after_a_commit(to_file)
    to_file.configure(tables={"rules": [NEVER]}).save()
    daemon.send(signal.SIGHUP)
    daemon.send(signal.SIGCONT)
    daemon.wait_for_log("reloaded:")
    assert "the reload waits" not in daemon.log


@pytest.mark.long
def test_resync_names_the_tables_that_it_has_not_repaired(db, to_kafka):
    create(db, "huge", 3)
    create(db, "t", 1)
    to_kafka.configure(tables={"rules": [NEVER]}).catch_up()
    whole = to_kafka.command("resync", "--yes")
    whole.succeed()
    assert f"{qualified(db, 'huge')} is behind" in whole.stdout
    assert "every other table is repaired" in whole.stdout

    one = to_kafka.command("resync", qualified(db, "huge"), "--yes")
    one.succeed()
    assert "is re-keyed" not in one.stdout
    assert "--repair" in one.stdout
