"""Poolers and proxies between tailrace and the server."""

from contextlib import ExitStack

import pytest

from harness.pgbouncer import pgbouncer
from harness.proxy import PidProxy
from harness.system import wait_until
from support import assert_refused, finding_about

SESSION = """SELECT pg_backend_pid(), array(SELECT name || '=' || setting FROM pg_settings ORDER BY name),
                    array(SELECT name FROM pg_prepared_statements)"""


def pooled_sessions(pooler, count):
    """The settings and prepared statements of this many sessions, which are all in use at once."""
    with ExitStack() as stack:
        clients = [stack.enter_context(pooler.connect()) for _ in range(count)]
        for client in clients:
            client.execute("BEGIN")
        return sorted(client.execute(SESSION).fetchone() for client in clients)


@pytest.mark.parametrize(
    ("size", "in_turn"), [(1, 0), (3, 0), (2, 1)], ids=["one session", "last used first", "round robin"]
)
def test_a_transaction_pooler_is_named_and_its_sessions_are_left_as_they_were(db, t, to_file, size, in_turn):
    to_file.catch_up()
    options = {"pool_mode": "transaction", "default_pool_size": size, "server_round_robin": in_turn}
    with pgbouncer(db, options) as pooler:
        before = pooled_sessions(pooler, size)
        to_file.configure(source={"port": pooler.port})
        assert "transaction mode" in finding_about(to_file, "problem", "pooler").text
        assert_refused(to_file.start(), "pooler")
        assert_refused(to_file.command("drop", "--yes"), "pooler")
        to_file.command("status").wait()
        assert pooled_sessions(pooler, size) == before


def test_a_session_pooler_that_resets_nothing_gets_its_sessions_back_clean(db, t, to_file):
    with pgbouncer(db, {"pool_mode": "session", "server_reset_query": ""}) as pooler:
        ((_, *before),) = pooled_sessions(pooler, 1)
        to_file.configure(source={"port": pooler.port}).command("check").wait()
        # PgBouncer passes replication connections on from version 1.23.
        assert "pooler" in to_file.processes[-1].stdout or "problem" not in to_file.processes[-1].stdout
        assert [rest for _, *rest in pooled_sessions(pooler, 3)] == [before] * 3


def test_temporary_slots_and_publications_are_named_for_the_real_process(db, t, to_file):
    with PidProxy(db.server.port) as proxy:
        to_file.configure(source={"port": proxy.port, "tls": {"mode": "disable"}})
        daemon = to_file.configure(sink={"type": "stdout", "path": None}).stream()
        ((slot, pid),) = db.query("SELECT slot_name, active_pid FROM pg_replication_slots")
        assert slot == db.value("SELECT pubname FROM pg_publication") == f"tailrace_passing_{pid}"
        db.execute("INSERT INTO t VALUES (1, 'through')")
        daemon.wait_until(lambda: "through" in daemon.stdout, "the row")
        daemon.stop()
    wait_until(lambda: not db.query("SELECT FROM pg_publication"), "the publication to go")


@pytest.mark.long
def test_a_snapshot_gives_way_to_ddl_behind_a_proxy_with_its_own_process_ids(db, t, to_file):
    db.execute(f"INSERT INTO t SELECT n, repeat('x', 1000) FROM {db.series(1, 80_000)}")
    copying = "SELECT FROM pg_stat_activity WHERE application_name = 'tailrace' AND query LIKE '%COPY (%'"
    with PidProxy(db.server.port) as proxy:
        to_file.configure(source={"port": proxy.port, "tls": {"mode": "disable"}}, snapshot={"workers": 1})
        daemon = to_file.start()
        daemon.wait_until(lambda: db.query(copying), "the snapshot to read", interval_s=0)
        with proxy.delayed(0.2):
            db.execute("SET lock_timeout = '5s'", "ALTER TABLE t ADD n int")
        daemon.wait_for_log("gave way")
        daemon.wait_until_streaming()
    assert len({record.key["id"] for record in to_file.sink.scan()}) == 80_000
