"""Calls between two processes on loopback, one core each, beside the limit and the peers.

The arguments, or else BENCH_PARTS, pick from: instructions, order, local, calls, memory.
"""

import os
import re
import resource
import statistics
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import instructions_rpc
from harness import (
    BIN,
    Ratio,
    at_least,
    at_most,
    figures_of,
    interleave,
    print_table,
    read_figures,
    running,
    verdict,
)
from rpc_contestants import (
    ASKING_PEERS,
    MODES,
    PEERS,
    TELLASK,
    Contestant,
    at_its_best,
    commands,
    measure,
    windows,
)

IDLE_CONNECTIONS = 10_000
LOCAL_ASKS = 3_000_000
WORKLOADS = ["sum", "struct"]
PLAIN = replace(TELLASK, env={"BENCH_QUERY": "?dialect=plain"})
TARGETS_HEAD = ["", "measured", "target", ""]
RATIOS = "a ratio is the median of the rounds, with their range"

Figures = dict[str, list[float]]


def entrants_for(workload: str, mode: str) -> dict[str, Contestant]:
    """tellask has no settings to try, and always runs with the same window."""
    entrants = {"tellask": TELLASK} | ({"tellask, plain": PLAIN} if mode == "ask" else {})
    limit = windows("limit-order") if workload == "order" else [Contestant("limit")]
    others = {"limit": limit} | PEERS
    if mode == "ask" and workload != "struct":
        others |= ASKING_PEERS
    return entrants | {name: at_its_best(each, workload, mode) for name, each in others.items()}


def race(entrants: Mapping[str, Contestant], workload: str, mode: str) -> Figures:
    return interleave({n: partial(measure, each, workload, mode) for n, each in entrants.items()})


def shown(figures: list[float] | None, mode: str) -> str:
    if not figures:
        return ""
    middle = statistics.median(figures)
    return f"{middle:.1f} us" if mode == "rtt" else f"{middle / 1e6:.2f} M/s"


def to_fastest_peer(label: str, figures: Figures, target: float) -> list[str]:
    peers = [name for name in PEERS | ASKING_PEERS if name in figures]
    fastest = max(peers, key=lambda name: statistics.median(figures[name]))
    ratio = Ratio.of(figures["tellask"], figures[fastest])
    return [f"{label}, to {fastest}", *at_least(ratio, target)]


def report_order() -> None:
    entrants = entrants_for("order", "ask")
    figures = race(entrants, "order", "ask")
    rates = [[name, shown(figures[name], "ask"), str(each)] for name, each in entrants.items()]
    print_table("rpc: pipelined asks of the order", [["", "median", "settings"], *rates])
    to_limit = Ratio.of(figures["tellask"], figures["limit"])
    checks = [
        to_fastest_peer("the order", figures, 6),
        ["the order, to the limit", *at_least(to_limit, 1 / 3)],
    ]
    print_table(f"rpc: the order's targets; {RATIOS}", [TARGETS_HEAD, *checks])


def local_nanoseconds(program: str, window: int) -> float:
    return figures_of([BIN / program, str(LOCAL_ASKS), str(window)])[0]


def at_best_window(program: str, choices: list[int]) -> Callable[[], float]:
    window = min(choices, key=partial(local_nanoseconds, program))
    return partial(local_nanoseconds, program, window)


def report_local() -> None:
    programs = {"tellask": "rpc-local", "actix": "rpc-actix"}
    rows = [["", "tellask, ns", "actix, ns", "tellask / actix", "target", ""]]
    for label, choices in {"pipelined": [10, 100, 1000, 10_000], "one at a time": [1]}.items():
        figures = interleave({n: at_best_window(each, choices) for n, each in programs.items()})
        medians = [f"{statistics.median(figures[name]):.0f}" for name in programs]
        rows.append([label, *medians, *at_most(Ratio.of(figures["tellask"], figures["actix"]), 1)])
    print_table(f"rpc: asks of sum to an actor on the same thread; {RATIOS}", rows)


def targets(label: str, mode: str, figures: Figures) -> list[list[str]]:
    ours = figures["tellask"]
    to_limit = Ratio.of(ours, figures["limit"])
    if mode == "rtt":
        return [[f"{label}, to the limit", *at_most(to_limit, 1.2)]]
    rows = [
        [f"{label}, to the limit", *at_least(to_limit, 0.2)],
        to_fastest_peer(label, figures, 20),
    ]
    if mode == "ask":
        plain = Ratio.of(figures["tellask, plain"], ours)
        rows.append([f"{label}, plain to native", *at_least(plain, 0.5)])
    return rows


def report_calls() -> None:
    names = ["tellask", "tellask, plain", "limit", *PEERS, *ASKING_PEERS]
    rates = [["", *names]]
    checks = [TARGETS_HEAD]
    for mode, title in MODES.items():
        for workload in WORKLOADS:
            label = f"{title}, {workload}"
            figures = race(entrants_for(workload, mode), workload, mode)
            rates.append([label, *(shown(figures.get(name), mode) for name in names)])
            checks += targets(label, mode, figures)
    print_table("rpc: medians", rates)
    print_table(f"rpc: targets; {RATIOS}", checks)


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


def report_memory() -> None:
    checks = [allocations(workload, mode) for mode in ("tell", "ask") for workload in WORKLOADS]
    checks += [allocations("order", "ask"), idle_connection()]
    print_table("rpc: memory", [TARGETS_HEAD, *checks])


PARTS: dict[str, Callable[[], None]] = {
    "instructions": instructions_rpc.report,
    "order": report_order,
    "local": report_local,
    "calls": report_calls,
    "memory": report_memory,
}


def main() -> None:
    names = sys.argv[1:] or os.environ.get("BENCH_PARTS", "").split() or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f"There is no part {unknown[0]}; there are: {', '.join(PARTS)}")
    for name in names:
        PARTS[name]()


if __name__ == "__main__":
    main()
