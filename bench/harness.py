"""What the benchmarks share: pinned processes, interleaved rounds, and ratios with their spread."""

import os
import statistics
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "bench"
BIN = BUILD / "bin"
CORES = sorted(os.sched_getaffinity(0))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))

Command = Sequence[str | Path]


@contextmanager
def running(
    command: Command, core: int | None, env: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[str]"]:
    """A process on the given one of our cores, or on all. It is ended when the block is."""
    pinned = [] if core is None else ["taskset", "-c", str(CORES[core % len(CORES)])]
    with subprocess.Popen(
        [*pinned, *map(str, command)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
    ) as process:
        try:
            yield process
        finally:
            process.kill()


class NoFigure(Exception):
    """A program's check failed, or it hung."""


def read_figures(process: "subprocess.Popen[str]", patience: float = 300) -> list[float]:
    """The numbers on the next line."""
    watchdog = threading.Timer(patience, process.kill)
    watchdog.start()
    line = process.stdout.readline() if process.stdout else ""
    watchdog.cancel()
    if not line.strip():
        raise NoFigure(process.args)
    return [float(word) for word in line.split()]


def figures_of(
    command: Command, core: int | None = 0, env: Mapping[str, str] | None = None
) -> list[float]:
    with running(command, core, env) as process:
        return read_figures(process)


def interleave(
    contestants: Mapping[str, Callable[[], float]], rounds: int = ROUNDS
) -> dict[str, list[float]]:
    """Runs each once a round, in an order that turns round, so that drift favours none."""
    figures: dict[str, list[float]] = {name: [] for name in contestants}
    for number in range(rounds):
        for name in list(contestants)[:: -1 if number % 2 else 1]:
            figures[name].append(contestants[name]())
    return figures


@dataclass(frozen=True)
class Ratio:
    """The ratios of two contestants, round by round."""

    values: list[float]

    @staticmethod
    def of(top: Sequence[float], bottom: Sequence[float]) -> "Ratio":
        return Ratio([a / b for a, b in zip(top, bottom, strict=True)])

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        digits = 2 if self.median < 10 else 1 if self.median < 15 else 0
        low, high = min(self.values), max(self.values)
        return f"{self.median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def at_least(ratio: Ratio, target: float) -> list[str]:
    return [str(ratio), f"at least {target:.3g}", verdict(ratio.median >= target)]


def at_most(ratio: Ratio, target: float) -> list[str]:
    return [str(ratio), f"at most {target:g}", verdict(ratio.median <= target)]


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, with the first row for its head."""
    widths = [max(len(row[i]) for row in rows) for i in range(len(rows[0]))]
    print(f"\n{title}\n")
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("| " + " | ".join(cells) + " |", flush=True)
