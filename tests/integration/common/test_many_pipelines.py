"""`run`, `check` and `status` with a folder of files."""

import json
import re
import signal
from contextlib import ExitStack

import pytest

from harness.file_sink import FileSink
from harness.kafka_sink import KafkaSink
from harness.pipeline import Pipeline, program
from harness.process import Process
from harness.proxy import Proxy
from ops.site_client import Site
from support import assert_refused, ids


@pytest.fixture
def tenants(folder):
    (folder / "tenants").mkdir()
    return folder / "tenants"


@pytest.fixture
def add_tenant(request, server, name, folder, tenants):
    """Makes a database with one row in `t`, and a file in the folder for it."""
    with ExitStack() as stack:

        def add(suffix, *, kafka=False):
            own = f"{name}{suffix}"
            database = stack.enter_context(server.database(own))
            database.execute("CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t VALUES (1, 'a')")
            if kafka:
                sink = KafkaSink(request.getfixturevalue("broker"), own)
                stack.callback(sink.delete)
            else:
                sink = FileSink(folder / f"{own}.jsonl")
            pipeline = stack.enter_context(Pipeline(own, tenants, database, sink))
            pipeline.configure(tables={"include": [f"{database.namespace}.t"]}).save()
            return database, pipeline

        yield add


def served(site):
    status, text = site.get("/status")
    return {pipeline["name"]: pipeline for pipeline in json.loads(text)["pipelines"]} if status == 200 else {}


def test_a_folder_runs_until_caught_up_and_is_checked_and_shown(tenants, add_tenant, to_file):
    (_, first), (_, second) = add_tenant("a"), add_tenant("b")
    # As Kubernetes mounts a ConfigMap, and with what editors leave behind.
    (tenants / "..2027").mkdir()
    (tenants / "..data").symlink_to("..2027")
    second.file.rename(tenants / "..2027/b.yml")
    (tenants / "b.yml").symlink_to("..data/b.yml")
    for litter in (f"{first.name}.yaml~", ".a.yaml", "a.yaml.bak", "#a.yaml#"):
        (tenants / litter).write_text(first.file.read_text())

    to_file.spawn("check", str(tenants)).succeed()
    daemon = to_file.spawn("run", str(tenants), "--until-caught-up", "--log-format", "json")
    daemon.succeed()
    for pipeline in (first, second):
        assert ids(pipeline.sink.records()) == [("r", 1)]
    lines = [json.loads(line) for line in daemon.log.splitlines()]
    assert {line.get("pipeline") for line in lines[1:-1]} == {first.name, second.name}

    (tenants / "c.yaml").write_text("name: [")
    status = to_file.spawn("status", str(tenants), "--json")
    assert status.wait() == 2
    shown = json.loads(status.stdout)["pipelines"]
    assert [(each.get("state"), bool(each["error"])) for each in shown] == [
        ("streaming", False),
        (None, True),
        ("streaming", False),
    ]


@pytest.mark.sourceless
def test_files_that_clash_are_refused(tenants, add_tenant, to_file):
    assert_refused(to_file.spawn("run", str(tenants)), "has no .yaml or .yml file", code=2)
    _, first = add_tenant("a")
    (tenants / "copy.yaml").write_text(first.file.read_text())
    assert_refused(to_file.spawn("run", str(tenants)), "name is the same as in", code=2)
    check = to_file.spawn("check", str(tenants))
    assert check.wait() == 2
    assert "2 of 2 files have a problem" in check.stdout
    assert not first.sink.records()


