"""Each test has a database and a pipeline name of its own."""

import itertools
import os
import random
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.file_sink import FileSink
from harness.kafka_sink import KafkaSink
from harness.log_brokers import sink_in
from harness.pipeline import Pipeline
from harness.redis_sink import RedisSink
from harness.registry import schema_registry
from harness.system import temporary_folder

pytest.register_assert_rewrite(
    "support",
    "cases",
    "either_broker",
    "hiding",
    "looking",
    "managed",
    "mirror",
    "promotion",
    "tripwire",
    "upgrade",
)

_numbers = itertools.count(1)
_PIPELINES = pytest.StashKey[list[Pipeline]]()


def pytest_ignore_collect(collection_path, config):
    """Leaves out the folder of the other kind of source."""
    other = "mysql" if config.getoption("--source").startswith("postgres") else "postgres"
    return collection_path == Path(__file__).with_name(other) or None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and report.when != "teardown":  # By then the logs are gone.
        for pipeline in item.stash.get(_PIPELINES, []):
            for process in pipeline.processes[-3:]:
                report.sections.append(("tailrace's log", "\n".join(process.log.splitlines()[-25:])))
    return report


@pytest.fixture(scope="session")
def registry():
    with schema_registry() as started:
        yield started


@pytest.fixture
def name():
    return f"test{next(_numbers)}"


@pytest.fixture
def rng():
    seed = int(os.environ.get("TAILRACE_SEED") or random.randrange(1 << 32))
    print(f"TAILRACE_SEED={seed}")
    return random.Random(seed)


@pytest.fixture
def folder():
    with temporary_folder("test") as made:
        yield made


@pytest.fixture
def db(server, name):
    with server.database(name) as database:
        yield database


@pytest.fixture
def t(db):
    """The table that most tests need."""
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")


@pytest.fixture
def make_pipeline(request, db, name, folder):
    """Makes pipelines, and at the end sees that none of them printed the database's password."""
    pipelines = request.node.stash.setdefault(_PIPELINES, [])
    with ExitStack() as stack:

        def make(sink_type, database=db):
            if sink_type == "kafka":
                sink = KafkaSink(request.getfixturevalue("broker"), name)
                stack.callback(sink.delete)
            else:
                sink = FileSink(folder / f"{name}.jsonl")
            pipelines.append(stack.enter_context(Pipeline(name, folder, database, sink)))
            return pipelines[-1]

        yield make
    for process in itertools.chain.from_iterable(pipeline.processes for pipeline in pipelines):
        assert db.settings()["password"] not in process.log + process.stdout


@pytest.fixture
def own_servers():
    """Holds the servers that a test starts for itself."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def pipeline_to(name, own_servers, make_pipeline):
    """Makes pipelines to a Redis or NATS server. They end before `own_servers` do."""

    def make(server, *, cache=False):
        pipeline = make_pipeline("file")
        pipeline.sink = RedisSink(server, name, cache=True) if cache else sink_in(server, name)
        pipeline.settings["sink"] = pipeline.sink.settings()
        return pipeline

    return make


@pytest.fixture
def to_file(make_pipeline):
    return make_pipeline("file")


@pytest.fixture
def to_kafka(broker, make_pipeline):
    return make_pipeline("kafka")


@pytest.fixture(params=["kafka", pytest.param("file", marks=pytest.mark.sourceless)])
def pipeline(request, make_pipeline):
    return make_pipeline(request.param)
