"""Runs tailrace and Debezium in turn on the same rows, and checks that each delivers all of them.

docs/performance.md gives the method. The tables go to standard output, and progress to standard error.
"""

import argparse
import os
import sys
from contextlib import ExitStack

import trials
from harness.kafka import Broker, kafka_broker
from harness.source import Server
from harness.sources import source_server
from harness.system import ROOT, HarnessError, unwind_on_signals
from report import Figures, chart, no_figures, table
from tools import TOOLS, Tool
from workloads import WORKLOADS

RESPONSIVENESS = "latency"
CHART = "docs/benchmark.svg"


def new_tools(broker: Broker, cleanup: ExitStack, options: argparse.Namespace) -> list[Tool]:
    return [TOOLS[name](broker, cleanup) for name in options.tool]


def measure(server: Server, warm_tools: list[Tool], work: str, options: argparse.Namespace) -> Figures:
    broker = warm_tools[0].broker
    figures = no_figures()
    for run in range(options.runs):
        with server.database("bench") as database, ExitStack() as cleanup:
            turn = -1 if run % 2 else 1  # They take turns at going first.
            if work == RESPONSIVENESS:
                tools = new_tools(broker, cleanup, options)[::turn]
                trial = trials.responsiveness(database, broker, tools, options.scale)
            else:
                trial = trials.throughput(WORKLOADS[work](database, options.scale), warm_tools[::turn])
            for what, contender, figure in trial:
                figures[what][contender].append(figure)
                print(
                    f"{work}, run {run + 1}: {contender}: {what}: {figure:,.2f}", file=sys.stderr, flush=True
                )
    return figures


def parse_options() -> argparse.Namespace:
    works = [*WORKLOADS, RESPONSIVENESS]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--source", nargs="+", default=["postgres", "mysql"], help="default: postgres mysql")
    parser.add_argument("--workload", nargs="+", choices=works, default=works, help="default: all")
    parser.add_argument("--tool", nargs="+", choices=list(TOOLS), default=list(TOOLS), help="default: both")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; default: %(default)s")
    parser.add_argument("--chart", action="store_true", help=f"write {CHART}")
    options = parser.parse_args()
    if options.runs < 1 or options.scale < 0.001:
        parser.error("--runs is at least 1, and --scale at least 0.001")
    if options.chart and ("narrow" not in options.workload or set(options.tool) != set(TOOLS)):
        parser.error("--chart needs the narrow workload and both tools")
    return options


def main() -> int:
    options = parse_options()
    unwind_on_signals()
    cores = len(os.sched_getaffinity(0))
    print(f"Medians of {options.runs} run(s) at scale {options.scale:g}, with all servers on {cores} cores.")
    narrow: dict[str, Figures] = {}
    try:
        with kafka_broker(long_running=True) as broker:
            for source in options.source:
                with source_server(source) as server, ExitStack() as cleanup:
                    tools = new_tools(broker, cleanup, options)
                    for work in options.workload:
                        figures = measure(server, tools, work, options)
                        print("\n" + table(f"{server.description}, {work}", figures), flush=True)
                        if work == "narrow":
                            narrow[server.description] = figures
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
