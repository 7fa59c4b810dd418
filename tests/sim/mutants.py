"""Shows that the simulator can fail, by searching for bugs that it puts into a copy of the source.

Usage: scripts/python tests/sim/mutants.py [--seeds N] [--only NAME]... [-- CMAKE-OPTION...]
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Mutant:
    """A bug: in `file`, the text `right`, which must stand there once, becomes `wrong`."""

    name: str
    file: str
    right: str
    wrong: str = ""

    def applied_to(self, source: str) -> str:
        if (count := source.count(self.right)) != 1:
            raise ValueError(f"{self.name}: {self.file} has {self.right!r} {count} times; update mutants.py")
        return source.replace(self.right, self.wrong)


MUTANTS = [
    Mutant(
        "repair-before-its-backlog",
        "src/pipeline/jobs/job_worker.cpp",
        "StreamInjector& injector = context_.injector;",
        "return context_.tables.get()->at(name); StreamInjector& injector = context_.injector;",
    ),
    Mutant(
        "checkpoint-outside-the-transaction",
        "src/pipeline/commit/committer.cpp",
        'TAILRACE_FAILPOINT("commit.before");',
        "State old = state_; old.checkpoint.position = committed_position();"
        "if (old.checkpoint.position) sink_.commit(old);",
    ),
    Mutant(
        "keys-spread-over-new-partitions",
        "src/connector/partition_pins.cpp",
        "std::min(pinned->second, partitions)",
        "partitions",
    ),
    Mutant("behind-in-silence", "src/pipeline/tables/job_transitions.cpp", "table.behind = reason;"),
    Mutant("no-wait-for-visibility", "src/pipeline/jobs/chunk_merger.cpp", "turn.reader.expect_streamed();"),
    Mutant(
        "no-wait-for-open-transactions",
        "src/pipeline/jobs/job_worker.cpp",
        "reader_->expect_writers_of(name);",
    ),
    Mutant("chunk-ahead-of-the-log", "src/pipeline/jobs/chunk_merger.cpp", ".after = log_end,"),
    Mutant(
        "chunk-keeps-written-keys",
        "src/pipeline/stream/stream_injector.cpp",
        "if (keys != nullptr) keys->drop_written(injected.batch);",
    ),
    Mutant(
        "chunk-survives-a-truncate",
        "src/pipeline/stream/stream_injector.cpp",
        "window != windows_.end()) window->second.spoiled = true;",
        "window != windows_.end()) return;",
    ),
    Mutant(
        "truncate-misses-the-last-commit",
        "src/pipeline/stream/truncate_handler.cpp",
        "records.settled_ends()",
        "records.readable_ends()",
    ),
    Mutant(
        "split-transaction-resumes-too-late",
        "src/pipeline/stream/stream_batcher.h",
        "change.ordinal < resumed_->changes_taken",
        "change.ordinal <= resumed_->changes_taken",
    ),
    Mutant(
        "commit-inside-a-transaction",
        "src/pipeline/commit/committer.cpp",
        "if (whole_) return age >=",
        "if (!urgent_ || whole_) return age >=",
    ),
    Mutant(
        "acknowledges-before-the-commit",
        "src/pipeline/stream/stream_batcher.cpp",
        "log_.acknowledge(*position);",
        "log_.acknowledge(log_.position());",
    ),
    Mutant(
        "running-repair-covers-a-later-cause",
        "src/pipeline/tables/job_transitions.cpp",
        "only_removes_own && !job.has_begun && job.after.empty();",
        "only_removes_own;",
    ),
    Mutant(
        "repair-deletes-a-key-that-came-back",
        "src/pipeline/jobs/mender.cpp",
        "window.note(identity_of(record));",
    ),
    Mutant(
        "repair-ignores-writes-during-its-scan",
        "src/pipeline/jobs/mender.cpp",
        "comparison.look_again(compared_ends_);",
    ),
    Mutant(
        "comparison-reads-too-early", "src/verify/comparison.cpp", "reader_.expect_writers_of(table->name);"
    ),
    Mutant(
        "resumed-snapshot-ahead-of-the-log",
        "src/pipeline/attempt.cpp",
        "source_->open_log(*checkpoint_.position, snapshot->position());",
        "source_->open_log(*checkpoint_.position, checkpoint_.position);",
    ),
    Mutant(
        "topic-made-before-its-loss-is-stored",
        "src/pipeline/startup.cpp",
        "if (!changes->gaps.empty()) save();",
    ),
    Mutant(
        "changed-table-record-not-stored",
        "src/state/state_documents.cpp",
        "if (!is_new && copy->second == entry->second) return false;",
        "if (!is_new) return false;",
    ),
    Mutant(
        "copy-shows-a-hidden-column",
        "src/transform/hidden_columns.cpp",
        "lineage.inherit(column, origin);",
        ";",
    ),
    Mutant(
        "dropped-table-loses-its-keys",
        "src/pipeline/jobs/repair.cpp",
        "!found && context.settings.tables.on_drop == DropMode::keep",
        "false",
    ),
    Mutant(
        "failed-job-ends-the-process",
        "src/pipeline/jobs/job_worker.cpp",
        "error.kind() != ErrorKind::failure || context_.until_caught_up",
        "true",
    ),
    Mutant(
        "deposed-primary-is-still-read",
        "src/failover/host_poll.cpp",
        "if (!followed_ || deposed_) return;",
        "if (!followed_ || !deposed_) return;",
    ),
]


class Copy:
    """The source in a folder of its own, with a build of the simulator."""

    def __init__(self, folder: Path, cmake_options: Sequence[str]) -> None:
        self.folder = folder
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
            if (ROOT / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, folder / name)
        self._cmake("-S", ".", "-B", "build", "-G", "Ninja", *cmake_options)

    @contextmanager
    def mutated(self, mutant: Mutant) -> Iterator[None]:
        file = self.folder / mutant.file
        source = file.read_text()
        file.write_text(mutant.applied_to(source))
        yield
        file.write_text(source)

    def search(self, seeds: int) -> tuple[int, str] | None:
        """The first seed that fails, and what it breaks."""
        self._cmake("--build", "build", "--target", "tailrace-sim")
        command = [str(self.folder / "build/tailrace-sim"), "--seeds", str(seeds)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if failure := re.search(r"^seed (\d+) fails: ([^:\n]*)", result.stdout, re.MULTILINE):
            return int(failure[1]), failure[2]
        result.check_returncode()
        return None

    def _cmake(self, *arguments: str) -> None:
        environment = os.environ | {"CCACHE_BASEDIR": str(self.folder), "CCACHE_NOHASHDIR": "1"}
        result = subprocess.run(
            ["cmake", *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            sys.exit(f"{result.stdout}{result.stderr}the copy does not build")


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Puts bugs into a copy of the source, and searches for each."
    )
    parser.add_argument("--seeds", type=int, default=5000, help="give a bug up after this many")
    parser.add_argument("--only", action="append", choices=[m.name for m in MUTANTS], metavar="NAME")
    parser.add_argument("cmake_options", nargs="*", metavar="CMAKE-OPTION")
    options = parser.parse_args()

    found: dict[str, int] = {}
    mutants = [mutant for mutant in MUTANTS if not options.only or mutant.name in options.only]
    with tempfile.TemporaryDirectory(prefix="tailrace-mutants-") as folder:
        copy = Copy(Path(folder), options.cmake_options)
        print("| Bug | Seeds | Check that failed |\n|---|---|---|")
        for mutant in mutants:
            with copy.mutated(mutant):
                seed, check = copy.search(options.seeds) or (0, "")
            if seed:
                found[mutant.name] = seed
            print(f"| `{mutant.name}` | {seed or f'NOT FOUND in {options.seeds}'} | {check} |", flush=True)
        # A seed that fails with no bug in the source would prove nothing.
        if found and (failure := copy.search(max(found.values()))):
            sys.exit(f"seed {failure[0]} fails with no bug put in: {failure[1]}")
    return 0 if len(found) == len(mutants) else 1


if __name__ == "__main__":
    sys.exit(main())
