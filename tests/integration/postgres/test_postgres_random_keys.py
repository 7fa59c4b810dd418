"""A table whose keys are in no order on disk is read about once, with no sort, and no row is lost."""

from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from harness.postgres_login import PASSWORD
from harness.system import wait_until
from mirror import begin_backfill, compacted, differences, rereads, table_rows, verify
from support import interrupt_snapshot

ROWS = 40_000  # About 18 MiB, which is two ranges.


def create_scattered(db, rows=ROWS, partitions=0):
    """It is never analysed, and any temporary file is an error."""
    db.execute(f"CREATE TABLE t (id uuid, v text, pad text) {'PARTITION BY HASH (id)' if partitions else ''}")
    for n in range(partitions):
        db.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS {partitions}, REMAINDER {n})")
    for leaf in [f"t{n}" for n in range(partitions)] or ["t"]:
        db.execute(f"ALTER TABLE {leaf} SET (autovacuum_enabled = off)")
    db.execute(
        f"INSERT INTO t SELECT md5(n::text)::uuid, n, repeat('p', 400) FROM {db.series(1, rows)}",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
    )
    db.admin(f"ALTER DATABASE {db.name} SET temp_file_limit = 0")


def needs_page_ranges(db):
    if int(db.value("SHOW server_version_num")) < 140000:
        pytest.skip("the server cannot scan a range of pages")


@dataclass
class Cost:
    passes: float = 0  # Pages read or hit, for each page of the table.


@contextmanager
def measured(db):
    def pages_visited():
        db.disconnect()  # A session reports when it ends.
        others = """SELECT FROM pg_stat_activity WHERE datname = current_database()
                    AND pid <> pg_backend_pid() AND usename IS NOT NULL"""
        wait_until(lambda: not db.query(others), "the other sessions to end")
        return db.value("SELECT sum(heap_blks_read + heap_blks_hit) FROM pg_statio_user_tables")

    pages = db.value("SELECT sum(pg_relation_size(relid)) / 8192 FROM pg_statio_user_tables")
    # Before version 15, the figures arrive a moment later. They come with those of the rows' insertion.
    db.disconnect()
    wait_until(lambda: db.value("SELECT sum(n_tup_ins) FROM pg_stat_user_tables"), "the statistics")
    temp_bytes = "SELECT temp_bytes FROM pg_stat_database WHERE datname = current_database()"
    cost, before, temp_before = Cost(), pages_visited(), db.value(temp_bytes)
    yield cost
    wait_until(lambda: pages_visited() - before >= pages, "the statistics")
    cost.passes = float((pages_visited() - before) / pages)
    print(f"{cost.passes:.2f} passes over {pages:.0f} pages")
    assert db.value(temp_bytes) == temp_before


def assert_read_once(pipeline, rows=ROWS):
    assert sorted(int(record.after["v"]) for record in pipeline.sink.scan()) == list(range(1, rows + 1))


def assert_equal(db, records):
    rows = compacted(record for record in records if record.op != "t")
    assert rows == {str(key): v for key, v in table_rows(db).items()}


def move_rows_to_the_first_pages(db, rows=ROWS):
    """Updates rows of the last pages, once the only free room is in the first ones."""
    db.execute(f"UPDATE t SET pad = repeat('q', 400) WHERE v::int > {rows - 300}")
    assert db.value("SELECT count(*) FROM t WHERE pad LIKE 'q%' AND ctid < '(30,0)'") > 0


def make_room_in_the_first_pages(db):
    db.execute("DELETE FROM t WHERE v::int <= 600 AND v::int % 4 > 0", "VACUUM (INDEX_CLEANUP ON) t")


@pytest.mark.core
@pytest.mark.parametrize("partitions", [0, pytest.param(5, marks=pytest.mark.long)])
def test_a_snapshot_reads_random_keys_about_once(db, to_file, partitions):
    create_scattered(db, partitions=partitions)
    with measured(db) as cost:
        to_file.catch_up(30)
    assert cost.passes < 1.3
    assert_read_once(to_file)


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize(("partitions", "mode"), [(0, "initial"), (5, "initial"), (0, "only")])
def test_a_snapshot_of_random_keys_resumes_with_no_row_read_twice(db, to_file, partitions, mode):
    rows = ROWS * 3 // 2
    create_scattered(db, rows, partitions)
    to_file.configure(snapshot={"mode": mode})
    for _ in range(2):
        interrupt_snapshot(to_file)
        assert to_file.sink.mark() < rows
    to_file.catch_up()
    assert_read_once(to_file, rows)


