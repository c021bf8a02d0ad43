"""The C client over POST and JSON-RPC, against servers and proxies that answer badly or late."""

import http.server
import json
import socket
import threading

import msgpack
import pytest


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers `bad` as the server's `bad` says, holds `hang`, and gives 7 for any other ask."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        kind = self.headers["Content-Type"]
        if kind == "application/json":
            call = json.loads(body)
            method, answer = call.get("method"), json.dumps({"id": call.get("id"), "result": 7})
        else:
            call = msgpack.unpackb(body)
            method, answer = call[-2], msgpack.packb([1, call[1], None, 7])
        if method != "rpc.session":
            self.server.seen.append(method)
        if method == "hang":
            self.close_connection = self.rfile.read(1) == b""
        elif method == "bad":
            status, bad_kind, text = self.server.bad
            self.respond(status, bad_kind or kind, body if text == "echo" else text)
        else:
            self.respond(200, kind, answer)

    def respond(self, status, kind, body):
        body = body.encode() if isinstance(body, str) else body
        head = f"HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write(head.encode() + body)


@pytest.fixture(params=["json", "msgpack"])
def foreign(request):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        server.url = f"http://127.0.0.1:{server.server_port}/?transport=post"
        server.url += f"&encoding={request.param}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


BAD = [
    (429, "application/json", '{"message":"slow down"}', "not_sent", "slow down"),
    (429, "application/json", '{"error":"slow down"}', "not_sent", "slow down"),
    (429, "text/html", "<h1>slow down</h1>", "not_sent", ""),
    (200, None, "", "lost", "no result came"),
    (204, None, "", "lost", "no result came"),
    (200, "text/html", "<h1>Sign in</h1>", "lost", ""),
    (200, None, "echo", "lost", ""),
    (200, "application/json", "[]", "lost", ""),
    (200, "application/json", "[1,{}]", "lost", ""),
    (200, "application/json", '{"id":"other","result":1}', "lost", ""),
    (200, None, msgpack.packb([1, 999, None, 1]) + msgpack.packb([0, 1, "x", []]), "lost", ""),
    (500, "application/problem+json", '{"title":"oops"}', "lost", "oops"),
]


def test_a_response_without_the_answer_fails_that_ask_alone_with_the_status(foreign, drive):
    client = drive(foreign.url)
    for status, kind, body, name, words in BAD:
        foreign.bad = status, kind, body
        client.start("bad", timeout_ms=20_000)
        client.start("good")
        error = client.wait()
        assert error.startswith(f"tellask.{name}: ") and f"answered {status}" in error, body
        assert words in error
        assert client.wait() == 7
    assert foreign.seen == ["bad", "good"] * len(BAD)


def test_after_a_bad_gateway_the_client_connects_again(foreign, drive):
    foreign.bad = 502, "text/html", "<h1>Bad Gateway</h1>"
    client = drive(foreign.url)
    assert "answered 502" in client.ask("bad")
    assert client.ask("good") == 7
    assert foreign.seen == ["bad", "good"]


def test_a_flush_reports_a_tell_that_was_turned_away(foreign, drive):
    foreign.bad = 429, "application/json", '{"message":"slow down"}'
    client = drive(foreign.url)
    error = client.tell("bad")
    assert error.startswith("tellask.not_sent: ") and "answered 429" in error
    assert client.tell("good") == 0
    assert foreign.seen == ["bad", "good"]


def test_an_ask_past_its_deadline_holds_up_no_later_call(foreign, drive):
    client = drive(foreign.url)
    assert client.ask("good") == 7
    client.start("hang", timeout_ms=2000)
    client.start("expires_in_the_queue", timeout_ms=200)
    client.start("good", timeout_ms=20_000)
    assert client.wait().startswith("tellask.deadline: ")
    assert client.wait().startswith("tellask.deadline: ")
    assert client.wait() == 7
    assert foreign.seen == ["good", "hang", "good"]


@pytest.mark.parametrize("answer", ['{"message":"slow down"}', '{"id":ID}', "[]", "[7]"])
def test_on_a_socket_a_stray_answer_ends_the_ask_and_is_not_answered(drive, answer):
    with socket.create_server(("127.0.0.1", 0)) as acceptor:
        client = drive(f"tcp://127.0.0.1:{acceptor.getsockname()[1]}?dialect=plain&encoding=json")
        client.start("any", timeout_ms=20_000)
        client.send("wait")
        with acceptor.accept()[0] as link, link.makefile("rw") as lines:
            ask_id = json.loads(lines.readline())["id"]
            print(answer.replace("ID", str(ask_id)), file=lines, flush=True)
            assert "expected a JSON-RPC response" in client.outcome()
            client.process.stdin.close()
            client.process.stdin = None
            assert lines.read() == ""