@pytest.mark.long
def test_each_pipeline_fails_retries_and_reloads_alone(broker, tenants, add_tenant, to_file):
    sound_db, sound = add_tenant("a", kafka=True)
    down_db, down = add_tenant("b", kafka=True)
    _, wrong = add_tenant("c")
    site = Site(sound)
    sound.save()
    wrong.file.write_text("name: [")
    with Proxy(down_db.settings()["port"]) as proxy:
        down.configure(source={"port": proxy.port}).save()
        with proxy.refusing():
            daemon = to_file.spawn("run", str(tenants), "--verbose")
            sound.wait_for(daemon, 1)
            daemon.wait_until(lambda: served(site).get(down.name, {}).get("failure"), "the failure to show")
            assert served(site)[f"file {wrong.file.name}"]["failure"]
            assert site.get("/healthz")[0] == 200
        down.wait_for(daemon, 1)
        daemon.wait_until(lambda: not served(site)[down.name]["failure"], "the failure to end")

        # One file is mended, one changed, one new and a copy, and one renamed.
        wrong.save()
        down.configure(snapshot={"workers": 2}).save()
        _, new = add_tenant("d")
        (tenants / "copy.yaml").write_text(sound.file.read_text())
        said = daemon.reload(f"[{down.name}] reloaded:")
        assert "name is the same as in" in said
        (tenants / "copy.yaml").unlink()
        sound.file = sound.file.rename(tenants / "renamed.yaml")
        daemon.reload(f"[{sound.name}] nothing to reload")
        wrong.wait_for(daemon, 1)
        new.wait_for(daemon, 1)
        to_file.spawn("check", str(tenants)).succeed()

        # A pipeline whose file is removed keeps its place, and goes on from there when the file is back.
        down.file.unlink()
        daemon.reload(f"[{down.name}] stopped")
        assert set(served(site)) == {sound.name, wrong.name, new.name}
        for database in (sound_db, down_db):
            database.execute("INSERT INTO t VALUES (2, 'b')")
        down.save()
        daemon.send(signal.SIGHUP)
        for pipeline in (sound, down):
            assert ids(pipeline.wait_for(daemon, 2)) in ([("r", 1), ("c", 2)], [("c", 2), ("r", 1)])
        assert daemon.log.count(f"[{sound.name}] streaming from") == 1
        daemon.stop()
    unnamed = [line for line in daemon.log.splitlines() if not re.match(r"\S+ \w+ \[", line)]
    assert len(unnamed) == 3, unnamed  # The process's start, port and end.


@pytest.mark.long
@pytest.mark.sourceless
def test_the_exit_code_tells_of_a_failed_or_replaced_pipeline(broker, tenants, add_tenant, to_file):
    (_, first), (_, second) = add_tenant("a", kafka=True), add_tenant("b", kafka=True)
    password = second.settings["source"]["password"]
    second.configure(source={"password": "not-the-password"}).save()
    assert_refused(to_file.spawn("run", str(tenants), "--until-caught-up"), f"[{second.name}] fix:")
    assert len(first.sink.records()) == 1

    second.configure(source={"password": password}).save()
    old = to_file.spawn("run", str(tenants))
    old.wait_until(lambda: old.log.count("streaming from") == 2, "both to stream")
    standby = to_file.spawn("run", str(tenants), "--standby")
    standby.wait_until(lambda: standby.log.count("standing by") == 2, "both to stand by")
    standby.stop()
    new = to_file.spawn("run", str(first.file), str(second.file))
    assert_refused(old, "has taken over", code=3)
    new.stop()


@pytest.mark.long
@pytest.mark.sourceless
def test_pipelines_beyond_the_limit_on_open_files_are_refused(folder, tenants, add_tenant):
    (_, first), (_, second) = add_tenant("a"), add_tenant("b")
    command = ["prlimit", "--nofile=64:200", program(), "run", tenants, "--until-caught-up"]
    with Process(command, folder / "limited.log") as daemon:
        assert_refused(daemon, "the limit of 200 open files")
    assert [len(pipeline.sink.records()) for pipeline in (first, second)] == [1, 0]


@pytest.mark.long
@pytest.mark.sourceless
def test_a_registry_is_reached_when_all_low_descriptors_are_taken(db, t, folder, registry, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.configure(format=registry.format()).save()
    crowd = 'ulimit -n 2000 && for n in {3..1100}; do eval "exec $n</dev/null"; done; exec "$@"'
    command = ["bash", "-c", crowd, "-", program(), "run", to_kafka.file, "--until-caught-up"]
    with Process(command, folder / "crowded.log") as daemon:
        daemon.succeed()
        assert "registered schema" in daemon.log
