"""Each kind of violation is put into a sound delivery, and the checker must name it."""

from dataclasses import replace

import pytest

from harness.sink import Record
from history import ACCOUNTS, DOCUMENTS, LEDGER, SCRATCH, History, Row, Transaction, Write
from history_checker import PLACEHOLDER, Violation, check_records

IDLE, BUSY, MOVED = (ACCOUNTS, 3), (ACCOUNTS, 4), (ACCOUNTS, 8)
DOCUMENT, NOTE = (DOCUMENTS, 4), (SCRATCH, 4)


def row(stamp, word="body"):
    return Row(stamp, word, 1)


def transaction(ledger, *writes, committed=True, **more):
    writes = [*(Write(*write) for write in writes), Write((LEDGER, ledger), row(ledger))]
    return Transaction(0, writes, committed=committed, **more)


def record(op, key, stamp=None, *, old=None, commit=0, body="body", snapshot="true"):
    table, number = key
    after = None if stamp is None else {"id": number, "stamp": stamp, "body": body}
    value = {"op": op, "after": after, "before": {"stamp": old}, "source": {"snapshot": snapshot}}
    return Record(
        topic=f"shop.public.{table}",
        key=None if table == LEDGER or op == "t" else {"id": number},
        value=None if op == "tombstone" else value,
        log=(table, 0),
        commit=commit,
    )


@pytest.fixture
def history():
    transactions = [
        transaction(19, (BUSY, row(10)), (DOCUMENT, row(11)), (NOTE, row(12))),  # Before the snapshot.
        transaction(29, (BUSY, row(20)), (BUSY, row(21)), undone=[Write(BUSY, row(22))]),
        transaction(39, (BUSY, row(30)), (IDLE, None), committed=False),
        transaction(49, (BUSY, None), (MOVED, row(40)), (DOCUMENT, row(41))),
        transaction(59, (NOTE, None, True), (NOTE, row(50)), (DOCUMENT, row(51, "new")), truncates=True),
    ]
    return History({IDLE: row(0), BUSY: row(0)}, [transactions])


@pytest.fixture
def rows():
    stamps = {IDLE: 0, MOVED: 40, NOTE: 50} | {(LEDGER, n): n for n in (19, 29, 49, 59)}
    return {key: (stamp, "body") for key, stamp in stamps.items()} | {DOCUMENT: (51, "new")}


@pytest.fixture
def records():
    return {
        "idle": record("r", IDLE, 0),
        "read": record("r", BUSY, 10),
        "document": record("r", DOCUMENT, 11),
        "note": record("r", NOTE, 12),
        "ledger 19": record("r", (LEDGER, 19), 19),
        "first": record("u", BUSY, 20, old=10, commit=1),
        "second": record("u", BUSY, 21, old=20, commit=1),
        "ledger 29": record("c", (LEDGER, 29), 29, commit=1),
        "delete": record("d", BUSY, old=21, commit=2),
        "tombstone": record("tombstone", BUSY, commit=2),
        "moved": record("c", MOVED, 40, commit=2),
        "stamped": record("u", DOCUMENT, 41, commit=2),
        "ledger 49": record("c", (LEDGER, 49), 49, commit=2),
        "swept": record("d", NOTE, commit=3),
        "swept tombstone": record("tombstone", NOTE, commit=3),
        "new note": record("c", NOTE, 50, commit=4),
        "rewritten": record("u", DOCUMENT, 51, commit=4, body="new"),
        "ledger 59": record("c", (LEDGER, 59), 59, commit=4),
    }


@pytest.fixture
def found(history, records, rows):
    """The violations, once these records are put in before the named one, and those are left out."""

    def violations(*extra, before=None, without=()):
        delivery = []
        for name, each in records.items():
            delivery += [*(extra if name == before else ()), *(() if name in without else [each])]
        return set(check_records(history, [*delivery, *(() if before else extra)], rows).violations)

    return violations


def test_a_sound_delivery_passes(found):
    assert found() == set()


@pytest.mark.parametrize("name", ["first", "second", "tombstone", "stamped", "swept tombstone"])
def test_a_missing_record_is_lost_though_the_end_is_right(found, name):
    assert found(without=[name]) == {Violation.LOST}


