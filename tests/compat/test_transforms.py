"""Connect's transforms and converters on real Debezium, beside the rules that the importer makes of them."""

import json
import re
from dataclasses import dataclass, field

import pytest

from harness.debezium import connect_worker
from same_records import assert_same_records, histories

CONNECT = "org.apache.kafka.connect.transforms."
JSON = "org.apache.kafka.connect.json.JsonConverter"
STRING = "org.apache.kafka.connect.storage.StringConverter"
BYTES = "org.apache.kafka.connect.converters.ByteArrayConverter"
UNWRAP = "io.debezium.transforms.ExtractNewRecordState"
OUTBOX = "io.debezium.transforms.outbox.EventRouter"

PLAIN = {f"{part}.converter": JSON for part in ("key", "value")} | {
    f"{part}.converter.schemas.enable": "false" for part in ("key", "value")
}
COLUMNS = {
    "code varchar(9) NOT NULL": "'c{id}'",
    "qty int NOT NULL": "7",
    "price decimal(9,2)": "-12.50",
    "ratio double precision": "2.75",
    "digits varchar(9)": "'42'",
    "stamp varchar(30)": "'29.02.2024 12:30'",
    "secret text": "'s'",
    "day date": "'2024-02-29'",
    "at timestamp(3) NULL": "'2024-02-29 12:30:45.678'",
    "fine timestamp(6) NULL": "'2024-02-29 23:59:59.123456'",
}
KEY_CHANGE = "UPDATE item SET id = 20 WHERE id = 2"
DELETES = ("DELETE FROM item WHERE id = 3", "DELETE FROM thin WHERE id = 1")


def item(number):
    return f"INSERT INTO item VALUES ({number}, {', '.join(COLUMNS.values()).format(id=number)})"


CHANGES = (
    item(3),
    "UPDATE item SET qty = 8 WHERE id = 1",
    "UPDATE item SET qty = 8 WHERE id = 1",
    "UPDATE item SET secret = 't' WHERE id = 1",
    "UPDATE thin SET qty = 2",
    "UPDATE thin SET qty = 2",
    KEY_CHANGE,
    *DELETES,
    item(4),
)


def step(kind, **options):
    """One transform. `only` and `unless` are the patterns of a predicate on its topic."""
    return {"type": kind if "." in kind else CONNECT + kind} | options


def chain(*steps):
    connector = {"transforms": ",".join(f"t{n}" for n in range(len(steps)))}
    predicates = []
    for n, options in enumerate(map(dict, steps)):
        pattern = options.pop("only", None) or options.get("unless")
        if options.pop("unless", None):
            options["negate"] = "true"
        if pattern or options.pop("tombstones", None):
            predicates.append(options.setdefault("predicate", f"p{n}"))
            kind = "TopicNameMatches" if pattern else "RecordIsTombstone"
            connector[f"predicates.p{n}.type"] = f"{CONNECT}predicates.{kind}"
            connector |= {f"predicates.p{n}.pattern": pattern} if pattern else {}
        connector |= {f"transforms.t{n}.{name.replace('_', '.')}": value for name, value in options.items()}
    return connector | ({"predicates": ",".join(predicates)} if predicates else {})


def unwrap(deletes="rewrite", **options):
    return step(UNWRAP, delete_tombstone_handling_mode=deletes, **options)


SHORTEN = step("RegexRouter", regex=r"([^.]+)\.[^.]+\.([^.]+)", replacement="$1.$2")
ITEM = r".*\.item"


@dataclass
class Case:
    connector: dict
    without: tuple = ()  # The changes for which the importer announces other records, or Connect fails.
    marks: list = field(default_factory=lambda: [pytest.mark.sourceless])


