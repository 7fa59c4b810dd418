"""The snapshot of more tables than can be locked at once."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.system import wait_until
from support import ids


@pytest.fixture
def limit_connections(db):
    statement = f"ALTER USER {db.settings()['user']} WITH MAX_USER_CONNECTIONS {{}}"
    yield lambda count: db.execute(statement.format(count))
    db.execute(statement.format(0))


def create_tables(db, count):
    tables = [f"t{n:02}" for n in range(count)]
    db.execute(*(f"CREATE TABLE {table} (id int PRIMARY KEY)" for table in tables))
    return tables


@pytest.mark.parametrize(("count", "connections"), [(34, 0), (4, 7)], ids=["many", "refused"])
def test_no_writer_is_a_deadlock_victim(db, to_file, limit_connections, count, connections):
    first, second, *_ = create_tables(db, count)
    limit_connections(connections)
    waiting = f"SELECT 1 FROM information_schema.processlist WHERE info LIKE 'LOCK TABLES%`{second}`%'"
    with db.connect() as session:
        session.execute("BEGIN", f"INSERT INTO {second} VALUES (1)")
        daemon = to_file.configure(snapshot={"workers": 2}).start()
        daemon.wait_until(lambda: db.server.query(waiting) or daemon.streaming, "the snapshot to begin")
        session.execute(f"INSERT INTO {first} VALUES (2)", "COMMIT")
    assert sorted(n for _, n in ids(to_file.wait_for(daemon, 2))) == [1, 2]


def test_a_snapshot_alone_of_many_tables_needs_no_binlog(db, to_file):
    tables = create_tables(db, 20)
    db.execute(*(f"INSERT INTO {table} VALUES ({n})" for n, table in enumerate(tables)))
    user = db.settings()["user"]
    db.execute(f"REVOKE REPLICATION SLAVE ON *.* FROM {user}")
    try:
        to_file.configure(snapshot={"mode": "only"}).catch_up()
    finally:
        db.execute(f"GRANT REPLICATION SLAVE ON *.* TO {user}")
    assert sorted(ids(to_file.sink.records())) == [("r", n) for n in range(20)]


@pytest.mark.parametrize("busy", [3, pytest.param(20, marks=pytest.mark.long)])
@pytest.mark.core
def test_no_write_slips_past_tables_that_are_not_locked(db, to_file, rng, busy):
    tables = rng.sample(create_tables(db, 20), busy)
    numbers, done = itertools.count(1), threading.Event()

    def write(_):
        with db.connect() as session:
            while not done.is_set():
                inserts = [f"INSERT INTO {table} VALUES ({next(numbers)})" for table in rng.sample(tables, 2)]
                session.execute(f"INSERT INTO {rng.choice(tables)} VALUES ({next(numbers)})")
                session.execute("BEGIN", *inserts, "COMMIT")

    with ThreadPoolExecutor(2) as pool:
        writers = pool.map(write, range(2))
        try:
            wait_until(lambda: db.query(f"SELECT 1 FROM {tables[0]} LIMIT 1"), "the first insert")
            daemon = to_file.configure(snapshot={"workers": 4}).start().wait_until_streaming(120)
        finally:
            done.set()
        list(writers)
    daemon.stop()
    to_file.catch_up()
    delivered = [n for _, n in ids(to_file.sink.scan())]
    # If the locks cannot be had the tables are backfilled, and a read may follow the insert of its key.
    assert busy > 16 or "backfilled" not in daemon.log
    assert sorted(set(delivered) if "backfilled" in daemon.log else delivered) == list(
        range(1, next(numbers))
    )