def test_a_whole_transaction_is_lost(found):
    assert Violation.LOST in found(without=["delete", "tombstone", "moved", "stamped", "ledger 49"])


def test_a_row_that_the_snapshot_missed_is_lost(found):
    assert found(without=["idle"]) == {Violation.LOST, Violation.FINAL_STATE}


def test_a_gap_between_snapshot_and_stream_shows(found):
    assert Violation.REORDERED in found(without=["first", "second", "ledger 29"])


def test_a_truncate_must_delete_just_the_keys_that_the_topic_has(found):
    assert found(without=["swept", "swept tombstone"]) == {Violation.LOST}
    assert found(without=["note", "swept", "swept tombstone"]) == set()


def test_a_truncate_may_come_as_its_event(found):
    event = record("t", NOTE, commit=3)
    assert found(event, before="new note", without=["swept", "swept tombstone"]) == set()


@pytest.mark.parametrize(
    ("names", "before"),
    [
        (["first", "second"], "delete"),
        (["delete", "tombstone"], "moved"),
        (["tombstone"], "moved"),
        (["idle"], "first"),
        (["ledger 19"], "first"),
        (["ledger 59"], None),
    ],
)
def test_a_record_that_comes_twice_is_repeated(found, records, names, before):
    assert found(*(records[name] for name in names), before=before) == {Violation.REPEATED}


def test_a_table_with_no_key_may_be_read_again_after_a_truncate_event(found):
    reads = [record("r", (LEDGER, n), n) for n in (19, 29)]
    assert found(record("t", (LEDGER, 0)), *reads, before="delete") == set()
    assert Violation.LOST in found(record("t", (LEDGER, 0)), reads[0], before="delete")


def test_a_backfill_must_read_an_idle_row_once(found, history):
    history.backfills[ACCOUNTS] = 1
    read = record("r", IDLE, 0, snapshot="incremental")
    assert (found(), found(read), found(read, read)) == ({Violation.LOST}, set(), {Violation.REPEATED})


def test_swapped_changes_of_a_key_are_reordered(found, records):
    assert found(records["second"], before="first", without=["second"]) == {Violation.REORDERED}


def test_swapped_transactions_are_reordered_though_they_share_no_key(found, records):
    assert found(records["ledger 49"], before="ledger 29", without=["ledger 49"]) == {Violation.REORDERED}


def test_a_stale_backfill_is_reordered(found, history):
    history.backfills[DOCUMENTS] = 1
    stale = record("r", DOCUMENT, 11, snapshot="incremental")
    assert found(stale, before="rewritten") == {Violation.REORDERED}


def test_a_commit_inside_a_transaction_tears_it(found, records):
    records["second"] = replace(records["second"], commit=2)
    assert found() == {Violation.TORN}


@pytest.mark.parametrize("stamp", [22, 30], ids=["to a savepoint", "whole"])
def test_a_write_that_was_rolled_back_shows(found, stamp):
    assert found(record("u", BUSY, stamp, old=21), before="delete") == {Violation.ROLLED_BACK}


def test_a_delete_that_was_rolled_back_shows(found):
    assert Violation.ROLLED_BACK in found(record("d", IDLE, old=0), record("tombstone", IDLE))


@pytest.mark.parametrize(
    "wrong",
    [
        record("u", BUSY, 20, old=10, commit=1, body="other"),
        record("u", BUSY, 20, old=9, commit=1),
        record("c", BUSY, 20, old=10, commit=1),
    ],
)
def test_a_change_must_show_what_was_written(found, records, wrong):
    records["first"] = wrong
    assert found() == {Violation.WRONG}


def test_only_a_value_that_was_read_back_may_be_newer(found, records):
    records["stamped"] = record("u", DOCUMENT, 41, commit=2, body="new")
    assert found() == {Violation.WRONG}
    records["stamped"].headers["__tailrace.reread"] = ["body"]
    assert found() == set()


def test_a_placeholder_needs_a_row_that_went(found, records):
    records["stamped"] = record("u", DOCUMENT, 41, commit=2, body=PLACEHOLDER)
    assert found() == {Violation.WRONG}


@pytest.mark.parametrize("change", [{MOVED: (40, "other")}, {MOVED: None}])
def test_the_records_must_end_as_the_tables_do(found, rows, change):
    rows |= change
    assert found() == {Violation.FINAL_STATE}
