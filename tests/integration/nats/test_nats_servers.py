"""Which servers and streams are taken, and logging in."""

import json
import re
import signal
import subprocess
from base64 import b32encode, urlsafe_b64encode
from binascii import crc_hqx

import pytest

from certificates import make_certificates
from harness.system import HOST, ROOT, free_port
from mirror import create, fill, qualified, topic_of, verify
from support import assert_each_once, assert_refused, check, faults, finding_about

long = pytest.mark.long
pytestmark = pytest.mark.sourceless

PASSWORD = 'a "quoted" \\ secret'


def assert_delivers(pipeline):
    pipeline.catch_up()
    assert verify(pipeline)["equal"]


def test_an_older_server_is_refused(t, start_nats, pipeline_to):
    pipeline = pipeline_to(start_nats(is_old=True))
    finding_about(pipeline, "problem", "older than 2.12")
    assert_refused(pipeline.start(), "older than 2.12", "atomic batches")
    assert pipeline.sink.call("INFO") == {}


@long
def test_a_server_that_is_absent_or_has_no_jetstream_ends_the_first_start(t, start_nats, pipeline_to):
    pipeline = pipeline_to(start_nats({"jetstream": {"enabled": False}}))
    assert_refused(pipeline.start(), "no JetStream", "--jetstream")
    pipeline.configure(sink={"url": f"nats://{HOST}:{free_port()}"})
    assert_refused(pipeline.start(), "cannot connect to NATS", "sink.url")


@long
def test_a_frozen_server_delays_no_stop_and_is_ridden_out(db, t, nats, to_nats):
    daemon = to_nats.stream()
    with nats.frozen():
        fill(db, "t", 1, 10)
        daemon.stop()
        connecting = to_nats.command("run", "--standby")
        connecting.wait_for_log("runs pipeline")
        connecting.stop(signal.SIGINT)
    daemon = to_nats.stream()
    with nats.frozen():
        fill(db, "t", 11, 20)
        daemon.wait_for_log("no answer came")
    assert_each_once(to_nats.wait_for(daemon, 20), "c", 20)


@long
def test_a_stream_that_could_lose_the_state_is_refused_or_warned_of(db, to_nats):
    create(db, "t", 3)
    sink = to_nats.sink
    sink.create(storage="memory", max_age=3600 * 10**9, max_bytes=1 << 30)
    assert [finding.level for finding in faults(to_nats)] == ["problem", "problem", "warning"]
    assert_refused(to_nats.start(), "could expire the checkpoint", "sink.max_age")
    sink.edit(max_age=0, discard="new")
    assert any("power cut" in finding.text for finding in check(to_nats))
    assert "memory storage" in to_nats.catch_up().log
    assert_each_once(sink.records(), "r", 3)


@long
def test_a_stream_that_an_operator_made_keeps_its_wildcard(db, to_nats):
    create(db, "t", 3)
    create(db, "empty", 0)
    to_nats.sink.create(subjects=[f"{to_nats.name}.>"], max_msgs_per_subject=7)
    assert_delivers(to_nats)
    to_nats.catch_up()
    config = to_nats.sink.call("INFO")["config"]
    assert config["subjects"] == [f"{to_nats.name}.>", f"{to_nats.sink.own}>"]
    assert config["max_msgs_per_subject"] == 7
    assert_each_once(to_nats.sink.records(), "r", 3)


@long
def test_a_topic_among_another_streams_subjects_is_refused(db, t, nats, to_nats):
    with nats.client() as client:
        client.call("STREAM.CREATE.other", {"name": "other", "subjects": [f"{to_nats.name}.>"]})
    assert topic_of(db, to_nats) in finding_about(to_nats, "problem", "stream other").text
    assert_refused(to_nats.start(), "belongs to NATS stream other")
    to_nats.configure(tables={"rules": [{"match": qualified(db), "topic": "_INBOX.{table}"}]})
    finding_about(to_nats, "problem", "reserved")


@long
@pytest.mark.parametrize("user", ["cdc", None])
def test_a_password_or_a_token_logs_in_and_is_never_shown(db, user, start_nats, pipeline_to):
    create(db, "t", 3)
    pipeline = pipeline_to(
        start_nats({"authorization": {"user": user, "password": PASSWORD} if user else {"token": PASSWORD}})
    )
    assert_refused(pipeline.start(), "refuses the login")
    assert_refused(pipeline.configure(sink={"user": user, "password": "not-it"}).start(), "refuses the login")
    assert_delivers(pipeline.configure(sink={"password": PASSWORD}))
    assert not any("not-it" in each.log or "quoted" in each.log for each in pipeline.processes)


