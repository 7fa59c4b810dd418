"""Help, and commands that do not exist."""

import pytest

from support import assert_refused

pytestmark = pytest.mark.sourceless


def test_help_is_a_command(to_file):
    for words in ([], ["run"]):
        as_command, as_option = to_file.spawn("help", *words), to_file.spawn(*words, "--help")
        as_command.succeed()
        as_option.succeed()
        assert as_command.stdout == as_option.stdout
    assert "--until-caught-up" in as_command.stdout
    assert_refused(to_file.spawn(), "Usage:", "backfill", code=2)


def test_an_unknown_command_is_named_with_the_nearest(to_file):
    assert_refused(to_file.spawn("stauts", "a.yaml"), '"stauts"', 'did you mean "status"', code=2)
    assert_refused(to_file.spawn("help", "chek"), '"chek"', 'did you mean "check"', code=2)
    assert_refused(to_file.spawn("qqqqqqqq"), '"qqqqqqqq"', "use one of: init, run", code=2)
    assert_refused(to_file.spawn("shop.yaml"), "tailrace run shop.yaml", code=2)
    process = to_file.spawn("postgres://u:hunter2@h/d")
    assert_refused(process, "not a command", code=2)
    assert "hunter2" not in process.log
