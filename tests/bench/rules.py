"""Measures what a filter and a rename cost: tailrace with such a rule and with none, on the same rows.

docs/performance.md gives the method. The tables go to standard output, and progress to standard error.
"""

import argparse
import sys
from contextlib import ExitStack

import trials
from harness.kafka import Broker, kafka_broker
from harness.source import Server
from harness.sources import source_server
from harness.system import HarnessError, unwind_on_signals
from report import Figures, no_figures, table
from tools import TailraceTool, Tool
from workloads import Narrow


class WithRule(TailraceTool):
    """Every row matches, and each test is needed to find that out."""

    name = "with a rule"
    rules = (
        {
            "match": "*.orders",
            "where": "status IN ('new', 'paid', 'shipped', 'returned') AND total >= 0 AND customer_id >= 0",
            "rename": {"note": "remark"},
        },
    )


class WholeOldRows(Narrow):
    def create(self) -> list[str]:
        names = super().create()
        if not self.mysql:
            self.database.execute("ALTER TABLE orders REPLICA IDENTITY FULL")
        return names


def measure(server: Server, broker: Broker, options: argparse.Namespace) -> Figures:
    figures = no_figures()
    for run in range(options.runs):
        with server.database("bench") as database, ExitStack() as cleanup:
            tools: list[Tool] = [WithRule(broker, cleanup), TailraceTool(broker, cleanup)]
            turn = -1 if run % 2 else 1  # They take turns at going first.
            for what, contender, figure in trials.throughput(
                WholeOldRows(database, options.scale), tools[::turn]
            ):
                figures[what][contender].append(figure)
                print(f"run {run + 1}: {contender}: {what}: {figure:,.2f}", file=sys.stderr, flush=True)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench rules", description=__doc__)
    parser.add_argument("--source", nargs="+", default=["postgres", "mysql"], help="default: postgres mysql")
    parser.add_argument("--runs", type=int, default=4, help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; default: %(default)s")
    options = parser.parse_args()
    if options.runs < 1 or options.scale < 0.001:
        parser.error("--runs is at least 1, and --scale at least 0.001")
    unwind_on_signals()
    try:
        with kafka_broker(long_running=True) as broker:
            for source in options.source:
                with source_server(source) as server:
                    figures = measure(server, broker, options)
                    print(
                        "\n" + table(server.description, figures, (WithRule.name, TailraceTool.name)),
                        flush=True,
                    )
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
