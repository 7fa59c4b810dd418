"""Debezium on a real Kafka Connect worker, and tailrace as the importer configures it."""

import itertools
import json
from contextlib import ExitStack

import pytest

from harness.debezium import connect_worker, connector_for
from harness.kafka import kafka_broker
from harness.kafka_sink import KafkaSink, json_or_text
from harness.pipeline import Pipeline
from harness.system import temporary_folder

pytest.register_assert_rewrite("cases", "same_records")
_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def worker(broker):
    with connect_worker(broker, ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]) as started:
        yield started


@pytest.fixture(scope="session")
def other_broker():
    with kafka_broker() as started:
        yield started


@pytest.fixture
def db(server):
    with server.database(f"shop{next(_numbers)}") as database:
        yield database


class Migration:
    """One connector, and the pipeline that is made of it."""

    def __init__(self, db, broker, worker, folder, cleanup):
        self.name = db.name
        self.connector = connector_for(db, broker, self.name) | {
            "name": self.name,
            "topic.creation.default.partitions": 5,
            "topic.creation.default.replication.factor": 1,
        }
        self.topics = self._topics_on(broker)
        self._db, self._worker, self._folder, self._cleanup = db, worker, folder, cleanup

    def _topics_on(self, broker):
        sink = KafkaSink(broker, self.name)
        sink.decode = json_or_text
        return sink

    def start_debezium(self):
        self._worker.create(self.name, self.connector)
        self._cleanup.callback(self._worker.delete, self.name)

    def wait_for_debezium(self, probe, what):
        def sound_and_done():
            self._worker.ensure_sound(self.name)
            return probe()

        self._worker.process.wait_until(sound_and_done, what, 60, interval_s=0.1)

    def import_for(self, broker, *options):
        pipeline = self._cleanup.enter_context(
            Pipeline(self.name, self._folder, self._db, self._topics_on(broker))
        )
        file = self._folder / "connector.json"
        file.write_text(json.dumps({"name": self.name, "config": self.connector}))
        importer = pipeline.spawn("import-debezium", str(file), "--worker", str(self._worker.file), *options)
        importer.succeed()
        pipeline.file.write_text(importer.stdout)
        password = self.connector["database.password"]
        pipeline.env = {"KAFKA_BROKERS": broker.address, "DB_PASSWORD": password}
        return pipeline


@pytest.fixture
def migration(db, broker, worker):
    with temporary_folder("compat") as folder, ExitStack() as cleanup:
        yield Migration(db, broker, worker, folder, cleanup)