@long
def test_the_permissions_in_the_manual_suffice_and_a_missing_one_is_named(db, name, start_nats, pipeline_to):
    create(db, "t", 3)
    table = (ROOT / "docs/nats.md").read_text().partition("| Subject | For |")[2].replace("shop", name)
    records, *allowed = re.findall(r"`([^`\s]+\.[^`\s]+)`", table)
    user = {"user": "cdc", "password": "x", "permissions": {"publish": allowed, "subscribe": ["_INBOX.>"]}}
    nats = start_nats({"authorization": {"users": [user]}})
    pipeline = pipeline_to(nats).configure(sink={"user": "cdc", "password": "x", "max_age": "1h"})
    assert_refused(pipeline.start(), "Permissions Violation", topic_of(db, pipeline))
    allowed.append(records)
    nats.restart()
    assert faults(pipeline) == []
    assert_delivers(pipeline)
    pipeline.command("drop", "--yes").succeed()


@long
def test_tls_checks_the_server_and_shows_a_certificate(db, start_nats, pipeline_to):
    create(db, "t", 3000)
    with make_certificates("cdc") as files:

        def serving(certificate):
            paths = {"cert_file": f"{certificate}.crt", "key_file": f"{certificate}.key", "ca_file": "ca.crt"}
            return {"verify": True, "timeout": 10} | {key: str(files / file) for key, file in paths.items()}

        nats = start_nats()
        tls = {"ca": str(files / "ca.crt"), "cert": str(files / "cdc.crt"), "key": str(files / "cdc.key")}
        pipeline = pipeline_to(nats).configure(sink={"tls": tls})
        assert_refused(pipeline.start(), "sink.tls")
        for certificate in ("stranger", "misnamed"):
            nats.options["tls"] = serving(certificate)
            nats.restart()
            assert_refused(pipeline.start(), "sink.tls")
        assert faults(pipeline.configure(sink={"tls": tls | {"mode": "require", "ca": None}})) == []

        nats.options["tls"] = serving("server") | {"handshake_first": "auto"}
        nats.restart()
        assert_refused(pipeline.configure(sink={"tls": None}).start(), "sink.tls")
        assert_refused(pipeline.configure(sink={"tls": {"ca": tls["ca"]}}).start(), "cannot connect")
        assert_delivers(pipeline.configure(sink={"tls": tls}))


class NKey:
    """An Ed25519 key, as NATS writes those."""

    def __init__(self, folder, kind):
        self._file = folder / f"{kind}.pem"
        self._openssl("genpkey", "-algorithm", "ed25519", "-out", self._file)
        private, public = (
            self._openssl("pkey", "-in", self._file, "-outform", "DER", *more)[-32:]
            for more in ([], ["-pubout"])
        )
        letter = ord(kind[0].upper()) - ord("A")
        self.public = self._text(bytes([letter << 3]) + public)
        self.seed = self._text(bytes([18 << 3 | letter >> 2, (letter & 3) << 6]) + private)

    def issue(self, subject, **claims):
        """A JWT about the other key."""
        header = {"typ": "JWT", "alg": "ed25519-nkey"}
        body = {"iss": self.public, "sub": subject.public, "nats": {"version": 2} | claims}
        text = self._file.with_suffix(".claims")
        text.write_text(".".join(self._base64(json.dumps(part).encode()) for part in (header, body)))
        signature = self._openssl("pkeyutl", "-sign", "-rawin", "-inkey", self._file, "-in", text)
        return f"{text.read_text()}.{self._base64(signature)}"

    @staticmethod
    def _openssl(*arguments):
        return subprocess.run(["openssl", *arguments], check=True, capture_output=True).stdout

    @staticmethod
    def _text(data):
        return b32encode(data + crc_hqx(data, 0).to_bytes(2, "little")).decode().rstrip("=")

    @staticmethod
    def _base64(data):
        return urlsafe_b64encode(data).decode().rstrip("=")


@long
def test_a_credentials_file_logs_in(db, folder, start_nats, pipeline_to):
    create(db, "t", 3)
    operator, system, account, user = (
        NKey(folder, kind) for kind in ("operator", "admin", "account", "user")
    )
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "disk_storage", "mem_storage", "streams", "consumer"), -1)
    accounts = {
        system.public: operator.issue(system, type="account"),
        account.public: operator.issue(account, type="account", limits=limits),
    }
    options = {"operator": operator.issue(operator, type="operator"), "system_account": system.public}
    pipeline = pipeline_to(start_nats(options | {"resolver": "MEMORY", "resolver_preload": accounts}))
    file = folder / "user.creds"
    pipeline.configure(sink={"credentials": str(file)})
    assert pipeline.start().wait() != 0
    assert "user.creds" in pipeline.processes[-1].log

    def write_credentials(key):
        parts = {"NATS USER JWT": account.issue(user, type="user", **unlimited), "USER NKEY SEED": key.seed}
        file.write_text("".join(f"-----BEGIN {n}-----\n{v}\n------END {n}------\n" for n, v in parts.items()))

    write_credentials(NKey(folder, "unknown"))
    assert_refused(pipeline.start(), "refuses the login")
    write_credentials(user)
    assert_delivers(pipeline)
