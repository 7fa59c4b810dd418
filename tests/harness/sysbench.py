"""A bank like pgbench's, which sysbench drives with the script beside this file."""

import bisect
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.mysql_session import Session
from harness.process import Process
from harness.source import Balances, Bank, Database
from harness.system import HarnessError, Json, wait_until

_ROWS_PER_SCALE = {"accounts": 100_000, "tellers": 10, "branches": 1}


class Sysbench(Bank):
    name = "sysbench"
    balances = (
        Balances("accounts", "aid", "balance"),
        Balances("tellers", "tid", "balance"),
        Balances("branches", "bid", "balance"),
    )
    ledger = "history"
    ledger_key = "hid"
    amount = "delta"

    def __init__(self, database: Database, socket: Callable[[], Path], scale: int) -> None:
        """`socket` gives the server's, which a failover changes. The log of sysbench is written beside it."""
        if not shutil.which("sysbench"):
            raise HarnessError("found no sysbench; run scripts/setup --mariadb")
        self._database = database
        self._socket = socket
        self._scale = scale
        self._ends: dict[str, list[int]] = {}
        with Session(socket(), database.name) as session:
            session.execute("SET sql_log_bin = 0")  # Only a snapshot will read these rows.
            for table in self.balances:
                numbers = database.series(1, scale * _ROWS_PER_SCALE[table.table])
                session.execute(
                    f"CREATE TABLE {table.table} ({table.key} int PRIMARY KEY, balance int, filler char(84))",
                    f"INSERT INTO {table.table} SELECT n, 0, repeat('.', 84) FROM {numbers}",
                    f"ANALYZE TABLE {table.table}",
                )
            session.execute(
                """CREATE TABLE history (hid bigint AUTO_INCREMENT PRIMARY KEY,
                   aid int, tid int, bid int, delta int, mtime datetime(6))"""
            )

    @contextmanager
    def load(self, transactions_per_s: int) -> Iterator[None]:
        database = self._database
        login = [f"--mysql-socket={self._socket()}", "--mysql-user=root"]
        pace = ["--threads=4", "--time=0", f"--rate={transactions_per_s}", f"--scale={self._scale}"]
        script = Path(__file__).with_name("sysbench_bank.lua")
        sessions = f"""SELECT id FROM information_schema.processlist
                       WHERE db = '{database.name}' AND user = 'root'"""
        others = set(database.query(sessions))
        with Process(
            ["sysbench", script, "--db-driver=mysql", *login, f"--mysql-db={database.name}", *pace, "run"],
            self._socket().with_name("sysbench.log"),
        ) as process:
            process.wait_until(lambda: database.query("SELECT 1 FROM history LIMIT 1"), "a transaction")
            yield
            process.ensure_running()
        wait_until(lambda: set(database.query(sessions)) <= others, "sysbench's sessions to end")

    def rows(self, table: str) -> Iterator[Json]:
        columns = "*"
        if table == self.ledger:
            columns = "hid, aid, tid, bid, delta, timestampdiff(MICROSECOND, '1970-01-01', mtime) AS mtime"
        with Session(self._socket(), self._database.name) as session:
            yield from session.named_rows(f"SELECT {columns} FROM {table}")

    def transaction_of(self, source: Json) -> object:
        """The GTID. Without one, where the server's own listing of its log has the next commit."""
        if source["gtid"]:
            return source["gtid"]
        file, offset = source["file"], source["pos"]
        ends = self._ends.setdefault(file, [4])
        if offset >= ends[-1]:
            events = self._database.query(f"SHOW BINLOG EVENTS IN '{file}' FROM {ends[-1]}")
            ends += [end for _, _, kind, _, end, _ in events if kind == "Xid"]
        return file, ends[bisect.bisect_right(ends, offset)]
