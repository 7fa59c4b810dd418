"""Both tools follow one database at once, each into a broker of its own."""

import pytest

from same_records import assert_same_records, catch_up_alike
from scenarios import configurations, statements


@pytest.mark.parametrize("configuration", configurations("", "", ""))
def test_keys_partitions_values_and_headers_agree(db, migration, worker, other_broker, configuration):
    kind = db.settings()["type"]
    before, after = statements(kind)
    migration.connector |= configurations(kind, db.name, db.namespace)[configuration]
    if kind == "postgres":  # Debezium misreads both in the test server's styles.
        for setting in ("intervalstyle = postgres", "bytea_output = hex"):
            db.admin(f"ALTER DATABASE {db.name} SET {setting}")
    db.execute(*before)
    pipeline = migration.import_for(other_broker)
    pipeline.env["MASK_SALT_1"] = "pepper"
    migration.start_debezium()
    assert_same_records(db, after, pipeline, migration.topics, migration.wait_for_debezium)
    worker.stop(db.name)
    catch_up_alike(pipeline, migration.topics, migration.wait_for_debezium)

    # With Debezium's own topics to sample.
    pipeline.env["KAFKA_BROKERS"] = migration.topics.broker.address
    check = pipeline.spawn("check", str(pipeline.file))
    check.wait()
    assert "would get other bytes" not in check.stdout
    assert "another partition" not in check.stdout
    assert configuration == "outbox" or "keep their bytes and partitions" in check.stdout
