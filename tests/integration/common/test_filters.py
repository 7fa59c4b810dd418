"""A rule's `where` and `skip_unchanged`: the topic is the filtered table, and nothing else is sent."""

import pytest

import mirror
from harness.kafka_sink import KafkaSink
from support import assert_refused, finding_about, ids

EU = "tenant = 'secret-eu'"


def is_postgres(db):
    return db.settings()["type"] == "postgres"


def create(db, table="t", *, full=True, key="PRIMARY KEY"):
    """Rows 1 and 2 match EU, and 3 and 4 do not."""
    db.execute(f"CREATE TABLE {table} (id int {key}, v text, tenant varchar(20))")
    if full and is_postgres(db):
        db.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    db.execute(
        f"INSERT INTO {table} VALUES"
        " (1, 'a', 'secret-eu'), (2, 'a', 'secret-eu'), (3, 'foreign', 'secret-us'), (4, 'foreign', NULL)"
    )


def rule(pipeline, **keys):
    hidden = {"match": "*.t", "exclude_columns": ["tenant"]}
    return pipeline.configure(tables={"rules": [hidden | keys]})


def assert_nothing_leaked(pipeline, broker):
    state = KafkaSink(broker, f"_tailrace.{pipeline.name}")
    state.decode = bytes
    records = pipeline.sink.records() + state.records()
    for text in [*map(repr, records), *(process.log + process.stdout for process in pipeline.processes)]:
        assert "secret" not in text
        assert "foreign" not in text


@pytest.mark.core
def test_the_topic_is_the_filtered_table(db, broker, to_kafka):
    create(db)
    rule(to_kafka, where=EU, skip_unchanged=True).catch_up()
    db.execute(
        "UPDATE t SET v = 'foreign', tenant = 'secret-us' WHERE id = 1",
        "UPDATE t SET v = 'b', tenant = 'secret-eu', id = 5 WHERE id = 3",
        "UPDATE t SET v = 'foreign', tenant = NULL, id = 6 WHERE id = 5",
        "UPDATE t SET id = 7 WHERE id = 4",
        "DELETE FROM t WHERE id = 7",
        "UPDATE t SET v = v",
        "UPDATE t SET v = 'b' WHERE id = 2",
        "UPDATE t SET v = 'c', tenant = 'secret-eu' WHERE id = 1",
        "TRUNCATE t",
    )
    to_kafka.catch_up()
    records = to_kafka.sink.records("t")
    gone = ["d", "tombstone"]
    assert mirror.ops_by_key(records) == {1: ["r", *gone, "c", *gone], 2: ["r", "u", *gone], 5: ["c", *gone]}
    assert not any(record.headers for record in records)
    assert_nothing_leaked(to_kafka, broker)


@pytest.mark.long
def test_a_changed_condition_is_forecast_and_brings_the_topic_into_line(db, broker, to_kafka):
    create(db)
    rule(to_kafka).catch_up()
    db.execute("UPDATE t SET v = 'b' WHERE id IN (1, 3)", "DELETE FROM t WHERE id = 4")
    finding_about(rule(to_kafka, where=EU), "warning", "its where has changed")
    to_kafka.catch_up()
    assert mirror.compacted(to_kafka.sink.records("t")) == {1: "b", 2: "a"}
    mirror.verify(to_kafka)

    count = len(to_kafka.sink.records("t"))
    assert "repair" not in rule(to_kafka, where=f"( {EU} )\n").catch_up().log
    rules = [{"match": "*.*", "where": "id > 1"}, *rule(to_kafka, where=EU).settings["tables"]["rules"]]
    to_kafka.configure(tables={"rules": rules}).catch_up()
    assert mirror.compacted(to_kafka.sink.records("t")) == {2: "a"}
    assert len(to_kafka.sink.records("t")) == count + 2

    rule(to_kafka).catch_up()
    mirror.assert_mirrors(db, to_kafka)


