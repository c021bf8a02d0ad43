"""The native dialect, from a client that knows only its specification."""

import contextlib
import socket
import struct

import pytest
import wire
from msgpack import ExtType, packb
from wire import ACK, CLOSE, CREDIT, ERROR, REFUSAL, REPLY, Native, Plain, call, frame

SUM, ECHO, ADD, SLEEP, ABSENT = range(5)


@pytest.fixture
def client(playground):
    with Native(playground.url) as link:
        link.define("sum", "echo", "add", "sleep", "absent")
        yield link
    with Plain(playground.url) as bystander:
        assert bystander.ask("sum", 1, 2) == 3


def test_the_example_in_the_specification(playground):
    with Native(playground.url) as link:
        link.send(bytes.fromhex("0f000000 05 00 0100 00000000 73756d"))
        link.send(bytes.fromhex("13000000 01 01 0100 00000000 07000000 922802"))
        assert link.input.read(13) == bytes.fromhex("0d000000 02 08 0000 07000000 2a")
        assert link.next_frame() == (ACK, 1, struct.pack("<Q", 34))


def test_hello_is_a_plain_call_anywhere_but_first(playground):
    with Plain(playground.url) as link:
        assert link.ask("total") == 0
        assert "no method" in link.ask("rpc.hello", {"tellask": 1})[1]
    with Native(playground.url, tellask=9, later="ignored") as link:
        assert link.terms["target_credit_bytes"] == 256 * 1024


def test_errors_and_refusals(client):
    client.send(call(ABSENT, packb([]), 1), call(SUM, packb([1, 2]), 2, target=5))
    client.send(call(ADD, packb([1])), call(SUM, b"\x92\1", 3), call(SUM, packb([1, 2]), 4))
    no_method = [-9, "tellask.no_method", 'playground has no method "absent"']
    assert client.answer() == (ERROR, 1, no_method)
    assert client.answer()[2][1] == "tellask.no_actor"
    assert client.answer()[::2] == (
        REFUSAL,
        [-8, "tellask.type", "playground.add: argument 2 (b) is missing"],
    )
    assert client.answer()[2][1] == "tellask.format"
    assert client.answer() == (REPLY, 4, 3)


def test_shapes_marks_and_the_optional_header(client):
    client.send(frame(wire.SHAPE, body=packb(["x", "y"])))
    padded = ExtType(84, bytes(8) + b"own")
    client.send(call(ECHO, packb([[wire.mark(0), 1, padded]]), 1, wire.HAS_MARKS))
    assert client.answer() == (REPLY, 1, {"x": 1, "y": padded})

    extras = struct.pack("<4I", 60_000, 2, 11, 13)
    client.send(call(SUM, extras + packb([1, 2]), 2, wire.HAS_DEADLINE | wire.HAS_HANDLES))
    assert client.answer() == (REPLY, 2, 3)
    assert [client.answer() for _ in range(2)] == [(wire.RELEASE, 11, 1), (wire.RELEASE, 13, 1)]
    client.send(call(ECHO, packb([[wire.mark(1)]]), 3, wire.HAS_MARKS))
    assert "unknown shape" in client.answer()[2][2]


def test_credit_comes_back_as_calls_run(client):
    tell = call(ADD, packb([1, 0]))
    cost = len(tell) + wire.CALL_CHARGE
    credit = client.terms["target_credit_bytes"]
    for _ in range(20):
        count = -(-credit // cost)
        client.send(tell * count)
        credit -= count * cost
        while credit <= 0:
            kind, subject, body = client.next_frame()
            assert kind in (ACK, CREDIT)
            credit += struct.unpack("<I", body)[0] if (kind, subject) == (CREDIT, 0) else 0
        assert credit <= client.terms["target_credit_bytes"]


def test_a_peer_that_never_acknowledges_runs_out_of_credit_and_is_closed(playground, client):
    before = playground.status("RssAnon")
    with contextlib.suppress(ConnectionError):
        client.send(call(ECHO, packb([b"x" * 1000]), 1) * 6000)
    answers = list(iter(client.answer, None))
    assert 4000 < len(answers) < 4300
    assert answers[-1][0] == CLOSE
    assert "without credit" in answers[-1][2][2]
    assert playground.status("RssAnon") - before < 40_000


def test_calls_wait_for_acknowledgement_and_one_past_its_deadline_does_not_run(playground, client):
    client.send(call(ECHO, packb([b"x" * 5_000_000]), 1))
    assert client.answer()[:2] == (REPLY, 1)
    client.send(call(ADD, struct.pack("<I", 1) + packb([5, 5]), 2, wire.HAS_DEADLINE))
    client.send(call(ADD, packb([1, 1]), 3), wire.ack(0, wire.WANTS_ACK))
    with Plain(playground.url) as other:
        other.ask("sleep", 20)
        assert other.ask("total") == 0
        client.send(wire.ack(client.received))
        assert client.answer()[2][1] == "tellask.deadline"
        assert client.answer() == (REPLY, 3, None)
        assert other.ask("total") == 2


def test_replies_are_held_to_the_limit_that_the_client_gave(playground):
    with Native(playground.url, max_message_bytes=2000) as link:
        link.define("echo")
        link.send(call(0, packb([b"x" * 2000]), 1))
        assert "over 2000 bytes (limit max_message_bytes)" in link.answer()[2][2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (frame(99), "unknown kind 99"),
        (frame(wire.CALL, 128), "unknown flag"),
        (frame(wire.CALL, wire.HAS_ID), "shorter than its header"),
        (b"\3\0\0\0\1", "less than its header"),
        (b"\xff\xff\xff\xff\1", "(limit max_message_bytes)"),
        (call(77, b"\x90"), "method 77, which is undefined"),
        (frame(wire.METHOD, number=4096, body=b"m"), "a number is below 4096"),
        (frame(wire.SHAPE, number=1, body=b"\x90"), "shape 1 was defined before shape 0"),
        (frame(REPLY, subject=3, body=b"\1"), "not in flight"),
        (wire.ack(1000), "more than was sent"),
    ],
    ids=range(10),
)
def test_breaking_the_protocol_closes_the_channel_with_the_reason(client, data, message):
    client.send(data)
    kind, _, error = client.answer()
    assert kind == CLOSE
    assert message in error[2]
    assert client.answer() is None


def test_replies_owed_follow_our_close(client):
    client.send(call(SLEEP, packb([80]), 1), frame(CLOSE))
    client.link.shutdown(socket.SHUT_WR)
    assert [client.answer(), client.answer()] == [(REPLY, 1, None), None]
