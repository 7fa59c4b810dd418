"""One server and one broker serve a whole run."""

import pytest

from harness.kafka import kafka_broker
from harness.sources import source_server
from harness.system import unwind_on_signals


def pytest_addoption(parser):
    parser.addoption(
        "--source", default="postgres", help="the database to test, such as mysql or postgres-17"
    )


def pytest_configure():
    unwind_on_signals()


@pytest.fixture(scope="session")
def server(request):
    with source_server(request.config.getoption("--source")) as started:
        yield started


@pytest.fixture(scope="session")
def broker():
    with kafka_broker() as started:
        yield started
