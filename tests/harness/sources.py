"""The sources by name: a product, and optionally a variant, as in `postgres-17` or `mysql-nogtid`."""

from contextlib import AbstractContextManager

from harness.failover import AnyPair
from harness.mysql import WITHOUT_GTIDS, mysql_server
from harness.mysql_pair import mysql_pair
from harness.mysql_programs import find_mariadb, find_mysql
from harness.postgres import postgres_server
from harness.postgres_pair import postgres_pair
from harness.source import Server
from harness.system import HarnessError

NAMES = "postgres, postgres-13 to postgres-18, mysql, mysql-nogtid, mysql-8.0, mysql-9 and mariadb"


def source_server(name: str) -> AbstractContextManager[Server]:
    product, _, variant = name.partition("-")
    if product == "postgres":
        return postgres_server(variant or None)
    if name == "mysql-nogtid":
        installation = find_mysql()
        return mysql_server(installation, None if installation.mariadb else WITHOUT_GTIDS)
    if product == "mysql":
        return mysql_server(find_mysql(variant or None))
    if name == "mariadb":
        return mysql_server(find_mariadb())
    raise HarnessError(f"unknown source {name!r}; the sources are {NAMES}")


def source_pair(name: str) -> AbstractContextManager[AnyPair]:
    """A primary and its standby. `postgres` is version 17 here, the first with failover slots."""
    product, _, variant = name.partition("-")
    if product == "postgres":
        return postgres_pair(variant or "17")
    if name == "mariadb":
        return mysql_pair(find_mariadb())
    if product != "mysql":
        raise HarnessError(f"unknown source {name!r}; the sources are {NAMES}")
    installation = find_mysql(None if variant == "nogtid" else variant or None)
    return mysql_pair(
        installation, WITHOUT_GTIDS if variant == "nogtid" and not installation.mariadb else None
    )
