"""A server that has gone idle gives its memory back. It needs a build without sanitizers.

The servers wait side by side, so the tests spend a few seconds in all, and do so asleep.
"""

import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack
from os import environ

from conftest import ROOT, compile_program, wait_until
from test_heap import needs_host_build

MB = 1000  # in the status file's unit

# How the server is driven, and its loops; the method, and the count and sizes of the texts.
LOADS = [
    ("run 1", "local 300000 1024 1024"),
    ("embed 1", "local 70000 1024 1024"),
    ("run 4", "pool 3000 16 200000"),
    ("run 2", "pool 100000 16 64"),
]


def start_client(stack, program, load, url):
    client = subprocess.Popen([program, *load.split(), url], stdout=subprocess.PIPE, text=True)
    stack.enter_context(client)
    stack.callback(client.kill)
    return client


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def scrape(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read()


@needs_host_build
def test_an_idle_server_returns_to_its_starting_size(serve, tmp_path):
    """The clients stay connected with heartbeats, and the first server is scraped throughout."""
    program = compile_program(ROOT / "tests/heap/echo.c", tmp_path / "echo", "-D_GNU_SOURCE")
    metrics = f"http://127.0.0.1:{free_port()}"
    servers = [
        serve(
            f"unix:{tmp_path}/{number}",
            program=[program, *how.split()],
            env=environ | ({"TELLASK_METRICS": metrics} if number == 0 else {}),
        )
        for number, (how, _) in enumerate(LOADS)
    ]
    starts = [server.status("VmRSS") for server in servers]

    def all_have_shrunk():
        assert b"heap_quarantine_bytes" in scrape(f"{metrics}/metrics")
        time.sleep(0.5)
        sizes = [server.status("VmRSS") for server in servers]
        return all(size - start < 10 * MB for size, start in zip(sizes, starts, strict=True))

    with ExitStack() as stack:
        clients = [
            start_client(stack, program, load, server.url)
            for server, (_, load) in zip(servers, LOADS, strict=True)
        ]
        assert [client.stdout.readline() for client in clients] == ["done\n"] * len(LOADS)
        for server, start in zip(servers, starts, strict=True):
            assert server.status("VmHWM") - start > 30 * MB
        wait_until(all_have_shrunk, seconds=30)

        # The quarantine is as full as before, and its blocks serve again.
        lines = scrape(f"{metrics}/metrics").decode().splitlines()
        held = next(line for line in lines if line.startswith("tellask_heap_quarantine_bytes"))
        assert int(held.split()[-1]) > 60 << 20
        again = start_client(stack, program, "local 5000 1024 1024", servers[0].url)
        assert again.stdout.readline() == "done\n"
