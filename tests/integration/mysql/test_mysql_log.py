"""What the binlog can hold, and the writes that it describes too poorly."""

import json

import pytest

from mirror import await_mirror
from support import assert_each_once, assert_refused, changes, ids

pytestmark = pytest.mark.core


def logged_kinds(server, start):
    return {row[2] for row in server.query(f"SHOW BINLOG EVENTS IN '{start[0]}' FROM {start[1]}")}


def test_compressed_changes_arrive(server, db, t, to_file, set_global):
    to_file.catch_up()
    start = server.log_end()
    if server.mariadb:
        set_global("log_bin_compress", 1)
    else:
        db.execute("SET binlog_transaction_compression = ON")
    db.execute("INSERT INTO t VALUES (1, repeat('a', 4000))", "UPDATE t SET v = repeat('b', 4000)")
    db.execute("DELETE FROM t")
    assert logged_kinds(server, start) & {"Transaction_payload", "Update_rows_compressed_v1"}
    to_file.catch_up()
    a, b = ({"id": 1, "v": letter * 4000} for letter in "ab")
    assert changes(to_file.sink.records()) == [("c", a), ("u", b), ("d", None), ("tombstone", None)]


@pytest.mark.long
def test_a_backlog_of_large_transactions_arrives_whole_and_in_order(server, db, to_file):
    db.execute("CREATE TABLE big (id int PRIMARY KEY, v mediumtext)")
    to_file.catch_up()
    sizes = []
    # Fifty rows are more than is held in memory. None stands for a new file of the binlog.
    for rows in (50, 50, 1, 50, 30, 30, 50, None, 50):
        if rows is None:
            server.admin("FLUSH BINARY LOGS")
            continue
        numbers = db.series(len(sizes), len(sizes) + rows - 1)
        db.execute(f"INSERT INTO big SELECT n, repeat('a', 100000 + n) FROM {numbers}")
        sizes += [100_000 + len(sizes) + i for i in range(rows)]
    to_file.catch_up()
    assert [len(record.after["v"]) for record in to_file.sink.records()] == sizes


def test_a_partial_json_update_gives_the_whole_document(on_mysql, server, db, to_file):
    db.execute(
        "CREATE TABLE j (id int PRIMARY KEY, d json)",
        "INSERT INTO j VALUES (1, json_object('n', 1, 'a', json_array(1, 2, 3), 'pad', repeat('x', 500)))",
    )
    daemon = to_file.stream()
    db.execute("SET binlog_row_value_options = 'PARTIAL_JSON'")
    documents = [db.value("SELECT d FROM j")]
    for edit in [
        "json_set(d, '$.n', 2)",
        "json_remove(d, '$.a[1]')",
        """json_set(d, '$."né w"', json_object('k', 1.50), '$.a[7]', 'end')""",
        "json_replace(json_remove(d, '$.n'), '$.a[last]', NULL)",
    ]:
        start = server.log_end()
        db.execute(f"UPDATE j SET d = {edit}")
        assert "Update_rows_partial" in logged_kinds(server, start)
        documents.append(db.value("SELECT d FROM j"))
    assert json.loads(documents[1])["n"] == 2
    assert [record.after["d"] for record in to_file.wait_for(daemon, 5)] == documents


def prepare(db, xid, n):
    """Leaves a prepared transaction that belongs to no session."""
    with db.connect() as session:
        ((number,),) = session.query("SELECT connection_id()")
        session.execute(f"XA START '{xid}'", f"INSERT INTO t VALUES ({n}, 'a')")
        session.execute(f"XA END '{xid}'", f"XA PREPARE '{xid}'")
    db.server.wait_for_session_to_end(number)


def test_xa_rows_arrive_at_the_commit_and_never_after_a_rollback(db, t, to_file):
    daemon = to_file.stream()
    prepare(db, "undone", 1)
    prepare(db, "kept", 2)
    db.execute("INSERT INTO t VALUES (3, 'c')", "XA ROLLBACK 'undone'", "XA COMMIT 'kept'")
    db.execute("XA START 'one'", "INSERT INTO t VALUES (4, 'd')", "XA END 'one'", "XA COMMIT 'one' ONE PHASE")
    assert ids(to_file.wait_for(daemon, 3)) == [("c", 3), ("c", 2), ("c", 4)]


def test_a_prepared_transaction_outlives_restarts_of_both_sides(server, db, t, to_file):
    daemon = to_file.stream()
    prepare(db, "g1", 1)
    db.execute("INSERT INTO t VALUES (2, 'b')")
    to_file.wait_for(daemon, 1)
    daemon.crash()
    server.stop()
    server.start()
    db.execute("XA COMMIT 'g1'")
    for _ in range(2):
        to_file.catch_up()
    assert ids(to_file.sink.records()) == [("c", 2), ("c", 1)]


def test_a_transaction_prepared_before_the_first_run_arrives(db, t, to_file):
    prepare(db, "early", 1)
    db.execute("FLUSH BINARY LOGS")
    try:
        to_file.configure(snapshot={"mode": "never"}).catch_up()
    finally:
        db.execute("XA COMMIT 'early'")
    to_file.catch_up()
    assert ids(to_file.sink.records()) == [("c", 1)]


