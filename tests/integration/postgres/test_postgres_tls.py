"""TLS in each mode, on a server that takes nothing else. Every login in the suite uses SCRAM."""

import pytest

from certificates import make_certificates
from harness.postgres import OWNER, SUPERUSER, postgres_server
from harness.system import HOST
from support import assert_refused, finding_about, ids


@pytest.fixture(scope="module")
def certificates():
    with make_certificates(OWNER) as folder:
        yield folder


@pytest.fixture(scope="module")
def tls_server(server, certificates):
    with postgres_server(str(server.version)) as own:
        yield own


@pytest.fixture
def secured(tls_server, certificates, name, make_pipeline):
    """Restarts the server with a certificate, and returns a pipeline with these TLS settings."""
    with tls_server.database(name) as db:
        db.admin(f"SET ROLE {OWNER}", "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")

        def make(certificate, tls, login="scram-sha-256"):
            tls_server.stop()
            rules = [
                f"host all {SUPERUSER} {HOST}/32 scram-sha-256",
                f"hostssl all {OWNER} {HOST}/32 {login}",
            ]
            (tls_server.data / "pg_hba.conf").write_text("\n".join(rules))
            tls_server.options |= {
                "ssl": "on",
                "ssl_cert_file": f"{certificates / certificate}.crt",
                "ssl_key_file": f"{certificates / certificate}.key",
                "ssl_ca_file": f"{certificates}/ca.crt",
            }
            tls_server.start()
            tls = {key: value if key == "mode" else str(certificates / value) for key, value in tls.items()}
            return db, make_pipeline("file", db).configure(source={"tls": tls or None})

        yield make


@pytest.mark.parametrize(
    ("certificate", "tls", "login"),
    [
        ("misnamed", {}, "scram-sha-256"),
        ("misnamed", {"mode": "require"}, "scram-sha-256"),
        ("misnamed", {"mode": "verify-ca", "ca": "ca.crt"}, "scram-sha-256"),
        ("server", {"mode": "verify-full", "ca": "ca.crt"}, "scram-sha-256"),
        ("server", {"mode": "verify-full", "ca": "ca.crt", "cert": "app.crt", "key": "app.key"}, "cert"),
    ],
    ids=["prefer", "require", "verify-ca", "verify-full", "client certificate"],
)
def test_snapshot_and_stream_run_over_tls(secured, certificate, tls, login):
    db, pipeline = secured(certificate, tls, login)
    daemon = pipeline.stream()
    db.admin("INSERT INTO t VALUES (2)")
    assert ids(pipeline.wait_for(daemon, 2)) == [("r", 1), ("c", 2)]
    daemon.stop()


@pytest.mark.parametrize(
    ("certificate", "tls", "word"),
    [
        ("server", {"mode": "disable"}, "pg_hba.conf"),
        ("server", {"mode": "verify-ca", "ca": "other-ca.crt"}, "certificate"),
        ("misnamed", {"mode": "verify-full", "ca": "ca.crt"}, "certificate"),
    ],
    ids=["disable", "wrong authority", "wrong name"],
)
def test_a_connection_that_breaks_the_rules_fails(secured, certificate, tls, word):
    _, pipeline = secured(certificate, tls)
    finding_about(pipeline, "problem", word)
    assert_refused(pipeline.start(), word)


def test_require_does_not_fall_back_to_plain_text(t, to_file):
    assert_refused(to_file.configure(source={"tls": {"mode": "require"}}).start(), "SSL")
