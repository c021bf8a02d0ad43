"""/metrics and /health of a program that knows nothing of them, and who may read them."""

import os
import re
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from conftest import CERTIFICATES, ROOT, tellask
from test_http import eventually
from test_peers import nginx  # noqa: F401
from web import Raw, Socket, ask, head, request
from wire import Plain

PROMTOOL = shutil.which("promtool") or ROOT / "build" / "tools" / "bin" / "promtool"
ROUTES = ["/metrics", "/health"]


@pytest.fixture
def watched(serve):
    """A playground at HTTP and TCP, whose `monitor` is the URL of its metrics."""

    def start(options="", scheme="http"):
        env = os.environ | {"TELLASK_METRICS": f"{scheme}://127.0.0.1:0{options}"}
        server = serve("http://127.0.0.1:0/api", "tcp://127.0.0.1:0", env=env)
        server.monitor = re.search(r"metrics and health are under (\S+)", server.log)[1]
        return server

    return start


def get(url, **headers):
    return request(url, "GET", headers={k.replace("_", "-"): v for k, v in headers.items()})


def scrape(server):
    lines = get(server.monitor + "/metrics").data.decode().splitlines()
    pairs = [line.removeprefix("tellask_").split(" ") for line in lines if line[0] != "#"]
    assert len(dict(pairs)) == len(pairs)
    return {series: float(value) for series, value in pairs}


def by_method(figures, name):
    found = ((re.fullmatch(name + r'\{interface="(.*)",method="(.*)"\}', s), s) for s in figures)
    return {f"{m[1]}.{m[2]}": figures[series] for m, series in found if m and figures[series]}


def test_calls_and_errors_in_every_dialect(watched):
    server = watched()
    assert ask(server.url, "sum", 1, 2) == 3
    assert ask(server.url, "fail", "no") == "playground.failed"
    assert ask(server.url, "count", 3) == [0, 1, 2]
    assert tellask("call", server.urls[1], "sum", "1", "2").stdout == "3\n"
    with Socket(server.url) as link:
        assert link.ask("sum", 1, 2) == 3
    with Plain(server.urls[1]) as link:
        link.send(*[[2, "add", [1, 0]]] * 5000, [0, 1, "sum", [2**62, 2**62]], [0, 2, "total", []])
        assert link.receive()[2] and link.receive() == [1, 2, None, 5000]

    figures = scrape(server)
    calls = {"sum": 4, "fail": 1, "count": 1, "add": 5000, "total": 1}
    assert by_method(figures, "calls_total") == {f"playground.{m}": n for m, n in calls.items()}
    assert by_method(figures, "call_errors_total") == {"playground.fail": 1, "playground.sum": 1}
    assert by_method(figures, "call_cancels_total") == {}


def test_promtool_accepts_the_page_before_and_after_calls(watched):
    server = watched()
    for _ in range(2):
        response = get(server.monitor + "/metrics")
        assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
        check = subprocess.run(
            [PROMTOOL, "check", "metrics"], input=response.data, capture_output=True, timeout=60
        )
        assert (check.returncode, check.stdout, check.stderr) == (0, b"", b"")
        ask(server.url, "sleep", 30)
        ask(server.url, "fail", "no")

    figures = scrape(server)
    buckets = {s.split('le="')[1][:-2]: n for s, n in figures.items() if '"sleep",le=' in s}
    assert list(buckets) == sorted(buckets, key=float)
    assert (buckets["0.025"], buckets["60"], buckets["+Inf"]) == (0, 2, 2)
    assert 0.06 <= by_method(figures, "call_duration_seconds_sum")["playground.sleep"] < 60


def test_the_docs_list_every_metric(watched):
    page = get(watched().monitor + "/metrics").data.decode()
    docs = (ROOT / "docs" / "metrics.md").read_text()
    listed = re.findall(r"^\| `(tellask_\w+)` \| (\w+)", docs, re.MULTILINE)
    assert sorted(listed) == sorted(re.findall(r"^# TYPE (\w+) (\w+)$", page, re.MULTILINE))


def test_a_strangers_names_make_no_series(watched):
    server = watched()
    before = scrape(server)
    with Plain(server.urls[1]) as link:
        link.send(*[[0, n, f'made"up\n{n}', []] for n in range(300)], [2, "nor_this", []])
        link.send([0, 300, "sum", ["not", "numbers"]])
        assert all(link.receive()[2] for _ in range(301))
    after = scrape(server)
    assert after.keys() == before.keys()
    assert (after["refused_calls_total"], after["undelivered_tells_total"]) == (302, 1)


def test_sessions_and_channels_come_and_go(watched):
    server = watched()

    def gauges():
        figures = scrape(server)
        return figures["sessions"], figures["channels"]

    assert gauges() == (0, 0)
    with Socket(server.url) as ada, Socket(server.url) as bob:
        account = ada.ask("login", "ada")["$actor"]
        bob.ask("login", "bob")
        assert gauges() == (2, 2)
        ada.ask(f"{account}.logout")
        assert gauges()[0] == 1
    eventually(lambda: gauges() == (1, 0))


