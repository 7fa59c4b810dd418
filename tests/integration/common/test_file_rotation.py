"""The file sink's finished files, taken away as soon as they appear."""

import itertools
import json
import signal

import pytest

from harness.file_sink import parse_line
from support import assert_refused, faults

STEPS = [
    "file.appended",
    "file.synced",
    "file.staged",
    "file.published",
    "rotation.begun",
    "rotation.successor-made",
    "rotation.finished",
    "rotation.replaced",
    "rotation.stored",
]
ROWS = 10  # In each transaction. That fills a file.


class Collector:
    def __init__(self, db, pipeline):
        self.db, self.path = db, pipeline.sink.path
        self.written = 0
        self.files = {}
        pipeline.configure(sink={"rotate_size": "1KiB"}).catch_up()

    def write(self):
        self.db.execute(
            f"INSERT INTO t SELECT n, 'v' FROM {self.db.series(self.written + 1, self.written + ROWS)}"
        )
        self.written += ROWS

    def take(self):
        """Returns whether every row has come."""
        for file in sorted(self.path.parent.glob(f"{self.path.stem}.*.jsonl")):
            assert all(file.name > name for name in self.files)
            self.files[file.name] = [parse_line(line).key["id"] for line in file.read_text().splitlines()]
            file.unlink()
        return sum(map(len, self.files.values())) >= self.written

    def assert_each_once_and_whole(self):
        assert list(itertools.chain(*self.files.values())) == list(range(1, self.written + 1))
        assert all(len(keys) % ROWS == 0 for keys in self.files.values())
        assert [int(name[-15:-6]) for name in self.files] == list(range(1, len(self.files) + 1))


@pytest.mark.parametrize(
    "steps", [["rotation.finished"], pytest.param(STEPS, marks=pytest.mark.long)], ids=["one", "every"]
)
def test_a_kill_at_a_step_loses_and_repeats_nothing(db, t, to_file, steps):
    collector = Collector(db, to_file)
    for step in steps:
        collector.write()
        assert to_file.start_armed(f"{step} kill 1").wait() == -signal.SIGKILL
        collector.take()
        assert not [finding for finding in faults(to_file) if finding.level == "problem"]
        to_file.catch_up()
        assert collector.take()
    collector.assert_each_once_and_whole()
    assert to_file.sink.path.read_text() == ""


@pytest.mark.long
@pytest.mark.sourceless
def test_an_outage_at_any_step_loses_and_repeats_nothing(db, t, to_file):
    collector = Collector(db, to_file)
    for step in STEPS[4:]:
        daemon = to_file.start_armed(f"{step} outage 1").wait_until_streaming()
        for _ in range(2):
            collector.write()
            daemon.wait_until(collector.take, "the rows")
        assert f"failpoint {step}" in daemon.log
        daemon.stop()
    collector.assert_each_once_and_whole()


@pytest.mark.long
@pytest.mark.sourceless
def test_a_standby_waits_through_rotations_and_completes_an_interrupted_one(db, t, to_file):
    collector = Collector(db, to_file)
    daemon = to_file.start_armed("rotation.finished freeze 20").wait_until_streaming()
    standby = to_file.command("run", "--standby")
    for _ in range(20):
        collector.write()
        daemon.wait_until(collector.take, "the rows")
    daemon.wait_until(lambda: daemon.frozen, "the writer to stop between its two renames")
    assert to_file.status()["live"]
    assert_refused(to_file.start(), "another instance")
    assert not standby.streaming

    daemon.crash()
    collector.write()
    standby.wait_until(collector.take, "the rows")
    collector.assert_each_once_and_whole()
    assert json.loads(to_file.sink.state_path.read_text())["finished"]["count"] == 21


@pytest.mark.long
@pytest.mark.sourceless
def test_a_reload_changes_the_size_and_keeps_the_rotated_file(db, t, to_file):
    collector = Collector(db, to_file)
    daemon = to_file.stream()
    for size in ("2KiB", "1KiB"):
        collector.write()
        daemon.wait_until(collector.take, "the rows")
        to_file.configure(sink={"rotate_size": size}).save()
        daemon.reload()
    collector.assert_each_once_and_whole()


@pytest.mark.long
@pytest.mark.sourceless
def test_each_file_is_as_private_as_the_one_before(db, t, to_file):
    collector = Collector(db, to_file)
    collector.path.chmod(0o600)
    for _ in range(2):
        collector.write()
        to_file.catch_up()
    files = [collector.path, *collector.path.parent.glob(f"{collector.path.stem}.*.jsonl")]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3


@pytest.mark.long
@pytest.mark.sourceless
def test_a_link_is_not_rotated_in_place_of_its_file(db, t, folder, to_file):
    db.execute(f"INSERT INTO t SELECT n, 'v' FROM {db.series(1, ROWS)}")
    (folder / "elsewhere").touch()
    to_file.sink.path.symlink_to("elsewhere")
    to_file.configure(sink={"rotate_size": "1KiB"})
    assert_refused(to_file.command("run", "--until-caught-up"), "is a symbolic link")
