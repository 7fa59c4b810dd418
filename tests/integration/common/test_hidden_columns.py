"""A hidden column stays hidden through renames of it or of its table, and in copies of the table."""

import pytest

from hiding import (
    RULE,
    STARS,
    assert_no_secret,
    copy_table,
    create_staff,
    is_postgres,
    last_rows,
    publish_every_table,
    rename,
    swap,
)
from mirror import NOTICE_S, qualified, verify
from support import assert_refused, finding_about

long = pytest.mark.long
pytestmark = pytest.mark.core


@pytest.fixture
def hidden(db, broker, to_kafka):
    create_staff(db)
    yield to_kafka.configure(tables={"rules": [RULE]})
    assert_no_secret(broker, to_kafka)


def await_row(pipeline, daemon, table, row):
    daemon.wait_until(lambda: last_rows(pipeline, table).get(row["id"]) == row, str(row), NOTICE_S, 0.1)


def test_a_renamed_column_stays_hidden_until_a_rule_reveals_it(db, hidden):
    daemon = hidden.stream()
    rename(db, "staff", "password", "pw", "email", "contact")
    db.execute("UPDATE staff SET name = 'new' WHERE id = 1")
    await_row(hidden, daemon, "staff", {"id": 1, "name": "new", "contact": STARS})
    assert "staff.pw is hidden (left out)" in daemon.log
    daemon.crash()

    assert "reveal_columns" in finding_about(hidden, "warning", "staff.pw is hidden").fix
    db.execute("UPDATE staff SET name = 'newer' WHERE id = 1")
    hidden.catch_up()
    assert last_rows(hidden, "staff")[1] == {"id": 1, "name": "newer", "contact": STARS}
    assert any("staff.pw" in line for line in hidden.status()["hidden"])

    db.execute("UPDATE staff SET pw = 'harmless'")
    hidden.catch_up()
    db.execute("UPDATE staff SET name = 'last' WHERE id = 1")
    hidden.configure(tables={"rules": [RULE | {"reveal_columns": ["pw"]}]}).catch_up()
    assert last_rows(hidden, "staff")[1]["pw"] == "harmless"


def swap_names(db):
    swap(db, "staff", "name", "password")
    return {"id": 3, "email": STARS}


def swap_a_mask_with_an_exclusion(db):
    swap(db, "staff", "email", "password")
    return {"id": 3, "name": "ann"}


def give_it_the_name_of_a_dropped_column(db):
    db.execute("ALTER TABLE staff DROP name")
    rename(db, "staff", "password", "name")
    return {"id": 3, "email": STARS}


def rename_it_and_use_its_name_again(db):
    rename(db, "staff", "email", "old_email")
    db.execute("ALTER TABLE staff ADD email varchar(40)")
    return {"id": 3, "name": "ann", "old_email": STARS, "email": STARS}


def move_its_values_to_a_new_column(db):
    db.execute("ALTER TABLE staff ADD pw varchar(40), DROP password", "UPDATE staff SET pw = 'SECRET'")
    return {"id": 3, "name": "ann", "email": STARS}


def change_only_other_columns(db):
    place = "" if is_postgres(db) else "AFTER id"
    db.execute(f"ALTER TABLE staff ADD n int {place}", "UPDATE staff SET n = 7")
    rename(db, "staff", "name", "title")
    return {"id": 3, "n": 7, "title": "ann", "email": STARS}


@long
@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize(
    "migrate",
    [
        swap_names,
        swap_a_mask_with_an_exclusion,
        give_it_the_name_of_a_dropped_column,
        rename_it_and_use_its_name_again,
        move_its_values_to_a_new_column,
        change_only_other_columns,
    ],
)
def test_a_migration_hides_what_may_be_secret_and_no_more(db, hidden, migrate, running):
    daemon = hidden.stream()
    if not running:
        daemon.stop()
    row = migrate(db)
    db.execute("UPDATE staff SET id = 3 WHERE id = 1")
    daemon = daemon if running else hidden.stream()
    await_row(hidden, daemon, "staff", row)


@long
def test_names_that_were_swapped_and_swapped_back_while_it_was_stopped(db, hidden):
    hidden.catch_up()
    swap(db, "staff", "name", "password")
    db.execute("UPDATE staff SET id = 3 WHERE id = 1")
    swap(db, "staff", "name", "password")
    assert "staff.name is hidden" in hidden.catch_up().log
    assert sorted(last_rows(hidden, "staff")) == [2, 3]


