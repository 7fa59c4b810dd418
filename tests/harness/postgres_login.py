"""Logging in to a throw-away PostgreSQL server, or to a pooler in front of one."""

from collections.abc import Callable

import psycopg
from psycopg.rows import TupleRow

from harness.system import HOST

Connection = psycopg.Connection[TupleRow]

PASSWORD = "throw-away-s3cret"  # Of every role.


def log_in(port: int, database: str, user: str) -> Connection:
    return psycopg.connect(
        hostaddr=HOST,
        port=port,
        dbname=database,
        user=user,
        password=PASSWORD,
        client_encoding="UTF8",
        autocommit=True,
        prepare_threshold=None,
    )


def accepts_logins(connect: Callable[[], Connection]) -> bool:
    try:
        connect().close()
    except psycopg.OperationalError:
        return False
    return True
