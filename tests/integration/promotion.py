"""Steps that tests of failover share."""

from harness.postgres_pair import alter_system
from mirror import assert_mirrors
from support import assert_refused, finding_about, ids


def insert(db, *keys):
    db.execute(*(f"INSERT INTO t VALUES ({key}, 'a')" for key in keys))


def created(*keys):
    return [("c", key) for key in keys]


def make_ready(pair, pipeline):
    """Runs the pipeline until the standby could take over."""
    daemon = pipeline.stream()
    pair.wait_for_standby()
    daemon.stop()


def crash_and_promote(pair):
    pair.primary.stop(crash=True)
    pair.promote()
    if getattr(pair, "syncs_slots", False):
        alter_system(pair.primary, synchronized_standby_slots="")  # It has no standby now.


def assert_stops(pipeline, *words):
    """Both `check` and `run` name the cause and `resync`, and nothing more is published."""
    before = ids(pipeline.sink.records())
    problem = finding_about(pipeline, "problem", words[0])
    assert "resync" in problem.fix
    assert_refused(pipeline.start(), *words, "resync")
    assert ids(pipeline.sink.records()) == before


def assert_resync_mends(db, pipeline):
    pipeline.command("resync", "--yes").succeed(120)
    assert_mirrors(db, pipeline)
    bookmark = pipeline.sink.bookmark()
    insert(db, -1)
    pipeline.catch_up()
    assert ids(pipeline.sink.scan(since=bookmark)) == created(-1)
