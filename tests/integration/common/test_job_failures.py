"""A job that fails or lasts long is its own table's trouble."""

import pytest

from mirror import await_mirror, create, qualified, rereads, table_status

RESTART = "starting again from the stored position"


def test_backfills_of_locked_tables_hold_up_neither_the_stream_nor_another_job(db, to_kafka):
    locked = ["a", "b", "c"]  # As many as there are workers.
    for table in [*locked, "t"]:
        create(db, table, 20)
    daemon = to_kafka.configure(snapshot={"mode": "never"}).stream()
    # The first job of a run waits for every open transaction, whichever table that has locked.
    to_kafka.command("backfill", qualified(db), "--wait").succeed()
    with db.connect() as holder:
        is_postgres = db.namespace == "public"
        holder.execute(
            "BEGIN; LOCK TABLE a, b, c" if is_postgres else "LOCK TABLES a WRITE, b WRITE, c WRITE"
        )
        to_kafka.command("backfill", *(qualified(db, table) for table in locked)).succeed()
        daemon.wait_until(lambda: f"the work on {qualified(db, 'c')} waits" in daemon.log, "the error")
        assert "lock" in table_status(db, to_kafka, "a")["jobs"][0]["error"]
        to_kafka.command("backfill", qualified(db), "--wait").succeed()
        db.execute("INSERT INTO t VALUES (0, 'new')")
        await_mirror(db, to_kafka, daemon, "t")
        assert len(rereads(to_kafka)) == 40
    await_mirror(db, to_kafka, daemon, *locked)
    assert RESTART not in daemon.log


@pytest.mark.long
@pytest.mark.sourceless
def test_a_repair_with_no_temporary_folder_waits_for_one_while_the_stream_goes_on(db, folder, to_kafka):
    rows = 400_000  # More than a comparison sorts in memory.
    create(db, "big", rows)
    create(db, "t", 1)
    to_kafka.catch_up()
    db.execute("DROP TABLE big")
    create(db, "big", rows - 1)
    to_kafka.env["TMPDIR"] = str(folder / "missing")
    daemon = to_kafka.stream()

    def error():
        return table_status(db, to_kafka, "big")["jobs"][0].get("error")

    assert "TMPDIR" in daemon.wait_until(error, "the repair to fail", interval_s=0.5)
    db.execute("INSERT INTO t VALUES (2, 'new')")
    await_mirror(db, to_kafka, daemon, "t")

    (folder / "missing").mkdir()
    daemon.wait_for_log("repair: public.big is done; 0 missing, 1 extra, 0 different")
    assert RESTART not in daemon.log
