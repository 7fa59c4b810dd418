"""A row in a backlog is decoded by what was true when it was written, whatever the catalog says now."""

import pytest

TYPES = [
    "CREATE TYPE mood AS ENUM ('sad', 'glad')",
    "CREATE DOMAIN moment AS timestamp(3)",
    "CREATE TABLE t (id int PRIMARY KEY, moods mood[], at moment, n int NOT NULL)",
]
DROP_TYPES = ["ALTER TABLE t ALTER moods TYPE text, ALTER at TYPE timestamp", "DROP TYPE mood, moment"]


def insert(key, mood="glad"):
    return f"INSERT INTO t VALUES ({key}, '{{sad,{mood}}}', '2024-02-29 12:00:00.123', 7)"


def fields(record):
    """The schema of each column, by its name."""
    return {field["field"]: field for field in record.value["schema"]["fields"][1]["fields"]}


def assert_alike(first, second):
    assert first.after | {"id": 0} == second.after | {"id": 0}
    assert fields(first) == fields(second)


@pytest.fixture
def stopped(db, to_file):
    """A pipeline that has read one row of `t` in its snapshot, and is not running."""
    db.execute(*TYPES, insert(1))
    to_file.configure(format={"schemas": True}).catch_up()
    return to_file


@pytest.mark.parametrize(
    "migration",
    [
        DROP_TYPES,
        ["DROP TABLE t", "DROP TYPE mood, moment"],
        ["ALTER TYPE mood RENAME VALUE 'glad' TO 'happy'", "ALTER TABLE t RENAME n TO m"],
    ],
    ids=["types dropped", "table dropped", "renames"],
)
def test_a_row_from_before_a_migration_is_like_the_rows_before_it(db, stopped, migration):
    db.execute(insert(2), *migration)
    stopped.catch_up()
    read, created = stopped.sink.records()[:2]
    assert created.after == {"id": 2, "moods": ["sad", "glad"], "at": 1709208000123, "n": 7}
    assert_alike(read, created)


@pytest.mark.long
def test_a_topic_gets_the_row_from_before_its_types_were_dropped_and_then_the_new_values(db, to_kafka):
    db.execute(*TYPES, insert(1))
    to_kafka.configure(format={"schemas": True}).catch_up()
    db.execute(insert(2), *DROP_TYPES)
    to_kafka.catch_up()
    read, created, *mended = to_kafka.sink.records()
    assert_alike(read, created)
    assert [(record.after["moods"], record.after["at"]) for record in mended] == [
        ("{sad,glad}", 1709208000123000)
    ] * 2


def test_nullability_and_labels_change_between_two_rows_of_a_backlog(db, stopped):
    db.execute(insert(2), "ALTER TABLE t ALTER at SET NOT NULL", "ALTER TYPE mood ADD VALUE 'mad'", insert(3))
    stopped.catch_up()
    read, before, after = stopped.sink.records()
    assert_alike(read, before)
    assert (fields(before)["at"]["optional"], fields(after)["at"]["optional"]) == (True, False)
    assert "mad" in str(fields(after)["moods"])


def test_a_later_default_is_not_made_up_for_a_column_that_allowed_null(db, stopped):
    db.execute("ALTER TABLE t ALTER n DROP NOT NULL", "DELETE FROM t", "ALTER TABLE t ALTER n SET DEFAULT 8")
    stopped.catch_up()
    assert stopped.sink.records()[1].event["before"]["n"] is None


def test_labels_leave_the_state_once_their_column_is_hidden(stopped):
    assert "glad" in stopped.sink.state_path.read_text()
    stopped.configure(tables={"rules": [{"match": "public.t", "exclude_columns": ["moods"]}]}).catch_up()
    assert "glad" not in stopped.sink.state_path.read_text()


def test_a_type_that_only_the_stream_has_seen_is_remembered(db, stopped):
    db.execute("CREATE DOMAIN cents AS numeric(9, 2)", "ALTER TABLE t ADD price cents")
    db.execute("INSERT INTO t (id, n, price) VALUES (2, 7, 1.5)")
    stopped.catch_up()
    db.execute("INSERT INTO t (id, n, price) VALUES (3, 7, 1.5)", "DROP DOMAIN cents CASCADE")
    stopped.catch_up()
    assert_alike(*stopped.sink.records()[1:3])


def test_a_hidden_columns_default_and_labels_are_not_stored(db, to_file, folder):
    db.execute(*TYPES, "CREATE TYPE illness AS ENUM ('marker_label')")
    db.execute("ALTER TABLE t ADD has illness, ADD note text DEFAULT 'marker_default'", insert(1))
    to_file.configure(
        tables={"rules": [{"match": "public.t", "exclude_columns": ["has", "note"]}]}
    ).catch_up()
    db.execute("ALTER TABLE t RENAME has TO plain", insert(2), *DROP_TYPES)
    to_file.catch_up()
    read, created = to_file.sink.records()[:2]
    assert created.after == read.after | {"id": 2}
    written = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert b"delimiter" in written, "the state, with the table's definition, is among these files"
    assert b"marker_" not in written
