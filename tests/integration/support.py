"""Steps and assertions that several tests share."""

import signal
import time
from dataclasses import dataclass


def changes(records):
    """Each record's operation and new row."""
    return [(record.op, record.after) for record in records]


def ids(records):
    """Each record's operation and `id` key."""
    return [(record.op, record.key["id"]) for record in records]


def assert_each_once(records, op, count):
    """The records are this operation on the ids from 1 to `count`, in any order."""
    seen = bytearray(count + 1)
    for record in records:
        assert record.op == op
        assert not seen[record.key["id"]], f"{record.key} came twice"
        seen[record.key["id"]] = 1
    assert sum(seen[1:]) == count


def assert_refused(process, *words, code=1):
    """The process exits with this code, and its message has all of the words."""
    assert process.wait() == code, process.log
    for word in words:
        assert word in process.log


def freeze_after_a_commit(pipeline, records=10):
    """Starts the daemon, and leaves it stopped by SIGSTOP soon after it has committed some more records.

    It runs in short slices until then, so that on no machine does it get far between two looks.
    """
    mark = pipeline.sink.mark()
    daemon = pipeline.start()

    def after_a_slice(probe):
        daemon.send(signal.SIGCONT)
        time.sleep(0.003)  # The length of a slice.
        daemon.send(signal.SIGSTOP)
        return probe()

    def reading():
        return daemon.streaming or "snapshot: reading" in daemon.log

    def committed():
        return pipeline.sink.committed_since(mark) >= records

    daemon.wait_until(lambda: after_a_slice(reading), "reading to begin", interval_s=0)
    daemon.wait_until(lambda: after_a_slice(committed), "a commit", interval_s=0.03)
    return daemon


def interrupt_snapshot(pipeline):
    """Lets a snapshot commit a few more chunks, though never all of them, and kills the daemon.

    An outage at the sixth chunk makes the daemon commit what it has read. It is killed as it begins again.
    """
    mark = pipeline.sink.mark()
    daemon = pipeline.start_armed("snapshot.chunk-read outage 6\nsnapshot.opened kill 2")
    assert daemon.wait() == -signal.SIGKILL, daemon.log
    assert pipeline.sink.committed_since(mark) > 0


def crash_inside_a_transaction(pipeline, rows):
    """Kills the daemon twice within the one transaction that is waiting, then lets it finish."""
    pipeline.configure(sink={"properties": {"transaction.timeout.ms": 1000}})
    for _ in range(2):
        freeze_after_a_commit(pipeline).crash()
        assert 0 < len(pipeline.sink.records(settled=False)) < rows
    pipeline.configure(sink={"properties": None}).catch_up()


@dataclass
class Finding:
    level: str
    text: str
    fix: str = ""


def check(pipeline):
    """The findings of `tailrace check`. Its exit code must follow from them, and each fault have a fix."""
    process = pipeline.command("check")
    code = process.wait()
    findings = []
    for line in process.stdout.splitlines():
        level, _, text = line.partition(" ")
        if level in ("ok", "warning", "problem"):
            findings.append(Finding(level, text.strip()))
        elif line.strip().startswith("fix:"):
            findings[-1].fix = line.strip().removeprefix("fix:").strip()
    assert findings, process.log
    assert all(finding.fix for finding in findings if finding.level != "ok")
    assert code == any(finding.level == "problem" for finding in findings)
    return findings


def finding_about(pipeline, level, word):
    """The one finding of this level that has the word."""
    findings = check(pipeline)
    matches = [f for f in findings if f.level == level and word.lower() in f"{f.text} {f.fix}".lower()]
    assert len(matches) == 1, findings
    return matches[0]


def faults(pipeline):
    return [finding for finding in check(pipeline) if finding.level != "ok"]