@pytest.mark.long
def test_jobs_counts_and_dead_letters_know_only_the_rows_that_match(db, broker, to_kafka):
    create(db)
    to_kafka.configure(
        sink={"on_bad_record": "dead-letter", "topic_config": {"max.message.bytes": 20_000}},
        topics={"transactions": True},
    )
    daemon = rule(to_kafka, where=EU).stream()
    db.execute(
        "UPDATE t SET v = repeat('foreign', 5000) WHERE id = 3",
        "UPDATE t SET v = concat(v, '!')",
    )
    to_kafka.command("backfill", mirror.qualified(db), "--wait").succeed()
    mirror.verify(to_kafka)
    daemon.crash()
    assert mirror.ops_by_key(to_kafka.sink.records("t")) == {1: ["r", "u", "r"], 2: ["r", "u", "r"]}
    assert [record.value["event_count"] for record in to_kafka.sink.records("transaction")] == [None, 2]
    assert {record.table for record in to_kafka.sink.records()} == {"t", "transaction"}
    assert_nothing_leaked(to_kafka, broker)


@pytest.mark.long
def test_a_backlog_from_before_the_column_existed_leaks_nothing_and_loses_nothing(db, broker, to_kafka):
    create(db)
    rule(to_kafka, where=EU).catch_up()
    db.execute(
        "UPDATE t SET v = 'b' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO t VALUES (5, 'foreign', 'secret-eu'), (6, 'new', 'secret-us')",
        "ALTER TABLE t ADD shared int DEFAULT 1",
        "UPDATE t SET shared = 0 WHERE id IN (3, 4, 5)",
    )
    rule(to_kafka, where="shared = 1 AND v NOT LIKE 'f%'").catch_up()
    assert mirror.compacted(to_kafka.sink.records("t")) == {1: "b", 6: "new"}
    assert_nothing_leaked(to_kafka, broker)


@pytest.mark.long
def test_a_table_whose_column_goes_is_left_out_alone_until_that_is_back(db, broker, to_kafka):
    create(db)
    mirror.create(db, "u", 1)
    daemon = rule(to_kafka, where=EU).stream()
    db.execute("ALTER TABLE t RENAME COLUMN tenant TO owner", "UPDATE t SET owner = 'secret-us' WHERE id = 1")
    daemon.wait_until(lambda: "t is left out" in daemon.log, "the table to be left out", mirror.NOTICE_S)
    daemon.crash()
    finding_about(to_kafka, "problem", "tenant is not the name of a column")
    db.execute("UPDATE t SET v = 'b' WHERE id = 2", "UPDATE u SET v = 'new'")
    daemon = to_kafka.stream()
    mirror.await_mirror(db, to_kafka, daemon, "u")
    assert mirror.compacted(to_kafka.sink.records("t", settled=False)) == {1: "a", 2: "a"}
    db.execute("ALTER TABLE t RENAME COLUMN owner TO tenant")
    mirror.await_rows(to_kafka, daemon, "t", {2: "b"})
    daemon.stop()
    assert_nothing_leaked(to_kafka, broker)


@pytest.mark.long
def test_a_migration_of_a_tested_column_that_is_not_sent_is_repaired(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v text, tenant decimal(3, 1))")
    if is_postgres(db):
        db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    db.execute("INSERT INTO t VALUES (1, 'a', 1.9), (2, 'a', 1.1), (3, 'a', 0.9)")
    rule(to_kafka, where="tenant >= 1 AND tenant < 2").catch_up()
    db.execute(f"ALTER TABLE t {'ALTER tenant TYPE' if is_postgres(db) else 'MODIFY tenant'} decimal(3, 0)")
    to_kafka.catch_up()
    assert mirror.compacted(to_kafka.sink.records("t")) == {2: "a", 3: "a"}


