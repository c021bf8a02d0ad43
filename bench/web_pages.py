"""The part of bench_web.py on whole pages: the apps of js/test/apps, in production."""

import gzip
import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from harness import BIN, ROOT, Command, NoFigure, read_figures, running
from web_peers import Server

APPS = ROOT / "js" / "test" / "apps"
MODULES = {"lit": "parts/tally-list.js", "polymer": "tally-list.js"}
SUM = '{"jsonrpc":"2.0","id":1,"method":"sum","params":[40,2]}'


@contextmanager
def site_server(app: str) -> Iterator[Server]:
    with running([BIN / "web-site", APPS / app, APPS / "common"], 0) as process:
        yield Server(process.pid, int(read_figures(process)[0]))


def page_of(server: Server, encoding: str) -> bytes:
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as link:
        link.request("GET", "/", headers={"Accept-Encoding": encoding})
        response = link.getresponse()
        if (response.status, response.headers["Content-Encoding"]) != (200, encoding):
            raise NoFigure(response.read())
        return response.read()


def zipped_page(server: Server) -> bytes:
    page = page_of(server, "gzip")
    if b"customElements.define" not in gzip.decompress(page):
        raise NoFigure(page)
    return page


def size_by_hand(app: str) -> int:
    """The page without its indentation and with the two bundles pasted in, under brotli."""

    def bundled(path: Path, *options: str) -> str:
        command: Command = ["esbuild", "--bundle", "--minify", "--charset=utf8", *options, path]
        return subprocess.check_output(command, text=True).strip()

    page = "".join(line.strip() for line in (APPS / app / "index.html").read_text().splitlines())
    styles = bundled(APPS / "common" / "look.css", "--external:*.svg")
    script = bundled(APPS / app / MODULES[app], "--format=esm")
    for tag, inlined in (
        ('<link rel="stylesheet" href="look.css" />', f"<style>{styles}</style>"),
        (f'<script type="module" src="{MODULES[app]}">', f'<script type="module">{script}'),
    ):
        if tag not in page:
            raise NoFigure(tag)
        page = page.replace(tag, inlined)
    return len(subprocess.check_output(["brotli", "-q", "11"], input=page.encode()))


def calls_during_a_build(app: str) -> tuple[float, float, float]:
    """Gives the build's seconds, the calls made meanwhile one at a time, and the slowest's seconds.

    The loop, the pool and esbuild all share one core.
    """
    with (
        site_server(app) as server,
        closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as link,
        ThreadPoolExecutor(1) as visitor,
    ):
        began = time.monotonic()
        page = visitor.submit(zipped_page, server)
        waits = []
        while not page.done():
            before = time.monotonic()
            link.request("POST", "/rpc", SUM, {"Content-Type": "application/json"})
            if json.load(link.getresponse())["result"] != 42:
                raise NoFigure("a sum is wrong")
            waits.append(time.monotonic() - before)
        page.result()
        return time.monotonic() - began, len(waits), max(waits)
