"""Nothing leaks, and nothing else is lost, when rules are edited or a table changes unseen."""

import pytest

from hiding import RULE, STARS, assert_no_secret, copy_table, create_staff, is_postgres, last_rows, rename
from mirror import NOTICE_S
from support import assert_refused

pytestmark = pytest.mark.long


@pytest.fixture
def hidden(db, broker, to_kafka):
    create_staff(db)
    to_kafka.configure(tables={"rules": [RULE]}).catch_up()
    yield to_kafka
    assert_no_secret(broker, to_kafka)


def test_a_rule_that_moves_to_the_new_name_still_hides_the_backlog(db, hidden):
    db.execute("UPDATE staff SET name = 'x' WHERE id = 1")
    rename(db, "staff", "password", "pw")
    db.execute("UPDATE staff SET name = 'y' WHERE id = 2")
    hidden.configure(tables={"rules": [RULE | {"exclude_columns": ["pw"]}]}).catch_up()
    assert [row["name"] for row in last_rows(hidden, "staff").values()] == ["x", "y"]


def test_a_rule_that_moves_to_the_new_table_still_hides_the_backlog(db, hidden):
    db.execute("UPDATE staff SET name = 'x' WHERE id = 1", "ALTER TABLE staff RENAME TO people")
    hidden.configure(tables={"rules": [RULE | {"match": "*.people"}]}).catch_up()
    assert last_rows(hidden, "people")[1] == {"id": 1, "name": "x", "email": STARS}


def test_a_resync_after_renames_that_no_log_shows_hides_the_same_columns(db, hidden):
    db.execute("ALTER TABLE staff RENAME TO people")
    rename(db, "people", "name", "title")
    hidden.command("resync", "--yes").succeed()
    hidden.catch_up()
    assert last_rows(hidden, "people")[1]["email"] == STARS


def test_a_copy_with_one_other_name_is_still_a_copy(db, hidden):
    copy_table(db, "staff", "staff_v2")
    rename(db, "staff_v2", "name", "title")
    hidden.catch_up()
    assert last_rows(hidden, "staff_v2")[1] == {"id": 1, "title": "ann", "email": STARS}
    if not is_postgres(db):  # Only MySQL's log says what a table was created like.
        db.execute("CREATE TABLE staff_v3 LIKE staff")
        rename(db, "staff_v3", "password", "pw")
        db.execute("INSERT INTO staff_v3 SELECT * FROM staff")
        hidden.catch_up()
        assert last_rows(hidden, "staff_v3")[1] == {"id": 1, "name": "ann", "email": STARS}


def test_a_new_table_whose_key_may_be_hidden_is_left_out_and_stops_nothing(db, hidden):
    daemon = hidden.stream()
    db.execute(
        "CREATE TABLE by_email (email varchar(40) PRIMARY KEY, id int, name text, password text)",
        "INSERT INTO by_email SELECT email, id, name, password FROM staff",
    )
    daemon.wait_until(lambda: "by_email is left out" in daemon.log, "the warning", NOTICE_S, 0.1)
    db.execute("UPDATE staff SET name = 'x' WHERE id = 1")
    daemon.wait_until(lambda: last_rows(hidden, "staff")[1]["name"] == "x", "the update", NOTICE_S, 0.1)
    daemon.crash()
    db.execute("UPDATE staff SET name = 'y' WHERE id = 1", "UPDATE by_email SET name = 'y'")
    assert "by_email is left out" in hidden.catch_up().log
    assert last_rows(hidden, "staff")[1]["name"] == "y"


def test_a_list_of_included_columns_can_follow_a_rename(db, broker, to_kafka):
    create_staff(db)
    to_kafka.configure(tables={"rules": [{"match": "*.staff", "include_columns": ["id", "name"]}]}).catch_up()
    db.execute("UPDATE staff SET name = 'x' WHERE id = 1")
    rename(db, "staff", "name", "title")
    db.execute("UPDATE staff SET title = 'y' WHERE id = 2")
    to_kafka.configure(
        tables={"rules": [{"match": "*.staff", "include_columns": ["id", "title"]}]}
    ).catch_up()
    assert last_rows(to_kafka, "staff") == {1: {"id": 1, "title": "x"}, 2: {"id": 2, "title": "y"}}
    assert_no_secret(broker, to_kafka)


