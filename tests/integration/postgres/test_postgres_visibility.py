"""What a read beside the stream may see: commits that are logged but not visible, and later columns."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.postgres import postgres_server
from harness.process import run
from harness.system import wait_until
from mirror import (
    assert_mirrors,
    await_backfill_held_back,
    await_mirror,
    begin_backfill,
    create,
    qualified,
    rereads,
)

ROWS = 2000


@pytest.fixture(scope="module")
def server(server):
    """Its synchronous standby never answers, and its transaction ids have wrapped around once."""
    options = {"synchronous_standby_names": "absent", "synchronous_commit": "local"}
    with postgres_server(str(server.version), options) as own:
        own.stop()
        run([own.programs / "pg_resetwal", "-e", "1", own.data], own.folder / "reset.log", unprivileged=True)
        own.start()
        yield own


@contextmanager
def logged_but_not_visible(db, statements):
    with db.connect() as session, ThreadPoolExecutor() as pool:
        session.execute("SET synchronous_commit = on")
        pid = session.info.backend_pid
        commit = pool.submit(session.execute, statements)
        try:
            waiting = f"SELECT 1 FROM pg_stat_activity WHERE pid = {pid} AND wait_event = 'SyncRep'"
            wait_until(lambda: db.query(waiting), "the commit to wait for the standby")
            yield
        finally:
            db.execute(f"SELECT pg_cancel_backend({pid})")
            commit.result()


def values_of(pipeline, key):
    return [r.after and r.after["v"] for r in pipeline.sink.records(settled=False) if r.key["id"] == key]


def assert_not_overwritten(db, pipeline):
    assert set(values_of(pipeline, ROWS)) == {"new"}
    assert values_of(pipeline, ROWS - 1) == [None, None]
    assert_mirrors(db, pipeline)


HELD = f"UPDATE t SET v = 'new' WHERE id = {ROWS}; DELETE FROM t WHERE id = {ROWS - 1}"


def test_a_running_backfill_does_not_overwrite_a_commit_that_it_cannot_see(db, to_kafka):
    create(db, "t", ROWS)
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 1000}).stream()
    request = begin_backfill(db, to_kafka, daemon, "--wait")
    with logged_but_not_visible(db, HELD):
        daemon.wait_until(lambda: values_of(to_kafka, ROWS), "the update")
        assert db.value(f"SELECT v FROM t WHERE id = {ROWS}") == "old"
        await_backfill_held_back(daemon)
        assert ROWS not in rereads(to_kafka)
    request.succeed()
    assert_not_overwritten(db, to_kafka)


@pytest.mark.long
def test_three_backfills_at_once_each_wait_for_a_commit_that_they_cannot_see(db, to_kafka):
    tables = ("t", "u", "w")
    for table in tables:
        create(db, table, 3)
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    # Only the first job of a run waits for open transactions. Later ones rely on what the stream has seen.
    to_kafka.command("backfill", qualified(db), "--where", "id = 0", "--wait").succeed()
    with logged_but_not_visible(db, "; ".join(f"UPDATE {table} SET v = 'new'" for table in tables)):
        to_kafka.wait_for(daemon, 3)
        request = to_kafka.command("backfill", *(qualified(db, table) for table in tables), "--wait")
        await_backfill_held_back(daemon, count=3)
        assert not any(rereads(to_kafka, table) for table in tables)
    request.succeed()
    for table in tables:
        assert rereads(to_kafka, table) == [1, 2, 3]
        assert_mirrors(db, to_kafka, table)


def test_a_backfill_waits_for_an_invisible_commit_that_an_earlier_process_streamed(db, to_kafka):
    create(db, "t", ROWS)
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    with logged_but_not_visible(db, HELD):
        daemon.wait_until(lambda: values_of(to_kafka, ROWS), "the update")
        daemon.crash()
        to_kafka.command("backfill", qualified(db)).succeed()
        daemon = to_kafka.stream()
        db.execute("INSERT INTO t VALUES (0, 'flows')")
        daemon.wait_until(lambda: values_of(to_kafka, 0), "a change while the backfill waits")
        await_backfill_held_back(daemon)
        assert rereads(to_kafka) == []
        assert db.value(f"SELECT v FROM t WHERE id = {ROWS}") == "old"
    await_mirror(db, to_kafka, daemon, "t")
    assert_not_overwritten(db, to_kafka)


def test_a_large_value_is_read_back_only_once_its_commit_is_visible(db, to_kafka):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text, n int)", "ALTER TABLE t ALTER v SET STORAGE EXTERNAL"
    )
    db.execute("INSERT INTO t VALUES (1, repeat('a', 9000), 0)")
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    with logged_but_not_visible(db, "UPDATE t SET v = repeat('b', 9000); UPDATE t SET n = 1"):
        to_kafka.wait_for(daemon, 2)
    await_mirror(db, to_kafka, daemon, "t")
    assert values_of(to_kafka, 1) == ["b" * 9000, "__debezium_unavailable_value", "b" * 9000]


def test_changes_win_over_a_backfill_after_transaction_ids_wrap_around(db, to_kafka):
    rows = 20_000
    create(db, "t", rows)
    assert db.value("SELECT txid_current()") > 1 << 32
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 10_000}).stream()
    request = begin_backfill(db, to_kafka, daemon, "--wait")
    db.execute("UPDATE t SET v = 'new'")
    request.succeed()
    await_mirror(db, to_kafka, daemon, "t")
    records = to_kafka.sink.records()
    assert sum(record.op == "u" for record in records) == rows
    assert {record.after["v"] for record in records if record.op == "r"} == {"old", "new"}


def test_a_backfill_shows_a_new_column_only_from_where_the_log_has_it(db, to_kafka):
    create(db, "t", ROWS)
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 1000}).stream()
    request = begin_backfill(db, to_kafka, daemon, "--wait")
    db.execute("ALTER TABLE t ADD w int DEFAULT 3; INSERT INTO t VALUES (0, 'marks the place')")
    request.succeed()
    records = to_kafka.sink.records()
    place = [record.op for record in records].index("c")
    assert {tuple(record.after) for record in records[:place]} == {("id", "v")}
    assert {record.after.get("w") for record in records[place + 1 :]} == {3}
    assert rereads(to_kafka) == [*range(1, ROWS + 1)]
