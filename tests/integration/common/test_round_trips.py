"""What tailrace asks of the database, which is all that a distant one makes slow."""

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
