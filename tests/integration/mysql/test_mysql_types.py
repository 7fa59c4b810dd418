"""Every recorded type case, from the snapshot and from the log, in each mode; and values often garbled."""

import pytest

import cases
from harness.file_sink import FileSink
from harness.pipeline import Pipeline
from harness.system import temporary_folder
from support import assert_refused, changes

pytestmark = pytest.mark.core

CASES = cases.load("types-mysql")
FORMATS = {
    "string": {"decimals": "string"},
    "precise": {"decimals": "precise"},
    "double": {"decimals": "double"},
    "schemas": {"decimals": "precise", "schemas": True},
}


def fits(case, format_name):
    return format_name != "schemas" or case["value"] != 2**64 - 1


def expected_value(case, decimals):
    if decimals == "string" or "precise" not in case:
        return case["value"]
    return case["precise"] if decimals == "precise" else float(case["value"])


@pytest.fixture(scope="module")
def delivered(server):
    """For each format, the records of a table with a column for each case: two reads, then two creates."""
    records = {}
    for name, settings in FORMATS.items():
        usable = {i: case for i, case in enumerate(CASES) if fits(case, name)}
        columns = ", ".join(f"c{i} {case['type']}" for i, case in usable.items())
        values = ", ".join(case["sql"] for case in usable.values())
        with (
            server.database("types") as db,
            temporary_folder("types") as folder,
            Pipeline("types", folder, db, FileSink(folder / "out")) as pipeline,
        ):
            db.execute(*cases.TYPES_SETUP["mysql"])
            db.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
            for first in (1, 3):
                db.execute(f"INSERT INTO t VALUES ({first}, {values})")
                db.execute(f"INSERT INTO t (id) VALUES ({first + 1})")
                pipeline.configure(format=settings).catch_up()
            records[name] = pipeline.sink.records()
            assert [record.op for record in records[name]] == ["r", "r", "c", "c"]
    return records


@pytest.mark.parametrize("i", range(len(CASES)), ids=[f"{case['type']} {case['sql']}" for case in CASES])
def test_a_value_arrives_as_recorded(server, delivered, i):
    case, column = CASES[i], f"c{i}"
    if server.mariadb and case["type"] == "json":
        pytest.skip("MariaDB's JSON is text")
    for name, records in delivered.items():
        if fits(case, name):
            expected = expected_value(case, FORMATS[name]["decimals"])
            cases.assert_same({name: [r.after[column] for r in records]}, {name: [expected, None] * 2})
    if "schema" in case:
        for record in delivered["schemas"]:
            (after,) = (field for field in record.value["schema"]["fields"] if field["field"] == "after")
            (field,) = (field for field in after["fields"] if field["field"] == column)
            cases.assert_same(field, case["schema"] | {"field": column})


def assert_in_both_phases(db, pipeline, columns, values, row):
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
    for n in (1, 2):
        db.execute(f"INSERT INTO t VALUES ({n}, {values})")
        pipeline.catch_up()
    assert changes(pipeline.sink.records()) == [("r", {"id": 1} | row), ("c", {"id": 2} | row)]


def test_a_binary_key_keeps_its_trailing_zeros(db, to_kafka):
    db.execute("CREATE TABLE k (id binary(4) PRIMARY KEY)", "INSERT INTO k VALUES (x'AB000000')")
    daemon = to_kafka.stream()
    db.execute("DELETE FROM k", "INSERT INTO k VALUES (x'AB000000')")
    assert [record.key_bytes for record in to_kafka.wait_for(daemon, 4)] == [b'{"id":"qwAAAA=="}'] * 4


def test_a_negative_time_keeps_its_fraction(db, to_file):
    values, row = "'-00:00:00.25', '-01:00:00.000001'", {"a": -250_000, "b": -3_600_000_001}
    assert_in_both_phases(db, to_file, "a time(2), b time(6)", values, row)


def test_text_and_labels_in_other_character_sets_arrive_as_utf8(db, to_file):
    columns = "a varchar(9) CHARSET latin1, b enum('ñ','ü') CHARSET latin1, g varchar(9) CHARSET gbk"
    assert_in_both_phases(db, to_file, columns, "'€é', 'ü', '中'", {"a": "€é", "b": "ü", "g": "中"})


