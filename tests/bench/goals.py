"""What each line should reach, beside what it did."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from lines import FEW_TABLES, TENFOLD_TABLES, TRUNCATE, VERIFY
from report import Figures, markdown, number
from round_trips import EACH_TABLE, SPREAD
from trials import PRODUCER_ALONE, SOURCE_ALONE, SOURCE_IN_PARALLEL

OURS, THEIRS = "tailrace", "Debezium"


@dataclass(frozen=True)
class Goal:
    """The limit is on the ratio of tailrace's median to the baseline's, or on the median if there is none."""

    line: str
    measure: str
    limit: float
    baseline: str = ""  # Another contender, or another of tailrace's measures.
    mysql_only: bool = False

    @property
    def is_floor(self) -> bool:
        return self.measure.endswith("rows/s")


_RATES = ("snapshot, rows/s", "stream, rows/s")

GOALS = (
    Goal("latency", "latency p50, ms", 0.6, THEIRS),
    Goal("latency", "latency p99, ms", 0.5, THEIRS),
    Goal("latency", "while timed, % of a core", 100 / 6),
    Goal("narrow", "snapshot, rows/s", 7, THEIRS),
    Goal("narrow", "stream, rows/s", 6.5, THEIRS, mysql_only=True),
    Goal("narrow", "stream, rows/s", 0.95, PRODUCER_ALONE, mysql_only=True),
    *(Goal("narrow", f"{phase}, CPU s a million rows", 0.08, THEIRS) for phase in ("snapshot", "stream")),
    *(Goal("narrow", f"{phase}, peak MiB", 64) for phase in ("snapshot", "stream")),
    Goal("10-kB-json", "snapshot, rows/s", 3, THEIRS),
    Goal("10-kB-json", "snapshot, rows/s", 0.9, SOURCE_IN_PARALLEL),
    Goal("10-kB-json", "stream, rows/s", 3, THEIRS),
    Goal("10-kB-json", "stream, rows/s", 0.9, SOURCE_ALONE),
    *(Goal("2000-tables", rate, 5, THEIRS) for rate in _RATES),
    Goal("first-start", f"CPU s, {TENFOLD_TABLES}", 10, f"CPU s, {FEW_TABLES}"),
    *(Goal("far-tables", measure, 2) for measure in EACH_TABLE),
    Goal("far-large-values", SPREAD, 5),
    Goal("truncate", TRUNCATE, 30),
    Goal("verify", VERIFY, 20),
)


def judge(by_line: dict[str, Figures], *, is_mysql: bool) -> Iterator[tuple[Goal, float, bool]]:
    """Each goal that has its figures, with what was reached and whether that meets it."""
    for goal in GOALS:
        figures = by_line.get(goal.line, {})
        runs = figures.get(goal.measure, {})
        baseline = (
            (runs.get(goal.baseline) or figures.get(goal.baseline, {}).get(OURS)) if goal.baseline else [1]
        )
        if runs.get(OURS) and baseline and (is_mysql or not goal.mysql_only):
            reached = statistics.median(runs[OURS]) / statistics.median(baseline)
            yield goal, reached, reached >= goal.limit if goal.is_floor else reached <= goal.limit


def summary(title: str, by_line: dict[str, Figures], *, is_mysql: bool) -> str:
    rows = [[title, "measure", "as a ratio to", "reached", "goal", ""]]
    for goal, reached, is_met in judge(by_line, is_mysql=is_mysql):
        bound = f"at {'least' if goal.is_floor else 'most'} {number(goal.limit)}"
        rows.append(
            [goal.line, goal.measure, goal.baseline, number(reached), bound, "met" if is_met else "MISSED"]
        )
    return markdown(rows) if rows[1:] else ""
