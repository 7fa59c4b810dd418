"""The benchmark's instruments show what they are said to."""

import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import goals
import growth
from harness.system import HOST, free_port
from lines import LINES, Stage
from network import delayed

ROUND_TRIP_S = 0.2


@pytest.fixture
def ends():
    port = free_port()
    with (
        socket.create_server((HOST, 0)) as listener,
        delayed(port, listener.getsockname()[1], round(ROUND_TRIP_S * 1000)),
        socket.create_connection((HOST, port), timeout=30) as client,
        listener.accept()[0] as server,
    ):
        server.settimeout(30)
        yield client, server


def test_each_way_takes_half_the_round_trip(ends):
    for sender, receiver in (ends, ends[::-1]):
        began = time.monotonic()
        sender.sendall(b"x")
        assert receiver.recv(1) == b"x"
        assert time.monotonic() - began >= ROUND_TRIP_S / 2


def test_the_delays_of_pieces_in_flight_do_not_add_up(ends):
    client, server = ends
    for _ in range(50):
        client.sendall(b"x")
        time.sleep(0.005)
    client.close()
    sent = time.monotonic()
    with server.makefile("rb") as stream:
        assert stream.read() == b"x" * 50
    assert time.monotonic() - sent < 5 * ROUND_TRIP_S


def test_more_than_the_proxy_holds_comes_whole_and_in_order(ends):
    client, server = ends
    data = random.Random(1).randbytes(30 << 20)
    with ThreadPoolExecutor() as pool, client.makefile("rb") as stream:
        pool.submit(server.sendall, data)
        assert stream.read(len(data)) == data


def test_a_server_that_sends_learns_that_its_client_has_gone(ends):
    client, server = ends
    client.close()
    with pytest.raises(ConnectionError):
        server.sendall(bytes(200 << 20))


def test_tools_take_turns_across_fills():
    stage = Stage(None, ["a", "b"], runs=4, scale=1)
    assert "".join(stage.turns()) == "abbaabba"
    assert ["".join(stage.turns(first, 3)) for first in (0, 3)] == ["abbaab", "ba"]


def test_goals_are_judged_on_medians_and_in_their_direction():
    by_line = {
        "narrow": {
            "snapshot, rows/s": {"tailrace": [1, 60, 900], "Debezium": [10]},
            "stream, rows/s": {"tailrace": [70], "Debezium": [10]},
            "stream, peak MiB": {"tailrace": [60], "Debezium": [1000]},
        },
        "first-start": {
            "CPU s, all tables": {"tailrace": [22]},
            "CPU s, a tenth of the tables": {"tailrace": [2]},
        },
    }

    def verdicts(*, is_mysql):
        return [(reached, is_met) for _, reached, is_met in goals.judge(by_line, is_mysql=is_mysql)]

    assert verdicts(is_mysql=True) == [(6, False), (7, True), (60, True), (11, False)]
    assert verdicts(is_mysql=False) == [(6, False), (60, True), (11, False)]


def test_a_default_run_has_the_line_of_every_goal():
    assert all(LINES[goal.line].is_default for goal in goals.GOALS)


def test_growth_is_judged_on_totals():
    def seconds(rows, rate):
        return [total for _, total in growth.totals(rows, [("stream, rows/s", "tailrace", rate)])]

    def misses(tenfold_rate):
        runs = {growth.BASE: seconds(100, 50), growth.TENFOLD: seconds(1000, tenfold_rate)}
        return list(growth.too_fast({"stream, s": runs}))

    assert misses(50) == []
    assert misses(25) == ["stream, s grows from 2 to 40"]
