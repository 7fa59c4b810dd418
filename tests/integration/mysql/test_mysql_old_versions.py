"""What servers older than the suite's own write differently."""

import pytest

from harness.mysql import mysql_server
from harness.mysql_programs import find_mysql
from support import changes


@pytest.mark.long
@pytest.mark.parametrize("version", ["8.0.21", "8.0.22"])
def test_integers_after_a_year_keep_their_sign(on_mysql, make_pipeline, version):
    with mysql_server(find_mysql(version)) as server, server.database("shop") as db:
        db.execute("CREATE TABLE t (id int PRIMARY KEY, y year, u tinyint unsigned, s tinyint)")
        pipeline = make_pipeline("file", db)
        pipeline.catch_up()
        db.execute("INSERT INTO t VALUES (1, 2024, 200, -1)")
        pipeline.catch_up()
    assert changes(pipeline.sink.records()) == [("c", {"id": 1, "y": 2024, "u": 200, "s": -1})]