@pytest.mark.skipif("sanitize" in os.environ.get("TELLASK_CFLAGS", ""), reason="it uses malloc")
def test_the_heap_shows_what_is_held_and_what_was_freed(watched):
    server = watched()
    before = scrape(server)
    with Plain(server.urls[1]) as link:
        link.send(b"\x94\x00\x01\xa4echo\x91\xc6\x01\x00\x00\x00" + bytes(8 << 20))
        eventually(
            lambda: scrape(server)["heap_used_bytes"] > before["heap_used_bytes"] + (7 << 20)
        )
    eventually(lambda: scrape(server)["heap_used_bytes"] < before["heap_used_bytes"] + (4 << 20))
    assert scrape(server)["heap_quarantine_bytes"] > before["heap_quarantine_bytes"]


def test_nothing_is_exposed_unless_asked_for_nor_at_the_programs_own_port(watched, serve):
    for server in (serve("http://127.0.0.1:0/"), watched()):
        port = urlsplit(server.url).port
        assert [get(f"http://127.0.0.1:{port}{route}").status for route in ROUTES] == [404, 404]


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Forwarded-For": "127.0.0.1"},
        {"x-forwarded-proto": "https"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Real-IP": "192.0.2.1"},
        {"Via": "1.1 proxy"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example"},
    ],
    ids=str,
)
def test_without_a_token_no_proxy_and_no_page_is_answered(watched, headers):
    monitor = watched().monitor
    for route in ROUTES:
        assert get(monitor + route, Sec_Fetch_Site="none").status == 200
        response = get(monitor + route, **headers)
        assert response.status == 403 and b"tellask_" not in response.data


def test_options_that_open_other_listeners_do_not_replace_the_token(watched):
    url = watched("?origin=*&proxy=127.0.0.1").monitor + "/metrics"
    assert get(url, Origin="https://evil.example").status == 403
    assert get(url, X_Forwarded_For="127.0.0.1").status == 403


def test_an_nginx_that_adds_no_field_is_refused(watched, nginx):  # noqa: F811
    server = watched()
    front = nginx(server.url, page_port=urlsplit(server.monitor).port).removesuffix("/api")
    assert [get(front + route).status for route in ROUTES] == [403, 403]


def test_with_a_token_its_bearers_are_answered_and_nobody_else(watched, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    server = watched(f"?token_file={tmp_path}/token")
    for url in (server.monitor + route for route in [*ROUTES, "/other"]):
        assert get(url).status == get(url, Authorization="Bearer guess").status == 401
    for url in (server.monitor + route for route in ROUTES):
        assert get(url, Authorization="Bearer sesame", X_Forwarded_For="192.0.2.1").status == 200


def test_under_tls_and_compressed(watched):
    files = f"cert={CERTIFICATES}/server.pem&key={CERTIFICATES}/server.key"
    port = urlsplit(watched(f"/inner?{files}&compress=on", "https").monitor).port
    command = ["curl", "-si", "--compressed", "--cacert", CERTIFICATES / "ca.pem"]
    text = subprocess.check_output([*command, f"https://127.0.0.1:{port}/inner/metrics"], text=True)
    assert "Content-Encoding: gzip" in text and "\ntellask_sessions 0\n" in text


def test_other_methods_and_paths_on_one_connection(watched):
    monitor = watched().monitor
    assert request(monitor + "/metrics", "HEAD").status == 200
    assert request(monitor + "/metrics", "POST", b"{}").headers["Allow"] == "GET, HEAD"
    with Raw(monitor) as link:
        link.send(b"".join(head(monitor + p, method="GET") for p in ["/", "/metrics/x", *ROUTES]))
        assert [link.response()[0] for _ in range(4)] == [404, 404, 200, 200]


def test_health_is_503_during_the_drain_and_metrics_go_on(watched):
    server = watched()
    assert get(server.monitor + "/health").data == b"ok\n"
    with Plain(server.urls[1]) as link:
        link.send([0, 1, "sleep", [3000]])
        eventually(lambda: by_method(scrape(server), "calls_total"))
        server.process.terminate()
        eventually(lambda: get(server.monitor + "/health").status == 503)
        assert get(server.monitor + "/health").data == b"draining\n"
        assert by_method(scrape(server), "calls_total") == {"playground.sleep": 1}
        assert link.receive() == [1, 1, None, None]
    assert server.process.wait(20) == 0


def test_a_url_that_cannot_be_served_is_logged_and_the_program_goes_on(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for url in (f"http://127.0.0.1:{taken.getsockname()[1]}", "9100", "http://:0?token_file=/"):
            server = serve("http://127.0.0.1:0/", env=os.environ | {"TELLASK_METRICS": url})
            assert ask(server.url, "sum", 1, 2) == 3
            assert f"cannot serve metrics at {url}: " in server.log
