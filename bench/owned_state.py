"""Owned lists and maps, beside a plain C array and GLib's hash table."""

import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from harness import BIN, Ratio, at_most, figures_of, interleave, print_table

PROGRAM = BIN / "actors-owned"
COUNT = 1_000_000
SIDES = ("tellask", "peer")
WORKLOADS = {
    "list": "append, to a C array",
    "integers": "put and get, scattered integers, to GLib",
    "strings": "put and get, scattered strings, to GLib",
    "consecutive-integers": "put and get, consecutive integers, to GLib",
    "consecutive-strings": "put and get, consecutive strings, to GLib",
}


def seconds(workload: str, side: str) -> float:
    return figures_of([PROGRAM, workload, side, str(COUNT)])[0]


def instructions(workload: str, side: str, count: int) -> float:
    """For each item. Only the part that is timed counts."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "counts"
        tool = ["valgrind", "--tool=callgrind", "--toggle-collect=run_workload*"]
        command = [*tool, f"--callgrind-out-file={out}", str(PROGRAM), workload, side, str(count)]
        subprocess.run(command, check=True, capture_output=True)
        return int(out.read_text().split("summary:")[1].split()[0]) / count


def report() -> None:
    times = [["", "tellask", "peer", "measured", "target", ""]]
    counts = [["", "tellask", "peer", "tellask, an eighth as many", "measured", "linear", ""]]
    for workload, label in WORKLOADS.items():
        figures = interleave({side: partial(seconds, workload, side) for side in SIDES})
        medians = (f"{statistics.median(figures[side]) * 1e3:.1f} ms" for side in SIDES)
        times.append([label, *medians, *at_most(Ratio.of(figures["tellask"], figures["peer"]), 2)])
        ours, theirs = (instructions(workload, side, COUNT) for side in SIDES)
        few = instructions(workload, "tellask", COUNT // 8)
        shown = (f"{each:.0f}" for each in (ours, theirs, few))
        counts.append([label, *shown, *at_most(Ratio([ours / few]), 1.2)])
    print_table("owned state: a million items; medians", times)
    print_table("owned state: instructions an item, and their growth", counts)


if __name__ == "__main__":
    report()
