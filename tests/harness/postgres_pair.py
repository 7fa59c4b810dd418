"""PostgreSQL with a physical standby, which from version 17 keeps copies of the failover slots."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.failover import Pair
from harness.postgres import OWNER, SUPERUSER, PostgresDatabase, PostgresServer, postgres_server
from harness.postgres_login import PASSWORD
from harness.process import run
from harness.source import Options
from harness.system import HOST, temporary_folder, wait_until

STANDBY_SLOT = "standby"

_DATABASES = f"SELECT datname::text FROM pg_database WHERE datdba = '{OWNER}'::regrole"


def value(server: PostgresServer, statement: str) -> Any:
    with server.connect() as connection:
        ((result,),) = connection.execute(statement).fetchall()
    return result


def alter_system(server: PostgresServer, **settings: str) -> None:
    """Returns once new sessions have the settings."""
    changes = (f"ALTER SYSTEM SET {name} = '{text}'" for name, text in settings.items())
    server.admin(*changes, "SELECT pg_reload_conf()")
    wait_until(
        lambda: all(value(server, f"SHOW {name}") == text for name, text in settings.items()),
        "PostgreSQL to read its settings",
    )


class PostgresPair(Pair[PostgresServer]):
    def __init__(self, primary: PostgresServer, standby: PostgresServer) -> None:
        super().__init__(primary, standby)
        self.syncs_slots = primary.version >= 17

    def _create_database(self, name: str) -> PostgresDatabase:
        self.primary.admin(f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE template0")
        return PostgresDatabase(self.primary, name)

    def wait_for_standby(self) -> None:
        if self.syncs_slots:
            wait_until(self._slots_are_ready, "the slots to be ready on the standby", 120, interval_s=0.1)
        self.wait_for_replay()

    def wait_for_replay(self) -> None:
        end = value(self.primary, "SELECT pg_current_wal_flush_lsn()")
        replayed = f"SELECT pg_last_wal_replay_lsn() >= '{end}'"
        wait_until(lambda: value(self.standby, replayed), "the standby to catch up", 120)

    def _slots_are_ready(self) -> bool:
        names = "SELECT array(SELECT slot_name::text FROM pg_replication_slots WHERE failover AND {})"
        wanted = value(self.primary, names.format("true"))
        ready = value(self.standby, names.format("synced AND NOT temporary AND invalidation_reason IS NULL"))
        if set(wanted) <= set(ready):
            return True
        # A slot lets go of old log only at such a record, and the worker that copies slots naps for long.
        self.primary.admin("SELECT pg_log_standby_snapshot()")
        self.standby.admin("SELECT pg_reload_conf()")
        return False

    def cut_off_standby(self) -> None:
        if self.syncs_slots:
            alter_system(self.primary, synchronized_standby_slots="")
        alter_system(self.standby, primary_conninfo="")
        receivers = "SELECT count(*) FROM pg_stat_wal_receiver"
        wait_until(lambda: value(self.standby, receivers) == 0, "the standby to stop receiving")

    def rejoin(self) -> None:
        primary, standby = self.primary, self.standby
        standby.stop(crash=True)
        shutil.rmtree(standby.data)
        if not value(
            primary, f"SELECT count(*) FROM pg_replication_slots WHERE slot_name = '{STANDBY_SLOT}'"
        ):
            primary.admin(f"SELECT pg_create_physical_replication_slot('{STANDBY_SLOT}', true)")
        if self.syncs_slots:
            alter_system(primary, synchronized_standby_slots=STANDBY_SLOT, sync_replication_slots="on")
        link = f"host={HOST} port={primary.port} user={SUPERUSER} password={PASSWORD} dbname=postgres"
        copy = [f"--pgdata={standby.data}", f"--dbname={link}", "--checkpoint=fast", "--no-sync"]
        run([primary.programs / "pg_basebackup", *copy], standby.folder / "backup.log", unprivileged=True)
        with (standby.data / "postgresql.auto.conf").open("a") as settings:
            settings.write(f"primary_conninfo = '{link}'\nprimary_slot_name = '{STANDBY_SLOT}'\n")
            settings.write("hot_standby_feedback = on\nwal_receiver_status_interval = 1\n")
        (standby.data / "standby.signal").touch()
        standby.start()

    def reset(self) -> None:
        if not self.primary.running:
            self.primary.start()
        for name in value(self.primary, f"SELECT array({_DATABASES})"):
            self.primary.drop_database(name)
        self.rejoin()

    def _promote_standby(self) -> None:
        self.standby.admin("SELECT pg_promote(false)")
        wait_until(lambda: value(self.standby, "SELECT NOT pg_is_in_recovery()"), "the promotion", 120)


@contextmanager
def postgres_pair(version: str | None, options: Options | None = None) -> Iterator[PostgresPair]:
    with postgres_server(version, options) as primary, temporary_folder("postgres") as folder:
        standby = PostgresServer(folder, version, options or {})
        try:
            pair = PostgresPair(primary, standby)
            pair.rejoin()
            yield pair
        finally:
            standby.stop(crash=True)
