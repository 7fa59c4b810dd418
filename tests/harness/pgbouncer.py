"""A throw-away PgBouncer in front of a test's own server."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from harness.postgres import OWNER, PostgresDatabase
from harness.postgres_login import PASSWORD, Connection, accepts_logins, log_in
from harness.process import Process, give_to_server
from harness.source import Options
from harness.system import HOST, HarnessError, cache, free_port, temporary_folder


class PgBouncer:
    def __init__(self, database: str) -> None:
        self.database = database
        self.port = free_port()

    def connect(self) -> Connection:
        return log_in(self.port, self.database, OWNER)


@contextmanager
def pgbouncer(db: PostgresDatabase, options: Options) -> Iterator[PgBouncer]:
    program = shutil.which("pgbouncer", path=f"{cache()}/pgbouncer/usr/sbin:/usr/sbin:/usr/bin")
    if not program:
        raise HarnessError("found no PgBouncer; run scripts/setup --pgbouncer")
    pooler = PgBouncer(db.name)
    with temporary_folder("pgbouncer") as folder:
        users, configuration = folder / "users.txt", folder / "pgbouncer.ini"
        users.write_text(f'"{OWNER}" "{PASSWORD}"\n')
        settings = {
            "listen_addr": HOST,
            "listen_port": pooler.port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": users,
            **options,
        }
        lines = ["[databases]", f"{db.name} = host={HOST} port={db.server.port}", "[pgbouncer]"]
        configuration.write_text("\n".join([*lines, *(f"{key} = {text}" for key, text in settings.items())]))
        give_to_server(folder, users, configuration)
        with Process([program, configuration], folder / "pgbouncer.log", unprivileged=True) as process:
            process.wait_until(lambda: accepts_logins(pooler.connect), "PgBouncer to start")
            yield pooler