def test_a_rule_that_is_taken_out_and_put_back_rewrites_the_topic_again(db, to_kafka):
    create_staff(db)
    to_kafka.configure(tables={"rules": [RULE]}).catch_up()
    db.execute("UPDATE staff SET name = 'x'")
    to_kafka.configure(tables={"rules": []}).catch_up()
    assert "SECRET" in str(last_rows(to_kafka, "staff"))
    daemon = to_kafka.configure(tables={"rules": [RULE]}).stream()
    rows = {key: {"id": key, "name": "x", "email": STARS} for key in (1, 2)}
    daemon.wait_until(lambda: last_rows(to_kafka, "staff") == rows, "the rewrite", NOTICE_S, 0.1)


def test_a_rewrite_keeps_the_rows_that_a_skipped_truncate_left(db, to_kafka):
    create_staff(db)
    to_kafka.configure(tables={"rules": [RULE], "truncate": "skip"}).catch_up()
    db.execute("TRUNCATE staff", "INSERT INTO staff VALUES (3, 'cy', 'SECRET-3', 'SECRET@3')")
    to_kafka.catch_up()
    # The old records have no password, so a stricter rule for it gives no reason to delete them.
    to_kafka.configure(tables={"rules": [RULE | {"exclude_columns": ["password", "pass*"]}]}).catch_up()
    assert set(last_rows(to_kafka, "staff")) == {1, 2, 3}


def test_a_mask_that_moves_to_the_new_name_leaves_no_row_without_it(db, hidden):
    db.execute("INSERT INTO staff VALUES (3, 'cy', 'SECRET-3', 'SECRET@3')")
    rename(db, "staff", "email", "mail")
    hidden.configure(tables={"rules": [RULE | {"mask": {"mail": "redact"}}]}).catch_up()
    assert last_rows(hidden, "staff")[3] == {"id": 3, "name": "cy", "mail": STARS}


@pytest.mark.parametrize("others", [["password", "email"], []])
def test_a_column_that_came_and_was_renamed_in_the_backlog_stays_hidden(db, to_kafka, others):
    create_staff(db)
    to_kafka.configure(
        tables={"rules": [{"match": "*.staff", "exclude_columns": [*others, "token"]}]}
    ).catch_up()
    db.execute("ALTER TABLE staff ADD token varchar(40)", "UPDATE staff SET name = 'x', token = 'TOKEN'")
    rename(db, "staff", "token", "api_key")
    to_kafka.configure(
        tables={"rules": [{"match": "*.staff", "exclude_columns": [*others, "api_key"]}]}
    ).catch_up()
    assert last_rows(to_kafka, "staff")[1]["name"] == "x"
    assert "TOKEN" not in repr(to_kafka.sink.records("staff"))


@pytest.mark.parametrize("seen_before_the_reveal", [True, False])
def test_a_copy_is_hidden_again_when_its_reveal_is_taken_out(db, hidden, seen_before_the_reveal):
    db.execute(
        "CREATE TABLE by_email (email varchar(40) PRIMARY KEY, id int, name text, password text)",
        "INSERT INTO by_email VALUES ('harmless', 1, 'ann', 'SECRET')",
    )
    if seen_before_the_reveal:
        hidden.catch_up()
    hidden.configure(
        tables={"rules": [RULE, {"match": "*.by_email", "reveal_columns": ["email"]}]}
    ).catch_up()
    db.execute("INSERT INTO by_email VALUES ('SECRET@2', 2, 'bob', 'SECRET')", "UPDATE staff SET name = 'x'")
    hidden.configure(tables={"rules": [RULE]}).catch_up()
    assert last_rows(hidden, "staff")[1]["name"] == "x"
    assert {record.key["email"] for record in hidden.sink.records("by_email")} == {"harmless"}


def test_the_backlog_of_a_renamed_table_keeps_its_hashed_keys(db, broker, to_kafka):
    db.execute("CREATE TABLE u (id varchar(40) PRIMARY KEY, n int)", "INSERT INTO u VALUES ('SECRET', 1)")
    rule = {"match": "*.u", "mask": {"id": "hash"}}
    to_kafka.configure(tables={"rules": [rule], "mask_key": "k" * 32}).catch_up()
    db.execute("UPDATE u SET n = 2", "ALTER TABLE u RENAME TO w")
    if not is_postgres(db):  # PostgreSQL's catalog shows that it is the same table.
        to_kafka.configure(tables={"rules": [rule | {"match": "*.w"}]})
        assert_refused(to_kafka.start(), "put the old names back")
    to_kafka.configure(tables={"rules": [rule, rule | {"match": "*.w"}]}).catch_up()
    for table in ("u", "w"):
        assert [row["n"] for row in last_rows(to_kafka, table).values()] == [2]
    assert_no_secret(broker, to_kafka)
