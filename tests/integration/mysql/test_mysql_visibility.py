"""A commit that is in the binlog, but not yet visible."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from mirror import assert_mirrors, await_backfill_held_back, fill, qualified, rereads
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
