"""Steps and assertions for tests of whether a topic equals its table. Tables here are keyed by `id`."""

import json

# A change to the catalog must be noticed and made good within this time.
NOTICE_S = 15


def fill(db, table, first, last, v="old"):
    db.execute(f"INSERT INTO {table} SELECT n, '{v}' FROM {db.series(first, last)}")


def create(db, table, rows, v="old"):
    db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, v text)")
    fill(db, table, 1, rows, v)


def qualified(db, table="t"):
    return f"{db.namespace}.{table}"


def topic_of(db, pipeline, table="t"):
    return f"{pipeline.name}.{qualified(db, table)}"


def compacted(records, column="v"):
    """What compaction would leave: each live key's value in this column."""
    last = {record.key["id"]: record for record in records}
    return {key: record.after and record.after[column] for key, record in last.items() if record.value}


def table_rows(db, table="t"):
    return dict(db.query(f"SELECT id, v FROM {table}"))


def assert_mirrors(db, pipeline, table="t"):
    assert compacted(pipeline.sink.records(table)) == table_rows(db, table)


def await_rows(pipeline, daemon, table, rows, timeout_s=NOTICE_S):
    """Waits until compaction would leave these rows."""

    def equal():
        return compacted(pipeline.sink.records(table, settled=False)) == rows

    daemon.wait_until(equal, f"the topic of {table} to hold its rows", timeout_s, interval_s=0.2)


def await_mirror(db, pipeline, daemon, *tables):
    for table in tables:
        await_rows(pipeline, daemon, table, table_rows(db, table))


def is_reread(record):
    """Whether a backfill or a repair read this row."""
    return record.op == "r" and record.event["source"]["snapshot"] == "incremental"


def rereads(pipeline, table="t"):
    return [record.key["id"] for record in pipeline.sink.records(table, settled=False) if is_reread(record)]


def ops_by_key(records):
    ops = {}
    for record in records:
        ops.setdefault(record.key["id"], []).append(record.op)
    return ops


def table_status(db, pipeline, table="t"):
    (entry,) = (entry for entry in pipeline.status()["tables"] if entry["table"] == qualified(db, table))
    return entry


def begin_backfill(db, pipeline, daemon, *options):
    """Asks for a backfill of `t`, and returns the asking process once the first rows have arrived."""
    request = pipeline.command("backfill", qualified(db), *options)
    daemon.wait_until(lambda: rereads(pipeline), "the backfill to begin", interval_s=0.05)
    return request


def await_backfill_held_back(daemon, count=1):
    """Returns once the daemon says that `count` backfills are waiting for a commit to become visible."""
    # MySQL without GTIDs waits by locking the table, which the commit prevents.
    signs = ["waiting for the database's open transactions", "could not be locked"]
    daemon.wait_until(lambda: sum(map(daemon.log.count, signs)) >= count, "the backfill to be held back")


def verify(pipeline, *arguments, code=0, timeout_s=60):
    """The report of `verify --json`, which must exit with this code."""
    process = pipeline.command("verify", "--json", *arguments)
    assert process.wait(timeout_s) == code, process.stdout + process.log
    return json.loads(process.stdout)


def differences(report):
    """The counts of missing, extra and different keys, for each table that has any."""
    counts = {
        entry["table"].rpartition(".")[2]: (entry["missing"], entry["extra"], entry["different"])
        for entry in report["tables"]
    }
    return {table: count for table, count in counts.items() if any(count)}
