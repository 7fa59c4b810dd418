"""A chunk of a backfill never follows a change that has a later shape than its rows."""

import signal

import pytest

from mirror import create, qualified


@pytest.mark.core
def test_a_chunk_that_was_read_before_an_alter_is_read_again(db, to_kafka):
    create(db, "t", 10)
    to_kafka.configure(snapshot={"mode": "never"}).catch_up()
    to_kafka.command("backfill", qualified(db)).succeed()
    daemon = to_kafka.start_armed("backfill.chunk-read freeze 1")
    daemon.wait_until(lambda: daemon.frozen, "the chunk to be read")
    db.execute("ALTER TABLE t ADD w int DEFAULT 3", "INSERT INTO t VALUES (0, 'marks the place', 3)")
    daemon.send(signal.SIGCONT)
    records = to_kafka.wait_for(daemon, 11)
    assert [record.op for record in records[:2]] == ["c", "r"]
    assert {record.after.get("w") for record in records} == {3}
