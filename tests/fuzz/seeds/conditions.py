"""Conditions."""

from seeds import made_of

CONDITIONS = [
    "tenant = 'eu' AND deleted_at IS NULL",
    "NOT ( a <> -1.5e+3 OR b >= .5 ) and c != TRUE",
    "\"a\"\"b\" NOT IN ( 1 , NULL , 'it''s\\' ) OR `é``` NOT BETWEEN +1 AND b",
    "a NOT LIKE '%\\_' OR b IS NOT NULL OR FALSE <= a",
]


def inputs():
    return (made_of(0, text) for text in CONDITIONS)


TARGETS = {
    "condition": (inputs, sorted({*" ".join(CONDITIONS).split(), "--", "/*", "#", "SELECT", "(" * 16}))
}
