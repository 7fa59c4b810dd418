"""Folders, ports and waiting."""

import os
import random
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
HOST = "127.0.0.1"

_port_claims: list[socket.socket] = []


class HarnessError(Exception):
    """Something did not start, finish or arrive. The message holds the end of the relevant log."""


def cache() -> Path:
    """Where scripts/setup puts its downloads."""
    if folder := os.environ.get("TAILRACE_CACHE"):
        return Path(folder)
    raise HarnessError("TAILRACE_CACHE is not set; run this through scripts/python")


@contextmanager
def temporary_folder(purpose: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"tailrace-{purpose}-") as folder:
        yield Path(folder)


def unwind_on_signals() -> None:
    """Makes SIGTERM and SIGHUP act as Ctrl-C does, and lets the clean-up that follows run undisturbed."""
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, interrupt)


def free_port() -> int:
    """A port that stays this process's own, even while the server on it restarts.

    It lies below the range of outgoing connections, and an abstract socket claims it against other harnesses.
    """
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0tailrace-port-{port}")
            with socket.socket() as probe:
                probe.bind((HOST, port))
        except OSError:
            claim.close()
        else:
            _port_claims.append(claim)
            return port
    raise HarnessError("found no free port")


def wait_until(
    probe: Callable[[], T | None], what: str, timeout_s: float = 60, interval_s: float = 0.02
) -> T:
    """Returns the first true result of `probe`."""
    deadline = time.monotonic() + timeout_s
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise HarnessError(f"waited {timeout_s:g} s for {what}")
        time.sleep(interval_s)
    return result
