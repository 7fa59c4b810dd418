"""The sources by name: a product, and optionally a version, as in `postgres` or `postgres-17`."""

from contextlib import AbstractContextManager

from harness.postgres import postgres_server
from harness.source import Server
from harness.system import HarnessError

SERVERS = {"postgres": postgres_server}


def source_server(name: str) -> AbstractContextManager[Server]:
    product, _, version = name.partition("-")
    if product not in SERVERS:
        raise HarnessError(f"unknown source {name!r}; the sources are {', '.join(SERVERS)}")
    return SERVERS[product](version or None)
