"""Actors within one process, beside CAF and Erlang; streams between two; awaiting; owned state."""

import statistics
from collections.abc import Callable
from functools import partial

import owned_state
import rpc_contestants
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

MESSAGES = 1_000_000
ITEMS = 30_000_000
BLOCK = 64 * 1024
BLOCKS = 4 * 2**30 // BLOCK
APART = "Erlang, placed as tellask"
NAMES = ["tellask", "CAF", "Erlang", APART]


def rate(name: str, workload: str, threads: int, count: int = MESSAGES) -> float:
    if name in ("tellask", "CAF"):
        command = [str(BIN / f"actors-{name.lower()}"), workload, str(threads), str(count)]
    else:
        command = [
            *("erl", "-noshell", "+S", f"{threads}:{threads}", "+P", "2000000", "-pa", str(BIN)),
            *("-run", "actors_bench", "main", workload),
            *("apart" if name == APART else "free", str(count)),
        ]
    return count / figures_of(command, 0 if threads == 1 else None)[0]


def race(workload: str, threads: int) -> tuple[list[str], list[list[str]]]:
    """The row of rates, and the rows of targets."""
    names = NAMES if threads == 2 and workload != "tree" else NAMES[:-1]
    figures = interleave({name: partial(rate, name, workload, threads) for name in names})
    medians = {name: statistics.median(each) for name, each in figures.items()}
    label = f"{workload}, {'one thread' if threads == 1 else 'two threads'}"
    fastest = max(names[1:], key=lambda name: medians[name])
    target = 2 if APART in names else 5
    peers = dict.fromkeys([fastest, APART] if APART in names else [fastest])
    checks = [
        [f"{label}, to {peer}", *at_least(Ratio.of(figures["tellask"], figures[peer]), target)]
        for peer in peers
    ]
    shown = (f"{medians[name] / 1e6:.2f} M/s" if name in medians else "" for name in NAMES)
    return [label, *shown], checks


def versus(
    label: str, ours: Callable[[], float], theirs: Callable[[], float], target: float
) -> list[str]:
    figures = interleave({"ours": ours, "theirs": theirs})
    return [label, *at_least(Ratio.of(figures["ours"], figures["theirs"]), target)]


def stream(workload: str, count: int) -> list[float]:
    """The seconds; and, for tellask, the most memory that the two processes held."""
    program = BIN / "actors-streams"
    with running([program, "server", workload], 0) as server:
        port = int(read_figures(server)[0])
        return figures_of([program, "client", workload, str(port), str(count)], 1)


def stream_rate(workload: str, count: int) -> float:
    return count / stream(workload, count)[0]


def stream_checks() -> list[list[str]]:
    tells = partial(rpc_contestants.measure, rpc_contestants.TELLASK, "sum", "tell")
    ours, bare = (partial(stream_rate, each, BLOCKS) for each in ("bytes", "socket"))
    short, long = (stream("bytes", count)[1] / 2**20 for count in (BLOCKS, 2 * BLOCKS))
    return [
        versus("stream items, to tells", partial(stream_rate, "items", ITEMS), tells, 0.8),
        versus("4 GiB of bytes, to a bare socket", ours, bare, 0.5),
        [
            "memory for 4 GiB, and for 8",
            f"{short:.1f}, {long:.1f} MiB",
            "flat",
            verdict(long < short * 1.1),
        ],
    ]


def two_processes(count: int) -> float:
    """What the machine gives for a second core: half of the work in each of two processes."""
    command = [str(BIN / "actors-tellask"), "independent", "1", str(count // 2)]
    with running(command, 0) as one, running(command, 1) as other:
        return count / max(read_figures(one)[0], read_figures(other)[0])


def scaling_checks() -> list[list[str]]:
    count = 20 * MESSAGES
    one, two = (partial(rate, "tellask", "independent", n, count) for n in (1, 2))
    figures = interleave({"one": one, "two": two, "apart": partial(two_processes, count)})
    threads, processes = (Ratio.of(figures[name], figures["one"]) for name in ("two", "apart"))
    return [
        ["independent actors, two threads to one", *at_least(threads, 1.8)],
        ["the same in two processes", str(processes), "", ""],
    ]


def await_seconds(way: str, window: int) -> float:
    return figures_of([BIN / "actors-await", way, str(window), str(5 * MESSAGES)], 0)[0]


def await_checks() -> list[list[str]]:
    checks = []
    for window in (1, 64):
        figures = interleave(
            {way: partial(await_seconds, way, window) for way in ("await", "step")}
        )
        each = ", ".join(
            f"{statistics.median(s) / 5 / MESSAGES * 1e9:.0f}" for s in figures.values()
        )
        label = f"an await to a step, {window} in flight ({each} ns)"
        checks.append([label, *at_most(Ratio.of(figures["await"], figures["step"]), 1.3)])
    with running([BIN / "actors-await", "waiting", "0", "100000"], 0) as process:
        [held], [left] = read_figures(process), read_figures(process)
    return [
        *checks,
        ["a waiting handler, bytes", f"{held:.0f}", "under 6144", verdict(held < 6144)],
        ["what is left of it when idle", f"{left:.0f}", "", ""],
    ]


def main() -> None:
    rates = [["", *NAMES]]
    checks = [["", "measured", "target", ""]]
    for threads in (1, 2):
        for workload in ("ping-pong", "ring", "fan-in", "tree"):
            row, rows = race(workload, threads)
            rates.append(row)
            checks += rows
    checks += scaling_checks()
    idle = figures_of([BIN / "actors-tellask", "idle", "1", str(MESSAGES)])[0]
    checks.append(["an idle actor, bytes", f"{idle:.0f}", "at most 128", verdict(idle <= 128)])
    checks += await_checks() + stream_checks()
    print_table("actors: messages, or a tree's leaves; medians", rates)
    print_table("actors: targets; a ratio is the median of the rounds, with their range", checks)
    owned_state.report()


if __name__ == "__main__":
    main()
