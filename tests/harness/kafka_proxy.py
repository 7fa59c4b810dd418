"""Proxies that know Kafka's framing, and so can hold back a commit and deliver it late."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from harness.proxy import Link, Proxy
from harness.system import HOST

_PRODUCE = 0
_END_TXN = 26
_SIZE_BYTES = 4


def _api_key(request: bytes) -> int:
    return int.from_bytes(request[_SIZE_BYTES : _SIZE_BYTES + 2])


def _frames(pieces: Iterator[bytes]) -> Iterator[bytes]:
    unread = bytearray()
    for piece in pieces:
        unread += piece
        while len(unread) >= (size := _SIZE_BYTES + int.from_bytes(unread[:_SIZE_BYTES])):
            yield bytes(unread[:size])
            del unread[:size]


class LateCommit:
    """Takes the next EndTxn request off the wire, and breaks the connection that it came on.

    The request is delivered at the worst moment: once a later EndTxn has passed, right after a Produce
    request that names `topic_prefix`, and before any other. A broker that heeds it then commits a part of a
    transaction.
    """

    def __init__(self, topic_prefix: str) -> None:
        self.held = threading.Event()
        self.delivered = threading.Event()
        self._topic_prefix = topic_prefix.encode()
        self._turn = threading.Lock()
        self._request = b""
        self._broker_port = 0
        self._overtaken = False

    def pass_on(self, request: bytes, link: Link, broker_port: int) -> Iterator[bytes]:
        with self._turn:
            key = _api_key(request)
            if key == _END_TXN and not self.held.is_set():
                self._request, self._broker_port = request, broker_port
                link.cut()
                self.held.set()
                return
            self._overtaken |= key == _END_TXN
            is_due = self._overtaken and key == _PRODUCE and self._topic_prefix in request
            if is_due and not self.delivered.is_set():
                link.server.sendall(request)
                time.sleep(0.1)  # For the broker to append the records.
                self._deliver()
                return
        yield request

    def _deliver(self) -> None:
        with suppress(OSError), socket.create_connection((HOST, self._broker_port), timeout=30) as broker:
            broker.sendall(self._request)
            if broker.recv(1):
                self.delivered.set()


class KafkaProxy(Proxy):
    """For a plain listener that advertises this proxy's port. A cluster's proxies share one `late_commit`."""

    late_commit: LateCommit | None = None

    def _client_pieces(self, link: Link) -> Iterator[bytes]:
        for request in _frames(super()._client_pieces(link)):
            if late_commit := self.late_commit:
                yield from late_commit.pass_on(request, link, self.server_port)
            else:
                yield request
