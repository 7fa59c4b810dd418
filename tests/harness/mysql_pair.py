"""MySQL or MariaDB with a read-only replica that logs what it applies."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.failover import Pair
from harness.mysql import PASSWORD, USER, MysqlDatabase, MysqlServer, mysql_server
from harness.mysql_programs import Installation
from harness.source import Bank, Options
from harness.system import HOST, wait_until

# A server that comes back must not pass for a primary, nor follow anyone, until it is told to.
_OPTIONS: Options = {"read-only": "ON", "skip-slave-start": "ON", "innodb-buffer-pool-size": "128M"}

_DATABASES = """SELECT schema_name FROM information_schema.schemata
                WHERE schema_name NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"""


class _ReplicatedDatabase(MysqlDatabase):
    def __init__(self, pair: "MysqlPair", name: str) -> None:
        super().__init__(pair.primary, name)
        self._pair = pair

    def create_bank(self, scale: int) -> Bank:
        """Its first rows are not logged, so each server makes its own."""
        self._pair.wait_for_standby()
        MysqlDatabase(self._pair.standby, self.name).create_bank(scale)
        return super().create_bank(scale)


class MysqlPair(Pair[MysqlServer]):
    """Root, whom the harness writes as, is not bound by `read_only`."""

    def _create_database(self, name: str) -> MysqlDatabase:
        self.primary.admin(f"CREATE DATABASE {name}", f"GRANT SELECT, LOCK TABLES ON {name}.* TO {USER}")
        return _ReplicatedDatabase(self, name)

    def wait_for_standby(self) -> None:
        primary, standby = self.primary, self.standby
        if primary.mariadb:
            ((end,),) = primary.query("SELECT @@gtid_binlog_pos")
            arrived = f"SELECT MASTER_GTID_WAIT('{end}', 0.2) = 0"
        elif primary.has_gtids:
            ((end,),) = primary.query("SELECT @@global.gtid_executed")
            arrived = f"SELECT WAIT_FOR_EXECUTED_GTID_SET('{end}', 0.2) = 0"
        else:
            arrived = "SELECT SOURCE_POS_WAIT('{}', {}, 1) >= 0".format(*primary.log_end())
        wait_until(lambda: standby.query(arrived)[0][0], "the replica to catch up", 120)

    def cut_off_standby(self) -> None:
        self.standby.admin("STOP REPLICA")

    def rejoin(self) -> None:
        primary, standby = self.primary, self.standby
        if not standby.running:
            standby.start()
        standby.admin("SET GLOBAL read_only = ON", "STOP REPLICA")
        word = "MASTER" if primary.mariadb else "SOURCE"
        link = {"HOST": HOST, "PORT": primary.port, "USER": USER, "PASSWORD": PASSWORD, "CONNECT_RETRY": 1}
        link["HEARTBEAT_PERIOD"] = 0.2  # The primary notices only then that the replica has left.
        if not primary.has_gtids:
            link["LOG_FILE"], link["LOG_POS"] = primary.log_end()
        elif not primary.mariadb:
            link["AUTO_POSITION"] = 1
        options = ", ".join(f"{word}_{name} = {value!r}" for name, value in link.items())
        if primary.mariadb:
            standby.admin(
                "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos",
                f"CHANGE MASTER TO {options}, MASTER_USE_GTID = slave_pos",
            )
        else:
            standby.admin(f"CHANGE REPLICATION SOURCE TO {options}, GET_SOURCE_PUBLIC_KEY = 1")
        standby.admin("START REPLICA")

    def reset(self) -> None:
        for server in (self.primary, self.standby):
            if not server.running:
                server.start()
            server.admin("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")
            for (name,) in server.query(_DATABASES):
                server.admin("SET lock_wait_timeout = 30", f"DROP DATABASE {name}")
        for server in (self.primary, self.standby):
            server.reset_log()
            if server.mariadb:
                server.admin("SET GLOBAL gtid_slave_pos = ''")
        self.rejoin()

    @contextmanager
    def _nothing_read_can_be_lost(self) -> Iterator[None]:
        # The server sends its log to a pipeline and to the replica alike, so commits must pause.
        with self.primary.connect() as session:
            session.execute("FLUSH LOCAL TABLES WITH READ LOCK")
            self.wait_for_standby()
            yield

    def _promote_standby(self) -> None:
        self.standby.admin("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")


@contextmanager
def mysql_pair(installation: Installation, options: Options | None = None) -> Iterator[MysqlPair]:
    common = {**_OPTIONS, **(options or {})}
    with (
        mysql_server(installation, common) as primary,
        mysql_server(installation, {**common, "server-id": 2}) as standby,
    ):
        primary.admin("SET GLOBAL read_only = OFF")
        pair = MysqlPair(primary, standby)
        pair.rejoin()
        yield pair
