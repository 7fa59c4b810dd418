"""/healthz and /readyz follow what the pipeline can really do."""

import json
import socket
import time
from contextlib import ExitStack, suppress

import pytest

import mirror
from harness.proxy import Proxy
from harness.system import HOST
from site_client import Site
from support import assert_refused, changes


@pytest.mark.parametrize("fault", ["refusing", "stalled"])
def test_readiness_goes_with_the_database_and_comes_back(db, t, to_file, fault):
    site = Site(to_file)
    with Proxy(db.settings()["port"]) as proxy:
        daemon = to_file.configure(source={"port": proxy.port, "silence_timeout": 3}).start()
        site.wait_for_readiness(daemon, 200, "streaming")
        with proxy.refusing() if fault == "refusing" else proxy.stalled(new_too=True):
            reason = site.wait_for_readiness(daemon, 503)
            assert site.get("/healthz")[0] == 200
            assert reason.splitlines()[0] in [error["message"] for error in site.status()["errors"]]
            db.execute("INSERT INTO t VALUES (1, 'a')")
        site.wait_for_readiness(daemon, 200, "streaming")
        assert changes(to_file.wait_for(daemon, 1)) == [("c", {"id": 1, "v": "a"})]
        assert site.metrics()["tailrace_retries_total"] >= 1


@pytest.mark.sourceless
def test_an_idle_pipeline_is_ready_until_its_broker_falls_silent(broker, t, to_kafka):
    site = Site(to_kafka)
    daemon = to_kafka.start()
    site.wait_for_readiness(daemon, 200, "streaming")
    for _ in range(12):
        time.sleep(1)  # The case is an idle time that is longer than any deadline of the probes.
        assert (site.get("/readyz")[0], site.get("/healthz")[0]) == (200, 200)
    assert site.status()["lag_seconds"] == 0
    with broker.frozen():
        site.wait_for_readiness(daemon, 503)
        assert site.get("/healthz")[0] == 200
    site.wait_for_readiness(daemon, 200, timeout_s=60)


@pytest.mark.sourceless
def test_a_standby_is_ready_and_needs_a_port_of_its_own(t, to_file):
    first = Site(to_file)
    daemon = to_file.stream()
    assert_refused(to_file.command("run", "--standby"), "cannot listen", str(first.port), "http.listen")
    second = Site(to_file)
    standby = to_file.command("run", "--standby")
    second.wait_for_readiness(standby, 200, "standby")
    daemon.stop()
    second.wait_for_readiness(standby, 200, "streaming")


@pytest.mark.sourceless
def test_a_table_that_only_its_owner_can_publish_fails_readiness_with_the_sql(db, t, to_file):
    site = Site(to_file)
    daemon = to_file.stream()
    db.admin("CREATE TABLE theirs (id int PRIMARY KEY)", "GRANT SELECT ON theirs TO PUBLIC")
    reason = site.wait_for_readiness(daemon, 503, "public.theirs")
    db.admin(reason[reason.index("ALTER PUBLICATION") :])
    site.wait_for_readiness(daemon, 200)
    db.execute("ALTER TABLE t REPLICA IDENTITY NOTHING")
    site.wait_for_readiness(daemon, 503, "public.t is left out")


@pytest.mark.sourceless
def test_a_client_that_never_ends_its_request_does_not_keep_a_failed_process(db, t, to_file):
    site = Site(to_file)
    daemon = to_file.stream()
    with socket.create_connection((HOST, site.port)) as client, suppress(ConnectionError):
        client.sendall(b"GET / HTTP/1.1\r\nX: ")
        db.execute(
            "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)", "INSERT INTO t VALUES (1, 'a')"
        )
        for _ in range(100):
            client.sendall(b"x")
            time.sleep(0.1)  # The pace of the slow client.
        pytest.fail("the connection is still open")
    assert_refused(daemon, "resync")


@pytest.mark.sourceless
def test_slow_and_many_clients_hold_up_neither_the_pipeline_nor_its_stop(db, t, to_file):
    site = Site(to_file)
    daemon = to_file.stream()
    assert site.get("/status", "POST")[0] == 405
    assert site.get("/nothing")[0] == 404
    with ExitStack() as clients:
        for n in range(300):
            client = clients.enter_context(socket.socket())
            client.setblocking(n < 30)
            if client.connect_ex((HOST, site.port)) == 0 and n < 30:
                client.sendall(b"GET /events HTTP/1.1\r\n\r\n" if n % 2 else b"GET /sta")
        mirror.fill(db, "t", 1, 20_000)
        to_file.wait_for(daemon, 20_000, timeout_s=15)
        assert daemon.open_files() < 80
        assert site.get("/healthz")[0] == 200
        daemon.stop()


@pytest.mark.sourceless
def test_every_line_of_a_json_log_is_an_object(db, to_file):
    db.execute('CREATE TABLE "a""\nb" (id int)')
    to_file.env["TAILRACE_LOG_FORMAT"] = "json"
    lines = [json.loads(line) for line in to_file.catch_up().log.splitlines()]
    assert {tuple(line) for line in lines} == {("time", "level", "message")}
    assert any(line["level"] == "warning" and 'a"\nb' in line["message"] for line in lines)
    refusal = to_file.configure(source={"prot": 1}).command("check")
    assert refusal.wait() == 2
    assert json.loads(refusal.log.splitlines()[0])["level"] == "error"
