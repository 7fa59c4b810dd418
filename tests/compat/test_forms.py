"""Each form of file that the importer takes, beside the Debezium that it describes."""

import itertools
import json
import re

import pytest

from harness.debezium import connector_for
from harness.debezium_server import RELEASE, start_server
from harness.kafka_sink import KafkaSink, json_or_text
from harness.pipeline import Pipeline
from same_records import assert_same_records
from scenarios import statements


@pytest.fixture
def rows(db):
    """Makes the tables, and gives the statements that are to follow the snapshot."""
    kind = db.settings()["type"]
    if kind == "postgres":  # Debezium misreads both in the test server's styles.
        for setting in ("intervalstyle = postgres", "bytea_output = hex"):
            db.admin(f"ALTER DATABASE {db.name} SET {setting}")
    before, after = statements(kind)
    db.execute(*before)
    return [statement for statement in after if "pg_logical_emit_message" not in statement]


@pytest.fixture
def pipeline(db, other_broker, tmp_path):
    sink = KafkaSink(other_broker, db.name)
    sink.decode = json_or_text
    with Pipeline(db.name, tmp_path, db, sink) as made:
        yield made


def imported(pipeline, text, worker=None):
    """The YAML without its comments."""
    files = [pipeline.file.with_name(name) for name in ("connector", "worker")]
    files[0].write_text(text)
    files[1].write_text(worker or "")
    importer = pipeline.spawn("import-debezium", str(files[0]), *(["--worker", str(files[1])] * bool(worker)))
    importer.succeed()
    return importer.stdout[importer.stdout.index("\nname:") :]


def test_no_property_that_debezium_declares_is_taken_for_unknown(migration, worker, pipeline):
    names = worker.property_names(migration.connector["connector.class"])
    assert "tombstones.on.delete" in names
    file = pipeline.file.with_name("connector.json")
    file.write_text(json.dumps(dict.fromkeys([*names, "comment_1"], "1") | migration.connector))
    importer = pipeline.spawn("import-debezium", str(file))
    assert importer.wait() == 1
    assert re.findall(r"has no such properties and ignores them: (.*)", importer.log) == ["comment_1"]
    assert "as Debezium ignores it" not in importer.log


def test_manifests_with_variables_and_stray_keys_give_connects_records(
    db, rows, migration, pipeline, other_broker
):
    tables = f"{db.namespace}.customer, {db.namespace}.line_.*"
    migration.connector |= {
        "table.include.list": tables,
        "decimal.handling.mode": "string",
        # Neither tool may follow these.
        "schemas.enable": "false",
        "column.exlude.list": f"{db.namespace}.customer.pin",
        "column.blacklist": f"{db.namespace}.customer.phone",
        "snapshot.select.statement.overrides": f"{db.namespace}.customer",
        f"snapshot.select.statement.overrides.{db.namespace}.line_1": "SELECT * FROM line_1 WHERE qty < 0",
        "database.names": "other",
        "comment_1": "ours",
    }
    config = migration.connector | {
        "topic.prefix": "${TOPIC_PREFIX}",
        "table.include.list": "${TABLES}",
        "decimal.handling.mode": "${DECIMALS:-string}",
        "database.password": "${secrets:cdc/db:password}",
    }
    strimzi = f"""\
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
metadata: {{name: main}}
spec: {{image: "example/debezium-connect:3.7"}}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata: {{name: {db.name}, labels: {{strimzi.io/cluster: main}}}}
spec:
  class: {config["connector.class"]}
  config: {json.dumps({name: value for name, value in config.items() if name != "connector.class"})}
"""
    compose = "services:\n  connect: {image: 'debezium/connect:3.7', environment: [OFFSET_STORAGE_TOPIC=o]}\n"
    text = imported(pipeline, strimzi)
    assert imported(pipeline, json.dumps(config), compose) == text
    pipeline.file.write_text(text)
    pipeline.env = {
        "KAFKA_BROKERS": other_broker.address,
        "DB_PASSWORD": migration.connector["database.password"],
        "TOPIC_PREFIX": db.name,
        "TABLES": tables,
    }
    migration.start_debezium()
    assert_same_records(db, rows, pipeline, migration.topics, migration.wait_for_debezium)


@pytest.mark.sourceless  # And this release cannot read MySQL 8.4.
def test_application_properties_give_debezium_servers_records(
    db, rows, broker, pipeline, other_broker, tmp_path
):
    source = connector_for(db, broker, db.name) | {
        "topic.prefix": "unused",
        "database.password": "${DB_SECRET}",
        "database.hostname": "${db.host:" + db.settings()["host"] + "}",
        "table.exclude.list": "${left.out}",
        "offset.storage.file.filename": "offsets.dat",
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",  # The server ignores it.
        "key.converter.schemas.enable": "true",
    }
    serializer = "org.apache.kafka.common.serialization.StringSerializer"
    text = "".join(f"debezium.source.{name}={value}\n" for name, value in source.items())
    text += f"""\
left.out={db.namespace}.note,{db.namespace}.sample
%prod.debezium.source.topic.prefix={db.name}
%dev.debezium.source.topic.prefix=dev
debezium.format.schemas.enable=false
debezium.format.value.schemas.enable=true
debezium.sink.type=kafka
debezium.sink.kafka.producer.bootstrap.servers={broker.address}
debezium.sink.kafka.producer.key.serializer={serializer}
debezium.sink.kafka.producer.value.serializer={serializer}
debezium.transforms=route
debezium.transforms.route.type=org.apache.kafka.connect.transforms.RegexRouter
debezium.transforms.route.regex=([^.]+)[.][^.]+[.](.+)
debezium.transforms.route.replacement=$1.$2
"""
    overrides = {"DEBEZIUM_SOURCE_TOMBSTONES_ON_DELETE": "false"}
    compose = (
        f"services:\n  cdc: {{image: 'debezium/server:{RELEASE}', environment: {json.dumps(overrides)}}}\n"
    )
    pipeline.file.write_text(imported(pipeline, text, compose))
    secret = {"DB_SECRET": connector_for(db, broker, db.name)["database.password"]}
    pipeline.env = secret | {"KAFKA_BROKERS": other_broker.address}

    (tmp_path / "config").mkdir()
    (tmp_path / "config/application.properties").write_text(text)
    # The server makes no topics.
    for each, table in itertools.product((broker, other_broker), ("customer", "line_1", "line_2", "outbox")):
        each.create_topic(f"{db.name}.{table}", 5)
    topics = KafkaSink(broker, db.name)
    topics.decode = json_or_text
    with start_server(tmp_path, secret | overrides) as server:
        assert_same_records(
            db, rows, pipeline, topics, lambda probe, what: server.wait_until(probe, what, 90, 0.2)
        )
