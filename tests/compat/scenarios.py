"""The tables, the statements and the connector configurations that both tools are given."""

_COLUMNS = {
    "postgres": {
        "at timestamp(3)": "'2024-02-29 12:30:45.678'",
        "fine timestamp": "'1969-12-31 23:59:59.123456'",
        "zoned timestamptz": "'2024-02-29 12:30:45.5+01'",
        "data bytea": r"'\xfbff00'",
        "span interval": "'1 year 2 mons 3 days 04:05:06.5'",
        "tags text[]": "'{a,b}'",
        "free numeric": "1.2500",
    },
    "mysql": {
        "at datetime(3)": "'2024-02-29 12:30:45.678'",
        "fine datetime(6)": "'1969-12-31 23:59:59.123456'",
        "zoned timestamp(1) NULL": "'2024-02-29 12:30:45.5'",
        "data varbinary(9)": "x'fbff00'",
        "big bigint unsigned": "9000000000000000000",
        "tags set('a','b')": "'a,b'",
    },
}
_SHARED = {"total decimal(9,2)": "-12.50", "day date": "'2024-02-29'", "clock time(3)": "'01:02:03.456'"}


def statements(kind):
    """Those before the snapshot, and those after it."""
    columns = _SHARED | _COLUMNS[kind]
    values = ", ".join(columns.values())
    tables = {
        "customer": "id int PRIMARY KEY, name varchar(20) NOT NULL, email varchar(70), phone text, pin text",
        "sample": f"id bigint PRIMARY KEY, {', '.join(columns)}",
        "line_1": "sku varchar(8), cart bigint, qty int NOT NULL, PRIMARY KEY (cart, sku)",
        "line_2": "sku varchar(8), cart bigint, qty int NOT NULL, PRIMARY KEY (cart, sku)",
        "note": "body varchar(20)",
        "outbox": "id int PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload text",
    }
    before = [f"CREATE TABLE {name} ({definition})" for name, definition in tables.items()]
    if kind == "postgres":
        before += [f"ALTER TABLE {name} REPLICA IDENTITY FULL" for name in ("customer", "line_1", "note")]
    before += [
        "INSERT INTO customer VALUES (1, 'öne', 'a@example.com', '555', '1'), (2, 'two', NULL, NULL, NULL)",
        f"INSERT INTO sample VALUES (1, {values})",
        "INSERT INTO line_1 VALUES ('é-1', 7, 1)",
        """INSERT INTO outbox VALUES (1, 'order', 'o1', 'placed', '{"n":1}')""",
    ]
    after = [
        "INSERT INTO customer VALUES (3, 'three', 'c@example.com', '556', '3')",
        "UPDATE customer SET phone = '557' WHERE id = 1",
        "UPDATE customer SET id = 20 WHERE id = 2",
        "DELETE FROM customer WHERE id = 3",
        f"INSERT INTO sample VALUES (2, {values})",
        "INSERT INTO sample (id) VALUES (3)",
        "DELETE FROM sample WHERE id = 1",
        "BEGIN",
        "UPDATE line_1 SET qty = 2",
        "INSERT INTO line_2 VALUES ('é-1', 7, 5)",
        "INSERT INTO note VALUES ('hi')",
        """INSERT INTO outbox VALUES (2, 'order', 'o1', 'paid', '{"n":[2]}'), (3, 'user', 'u', 'x', 'txt')""",
        "DELETE FROM outbox",
        "DELETE FROM line_1",
        "COMMIT",
        "TRUNCATE note",
        "ALTER TABLE line_2 ADD later int",
        "INSERT INTO line_2 VALUES ('b', 8, 1, 2)",
    ]
    if kind == "postgres":
        after += [f"SELECT pg_logical_emit_message({inside}, 'audit', 'hi')" for inside in ("false", "true")]
    return before, [*after, "INSERT INTO note VALUES ('last')"]


def _transform(name, kind, **options):
    keys = {f"transforms.{name}.{key.replace('_', '.')}": value for key, value in options.items()}
    return {f"transforms.{name}.type": kind} | keys


def configurations(kind, name, namespace):
    plain = {}
    for part in ("key", "value"):
        plain[f"{part}.converter"] = "org.apache.kafka.connect.json.JsonConverter"
        plain[f"{part}.converter.schemas.enable"] = "false"
    string_keys = {"key.converter": "org.apache.kafka.connect.storage.StringConverter"}
    unwrap = "io.debezium.transforms.ExtractNewRecordState"
    customer = f"{namespace}.customer"
    # Only tables have rows to unwrap.
    no_messages = {"message.prefix.include.list": "none"} if kind == "postgres" else {}
    return {
        "defaults": {},
        "other-types": {
            "decimal.handling.mode": "string",
            "time.precision.mode": "connect",
            "binary.handling.mode": "hex",
            "tombstones.on.delete": "false",
            "interval.handling.mode" if kind == "postgres" else "bigint.unsigned.handling.mode": (
                "string" if kind == "postgres" else "precise"
            ),
        },
        "transactions": plain
        | {
            "provide.transaction.metadata": "true",
            "skipped.operations": "none",
            "decimal.handling.mode": "double",
            "time.precision.mode": "isostring",
            "binary.handling.mode": "base64-url-safe",
        },
        "selection": {
            "table.include.list": f"{customer},{namespace}.sam.*",
            "skipped.operations": "u,t",
            "time.precision.mode": "nanoseconds",
            "column.exclude.list": f"{customer}.pin",
            "column.mask.with.4.chars": f"{customer}.phone",
            "column.mask.hash.SHA-256.with.salt.pepper": f"{customer}.email",
            "message.key.columns": f"{customer}:name,id",
        },
        "flat": plain
        | string_keys
        | no_messages
        | {
            "transforms": "flat",
            "table.exclude.list": f"{namespace}.note",
            "time.precision.mode": "microseconds",
            "column.truncate.to.2.chars": f"{customer}.name",
            "column.mask.hash.v2.MD5.with.salt.pepper": f"{customer}.email",
        }
        | _transform("flat", unwrap),
        "flat-routed": no_messages
        | {"transforms": "flat,route", "extended.headers.enabled": "false"}
        | _transform(
            "flat",
            unwrap,
            delete_tombstone_handling_mode="rewrite-with-tombstone",
            add_fields="op,table,source.db",
            add_headers="op,table",
        )
        | _transform(
            "route",
            "org.apache.kafka.connect.transforms.RegexRouter",
            regex=r"([^.]+)\.[^.]+\.([^.]+)",
            replacement="$1.$2",
        ),
        "shards": {"transforms": "shards"}
        | _transform(
            "shards",
            "io.debezium.transforms.ByLogicalTableRouter",
            topic_regex=r"(.*)\.line_\d",
            topic_replacement="$1.lines",
        ),
        "outbox": plain
        | string_keys
        | no_messages
        | {"transforms": "outbox", "table.include.list": f"{namespace}.outbox"}
        | _transform(
            "outbox",
            "io.debezium.transforms.outbox.EventRouter",
            route_topic_replacement=name + ".${routedByValue}",
            table_expand_json_payload="true",
            table_fields_additional_placement="type:header:eventType",
        ),
    }
