"""Debezium's recorded records: topics, partitions, key bytes, envelopes, headers and tombstones."""

import re
import time

import pytest

import cases

pytestmark = pytest.mark.core

EVENTS = cases.load("events-mysql")


@pytest.fixture
def name():
    return "shop"


@pytest.mark.parametrize("variant", ["plain", "with schemas"])
def test_records_equal_debeziums(on_mysql, server, db, to_kafka, variant):
    db.execute(*EVENTS["setup"])
    to_kafka.configure(sink={"partitions": cases.PARTITIONS}, format={"schemas": variant == "with schemas"})
    daemon = to_kafka.stream()
    db.execute(*(statement for line in EVENTS["changes"] for statement in line.split(";")))
    to_kafka.wait_for(daemon, len(EVENTS[variant]))
    daemon.stop()
    recorded = EVENTS[variant]
    if not server.has_gtids:  # The recording had them.
        recorded = [
            record | {"value": record["value"] and re.sub(r'"gtid":"[^"]*"', '"gtid":null', record["value"])}
            for record in recorded
        ]
    cases.assert_records_match(to_kafka.sink.records(), recorded)


def test_transactions_and_truncates_equal_debeziums(on_mysql, server, db, to_kafka):
    if not server.has_gtids:
        pytest.skip("the recording names transactions by their GTIDs")
    db.execute(*EVENTS["setup"])
    to_kafka.configure(topics={"transactions": True}, format={"context_headers": True})
    to_kafka.configure(tables={"truncate": "event"}).catch_up()
    db.execute(*(s for line in EVENTS["changes"] + EVENTS["extra changes"] for s in line.split(";")))
    to_kafka.catch_up()
    recorded = EVENTS["with transactions, truncates and messages"]
    cases.assert_transactions_match(to_kafka.sink.records(), recorded)


def test_the_schema_change_topic_has_the_statements_about_captured_tables(db, t, to_kafka):
    to_kafka.configure(topics={"schema_changes": True}, tables={"exclude": ["*.other"]}).catch_up()
    statements = ["ALTER TABLE t ADD n int", "CREATE TABLE u (id int PRIMARY KEY)", "CREATE INDEX i ON t (n)"]
    db.execute(statements[0], "CREATE TABLE other (id int)", *statements[1:])
    to_kafka.catch_up()
    records = [record for record in to_kafka.sink.records() if record.topic == "shop"]
    assert [record.value["ddl"] for record in records] == statements
    assert [record.value["source"]["table"] for record in records] == ["t", "u", "t"]
    assert {record.key_bytes for record in records} == {b'{"databaseName":"shop"}'}


def test_the_fields_that_vary_tell_the_truth(server, db, t, to_file):
    daemon = to_file.stream()
    file, first_offset = server.log_end()
    first_us = int(time.time()) * 1_000_000  # MariaDB logs whole seconds.
    db.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    gtid_event, *events = db.query(f"SHOW BINLOG EVENTS IN '{file}' FROM {first_offset}")
    (offset,) = (offset for _, offset, kind, *_ in events if kind.startswith("Write_rows"))
    gtid = gtid_event[-1].split()[-1].strip("'")
    for row, record in enumerate(to_file.wait_for(daemon, 2)):
        event, source = record.event, record.event["source"]
        assert (source["file"], source["pos"], source["row"], source["server_id"]) == (file, offset, row, 1)
        assert source["gtid"] == (None if gtid == "ANONYMOUS" else gtid)
        assert source["thread"] == (None if server.mariadb else db.value("SELECT connection_id()"))
        assert first_us <= source["ts_us"] <= event["ts_us"] <= time.time_ns() // 1000
