"""Migrations that only PostgreSQL has. Each case has a schema of its own, so that no repair serves two."""

import re
from dataclasses import dataclass

import pytest

from mirror import NOTICE_S, compacted

ROWS = "INSERT INTO t (id, n) VALUES (1, 1), (2, 2)"
PLAIN = f"CREATE TABLE t (id int PRIMARY KEY, n int); {ROWS}"
WITH_TOAST = f"CREATE TABLE t (id int PRIMARY KEY, n int, v text); {ROWS}"
PARTITIONED = f"""CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
                  CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10); {ROWS}"""
RENAME_LABEL = "ALTER TYPE s RENAME VALUE 'new' TO 'open'"
UNLOGGED = """ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (3, 3); DELETE FROM t WHERE id = 1;
              ALTER TABLE t SET LOGGED"""


@dataclass
class Case:
    before: str
    migration: str | tuple[str, ...]
    column: str = "n"
    as_text: bool = False
    since_version: int = 13


def with_enum(column_type, value, *types):
    made = "; ".join(("CREATE TYPE s AS ENUM ('new', 'done')", *types))
    return f"{made}; CREATE TABLE t (id int PRIMARY KEY, n {column_type}); INSERT INTO t VALUES (1, {value})"


PAIR = with_enum("pair", "ROW('new', 1)", "CREATE TYPE pair AS (a s, b int)")
CHANGING = {
    "volatile": Case(PLAIN, "ALTER TABLE t ADD w text DEFAULT md5(random()::text)", "w"),
    "serial": Case(WITH_TOAST, "ALTER TABLE t ADD w serial", "w"),
    "identity": Case(PLAIN, "ALTER TABLE t ADD w int GENERATED ALWAYS AS IDENTITY", "w"),
    "default_gone": Case(
        WITH_TOAST,
        ("ALTER TABLE t ADD w int DEFAULT 7", "ALTER TABLE t ALTER w DROP DEFAULT", "VACUUM FULL t"),
        "w",
    ),
    "domain_default": Case(PLAIN, "CREATE DOMAIN d AS int DEFAULT 7; ALTER TABLE t ADD w d", "w"),
    "converted": Case(WITH_TOAST, "ALTER TABLE t ALTER n TYPE int USING n * 100, ALTER n SET DEFAULT 1"),
    "moved_keys": Case(PLAIN, "ALTER TABLE t ALTER id TYPE int USING id + 10, ADD w int DEFAULT 7", "w"),
    "partitioned_default": Case(PARTITIONED, "ALTER TABLE t ADD w int DEFAULT 7", "w"),
    "partitioned_converted": Case(PARTITIONED, "ALTER TABLE t ALTER n TYPE int USING n * 100"),
    "renamed_back": Case(
        PLAIN, "ALTER TABLE t RENAME n TO m; UPDATE t SET m = 5; ALTER TABLE t RENAME m TO n"
    ),
    "domain": Case(with_enum("d", "'new'", "CREATE DOMAIN d AS s"), RENAME_LABEL),
    "array": Case(with_enum("s[]", "'{new,done}'"), RENAME_LABEL),
    "composite": Case(PAIR, RENAME_LABEL, as_text=True),
    "attribute": Case(PAIR, "ALTER TYPE pair ADD ATTRIBUTE c int", as_text=True),
    "range": Case(
        with_enum("r", "'[new,done]'", "CREATE TYPE r AS RANGE (subtype = s)"), RENAME_LABEL, as_text=True
    ),
    "brief_label": Case(
        with_enum("s", "'new'"),
        ("ALTER TYPE s ADD VALUE 'x'", "UPDATE t SET n = 'x'", "ALTER TYPE s RENAME VALUE 'x' TO 'y'"),
    ),
    "key_made_again": Case(
        f"{PLAIN}; ALTER TABLE t REPLICA IDENTITY FULL",
        """ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (1, 9); DELETE FROM t WHERE n = 9;
           ALTER TABLE t ADD PRIMARY KEY (id)""",
    ),
    "generated": Case(
        PLAIN, "ALTER TABLE t ADD w int GENERATED ALWAYS AS (n * 2) STORED", "w", since_version=18
    ),
    "expression": Case(
        f"CREATE TABLE t (id int PRIMARY KEY, n int, v text, w int GENERATED ALWAYS AS (n) STORED); {ROWS}",
        "ALTER TABLE t ALTER w SET EXPRESSION AS (n * 3)",
        "w",
        since_version=18,
    ),
}

