"""A promotion with no failover slots, as before version 17."""

import pytest

from harness.postgres_pair import alter_system, postgres_pair
from promotion import assert_resync_mends, assert_stops, crash_and_promote, insert


@pytest.fixture
def pair(request):
    with postgres_pair(request.config.getoption("--source").partition("-")[2] or None) as started:
        if started.syncs_slots:
            alter_system(started.standby, sync_replication_slots="off")
        yield started


@pytest.fixture
def db(pair, name):
    with pair.database(name) as database:
        yield database


def test_a_slot_that_is_remade_after_a_failover_is_a_gap(pair, db, name, t, to_kafka):
    to_kafka.configure(source=pair.hosts()).catch_up()
    insert(db, 1)
    pair.wait_for_replay()
    crash_and_promote(pair)
    db.execute(f"SELECT pg_create_logical_replication_slot('tailrace_{name}', 'pgoutput')")
    insert(db, 2)
    assert_stops(to_kafka, "made anew")
    assert_resync_mends(db, to_kafka)
