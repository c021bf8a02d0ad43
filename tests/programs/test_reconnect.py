"""The C client, when its server restarts, dies or vanishes."""

import contextlib
import select
import signal
import socket
import threading
import time
from urllib.parse import urlsplit

import pytest
from conftest import CERTIFICATES, PLAYGROUND
from test_chaos import Network
from test_tls import CA, as_

INTERNAL_ERROR = b"\x15\x03\x03\x00\x02\x02\x50"

# The listener's URL, and the client's options.
ROUTES = {
    "tcp": ("tcp://127.0.0.1:0", ""),
    "unix": ("unix://FOLDER/s", ""),
    "tls": (f"tls://127.0.0.1:0?{as_('server')}", f"?ca={CERTIFICATES}/ca.pem"),
    "websocket": ("http://127.0.0.1:0/", ""),
    "poll": ("http://127.0.0.1:0/", "?transport=poll"),
    "plain": ("tcp://127.0.0.1:0", "?dialect=plain"),
    "post": ("http://127.0.0.1:0/", "?transport=post"),
}
NATIVE = ["tcp", "unix", "tls", "websocket", "poll"]


@pytest.fixture
def start(serve, tmp_path):
    """Starts a server; or, given one that has ended, another in its place."""

    def start(route, old=None):
        url = ROUTES[route][0].replace("FOLDER", str(tmp_path))
        return serve(url.replace(".1:0", f".1:{urlsplit(old.url).port}") if old else url)

    return start


class Proxy:
    """Passes one connection at a time on, after it has answered one with each of `refusals`."""

    def __init__(self, url, port=0, refusals=()):
        self.target, self.refusals = ("127.0.0.1", urlsplit(url).port), list(refusals)
        self.acceptor = socket.create_server(("127.0.0.1", port))
        self.port = self.acceptor.getsockname()[1]
        self.stops = threading.Event()
        self.thread = threading.Thread(target=self.run)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stops.set()
        self.thread.join()
        self.acceptor.close()

    def readable(self, *links):
        while not self.stops.is_set():
            yield from select.select(links, [], [], 0.02)[0]

    def run(self):
        for _ in self.readable(self.acceptor):
            with self.acceptor.accept()[0] as near, contextlib.suppress(ConnectionError):
                if self.refusals:
                    near.recv(1 << 16)
                    near.sendall(self.refusals.pop())
                else:
                    self.pass_on(near)

    def pass_on(self, near):
        with socket.create_connection(self.target) as far:
            for link in self.readable(near, far):
                if not (data := link.recv(1 << 16)):
                    return
                (far if link is near else near).sendall(data)


@pytest.mark.parametrize("route", ROUTES)
def test_a_call_after_a_restart_that_the_client_slept_through(start, drive, route):
    server = start(route)
    client = drive(server.url + ROUTES[route][1])
    assert client.ask("sum", 1, 2) == 3
    server.process.terminate()
    assert server.process.wait(30) == 0
    start(route, server)
    assert client.tell("add", 2, 3) == 0
    assert client.ask("total") == 5


@pytest.mark.parametrize("route", NATIVE)
def test_a_killed_server_fails_its_asks_without_waiting_to_resume(start, drive, route):
    server = start(route)
    client = drive(server.url + ROUTES[route][1])
    client.start("sleep", 50_000)
    assert client.tell("add", 1, 1) == 0
    server.process.kill()
    server.process.wait()
    time.sleep(0.1)  # the client measures its absence by the kernel's coarse clock
    client.start("sum", 1, 2)
    error = client.wait()
    assert error.startswith("tellask.lost: ") and "nothing listens at its address" in error
    start(route, server)
    assert client.wait() == 3


def test_a_channel_resumes_through_a_proxy_that_refused_for_a_while(playground, drive):
    with Proxy(playground.url) as proxy:
        client = drive(f"tcp://127.0.0.1:{proxy.port}")
        client.start("sleep", 5000)
        assert client.tell("add", 1, 1) == 0
    client.send("wait")
    time.sleep(4)
    with Proxy(playground.url, proxy.port):
        assert client.outcome() == 0


def test_a_passing_tls_alert_does_not_end_a_resume(start, drive):
    url = start("tls").url
    with Proxy(url) as proxy:
        client = drive(f"tls://127.0.0.1:{proxy.port}?ca={CA}")
        client.start("sleep", 2000)
        assert client.tell("add", 1, 1) == 0
    with Proxy(url, proxy.port, [INTERNAL_ERROR]) as proxy:
        assert client.wait() == 0
        assert proxy.refusals == []


def test_a_vanished_peer_is_noticed_with_data_unacknowledged_and_a_slow_one_is_not(serve, drive):
    """The slow one is stopped, with its window full, for longer than the other is given."""
    with contextlib.closing(Network()) as network:
        _, near = network.add()
        servers, clients = [], []
        for address, far in [network.add(), network.add()]:
            servers.append(serve(f"tcp://{address}:0", program=[*far, PLAYGROUND]))
            clients.append(drive(servers[-1].url + "?dialect=plain", under=near))
            assert clients[-1].ask("sum", 1, 2) == 3

        servers[1].process.send_signal(signal.SIGSTOP)
        try:
            clients[1].send("large", "echo", 200_000)
            clients[1].send("wait")
            network.plug(urlsplit(servers[0].url).hostname, False)
            error = clients[0].ask("sum", 1, 2, timeout_ms=90_000)
            assert error.startswith("tellask.lost: "), error
            time.sleep(10)
        finally:
            servers[1].process.send_signal(signal.SIGCONT)
        assert clients[1].outcome() == 0
