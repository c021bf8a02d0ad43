"""HTTP itself, calls by POST, and plain handlers."""

import contextlib
import gzip
import http.client
import json
import socket
import time
import zlib
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import msgpack
import pytest
from web import JSON, Raw, ask, call, head, post, request, rpc

SUM = rpc("sum", 1, 2)
THREE = b'{"jsonrpc":"2.0","id":1,"result":3}\n'
LINES = {"Accept": "application/x-ndjson"}
TYPE = "Content-Type: application/json"
CHUNKED = "Transfer-Encoding: chunked"


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_both_dialects_by_content_type(web):
    response = post(web.url + "?x=1", SUM, {"Content-Type": "Application/JSON; charset=utf-8"})
    assert (response.status, response.data) == (200, THREE)
    assert response.headers["Content-Type"] == "application/json"
    assert "Set-Cookie" not in response.headers
    assert abs(parsedate_to_datetime(response.headers["Date"]).timestamp() - time.time()) < 60
    packed = {"Content-Type": "application/msgpack"}
    response = post(web.url + "/", msgpack.packb([0, 5, "sum", [1, 2]]), packed)
    assert msgpack.unpackb(response.data) == [1, 5, None, 3]
    assert post(web.url, b"\xc1", packed).status == 400
    assert post(web.url, SUM, {"Content-Type": "text/plain"}).status == 415
    assert post(web.url + "x", SUM).status == post(web.url + "/x", SUM).status == 404
    assert request(web.url, "GET").status == 405


def test_notifications_batches_and_errors(web):
    tell = rpc("add", 1, 2, ask_id=None)
    for body in [tell, b"[%s,%s]" % (tell, tell), rpc("absent", ask_id=None)]:
        response = post(web.url, body)
        assert (response.status, response.data) == (204, b"")
        assert "Content-Length" not in response.headers
    batch = b"\xef\xbb\xbf [%s,%s,1]" % (rpc("sleep", 20, ask_id="a"), rpc("total", ask_id=0))
    answers = {answer["id"]: answer for answer in json.loads(post(web.url, batch).data)}
    assert (answers[0]["result"], answers["a"]["result"]) == (9, None)
    assert answers[None]["error"]["code"] == -32600
    for body in [b"", b" ", b'{"jsonrpc":', b"hello", SUM + SUM]:
        assert json.loads(post(web.url, body).data)["error"]["code"] == -32700


def test_pipelined_requests_are_answered_in_order_however_they_are_split(web):
    requests = call(web.url, rpc("sleep", 30)) + b"\r\n" + call(web.url, SUM) * 300
    with Raw(web.url) as link:
        link.send(requests)
        assert b"null" in link.response()[2]
        assert [link.response()[2] for _ in range(300)] == [THREE] * 300
        for byte in call(web.url, SUM):
            link.send(bytes([byte]))
        assert link.response()[2] == THREE
        link.send(call(web.url, rpc("sleep", 30)) + call(web.url, SUM))
        link.link.shutdown(socket.SHUT_WR)
        assert [link.response()[0], link.response()[2], link.has_ended()] == [200, THREE, True]


def test_keep_alive_follows_the_version(web):
    with Raw(web.url) as link:
        link.send(call(web.url, SUM, "Connection: Keep-Alive", version="1.0"))
        assert link.response()[1]["Connection"] == "keep-alive"
        link.send(call(web.url, SUM, version="1.0").replace(b"Host: localhost\r\n", b""))
        assert (link.response()[2], link.has_ended()) == (THREE, True)
    with Raw(web.url) as link:
        link.send(call(web.url, SUM, "Connection: close") + call(web.url, rpc("add", 1, 1)))
        assert (link.response()[2], link.has_ended()) == (THREE, True)
    with Raw(web.url) as link:
        link.send(call(web.url, rpc("count", 10**5), "Accept: application/x-ndjson", version="1.0"))
        assert "Transfer-Encoding" not in link.response()[1]
        assert link.input.read().split() == [b"%d" % n for n in range(10**5)]
    assert ask(web.url, "total") == 0


def test_chunked_bodies_and_100_continue(web):
    with Raw(web.url) as link:
        link.send(head(web.url, TYPE, CHUNKED, "Expect: 100-Continue", "Upgrade: h2c"))
        assert link.response()[0] == 100
        link.send(b"5;a=b\r\n%s\r\n%X\r\n%s\r\n" % (SUM[:5], len(SUM) - 5, SUM[5:]))
        link.send(b"0\r\nTrailer: x\r\n\r\n" + call(web.url, SUM))
        assert [link.response()[2], link.response()[2]] == [THREE, THREE]
        link.send(head(web.url, TYPE, "Content-Length: 999999999", "Expect: 100-continue"))
        assert link.response()[0] == 413


def test_a_large_message_goes_both_ways(web):
    text = "é" * 5_000_000
    assert ask(web.url, "echo", text) == text


