"""A relay in front of a test's own server, which shows what the client put on the wire."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from harness.system import HOST


@contextmanager
def recording_relay(server_port):
    """Yields the relay's port, and the growing bytes that clients have sent."""
    sent = bytearray()

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            with socket.create_connection((HOST, server_port)) as server, suppress(ConnectionError):
                while True:
                    ready = select.select([client, server], [], [])[0][0]
                    if not (data := ready.recv(1 << 16)):
                        return
                    if ready is client:
                        sent.extend(data)
                    (server if ready is client else client).sendall(data)

    with socketserver.ThreadingTCPServer((HOST, 0), Forward) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay.server_address[1], sent
        finally:
            relay.shutdown()
