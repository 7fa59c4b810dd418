"""Positions: GTID sets, gaps in the log, replicas and failover."""

import uuid

import pytest

from harness.file_sink import FileSink
from harness.mysql import PASSWORD, USER, MysqlDatabase, mysql_server
from harness.pipeline import Pipeline
from harness.system import HOST, wait_until
from support import assert_refused, faults, finding_about, ids

pytestmark = pytest.mark.core


def commit_under_each(db, pipeline, variable, gtids):
    """Commits one row under each, and stops the pipeline in between."""
    pipeline.catch_up()
    for n, gtid in enumerate(gtids):
        with db.connect() as session:
            session.execute(f"SET {variable} = {gtid!r}", f"INSERT INTO t VALUES ({n}, 'a')")
        pipeline.catch_up()
    assert ids(pipeline.sink.records()) == [("c", n) for n in range(len(gtids))]


def test_a_transaction_that_fills_a_gap_in_the_gtid_set_arrives(on_mysql, server, db, t, to_file):
    if not server.has_gtids:
        pytest.skip("the server has no GTIDs")
    origin = uuid.uuid4()
    tagged = ["blue:5", "blue:1"] if server.installation.version >= (8, 3) else []
    gtids = [f"{origin}:{number}" for number in [1, 100, 2, *tagged]]
    commit_under_each(db, to_file, "gtid_next", gtids)
    assert [record.event["source"]["gtid"] for record in to_file.sink.records()] == gtids
    assert f"{origin}:1-2:100" in to_file.status()["position"]


def test_each_of_mariadbs_domains_has_its_own_position(on_mariadb, db, t, to_file):
    commit_under_each(db, to_file, "gtid_domain_id", [7, 0, 9, 7])


def test_start_from_takes_a_file_and_an_offset(server, db, t, to_file):
    db.execute("INSERT INTO t VALUES (1, 'a')")
    file, offset = server.log_end()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    to_file.configure(source={"start_from": f"{file}:{offset}"}).catch_up()
    assert ids(to_file.sink.records()) == [("c", 2)]


def purge_old_logs(server):
    def purge():  # The server keeps a file for as long as a reader or its own recovery needs it.
        server.admin("FLUSH ENGINE LOGS", f"PURGE BINARY LOGS TO '{server.log_end()[0]}'")
        return len(server.query("SHOW BINARY LOGS")) == 1

    wait_until(purge, "the old binlogs to go", interval_s=0.1)


@pytest.mark.parametrize("loss", ["purged", "reset"])
def test_a_log_that_lost_unread_changes_is_refused(server, db, t, to_file, loss):
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (1, 'a')")
    db.execute("FLUSH BINARY LOGS")
    purge_old_logs(server) if loss == "purged" else server.reset_log()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    finding_about(to_file, "problem", "resync")
    assert_refused(to_file.start(), "resync")
    assert not to_file.sink.records()


def test_a_reset_log_that_outgrew_the_position_is_refused(server, db, t, to_file):
    server.reset_log()
    to_file.catch_up()
    db.execute("INSERT INTO t VALUES (0, 'a')")
    to_file.catch_up()
    created = db.value("SELECT unix_timestamp()")  # A file's time is in whole seconds.
    wait_until(lambda: db.value("SELECT unix_timestamp()") > created, "the next second")
    server.reset_log()
    db.execute(*(f"INSERT INTO t VALUES ({n}, 'b')" for n in range(1, 9)), "FLUSH BINARY LOGS")
    finding_about(to_file, "problem", "reset")
    assert_refused(to_file.start(), "resync")


def test_the_position_follows_the_log_while_captured_tables_are_idle(server, db, t, to_file):
    db.execute("CREATE TABLE noise (id int PRIMARY KEY)")
    daemon = to_file.configure(tables={"include": ["*.t"]}).stream()
    db.execute("INSERT INTO noise VALUES (1)")
    db.execute("FLUSH BINARY LOGS", "INSERT INTO noise VALUES (2)")
    file, _ = server.log_end()
    daemon.wait_until(lambda: file in to_file.status()["position"], "the position to move", interval_s=0.2)
    daemon.crash()
    purge_old_logs(server)
    db.execute("INSERT INTO t VALUES (1, 'a')")
    to_file.catch_up()
    assert ids(to_file.sink.records()) == [("c", 1)]


