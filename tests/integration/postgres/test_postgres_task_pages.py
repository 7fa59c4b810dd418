"""The manual's task pages, with their commands as printed."""

import re
import shlex

import pytest
import yaml

from harness.system import ROOT
from mirror import await_mirror, compacted
from support import faults

pytestmark = pytest.mark.long


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", (ROOT / "docs" / page).read_text())


def run_commands(pipeline, page):
    """Returns the last output of each command."""
    outputs = {}
    for line in re.findall(r"(?m)^ *tailrace (.*)", "".join(blocks(page, "sh"))):
        command, _, *options = shlex.split(line)
        process = pipeline.command(command, *options, *(["--count", "1"] if command == "tail" else []))
        process.succeed()
        outputs[command] = process.stdout
    return outputs


def reload(pipeline, daemon):
    assert not faults(pipeline)
    daemon.reload()


def last(pipeline, table):
    return pipeline.sink.records(table, settled=False)[-1]


def test_each_task_ends_as_its_page_says(db, name, broker, to_kafka):
    for table in ("orders", "customers", "invoices"):
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, v text, created int)")
        db.execute(f"INSERT INTO {table} VALUES (42, 'Ada', 7)")
    db.execute("ALTER TABLE customers REPLICA IDENTITY FULL")
    history = yaml.safe_load(blocks("getting-started.md", "yaml")[0])["sink"]["topic_config"]
    tables = ["public.orders", "public.customers", "public.bills*"]
    daemon = to_kafka.configure(tables={"include": tables}, sink={"topic_config": history}).stream()
    config = broker.topic_config(f"{name}.public.orders")
    assert (config["cleanup.policy"], config["min.compaction.lag.ms"]) == ("compact", "2592000000")

    tables.append("public.invoices")
    assert "Ada" in run_commands(to_kafka, "add-table.md")["preview"]
    reload(to_kafka, daemon)
    await_mirror(db, to_kafka, daemon, "invoices")

    db.execute("ALTER TABLE orders ADD state text DEFAULT 'new'")
    daemon.wait_until(lambda: last(to_kafka, "orders").after.get("state"), "the new column", interval_s=0.2)
    run_commands(to_kafka, "migrate-schema.md")

    daemon.stop()
    to_kafka.configure(tables=yaml.safe_load(blocks("rename.md", "yaml")[0])["tables"])
    db.execute("ALTER TABLE orders RENAME created TO placed_at", "UPDATE orders SET placed_at = 8")
    daemon = to_kafka.stream()
    daemon.wait_until(lambda: last(to_kafka, "orders").after.get("created") == 8, "the old name", 30, 0.2)
    db.execute("ALTER TABLE invoices RENAME TO bills")
    await_mirror(db, to_kafka, daemon, "bills")
    assert compacted(to_kafka.sink.records("invoices")) == {42: "Ada"}

    db.execute("INSERT INTO orders VALUES (1000, 'b')")
    await_mirror(db, to_kafka, daemon, "orders")
    assert "Ada" in run_commands(to_kafka, "replay.md")["show"]
    assert (last(to_kafka, "orders").op, last(to_kafka, "orders").key) == ("r", {"id": 1000})

    db.execute("UPDATE customers SET v = 'erased'")
    await_mirror(db, to_kafka, daemon, "customers")
    assert b"Ada" in last(to_kafka, "customers").value_bytes
    run_commands(to_kafka, "erase.md")
    assert b"Ada" not in last(to_kafka, "customers").value_bytes
