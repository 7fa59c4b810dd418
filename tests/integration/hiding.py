"""Tables with planted secrets, and the search for them in all that a pipeline leaves behind."""

from harness.kafka_sink import KafkaSink

RULE = {"match": "*.staff", "exclude_columns": ["password"], "mask": {"email": "redact"}}
STARS = "********"
TEXT = "varchar(40)"


def is_postgres(db):
    return db.settings()["type"] == "postgres"


def publish_every_table(db, pipeline):
    """MySQL's log has every table anyway."""
    if is_postgres(db):
        db.admin("CREATE PUBLICATION everything FOR ALL TABLES")
        pipeline.configure(source={"publication": "everything"})


def create_staff(db, table="staff"):
    db.execute(
        f"CREATE TABLE {table} (id int PRIMARY KEY, name {TEXT}, password {TEXT}, email {TEXT})",
        f"INSERT INTO {table} VALUES (1, 'ann', 'SECRET-1', 'SECRET@1'), (2, 'bob', 'SECRET-2', 'SECRET@2')",
    )
    if is_postgres(db):
        db.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")


def copy_table(db, original, copy):
    like = f"(LIKE {original} INCLUDING ALL)" if is_postgres(db) else f"LIKE {original}"
    db.execute(f"CREATE TABLE {copy} {like}", f"INSERT INTO {copy} SELECT * FROM {original}")


def rename(db, table, *names):
    """Each pair of names is a column's old and new one."""
    for old, new in zip(names[::2], names[1::2], strict=True):
        db.execute(f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}")


def swap(db, table, a, b):
    rename(db, table, a, "swapping", b, a, "swapping", b)


def last_rows(pipeline, table):
    """What compaction would leave, by id."""
    last = {record.key["id"]: record for record in pipeline.sink.records(table, settled=False)}
    return {key: record.after for key, record in last.items() if record.value}


def assert_no_secret(broker, pipeline, since=None):
    state = KafkaSink(broker, f"_tailrace.{pipeline.name}")
    state.decode = bytes
    stored = state.records(settled=False)
    assert stored
    for record in [*pipeline.sink.scan(settled=False, since=since), *stored]:
        assert "SECRET" not in repr(record)
    for process in pipeline.processes:
        assert "SECRET" not in process.log + process.stdout
