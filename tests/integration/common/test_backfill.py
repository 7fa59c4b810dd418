"""Reading tables again while the stream goes on."""

import os
import re
from pathlib import Path

from harness.pipeline import program
from harness.process import Process
from harness.system import wait_until
from mirror import (
    assert_mirrors,
    begin_backfill,
    create,
    qualified,
    rereads,
    table_status,
)
from support import assert_refused, ids


def test_a_backfill_reads_the_named_tables_or_the_rows_that_match(db, to_kafka):
    for table in ("t", "u", "other"):
        create(db, table, 50)
    to_kafka.configure(snapshot={"mode": "never"}).stream()

    to_kafka.command("backfill", qualified(db), "--where", "id < 3 OR id = 50", "--wait").succeed()
    assert ids(to_kafka.sink.records()) == [("r", 1), ("r", 2), ("r", 50)]

    to_kafka.command("backfill", qualified(db), qualified(db, "u"), "--wait").succeed()
    assert rereads(to_kafka, "t") == [1, 2, 50, *range(1, 51)]
    assert rereads(to_kafka, "u") == [*range(1, 51)]
    assert not to_kafka.sink.records("other")
    assert_mirrors(db, to_kafka)


def test_waiting_on_a_terminal_shows_a_progress_bar(db, to_kafka):
    create(db, "t", 1500)
    db.analyze("t")
    to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 1000}).stream()
    screen, terminal = (os.fdopen(end, "rb", buffering=0) for end in os.openpty())
    command = [program(), "backfill", to_kafka.file, qualified(db), "--wait"]
    with (
        screen,
        terminal,
        Process(command, Path(os.ttyname(terminal.fileno())), env={"TERM": "xterm"}) as request,
    ):
        wait_until(lambda: not request.running, "the backfill to end")
        assert request.wait() == 0
        assert re.search(rb"backfill \[#+\.+\]", screen.read(1 << 16))


def test_a_cancelled_backfill_stays_cancelled(db, to_kafka):
    rows = 5000
    create(db, "t", rows)
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 200}).stream()
    waiting = begin_backfill(db, to_kafka, daemon, "--wait")
    (job,) = table_status(db, to_kafka)["jobs"]
    assert job["kind"] == "backfill"
    assert 0 < job["rows_read"] < rows
    to_kafka.command("backfill", qualified(db), "--cancel", "--wait").succeed()
    assert_refused(waiting, "cancel")
    assert not table_status(db, to_kafka)["jobs"]
    daemon.stop()

    read = rereads(to_kafka)
    assert len(read) < rows
    db.execute("INSERT INTO t VALUES (0, 'new')")
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records()) == [*(("r", n) for n in read), ("c", 0)]


def test_a_backfill_that_cannot_work_is_refused(db, to_kafka):
    create(db, "t", 3)
    assert_refused(to_kafka.command("backfill", qualified(db)), "tailrace run")
    to_kafka.catch_up()
    assert_refused(to_kafka.command("backfill"), code=2)
    assert_refused(to_kafka.command("backfill", qualified(db, "absent")), "absent", code=2)
    for condition in ("no_such_column = 1", "id <", "id = 1; DELETE FROM t"):
        assert_refused(to_kafka.command("backfill", qualified(db), "--where", condition), "--where", code=2)
    assert_refused(to_kafka.command("backfill", qualified(db), "--wait"), "--wait", "running")
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records()) == [("r", 1), ("r", 2), ("r", 3)]


def test_backfill_verify_and_resync_need_kafka(db, t, to_file):
    for command, *options in (["backfill", qualified(db)], ["verify"], ["resync", "--yes"]):
        assert_refused(to_file.command(command, *options), "Kafka", code=2)
