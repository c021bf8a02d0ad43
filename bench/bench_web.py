"""WebSocket, broadcasts, POST, sessions, TLS and pages, beside Socket.IO, nginx and Tomcat.

    bench_web.py [PART...]

A server has one core and its client another. BENCH_SESSIONS replaces the million, for a quick look.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote

from bench_rpc import idle_bytes, resident_bytes
from harness import (
    BIN,
    BUILD,
    ROOT,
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
from rpc_contestants import TELLASK, WINDOW, measure
from web_broadcast import broadcast
from web_pages import (
    MODULES,
    SUM,
    calls_during_a_build,
    page_of,
    site_server,
    size_by_hand,
    zipped_page,
)
from web_peers import Server, nginx_server, tellask_server, tomcat_server

SOURCES = ROOT / "bench" / "web"
SECONDS = 2
MOST_WARM_UP_SECONDS = 120
SESSIONS = int(os.environ.get("BENCH_SESSIONS", "1000000"))
TLS_CONNECTIONS = 2000

Rows = list[list[str]]


@dataclass(frozen=True)
class Work:
    count: float
    seconds: float


def spread(figures: list[float], digits: int = 0) -> str:
    middle, low, high = statistics.median(figures), min(figures), max(figures)
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"


def within(label: str, figure: float, most: float, digits: int = 0) -> list[str]:
    return [label, f"{figure:.{digits}f}", f"at most {most}", verdict(figure <= most)]


def race(
    title: str, entrants: Mapping[str, tuple[Server, Callable[[], Work]]], target: float
) -> Rows:
    """Of tellask and one peer. A server that is not always busy has waited for its client."""
    costs: dict[str, list[float]] = defaultdict(list)
    loads: dict[str, list[float]] = defaultdict(list)

    def rate(name: str) -> float:
        server, drive = entrants[name]
        before = server.cpu_seconds()
        work = drive()
        spent = server.cpu_seconds() - before
        server.settle()
        costs[name].append(spent / work.count * 1e6)
        loads[name].append(spent / work.seconds * 100)
        return work.count / work.seconds

    rates = interleave({name: partial(rate, name) for name in entrants})
    rows = [[n, spread(rates[n]), spread(costs[n], 2), spread(loads[n])] for n in entrants]
    print_table(f"web: {title}", [["", "a second", "server's CPU each, us", "busy, %"], *rows])
    ours, peer = entrants
    return [
        [f"{title}, to {peer}", *at_least(Ratio.of(rates[ours], rates[peer]), target)],
        [f"{title}, to {peer}, by server's CPU", str(Ratio.of(costs[peer], costs[ours])), "", ""],
    ]


def websocket() -> Rows:
    script = ["node", str(SOURCES / "socket_io.js")]
    env = {"NODE_PATH": str(BUILD / "node" / "node_modules"), "NODE_ENV": "production"}
    over_http = replace(TELLASK, env={"BENCH_SCHEME": "http"})
    with running([*script, "server"], 0, env) as server:
        port = str(int(read_figures(server)[0]))

        def socket_io(window: int) -> float:
            return figures_of([*script, "client", port, "1", str(window)], 1, env)[0]

        socket_io(1000)
        best_window = max([100, 1000, WINDOW], key=socket_io)
        rates = interleave(
            {
                "TCP": partial(measure, TELLASK, "sum", "ask", 1),
                "WebSocket": partial(measure, over_http, "sum", "ask", 1),
                "Socket.IO": partial(socket_io, best_window),
            }
        )
    title = "pipelined asks over WebSocket"
    rows = [[name, spread(each)] for name, each in rates.items()]
    print_table("web: pipelined asks", [["", "a second"], *rows])
    return [
        [f"{title}, to {name}", *at_least(Ratio.of(rates["WebSocket"], rates[name]), target)]
        for name, target in (("TCP", 0.7), ("Socket.IO", 20))
    ]


def wrk(server: Server, answer: str | None, is_page: bool = False) -> tuple[Work, float]:
    """Also gives the bytes of a response. Each body is compared with `answer`, if there is one."""
    command = ["wrk", "-t1", "-c100", f"-d{SECONDS}s", "-s", str(SOURCES / "post.lua")]
    if is_page:
        command += ["-H", "Accept-Encoding: gzip", f"http://127.0.0.1:{server.port}/"]
    else:
        command += [f"http://127.0.0.1:{server.port}/rpc", "--", SUM, *([answer] if answer else [])]
    with running(command, 1) as process:
        output = process.communicate(timeout=SECONDS + 30)[0]
    count, seconds, size, right, errors = map(float, output.splitlines()[-1].split())
    if errors or not count or (answer and right != count):
        raise NoFigure(output)
    return Work(count, seconds), size / count


def post() -> Rows:
    """Handing bodies to Lua can make wrk the bottleneck, so a second race only counts bytes."""
    sizes: dict[Server, float] = {}

    def by_body(server: Server) -> Work:
        work, sizes[server] = wrk(server, answer)
        return work

    def by_size(server: Server) -> Work:
        work, size = wrk(server, None)
        if size != sizes[server]:
            raise NoFigure(f"responses have {size} bytes, and the right one {sizes[server]}")
        return work

    rows = []
    with tellask_server() as ours:
        answer = ours.fetch("/rpc", SUM)
        if json.loads(answer) != {"jsonrpc": "2.0", "id": 1, "result": 42}:
            raise NoFigure(answer)
        with nginx_server(answer) as nginx:
            servers = {"tellask": ours, "nginx": nginx}
            for checked, drive in (("bodies", by_body), ("sizes", by_size)):
                entrants = {name: (each, partial(drive, each)) for name, each in servers.items()}
                rows += race(f"JSON-RPC over POST, {checked} checked", entrants, 0.9)
    return rows


def load(mode: str, port: int, *arguments: object) -> Work:
    return Work(*figures_of([BIN / "web-load", mode, str(port), *map(str, arguments)], 1))


def warm_up(server: Server, drive: Callable[[float], Work]) -> None:
    """Until the JIT compiler is done. Under load it gets little of the core, so it needs rests."""
    deadline = time.monotonic() + MOST_WARM_UP_SECONDS
    calm_runs = 0
    while calm_runs < 4:
        if time.monotonic() > deadline:
            raise NoFigure("the JIT compiler is still busy")
        drive(SECONDS)
        calm_runs = calm_runs + 1 if server.settle() < 0.1 else 0


def cycle() -> Rows:
    with tellask_server() as ours, tomcat_server() as tomcat:
        on_ours = partial(load, "cycle", ours.port, "/rpc", "/rpc")
        on_tomcat = partial(load, "cycle", tomcat.port, "/login.jsp", "/logout.jsp")
        on_ours(SECONDS)
        warm_up(tomcat, on_tomcat)
        entrants = {
            "tellask": (ours, partial(on_ours, SECONDS)),
            "Tomcat": (tomcat, partial(on_tomcat, SECONDS)),
        }
        return race("create and invalidate a session", entrants, 3)


def go_on(server: "subprocess.Popen[str]") -> list[float]:
    """Gives its longest pass in the phase that this ends or starts: CPU and wall time, in ms."""
    print(file=server.stdin, flush=True)
    return read_figures(server)


def lifetime_for_sessions() -> int:
    """Half as long again as it should take to make them all, so that the first outlasts that."""
    with tellask_server() as server:
        trial = load("fill", server.port, "/rpc", "login_with_actor", 50_000)
    return math.ceil(1.5 * SESSIONS * trial.seconds / trial.count) + 2


def sessions() -> Rows:
    """One run of each kind. A server stands still until all are due, so they expire at once."""
    kinds = {"bare": "login", "with an actor": "login_with_actor"}
    idle_s = lifetime_for_sessions()
    servers, works, sizes, pauses, due = {}, {}, {}, {}, {}
    with ExitStack() as stack:
        for kind, method in kinds.items():
            command = [str(BIN / "web-server"), str(SESSIONS), str(idle_s)]
            server = servers[kind] = stack.enter_context(running(command, 0))
            port = int(read_figures(server)[0])
            before = resident_bytes(server.pid)
            works[kind] = load("fill", port, "/rpc", method, SESSIONS)
            pauses[f"{kind}, growing"] = go_on(server)
            sizes[kind] = (resident_bytes(server.pid) - before) / SESSIONS
            due[kind] = time.monotonic() + idle_s
        for kind, server in servers.items():
            time.sleep(max(0, due[kind] - time.monotonic()))
            pauses[f"{kind}, expiring"] = go_on(server)

    rows = [[k, f"{w.count / w.seconds:,.0f}", f"{sizes[k]:.0f}"] for k, w in works.items()]
    title = f"web: {SESSIONS:,} sessions over HTTP/1.0, all distinct, and all expired"
    print_table(title, [["", "made a second", "resident bytes each"], *rows])
    rows = [[phase, f"{cpu:.2f}", f"{wall:.2f}"] for phase, (cpu, wall) in pauses.items()]
    print_table("web: the longest pass of the loop", [["", "CPU, ms", "wall, ms"], *rows])
    cpu, wall = (max(each) for each in zip(*pauses.values(), strict=True))
    return [
        within("a session, bytes", sizes["bare"], 512),
        within("longest pause among sessions, CPU ms", cpu, 10, 2),
        within("longest pause among sessions, wall ms", wall, 10, 2),
    ]


def tls() -> Rows:
    rows = []
    with tempfile.TemporaryDirectory(prefix="certificates-") as folder:
        subprocess.run([ROOT / "tests" / "certificates.sh", folder], check=True)
        path = quote(folder)
        for scheme in ("tls", "https"):
            env = {
                "BENCH_SCHEME": scheme,
                "BENCH_LISTEN_QUERY": f"?cert={path}/server.pem&key={path}/server.key",
                "BENCH_QUERY": f"?ca={path}/ca.pem",
            }
            each = idle_bytes(replace(TELLASK, env=env), TLS_CONNECTIONS)
            rows.append(within(f"an idle {scheme}:// connection, KiB", each / 1024, 24, 1))
    return rows


def cached_page(app: str) -> Rows:
    """nginx has the same gzipped bytes as a file, and the faster of its two ways to send one."""

    def drive(server: Server) -> Work:
        work, size = wrk(server, None, is_page=True)
        if not len(page) < size < len(page) + 512:
            raise NoFigure(f"responses have {size} bytes, and the page {len(page)}")
        return work

    with site_server(app) as ours, ExitStack() as stack:
        page = zipped_page(ours)
        both = [stack.enter_context(nginx_server(page=page, sendfile=way)) for way in ("on", "off")]
        if any(page_of(each, "gzip") != page for each in both):
            raise NoFigure("nginx has another page")
        nginx = max(both, key=lambda each: drive(each).count)
        servers = {"tellask": ours, "nginx": nginx}
        entrants = {name: (each, partial(drive, each)) for name, each in servers.items()}
        rows = race(f"a cached page of {len(page):,} bytes", entrants, 0.9)
    return rows


def pages() -> Rows:
    rows = []
    for app in MODULES:
        rows += cached_page(app)
        with site_server(app) as server:
            size, by_hand = len(page_of(server, "br")), size_by_hand(app)
        rows.append(
            within(f"the app on {app}, {size:,} bytes, to by hand", size / by_hand, 1.03, 3)
        )
    builds = [calls_during_a_build("polymer") for _ in range(ROUNDS)]
    seconds, counts, slowest = (list(each) for each in zip(*builds, strict=True))
    return [
        *rows,
        ["building the app on polymer, s", spread(seconds, 2), "", ""],
        ["calls answered meanwhile, one at a time", spread(counts), "", ""],
        ["the slowest of them, ms", spread([1000 * each for each in slowest], 1), "", ""],
    ]


PARTS = {part.__name__: part for part in (websocket, broadcast, post, sessions, cycle, tls, pages)}


def main() -> None:
    names = sys.argv[1:] or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f'There is no part "{unknown[0]}"; there are: {" ".join(PARTS)}')
    checks = [["", "measured", "target", ""]]
    for name in names:
        checks += PARTS[name]()
    print_table("web: targets; a ratio is the median of the rounds, with their range", checks)


if __name__ == "__main__":
    main()
