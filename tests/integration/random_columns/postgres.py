"""PostgreSQL's columns."""

import uuid

from random_columns.column import (
    Column,
    decimal,
    document,
    integer,
    moment,
    real,
    text,
    to_base64,
    to_float32,
)

SESSION = ["SET timezone = 'UTC'"]


def _quoted(value):
    return "'" + str(value).replace("'", "''") + "'"


def _integers(rng):
    for name, bits in [("smallint", 15), ("int", 31), ("bigint", 63)]:
        yield Column(name, lambda bits=bits: _quoted(integer(rng, -(2**bits), 2**bits - 1)))


def _times(rng):
    def since_1970(units_per_s):
        # Before version 14, extract() gives a double, which cannot hold microseconds.
        seconds = "extract(epoch FROM date_trunc('second', {0}))::bigint"
        return f"({seconds} * 1000000 + to_char({{0}}, 'US')::int) / {1_000_000 // units_per_s}"

    p = rng.randint(0, 6)
    units_per_s = 1000 if p <= 3 else 1_000_000
    utc = """to_char({}, 'YYYY-MM-DD"T"HH24:MI:SS.US')"""
    yield Column("date", lambda: _quoted(moment(rng, 1, 9999, 0)[:10]), "{} - '1970-01-01'")
    yield Column(f"timestamp({p})", lambda: _quoted(moment(rng, 1, 9999, p)), since_1970(units_per_s))
    yield Column(
        f"time({p})",
        lambda: _quoted(moment(rng, 1, 9999, p)[11:]),
        f"round(extract(epoch FROM {{}}) * {units_per_s})::bigint",
    )
    yield Column(
        f"timestamptz({p})",
        lambda: _quoted(f"{moment(rng, 2, 9998, p)}{rng.randint(-12, 12):+03}"),
        utc,
        lambda value: value[: 20 + p].rstrip(".") + "Z",
    )


def columns(rng, _server):
    """One column of each kind, with random sizes."""

    def array(item):
        items = [rng.choice(["NULL", item(), item()]) for _ in range(rng.randrange(5))]
        return f"ARRAY[{', '.join(items)}]" if items else "'{}'"

    precision = rng.randint(1, 80)
    scale, length, bits = rng.randint(0, precision), rng.randint(1, 300), rng.randint(2, 130)
    return [
        *_integers(rng),
        *_times(rng),
        Column("boolean", lambda: rng.choice(["true", "false"])),
        Column("real", lambda: _quoted(real(rng, "f")), "{}::float8", from_event=to_float32),
        Column("float8", lambda: _quoted(real(rng, "d"))),
        Column(f"numeric({precision},{scale})", lambda: decimal(rng, precision, scale), "{}::text"),
        Column("numeric", lambda: decimal(rng, 40, rng.randint(0, 40)), "{}::text"),
        Column("text", lambda: _quoted(text(rng, 9000))),
        Column(f"varchar({length})", lambda: _quoted(text(rng, length))),
        Column(f"char({length})", lambda: _quoted(text(rng, length))),
        Column("bytea", lambda: f"'\\x{rng.randbytes(integer(rng, 0, 9000)).hex()}'", "{}", to_base64),
        Column("json", lambda: _quoted(document(rng)), "{}::text"),
        Column("jsonb", lambda: _quoted(document(rng)), "{}::text"),
        Column("uuid", lambda: _quoted(uuid.UUID(bytes=rng.randbytes(16))), "{}::text"),
        Column(
            f"bit({bits})",
            lambda: f"B'{integer(rng, 0, 2**bits - 1):0{bits}b}'",
            "{}::text",
            lambda value: to_base64(int(value, 2).to_bytes(17, "little").rstrip(b"\0")),
        ),
        Column("int[]", lambda: array(lambda: str(integer(rng, -(2**31), 2**31 - 1))) + "::int[]"),
        Column("text[]", lambda: array(lambda: _quoted(text(rng, 9))) + "::text[]"),
    ]
