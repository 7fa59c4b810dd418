"""A root session on a throw-away MySQL or MariaDB server."""

from pathlib import Path
from typing import Any, Self

import pymysql

from harness.system import Json


class Session:
    def __init__(self, socket: Path, database: str | None) -> None:
        self._connection = pymysql.connect(
            unix_socket=str(socket), user="root", database=database, autocommit=True, ssl_disabled=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()

    def execute(self, *statements: str) -> None:
        for statement in statements:
            self.query(statement)

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def named_rows(self, statement: str) -> list[Json]:
        with self._connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())
