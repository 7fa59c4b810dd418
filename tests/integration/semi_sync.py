"""Holding commits between the binlog and their readers."""

from contextlib import contextmanager


@contextmanager
def replica_that_never_answers(server):
    prefix = "rpl_semi_sync_master" if server.mariadb else "rpl_semi_sync_source"
    if not server.query(f"SHOW GLOBAL VARIABLES LIKE '{prefix}_enabled'"):
        server.admin(f"INSTALL PLUGIN {prefix} SONAME 'semisync_source.so'")
    settings = ["timeout = 600000", "wait_point = AFTER_SYNC", "enabled = ON"]
    server.admin(*(f"SET GLOBAL {prefix}_{setting}" for setting in settings))
    try:
        yield
    finally:
        server.admin(f"SET GLOBAL {prefix}_enabled = OFF")
