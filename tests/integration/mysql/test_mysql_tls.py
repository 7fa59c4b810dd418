"""TLS in each mode, on both kinds of connection."""

import shutil

import pytest

from certificates import make_certificates
from harness.mysql import PASSWORD, USER, mysql_server
from harness.process import give_to_server
from harness.proxy import Proxy
from support import assert_refused, finding_about, ids


@pytest.fixture(scope="module")
def certificates():
    with make_certificates(USER) as folder:
        yield folder


def present(certificates, name):
    for suffix in ("crt", "key"):
        give_to_server(shutil.copy(certificates / f"{name}.{suffix}", certificates / f"presented.{suffix}"))


@pytest.fixture(scope="module")
def tls_server(server, certificates):
    present(certificates, "server")
    files = {"ssl-ca": "ca.crt", "ssl-cert": "presented.crt", "ssl-key": "presented.key"}
    with mysql_server(server.installation, {key: certificates / file for key, file in files.items()}) as own:
        yield own


@pytest.fixture
def secured(tls_server, certificates, name, make_pipeline):
    """Gives the server a certificate and the account a rule, and returns a pipeline with these settings."""
    with tls_server.database(name) as db:
        db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")

        def make(certificate, tls, rule="SSL"):
            present(certificates, certificate)
            db.execute("FLUSH SSL" if tls_server.mariadb else "ALTER INSTANCE RELOAD TLS")
            # A new password also empties the cache of caching_sha2_password, so the login is a full one.
            db.execute(f"ALTER USER {USER} IDENTIFIED BY '{PASSWORD}' REQUIRE {rule}")
            tls = {key: value if key == "mode" else str(certificates / value) for key, value in tls.items()}
            return db, make_pipeline("file", db).configure(source={"tls": tls or None})

        yield make


@pytest.mark.parametrize(
    ("certificate", "tls", "rule"),
    [
        ("server", {"mode": "disable"}, "NONE"),
        ("misnamed", {}, "SSL"),
        ("misnamed", {"mode": "require"}, "SSL"),
        ("misnamed", {"mode": "verify-ca", "ca": "ca.crt"}, "SSL"),
        ("server", {"mode": "verify-full", "ca": "ca.crt"}, "SSL"),
        ("server", {"mode": "verify-full", "ca": "ca.crt", "cert": "cdc.crt", "key": "cdc.key"}, "X509"),
    ],
    ids=["disable", "prefer", "require", "verify-ca", "verify-full", "client certificate"],
)
def test_snapshot_and_stream_run_in_each_mode(secured, certificate, tls, rule):
    db, pipeline = secured(certificate, tls, rule)
    daemon = pipeline.stream()
    db.execute("INSERT INTO t VALUES (2)")
    assert ids(pipeline.wait_for(daemon, 2)) == [("r", 1), ("c", 2)]
    daemon.stop()


@pytest.mark.parametrize(
    ("certificate", "tls", "word"),
    [
        ("server", {"mode": "disable"}, "denied"),
        ("server", {"mode": "verify-ca", "ca": "other-ca.crt"}, "certificate"),
        ("misnamed", {"mode": "verify-full", "ca": "ca.crt"}, "certificate"),
    ],
    ids=["disable", "wrong authority", "wrong name"],
)
def test_a_connection_that_breaks_the_rules_fails(secured, certificate, tls, word):
    _, pipeline = secured(certificate, tls)
    finding_about(pipeline, "problem", word)
    assert_refused(pipeline.start(), word)


def test_with_no_ca_a_verification_rests_on_the_systems_certificates(secured, certificates):
    _, pipeline = secured("server", {"mode": "verify-full"})
    assert_refused(pipeline.start(), "certificate")
    pipeline.env["SSL_CERT_FILE"] = str(certificates / "ca.crt")
    assert ids(pipeline.wait_for(pipeline.start(), 1)) == [("r", 1)]


@pytest.fixture(scope="class")
def plain_server(tls_server):
    """The same server, for the last tests of this file."""
    without_tls = {"ssl": "OFF"} if tls_server.mariadb else {"tls-version": ""}
    tls_server.stop()
    tls_server.options = {key: value for key, value in tls_server.options.items() if "ssl" not in key}
    tls_server.options |= without_tls
    tls_server.start()
    return tls_server


class TestOnAServerWithoutTls:
    @pytest.fixture
    def plain(self, plain_server, name, make_pipeline):
        with plain_server.database(name) as db:
            db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
            db.execute(f"ALTER USER {USER} IDENTIFIED BY '{PASSWORD}' REQUIRE NONE")
            yield make_pipeline("file", db)

    def test_prefer_falls_back_to_plain_text(self, plain):
        plain.catch_up()
        assert ids(plain.sink.records()) == [("r", 1)]

    def test_require_refuses(self, plain):
        assert_refused(plain.configure(source={"tls": {"mode": "require"}}).start(), "does not offer TLS")

    @pytest.mark.parametrize("mode", ["disable", "prefer", "require"])
    def test_the_password_never_crosses_the_wire(self, plain_server, plain, mode):
        with Proxy(plain_server.port, recording=True) as proxy:
            plain.configure(source={"port": proxy.port, "tls": {"mode": mode}}).command("check").wait()
        assert mode == "require" or USER.encode() in proxy.sent
        assert PASSWORD.encode() not in proxy.sent
