"""TELLASK_MEMORY, and the cloud demo under floods with a budget of 32 MiB."""

import contextlib
import json
import os
import ssl
import subprocess
import threading
import time

import flood
import msgpack
import pytest
import web
import wire
from conftest import BUILD, ROOT, wait_until

BUDGET_KIB = 32 * 1024
RELEASE_AT_REST_KIB = 8 * 1024
SLOWEST_ANSWER_S = 5
CLOUD = BUILD / "examples" / "cloud"

without_a_sanitizer = pytest.mark.skipif(
    b"san_init" in CLOUD.read_bytes(), reason="a sanitizer has memory of its own"
)


def with_budget(text):
    return os.environ | {"TELLASK_MEMORY": text}


@pytest.fixture
def start_cloud(serve, tmp_path):
    return lambda url, budget: serve(url, program=CLOUD, env=with_budget(budget), cwd=tmp_path)


def allowance(cloud):
    """An unoptimized program is larger, so it may grow by what is left to the release build."""
    if "CMAKE_BUILD_TYPE:STRING=Release" in (BUILD / "CMakeCache.txt").read_text():
        return BUDGET_KIB
    return cloud.status("VmHWM") + BUDGET_KIB - RELEASE_AT_REST_KIB


def largest_message(server):
    with wire.Native(server.url) as client:
        return client.terms["max_message_bytes"]


@pytest.mark.parametrize(("text", "mib"), [("32M", 2), ("2GiB", 128), ("16384k", 1), ("", 64)])
def test_the_environment_sets_the_budget(serve, text, mib):
    server = serve("tcp://127.0.0.1:0", env=with_budget(text))
    assert largest_message(server) == mib << 20
    assert server.log_without_slow_turns == ""


@pytest.mark.parametrize("text", ["32", "0", "lots", "32 M", "-32M", "1.5G", "1025G", "9" * 30])
def test_a_bad_budget_is_named_and_ignored(serve, text):
    server = serve("tcp://127.0.0.1:0", env=with_budget(text))
    assert largest_message(server) == 64 << 20
    assert f'TELLASK_MEMORY is ignored: "{text}" is not a size' in server.log


class Member(web.Socket):
    """As a page does it: one native WebSocket, logged in and watching."""

    def __init__(self, url):
        super().__init__(url)
        self.send(flood.binary(msgpack.packb([0, 0, "rpc.hello", [{"tellask": 1}]])))
        self.message()
        self.unread, self.received, self.views = b"", 0, 0
        for number, name in enumerate([b"login", b"watch", b"vote", b"retract"]):
            self.say(wire.frame(wire.METHOD, number=number, body=name))
        self.say(wire.call(0, msgpack.packb(["honest"]), 1))
        self.reply()
        self.say(wire.call(1, b"\x90", 2, wire.WANTS_ITEMS, target=2))

    def say(self, frames):
        self.send(flood.binary(frames))

    def next_frame(self):
        while len(self.unread) < max(int.from_bytes(self.unread[:4], "little"), 4):
            opcode, payload = self.message()
            assert opcode in (web.BINARY, web.PING), payload
            self.unread += payload
        size, kind, *_ = wire.HEADER.unpack_from(self.unread)
        body, self.unread = self.unread[wire.HEADER.size : size], self.unread[size:]
        self.received += size
        return kind, body

    def reply(self):
        while True:
            kind, body = self.next_frame()
            assert kind not in (wire.ERROR, wire.CLOSE), body
            if kind == wire.ITEM:
                self.views += 1
                self.say(wire.amount(wire.MORE, 2, wire.HEADER.size + len(body) + wire.CALL_CHARGE))
            if kind == wire.REPLY:
                self.say(wire.ack(self.received))
                return body

    def vote_and_retract(self):
        for method, votes_left in [(2, 29), (3, 30)]:
            self.say(wire.call(method, msgpack.packb(["actors"]), 1, target=2))
            assert msgpack.unpackb(self.reply())[-1] == votes_left


