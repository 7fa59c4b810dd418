"""A long round trip between a tool and its servers. The harness itself goes on reaching them directly."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.kafka import Broker, kafka_broker
from harness.pipeline import program
from harness.process import Process
from harness.source import Server
from harness.system import HOST, free_port, temporary_folder

ROUND_TRIP_MS = 20


@dataclass(frozen=True)
class Route:
    """The servers as a distant tool sees them."""

    broker: Broker
    database_port: int


@contextmanager
def delayed(port: int, server_port: int, round_trip_ms: int = ROUND_TRIP_MS) -> Iterator[Process]:
    command = [
        str(part) for part in (program().with_name("tailrace-delay"), port, server_port, round_trip_ms)
    ]
    with temporary_folder("delay") as folder, Process(command, folder / "log") as proxy:
        proxy.wait_for_log("listening")
        yield proxy


class Network:
    """Its broker has a second listener, which sends its clients to the port of a proxy."""

    def __init__(self, broker: Broker, proxy_port: int, listener_port: int) -> None:
        self.broker = broker
        self._proxy_port = proxy_port
        self._listener_port = listener_port

    @contextmanager
    def far_from(self, server: Server) -> Iterator[Route]:
        route = Route(copy.copy(self.broker), free_port())
        route.broker.address = f"{HOST}:{self._proxy_port}"
        with delayed(self._proxy_port, self._listener_port), delayed(route.database_port, server.port):
            yield route


@contextmanager
def kafka_network() -> Iterator[Network]:
    near, far, proxy, controller = (free_port() for _ in range(4))
    changes = {
        "controller.quorum.voters": f"1@{HOST}:{controller}",
        "listeners": f"PLAINTEXT://{HOST}:{near},FAR://{HOST}:{far},CONTROLLER://{HOST}:{controller}",
        "advertised.listeners": f"PLAINTEXT://{HOST}:{near},FAR://{HOST}:{proxy}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,FAR:PLAINTEXT,CONTROLLER:PLAINTEXT",
    }
    with kafka_broker(long_running=True, changes=changes) as broker:
        yield Network(broker, proxy, far)
