"""Cookies, bearer tokens and tickets; hosts, origins and proxies."""

import json
import os
import re
import socket
import stat

import pytest
import wire
from conftest import tellask
from test_http import eventually
from web import BINARY, CLOSE, TEXT, Raw, Socket, ask, call, frame, post, request, rpc, upgrade

OWN = {"Origin": "http://localhost:1", "Host": "localhost:1"}


def log_in(url, name, headers=None):
    """The cookie, as a header."""
    response = post(url, rpc("login", name), headers)
    return {"Cookie": response.headers["Set-Cookie"].split(";")[0]}


def id_in(cookie):
    return cookie["Cookie"].split("=")[1]


def test_a_login_by_post_travels_as_a_cookie_or_a_bearer_token(web):
    response = post(web.url, rpc("login", "ada"))
    session = response.headers["Tellask-Session"]
    assert re.fullmatch("[0-9a-f]{64}", session)
    flags = "Path=/; HttpOnly; SameSite=Lax; Max-Age=43200"
    assert response.headers["Set-Cookie"] == f"tellask_session={session}; {flags}"
    cookie = {"Cookie": f"a=b; tellask_session={session}; c"}
    for headers in [cookie, {"Authorization": f"bearer {session}"}, {"Tellask-Session": session}]:
        assert ask(web.url, "2.whoami", headers=headers) == "ada"
        assert ask(web.url, "rpc.session", headers=headers) == {"$actor": 2}
    assert ask(web.url, "2.whoami") == "tellask.no_actor"
    assert ask(f"{web.url}?tellask_session={session}", "rpc.session") is None
    assert ask(web.url, "2.whoami", headers=log_in(web.url, "bob")) == "bob"
    assert "Set-Cookie" not in post(web.url, rpc("login", "admin")).headers
    assert "Tellask-Session" not in post(web.url, rpc("login", "page"), OWN).headers

    response = post(web.url, rpc("2.logout"), cookie)
    assert json.loads(response.data)["result"] is None
    assert "Max-Age=0" in response.headers["Set-Cookie"]
    assert ask(web.url, "2.whoami", headers=cookie) == "tellask.no_actor"
    assert session not in web.log


def test_a_planted_or_stolen_id_is_worth_nothing_after_a_login(web):
    planted = {"Cookie": "tellask_session=" + "a" * 64}
    assert log_in(web.url, "ada", planted) != planted
    assert ask(web.url, "rpc.session", headers=planted) is None

    stolen = log_in(web.url, "ada")
    bearer = f"Bearer {id_in(stolen)}"
    with Socket(web.url, f"Cookie: {stolen['Cookie']}") as thief, Raw(web.url) as late:
        assert thief.ask("rpc.session") == {"$actor": 2}
        renewed = log_in(web.url, "ada", stolen)
        opcode, payload = thief.message()
        assert (opcode, int.from_bytes(payload[:2])) == (CLOSE, 1008)
        late.send(upgrade(web.url, f"Authorization: {bearer}"))
        assert late.response()[0] == 401
    assert post(web.url, rpc("total"), {"Authorization": bearer}).status == 401
    assert ask(web.url, "4.whoami", headers=stolen) == "tellask.no_actor"
    assert ask(web.url, "4.whoami", headers=renewed) == "ada"


def test_a_login_over_websocket_gets_its_cookie_by_a_ticket(web):
    with Socket(web.url, "Origin: http://localhost") as tab:
        assert tab.ask("rpc.ticket") == "tellask.denied"
        tab.ask("login", "ada")
        ticket = tab.ask("rpc.ticket")
        assert tab.ask("rpc.ticket") == "tellask.denied"
        assert post(web.url, rpc("total"), {"Tellask-Session": ticket}).status == 401
        response = request(web.url, headers=OWN | {"Tellask-Ticket": ticket})
        assert (response.status, response.headers["Tellask-Session"]) == (204, None)
        assert request(web.url, headers={"Tellask-Ticket": ticket}).status == 401
        with Socket(web.url, "Cookie: " + response.headers["Set-Cookie"].split(";")[0]) as second:
            number = second.ask("rpc.session")["$actor"]
            assert second.ask(f"{number}.whoami") == "ada"
            assert second.ask("rpc.ticket") == "tellask.denied"
            assert second.ask(f"{number}.logout") is None
            assert second.message()[0] == tab.message()[0] == CLOSE


