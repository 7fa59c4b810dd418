"""pgbench's built-in workload, with a primary key added to its history."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from psycopg.rows import dict_row

from harness.postgres_login import log_in
from harness.process import Process
from harness.source import Balances, Bank, Database
from harness.system import Json, wait_until


class Pgbench(Bank):
    name = "pgbench"
    balances = (
        Balances("pgbench_accounts", "aid", "abalance"),
        Balances("pgbench_tellers", "tid", "tbalance"),
        Balances("pgbench_branches", "bid", "bbalance"),
    )
    ledger = "pgbench_history"
    ledger_key = "hid"
    amount = "delta"

    def __init__(self, database: Database, program: Path, log: Path, scale: int) -> None:
        self._database = database
        self._program = program
        self._log = log
        with self._pgbench("--initialize", "--quiet", f"--scale={scale}") as process:
            process.succeed(timeout_s=600)
        database.execute("ALTER TABLE pgbench_history ADD hid bigserial PRIMARY KEY")

    @contextmanager
    def load(self, transactions_per_s: int) -> Iterator[None]:
        options = ["--no-vacuum", "--client=4", "--time=86400"]
        if transactions_per_s:
            options.append(f"--rate={transactions_per_s}")
        with self._pgbench(*options) as process:
            process.wait_until(lambda: self._database.query(f"TABLE {self.ledger} LIMIT 1"), "a transaction")
            yield
            process.ensure_running()
        sessions = "SELECT FROM pg_stat_activity WHERE application_name = 'pgbench'"
        wait_until(lambda: not self._database.query(sessions), "pgbench's sessions to end")

    def rows(self, table: str) -> Iterator[Json]:
        columns = "*"
        if table == self.ledger:
            mtime_us = "extract(epoch FROM date_trunc('second', mtime))::bigint * 1000000"
            mtime_us += " + to_char(mtime, 'US')::int"
            columns = f"tid, bid, aid, delta, {mtime_us} AS mtime, filler, hid"
        source = self._database.settings()
        with log_in(source["port"], source["database"], source["user"]) as connection:
            yield from connection.cursor(row_factory=dict_row).execute(f"SELECT {columns} FROM {table}")

    def transaction_of(self, source: Json) -> object:
        return source["txId"]

    def _pgbench(self, *options: str) -> Process:
        source = self._database.settings()
        login = [f"--host={source['host']}", f"--port={source['port']}", f"--username={source['user']}"]
        return Process(
            [self._program, *login, *options, source["database"]],
            self._log,
            env={"PGPASSWORD": source["password"]},
        )
