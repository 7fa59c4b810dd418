"""The command line: usage, configuration, exit codes, check, status and drop."""

import re

import pytest

from harness.pipeline import to_yaml
from harness.system import HOST, free_port, wait_until
from support import assert_refused, check, finding_about, ids, interrupt_snapshot


@pytest.mark.sourceless
def test_help_names_every_command(to_file):
    process = to_file.spawn("--help")
    process.succeed()
    assert {"run", "check", "status", "drop"} <= set(process.stdout.split())


@pytest.mark.sourceless
def test_version_is_printed(to_file):
    process = to_file.spawn("--version")
    process.succeed()
    assert re.search(r"\d+\.\d+\.\d+", process.stdout)


@pytest.mark.parametrize("arguments", ["", "rum", "run", "run absent.yaml", "run absent.yaml --fast"])
@pytest.mark.sourceless
def test_wrong_usage_exits_2(to_file, arguments):
    process = to_file.spawn(*arguments.split())
    assert process.wait() == 2
    assert process.log


@pytest.mark.sourceless
def test_an_unknown_key_is_refused_with_its_line_and_the_nearest_name(to_file):
    process = to_file.configure(snapshot={"wokers": 2}).start()
    line = len(to_file.file.read_text().splitlines())
    assert_refused(process, f"{to_file.file.name}:{line}", "wokers", "workers", code=2)


@pytest.mark.sourceless
def test_a_file_with_bom_crlf_variables_and_a_quoted_number_works(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    source = db.settings()
    to_file.env["DB_PASSWORD"] = source["password"]
    to_file.configure(source={"password": "${DB_PASSWORD}", "port": f"${{DB_PORT:-{source['port']}}}"})
    to_file.file.write_text("\ufeff" + to_yaml(to_file.settings), newline="\r\n")
    to_file.spawn("run", str(to_file.file), "--until-caught-up").succeed()
    assert ids(to_file.sink.records()) == [("r", 1)]


@pytest.mark.parametrize("key", ["password_file", "password_command"])
def test_the_password_may_come_from_elsewhere(db, t, folder, to_file, key):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    secret = folder / "secret"
    secret.write_text(db.settings()["password"] + "\n")
    to_file.configure(source={"password": None, key: f"cat {secret}" if "command" in key else str(secret)})
    to_file.catch_up()
    assert ids(to_file.sink.records()) == [("r", 1)]


def test_check_passes_a_sound_set_up_and_changes_nothing(t, folder, pipeline):
    assert {finding.level for finding in check(pipeline)} == {"ok"}
    assert pipeline.status()["state"] == "new"
    if pipeline.settings["sink"]["type"] == "kafka":
        assert not pipeline.sink.data_topics()
        assert not pipeline.sink.state_topics()
    else:
        assert not list(folder.glob("*.jsonl*"))


def test_check_does_not_disturb_a_running_pipeline(db, t, pipeline):
    daemon = pipeline.stream()
    assert {finding.level for finding in check(pipeline)} == {"ok"}
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(pipeline.wait_for(daemon, 1)) == [("c", 1)]


def test_a_bad_password_is_reported_and_not_shown(t, to_file):
    to_file.configure(source={"password": "wr0ng-one"})
    finding_about(to_file, "problem", "password")
    assert_refused(to_file.start(), "password")
    assert all("wr0ng-one" not in process.log + process.stdout for process in to_file.processes)


def test_an_unreachable_database_is_reported(to_file):
    port = free_port()
    to_file.configure(source={"port": port})
    finding_about(to_file, "problem", str(port))
    assert_refused(to_file.start(), str(port))


@pytest.mark.sourceless
def test_an_unreachable_broker_is_reported(t, to_file):
    address = f"{HOST}:{free_port()}"
    daemon = to_file.configure(sink={"type": "kafka", "path": None, "brokers": address}).start()
    finding_about(to_file, "problem", address)
    assert_refused(daemon, address)


@pytest.mark.sourceless
def test_check_warns_of_a_topic_that_is_not_compacted(db, t, name, broker, to_kafka):
    topic = f"{name}.{db.namespace}.t"
    broker.create_topic(topic)
    assert "compact" in finding_about(to_kafka, "warning", topic).fix


def test_status_follows_a_pipeline_from_new_to_stopped(db, t, name, pipeline):
    status = pipeline.status()
    assert (status["name"], status["state"], status["live"], status["position"]) == (name, "new", False, None)

    daemon = pipeline.stream()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    pipeline.wait_for(daemon, 1)
    status = pipeline.status()
    assert (status["state"], status["live"]) == ("streaming", True)
    assert status["instance"]
    assert status["checkpoint_age_seconds"] < 30
    assert status["tables"] == [
        {"table": f"{db.namespace}.t", "captured": True, "snapshot": None, "jobs": []}
    ]

    daemon.stop()
    db.execute(f"INSERT INTO t SELECT n, md5(concat(n)) FROM {db.series(2, 20_000)}")
    status = pipeline.status()
    assert (status["state"], status["live"]) == ("streaming", False)
    assert status["lag_bytes"] > 200_000
    assert status["retained_bytes"] >= status["lag_bytes"]

    text = pipeline.command("status")
    text.succeed()
    assert status["position"] in text.stdout


def test_status_shows_a_snapshots_progress(db, t, to_file):
    db.execute(f"INSERT INTO t SELECT n, 'v' FROM {db.series(1, 200_000)}")
    db.analyze("t")
    interrupt_snapshot(to_file)
    status = to_file.status()
    assert status["state"] == "snapshot"
    (progress,) = (table["snapshot"] for table in status["tables"])
    assert progress["rows_read"] == len(to_file.sink.records())
    assert 50_000 < progress["rows_estimated"] < 800_000


@pytest.mark.sourceless
def test_drop_needs_yes_and_a_stopped_pipeline(db, t, pipeline):
    daemon = pipeline.stream()
    assert_refused(pipeline.command("drop"), "--yes", code=2)
    assert pipeline.command("drop", "--yes").wait() == 1
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(pipeline.wait_for(daemon, 1)) == [("c", 1)]


def test_drop_forgets_the_state_and_keeps_the_data(db, t, to_kafka):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_kafka.catch_up()
    to_kafka.command("drop", "--yes").succeed()
    wait_until(lambda: not to_kafka.sink.state_topics(), "the state topics to go")
    assert to_kafka.status()["state"] == "new"
    to_kafka.catch_up()
    assert ids(to_kafka.sink.records()) == [("r", 1), ("r", 1)]


@pytest.mark.sourceless
def test_drop_keeps_the_file_and_can_be_repeated(db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_file.catch_up()
    data = to_file.sink.path.read_bytes()
    for _ in range(2):
        to_file.command("drop", "--yes").succeed()
    assert not to_file.sink.state_path.exists()
    assert to_file.sink.path.read_bytes() == data
