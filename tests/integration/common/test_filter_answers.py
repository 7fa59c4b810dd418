"""tailrace's evaluator of `where` gives the database's own answers, for random conditions over many types."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import pytest

pytestmark = [pytest.mark.core, pytest.mark.long]

CONDITIONS = 150
ROWS = 40
TEXTS = ["", "a", "A", "a ", "ab", "a%", "a_b", "aXb", "é", "É", "z", "😀", "a😀b", "it's", "a\\b"]
PATTERNS = ["%", "_", "a%", "A%", "%b", "a_b", "a\\_b", "a\\%", "__", "%é%", "a\\\\b", "%a%b%", "a  ", ""]
WHOLE = ["0", "1", "-1", "7", "100", "-128", "127"]
NEAR = ["0.5", "-0.5", "6.999999999999999999", "7.0", "-1.000", "99999999999999999999"]
FLOATS = ["0", "0.25", "-1.5", "7", "1024.125"]  # Exact in any precision.


def quoted(*texts):
    return ["'" + text.replace("'", "''") + "'" for text in texts]


@dataclass
class Column:
    type: str
    family: str  # Columns of one family are also compared with each other.
    values: list[str]
    others: list[str] = field(default_factory=list)  # Literals that the column cannot hold.
    is_ordered: bool = True


def columns_of(db):
    postgres = db.settings()["type"] == "postgres"

    def only_postgres(*texts):
        return quoted(*texts) if postgres else []

    if postgres:
        exact = 'COLLATE "C"'
        db.execute("CREATE TYPE mood AS ENUM ('sad', 'so,so', 'Glad')", "SET TIME ZONE 'UTC'")
    else:
        is_mariadb = "MariaDB" in db.value("SELECT version()")
        exact = f"COLLATE utf8mb4_{'nopad' if is_mariadb else '0900'}_bin"
        db.execute("SET time_zone = '+00:00'", f"SET NAMES utf8mb4 {exact}")
    big = ["9223372036854775807", "9223372036854775806", "-9223372036854775808", "9007199254740993"]
    decimals = ["0.01", "-0.01", "12345678901234567890.12", "12345678901234567890.13", "-7.25", "-7.2"]
    days = quoted("2024-02-28", "2024-02-29", "2024-03-01", "1969-12-31", "9999-12-31")
    stamps = quoted("2024-02-29 00:00:00", "2024-02-29 00:00:00.000001", "1969-12-31 23:59:59.5")
    instants = quoted("2024-02-29 23:30:00-01:00", "2024-03-01 06:00:00+05:30", "2024-03-01 00:00:00.25")
    endless = only_postgres("infinity", "-infinity")
    spans = only_postgres("24:00:00") or quoted("-00:00:01", "838:59:59")
    columns = {
        "small": Column("smallint", "number", WHOLE, NEAR),
        "big": Column("bigint", "number", WHOLE + big, [*NEAR, "9007199254740992", "9223372036854775807.5"]),
        "money": Column("decimal(22, 2)", "number", WHOLE + decimals + only_postgres("NaN"), NEAR),
        "single": Column("float4", "float", FLOATS + only_postgres("NaN", "-Infinity")),
        "wide": Column("float8", "float", [*FLOATS, "0.1", "1e300", *only_postgres("NaN", "Infinity")]),
        "flag": Column("boolean", "flag", ["TRUE", "FALSE"]),
        "words": Column(f"varchar(9) {exact}", "text", quoted(*TEXTS)),
        "prose": Column(f"text {exact}", "text", quoted(*TEXTS)),
        "padded": Column(f"char(3) {exact}", "padded", quoted("", "a", "A", "ab", "é"), quoted("a ")),
        "feeling": Column(
            "mood" if postgres else f"enum('sad', 'so,so', 'Glad') {exact}",
            "enum",
            quoted("sad", "so,so", "Glad"),
            is_ordered=False,
        ),
        "born": Column("date", "local", days + endless),
        "stamp": Column("timestamp" if postgres else "datetime(6)", "local", stamps + days + endless),
        "instant": Column("timestamptz" if postgres else "timestamp(6) NULL", "zoned", instants + endless),
        "clock": Column("time(6)", "time", quoted("00:00:00", "12:30:00", "23:59:59.999999") + spans),
    }
    if postgres:
        uuids = quoted(*(f"{digit * 8}-0000-0000-0000-00000000000{digit}" for digit in "09aF"))
        columns["token"] = Column("uuid", "uuid", uuids)
        columns["free"] = Column("numeric", "number", WHOLE + decimals + NEAR, ["1e2", "1e-2"])
        columns["alarm"] = Column("timetz", "alarm", quoted("12:00:00+02", "11:00:00+00", "05:00:00.5-05:30"))
    else:
        columns["huge"] = Column("bigint unsigned", "number", ["0", "7", "18446744073709551615"], NEAR + big)
    return columns


def random_test(rng, columns):
    name = rng.choice(list(columns))
    column = columns[name]
    kin = [other for other in columns if columns[other].family == column.family]

    def literal():
        return "NULL" if rng.random() < 0.05 else rng.choice(column.values + column.others)

    def operand():
        return rng.choice(kin) if rng.random() < 0.25 else literal()

    negation = rng.choice(["", "NOT "])
    comparator = rng.choice(["=", "<>", "<", "<=", ">", ">="] if column.is_ordered else ["=", "!="])
    tests = [
        f"{name} {comparator} {operand()}",
        f"{operand()} {comparator} {name}",
        f"{name} {negation}IN ({', '.join(literal() for _ in range(rng.randint(1, 4)))})",
    ]
    if column.is_ordered:
        tests.append(f"{name} {negation}BETWEEN {literal()} AND {literal()}")
    if column.family in ("text", "padded"):
        tests += [f"{name} {negation}LIKE {pattern}" for pattern in quoted(*rng.sample(PATTERNS, 3))]
    if column.family == "flag":
        tests.append(name)
    return f"{name} IS {negation}NULL" if rng.random() < 0.08 else rng.choice(tests)


def random_condition(rng, columns, depth=2):
    if depth == 0 or rng.random() < 0.35:
        return random_test(rng, columns)
    parts = [random_condition(rng, columns, depth - 1) for _ in range(2)]
    return f"{rng.choice(['', 'NOT '])}({rng.choice([' AND ', ' OR ']).join(parts)})"


def in_dialect(db, columns, sql):
    """MySQL's strings have escapes, and MariaDB's times have no zones."""
    if db.settings()["type"] == "postgres":
        return sql
    for literal in columns["instant"].values:
        instant = datetime.fromisoformat(literal.strip("'"))
        if instant.tzinfo:
            sql = sql.replace(literal, f"'{instant.astimezone(UTC):%F %T}'")
    return sql.replace("\\", "\\\\")


def test_the_rows_that_are_sent_are_those_that_the_database_selects(db, to_file, rng):
    columns = columns_of(db)
    definition = ", ".join(["id int PRIMARY KEY", *(f"{name} {c.type}" for name, c in columns.items())])
    rows = [
        ", ".join([str(n), *(rng.choice(["NULL", *column.values]) for column in columns.values())])
        for n in range(ROWS)
    ]
    conditions = {f"c{n}": random_condition(rng, columns) for n in range(CONDITIONS)}
    db.execute(
        f"CREATE TABLE model ({definition})",
        in_dialect(db, columns, f"INSERT INTO model VALUES ({'), ('.join(rows)})"),
    )
    for table in conditions:
        db.execute(f"CREATE TABLE {table} ({definition})", f"INSERT INTO {table} SELECT * FROM model")
        if db.settings()["type"] == "postgres":
            db.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    rules = [{"match": f"*.{table}", "where": where} for table, where in conditions.items()]
    # The values are not the subject, and some have no place in JSON.
    rules.append({"match": "*.*", "include_columns": ["id"]})
    to_file.configure(tables={"include": ["*.c*"], "rules": rules}).catch_up()
    db.execute(*(f"DELETE FROM {table}" for table in conditions))
    to_file.catch_up()

    sent = {}
    for record in to_file.sink.records():
        sent.setdefault((record.table, record.op), set()).add(record.key["id"])
    telling = 0
    for table, where in conditions.items():
        wanted = {row[0] for row in db.query(f"SELECT id FROM model WHERE {in_dialect(db, columns, where)}")}
        assert sent.get((table, "r"), set()) == wanted, where
        assert sent.get((table, "d"), set()) == wanted, where
        telling += 0 < len(wanted) < ROWS
    assert telling > CONDITIONS / 2
