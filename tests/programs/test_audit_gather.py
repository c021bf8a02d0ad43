"""tellask audit, on servers."""

import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import pytest
from conftest import ROOT, tellask

sys.path.insert(0, str(ROOT / "scripts"))
from tomcat import tomcat

LOGIN = '{"jsonrpc":"2.0","id":1,"method":"login","params":["ada"]}'

Request = namedtuple("Request", "method headers body")


def token(number):
    return Random(number).randbytes(16).hex()


def session(number):
    return [f"id={token(number)}; Path=/; HttpOnly"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        site = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with site.lock:
            number = len(site.requests)
            site.requests.append(Request(self.command, self.headers, body))
        cookies = site.cookies(number)
        if cookies is None:
            self.close_connection = True
            return
        self.send_response_only(302 if site.location else 200)
        for cookie in cookies:
            self.send_header("Set-Cookie", cookie)
        if site.location:
            self.send_header("Location", site.location)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_POST = do_GET


class Site(ThreadingHTTPServer):
    """`cookies` gives those of the request with that number, or None to hang up."""

    request_queue_size = 256

    def __init__(self, cookies, location, tls):
        super().__init__(("127.0.0.1", 0), Handler)
        self.cookies, self.location = cookies, location
        self.requests, self.lock = [], threading.Lock()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/login"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)


@pytest.fixture
def site():
    sites = []

    def start(cookies=session, location=None, tls=None):
        sites.append(Site(cookies, location, tls))
        threading.Thread(target=sites[-1].serve_forever, args=[0.01]).start()
        return sites[-1]

    yield start
    for each in sites:
        each.shutdown()
        each.server_close()


def audit(url, *words, **options):
    done = tellask("audit", url, "--json", *words, **options)
    assert done.stderr == ""
    return json.loads(done.stdout)


COUNTING_PAGE = """
<%@ page import="java.util.concurrent.atomic.AtomicLong" %>
<%! final AtomicLong last = new AtomicLong(); %>
<% response.addCookie(new Cookie("ticket", String.format("%032x", last.incrementAndGet()))); %>
"""


def test_tomcat_passes_and_a_counter_on_it_fails():
    with tomcat({"index.jsp": COUNTING_PAGE}, "-XX:TieredStopAtLevel=1") as url:
        own = audit(url, "--count", "1000")
        # Tomcat cannot be seeded, and up to one sound sample in a thousand fails.
        if own["verdict"] != "pass":
            own = audit(url, "--count", "1000")
        counted = audit(url, "--count", "500", "--cookie", "ticket")
    assert (own["verdict"], own["cookie"], own["bits"]) == ("pass", "JSESSIONID", 128)
    assert counted["verdict"] == "fail"
    assert any(reason.startswith("counters") for reason in counted["reasons"])


def test_a_hundred_new_clients_ask_at_once(site):
    together = threading.Barrier(100, timeout=20)

    def cookies(number):
        if number > 0:
            together.wait()
        return session(number)

    server = site(cookies)
    done = tellask("audit", server.url, "--count", "201")
    assert (done.returncode, done.stderr) == (0, "")
    assert len(server.requests) == 201
    assert {(each.method, each.headers["Cookie"]) for each in server.requests} == {("GET", None)}


@pytest.mark.parametrize(
    ("words", "body", "kind"),
    [
        (["--data", LOGIN], LOGIN, "application/json"),
        (["--data", "@login.json"], LOGIN, "application/json"),
        (["--data", LOGIN, "--header", "content-type: text/plain"], LOGIN, "text/plain"),
        (["--data", "user=ada"], "user=ada", "application/x-www-form-urlencoded"),
        (["--data", ""], "", "application/x-www-form-urlencoded"),
    ],
)
def test_data_is_posted_with_the_headers(site, tmp_path, words, body, kind):
    (tmp_path / "login.json").write_text(LOGIN, encoding="utf-8-sig")
    server = site()
    audit(server.url, "--count=2", "--header", "A: 1", "--header=B: 2", *words, cwd=tmp_path)
    method, headers, sent = server.requests[1]
    assert (method, sent.decode(), headers.get_all("Content-Type")) == ("POST", body, [kind])
    assert (headers["A"], headers["B"]) == ("1", "2")


@pytest.mark.parametrize("header", ["secret", "Bearer secret: 1", "A: secret\r\nB: 2"])
def test_a_bad_header_is_not_sent_or_shown(site, header):
    server = site()
    done = tellask("audit", server.url, "--header", header)
    assert (done.returncode, server.requests) == (2, [])
    assert "--header number 1" in done.stderr
    assert "secret" not in done.stderr


@pytest.mark.parametrize(
    ("names", "words", "status", "message"),
    [
        (["sidebar", "PHPSESSID"], [], 0, "cookie    PHPSESSID"),
        (["a", "b"], ["--cookie", "b"], 0, "cookie    b"),
        (["a", "a"], [], 0, "cookie    a"),
        (["a", "b"], [], 2, "several cookies (a, b); choose one with --cookie"),
        (["sid", "session"], [], 2, "several cookies"),
        (["a"], ["--cookie", "b"], 1, "without the cookie b; it set a"),
        ([], [], 1, "answered 200 and set no cookie"),
    ],
)
def test_the_cookie_is_found_or_asked_for(site, names, words, status, message):
    def cookies(number):
        decoys = [f"{name}=1" for name in names[:-1]]
        return ["old_session=; Max-Age=0", *decoys, *(f"{n}={token(number)}" for n in names[-1:])]

    server = site(cookies)
    done = tellask("audit", server.url, "--count", "100", *words)
    assert (done.returncode, len(server.requests)) == (status, 1 if status else 100)
    assert message in done.stdout + done.stderr
    assert token(0) not in done.stdout + done.stderr


def test_requests_go_only_to_the_url(site):
    other = site()
    proxies = dict.fromkeys(["http_proxy", "all_proxy"], other.url) | {"no_proxy": ""}
    report = audit(site(location=other.url).url, "--count", "3", env=os.environ | proxies)
    assert report["ids"] == 3

    done = tellask("audit", site(lambda _: [], location=other.url).url)
    assert (done.returncode, other.requests) == (1, [])
    assert "answered 302" in done.stderr


def test_secrets_in_the_url_are_not_shown(site):
    url = site().url
    secret = url.replace("//", "//ada:secret@") + ";jsessionid=secret?key=secret"
    assert audit(secret, "--count", "1")["source"] == url


def test_https_needs_a_trusted_certificate(site, tmp_path):
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out ca -subj /CN=test -addext"
    subprocess.run(
        [*command.split(), "subjectAltName=IP:127.0.0.1"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca", tmp_path / "key")
    url = site(tls=tls).url
    assert audit(url, "--count", "5", "--ca", tmp_path / "ca")["ids"] == 5
    done = tellask("audit", url)
    assert (done.returncode, "--ca" in done.stderr) == (3, True)
    done = tellask("audit", url, "--ca", tmp_path / "missing")
    assert (done.returncode, "cannot read certificates" in done.stderr) == (1, True)


def test_dropped_requests_are_made_up_for(site):
    report = audit(site(lambda n: None if n % 10 == 5 else session(n)).url, "--count", "100")
    assert (report["verdict"], report["ids"]) == ("pass", 100)
    assert report["notes"][-1].endswith("made again: 11.")


@pytest.mark.parametrize(
    ("answers", "then", "status", "message"),
    [(0, None, 4, "no answer from"), (7, None, 4, "after 7 ids"), (7, [], 1, "after 7 ids")],
)
def test_a_server_that_gives_up_ends_the_audit(site, answers, then, status, message):
    url = site(lambda n: session(n) if n < answers else then).url
    done = tellask("audit", url, "--clients", "1")
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_not_sent_is_told_from_not_answered():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        assert tellask("audit", url).returncode == 3
        silent.listen()
        assert tellask("audit", url, "--timeout", "0.2").returncode == 4
