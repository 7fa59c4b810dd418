"""A pipeline behind a proxy that falls silent at a chosen statement."""

import re
from contextlib import contextmanager

from harness.proxy import Proxy
from harness.system import wait_until

SILENCE_S = 3
RESTART = "starting again from the stored position"


class Tripwire(Proxy):
    """Lets a matching statement reach the server, and after it passes nothing on that connection."""

    def __init__(self, server_port):
        super().__init__(server_port)
        self.trips = 0
        self._awaited = []

    def arm(self, *patterns, after=None):
        """Trips once for each pattern, in turn. First, a statement that matches `after` must pass."""
        self._awaited = [(after, False)] * bool(after) + [(pattern, True) for pattern in patterns]

    def _client_pieces(self, link):
        for piece in super()._client_pieces(link):
            with self._lock:
                matches = self._awaited and re.search(self._awaited[0][0].encode(), piece, re.DOTALL)
                trips = matches and self._awaited.pop(0)[1]
                if trips:
                    link.flowing.clear()
                    link.server.sendall(piece)
                    self.trips += 1
            if not trips:
                yield piece


@contextmanager
def behind_tripwire(db, pipeline):
    with Tripwire(db.settings()["port"]) as proxy:
        pipeline.configure(
            source={"port": proxy.port, "silence_timeout": SILENCE_S, "tls": {"mode": "disable"}}
        )
        yield proxy


def for_source(db, postgres, mysql):
    return postgres if db.settings()["type"] == "postgres" else mysql


def stop_and_leave_nothing(db, daemon):
    """No session may outlast the daemon, though the server has seen no end to the stalled connections."""
    daemon.stop()
    sessions = for_source(
        db,
        "SELECT 1 FROM pg_stat_activity WHERE application_name = 'tailrace' AND datname = current_database()",
        f"SELECT 1 FROM information_schema.processlist WHERE user = '{db.settings()['user']}'",
    )
    wait_until(lambda: not db.query(sessions), "the pipeline's sessions to end", 15)
