"""Instructions an ask, in user space, counted by Cachegrind. It needs rpc-asks and no peer.

Each row runs with few asks and with many. The difference leaves out the start and the end.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import BIN, Command, NoFigure, print_table, read_figures, running, verdict

PROGRAM = BIN / "rpc-asks"
PATIENCE = 300
REPEATS = 2


@dataclass(frozen=True)
class Target:
    """At most so many instructions, or so many times those of another row."""

    most: float
    times: str | None = None

    def __str__(self) -> str:
        return f"{self.most:g} x {self.times}" if self.times else f"{self.most:,.0f}"


@dataclass(frozen=True)
class Row:
    title: str
    workload: str
    asks: int  # in the difference; the short run has a quarter as many, and fills the window
    targets: tuple[Target, ...] = ()
    sides: tuple[str, ...] = ("client", "server")  # those counted; "local" has no server
    query: str = ""


ROWS = {
    "sum": Row("sum", "sum", 600_000, (Target(950),)),
    "deadline": Row("sum with a deadline", "deadline", 100_000, (Target(1.4, "sum"),)),
    "interceptor": Row("sum through an interceptor", "interceptor", 100_000, (Target(1.4, "sum"),)),
    "reference": Row("sum to a reference handed out", "reference", 100_000, (Target(1.15, "sum"),)),
    "delegate": Row("a handler that asks another actor", "delegate", 100_000, (Target(2, "sum"),)),
    "struct": Row("the flat struct", "struct", 200_000),
    "uuid": Row("the flat struct with a UUID", "uuid", 80_000, (Target(1.15, "struct"),)),
    "accent": Row("the flat struct with an accent", "accent", 80_000, (Target(1.15, "struct"),)),
    "order": Row("the order", "order", 20_000, (Target(6000),)),
    "order-json": Row(
        "the order, over JSON-RPC",
        "order",
        20_000,
        (Target(12_000),),
        query="?dialect=plain&encoding=json",
    ),
    "lines": Row("100 lines", "lines", 2000, (Target(45_000), Target(1, "lines-plain"))),
    "lines-plain": Row("100 lines, plain dialect", "lines", 2000, query="?dialect=plain"),
    "doubles": Row("1,000 doubles", "doubles", 4000, (Target(20_000),)),
    "text": Row("1 KiB of text with accents", "text", 10_000, (Target(5000),)),
    "local-order": Row("the order, on the same loop", "order", 40_000, (Target(3000),), ("local",)),
    "local-sum": Row("sum, on the same loop", "sum", 100_000, sides=("local",)),
    "connections": Row(
        "sum from 1,000 connections", "connections", 40_000, (Target(1300),), ("server",)
    ),
}

Counts = dict[str, float]  # by side


def finish(process: "subprocess.Popen[str]") -> None:
    if process.wait(PATIENCE) != 0:
        raise NoFigure(process.args)


def count_run(program: Path, row: Row, asks: int, stem: Path) -> Counts:
    """All the instructions of each side. Cachegrind's files are STEM.SIDE."""

    def command(side: str) -> Command:
        cachegrind = [
            *("valgrind", "--tool=cachegrind", "--cache-sim=no"),
            *(f"--cachegrind-out-file={stem}.{side}", f"--log-file={stem}.{side}.log"),
        ]
        return [*(cachegrind if side in row.sides else []), program, side, row.workload]

    if "local" in row.sides:
        with running([*command("local"), str(asks)], None) as local:
            finish(local)
    else:
        with running(command("server"), 0) as server:
            url = f"tcp://127.0.0.1:{read_figures(server)[0]:.0f}{row.query}"
            with running([*command("client"), str(asks), url], 1) as client:
                finish(client)
            server.terminate()
            finish(server)
    return {
        side: int(Path(f"{stem}.{side}").read_text().split("summary:")[1]) for side in row.sides
    }


def least_of_runs(program: Path, row: Row, asks: int, stem: Path, repeats: int) -> Counts:
    """The loop's time slices go by the clock, so a process that loses its core does extra work."""
    runs = [count_run(program, row, asks, stem) for _ in range(repeats)]
    return {side: min(run[side] for run in runs) for side in row.sides}


def count_row(program: Path, name: str, folder: Path, repeats: int) -> Counts:
    row = ROWS[name]
    few = least_of_runs(program, row, row.asks // 4, folder / f"{name}.few", repeats)
    many = least_of_runs(program, row, row.asks // 4 + row.asks, folder / f"{name}.many", repeats)
    return {side: (many[side] - few[side]) / row.asks for side in row.sides}


def judged(name: str, totals: dict[str, float]) -> list[str]:
    """The ratio to another row, the targets, and the verdict if every row it needs was counted."""
    targets = ROWS[name].targets
    bases = [totals.get(target.times) if target.times else 1 for target in targets]
    known = [(target, base) for target, base in zip(targets, bases, strict=True) if base]
    met = all(totals[name] <= target.most * base for target, base in known)
    return [
        " ".join(f"{totals[name] / base:.2f}" for target, base in known if target.times),
        " and ".join(map(str, targets)),
        verdict(met) if targets and (len(known) == len(targets) or not met) else "",
    ]


def report(
    names: Iterable[str] = ROWS,
    program: Path = PROGRAM,
    keep: Path | None = None,
    repeats: int = REPEATS,
) -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        counts = {name: count_row(program, name, folder, repeats) for name in names}
    totals = {name: sum(sides.values()) for name, sides in counts.items()}
    table = [["row", "ask", "client", "server", "in all", "ratio", "at most", ""]]
    for name, sides in counts.items():
        shares = [f"{sides[side]:,.0f}" if side in sides else "" for side in ("client", "server")]
        table.append(
            [name, ROWS[name].title, *shares, f"{totals[name]:,.0f}", *judged(name, totals)]
        )
    print_table("rpc: instructions an ask, in user space", table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; or all")
    parser.add_argument("--program", type=Path, default=PROGRAM, help="another build's rpc-asks")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="leave Cachegrind's files as DIR/ROW.RUN.SIDE"
    )
    parser.add_argument(
        "--repeats", type=int, default=REPEATS, help="of each run; the least counts"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; there are: {', '.join(ROWS)}")
    if not options.program.exists():
        sys.exit(f"{options.program} is missing; build the target rpc-asks")
    report(options.rows or ROWS, options.program, options.keep, options.repeats)


if __name__ == "__main__":
    main()
