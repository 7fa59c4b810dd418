"""Fixtures for the tests of MySQL and MariaDB."""

import pytest


@pytest.fixture
def on_mysql(server):
    if server.mariadb:
        pytest.skip("MariaDB lacks this feature")


@pytest.fixture
def on_mariadb(server):
    if not server.mariadb:
        pytest.skip("MySQL lacks this feature")


@pytest.fixture
def set_global(server):
    """Changes the server's variables until the test ends."""
    originals = {}

    def change(name, value):
        originals.setdefault(name, server.query(f"SELECT @@global.{name}")[0][0])
        server.admin(f"SET GLOBAL {name} = {value!r}")

    yield change
    server.admin(*(f"SET GLOBAL {name} = {value!r}" for name, value in originals.items()))
