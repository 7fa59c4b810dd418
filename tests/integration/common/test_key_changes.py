"""Keys that change, or seem to."""

import itertools
import signal

import pytest

from mirror import create, qualified, topic_of, verify
from support import assert_refused, faults, finding_about, ids

long = pytest.mark.long


def is_postgres(db):
    return db.settings()["type"] == "postgres"


def drop_key(db, table="t"):
    return f"ALTER TABLE {table} DROP " + (f"CONSTRAINT {table}_pkey" if is_postgres(db) else "PRIMARY KEY")


def log_whole_rows(db, table):
    if is_postgres(db):
        db.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")


def consumed(records, partitions):
    """What a consumer has that knows rows by their key's values, and finishes one partition after another."""
    rows = {}
    for record in sorted(records, key=lambda record: partitions.index(record.log[1])):
        if record.key is not None:
            rows[frozenset(record.key.get("payload", record.key).items())] = record.after
    return {key: row for key, row in rows.items() if row}


def is_table(db, pipeline, table, columns, key):
    """Whether the topic gives the table, in whatever order its partitions are read."""
    found = db.query(f"SELECT {', '.join(columns)} FROM {table}")
    rows = [dict(zip(columns, row, strict=True)) for row in found]
    expected = {frozenset((name, row[name]) for name in key): row for row in rows}
    records = pipeline.sink.records(table, settled=False)
    return all(consumed(records, order) == expected for order in itertools.permutations(range(3)))


def await_table(db, pipeline, daemon, table, columns, key):
    """With no daemon, one run must be enough."""
    if daemon:
        daemon.wait_until(lambda: is_table(db, pipeline, table, columns, key), table, 30, interval_s=0.2)
        daemon.stop()
    pipeline.catch_up()
    assert is_table(db, pipeline, table, columns, key)


def begin(pipeline, running):
    """Returns the daemon, if one is to go on running."""
    pipeline.configure(sink={"partitions": 3})
    if running:
        return pipeline.stream()
    pipeline.catch_up()
    return None


@pytest.mark.parametrize("running", [True, pytest.param(False, marks=long)])
def test_a_key_that_is_dropped_for_a_load_and_added_again_stops_nothing(db, to_kafka, running):
    create(db, "t", 5)
    log_whole_rows(db, "t")
    daemon = begin(to_kafka, running)
    db.execute(
        drop_key(db),
        "INSERT INTO t VALUES (1, 'twin'), (6, 'new'), (7, 'new')",
        "DELETE FROM t WHERE v = 'twin' OR id = 2",
        "UPDATE t SET id = 8 WHERE id = 3",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
        "INSERT INTO t VALUES (9, 'later')",
    )
    await_table(db, to_kafka, daemon, "t", ["id", "v"], ["id"])
    events = ids(record for record in to_kafka.sink.records("t") if record.value)
    assert {("c", 6), ("c", 7), ("c", 8), ("c", 9)} <= set(events)
    # PostgreSQL's log does not show that the key was gone, if it is back before the rows are read.
    assert is_postgres(db) or ("d", 1) not in events


@long
def test_a_table_whose_key_stays_away_is_left_out_and_its_neighbour_goes_on(db, to_kafka):
    create(db, "t", 5)
    db.execute("CREATE TABLE other (id int PRIMARY KEY, v text)")
    log_whole_rows(db, "t")
    daemon = begin(to_kafka, True)
    db.execute(drop_key(db), "TRUNCATE t", "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (2, 'twin')")
    daemon.wait_until(lambda: "left out until it has a key" in daemon.log, "the table to be left out")
    daemon.crash()
    db.execute("DELETE FROM t WHERE v = 'twin'", "INSERT INTO other VALUES (1, 'a')")
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records("other")) == [("c", 1)]
    assert [record.op for record in to_kafka.sink.records("t") if record.key == {"id": 2}][-1] == "c"
    finding_about(to_kafka, "warning", "left out until it has a key")
    assert "left out until it has a key" in str(to_kafka.status()["troubles"])

    daemon = to_kafka.stream()
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id)")
    await_table(db, to_kafka, daemon, "t", ["id", "v"], ["id"])


