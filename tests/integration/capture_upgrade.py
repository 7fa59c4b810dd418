"""Makes tests/fixtures/upgrade-v1. No suite runs it: name it, with TAILRACE_BIN set to the release.

TAILRACE_BIN=... scripts/python -m pytest --source postgres tests/integration/capture_upgrade.py
"""

import json
import re

import pytest

from mirror import begin_backfill, qualified
from support import freeze_after_a_commit
from upgrade import STAGES, id_of, postgres_facts


@pytest.fixture(params=STAGES)
def stage(request):
    return STAGES[request.param]


@pytest.fixture
def name(stage):
    return f"upgrade_{stage.name}"


def run_to(stage, db, pipeline):
    if stage.in_snapshot:
        freeze_after_a_commit(pipeline, records=100).crash()
    elif stage.in_backfill:
        daemon = pipeline.configure(backfill={"rows_per_second": 500}).stream()
        begin_backfill(db, pipeline, daemon, "--where", stage.where).succeed()
        daemon.stop()
        pipeline.configure(backfill={"rows_per_second": 1_000_000})
    else:
        pipeline.catch_up()
        if stage.where:
            pipeline.command("backfill", qualified(db), "--where", stage.where).succeed()


def as_ranges(ids):
    ranges = []
    for n in sorted(ids):
        if ranges and ranges[-1][1] == n - 1:
            ranges[-1][1] = n
        else:
            ranges.append([n, n])
    return ranges


def sample_rows(stage, sink):
    """For each topic, its first record with ${id} for the id, and the ids of all."""
    records = sink.records(settled=False)
    if stage.to_file:
        texts = [(b"", line) for line in sink.path.read_bytes().splitlines(keepends=True)]
    else:
        texts = [(record.key_bytes, record.value_bytes) for record in records]
    samples = {}
    for record, text in zip(records, texts, strict=False):
        if record.topic not in samples:
            key, value = (re.sub(r'"id":\d+', '"id":${id}', part.decode()) for part in text)
            ids = as_ranges(id_of(other) for other in records if other.topic == record.topic)
            samples[record.topic] = {"key": key, "value": value, "ids": ids}
    return samples


def stored_in_kafka(pipeline):
    sink, topic = pipeline.sink, f"_tailrace.{pipeline.name}"
    latest = dict(sink.raw_records(topic))
    # All of the control topic is kept, since the checkpoint holds an offset into it.
    documents = {
        topic: [(key, latest[key]) for key in (b"tables", b"checkpoint")],
        f"{topic}.control": sink.raw_records(f"{topic}.control"),
    }
    return {
        "topics": sink.data_topics() | dict.fromkeys(documents, 1),
        "documents": {
            topic: [(key.decode(), json.loads(value)) for key, value in records]
            for topic, records in documents.items()
        },
    }


def test_capture(stage, db, make_pipeline):
    pipeline = stage.set_up(db, make_pipeline)
    run_to(stage, db, pipeline)
    sink = pipeline.sink
    kept = {"state": json.loads(sink.state_path.read_text())} if stage.to_file else stored_in_kafka(pipeline)
    text = json.dumps(kept | {"rows": sample_rows(stage, sink)}, indent=1)
    text = re.sub(r'"position": "[^"]+"', '"position": "${position}"', text)
    if db.settings()["type"] == "postgres":
        for placeholder, value in postgres_facts(db, pipeline.name).items():
            before = "" if "/" in str(value) else ": "  # A cursor, which is in a list, may equal an OID.
            text = text.replace(f'{before}"{value}"', f'{before}"${{{placeholder}}}"')
    stage.fixture(db).parent.mkdir(exist_ok=True)
    stage.fixture(db).write_text(text + "\n")
