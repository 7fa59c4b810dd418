"""A table's stored definition lasts as long as the backlog may have rows that need it."""

import signal

import pytest

pytestmark = pytest.mark.long

TYPES = ["CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE DOMAIN moment AS timestamp(3)"]
TABLE = "CREATE TABLE t (id int PRIMARY KEY, moods mood[], at moment, note text)"
RETYPE = "ALTER TABLE t ALTER moods TYPE text, ALTER at TYPE timestamp"
DROP_TYPES = "DROP TYPE mood, moment"


def insert(key):
    return f"INSERT INTO t VALUES ({key}, '{{sad,glad}}', '2024-02-29 12:00:00.123')"


def assert_decoded_as_written(pipeline):
    (row,) = (r.after for r in pipeline.sink.records("t") if r.op == "c" and r.key == {"id": 2})
    assert (row["moods"], row["at"]) == (["sad", "glad"], 1709208000123)


@pytest.mark.parametrize("streams_first", [False, True])
def test_a_table_that_is_found_while_streaming_has_a_definition(db, to_kafka, streams_first):
    db.execute("CREATE TABLE other (id int PRIMARY KEY)", *TYPES)
    if streams_first:
        db.admin("CREATE PUBLICATION everything FOR ALL TABLES")
        to_kafka.configure(source={"publication": "everything"})
    daemon = to_kafka.stream()
    db.execute(TABLE, insert(1))
    daemon.wait_for_log("public.t is done")
    daemon.stop()
    db.execute(insert(2), RETYPE, DROP_TYPES)
    to_kafka.catch_up()
    assert_decoded_as_written(to_kafka)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_start_that_is_killed_keeps_the_definition_for_the_backlog(db, to_kafka, is_swapped):
    db.execute(*TYPES, TABLE, insert(1))
    to_kafka.catch_up()
    db.execute(insert(2))
    if is_swapped:
        db.execute("DROP TABLE t", "CREATE TABLE t (id int PRIMARY KEY, moods text)", DROP_TYPES)
    else:
        db.execute(RETYPE, DROP_TYPES)
        to_kafka.configure(tables={"rules": [{"match": "*.t", "exclude_columns": ["note"]}]})
    # The start has stored all that it found, and none of the backlog.
    assert to_kafka.start_armed("commit.before kill 1").wait() == -signal.SIGKILL
    to_kafka.catch_up()
    assert_decoded_as_written(to_kafka)
