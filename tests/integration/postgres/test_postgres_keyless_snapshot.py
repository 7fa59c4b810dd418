"""A new table with no key needs a snapshot, which waits for every open transaction."""

import pytest

from support import ids

pytestmark = pytest.mark.long


@pytest.mark.parametrize("running", [True, False])
def test_other_tables_stream_while_its_snapshot_waits_for_a_transaction(db, t, to_kafka, running):
    daemon = to_kafka.stream() if running else to_kafka.catch_up()
    with db.connect() as idle:
        idle.execute("BEGIN; SELECT pg_current_xact_id()")
        db.execute(
            "BEGIN; CREATE TABLE n (id int); ALTER TABLE n REPLICA IDENTITY FULL",
            "INSERT INTO n VALUES (1); COMMIT",
        )
        if not running:
            daemon = to_kafka.start()
        daemon.wait_until(lambda: "public.n is new" in daemon.log, "the table to be found")
        sent = 0

        def write_until_the_wait_is_logged():
            nonlocal sent
            sent += 1
            db.execute(f"INSERT INTO t VALUES ({sent}, 'a')")
            daemon.wait_until(lambda: len(to_kafka.sink.records("t", settled=False)) == sent, "the row", 5)
            return "waiting for the database's open transactions" in daemon.log

        daemon.wait_until(write_until_the_wait_is_logged, "the snapshot to wait", interval_s=0.3)
        assert not to_kafka.sink.records("n")

    def reads():
        return [record.after for record in to_kafka.sink.records("n", settled=False) if record.op == "r"]

    assert daemon.wait_until(reads, "the snapshot", interval_s=0.2) == [{"id": 1}]
    assert ids(to_kafka.sink.records("t")) == [("c", n) for n in range(1, sent + 1)]
