"""Conditions."""

from seeds import made_of

CONDITIONS = [
    "tenant = 'eu' AND deleted_at IS NULL",
    "NOT ( a <> -1.5e+3 OR b >= .5 ) and c != TRUE",
    "\"a\"\"b\" NOT IN ( 1 , NULL , 'it''s\\' ) OR `é``` NOT BETWEEN +1 AND b",
    "a NOT LIKE '%\\_' OR b IS NOT NULL OR FALSE <= a",
    "a BETWEEN '2024-02-29' AND '2024-12-31 23:59:59.999999+05:30' OR a IN ( '-infinity' , '0000-00-00' )",
    "a < '-838:59:59.5' OR a = '01:00Z'",
    "a >= 9223372036854775807.5 OR a IN ( 'NaN' , -1e-30 )",
    "a = '00000000-0000-0000-0000-00000000000A'",
]


def inputs():
    return (made_of(0, text) for text in CONDITIONS)


TARGETS = {
    "condition": (inputs, sorted({*" ".join(CONDITIONS).split(), "--", "/*", "#", "SELECT", "(" * 16}))
}
