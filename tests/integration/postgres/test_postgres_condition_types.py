"""A condition compares a column as the server does for an application."""

from mirror import rereads


def test_a_condition_uses_the_operators_of_the_columns_type(db, to_kafka):
    db.admin("CREATE EXTENSION citext")
    db.execute(
        "CREATE DOMAIN email AS citext",
        "CREATE TYPE mood AS ENUM ('sad', 'glad')",
        "CREATE DOMAIN feeling AS mood",
        "CREATE TABLE t (id int PRIMARY KEY, v text, e citext, d email, f feeling)",
        "INSERT INTO t VALUES (1, 'Bob', 'Bob', 'BOB', 'glad'), (2, 'eve', 'Eve', 'Zoe', 'sad')",
    )
    tests = [
        "{0} = 'bob'",
        "'bob' = {0}",
        "NOT {0} <> 'bob'",
        "{0} IN ('al', 'bob')",
        "{0} BETWEEN 'boa' AND 'boc'",
        "{0} > 'boa'",
        "{0} LIKE 'bo%'",
    ]
    where = " AND ".join([*(test.format(column) for column in "ed" for test in tests), "e = d AND e = v"])
    assert db.query(f"SELECT id FROM t WHERE {where}") == [(1,)]
    to_kafka.stream()
    to_kafka.command("backfill", "public.t", "--wait", "--where", f"{where} AND f > 'sad'").succeed()
    assert rereads(to_kafka) == [1]