def test_two_pipelines_do_not_share_a_server_id(db, t, folder, to_file):
    with Pipeline("other", folder, db, FileSink(folder / "other.jsonl")) as other:
        daemons = {pipeline: pipeline.stream() for pipeline in (to_file, other)}
        db.execute("INSERT INTO t VALUES (1, 'a')")
        for pipeline, daemon in daemons.items():
            assert ids(pipeline.wait_for(daemon, 1)) == [("c", 1)]
        assert [daemon.log.count("streaming from") for daemon in daemons.values()] == [1, 1]
        assert all(
            " warning " not in daemon.log.partition("streaming from")[2] for daemon in daemons.values()
        )


@pytest.fixture(scope="module")
def replica(server):
    with mysql_server(server.installation, {**server.options, "server-id": 2}) as started:
        server.reset_log()  # The replica starts empty, so it must not be sent what earlier tests did.
        file, offset = server.log_end()
        if server.mariadb:
            link = f"MASTER_HOST = '{HOST}', MASTER_PORT = {server.port}, MASTER_USE_GTID = slave_pos"
            started.admin(f"CHANGE MASTER TO {link}, MASTER_USER = '{USER}', MASTER_PASSWORD = '{PASSWORD}'")
        else:
            started.admin(
                f"""CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{HOST}', SOURCE_PORT = {server.port},
                    SOURCE_USER = '{USER}', SOURCE_PASSWORD = '{PASSWORD}', GET_SOURCE_PUBLIC_KEY = 1,
                    SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}"""
            )
        started.admin("START REPLICA")
        yield started


def replicate(db, replica, n):
    db.execute(f"INSERT INTO t VALUES ({n}, 'a')")
    table = f"information_schema.tables WHERE table_schema = '{db.name}'"
    wait_until(lambda: replica.query(f"SELECT 1 FROM {table}"), "the table to replicate")
    wait_until(lambda: replica.query(f"SELECT 1 FROM {db.name}.t WHERE id = {n}"), "the row to replicate")


def test_a_replica_can_be_read(replica, db, t, make_pipeline):
    replicate(db, replica, 1)
    pipeline = make_pipeline("file", MysqlDatabase(replica, db.name))
    daemon = pipeline.stream()
    db.execute("INSERT INTO t VALUES (2, 'b')")
    records = pipeline.wait_for(daemon, 2)
    assert ids(records) == [("r", 1), ("c", 2)]
    assert records[1].event["source"]["server_id"] == 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "value", "drops"),
    [
        ("ignore_table", "{}.t", True),
        ("do_db", "other", True),
        ("wild_ignore_table", "{}._", True),
        ("wild_do_table", "{}.u%", True),
        ("wild_do_table", "{}.%", False),
        ("ignore_db", "other", False),
    ],
)
def test_a_replica_whose_filters_drop_a_table_is_refused(replica, db, t, make_pipeline, kind, value, drops):
    def set_filter(text):
        listed = f"'{text}'" if text and "wild" in kind else text
        mysql = f"CHANGE REPLICATION FILTER replicate_{kind} = ({listed})"
        change = f"SET GLOBAL replicate_{kind} = '{text}'" if replica.mariadb else mysql
        replica.admin("STOP REPLICA", change, "START REPLICA")

    replicate(db, replica, 1)
    set_filter(value.format(db.name))
    try:
        found = faults(make_pipeline("file", MysqlDatabase(replica, db.name)))
    finally:
        set_filter("")
    assert [f"{db.name}.t" in fault.text for fault in found if fault.level == "problem"] == [True] * drops


def test_a_failover_goes_on_with_gtids_and_is_refused_without(server, replica, db, t, to_file):
    to_file.catch_up()
    replicate(db, replica, 1)
    to_file.catch_up()
    replicate(db, replica, 2)
    to_file.configure(source={"port": replica.port})
    if server.has_gtids:
        to_file.catch_up()
        assert ids(to_file.sink.records()) == [("c", 1), ("c", 2)]
    else:
        assert_refused(to_file.start(), "gtid_mode")
        assert ids(to_file.sink.records()) == [("c", 1)]
