"""The checker passes a sound delivery, and finds each kind of fault put into one."""

import random
from dataclasses import replace

import pytest

from harness.checker import Fault, check
from harness.sink import Record
from harness.source import Balances, Bank

SNAPSHOT_AT, RESUMED_AT, TRANSACTIONS, PER_COMMIT = 10, 30, 60, 5


class ModelBank(Bank):
    """Plays a workload and a faultless pipeline, whose snapshot is interrupted and resumed later."""

    name = "model"
    balances = (Balances("account", "aid", "balance"), Balances("branch", "bid", "balance"))
    ledger, ledger_key, amount = "history", "hid", "delta"

    def __init__(self):
        rng = random.Random(1)
        self.keys = {"account": "aid", "branch": "bid", "history": "hid"}
        self.tables = {
            "account": {aid: {"aid": aid, "balance": 0, "filler": ""} for aid in range(1, 101)},
            "branch": {bid: {"bid": bid, "balance": 0} for bid in (1, 2)},
            "history": {},
        }
        self.records = []
        for hid in range(1, TRANSACTIONS + 1):
            entry = {"hid": hid, "aid": rng.randint(1, 8), "bid": hid % 2 + 1, "delta": rng.randint(1, 99)}
            self.tables["history"][hid] = entry
            self.tables["account"][entry["aid"]]["balance"] += entry["delta"]
            self.tables["branch"][entry["bid"]]["balance"] += entry["delta"]
            if hid > SNAPSHOT_AT:
                self.emit("u", "account", entry["aid"], hid)
                self.emit("u", "branch", entry["bid"], hid)
                self.emit("c", "history", hid, hid)
            for table in {SNAPSHOT_AT: ["account"], RESUMED_AT: ["branch", "history"]}.get(hid, []):
                for key in self.tables[table]:
                    self.emit("r", table, key, hid)

    def emit(self, op, table, key, hid):
        value = {"op": op, "after": dict(self.tables[table][key]), "source": {"tx": hid}}
        commit = (hid - 1) // PER_COMMIT
        self.records.append(Record(f"a.b.{table}", {self.keys[table]: key}, value, {}, (table, 0), commit))

    def load(self, transactions_per_s):
        raise NotImplementedError

    def rows(self, table):
        return iter(self.tables[table].values())

    def transaction_of(self, source):
        return source["tx"]

    def find(self, table, hid=None, read_key=None):
        """The index of a transaction's change to a table, or of a row's read."""
        for i, record in enumerate(self.records):
            if record.table != table or (record.op == "r") != (hid is None):
                continue
            if record.value["source"]["tx"] == hid or record.key[self.keys[table]] == read_key:
                return i
        raise LookupError

    def drop_transaction(self, hid):
        self.records = [r for r in self.records if r.op == "r" or r.value["source"]["tx"] != hid]

    def faults(self):
        return set(check(self, self.records).faults)


@pytest.fixture
def bank():
    return ModelBank()


def test_a_sound_delivery_passes(bank):
    verdict = check(bank, bank.records)
    assert not verdict.faults
    assert verdict.commits == 50 // PER_COMMIT
    assert (verdict.transactions, verdict.changes, verdict.reads) == (50, 150, 100 + 2 + RESUMED_AT)


@pytest.mark.parametrize("hid", [SNAPSHOT_AT + 1, RESUMED_AT - 5, 45, TRANSACTIONS])
def test_a_lost_transaction_is_found_even_if_a_later_read_covers_it(bank, hid):
    bank.drop_transaction(hid)
    assert Fault.LOST in bank.faults()


@pytest.mark.parametrize("table", ["account", "branch", "history"])
def test_one_lost_change_is_found(bank, table):
    del bank.records[bank.find(table, hid=20)]
    assert Fault.LOST in bank.faults()


def test_a_row_never_read_is_found(bank):
    del bank.records[bank.find("account", read_key=99)]
    assert bank.faults() == {Fault.LOST}


@pytest.mark.parametrize("table", ["account", "history"])
def test_a_repeated_change_is_found(bank, table):
    i = bank.find(table, hid=40)
    bank.records.insert(i, bank.records[i])
    assert bank.faults() == {Fault.REPEATED}


def test_a_row_read_twice_is_found(bank):
    bank.records.append(bank.records[bank.find("account", read_key=99)])
    assert bank.faults() == {Fault.READ_TWICE}


def test_swapped_changes_are_found(bank):
    i, j = bank.find("branch", hid=41), bank.find("branch", hid=43)
    bank.records[i], bank.records[j] = bank.records[j], bank.records[i]
    assert bank.faults() == {Fault.OUT_OF_ORDER}


def test_a_stale_read_after_a_change_is_found(bank):
    read = bank.records.pop(bank.find("branch", read_key=1))
    bank.records.insert(bank.find("branch", hid=40) + 1, read)
    assert bank.faults() == {Fault.OUT_OF_ORDER}


def test_a_read_ahead_of_the_stream_is_found(bank):
    bank.records.insert(0, bank.records.pop(bank.find("history", read_key=20)))
    assert bank.faults() == {Fault.OUT_OF_ORDER}


def test_a_transaction_torn_between_topics_is_found(bank):
    bank.records[bank.find("history", hid=45)].commit += 1
    assert bank.faults() == {Fault.TORN}


def test_a_transaction_torn_within_a_file_is_found(bank):
    def cut_before(cut):
        return [replace(r, log=("", 0), commit=int(i >= cut)) for i, r in enumerate(bank.records)]

    start = bank.find("account", hid=45)
    assert not check(bank, cut_before(start)).faults
    assert set(check(bank, cut_before(start + 1)).faults) == {Fault.TORN}


def test_an_altered_value_is_found(bank):
    bank.records[bank.find("account", read_key=99)].after["filler"] = "x"
    assert bank.faults() == {Fault.DIFFERENT}


def test_a_record_with_no_row_is_found(bank):
    del bank.tables["account"][99]
    assert bank.faults() == {Fault.DIFFERENT}
