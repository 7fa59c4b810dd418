"""Here the broker is a secured one."""

import pytest
from logins import Logins, documented_acls

from certificates import make_certificates
from harness.secured_kafka import PASSWORD, USER, secured_broker


@pytest.fixture(scope="session")
def certificates():
    with make_certificates(USER) as folder:
        yield folder


@pytest.fixture(scope="session")
def broker(certificates):
    with secured_broker(certificates) as started:
        yield started


@pytest.fixture
def logins(broker, certificates):
    return Logins(broker, certificates)


@pytest.fixture
def secured(broker, logins, to_kafka):
    """A pipeline that logs in with PLAIN over TLS, and has the ACLs of `run`."""
    broker.allow_only(documented_acls("run", to_kafka.name))
    yield to_kafka.configure(sink=logins.password())
    for process in to_kafka.processes:
        assert PASSWORD not in process.log + process.stdout
