"""The playground, against the clients and the proxy that people use."""

import asyncio
import http.server
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import msgpack
import pytest
import websockets
from conftest import ROOT, tellask
from test_http import eventually
from web import Raw, ask, call, rpc

NODE = os.environ | {"NODE_PATH": str(ROOT / "build" / "tools" / "node_modules")}
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    server {
        listen 127.0.0.1:%d;
        location / { proxy_pass http://127.0.0.1:%d; }
        location /api { %s }
    }
}
"""


def documented_location(port):
    text = (ROOT / "docs" / "network.md").read_text()
    return text.split("```nginx\n")[1].split("```")[0].replace("8080", str(port))


@pytest.fixture
def nginx(tmp_path):
    """Gives the URL of /api behind nginx, which is set up as the docs say or by this text."""
    processes = []

    def start(url, location=None, page_port=1):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        location = location or documented_location(urlsplit(url).port)
        (tmp_path / "nginx.conf").write_text(NGINX % (port, page_port, location))
        command = ["/usr/sbin/nginx", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]
        processes.append(subprocess.Popen(command))

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listens)
        return f"http://127.0.0.1:{port}/api"

    yield start
    for process in processes:
        process.terminate()
        process.wait(20)


@pytest.mark.parametrize("command", [[sys.executable, "client.py"], ["./client.sh"]], ids=str)
def test_the_examples(web, nginx, command):
    for url in (web.url, nginx(web.url)):
        printed = subprocess.check_output([*command, url], cwd=ROOT / "examples", text=True)
        assert printed.splitlines() == [
            "logged in as ada",
            "40 + 2 = 42",
            "error: playground.failed: on purpose",
            *("item 0", "item 1", "item 2"),
        ]


def test_curl_with_a_large_compressed_answer_and_an_offer_of_http2(serve):
    url = serve("http://127.0.0.1:0/?compress=on").url
    command = ["curl", "-s", "--compressed", "--http2", "--json", "@-", url]
    answer = subprocess.check_output(command, input=rpc("echo", "a" * 3_000_000))
    assert json.loads(answer)["result"] == "a" * 3_000_000


@pytest.mark.parametrize("query", ["", "?compress=on"])
def test_websockets(serve, query):
    url = serve("http://127.0.0.1:0/" + query).url.replace("http", "ws")

    async def talk():
        async with websockets.connect(url) as link:
            assert bool(getattr(link, "protocol", link).extensions) == bool(query)
            await link.send(rpc("echo", "ü" * 100_000).decode())
            assert json.loads(await link.recv())["result"] == "ü" * 100_000
            await (await link.ping())
        assert link.close_code == 1000
        async with websockets.connect(url) as link:
            await link.send(msgpack.packb([0, 1, "count", [3]]))
            assert msgpack.unpackb(await link.recv()) == [1, 1, None, [0, 1, 2]]

    asyncio.run(talk())


def test_jayson(serve):
    web, raw = serve("http://127.0.0.1:0/api", "tcp://127.0.0.1:0").urls
    script = """
        const { client } = require("jayson/promise");
        (async () => {
            const [web, port] = process.argv.slice(1);
            const http = client.http(web);
            const socket = client.websocket({ url: web.replace("http", "ws") });
            await new Promise((resolve) => socket.ws.on("open", resolve));
            const batch = [["sum", [1, 2]], ["total", []]].map((call) =>
                http.request(...call, undefined, false));
            await http.request("add", [1, 1], null);
            console.log(JSON.stringify([
                (await http.request("subtract", { minuend: 5, subtrahend: 3 })).result,
                (await http.request("fail", ["no"])).error.data.name,
                (await http.request(batch)).map((answer) => answer.result),
                (await socket.request("half", [3])).result,
                (await client.tcp({ host: "127.0.0.1", port }).request("sum", [2, 2])).result,
            ]));
            socket.ws.close();
        })();
    """
    command = ["node", "-e", script, web, str(urlsplit(raw).port)]
    printed = subprocess.check_output(command, env=NODE, timeout=60)
    assert json.loads(printed) == [2, "playground.failed", [3, 2], 1.5, 4]


def test_nginx_passes_every_transport_and_streams_at_once(club, nginx):
    behind = club("?proxy=127.0.0.1").url
    location = documented_location(urlsplit(behind).port) + "rewrite ^ /club break;"
    url = nginx(behind, location)
    assert ask(url, "address") == "127.0.0.1:0"
    for transport in ("websocket", "poll", "post"):
        assert tellask("call", f"{url}?transport={transport}", "weigh", "abc").stdout == "3\n"
    with Raw(url) as link:
        link.send(call(url, rpc("ticks", -1), "Accept: application/x-ndjson"))
        assert link.response()[0] == 200
        assert link.input.readline() and link.input.readline() == b"1\n"
    eventually(lambda: ask(behind, "tickers") == 0)


def test_the_client_falls_back_to_polling_behind_a_proxy_that_does_not_upgrade(web, nginx):
    url = nginx(web.url, f"proxy_pass http://127.0.0.1:{urlsplit(web.url).port};")
    assert tellask("call", url, "count", "20000").stdout.split() == [str(n) for n in range(20000)]


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n")
        self.wfile.write(Path(__file__).with_name("page.html").read_bytes())

    def do_POST(self):
        self.server.seen.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))


@pytest.mark.parametrize("is_foreign", [False, True], ids=["behind nginx", "from another origin"])
def test_chromium(serve, nginx, tmp_path, is_foreign):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page) as pages:
        pages.seen = queue.Queue()
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{pages.server_port}"
        api = serve(f"http://127.0.0.1:0/api?compress=on&origin={origin}").url
        if not is_foreign:
            api = nginx(api, page_port=pages.server_port)
            origin = api.removesuffix("/api")
        command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
        command += ["--disable-background-networking", "--disable-component-update"]
        command += ["--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        command += [f"--user-data-dir={tmp_path}/profile", "--remote-debugging-port=0"]
        command += ["--no-sandbox"] * (os.geteuid() == 0) + [f"{origin}/?api={api}"]
        with subprocess.Popen(
            command, stderr=subprocess.DEVNULL, start_new_session=True
        ) as browser:
            try:
                seen = pages.seen.get(timeout=90)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                pages.shutdown()
    assert seen == {
        "echoes": True,
        "cookie": "",
        "user": "ada",
        "polled": {"$actor": 2},
        "lines": "0\n1\n2\n",
        "closed": 1008,
    }
