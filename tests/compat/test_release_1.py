"""Debezium 1.9, the last of its first releases, beside tailrace under `format.release`."""

import re

import pytest

from harness.debezium import RELEASE_1, connect_worker
from same_records import assert_same_records
from scenarios import statements


@pytest.fixture(scope="module")
def worker(request, broker):
    if not request.config.getoption("--source").startswith("postgres"):
        pytest.skip("Debezium 1 cannot read MySQL 8.4")
    options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    with connect_worker(broker, options, connectors=RELEASE_1) as started:
        yield started


def test_envelopes_schemas_and_headers_agree_and_check_knows_them(db, migration, other_broker):
    before, after = statements("postgres")
    # When Debezium 1 lags, it gives a row the columns that were added after it. So this one comes first.
    (adding,) = (statement for statement in after if statement.startswith("ALTER TABLE"))
    after.remove(adding)
    before.append(adding)
    for setting in ("intervalstyle = postgres", "bytea_output = hex"):  # Debezium misreads other styles.
        db.admin(f"ALTER DATABASE {db.name} SET {setting}")
    db.execute(*before)
    connector = migration.connector
    del connector["exactly.once.support"]
    connector |= {
        "database.server.name": connector.pop("topic.prefix"),
        "provide.transaction.metadata": "true",
        "truncate.handling.mode": "include",
    }
    pipeline = migration.import_for(other_broker, "--release", "1.9")
    migration.start_debezium()
    assert_same_records(db, after, pipeline, migration.topics, migration.wait_for_debezium)

    pipeline.env["KAFKA_BROKERS"] = migration.topics.broker.address

    def check_under(release):
        pipeline.file.write_text(
            re.sub(r"(?m)^  release: .*", f"  release: {release}", pipeline.file.read_text())
        )
        check = pipeline.spawn("check", str(pipeline.file))
        check.wait()
        return check.stdout

    right, wrong = check_under("1.9"), check_under("1.4")
    assert right.count("new records of") == right.count("would keep the encoding") == 1, right
    assert "would lose the field source.sequence" in wrong, wrong
    assert "--release 1.9" in wrong
