"""Every recorded type case, from the snapshot and from the log, in each mode."""

import pytest

import cases
from harness.file_sink import FileSink
from harness.pipeline import Pipeline
from harness.system import temporary_folder
from support import assert_refused, changes

pytestmark = pytest.mark.core

CASES = cases.load("types-postgres")
FORMATS = {
    "string": {"decimals": "string"},
    "precise": {"decimals": "precise"},
    "double": {"decimals": "double"},
    "schemas": {"decimals": "precise", "schemas": True},
}
NON_FINITE = {"NAN": "NaN", "POSITIVE_INFINITY": "Infinity"}
FIRST_VERSION = {("numeric(5,-2)", "12300"): 15, ("numeric", "'Infinity'"): 14}


def label(case):
    return f"{case['type']} {case['sql']}"


def stops(case, decimals):
    return decimals == "precise" and isinstance(case.get("precise"), dict) and "stop" in case["precise"]


def exists(case, server):
    return server.version >= FIRST_VERSION.get((case["type"], case["sql"]), 0)


def expected_value(case, decimals):
    def double(text):
        return (
            [double(item) for item in text] if isinstance(text, list) else NON_FINITE.get(text) or float(text)
        )

    if decimals == "string" or "precise" not in case:
        return case["value"]
    return case["precise"] if decimals == "precise" else double(case["value"])


@pytest.fixture(scope="module")
def delivered(server):
    """For each format, the records of a table with a column for each case: two reads, then two creates."""
    records = {}
    for name, settings in FORMATS.items():
        usable = {
            i: c for i, c in enumerate(CASES) if exists(c, server) and not stops(c, settings["decimals"])
        }
        columns = ", ".join(f"c{i} {case['type']}" for i, case in usable.items())
        values = ", ".join(case["sql"] for case in usable.values())
        with (
            server.database("types") as db,
            temporary_folder("types") as folder,
            Pipeline("types", folder, db, FileSink(folder / "out")) as pipeline,
        ):
            db.execute(*cases.TYPES_SETUP["postgres"], f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
            for first in (1, 3):
                db.execute(f"INSERT INTO t VALUES ({first}, {values})", f"INSERT INTO t VALUES ({first + 1})")
                pipeline.configure(format=settings).catch_up()
            records[name] = pipeline.sink.records()
            assert [record.op for record in records[name]] == ["r", "r", "c", "c"]
    return records


@pytest.mark.parametrize("i", range(len(CASES)), ids=[label(case) for case in CASES])
def test_a_value_arrives_as_recorded(server, delivered, i):
    case, column = CASES[i], f"c{i}"
    if not exists(case, server):
        pytest.skip(f"{server.description} has no such value")
    for name, records in delivered.items():
        decimals = FORMATS[name]["decimals"]
        if stops(case, decimals):
            continue
        values = [record.after[column] for record in records]
        cases.assert_same({name: values}, {name: [expected_value(case, decimals), None] * 2})
    if "schema" in case:
        for record in delivered["schemas"]:
            (after,) = (field for field in record.value["schema"]["fields"] if field["field"] == "after")
            (field,) = (field for field in after["fields"] if field["field"] == column)
            cases.assert_same(field, case["schema"] | {"field": column})


@pytest.mark.parametrize("phase", ["snapshot", "stream"])
@pytest.mark.parametrize("case", [case for case in CASES if stops(case, "precise")], ids=label)
def test_a_non_finite_precise_decimal_stops_and_names_the_row(server, db, to_file, case, phase):
    if not exists(case, server):
        pytest.skip(f"{server.description} has no such value")
    db.execute(f"CREATE TABLE n (id int PRIMARY KEY, amount {case['type']})")
    to_file.configure(format={"decimals": "precise"})
    if phase == "stream":
        to_file.catch_up()
    db.execute(f"INSERT INTO n VALUES (4711, {case['sql']})", "INSERT INTO n VALUES (4712, 1.5)")
    for _ in range(2):
        assert_refused(to_file.start(), case["precise"]["stop"], "public.n", "4711", "amount")
    assert not to_file.sink.records()

    to_file.configure(format={"decimals": "string"}).catch_up()
    assert [record.after["id"] for record in to_file.sink.records()] == [4711, 4712]


def test_non_finite_floats_are_quoted(db, to_kafka):
    db.execute("CREATE TABLE f (id int PRIMARY KEY, x float8)")
    daemon = to_kafka.stream()
    db.execute("INSERT INTO f VALUES (1, 'NaN'), (2, '-Infinity')")
    assert [record.after["x"] for record in to_kafka.wait_for(daemon, 2)] == ["NaN", "-Infinity"]


def test_a_new_enum_label_reaches_the_schema(db, to_file):
    db.execute("CREATE TYPE c AS ENUM ('r')", "CREATE TABLE e (id int PRIMARY KEY, x c)")
    daemon = to_file.configure(format={"schemas": True}).stream()
    db.execute("INSERT INTO e VALUES (1, 'r')")
    to_file.wait_for(daemon, 1)
    db.execute("ALTER TYPE c ADD VALUE 'g'", "INSERT INTO e VALUES (2, 'g')")
    records = to_file.wait_for(daemon, 2)
    assert [record.after["x"] for record in records] == ["r", "g"]
    columns = [record.value["schema"]["fields"][1]["fields"][1] for record in records]
    assert [column["parameters"]["allowed"] for column in columns] == ["r", "r,g"]


@pytest.mark.parametrize(
    ("column_type", "text"),
    [("pair", '(1,"a b")'), ("int[][]", "{{1,2},{3,4}}"), ("tid", "(4,2)"), ("cube", "(1, 2)")],
)
def test_a_type_with_no_mapping_arrives_as_the_servers_text(db, to_file, column_type, text):
    db.admin("CREATE EXTENSION cube")
    db.execute("CREATE TYPE pair AS (a int, b text)", f"CREATE TABLE t (id int PRIMARY KEY, v {column_type})")
    for n in (1, 2):
        db.execute(f"INSERT INTO t VALUES ({n}, '{text}')")
        to_file.catch_up()
    assert changes(to_file.sink.records()) == [("r", {"id": 1, "v": text}), ("c", {"id": 2, "v": text})]


def test_the_roles_own_output_settings_change_nothing(db, to_file):
    settings = ["datestyle = 'German, DMY'", "extra_float_digits = -3", "client_encoding = 'LATIN9'"]
    db.execute("CREATE TABLE t (id int PRIMARY KEY, d date, f float8, v text)")
    db.admin(*(f"ALTER DATABASE {db.name} SET {setting}" for setting in settings))
    for n in (1, 2):
        db.execute(f"INSERT INTO t VALUES ({n}, '1970-02-01', 0.1234567890123456, '€')")
        to_file.catch_up()
    row = {"d": 31, "f": 0.1234567890123456, "v": "€"}
    assert changes(to_file.sink.records()) == [("r", {"id": 1} | row), ("c", {"id": 2} | row)]
