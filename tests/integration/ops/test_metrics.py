"""/metrics, and the alert rules, the dashboard and the docs that rest on it."""

import json
import re
from pathlib import Path

import pytest

import mirror
from harness.system import ROOT
from site_client import Site, promtool


@pytest.mark.sourceless
def test_the_alert_rules_pass_their_unit_tests():
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yaml"))
    headings = re.findall(r"(?m)^## (.*)", (ROOT / "docs/runbook.md").read_text())
    links = re.findall(r"runbook: (.*)", (ROOT / "config/alerts.yaml").read_text())
    assert set(links) <= {heading.lower().replace(" ", "-") for heading in headings}


@pytest.mark.sourceless
def test_the_dashboard_finds_the_memory_of_a_pipelines_process(folder):
    panels = json.loads((ROOT / "config/grafana.json").read_text())["panels"]
    (query,) = (t["expr"] for panel in panels for t in panel["targets"] if "process_" in t["expr"])
    shared, own = (
        'process_resident_memory_bytes{instance="a"}',
        'process_resident_memory_bytes{instance="b",pipeline="z"}',
    )
    processes = {"x": ("a", shared), "y": ("a", shared), "z": ("b", own)}
    series = [
        shared,
        own,
        *(f'tailrace_build_info{{instance="{i}",pipeline="{p}"}}' for p, (i, _) in processes.items()),
    ]
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": "1"} for name in series],
        "promql_expr_test": [
            {"expr": query.replace("$pipeline", name), "exp_samples": [{"labels": memory, "value": 1}]}
            for name, (_, memory) in processes.items()
        ],
    }
    (folder / "test.yaml").write_text(json.dumps({"tests": [test]}))
    promtool("test", "rules", folder / "test.yaml")


@pytest.mark.sourceless
def test_the_dashboards_queries_are_promql(folder):
    panels = json.loads((ROOT / "config/grafana.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for p in panels for target in p["targets"]]
    rules = [{"record": f"query{i}", "expr": query} for i, query in enumerate(queries)]
    (folder / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", folder / "rules.yaml")


def test_the_metrics_count_what_was_committed(server, db, to_kafka):
    is_postgres = db.settings()["type"] == "postgres"
    odd = '"q""\\\n"' if is_postgres else '`q"\\\nx`'
    mirror.create(db, "t", 1000)
    mirror.create(db, odd, 1)
    if is_postgres:
        server.admin("ALTER SYSTEM SET max_slot_wal_keep_size = '9GB'", "SELECT pg_reload_conf()")
    site = Site(to_kafka)
    to_kafka.configure(sink={"on_bad_record": "dead-letter", "topic_config": {"max.message.bytes": 100_000}})
    daemon = to_kafka.configure(backfill={"rows_per_second": 100}).stream()
    db.execute(
        "UPDATE t SET v = 'new' WHERE id <= 3",
        "DELETE FROM t WHERE id = 4",
        "INSERT INTO t VALUES (-1, 'a'), (-2, 'b')",
        "ALTER TABLE t ADD big " + ("text" if is_postgres else "longtext"),
        "INSERT INTO t VALUES (-4711, 'c', repeat('x', 200000))",
    )
    table = f'table="{db.namespace}.t"'
    daemon.wait_until(lambda: site.metrics().get(f"tailrace_dead_letters_total{{{table}}}"), "the letter")
    daemon.wait_until(lambda: "tailrace_lag_bytes" in site.metrics(), "the size of the log")

    metrics = site.metrics()
    counts = {"read": 1000, "update": 3, "delete": 1, "tombstone": 1, "insert": 2}
    assert {op: metrics[f'tailrace_events_total{{{table},operation="{op}"}}'] for op in counts} == counts
    sizes = [len(r.key_bytes) + len(r.value_bytes or "") for r in to_kafka.sink.records("t")]
    assert sum(
        v for name, v in metrics.items() if name.startswith(f"tailrace_event_bytes_total{{{table}")
    ) == sum(sizes)
    assert metrics["tailrace_latency_seconds_count"] == 4
    assert metrics["tailrace_log_room_bytes" if is_postgres else "tailrace_log_retention_seconds"] > 0
    assert "4711" not in json.dumps(site.status()["errors"][0] | {"time_ms": 0})

    to_kafka.command("backfill", mirror.qualified(db)).succeed()
    progress = f'tailrace_progress_rows{{{table},work="backfill"}}'
    daemon.wait_until(lambda: site.metrics().get(progress), "progress")
    text = site.get("/metrics")[1]
    promtool("check", "metrics", text=text)
    served = set(re.findall(r"# TYPE (tailrace_\w+)", text))

    def named_in(file):
        return {n.removesuffix("_bucket") for n in re.findall(r"tailrace_\w+", (ROOT / file).read_text())}

    assert named_in("docs/monitoring.md") == served
    assert named_in("config/alerts.yaml") | named_in("config/grafana.json") <= served
