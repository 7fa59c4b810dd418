"""Writers that keep changing the tables, through crashes and failovers, and note what they did."""

import random
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import psycopg
import pymysql

from harness.mysql import MysqlDatabase
from harness.postgres import PostgresDatabase
from harness.system import HarnessError
from history import ACCOUNTS, DOCUMENTS, LEDGER, SCRATCH, TABLES, History, Key, Transaction, apply
from script import ACCOUNT_COUNT, FIRST_ACCOUNT, ID_STEP, WRITERS, Script, first_rows

AnyDatabase = PostgresDatabase | MysqlDatabase

# A lost connection, or a lock that did not come in time.
_SETBACKS = (psycopg.OperationalError, pymysql.OperationalError, pymysql.InterfaceError)


def create_tables(database: AnyDatabase) -> None:
    for table in TABLES:
        key = "NOT NULL" if table == LEDGER else "PRIMARY KEY"
        body = "text" if isinstance(database, PostgresDatabase) else "mediumtext"
        database.execute(f"CREATE TABLE {table} (id bigint {key}, stamp bigint, body {body})")
    if isinstance(database, PostgresDatabase):
        database.execute(
            f"ALTER TABLE {ACCOUNTS} REPLICA IDENTITY FULL",
            f"ALTER TABLE {LEDGER} REPLICA IDENTITY FULL",
            f"ALTER TABLE {DOCUMENTS} ALTER body SET STORAGE EXTERNAL",
        )
    body = f"repeat('{FIRST_ACCOUNT.word}', {FIRST_ACCOUNT.repeats})"
    database.execute(f"INSERT INTO {ACCOUNTS} SELECT n, 0, {body} FROM {database.series(1, ACCOUNT_COUNT)}")
    database.analyze(ACCOUNTS)


class _Session:
    def __init__(self, database: AnyDatabase) -> None:
        self._connection = database.connect()
        # A frozen pipeline may hold a lock, and whoever waits for it holds others up.
        if isinstance(database, PostgresDatabase):
            self.run("SET lock_timeout = '1s'")
        else:
            self.run("SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")
            self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def run(self, statement: str) -> None:
        self._connection.execute(statement)

    def value(self, statement: str) -> Any:
        if isinstance(self._connection, psycopg.Connection):
            return self._connection.execute(statement).fetchall()[0][0]
        return self._connection.query(statement)[0][0]

    def close(self) -> None:
        self._connection.close()


class Workload:
    """Writes until it is closed. Afterwards `history` is complete."""

    def __init__(self, database: AnyDatabase, seed: str, transactions_per_s: float) -> None:
        self.history = History(first_rows(), [[] for _ in range(WRITERS)])
        # The first writer does these next, and also now and then unasked.
        self.truncate_wanted = threading.Event()
        self.large_wanted = threading.Event()
        self._database = database
        self._seed = seed
        self._pause_s = WRITERS / transactions_per_s
        self._stop = threading.Event()
        self._failure: Exception | None = None
        self._threads = [threading.Thread(target=self._work, args=[n], daemon=True) for n in range(WRITERS)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(60)

    def ensure_sound(self) -> None:
        if self._failure:
            raise HarnessError(f"a writer failed: {self._failure!r}") from self._failure

    def final_rows(self) -> dict[Key, tuple[int, str]]:
        """Stamps and bodies as the database has them, which must be as the history has them."""
        self.ensure_sound()
        self._database.disconnect()
        rows = {
            (table, number): (stamp, body)
            for table in TABLES
            for number, stamp, body in self._database.query(f"SELECT id, stamp, body FROM {table}")
        }
        expected = dict(self.history.first_rows)
        for transactions in self.history.transactions:
            apply(expected, [write for each in transactions if each.committed for write in each.writes])
        if wrong := rows.items() ^ {(key, (row.stamp, row.body)) for key, row in expected.items()}:
            raise HarnessError(f"the database differs from the workload's history in {min(wrong)[0]}")
        return rows

    def _work(self, writer: int) -> None:
        rng = random.Random(f"{self._seed}/{writer}")
        script = Script(writer, rng, postgres=isinstance(self._database, PostgresDatabase))
        try:
            while not self._stop.is_set():
                with suppress(*_SETBACKS), closing(_Session(self._database)) as session:
                    self._settle(writer, script, session)
                    while not self._stop.wait(rng.expovariate(1 / self._pause_s)):
                        self._perform(*self._choose(writer, script, rng)(), script, session)
                self._stop.wait(0.1)
            with closing(_Session(self._database)) as session:
                self._settle(writer, script, session)
        except Exception as error:
            self._failure = error

    def _choose(
        self, writer: int, script: Script, rng: random.Random
    ) -> Callable[[], tuple[Transaction, list[str]]]:
        luck = rng.random()
        if writer == 0 and (luck < 0.006 or self.truncate_wanted.is_set()):
            self.truncate_wanted.clear()
            return script.truncate
        if luck > 0.996 or (writer == 0 and self.large_wanted.is_set()):
            self.large_wanted.clear()
            return script.large
        return script.ordinary

    def _perform(self, transaction: Transaction, sql: list[str], script: Script, session: _Session) -> None:
        self.history.transactions[transaction.writer].append(transaction)
        for statement in sql:
            session.run(statement)
        if sql[-1] != "ROLLBACK":
            transaction.committed = True
            apply(script.rows, transaction.writes)

    def _settle(self, writer: int, script: Script, session: _Session) -> None:
        """Asks the database about a commit that got no answer, and about those that a failover took back."""
        transactions = self.history.transactions[writer]
        last_id = session.value(f"SELECT coalesce(max(id), 0) FROM {LEDGER} WHERE id % {ID_STEP} = {writer}")
        if transactions and transactions[-1].ledger_id is None:
            transactions[-1].committed = session.value(f"SELECT count(*) FROM {SCRATCH}") == 0
        for transaction in transactions:
            if (number := transaction.ledger_id) is not None and number >= last_id:
                transaction.committed = number == last_id
        script.rows = dict(self.history.first_rows)
        apply(script.rows, [write for each in transactions if each.committed for write in each.writes])
