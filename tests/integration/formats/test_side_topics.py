"""Heartbeats and the transaction topic, and the sampling of keys by `check`."""

import time

import pytest
from confluent_kafka.admin import NewPartitions

import mirror
from harness.system import wait_until
from support import crash_inside_a_transaction, finding_about


def test_a_heartbeats_source_time_moves_on_quiet_tables_and_never_passes_a_change(db, t, to_file):
    daemon = to_file.configure(topics={"heartbeats": {"interval_ms": 100}}).stream()
    for n in range(150):
        db.execute(f"INSERT INTO t VALUES ({n}, 'a')")
        time.sleep(0.01)  # The pace of the load, which lets heartbeats fall due between changes.
    quiet_ms = time.time() * 1000

    def marks():
        return [r.value.get("source_ts_ms", 0) for r in to_file.sink.records(settled=False)]

    daemon.wait_until(lambda: max(marks(), default=0) > quiet_ms, "a later heartbeat", interval_s=0.1)
    mark, behind_a_beat = 0, 0
    for record in to_file.sink.records(settled=False):
        if record.topic == f"__debezium-heartbeat.{to_file.name}":
            assert record.key == {"serverName": to_file.name}
            assert record.value["source_ts_ms"] >= mark
            mark = record.value["source_ts_ms"]
        else:
            assert record.value["source"]["ts_ms"] > mark
            behind_a_beat += mark > 0
    assert behind_a_beat > 0
    assert len(to_file.sink.records("t", settled=False)) == 150


@pytest.mark.sourceless
def test_a_transactions_counts_survive_kills_inside_it(db, t, to_kafka):
    rows = 150_000
    to_kafka.configure(topics={"transactions": True}).catch_up()
    mirror.fill(db, "t", 1, rows)
    crash_inside_a_transaction(to_kafka, rows)
    records = to_kafka.sink.records()
    places = [record.value["transaction"]["total_order"] for record in records if record.table == "t"]
    assert places == list(range(1, rows + 1))
    ends = [(r.value["status"], r.value["event_count"]) for r in records if r.table == "transaction"]
    assert ends == [("BEGIN", None), ("END", rows)]


@pytest.mark.sourceless
def test_check_reports_sampled_keys_whose_bytes_or_partition_would_differ(db, broker, to_kafka):
    mirror.create(db, "t", 20)
    to_kafka.configure(sink={"partitions": 2}).catch_up()
    to_kafka.command("drop", "--yes").succeed()
    finding_about(to_kafka, "ok", "20 keys sampled")
    finding_about(to_kafka.configure(format={"schemas": True}), "problem", "20 of 20 keys sampled")

    topic = mirror.topic_of(db, to_kafka)
    broker.admin.create_partitions([NewPartitions(topic, 3)])[topic].result(30)
    wait_until(lambda: broker.topics()[topic] == 3, "the new partition")
    finding_about(to_kafka.configure(format={"schemas": False}), "problem", "another partition")
