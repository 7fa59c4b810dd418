"""The lines of the benchmark: what each measures, with which tools, and in which order they run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import ceilings
import jobs
import round_trips
import trials
from harness.source import Database, Server
from tools import TailraceTool, Tool
from trials import Figure
from workloads import PHASES, WORKLOADS, Distant, ManyTables, Narrow, Workload

VERIFY, TRUNCATE = "verify, s", "TRUNCATE, s"
FEW_TABLES, TENFOLD_TABLES = "a tenth of the tables", "all tables"


@dataclass(frozen=True)
class Stage:
    server: Server
    tools: list[Tool]
    runs: int
    scale: float
    phases: tuple[str, ...] = PHASES
    with_ceilings: bool = False

    def turns(self, first: int = 0, count: int | None = None) -> list[Tool]:
        """The tools for that many runs from the first, or for all. They take turns at going first."""
        runs = range(self.runs)[first:][:count]
        return [tool for run in runs for tool in self.tools[:: -1 if run % 2 else 1]]


Trial = Callable[[Stage], Iterator[Figure]]


@dataclass(frozen=True)
class Line:
    trial: Trial
    is_default: bool = True
    is_far: bool = False
    has_debezium: bool = True
    has_mysql: bool = True
    quick_scale: float = 0.2


def throughput(kind: type[Workload], stage: Stage) -> Iterator[Figure]:
    for first in range(0, stage.runs, kind.runs_per_fill):
        tools = stage.turns(first, kind.runs_per_fill)
        with stage.server.database("bench") as database:
            workload = kind(database, stage.scale)
            workload.phases = tuple(phase for phase in kind.phases if phase in stage.phases)
            ceiling_runs = len(tools) // len(stage.tools) if stage.with_ceilings else 0
            yield from trials.throughput(workload, tools, ceiling_runs)


def warm_up(stage: Stage) -> None:
    """Has the JVMs of the broker and of Debezium compile their code."""
    list(throughput(Narrow, Stage(stage.server, stage.tools, 1, 0.15 * min(stage.scale, 1))))


def _in_turn(trial: Callable[[Database, Tool, float], Iterator[Figure]], stage: Stage) -> Iterator[Figure]:
    for tool in stage.turns():
        with stage.server.database("bench") as database:
            yield from trial(database, tool, stage.scale)


def _latency(stage: Stage) -> Iterator[Figure]:
    yield from _in_turn(trials.responsiveness, stage)
    for _ in range(stage.runs if stage.with_ceilings else 0):
        yield from trials.producer_latency(stage.tools[0].its_broker, stage.scale)


def first_starts(stage: Stage) -> Iterator[Figure]:
    for tool in stage.turns():
        for size, tables in ((FEW_TABLES, 200), (TENFOLD_TABLES, 2000)):
            with stage.server.database("bench") as database:
                for what, name, figure in trials.first_start(
                    database, tool, round(tables * stage.scale) or 1
                ):
                    yield f"{what}, {size}", name, figure


@contextmanager
def _loaded(server: Server, name: str, tool: Tool, scale: float) -> Iterator[jobs.Bench]:
    assert isinstance(tool, TailraceTool)
    with server.database(name) as database:
        with tool.capture(trials.new_name(), database, snapshot=True) as capture:
            yield jobs.Bench(database, capture.pipeline, capture.sink, round(10_000_000 * scale))
        capture.sink.delete()


def _verify(stage: Stage) -> Iterator[Figure]:
    with ExitStack() as stack:
        benches = {
            tool: stack.enter_context(_loaded(stage.server, f"bench{number}", tool, stage.scale))
            for number, tool in enumerate(stage.tools)
        }
        for tool in stage.turns():
            cost = benches[tool].verify()
            yield VERIFY, tool.name, cost.seconds
            yield "peak MiB", tool.name, cost.peak_mib


def _truncate(stage: Stage) -> Iterator[Figure]:
    for tool in stage.turns():
        with _loaded(stage.server, "bench", tool, stage.scale) as bench:
            if stage.with_ceilings:
                yield TRUNCATE, trials.READER_ALONE, ceilings.consume(tool.broker, bench.topic(), bench.keys)
            cost, samples = bench.truncate()
        yield TRUNCATE, tool.name, cost.seconds
        yield "peak MiB", tool.name, cost.peak_mib
        if stage.with_ceilings:
            yield TRUNCATE, trials.PRODUCER_ALONE, ceilings.produce(tool.broker, samples, 2 * bench.keys)


def _rates(kind: type[Workload]) -> Line:
    return Line(
        partial(throughput, kind),
        is_default=kind.name not in ("pgbench", "100-columns", "schemas"),
        is_far=kind is Distant,
        quick_scale=0.1 if kind is ManyTables else 0.2,
    )


LINES = {name: _rates(kind) for name, kind in WORKLOADS.items()} | {
    "latency": Line(_latency),
    "far-latency": Line(_latency, is_far=True, is_default=False),
    "far-tables": Line(partial(_in_turn, round_trips.each_table), is_far=True),
    # Debezium leaves such values out.
    "far-large-values": Line(
        partial(_in_turn, round_trips.large_values),
        is_far=True,
        has_debezium=False,
        has_mysql=False,
        quick_scale=0.01,
    ),
    "first-start": Line(first_starts, has_debezium=False),
    "verify": Line(_verify, has_debezium=False, has_mysql=False, quick_scale=0.1),
    "truncate": Line(_truncate, has_debezium=False, has_mysql=False, quick_scale=0.05),
}