HARMLESS = {
    "index": Case(PLAIN, ("CREATE UNIQUE INDEX ON t (n)", "REINDEX TABLE CONCURRENTLY t")),
    "comment": Case(PLAIN, "COMMENT ON TABLE t IS 'a'; COMMENT ON COLUMN t.n IS 'b'"),
    "nullable": Case(PLAIN, "ALTER TABLE t ADD w int; ALTER TABLE t ALTER w SET DEFAULT 7"),
    "dropped": Case(WITH_TOAST, "ALTER TABLE t DROP v"),
    "analyzed": Case(PARTITIONED, "ANALYZE t"),
    "traits": Case(
        PLAIN, "ALTER TABLE t ALTER n SET NOT NULL, ALTER n SET DEFAULT 1, ALTER id SET STATISTICS 5"
    ),
    "granted": Case(PLAIN, "GRANT SELECT (n) ON t TO PUBLIC"),
    "longer": Case(f"{PLAIN}; ALTER TABLE t ADD v varchar(5)", "ALTER TABLE t ALTER v TYPE varchar(9)"),
    "vacuumed": Case(PLAIN, "VACUUM FULL t"),
    "clustered": Case(WITH_TOAST, "CLUSTER t USING t_pkey"),
    "truncated": Case(PLAIN, "TRUNCATE t"),
    "label": Case(with_enum("s", "'new'"), "ALTER TYPE s ADD VALUE 'x' BEFORE 'done'"),
}


def prepare(db, cases):
    cases = {name: case for name, case in cases.items() if db.server.version >= case.since_version}
    for name, case in cases.items():
        db.execute(f'CREATE SCHEMA "{name}"; SET search_path = "{name}"', case.before)
    return cases


def migrate(db, cases):
    for name, case in cases.items():
        statements = [case.migration] if isinstance(case.migration, str) else case.migration
        db.execute(f'SET search_path = "{name}"', *statements)


def records_of(records, schema):
    return [record for record in records if record.topic.endswith(f".{schema}.t")]


def differing(db, pipeline, cases):
    records = pipeline.sink.records(settled=False)

    def is_equal(name, case):
        value = f"{case.column}::text" if case.as_text else f"to_jsonb({case.column})"
        last = {record.key["id"]: record for record in records_of(records, name)}
        topic = {key: r.after and r.after.get(case.column) for key, r in last.items() if r.value}
        return topic == dict(db.query(f'SELECT id, {value} FROM "{name}".t'))

    return [name for name, case in cases.items() if not is_equal(name, case)]


def repaired(process):
    return set(re.findall(r"(\w+)\.t will be repaired", process.log))


def run_through(db, pipeline, cases, mode):
    """Returns the process that met the migrations, once every topic equals its table."""
    if mode == "stopped":
        pipeline.catch_up()
        migrate(db, cases)
        process = pipeline.catch_up()
        assert not differing(db, pipeline, cases)
        return process
    daemon = pipeline.stream()
    migrate(db, cases)
    if mode == "killed":
        daemon.wait_for_log("will be repaired")
        daemon.crash()
        daemon = pipeline.stream()
    daemon.wait_until(lambda: not differing(db, pipeline, cases), "the repairs", 2 * NOTICE_S, 0.5)
    return daemon


MODES = ["stopped", *(pytest.param(mode, marks=pytest.mark.long) for mode in ("running", "killed"))]


@pytest.mark.core
@pytest.mark.parametrize("mode", MODES)
def test_values_that_change_with_no_row_in_the_log_are_repaired(db, to_kafka, mode):
    run_through(db, to_kafka, prepare(db, CHANGING), mode)


@pytest.mark.core
def test_a_migration_that_changes_no_value_reads_nothing(db, to_kafka):
    assert not repaired(run_through(db, to_kafka, prepare(db, HARMLESS), "stopped"))