@long
@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("is_seen_keyless", [True, False])
def test_a_table_that_is_made_with_no_key_and_gets_one_ends_compacted(
    db, broker, to_kafka, running, is_seen_keyless
):
    create(db, "t", 5)
    daemon = begin(to_kafka, running)
    db.execute("CREATE TABLE made AS SELECT * FROM t")
    log_whole_rows(db, "made")
    db.execute("INSERT INTO made VALUES (6, 'new')")
    if is_seen_keyless:
        if daemon:
            daemon.wait_until(lambda: "snapshot: first following" in daemon.log, "its snapshot")
        else:
            to_kafka.catch_up()
    db.execute("ALTER TABLE made ADD PRIMARY KEY (id)")
    if not is_seen_keyless:
        db.execute("DELETE FROM made WHERE id = 1")
    await_table(db, to_kafka, daemon, "made", ["id", "v"], ["id"])
    assert broker.topic_config(topic_of(db, to_kafka, "made"))["cleanup.policy"] == "compact"


@long
@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("schemas", [False, True])
def test_scratch_tables_with_other_keys_take_turns_at_one_name(db, to_kafka, running, schemas):
    create(db, "tmp", 5)
    daemon = begin(to_kafka.configure(format={"schemas": schemas}), running)
    for key in ("sku", "id", "sku"):
        db.execute(
            "INSERT INTO tmp (id) VALUES (100)" if key == "sku" else "DELETE FROM tmp WHERE id = 1",
            "DROP TABLE tmp",
            f"CREATE TABLE tmp (id int NOT NULL, sku int NOT NULL DEFAULT 0, PRIMARY KEY ({key}))",
            "INSERT INTO tmp VALUES (1, 11), (2, 12)",
        )
    await_table(db, to_kafka, daemon, "tmp", ["id", "sku"], ["sku"])


@long
@pytest.mark.parametrize("running", [True, False])
def test_a_keyless_successor_sends_no_row_under_the_old_key(db, to_kafka, running):
    create(db, "tmp", 2)
    daemon = begin(to_kafka, running)
    db.execute("DROP TABLE tmp", "CREATE TABLE tmp (id int NOT NULL, sku int NOT NULL)")
    log_whole_rows(db, "tmp")
    db.execute("INSERT INTO tmp VALUES (7, 1), (7, 2)", "ALTER TABLE tmp ADD PRIMARY KEY (sku)")
    await_table(db, to_kafka, daemon, "tmp", ["id", "sku"], ["sku"])
    assert not [record for record in to_kafka.sink.records("tmp") if record.key in ({"id": 7}, None)]


@long
def test_a_key_in_another_order_keeps_its_bytes(db, to_kafka):
    db.execute("CREATE TABLE t (a int, b int, v int, PRIMARY KEY (a, b))", "INSERT INTO t VALUES (1, 2, 3)")
    begin(to_kafka, False)
    db.execute(drop_key(db) + ", ADD PRIMARY KEY (b, a)", "UPDATE t SET v = 4")
    await_table(db, to_kafka, None, "t", ["a", "b", "v"], ["a", "b"])
    assert len({record.key_bytes for record in to_kafka.sink.records("t")}) == 1
    assert verify(to_kafka)["equal"]


def change_the_key(db, pipeline, running):
    """Leaves the pipeline stopped at the new key, with changes to two tables before and after it."""
    db.execute("CREATE TABLE t (id int PRIMARY KEY, part int NOT NULL)")
    db.execute(f"INSERT INTO t SELECT n, 7 FROM {db.series(1, 20)}")
    db.execute("CREATE TABLE other (id int PRIMARY KEY, v text)")
    daemon = begin(pipeline, running)
    db.execute(
        "INSERT INTO t VALUES (21, 7)",
        "INSERT INTO other VALUES (1, 'a')",
        drop_key(db) + ", ADD PRIMARY KEY (id, part)",
        "INSERT INTO t VALUES (1, 8)",
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO other VALUES (2, 'a')",
        "DELETE FROM other WHERE id = 2",
    )
    if daemon:
        assert_refused(daemon, "it was (id) and is now (id, part)", f"resync FILE {qualified(db)}")
        assert all(record.key.keys() == {"id"} for record in pipeline.sink.records("t"))


def assert_rekeyed_with_every_event(db, pipeline):
    assert is_table(db, pipeline, "t", ["id", "part"], ["id", "part"])
    others = [record for record in pipeline.sink.records("other") if record.value]
    assert sorted(ids(others)) == [("c", 1), ("c", 2), ("d", 2)]
    events = [(record.op, record.key) for record in pipeline.sink.records("t")]
    for event in (("c", {"id": 21}), ("c", {"id": 1, "part": 8}), ("d", {"id": 2, "part": 7})):
        assert events.count(event) == 1


@pytest.mark.parametrize("running", [True, pytest.param(False, marks=long)])
def test_resync_of_a_table_rekeys_it_and_loses_no_event(db, to_kafka, running):
    change_the_key(db, to_kafka, running)
    assert_refused(to_kafka.command("resync", qualified(db)), "a delete for every old key", "--yes", code=2)
    to_kafka.command("resync", qualified(db), "--yes").succeed()
    assert_rekeyed_with_every_event(db, to_kafka)