@pytest.mark.long
def test_a_table_with_no_key_and_an_outbox_are_filtered_too(db, to_file):
    create(db, key="")
    db.execute("CREATE TABLE o (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text)")
    outbox = {"match": "*.o", "outbox": {"topic": "events"}, "where": "aggregatetype = 'order'"}
    to_file.configure(tables={"rules": [{"match": "*.t", "where": EU}, outbox]}).catch_up()
    db.execute(
        "UPDATE t SET tenant = 'secret-us' WHERE id = 1",
        "UPDATE t SET tenant = 'secret-eu' WHERE id = 3",
        "INSERT INTO o VALUES (1, 'order', 'o1', 'placed'), (2, 'user', 'u1', 'joined')",
        "DELETE FROM o",
    )
    to_file.catch_up()
    rows = [
        (record.op, (record.after or record.event["before"])["id"]) for record in to_file.sink.records("t")
    ]
    assert rows == [("r", 1), ("r", 2), ("d", 1), ("c", 3)]
    assert [record.value for record in to_file.sink.records("events")] == ["placed"]


@pytest.mark.sourceless
def test_a_wrong_condition_is_refused_with_its_place(db, to_file):
    create(db)
    for where, code, words in [
        ("tenant = 'secret' OR", 2, "is wrong at character 21: expected a column"),
        ("id > 0 AND tennant = 'secret'", 1, "is wrong at character 12: tennant is not the name of a column"),
        ("id = 'secret'", 1, "is wrong at character 6: this cannot be compared with column id"),
    ]:
        refused = rule(to_file, where=where).start()
        (line,) = (n for n, text in enumerate(to_file.file.read_text().splitlines(), 1) if "where" in text)
        assert_refused(refused, f"{to_file.file.name}:{line}: ", words, code=code)
        assert "secret" not in refused.log
    finding_about(to_file, "problem", words)
    finding_about(rule(to_file, match=f"{db.namespace}x.t", where=EU), "problem", "would be sent whole")
    rule(to_file, where=EU).catch_up()
    assert ids(to_file.sink.records()) == [("r", 1), ("r", 2)]


def create_audiences(db):
    """Makes t, with one row for all. Returns the statement that renames the label private to closed."""
    if is_postgres(db):
        db.execute("CREATE TYPE audience AS ENUM ('all', 'private')")
        db.execute("CREATE TABLE t (id int PRIMARY KEY, v text, audience audience)")
        db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
        rename = "ALTER TYPE audience RENAME VALUE 'private' TO 'closed'"
    else:
        db.execute("CREATE TABLE t (id int PRIMARY KEY, v text, audience enum('all', 'private'))")
        rename = "ALTER TABLE t MODIFY audience enum('all', 'closed')"
    db.execute("INSERT INTO t VALUES (1, 'a', 'all')")
    return rename


@pytest.mark.long
def test_rows_do_not_pass_a_condition_because_their_label_was_renamed(db, broker, to_kafka):
    rename = create_audiences(db)
    mirror.create(db, "u", 1)
    daemon = to_kafka.configure(
        tables={"rules": [{"match": "*.t", "where": "audience <> 'private'"}]}
    ).stream()
    db.execute("INSERT INTO t VALUES (2, 'foreign', 'private')", "DELETE FROM t WHERE id = 2", rename)
    db.execute("INSERT INTO t VALUES (3, 'foreign', 'closed')", "UPDATE t SET v = 'b' WHERE id = 1")
    daemon.wait_until(lambda: "t is left out" in daemon.log, "the table to be left out", mirror.NOTICE_S)
    db.execute("INSERT INTO t VALUES (4, 'foreign', 'closed')", "UPDATE u SET v = 'new'")
    mirror.await_mirror(db, to_kafka, daemon, "u")
    daemon.stop()
    to_kafka.configure(tables={"rules": [{"match": "*.t", "where": "audience <> 'closed'"}]}).catch_up()
    assert_nothing_leaked(to_kafka, broker)
    assert mirror.compacted(to_kafka.sink.records("t")) == {1: "b"}


