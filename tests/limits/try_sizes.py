"""The limits on one message and one head: at the limit, just over it, and at ten times it."""

import json
import time

import msgpack
import pytest
import web
import wire
from trial import GIB, KIB, MIB, Trial, padded, sending

ECHO = b"\x94\0\1\xa4echo\x91"
JSON_ECHO = b'{"jsonrpc":"2.0","id":1,"method":"echo","params":['


def msgpack_of(size):
    return padded(ECHO + b"\xdb" + (size - len(ECHO) - 5).to_bytes(4), size), size - len(ECHO) - 5


def json_of(size):
    return padded(JSON_ECHO + b'"', size, b'"]}'), size - len(JSON_ECHO) - 4


def outcome_of(line):
    answer = json.loads(line)
    return answer.get("result", str(answer.get("error")))


# Each of these echoes a string in a message of this size. It gives the answer, and the length sent.


def over_msgpack(trial, size):
    pieces, length = msgpack_of(size)
    with web.Raw(trial.tcp) as client, sending(client.link, pieces):
        _, _, error, result = next(msgpack.Unpacker(client.input.raw, max_buffer_size=GIB))
    return result or error[1], length


def over_json(trial, size):
    pieces, length = json_of(size)
    with web.Raw(trial.tcp) as client, sending(client.link, pieces):
        return outcome_of(client.input.readline()), length


def over_native(trial, size):
    length = size - wire.HEADER.size - 10
    first = wire.HEADER.pack(size, wire.CALL, wire.HAS_ID, 0, 0) + b"\1\0\0\0\x91\xdb"
    with wire.Native(trial.tcp, max_message_bytes=size) as client:
        client.define("echo")
        with sending(client.link, padded(first + length.to_bytes(4), size)):
            kind, _, body = client.answer()
    return body if kind == wire.REPLY else body[2], length


def over_post(trial, size):
    pieces, length = json_of(size)
    head = web.head(trial.http, "Content-Type: application/json", f"Content-Length: {size}")
    with web.Raw(trial.http) as client, sending(client.link, [head, *pieces]):
        status, _, body = client.response()
    return outcome_of(body) if status == 200 else body.decode(), length


def over_websocket(trial, size):
    pieces, length = json_of(size)
    head = web.frame(web.TEXT, mask=bytes(4), size=size)
    with web.Socket(trial.http) as client, sending(client.link, [head, *pieces]):
        opcode, payload = client.message()
    return outcome_of(payload) if opcode == web.TEXT else payload[2:].decode(), length


@pytest.mark.parametrize("over", [over_msgpack, over_json, over_native, over_post, over_websocket])
def test_a_message_of_64_mib(serve, over):
    with Trial(serve, 512 * MIB) as trial:
        for size in [64 * MIB + 1, 640 * MIB]:
            assert "(limit max_message_bytes)" in over(trial, size)[0][:1000]
        answer, length = over(trial, 64 * MIB)
        assert (len(answer), answer.count("x")) == (length, length)


@pytest.mark.parametrize("over", [over_msgpack, over_json, over_native, over_post, over_websocket])
def test_a_message_of_640_mib_with_the_limit_raised(serve, over):
    with Trial(serve, 4096 * MIB, "10G") as trial:
        answer, length = over(trial, 640 * MIB)
        assert (len(answer), answer.count("x")) == (length, length)


VALUE_BYTES = 16


def echo_zeros_as_msgpack(trial, count):
    first = ECHO + b"\xdd" + count.to_bytes(4)
    with web.Raw(trial.tcp) as client:
        with sending(client.link, padded(first, len(first) + count, filler=b"\0")):
            client.input.peek(1)
        client.link.shutdown(1)
        answer = client.input.read()
    return answer.endswith(b"\xdd" + count.to_bytes(4) + bytes(count)) or answer[:1000]


def test_a_message_that_decodes_to_512_mib(serve):
    """No message of 64 MiB decodes to ten times that, so the largest stands in for it."""
    most = 512 * MIB // VALUE_BYTES
    with Trial(serve, 768 * MIB) as trial:
        for count in [most + 1, 64 * MIB - 100]:
            assert b"(limit max_decoded_bytes)" in echo_zeros_as_msgpack(trial, count)
        assert echo_zeros_as_msgpack(trial, most - 100) is True


@pytest.mark.parametrize(
    ("item", "fits"),
    [(b"0,", False), (b"[],", False), (b"[0],", False), (b'{"":0},', False), (b"[[[[0]]]],", True)],
)
def test_the_densest_json_is_answered_if_it_fits_and_refused_by_name_if_not(serve, item, fits):
    count = (64 * MIB - 100) // len(item)
    value = b"[" + item * count + b"0]"
    with Trial(serve, 1536 * MIB) as trial, web.Raw(trial.tcp) as client:
        client.send(JSON_ECHO + value + b"]}")
        answer = client.input.readline()
        is_echoed, is_refused = value in answer, b"(limit max_decoded_bytes)" in answer[:1000]
        assert (is_echoed, is_refused) == (fits, not fits)


@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_nesting_of_1024(serve, opening):
    def nested(depth):
        return (opening * depth + "7" + ("]" if opening == "[" else "}") * depth).encode()

    def packed(depth):
        return (b"\x91" if opening == "[" else b"\x81\xa1a") * depth + b"\7"

    with Trial(serve, 64 * MIB) as trial:
        for depth in [1025, 10240, 1024]:
            text = web.post(trial.http, JSON_ECHO + nested(depth) + b"]}").data
            binary = {"Content-Type": "application/msgpack"}
            data = web.post(trial.http, ECHO + packed(depth), binary).data
            refusal = b"(limit max_depth)"
            assert (nested(depth) if depth == 1024 else refusal) in text
            assert (packed(depth) if depth == 1024 else refusal) in data


def test_a_head_of_64_kib(serve):
    with Trial(serve, 64 * MIB) as trial:
        body = web.rpc("sum", 1, 2)
        least = len(web.call(trial.http, body, "Padding: ")) - len(body)
        for size in [64 * KIB + 1, 640 * KIB, 64 * KIB]:
            request = web.call(trial.http, body, "Padding: " + "x" * (size - least))
            with web.Raw(trial.http) as client, sending(client.link, [request]):
                status, _, answer = client.response()
            if size == 64 * KIB:
                assert (status, outcome_of(answer)) == (200, 3)
            else:
                assert status == 431 and b"(limit max_head_bytes)" in answer


def test_a_head_in_10_seconds(serve):
    """The late one drips at a pace that would take 100 s."""
    with (
        Trial(serve, 64 * MIB) as trial,
        web.Raw(trial.http) as prompt,
        web.Raw(trial.http) as late,
    ):
        began = time.monotonic()
        request = web.call(trial.http, web.rpc("sum", 1, 2))
        for second in range(9):
            prompt.send(request[second : second + 1])
            late.send(request[second : second + 1])
            time.sleep(1)
        prompt.send(request[9:])
        assert outcome_of(prompt.response()[2]) == 3
        status, _, answer = late.response()
        assert status == 408 and b"(option request_ms)" in answer
        assert 9.9 < time.monotonic() - began < 11
