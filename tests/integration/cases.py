"""The recorded cases in tests/cases, and how to compare with them."""

import json
from collections import defaultdict

from harness.system import ROOT

_VARYING = {"ts_ms", "ts_us", "ts_ns", "version", "sequence", "txId", "lsn"}


def load(name):
    return json.loads((ROOT / "tests/cases" / f"{name}.json").read_text())


def assert_same(actual, expected):
    """Stricter than ==, which takes 1 for 1.0 and for True, and ignores the order of fields."""
    assert actual == expected
    assert json.dumps(actual) == json.dumps(expected)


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


def _by_key(records):
    """Only the order within a key is promised, and a record with no key may go to any partition."""
    grouped = defaultdict(list)
    for topic, partition, key, value, headers in records:
        record = {"partition": partition if key else None, "value": _steady(value), "headers": headers}
        grouped[topic, key].append(record)
    return grouped


def assert_records_match(actual, recorded):
    ours = _by_key(
        (r.topic, r.log[1], r.key_bytes and r.key_bytes.decode(), r.value, r.headers) for r in actual
    )
    theirs = _by_key(
        (
            r["topic"],
            r["partition"],
            r["key"],
            r["value"] and json.loads(r["value"]),
            {name: json.loads(v) for name, v in r["headers"].items() if ".context." not in name},
        )
        for r in recorded
    )
    assert ours.keys() == theirs.keys()
    for key, records in theirs.items():
        assert_same(ours[key], records)
