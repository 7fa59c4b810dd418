"""No password, key or token shows in any log, error, status or topic, however much is logged."""

import base64
import subprocess
from contextlib import closing

import pytest
from confluent_kafka import Consumer, KafkaError, TopicPartition
from logins import documented_acls

from harness.pipeline import to_yaml
from harness.secured_kafka import PASSWORD, USER
from harness.tokens import make_token
from mirror import create, qualified

KEY_PASSWORD = "key-s3cret-41c"
WRONG = "wr0ng-s3cret-7be"


def stored_bytes(broker, topics):
    settings = {"group.id": "harness", "isolation.level": "read_uncommitted", "enable.partition.eof": True}
    stored = []
    with closing(Consumer(broker.client_settings() | settings)) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0) for topic in topics])
        unread = set(topics)
        while unread:
            message = consumer.poll(60)
            if error := message.error():
                assert error.code() == KafkaError._PARTITION_EOF
                unread.discard(message.topic())
            else:
                stored += [message.key() or b"", message.value() or b"", repr(message.headers()).encode()]
    return b"\n".join(stored).decode()


def assert_hidden(secrets, pipeline, stored=""):
    """Looks for each 12 characters of a secret, since a message may be cut short, and for its base64."""
    text = stored + "".join(process.log + process.stdout for process in pipeline.processes)
    for secret in secrets:
        pieces = [secret[at : at + 12] for at in range(0, max(len(secret) - 11, 1), 4)]
        for piece in [*pieces, base64.b64encode(secret.encode()).decode()[:12]]:
            assert not [line for line in text.splitlines() if piece in line]


def with_debug(sink):
    return sink | {"properties": sink["properties"] | {"debug": "all"}}


def lines_of_key(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("-") and len(line) > 20]


@pytest.fixture
def locked_key(certificates, folder):
    path = folder / "locked.key"
    command = ["pkey", "-in", certificates / f"{USER}.key", "-aes256", "-passout", f"pass:{KEY_PASSWORD}"]
    subprocess.run(["openssl", *command, "-out", path], check=True)
    return path


@pytest.mark.parametrize(
    ("database", "kafka"),
    [
        ("password_command", "token"),
        pytest.param("password", "plain", marks=pytest.mark.long),
        pytest.param("password_file", "key", marks=pytest.mark.long),
        pytest.param("password", "scram", marks=pytest.mark.long),
    ],
)
def test_no_command_shows_a_secret(db, broker, folder, locked_key, logins, secured, database, kafka):
    password, token = db.settings()["password"], make_token(3600)
    (folder / "password").write_text(password)
    ways = {
        "password": password,
        "password_file": str(folder / "password"),
        "password_command": f"echo {password} | tee /dev/stderr",
    }
    sink = {
        "plain": logins.password(),
        "scram": logins.password("SCRAM-SHA-512"),
        "token": logins.token(f"echo {token} | tee /dev/stderr"),
        "key": logins.certificate(
            properties={"ssl.key.location": str(locked_key), "ssl.key.password": KEY_PASSWORD}
        ),
    }[kafka]
    secured.configure(source={"password": None} | {database: ways[database]}, sink=with_debug(sink))
    acls = documented_acls("run", secured.name) | documented_acls("drop", secured.name)
    broker.allow_only(acls, f"User:CN={USER}" if kafka == "key" else f"User:{USER}")

    create(db, "t", 3)
    daemon = secured.command("run", "-v").wait_until_streaming()
    for command, *options in [
        ["check"],
        ["status"],
        ["status", "--json"],
        ["backfill", qualified(db), "--wait"],
        ["verify", "--repair", "--json"],
    ]:
        secured.command(command, "-v", *options).succeed()
    daemon.stop()
    secured.command("resync", "-v", "--yes").succeed()
    stored = stored_bytes(broker, [*secured.sink.state_topics(), *secured.sink.data_topics()])
    secured.command("drop", "-v", "--yes").succeed()

    assert all(word in stored for word in ("checkpoint", "heartbeat", "request/"))
    assert all("librdkafka CONF" in process.log for process in secured.processes)
    assert_hidden([password, PASSWORD, KEY_PASSWORD, token, *lines_of_key(locked_key)], secured, stored)


