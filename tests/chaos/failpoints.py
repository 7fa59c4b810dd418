"""A fault for each action at each failpoint. The list comes from the source, so that none is forgotten."""

import random
import re
import signal
import time
from collections.abc import Iterator
from functools import partial

from faults import BROKER, FILE, Fault, replace_frozen
from harness.pipeline import Tailrace
from harness.system import ROOT, wait_until
from history import DOCUMENTS
from stored import Phase
from trial import PATIENCE_S, Trial

_ACTIONS = ("kill", "freeze", "outage")

# By the beginnings of their names.
_FILE_ONLY = ("file.",)
_OF_BROKERS = ("kafka.", "redis.", "nats.")
_BROKER_ONLY = (*_OF_BROKERS, "truncate.", "backfill.", "request.")
# No round rotates its file, has a large state or tears a batch.
# See test_file_rotation.py and test_nats_commits.py.
TESTED_ELSEWHERE = ("rotation.", "nats.piece-stored", "nats.torn-record-erased")
_IN_SNAPSHOT = ("snapshot.", "postgres.slot-made")
_AFTER_SNAPSHOT = ("stream.", "truncate.", "request.")
_IN_EVERY_COMMIT = ("file.", *_OF_BROKERS)
_FREQUENT = (
    "commit.",
    *_IN_EVERY_COMMIT,
    "stream.acknowledged",
    "backfill.",
    "attach.",
    "snapshot.chunk-read",
)


def names_in_source(macro: str = "TAILRACE_FAILPOINT") -> list[str]:
    files = [file for folder in ("src", "connectors") for file in (ROOT / folder).rglob("*.cpp")]
    return sorted({name for file in files for name in re.findall(rf'{macro}\("(.+?)"\)', file.read_text())})


def failpoint_faults(source: str, broker: str = "kafka") -> Iterator[Fault]:
    for name in names_in_source():
        if name.startswith((*TESTED_ELSEWHERE, "mysql." if source.startswith("postgres") else "postgres.")):
            continue
        if name.startswith(_OF_BROKERS) and not name.startswith(broker):
            continue
        sinks = (
            FILE
            if name.startswith(_FILE_ONLY)
            else BROKER
            if name.startswith(_BROKER_ONLY)
            else BROKER | FILE
        )
        phases = set(Phase)
        if name.startswith(_IN_SNAPSHOT):
            phases = {Phase.SNAPSHOT}
        elif name.startswith(_AFTER_SNAPSHOT):
            phases.remove(Phase.SNAPSHOT)
        elif name.startswith("backfill."):
            phases = {Phase.BACKFILL}
        for action in _ACTIONS:
            yield Fault(f"{name} {action}", partial(_inject, name, action), 1, sinks, frozenset(phases))


def _inject(name: str, action: str, trial: Trial, rng: random.Random) -> Phase | None:
    trial.kill()
    visit = rng.randint(1, 2 if name.startswith("attach.") else 5) if name.startswith(_FREQUENT) else 1
    if name.startswith("attach.") and trial.pipeline.settings["source"]["type"] == "mysql":
        visit = 1
    if action == "outage" and name.startswith(_IN_EVERY_COMMIT):
        visit += 2  # Past the commits that come before the first connection, where an outage is fatal.
    daemon = trial.start(failpoints=f"{name} {action} {visit}")
    _provoke(name, trial)
    phase = _wait_for_firing(name, f"failpoint {name}: {action}", trial, daemon)
    if phase is None:
        return None
    if action == "kill":
        _expect_exit(trial, daemon, -signal.SIGKILL)
    elif action == "outage" and name.startswith("claim."):
        _expect_exit(trial, daemon, 1)  # It has yet to reach the database, so it takes this for a typo.
    else:
        if action == "freeze":
            _thaw(name, trial, daemon, rng)
        trial.wait_for_progress()
    return phase


def _provoke(name: str, trial: Trial) -> None:
    if name.startswith("truncate."):
        trial.workload.truncate_wanted.set()
    elif name == "stream.inside-transaction":
        trial.workload.large_wanted.set()
    elif name == "request.received":
        trial.request_backfill(DOCUMENTS)
    elif name == "snapshot.last-chunk":
        trial.rig.limit_first_rows(None)


def _wait_for_firing(name: str, line: str, trial: Trial, daemon: Tailrace) -> Phase | None:
    """None if the phase that has this failpoint ends first."""
    needed = (
        Phase.SNAPSHOT if name.startswith(_IN_SNAPSHOT) else Phase.BACKFILL if "backfill." in name else None
    )
    phase = trial.stored.phase()

    def is_settled() -> bool:
        nonlocal phase
        running, latest = daemon.running, trial.stored.phase()
        if line in daemon.log:
            return True
        if not running:
            daemon.ensure_running()
        phase = latest
        return needed not in (None, phase)

    wait_until(is_settled, f"{line!r} in the log", PATIENCE_S)
    if line not in daemon.log:
        daemon.kill()
        trial.daemon = None
        return None
    return phase


def _expect_exit(trial: Trial, daemon: Tailrace, code: int) -> None:
    if (actual := daemon.wait(PATIENCE_S)) != code:
        raise daemon.failure(f"exited with {actual}, and not {code}")
    trial.daemon = None


def _thaw(name: str, trial: Trial, daemon: Tailrace, rng: random.Random) -> None:
    trial.wait_until(lambda: daemon.frozen, "the daemon to freeze")
    if trial.pipeline.settings["sink"]["type"] != "file" and rng.random() < 0.7:
        # The first commits of a start come before the daemon counts itself the owner.
        replace_frozen(trial, daemon, may_win=name.startswith(("claim.", *_OF_BROKERS)))
    else:
        time.sleep(rng.uniform(0.1, 1))  # How long the freeze lasts.
        daemon.send(signal.SIGCONT)
