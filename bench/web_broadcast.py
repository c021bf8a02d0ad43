"""A topic's values to many WebSocket subscribers, beside a bare loop that sends ready frames."""

import re
import resource
from functools import partial
from pathlib import Path

from harness import (
    BIN,
    Command,
    Ratio,
    at_least,
    figures_of,
    interleave,
    read_figures,
    running,
    verdict,
)

SUBSCRIBERS = 1000
SECONDS = 1
BLOB_SUBSCRIBERS = 2000
MOST_MIB = 128
TARGETS = {1: 0.85, 32: 0.8}


def run(server_command: Command, feed: str, count: int, burst: int, seconds: float) -> list[float]:
    """Gives the deliveries per second of CPU, an item's bytes, and the server's peak in MiB."""
    with running(server_command, 0) as server:
        port = int(read_figures(server)[0])
        arguments = (port, server.pid, feed, count, burst, seconds)
        figures = figures_of([BIN / "web-subscribers", *map(str, arguments)], 1)
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        return [*figures, int(peak[1]) / 1024 if peak else 0]


def race(feed: str, burst: int) -> list[str]:
    ours = [BIN / "web-publisher"]
    size = int(run(ours, feed, 1, 1, 0)[1])
    bare: Command = [BIN / "web-bare-publisher", str(SUBSCRIBERS), str(size), str(burst)]

    def rate(command: Command, name: str) -> float:
        return run(command, name, SUBSCRIBERS, burst, SECONDS)[0]

    rates = interleave({"ours": partial(rate, ours, feed), "bare": partial(rate, bare, "bare")})
    ratio = Ratio.of(rates["ours"], rates["bare"])
    label = f"broadcast of the {feed} ({size} bytes) in bursts of {burst}"
    return [
        f"{label}, {max(rates['ours']):,.0f} a CPU second at best, to the bare loop",
        *at_least(ratio, TARGETS[burst]),
    ]


def broadcast() -> list[list[str]]:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    rows = [race(feed, burst) for feed in ("tick", "order") for burst in TARGETS]
    peak = run([BIN / "web-publisher"], "blob", BLOB_SUBSCRIBERS, 1, 0)[2]
    label = f"1 MiB to {BLOB_SUBSCRIBERS:,} subscribers, peak MiB"
    return [*rows, [label, f"{peak:.0f}", f"at most {MOST_MIB}", verdict(peak <= MOST_MIB)]]
