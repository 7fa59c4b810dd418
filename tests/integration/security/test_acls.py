"""The ACLs of docs/security.md are enough for each command, and each of them is needed."""

import itertools
import re
import shlex

import pytest
from logins import documented_acls

from harness.secured_kafka import USER, Acl
from harness.topic_edits import forge
from mirror import assert_mirrors, create, fill, qualified, rereads, topic_of
from support import assert_refused, faults


def granted_by_fix(process, lacking):
    """The ACLs that the printed command grants. They must be the ones that the message names."""
    output = process.log + process.stdout
    found = re.search(rf"User:{USER} lacks the ACL (.+?) on (topic|transactional id) ([\w.]+)", output)
    assert found, f"{lacking} is not named in: {output}"
    words = shlex.split(re.search(r"fix: (kafka-acls\.sh .*)", output)[1], comments=True)
    options = list(itertools.pairwise(words))
    operations = [value for option, value in options if option == "--operation"]
    assert operations == found[1].split(" and ")
    assert lacking.operation in operations
    assert ("--allow-principal", f"User:{USER}") in options
    assert (f"--{lacking.resource}", found[3]) in options
    assert found[3].startswith(lacking.name) if lacking.prefixed else found[3] == lacking.name
    return {Acl(operation, lacking.resource, found[3]) for operation in operations}


def exit_code_without(acl):
    return 0 if acl.operation == "DescribeConfigs" and not re.fullmatch(r"_tailrace\.\w+", acl.name) else 1


def test_the_documented_acls_are_enough_for_each_command(db, broker, logins, secured):
    def run(command, *options, row=None):
        broker.allow_only(documented_acls(row or command, secured.name))
        process = secured.command(command, *options)
        process.succeed()
        assert "ACL" not in process.log + process.stdout
        return process

    create(db, "t", 3)
    run("check")
    run("status")
    assert not secured.sink.state_topics()
    assert not secured.sink.data_topics()
    run("run", "--until-caught-up")
    db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (4, 'new')")
    run("backfill", qualified(db))
    run("run", "--until-caught-up")
    assert rereads(secured) == [4]
    assert_mirrors(db, secured)
    run("check")
    assert "streaming" in run("status").stdout
    run("verify")
    run("tail", "--from-start", "--count", "1")
    run("show", qualified(db), "id=4")
    run("preview", qualified(db))
    run("resync", "--yes")

    daemon = secured.configure(sink=logins.superuser()).stream()
    secured.configure(sink=logins.password())
    forge(broker, topic_of(db, secured), {"id": 4}, None)
    assert "repaired" in run("verify", "--repair", row="verify --repair").stdout
    run("backfill", qualified(db), "--wait")
    daemon.stop()
    assert_mirrors(db, secured)
    run("drop", "--yes")
    assert not secured.sink.state_topics()


def test_hidden_state_is_not_taken_for_no_state(db, broker, secured):
    create(db, "t", 3)
    secured.catch_up()
    broker.allow_only([])
    for command in (["status"], ["verify"], ["drop", "--yes"], ["run"]):
        process = secured.command(*command)
        assert_refused(process, f"lacks the ACL Describe and Read on topic _tailrace.{secured.name}")
        assert not process.stdout
    assert len(secured.sink.state_topics()) == 2


@pytest.mark.long
@pytest.mark.parametrize(
    "shape", sorted(documented_acls("run", "NAME")), ids=lambda acl: f"{acl.operation}-{acl.name}"
)
def test_run_names_each_missing_acl_and_loses_nothing(db, broker, secured, shape):
    lacking = shape._replace(name=shape.name.replace("NAME", secured.name))
    others = documented_acls("run", secured.name) - {lacking}
    broker.allow_only(others)
    create(db, "t", 3)
    process = secured.command("run", "--until-caught-up")
    if process.wait() == 0:
        db.execute("TRUNCATE TABLE t", "INSERT INTO t VALUES (4, 'new')")
        process = secured.command("run", "--until-caught-up")
    assert process.wait() == exit_code_without(lacking)
    broker.allow_only(others | granted_by_fix(process, lacking))
    assert "ACL" not in secured.catch_up().log
    assert_mirrors(db, secured)
    assert [record.op for record in secured.sink.records()].count("r") == 3


