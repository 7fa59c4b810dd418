"""A database in a throw-away MySQL or MariaDB server."""

from typing import TYPE_CHECKING, Any

from harness.mysql_session import Session
from harness.source import Bank, Database
from harness.sysbench import Sysbench
from harness.system import HOST, Json

if TYPE_CHECKING:
    from harness.mysql import MysqlServer

USER = "cdc"  # Whom pipelines log in as.
PASSWORD = "throw-away-s3cret"


class MysqlDatabase(Database):
    """Statements run as root, in one session."""

    def __init__(self, server: "MysqlServer", name: str) -> None:
        self.server = server
        self.name = self.namespace = name
        self._session: Session | None = None
        self._server_starts = 0

    def settings(self) -> Json:
        return {"type": "mysql", "host": HOST, "port": self.server.port, "user": USER, "password": PASSWORD}

    def connect(self) -> Session:
        """A further session, for the caller to close."""
        return self.server.connect(self.name)

    def disconnect(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def execute(self, *statements: str) -> None:
        self._shared().execute(*statements)

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        return self._shared().query(statement)

    def analyze(self, table: str) -> None:
        self.execute(f"ANALYZE TABLE {table}")

    def series(self, first: int, last: int) -> str:
        numbers = f"SELECT CAST({first} AS SIGNED) UNION ALL SELECT n + 1 FROM s WHERE n < {last}"
        return f"(WITH RECURSIVE s (n) AS ({numbers}) SELECT n FROM s) AS series"

    def create_bank(self, scale: int) -> Bank:
        return Sysbench(self, scale)

    def create_orders(self) -> None:
        self.execute(
            """CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int, status varchar(16),
               total decimal(12,2), note text, paid boolean, attrs json, created_at timestamp(6) NULL)"""
        )

    def insert_orders(self, first: int, last: int) -> None:
        self.execute(
            f"""INSERT INTO orders
                SELECT n, n % 100000, elt(n % 4 + 1, 'new', 'paid', 'shipped', 'returned'),
                       n % 1000000 / 100, concat(md5(n), md5(-n)), n % 2 = 0,
                       json_object('channel', 'web', 'items', n % 9), sysdate(6)
                FROM {self.series(first, last)}"""
        )

    def _shared(self) -> Session:
        if self._server_starts != self.server.starts:
            self.disconnect()
            self._server_starts = self.server.starts
        self._session = self._session or self.connect()
        return self._session
