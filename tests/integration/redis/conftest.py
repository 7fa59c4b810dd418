"""Each test has a Redis server of its own, since many change its settings or kill it."""

import pytest

from harness.redis_server import redis_server


@pytest.fixture
def start_redis(own_servers):
    return lambda options=None: own_servers.enter_context(redis_server(options))


@pytest.fixture
def redis(start_redis):
    return start_redis()


@pytest.fixture
def to_streams(redis, pipeline_to):
    return pipeline_to(redis)


@pytest.fixture
def to_cache(redis, pipeline_to):
    return pipeline_to(redis, cache=True)