@pytest.mark.long
def test_the_other_commands_name_each_missing_acl(db, broker, logins, secured):
    def try_without_each(row, *command, only=lambda _: True):
        needed = documented_acls(row, secured.name)
        for lacking in filter(only, sorted(needed)):
            broker.allow_only(needed - {lacking})
            process = secured.command(*command)
            assert process.wait() == exit_code_without(lacking), lacking
            granted_by_fix(process, lacking)

    create(db, "t", 0)  # An empty topic is no excuse for check.
    try_without_each("check", "check", only=lambda acl: acl.operation == "Create")
    secured.configure(sink=logins.superuser()).catch_up()
    secured.configure(sink=logins.password())
    try_without_each("check", "check", only=lambda acl: acl.operation != "Create")
    try_without_each("status", "status")
    try_without_each("backfill", "backfill", qualified(db))
    try_without_each("verify", "verify")

    fill(db, "t", 1, 3)
    daemon = secured.configure(sink=logins.superuser()).stream()
    secured.command(
        "backfill", qualified(db), "--wait"
    ).succeed()  # No earlier one is left to mend the topic.
    secured.configure(sink=logins.password())
    forge(broker, topic_of(db, secured), {"id": 1}, None)
    try_without_each("verify --repair", "verify", "--repair", only=lambda acl: acl.operation == "Write")
    daemon.stop()

    try_without_each("drop", "drop", "--yes", only=lambda acl: acl.operation == "Read")
    assert len(secured.sink.state_topics()) == 2
    for topic in secured.sink.state_topics():
        try_without_each("drop", "drop", "--yes", only=Acl("Delete", "topic", topic).__eq__)
        broker.allow_only(documented_acls("drop", secured.name))
        secured.command("drop", "--yes").succeed()
        assert not secured.sink.state_topics()
        secured.configure(sink=logins.superuser()).catch_up()
        secured.configure(sink=logins.password())


@pytest.mark.long
def test_a_topic_that_may_be_described_but_not_read_is_not_taken_for_empty(db, broker, secured):
    create(db, "t", 3)
    secured.catch_up()
    needed = documented_acls("verify", secured.name)
    for lacking in sorted(needed):
        broker.allow_only(needed - {lacking} | {lacking._replace(operation="Describe")})
        process = secured.command("verify")
        assert_refused(process, "lacks the ACL Read")
        granted_by_fix(process, lacking)
        assert not process.stdout


@pytest.mark.long
@pytest.mark.parametrize("revoked", [{"Write"}, {"Write", "Read"}], ids=["unwritable", "hidden"])
def test_an_acl_revoked_while_it_runs_stops_it_and_loses_nothing(db, broker, secured, revoked):
    create(db, "t", 3)
    daemon = secured.stream()
    needed = documented_acls("run", secured.name)
    broker.allow_only(acl for acl in needed if not (acl.prefixed and acl.operation in revoked))
    if revoked == {"Write"}:
        fill(db, "t", 4, 6)
    assert_refused(daemon, "lacks the ACL", topic_of(db, secured))
    broker.allow_only(needed)
    secured.catch_up()
    assert_mirrors(db, secured)
    assert not rereads(secured)
    assert not faults(secured)


@pytest.mark.long
def test_heartbeats_that_are_refused_are_reported(t, broker, secured):
    daemon = secured.stream()
    lacking = Acl("Write", "topic", f"_tailrace.{secured.name}.control")
    broker.allow_only(documented_acls("run", secured.name) - {lacking})
    daemon.wait_for_log("kafka-acls.sh")
    granted_by_fix(daemon, lacking)