CASES = {
    "insert into the envelope": Case(
        chain(
            step(
                "InsertField$Value",
                static_field="region",
                static_value="007",
                topic_field="from_topic!",
                timestamp_field="sent",
                partition_field="part",
            ),
            step("InsertField$Key", static_field="tenant!", static_value="acme"),
            SHORTEN,
            step("InsertHeader", header="origin", value_literal="shop"),
        )
    ),
    "insert into the row": Case(
        chain(
            unwrap("rewrite-with-tombstone", add_fields="op,table"),
            SHORTEN,
            step("InsertField$Value", topic_field="topic", static_field="n!", static_value="7"),
            step("SetSchemaMetadata$Value", schema_name="com.example.Item", only=".*"),
        )
    ),
    "drop and rename": Case(
        chain(
            unwrap(add_fields="op"),
            step("ReplaceField$Value", exclude="secret", renames="qty:count,__op:op,__deleted:gone"),
            step("ReplaceField$Value", renames="count:amount,code:digits,digits:code"),
            step("ReplaceField$Key", renames="id:item_id"),
        )
    ),
    "keep some of one table": Case(
        chain(
            unwrap("delete-to-tombstone"),
            step("ReplaceField$Value", include="qty,id,code", only=ITEM),
            step("InsertField$Value", static_field="other", static_value="yes", unless=ITEM),
        )
    ),
    "cast": Case(
        chain(
            unwrap(),
            step(
                "Cast$Value",
                spec="id:int64,qty:string,price:float64,ratio:int32,digits:int16,at:string,__deleted:boolean",
            ),
            step("Cast$Key", spec="id:string"),
        )
    ),
    "cast Connect's own types": Case(
        {"time.precision.mode": "connect"}
        | chain(unwrap(), step("Cast$Value", spec="price:string,day:string,at:string,fine:int64,qty:boolean"))
    ),
    "key from the value": Case(
        {"table.include.list": ITEM}
        | chain(unwrap(), step("ReplaceField$Value", renames="code:sku"), step("ValueToKey", fields="sku,id"))
        | {"extended.headers.enabled": "false"},
        without=(KEY_CHANGE,),
    ),
    "bare key from the value": Case(
        PLAIN
        | {"key.converter": STRING}
        | chain(unwrap(), step("ValueToKey", fields="id"), step("ExtractField$Key", field="id"))
    ),
    "bare key of an envelope": Case(
        chain(step("ExtractField$Key", field="id"), step("Cast$Key", spec="int64"))
    ),
    "after alone": Case(
        PLAIN | chain(step("ExtractField$Value", field="after")), without=(KEY_CHANGE, *DELETES)
    ),
    "times": Case(
        chain(
            unwrap(add_fields="source.ts_ms"),
            step(
                "TimestampConverter$Value", field="at", target_type="string", format="yyyy-MM-dd HH:mm:ss.S"
            ),
            step(
                "TimestampConverter$Value",
                field="fine",
                target_type="Timestamp",
                unix_precision="microseconds",
            ),
            step("TimestampConverter$Value", field="stamp", target_type="unix", format="dd.MM.yyyy HH:mm"),
            step("TimestampConverter$Value", field="__source_ts_ms", target_type="string", format="yyyy"),
        )
    ),
    "Connect's own times": Case(
        {"time.precision.mode": "connect"}
        | chain(
            unwrap("delete-to-tombstone"),
            step("TimestampConverter$Value", field="day", target_type="string", format="EEE, d MMM yy"),
            step("TimestampConverter$Value", field="at", target_type="Date"),
            step("TimestampConverter$Value", field="fine", target_type="Time"),
        )
    ),
    "no tombstones": Case(chain(step("Filter", tombstones=True), step("Filter", only=r".*\.thin"))),
    "router after the unwrapping": Case(
        chain(
            unwrap("rewrite-with-tombstone"),
            step(
                "io.debezium.transforms.ByLogicalTableRouter",
                topic_regex=r"(.*)\.(item|thin)",
                topic_replacement="$1.all",
            ),
        )
    ),
    "router by its new name": Case(
        chain(
            step(
                "io.debezium.transforms.ToLogicalTopicRouter",
                topic_regex=r"(.*)\.(item|thin)",
                topic_replacement="$1.all",
            )
        )
    ),
    "rows as strings": Case(
        {"key.converter": STRING, "value.converter": STRING} | chain(unwrap("rewrite-with-tombstone"))
    ),
    "unchanged rows": Case(
        {"skip.messages.without.change": "true", "column.exclude.list": r".*\.secret"}, marks=[]
    ),
    "reads as inserts": Case(
        chain(step("io.debezium.connector.mysql.transforms.ReadToInsertEvent")), marks=[]
    ),
}


def exact(records):
    """Each key's history. A value that is JSON's null is no tombstone."""
    for record in records:
        if record.value is None and record.value_bytes is not None:
            record.headers["value"] = record.value_bytes.decode()
    return histories(records)


def compare(db, migration, broker, changes, *options):
    pipeline = migration.import_for(broker, *options)
    migration.start_debezium()
    assert_same_records(db, changes, pipeline, migration.topics, migration.wait_for_debezium, exact)


@pytest.fixture
def items(db):
    db.execute(
        f"CREATE TABLE item (id int PRIMARY KEY, {', '.join(COLUMNS)})",
        "CREATE TABLE thin (id int PRIMARY KEY, qty int NOT NULL, secret text)",
        *["ALTER TABLE item REPLICA IDENTITY FULL"] * (db.settings()["type"] == "postgres"),
        item(1),
        "INSERT INTO item (id, code, qty) VALUES (2, 'ö', 0)",
        "INSERT INTO thin VALUES (1, 1, 's')",
    )


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=re.sub(r"\W+", "-", name), marks=case.marks) for name, case in CASES.items()],
)
def test_the_records_of_tables_agree(db, items, migration, other_broker, case):
    migration.connector |= case.connector
    compare(db, migration, other_broker, [change for change in CHANGES if change not in case.without])