URL = "http://localhost/api"
BAD = {
    "two lengths": (head(URL, TYPE, "Content-Length: 2", "Content-Length: 3") + b"[1]", 400),
    "length and chunks": (head(URL, TYPE, "Content-Length: 5", CHUNKED) + b"0\r\n\r\n", 400),
    "chunks and length": (head(URL, TYPE, CHUNKED, "Content-Length: 5") + b"0\r\n\r\n", 400),
    "chunks twice": (head(URL, TYPE, CHUNKED, CHUNKED) + b"0\r\n\r\n", 400),
    "chunks in 1.0": (head(URL, TYPE, CHUNKED, version="1.0") + b"0\r\n\r\n", 400),
    "another coding": (head(URL, TYPE, "Transfer-Encoding: gzip, chunked"), 501),
    "signed length": (head(URL, TYPE, "Content-Length: +2") + b"[]", 400),
    "endless length": (head(URL, TYPE, "Content-Length: " + "9" * 30), 400),
    "space before colon": (head(URL, TYPE, "Content-Length : 2") + b"[]", 400),
    "folded": (head(URL, TYPE, "A: b", " c"), 400),
    "bare line feeds": (head(URL, TYPE).replace(b"\r", b""), 400),
    "one bare line feed": (head(URL, TYPE, "A: b\nContent-Length: 2") + b"[]", 400),
    "bare return": (head(URL, TYPE, "A: b\rC: d"), 400),
    "nul": (head(URL, TYPE, "A: b\0"), 400),
    "bad chunk": (head(URL, TYPE, CHUNKED) + b"zz\r\n", 400),
    "chunk overruns": (head(URL, TYPE, CHUNKED) + b"1\r\n[]\r\n0\r\n\r\n", 400),
    "endless trailers": (head(URL, TYPE, CHUNKED) + b"0\r\n" + b"A: b\r\n" * 40000, 431),
    "two hosts": (head(URL, TYPE, "Host: localhost"), 400),
    "no host": (b"POST /api HTTP/1.1\r\nConnection: close\r\n\r\n", 400),
    "long head": (head(URL, "A: " + "b" * 70000), 431),
    "many fields": (head(URL, *["A: b"] * 20000), 431),
    "long target": (head(URL + "x" * 70000), 414),
    "version": (head(URL, version="2.0"), 505),
    "expectation": (call(URL, SUM, "Expect: nothing"), 417),
    "zipped": (call(URL, gzip.compress(SUM), "Content-Encoding: gzip"), 415),
    "not http": (b"\x16\x03\x01\x02\x00", 400),
}


def test_a_bad_request_gets_its_status_and_ends_its_connection_alone(web):
    with Raw(web.url) as other:
        for name, (sent, status) in BAD.items():
            with Raw(web.url) as link:
                link.send(sent + call(web.url, rpc("add", 1, 1)))
                got, _, text = link.response()
                assert (name, got, link.has_ended()) == (name, status, True), text
            other.send(call(web.url, SUM))
            assert other.response()[2] == THREE
    with Raw(web.url) as link:
        link.send(call(web.url, rpc("add", 1, 1) + b"  ")[:-1])
        link.link.shutdown(socket.SHUT_WR)
        assert link.response()[0] == 400
    assert ask(web.url, "total") == 0


def test_slow_clients_time_out_while_others_are_served(club):
    url = club().url
    with Raw(url) as in_head, Raw(url) as in_body, Raw(url) as silent:
        in_head.send(b"POST /club HTTP/1.1\r\nA: ")
        in_body.send(head(url, TYPE, "Content-Length: 1000"))
        for _ in range(6):
            in_head.send(b"b")
            in_body.send(b" ")
            assert ask(url, "who") == ""
            time.sleep(0.22)
        assert (in_head.response()[0], in_body.response()[0], silent.has_ended()) == (
            408,
            408,
            True,
        )


def test_a_stream_comes_an_item_a_line(web):
    response = post(web.url, rpc("count", 200_000), LINES)
    assert response.headers["Content-Type"] == "application/x-ndjson"
    assert response.data == b"".join(b"%d\n" % n for n in range(200_000))
    assert (post(web.url, rpc("count", 0), LINES).data, ask(web.url, "count", 2)) == (b"", [0, 1])
    assert post(web.url, SUM, LINES).data == THREE
    assert json.loads(post(web.url, rpc("count", "x"), LINES).data)["error"]["code"] == -32602


def test_an_endless_stream_holds_neither_memory_nor_the_loop(web):
    with Raw(web.url) as stalled, Raw(web.url) as quick:
        for link in (stalled, quick):
            link.send(call(web.url, rpc("count", 10**15), "Accept: application/x-ndjson"))
            assert link.response()[0] == 200
        quick.input.read(1 << 20)
        before = web.status("VmRSS")
        for _ in range(8):
            quick.input.read(1 << 20)
            assert ask(web.url, "sum", 1, 2) == 3
        assert web.status("VmRSS") - before < 30_000


