"""An account that may select only the columns that are sent."""

import pytest

from harness.mysql import PASSWORD
from mirror import await_mirror, differences, qualified, rereads, verify
from support import assert_refused, changes, faults, finding_about

long = pytest.mark.long

SECRET = "hunter2"
EXCLUDE = {"exclude_columns": ["pw"]}
INCLUDE = {"include_columns": ["id", "v"]}


@pytest.fixture
def account(server, db, name):
    server.admin(
        f"CREATE USER {name} IDENTIFIED BY '{PASSWORD}'",
        f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name}",
        f"GRANT LOCK TABLES ON {db.name}.* TO {name}",
    )
    return name


def with_rule(pipeline, db, account, rule):
    rules = [{"match": f"{db.name}.*", **rule}] if rule else None
    return pipeline.configure(source={"user": account}, tables={"rules": rules}, snapshot={"workers": 2})


def create_with_secret(db, account, table, columns="id int PRIMARY KEY, v text, pw varchar(9)"):
    db.execute(
        f"CREATE TABLE {table} ({columns})",
        f"INSERT INTO {table} (id, v, pw) VALUES (1, 'a', '{SECRET}')",
        f"GRANT SELECT (id, v) ON {table} TO {account}",
    )


@pytest.mark.parametrize("rule", [EXCLUDE, pytest.param(INCLUDE, marks=long)], ids=["exclude", "include"])
def test_a_column_that_is_left_out_needs_no_grant(db, account, to_kafka, rule):
    create_with_secret(db, account, "t")
    assert not [fault for fault in faults(with_rule(to_kafka, db, account, rule)) if fault.level == "problem"]
    daemon = to_kafka.stream()
    db.execute(f"INSERT INTO t VALUES (2, 'b', '{SECRET}')", "UPDATE t SET v = 'c' WHERE id = 1")
    create_with_secret(db, account, "u")
    to_kafka.command("backfill", qualified(db)).succeed()
    daemon.wait_until(lambda: sorted(rereads(to_kafka)) == [1, 2], "the backfill")
    await_mirror(db, to_kafka, daemon, "t", "u")
    assert not differences(verify(to_kafka))
    daemon.stop()
    assert {tuple(record.after) for record in to_kafka.sink.records()} == {("id", "v")}
    # A look at the catalog can fall between the new table's creation and its grant.
    lines = [line for process in to_kafka.processes for line in process.log.splitlines()]
    assert not [line for line in lines if "GRANT" in line and ".u is left out" not in line]


@long
@pytest.mark.parametrize(
    ("columns", "other_grant", "key"),
    [
        ("pw varchar(9), id int PRIMARY KEY, v text", None, {"id"}),
        ("id int PRIMARY KEY, v text, pw varchar(9)", "INSERT", {"id"}),
        ("id int PRIMARY KEY, v text, pw varchar(9)", "DELETE", {"id"}),
        ("id int PRIMARY KEY, v text, pw varchar(9) INVISIBLE", None, {"id"}),
        ("id int NOT NULL, v text, pw varchar(9) NOT NULL, UNIQUE (pw), UNIQUE (id)", None, {"id"}),
        ("id int, v text, pw varchar(9), PRIMARY KEY (id, pw)", None, set()),
    ],
    ids=["first", "writable", "deletable", "invisible", "unique", "in the key"],
)
def test_snapshot_and_stream_agree_without_the_column(db, account, to_file, columns, other_grant, key):
    create_with_secret(db, account, "t", columns)
    if other_grant:
        db.execute(f"GRANT {other_grant} ON t TO {account}")
    with_rule(to_file, db, account, EXCLUDE).catch_up()
    db.execute("INSERT INTO t (id, v, pw) VALUES (2, 'b', 'other')")
    to_file.catch_up()
    records = to_file.sink.records()
    assert changes(records) == [("r", {"id": 1, "v": "a"}), ("c", {"id": 2, "v": "b"})]
    assert [set(record.key or ()) for record in records] == [key, key]