def test_every_character_set_arrives_as_the_server_converts_it(db, to_file):
    names = [row[0] for row in db.query("SHOW CHARACTER SET") if row[0] != "binary"]
    sample = "".join(map(chr, [*range(1, 0xD800), *range(0xE000, 0x10000), 0x1F30A, 0x20087]))
    stored = {name: f"CONVERT(@sample USING {name})" for name in names}
    db.execute("SET sql_mode = ''", f"SET @sample = _utf8mb4 x'{sample.encode().hex()}'")
    (texts,) = db.query(f"SELECT {', '.join(f'CONVERT({value} USING utf8mb4)' for value in stored.values())}")
    columns = ", ".join(f"{name} mediumtext CHARSET {name}" for name in names)
    row = dict(zip(names, texts, strict=True))
    assert_in_both_phases(db, to_file, columns, ", ".join(stored.values()), row)


def test_a_null_is_not_replaced_by_the_default(db, to_file):
    to_file.configure(format={"schemas": True})
    assert_in_both_phases(db, to_file, "n int DEFAULT 42", "NULL", {"n": None})


def test_a_datetime_is_in_no_time_zone(db, to_file):
    to_file.env["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
    values, row = "'2024-03-10 02:15:00', '1969-12-31 23:59:59.5'", {"a": 1710036900000000, "b": -500_000}
    assert_in_both_phases(db, to_file, "a datetime(6), b datetime(6)", values, row)


def test_a_timestamp_ignores_the_servers_zone(db, to_file):
    assert db.value("SELECT @@global.time_zone") == "+05:30"
    row = {"x": "1970-01-02T00:00:00Z"}
    assert_in_both_phases(db, to_file, "x timestamp NULL", "from_unixtime(86400)", row)


def test_the_servers_sql_mode_changes_nothing(db, to_file, set_global):
    set_global("sql_mode", "ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH")
    assert_in_both_phases(db, to_file, 'c char(5), `a``"b` text', "'x', 'y'", {"c": "x", 'a`"b': "y"})


def test_invisible_and_generated_columns_arrive(db, to_file):
    columns = "a int, b int AS (a * 2) STORED, c int AS (a * 3) VIRTUAL, d int DEFAULT 7 INVISIBLE"
    assert_in_both_phases(db, to_file, columns, "4, DEFAULT, DEFAULT", {"a": 4, "b": 8, "c": 12, "d": 7})


def test_a_vector_is_an_array_of_floats(server, db, to_file):
    if server.mariadb or server.installation.version < (9,):
        pytest.skip(f"{server.description} has no string_to_vector")
    assert_in_both_phases(db, to_file, "v vector(3)", "string_to_vector('[1.5, -2]')", {"v": [1.5, -2.0]})


@pytest.mark.parametrize("phase", ["snapshot", "stream"])
def test_an_unsigned_bigint_beyond_its_schema_stops_and_names_the_row(db, to_file, phase):
    db.execute("CREATE TABLE n (id int PRIMARY KEY, amount bigint unsigned)")
    to_file.configure(format={"schemas": True})
    if phase == "stream":
        to_file.catch_up()
    db.execute(f"INSERT INTO n VALUES (4711, {2**63})")
    assert_refused(to_file.start(), f"{db.name}.n", "4711", "amount")
    assert not to_file.sink.records()


def test_the_advice_for_an_unsigned_bigint_beyond_its_schema_works(db, to_kafka):
    db.execute("CREATE TABLE n (id int PRIMARY KEY, amount bigint unsigned)")
    db.execute(f"INSERT INTO n VALUES (4711, {2**63})")
    assert_refused(to_kafka.configure(format={"schemas": True}).start(), "unsigned_bigint to precise")
    to_kafka.configure(format={"unsigned_bigint": "precise"}).catch_up()
    assert [record.after for record in to_kafka.sink.records()] == [{"id": 4711, "amount": "AIAAAAAAAAAA"}]
