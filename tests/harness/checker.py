"""Checks a pipeline's records against the final tables of a Bank. It shares nothing with tailrace.

The ledger gives every row's true history. The changes delivered for a row must be the last part of that
history, whole and in order, and its one read must show the row as it was at that place in the sequence.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from harness.sink import Record
from harness.source import Balances, Bank

_EXAMPLES_MAX = 10


class Fault(Enum):
    LOST = "lost"
    REPEATED = "repeated"
    OUT_OF_ORDER = "out of order"
    READ_TWICE = "read twice"
    TORN = "torn"
    DIFFERENT = "different from the table"


@dataclass
class Verdict:
    reads: int = 0
    changes: int = 0
    transactions: int = 0
    commits: int = 0  # Of changes, as far as their ends could be seen.
    rows: Counter[str] = field(default_factory=Counter)  # By table.
    faults: Counter[Fault] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)

    def add(self, fault: Fault, detail: str) -> None:
        self.faults[fault] += 1
        if self.faults[fault] <= _EXAMPLES_MAX:
            self.examples.append(f"{fault.value}: {detail}")


class _Event(NamedTuple):
    transaction: object  # None for a read.
    balance: int | None


class _Version(NamedTuple):
    entry: int  # The ledger's key.
    balance: int


# A stretch of one log with no known end of a commit inside it.
_Run = tuple[tuple[str, int], int]


def _digest(row: Any) -> int:
    return hash(repr(sorted(row.items())))


class _Checker:
    def __init__(self, bank: Bank) -> None:
        self.bank = bank
        self.verdict = Verdict()
        self.keys = {table.table: table.key for table in bank.balances} | {bank.ledger: bank.ledger_key}
        self.events: dict[str, dict[int, list[_Event]]] = {table: defaultdict(list) for table in self.keys}
        self.last_rows: dict[str, dict[int, int]] = {table: {} for table in self.keys}
        self.entry_of: dict[object, int] = {}
        self.tables_of: dict[object, set[str]] = defaultdict(set)
        self.runs_of: dict[object, set[_Run]] = defaultdict(set)

    def take(self, records: Iterable[Record]) -> None:
        balance_columns = {table.table: table.balance for table in self.bank.balances}
        for record in records:
            table, op, row = record.table, record.op, record.after
            if table not in self.keys or op not in ("r", "c" if table == self.bank.ledger else "u"):
                self.verdict.add(Fault.DIFFERENT, f"the workload never causes {op!r} on {record.topic}")
                continue
            key = row[self.keys[table]]
            if record.key != {self.keys[table]: key}:
                self.verdict.add(Fault.DIFFERENT, f"{table} {key} has the key {record.key}")
            transaction = None
            if op == "r":
                self.verdict.reads += 1
            else:
                self.verdict.changes += 1
                transaction = self.bank.transaction_of(record.event["source"])
                self.tables_of[transaction].add(table)
                self.runs_of[transaction].add((record.log, record.commit))
                if table == self.bank.ledger:
                    self.entry_of[transaction] = key
            self.events[table][key].append(_Event(transaction, row.get(balance_columns.get(table))))
            self.last_rows[table][key] = _digest(row)
        self.verdict.transactions = len(self.tables_of)

    def check_last_records_equal_tables(self) -> None:
        for table, key_column in self.keys.items():
            unmatched = self.last_rows[table]
            for row in self.bank.rows(table):
                self.verdict.rows[table] += 1
                key = row[key_column]
                if key not in unmatched:
                    self.verdict.add(Fault.LOST, f"{table} {key} has no record")
                elif unmatched.pop(key) != _digest(row):
                    self.verdict.add(Fault.DIFFERENT, f"the last record of {table} {key} is not {row}")
            for key in unmatched:
                self.verdict.add(Fault.DIFFERENT, f"{table} {key} has a record and no row")

    def check_nothing_comes_twice(self) -> None:
        for table, rows in self.events.items():
            for key, events in rows.items():
                if len(events) == 1:
                    continue
                for transaction, count in Counter(event.transaction for event in events).items():
                    if count > 1 and transaction is None:
                        self.verdict.add(Fault.READ_TWICE, f"{table} {key}")
                    elif count > 1:
                        self.verdict.add(Fault.REPEATED, f"{table} {key} in transaction {transaction}")
                if table == self.bank.ledger and events[-1].transaction and not events[0].transaction:
                    self.verdict.add(Fault.OUT_OF_ORDER, f"{table} {key} was read before it was created")

    def check_histories(self) -> None:
        ledger = sorted(self.bank.rows(self.bank.ledger), key=lambda row: row[self.bank.ledger_key])
        for table in self.bank.balances:
            histories: dict[int, list[_Version]] = defaultdict(list)
            for row in ledger:
                history = histories[row[table.key]]
                balance = (history[-1].balance if history else 0) + row[self.bank.amount]
                history.append(_Version(row[self.bank.ledger_key], balance))
            for key, history in histories.items():
                self._check_history(table, key, history)

    def _check_history(self, table: Balances, key: int, history: list[_Version]) -> None:
        name = f"{table.table} {key}"
        events = self.events[table.table].get(key, [])
        # Versions count from 1; 0 is the row before any change.
        version_of = {version.entry: i + 1 for i, version in enumerate(history)}
        balances = [0, *(version.balance for version in history)]
        delivered = {
            event.transaction: version_of.get(self.entry_of.get(event.transaction, -1))
            for event in events
            if event.transaction is not None
        }
        versions = set(filter(None, delivered.values()))
        first = min(versions, default=len(balances))
        for version in set(range(first, len(balances))) - versions:
            self.verdict.add(Fault.LOST, f"the change of {name} in entry {history[version - 1].entry}")

        current = first - 1
        for transaction, balance in events:
            if transaction is None:
                if balance != balances[current]:
                    fault = Fault.LOST if current < first else Fault.OUT_OF_ORDER
                    self.verdict.add(fault, f"{name} was read as {balance} where it was {balances[current]}")
            elif (changed_to := delivered[transaction]) is None:
                self.verdict.add(Fault.DIFFERENT, f"the ledger has no change of {name} in {transaction}")
            else:
                if changed_to < current:
                    self.verdict.add(
                        Fault.OUT_OF_ORDER, f"{name} went from version {current} to {changed_to}"
                    )
                if balance != balances[changed_to]:
                    self.verdict.add(Fault.DIFFERENT, f"{name} became {balance}, not {balances[changed_to]}")
                current = changed_to

    def check_transactions_are_whole(self) -> None:
        """Runs that share a source transaction must be one commit, which has one run at most in each log."""
        commit_of: dict[_Run, dict[tuple[str, int], int]] = {}
        for transaction, runs in self.runs_of.items():
            if missing := self.keys.keys() - self.tables_of[transaction]:
                self.verdict.add(Fault.LOST, f"transaction {transaction} lacks {', '.join(sorted(missing))}")
            joined = {member for run in runs for member in commit_of.get(run, dict([run])).items()}
            commit = dict(joined)
            if len(commit) < len(joined):
                self.verdict.add(Fault.TORN, f"transaction {transaction} spans commits: {sorted(runs)}")
            else:
                commit_of.update(dict.fromkeys(joined, commit))
        self.verdict.commits = len({id(commit) for commit in commit_of.values()})


def check(bank: Bank, records: Iterable[Record]) -> Verdict:
    """The workload must have ended, and the pipeline caught up."""
    checker = _Checker(bank)
    checker.take(records)
    checker.check_last_records_equal_tables()
    checker.check_nothing_comes_twice()
    checker.check_histories()
    checker.check_transactions_are_whole()
    return checker.verdict
