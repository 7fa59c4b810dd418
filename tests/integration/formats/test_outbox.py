"""The transactional outbox."""

import pytest

from support import assert_refused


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
