"""OAUTHBEARER, with tokens from sink.oauth_token_command."""

import json
from pathlib import Path

import pytest
from logins import issuing

from harness.system import wait_until
from harness.tokens import make_token
from mirror import assert_mirrors, await_mirror, create, fill, qualified
from support import assert_each_once, assert_refused, finding_about


def has_ended(pid_file):
    stat = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    try:
        return ") Z " in stat.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_one_token_serves_every_client_of_a_run(db, folder, logins, secured):
    create(db, "t", 3)
    secured.configure(sink=logins.token(issuing(3600, folder / "issued"))).catch_up()
    assert_mirrors(db, secured)
    assert len((folder / "issued").read_text().split()) == 1


def test_the_command_may_print_json(t, folder, logins, secured):
    answer = {"access_token": make_token(3600), "expires_in": 3000, "extensions": {"cluster": "c-1"}}
    (folder / "answer").write_text(json.dumps(answer, indent=2))
    finding_about(secured.configure(sink=logins.token(f"cat {folder}/answer")), "ok", "admits User:cdc")


def test_a_bad_token_or_command_is_named(t, logins, secured):
    for command, words in [
        ("exit 3", ["oauth_token_command failed", "status 3"]),
        ("echo opaque", ["oauth_token_command failed", "expires_in"]),
        (f"echo {make_token(-60)}", ["already expired"]),
        (f"echo {make_token(3600, scope='other')}", ["refused the token", "insufficient_scope"]),
    ]:
        assert_refused(secured.configure(sink=logins.token(command)).start(), *words)


@pytest.mark.long
def test_every_client_outlives_its_first_tokens(db, folder, logins, secured):
    """The broker ends each session when its token expires."""
    create(db, "t", 1)
    issued = folder / "issued"
    daemon = secured.configure(sink=logins.token(issuing(6, issued))).stream()
    secured.configure(sink=logins.superuser())
    rows = 1
    while len(issued.read_text().split()) < 7:
        rows += 1
        fill(db, "t", rows, rows)
        secured.wait_for(daemon, rows)
    assert sorted(record.key["id"] for record in secured.sink.records()) == list(range(1, rows + 1))

    # This needs the heartbeat and the reader of requests; a new table needs an admin client.
    secured.command("backfill", qualified(db), "--wait").succeed()
    create(db, "later", 2)
    await_mirror(db, secured, daemon, "t", "later")
    daemon.stop()
    assert "token" not in daemon.log


@pytest.mark.long
def test_a_command_that_fails_for_a_while_is_tried_again(db, t, folder, logins, secured):
    broken = folder / "broken"
    command = f"test ! -e {broken} && {issuing(6, folder / 'issued')}"
    daemon = secured.configure(sink=logins.token(command)).stream()
    broken.touch()
    daemon.wait_for_log("status 1; trying again; the last token")
    daemon.wait_for_log("status 1; starting again")
    fill(db, "t", 1, 5)
    broken.unlink()
    assert_each_once(secured.wait_for(daemon, 5), "c", 5)
    secured.configure(sink=logins.superuser())
    daemon.wait_until(lambda: secured.status()["live"], "heartbeats to resume")
    daemon.stop()


@pytest.mark.long
def test_a_command_that_hangs_is_killed_and_holds_nothing_up(db, t, folder, logins, secured):
    hang = "sleep 1000 & echo $! > {}; wait".format
    secured.configure(sink=logins.token(hang(folder / "first")))
    never_answered = secured.command("status")
    never_answered.wait_until((folder / "first").exists, "the command to run")

    # The second run hangs, while the first token has a long life left.
    token = json.dumps({"token": make_token(3600), "expires_in": 16})
    command = f"if mkdir {folder}/once; then echo '{token}'; else {hang(folder / 'second')}; fi"
    daemon = secured.configure(sink=logins.token(command)).stream()
    daemon.wait_until((folder / "second").exists, "the refresh to begin")
    fill(db, "t", 1, 5)
    secured.wait_for(daemon, 5)
    daemon.stop()

    assert_refused(never_answered, "oauth_token_command failed", "did not finish within 30 s")
    wait_until(lambda: has_ended(folder / "first") and has_ended(folder / "second"), "both commands to end")