def test_hanging_up_cancels_a_stream_and_a_failure_breaks_it_off(club):
    url = club().url
    with Raw(url) as link:
        link.send(call(url, rpc("ticks", -1), "Accept: application/x-ndjson") + b"\r\n")
        assert link.response()[0] == 200
        assert link.input.readline() and link.input.readline() == b"1\n"
        assert ask(url, "tickers") == 1
    eventually(lambda: ask(url, "tickers") == 0)
    with Raw(url) as link:
        link.send(call(url, rpc("ticks", 2), "Accept: application/x-ndjson"))
        link.response()
        rest = link.input.read()
        assert b"2\n" in rest and rest.endswith(b'{"name":"club.tired"}}}\n\r\n')


def test_compression_is_off_by_default_and_held_to_the_limit(serve):
    server = serve("http://127.0.0.1:0/", "http://127.0.0.1:0/?compress=on")
    plain, zipping = server.urls
    body = rpc("echo", "a" * 300_000)
    assert "Content-Encoding" not in post(plain, body, {"Accept-Encoding": "gzip"}).headers
    assert "Content-Encoding" not in post(zipping, body, {"Accept-Encoding": "gzip;q=0"}).headers
    for coding, compress in [("gzip", gzip.compress), ("deflate", zlib.compress)]:
        response = post(
            zipping, compress(body), {"Content-Encoding": coding, "Accept-Encoding": "br, gzip"}
        )
        assert len(response.data) < 5000
        assert json.loads(gzip.decompress(response.data))["result"] == "a" * 300_000
    for data, status in [
        (gzip.compress(b" " * (65 << 20), 1), 413),
        (gzip.compress(body)[:-9], 400),
        (gzip.compress(body) + b"x", 400),
        (body, 400),
    ]:
        assert post(zipping, data, {"Content-Encoding": "gzip"}).status == status


def test_a_plain_handler_shares_the_port(club):
    site = club().url.replace("/club", "/site")
    response = request(site + "/a%20b?x=1", "PUT", b"\0\xff", {"X-Thing": "caf\xe9"})
    seen = json.loads(response.data)
    assert (response.status, response.headers["Content-Type"]) == (201, "application/json")
    assert (seen["method"], seen["path"], seen["query"]) == ("PUT", "/site/a%20b", "x=1")
    assert seen["body"] == "AP8=" and {"name": "x-thing", "value": "caf?"} in seen["headers"]
    assert request(site + "x", "GET").status == 404
    assert request(site + "/later", "GET").data == b"at last, "
    assert len(request(site + "/large", "GET").data) == 8_000_000
    failed = request(site + "/fail", "GET")
    assert (failed.status, failed.data) == (500, b"site.broken: <b>oops</b>\n")
    assert failed.headers["Content-Type"].startswith("text/plain")
    with Raw(site) as link:
        link.send(head(site + "/later", method="HEAD") + head(site + "/empty", method="GET"))
        assert link.input.readline().startswith(b"HTTP/1.1 200")
        assert b"Content-Length: 9\r\n" in list(iter(link.input.readline, b"\r\n"))
        assert link.response()[::2] == (200, b"")


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [("A", b"b", 200), ("A", b"b\r\nC: d", 500), ("A b", b"", 500), ("Content-Length", b"9", 500)],
)
def test_a_handlers_header_stays_one_header(club, name, value, status):
    url = club().url.replace("/club", "/site/header")
    response = request(url, "POST", value, JSON | {"X-Name": name})
    assert (response.status, response.headers["C"]) == (status, None)
    assert response.headers["A"] == ("b" if status == 200 else None)


def test_a_closing_server_answers_what_is_under_way(web):
    with Raw(web.url) as busy, Raw(web.url) as idle:
        busy.send(call(web.url, rpc("sleep", 300)))
        idle.send(call(web.url, SUM))
        idle.response()
        web.process.terminate()
        assert idle.has_ended()
        assert (busy.response()[0], busy.has_ended(), web.process.wait(20)) == (200, True, 0)


def test_a_listener_offers_the_client_without_its_token(serve, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    for path in ("/api", ""):
        url = serve(f"http://127.0.0.1:0{path}?token_file={tmp_path}/token").url
        with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as link:

            def get(name, headers, link=link, path=path):
                link.request("GET", path + name, headers=headers)
                response = link.getresponse()
                return response.status, response.headers, response.read()

            status, headers, script = get("/tellask.js", {})
            assert (status, headers.get_content_type()) == (200, "text/javascript")
            assert b"var tellask=" in script[:40]
            assert gzip.decompress(get("/tellask.js", {"Accept-Encoding": "gzip"})[2]) == script
            assert get("/tellask.js", {"If-None-Match": headers["ETag"]})[::2] == (304, b"")
            assert get("/tellask.js/more", {})[0] == 404


def test_a_handlers_body_in_pieces(club):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(club().url).netloc)) as link:

        def get(query, method="GET"):
            link.request(method, "/site/pieces?" + query)
            response = link.getresponse()
            return response.status, response.headers["Content-Length"], response.read()

        assert get("") == (200, None, b"0@0;1@4;2@8;")
        assert get("12", "HEAD") == (200, "12", b"")
        assert get("12") == (200, "12", b"0@0;1@4;2@8;")
        assert get("3")[0] == 500
        for query in ("fail", "13", "11"):
            with pytest.raises(http.client.IncompleteRead):
                get(query)
            link.close()
