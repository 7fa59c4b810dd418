"""A primary and a standby that can change places again and again, for any source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from harness.mysql import MysqlDatabase, MysqlServer
from harness.postgres import PostgresDatabase, PostgresServer
from harness.system import HOST, Json

S = TypeVar("S", bound=PostgresServer | MysqlServer)


class Pair(ABC, Generic[S]):
    """Call it from the main thread, since it starts servers. Each server keeps its port for good."""

    def __init__(self, primary: S, standby: S) -> None:
        self.primary: S = primary
        self.standby: S = standby
        self.ports: tuple[int, int] = (primary.port, standby.port)
        self._databases: list[PostgresDatabase | MysqlDatabase] = []

    @contextmanager
    def database(self, name: str) -> Iterator[PostgresDatabase | MysqlDatabase]:
        """An empty database, whose statements and `settings()` go to the primary of the moment.

        It stays on the servers, with what a pipeline made in it, until `reset()`.
        """
        database = self._create_database(name)
        self._databases.append(database)
        try:
            yield database
        finally:
            database.disconnect()

    def hosts(self) -> Json:
        """For `Pipeline.configure(source=...)`: both servers in place of one."""
        return {"host": None, "port": None, "hosts": [f"{HOST}:{port}" for port in self.ports]}

    def fail_over(self) -> None:
        """Kills the primary, promotes the standby, and brings the old primary back as the new standby.

        Nothing that a pipeline has read is lost. Clients may be writing; their connections break. On
        PostgreSQL the last commits, which no pipeline has seen, may be lost, and a pipeline must be running
        if the standby is newer than its slot: only a slot that moves becomes ready there.
        """
        with self._nothing_read_can_be_lost():
            self.primary.stop(crash=True)
        self.promote()
        self.rejoin()

    def promote(self) -> None:
        """The two change names. The old primary is left as it is, running or not."""
        self._promote_standby()
        self.primary, self.standby = self.standby, self.primary
        for database in self._databases:
            database.disconnect()
            database.server = self.primary

    @contextmanager
    def _nothing_read_can_be_lost(self) -> Iterator[None]:
        self.wait_for_standby()
        yield

    @abstractmethod
    def wait_for_standby(self) -> None:
        """Until it has all that is committed now, and every failover slot is ready there."""

    @abstractmethod
    def cut_off_standby(self) -> None:
        """It receives nothing more, and the primary does not wait for it."""

    @abstractmethod
    def rejoin(self) -> None:
        """Has the standby, running or not, follow the primary. MySQL's must hold no writes of its own."""

    @abstractmethod
    def reset(self) -> None:
        """Makes it a sound pair with no databases again, whatever was done to it."""

    @abstractmethod
    def _promote_standby(self) -> None: ...

    @abstractmethod
    def _create_database(self, name: str) -> PostgresDatabase | MysqlDatabase: ...


AnyPair = Pair[PostgresServer] | Pair[MysqlServer]
