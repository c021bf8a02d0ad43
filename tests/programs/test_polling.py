"""Long polling, by hand."""

import contextlib
import json
import select

from test_http import eventually
from web import Raw, head, request, rpc


class Poller:
    def __init__(self, url):
        self.url = url
        self.link = request(url, headers={"Tellask-Link": "new"}).headers["Tellask-Link"]
        self.sent = self.received = 0

    def request(self, method, offset, body=None):
        headers = {"Tellask-Link": self.link, "Tellask-Offset": offset}
        return request(self.url, method, body, headers)

    def send(self, data):
        assert self.request("POST", self.sent, data).status == 204
        self.sent += len(data)

    def lines(self, count):
        data = b""
        while data.count(b"\n") < count:
            response = self.request("GET", self.received)
            assert response.status in (200, 204)
            self.received += len(response.data)
            data += response.data
        return [json.loads(line)["result"] for line in data.splitlines()]


def test_lengths_count_bytes_and_a_batch_may_be_split_anywhere(web):
    text = "👩‍👩‍👧 ü" * 2000
    message = json.dumps(json.loads(rpc("echo", text)), ensure_ascii=False).encode()
    poller = Poller(web.url)
    poller.send(message + message[:101])
    poller.send(message[101:])
    assert poller.lines(2) == [text, text]


def test_after_the_end_of_input_what_is_owed_still_comes(web):
    poller = Poller(web.url)
    poller.send(rpc("sleep", 50))
    assert poller.request("DELETE", 0).status == 204
    assert poller.lines(1) == [None]
    assert poller.request("GET", poller.received).status == 410


def test_a_poll_that_is_repeated_ends_the_link_and_runs_nothing_twice(web):
    poller, other = Poller(web.url), Poller(web.url)
    poller.send(rpc("add", 1, 1, ask_id=None))
    assert poller.request("POST", 0, rpc("add", 1, 1, ask_id=None)).status == 409
    assert poller.request("GET", 0).status == 410
    assert other.request("GET", "x").status == 400
    assert other.request("PUT", 0).status == 405
    with Raw(web.url) as link:
        link.send(head(web.url, f"Tellask-Link: {other.link}", "Content-Length: 262145"))
        assert link.response()[0] == 413
    other.send(rpc("total"))
    assert other.lines(1) == [2]
    other.link = "0" * 64
    assert other.request("GET", 0).status == 410


def test_polls_find_their_link_on_any_loop_and_silence_ends_it(club):
    url = club().url
    poller = Poller(url)
    poller.send(rpc("cart"))
    assert poller.lines(1) == [{"$actor": 2}]
    for _ in range(3):
        poller.send(rpc("2.actors"))
        assert poller.lines(1) == [1]
    assert poller.request("GET", poller.received).status == 204

    def actors():
        other = Poller(url)
        other.send(rpc("actors"))
        return other.lines(1)[0]

    eventually(lambda: actors() == 0)


def test_only_a_browsers_sixth_poll_is_answered_early(web):
    def wait_as(agent):
        lines = [f"Tellask-Link: {Poller(web.url).link}", "Tellask-Offset: 0"]
        raw = stack.enter_context(Raw(web.url))
        raw.get = head(web.url, *lines, f"User-Agent: {agent}", method="GET")
        raw.send(raw.get)
        return raw

    def answered():
        ready = select.select([raw.link for raw in polls], [], [], 60)[0]
        return [raw for raw in polls if raw.link in ready]

    with contextlib.ExitStack() as stack:
        others = ["a program"] * 6 + ["Mozilla/5.0 (another)"] * 5
        polls = [wait_as(agent) for agent in others + ["Mozilla/5.0"] * 6]
        [sixth] = answered()
        assert sixth in polls[len(others) :]
        for _ in range(3):
            assert sixth.response()[0] == 204
            sixth.send(sixth.get)
            assert answered() == [sixth]
