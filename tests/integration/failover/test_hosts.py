"""Choosing among several hosts, for every source."""

import pytest

from harness.proxy import Proxy
from harness.system import HOST, free_port
from promotion import created, insert, make_ready
from support import assert_refused, check, finding_about, ids
from tripwire import Tripwire

pytestmark = pytest.mark.long


def addresses(*ports):
    return {"hosts": [f"{HOST}:{port}" for port in ports]}


def test_every_command_finds_the_primary_behind_a_dead_host_and_a_standby(pair, db, t, to_kafka):
    dead = free_port()
    to_kafka.configure(source=addresses(dead, pair.standby.port, pair.primary.port))
    insert(db, 1)
    make_ready(pair, to_kafka)
    assert ids(to_kafka.sink.records()) == [("r", 1)]
    findings = check(to_kafka)
    assert [f.level for f in findings if f"{pair.standby.port} is a read-only standby" in f.text] == ["ok"]
    assert [f.level for f in findings if f"{dead} does not answer" in f.text] == ["warning"]
    assert to_kafka.status()["lag_bytes"] is not None
    to_kafka.command("verify").succeed()
    to_kafka.command("drop", "--yes").succeed()


def test_one_server_under_two_addresses_is_one_primary(pair, db, t, to_file):
    with Proxy(pair.primary.port) as proxy:
        to_file.configure(source=addresses(proxy.port, pair.primary.port)).catch_up()


def test_with_no_primary_a_start_says_what_each_host_is(pair, db, t, to_file):
    dead = free_port()
    to_file.configure(source=addresses(dead, pair.standby.port))
    pair.wait_for_standby()
    assert_refused(to_file.start(), f"{dead} does not answer", f"{pair.standby.port} is a read-only standby")


def test_a_primary_that_falls_silent_is_left_for_the_promoted_standby(pair, db, t, to_file):
    with Tripwire(pair.primary.port) as proxy:
        # No deadline may be what ends the wait.
        source = {**addresses(proxy.port, pair.standby.port), "silence_timeout": 600}
        daemon = to_file.configure(source=source | {"tls": {"mode": "disable"}}).stream()
        insert(db, 1)
        to_file.wait_for(daemon, 1)
        pair.wait_for_standby()
        if db.settings()["type"] == "postgres":
            proxy.arm("synchronous_standby_names")  # The stream's thread asks for this every second.
            daemon.wait_until(lambda: proxy.trips, "the stream to wait for an answer")
        proxy.stall(new_too=True)
        pair.promote()
        pair.rejoin()
        insert(db, 2)
        assert ids(to_file.wait_for(daemon, 2)) == created(1, 2)
        daemon.stop()


def test_while_two_claim_to_be_the_primary_neither_is_read(pair, db, t, to_file):
    daemon = to_file.stream()
    pair.wait_for_standby()
    old = pair.primary.connect(db.name)
    pair.promote()
    daemon.wait_for_log("both claim to be the primary")
    with old:
        old.execute("INSERT INTO t VALUES (1, 'astray')")
    insert(db, 2)
    finding_about(to_file, "problem", "both claim")
    assert not to_file.sink.records(settled=False)

    pair.rejoin()
    assert ids(to_file.wait_for(daemon, 1)) == created(2)
