"""Which tables are read, when, and into which topics."""

import pytest

from harness.file_sink import parse_line
from support import assert_refused, changes, ids


def create_with_a_row(db, *tables):
    for table in tables:
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY)", f"INSERT INTO {table} VALUES (1)")


def tables_and_ops(pipeline):
    return sorted((record.table, record.op) for record in pipeline.sink.records())


def test_include_and_exclude_take_globs_and_expressions(db, to_file):
    tables = ["order_a", "order_old", "item7", "other"]
    create_with_a_row(db, *tables)
    to_file.configure(tables={"include": ["*.order_*", r"/.*\.item\d/"], "exclude": ["*.*_old"]}).catch_up()
    db.execute(*(f"INSERT INTO {table} VALUES (2)" for table in tables))
    to_file.catch_up()
    assert tables_and_ops(to_file) == [("item7", "c"), ("item7", "r"), ("order_a", "c"), ("order_a", "r")]


def test_a_table_added_to_the_configuration_is_read_at_the_next_start(db, to_kafka):
    create_with_a_row(db, "a", "b")
    to_kafka.configure(tables={"include": ["*.a"]}).catch_up()
    db.execute("INSERT INTO a VALUES (2)", "INSERT INTO b VALUES (2)")
    to_kafka.configure(tables={"include": ["*.a", "*.b"]}).catch_up()
    db.execute("INSERT INTO b VALUES (3)")
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records("a")) == [("r", 1), ("c", 2)]
    # A read may follow a change to its key. PostgreSQL has none here, since `b` was not yet published.
    early = [("c", 2)] if db.settings()["type"] == "mysql" else []
    assert ids(to_kafka.sink.records("b")) == [*early, ("r", 1), ("r", 2), ("c", 3)]


def test_a_table_removed_from_the_configuration_falls_silent(db, to_file):
    create_with_a_row(db, "a", "b")
    to_file.catch_up()
    db.execute("INSERT INTO a VALUES (2)", "INSERT INTO b VALUES (2)")
    to_file.configure(tables={"exclude": ["*.b"]}).catch_up()
    assert tables_and_ops(to_file) == [("a", "c"), ("a", "r"), ("b", "r")]


def test_snapshot_mode_never_sends_changes_alone(db, t, pipeline):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    pipeline.configure(snapshot={"mode": "never"}).catch_up()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    pipeline.catch_up()
    assert ids(pipeline.sink.records()) == [("c", 2)]


def test_snapshot_mode_only_reads_once_and_exits(db, t, pipeline):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    pipeline.configure(snapshot={"mode": "only"}).start().succeed()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    pipeline.start().succeed()
    assert ids(pipeline.sink.records()) == [("r", 1)]
    assert pipeline.status()["state"] == "done"


def test_stdout_carries_records_alone_and_keeps_no_state(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    daemon = to_file.configure(sink={"type": "stdout", "path": None}).stream()
    db.execute("UPDATE t SET v = 'b'")
    daemon.wait_until(lambda: daemon.stdout.count("\n") == 2, "the update")
    daemon.stop()
    first, second = (map(parse_line, run.stdout.splitlines()) for run in (daemon, to_file.catch_up()))
    assert changes(first) == [("r", {"id": 1, "v": "a"}), ("u", {"id": 1, "v": "b"})]
    assert changes(second) == [("r", {"id": 1, "v": "b"})]


@pytest.mark.sourceless
def test_new_topics_are_compacted_and_take_the_settings(db, t, name, broker, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.configure(sink={"partitions": 5, "topic_config": {"segment.ms": 123456}}).catch_up()
    topic = f"{name}.{db.namespace}.t"
    assert to_kafka.sink.data_topics() == {topic: 5}
    assert broker.topic_config(topic).items() >= {"cleanup.policy": "compact", "segment.ms": "123456"}.items()
    assert broker.topics()[f"_tailrace.{name}"] == 1
    assert broker.topic_config(f"_tailrace.{name}")["cleanup.policy"] == "compact"


@pytest.mark.sourceless
def test_a_missing_topic_is_named_when_none_may_be_created(db, t, name, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert_refused(to_kafka.configure(sink={"create_topics": False}).start(), name, "create_topics")
    assert not to_kafka.sink.data_topics()


@pytest.mark.parametrize("workers", [1, 8])
def test_the_last_read_alone_is_marked_last(db, to_file, workers):
    create_with_a_row(db, "a", "b", "c")
    db.execute("CREATE TABLE z (id int PRIMARY KEY)", f"INSERT INTO b SELECT n FROM {db.series(2, 5000)}")
    to_file.configure(snapshot={"workers": workers}).catch_up()
    marks = [record.event["source"]["snapshot"] for record in to_file.sink.records()]
    assert marks == ["true"] * 5001 + ["last"]
