"""`tail` prints committed events as they come."""

import signal
import subprocess
import time

import pytest
from confluent_kafka import Producer

from harness.pipeline import program
from harness.system import wait_until
from harness.topic_edits import forge, grow
from hiding import publish_every_table
from looking import await_lines, follow, lines, on_terminal, past
from support import assert_refused

long = pytest.mark.long


def summary(events):
    return [(event["table"].split(".")[1], event["op"], event["key"]["id"]) for event in events]


def test_events_from_now_on_are_printed_once_each(db, t, pipeline):
    db.execute("INSERT INTO t VALUES (1, 'old')")
    daemon = pipeline.stream()
    pipeline.wait_for(daemon, 1)
    pipeline.sink.records()
    tail = follow(pipeline, "--json", "--count", "3")
    db.execute(
        "INSERT INTO t VALUES (2, 'a')", "UPDATE t SET v = 'b' WHERE id = 2", "DELETE FROM t WHERE id = 2"
    )
    tail.succeed()
    events = lines(tail)
    assert summary(events) == [("t", "insert", 2), ("t", "update", 2), ("t", "delete", 2)]
    assert [event["after"] for event in events] == [{"id": 2, "v": "a"}, {"id": 2, "v": "b"}, None]
    daemon.stop()


@long
def test_it_follows_new_tables_and_partitions_and_a_topic_that_is_made_again(db, t, broker, to_kafka):
    publish_every_table(db, to_kafka)
    topics, groups = broker.topics(), broker.admin.list_consumer_groups().result().valid
    tail = follow(to_kafka, "--json")
    assert broker.topics() == topics
    db.execute("INSERT INTO t VALUES (1, 'a')")
    daemon = to_kafka.stream()
    await_lines(tail, 1)
    db.execute("CREATE TABLE later (id int PRIMARY KEY)", "INSERT INTO later VALUES (5)")
    assert summary(await_lines(tail, 2))[1][::2] == ("later", 5)

    topic = f"{to_kafka.name}.{db.namespace}.t"
    added = broker.topics()[topic]
    grow(broker, topic, added + 1)
    forge(broker, topic, {"id": 9}, b"\xff not JSON", added)
    tail.wait_until(lambda: any(event["op"] == "unknown" for event in lines(tail)), "the foreign record")

    daemon.stop()
    broker.delete_topics([topic])
    db.execute("UPDATE t SET v = 'again'")
    daemon = to_kafka.stream()
    tail.wait_until(lambda: any(e["after"] == {"id": 1, "v": "again"} for e in lines(tail)), "the new topic")
    tail.stop(signal.SIGINT)
    daemon.stop()
    assert len(broker.admin.list_consumer_groups().result().valid) == len(groups)


@long
@pytest.mark.sourceless
def test_open_and_aborted_transactions_are_not_shown(db, t, broker, to_kafka):
    to_kafka.configure(sink={"partitions": 1}).catch_up()
    tail = follow(to_kafka, "--json", "--count", "1")
    producer = Producer(broker.client_settings() | {"transactional.id": to_kafka.name + "-other"})
    producer.init_transactions(30)
    for n, end in ((1, producer.abort_transaction), (2, producer.commit_transaction)):
        producer.begin_transaction()
        producer.produce(f"{to_kafka.name}.{db.namespace}.t", key=f'{{"id":{n}}}', value='{"op":"c"}')
        producer.flush(30)
        end(30)
    tail.succeed()
    assert summary(lines(tail)) == [("t", "insert", 2)]


@long
@pytest.mark.parametrize("kind", ["debezium", "maxwell", "flat"])
def test_the_tables_of_a_shared_topic_are_told_apart(db, t, to_kafka, kind):
    db.execute(
        "CREATE TABLE u (id int PRIMARY KEY)", "INSERT INTO t VALUES (1, 'a')", "INSERT INTO u VALUES (1)"
    )
    route = {"from": r"/(.*)\.\w+/", "to": "{1}.all", "key_field": "origin"}
    to_kafka.configure(topics={"routes": [route]}, format={"type": kind}, sink={"partitions": 1}).catch_up()
    db.execute("DELETE FROM t", "DELETE FROM u")
    to_kafka.catch_up()
    events = past(to_kafka, 2, "u")
    assert [(event["table"], event["op"] == "delete") for event in events] == [
        (f"{db.namespace}.u", False),
        (f"{db.namespace}.u", True),
    ]