class Honest(threading.Thread):
    """A member who stays, and newcomers who fetch the page and call. None tries anything twice."""

    def __init__(self, page):
        super().__init__()
        self.page, self.member = page, Member(page + "api")
        self.html = web.request(page, "GET").data
        self.rounds, self.slowest, self.failure, self.stops = 0, 0, None, False

    def visit(self):
        self.member.vote_and_retract()
        assert web.request(self.page, "GET").data == self.html
        answer = json.loads(web.post(self.page + "api", web.rpc("rpc.describe")).data)
        assert answer["result"]["name"] == "cloud"

    def run(self):
        try:
            while not self.stops:
                began = time.monotonic()
                self.visit()
                self.slowest = max(self.slowest, time.monotonic() - began)
                self.rounds += 1
                time.sleep(0.01)
        except Exception as failure:
            self.failure = failure

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stops = True
        self.join()
        self.member.__exit__()

    def see_a_change(self):
        rounds, views = self.rounds, self.member.views
        wait_until(lambda: self.failure or (self.rounds > rounds + 1 and self.member.views > views))
        if self.failure:
            raise self.failure


@without_a_sanitizer
def test_the_cloud_keeps_to_its_budget_and_answers_under_floods(start_cloud):
    most_links = flood.allow_descriptors(19000) - 200
    cloud = start_cloud("http://127.0.0.1:0/?compress=on", "32M")
    page, most_kib = cloud.url.split("?")[0], allowance(cloud)
    with Honest(page) as honest, flood.Strangers(page, most_links, honest.see_a_change) as them:
        for attack in flood.FLOODS:
            attack(them)
            honest.see_a_change()
            them.leave()
            print(f"{attack.__name__}: {cloud.status('VmHWM')} KiB at most so far")
            assert cloud.status("VmHWM") <= most_kib, attack.__name__
    print(f"{honest.rounds} honest rounds, the slowest in {honest.slowest:.3f} s")
    assert honest.slowest < SLOWEST_ANSWER_S
    assert "(limit max_buffer_bytes)" in cloud.log


@without_a_sanitizer
def test_so_it_does_under_tls(start_cloud, tmp_path):
    subprocess.run([ROOT / "tests" / "certificates.sh", tmp_path], check=True)
    most_links = flood.allow_descriptors(4000) - 200
    keys = f"cert={tmp_path}/server.pem&key={tmp_path}/server.key"
    cloud = start_cloud(f"https://127.0.0.1:0/?{keys}", "32M")
    page, most_kib = cloud.url.split("?")[0], allowance(cloud)
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    hello = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        trust.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="localhost").do_handshake()
    half_a_handshake = hello.read()

    def shake_hands(link):
        return trust.wrap_socket(link, server_hostname="localhost")

    def assert_answers(link):
        link.sendall(web.head(page, method="HEAD"))
        assert link.recv(1 << 16).startswith(b"HTTP/1.1 200")

    with flood.Strangers(page, most_links, None) as them, shake_hands(wire.connect(page)) as honest:
        for number in range(min(500, most_links // 2)):
            them.open(half_a_handshake)
            with wire.connect(page) as link:
                them.links.append(shake_hands(link))
            if number % 10 == 0:
                assert_answers(honest)
    print(f"{cloud.status('VmHWM')} KiB at most")
    assert cloud.status("VmHWM") <= most_kib


def test_each_kind_of_holder_can_be_ended(start_cloud):
    """Small enough for a sanitizer, which sees whether ending them leaves anything behind."""
    cloud = start_cloud("http://127.0.0.1:0/?compress=on", "8M")
    page = cloud.url.split("?")[0]
    with flood.Strangers(page, 60, lambda: None) as them:
        for attack in [
            flood.unanswered_asks,
            flood.half_sent_messages,
            flood.half_sent_compressed_messages,
            flood.half_sent_polls,
            flood.unread_pages,
            flood.unread_pongs,
            flood.unread_plain_streams,
        ]:
            attack(them)
        assert web.ask(page + "api", "login", "honest") == {"$actor": 2}
    assert "buffers are over 1 MiB (limit max_buffer_bytes)" in cloud.log
