"""tailrace goes on where a running Debezium stopped, under a load that never pauses."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

ROWS = 4000


def write(db, stop, rows):
    """Transactions that take rows through their lives. Returns what each key's records must be."""
    expected = defaultdict(list)
    first = 1
    while not stop.wait(rows / ROWS * 0.4):
        last = first + rows - 1
        db.execute(
            "BEGIN",
            f"INSERT INTO t SELECT n, 1 FROM {db.series(first, last)}",
            f"UPDATE t SET v = 2 WHERE id >= {first} AND mod(id, 2) = 0",
            f"UPDATE t SET id = -id WHERE id >= {first} AND mod(id, 3) = 0",
            f"DELETE FROM t WHERE id >= {first} AND mod(id, 3) = 1",
            "COMMIT",
        )
        for n in range(first, last + 1):
            expected[n] += [("c", 1), ("u", 2)][: 2 - n % 2]
            if n % 3 != 2:
                expected[n] += [("d", None), ("tombstone", None)]
            if n % 3 == 0:
                expected[-n] += [("c", 2 - n % 2)]
        first = last + 1
    return expected


@pytest.mark.parametrize("rows", [6, ROWS, ROWS + 1, ROWS + 2])
def test_no_change_is_lost_or_repeated(db, broker, worker, migration, rows):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (0, 0)")
    # Short batches put the stored offset inside a transaction, and between the records of one change.
    migration.connector |= {"max.batch.size": 37, "poll.interval.ms": 5}
    for part in ("key", "value"):
        migration.connector[f"{part}.converter"] = "org.apache.kafka.connect.json.JsonConverter"
        migration.connector[f"{part}.converter.schemas.enable"] = "false"
    migration.start_debezium()
    topics = migration.topics
    migration.wait_for_debezium(lambda: topics.committed_since(0), "the snapshot")

    stop = Event()
    with ThreadPoolExecutor() as pool:
        load = pool.submit(write, db, stop, rows)
        try:
            migration.wait_for_debezium(lambda: topics.committed_since(0) > 2 * ROWS, "changes")
            worker.stop(db.name)
            pipeline = migration.import_for(broker, "--takeover", "--brokers", broker.address)
            pipeline.spawn("check", str(pipeline.file)).succeed()
            mark = topics.mark()
            daemon = pipeline.spawn("run", str(pipeline.file))
            daemon.wait_until(lambda: topics.committed_since(mark) > 100, "changes")
            daemon.crash()
        finally:
            stop.set()
    pipeline.spawn("run", str(pipeline.file), "--until-caught-up").succeed()

    delivered, writers = defaultdict(list), set()
    for record in topics.scan():
        delivered[record.key["id"]].append((record.op, record.after and record.after["v"]))
        if record.value:
            writers.add(record.value["source"]["version"].startswith("tailrace"))
    expected = load.result() | {0: [("r", 0)]}
    assert {
        n: (delivered[n], expected[n]) for n in {*delivered, *expected} if delivered[n] != expected[n]
    } == {}
    assert writers == {False, True}
    assert rows < ROWS or re.search(r"already_sent:", pipeline.file.read_text())
    pipeline.spawn("verify", str(pipeline.file)).succeed()
