"""Each way to log in to Kafka, and each way to get it wrong."""

import re
import shutil

import pytest
from logins import Logins, documented_acls

from certificates import make_certificates
from harness.secured_kafka import SCRAM_MECHANISMS, USER
from mirror import assert_mirrors, await_mirror, create, fill
from support import assert_refused, faults, finding_about


def assert_delivers(db, pipeline):
    create(db, "t", 3)
    pipeline.catch_up()
    assert len(pipeline.sink.records()) == 3
    assert_mirrors(db, pipeline)


def start_with(pipeline, sink):
    """Each has a file of its own, so that many can wait at once."""
    pipeline.file = pipeline.file.with_name(f"{pipeline.name}-{len(pipeline.processes)}.yaml")
    return pipeline.configure(sink=sink).start()


def assert_told_plainly(process, cause, fix):
    assert_refused(process)
    lines = [line for line in process.log.splitlines() if " info " not in line]
    assert len(lines) == 2, lines
    assert cause in lines[0]
    assert re.search(f"fix: .*{fix}", lines[1])


def test_tls(db, logins, secured):
    assert_delivers(db, secured.configure(sink=logins.on("tls", "SSL")))


def test_without_a_ca_file_the_systems_certificates_are_trusted(db, certificates, logins, secured):
    secured.configure(sink=logins.on("tls", "SSL", {"ssl.ca.location": None}))
    create(db, "t", 1)
    assert_told_plainly(secured.start(), "is not trusted", "ssl.ca.location")
    secured.env["SSL_CERT_FILE"] = str(certificates / "ca.crt")
    secured.catch_up()
    assert_mirrors(db, secured)


def test_mutual_tls_makes_the_subject_the_principal(db, broker, logins, secured):
    secured.configure(sink=logins.certificate())
    finding_about(secured, "problem", f"--allow-principal 'User:CN={USER}'")
    broker.allow_only(documented_acls("run", secured.name), f"User:CN={USER}")
    assert_delivers(db, secured)


def test_plain_over_tls(db, secured):
    assert_delivers(db, secured)
    assert not faults(secured)


@pytest.mark.parametrize("mechanism", SCRAM_MECHANISMS)
def test_scram_takes_the_right_password_and_refuses_a_wrong_one(db, logins, secured, mechanism):
    wrong = secured.configure(sink=logins.password(mechanism, "wr0ng-one")).start()
    assert_told_plainly(wrong, "refused the user name or the password", "sasl.password")
    assert_delivers(db, secured.configure(sink=logins.password(mechanism)))


def test_a_refusal_is_one_line_with_its_fix(t, certificates, logins, secured):
    other_ca = {"ssl.ca.location": str(certificates / "other-ca.crt")}
    absent_ca = {"ssl.ca.location": str(certificates / "absent.crt")}
    other_key = {"ssl.key.location": str(certificates / "other-ca.key")}
    not_offered = logins.password("SCRAM-SHA-256", listener="bare", protocol="SASL_PLAINTEXT")
    cases = [
        (logins.password(password="wr0ng-one"), "refused the user name or the password", "sasl.password"),
        (logins.on("tls", "SSL", other_ca), "is not trusted", "ssl.ca.location"),
        (logins.on("misnamed", "SSL"), "is for another host name", "sink.brokers"),
        (logins.on("mutual", "SSL"), "demands a client certificate", "ssl.certificate.location"),
        (logins.certificate("other-ca"), "demands a client certificate that it trusts", "trust store"),
        (logins.password(listener="tls"), "takes no SASL login", "security.protocol: SSL"),
        (not_offered, "does not offer the SASL mechanism SCRAM-SHA-256", "one of PLAIN"),
        (logins.on("tls", "SSL", absent_ca), "ssl.ca.location names: No such file", "can read"),
        (logins.certificate(properties=other_key), "ssl.key.location", "the certificate's own key"),
    ]
    for process, cause, fix in [(start_with(secured, sink), *words) for sink, *words in cases]:
        assert_told_plainly(process, cause, fix)
    assert not secured.sink.state_topics()


@pytest.mark.long
def test_a_broker_that_only_hangs_up_gets_the_likely_cause(t, logins, secured):
    no_tls = start_with(secured, logins.on("plaintext", "SSL"))
    to_tls = start_with(secured, logins.on("tls", "PLAINTEXT"))
    sasl_to_tls = start_with(secured, logins.password(protocol="SASL_PLAINTEXT"))
    no_login = start_with(secured, logins.on("sasl", "SSL"))
    assert_told_plainly(no_tls, "does not complete the TLS handshake", "PLAINTEXT")
    assert_told_plainly(to_tls, "expects TLS", "security.protocol: SSL")
    assert_told_plainly(sasl_to_tls, "expects TLS", "security.protocol: SASL_SSL")
    assert_told_plainly(no_login, "expects a login", "security.protocol: SASL_SSL")


@pytest.mark.long
def test_check_warns_of_settings_that_protect_less_than_they_seem(t, logins, secured):
    secured.configure(sink=logins.password(listener="bare", protocol="SASL_PLAINTEXT"))
    finding_about(secured, "warning", "unencrypted")
    secured.configure(sink=logins.on("plaintext", "PLAINTEXT", {"ssl.ca.location": "ca.crt"}))
    finding_about(secured, "warning", "TLS is off")
    secured.configure(sink=logins.on("misnamed", "SSL", {"enable.ssl.certificate.verification": False}))
    finding_about(secured, "warning", "not verified")


@pytest.mark.long
def test_replaced_certificates_are_read_without_a_restart(db, broker, certificates, folder, secured):
    def install(source):
        for name in ("ca.crt", f"{USER}.crt", f"{USER}.key"):
            shutil.copy(source / name, folder)

    def restart_broker(source):
        broker.stop()
        broker.use_certificates(source)
        broker.start()

    create(db, "t", 3)
    install(certificates)
    broker.allow_only(documented_acls("run", secured.name), f"User:CN={USER}")
    daemon = secured.configure(sink=Logins(broker, folder).certificate()).stream()
    with make_certificates(USER) as renewed:
        try:
            restart_broker(renewed)
            daemon.wait_for_log("is not trusted")
            (folder / f"{USER}.key").unlink()
            daemon.wait_for_log("cannot read the file that ssl.key.location names")
            install(renewed)
            fill(db, "t", 4, 6)
            daemon.wait_until(lambda: secured.status()["live"], "heartbeats to resume")
            secured.wait_for(daemon, 6)
            await_mirror(db, secured, daemon, "t")
            daemon.stop()
        finally:
            restart_broker(certificates)
