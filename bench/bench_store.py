"""Durable actors, beside Redis, workerd's Durable Objects and a bare loop of SQLite upserts.

BENCH_PARTS picks some of the rows, by the names in PARTS.
"""

import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness import BUILD, ROUNDS, Ratio, interleave, print_table
from store_contestants import Server, bare_loop, redis, tellask, workerd
from store_files import with_accounts, with_timers

THOUSAND, MILLION = 1000, 1_000_000
WINDOW = 10_000
WORKERD_CONNECTIONS = 100
SECONDS = 1
PATIENCE = 60
COUNTED_READS = 100_000
IDLE_SECONDS = 5

Rows = Iterator[list[str]]


def rate_text(rates: list[float]) -> str:
    """The median, to three digits."""
    return f"{float(f'{statistics.median(rates):.3g}'):,.0f}"


def race(title: str, folder: Path, keys: int, window: int, seconds: float = SECONDS) -> Rows:
    """workerd has a database file for each key, so it does not race over a million."""
    with ExitStack() as stack:
        server = stack.enter_context(tellask(with_accounts(folder / "tellask.db", keys)))
        loads = {
            "tellask": (server.load("deposit", keys), window),
            "Redis": (stack.enter_context(redis(folder, keys)), window),
            "the bare loop": (bare_loop(with_accounts(folder / "bare.db", keys), keys), window),
        }
        if keys <= THOUSAND:
            objects = stack.enter_context(workerd(folder, keys))
            objects.rate(WORKERD_CONNECTIONS, PATIENCE, 5 * keys)  # creates the objects
            loads["workerd"] = (objects, min(window, WORKERD_CONNECTIONS))
        runs = {name: partial(load.rate, most, seconds) for name, (load, most) in loads.items()}
        interleave(runs, 1)
        rates = interleave(runs)
    ours = rates.pop("tellask")
    for peer, theirs in rates.items():
        yield [title, rate_text(ours), peer, rate_text(theirs), str(Ratio.of(ours, theirs))]


def transfers(folder: Path) -> Rows:
    with tellask(with_accounts(folder / "store.db", THOUSAND)) as server:
        load = server.load("transfer", THOUSAND)
        rates = [load.rate(WINDOW, PATIENCE, 10 * WINDOW) for _ in range(ROUNDS)]
    yield ["transfers a second among 1,000 keys, with their tells delivered", rate_text(rates)]


def server_instructions(file: Path | None, counts: Path, reads: int) -> int:
    cachegrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--log-file={counts}.log"]
    with tellask(file, under=[*cachegrind, f"--cachegrind-out-file={counts}"]) as server:
        load = server.load("balance", 1)
        load.rate(1, PATIENCE, 1)  # loads the actor
        load.calls = 0
        load.rate(WINDOW, PATIENCE, reads)
        server.process.terminate()
        server.process.wait(PATIENCE)
    return int(counts.read_text().split("summary:")[1])


def instructions_a_read(file: Path | None, counts: Path) -> float:
    """The difference of two runs leaves out the start and the end."""
    few, many = (server_instructions(file, counts, n * COUNTED_READS) for n in (1, 2))
    return (many - few) / COUNTED_READS


def seconds_a_read(server: Server) -> float:
    return 1 / server.load("balance", 1).rate(WINDOW, SECONDS / 2)


def reads(folder: Path) -> Rows:
    files = {
        "a plain actor": None,
        "a loaded actor": with_accounts(folder / "small.db", 1),
        "a loaded actor with 1 MiB of state": with_accounts(folder / "large.db", 1, 2**20),
    }
    counts = {name: instructions_a_read(file, folder / "counts") for name, file in files.items()}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(tellask(file)) for name, file in files.items()}
        times = interleave({name: partial(seconds_a_read, each) for name, each in servers.items()})
    plain, *durable = files
    yield [f"reading {plain}: the server's instructions", f"{counts[plain]:,.0f}"]
    for name in durable:
        ratio = counts[name] / counts[plain]
        yield [f"reading {name}: the server's instructions, to a plain actor's", f"{ratio:.2f}"]
        yield [
            f"reading {name}: time, to a plain actor's",
            str(Ratio.of(times[name], times[plain])),
        ]


