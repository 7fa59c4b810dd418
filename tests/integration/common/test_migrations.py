"""A compacted topic is the table after migrations that change values with no row in the log."""

import signal

import pytest

from hiding import is_postgres, last_rows
from mirror import NOTICE_S, differences, qualified, rereads, table_status, verify
from support import finding_about

long = pytest.mark.long
pytestmark = pytest.mark.core
ROWS = 20

# For PostgreSQL, and for MySQL where that differs.
MIGRATIONS = {
    "default": [["ALTER TABLE t ADD w int NOT NULL DEFAULT 7"]],
    "dropped default": [["ALTER TABLE t ADD w int DEFAULT 7", "ALTER TABLE t ALTER w DROP DEFAULT"]],
    "conversion": [
        ["ALTER TABLE t ALTER n TYPE int USING n * 100"],
        ["ALTER TABLE t MODIFY n float", "ALTER TABLE t MODIFY n int"],
    ],
    "to text": [["ALTER TABLE t ALTER n TYPE text"], ["ALTER TABLE t MODIFY n varchar(20)"]],
    "rename": [["ALTER TABLE t RENAME COLUMN v TO title"]],
    "drop and add": [["ALTER TABLE t DROP v, ADD v text"]],
    "there and back": [
        [
            "ALTER TABLE t RENAME COLUMN v TO title",
            "UPDATE t SET title = 'between' WHERE id = 1",
            "ALTER TABLE t RENAME COLUMN title TO v",
        ]
    ],
    "came, went and came": [
        ["ALTER TABLE t ADD x int", "UPDATE t SET x = 1", "ALTER TABLE t DROP x", "ALTER TABLE t ADD x int"]
    ],
    "generated": [
        ["ALTER TABLE t ADD w int GENERATED ALWAYS AS (id + 1) STORED", "UPDATE t SET v = 'x' WHERE id = 1"]
    ],
}


@pytest.fixture
def t(db):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v varchar(20))",
        f"INSERT INTO t SELECT n, 16777216 + n, 'old' FROM {db.series(1, ROWS)}",
    )


def migrate(db, name):
    db.execute(*MIGRATIONS[name][0 if is_postgres(db) else -1])


def columns_of(db):
    """Those that are sent. PostgreSQL's log leaves generated ones out."""
    is_sent = "is_generated = 'NEVER'" if is_postgres(db) else "true"
    return [
        name
        for (name,) in db.query(
            "SELECT column_name FROM information_schema.columns "
            f"WHERE table_schema = '{db.namespace}' AND table_name = 't' AND {is_sent}"
        )
    ]


def is_equal(db, pipeline):
    """A field that a record lacks counts as null, and a column that the table has lost does not count."""
    columns = columns_of(db)
    sent = {tuple(row.get(column) for column in columns) for row in last_rows(pipeline, "t").values() if row}
    return sent == set(db.query(f"SELECT {', '.join(columns)} FROM t"))


def await_equal(db, pipeline, daemon):
    daemon.wait_until(lambda: is_equal(db, pipeline), "the topic to equal the table", NOTICE_S, 0.2)


@pytest.mark.parametrize(
    "migration", [name if name == "default" else pytest.param(name, marks=long) for name in MIGRATIONS]
)
def test_a_migration_during_a_stop_is_mended(db, t, to_kafka, migration):
    to_kafka.catch_up()
    db.execute("UPDATE t SET v = 'before' WHERE id = 2")
    migrate(db, migration)
    to_kafka.catch_up()
    assert is_equal(db, to_kafka)
    if migration == "default":
        assert sorted(rereads(to_kafka)) == list(range(1, ROWS + 1))


@long
def test_migrations_of_a_running_pipeline_are_mended(db, t, to_kafka):
    daemon = to_kafka.stream()
    for name in ("default", "conversion", "to text", "there and back", "drop and add", "rename"):
        migrate(db, name)
        await_equal(db, to_kafka, daemon)
    assert verify(to_kafka)["equal"]


