"""Random tables and values: the log and a snapshot give the same bytes, which are what the server holds."""

import pytest

import cases
from harness.file_sink import parse_line
from random_columns import mysql, postgres

ROWS = 30
DIALECTS = {"mysql": mysql, "postgres": postgres}


def fill(db, rng, table, columns):
    def value(column):
        return "NULL" if rng.random() < 0.1 else column.literal()

    rows = (f"({n}, {', '.join(map(value, columns))})" for n in range(ROWS))
    db.execute(f"INSERT INTO {table} VALUES {', '.join(rows)}")
    for n in rng.sample(range(ROWS), 5):
        assignments = ", ".join(f"c{i} = {value(column)}" for i, column in enumerate(columns))
        db.execute(f"UPDATE {table} SET {assignments} WHERE id = {n}")


def last_rows(pipeline, ops):
    """The bytes of each key's last `after`, and its record."""
    rows = {}
    for line in pipeline.sink.path.read_bytes().splitlines():
        record = parse_line(line)
        assert record.op in ops
        after = line[line.index(b',"after":{') : line.index(b',"source":{')]
        rows[record.table, record.key["id"]] = after, record
    return rows


def assert_server_agrees(db, table, columns, delivered):
    selected = ", ".join(column.select.format(f"c{i}") for i, column in enumerate(columns))
    for n, *stored in db.query(f"SELECT id, {selected} FROM {table}"):
        _, record = delivered[table, n]
        assert len(record.after) == 1 + len(columns)
        for i, (column, theirs) in enumerate(zip(columns, stored, strict=True)):
            ours = record.after[f"c{i}"]
            cases.assert_same(
                {column.type: None if ours is None else column.from_event(ours)},
                {column.type: None if theirs is None else column.from_server(theirs)},
            )


@pytest.mark.parametrize("count", [12, pytest.param(100, marks=pytest.mark.long)])
@pytest.mark.core
def test_random_rows_are_the_same_from_log_snapshot_and_server(server, db, make_pipeline, rng, count):
    dialect = DIALECTS[db.settings()["type"]]
    db.execute(*dialect.SESSION)
    tables = {}
    for i in range(count):
        kinds = dialect.columns(rng, server)
        tables[f"t{i}"] = columns = rng.sample(kinds, rng.randint(1, len(kinds)))
        definitions = ", ".join(f"c{i} {column.type}" for i, column in enumerate(columns))
        db.execute(f"CREATE TABLE t{i} (id int PRIMARY KEY, {definitions})")

    streamed = make_pipeline("file")
    streamed.catch_up()
    for table, columns in tables.items():
        fill(db, rng, table, columns)
    streamed.catch_up()
    from_log = last_rows(streamed, "cu")
    streamed.command("drop", "--yes").succeed()
    streamed.sink.path.unlink()

    read = make_pipeline("file")
    read.catch_up()
    from_snapshot = last_rows(read, "r")

    assert len(from_log) == len(from_snapshot) == count * ROWS
    for key, (after, _) in from_log.items():
        assert after == from_snapshot[key][0], [column.type for column in tables[key[0]]]
    for table, columns in tables.items():
        assert_server_agrees(db, table, columns, from_log)
