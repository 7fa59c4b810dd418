"""The transactional outbox."""

import json
from collections import Counter

import pytest

import mirror
from support import assert_refused, interrupt_snapshot


@pytest.fixture
def outbox(db, to_kafka):
    db.execute(
        "CREATE TABLE outbox"
        " (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text, kind text)"
    )
    to_kafka.sink.decode = bytes.decode

    def configure(**keys):
        rule = {"match": "*.outbox", "outbox": {"topic": to_kafka.name + ".{1}"} | keys}
        return to_kafka.configure(tables={"rules": [rule]}, format={"key": {"encoding": "string"}})

    return configure


def test_a_row_becomes_one_event_though_its_transaction_deletes_it(db, outbox):
    pipeline = outbox(expand_json=True, headers={"type": "kind"})
    pipeline.catch_up()
    db.execute(
        "BEGIN",
        """INSERT INTO outbox VALUES (1, 'order', 'o1', '{"n": 1}', 'placed')""",
        "INSERT INTO outbox VALUES (2, 'user', 'u1', '{', 'odd')",
        "DELETE FROM outbox",
        "COMMIT",
        "TRUNCATE outbox",
    )
    pipeline.catch_up()
    assert sorted((r.table, r.key, r.value, r.headers) for r in pipeline.sink.records()) == [
        ("order", "o1", '{"n": 1}', {"id": 1, "type": "placed"}),
        ("user", "u1", '"{"', {"id": 2, "type": "odd"}),
    ]
    assert pipeline.sink.broker.topic_config(f"{pipeline.name}.order")["cleanup.policy"] == "delete"


@pytest.mark.long
@pytest.mark.sourceless
def test_logical_messages_are_an_outbox_with_no_table(db, to_kafka):
    def emit(prefix, content):
        return f"SELECT pg_logical_emit_message(true, '{prefix}', '{content}')"

    event = '{"id": "e1", "aggregatetype": "order", "aggregateid": 42, "payload": {"total": 12.5}}'
    messages = {"include_prefixes": "/outbox/", "outbox": {"topic": to_kafka.name + ".{1}"}}
    to_kafka.configure(tables={"exclude": "*"}, topics={"messages": messages}).catch_up()
    db.execute("BEGIN", emit("outbox", event), "ROLLBACK", emit("audit", "text"), emit("outbox", event))
    to_kafka.catch_up()
    db.execute(emit("outbox", '{"id": "e2"}'), emit("outbox", "text"), emit("outbox", event))
    assert_refused(to_kafka.start(), "aggregateid", "the message lacks it")
    to_kafka.configure(sink={"on_bad_record": "dead-letter"}).catch_up()
    assert len(to_kafka.sink.records("dead-letter")) == 2
    assert [(r.key, r.value, r.headers) for r in to_kafka.sink.records("order")] == 2 * [
        (42, {"total": 12.5}, {"id": "e1"})
    ]


@pytest.mark.sourceless
def test_a_row_that_names_no_topic_stops_and_loses_nothing(db, outbox):
    pipeline = outbox()
    pipeline.catch_up()
    db.execute("INSERT INTO outbox VALUES (7, NULL, 'a', 'x', NULL), (8, 'order', 'b', 'y', NULL)")
    assert_refused(pipeline.start(), "id=7", "aggregatetype")
    pipeline.configure(sink={"on_bad_record": "dead-letter"}).catch_up()
    assert sorted(record.table for record in pipeline.sink.records()) == ["dead-letter", "order"]


@pytest.mark.sourceless
def test_only_a_backfill_sends_events_again(db, outbox):
    db.execute("INSERT INTO outbox VALUES (1, 'order', 'a', 'x', NULL)")
    pipeline = outbox()
    daemon = pipeline.stream()
    pipeline.command("verify", "--repair").succeed()
    daemon.stop()
    pipeline.command("resync", "--yes").succeed()
    assert len(pipeline.sink.records()) == 1
    pipeline.stream()
    pipeline.command("backfill", f"{db.namespace}.outbox", "--wait").succeed()
    assert len(pipeline.sink.records()) == 2


def add_events(db, first, last, payload="'x'"):
    db.execute(f"INSERT INTO outbox SELECT n, 'order', 'a', {payload}, NULL FROM {db.series(first, last)}")


def assert_each_event_once(pipeline, count):
    assert sorted(record.headers["id"] for record in pipeline.sink.records("order")) == list(
        range(1, count + 1)
    )


