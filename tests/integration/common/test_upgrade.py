"""State of version 1, as the first release stored it, resumes with nothing lost or sent again."""

import pytest

from upgrade import STAGES, assert_resumes, restore

QUICK = ("streaming", "backfill", "request", "file")


@pytest.fixture(
    params=[pytest.param(name, marks=() if name in QUICK else pytest.mark.long) for name in STAGES]
)
def stage(request):
    return STAGES[request.param]


@pytest.fixture
def name(stage):
    return f"upgrade_{stage.name}"


def test_what_the_release_stored_resumes(stage, db, make_pipeline):
    pipeline = stage.set_up(db, make_pipeline)
    restore(stage, db, pipeline)
    assert_resumes(stage, db, pipeline)
