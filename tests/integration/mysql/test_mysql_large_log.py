"""A binlog file past 4 GiB, where the offsets in events' headers wrap."""

import pytest

from support import ids

ROWS = 4500


@pytest.fixture
def log_is_purged(server):
    yield
    server.admin("FLUSH BINARY LOGS")
    server.admin(f"PURGE BINARY LOGS TO '{server.log_end()[0]}'")


@pytest.mark.long
def test_a_binlog_past_4_gib_loses_and_repeats_nothing(log_is_purged, server, db, t, to_kafka, to_file):
    # Each update of the ballast logs a mebibyte, and costs neither InnoDB nor the broker anything.
    db.execute(
        "CREATE TABLE ballast (id int PRIMARY KEY, n int, x longblob)",
        "INSERT INTO ballast VALUES (1, 0, repeat('x', 524288))",
    )
    settings = {"tables": {"include": [f"{db.name}.t"]}, "source": {"tls": {"mode": "disable"}}}
    to_kafka.configure(**settings, sink={"properties": {"transaction.timeout.ms": 2000}}).catch_up()
    db.execute("BEGIN")
    for n in range(1, ROWS + 1):
        db.execute(f"UPDATE ballast SET n = {n}", f"INSERT INTO t VALUES ({n}, repeat('v', 20000))")
    db.execute("COMMIT", "INSERT INTO t VALUES (0, 'in the next file')")
    # From 11.7 on, MariaDB gives a large transaction a new file.
    size, file = max((size, name) for name, size, *_ in server.query("SHOW BINARY LOGS"))
    assert size > 1 << 32

    daemon = to_kafka.start()
    daemon.wait_until(lambda: to_kafka.sink.mark() > 0.8 * ROWS, "most of the rows", 900, interval_s=0.01)
    daemon.crash()
    assert 0 < len(to_kafka.sink.records(settled=False)) < ROWS
    to_kafka.configure(sink={"properties": None}).catch_up(900)
    assert ids(sorted(to_kafka.sink.scan(), key=lambda record: record.key["id"])) == [
        ("c", n) for n in range(ROWS + 1)
    ]

    # The transaction ends where the event that names the next file begins.
    rotate_bytes = 19 + 8 + len(file) + 4
    to_file.configure(**settings).configure(source={"start_from": f"{file}:{size - rotate_bytes}"}).catch_up(
        900
    )
    assert ids(to_file.sink.records()) == [("c", 0)]