def first_answer_ms(file: Path, keys: int, env: Mapping[str, str] | None = None) -> str:
    """From starting the server, until a client that starts when it listens has read a balance."""
    times = []
    for _ in range(ROUNDS):
        began = time.monotonic()
        with tellask(file, env) as server:
            server.load("balance", keys).rate(1, PATIENCE, 1)
            times.append(time.monotonic() - began)
    return f"{statistics.median(times) * 1000:.0f} ms"


def peak_resident(server: Server) -> str:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    kibibytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
    return f"{kibibytes / 1024:.0f} MiB"


def memory(folder: Path) -> Rows:
    keys, budget = 10 * MILLION, {"TELLASK_MEMORY": "256M"}
    file = with_accounts(folder / "store.db", keys)
    title = "10 million keys in a budget of 256 MiB"
    yield [f"{title}: time to the first answer", first_answer_ms(file, keys, budget)]
    with tellask(file, budget) as server:
        server.load("balance", keys).rate(WINDOW, PATIENCE / 2, MILLION // 2)
        rate = server.load("deposit", keys).rate(WINDOW, PATIENCE / 2, MILLION // 5)
        yield [f"{title}: deposits a second", rate_text([rate])]
        yield [f"{title}: peak resident memory", peak_resident(server)]


def cpu_nanoseconds(server: Server) -> int:
    threads = Path(f"/proc/{server.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


def timers(folder: Path) -> Rows:
    file = with_timers(folder / "store.db", MILLION)
    title = "a million pending timers"
    with tellask(file) as server:
        time.sleep(1)
        before = cpu_nanoseconds(server)
        time.sleep(IDLE_SECONDS)
        idle = (cpu_nanoseconds(server) - before) / IDLE_SECONDS / 1000
        check = server.load("balance", 1)
        check.calls = 1  # the one timer that was due must have credited its cent
        check.rate(1, PATIENCE, 1)
        yield [f"{title}: idle CPU, each second", f"{idle:.0f} µs"]
        yield [f"{title}: peak resident memory", peak_resident(server)]
    yield [f"{title}: time to the first answer", first_answer_ms(file, MILLION)]


RACES: dict[str, Callable[[Path], Rows]] = {
    "thousand": lambda folder: race("pipelined, over 1,000 keys", folder, THOUSAND, WINDOW),
    "million": lambda folder: race("pipelined, over a million keys", folder, MILLION, WINDOW, 2),
    "single": lambda folder: race("one at a time", folder, THOUSAND, 1),
}
COSTS: dict[str, Callable[[Path], Rows]] = {
    "transfers": transfers,
    "reads": reads,
    "memory": memory,
    "timers": timers,
}
PARTS = [*RACES, *COSTS]


def rows_of(parts: Mapping[str, Callable[[Path], Rows]], chosen: list[str]) -> Rows:
    """The data is beside the build, because the folder for temporary files may be in memory."""
    for name, part in parts.items():
        if name in chosen:
            with tempfile.TemporaryDirectory(prefix="store-", dir=BUILD) as folder:
                yield from part(Path(folder))


def main() -> None:
    chosen = os.environ.get("BENCH_PARTS", "").split() or PARTS
    if unknown := [name for name in chosen if name not in PARTS]:
        sys.exit(f"There is no row {unknown[0]} of store; there are: {' '.join(PARTS)}")
    if rows := list(rows_of(RACES, chosen)):
        head = ["deposits a second", "tellask", "peer", "the peer's rate", "ratio"]
        print_table("store: every commit is synced", [head, *rows])
    if rows := list(rows_of(COSTS, chosen)):
        print_table("store: other costs", [["", "measured"], *rows])


if __name__ == "__main__":
    main()
