"""A backfill's condition is parsed by tailrace, and may name only columns that are sent unmasked."""

import os

import pytest

from harness.topic_edits import forge
from mirror import qualified, rereads
from support import assert_refused
from tripwire import for_source

ROWS = [(1, "a", 10), (2, "it's", None), (3, "back\\", -5), (4, None, 0), (5, "') OR (1 = 1", 7)]


@pytest.fixture
def staff(db, to_kafka):
    odd = for_source(db, '"o""d`d"', '`o"d``d`')
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, v text, {odd} int, password text, email text)")
    for key, v, number in ROWS:
        text = "NULL" if v is None else "'" + v.replace("'", "''") + "'"
        text = for_source(db, text, text.replace("\\", "\\\\"))
        db.execute(f"INSERT INTO t VALUES ({key}, {text}, {'NULL' if number is None else number}, 'p', 'e')")
    rule = {"match": qualified(db), "exclude_columns": ["password"], "mask": {"email": "redact"}}
    to_kafka.configure(snapshot={"mode": "never"}, tables={"rules": [rule]})


def write_requests(db, broker, pipeline, conditions):
    """As any client of the broker may, and in the first release's form."""
    for number, where in enumerate(conditions):
        tables = [{"schema": db.namespace, "table": "t"}]
        request = {"version": 1, "id": str(number), "kind": "backfill", "tables": tables, "where": where}
        forge(broker, f"_tailrace.{pipeline.name}.control", f"request/{number}".encode(), request, 0)


@pytest.mark.core
def test_conditions_select_their_rows_and_any_other_request_fails_alone(db, staff, broker, to_kafka):
    refused = [
        "password = 'p'",
        "id = 1 OR EMAIL LIKE 'e%'",
        "id IN (SELECT 1)",
        "length(v) > 0",
        "id = 1) OR (1 = 1",
        "id = 1 -- x",
    ]
    selected = {
        "v = 'it''s' OR v = 'back\\'": [2, 3],
        "v = ''') OR (1 = 1'": [5],
        '"o""d`d" BETWEEN -5 AND 0.5e1': [3, 4],
        'NOT `o"d``d` IN (10, 7)': [3, 4],
        "V is null or not (ID <> 1) and v like '_'": [1, 4],
        "id NOT IN (1, NULL) OR v IS NOT NULL AND id >= 5 AND TRUE": [5],
    }
    to_kafka.catch_up()
    write_requests(db, broker, to_kafka, [*refused, *selected])
    log = to_kafka.catch_up().log
    assert log.count("condition is refused at character") == len(refused)
    assert rereads(to_kafka) == [key for keys in selected.values() for key in keys]


@pytest.mark.long
def test_the_command_says_where_a_condition_is_wrong(db, staff, to_kafka):
    to_kafka.catch_up()
    for where, words in {
        "id = 1 AND password = 'p'": ("character 12", "password", "unmasked"),
        "email IS NULL": ("character 1", "unmasked"),
        "id % 2 = 0": ("character 4",),
        "id < now()": ("character 6", "function"),
    }.items():
        assert_refused(to_kafka.command("backfill", qualified(db), "--where", where), *words, code=2)


@pytest.mark.long
def test_a_request_fails_once_its_column_is_hidden(db, staff, to_kafka):
    to_kafka.catch_up()
    to_kafka.command("backfill", qualified(db), "--where", "v = 'a'").succeed()
    to_kafka.settings["tables"]["rules"][0]["exclude_columns"].append("v")
    assert "condition is refused" in to_kafka.catch_up().log


@pytest.mark.long
def test_a_huge_condition_fails_its_request_and_is_not_stored(db, staff, broker, to_kafka):
    to_kafka.catch_up()
    write_requests(
        db, broker, to_kafka, [*[f"v = '{os.urandom(400_000).hex()}'" for _ in range(15)], "id = 2"]
    )
    assert to_kafka.catch_up().log.count("condition is refused") == 15
    assert rereads(to_kafka) == [2]