@pytest.mark.parametrize(("lines", "size"), [((), 64), (("Origin: http://localhost",), 0)])
def test_a_native_page_is_not_told_its_id(web, lines, size):
    with Socket(web.url, *lines) as link:
        link.ask("rpc.hello", {"tellask": 1})
        link.send(frame(BINARY, wire.frame(wire.METHOD, body=b"login") + wire.call(0, b'["a"]', 1)))
        header = wire.HEADER.unpack_from(link.message()[1])
        assert header == (wire.HEADER.size + size, wire.SESSION, 0, 0, 1)


def test_a_wrong_key_or_a_late_attempt_leaves_a_channel_alone(playground):
    def hello(**terms):
        return wire.Native(playground.url, resume_ms=30000, **terms)

    with hello() as first:
        key = first.terms["channel"]
        with hello(channel=key[:-1] + "01"[key[-1] == "0"], attempt=1) as guess:
            assert guess.terms["attempt"] == 0 and "does not know" in guess.terms["lost"]
        with hello(channel=key, attempt=1, received=99) as liar:
            assert "disagree" in liar.terms["lost"]
        first.define("sum")
        first.send(wire.call(0, b"\x92\x01\x02", 1))
        assert first.answer() == (wire.REPLY, 1, 3)
        with hello(channel=key, attempt=2, received=first.received) as second:
            assert (second.terms["attempt"], second.terms["received"]) == (2, 34)
            first.link.shutdown(socket.SHUT_RDWR)
            with hello(channel=key, attempt=1, received=first.received) as late:
                assert "later attempt" in late.terms["lost"]
            second.send(wire.call(0, b"\x92\x02\x02", 2))
            assert second.answer() == (wire.REPLY, 2, 4)


def test_handlers_interceptors_and_routes_read_who_calls(club):
    url = club().url
    site = url.replace("/club", "/site")
    given = request(site + "/login?ada", "GET").headers
    assert "Tellask-Session" not in given
    cookie = {"Cookie": given["Set-Cookie"].split(";")[0]}
    with Raw(url) as link:
        lines = ["Accept: application/x-ndjson", f"Cookie: {cookie['Cookie']}", "Connection: close"]
        link.send(call(url, rpc("log_in_late"), *lines))
        assert b"response has begun" in link.input.read()
    for _ in range(2):
        assert ask(url, "who", headers=cookie) == "ada"
        assert request(site + "/later", "GET", headers=cookie).data == b"at last, ada"
    assert post(url, rpc("weigh", "x" * 200_000)).status == 413
    assert ask(url, "weigh", "x" * 200_000, headers=cookie) == 200_000
    banned = log_in(url, "mallory")
    assert ask(url, "who", headers=banned) == "club.banned"
    assert request(site + "/who", "GET", headers=banned).status == 403
    assert ask(url, "revoke", "ada") == 1
    assert request(site + "/who", "GET", headers=cookie).data == b""


def test_hosts_and_origins(serve):
    url = serve("http://127.0.0.1:0/?host=App.example&origin=https://page.example").url

    def status(**headers):
        return post(url, rpc("total"), headers).status

    good = ["LOCALHOST:9", "10.1.2.3", "[::1]:80", socket.gethostname(), "app.example:8080"]
    bad = ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "xapp.example"]
    assert [status(Host=host) for host in good + bad] == [200] * len(good) + [403] * len(bad)
    good = ["http://app.example", "https://app.example", "https://page.example"]
    bad = ["null", "", "*", "http://app.example:81", "http://page.example", "http://app.example.x"]
    statuses = [status(Host="app.example", Origin=origin) for origin in good + bad]
    assert statuses == [200] * len(good) + [403] * len(bad)
    with Raw(url) as link:
        link.send(upgrade(url, "Origin: http://evil.example"))
        assert link.response()[0] == 403

    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "a, b"}
    allowed = request(url, "OPTIONS", headers=asked | {"Origin": "https://page.example"}).headers
    assert allowed["Access-Control-Allow-Origin"] == "https://page.example"
    assert allowed["Access-Control-Allow-Headers"] == "a, b"
    assert request(url, "OPTIONS", headers=asked | {"Origin": "https://x.example"}).status == 403


