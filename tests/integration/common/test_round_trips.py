"""What tailrace asks of its servers, which is all that distant ones make slow."""

import pytest

from harness.proxy import Proxy
from mirror import create

pytestmark = pytest.mark.long

TABLES = [f"t{n}" for n in range(60)]
# Each is sent to look up a single table.
LOOKUP = {"postgres": b"EXECUTE statement_", "mysql": b"SHOW INDEX FROM"}


def test_one_change_to_each_table_takes_no_lookup_for_each(db, to_file):
    for table in TABLES:
        create(db, table, 1)
    with Proxy(db.settings()["port"], recording=True) as proxy:
        daemon = to_file.configure(source={"port": proxy.port, "tls": {"mode": "disable"}}).stream()
        assert b"SELECT" in proxy.sent
        for done in (1, 2):
            start = len(proxy.sent)
            db.execute("BEGIN", *(f"UPDATE {table} SET v = '{done}'" for table in TABLES), "COMMIT")
            to_file.wait_for(daemon, len(TABLES) * (done + 1))
            assert proxy.sent[start:].count(LOOKUP[db.settings()["type"]]) < len(TABLES) / 2
            for table in TABLES:
                db.analyze(table)
        daemon.stop()


@pytest.mark.sourceless
def test_a_first_start_asks_the_brokers_about_all_topics_at_once(db, to_kafka):
    for table in TABLES:
        create(db, table, 1)
    to_kafka.configure(sink={"properties": {"debug": "topic,protocol"}})
    process = to_kafka.command("run", "--until-caught-up", "--verbose")
    process.succeed()
    assert 0 < process.log.count("Sent ListOffsetsRequest") < len(TABLES)
    # The producer's. Each further handle would have asked about its topic.
    assert process.log.count(f"New local topic: {to_kafka.name}.") == len(TABLES)
