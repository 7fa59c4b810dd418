"""A commit that is in the binlog, but not yet visible."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from mirror import assert_mirrors, await_backfill_held_back, create, fill, qualified, rereads
from semi_sync import replica_that_never_answers

pytestmark = pytest.mark.core


def test_a_backfill_does_not_overwrite_a_commit_that_is_logged_but_not_visible(server, db, t, to_kafka):
    fill(db, "t", 1, 3)
    daemon = to_kafka.stream()
    with ThreadPoolExecutor(1) as pool, db.connect() as session:
        with replica_that_never_answers(server):
            update = pool.submit(session.execute, "UPDATE t SET v = 'new' WHERE id = 1")
            assert "u" in [record.op for record in to_kafka.wait_for(daemon, 4)]
            assert db.value("SELECT v FROM t WHERE id = 1") == "old"
            to_kafka.command("backfill", qualified(db)).succeed()
            await_backfill_held_back(daemon)
            assert rereads(to_kafka) == []
        update.result()
    daemon.wait_until(lambda: sorted(rereads(to_kafka)) == [1, 2, 3], "the backfill")
    daemon.stop()
    assert_mirrors(db, to_kafka)


@pytest.mark.long
def test_three_backfills_at_once_each_wait_for_a_commit_that_they_cannot_see(server, db, to_kafka):
    tables = ("t", "u", "w")
    for table in tables:
        create(db, table, 3)
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    with ThreadPoolExecutor(1) as pool, db.connect() as session:
        with replica_that_never_answers(server):
            update = pool.submit(session.execute, "UPDATE t, u, w SET t.v = 'new', u.v = 'new', w.v = 'new'")
            to_kafka.wait_for(daemon, 3)
            request = to_kafka.command("backfill", *(qualified(db, table) for table in tables), "--wait")
            await_backfill_held_back(daemon, count=3)
            assert not any(rereads(to_kafka, table) for table in tables)
        update.result()
    request.succeed()
    for table in tables:
        assert rereads(to_kafka, table) == [1, 2, 3]
        assert_mirrors(db, to_kafka, table)