@long
def test_a_rename_that_only_a_resync_sees(db, hidden):
    hidden.catch_up()
    swap(db, "staff", "name", "password")
    rename(db, "staff", "email", "contact")
    hidden.command("resync", "--yes").succeed()
    assert set(last_rows(hidden, "staff")[1]) <= {"id", "contact"}


@pytest.mark.parametrize("running", [pytest.param(True, marks=long), False])
def test_a_renamed_table_hides_what_it_hid(db, hidden, running):
    daemon = hidden.stream()
    if not running:
        daemon.stop()
    db.execute("ALTER TABLE staff RENAME TO interim")
    rename(db, "interim", "password", "pw")
    db.execute("ALTER TABLE interim RENAME TO people")
    daemon = daemon if running else hidden.stream()
    await_row(hidden, daemon, "people", {"id": 2, "name": "bob", "email": STARS})


@long
def test_a_table_that_was_renamed_out_of_the_configuration_and_is_included_later(db, hidden):
    hidden.configure(tables={"include": ["*.staff"]}).catch_up()
    db.execute("ALTER TABLE staff RENAME TO people")
    hidden.catch_up()
    rename(db, "people", "password", "pw")
    hidden.configure(tables={"include": ["*.people"]}).catch_up()
    assert last_rows(hidden, "people")[2] == {"id": 2, "name": "bob", "email": STARS}


@long
def test_a_copy_hides_the_same_columns_and_another_table_does_not(db, hidden):
    publish_every_table(db, hidden)  # The log then has the copy's rows before the catalog is looked at.
    daemon = hidden.stream()
    rename(db, "staff", "password", "pw")
    db.execute("ALTER TABLE staff DROP name")
    copy_table(db, "staff", "backup")
    db.execute("CREATE TABLE guests (n int PRIMARY KEY, email text)", "INSERT INTO guests VALUES (1, 'g')")
    await_row(hidden, daemon, "backup", {"id": 2, "email": STARS})
    (guest, *_) = daemon.wait_until(lambda: hidden.sink.records("guests", settled=False), "the other table")
    assert guest.after == {"n": 1, "email": "g"}


@long
def test_the_working_table_of_an_online_migration_is_not_captured(db, hidden):
    daemon = hidden.stream()
    copy_table(db, "staff", "_staff_new")
    rename(db, "_staff_new", "password", "pw")
    db.execute("CREATE TABLE later (id int PRIMARY KEY)", "INSERT INTO later VALUES (1)")
    await_row(hidden, daemon, "later", {"id": 1})
    db.execute(
        "ALTER TABLE staff RENAME TO _staff_old; ALTER TABLE _staff_new RENAME TO staff"
        if is_postgres(db)
        else "RENAME TABLE staff TO _staff_old, _staff_new TO staff",
        "UPDATE staff SET name = 'new' WHERE id = 1",
    )
    await_row(hidden, daemon, "staff", {"id": 1, "name": "new", "email": STARS})
    assert not [topic for topic in hidden.sink.data_topics() if "_staff_" in topic]


@pytest.mark.sourceless
@pytest.mark.parametrize(
    "slip", [{"exclude_columns": ["pasword"]}, {"mask": {"emial": "redact"}}, {"match": "*.staf"}]
)
def test_a_slip_of_the_pen_is_refused(db, to_file, slip):
    create_staff(db)
    to_file.configure(tables={"rules": [RULE | slip]})
    assert_refused(to_file.start(), "would be sent", "reveal_columns")
    assert not to_file.sink.records()


@long
def test_a_rule_may_come_before_its_column_and_hides_a_near_miss_too(db, hidden):
    daemon = hidden.configure(
        tables={"rules": [RULE | {"exclude_columns": ["password", "token", "iban"]}]}
    ).stream()
    db.execute("ALTER TABLE staff ADD token text, ADD i_ban text, ADD n int")
    db.execute("UPDATE staff SET token = 'SECRET', i_ban = 'SECRET', n = 1")
    await_row(hidden, daemon, "staff", {"id": 2, "name": "bob", "email": STARS, "n": 1})


@long
def test_a_backfill_and_verify_that_are_ahead_of_the_log_hide_a_renamed_column(db, hidden):
    hidden.catch_up()
    rename(db, "staff", "password", "pw")
    hidden.command("backfill", qualified(db, "staff")).succeed()
    assert_refused(
        hidden.command("backfill", qualified(db, "staff"), "--where", "pw LIKE 'S%'"), "pw", code=2
    )
    verify(hidden)
    hidden.catch_up()
    assert [record.op for record in hidden.sink.records("staff")] == ["r"] * 4