@pytest.mark.long
@pytest.mark.parametrize("hidden", [[], ["audience"]])
def test_a_backlog_does_not_pass_a_condition_that_has_its_labels_new_name(db, broker, to_kafka, hidden):
    rename = create_audiences(db)

    def without(label):
        keys = {"exclude_columns": hidden} if hidden else {}
        return to_kafka.configure(
            tables={"rules": [{"match": "*.t", "where": f"audience <> '{label}'"} | keys]}
        )

    without("private").catch_up()
    db.execute("INSERT INTO t VALUES (2, 'foreign', 'private')", "DELETE FROM t WHERE id = 2", rename)
    db.execute("INSERT INTO t VALUES (3, 'foreign', 'closed')", "UPDATE t SET v = 'b' WHERE id = 1")
    without("closed").catch_up()
    assert_nothing_leaked(to_kafka, broker)
    assert mirror.compacted(to_kafka.sink.records("t")) == {1: "b"}


@pytest.mark.long
@pytest.mark.parametrize(
    "keys", [{"where": EU}, {"topic": "{name}.{table}.{column:tenant}"}, {"skip_unchanged": True}]
)
def test_a_new_table_that_does_not_fit_a_rule_in_use_keeps_no_other_from_starting(db, to_kafka, keys):
    create(db)
    to_kafka.configure(tables={"rules": [{"match": "*.*"} | keys]}).catch_up()
    mirror.create(db, "u", 1, "foreign")
    db.execute("UPDATE t SET v = 'b' WHERE id = 1")
    log = to_kafka.catch_up().log
    assert [record.key["id"] for record in to_kafka.sink.records() if record.op == "u"] == [1]
    if "skip_unchanged" not in keys:
        assert "u is left out" in log
        assert not to_kafka.sink.records("u")


@pytest.mark.long
@pytest.mark.parametrize("running", [True, False])
def test_a_renamed_table_keeps_its_condition_until_it_gets_its_own(db, to_kafka, running):
    create(db)
    rules = [{"match": "*.t", "where": "id < 3"}]
    to_kafka.configure(tables={"rules": rules}).catch_up()
    daemon = to_kafka.stream() if running else None
    db.execute("ALTER TABLE t RENAME TO archive", "UPDATE archive SET tenant = 'new'")
    if daemon:
        daemon.wait_until(lambda: "archive keeps the where" in daemon.log, "the warning", mirror.NOTICE_S)
        daemon.stop()
    to_kafka.catch_up()
    db.execute("INSERT INTO archive VALUES (5, 'foreign', NULL)")
    to_kafka.catch_up()
    assert {record.key["id"] for record in to_kafka.sink.records("archive")} == {1, 2}
    to_kafka.configure(tables={"rules": [*rules, {"match": "*.archive", "where": "TRUE"}]}).catch_up()
    assert mirror.compacted(to_kafka.sink.records("archive")).keys() == {1, 2, 3, 4, 5}


@pytest.mark.long
@pytest.mark.parametrize("running", [True, False])
def test_a_later_copy_keeps_the_condition_and_an_older_sibling_does_not(db, to_kafka, running):
    create(db)
    create(db, "sibling")
    to_kafka.configure(tables={"rules": [{"match": "*.t", "where": EU}]}).catch_up()
    daemon = to_kafka.stream() if running else None
    create(db, "backup")
    create(db, "no_old_rows", full=False)
    db.execute("INSERT INTO sibling VALUES (5, 'a', NULL)")
    if daemon:
        daemon.wait_until(lambda: "backup keeps the where" in daemon.log, "the warning", mirror.NOTICE_S)
        daemon.stop()
    to_kafka.catch_up()
    db.execute("INSERT INTO backup VALUES (5, 'foreign', NULL)")
    to_kafka.catch_up()
    assert {record.key["id"] for record in to_kafka.sink.records("backup")} == {1, 2}
    assert {record.key["id"] for record in to_kafka.sink.records("sibling")} == {1, 2, 3, 4, 5}
    assert any("backup keeps the where" in line for line in to_kafka.status()["hidden"])
    assert {record.key["id"] for record in to_kafka.sink.records("no_old_rows")} <= {1, 2}
