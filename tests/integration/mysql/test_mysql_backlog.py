"""A row in a backlog is decoded and keyed by what was true when it was written."""

import pytest

UUID = "123e4567-e89b-12d3-a456-426614174000"
BYTES = f"UNHEX('{UUID.replace('-', '')}')"


def values(pipeline):
    """The new row of each record, without its id."""
    return [list(record.after.values())[1:] for record in pipeline.sink.records() if record.after]


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE t RENAME COLUMN u TO renamed",
        "ALTER TABLE t DROP u, DROP six, DROP four",
        "ALTER TABLE t MODIFY u binary(16), MODIFY six binary(16)",
        "ALTER TABLE t RENAME COLUMN u TO six, RENAME COLUMN six TO u",
        "DROP TABLE t",
    ],
    ids=["renamed", "dropped", "retyped", "swapped", "table dropped"],
)
def test_mariadbs_own_types_survive_a_later_migration(on_mariadb, db, to_file, migration):
    row = [UUID, "2001:db8::1", "192.0.2.1"]
    db.execute("CREATE TABLE t (id int PRIMARY KEY, u uuid, six inet6, four inet4)")
    to_file.catch_up()
    db.execute(f"INSERT INTO t VALUES {(1, *row)}", migration)
    to_file.catch_up()
    assert values(to_file) == [row]


def test_a_uuid_is_followed_through_two_renames(on_mariadb, db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, a uuid)")
    to_file.catch_up()
    for key, (old, new) in enumerate(["ab", "bc"]):
        db.execute(f"INSERT INTO t VALUES ({key}, '{UUID}')", f"ALTER TABLE t RENAME COLUMN {old} TO {new}")
    to_file.catch_up()
    assert values(to_file) == [[UUID], [UUID]]


@pytest.mark.long
@pytest.mark.parametrize("restarts", [False, True], ids=["one backlog", "restarted"])
@pytest.mark.parametrize(
    "cause", ["ALTER TABLE t ADD u uuid", "CREATE OR REPLACE TABLE t (id int KEY, u uuid)"]
)
def test_a_uuid_that_the_log_has_defined_survives_a_rename(on_mariadb, db, to_file, cause, restarts):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    to_file.catch_up()
    db.execute(cause)
    if restarts:
        to_file.catch_up()
    db.execute(f"INSERT INTO t VALUES (1, '{UUID}')", "ALTER TABLE t RENAME COLUMN u TO w")
    to_file.catch_up()
    assert values(to_file)[0] == [UUID]


def test_a_column_changes_its_type_between_two_rows_of_a_backlog(on_mariadb, db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, u binary(16))", f"INSERT INTO t VALUES (1, {BYTES})")
    to_file.catch_up()
    db.execute(f"INSERT INTO t VALUES (2, {BYTES})", "ALTER TABLE t MODIFY u uuid")
    db.execute(f"INSERT INTO t VALUES (3, '{UUID}')")
    to_file.catch_up()
    read, before, after = values(to_file)
    assert before == read != after == [UUID]


@pytest.mark.parametrize("later", ["DO 0", "ALTER TABLE t COMMENT 'altered again'"])
def test_an_alter_that_had_no_rows_after_it_is_not_undone_by_a_restart(on_mariadb, db, to_file, later):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, u binary(16))")
    to_file.catch_up()
    db.execute("ALTER TABLE t MODIFY u uuid")
    to_file.catch_up()
    db.execute(f"INSERT INTO t VALUES (1, '{UUID}')", later)
    to_file.catch_up()
    assert values(to_file) == [[UUID]]


def test_a_type_that_an_alter_has_replaced_does_not_come_back_with_a_rename(on_mariadb, db, to_file):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, u uuid, b binary(16))")
    to_file.catch_up()
    db.execute("ALTER TABLE t MODIFY u binary(16)", f"INSERT INTO t VALUES (1, {BYTES}, {BYTES})")
    db.execute("ALTER TABLE t RENAME COLUMN u TO w")
    to_file.catch_up()
    ((retyped, plain),) = values(to_file)
    assert retyped == plain


def test_a_time_in_the_old_format_survives_the_loss_of_its_column(on_mariadb, db, to_file, set_global):
    set_global("mysql56_temporal_format", 0)
    db.execute("CREATE TABLE t (id int PRIMARY KEY, at datetime(3))")
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (1, '2024-02-29 12:00:00.123')", "ALTER TABLE t DROP at")
    to_file.catch_up()
    assert values(to_file) == [[1709208000123]]


def test_a_row_keeps_its_unique_key_though_another_table_has_the_name_now(db, to_file):
    db.execute("CREATE TABLE t (a int NOT NULL, b varchar(20) NOT NULL, UNIQUE (b(5)))")
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (1, 'x')", "DROP TABLE t", "CREATE TABLE t (a int NOT NULL)")
    daemon = to_file.start()
    assert to_file.wait_for(daemon, 1)[0].key == {"b": "x"}