@long
def test_resync_allows_one_change_of_the_tables_that_it_names(db, to_kafka):
    change_the_key(db, to_kafka, False)
    finding_about(to_kafka, "problem", "the key of")
    assert_refused(to_kafka.command("resync", qualified(db, "typo"), "--yes"), "does not capture", code=2)
    assert_refused(to_kafka.command("resync", qualified(db, "other"), "--yes"), f"the key of {qualified(db)}")
    to_kafka.command("resync", qualified(db), "--yes").succeed()
    assert not faults(to_kafka)
    db.execute(drop_key(db) + ", ADD w int NOT NULL DEFAULT 0, ADD PRIMARY KEY (id, part, w)")
    db.execute("INSERT INTO t VALUES (30, 1, 1)")
    assert_refused(to_kafka.start(), "is now (id, part, w)")


@long
def test_a_run_finishes_a_resync_however_often_it_is_killed(db, to_kafka):
    change_the_key(db, to_kafka, False)
    to_kafka.env["TAILRACE_FAILPOINT"] = "attach.saved kill 1"
    assert to_kafka.command("resync", qualified(db), "--yes").wait(60) == -signal.SIGKILL
    # Each run gets one commit further than the last.
    for visit in itertools.count(1):
        to_kafka.env["TAILRACE_FAILPOINT"] = f"commit.after kill {visit}"
        code = to_kafka.command("run", "--until-caught-up").wait(60)
        if code != -signal.SIGKILL:
            break
    assert code == 0
    assert visit > 3
    assert_rekeyed_with_every_event(db, to_kafka)


@long
def test_a_successor_whose_key_only_adds_columns_stops_like_a_changed_key(db, to_kafka):
    create(db, "t", 5)
    begin(to_kafka, False)
    db.execute(
        "ALTER TABLE t RENAME TO kept",
        "CREATE TABLE t (id int, part int, PRIMARY KEY (id, part))",
        "INSERT INTO t SELECT id, 7 FROM kept",
    )
    assert_refused(to_kafka.start(), "it was (id) and is now (id, part)")
    to_kafka.command("resync", qualified(db), "--yes").succeed()
    assert is_table(db, to_kafka, "t", ["id", "part"], ["id", "part"])


@long
def test_a_copy_that_is_swapped_in_with_another_key_stops_like_a_changed_key(db, to_kafka):
    key = "sku" if not is_postgres(db) else "part, sku"
    db.execute("CREATE TABLE t (id int, part int, sku int, PRIMARY KEY (id, part))")
    db.execute("INSERT INTO t VALUES (1, 7, 11)")
    begin(to_kafka.configure(tables={"exclude": ["*.t_*"]}), False)
    db.execute(
        f"CREATE TABLE t_new (id int, part int, sku int, PRIMARY KEY ({key}))",
        "INSERT INTO t_new SELECT * FROM t",
        "ALTER TABLE t RENAME TO t_old",
        "ALTER TABLE t_new RENAME TO t",
    )
    assert_refused(to_kafka.start(), f"it was (id, part) and is now ({key})")
    to_kafka.command("resync", qualified(db), "--yes").succeed()
    assert is_table(db, to_kafka, "t", ["id", "part", "sku"], key.split(", "))


def drop_key_beside_a_unique_index(db, pipeline, running):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, sku int NOT NULL UNIQUE)", "INSERT INTO t VALUES (1, 11)")
    log_whole_rows(db, "t")
    daemon = begin(pipeline, running)
    db.execute(drop_key(db), "INSERT INTO t VALUES (2, 12)", "DELETE FROM t WHERE id = 1")
    if daemon:
        daemon.wait_until(lambda: "until it has the key (id) again" in daemon.log, "the table to be left out")
    return daemon


@long
@pytest.mark.parametrize("running", [True, False])
def test_a_unique_index_that_stands_in_for_the_primary_key_keys_no_record(db, to_kafka, running):
    daemon = drop_key_beside_a_unique_index(db, to_kafka, running)
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id)")
    await_table(db, to_kafka, daemon, "t", ["id", "sku"], ["id"])
    assert all(record.key.keys() == {"id"} for record in to_kafka.sink.records("t"))


@long
def test_resync_keys_a_table_by_the_unique_index_that_is_left(db, to_kafka):
    drop_key_beside_a_unique_index(db, to_kafka, True).stop()
    to_kafka.command("resync", qualified(db), "--yes").succeed()
    assert is_table(db, to_kafka, "t", ["id", "sku"], ["sku"])