def test_any_origin_gets_no_cookies(serve):
    url = serve("http://127.0.0.1:0/?origin=*&cookie=shop").url
    cookie = log_in(url, "ada")
    assert cookie["Cookie"].startswith("shop=")
    response = post(url, rpc("rpc.session"), cookie | {"Origin": "http://any.example"})
    assert json.loads(response.data)["result"] is None
    assert "Access-Control-Allow-Credentials" not in response.headers


def test_forwarded_headers_count_only_from_named_proxies(club):
    headers = {"X-Forwarded-For": "9.9.9.9, 192.0.2.7, 10.0.0.3", "X-Forwarded-Proto": "https"}
    for options in ["", "?proxy=10.0.0.0/8"]:
        url = club(options).url
        assert ask(url, "address", headers=headers).startswith("127.0.0.1:")
        assert log_in(url, "ada", headers)["Cookie"].startswith("tellask_session=")
    url = club("?proxy=127.0.0.1&proxy=10.0.0.0/9").url
    assert ask(url, "address", headers=headers) == "192.0.2.7:0"
    assert ask(url, "address", headers={"X-Forwarded-For": "::ffff:x, 2001:db8::1"}).startswith("[")
    cookie = post(url, rpc("login", "ada"), headers).headers["Set-Cookie"]
    assert cookie.startswith("__Host-tellask_session=") and cookie.endswith("; Secure")
    assert post(url, rpc("who"), {"X-Forwarded-Host": "evil.example"}).status == 403


def test_an_address_has_limits_unless_it_is_a_direct_loopback_peer(club):
    direct = club().url
    assert [ask(direct, "login", "ada") for _ in range(6)] == [{"$actor": 2}] * 6
    url = club("?proxy=127.0.0.0/8").url
    logins = [
        ask(url, "login", "ada", headers={"X-Forwarded-For": f"2001:db8::{n}"}) for n in range(1, 5)
    ]
    assert logins == [{"$actor": 2}] * 3 + ["tellask.limit"]
    sockets = [Socket(url, "X-Forwarded-For: 127.0.0.1") for _ in range(4)]
    assert post(url, rpc("who"), {"X-Forwarded-For": "127.0.0.1"}).status == 429
    for link in sockets:
        link.__exit__()
    eventually(lambda: post(url, rpc("who"), {"X-Forwarded-For": "127.0.0.1"}).status == 200)


def test_the_token_in_the_environment_goes_only_where_it_is_meant_to(serve, tmp_path):
    (tmp_path / "token").write_text("sesame")
    urls = ["http://127.0.0.1:0/api", "tcp://localhost:0", f"unix://{tmp_path}/s"]
    server = serve(*(f"{url}?token_file={tmp_path}/token" for url in urls))
    web, tcp, unix = server.urls
    # The same server, by a name that does not show it to be this machine.
    named = tcp.replace("localhost", "[::ffff:127.0.0.1]")

    def is_sent(url, origins=""):
        variables = {"TELLASK_TOKEN": "sesame", "TELLASK_TOKEN_ORIGINS": origins}
        done = tellask("call", url, "sum", "1", "2", env=os.environ | variables)
        if done.returncode != 0:
            assert done.returncode == 3 and "requires a token" in done.stderr
            assert "$TELLASK_TOKEN was not sent" in done.stderr
        return done.stdout == "3\n"

    assert is_sent(web) and is_sent(tcp) and is_sent(unix) and is_sent(f"{tcp},{unix}")
    assert not is_sent(named) and not is_sent(f"{tcp},{named}")
    assert is_sent(named, f"{web}, {named}") and is_sent(web, web.removesuffix("api"))
    assert not is_sent(tcp, web) and not is_sent(f"{web},{tcp}", web)


