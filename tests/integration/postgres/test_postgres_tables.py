"""Kinds of table, and changes to them."""

import pytest

from support import assert_refused, changes, finding_about, ids


@pytest.mark.core
def test_partitions_arrive_under_their_root(db, to_file):
    db.execute(
        "CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10)",
        "CREATE TABLE high (v text, id int NOT NULL)",
        "ALTER TABLE p ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
        "INSERT INTO p VALUES (1, 'a'), (11, 'b')",
    )
    to_file.catch_up()
    db.execute(
        "CREATE TABLE later PARTITION OF p FOR VALUES FROM (20) TO (30)",
        "UPDATE high SET v = 'c'",
        "UPDATE p SET id = 21 WHERE id = 1",
    )
    to_file.catch_up()
    records = to_file.sink.records()
    assert {record.table for record in records} == {"p"}
    assert ids(records) == [("r", 1), ("r", 11), ("u", 11), ("d", 1), ("tombstone", 1), ("c", 21)]
    assert records[2].after == {"id": 11, "v": "c"}


def test_an_inheriting_table_is_a_table_of_its_own(db, t, to_file):
    db.execute("CREATE TABLE child (w int, PRIMARY KEY (id)) INHERITS (t)")
    db.execute("CREATE TABLE keyless_child () INHERITS (t)")
    db.execute("INSERT INTO t VALUES (1, 'a')", "INSERT INTO child VALUES (2, 'b', 0)")
    db.execute("INSERT INTO keyless_child VALUES (3, 'c')")
    to_file.catch_up()
    db.execute("UPDATE t SET v = 'z'")
    to_file.catch_up()
    assert ids(to_file.sink.records("t")) == [("r", 1), ("u", 1)]
    assert ids(to_file.sink.records("child")) == [("r", 2), ("u", 2)]
    assert not to_file.sink.records("keyless_child")


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
@pytest.mark.core
def test_each_row_has_the_columns_that_it_was_written_with(db, t, to_file, running):
    daemon = to_file.stream() if running else to_file.catch_up()
    db.execute(
        "INSERT INTO t VALUES (1, '5')",
        "BEGIN; INSERT INTO t VALUES (2, '6'); ALTER TABLE t ADD w int",
        "INSERT INTO t VALUES (3, '7', 8); COMMIT",
        "ALTER TABLE t ALTER v TYPE int USING v::int",
        "INSERT INTO t VALUES (4, 9, 10)",
        "ALTER TABLE t DROP v",
        "ALTER TABLE t RENAME w TO x",
        "INSERT INTO t VALUES (5, 11)",
    )
    to_file.wait_for(daemon, 5) if running else to_file.catch_up()
    assert [record.after for record in to_file.sink.records()] == [
        {"id": 1, "v": "5"},
        {"id": 2, "v": "6"},
        {"id": 3, "v": "7", "w": 8},
        {"id": 4, "v": 9, "w": 10},
        {"id": 5, "x": 11},
    ]


def test_a_changed_key_stops_the_pipeline(db, t, to_file):
    daemon = to_file.stream()
    db.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)", "INSERT INTO t VALUES (1, 'a')")
    assert_refused(daemon, "public.t", "key", "resync")
    assert not to_file.sink.records()


@pytest.mark.core
def test_a_generated_column_is_in_both_phases_or_in_neither(server, db, to_file):
    db.execute("CREATE TABLE g (id int PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a * 2) STORED)")
    db.execute("INSERT INTO g VALUES (1, 4)")
    first = to_file.catch_up()
    db.execute("UPDATE g SET a = 5")
    to_file.catch_up()
    rows = [record.after for record in to_file.sink.records()]
    if server.version >= 18:
        assert rows == [{"id": 1, "a": 4, "b": 8}, {"id": 1, "a": 5, "b": 10}]
    else:
        assert rows == [{"id": 1, "a": 4}, {"id": 1, "a": 5}]
        assert "generated" in first.log
        finding_about(to_file, "warning", "generated")


def test_a_replica_identity_index_is_the_key(db, to_file):
    db.execute(
        "CREATE TABLE u (code text NOT NULL UNIQUE, v int)",
        "ALTER TABLE u REPLICA IDENTITY USING INDEX u_code_key",
        "INSERT INTO u VALUES ('a', 1)",
    )
    to_file.catch_up()
    db.execute("DELETE FROM u")
    to_file.catch_up()
    assert [(record.op, record.key) for record in to_file.sink.records()] == [
        (op, {"code": "a"}) for op in ("r", "d", "tombstone")
    ]


def test_varbit_keys_that_differ_in_leading_zeros_stay_distinct(db, to_file):
    db.execute(
        "CREATE TABLE b (id varbit PRIMARY KEY, v varbit)", "INSERT INTO b VALUES ('1', '01'), ('01', '')"
    )
    to_file.catch_up()
    db.execute("DELETE FROM b WHERE id = '01'", "INSERT INTO b VALUES ('', ''), ('0', ''), ('001', '')")
    to_file.catch_up()
    records = [record for record in to_file.sink.records() if record.value]
    assert [record.key["id"] for record in records] == ["AQA=", "AQ==", "AQA=", "", "AA==", "AQAA"]
    assert records[1].after["v"] == "AQ=="


def test_a_keyless_table_with_full_identity_has_whole_old_rows(db, to_kafka):
    db.execute("CREATE TABLE log (n int)", "ALTER TABLE log REPLICA IDENTITY FULL")
    to_kafka.catch_up()
    db.execute("INSERT INTO log VALUES (1)", "UPDATE log SET n = 2", "DELETE FROM log", "TRUNCATE log")
    to_kafka.catch_up()
    assert [(r.op, r.key, r.event.get("before"), r.after) for r in to_kafka.sink.records()] == [
        ("c", None, None, {"n": 1}),
        ("u", None, {"n": 1}, {"n": 2}),
        ("d", None, {"n": 2}, None),
        ("t", None, None, None),
    ]