@pytest.mark.sourceless
def test_the_import_announces_that_a_delete_is_no_longer_jsons_null(db, items, migration, other_broker):
    migration.connector |= PLAIN | {"table.include.list": "public.thin"} | chain(step(UNWRAP))
    pipeline = migration.import_for(other_broker, "--release", "3.7")
    assert "TO DO: a delete is a tombstone" in pipeline.file.read_text()
    migration.start_debezium()

    def last_values(count):
        migration.wait_for_debezium(lambda: len(migration.topics.records(settled=False)) == count, "records")
        pipeline.spawn("run", str(pipeline.file), "--until-caught-up").succeed()
        return [sink.records()[-1].value_bytes for sink in (pipeline.sink, migration.topics)]

    assert last_values(1) == 2 * [b'{"id":1,"qty":1,"secret":"s"}']
    db.execute("DELETE FROM thin")
    assert last_values(2) == [None, b"null"]


PAYLOADS = (
    {"n": 1, "big": 2**40, "real": 1.5, "yes": True, "none": None, "inner": {"text": "é"}},
    {"items": [{"sku": "a"}, {"sku": "b", "qty": 2}], "tags": ["x"], "empty": []},
)
BINARY_OR_JSON = {
    "value.converter": "io.debezium.converters.BinaryDataConverter",
    "value.converter.delegate.converter.type": JSON,
    "value.converter.delegate.converter.type.schemas.enable": "false",
}
# The type of the payload's column, the converters, and the router's options.
OUTBOXES = {
    "bytes": ("bytea", {"key.converter": STRING, "value.converter": BYTES}, {}),
    "delegate": ("bytea", BINARY_OR_JSON, {}),
    "strings": ("jsonb", {"key.converter": STRING, "value.converter": STRING}, {}),
    "structures": (
        "text",
        {},
        {"table_expand_json_payload": "true", "table_fields_additional_placement": "type:envelope:kind"},
    ),
}


def router(db, **options):
    return step(OUTBOX, route_topic_replacement=db.name + ".${routedByValue}", **options)


@pytest.mark.sourceless
@pytest.mark.parametrize("form", OUTBOXES)
def test_the_records_of_an_outbox_agree(db, migration, other_broker, form):
    column, converters, options = OUTBOXES[form]
    db.admin(f"ALTER DATABASE {db.name} SET bytea_output = hex")  # Debezium misreads the other style.
    texts = [r"\x00fffe", r"\x"] if column == "bytea" else map(json.dumps, PAYLOADS)
    first, second = (
        f"INSERT INTO outbox VALUES ({n}, 'order', 'o{n}', 'placed', '{text}')"
        for n, text in enumerate(texts)
    )
    columns = f"id int PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload {column}"
    db.execute(f"CREATE TABLE outbox ({columns})", first)
    migration.connector |= converters | {"table.include.list": "public.outbox"} | chain(router(db, **options))
    compare(db, migration, other_broker, ["DELETE FROM outbox", second])


@pytest.mark.sourceless
@pytest.mark.parametrize("converters", [{}, PLAIN], ids=["schemas", "plain"])
def test_an_outbox_in_logical_messages_agrees(db, items, migration, other_broker, converters):
    messages = rf"{db.name}\.message"
    migration.connector |= converters | chain(
        step(
            "io.debezium.connector.postgresql.transforms.DecodeLogicalDecodingMessageContent", only=messages
        ),
        router(db, table_fields_additional_placement="type:header:eventType", only=messages),
    )
    events = [
        {"id": f"e{n}", "aggregatetype": "order", "aggregateid": n, "type": "placed", "payload": payload}
        for n, payload in enumerate([*PAYLOADS, "text"])
    ]
    emits = [f"SELECT pg_logical_emit_message(true, 'outbox', '{json.dumps(event)}')" for event in events]
    compare(db, migration, other_broker, [*emits, item(3)])


@pytest.mark.sourceless
class TestUnwrapFromEnvelope:
    """The transform is that of Debezium 1.1, the last to have it, behind today's connector."""

    NAME = "io.debezium.transforms.UnwrapFromEnvelope"

    @pytest.fixture(scope="class")
    @classmethod
    def worker(cls, broker):
        java = ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        with connect_worker(broker, java, plugins="debezium-1.1", transforms=[cls.NAME]) as started:
            yield started

    @pytest.mark.parametrize(
        "options",
        [
            {"drop_tombstones": "false", "add_source_fields": "table"},
            {"delete_handling_mode": "rewrite", "add_fields": "op,source.db", "operation_header": "true"},
        ],
        ids=["tombstones", "rewrite"],
    )
    def test_its_records_agree(self, db, items, migration, other_broker, options):
        migration.connector |= (
            PLAIN | {"extended.headers.enabled": "false"} | chain(step(self.NAME, **options))
        )
        changes = [change for change in CHANGES if change != KEY_CHANGE]
        compare(db, migration, other_broker, changes, "--release", "1.1")
