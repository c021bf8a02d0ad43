"""The JavaScript codec in Node and in Chromium, pipelined asks from Node, and the client's size.

    bench_js.py [node|chromium|asks|size...]

TELLASK_TEST_DATA names the public test data; without it only the events are raced.
"""

import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import (
    BIN,
    BUILD,
    ROOT,
    ROUNDS,
    Command,
    Ratio,
    at_least,
    figures_of,
    interleave,
    print_table,
    running,
    verdict,
)

SOURCES = ROOT / "bench" / "js"
PEERS = BUILD / "node"
FOLDER = PEERS / "js"
NODE_PATH = {"NODE_PATH": str(PEERS / "node_modules")}
EVENTS = 250_000
SECONDS = 2
WINDOWS = (100, 1000)
MOST_BYTES = 12_000

# By document and contestant, each round's seconds of making a result and of reading it.
Race = dict[str, dict[str, list[list[float]]]]


@contextmanager
def port_of(command: Command) -> Iterator[str]:
    with running(command, 1, NODE_PATH) as server:
        assert server.stdout
        yield server.stdout.readline().strip().rstrip("/").rpartition(":")[2]


def gather_documents() -> list[str]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with port_of([BIN / "js-server", "tcp://127.0.0.1:0"]) as port:
        command: Command = ["node", SOURCES / "record.js", port, str(EVENTS), FOLDER / "events"]
        subprocess.run(command, check=True)
    data = os.environ.get("TELLASK_TEST_DATA")
    if not data:
        print("The documents are skipped, since TELLASK_TEST_DATA is not set.")
    documents = sorted(Path(data, "documents").glob("*.json")) if data else []
    for path in documents:
        shutil.copyfile(path, FOLDER / path.name)
    return [path.stem for path in documents] + ["events"]


def race(place: str, policy: str, names: Sequence[str]) -> dict[str, Race]:
    flags = ["--expose-gc"]
    if (place, policy) == ("node", "no-eval"):
        flags.append("--disallow-code-generation-from-strings")
    command: Command = ["node", *flags, SOURCES / "run.js", place, policy, FOLDER, str(ROUNDS)]
    figures: dict[str, Race] = json.loads(subprocess.check_output([*command, *names]))
    return figures


def speed(figures: dict[str, list[list[float]]], ours: str, peer: str, parts: int = 2) -> Ratio:
    """With `parts` 1, the reading is left out."""
    return Ratio.of(*([sum(run[:parts]) for run in figures[name]] for name in (peer, ours)))


def mean(ratios: Sequence[Ratio]) -> Ratio:
    rounds = zip(*(ratio.values for ratio in ratios), strict=True)
    return Ratio([statistics.geometric_mean(each) for each in rounds])


def print_race(title: str, figures: Race, pairs: dict[str, tuple[str, str]], parts: int) -> None:
    columns = [[speed(one, *pair, parts) for one in figures.values()] for pair in pairs.values()]
    rows = [["", "tellask, ms", *pairs]]
    for i, (name, one) in enumerate(figures.items()):
        taken = statistics.median(sum(run[:parts]) for run in one["tellask"])
        rows.append([name, f"{1000 * taken:.2f}", *(str(column[i]) for column in columns)])
    print_table(title, [*rows, ["geometric mean", "", *(str(mean(c)) for c in columns)]])


def judge_decoders(figures: Race, parts: int) -> list[list[str]]:
    def to(peer: str) -> list[Ratio]:
        return [speed(one, "tellask", peer, parts) for one in figures.values()]

    events = figures["events"]
    worst = min(to("msgpackr"), key=lambda ratio: ratio.median)
    return [
        ["plain, to @msgpack/msgpack", *at_least(mean(to("official")), 2)],
        ["plain, to msgpackr", *at_least(mean(to("msgpackr")), 1.2)],
        ["the worst document, to msgpackr", *at_least(worst, 0.9)],
        ["native events, to JSON.parse", *at_least(speed(events, "native", "json", parts), 2.3)],
        ["native events, to records", *at_least(speed(events, "native", "records", parts), 1)],
    ]


