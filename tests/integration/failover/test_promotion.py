"""Real promotions, for every source: those that lose nothing, and those that do."""

import pytest

from harness import checker
from harness.system import wait_until
from mirror import assert_mirrors, begin_backfill, create, fill, rereads
from promotion import assert_resync_mends, assert_stops, crash_and_promote, created, insert, make_ready
from support import assert_refused, freeze_after_a_commit, ids

pytestmark = pytest.mark.long

SPLITTING = {"properties": {"transaction.timeout.ms": 1000}}


def test_a_bank_is_delivered_exactly_once_through_three_failovers(pair, db, to_kafka):
    bank = db.create_bank(1)
    daemon = to_kafka.stream()
    for _ in range(3):
        mark = to_kafka.sink.mark()
        with bank.load(200):
            daemon.wait_until(lambda mark=mark: to_kafka.sink.committed_since(mark) > 400, "some transfers")
        pair.fail_over()
    daemon.stop()
    to_kafka.catch_up()
    assert not checker.check(bank, to_kafka.sink.scan()).faults


def test_what_was_written_on_both_sides_of_a_failover_arrives_after_a_stop(pair, db, t, to_file):
    make_ready(pair, to_file)
    insert(db, 1)
    pair.fail_over()
    insert(db, 2)
    to_file.catch_up()
    assert ids(to_file.sink.records()) == created(1, 2)


def test_a_backfill_goes_on_from_the_new_primary(pair, db, to_kafka):
    rows = 6000
    create(db, "t", rows)
    daemon = to_kafka.configure(snapshot={"mode": "never"}, backfill={"rows_per_second": 1000}).stream()
    pair.wait_for_standby()
    begin_backfill(db, to_kafka, daemon)
    daemon.crash()
    assert 0 < len(rereads(to_kafka)) < rows
    pair.fail_over()
    db.execute(f"UPDATE t SET v = 'new' WHERE id IN (1, {rows})")
    to_kafka.configure(backfill={"rows_per_second": None}).catch_up()
    assert len(rereads(to_kafka)) == len(set(rereads(to_kafka))) >= rows - 1
    assert_mirrors(db, to_kafka)


def publish_part_of_a_transaction(db, pipeline, rows):
    fill(db, "t", 1, rows)

    def crash_after_a_part():  # On a slow machine the broker can abort so short a transaction.
        freeze_after_a_commit(pipeline.configure(sink=SPLITTING)).crash()
        return pipeline.sink.records(settled=False)

    wait_until(crash_after_a_part, "a part of the transaction", timeout_s=300)
    pipeline.configure(sink={"properties": None})
    assert 0 < len(pipeline.sink.records(settled=False)) < rows


def test_a_split_transaction_is_finished_from_the_new_primary(pair, db, t, to_kafka):
    make_ready(pair, to_kafka)
    publish_part_of_a_transaction(db, to_kafka, 200_000)
    pair.fail_over()
    to_kafka.catch_up()
    assert [record.key["id"] for record in to_kafka.sink.scan()] == list(range(1, 200_001))


def test_a_split_transaction_that_the_new_primary_lacks_is_noticed_at_once(pair, db, t, to_kafka):
    make_ready(pair, to_kafka)
    pair.wait_for_standby()
    pair.cut_off_standby()
    publish_part_of_a_transaction(db, to_kafka, 200_000)
    crash_and_promote(pair)
    assert_refused(to_kafka.start(), "lacks", "published", "resync")
    assert_resync_mends(db, to_kafka)


def test_a_new_primary_that_lacks_what_was_published_stops_the_pipeline_and_resync_mends_it(
    pair, db, to_kafka
):
    create(db, "t", 5)
    daemon = to_kafka.configure(tables={"on_drop": "delete"}).stream()
    pair.wait_for_standby()
    pair.cut_off_standby()
    db.execute("UPDATE t SET v = 'lost' WHERE id = 1", "DELETE FROM t WHERE id = 2")
    insert(db, 6)
    create(db, "lost", 1)
    daemon.wait_until(lambda: to_kafka.sink.records("lost", settled=False), "the new table", interval_s=0.2)
    daemon.wait_until(lambda: len(to_kafka.status()["tables"]) == 2, "the state to list it", interval_s=0.2)
    crash_and_promote(pair)
    # The new log outgrows the old one, so no comparison of numbers alone can tell.
    insert(db, *range(10, 400))
    assert_refused(daemon, "lacks", "published", "resync")
    assert_stops(to_kafka, "lacks", "published")
    assert_resync_mends(db, to_kafka)
    assert to_kafka.sink.records("lost")[-1].op == "tombstone"
