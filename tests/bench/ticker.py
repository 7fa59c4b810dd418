"""Latency, from just before a one-row commit until a read_committed consumer has its record."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import orjson
from confluent_kafka import Consumer, TopicPartition

from harness.kafka import Broker
from harness.source import Database
from harness.system import wait_until

TICKS = "ticks"


@contextmanager
def arrivals(broker: Broker, topic: str) -> Iterator[dict[int, float]]:
    """Notes when each key's `id` comes, on the monotonic clock."""
    arrived: dict[int, float] = {}
    done = threading.Event()

    def listen() -> None:
        settings = {"group.id": "bench", "isolation.level": "read_committed", "enable.auto.commit": False}
        with closing(Consumer(broker.client_settings() | settings)) as consumer:
            consumer.assign([TopicPartition(topic, 0, 0)])
            while not done.is_set():
                if (message := consumer.poll(0.1)) is not None and (key := message.key()):
                    fields = orjson.loads(key)
                    arrived[fields.get("payload", fields)["id"]] = time.monotonic()

    with ThreadPoolExecutor() as pool:
        listener = pool.submit(listen)
        try:
            yield arrived
        finally:
            done.set()
            listener.result()


class Ticker:
    """Makes the table `ticks`, whose rows time the stream."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids = itertools.count(1)
        self._sent: dict[int, float] = {}
        self._arrived: dict[int, float] = {}
        database.execute(f"CREATE TABLE {TICKS} (id int PRIMARY KEY)")

    def tick(self) -> int:
        tick = next(self._ids)
        self._sent[tick] = time.monotonic()
        self._database.execute(f"INSERT INTO {TICKS} VALUES ({tick})")
        return tick

    def arrival(self, tick: int, ensure_sound: Callable[[], None], patience_s: float) -> float:
        """When the tick came, on the monotonic clock, or infinity. It must be listening."""
        end = time.monotonic() + patience_s
        while tick not in self._arrived and time.monotonic() < end:
            ensure_sound()
            time.sleep(0.1)
        return self._arrived.get(tick, math.inf)

    def tick_while(self, goes_on: Callable[[], bool], per_s: int) -> list[float]:
        """Returns each tick's latency in seconds. It must be listening."""
        began = time.monotonic()
        ticks: list[int] = []
        while goes_on():
            time.sleep(max(0, began + len(ticks) / per_s - time.monotonic()))
            ticks.append(self.tick())
        wait_until(lambda: not ticks or ticks[-1] in self._arrived, "the last tick", 600)
        return [self._arrived[tick] - self._sent[tick] for tick in ticks]

    @contextmanager
    def listening(self, broker: Broker, topic: str, ensure_sound: Callable[[], None]) -> Iterator[None]:
        """Begins once a tick has come through. Those before the tool has its position never do."""

        def comes_through() -> bool:
            ensure_sound()
            return self.tick() > first and any(tick > first for tick in list(self._arrived))

        with arrivals(broker, topic) as self._arrived:
            first = self.tick()
            wait_until(comes_through, "a change to come through", 3600, interval_s=0.2)
            yield
