"""States of the server that end by themselves."""

import pytest

from harness.postgres import PostgresDatabase, postgres_server
from harness.postgres_pair import alter_system, postgres_pair
from harness.proxy import Proxy
from harness.system import wait_until
from support import finding_about, ids


@pytest.fixture
def own(server, name):
    """A database on a server of its own, whose commits wait for no standby."""
    options = {"synchronous_commit": "local"}
    with postgres_server(str(server.version), options) as started, started.database(name) as database:
        database.execute("CREATE TABLE t (id int PRIMARY KEY)")
        yield database


def test_the_stream_is_let_go_while_any_standby_would_count(own, make_pipeline):
    pipeline = make_pipeline("file", own)
    alter_system(own.server, synchronous_standby_names="*")
    daemon = pipeline.start()
    daemon.wait_for_log("synchronous_standby_names")
    alter_system(own.server, synchronous_standby_names="")
    daemon.wait_until_streaming()

    alter_system(own.server, synchronous_standby_names="*")
    daemon.wait_until(lambda: daemon.log.count("starting again") >= 2, "two tries")
    wait_until(lambda: not own.query("SELECT FROM pg_replication_slots WHERE active"), "the slot to be free")
    own.execute("INSERT INTO t VALUES (1)")
    alter_system(own.server, synchronous_standby_names="")
    assert ids(pipeline.wait_for(daemon, 1)) == [("c", 1)]
    assert "resync" not in daemon.log


@pytest.mark.long
def test_a_restart_waits_while_any_standby_would_count(own, make_pipeline):
    pipeline = make_pipeline("file", own)
    pipeline.catch_up()
    alter_system(own.server, synchronous_standby_names="*")
    daemon = pipeline.start()
    daemon.wait_for_log("starting again")
    own.execute("INSERT INTO t VALUES (1)")
    alter_system(own.server, synchronous_standby_names="")
    assert ids(pipeline.wait_for(daemon, 1)) == [("c", 1)]


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize("restart", [False, True], ids=["running", "at the start"])
def test_a_standby_that_replays_after_a_crash_is_waited_for(server, name, make_pipeline, restart):
    if server.version < 16:
        pytest.skip("a standby decodes from PostgreSQL 16 on")
    with (
        postgres_pair(str(server.version)) as pair,
        pair.database(name) as db,
        Proxy(pair.standby.port) as proxy,
    ):
        db.execute("CREATE TABLE t (id int PRIMARY KEY)", f"CREATE PUBLICATION tailrace_{name} FOR TABLE t")
        pair.wait_for_replay()
        pipeline = make_pipeline("file", PostgresDatabase(pair.standby, name))
        daemon = pipeline.configure(source={"port": proxy.port}).start()

        def streaming():  # A standby can make a slot only at such a record.
            pair.primary.admin("SELECT pg_log_standby_snapshot()")
            return daemon.streaming

        daemon.wait_until(streaming, "streaming to begin", interval_s=0.2)
        db.execute("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
        pipeline.wait_for(daemon, 2)
        if restart:
            daemon.stop()
        with proxy.refusing():
            pair.standby.stop(crash=True)
            pair.standby.options["recovery_min_apply_delay"] = "1h"
            pair.standby.start()
        if restart:
            daemon = pipeline.start()
        daemon.wait_for_log("has replayed its log only up to")
        assert "resync" not in finding_about(pipeline, "problem", "replayed").fix

        pair.standby.stop()
        del pair.standby.options["recovery_min_apply_delay"]
        pair.standby.start()
        db.execute("INSERT INTO t VALUES (3)")
        assert ids(pipeline.wait_for(daemon, 3)) == [("c", 1), ("c", 2), ("c", 3)]
        assert "resync" not in daemon.log
        daemon.stop()