@pytest.mark.long
@pytest.mark.parametrize("key", ["password", "password_file", "password_command"])
def test_a_failing_database_login_shows_no_secret(db, folder, secured, key):
    create(db, "t", 1)
    secured.catch_up()
    (folder / "wrong").write_text(WRONG)
    (folder / "two-lines").write_text(f"{WRONG}\n{WRONG}")
    values = {
        "password": [WRONG],
        "password_file": [str(folder / "wrong"), str(folder / "two-lines")],
        "password_command": [f"echo {WRONG}", f"echo {WRONG}; echo {WRONG} >&2; exit 1", WRONG],
    }
    for value in values[key]:
        secured.configure(source={"password": None} | {key: value})
        for command, *options in [["run"], ["check"], ["status", "--json"], ["verify"]]:
            assert secured.command(command, "-v", *options).wait() == 1
    assert_hidden([WRONG], secured)


@pytest.mark.long
def test_a_failing_kafka_login_shows_no_secret(t, certificates, locked_key, logins, secured):
    key = certificates / f"{USER}.key"
    refused, expired = make_token(3600, scope="other"), make_token(-60)
    wrong_password = logins.password(password=WRONG)
    wrong_password["properties"]["ssl.keystore.password"] = WRONG
    sinks = [
        wrong_password,
        logins.password("SCRAM-SHA-256", WRONG),
        logins.certificate(properties={"ssl.key.location": str(locked_key), "ssl.key.password": WRONG}),
        logins.certificate(properties={"ssl.key.location": key.read_text()}),
        logins.on("mutual", "SSL", {"ssl.key.pem": key.read_text()[:-40]}),
        logins.on("misnamed", "SSL", {"sasl.oauthbearer.client.secret": WRONG}),
        logins.on("sasl", "SASL_SSL", {"sasl.jaas.config": f'PlainLoginModule required password="{WRONG}";'}),
        logins.on("sasl", "SASL_SSL", {"linger.ms": WRONG}),
        logins.token(f"echo {refused}"),
        logins.token(f"echo {expired}"),
        logins.token(f"echo Bearer {refused}"),
        logins.token(f"""echo '{{"token": "{refused}'"""),
        logins.token(f"echo {refused}; echo {refused} >&2; exit 1"),
    ]
    for sink in sinks:
        assert secured.configure(sink=with_debug(sink)).command("check", "-v").wait() in (1, 2)
    assert_hidden([WRONG, refused, expired, *lines_of_key(key)], secured)


def test_a_malformed_file_shows_no_secret(secured):
    mistakes = [
        *("{key}: '{secret}", '{key}: "{secret}', '{key}: "\\q{secret}"', "{key}: '{secret}'{secret}"),
        *("{key}:{secret}", "{key} {secret}", "{key}={secret}", "{secret}", "\t{key}: {secret}"),
        *(
            "{key}: a: {secret}",
            "{key}: {secret}: a",
            "{key}: a\n{indent}{secret}",
            "{key}:\n{indent}- {secret}",
        ),
        *("{key}: *{secret}", "{key}: &{secret}", "{key}: !{secret}", "{key}: @{secret}", "{key}: |{secret}"),
        *("{key}: [{secret}", "{key}: {{{secret}", "{key}: {{{secret}: a}}", "{key}: [{secret}]"),
        *("{key}: ${{{secret}", "{key}: ${{{secret}}}", "{key}: {secret}\n{indent}{key}: {secret}"),
    ]
    secured.configure(source={"password": "HERE"}, sink={"oauth_token_command": "HERE"})
    secured.settings["sink"]["properties"] = {"security.protocol": "SASL_SSL", "sasl.password": "HERE"}
    sound = to_yaml(secured.settings)
    for indent, key in [("  ", "password"), ("  ", "oauth_token_command"), ("    ", "sasl.password")]:
        for mistake in mistakes:
            line = indent + mistake.format(key=key, secret=WRONG, indent=indent)
            secured.file.write_text(sound.replace(f"{indent}{key}: HERE", line))
            process = secured.spawn("check", str(secured.file), "-v")
            assert process.wait() == 2, line
            assert secured.file.name in process.log
    assert_hidden([WRONG], secured)
