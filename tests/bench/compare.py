"""Runs tailrace and Debezium in turn on the same rows, and checks that each delivers all of them.

docs/performance.md gives the method. The tables go to standard output, and progress to standard error.
"""

import argparse
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import goals
from harness.kafka import Broker
from harness.mysql import MysqlServer
from harness.source import Server
from harness.sources import source_server
from harness.system import ROOT, HarnessError, unwind_on_signals
from lines import LINES, Stage, warm_up
from network import Network, Route, kafka_network
from report import Figures, chart, collect, table
from tools import TOOLS, TailraceTool, Tool
from trials import CEILINGS
from workloads import PHASES, WORKLOADS

CHART = "docs/benchmark.svg"
OTHER = "the other program"


def new_tools(
    broker: Broker, cleanup: ExitStack, route: Route | None, options: argparse.Namespace
) -> list[Tool]:
    tools = [TOOLS[name](broker, cleanup, route) for name in options.tool]
    if options.against:
        other = TailraceTool(broker, cleanup, route)
        other.name, other.program = OTHER, options.against.resolve()
        tools.append(other)
    for tool in tools:
        if isinstance(tool, TailraceTool):
            tool.profiles = options.profile
    return tools


def measure(server: Server, network: Network, options: argparse.Namespace) -> Iterator[tuple[str, Figures]]:
    """The near lines, and then the far ones. Each group has a Connect worker of its own."""
    for is_far in (False, True):
        lines = {name: LINES[name] for name in options.workload if LINES[name].is_far == is_far}
        if isinstance(server, MysqlServer):
            lines = {name: line for name, line in lines.items() if line.has_mysql}
        if not lines:
            continue
        with ExitStack() as cleanup:
            route = cleanup.enter_context(network.far_from(server)) if is_far else None
            all_tools = new_tools(network.broker, cleanup, route, options)
            is_warm = False
            for name, line in lines.items():
                tools = [tool for tool in all_tools if line.has_debezium or isinstance(tool, TailraceTool)]
                if not tools:
                    continue
                scale = options.scale or (line.quick_scale if options.quick else 1)
                stage = Stage(server, tools, options.runs, scale, tuple(options.phase), not options.quick)
                if name in WORKLOADS and not is_warm:
                    warm_up(stage)
                    is_warm = True
                began = time.monotonic()
                figures = collect(name, line.trial(stage))
                print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
                title = f"{server.description}, {name}, scale {scale:g}"
                pair = (TailraceTool.name, OTHER if options.against else goals.THEIRS)
                others = tuple(each for each in CEILINGS if any(each in runs for runs in figures.values()))
                print("\n" + table(title, figures, pair, others), flush=True)
                yield name, figures


def parse_options() -> argparse.Namespace:
    defaults = [name for name, line in LINES.items() if line.is_default]
    left_out = ", ".join(name for name in LINES if name not in defaults)
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--source", nargs="+", help="default: postgres mysql")
    parser.add_argument("--workload", nargs="+", choices=list(LINES), help=f"default: all but {left_out}")
    parser.add_argument(
        "--phase", nargs="+", choices=PHASES, default=PHASES, help="of the rates; default: both"
    )
    parser.add_argument("--tool", nargs="+", choices=list(TOOLS), help="default: both")
    parser.add_argument("--runs", type=int, help="default: 3")
    parser.add_argument("--scale", type=float, help="multiplies the rows; default: 1")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="tailrace alone with no ceilings, by default in one small run of narrow on postgres",
    )
    parser.add_argument(
        "--against", type=Path, metavar="PROGRAM", help="another tailrace, in Debezium's place"
    )
    parser.add_argument("--profile", type=Path, metavar="FOLDER", help="run `perf record` on each tailrace")
    parser.add_argument("--chart", action="store_true", help=f"write {CHART}")
    options = parser.parse_args()

    if options.quick or options.against:
        if options.tool:
            parser.error("--quick and --against choose the tools; leave out --tool")
        options.tool = ["tailrace"]
    options.tool = options.tool or list(TOOLS)
    options.source = options.source or (["postgres"] if options.quick else ["postgres", "mysql"])
    options.workload = options.workload or (["narrow"] if options.quick else defaults)
    if options.runs is None:
        options.runs = 1 if options.quick and not options.against else 3
    if options.runs < 1 or (options.scale is not None and options.scale < 0.001):
        parser.error("--runs is at least 1, and --scale at least 0.001")
    if options.against and not (options.against.is_file() and os.access(options.against, os.X_OK)):
        parser.error(f"{options.against} is not a program")
    if options.profile:
        if not shutil.which("perf"):
            parser.error("--profile needs perf, which Debian has in linux-perf")
        options.profile = options.profile.resolve()
        options.profile.mkdir(parents=True, exist_ok=True)
    has_both = set(options.tool) == set(TOOLS) and set(options.phase) == set(PHASES)
    if options.chart and not ("narrow" in options.workload and has_both):
        parser.error("--chart needs the narrow workload, both phases and both tools")
    return options


def main() -> int:
    options = parse_options()
    unwind_on_signals()
    print(f"Medians of {options.runs} run(s), with all servers on {len(os.sched_getaffinity(0))} cores.")
    narrow: dict[str, Figures] = {}
    try:
        with kafka_network() as network:
            for source in options.source:
                with source_server(source) as server:
                    by_line = dict(measure(server, network, options))
                if not by_line:
                    print(f"\n{server.description} has none of these lines for these tools.")
                if (options.scale == 1) or not (options.scale or options.quick):
                    is_mysql = isinstance(server, MysqlServer)
                    print("\n" + goals.summary(server.description, by_line, is_mysql=is_mysql), flush=True)
                if "narrow" in by_line:
                    narrow[server.description] = by_line["narrow"]
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if options.chart:
        (ROOT / CHART).write_text(chart(narrow))
    return 0


if __name__ == "__main__":
    sys.exit(main())
