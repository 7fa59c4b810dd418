"""A throw-away schema registry with Confluent's API, and Confluent's own client to read through it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from harness.process import Process
from harness.system import HOST, HarnessError, Json, cache, free_port, temporary_folder


class Registry:
    def __init__(self, port: int) -> None:
        self.port = port
        self.path = "/apis/ccompat/v6"
        self.url = f"http://{HOST}:{port}{self.path}"
        self.client = SchemaRegistryClient({"url": self.url})
        self._deserialize = AvroDeserializer(self.client)

    def format(self) -> Json:
        """The `format` section of a configuration."""
        return {"encoding": "avro", "registry": {"url": self.url}}

    def decode(self, data: bytes) -> Any:
        return self._deserialize(data, SerializationContext("", MessageField.VALUE))

    def schema_of(self, data: bytes) -> Any:
        return json.loads(self.client.get_schema(int.from_bytes(data[1:5])).schema_str or "")


@contextmanager
def schema_registry() -> Iterator[Registry]:
    jar = next((cache() / "registry").glob("**/*-runner.jar"), None)
    if jar is None:
        raise HarnessError("found no schema registry; run scripts/setup --registry")
    port = free_port()
    java = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    java += [f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={port}"]
    with (
        temporary_folder("registry") as folder,
        Process([*java, f"-Djava.io.tmpdir={folder}", "-jar", jar], folder / "registry.log") as process,
    ):
        process.wait_for_log("Listening on", timeout_s=240)
        yield Registry(port)
