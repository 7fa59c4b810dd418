"""Where the log has no value, a record has null, or a header says that its value is made up."""

import pytest

import mirror

FILLERS = "__tailrace.fillers"
FORMATS = {"plain": {}, "schemas": {"schemas": True}, "fillers": {"fillers": True}}


@pytest.mark.parametrize(
    "form", ["plain", *(pytest.param(f, marks=pytest.mark.long) for f in ("schemas", "fillers"))]
)
def test_no_value_is_made_up_unannounced(db, to_kafka, form):
    to_kafka.configure(format=FORMATS[form])
    if db.settings()["type"] == "postgres":
        db.execute("CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL DEFAULT 7, b text NOT NULL, c int)")
        db.execute("INSERT INTO t VALUES (1, 1, 'x', 1)")
        to_kafka.catch_up()
        db.execute("DELETE FROM t")
        to_kafka.catch_up()
        records = [record for record in to_kafka.sink.records() if record.op == "d"]
        rows, filled = [record.event["before"] for record in records], {"a": 7, "b": ""}
        assert len(rows) == 1
    else:
        db.execute(
            "SET sql_mode = ''",
            "CREATE TABLE t (id int PRIMARY KEY, a date NOT NULL DEFAULT '1970-01-08',"
            " b timestamp(2) NOT NULL DEFAULT 0, c date)",
            "INSERT INTO t VALUES (1, '2001-00-00', 0, 0)",
        )
        to_kafka.catch_up()
        db.execute("INSERT INTO t VALUES (2, 0, 0, 0)")
        to_kafka.catch_up()
        records = to_kafka.sink.records()
        rows, filled = [record.after for record in records], {"a": 7, "b": "1970-01-01T00:00:00.00Z"}
        assert [record.op for record in records] == ["r", "c"]
    for record, row in zip(records, rows, strict=True):
        assert row == {"id": row["id"], "a": None, "b": None, "c": None} | ({} if form == "plain" else filled)
        assert record.headers == ({FILLERS: ["a", "b"]} if form == "schemas" else {})
    mirror.verify(to_kafka)


@pytest.mark.long
def test_the_deletes_of_a_truncate_name_the_fillers_that_they_repeat(db, to_kafka):
    if db.settings()["type"] == "postgres":
        pytest.skip("on PostgreSQL only an old row has fillers")
    db.execute("SET sql_mode = ''", "CREATE TABLE t (id int PRIMARY KEY, a date NOT NULL)")
    db.execute("INSERT INTO t VALUES (1, 0), (2, '2001-02-03')")
    to_kafka.configure(format={"schemas": True}).catch_up()
    db.execute("TRUNCATE TABLE t")
    to_kafka.catch_up()
    deletes = [record for record in to_kafka.sink.records() if record.op == "d"]
    headers = {record.event["before"]["id"]: record.headers for record in deletes}
    assert headers == {1: {FILLERS: ["a"]}, 2: {}}


@pytest.mark.parametrize("hashed", [False, pytest.param(True, marks=pytest.mark.long)])
def test_keys_that_differ_only_in_zero_dates_stay_distinct(db, to_kafka, hashed):
    if db.settings()["type"] == "postgres":
        pytest.skip("PostgreSQL has no zero dates")
    if hashed:
        to_kafka.configure(tables={"mask_key": "k" * 16, "rules": [{"match": "*.t", "mask": {"at": "hash"}}]})
    moments = ["0000-00-00", "0000-00-00 00:00:01", "2001-00-00", "2001-02-00", "1970-01-01"]
    db.execute("SET sql_mode = ''", "CREATE TABLE t (at datetime PRIMARY KEY, n int)")
    db.execute(*(f"INSERT INTO t VALUES ('{moment}', {n})" for n, moment in enumerate(moments)))
    to_kafka.catch_up()
    db.execute("UPDATE t SET n = n + 10", "DELETE FROM t WHERE n = 12")
    db.execute("UPDATE t SET at = '2002-00-00' WHERE n = 13")
    to_kafka.catch_up()
    last = {record.key_bytes: record for record in to_kafka.sink.records()}
    assert sorted(record.after["n"] for record in last.values() if record.value) == [10, 11, 13, 14]
    mirror.verify(to_kafka)


@pytest.mark.long
def test_a_topic_loses_its_fillers_when_the_setting_goes(db, to_kafka):
    if db.settings()["type"] == "postgres":
        pytest.skip("PostgreSQL has no zero dates")
    db.execute("SET sql_mode = ''", "CREATE TABLE t (id date PRIMARY KEY, v date NOT NULL)")
    db.execute("INSERT INTO t VALUES (0, 0)")
    to_kafka.configure(format={"fillers": True}).catch_up()
    assert mirror.compacted(to_kafka.sink.records()) == {0: 0}
    to_kafka.configure(format={"fillers": None}).catch_up()
    assert mirror.compacted(to_kafka.sink.records()) == {-1_000_000: None}
