"""Debezium's recorded records: topics, partitions, key bytes, envelopes, headers and tombstones."""

import time

import pytest

import cases

pytestmark = pytest.mark.core

EVENTS = cases.load("events-postgres")


@pytest.fixture
def name():
    return "shop"


@pytest.mark.parametrize("variant", ["plain", "with schemas"])
def test_records_equal_debeziums(db, to_kafka, variant):
    db.execute(*EVENTS["setup"])
    to_kafka.configure(format={"fillers": True})
    to_kafka.configure(sink={"partitions": cases.PARTITIONS}, format={"schemas": variant == "with schemas"})
    daemon = to_kafka.stream()
    db.execute(*EVENTS["changes"])
    to_kafka.wait_for(daemon, len(EVENTS[variant]))
    daemon.stop()
    cases.assert_records_match(to_kafka.sink.records(), EVENTS[variant])


def test_transactions_truncates_and_messages_equal_debeziums(server, db, to_kafka):
    if server.version < 14:
        pytest.skip(f"{server.description} does not stream messages")
    recorded = EVENTS["with transactions, truncates and messages"]
    db.execute(*EVENTS["setup"])
    to_kafka.configure(format={"fillers": True})
    to_kafka.configure(topics={"transactions": True, "messages": True}, format={"context_headers": True})
    to_kafka.configure(tables={"truncate": "event"}).catch_up()
    db.execute(*EVENTS["changes"], *EVENTS["extra changes"])
    to_kafka.catch_up()
    cases.assert_transactions_match(to_kafka.sink.records(), recorded)


def test_the_reference_partitioner_agrees_with_debeziums_plain_records():
    recorded = {record["key"]: record["partition"] for record in EVENTS["plain"] if record["key"]}
    assert {key: cases.java_partition(key.encode(), cases.PARTITIONS) for key in recorded} == recorded


def test_the_fields_that_vary_tell_the_truth(db, t, to_file):
    daemon = to_file.stream()
    position = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
    first_lsn, first_us = db.value(position), time.time_ns() // 1000
    xid = db.value("INSERT INTO t VALUES (1, 'a') RETURNING xmin::text::bigint")
    (record,) = to_file.wait_for(daemon, 1)
    event, source = record.event, record.event["source"]
    assert source["txId"] == xid
    assert first_lsn <= source["lsn"] < db.value(position)
    assert first_us <= source["ts_us"] <= event["ts_us"] <= time.time_ns() // 1000
    for block in (event, source):
        assert block["ts_ms"] == block["ts_us"] // 1000 == block["ts_ns"] // 1_000_000
