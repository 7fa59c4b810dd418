"""Checks a pipeline's records against the workload's history. It shares nothing with tailrace.

From some transaction of each writer on, every committed write must come as a change, once and in order. A
read must show the row as the changes before it left it. What the records leave must be the tables.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from harness.sink import Record
from history import ACCOUNTS, LEDGER, History, Key, Row

PLACEHOLDER = "__debezium_unavailable_value"
_EXAMPLES_MAX = 5

Rows = Mapping[Key, tuple[int, str]]  # Stamps and bodies.


class Violation(Enum):
    LOST = "lost"
    REPEATED = "repeated"
    REORDERED = "reordered"
    TORN = "torn"
    ROLLED_BACK = "rolled back"
    WRONG = "wrong content"
    FINAL_STATE = "final state"


@dataclass
class Verdict:
    records: int = 0
    transactions: int = 0  # Committed ones that had to come as changes.
    violations: Counter[Violation] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)

    def add(self, violation: Violation, subject: object, detail: str) -> None:
        self.violations[violation] += 1
        if self.violations[violation] <= _EXAMPLES_MAX:
            self.examples.append(f"{violation.value}: {subject} {detail}")


class _Event(NamedTuple):
    op: str
    stamp: int | None
    body_hash: int | None  # None for the placeholder.
    old_stamp: int | None
    reread: bool
    backfilled: bool
    log: tuple[str, int]
    commit: int
    place: int


class _Version(NamedTuple):
    row: Row | None
    writer: int = -1
    transaction: int = -1  # Its place among the writer's.
    by_truncate: bool = False


def check_records(history: History, records: Iterable[Record], rows: Rows) -> Verdict:
    return _Checker(history, records).check_records(rows)


class _Checker:
    def __init__(self, history: History, records: Iterable[Record]) -> None:
        self._history = history
        self._verdict = Verdict()
        self._versions: dict[Key, list[_Version]] = defaultdict(lambda: [_Version(None)])
        self._versions.update({key: [_Version(row)] for key, row in history.first_rows.items()})
        self._undone: set[tuple[Key, int | None]] = set()
        self._events: dict[Key, list[_Event]] = defaultdict(list)
        self._changes: list[tuple[_Event, _Version]] = []
        self._read_history()
        self._read_records(records)
        self._starts = self._find_starts()

    def check_records(self, rows: Rows) -> Verdict:
        for key in sorted(self._versions.keys() | self._events.keys() | rows.keys()):
            last = self._follow(key)
            self._count_reads(key)
            row = rows.get(key)
            if row and not last:
                self._verdict.add(Violation.LOST, key, "is in the table, and the records leave no such row")
            if (last and (last.stamp, last.body_hash)) != (row and (row[0], hash(row[1]))):
                self._verdict.add(
                    Violation.FINAL_STATE, key, f"has stamp {row and row[0]}, and ends as {last}"
                )
        self._check_transactions()
        return self._verdict

    def _read_history(self) -> None:
        for writer, transactions in enumerate(self._history.transactions):
            for number, transaction in enumerate(transactions):
                undone = transaction.undone + ([] if transaction.committed else transaction.writes)
                self._undone.update((key, row.stamp if row else None) for key, row, _ in undone)
                for key, row, by_truncate in transaction.writes if transaction.committed else ():
                    self._versions[key].append(_Version(row, writer, number, by_truncate))

    def _read_records(self, records: Iterable[Record]) -> None:
        for place, record in enumerate(records):
            self._verdict.records += 1
            envelope, after = record.value or {}, record.after or {}
            event = _Event(
                op=record.op,
                stamp=after.get("stamp"),
                body_hash=None if after.get("body") == PLACEHOLDER else hash(after.get("body")),
                old_stamp=(envelope.get("before") or {}).get("stamp"),
                reread="__tailrace.reread" in record.headers,
                backfilled=record.op == "r" and envelope["source"]["snapshot"] == "incremental",
                log=record.log,
                commit=record.commit,
                place=place,
            )
            if record.op == "t":
                for key, events in self._events.items():
                    if key[0] == record.table and events[-1].op in ("r", "c", "u"):
                        events.append(event)
                continue
            key = (record.table, (record.key or after)["id"])
            if after and after["id"] != key[1]:
                self._verdict.add(Violation.WRONG, key, f"holds the row {after['id']}")
            self._events[key].append(event)

    def _find_starts(self) -> list[int]:
        """Each writer's first transaction that the snapshot does not cover."""
        starts = [len(transactions) for transactions in self._history.transactions]
        for key, events in self._events.items():
            stamps = {event.stamp for event in events if event.op in ("c", "u")}
            for version in self._versions[key][1:]:
                if version.row and version.row.stamp in stamps:
                    starts[version.writer] = min(starts[version.writer], version.transaction)
        for writer, transactions in enumerate(self._history.transactions):
            # A TRUNCATE by itself leaves no stamp to go by.
            while starts[writer] and (earlier := transactions[starts[writer] - 1]):
                if earlier.committed and earlier.ledger_id is not None:
                    break
                starts[writer] -= 1
            self._verdict.transactions += sum(each.committed for each in transactions[starts[writer] :])
        return starts

    def _follow(self, key: Key) -> _Event | None:
        """Walks the key's events along its versions. Returns the event that holds its row at the end."""
        versions, events = self._versions[key], self._events.get(key, [])
        at = sum(version.transaction < self._starts[version.writer] for version in versions[1:])
        due = set(range(at + 1, len(versions)))
        if due and versions[at + 1].by_truncate and not (events and events[0].op == "r"):
            due.remove(at + 1)  # A truncate deletes only the keys that the topic has.
        last = None
        for event in self._without_tombstones(key, events):
            if event.op == "t" and key[0] == LEDGER:
                last = None  # It is read again.
                continue
            if last and key[0] == LEDGER and event.op == "r":
                self._verdict.add(Violation.REPEATED, key, "came twice in a table with no key")
            last = None if event.stamp is None else event
            if (found := self._identify(key, event, at, due)) is None:
                continue
            self._compare(key, event, found)
            if event.op == "r":
                if found != at:
                    self._verdict.add(Violation.REORDERED, key, f"was read as version {found}, after {at}")
            elif found not in due:
                self._verdict.add(Violation.REPEATED, key, f"got version {found} again: {event}")
            else:
                if found < at:
                    self._verdict.add(Violation.REORDERED, key, f"got version {found} after {at}")
                due.remove(found)
                at = max(at, found)
                self._changes.append((event, versions[found]))
        for missing in sorted(due):
            self._verdict.add(Violation.LOST, key, f"never got {versions[missing]}")
        return last

    def _without_tombstones(self, key: Key, events: list[_Event]) -> Iterator[_Event]:
        ops = [None, *(event.op for event in events), None]
        for earlier, event, later in zip(ops, events, ops[2:], strict=False):
            if event.op == "d" and later != "tombstone":
                self._verdict.add(Violation.LOST, key, "has a delete with no tombstone")
            if event.op != "tombstone":
                yield event
            elif earlier != "d":
                self._verdict.add(Violation.REPEATED, key, "has a tombstone with no delete")

    def _identify(self, key: Key, event: _Event, at: int, due: set[int]) -> int | None:
        """Which version the event shows. A delete has no stamp: it is the nearest one that is due."""
        versions = self._versions[key]
        for number in (*range(at, len(versions)), *range(at - 1, 0, -1), 0):
            row = versions[number].row
            if (row.stamp == event.stamp) if row else (event.stamp is None and number in due):
                return number
        if event.stamp is None and at > 0 and versions[at].row is None:
            self._verdict.add(Violation.REPEATED, key, "was deleted again")
        elif (key, event.stamp) in self._undone:
            self._verdict.add(Violation.ROLLED_BACK, key, f"got {event}")
        else:
            self._verdict.add(Violation.WRONG, key, f"got {event}, which nobody wrote")
        return None

    def _compare(self, key: Key, event: _Event, number: int) -> None:
        versions = self._versions[key]
        old, new = versions[number - 1].row, versions[number]
        if event.op != "r":
            ops = ["u" if old else "c"] if new.row else ["d", "t"] if new.by_truncate else ["d"]
            if event.op not in ops or (
                key[0] == ACCOUNTS and event.old_stamp != (old.stamp if old else None)
            ):
                self._verdict.add(Violation.WRONG, key, f"had {old}, and got {event}")
        if not new.row:
            return
        # A value that was read back may be a later one, or be gone.
        if event.body_hash is None:
            fits = event.op != "r" and any(later.row is None for later in versions[number:])
        else:
            candidates = versions[number : None if event.reread else number + 1]
            fits = any(each.row and hash(each.row.body) == event.body_hash for each in candidates)
        if not fits:
            self._verdict.add(Violation.WRONG, key, f"has another body than {new.row}")

    def _count_reads(self, key: Key) -> None:
        if key[0] == LEDGER:
            return
        reads = [event for event in self._events.get(key, []) if event.op == "r"]
        wanted = 1 + self._history.backfills[key[0]]
        if len(reads) > wanted or sum(not read.backfilled for read in reads) > 1:
            self._verdict.add(Violation.REPEATED, key, f"was read {len(reads)} times")
        if len(reads) < wanted and key in self._history.first_rows and len(self._versions[key]) == 1:
            self._verdict.add(Violation.LOST, key, f"was read {len(reads)} times, and not {wanted}")

    def _check_transactions(self) -> None:
        latest: dict[tuple[tuple[str, int], int], tuple[int, int]] = {}
        for event, (_, writer, number, _) in sorted(self._changes, key=lambda change: change[0].place):
            earlier, commit = latest.get((event.log, writer), (-1, 0))
            latest[event.log, writer] = (number, event.commit)
            subject = f"transaction {number} of writer {writer}"
            if number < earlier:
                self._verdict.add(Violation.REORDERED, subject, f"follows {earlier} in {event.log}")
            may_split = self._history.transactions[writer][number].truncates
            if number == earlier and commit != event.commit and not may_split:
                self._verdict.add(Violation.TORN, subject, f"spans two commits in {event.log}")
