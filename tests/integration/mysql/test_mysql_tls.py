"""TLS in each mode, through Connector/C++ and through libmariadb."""

import shutil

import pytest

from certificates import make_certificates
from harness.mysql import PASSWORD, USER, mysql_server
from harness.process import give_to_server
from harness.proxy import Proxy
from support import assert_refused, finding_about, ids

STRICT_MODES = ["require", "verify-ca", "verify-full"]


@pytest.fixture(scope="module")
def certificates():
    with make_certificates(USER) as folder:
        yield folder


def present(certificates, name):
    for suffix in ("crt", "key"):
        give_to_server(shutil.copy(certificates / f"{name}.{suffix}", certificates / f"presented.{suffix}"))


def switch_certificate(server, certificates, name):
    present(certificates, name)
    server.admin("FLUSH SSL" if server.mariadb else "ALTER INSTANCE RELOAD TLS")


def source_with(certificates, tls):
    """The host is a name, since libmariadb 3.4 cannot keep verify-full at a loopback address."""
    tls = {key: value if key == "mode" else str(certificates / value) for key, value in tls.items()}
    return {"host": "localhost", "tls": tls or None}


def logins(server):
    """How often a client has named the account to the server."""
    named = (
        f"SELECT COUNT(*) FROM mysql.general_log WHERE command_type = 'Connect' AND argument LIKE '%{USER}@%'"
    )
    return server.query(named)[0][0]


@pytest.fixture(scope="module")
def tls_server(server, certificates):
    present(certificates, "server")
    # MySQL refuses to present a certificate that its own CA file does not cover.
    authorities = [(certificates / file).read_text() for file in ("ca.crt", "other-ca.crt")]
    (certificates / "both.crt").write_text("".join(authorities))
    files = {"ssl-ca": "both.crt", "ssl-cert": "presented.crt", "ssl-key": "presented.key"}
    options = {key: certificates / file for key, file in files.items()}
    with mysql_server(server.installation, options | {"general-log": "ON", "log-output": "TABLE"}) as own:
        yield own


@pytest.fixture
def secured(tls_server, certificates, name, make_pipeline):
    """Gives the server a certificate and the account a rule, and returns a pipeline with these settings."""
    with tls_server.database(name) as db:
        db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")

        def make(certificate, tls, rule="SSL"):
            switch_certificate(tls_server, certificates, certificate)
            # A new password also empties the cache of caching_sha2_password, so the login is a full one.
            db.execute(f"ALTER USER {USER} IDENTIFIED BY '{PASSWORD}' REQUIRE {rule}")
            return db, make_pipeline("file", db).configure(source=source_with(certificates, tls))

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


def test_an_account_that_needs_tls_is_refused_under_disable(secured):
    _, pipeline = secured("server", {"mode": "disable"})
    finding_about(pipeline, "problem", "denied")
    assert_refused(pipeline.start(), "denied")


class ProxyWithSwitch(Proxy):
    """Calls `switch` before it forwards any connection but the first."""

    def __init__(self, server_port, switch):
        super().__init__(server_port)
        self._switch = switch

    def _serve(self, link):
        if self.accepted > 1:
            self._switch()
        super()._serve(link)


@pytest.mark.parametrize(
    ("certificate", "mode"),
    [*(("stranger", mode) for mode in ["prefer", *STRICT_MODES]), ("misnamed", "verify-full")],
)
def test_neither_driver_logs_in_to_a_server_with_the_wrong_certificate(
    secured, tls_server, certificates, certificate, mode
):
    _, pipeline = secured("server", {"mode": mode, "ca": "ca.crt"})
    before = logins(tls_server)

    # The first connection of `check` is Connector/C++'s, and the second, for the binlog, is libmariadb's.
    with ProxyWithSwitch(
        tls_server.port, lambda: switch_certificate(tls_server, certificates, certificate)
    ) as proxy:
        pipeline.configure(source={"port": proxy.port})
        finding_about(pipeline, "problem", "source.tls")
        assert (proxy.accepted, logins(tls_server)) == (2, before + 1)
        assert_refused(pipeline.start(), "source.tls")
        assert (proxy.accepted, logins(tls_server)) == (3, before + 1)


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

    @pytest.mark.parametrize("tls", [{"mode": "disable"}, {}, {"ca": "ca.crt"}], ids=str)
    def test_a_lenient_mode_logs_in_without_showing_the_password(
        self, plain_server, plain, certificates, tls
    ):
        with Proxy(plain_server.port, recording=True) as proxy:
            plain.configure(source={"port": proxy.port, **source_with(certificates, tls)}).catch_up()
        assert ids(plain.sink.records()) == [("r", 1)]
        assert USER.encode() in proxy.sent
        assert PASSWORD.encode() not in proxy.sent

    @pytest.mark.parametrize("mode", STRICT_MODES)
    def test_a_strict_mode_sends_nothing(self, plain_server, plain, certificates, mode):
        source = source_with(certificates, {"mode": mode, "ca": "ca.crt"})
        with Proxy(plain_server.port, recording=True) as proxy:
            assert_refused(
                plain.configure(source={"port": proxy.port, **source}).start(), "does not offer TLS"
            )
        assert (proxy.accepted, proxy.sent) == (1, b"")