@pytest.mark.long
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_transaction_prepared_before_a_takeover_is_repaired_and_not_repeated(
    server, db, t, to_kafka, ending
):
    prepare(db, "early", 1)
    try:
        at = "{}:{}".format(*server.log_end())
        sent = {"at": at, "event": 0, "rows": 0}
        daemon = to_kafka.configure(source={"start_from": at, "already_sent": sent}).stream()
    finally:
        db.execute("INSERT INTO t VALUES (3, 'c')", f"XA {ending} 'early'", "INSERT INTO t VALUES (4, 'd')")
    daemon.wait_for_log("an XA transaction from before the takeover has ended")
    await_mirror(db, to_kafka, daemon, "t")
    assert [key for op, key in ids(to_kafka.sink.records()) if op == "c"] == [3, 4]


def test_logged_rows_that_a_rollback_to_a_savepoint_undid_never_arrive(on_mariadb, server, db, t, to_file):
    # Once a transaction has written a non-transactional table, MariaDB logs the rows that it undoes.
    db.execute("CREATE TABLE plain (id int PRIMARY KEY) ENGINE = MyISAM")
    to_file.configure(tables={"include": ["*.t"]}).catch_up()
    start = server.log_end()
    db.execute("BEGIN", "INSERT INTO t VALUES (1, 'a')", "SAVEPOINT `a b`")
    db.execute("INSERT INTO t VALUES (2, 'b')", "SAVEPOINT later", "INSERT INTO plain VALUES (1)")
    db.execute("INSERT INTO t VALUES (3, 'c')")
    db.execute("ROLLBACK TO `A B`", "INSERT INTO t VALUES (4, 'd')", "COMMIT")
    logged = server.query(f"SHOW BINLOG EVENTS IN '{start[0]}' FROM {start[1]}")
    assert any(event[-1].startswith("ROLLBACK TO") for event in logged)
    to_file.catch_up()
    assert ids(to_file.sink.records()) == [("c", 1), ("c", 4)]


def test_a_row_larger_than_a_packet_arrives_in_both_phases(db, to_file):
    size = 17 << 20
    db.execute("CREATE TABLE b (id int PRIMARY KEY, v longtext)")
    for n in (1, 2):
        db.execute(f"INSERT INTO b VALUES ({n}, concat(repeat('x', {size}), 'end'))")
        to_file.catch_up()
    records = to_file.sink.records()
    assert ids(records) == [("r", 1), ("c", 2)]
    assert [(len(r.after["v"]), r.after["v"].lstrip("x")) for r in records] == [(size + 3, "end")] * 2


def test_rotation_and_a_change_of_checksums_lose_nothing(db, t, to_file, set_global):
    daemon = to_file.stream()
    for n, checksum in enumerate(["NONE", "CRC32", "NONE"]):
        db.execute(f"INSERT INTO t VALUES ({2 * n + 1}, 'a')", "FLUSH BINARY LOGS", "FLUSH BINARY LOGS")
        set_global("binlog_checksum", checksum)
        db.execute(f"INSERT INTO t VALUES ({2 * n + 2}, 'b')")
        if n == 0:
            to_file.wait_for(daemon, 2)
            daemon.crash()
    to_file.catch_up()
    assert_each_once(to_file.sink.scan(), "c", 6)


@pytest.mark.parametrize(
    ("setting", "value"), [("binlog_format", "STATEMENT"), ("binlog_row_image", "MINIMAL")]
)
def test_a_write_that_the_log_describes_poorly_stops_and_names_the_setting(db, t, to_file, setting, value):
    db.execute("CREATE TABLE other (id int PRIMARY KEY, v text)", "INSERT INTO other VALUES (1, 'a')")
    daemon = to_file.configure(tables={"include": ["*.t"]}).stream()
    with db.connect() as session:
        session.execute(f"SET {setting} = '{value}'", "UPDATE other SET v = 'b'")
        db.execute("INSERT INTO t VALUES (1, 'a')")
        to_file.wait_for(daemon, 1)
        session.execute("UPDATE t SET v = 'b'")
    for process in (lambda: daemon, to_file.start):
        assert_refused(process(), setting, f"{db.name}.t")
    assert ids(to_file.sink.records()) == [("c", 1)]


def test_a_row_without_metadata_stops_and_names_the_setting(db, to_file, set_global):
    db.execute("CREATE TABLE e (id int PRIMARY KEY, x enum('lo','hi'))", "INSERT INTO e VALUES (1, 'hi')")
    daemon = to_file.stream()
    to_file.wait_for(daemon, 1)
    set_global("binlog_row_metadata", "MINIMAL")
    db.execute("INSERT INTO e VALUES (2, 'hi')")
    assert_refused(daemon, "binlog_row_metadata", f"{db.name}.e")
    assert changes(to_file.sink.records()) == [("r", {"id": 1, "x": "hi"})]