@long
def test_a_column_that_comes_back_later_holds_nothing(db, t, to_kafka):
    to_kafka.catch_up()
    db.execute("ALTER TABLE t DROP v")
    to_kafka.catch_up()
    assert not rereads(to_kafka)
    db.execute("ALTER TABLE t ADD v varchar(20)")
    to_kafka.catch_up()
    assert is_equal(db, to_kafka)


@long
@pytest.mark.parametrize("failpoint", ["attach.unsaved", "attach.saved", "backfill.chunk-read"])
def test_a_kill_does_not_end_the_mending(db, t, to_kafka, failpoint):
    to_kafka.catch_up()
    migrate(db, "default")
    assert to_kafka.start_armed(f"{failpoint} kill 1").wait() == -signal.SIGKILL
    to_kafka.catch_up()
    assert is_equal(db, to_kafka)


def test_what_changes_no_record_reads_nothing(db, t, to_kafka):
    to_kafka.catch_up()
    comment = "COMMENT ON TABLE t IS 'x'" if is_postgres(db) else "ALTER TABLE t COMMENT = 'x'"
    db.execute("CREATE INDEX by_n ON t (n)", comment, "ALTER TABLE t ADD w date", "ALTER TABLE t DROP v")
    db.analyze("t")
    log = to_kafka.catch_up().log
    assert "repair" not in log
    assert "backfill" not in log
    assert len(to_kafka.sink.records()) == ROWS


@long
def test_check_and_verify_tell_of_a_migration_that_is_not_mended_yet(db, t, to_kafka):
    db.analyze("t")
    to_kafka.catch_up()
    migrate(db, "default")
    finding = finding_about(to_kafka, "warning", "sent again")
    assert (
        f"{qualified(db)}: column w was added with a value; its rows, about {ROWS}, will all" in finding.text
    )
    assert differences(verify(to_kafka, code=1)) == {"t": (0, 0, ROWS)}


@long
@pytest.mark.parametrize(
    "tables", [{"on_schema_change": "ignore"}, {"rules": [{"match": "*.t", "on_schema_change": "ignore"}]}]
)
def test_a_table_that_is_not_mended_unasked_is_behind_until_it_is_repaired(db, t, to_kafka, tables):
    to_kafka.configure(tables=tables).catch_up()
    migrate(db, "default")
    assert "on_schema_change is ignore" in finding_about(to_kafka, "warning", "behind").text
    assert "is behind" in to_kafka.catch_up().log
    assert len(to_kafka.sink.records()) == ROWS
    assert table_status(db, to_kafka)["behind"]
    to_kafka.stream()
    verify(to_kafka, "--repair")
    assert is_equal(db, to_kafka)
    assert not table_status(db, to_kafka).get("behind")


@long
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"tables": {"rules": [{"match": "*.t", "exclude_columns": ["v"]}]}}, {"tables": {"rules": None}}),
        ({"tables": {"rules": [{"match": "*.t", "mask": {"v": "redact"}}]}}, {"tables": {"rules": None}}),
    ],
)
def test_a_column_that_is_no_longer_hidden_is_sent(db, t, to_kafka, before, after):
    to_kafka.configure(**before).catch_up()
    assert not is_equal(db, to_kafka)
    to_kafka.configure(**after).catch_up()
    assert is_equal(db, to_kafka)


@long
def test_another_format_or_mask_key_is_brought_into_the_topic(db, to_kafka):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, total decimal(9, 2), v text)",
        "INSERT INTO t VALUES (1, 1.5, 'a')",
    )
    rules = [{"match": "*.t", "mask": {"v": "hash"}}]
    to_kafka.configure(tables={"rules": rules, "mask_key": "a" * 16}).catch_up()
    first = last_rows(to_kafka, "t")[1]
    to_kafka.configure(format={"decimals": "double"}).catch_up()
    assert last_rows(to_kafka, "t")[1] == first | {"total": 1.5}
    to_kafka.configure(tables={"mask_key": "b" * 16}).catch_up()
    assert last_rows(to_kafka, "t")[1]["v"] != first["v"]
