"""topics.schema_changes beside a rule that hides columns."""

import pytest

from hiding import RULE, assert_no_secret, create_staff


@pytest.mark.core
def test_no_literal_of_a_statement_on_a_table_with_hidden_columns_is_sent(db, broker, to_kafka):
    create_staff(db)
    to_kafka.configure(tables={"rules": [RULE]}, topics={"schema_changes": True}).catch_up()
    db.execute(
        "ALTER TABLE staff ALTER password SET DEFAULT 'SECRET' /* SECRET */",
        "RENAME TABLE staff TO people",
        "ALTER TABLE people COMMENT 'SECRET'",
        "CREATE TABLE c (id int PRIMARY KEY, name text, password varchar(9) DEFAULT 'SECRET', email text)",
        "CREATE TABLE plain (id int PRIMARY KEY, v varchar(9) DEFAULT 'shown')",
    )
    to_kafka.catch_up()
    statements = [record.value["ddl"] for record in to_kafka.sink.records(to_kafka.name)]
    assert len(statements) == 5
    assert "SET DEFAULT ?" in statements[0]
    assert "'shown'" in statements[4]
    assert_no_secret(broker, to_kafka)
