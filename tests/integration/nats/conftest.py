"""Each test has a NATS server of its own, since many change its settings or kill it."""

import pytest

from harness.nats_server import nats_server


@pytest.fixture
def start_nats(own_servers):
    return lambda options=None, **more: own_servers.enter_context(nats_server(options, **more))


@pytest.fixture
def nats(start_nats):
    return start_nats()


@pytest.fixture
def to_nats(nats, pipeline_to):
    return pipeline_to(nats)
