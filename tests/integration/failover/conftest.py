"""One primary and one standby serve a whole run, and are made sound again after each test."""

import pytest

from harness.sources import source_pair


def pytest_ignore_collect(collection_path, config):
    other = "mysql" if config.getoption("--source").startswith("postgres") else "postgres"
    return collection_path.name.startswith(f"test_{other}_") or None


@pytest.fixture(scope="session")
def started_pair(request):
    with source_pair(request.config.getoption("--source")) as started:
        yield started


@pytest.fixture
def pair(started_pair):
    yield started_pair
    started_pair.reset()


@pytest.fixture
def db(pair, name):
    with pair.database(name) as database:
        yield database


@pytest.fixture
def to_file(pair, make_pipeline):
    return make_pipeline("file").configure(source=pair.hosts())


@pytest.fixture
def to_kafka(pair, broker, make_pipeline):
    return make_pipeline("kafka").configure(source=pair.hosts())