def codec(place: str) -> None:
    names = gather_documents()
    peers = {"@msgpack/msgpack": "official", "msgpackr": "msgpackr", "JSON.parse": "json"}
    for policy in ("eval", "no-eval"):
        figures = race(place, policy, names)
        pairs = {f"to {title}": ("tellask", name) for title, name in peers.items()}
        print_race(f"{place}, {policy}: decoding and reading", figures["decode"], pairs, 2)
        both = zip(*(judge_decoders(figures["decode"], parts) for parts in (2, 1)), strict=True)
        rows = [[*whole, alone[1]] for whole, alone in both]
        head = ["", "decoding and reading", "target", "", "decoding alone"]
        print_table(f"{place}, {policy}: targets", [head, *rows])
        if figures["encode"]:
            pairs = {
                "to msgpackr (target 1)": ("tellask", "msgpackr"),
                "both keep references": ("tellask", "cloning"),
                "neither does": ("expanding", "msgpackr"),
            }
            print_race(f"{place}: encoding", figures["encode"], pairs, 1)


def asks() -> None:
    ours, socket_io = SOURCES / "asks.js", ROOT / "bench" / "web" / "socket_io.js"
    programs: dict[str, tuple[Command, Command]] = {
        "tellask": ([BIN / "js-playground", "http://127.0.0.1:0"], ["node", ours, "tellask"]),
        "Socket.IO": (["node", socket_io, "server"], ["node", socket_io, "client"]),
        "Cap'n Web": (["node", ours, "capnweb-server"], ["node", ours, "capnweb"]),
    }

    def rate(server: Command, client: Command, window: int) -> float:
        with port_of(server) as port:
            return figures_of([*client, port, str(SECONDS), str(window)], 0, NODE_PATH)[0]

    def best(server: Command, client: Command) -> float:
        return max(rate(server, client, window) for window in WINDOWS)

    rates = interleave({name: partial(best, *pair) for name, pair in programs.items()})
    rows = [["", "asks a second", "tellask's ratio", "target", ""]]
    for name, figures in rates.items():
        judged = at_least(Ratio.of(rates["tellask"], figures), 10)
        rows.append([name, f"{statistics.median(figures):,.0f}", *judged])
    rows[1][2:] = ["", "", ""]
    print_table("Pipelined asks from Node, over WebSocket", rows)


def size() -> None:
    def bundled(source: str) -> int:
        command: Command = [ROOT / "js/node_modules/.bin/esbuild", "--bundle", "--minify"]
        script = subprocess.check_output(
            command, input=source.encode(), cwd=ROOT / "js", env=os.environ | NODE_PATH
        )
        return len(gzip.compress(script))

    def imported(names: str, module: str) -> int:
        return bundled(f'import {{{names}}} from "{module}"; use({names})')

    script = len(gzip.compress((ROOT / "js" / "dist" / "tellask.js").read_bytes()))
    sizes = {
        "connect, bundled": imported("connect", "tellask"),
        "encode and decode, bundled": imported("encode, decode", "tellask/codec"),
        "decode, bundled": imported("decode", "tellask/codec"),
        "msgpackr's pack and unpack": imported("pack, unpack", "msgpackr"),
        "Socket.IO's client": imported("io", "socket.io-client"),
        "Cap'n Web": imported("newWebSocketRpcSession", "capnweb"),
    }
    rows = [["tellask.js", f"{script:,}", f"at most {MOST_BYTES:,}", verdict(script <= MOST_BYTES)]]
    rows += [[name, f"{count:,}", "", ""] for name, count in sizes.items()]
    print_table("Minified and gzipped", [["", "bytes", "target", ""], *rows])


PARTS = {
    "node": partial(codec, "node"),
    "chromium": partial(codec, "chromium"),
    "asks": partial(asks),
    "size": partial(size),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