@pytest.mark.parametrize(
    "definition",
    [
        "(n int)",
        "(n int PRIMARY KEY DEFERRABLE)",
        "(n int PRIMARY KEY); ALTER TABLE log REPLICA IDENTITY NOTHING",
    ],
    ids=["keyless", "deferrable", "nothing"],
)
def test_a_table_with_no_identity_is_never_published(db, t, to_file, definition):
    db.execute(f"CREATE TABLE log {definition}", "INSERT INTO log VALUES (1)")
    assert "ALTER TABLE" in finding_about(to_file, "warning", "public.log").fix
    assert "public.log" in to_file.catch_up().log
    db.execute("UPDATE log SET n = 2")  # It would fail if the table were published.

    to_file.configure(tables={"include": ["public.t", "public.log"]})
    assert "ALTER TABLE" in finding_about(to_file, "problem", "public.log").fix
    assert_refused(to_file.start(), "public.log", "ALTER TABLE")
    db.execute("DELETE FROM log")
    assert not to_file.sink.records()


@pytest.mark.core
def test_row_filters_and_column_lists_hold_in_both_phases(server, db, to_file):
    if server.version < 15:
        pytest.skip("publications filter from PostgreSQL 15 on")
    db.execute("CREATE TABLE t (id int PRIMARY KEY, secret text, v text)")
    db.execute("CREATE PUBLICATION p FOR TABLE t (id, v) WHERE (id % 2 = 1)")
    to_file.configure(source={"publication": "p"})
    for n in (1, 3):
        db.execute(f"INSERT INTO t VALUES ({n}, 's', 'a'), ({n + 1}, 's', 'b')")
        to_file.catch_up()
    assert changes(to_file.sink.records()) == [("r", {"id": 1, "v": "a"}), ("c", {"id": 3, "v": "a"})]


@pytest.mark.core
def test_an_unchanged_toasted_value_is_never_null(db, t, to_file):
    db.execute("ALTER TABLE t ADD n int, ALTER v SET STORAGE EXTERNAL")
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (1, repeat('q', 9000), 0)", "UPDATE t SET n = 1")
    db.execute("ALTER TABLE t REPLICA IDENTITY FULL", "UPDATE t SET n = 2")
    to_file.catch_up()
    created, by_key, with_old_row = (record.after["v"] for record in to_file.sink.records())
    assert created == with_old_row == "q" * 9000
    assert by_key in (created, "__debezium_unavailable_value")


def test_odd_names_are_quoted_everywhere(db, name, to_kafka):
    table = '''"My ""odd"" schema"."it's a.table; é\\"'''
    db.execute('CREATE SCHEMA "My ""odd"" schema"')
    db.execute(f'CREATE TABLE {table} ("the ""key""" int PRIMARY KEY, "select" text, "a\\b\t%s" int)')
    for n in (1, 2):
        db.execute(f"INSERT INTO {table} VALUES ({n}, 'x', 0)")
        to_kafka.catch_up()
    records = to_kafka.sink.records()
    assert [(record.op, record.key) for record in records] == [
        ("r", {'the "key"': 1}),
        ("c", {'the "key"': 2}),
    ]
    for n, record in enumerate(records, 1):
        assert record.topic == f"{name}.My__odd__schema.it_s_a.table____"
        assert record.after == {'the "key"': n, "select": "x", "a\\b\t%s": 0}
        assert record.event["source"]["schema"] == 'My "odd" schema'
        assert record.event["source"]["table"] == "it's a.table; é\\"


def test_two_tables_with_one_topic_name_are_refused(db, to_file):
    db.execute('CREATE TABLE "a b" (id int PRIMARY KEY)', "CREATE TABLE a_b (id int PRIMARY KEY)")
    daemon = to_file.start()
    assert daemon.wait() in (1, 2)
    assert "public.a b" in daemon.log
    assert "public.a_b" in daemon.log


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("LATIN1", "grüß"), ("WIN1251", "привет"), ("EUC_JP", "日本"), ("SQL_ASCII", "grüß")],
)
def test_other_encodings_arrive_as_utf8(server, name, make_pipeline, encoding, text):
    with server.database(f"{name}_other", encoding) as db:
        db.execute(f"CREATE TYPE e AS ENUM ('{text}')")
        db.execute(f'CREATE TABLE "{text}" (id text PRIMARY KEY, "{text}" e, a text[])')
        pipeline = make_pipeline("file", db)
        for n in (1, 2):
            db.execute(f"""INSERT INTO "{text}" VALUES ('{text}{n}', '{text}', '{{{text}}}')""")
            pipeline.catch_up()
    records = pipeline.sink.records()
    assert changes(records) == [
        (op, {"id": f"{text}{n}", text: text, "a": [text]}) for op, n in [("r", 1), ("c", 2)]
    ]
    assert {record.event["source"]["table"] for record in records} == {text}


@pytest.mark.parametrize("phase", ["snapshot", "stream"])
def test_bytes_of_no_encoding_stop_the_pipeline(server, name, make_pipeline, phase):
    with server.database(f"{name}_other", "SQL_ASCII") as db:
        db.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
        pipeline = make_pipeline("file", db)
        if phase == "stream":
            pipeline.catch_up()
        db.execute("INSERT INTO t VALUES (4711, E'gr\\374')")
        assert_refused(pipeline.start(), "public.t", "4711", "UTF-8")
    assert not pipeline.sink.records()
