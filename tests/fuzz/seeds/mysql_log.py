"""Binlogs, rows and binary JSON, around the table maps and row images that the unit tests recorded."""

import json
import zlib
from struct import pack

from seeds import ROOT, made_of

RECORDINGS = json.loads((ROOT / "tests/unit/mysql/codec_recordings.json").read_text())
MARIADB, GTIDS, SNAPSHOT = 8, 16, 16
PACKED, DEFLATED = 2, 4
ROWS_TYPES = {"insert": 30, "update": 31, "partial update": 39}
JSON_WORDS = [
    "$",
    "$.a",
    '."',
    "[0]",
    "[last]",
    "[last-1]",
    "\\u0001",
    b"\x0f\xf6",
    b"\x0f\x0b\x08",
    b"\x0f\x0c\x08",
]


def event(kind, body, form=0):
    return bytes([kind, form]) + body


def gtid(number):
    return event(
        33, b"\0" + b"\x11" * 16 + pack("<Q", number) + bytes(17) + (1 << 55 | 5).to_bytes(7, "little") * 2
    )


def domain_gtid(number):
    return event(162, pack("<QIB", number, 0, 0))


def query(text, form=0):
    variables = b"\0" + bytes(4) + b"\1" + bytes(8) + b"\6\3std\4" + pack("<HHH", 28, 45, 45)
    head = pack("<IIBHH", 7, 0, 4, 0, len(variables)) + variables + b"shop\0"
    return event(165, head + b"|z|" + text, form) if form & DEFLATED else event(2, head + text, form)


def commit(form=0):
    return event(16, bytes(8), form)


