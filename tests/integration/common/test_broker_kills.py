"""The SIGKILL test with Redis and with NATS, which are killed too."""

import itertools

import pytest
from test_kills import assert_exactly_once, kill_under_load

from harness.log_brokers import KINDS, log_broker

pytestmark = pytest.mark.long

SCALE = 2
KILLS = 8


def crashes_with(broker, pipeline):
    """Ends each daemon in the next of three ways, so that the snapshot and the stream each meet them all."""

    def outlive_broker(daemon):
        broker.stop(crash=True)
        broker.start()
        mark = pipeline.sink.mark()
        daemon.wait_until(lambda: pipeline.sink.committed_since(mark), "a commit", interval_s=0.005)
        daemon.crash()

    def die_with_broker(daemon):
        broker.stop(crash=True)
        daemon.crash()
        broker.start()

    ways = itertools.cycle([outlive_broker, die_with_broker, lambda daemon: daemon.crash()])
    return lambda daemon: next(ways)(daemon)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_lost_repeated_reordered_or_torn(db, pipeline_to, rng, kind):
    with log_broker(kind) as broker:
        pipeline = pipeline_to(broker)
        bank = kill_under_load(db, pipeline, rng, SCALE, KILLS, crashes_with(broker, pipeline))
        assert_exactly_once(bank, pipeline, SCALE, KILLS)


@pytest.mark.sourceless
def test_a_cache_ends_equal_to_its_tables(db, pipeline_to, rng):
    with log_broker("redis") as broker:
        pipeline = pipeline_to(broker, cache=True)
        bank = kill_under_load(db, pipeline, rng, SCALE, KILLS, crashes_with(broker, pipeline))
        keys = {table.table: table.key for table in bank.balances} | {bank.ledger: bank.ledger_key}
        cached = {
            (record.table, record.key[keys[record.table]]): record.value for record in pipeline.sink.scan()
        }
        for table, key in keys.items():
            for row in bank.rows(table):
                assert cached.pop((table, row[key])) == row
        assert not cached
        pipeline.command("verify").succeed()
