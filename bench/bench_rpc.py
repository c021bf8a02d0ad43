"""Calls between two processes on loopback, one core each, beside the limit and four peers."""

import re
import resource
import secrets
import socket
import statistics
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness import (
    BIN,
    NoFigure,
    Ratio,
    at_least,
    at_most,
    interleave,
    print_table,
    read_figures,
    running,
    verdict,
)

SECONDS = 0.5
WINDOW = 10_000
IDLE_CONNECTIONS = 10_000
WORKLOADS = ["sum", "struct"]
MODES = {"tell": "tells", "ask": "pipelined asks", "rtt": "round trip"}


@dataclass(frozen=True)
class Contestant:
    program: str
    env: dict[str, str] = field(default_factory=dict)
    window: int = WINDOW


TELLASK = Contestant("tellask")
PEERS = {
    "CAF": [Contestant("caf", {"BENCH_SETTING": each}) for each in ("pool", "broker")],
    "Cap'n Proto": [Contestant("capnp")],
    "gRPC": [Contestant("grpc")],
    "Erlang": [Contestant("erlang", {"DELAY_SEND": each}) for each in ("true", "false")],
}


def erlang_node(name: str, port: int, cookie: str, delay_send: str) -> list[str]:
    """One scheduler, no port mapper, loopback alone."""
    options = f"[{{delay_send,{delay_send}}}]"
    return [
        *("erl", "-noshell", "+S", "1", "+zdbbl", "32768", "+hms", "100000", "-pa", str(BIN)),
        *("-name", f"{name}@127.0.0.1", "-setcookie", cookie),
        *("-start_epmd", "false", "-erl_epmd_port", str(port)),
        *("-dist_listen", "true" if name == "server" else "false"),
        *("-kernel", "inet_dist_use_interface", "{127,0,0,1}"),
        *("inet_dist_listen_options", options, "inet_dist_connect_options", options),
        *("-run", "rpc_bench", "main", name),
    ]


def commands(contestant: Contestant) -> list[list[str]]:
    sides = ["server", "client"]
    if contestant.program != "erlang":
        return [[str(BIN / f"rpc-{contestant.program}"), side] for side in sides]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    cookie = secrets.token_hex()
    return [erlang_node(side, port, cookie, contestant.env["DELAY_SEND"]) for side in sides]


def measure(contestant: Contestant, workload: str, mode: str, seconds: float = SECONDS) -> float:
    server_command, client_command = commands(contestant)
    with running(server_command, 0, contestant.env) as server:
        port = int(read_figures(server)[0])
        arguments = [str(port), workload, mode, str(seconds), str(contestant.window)]
        with running(client_command + arguments, 1, contestant.env) as client:
            return read_figures(client, 4 + 4 * seconds)[0]


def merit(trial: Contestant, workload: str, mode: str) -> float:
    """Too wide a window deadlocks gRPC's blocking streams, so a setting may give no figure."""
    try:
        figure = measure(trial, workload, mode, 0.25)
    except NoFigure:
        return 0
    return 1 / figure if mode == "rtt" else figure


def at_its_best(settings: list[Contestant], workload: str, mode: str) -> Contestant:
    windows = [1] if mode == "rtt" else [100, 1000, WINDOW]
    trials = [replace(setting, window=window) for setting in settings for window in windows]
    return max(trials, key=lambda trial: merit(trial, workload, mode))


def race(workload: str, mode: str) -> dict[str, list[float]]:
    entrants = {"tellask": TELLASK, "limit": Contestant("limit")}
    if mode == "ask":
        entrants["tellask, plain"] = replace(TELLASK, env={"BENCH_QUERY": "?dialect=plain"})
    entrants |= {name: at_its_best(each, workload, mode) for name, each in PEERS.items()}
    return interleave({n: partial(measure, each, workload, mode) for n, each in entrants.items()})


def shown(figures: list[float] | None, mode: str) -> str:
    if not figures:
        return ""
    middle = statistics.median(figures)
    return f"{middle:.1f} us" if mode == "rtt" else f"{middle / 1e6:.2f} M/s"


def targets(label: str, mode: str, figures: dict[str, list[float]]) -> list[list[str]]:
    ours = figures["tellask"]
    to_limit = Ratio.of(ours, figures["limit"])
    if mode == "rtt":
        return [[f"{label}, to the limit", *at_most(to_limit, 1.2)]]
    fastest = max(PEERS, key=lambda name: statistics.median(figures[name]))
    rows = [
        [f"{label}, to the limit", *at_least(to_limit, 0.2)],
        [f"{label}, to {fastest}", *at_least(Ratio.of(ours, figures[fastest]), 20)],
    ]
    if mode == "ask":
        plain = Ratio.of(figures["tellask, plain"], ours)
        rows.append([f"{label}, plain to native", *at_least(plain, 0.5)])
    return rows


def allocations(workload: str, mode: str) -> list[str]:
    count = measure(replace(TELLASK, env={"BENCH_ALLOCATIONS": "1"}), workload, mode)
    label = f"{MODES[mode]}, {workload}: allocations a call"
    return [label, f"{count:.4f}", "under 0.01", verdict(count < 0.01)]


def resident_bytes(pid: int) -> int:
    found = re.search(r"Rss:\s+(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text())
    return int(found[1]) * 1024 if found else 0


def idle_bytes(contestant: Contestant, connections: int) -> float:
    """The server's growth, from before the first connection until each has made a call."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server_command, client_command = commands(contestant)
    with running(server_command, 0, contestant.env) as server:
        port = int(read_figures(server)[0])
        before = resident_bytes(server.pid)
        arguments = [str(port), "sum", "idle", "0", str(connections)]
        with running(client_command + arguments, 1, contestant.env) as client:
            count = read_figures(client)[0]
            return (resident_bytes(server.pid) - before) / count


def idle_connection() -> list[str]:
    each = idle_bytes(TELLASK, IDLE_CONNECTIONS)
    return ["an idle connection, bytes", f"{each:.0f}", "at most 2048", verdict(each <= 2048)]


def main() -> None:
    names = ["tellask", "tellask, plain", "limit", *PEERS]
    rates = [["", *names]]
    checks = [["", "measured", "target", ""]]
    for mode, title in MODES.items():
        for workload in WORKLOADS:
            label = f"{title}, {workload}"
            figures = race(workload, mode)
            rates.append([label, *(shown(figures.get(name), mode) for name in names)])
            checks += targets(label, mode, figures)
    checks += [allocations(workload, mode) for mode in ("tell", "ask") for workload in WORKLOADS]
    checks.append(idle_connection())
    print_table("rpc: medians", rates)
    print_table("rpc: targets; a ratio is the median of the rounds, with their range", checks)


if __name__ == "__main__":
    main()
