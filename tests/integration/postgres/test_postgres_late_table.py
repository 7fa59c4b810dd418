"""A table that is made while the pipeline is starting."""

import signal

from mirror import create


def test_a_keyless_table_that_appears_just_before_the_snapshot_is_read(db, to_file):
    create(db, "t", 1)
    daemon = to_file.start_armed("postgres.published freeze 1")
    daemon.wait_until(lambda: daemon.frozen, "the failpoint")
    db.execute(
        "CREATE TABLE log (n int)", "ALTER TABLE log REPLICA IDENTITY FULL", "INSERT INTO log VALUES (7)"
    )
    daemon.send(signal.SIGCONT)
    daemon.wait_until_streaming().stop()
    assert [record.after for record in to_file.sink.records("log") if record.op != "t"] == [{"n": 7}]
    assert len(to_file.sink.records("t")) == 1
