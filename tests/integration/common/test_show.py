"""`show` tells what happened to one row, and whether the table agrees."""

import signal
import threading

import pytest

from harness.topic_edits import forge, grow
from hiding import is_postgres
from looking import show, story
from support import assert_refused

long = pytest.mark.long


def test_a_rows_history_and_every_verdict(db, t, broker, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    to_kafka.configure(sink={"partitions": 3}).catch_up()
    db.execute("UPDATE t SET v = 'new' WHERE id = 1", "UPDATE t SET id = 4 WHERE id = 2")
    to_kafka.catch_up()
    report = show(to_kafka, f"{db.namespace}.t", "id=1")
    assert story(report) == (["read", "update"], "equal")
    assert report["events"][1]["changed"] == {"v": {"old": "a", "new": "new"}}
    assert (report["agrees"], report["row"]) == (True, {"id": 1, "v": "new"})
    report = show(to_kafka, "t", "ID=2")
    assert story(report) == (["read", "delete"], "deleted")
    assert report["events"][1]["headers"]["__debezium.newkey"] == {"id": 4}
    assert story(show(to_kafka, "t", "id=99")) == ([], "absent")

    db.execute("UPDATE t SET v = 'unsent' WHERE id = 3")
    report = show(to_kafka, "t", "id=3", code=1)
    assert (report["verdict"], report["behind"]) == ("different", True)
    assert report["differences"] == {"v": {"record": "c", "table": "unsent"}}
    assert "not running" in report["note"]


@long
def test_a_running_pipeline_is_waited_for_and_true_differences_are_named(db, t, broker, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    daemon = to_kafka.stream()
    to_kafka.wait_for(daemon, 2)
    topic = f"{to_kafka.name}.{db.namespace}.t"
    forge(broker, topic, {"id": 1}, None)
    forge(broker, topic, {"id": 7}, {"op": "c", "after": {"id": 7}})
    for key, verdict in (("id=1", "missing"), ("id=7", "extra")):
        report = show(to_kafka, "t", key, code=1)
        assert (report["verdict"], report["behind"]) == (verdict, False)
        assert "--repair" in report["fix"]

    daemon.send(signal.SIGSTOP)
    db.execute("UPDATE t SET v = 'late' WHERE id = 2")
    process = to_kafka.command("show", "t", "id=2")
    process.wait_until(lambda: "read" in process.stdout, "the history")
    daemon.send(signal.SIGCONT)
    process.succeed()
    assert 'v   "b" → "late"' in process.stdout
    assert "The table agrees" in process.stdout

    done = threading.Event()

    def write():
        n = 0
        while not done.is_set():
            db.execute(f"UPDATE t SET v = '{(n := n + 1)}' WHERE id = 2")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert [show(to_kafka, "t", "id=2")["verdict"] for _ in range(3)] == ["equal"] * 3
    finally:
        done.set()
        writer.join()
    daemon.stop()


# A type, a literal of it, how a person may write that, and what its column cannot hold.
SHARED_KEYS = [
    ("bigint", "9007199254740993", "09007199254740993", "12abc"),
    ("smallint", "-32768", "-32768", "32768"),
    ("decimal(10, 3)", "-1.5", "-01.50", "1.5001"),
    ("varchar(12)", "'o''b\\\\ =é'", None, None),
    ("char(5)", "'ab'", "ab", None),
    ("date", "'2024-02-29'", "2024-02-29", "2023-02-29"),
    ("time(3)", "'12:00:01.5'", "12:00:01.500", "noon"),
    ("double precision", "0.1", "1e-1", "x"),
    ("float(24)", "0.1", "0.1", "x"),
    ("boolean", "true", "true", "maybe"),
]
POSTGRES_KEYS = [
    ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0"),
    ("timestamp(0)", "'2024-02-29 12:00:00'", "2024-02-29T12:00:00", "2024-02-29 12:00:00.4"),
    ("timestamptz", "'2024-02-29 12:00:00.25Z'", "2024-02-29 14:00:00.25+02", "never"),
    ("bytea", "'\\x00ff'", "\\x00FF", "\\xz"),
    ("varchar(3)", "'abc'", "abc", "abcd"),
    ("mood", "'sad'", "sad", "glad"),
    ("inet", "'::1'", "0::1", "x"),
    ("interval", "'1 day 2 hours'", "P1DT2H", "x"),
    ("int[]", "'{1,2}'", "{1, 2}", "{x}"),
    ("bit(9)", "B'100000001'", "100000001", "1"),
]
MYSQL_KEYS = [
    ("bigint unsigned", "9223372036854775807", "9223372036854775807", "-1"),
    ("datetime(3)", "'2024-02-29 12:00:00.25'", "2024-02-29T12:00:00.250", "2024-02-29 12:00:00.2501"),
    ("timestamp(2)", "FROM_UNIXTIME(1709208000.5)", "2024-02-29T12:00:00.5Z", "2024-02-29 12:00:00+02"),
    ("binary(4)", "x'00ff'", "0x00FF", "0x0011223344"),
    ("varchar(5) CHARACTER SET latin1", "'é'", "é", "😀"),
    ("enum('b', 'a')", "'a'", "a", "c"),
    ("set('b', 'a', 'c')", "'c,b'", "c,b", "b,d"),
    ("bit(9)", "257", "257", "512"),
    ("year", "2024", "2024", "x"),
]


@long
@pytest.mark.core
def test_a_key_of_every_type_is_found_while_its_row_exists_and_afterwards(db, to_kafka):
    cases = SHARED_KEYS + (POSTGRES_KEYS if is_postgres(db) else MYSQL_KEYS)
    if is_postgres(db):
        db.execute("CREATE TYPE mood AS ENUM ('ok', 'sad')")
    keys = []
    tables = [cases[:10], cases[10:]]
    for n, columns in enumerate(tables):
        names = [f"c{i}" for i in range(len(columns))]
        definitions = ", ".join(f"{name} {case[0]}" for name, case in zip(names, columns, strict=True))
        db.execute(
            f"CREATE TABLE k{n} (v int, {definitions}, PRIMARY KEY ({', '.join(reversed(names))}))",
            f"INSERT INTO k{n} VALUES (1, {', '.join(case[1] for case in columns)})",
        )
        typed = [case[2] or db.value(f"SELECT c{i} FROM k{n}") for i, case in enumerate(columns)]
        keys.append([f"{name}={text}" for name, text in zip(names, typed, strict=True)])
    to_kafka.configure(sink={"partitions": 5}).catch_up()
    for n, key in enumerate(keys):
        assert story(show(to_kafka, f"k{n}", *key)) == (["read"], "equal")
        db.execute(f"DELETE FROM k{n}")
    to_kafka.catch_up()
    for n, key in enumerate(keys):
        assert story(show(to_kafka, f"k{n}", *key)) == (["read", "delete"], "deleted")
        for i, (*_, unfit) in enumerate(tables[n]):
            if unfit:
                process = to_kafka.command("show", f"k{n}", *key[:i], f"c{i}={unfit}", *key[i + 1 :])
                assert_refused(process, "does not fit", code=2)


@long
def test_a_key_is_found_under_its_hash_its_pinned_schema_and_its_pinned_partitions(db, t, broker, to_kafka):
    db.execute(
        "CREATE TABLE people (email varchar(40) PRIMARY KEY)", "INSERT INTO people VALUES ('SECRET@1')"
    )
    db.execute(f"INSERT INTO t SELECT n, 'a' FROM {db.series(1, 6)}")
    rules = [{"match": "*.people", "mask": {"email": "hash"}}]
    to_kafka.configure(tables={"rules": rules, "mask_key": "k" * 32}, format={"schemas": True})
    to_kafka.configure(sink={"partitions": 2}).catch_up()
    grow(broker, f"{to_kafka.name}.{db.namespace}.t", 7)
    db.execute("ALTER TABLE t ALTER id TYPE bigint" if is_postgres(db) else "ALTER TABLE t MODIFY id bigint")
    db.execute("DELETE FROM t", "DELETE FROM people")
    to_kafka.catch_up()
    for n in range(1, 7):
        assert story(show(to_kafka, "t", f"id={n}")) == (["read", "delete"], "deleted")
    report = show(to_kafka, "people", "email=SECRET@1")
    assert story(report) == (["read", "delete"], "deleted")
    assert report["events"][0]["after"] == report["key"]
    assert "SECRET" not in repr(report)


@long
def test_a_row_is_found_as_its_collation_finds_it(db, to_kafka):
    if is_postgres(db):
        db.admin("CREATE EXTENSION citext")
    db.execute(f"CREATE TABLE names (name {'citext' if is_postgres(db) else 'varchar(9)'} PRIMARY KEY)")
    db.execute("INSERT INTO names VALUES ('Ann')")
    to_kafka.catch_up()
    report = show(to_kafka, "names", "name=ANN")
    assert (report["key"], story(report)) == ({"name": "Ann"}, (["read"], "equal"))
    assert story(show(to_kafka, "names", "name=' OR ''='")) == ([], "absent")


@long
@pytest.mark.sourceless
def test_the_file_sink_is_searched_too(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    to_file.catch_up()
    db.execute("UPDATE t SET v = 'c'")
    to_file.catch_up()
    assert story(show(to_file, "t", "id=2")) == (["read", "update"], "equal")


@long
def test_bad_input_is_refused(db, t, to_kafka):
    db.execute("CREATE TABLE pair (a int, b int, PRIMARY KEY (a, b))", "CREATE TABLE bare (a int)")
    if is_postgres(db):
        db.execute("ALTER TABLE bare REPLICA IDENTITY FULL")
    assert_refused(to_kafka.command("show", "t", "id=1"), "has not begun")
    to_kafka.catch_up()
    for arguments, words in (
        (["nothing", "id=1"], "does not capture a table nothing"),
        (["t", "1"], "is not COLUMN=VALUE"),
        (["t", "v=1"], "name the row as id=VALUE"),
        (["t", "id=1", "id=2"], "id is given twice"),
        (["t", "id=1; DROP TABLE t"], "does not fit"),
        (["pair", "b=1"], "also has a"),
        (["bare", "a=1"], "has no key"),
    ):
        process = to_kafka.command("show", *arguments)
        assert_refused(process, words, code=2)
        assert not process.stdout
    db.execute("DROP TABLE t")
    assert_refused(to_kafka.command("show", "t", "id=1"), "no longer in the database")