@pytest.mark.parametrize("running", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_rows_of_a_new_outbox_make_one_event_each(db, t, outbox, running):
    db.execute("ALTER TABLE outbox RENAME TO model")
    pipeline = outbox().configure(tables={"exclude": ["*.model"]}, backfill={"rows_per_second": 50})
    daemon = pipeline.stream()
    if not running:
        daemon.stop()
    like = "(LIKE model INCLUDING ALL)" if db.settings()["type"] == "postgres" else "LIKE model"
    db.execute(f"CREATE TABLE outbox {like}")
    add_events(db, 1, 200)
    if not running:
        daemon = pipeline.stream()
    daemon.wait_for_log("backfill: reading")
    add_events(db, 201, 210)
    db.execute("DELETE FROM outbox WHERE id = 205")
    daemon.wait_until(
        lambda: 210 in [r.headers["id"] for r in pipeline.sink.records("order", settled=False)], "210"
    )
    daemon.crash()
    assert mirror.table_status(db, pipeline, "outbox")["jobs"]
    pipeline.configure(backfill={"rows_per_second": None}).catch_up()
    assert_each_event_once(pipeline, 210)


@pytest.mark.long
def test_an_interrupted_first_read_repeats_no_event(db, outbox):
    rows = 20_000
    add_events(db, 1, rows, "repeat('x', 1000)")
    pipeline = outbox()
    interrupt_snapshot(pipeline)
    add_events(db, rows + 1, rows + 10)
    interrupt_snapshot(pipeline)
    add_events(db, rows + 11, rows + 20)
    pipeline.catch_up()
    assert_each_event_once(pipeline, rows + 20)

    pipeline.stream()
    pipeline.command("backfill", f"{db.namespace}.outbox", "--wait", "--where", f"id > {rows}").succeed()
    assert len(pipeline.sink.records("order")) == rows + 40


# How a rule and a table leave the first read with no cursor that could be stored.
NO_CURSOR = {
    "hashed": ("seq int PRIMARY KEY", {"mask": {"seq": "hash", "id": "hash"}}),
    "excluded": ("seq int PRIMARY KEY", {"exclude_columns": ["seq"]}),
    "keyless": ("seq int", {}),
}


def create_numbered_outbox(db, key):
    db.execute(f"CREATE TABLE outbox ({key}, id int, aggregatetype text, aggregateid text, payload text)")
    if db.settings()["type"] == "postgres" and "KEY" not in key:
        db.execute("ALTER TABLE outbox REPLICA IDENTITY FULL")


def configure_outbox(pipeline, **rule):
    pipeline.sink.decode = bytes.decode
    rule |= {"match": "*.outbox", "outbox": {"topic": pipeline.name + ".{1}"}}
    return pipeline.configure(
        tables={"rules": [rule], "mask_key": "k" * 32}, format={"key": {"encoding": "string"}}
    )


def add_numbered(db, first, last, event="n", width=1):
    """Rows with the same `event` have the same id, key and payload."""
    values = f"n, {event}, 'order', concat('', {event}), repeat('x', {width})"
    db.execute(f"INSERT INTO outbox SELECT {values} FROM {db.series(first, last)}")


def event_counts(pipeline, settled=True):
    return Counter(int(record.key) for record in pipeline.sink.records("order", settled=settled))


def stored_hashes(pipeline):
    documents = dict(pipeline.sink.raw_records(f"_tailrace.{pipeline.name}"))
    lists = [json.loads(text) for key, text in documents.items() if key.startswith(b"table/") and text]
    return sorted(n for entry in lists for rows in entry.get("outbox_rows", []) for n in rows["hashes"])


@pytest.mark.long
@pytest.mark.parametrize("kind", NO_CURSOR)
def test_a_snapshot_that_begins_again_repeats_no_event(db, to_kafka, kind):
    key, rule = NO_CURSOR[kind]
    create_numbered_outbox(db, key)
    if kind == "excluded" and db.settings()["type"] == "postgres":
        db.execute("ALTER TABLE outbox REPLICA IDENTITY FULL")  # So that a delete says which event it was.
    add_numbered(db, 1, 12_000, event="mod(n, 4000)", width=1000)
    pipeline = configure_outbox(to_kafka, **rule)
    interrupt_snapshot(pipeline)
    assert 0 < event_counts(pipeline, settled=False).total() < 12_000
    add_numbered(db, 12_001, 16_000, event="mod(n, 4000)", width=1000)
    add_numbered(db, 16_001, 16_010)
    db.execute(
        "DELETE FROM outbox WHERE seq IN (1, 16005)", "UPDATE outbox SET payload = 'y' WHERE seq = 16006"
    )
    assert pipeline.start_armed("snapshot.chunk-read outage 4\nsnapshot.opened kill 2").wait() < 0
    assert 0 < len(stored_hashes(pipeline)) < 16_000
    pipeline.catch_up()
    counts = event_counts(pipeline)
    assert counts == dict.fromkeys(range(4000), 4) | dict.fromkeys(range(16_001, 16_011), 1)
    assert stored_hashes(pipeline) == []


@pytest.mark.long
@pytest.mark.parametrize("kind", ["plain", "hashed", "excluded"])
def test_a_new_outbox_may_gain_many_rows_before_its_read_is_interrupted(db, t, to_kafka, kind):
    key, rule = NO_CURSOR.get(kind, ("seq int PRIMARY KEY", {}))
    pipeline = configure_outbox(to_kafka, **rule).configure(backfill={"rows_per_second": 100})
    pipeline.catch_up()
    create_numbered_outbox(db, key)
    add_numbered(db, 1, 2000)
    daemon = pipeline.stream()
    daemon.wait_for_log("backfill: reading")
    add_numbered(db, 2001, 14_000)
    db.execute("DELETE FROM outbox WHERE seq > 2000 AND mod(seq, 5) = 0")
    add_numbered(db, 14_001, 14_001)
    daemon.wait_until(
        lambda: {1, 14_001} <= event_counts(pipeline, settled=False).keys(), "both kinds of row"
    )
    daemon.crash()
    assert mirror.table_status(db, pipeline, "outbox")["jobs"]
    assert 9601 <= len(stored_hashes(pipeline)) <= 11_602
    pipeline.configure(backfill={"rows_per_second": None}).catch_up()
    assert event_counts(pipeline) == dict.fromkeys(range(1, 14_002), 1)
    assert stored_hashes(pipeline) == []


@pytest.mark.long
def test_a_new_outbox_with_no_key_makes_an_event_of_each_equal_row(db, t, to_kafka):
    pipeline = configure_outbox(to_kafka, exclude_columns=["seq"])
    pipeline.catch_up()
    create_numbered_outbox(db, "seq int")
    add_numbered(db, 1, 3, event="7")
    assert pipeline.start_armed("snapshot.opened kill 1").wait() < 0
    add_numbered(db, 4, 5, event="7")
    assert pipeline.start_armed("snapshot.chunk-read outage 1\nsnapshot.opened kill 2").wait() < 0
    pipeline.catch_up()
    assert event_counts(pipeline) == {7: 5}


@pytest.mark.long
def test_an_outbox_that_is_made_again_lacks_no_event_or_is_behind(db, t, to_kafka):
    create_numbered_outbox(db, "seq int PRIMARY KEY")
    add_numbered(db, 1, 5)
    pipeline = configure_outbox(to_kafka)
    pipeline.catch_up()
    db.execute("DROP TABLE outbox")
    create_numbered_outbox(db, "seq int PRIMARY KEY")
    add_numbered(db, 6, 10)
    pipeline.catch_up()
    if db.settings()["type"] == "postgres":  # The rows came before the new table was published.
        assert "behind" in mirror.table_status(db, pipeline, "outbox")
        daemon = pipeline.stream()
        pipeline.command("backfill", f"{db.namespace}.outbox", "--wait").succeed()
        daemon.stop()
    assert "behind" not in mirror.table_status(db, pipeline, "outbox")
    assert event_counts(pipeline) == dict.fromkeys(range(1, 11), 1)


@pytest.mark.long
@pytest.mark.parametrize("key", ["seq int PRIMARY KEY", "seq int"])
def test_an_outbox_that_was_gone_and_is_back_repeats_no_event(db, t, to_kafka, key):
    create_numbered_outbox(db, key)
    add_numbered(db, 1, 5)
    pipeline = configure_outbox(to_kafka).configure(tables={"exclude": ["*.away"]})
    pipeline.catch_up()
    db.execute("ALTER TABLE outbox RENAME TO away")
    assert "no longer captured" in pipeline.catch_up().log
    db.execute("ALTER TABLE away RENAME TO outbox")
    pipeline.catch_up()
    add_numbered(db, 6, 10)
    pipeline.catch_up()
    assert event_counts(pipeline) == dict.fromkeys(range(1, 11), 1)
    assert "behind" in mirror.table_status(db, pipeline, "outbox")


@pytest.mark.long
@pytest.mark.parametrize("is_renumbered", [True, False])
def test_an_outbox_that_is_rewritten_before_it_is_first_seen_repeats_no_event(db, t, to_kafka, is_renumbered):
    if db.settings()["type"] != "postgres":
        pytest.skip("the binlog has the statement")
    db.admin("CREATE PUBLICATION everything FOR ALL TABLES")
    pipeline = configure_outbox(to_kafka).configure(source={"publication": "everything"})
    pipeline.catch_up()
    create_numbered_outbox(db, "seq int PRIMARY KEY")
    add_numbered(db, 1, 50)
    db.execute(
        "ALTER TABLE outbox ALTER seq TYPE int USING seq + 100" if is_renumbered else "VACUUM FULL outbox"
    )
    pipeline.catch_up()
    assert event_counts(pipeline) == dict.fromkeys(range(1, 51), 1)
    assert ("behind" in mirror.table_status(db, pipeline, "outbox")) == is_renumbered


def assert_read_is_given_up(db, pipeline):
    assert "its first read was given up" in pipeline.catch_up().log
    assert "given up" in mirror.table_status(db, pipeline, "outbox")["behind"]
    assert set(event_counts(pipeline).values()) == {1}
    assert stored_hashes(pipeline) == []


def rows_read(db, pipeline):
    return mirror.table_status(db, pipeline, "outbox")["jobs"][0]["rows_read"]


def begin_slow_read(db, to_kafka, rows):
    pipeline = configure_outbox(to_kafka).configure(backfill={"rows_per_second": 100})
    pipeline.catch_up()
    create_numbered_outbox(db, "seq int PRIMARY KEY")
    add_numbered(db, 1, rows)
    daemon = pipeline.stream()
    daemon.wait_until(lambda: rows_read(db, pipeline), "a chunk")
    return pipeline, daemon


@pytest.mark.long
def test_a_read_that_loses_its_order_is_given_up(db, t, to_kafka):
    pipeline, daemon = begin_slow_read(db, to_kafka, 2000)
    daemon.stop()
    retype = "ALTER seq TYPE" if db.settings()["type"] == "postgres" else "MODIFY seq"
    db.execute(f"ALTER TABLE outbox {retype} varchar(9)")
    assert_read_is_given_up(db, pipeline.configure(backfill={"rows_per_second": None}))
    pipeline.stream()
    pipeline.command("backfill", f"{db.namespace}.outbox", "--wait").succeed()
    assert len(event_counts(pipeline)) == 2000
    assert "behind" not in mirror.table_status(db, pipeline, "outbox")


def interrupted_outbox(db, pipeline, kind):
    """Its first read has sent the first rows but not the last, which is equal to the first."""
    key, rule = NO_CURSOR.get(kind, ("seq int PRIMARY KEY", {}))
    create_numbered_outbox(db, key)
    add_numbered(db, 1, 12_000, width=1000)
    add_numbered(db, 12_001, 12_001, event="1", width=1000)
    interrupt_snapshot(configure_outbox(pipeline, **rule))
    return pipeline


@pytest.mark.long
@pytest.mark.parametrize("kind", ["excluded", "hashed"])
def test_an_unsent_row_does_not_pass_for_a_deleted_one(db, to_kafka, kind):
    pipeline = interrupted_outbox(db, to_kafka, kind)
    db.execute("DELETE FROM outbox WHERE seq = 1")
    if kind == "excluded" and db.settings()["type"] == "postgres":
        assert_read_is_given_up(db, pipeline)
        return
    db.execute("UPDATE outbox SET payload = 'y' WHERE seq = 2")
    pipeline.catch_up()
    assert event_counts(pipeline) == dict.fromkeys(range(2, 12_001), 1) | {1: 2}


def rewrite_ids(db, column):
    """Gives the column other values of the same type, with no row in the log."""
    if db.settings()["type"] == "postgres":
        db.execute(f"ALTER TABLE outbox ALTER {column} TYPE int USING {column} + 20000")
    else:
        db.execute(f"ALTER TABLE outbox MODIFY {column} int AS (length(payload)) STORED")


@pytest.mark.long
def test_a_running_read_is_given_up_if_its_keys_are_rewritten(db, t, to_kafka):
    pipeline, daemon = begin_slow_read(db, to_kafka, 5000)
    postgres = db.settings()["type"] == "postgres"
    db.execute("VACUUM FULL outbox" if postgres else "OPTIMIZE TABLE outbox")
    before = rows_read(db, pipeline)
    daemon.wait_until(lambda: rows_read(db, pipeline) > before + 100, "the read to go on")
    if postgres:
        rewrite_ids(db, "seq")
    else:
        renumber = "DROP PRIMARY KEY, DROP seq, ADD seq int AUTO_INCREMENT PRIMARY KEY, AUTO_INCREMENT 20001"
        db.execute(f"ALTER TABLE outbox {renumber}")
    daemon.wait_for_log("its first read was given up")
    daemon.stop()
    assert set(event_counts(pipeline).values()) == {1}


@pytest.mark.long
def test_a_read_is_given_up_if_another_table_is_swapped_in(db, t, to_kafka):
    pipeline, daemon = begin_slow_read(db, to_kafka, 2000)
    daemon.stop()
    db.execute("ALTER TABLE outbox RENAME TO old")
    like = "(LIKE old INCLUDING ALL)" if db.settings()["type"] == "postgres" else "LIKE old"
    db.execute(
        f"CREATE TABLE fresh {like}",
        "INSERT INTO fresh SELECT seq + 20000, id, aggregatetype, aggregateid, payload FROM old",
        "ALTER TABLE fresh RENAME TO outbox",
    )
    pipeline.configure(tables={"exclude": ["*.old", "*.fresh"]}, backfill={"rows_per_second": None})
    pipeline.catch_up()
    assert "given up" in mirror.table_status(db, pipeline, "outbox")["behind"]
    assert set(event_counts(pipeline).values()) == {1}


@pytest.mark.long
@pytest.mark.parametrize("change", ["type", "values", "mask", "mask_key", "hiding", "key"])
def test_a_read_is_given_up_if_its_rows_get_other_hashes(db, to_kafka, change):
    kind = {"type": "keyless", "values": "keyless", "mask": "excluded", "mask_key": "hashed"}.get(
        change, "plain"
    )
    pipeline = interrupted_outbox(db, to_kafka, kind)
    if change == "type":
        retype = "ALTER id TYPE" if db.settings()["type"] == "postgres" else "MODIFY id"
        db.execute(f"ALTER TABLE outbox {retype} varchar(9)")
    elif change == "values":
        rewrite_ids(db, "id")
    elif change == "mask":
        configure_outbox(pipeline, exclude_columns=["seq"], mask={"payload": "hash"})
    elif change == "mask_key":
        pipeline.configure(tables={"mask_key": "m" * 32})
    elif change == "hiding":
        configure_outbox(pipeline, exclude_columns=["seq"])
    else:
        db.execute("UPDATE outbox SET seq = 20000 WHERE seq = 2")
    assert_read_is_given_up(db, pipeline)


@pytest.mark.long
def test_an_unsent_row_does_not_pass_for_an_equal_one_behind_the_read(db, t, to_kafka):
    pipeline = configure_outbox(to_kafka, exclude_columns=["seq"])
    pipeline.configure(backfill={"rows_per_second": 100}).catch_up()
    create_numbered_outbox(db, "seq int PRIMARY KEY")
    add_numbered(db, 1, 400)
    daemon = pipeline.stream()
    daemon.wait_until(lambda: mirror.table_status(db, pipeline, "outbox")["jobs"][0]["rows_read"], "a chunk")
    add_numbered(db, 0, 0, event="400")
    daemon.wait_until(lambda: not mirror.table_status(db, pipeline, "outbox").get("jobs"), "the read's end")
    daemon.stop()
    assert event_counts(pipeline) == dict.fromkeys(range(1, 400), 1) | {400: 2}


@pytest.mark.long
@pytest.mark.sourceless
def test_a_read_is_given_up_past_two_million_new_rows(db, t, to_kafka):
    create_numbered_outbox(db, "seq int PRIMARY KEY")
    add_numbered(db, 1, 12_000, width=1000)
    pipeline = configure_outbox(to_kafka, where="id > 0")  # The broker is spared the two million.
    interrupt_snapshot(pipeline)
    db.execute(f"INSERT INTO outbox (seq, id) SELECT n, 0 FROM {db.series(20_000, 2_020_000)}")
    add_numbered(db, 12_001, 12_001)
    db.execute("INSERT INTO t (id) VALUES (1)")
    assert_read_is_given_up(db, pipeline)
    assert 12_001 in event_counts(pipeline)
    assert len(pipeline.sink.records("t")) == 1
    configure_outbox(pipeline, snapshot="never").catch_up()
    assert "behind" not in mirror.table_status(db, pipeline, "outbox")
