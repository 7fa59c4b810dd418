"""Changing a topic behind a pipeline's back."""

from collections.abc import Iterable, Mapping

import orjson
from confluent_kafka import Producer
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    ResourceType,
)

from harness.kafka import Broker
from harness.system import HarnessError, Json, wait_until

_TIMEOUT_S = 30
_ANY_PARTITION = -1


def _as_bytes(content: Json | bytes | None) -> bytes | None:
    return orjson.dumps(content) if isinstance(content, dict) else content


def forge(
    broker: Broker, topic: str, key: Json | bytes, value: Json | bytes | None, partition: int = _ANY_PARTITION
) -> None:
    """Appends a record or a tombstone, by default to the partition that Java's client would choose."""
    forge_all(broker, topic, [(key, value)], partition)


def forge_all(
    broker: Broker,
    topic: str,
    records: Iterable[tuple[Json | bytes, Json | bytes | None]],
    partition: int = _ANY_PARTITION,
) -> None:
    """The same for many keys and values."""
    errors = []
    producer = Producer(broker.client_settings() | {"partitioner": "murmur2_random", "linger.ms": 0})
    for key, value in records:
        producer.produce(
            topic,
            key=_as_bytes(key),
            value=_as_bytes(value),
            partition=partition,
            on_delivery=lambda error, _: errors.append(error),
        )
    if producer.flush(_TIMEOUT_S) or any(errors):
        raise HarnessError(f"could not write to {topic}: {set(map(str, errors))}")


def reconfigure(broker: Broker, topic: str, settings: Mapping[str, str]) -> None:
    entries = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in settings.items()
    ]
    resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=entries)
    broker.admin.incremental_alter_configs([resource])[resource].result(_TIMEOUT_S)


def grow(broker: Broker, topic: str, partitions: int) -> None:
    """Adds partitions, so that the topic has this many."""
    broker.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result(_TIMEOUT_S)
    wait_until(lambda: broker.topics()[topic] == partitions, "the new partitions")


def urge_compaction(broker: Broker, topic: str, unused_key: Json) -> None:
    """Has the broker compact all of the topic soon, tombstones too. Call it until that has happened.

    The cleaner spares the newest segment, which only a write ends: hence the tombstones of an unused key.
    """
    reconfigure(
        broker, topic, {"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    )
    for partition in range(broker.topics()[topic]):
        forge(broker, topic, unused_key, None, partition)