@pytest.mark.long
@pytest.mark.core
@pytest.mark.parametrize("mode", ["stopped", "running"])
def test_a_table_that_was_unlogged_for_a_moment_is_repaired(db, name, to_kafka, mode):
    harmless = {case: HARMLESS[case] for case in ("vacuumed", "clustered")}
    cases = prepare(db, harmless | {"plain": Case(PLAIN, UNLOGGED), "toast": Case(WITH_TOAST, UNLOGGED)})
    db.admin(f"CREATE PUBLICATION tailrace_{name} FOR ALL TABLES")
    assert "clustered" not in repaired(run_through(db, to_kafka, cases, mode))
    assert len(records_of(to_kafka.sink.records(), "vacuumed")) == 2


@pytest.mark.long
@pytest.mark.parametrize("mode", ["stopped", "running"])
def test_a_table_whose_place_in_the_publication_changes_is_repaired(server, db, to_kafka, mode):
    if server.version < 15:
        pytest.skip("publications have schemas and filters from PostgreSQL 15 on")
    write = "INSERT INTO t VALUES (3, 3)"
    anew = "ALTER PUBLICATION p DROP TABLE t; ALTER PUBLICATION p ADD TABLE t"
    cases = {
        "away": Case(
            PLAIN,
            f"ALTER PUBLICATION p DROP TABLES IN SCHEMA away; {write}; "
            "ALTER PUBLICATION p ADD TABLES IN SCHEMA away",
        ),
        "moved": Case(
            PLAIN,
            "ALTER TABLE t SET SCHEMA public; UPDATE public.t SET n = 5; "
            "ALTER TABLE public.t SET SCHEMA moved",
        ),
        "unfiltered": Case(PLAIN, anew),
        "lifted": Case(PLAIN, "ALTER PUBLICATION p ADD TABLES IN SCHEMA lifted"),
    }
    prepare(db, cases)
    db.admin(
        """CREATE PUBLICATION p FOR TABLE unfiltered.t WHERE (id > 1), lifted.t WHERE (id > 1),
           TABLES IN SCHEMA away, moved""",
        "ALTER ROLE app SUPERUSER",  # Only a superuser may publish a schema.
    )
    try:
        run_through(db, to_kafka.configure(source={"publication": "p"}), cases, mode)
    finally:
        db.admin("ALTER ROLE app NOSUPERUSER")


@pytest.mark.long
def test_a_column_that_joins_the_column_list_arrives(server, db, to_kafka):
    if server.version < 15:
        pytest.skip("publications have column lists from PostgreSQL 15 on")
    cases = prepare(db, {"listed": Case(PLAIN, "ALTER PUBLICATION p SET TABLE t (id, n)")})
    db.execute("CREATE PUBLICATION p FOR TABLE t (id)")
    run_through(db, to_kafka.configure(source={"publication": "p"}), cases, "stopped")


@pytest.mark.long
def test_a_truncate_that_the_publication_leaves_out_is_repaired(db, to_kafka):
    cases = prepare(db, {"emptied": Case(WITH_TOAST, "TRUNCATE t")})
    db.execute("CREATE PUBLICATION p FOR TABLE t WITH (publish = 'insert, update, delete')")
    run_through(db, to_kafka.configure(source={"publication": "p"}), cases, "stopped")


@pytest.mark.long
@pytest.mark.parametrize("mode", ["stopped", "running"])
@pytest.mark.parametrize("publication", ["own", "all tables"])
def test_a_table_that_loses_its_key_and_gets_it_back_is_repaired(db, name, to_kafka, mode, publication):
    db.execute(PLAIN)
    if publication != "own":
        db.admin(f"CREATE PUBLICATION tailrace_{name} FOR ALL TABLES")
    daemon = to_kafka.stream() if mode == "running" else to_kafka.catch_up()
    db.execute("ALTER TABLE t DROP CONSTRAINT t_pkey", "INSERT INTO t VALUES (3, 3)")
    if mode == "running":
        daemon.wait_for_log("public.t is left out")
    else:
        assert "public.t is left out" in to_kafka.catch_up().log
    db.execute(
        "INSERT INTO t VALUES (4, 4)", "ALTER TABLE t ADD PRIMARY KEY (id)", "DELETE FROM t WHERE id = 1"
    )
    daemon = daemon if mode == "running" else to_kafka.stream()
    rows = {2: 2, 3: 3, 4: 4}
    daemon.wait_until(
        lambda: compacted(to_kafka.sink.records(settled=False), "n") == rows, "the repair", 30, 0.2
    )
    daemon.stop()
