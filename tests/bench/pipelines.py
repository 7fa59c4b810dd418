"""What idle pipelines cost in one process: one for each tenant's database, all served on one HTTP port.

The exit code is 1 if a figure passes its limit, or if a pipeline does not deliver a row afterwards.
"""

import argparse
import math
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.kafka import kafka_broker
from harness.kafka_sink import KafkaSink
from harness.mysql import mysql_server
from harness.mysql_programs import find_mysql
from harness.pipeline import Tailrace, to_yaml
from harness.postgres import postgres_server
from harness.system import HOST, HarnessError, free_port, temporary_folder, unwind_on_signals

PIPELINES = 50
MEMORY_MIB_MAX = 400
CORE_SHARE_MAX = 0.1
SETTLE_S = 10


def connections_by_port(pid: int) -> Counter[int]:
    """The process's established TCP connections, by the port at their other end."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):  # It has just been closed.
            sockets.add(str(descriptor.readlink()))
    rows = [line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]]
    established = [row for row in rows if row[3] == "01" and f"socket:[{row[9]}]" in sockets]
    return Counter(int(row[2].partition(":")[2], 16) for row in established)


def threads(pid: int) -> dict[str, tuple[str, int, float]]:
    """Each thread's name, how often it has gone to sleep, and its seconds of CPU."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):  # It has just ended.
            sleeps = (task / "status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]
            cpu_ns = (task / "schedstat").read_text().split()[0]
            found[task.name] = ((task / "comm").read_text().strip(), int(sleeps), int(cpu_ns) / 1e9)
    return found


def measure(daemon: Tailrace, count: int, seconds: float, ports: dict[str, int]) -> bool:
    """Prints the figures, and returns whether they are within their limits."""
    time.sleep(SETTLE_S)  # The work of the start is not an idle pipeline's.
    before, cpu_s, began = threads(daemon.pid), daemon.cpu_s(), time.monotonic()
    time.sleep(seconds)
    elapsed = time.monotonic() - began
    share, after = (daemon.cpu_s() - cpu_s) / elapsed, threads(daemon.pid)
    memory_mib, connections = daemon.memory_mib(), connections_by_port(daemon.pid)

    print(f"\n{'Thread':<18}{'for each':>10}{'wake-ups/s':>12}{'% of a core, all':>18}")
    for name in sorted({name for name, _, _ in after.values()}):
        own = [(now, before.get(task, ("", 0, 0))) for task, now in after.items() if now[0] == name]
        wake_ups = sum(now[1] - then[1] for now, then in own) / elapsed
        percent = sum(now[2] - then[2] for now, then in own) / elapsed * 100
        print(f"{name:<18}{len(own) / count:>10.1f}{wake_ups / count:>12.1f}{percent:>18.2f}")
    scale = max(count / PIPELINES, 1)
    print(f"\n{count} idle pipelines, over {elapsed:.0f} s")
    print(f"memory: {memory_mib:.0f} MiB (limit {MEMORY_MIB_MAX * scale:.0f})")
    print(f"CPU: {share:.1%} of a core (limit {CORE_SHARE_MAX * scale:.0%})")
    for name, port in ports.items():
        print(f"connections to {name}, for each: {connections[port] / count:.1f}")
    print(f"threads, for each: {len(after) / count:.1f}")
    print(f"open files, for each: {daemon.open_files() / count:.1f}")
    return memory_mib < MEMORY_MIB_MAX * scale and share < CORE_SHARE_MAX * scale


def run(source: str, count: int, seconds: float) -> bool:
    with ExitStack() as stack:
        connections = count * 12 + 20
        replicas = {"max_replication_slots": count + 5, "max_wal_senders": count * 2 + 5}
        server = stack.enter_context(
            postgres_server(None, {"max_connections": connections} | replicas)
            if source == "postgres"
            else mysql_server(find_mysql(), {"max_connections": connections})
        )
        broker = stack.enter_context(kafka_broker(long_running=True))
        folder = stack.enter_context(temporary_folder("pipelines"))
        http = {"listen": f"{HOST}:{free_port()}"}
        tenants = []
        for number in range(count):
            name = f"tenant{number}"
            database, sink = stack.enter_context(server.database(name)), KafkaSink(broker, name)
            database.create_orders()
            database.insert_orders(1, 100)
            settings = {"name": name, "source": database.settings(), "sink": sink.settings(), "http": http}
            settings["tables"] = {"include": [f"{database.namespace}.*"]}
            (folder / f"{name}.yaml").write_text(to_yaml(settings))
            tenants.append((database, sink))

        daemon = stack.enter_context(Tailrace(["run", str(folder)], folder / "tailrace.log"))
        began = time.monotonic()
        daemon.wait_until(lambda: daemon.log.count("streaming from") >= count, "all to stream", 600, 0.2)
        seconds_taken = math.ceil(time.monotonic() - began)
        print(f"all streamed after {seconds_taken} s, with {daemon.peak_memory_mib():.0f} MiB")
        ports = {
            "the database": tenants[0][0].settings()["port"],
            "the broker": int(broker.address.split(":")[1]),
        }
        is_within_limits = measure(daemon, count, seconds, ports)

        for database, _ in tenants:
            database.insert_orders(101, 101)
        for _, sink in tenants:
            daemon.wait_until(lambda sink=sink: len(sink.records()) == 101, "a row of each tenant")  # type: ignore[misc]
        daemon.stop()
        return is_within_limits


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench pipelines", description=__doc__)
    parser.add_argument("--source", choices=["postgres", "mysql"], default="postgres")
    parser.add_argument("--pipelines", type=int, default=PIPELINES, help="how many (default: %(default)s)")
    parser.add_argument(
        "--seconds", type=float, default=60, help="how long to measure (default: %(default)s)"
    )
    options = parser.parse_args()
    unwind_on_signals()
    try:
        return 0 if run(options.source, options.pipelines, options.seconds) else 1
    except HarnessError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
