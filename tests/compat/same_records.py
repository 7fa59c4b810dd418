"""Compares tailrace's records with those that Debezium makes of the same database."""

from collections import defaultdict

import cases

TIMES = ("ts_ms", "ts_us", "ts_ns")
# Each tool takes its own snapshot.
OF_A_READ = (*TIMES, "snapshot", "txId", "lsn", "sequence", "pos", "file", "gtid", "server_id")


def blank(block, names):
    block.update({name: "varies" for name in names if name in block})


def steady(record):
    """All of a record but its times, and its positions where the tools read at different ones."""
    event = record.event if isinstance(record.value, dict) else None
    if isinstance(event, dict):
        blank(event, TIMES)
        source = event.get("source", {})
        is_read = source.get("snapshot") not in (None, "false")
        blank(source, ("version", "sequence", *(OF_A_READ if is_read else ())))
        # Debezium cuts the time of MySQL's TRUNCATE to milliseconds.
        if (event.get("op") == "m" and source["txId"] is None) or (
            event.get("op") == "t" and "pos" in source
        ):
            blank(source, TIMES)
        for table in event.get("data_collections") or []:
            if "@" in table["data_collection"] or table["data_collection"] == "LOGICAL_DECODING_MESSAGE":
                blank(table, ["data_collection"])
        (event.get("data_collections") or []).sort(key=repr)
    blank(record.headers, ["__debezium.context.runId"])
    return {"partition": record.key_bytes and record.log[1], "value": record.value, "headers": record.headers}


def is_empty_transaction(record, records):
    """Debezium reports transactions that changed nothing captured."""

    def name(each):
        return each.event["id"] if "-" in each.event["id"] else each.event["id"].partition(":")[0]

    return record.table == "transaction" and any(
        other.table == "transaction" and other.event["event_count"] == 0 and name(other) == name(record)
        for other in records
    )


def histories(records):
    grouped = defaultdict(list)
    for record in records:
        if not is_empty_transaction(record, records):
            grouped[f"{record.topic} {record.key_bytes}"].append(steady(record))
    for name, history in grouped.items():
        if name.endswith(" None"):  # These go to any partition.
            history.sort(key=repr)
    return dict(sorted(grouped.items()))


def catch_up_alike(pipeline, their_topics, wait_for_debezium, summarize=histories):
    """Fails unless both tools come to the same records. Returns their number."""

    def theirs():
        return summarize(their_topics.records(settled=False))

    pipeline.spawn("run", str(pipeline.file), "--until-caught-up").succeed()
    ours = summarize(pipeline.sink.records())
    count = sum(map(len, ours.values()))
    try:
        wait_for_debezium(lambda: sum(map(len, theirs().values())) >= count, f"{count} records")
    finally:
        cases.assert_same(ours, theirs())
    return count


def assert_same_records(db, changes, *tools):
    """Compares the snapshots, and then the records of `changes`. `tools` are as for catch_up_alike()."""
    reads = catch_up_alike(*tools)
    db.execute(*changes)
    assert 0 < reads < catch_up_alike(*tools)
