"""Large values, which the log omits from an update that leaves them alone."""

import pytest

from mirror import assert_mirrors
from support import changes

LARGE = "q" * 9000
REREAD = "__tailrace.reread"


@pytest.fixture
def large(db):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text, n int)",
        "ALTER TABLE t ALTER v SET STORAGE EXTERNAL",
        f"INSERT INTO t VALUES (1, '{LARGE}', 0)",
    )


def changes_after(db, pipeline, *statements):
    pipeline.configure(snapshot={"mode": "never"}).catch_up()
    db.execute(*statements)
    pipeline.catch_up()
    return pipeline.sink.records()


def test_an_untouched_large_value_is_filled_in(db, large, pipeline):
    (record,) = changes_after(db, pipeline, "UPDATE t SET n = 1")
    assert changes([record]) == [("u", {"id": 1, "v": LARGE, "n": 1})]
    assert record.headers[REREAD] == ["v"]


def test_a_large_value_follows_its_row_to_a_new_key(db, large, to_kafka):
    records = changes_after(db, to_kafka, "UPDATE t SET id = 2")
    assert changes(records) == [("d", None), ("tombstone", None), ("c", {"id": 2, "v": LARGE, "n": 0})]
    assert records[-1].headers[REREAD] == ["v"]


def test_a_row_that_is_gone_has_the_placeholder_until_its_delete(db, large, to_file):
    records = changes_after(db, to_file, "UPDATE t SET n = 1", "DELETE FROM t")
    assert [record.op for record in records] == ["u", "d", "tombstone"]
    assert records[0].after["v"] == "__debezium_unavailable_value"


def test_replica_identity_full_gives_the_exact_history(db, large, to_file):
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    records = changes_after(db, to_file, "UPDATE t SET n = 1", "UPDATE t SET v = 'short'")
    assert [record.after["v"] for record in records] == [LARGE, "short"]
    assert not any(REREAD in record.headers for record in records)


def test_a_large_value_whose_column_has_been_renamed_is_restored_by_a_repair(db, large, to_kafka):
    records = changes_after(db, to_kafka, "UPDATE t SET n = 1", "ALTER TABLE t RENAME v TO w")
    assert records[-1].after == {"id": 1, "w": LARGE, "n": 1}


@pytest.mark.parametrize("rows_per_transaction", [1000, 1])
def test_large_values_are_read_in_batches(db, large, to_file, rows_per_transaction):
    rows = 1000
    db.execute(f"INSERT INTO t SELECT n, repeat(md5(n::text), 100), 0 FROM {db.series(2, rows)}")
    to_file.configure(snapshot={"mode": "never"}).catch_up()
    for first in range(1, rows + 1, rows_per_transaction):
        db.execute(f"UPDATE t SET n = 1 WHERE id >= {first} AND id < {first + rows_per_transaction}")
    db.admin(f"ALTER DATABASE {db.name} SET log_statement = 'all'")
    log = db.server.folder / "postgres.log"
    start = log.stat().st_size
    to_file.catch_up()

    assert 0 < log.read_bytes()[start:].count(b"LOG:  ") < rows / 5
    assert [record.headers[REREAD] for record in to_file.sink.scan()] == [["v"]] * rows
    assert_mirrors(db, to_file)


@pytest.mark.long
def test_large_values_of_many_tables_share_their_round_trips(db, to_file):
    tables = [f"t{n}" for n in range(20)]
    for table in tables:
        db.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, v text, n int)",
            f"ALTER TABLE {table} ALTER v SET STORAGE EXTERNAL",
        )
    to_file.configure(snapshot={"mode": "never"}).catch_up()
    db.execute(*(f"INSERT INTO {table} VALUES (1, '{table}{LARGE}', 0)" for table in tables))
    db.execute("BEGIN", *(f"UPDATE {table} SET n = {n}" for n in range(1, 11) for table in tables), "COMMIT")
    db.admin(f"ALTER DATABASE {db.name} SET log_statement = 'all'")
    log = db.server.folder / "postgres.log"
    start = log.stat().st_size
    to_file.catch_up()

    assert 0 < log.read_bytes()[start:].count(b"statement: BEGIN READ ONLY") < len(tables)
    values = [record.after["v"] for record in to_file.sink.records()]
    assert values == [table + LARGE for table in tables] * 11
