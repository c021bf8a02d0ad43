"""The heap beside glibc, mimalloc and Scudo: attacks, churn, calls and real programs."""

import hashlib
import platform
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import (
    BIN,
    BUILD,
    ROUNDS,
    Ratio,
    at_least,
    at_most,
    figures_of,
    interleave,
    print_table,
    verdict,
)
from heap_programs import programs
from rpc_contestants import MODES, TELLASK, measure

Environment = dict[str, str]
Rows = list[list[str]]


def library(folder: str, pattern: str) -> str:
    return str(max(Path(folder).glob(pattern)))


def ours(megabytes: int) -> Environment:
    budget = "" if megabytes == 64 else f"budget={megabytes}M"
    return {"LD_PRELOAD": str(BUILD / "libtellask-malloc.so"), "TELLASK_HEAP": budget}


def scudo(megabytes: int) -> Environment:
    """Its quarantine is off unless all three sizes are given."""
    name = f"libclang_rt.scudo_standalone-{platform.machine()}.so"
    return {
        "LD_PRELOAD": library("/usr/lib", f"llvm-*/lib/clang/*/lib/linux/{name}"),
        "SCUDO_OPTIONS": f"quarantine_size_kb={megabytes * 1024}:"
        f"thread_local_quarantine_size_kb={megabytes * 16}:quarantine_max_chunk_size={120 << 10}",
    }


MIMALLOC = library("/usr/lib", "*/libmimalloc.so.2")
LAYER = str(BIN / "libheap-layer.so")
ALLOCATORS: dict[str, Environment] = {
    "tellask": ours(64),
    "Scudo": scudo(64),
    "glibc": {},
    "mimalloc": {"LD_PRELOAD": MIMALLOC},
}
LAYERS = {
    "layer over glibc": {"LD_PRELOAD": LAYER},
    "layer over mimalloc": {"LD_PRELOAD": f"{LAYER} {MIMALLOC}"},
}


def workload(env: Environment, *words: str) -> list[float]:
    return figures_of([BIN / "heap-workloads", *words], None, env)


def attacks() -> Rows:
    table = [["", "spray: hit at", "push-through: least", "median", "deviation / mean"]]
    checks = []
    for name, env in ALLOCATORS.items():
        hit = workload(env, "spray")[0]
        rounds = workload(env, "push", "1000")
        least, median = min(rounds), statistics.median(rounds)
        spread = statistics.stdev(rounds) / statistics.mean(rounds)
        row = [
            f"{hit:,.0f}" if hit else "never",
            f"{least:,.0f}",
            f"{median:,.0f}",
            f"{spread:.2f}",
        ]
        table.append([name, *row])
        if name == "tellask":
            checks = [
                ["spray", row[0], "never", verdict(not hit)],
                ["push-through, least", row[1], "at least 80,000", verdict(least >= 80_000)],
                ["push-through, median", row[2], "over 140,000", verdict(median > 140_000)],
                ["push-through, deviation", row[3], "at least 0.33", verdict(spread >= 1 / 3)],
            ]
    print_table("heap: getting a freed block of 333 bytes back", table)
    return checks


def churn_rate(env: Environment, threads: int) -> float:
    return workload(env, "churn", str(threads))[0]


def churn() -> Rows:
    everyone = ALLOCATORS | LAYERS
    table = [["threads", *everyone]]
    checks = []
    for threads in (1, 2):
        rates = interleave({n: partial(churn_rate, env, threads) for n, env in everyone.items()})
        table.append([str(threads), *(f"{statistics.median(r) / 1e6:.1f}" for r in rates.values())])
        ratio = Ratio.of(rates["tellask"], rates["Scudo"])
        checks.append([f"churn, {threads} threads, to Scudo", *at_least(ratio, 2)])
    print_table("heap: churn, in millions of frees and allocations a second", table)
    return checks


def calls() -> Rows:
    checks = []
    for work, label, target in [("struct", "struct", 0.9), ("blob", "64 KiB", 0.8)]:
        for mode in ("tell", "ask"):
            sides = {heap: replace(TELLASK, env={"TELLASK_HEAP": heap}) for heap in ("", "off")}
            rates = interleave({n: partial(measure, s, work, mode, 1) for n, s in sides.items()})
            ratio = Ratio.of(rates[""], rates["off"])
            checks.append([f"{MODES[mode]}, {label}, to unhardened", *at_least(ratio, target)])
    return checks


class Program:
    """Runs under one allocator after another, and insists on the same output."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.outputs: set[bytes] = set()
        self.peaks: dict[str, list[int]] = defaultdict(list)

    def run(self, name: str, env: Environment) -> float:
        command = ["time", "-f%M", "env", *(f"{k}={v}" for k, v in env.items()), *self.command]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True)
        seconds = time.perf_counter() - start
        self.peaks[name].append(int(done.stderr))
        self.outputs.add(hashlib.sha256(done.stdout).digest())
        if len(self.outputs) > 1:
            raise SystemExit(f"{self.command[0]} gave another output under {name}")
        return seconds

    def extra_megabytes(self, name: str) -> float:
        return (statistics.median(self.peaks[name]) - statistics.median(self.peaks["glibc"])) / 1024


def programs_beside_all(commands: dict[str, list[str]]) -> Rows:
    everyone = ALLOCATORS | {"tellask, 4 MiB": ours(4), "Scudo, 4 MiB": scudo(4)} | LAYERS
    others = [name for name in everyone if name != "glibc"]
    table = [["", "glibc", *others]]
    extra: dict[str, float] = defaultdict(float)
    for title, command in commands.items():
        program = Program(command)
        times = interleave({n: partial(program.run, n, env) for n, env in everyone.items()})
        row = [title, f"{statistics.median(times['glibc']):.2f} s"]
        for name in others:
            ratio = Ratio.of(times[name], times["glibc"])
            extra[name] += program.extra_megabytes(name)
            row.append(f"{ratio.median:.2f}, {program.extra_megabytes(name):+.0f} MiB")
        table.append(row)
    print_table("heap: real programs; time to glibc's, and peak memory beyond glibc's", table)

    checks = []
    for suffix in ("", ", 4 MiB"):
        memory = extra["tellask" + suffix] / extra["Scudo" + suffix]
        row = [f"{memory:.2f}", "at most 1.25", verdict(memory <= 1.25)]
        checks.append([f"programs' extra memory{suffix}, to Scudo", *row])
    return checks


def programs_beside_glibc(commands: dict[str, list[str]]) -> Rows:
    """The margin is a few percent, so these run right beside glibc, and for more rounds."""
    three = {"64 MiB": ours(64), "glibc": {}, "4 MiB": ours(4)}
    times = []
    for program in map(Program, commands.values()):
        runs = {name: partial(program.run, name, env) for name, env in three.items()}
        times.append(interleave(runs, 2 * ROUNDS - 1))
    checks = []
    for budget, target in [("64 MiB", 1.2), ("4 MiB", 1.1)]:
        rounds = zip(*(Ratio.of(each[budget], each["glibc"]).values for each in times), strict=True)
        mean = Ratio([statistics.geometric_mean(each) for each in rounds])
        checks.append([f"programs' time, {budget}, to glibc", *at_most(mean, target)])
    return checks


def real_programs() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        commands = programs(Path(folder))
        return programs_beside_all(commands) + programs_beside_glibc(commands)


def main() -> None:
    checks = [["", "measured", "target", ""], *attacks(), *churn(), *calls(), *real_programs()]
    print_table("heap: targets; a ratio is the median of the rounds, with their range", checks)


if __name__ == "__main__":
    main()
