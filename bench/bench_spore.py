"""Spores against fetching the records, plain Lua, and Redis."""

import math
import socket
import statistics
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import partial

from harness import (
    BIN,
    ROOT,
    ROUNDS,
    NoFigure,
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

OURS = BIN / "spore-tellask"

# Each has the least age that it wants, and its source.
SCANS = {
    "a filter": (
        67,
        "local p = ... if p.age >= least and p.salary >= 6900 then emit(p.id) end",
    ),
    "an average": (
        40,
        "local p = ... if p.age >= least then "
        "state.sum = (state.sum or 0) + p.salary; state.count = (state.count or 0) + 1 end "
        "state.done = state.done or function() emit(state.sum / state.count) end",
    ),
}


def bytes_of(port: str, mode: str, *words: str) -> tuple[int, float]:
    """What a client and the server send each other, handshake included; and the client's answer."""
    counts: list[int] = []

    def pump(source: socket.socket, target: socket.socket) -> None:
        with suppress(ConnectionError):
            while piece := source.recv(1 << 16):
                counts.append(len(piece))
                target.sendall(piece)

    with (
        socket.create_server(("127.0.0.1", 0)) as relay,
        running([OURS, mode, str(relay.getsockname()[1]), *words], 1) as client,
    ):
        with relay.accept()[0] as near, socket.create_connection(("127.0.0.1", int(port))) as far:
            back = threading.Thread(target=pump, args=(far, near))
            back.start()
            pump(near, far)
            far.shutdown(socket.SHUT_RDWR)
            back.join()
        return sum(counts), read_figures(client)[1]


def checked(figures: list[float], answer: float) -> float:
    if not math.isclose(figures[1], answer, rel_tol=1e-12):
        raise NoFigure(f"{figures[1]} is not {answer}")
    return figures[0]


def ask_plain(plain: "subprocess.Popen[str]", least: int, source: str) -> list[float]:
    print(least, source, file=plain.stdin, flush=True)
    return read_figures(plain)


def race_scan(port: str, plain: "subprocess.Popen[str]", name: str) -> tuple[list[str], float]:
    least, source = SCANS[name]
    answer = ask_plain(plain, least, source)[1]
    times = interleave(
        {
            "spore": lambda: checked(
                figures_of([OURS, "scan", port, str(least), source], 1), answer
            ),
            "plain": lambda: checked(ask_plain(plain, least, source), answer),
        },
        3 * ROUNDS,
    )
    medians = [f"{statistics.median(each) * 1000:.0f}" for each in times.values()]
    return [name, *medians, *at_most(Ratio.of(times["spore"], times["plain"]), 2.2)], answer


def scans(port: str) -> None:
    with running(["lua5.4", ROOT / "bench" / "spore" / "plain.lua"], 0) as plain:
        races = {name: race_scan(port, plain, name) for name in SCANS}
    head = ["ms", "spore", "plain Lua", "ratio", "target", ""]
    print_table("A million records", [head, *(row for row, _ in races.values())])

    least, answer = str(SCANS["an average"][0]), races["an average"][1]
    others = interleave(
        {
            "a C function": lambda: checked(
                figures_of([OURS, "scan", port, least, "native"], 1), answer
            ),
            "fetching the records": lambda: checked(
                figures_of([OURS, "fetch", port, least], 1), answer
            ),
        }
    )
    rows = [[name, f"{statistics.median(each) * 1000:.1f}"] for name, each in others.items()]
    print_table("The average in other ways", [["", "ms"], *rows])

    fetched = int(checked([*bytes_of(port, "fetch", least)], answer))
    rows = [["fetching the records", f"{fetched:,}", "", "", ""]]
    for name, (age, source) in SCANS.items():
        sent = int(checked([*bytes_of(port, "scan", str(age), source)], races[name][1]))
        share = fetched / sent
        rows.append([name, f"{sent:,}", f"1/{share:,.0f}", "1/1,000", verdict(share >= 1000)])
    print_table("On the wire", [["", "bytes", "share", "target", ""], *rows])


def rate(*command: str) -> float:
    return figures_of(command, 1)[0]


def small_calls(port: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        theirs = str(probe.getsockname()[1])
    with tempfile.TemporaryDirectory() as folder:
        redis = [
            "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            theirs,
            "--save",
            "",
            "--dir",
            folder,
        ]
        with running(redis, 0) as server:
            next(line for line in server.stdout or [] if "Ready to accept" in line)
            windows = ["100", "1000", "10000"]
            client = str(BIN / "spore-redis")
            contestants = {"tellask": partial(rate, str(OURS), "small", port, "1000")}
            for kind in ("reads", "bare"):
                tried = {size: rate(client, theirs, size, kind) for size in windows}
                contestants[kind] = partial(
                    rate, client, theirs, max(tried, key=tried.__getitem__), kind
                )
            rates = interleave(contestants)
    shown = {name: f"{statistics.median(each):,.0f}" for name, each in rates.items()}
    ratios = {name: Ratio.of(rates["tellask"], each) for name, each in rates.items()}
    print_table(
        "A small cached spore, pipelined",
        [
            ["", "calls a second", "ratio", "target", ""],
            ["tellask", shown["tellask"], "", "", ""],
            ["Redis, reading the same field", shown["reads"], *at_least(ratios["reads"], 3)],
            ["Redis, reading nothing", shown["bare"], str(ratios["bare"]), "", ""],
        ],
    )


def main() -> None:
    with running([OURS, "serve"], 0) as server:
        port = str(int(read_figures(server)[0]))
        scans(port)
        small_calls(port)


if __name__ == "__main__":
    main()
