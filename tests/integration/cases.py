"""The recorded cases in tests/cases, and how to compare with them."""

import difflib
import json
import re
from collections import defaultdict

from harness.kafka_sink import json_or_text
from harness.system import ROOT

PARTITIONS = 7
TYPES_SETUP = {
    "postgres": [
        "CREATE EXTENSION hstore",
        "CREATE EXTENSION citext",
        "CREATE EXTENSION ltree",
        "CREATE TYPE mood AS ENUM ('sad', 'so so', 'glad')",
        "CREATE DOMAIN price AS numeric(9,3)",
        "CREATE DOMAIN sale_price AS price",
    ],
    "mysql": ["SET sql_mode = '', time_zone = '+00:00'"],
}

_VARYING = {"ts_ms", "ts_us", "ts_ns", "version", "sequence", "txId", "lsn", "gtid", "file", "pos", "thread"}


def load(name):
    return json.loads((ROOT / "tests/cases" / f"{name}.json").read_text())


def assert_same(actual, expected):
    """Stricter than ==, which takes 1 for 1.0 and for True, and ignores the order of fields."""
    ours, theirs = (json.dumps(value, indent=1).splitlines() for value in (actual, expected))
    assert ours == theirs, "\n".join(
        difflib.unified_diff(theirs, ours, "expected", "actual", lineterm="", n=5)
    )


def _steady(value):
    """The value, with the type of each field that varies from run to run in that field's place."""
    if value is None:
        return None
    event = value.get("payload", value)
    for block in (event, event["source"]):
        block.update({name: type(block[name]).__name__ for name in _VARYING & block.keys()})
    if event["op"] == "r":
        event["source"]["snapshot"] = "some"
    return value


def java_partition(key, partitions):
    """Where Kafka's Java producer, and so Debezium, puts a key: by the murmur2 hash of its bytes."""

    def mix(number):
        return number * 0x5BD1E995 & 0xFFFFFFFF

    state = 0x9747B28C ^ len(key)
    whole = len(key) & ~3
    for start in range(0, whole, 4):
        word = mix(int.from_bytes(key[start : start + 4], "little"))
        state = mix(state) ^ mix(word ^ word >> 24)
    if whole < len(key):
        state = mix(state ^ int.from_bytes(key[whole:], "little"))
    state = mix(state ^ state >> 13)
    return ((state ^ state >> 15) & 0x7FFFFFFF) % partitions


def _by_key(records):
    """Only the order within a key is promised, and a record with no key may go to any partition."""
    grouped = defaultdict(list)
    for topic, partition, key, value, headers in records:
        record = {"partition": partition if key else None, "value": _steady(value), "headers": headers}
        grouped[topic, key].append(record)
    return grouped


def assert_records_match(actual, recorded):
    """Partitions are worked out from the recorded keys.

    The partitions recorded with schemas are not those that Java gives the keys recorded beside them.
    """
    ours = _by_key(
        (r.topic, r.log[1], r.key_bytes and r.key_bytes.decode(), r.value, r.headers) for r in actual
    )
    theirs = _by_key(
        (
            r["topic"],
            r["key"] and java_partition(r["key"].encode(), PARTITIONS),
            r["key"],
            r["value"] and json.loads(r["value"]),
            {name: json.loads(v) for name, v in r["headers"].items() if ".context." not in name},
        )
        for r in recorded
    )
    assert ours.keys() == theirs.keys()
    for key, records in theirs.items():
        assert_same(ours[key], records)


def _with_numbered_transactions(records):
    """Each topic's records by key, with a transaction's place among the others in place of its id."""
    numbers = {}

    def number(transaction):
        # On PostgreSQL the part after the colon is the record's own position.
        name = transaction if "-" in transaction else transaction.partition(":")[0]
        return numbers.setdefault(name, len(numbers))

    grouped = defaultdict(list)
    for topic, key, value, headers in sorted(records, key=lambda r: not r[0].endswith(".transaction")):
        if topic.endswith(".transaction"):
            assert key == {"id": value["id"]}
            key, value["id"], value["ts_ms"] = None, number(value["id"]), type(value["ts_ms"]).__name__
            for table in value["data_collections"] or []:
                if not re.fullmatch(r"(public|shop)\.\w+", table["data_collection"]):
                    table["data_collection"] = "a message"  # Debezium has an object's address here.
        elif _steady(value) and value["transaction"]:
            value["transaction"]["id"] = number(value["transaction"]["id"])
        steady = {name: "some" if name.endswith("runId") else v for name, v in headers.items()}
        grouped[f"{topic} {json.dumps(key)}"].append({"value": value, "headers": steady})
    return dict(sorted(grouped.items()))


def assert_transactions_match(actual, recorded):
    """For one partition, with the transaction topic and context headers."""
    theirs = (
        (
            r["topic"],
            r["key"] and json.loads(r["key"]),
            r["value"] and json.loads(r["value"]),
            {name: json_or_text(v.encode()) for name, v in r["headers"].items()},
        )
        for r in recorded
    )
    ours = ((r.topic, r.key, r.value, r.headers) for r in actual)
    assert_same(_with_numbered_transactions(ours), _with_numbered_transactions(theirs))
