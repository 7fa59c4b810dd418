"""A throw-away MySQL or MariaDB server, and databases in it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pymysql

from harness.mysql_programs import Installation
from harness.mysql_session import Session
from harness.process import Process, give_to_server, run
from harness.source import Bank, Database, Options, Server
from harness.sysbench import Sysbench
from harness.system import HOST, Json, free_port, temporary_folder, wait_until

USER = "cdc"  # Whom pipelines log in as.
PASSWORD = "throw-away-s3cret"

WITHOUT_GTIDS: Options = {"gtid-mode": "OFF", "enforce-gtid-consistency": "OFF"}

_SESSIONS = "SELECT id FROM information_schema.processlist"

_DEFAULTS: Options = {
    "bind-address": HOST,
    "skip-name-resolve": "ON",  # So root@localhost means the socket, which is in a private folder.
    "server-id": 1,
    "log-bin": "binlog",
    "relay-log": "relay",
    "binlog-format": "ROW",
    "binlog-row-metadata": "FULL",
    "character-set-server": "utf8mb4",
    "max-allowed-packet": "512M",
    "innodb-buffer-pool-size": "512M",
    "performance-schema": "OFF",
    # Tests kill processes and never the machine, so nothing is lost by these.
    "innodb-flush-log-at-trx-commit": 2,
    "innodb-doublewrite": "OFF",
    "sync-binlog": 0,
    # Unlike the usual default, so that output which depends on the session's zone shows.
    "default-time-zone": "+05:30",
}
_MYSQL: Options = {
    "mysqlx": "OFF",
    "gtid-mode": "ON",
    "enforce-gtid-consistency": "ON",
    "cte-max-recursion-depth": 1 << 30,
    "innodb-flush-method": "nosync",
}
_MARIADB: Options = {"log-slave-updates": "ON", "max-recursive-iterations": 1 << 30}


class MysqlServer(Server):
    """The harness is root, on the socket. Options may change while the server is stopped."""

    def __init__(self, folder: Path, installation: Installation, options: Options) -> None:
        self.folder = folder
        self.installation = installation
        self.mariadb = installation.mariadb
        self.description = installation.description
        self.port = free_port()
        self.socket = folder / "socket"
        self.data = folder / "data"
        self.options = {**_DEFAULTS, **(_MARIADB if self.mariadb else _MYSQL), **options}
        self.starts = 0
        self._process: Process | None = None
        give_to_server(folder)
        program: Path = installation.daemon
        how = ["--initialize-insecure", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF"]
        if self.mariadb:
            program = installation.prefix / "bin/mariadb-install-db"
            how = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        run([program, *self._places(), *how], folder / "initialize.log", unprivileged=True)

    def _places(self) -> list[str]:
        base = f"--basedir={self.installation.prefix}"
        return ["--no-defaults", base, f"--datadir={self.data}", f"--tmpdir={self.folder}"]

    def start(self) -> None:
        options = {**self.options, "port": self.port, "socket": self.socket, "pid-file": self.folder / "pid"}
        self._process = Process(
            [self.installation.daemon, *self._places(), *(f"--{k}={v}" for k, v in options.items())],
            self.folder / "server.log",
            unprivileged=True,
        )
        self.starts += 1
        self._process.wait_until(self._accepts_logins, f"{self.description} to start")

    def stop(self, *, crash: bool = False) -> None:
        if self._process and not crash:
            self._process.send(signal.SIGTERM)
            self._process.succeed()
        elif self._process:
            self._process.kill()
        self._process = None

    def connect(self, database: str | None = None) -> Session:
        return Session(self.socket, database)

    def admin(self, *statements: str) -> None:
        with self.connect() as session:
            session.execute(*statements)

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        with self.connect() as session:
            return session.query(statement)

    @property
    def running(self) -> bool:
        return self._process is not None

    @property
    def has_gtids(self) -> bool:
        return self.options.get("gtid-mode") != "OFF"

    def log_end(self) -> tuple[str, int]:
        file, size, *_ = self.query("SHOW BINARY LOGS")[-1]
        return file, size

    def reset_log(self) -> None:
        renamed = not self.mariadb and self.installation.version >= (8, 2)
        # MariaDB refuses while it still has the connection of a reader that has gone.
        for number, *_ in self.query(f"{_SESSIONS} WHERE command LIKE 'Binlog Dump%'"):
            self.wait_for_session_to_end(number)
        self.admin("RESET BINARY LOGS AND GTIDS" if renamed else "RESET MASTER")

    def wait_for_session_to_end(self, number: int) -> None:
        wait_until(lambda: not self.query(f"{_SESSIONS} WHERE id = {number}"), f"session {number} to end")

    def create_accounts(self) -> None:
        """Leaves root on the socket, and the pipelines' account with the grants that the manual asks for."""
        self.admin(
            "SET sql_log_bin = 0",
            f"DROP USER IF EXISTS root@'{HOST}', root@'::1'",
            f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}'",
            f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {USER}",
        )

    @contextmanager
    def database(self, name: str) -> Iterator["MysqlDatabase"]:
        self.admin(f"CREATE DATABASE {name}", f"GRANT SELECT, LOCK TABLES ON {name}.* TO {USER}")
        database = MysqlDatabase(self, name)
        try:
            yield database
        finally:
            database.disconnect()
            if self._process:
                self.admin("SET lock_wait_timeout = 30", f"DROP DATABASE {name}")

    def _accepts_logins(self) -> bool:
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True


@contextmanager
def mysql_server(installation: Installation, options: Options | None = None) -> Iterator[MysqlServer]:
    with temporary_folder("mysql") as folder:
        server = MysqlServer(folder, installation, options or {})
        try:
            server.start()
            server.create_accounts()
            yield server
        finally:
            server.stop(crash=True)


class MysqlDatabase(Database):
    """Statements run as root, in one session."""

    def __init__(self, server: MysqlServer, name: str) -> None:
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
        return Sysbench(self, lambda: self.server.socket, scale)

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
