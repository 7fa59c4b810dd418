"""Plays rounds of faults, and counts those that fired by the phase that they hit."""

import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from history import ACCOUNTS
from plan import Round
from rig import Rig
from stored import Phase
from trial import Trial, open_trial

_SNAPSHOT_ROWS_PER_S = 700  # For each worker.
_BACKFILL_ROWS_PER_S = 1200


@dataclass
class Tally:
    fired: Counter[tuple[str, Phase]] = field(default_factory=Counter)
    rounds: int = 0
    records: int = 0
    transactions: int = 0

    def by_phase(self, name: str | None = None) -> list[int]:
        counts = self.fired.items()
        return [
            sum(n for (kind, hit), n in counts if hit is phase and name in (None, kind)) for phase in Phase
        ]

    def table(self) -> str:
        rows: list[list[object]] = [["fault", *(phase.value for phase in Phase)]]
        rows += [[name, *self.by_phase(name)] for name in sorted({name for name, _ in self.fired})]
        rows.append(["all", *self.by_phase()])
        return "\n".join("{:<36}{:>10}{:>10}{:>10}".format(*row) for row in rows)


def play(rig: Rig, folder: Path, seed: int, plan: Round, tally: Tally) -> None:
    """Raises HarnessError if the records are wrong, or if the daemon exits or hangs when it should not."""
    round_seed = f"{seed}/{plan.number}"
    fired: Counter[tuple[str, Phase]] = Counter()
    with open_trial(rig, folder / f"round{plan.number}", round_seed, to_file=plan.sink == "file") as trial:
        trial.pipeline.configure(backfill={"rows_per_second": _BACKFILL_ROWS_PER_S})
        rig.limit_first_rows(_SNAPSHOT_ROWS_PER_S)
        for number, (phase, fault) in enumerate(plan.faults):
            _enter(trial, phase)
            trial.note(f"{fault.name}, meant for the {phase.value}")
            if hit := fault.inject(trial, random.Random(f"{round_seed}/fault/{number}")):
                fired[fault.name, hit] += 1
            trial.note(f"it hit the {hit.value}" if hit else "it did not fire")
        verdict = trial.conclude()
    tally.fired += fired
    tally.rounds += 1
    tally.records += verdict.records
    tally.transactions += verdict.transactions


def _enter(trial: Trial, phase: Phase) -> None:
    if phase is Phase.SNAPSHOT:
        return
    trial.finish_snapshot()
    if trial.stored.phase() is phase:
        return
    if phase is Phase.BACKFILL:
        trial.request_backfill(ACCOUNTS)
    trial.working_daemon()
    trial.wait_until(lambda: trial.stored.phase() is phase, f"the {phase.value}")
