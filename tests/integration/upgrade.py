"""Pipelines that a release left at some stage, and the proof that this build goes on from there.

capture_upgrade.py runs the release to each stage, and keeps what it wrote in tests/fixtures/upgrade-v1.
Values that belong to one server are placeholders there, such as ${position}, which restore() fills in.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from string import Template

from harness.file_sink import FileSink
from harness.system import ROOT
from harness.topic_edits import forge_all
from mirror import create, qualified, table_rows, verify

SECRET = "hunter2"
TABLES = ("staff", "t")
STAFF_ROWS = 5


@dataclass(frozen=True)
class Stage:
    name: str
    rows: int = 50
    settings: dict = field(default_factory=dict)
    in_snapshot: bool = False
    to_file: bool = False
    # The condition of the only read that was asked for, and whether the release began that backfill.
    where: str = ""
    in_backfill: bool = False

    def fixture(self, db):
        # MariaDB names a key's type differently, and a cursor holds that name.
        product = "mariadb" if getattr(db.server, "mariadb", False) else db.settings()["type"]
        return ROOT / "tests/fixtures/upgrade-v1" / f"{product}-{self.name}.json"

    def set_up(self, db, make_pipeline):
        """Makes the tables, and a pipeline that has not run."""
        create(db, "t", self.rows)
        db.execute(
            "CREATE TABLE staff (id int PRIMARY KEY, v text, password text, email text)",
            f"INSERT INTO staff SELECT n, 'old', '{SECRET}', '{SECRET}' FROM {db.series(1, STAFF_ROWS)}",
        )
        rule = {"match": qualified(db, "staff"), "exclude_columns": ["password"], "mask": {"email": "redact"}}
        pipeline = make_pipeline("file" if self.to_file else "kafka")
        pipeline.configure(tables={"rules": [rule]}, snapshot={"mode": "never" if self.where else "initial"})
        return pipeline.configure(**self.settings)

    def ids_to_read(self, db, table):
        if self.where and table != "t":
            return set()
        return {n for (n,) in db.query(f"SELECT id FROM {table} WHERE {self.where or 'true'}")}


STAGES = {
    stage.name: stage
    for stage in (
        Stage("streaming"),
        Stage("schemas", settings={"format": {"schemas": True}, "sink": {"partitions": 3}}),
        Stage("snapshot", rows=40_000, in_snapshot=True),
        Stage("backfill", rows=3000, where="id > 100", in_backfill=True),
        Stage("request", where="id < 5 OR id = 50"),
        Stage("file", to_file=True),
        Stage("file_snapshot", rows=40_000, in_snapshot=True, to_file=True),
    )
}


def id_of(record):
    return record.key.get("payload", record.key)["id"]


def postgres_facts(db, name):
    """What the release stores of this server, by placeholder, but for the position."""
    publication = f"FROM pg_publication WHERE pubname = 'tailrace_{name}'"
    facts = {
        "address": "{host}:{port}".format(**db.settings()),
        "system_id": db.value("SELECT system_identifier FROM pg_control_system()"),
        "publication_oid": db.value(f"SELECT oid {publication}"),
        "publication_revision": db.value(f"SELECT 'publication/' || xmin {publication}"),
    }
    for table in TABLES:
        oid = facts[f"{table}_oid"] = db.value(f"SELECT '{table}'::regclass::oid")
        member = f"SELECT 'member/' || oid FROM pg_publication_rel WHERE prrelid = {oid}"
        facts[f"{table}_member"] = db.value(member)
    return facts


def _prepare_postgres(db, name):
    options = "publish_via_partition_root = true"
    db.execute(f"CREATE PUBLICATION tailrace_{name} FOR TABLE {', '.join(TABLES)} WITH ({options})")
    slot = f"pg_create_logical_replication_slot('tailrace_{name}', 'pgoutput')"
    return postgres_facts(db, name) | {"position": db.value(f"SELECT lsn::text FROM {slot}")}


def _mysql_position(db):
    file = "file={}:{}".format(*db.server.log_end())
    if db.server.mariadb:
        return (
            f"domains={db.value('SELECT @@gtid_binlog_pos')} {file} server={db.value('SELECT @@server_id')}"
        )
    gtids = f"gtids={db.value('SELECT @@gtid_executed')} " if db.server.has_gtids else ""
    return f"{gtids}{file} server={db.value('SELECT @@server_uuid')}"


def _records_like(sample):
    """The keys and values of a topic, whose rows differ only in their ids."""
    key, value = Template(sample["key"]), Template(sample["value"])
    ids = (n for first, last in sample["ids"] for n in range(first, last + 1))
    return [(key.safe_substitute(id=n).encode(), value.safe_substitute(id=n).encode()) for n in ids]


def restore(stage, db, pipeline):
    """Leaves the server and the sink as the release left them, without running any program."""
    is_postgres = db.settings()["type"] == "postgres"
    facts = _prepare_postgres(db, pipeline.name) if is_postgres else {"position": _mysql_position(db)}
    kept = json.loads(Template(stage.fixture(db).read_text()).safe_substitute(facts))
    sink = pipeline.sink
    if isinstance(sink, FileSink):
        lines = b"".join(line for sample in kept["rows"].values() for _, line in _records_like(sample))
        sink.path.write_bytes(lines + b'{"topic": "not committed')
        sink.state_path.write_text(json.dumps(kept["state"] | {"length_bytes": len(lines)}) + "\n")
        return
    for topic, partitions in kept["topics"].items():
        sink.broker.create_topic(topic, partitions, {"cleanup.policy": "compact"})
    for topic, sample in kept["rows"].items():
        forge_all(sink.broker, topic, _records_like(sample))
    for topic, documents in kept["documents"].items():
        forge_all(sink.broker, topic, [(key.encode(), document) for key, document in documents])


def assert_resumes(stage, db, pipeline):
    """Writes while nothing runs, starts this build twice, and expects each read and each change once."""
    to_read = {table: stage.ids_to_read(db, table) for table in TABLES}
    already_read = len(pipeline.sink.records("t", settled=False))
    if stage.in_snapshot or stage.in_backfill:
        assert 0 < already_read < len(to_read["t"])
    for table in TABLES:
        db.execute(
            f"UPDATE {table} SET v = 'new' WHERE id = 1",
            f"DELETE FROM {table} WHERE id = 2",
            f"INSERT INTO {table} (id, v) VALUES (0, 'new')",
        )
    pipeline.catch_up()
    db.execute(*(f"UPDATE {table} SET v = 'newer' WHERE id = 3" for table in TABLES))
    pipeline.catch_up()

    changed = {0, 1, 2, 3}
    for table in TABLES:
        records = pipeline.sink.records(table)
        changes = sorted((id_of(record), record.op) for record in records if record.op != "r")
        assert changes == [(0, "c"), (1, "u"), (2, "d"), (2, "tombstone"), (3, "u")]
        reads = Counter(id_of(record) for record in records if record.op == "r")
        assert max(reads.values(), default=1) == 1
        assert reads.keys() - changed == to_read[table] - changed

        last = {id_of(record): record for record in records}
        rows = {n: v for n, v in table_rows(db, table).items() if n in last}
        assert {n: record.after["v"] for n, record in last.items() if record.after} == rows
        assert len({(id_of(record), record.key_bytes, record.log) for record in records}) == len(last)
        assert not any(SECRET in str(record.value) for record in records)
    if not stage.to_file and not stage.where:
        verify(pipeline)