def changes(recording, form=0):
    table_map = bytes.fromhex(recording["map"])
    count = table_map[table_map.index(b"\1t\0") + 3]
    for kind, images in recording["events"]:
        columns = b"\xff" * ((count + 7) // 8) * (1 if kind == "insert" else 2)
        head = table_map[:6] + pack("<HHB", 1, 2, count) + columns
        yield event(19, table_map, form & PACKED)
        if form & DEFLATED:
            yield event(ROWS_TYPES[kind] + 139, head + b"|z|" + bytes.fromhex(images), form)
        else:
            yield event(ROWS_TYPES[kind], head + bytes.fromhex(images), form)


def is_mariadb(recording):
    return recording["server"].endswith("MariaDB")


def binlog_inputs():
    for number, recording in enumerate(RECORDINGS.values()):
        options = number % 8
        if is_mariadb(recording):
            yield made_of(
                options | MARIADB | GTIDS,
                domain_gtid(1),
                *changes(recording, number % 2 * DEFLATED),
                commit(),
            )
        else:
            yield made_of(options | GTIDS, gtid(1), query(b"BEGIN"), *changes(recording), commit())

    rows = list(changes(RECORDINGS["generated"]))
    begin = [gtid(1), query(b"BEGIN")]
    yield made_of(0, gtid(1), query(b"BEGIN", PACKED), *changes(RECORDINGS["labels"], PACKED), commit(PACKED))
    yield made_of(0, *begin, query(b"SAVEPOINT a"), *rows, query(b"ROLLBACK TO a"), *rows, query(b"COMMIT"))
    yield made_of(
        0, *begin, *rows, commit(), gtid(2), query(b"TRUNCATE t"), gtid(3), query(b"DROP DATABASE shop")
    )
    yield made_of(MARIADB, domain_gtid(1), query(b"RENAME TABLE t TO \xd6\xd0", DEFLATED), commit())
    prepared = [gtid(1), query(b"XA START X'61',X'',1"), *rows, event(38, pack("<BIII", 0, 1, 1, 0) + b"a")]
    yield made_of(GTIDS, *prepared, gtid(2), query(b"XA COMMIT X'61',X'',1"))
    tagged = bytes.fromhex("024000000002" + "22" * 16 + "0461090604616208000a040c0a1002")
    files = [event(4, pack("<Q", 4) + b"b.000002"), event(15, bytes(57) + b"\1"), event(35, bytes(8))]
    yield made_of(GTIDS, *files, event(27, b"b.000002"), event(42, tagged), query(b"BEGIN"), commit())
    # A zstd frame whose one block repeats a byte, and a payload that is not compressed.
    yield made_of(0, gtid(1), event(40, bytes.fromhex("0201000028b52ffd0058" + "0b100041")))
    yield made_of(0, *begin, event(40, b"\2\3\xfc\xff\0\0" + pack("<IBIIIH", 0, 16, 1, 19, 0, 0)))


def catalog_lines(cells):
    return "".join(f"{'~' if cell is None else cell.replace(chr(10), ' ')}\n" for cell in cells[1:])


def one_column_map(kind, layout, collation):
    charset = b"\3\1" + bytes([collation]) if collation else b""
    return bytes(8) + b"\1d\0\1t\0\1" + bytes([kind, len(layout)]) + layout + b"\0\4\2\1c" + charset


def value_inputs():
    for number, recording in enumerate(RECORDINGS.values()):
        options = number % 8 | is_mariadb(recording) * MARIADB
        image = bytes.fromhex(recording["events"][0][1])
        yield made_of(options, catalog_lines(recording["catalog"][0]), bytes.fromhex(recording["map"]), image)
        for cells, value in zip(recording["catalog"], (recording.get("rows") or [[]])[0], strict=False):
            yield made_of(options | SNAPSHOT, catalog_lines(cells), bytes.fromhex(value or ""))

    deflated = b"\x81\x28" + zlib.compress(b"a" * 40)
    stored = [
        ("time", 11, b"", 0, bytes(5)),
        ("datetime", 12, b"", 0, b"\1" * 7),
        ("timestamp", 7, b"", 0, b"\1" * 6),
    ]
    stored += [(name, 254, b"\xfe\x10", 63, b"\x10" + bytes(10) + b"\xff" * 6) for name in ("uuid", "inet6")]
    stored += [
        ("inet4", 254, b"\xfe\4", 63, b"\2\1\2"),
        ("text", 140, b"\1", 45, bytes([len(deflated)]) + deflated),
    ]
    for collation in (8, 12, 28, 35, 54, 56, 60, 248):
        stored.append(("varchar", 15, b"\x40\0", collation, b"\x08\xd6\xd0\x90\x30\x81\x30\0a"))
    for name, kind, layout, collation, value in stored:
        column = catalog_lines(["c", name, name, "NO", None, "", None, None, "3", "0", ""])
        yield made_of(MARIADB, column, one_column_map(kind, layout, collation), b"\0" + value)


def json_inputs():
    image = bytes.fromhex(RECORDINGS["json"]["events"][0][1])
    # The document fills the rest of the row, after its length.
    start = next(at for at in range(len(image)) if image[at : at + 4] == pack("<I", len(image) - at - 4))
    yield made_of(0, image[start + 4 :])
    # {"a": [1]}
    document = bytes.fromhex("00" + "01001300" + "0b000100" + "020c00" + "61" + "01000700050100")
    yield made_of(0, document, b"\0\6$.a[0]\3\x0c\1x" + b'\1\5$."b"\2\4\1' + b"\2\x09$.a[last]")
    for options in (1, 3):
        yield made_of(options, '{"a": [1, -2, 1.5e300, null, true], "bb": {"c": "é\\n"}}', "$.a[1]")


TARGETS = {
    "binlog": (binlog_inputs, ["|z|", "ROLLBACK", "XA ROLLBACK", "INSERT t", gtid(2), commit(), *JSON_WORDS]),
    "mysql_values": (
        value_inputs,
        ["~\n", "unsigned", "''", "x'", "b'", "0x", "CURRENT_TIMESTAMP", "ROW END"],
    ),
    "binary_json": (
        json_inputs,
        [*JSON_WORDS, "1e-16", "1e15", "-40000", "18446744073709551615", "{}", "[]"],
    ),
}
