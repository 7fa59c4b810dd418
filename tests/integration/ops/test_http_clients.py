"""No client of the HTTP port keeps another from its answer."""

import json
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness.system import HOST
from site_client import Site

pytestmark = pytest.mark.sourceless


def connect(site, request=b""):
    client = socket.create_connection((HOST, site.port), timeout=3)
    client.sendall(request)
    return client


def answer_to(site, request):
    with connect(site, request) as client, client.makefile("rb") as answer:
        return answer.read()


def next_event(stream):
    return json.loads(next(line for line in stream if line.startswith(b"data: "))[6:])


def thread_count(daemon):
    return len(list(Path(f"/proc/{daemon.pid}/task").iterdir()))


def test_probes_and_pages_are_answered_among_hundreds_of_slow_clients(t, to_file):
    site = Site(to_file)
    daemon = to_file.stream()
    site.wait_for_readiness(daemon, 200)
    threads, memory_mib = thread_count(daemon), daemon.memory_mib()
    with ExitStack() as stack:
        pages = [stack.enter_context(connect(site, b"GET /events HTTP/1.1\r\n\r\n")) for _ in range(10)]
        streams = [stack.enter_context(page.makefile("rb")) for page in pages]
        slow = []
        for _ in range(4):
            for request in (b"", b"GET /events HTTP/1.1\r\n\r\n", b"GET /metrics HTTP/1.1\r\n\r\n"):
                for _ in range(30):
                    stack.enter_context(connect(site, request))
            slow += [stack.enter_context(connect(site, b"GET / HTTP/1.1\r\nX: ")) for _ in range(100)]
            for client in slow:
                with suppress(ConnectionError):
                    client.sendall(b"x")
            for path in ("/healthz", "/readyz", "/metrics", "/status"):
                began = time.monotonic()
                assert site.get(path)[0] == 200
                assert time.monotonic() - began < 1  # Kubernetes' default timeout for a probe.
            assert all(next_event(stream) for stream in streams)
        assert thread_count(daemon) <= threads + 2  # The pipeline's own may have been starting.
        assert daemon.memory_mib() < memory_mib + 16
        assert daemon.open_files() < 80
        daemon.stop()


def test_requests_of_every_form_get_an_answer(t, to_file):
    site = Site(to_file)
    site.wait_for_readiness(to_file.stream(), 200)
    for request, status in {
        b"GET /healthz?verbose HTTP/1.0\n\n": 200,
        b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 20_000 + b"\r\n\r\n": 200,
        b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 50_000: 431,
        b"POST /status HTTP/1.1\r\nContent-Length: 20000\r\n\r\n" + b"x" * 20_000: 405,
        b"GET  HTTP/1.1\r\n\r\n": 404,
        b"\r\nGET /healthz HTTP/1.1\r\n\r\n": 200,
        b"GET http://localhost:1/healthz?a=/b HTTP/1.1\r\n\r\n": 200,
        b"GET http://localhost HTTP/1.1\r\n\r\n": 200,
        b"GET http://localhost/nothing HTTP/1.1\r\n\r\n": 404,
        b"GET HTTP/1.1\r\n\r\n": 400,
        b"hello\r\n\r\n": 400,
    }.items():
        assert answer_to(site, request).startswith(b"HTTP/1.1 %d " % status), request[:40]
    for path in (b"/metrics", b"/events"):
        head = answer_to(site, b"HEAD %s HTTP/1.1\r\n\r\n" % path)
        assert head.startswith(b"HTTP/1.1 200 ")
        assert head.partition(b"\r\n\r\n")[2] == b""
