"""Statements and positions."""

from struct import pack

from seeds import made_of

UUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

STATEMENTS = [
    '/* a */ -- b\n # c\n TRUNCATE TABLE `a``b` . "c"',
    "/*!40000 ALTER */ /*M!100100 IGNORE */ TABLE IF EXISTS t DROP PARTITION p, RENAME TO u",
    "SET STATEMENT a = 'it''s\\'' FOR ANALYZE FORMAT = JSON UPDATE t JOIN (u, v) USING (id) SET a = 1",
    "CREATE OR REPLACE TABLE t SELECT 1",
    "CREATE UNIQUE INDEX i ON d.t (a)",
    "DROP TABLES IF EXISTS a, b.c",
    "RENAME TABLE a TO b, c TO d",
    "DELETE a FROM a, b WHERE 1",
    "LOAD DATA INFILE 'f' INTO TABLE t",
    "INSERT IGNORE INTO t VALUES (1)",
    "XA COMMIT X'61',X'',1 ONE PHASE",
    "ROLLBACK TO `a`",
]
KEYWORDS = "BEGIN SAVEPOINT START DATABASE SCHEMA ONLINE TABLESPACE DISCARD COLUMN REPLACE CALL WITH LIMIT"


def statement_inputs():
    return (made_of(options % 4, text) for options, text in enumerate(STATEMENTS))


def position_inputs():
    source = bytes.fromhex(UUID.replace("-", ""))
    intervals = pack("<5Q", 2, 1, 5, 9, 12)
    yield made_of(0, f"{UUID}:1-24:100:tag:3-9,\n{UUID[::-1]}:7", f"{UUID}:5-6:20-200:tag:4")
    yield made_of(0, pack("<Q", 1) + source + intervals, b"\1\1\0\0\0\0\0\1" + source + b"\4ab" + intervals)
    yield made_of(0, "0-1-26,2-5-9", "0-1-30,0-2-4")
    yield made_of(0, "binlog.000002:1625")
    yield made_of(0, f"gtids={UUID}:1-24 file=a%20b.000002:1625 begun=17 server={UUID} xa=61..1@b.000001:4")
    yield made_of(0, "domains=0-1-26 file=b.000002:4 server=1")
    yield made_of(0, "16/B374D848")
    yield made_of(0, "1\t0/3000158\tno recovery target specified\n\n2\t0/5000000\treason\n", "2")
    yield made_of(0, "4294967390:4294967400:4294967391,4294967395")


TARGETS = {
    "statement": (statement_inputs, sorted({*" ".join(STATEMENTS).split(), *KEYWORDS.split()})),
    "positions": (
        position_inputs,
        [UUID, "9223372036854775806", "18446744073709551615", "4294967296", "%25"],
    ),
}