@pytest.mark.parametrize(
    ("partitions", "settings"),
    [
        pytest.param(0, {}, id="logged"),
        pytest.param(3, {}, id="partitioned", marks=pytest.mark.long),
        pytest.param(0, {"format": {"skip": ["update"]}}, id="updates skipped", marks=pytest.mark.long),
        pytest.param(3, {"snapshot": {"mode": "only"}}, id="no log", marks=pytest.mark.long),
    ],
)
def test_a_row_that_moves_behind_the_cursor_of_a_snapshot_is_not_lost(db, to_file, partitions, settings):
    create_scattered(db, partitions=partitions)
    make_room_in_the_first_pages(db)
    interrupt_snapshot(to_file.configure(snapshot={"workers": 1}).configure(**settings))
    assert to_file.sink.mark() < ROWS - 1000
    move_rows_to_the_first_pages(db)
    to_file.catch_up()
    records = to_file.sink.records()
    assert_equal(db, records)
    assert len(records) <= ROWS + 600


@pytest.mark.long
def test_a_row_that_an_unchanged_update_moves_behind_the_cursor_is_not_lost(db, to_file):
    create_scattered(db)
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    make_room_in_the_first_pages(db)
    rule = {"match": "*.t", "mask": {"pad": "redact 400"}, "skip_unchanged": True}
    interrupt_snapshot(to_file.configure(snapshot={"workers": 1}, tables={"rules": [rule]}))
    move_rows_to_the_first_pages(db)
    to_file.catch_up()
    records = to_file.sink.records()
    assert {record.op for record in records} == {"r"}
    assert_equal(db, records)


@pytest.mark.long
@pytest.mark.parametrize("partitions", [0, 3])
def test_a_rewrite_between_two_parts_of_a_snapshot_loses_no_row(db, to_file, partitions):
    create_scattered(db, partitions=partitions)
    db.execute("DELETE FROM t WHERE v::int % 4 = 0")
    interrupt_snapshot(to_file.configure(snapshot={"workers": 1}))
    db.execute("VACUUM FULL t")
    assert "from its start" in to_file.catch_up().log
    assert_equal(db, to_file.sink.records())


def log_in_with_column_grants(db, name, pipeline, columns):
    role = f"{name}_reader"
    db.admin(f"CREATE ROLE {role} LOGIN REPLICATION PASSWORD '{PASSWORD}'")
    db.execute(f"GRANT SELECT ({columns}) ON t TO {role}", f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
    pipeline.configure(source={"user": role})
    return role


@pytest.mark.long
def test_grants_on_the_system_columns_are_enough_to_read_by_pages(db, name, to_file):
    create_scattered(db)
    log_in_with_column_grants(db, name, to_file, "id, v, pad, ctid, xmin, tableoid")
    with measured(db) as cost:
        to_file.catch_up()
    assert cost.passes < 1.3


@pytest.mark.long
def test_a_role_that_may_not_read_ctid_goes_by_key_and_its_cursors_stay_good(db, name, to_file):
    create_scattered(db)
    role = log_in_with_column_grants(db, name, to_file, "id, v, pad")
    interrupt_snapshot(to_file)
    assert to_file.sink.mark() < ROWS
    db.execute(f"GRANT SELECT ON t TO {role}")
    to_file.catch_up()
    assert_read_once(to_file)


@pytest.mark.long
@pytest.mark.parametrize("partitions", [0, 5])
def test_backfill_verify_and_repair_read_random_keys_about_once(db, to_kafka, partitions):
    needs_page_ranges(db)
    rows = ROWS // 2
    create_scattered(db, rows, partitions)
    to_kafka.configure(snapshot={"mode": "never"}).catch_up()
    with measured(db) as cost:
        assert differences(verify(to_kafka, code=1)) == {"t": (rows, 0, 0)}
    assert cost.passes < 1.5

    with measured(db) as cost:
        daemon = to_kafka.stream()
        to_kafka.command("verify", "--repair").succeed()
        daemon.stop()
    assert cost.passes < 3 * 1.5  # The command compares, the pipeline compares, and then it reads the rows.
    assert_read_once(to_kafka, rows)

    with measured(db) as cost:
        to_kafka.command("backfill", "public.t").succeed()
        to_kafka.catch_up()
    assert cost.passes < 1.5
    assert len(rereads(to_kafka)) == 2 * rows


@pytest.mark.long
@pytest.mark.parametrize("partitions", [0, 3])
@pytest.mark.parametrize("change", ["none", "move", "rewrite"])
def test_a_backfill_of_random_keys_loses_no_row_through_a_kill(db, to_kafka, partitions, change):
    rows = 6000
    create_scattered(db, rows, partitions)
    make_room_in_the_first_pages(db)
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 1500}).stream()
    begin_backfill(db, to_kafka, daemon)
    daemon.wait_until(lambda: len(rereads(to_kafka)) > 600, "the first pages", interval_s=0.05)
    daemon.crash()
    if change == "move":
        move_rows_to_the_first_pages(db, rows)
    elif change == "rewrite":
        db.execute("VACUUM FULL t")
    to_kafka.configure(backfill={"rows_per_second": 1_000_000}).catch_up()
    assert_equal(db, to_kafka.sink.records())
    if change == "none":
        assert len(rereads(to_kafka)) == db.value("SELECT count(*) FROM t")