def test_any_transport_can_require_a_token(serve, club, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsesame \r\n")
    option = f"?token_file={tmp_path}/token"
    server = serve(*(f"{u}{option}" for u in ["http://:0/", "tcp://:0", f"unix://{tmp_path}/s"]))
    web = server.url
    for url in server.urls:
        assert (
            tellask("call", url, "sum", "1", "2", "--token", f"@{tmp_path}/token").stdout == "3\n"
        )
        for words in [[], ["--token", "wrong"]]:
            done = tellask("call", url, "add", "1", "2", *words)
            assert done.returncode == 3 and "token" in done.stderr
    with wire.Plain(server.urls[1]) as link:
        assert "tellask.denied" in link.ask("add", 1, 2)[1] and link.receive() is None
    assert post(web, rpc("add", 1, 2)).status == 401
    assert request(web, headers={"Tellask-Link": "new"}).status == 401
    bearer = {"Authorization": "Bearer sesame"}
    cookie = log_in(web, "ada", bearer)
    assert post(web, rpc("2.whoami"), cookie).status == 401
    assert ask(web, "2.whoami", headers=cookie | bearer) == "ada"

    # A page can set no header on a WebSocket, so it shows the token in its first message.
    with Socket(web, "Origin: http://localhost") as page:
        page.send(frame(TEXT, b"[%s]" % rpc("add", 1, 2)))
        assert (page.result(), page.message()[0]) == ("tellask.denied", CLOSE)
    with Socket(web, "Origin: http://localhost") as page:
        assert (page.ask("rpc.auth", "sesame"), page.ask("total")) == (None, 0)
    with Socket(club(option).url, "Origin: http://localhost") as silent:
        assert silent.message()[0] == CLOSE
    assert "sesame" not in server.log


@pytest.mark.parametrize("url", ["tcp://:0", "http://:0/|", "http://:0/|?transport=post"])
def test_the_command_keeps_a_login_in_a_file(serve, tmp_path, url):
    listened, _, query = url.partition("|")
    url, path = serve(listened).url + query, tmp_path / "session"

    def run(*words, command="call"):
        done = tellask(command, url, *words, "--session", path)
        return done.returncode, done.stdout or done.stderr

    assert run("login", "ada") == (0, '{"$actor":2}\n')
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    session = path.read_text()
    assert run("whoami") == run("2.whoami") == (0, '"ada"\n')
    assert run("logout") == (0, "null\n") and path.read_text() == ""
    path.write_text(session)
    status, text = run("whoami")
    assert status == 1 and "not logged in" in text and path.read_text() == ""
    assert run("login", "bob", command="tell") == (0, "") and run("whoami") == (0, '"bob"\n')
    path.write_text("my notes\n")
    assert run("login", "ada")[0] == 1 and path.read_text() == "my notes\n"


def test_the_command_shows_an_id_only_to_the_origin_that_issued_it(serve, tmp_path):
    """Both listeners would take the id, so `whoami` tells whether it was sent."""
    one, other = serve("http://127.0.0.1:0/api", "http://localhost:0/api").urls
    path = tmp_path / "session"

    def run(url, *words):
        done = tellask("call", url, *words, "--session", path)
        return done.stdout + done.stderr

    run(one, "login", "ada")
    session, origin = path.read_text().split()
    assert origin == one.removesuffix("/api")
    assert "not logged in" in run(other, "whoami")
    assert "not logged in" in run(f"{other},{one}", "whoami")
    run(other, "login", "bob")
    assert run(one.replace("http", "ws") + "?encoding=json", "whoami") == '"ada"\n'
    assert run(other, "whoami") == '"bob"\n'
    assert run(other, "logout") == "null\n" and path.read_text() == f"{session} {origin}\n"

    path.write_text(session + "\n")
    told = run(one, "whoami")
    assert "not logged in" in told and f'write " {origin}"' in told and session not in told
    assert path.read_text() == session + "\n"
    run(one, "login", "eve")
    assert run(one, "whoami") == '"eve"\n' and session not in path.read_text()


def test_the_audit_passes_our_ids(web):
    done = tellask("audit", web.url, "--data", rpc("login", "ada"), "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["bits"]) == (0, "pass", 256), report
