"""Calls through one NATS server, against nats.c; failover; what a cluster costs; and metrics."""

import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cluster_metrics
from harness import (
    BIN,
    ROUNDS,
    NoFigure,
    Ratio,
    at_least,
    figures_of,
    interleave,
    print_table,
    read_figures,
    running,
    verdict,
)

OURS, THEIRS = BIN / "cluster-tellask", BIN / "cluster-natsc"
SECONDS = 2
WINDOWS = {"sum": (100, 1000, 10000), "blob": (4, 16, 64)}


@dataclass(frozen=True)
class Nats:
    url: str
    pid: int


@contextmanager
def nats_server() -> Iterator[Nats]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(
        ["nats-server", "-a", "127.0.0.1", "-p", str(port), "-l", os.devnull], None
    ) as server:
        for _ in range(500):
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        else:
            raise NoFigure("nats-server did not start")
        yield Nats(f"nats://127.0.0.1:{port}", server.pid)


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Run:
    """A contestant and its settings. Three busy processes share the cores, so none is pinned."""

    program: Path
    workload: str
    window: int  # 0 for one ask at a time
    at_once: bool = False
    query: str = ""

    def environment(self, nats: Nats, query: str = "") -> dict[str, str]:
        url = f"{nats.url}/bench{query}" if self.program == OURS else nats.url
        return {"BENCH_URL": url} | ({"BENCH_AT_ONCE": "1"} if self.at_once else {})

    def measure(self, nats: Nats, mode: str, seconds: float = SECONDS) -> list[float]:
        """Its figure; and the CPU seconds of its caller, the NATS server and its instance."""
        with running([self.program, "server"], None, self.environment(nats)) as instance:
            read_figures(instance)
            before = [cpu_seconds(pid) for pid in (nats.pid, instance.pid)]
            words = ["client", "0", self.workload, mode, str(seconds), str(self.window)]
            with running(
                [self.program, *words], None, self.environment(nats, self.query)
            ) as caller:
                figure = read_figures(caller)[0]
                usage = os.wait4(caller.pid, 0)[2]
                caller.returncode = 0
            after = [cpu_seconds(pid) for pid in (nats.pid, instance.pid)]
        return [figure, usage.ru_utime + usage.ru_stime, after[0] - before[0], after[1] - before[1]]


def at_its_best(nats: Nats, program: Path, workload: str) -> Run:
    runs = [Run(program, workload, window) for window in WINDOWS[workload]]
    return max(runs, key=lambda run: run.measure(nats, "ask", 0.5)[0])


def compare(nats: Nats, runs: Mapping[str, Run], mode: str) -> dict[str, list[list[float]]]:
    """For each: the figures, and the microseconds of CPU a call in each of the three processes."""
    costs: dict[str, list[list[float]]] = {name: [] for name in runs}

    def once(name: str) -> float:
        figure, *seconds = runs[name].measure(nats, mode)
        costs[name].append([1e6 * each / (figure * SECONDS) for each in seconds])
        return figure

    figures = interleave({name: partial(once, name) for name in runs})
    return {
        name: [figures[name], *(list(each) for each in zip(*costs[name], strict=True))]
        for name in runs
    }


def pipelined(nats: Nats) -> None:
    rows = [["asks", "", "in flight", "a second", "caller, µs", "NATS, µs", "instance, µs"]]
    ratios = [["", "ratio", "target", ""]]
    for workload, title in (("sum", "two integers"), ("blob", "64 KiB")):
        runs = {
            "tellask": at_its_best(nats, OURS, workload),
            "nats.c": at_its_best(nats, THEIRS, workload),
        }
        if workload == "sum":
            runs["tellask, route=spread"] = Run(
                OURS, workload, runs["tellask"].window, query="?route=spread"
            )
        results = compare(nats, runs, "ask")
        for name, (rates, *costs) in results.items():
            medians = [f"{statistics.median(each):.3f}" for each in costs]
            rows.append(
                [title, name, str(runs[name].window), f"{statistics.median(rates):,.0f}", *medians]
            )
        rate = Ratio.of(results["tellask"][0], results["nats.c"][0])
        totals = [
            list(map(sum, zip(*results[name][1:], strict=True))) for name in ("nats.c", "tellask")
        ]
        for label, ratio in (
            ("asks a second", rate),
            ("asks for the same CPU time", Ratio.of(*totals)),
        ):
            ratios.append(
                [
                    f"{title}: {label}",
                    *(at_least(ratio, 5) if workload == "sum" else [str(ratio), "", ""]),
                ]
            )
    print_table("Pipelined asks through one NATS server, and their CPU time", rows)
    print_table("tellask against nats.c", ratios)


def one_at_a_time(nats: Nats) -> None:
    runs = {
        "tellask": Run(OURS, "sum", 0),
        "nats.c": Run(THEIRS, "sum", 0),
        "nats.c, SendAsap": Run(THEIRS, "sum", 0, at_once=True),
    }
    times = {name: result[0] for name, result in compare(nats, runs, "rtt").items()}
    rows = [["", "median round trip, µs", "its time / ours", "target", ""]]
    for name, each in times.items():
        against = (
            ["", "", ""] if name == "tellask" else at_least(Ratio.of(each, times["tellask"]), 1)
        )
        rows.append([name, f"{statistics.median(each):.1f}", *against])
    print_table("One ask at a time", rows)


def failover(nats: Nats, query: str) -> float:
    with ExitStack() as stack:
        for _ in range(3):
            read_figures(
                stack.enter_context(
                    running([BIN / "cluster-failover", "server", f"{nats.url}/ids"], None)
                )
            )
        figures = figures_of([BIN / "cluster-failover", "client", f"{nats.url}/ids{query}"], None)
    return figures[0]


def failovers(nats: Nats) -> None:
    routes = {"one channel": "", "route=spread": "?route=spread", "route=standby": "?route=standby"}
    rows = [["caller", "median, s", "worst, s", "target", ""]]
    for name, times in interleave(
        {name: partial(failover, nats, query) for name, query in routes.items()}, ROUNDS
    ).items():
        rows.append(
            [
                name,
                f"{statistics.median(times):.2f}",
                f"{max(times):.2f}",
                "within 2",
                verdict(max(times) <= 2),
            ]
        )
    print_table("From killing an instance until calls flow again", rows)


def idle_channels(nats: Nats, count: int = 5000, seconds: int = 20) -> None:
    environment = {"BENCH_URL": f"{nats.url}/bench"}
    with running([OURS, "server"], None, environment) as instance:
        read_figures(instance)
        time.sleep(0.2)
        bare = resident_bytes(instance.pid)
        with running(
            [OURS, "client", "0", "sum", "idle", "0", str(count)],
            None,
            environment | {"BENCH_STEADY": "1"},
        ) as caller:
            read_figures(caller)
            before = [cpu_seconds(pid) for pid in (nats.pid, instance.pid)]
            with suppress(subprocess.TimeoutExpired):
                caller.wait(seconds)
            used = [
                cpu_seconds(pid) - was
                for pid, was in zip((nats.pid, instance.pid), before, strict=True)
            ]
            size = (resident_bytes(instance.pid) - bare) / count
    cells = [f"{size:,.0f}", *(f"{1e6 * each / seconds / count:.2f}" for each in used)]
    print_table(
        f"Each of {count:,} idle channels",
        [["bytes at the instance", "NATS, µs a second", "instance, µs a second"], cells],
    )


def main() -> None:
    with nats_server() as nats:
        pipelined(nats)
        one_at_a_time(nats)
        failovers(nats)
        idle_channels(nats)
    cluster_metrics.main()


if __name__ == "__main__":
    main()
