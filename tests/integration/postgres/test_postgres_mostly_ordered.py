"""A few scattered pages can cost key order more than all the others do."""

import pytest

from postgres.test_postgres_random_keys import assert_read_once, measured, needs_page_ranges

ROWS = 100_000


@pytest.mark.parametrize(
    ("scattered", "place"),
    [
        pytest.param(1500, "g", id="tail"),
        pytest.param(1500, "8", id="patch", marks=pytest.mark.long),
        pytest.param(0, "g", id="none", marks=pytest.mark.long),
    ],
)
def test_a_table_with_few_scattered_rows_is_read_less_than_twice(db, to_file, scattered, place):
    needs_page_ranges(db)
    db.execute(
        "CREATE TABLE t (id uuid, v text) WITH (autovacuum_enabled = off)",
        f"""INSERT INTO t SELECT md5(n::text)::uuid, n FROM {db.series(1, ROWS)}
            ORDER BY CASE WHEN n <= {scattered} THEN '{place}' ELSE md5(n::text) END COLLATE "C", n""",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
    )
    with measured(db) as cost:
        to_file.catch_up(30)
    assert cost.passes < 2
    assert_read_once(to_file, ROWS)
    went_by_key = db.value("SELECT sum(idx_tup_fetch) FROM pg_stat_user_tables") >= ROWS
    assert went_by_key == (scattered == 0)
