"""What the demo, the benchmark and the tests common to all sources need from a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from harness.system import Json


@dataclass(frozen=True)
class Balances:
    """A table whose `balance` starts at 0, and whose `key` is also a column of the ledger."""

    table: str
    key: str
    balance: str


class Bank(ABC):
    """A workload whose whole history can be told from its final tables.

    Each transaction adds one amount to one row of each table of balances, then appends a row to the ledger,
    with those rows' keys and the amount. It holds the rows' locks while it draws the ledger's key, so that
    key orders the changes of any one row as their commits did.
    """

    name: str
    balances: Sequence[Balances]
    ledger: str
    ledger_key: str
    amount: str

    @abstractmethod
    def load(self, transactions_per_s: int) -> AbstractContextManager[object]:
        """Writes while the context lasts, and leaves no transaction in flight. A rate of 0 is no limit."""

    @abstractmethod
    def rows(self, table: str) -> Iterator[Json]:
        """The table's rows as the server has them, with values as events show them."""

    @abstractmethod
    def transaction_of(self, source: Json) -> object:
        """Identifies the transaction from an event's `source` block."""


class Database(ABC):
    name: str
    namespace: str  # What qualifies a table's name, in patterns and topics.

    @abstractmethod
    def settings(self) -> Json:
        """The `source` section of a configuration."""

    @abstractmethod
    def execute(self, *statements: str) -> None:
        """Runs each statement in a transaction of its own."""

    @abstractmethod
    def query(self, statement: str) -> list[tuple[Any, ...]]: ...

    def value(self, statement: str) -> Any:
        ((value,),) = self.query(statement)
        return value

    @abstractmethod
    def analyze(self, table: str) -> None:
        """Brings the server's statistics of the table up to date."""

    @abstractmethod
    def series(self, first: int, last: int) -> str:
        """A FROM item with the integers from `first` to `last` in its column `n`."""

    @abstractmethod
    def create_bank(self, scale: int) -> Bank:
        """Creates and fills the workload's tables, with 100,000 accounts for each unit of `scale`."""

    @abstractmethod
    def create_orders(self) -> None:
        """Creates the benchmark's table, `orders`."""

    @abstractmethod
    def insert_orders(self, first: int, last: int) -> None:
        """Inserts the orders with these ids, in one transaction."""


class Server(ABC):
    description: str  # Product and version.
    port: int

    @abstractmethod
    def database(self, name: str) -> AbstractContextManager[Database]:
        """An empty database, dropped at the end along with what a pipeline made in it."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self, *, crash: bool = False) -> None: ...


Options = Mapping[str, str | int]
