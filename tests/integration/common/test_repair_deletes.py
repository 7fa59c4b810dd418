"""A repair that nobody asked for deletes no row downstream that still exists, and no other writer's."""

import pytest

from harness.topic_edits import forge, grow
from hiding import is_postgres, last_rows, publish_every_table
from mirror import create, differences, table_status, topic_of, verify

pytestmark = pytest.mark.long


def retype(db):
    db.execute("ALTER TABLE t ALTER v TYPE char(5)" if is_postgres(db) else "ALTER TABLE t MODIFY v char(5)")


def start_afresh(pipeline):
    pipeline.command("drop", "--yes").succeed()
    return pipeline.catch_up()


def deletes(pipeline):
    return [record.key for record in pipeline.sink.records() if record.op == "d"]


def test_a_key_in_an_older_form_stays_until_its_row_can_follow_its_delete(db, to_kafka):
    db.execute("CREATE TABLE t (a int, b int, PRIMARY KEY (a, b))", "INSERT INTO t VALUES (1, 2), (3, 4)")
    to_kafka.catch_up()
    key = "CONSTRAINT t_pkey" if is_postgres(db) else "PRIMARY KEY"
    db.execute(f"ALTER TABLE t DROP {key}, ADD PRIMARY KEY (b, a)")
    assert "2 extra keys stay" in start_afresh(to_kafka).log
    assert not deletes(to_kafka)

    daemon = to_kafka.stream()
    verify(to_kafka, "--repair")
    daemon.stop()
    to_kafka.catch_up()
    assert len(deletes(to_kafka)) == 2
    by_values = {(record.key["a"], record.key["b"]): record.op for record in to_kafka.sink.records()}
    assert by_values == {(1, 2): "r", (3, 4): "r"}


def test_a_row_that_maps_to_another_partition_is_not_deleted_in_its_old_one(db, broker, to_kafka):
    create(db, "t", 12)
    to_kafka.catch_up()
    grow(broker, topic_of(db, to_kafka), 4)
    start_afresh(to_kafka)
    retype(db)
    assert "repair: comparing" in to_kafka.catch_up().log
    assert not deletes(to_kafka)
    assert "no longer map to" in str(table_status(db, to_kafka)["behind"])


def test_a_migration_leaves_another_pipelines_key(db, broker, to_kafka):
    create(db, "t", 1)
    to_kafka.catch_up()
    value = to_kafka.sink.records()[0].value
    for key, name in ((8, to_kafka.name), (9, "another")):
        record = value | {"after": {"id": key, "v": "x"}, "source": value["source"] | {"name": name}}
        forge(broker, topic_of(db, to_kafka), {"id": key}, record)
    retype(db)
    to_kafka.catch_up()
    assert deletes(to_kafka) == [{"id": 8}]


def test_a_converted_key_beside_a_new_default_leaves_no_old_key(db, to_kafka):
    db.execute("CREATE TABLE t (id varchar(6) PRIMARY KEY)", "INSERT INTO t VALUES ('abcdef')")
    to_kafka.catch_up()
    if is_postgres(db):
        db.execute("ALTER TABLE t ADD w int DEFAULT 1, ALTER id TYPE varchar(3) USING left(id, 3)")
    else:
        db.execute("SET sql_mode = ''", "ALTER TABLE t ADD w int DEFAULT 1, MODIFY id varchar(3)")
    to_kafka.catch_up()
    assert last_rows(to_kafka, "t") == {"abc": {"id": "abc", "w": 1}}
    assert not differences(verify(to_kafka))


def test_a_first_large_column_reads_nothing(db, to_kafka):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    publish_every_table(db, to_kafka)
    to_kafka.catch_up()
    db.execute("ALTER TABLE t ADD note text")
    assert "repair" not in to_kafka.catch_up().log
