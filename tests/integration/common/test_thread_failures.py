"""A process that cannot start a thread ends, so that its supervisor can start it again."""

import itertools

import pytest

from harness.process import run
from harness.system import HOST, ROOT, free_port
from mirror import assert_mirrors, create


@pytest.mark.long
@pytest.mark.parametrize("with_hosts", [False, True])
def test_no_thread_that_fails_to_start_hangs_the_process(db, folder, to_kafka, with_hosts):
    library = folder / "failing_thread.so"
    run(
        ["cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/fixtures/failing_thread.c"], folder / "cc.log"
    )
    create(db, "t", 3)
    if with_hosts:  # Each host gets a thread that polls it.
        hosts = [f"{HOST}:{db.settings()['port']}", f"{HOST}:{free_port()}"]
        to_kafka.configure(source={"host": None, "port": None, "hosts": hosts})
    to_kafka.configure(http={"listen": f"{HOST}:{free_port()}"}, topics={"heartbeats": True}).catch_up()
    for number in itertools.count(1):
        db.execute(f"UPDATE t SET v = '{number}'")
        to_kafka.env = {"LD_PRELOAD": str(library), "FAILING_THREAD": str(number)}
        process = to_kafka.command("run", "--until-caught-up")
        code = process.wait(timeout_s=20)
        if "a thread was refused" not in process.log:
            break
        assert code in (0, 1), process.log
    assert number > 5
    assert_mirrors(db, to_kafka)
