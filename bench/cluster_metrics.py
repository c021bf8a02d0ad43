"""What metrics cost a server of pipelined asks over TCP: with TELLASK_METRICS, against without."""

import re
import socket
import statistics
import tempfile
import urllib.request
from functools import partial
from pathlib import Path

from harness import (
    BIN,
    ROUNDS,
    Command,
    NoFigure,
    Ratio,
    figures_of,
    interleave,
    print_table,
    read_figures,
    running,
    verdict,
)

PROGRAM = BIN / "metrics-calls"
TIMED_CALLS = 5_000_000
COUNTED_CALLS = 1_000_000
TARGET = 1.03

# How many calls go to one method before the next go to another.
WORKLOADS = {"one method": 1 << 62, "two methods in turn": 1}


def counted_at(url: str) -> int:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url + "/metrics", timeout=60) as page:
        series = r'^tellask_calls_total\{.*"(?:sum|plus)"\} (\d+)$'
        return sum(map(int, re.findall(series, page.read().decode(), re.MULTILINE)))


def serve_calls(is_on: bool, run: int, calls: int, under: Command = ()) -> list[float]:
    """Nanoseconds a call: elapsed, and of the server's CPU. Metrics must count each."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    env = {"TELLASK_METRICS": url if is_on else ""} | ({"BENCH_SLOW": "1"} if under else {})
    with running([*under, PROGRAM, "server"], 0, env) as server:
        port = int(read_figures(server)[0])
        figures = figures_of([PROGRAM, "client", str(port), str(run), str(calls)], core=1)
        if is_on and counted_at(url) != calls:
            raise NoFigure("the metrics do not have every call")
        server.terminate()
        server.wait(60)
    return figures


def instructions_in_all(is_on: bool, run: int, calls: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        counts = Path(folder) / "counts"
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--log-file={folder}/log"]
        serve_calls(is_on, run, calls, [*valgrind, f"--cachegrind-out-file={counts}"])
        return int(counts.read_text().split("summary:")[1])


def instructions(is_on: bool, run: int) -> float:
    """The server's, a call. Taking the difference of two runs leaves out its start and its end."""
    few = COUNTED_CALLS // 10
    more = instructions_in_all(is_on, run, few + COUNTED_CALLS)
    return (more - instructions_in_all(is_on, run, few)) / COUNTED_CALLS


def cpu_time(is_on: bool, run: int, elapsed: list[float]) -> float:
    figures = serve_calls(is_on, run, TIMED_CALLS)
    elapsed.append(figures[0])
    return figures[1]


def row(workload: str, measure: str, figures: dict[str, list[float]]) -> list[str]:
    ratio = Ratio.of(figures["on"], figures["off"])
    spread = f"{ratio.median:.3f} ({min(ratio.values):.3f} to {max(ratio.values):.3f})"
    medians = [f"{statistics.median(figures[side]):.1f}" for side in ("off", "on")]
    return [
        workload,
        measure,
        *medians,
        spread,
        f"at most {TARGET}",
        verdict(ratio.median <= TARGET),
    ]


def main() -> None:
    sides = {"off": False, "on": True}
    rows = [["asks", "a call", "off", "on", "on / off", "target", ""]]
    for name, run in WORKLOADS.items():
        counts = interleave({side: partial(instructions, on, run) for side, on in sides.items()}, 3)
        elapsed: dict[str, list[float]] = {side: [] for side in sides}

        # The margin is smaller than the noise of one pair, so this takes many.
        cpu = interleave(
            {side: partial(cpu_time, on, run, elapsed[side]) for side, on in sides.items()},
            8 * ROUNDS + 1,
        )
        rows.append(row(name, "server's instructions", counts))
        rows.append(row(name, "server's CPU, ns", cpu))
        rows.append(row(name, "elapsed, ns", elapsed))
    print_table("Metrics on against off: pipelined asks over TCP", rows)


if __name__ == "__main__":
    main()
