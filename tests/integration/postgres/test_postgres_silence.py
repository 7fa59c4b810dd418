"""Silences that only PostgreSQL has: some mean a dead connection, and some hard work."""

import time
from contextlib import closing

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from mirror import topic_of
from support import ids
from tripwire import RESTART, SILENCE_S, behind_tripwire, stop_and_leave_nothing

pytestmark = pytest.mark.long


def test_a_slot_that_waits_for_a_long_transaction_is_waited_for(db, t, to_file):
    with db.connect() as session:
        session.execute("BEGIN; INSERT INTO t VALUES (1, 'a')")
        daemon = to_file.configure(source={"silence_timeout": SILENCE_S}).start()
        daemon.wait_for_log("still at work")
        time.sleep(2 * SILENCE_S)  # The case is a wait that outlasts the timeout again and again.
        session.execute("COMMIT")
    assert ids(to_file.wait_for(daemon, 1)) == [("r", 1)]
    assert RESTART not in daemon.log


def test_a_walsender_that_is_held_up_in_decoding_is_waited_for(db, t, to_file):
    daemon = to_file.configure(source={"silence_timeout": SILENCE_S}).stream()
    # It reads this catalog at its first change, and is as mute meanwhile as in a huge filtered transaction.
    with db.server.connect(db.name) as admin, admin.transaction():
        with db.connect() as session, session.transaction():
            session.execute("INSERT INTO t VALUES (1, 'a')")
            admin.execute("LOCK pg_publication_rel")
        time.sleep(3 * SILENCE_S)  # The case is a silence that outlasts the timeout.
        assert not to_file.sink.records(settled=False)
    assert ids(to_file.wait_for(daemon, 1)) == [("c", 1)]
    assert RESTART not in daemon.log


def test_silence_while_a_large_value_is_read_back_is_ridden_out(db, to_file):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v text)",
        "ALTER TABLE t ALTER v SET STORAGE EXTERNAL",
        "INSERT INTO t VALUES (1, 0, repeat('x', 10000))",
    )
    with behind_tripwire(db, to_file) as proxy:
        daemon = to_file.stream()
        proxy.arm(r"COPY \(")
        db.execute("UPDATE t SET n = 1")
        assert to_file.wait_for(daemon, 2)[1].after == {"id": 1, "n": 1, "v": "x" * 10000}
        assert "has been silent" in daemon.log
        stop_and_leave_nothing(db, daemon)


def keys_and_operations(broker, topic, count):
    """Parses no JSON, which for thirty million records would take longer than their delivery."""
    settings = {
        "group.id": "harness",
        "isolation.level": "read_committed",
        "fetch.queue.backoff.ms": 10,
    }
    with closing(Consumer(broker.client_settings() | settings)) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        while messages := consumer.consume(min(count, 10_000) or 1, 60 if count else 2):
            count = max(0, count - len(messages))
            for message in messages:
                value = message.value()
                yield message.key(), value and value[value.rindex(b'"op":"') + 6]


def test_a_huge_transaction_and_a_stalled_broker_make_no_timeout_loop(db, t, broker, to_kafka):
    rows = 10_000_000
    db.admin(f"ALTER DATABASE {db.name} SET wal_sender_timeout = '5s'")
    daemon = to_kafka.configure(sink={"partitions": 1}).stream()
    db.execute(f"INSERT INTO t SELECT n, 'x' FROM {db.series(1, rows)}", "DELETE FROM t")
    daemon.wait_until(to_kafka.sink.mark, "the first records", 600)
    with broker.frozen():
        assert RESTART not in daemon.log
        time.sleep(30)  # The stall outlasts both the walsender's timeout and the sink's.
    daemon.wait_until(lambda: daemon.log.count("streaming from") > 1, "the stream to begin again", 120)
    restarts = daemon.log.count(RESTART)
    end = db.value("SELECT pg_current_wal_lsn()::text")
    confirmed = (
        f"SELECT 1 FROM pg_replication_slots WHERE database = '{db.name}' AND confirmed_flush_lsn >= '{end}'"
    )
    daemon.wait_until(lambda: db.query(confirmed), "both transactions", 1500, interval_s=1)
    assert daemon.log.count(RESTART) == restarts
    print(f"peak memory: {daemon.peak_memory_mib():.0f} MiB")
    assert daemon.peak_memory_mib() <= 128
    daemon.stop()

    def expected():
        for operations in ([ord("c")], [ord("d"), None]):
            for n in range(1, rows + 1):
                for operation in operations:
                    yield b'{"id":%d}' % n, operation

    delivered = keys_and_operations(broker, topic_of(db, to_kafka), 3 * rows)
    assert (
        next((pair for pair in zip(delivered, expected(), strict=True) if pair[0] != pair[1]), None) is None
    )
