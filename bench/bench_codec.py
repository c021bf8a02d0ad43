"""The codecs beside msgpack-c, simdjson and Jansson; sizes; tracking; and how they scale."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

from harness import (
    BIN,
    ROOT,
    ROUNDS,
    Command,
    NoFigure,
    Ratio,
    at_least,
    at_most,
    figures_of,
    interleave,
    print_table,
    running,
    verdict,
)
from large_messages import large_messages

Times = dict[str, list[float]]
RACE_ROUNDS = str(ROUNDS * 3)
GRAPHS = BIN / "codec-graphs"
ORDER = BIN / "codec-order"
ORDERS_A_RUN = 100


def race(command: Command) -> Times:
    """Each task's seconds a run, round by round. The program checks its answers at its end."""
    with running(command, 0) as process:
        names, *rounds = (line.split(",") for line in process.communicate()[0].splitlines())
    if process.returncode != 0:
        raise NoFigure(command)
    return {name: [float(row[i]) for row in rounds] for i, name in enumerate(names)}


def speed(times: Times, way: str, ours: str, peer: str) -> Ratio:
    return Ratio.of(times[f"{way} {peer}"], times[f"{way} {ours}"])


def sizes() -> None:
    typed, dynamic, text, _ = figures_of([GRAPHS, "sizes"])
    print_table(
        "One struct with a 300-character string, 200 times in a list",
        [
            ["", "bytes", "target", ""],
            ["MessagePack, typed", f"{typed:.0f}", "under 686", verdict(typed < 686)],
            ["MessagePack, dynamic", f"{dynamic:.0f}", "under 1000", verdict(dynamic < 1000)],
            ["JSON", f"{text:.0f}", "", ""],
        ],
    )


def structs() -> None:
    times = race([BIN / "codec-typed", RACE_ROUNDS])
    rows = [["", "ns a struct", "in JSON", "speed to msgpack-c", "target", ""]]
    for way, target in (("read", 3), ("write", 2)):
        each = (f"{statistics.median(times[f'{way} {f}']) * 1e6:.0f}" for f in ("msgpack", "json"))
        rows.append([way, *each, *at_least(speed(times, way, "msgpack", "msgpack-c"), target)])
    print_table("1,000 typed structs in MessagePack", rows)


def instructions_an_order(task: str) -> float:
    def count(runs: int) -> int:
        with tempfile.NamedTemporaryFile("r") as counts:
            tool = ["valgrind", "-q", "--tool=cachegrind", f"--cachegrind-out-file={counts.name}"]
            subprocess.run([*tool, ORDER, task, str(runs)], check=True, capture_output=True)
            return int(counts.read().split("summary:")[1].split()[0])

    return (count(300) - count(100)) / 200 / ORDERS_A_RUN


def order() -> None:
    times = race([ORDER, RACE_ROUNDS])
    rows = [["", "ns", "instructions", "speed to simdjson On-Demand", "target", ""]]
    for form in ("compact", "indented", "foreign", "write"):
        time = statistics.median(times[f"{form} json"]) * 1e9 / ORDERS_A_RUN
        rows.append([form, f"{time:.0f}", f"{instructions_an_order(f'{form} json'):,.0f}"])
        is_raced = f"{form} simdjson" in times
        rows[-1] += at_least(speed(times, form, "json", "simdjson"), 1) if is_raced else [""] * 3
    print_table("The order in JSON: read into its struct from three forms, and written", rows)


def documents(folder: Path) -> None:
    paths = sorted(folder.glob("*.json"))
    races = {path: race([BIN / "codec-documents", RACE_ROUNDS, path]) for path in paths}
    rows = [["", "read", "target", "", "write", "target", ""]]
    for path, times in races.items():
        read, write = (speed(times, way, "msgpack", "msgpack-c") for way in ("read", "write"))
        rows.append([path.stem, *at_least(read, 1.8), *at_least(write, 2)])
    print_table("Documents in MessagePack: speed to msgpack-c", rows)

    columns = [(way, peer) for peer in ("simdjson", "Jansson") for way in ("read", "write")]
    table = [[speed(times, way, "json", peer) for way, peer in columns] for times in races.values()]
    means = [
        Ratio([*map(statistics.geometric_mean, zip(*(r.values for r in column), strict=True))])
        for column in zip(*table, strict=True)
    ]
    rows = [["", "read, MB/s", *(f"{way}, to {peer}" for way, peer in columns)]]
    for (path, times), row in zip(races.items(), table, strict=True):
        rate = path.stat().st_size / statistics.median(times["read json"]) / 1e6
        rows.append([path.stem, f"{rate:.0f}", *map(str, row)])
    rows.append(["geometric mean", "", *map(str, means)])
    targets = (f"at least {t}: {verdict(means[i].median >= t)}" for i, t in enumerate((0.85, 1)))
    print_table("Documents in JSON", [*rows, ["target", "", *targets, "", ""]])


def tracking() -> None:
    times = race([GRAPHS, "tracking", RACE_ROUNDS])
    rows = [
        [kind, *at_most(Ratio.of(times[f"{kind} on"], times[f"{kind} off"]), 1.3)]
        for kind in ("typed", "dynamic")
    ]
    print_table("Writing a tree of pointers", [["", "time, to tracking off", "target", ""], *rows])


def cost_a_byte(words: list[str], scale: int) -> float:
    """Buffers and tables double, so this is the mean over three sizes that span one doubling."""
    runs = (figures_of([GRAPHS, *words, str(scale * n)]) for n in (20_000, 25_200, 31_700))
    return statistics.geometric_mean(cost / size for cost, size in runs)


def scaling() -> None:
    rows = [["", "time", "target", "", "memory", "target", ""]]
    for shape, encoding in product(("list", "graph"), ("msgpack", "json")):
        rows.append([f"{shape}, {encoding}"])
        for what, rounds in (("time", ROUNDS), ("memory", 1)):
            runs = {str(n): partial(cost_a_byte, [what, shape, encoding], n) for n in (1, 10)}
            small, large = interleave(runs, rounds).values()
            rows[-1] += at_most(Ratio.of([10 * cost for cost in large], small), 11)
    print_table("Ten times the bytes, written and read: a list of structs, a cyclic graph", rows)


def public_documents() -> None:
    folder = Path(os.environ.get("TELLASK_TEST_DATA", ROOT.parent / "shared" / "data"), "documents")
    if folder.is_dir():
        documents(folder)
    else:
        print("\nThe documents were skipped: TELLASK_TEST_DATA is not set", file=sys.stderr)


PARTS: dict[str, Callable[[], None]] = {
    "sizes": sizes,
    "structs": structs,
    "order": order,
    "documents": public_documents,
    "tracking": tracking,
    "scaling": scaling,
    "large": partial(large_messages, []),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
