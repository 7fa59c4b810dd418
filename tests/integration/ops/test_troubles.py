"""What keeps a topic from being its table shows wherever an operator looks."""

import re
import shlex
import time

import pytest

import mirror
from harness.proxy import Proxy
from site_client import Site, promtool
from support import assert_refused


def states(troubles):
    return [(trouble["table"].partition(".")[2], trouble["state"]) for trouble in troubles]


def await_troubles(pipeline, daemon, site, *expected):
    """Waits for /status to show these, and sees that the metric and `status` say the same."""
    daemon.wait_until(lambda: states(site.status()["troubles"]) == list(expected), f"{expected}", 30)
    troubles = site.status()["troubles"]
    assert pipeline.status()["troubles"] == troubles
    series = [name for name in site.metrics() if name.startswith("tailrace_table_trouble")]
    assert [re.findall('state="(.*?)"', name) for name in series] == [[state] for _, state in expected]
    promtool("check", "metrics", text=site.get("/metrics")[1])
    text = pipeline.command("status")
    text.succeed()
    assert all(trouble["reason"] in text.stdout and trouble["fix"] in text.stdout for trouble in troubles)
    return troubles


@pytest.mark.long
def test_a_table_that_is_left_out_shows_with_its_fix_until_that_is_made(db, t, to_kafka):
    site = Site(to_kafka)
    daemon = to_kafka.stream()
    db.execute(
        "CREATE TABLE u (id int)" + ("" if db.settings()["type"] == "postgres" else " ENGINE = MyISAM")
    )
    (trouble,) = await_troubles(to_kafka, daemon, site, ("u", "left_out"))
    assert "ALTER TABLE" in trouble["fix"]
    del trouble["state"]
    assert mirror.verify(to_kafka)["left_out"] == [trouble]
    assert_refused(to_kafka.command("verify", trouble["table"]), trouble["fix"], code=2)
    db.execute("ALTER TABLE u ADD PRIMARY KEY (id)")
    await_troubles(to_kafka, daemon, site)


@pytest.mark.long
def test_status_does_not_wait_for_a_locked_table(db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 1)")
    to_file.catch_up()
    with db.connect() as holder:
        holder.execute(
            "BEGIN; LOCK TABLE t" if db.settings()["type"] == "postgres" else "LOCK TABLES t WRITE"
        )
        status = to_file.command("status")
        status.succeed(timeout_s=5)
        assert "left out" not in status.stdout + status.log


@pytest.mark.long
def test_a_table_that_is_behind_shows_the_command_that_mends_it(db, to_kafka):
    name = '"it\'s $t"' if db.settings()["type"] == "postgres" else "`it's $t`"
    mirror.create(db, name, 3)
    site = Site(to_kafka)
    daemon = to_kafka.configure(tables={"on_schema_change": "ignore"}).stream()
    db.execute(f"ALTER TABLE {name} ADD w int NOT NULL DEFAULT 7")
    (trouble,) = await_troubles(to_kafka, daemon, site, ("it's $t", "behind"))
    _, command, _, *options = shlex.split(trouble["fix"].split("`")[1])
    to_kafka.command(command, *options).succeed()
    await_troubles(to_kafka, daemon, site)


@pytest.mark.long
def test_a_table_that_is_being_repaired_shows_why(db, to_kafka):
    mirror.create(db, "t", 5000)
    site = Site(to_kafka)
    daemon = to_kafka.configure(backfill={"rows_per_second": 10}).stream()
    db.execute("ALTER TABLE t ADD wide int NOT NULL DEFAULT 7")
    (trouble,) = await_troubles(to_kafka, daemon, site, ("t", "repairing"))
    assert "wide" in trouble["reason"]
    daemon.crash()
    assert to_kafka.status()["troubles"] == [trouble]


@pytest.mark.long
def test_the_lag_grows_from_the_last_commit_while_the_sender_is_frozen(db, t, to_file):
    site = Site(to_file)
    with Proxy(db.settings()["port"]) as proxy:
        daemon = to_file.configure(source={"port": proxy.port, "silence_timeout": 4}).stream()
        for n in range(50):
            db.execute(f"INSERT INTO t VALUES ({n}, 'a')")
        to_file.wait_for(daemon, 50)
        with proxy.stalled(new_too=True):
            frozen_at = time.monotonic()
            db.execute("INSERT INTO t VALUES (-1, 'a')")
            time.sleep(3)  # The case is the time that passes, before the silence is an outage and after.
            while (frozen_s := time.monotonic() - frozen_at) < 15:
                # A sample is up to a second old.
                assert frozen_s - 1.5 < site.status()["lag_seconds"] < frozen_s + 5
                time.sleep(0.5)
        to_file.wait_for(daemon, 51)
        daemon.wait_until(lambda: site.status()["lag_seconds"] == 0, "the lag to end")


@pytest.mark.long
@pytest.mark.sourceless
def test_a_snapshot_that_waits_for_a_transaction_names_its_process(db, t, to_kafka):
    site = Site(to_kafka)
    db.execute("BEGIN", "INSERT INTO t VALUES (1, 'a')")
    process = f"process {db.value('SELECT pg_backend_pid()')}"
    daemon = to_kafka.start()
    site.wait_for_readiness(daemon, 200, "snapshot")
    assert process in daemon.wait_until(lambda: site.status()["waiting"], "the wait to show")["reason"]
    assert process in to_kafka.status()["waiting"]["reason"]
    text = to_kafka.command("status")
    text.succeed()
    assert process in text.stdout
    assert "0 of about 0" not in text.stdout
    db.execute("COMMIT")
    daemon.wait_until_streaming()
    daemon.wait_until(lambda: not site.status()["waiting"], "the wait to end", 10)
