"""Shows how tailrace's time and memory grow at ten times the rows, the tables and the partitions.

docs/performance.md gives the method. The exit code is 1 if a median grows faster than the work.
"""

import argparse
import statistics
import sys
from collections.abc import Iterator
from contextlib import ExitStack

import trials
from harness.kafka import kafka_broker
from harness.sources import source_server
from harness.system import HarnessError, unwind_on_signals
from lines import Stage, warm_up
from report import Figures, collect, table
from tools import TailraceTool
from trials import Figure
from workloads import ManyTables, Narrow, Partitioned, Workload

TENFOLD, BASE = "ten times the work", "base"
FACTOR = 10
RATIO_MAX = 12  # The rest is for noise.

# Each with the scale of its base.
AXES: dict[str, tuple[type[Workload], float]] = {
    "rows": (Narrow, 0.1),
    "tables": (ManyTables, 0.1),
    "partitions": (Partitioned, 0.4),
}


def totals(rows: int, figures: Iterator[Figure]) -> Iterator[tuple[str, float]]:
    """Turns figures for each row into those for all."""
    for what, _, figure in figures:
        phase, _, unit = what.partition(", ")
        if unit == "rows/s":
            yield f"{phase}, s", rows / figure
        elif unit == "CPU s a million rows":
            yield f"{phase}, CPU s", figure * rows / 1e6
        else:
            yield what, figure


def grow(axis: str, stage: Stage) -> Iterator[Figure]:
    kind, base_scale = AXES[axis]
    for run in range(stage.runs):
        for size, factor in [(BASE, 1), (TENFOLD, FACTOR)][:: -1 if run % 2 else 1]:
            with stage.server.database("bench") as database:
                workload = kind(database, base_scale * stage.scale * factor)
                if axis == "partitions":
                    workload.partitions *= factor
                figures = trials.throughput(workload, stage.tools, ceiling_runs=0)
                yield from ((what, size, total) for what, total in totals(workload.rows, figures))


def too_fast(figures: Figures) -> Iterator[str]:
    for what, runs in figures.items():
        tenfold, base = statistics.median(runs[TENFOLD]), statistics.median(runs[BASE])
        if tenfold > base * RATIO_MAX:
            yield f"{what} grows from {base:.3g} to {tenfold:.3g}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench growth", description=__doc__)
    parser.add_argument("--source", nargs="+", default=["postgres", "mysql"], help="default: postgres mysql")
    parser.add_argument("--axis", nargs="+", choices=list(AXES), default=list(AXES), help="default: all")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; default: %(default)s")
    options = parser.parse_args()
    if options.runs < 1 or not 0.005 <= options.scale <= 1:
        parser.error("--runs is at least 1, and --scale from 0.005 to 1")
    unwind_on_signals()
    misses = []
    try:
        with kafka_broker(long_running=True) as broker:
            for source in options.source:
                with source_server(source) as server, ExitStack() as cleanup:
                    stage = Stage(server, [TailraceTool(broker, cleanup)], options.runs, options.scale)
                    warm_up(stage)
                    for axis in options.axis:
                        title = f"{server.description}, {axis}"
                        figures = collect(title, grow(axis, stage))
                        print("\n" + table(title, figures, (TENFOLD, BASE), ()), flush=True)
                        misses += [f"{title}: {miss}" for miss in too_fast(figures)]
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    for miss in misses:
        print(f"error: {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