@long
def test_an_outbox_is_followed_into_the_topics_that_its_rows_name(db, to_kafka):
    db.execute("CREATE TABLE outbox (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text)")
    rule = {"match": "*.outbox", "outbox": {"topic": to_kafka.name + ".{1}", "expand_json": True}}
    daemon = to_kafka.configure(tables={"rules": [rule]}).stream()
    tail = follow(to_kafka, "outbox", "--json", "--count", "1")
    db.execute("""INSERT INTO outbox VALUES (1, 'order', 'o1', '{"n":\n1}')""")
    tail.succeed()
    (event,) = lines(tail)
    assert (event["op"], event["key"], event["value"]) == ("outbox", "o1", {"n": 1})
    assert (event["topic"], event["headers"]) == (f"{to_kafka.name}.order", {"id": "1"})
    assert_refused(to_kafka.command("show", "outbox", "id=1"), "is an outbox", code=2)
    daemon.stop()


@long
@pytest.mark.sourceless
def test_it_is_prompt_over_hundreds_of_topics(db, to_kafka):
    db.execute(*(f"CREATE TABLE t{n} (id int PRIMARY KEY)" for n in range(200)))
    daemon = to_kafka.configure(sink={"partitions": 2}).stream()
    tail = follow(to_kafka, "--json")
    delays = []
    for count, n in enumerate(range(0, 200, 20), start=1):
        began = time.monotonic()
        db.execute(f"INSERT INTO t{n} VALUES ({n})")
        assert summary(await_lines(tail, count))[-1] == (f"t{n}", "insert", n)
        delays.append(time.monotonic() - began)
    assert sorted(delays)[5] < 1
    tail.stop()
    daemon.stop()


@long
@pytest.mark.sourceless
def test_it_follows_a_file_through_its_rotations(db, t, to_file):
    daemon = to_file.configure(sink={"rotate_size": "64KiB"}).stream()
    tail = follow(to_file, "--json", "--count", "2000")
    for first in range(0, 2000, 100):
        db.execute(f"INSERT INTO t SELECT n, 'x' FROM {db.series(first + 1, first + 100)}")
    tail.succeed()
    assert [event["key"]["id"] for event in lines(tail)] == list(range(1, 2001))
    daemon.stop()
    assert len(list(to_file.file.parent.glob("*Z-*.jsonl"))) > 1
    assert past(to_file, 2000) == lines(tail)


@long
@pytest.mark.sourceless
def test_a_closed_pipe_ends_it_even_when_nothing_more_comes(db, t, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.catch_up()
    arguments = [program(), "tail", to_kafka.file, "--from-start"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tail:
        assert tail.stdout
        assert tail.stderr
        try:
            assert b'read      id=1  v="a"' in tail.stdout.readline()
            tail.stdout.close()
            wait_until(lambda: tail.poll() is not None, "tail to end", 10)
        finally:
            tail.kill()
        assert (tail.returncode, b"error" in tail.stderr.read()) == (0, False)


@long
@pytest.mark.sourceless
def test_a_terminal_gets_colour_changes_cut_values_and_no_control_character(db, t, to_kafka):
    db.execute(f"INSERT INTO t VALUES (1, '\x1b[2J\x9b😀{'x' * 500}')")
    to_kafka.catch_up()
    db.execute("UPDATE t SET v = 'short'")
    to_kafka.catch_up()
    for command in (["tail", "--from-start", "--count", "2"], ["show", "t", "id=1"]):
        plain = on_terminal(to_kafka, *command, env={"NO_COLOR": "1"})
        print(plain)
        assert r'"\u001B[2J\u009b😀xx' in plain
        assert '… → "short"' in plain
        assert all(line.isprintable() and len(line) <= 100 for line in plain.splitlines())
        assert '\x1b[32m"short"' in on_terminal(to_kafka, *command)


@long
@pytest.mark.sourceless
def test_bad_input_is_refused(db, t, to_kafka):
    to_kafka.catch_up()
    assert_refused(to_kafka.command("tail", "nothing"), "does not capture a table nothing", code=2)
    assert_refused(to_kafka.command("tail", "/(/"), "fix", code=2)
    for count in ("0", "-1", "many"):
        assert_refused(to_kafka.command("tail", "--count", count), "--count", code=2)
    to_kafka.settings["sink"] = {"type": "stdout"}
    assert_refused(to_kafka.command("tail"), "stdout sink keeps no records", code=2)


@long
@pytest.mark.sourceless
def test_it_outlasts_a_restart_of_the_broker_and_repeats_nothing(db, t, broker, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.catch_up()
    tail = follow(to_kafka, "--from-start", "--json", "--count", "2")
    await_lines(tail, 1)
    broker.stop(crash=True)
    try:
        tail.wait_for_log("waiting for it")
    finally:
        broker.start()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    to_kafka.catch_up()
    tail.succeed()
    assert summary(lines(tail)) == [("t", "read", 1), ("t", "insert", 2)]
