"""Foreign-key actions, which InnoDB carries out without a trace in the binary log."""

from mirror import assert_mirrors, create, differences, ops_by_key, verify


def test_a_cascade_is_found_and_mended(db, to_kafka):
    create(db, "t", 3)
    db.execute(
        """CREATE TABLE child (id int PRIMARY KEY, v int,
           FOREIGN KEY (v) REFERENCES t (id) ON DELETE CASCADE ON UPDATE CASCADE)""",
        "INSERT INTO child VALUES (10, 1), (11, 1), (20, 2), (30, 3)",
    )
    to_kafka.stream()
    db.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET id = 4 WHERE id = 2")
    assert differences(verify(to_kafka, code=1)) == {"child": (0, 2, 1)}

    bookmark = to_kafka.sink.bookmark()
    assert verify(to_kafka, "--repair")["repaired"]
    gone = ["d", "tombstone"]
    assert ops_by_key(to_kafka.sink.scan(since=bookmark)) == {10: gone, 11: gone, 20: ["r"]}
    assert_mirrors(db, to_kafka, "child")


def test_a_table_that_came_and_went_unseen_is_cleared(db, t, to_kafka):
    to_kafka.configure(tables={"on_drop": "delete"}).catch_up()
    db.execute("CREATE TABLE a (id int PRIMARY KEY)", "INSERT INTO a VALUES (1)", "DROP TABLE a")
    to_kafka.catch_up()
    assert [record.op for record in to_kafka.sink.records("a")] == ["c", "d", "tombstone"]