@pytest.mark.parametrize(
    ("rule", "other_grant", "advice"),
    [
        (None, None, "GRANT SELECT ON"),
        (EXCLUDE, None, "GRANT SELECT (<each column that is sent>) ON"),
        (EXCLUDE, "INSERT", "GRANT SELECT (`w`) ON"),
    ],
    ids=["no rule", "concealed", "visible"],
)
def test_a_column_that_is_neither_granted_nor_left_out_is_refused(
    db, account, to_file, rule, other_grant, advice
):
    create_with_secret(db, account, "t", "id int PRIMARY KEY, pw text, w int, v text")
    if other_grant:
        db.execute(f"GRANT {other_grant} ON t TO {account}")
    assert advice in finding_about(with_rule(to_file, db, account, rule), "problem", "may not read").fix
    assert_refused(to_file.start(), advice)
    if rule:
        assert not any("GRANT SELECT," in fault.fix or "pw" in fault.fix for fault in faults(to_file))


def test_a_column_that_only_the_binlog_shows_is_left_out_and_reported(db, account, to_file):
    create_with_secret(db, account, "t", "id int PRIMARY KEY, v text, pw text, w int")
    daemon = with_rule(to_file, db, account, EXCLUDE).stream()
    db.execute("UPDATE t SET w = 1")
    daemon.wait_for_log(f"the binlog has column w of {qualified(db)}, which this account may not read")
    assert "the binlog has column pw" not in daemon.log
    assert [record.after for record in to_file.wait_for(daemon, 2)] == [{"id": 1, "v": "a"}] * 2


@long
def test_an_included_column_that_is_not_granted_is_reported(db, account, to_file):
    create_with_secret(db, account, "t", "id int PRIMARY KEY, v text, pw text, w int")
    with_rule(to_file, db, account, {"include_columns": ["id", "v", "w"]})
    db.execute(finding_about(to_file, "warning", "no column w").fix)
    assert [fault for fault in faults(to_file) if "gtid_mode" not in fault.text] == []


@long
def test_no_advice_for_an_unseen_table_grants_all_its_columns(db, account, to_file):
    with_rule(to_file, db, account, EXCLUDE).configure(tables={"include": [qualified(db)]})
    fixes = [fault.fix for fault in faults(to_file) if "GRANT SELECT" in fault.fix]
    assert fixes
    assert all("GRANT SELECT (<each column that is sent>)" in fix for fix in fixes)


@long
def test_a_cascade_is_mended_under_column_grants(db, account, to_kafka):
    create_with_secret(db, account, "p")
    create_with_secret(db, account, "t")
    db.execute("ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE")
    daemon = with_rule(to_kafka, db, account, EXCLUDE).stream()
    await_mirror(db, to_kafka, daemon, "t")
    db.execute("DELETE FROM p")
    await_mirror(db, to_kafka, daemon, "t")


@long
def test_a_cascade_is_mended_through_tables_that_the_account_cannot_see(server, db, account, to_kafka):
    db.execute(
        "CREATE TABLE top (id int PRIMARY KEY)",
        "CREATE TABLE p (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id) ON DELETE CASCADE)",
        "CREATE TABLE t (id int PRIMARY KEY, v text, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE)",
        *(f"INSERT INTO {table} (id) VALUES (1), (2)" for table in ("top", "p", "t")),
        f"GRANT SELECT ON t TO {account}",
    )
    daemon = with_rule(to_kafka, db, account, None).stream()
    await_mirror(db, to_kafka, daemon, "t")
    db.execute("DELETE FROM top WHERE id = 1")
    await_mirror(db, to_kafka, daemon, "t")
    daemon.stop()
    if not server.mariadb and server.installation.version < (9, 6):
        for table in ("p", "top"):
            server.admin(finding_about(to_kafka, "warning", f"foreign keys of {db.name}.{table}").fix)
        assert not [fault for fault in faults(to_kafka) if "foreign keys" in fault.text]


@long
def test_a_role_can_hold_the_grant(server, db, t, account, to_file):
    role = f"{account}_role"
    db.execute(
        "INSERT INTO t VALUES (1, 'a')",
        f"CREATE ROLE {role}",
        f"GRANT SELECT ON {db.name}.* TO {role}",
        f"GRANT {role} TO {account}",
        f"SET DEFAULT ROLE {role} {'FOR' if server.mariadb else 'TO'} {account}",
    )
    with_rule(to_file, db, account, None).catch_up()
    assert changes(to_file.sink.records()) == [("r", {"id": 1, "v": "a"})]
