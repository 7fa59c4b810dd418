"""The columns of MySQL and MariaDB."""

import ipaddress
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

# Without a strict mode, the server stores a `?` for a character that the column's set lacks.
SESSION = ["SET time_zone = '+00:00', sql_mode = ''"]

_AS_UTF8 = "CONVERT({} USING utf8mb4)"


def _quoted(value):
    return f"_utf8mb4 x'{value.encode().hex()}'"


def _numbers(rng):
    for name, bits in [("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32), ("bigint", 64)]:
        half = 2 ** (bits - 1)
        yield Column(name, lambda half=half: str(integer(rng, -half, half - 1)))
        yield Column(f"{name} unsigned", lambda half=half: str(integer(rng, 0, 2 * half - 1)))
    precision, width = rng.randint(1, 65), rng.randint(2, 64)
    scale = rng.randint(0, min(precision, 30))
    yield Column("float", lambda: f"{real(rng, 'f'):.17e}", "{} + 0e0", from_event=to_float32)
    yield Column("double", lambda: f"{real(rng, 'd'):.17e}")
    yield Column(f"decimal({precision},{scale})", lambda: decimal(rng, precision, scale), "concat({})")
    yield Column("bit(1)", lambda: rng.choice("01"), "{} + 0", bool)
    yield Column(
        f"bit({width})",
        lambda: f"b'{integer(rng, 0, 2**width - 1):b}'",
        from_server=lambda value: to_base64(value[::-1]),
    )


def _strings(rng, charsets):
    def characters(name, length):
        return Column(f"{name} CHARSET {rng.choice(charsets)}", lambda: _quoted(text(rng, length)), _AS_UTF8)

    def octets(name, length):
        return Column(name, lambda: f"x'{rng.randbytes(integer(rng, 0, length)).hex()}'", "{}", to_base64)

    length = rng.randint(1, 255)
    yield characters(f"char({length})", length)
    yield characters(f"varchar({length + 40})", length + 40)
    yield characters(rng.choice(["tinytext", "text", "mediumtext", "longtext"]), 3000)
    yield octets(f"binary({length})", length)
    yield octets(f"varbinary({length + 99})", length + 99)
    yield octets(rng.choice(["tinyblob", "blob", "mediumblob", "longblob"]), 9000)
    charset = rng.choice(["latin1", "utf8mb4", "utf16", "cp1250"])
    labels, members = rng.choice([3, 300]), rng.randint(1, 64)
    for kind, count, last in [("enum", labels, labels), ("set", members, 2**members - 1)]:
        listed = ", ".join(f"'é{i}'" for i in range(count))
        yield Column(f"{kind}({listed}) CHARSET {charset}", lambda last=last: str(integer(rng, 1, last)))


def _times(rng):
    def duration():
        clock = moment(rng, 1, 9999, p)[13:]
        return f"'{rng.choice(['', '-'])}{integer(rng, 0, 837)}{rng.choice([clock, ':00:00' + clock[6:]])}'"

    p = rng.randint(0, 6)
    since_1970 = f"timestampdiff(MICROSECOND, '1970-01-01', {{}}) DIV {1000 if p <= 3 else 1}"
    sign = "if({0} < CAST('00:00' AS time), -1, 1)"
    microseconds = "((hour({0}) * 60 + minute({0})) * 60 + second({0})) * 1000000 + microsecond({0})"
    yield Column("year", lambda: str(rng.randint(1901, 2155)), "{} + 0")
    yield Column("date", lambda: repr(moment(rng, 1, 9999, 0)[:10]), "datediff({}, '1970-01-01')")
    yield Column(f"time({p})", duration, f"{sign} * CAST({microseconds} AS SIGNED)")
    yield Column(f"datetime({p})", lambda: repr(moment(rng, 1, 9999, p)), since_1970)
    yield Column(
        f"timestamp({p}) NULL",
        lambda: repr(moment(rng, 1971, 2037, p)),
        "concat(replace({}, ' ', 'T'), 'Z')",
    )


def _mariadbs_own(rng):
    def address():
        groups = [rng.choice([b"\0\0", b"\0\0", b"\xff\xff", rng.randbytes(2)]) for _ in range(8)]
        return f"'{ipaddress.IPv6Address(b''.join(groups))}'"

    def identifier():
        return f"'{uuid.UUID(bytes=rng.randbytes(16), version=rng.randint(1, 5))}'"

    yield Column("uuid", identifier, "concat({})")
    yield Column("inet4", lambda: f"'{ipaddress.IPv4Address(rng.randbytes(4))}'", "concat({})")
    yield Column("inet6", address, "concat({})")
    yield Column("text COMPRESSED", lambda: _quoted(text(rng, 3000)))


def columns(rng, server):
    """One column of each kind, with random sizes and character sets."""
    charsets = sorted(row[0] for row in server.query("SHOW CHARACTER SET") if row[0] != "binary")
    return [
        *_numbers(rng),
        *_strings(rng, charsets),
        *_times(rng),
        Column("json", lambda: _quoted(document(rng)), "concat({})"),
        *(_mariadbs_own(rng) if server.mariadb else []),
    ]
