"""Source transactions: their order, their size, and what they leave in a compacted topic."""

import pytest

from support import assert_each_once, changes, crash_inside_a_transaction, ids


@pytest.mark.parametrize("rows", [500_000, pytest.param(5_000_000, marks=pytest.mark.long)])
def test_a_huge_transaction_passes_in_128_mib(db, t, to_kafka, rows):
    daemon = to_kafka.stream()
    db.execute(f"INSERT INTO t SELECT n, md5(concat(n)) FROM {db.series(1, rows)}")
    daemon.wait_until(lambda: to_kafka.sink.committed_since(0) >= rows, "the rows", 600, interval_s=0.2)
    peak_mib = daemon.peak_memory_mib()
    print(f"peak memory: {peak_mib:.0f} MiB")
    assert peak_mib <= 128
    assert_each_once(to_kafka.sink.scan(), "c", rows)


def test_a_split_transaction_survives_kills_inside_it(db, t, to_kafka):
    db.execute("CREATE TABLE ignored (id int PRIMARY KEY)")
    to_kafka.configure(tables={"exclude": ["*.ignored"]}).catch_up()
    db.execute(
        "BEGIN",
        "INSERT INTO ignored VALUES (1)",
        f"INSERT INTO t SELECT n, 'v' FROM {db.series(1, 300_000)}",
        "COMMIT",
    )
    crash_inside_a_transaction(to_kafka, 300_000)
    assert [record.key["id"] for record in to_kafka.sink.scan()] == list(range(1, 300_001))


def test_rolled_back_changes_never_arrive(db, t, pipeline):
    pipeline.catch_up()
    db.execute("BEGIN", "INSERT INTO t VALUES (1, 'a')", "ROLLBACK")
    db.execute("BEGIN", "INSERT INTO t VALUES (2, 'b')", "SAVEPOINT s", "INSERT INTO t VALUES (3, 'c')")
    db.execute("ROLLBACK TO s", "INSERT INTO t VALUES (4, 'd')", "COMMIT")
    pipeline.catch_up()
    assert ids(pipeline.sink.records()) == [("c", 2), ("c", 4)]


@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
def test_a_key_change_is_delete_tombstone_create(db, t, pipeline, killed):
    daemon = pipeline.stream()
    db.execute("INSERT INTO t VALUES (1, 'a')", "UPDATE t SET id = 7")
    daemon.crash() if killed else daemon.stop()
    pipeline.catch_up()
    assert [(record.op, record.key, record.headers) for record in pipeline.sink.records()] == [
        ("c", {"id": 1}, {}),
        ("d", {"id": 1}, {"__debezium.newkey": {"id": 7}}),
        ("tombstone", {"id": 1}, {"__debezium.newkey": {"id": 7}}),
        ("c", {"id": 7}, {"__debezium.oldkey": {"id": 1}}),
    ]


def test_truncate_is_an_event_in_a_file(db, t, to_file):
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (1, 'a')", "TRUNCATE t")
    to_file.catch_up()
    assert changes(to_file.sink.records()) == [("c", {"id": 1, "v": "a"}), ("t", None)]
