"""WebSocket. The numbers are those of the Autobahn suite's groups; the cases are from RFC 6455."""

import json
import struct
import zlib

import msgpack
import wire
from web import BINARY, CLOSE, CONTINUATION, PING, PONG, TEXT, Raw, Socket, frame, rpc, upgrade

SUM = rpc("sum", 1, 2)
OFFER = "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits"


def echo(text):
    return b'{"jsonrpc":"2.0","id":1,"method":"echo","params":["' + text + b'"]}'


def fragments(opcode, pieces):
    last = len(pieces) - 1
    return [frame(CONTINUATION if i else opcode, p, i == last) for i, p in enumerate(pieces)]


def assert_closes(url, cases, code):
    """What was asked before the fault is answered, and nothing after it."""
    for sent in cases:
        with Socket(url) as link:
            link.send(frame(TEXT, SUM) + sent + frame(TEXT, SUM) + frame(PING))
            assert (link.result(), link.close_code()) == (3, code), sent


def test_handshakes(web):
    for connection in ["keep-alive, Upgrade", "KEEP-ALIVE,upgrade", "upgrade"]:
        with Socket(web.url, OFFER, connection=connection, first=frame(TEXT, SUM)) as link:
            assert (link.result(), link.headers["Sec-WebSocket-Extensions"]) == (3, None)
    for before, after, status in [
        (b"Version: 13", b"Version: 8", 426),
        (b"Key: dGhl", b"Key: ", 400),
        (b"Connection: Upgrade", b"Connection: close", 400),
        (b"GET", b"PUT", 400),
        (b"HTTP/1.1", b"HTTP/1.0", 400),
    ]:
        with Raw(web.url) as link:
            link.send(upgrade(web.url).replace(before, after))
            assert link.response()[0] == status


def test_1_and_9_messages_of_every_length_form(web):
    with Socket(web.url) as link:
        for size in [125, 126, 127, 128, 65535, 65536, 4 << 20]:
            text = b"*" * (size - len(echo(b"")))
            link.send(frame(TEXT) + frame(TEXT, echo(text)))
            assert link.result() == text.decode()
        for byte in frame(TEXT, echo(b"*" * 200)):
            link.send(bytes([byte]))
        assert link.result() == "*" * 200


def test_each_plain_message_is_one_message(web):
    with Socket(web.url) as link:
        link.send(frame(TEXT, b'{"jsonrpc":') + frame(TEXT, SUM) * 3000)
        assert [link.result() for _ in range(3001)] == ["tellask.format"] + [3] * 3000
    with Socket(web.url) as link:
        link.send(frame(BINARY, msgpack.packb([0, 1, "sum", [1, 2]]) * 2))
        assert [link.message(), link.message()] == [(BINARY, msgpack.packb([1, 1, None, 3]))] * 2
        link.send(frame(BINARY, b"\x93\x02"))
        opcode, payload = link.message()
        assert (opcode, payload[:2]) == (CLOSE, struct.pack(">H", 1007))


def test_the_native_dialect_takes_messages_as_bytes(web):
    with Socket(web.url) as link:
        assert link.ask("rpc.hello", {"tellask": 1})["tellask"] == 1
        sent = wire.frame(wire.METHOD, body=b"sum") + wire.call(0, b"[40,2]", 7)
        link.send(frame(BINARY, sent[:20]) + frame(BINARY, sent[20:]))
        opcode, payload = link.message()
        assert opcode == BINARY and payload.startswith(wire.frame(wire.REPLY, 0, 0, 7, b"42"))


def test_2_pings_and_pongs(web):
    payloads = [b"", b"hello", b"\x00\xff\xfe", b"\xfe" * 125, *(b"%d" % i for i in range(10))]
    with Socket(web.url) as link:
        link.send(frame(PONG, b"unasked") + b"".join(frame(PING, p) for p in payloads))
        assert [link.message() for _ in payloads] == [(PONG, p) for p in payloads]
    assert_closes(web.url, [frame(PING, b"x" * 126), frame(PONG, b"x" * 126)], 1002)


def test_3_and_4_reserved_bits_and_opcodes(web):
    bits = [frame(op, b"{}", reserved=r) for r in range(1, 8) for op in (TEXT, BINARY, PING, CLOSE)]
    opcodes = [frame(op, p) for op in (3, 4, 5, 6, 7, 11, 12, 13, 14, 15) for p in (b"", b"x")]
    others = [frame(TEXT, SUM, mask=b""), frame(TEXT, size=1 << 63)]
    assert_closes(web.url, bits + opcodes + others, 1002)
    assert_closes(web.url, [frame(TEXT, size=(64 << 20) + 1)], 1009)


def test_5_fragments(web):
    with Socket(web.url) as link:
        pieces = fragments(TEXT, [b"", SUM[:9], b"", SUM[9:], b""])
        link.send(frame(PING, b"p").join(pieces))
        assert [link.message() for _ in range(4)] == [(PONG, b"p")] * 4
        assert link.result() == 3
    begun = frame(TEXT, b"[", final=False)
    wrong = [frame(op, b"a", final=False) for op in (PING, PONG, CLOSE, CONTINUATION)]
    wrong += [frame(CONTINUATION, b"a"), begun + frame(TEXT, b"]"), begun + begun]
    assert_closes(web.url, wrong, 1002)


def test_6_utf8(web):
    edges = [0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFE, 0xFFFF, 0x10000, 0x10FFFF]
    text = "κόσμε" + "".join(map(chr, edges))
    sent = echo(text.encode())
    with Socket(web.url) as link:
        for step in (1, 2, 3, 1000):
            link.send(
                b"".join(fragments(TEXT, [sent[i:][:step] for i in range(0, len(sent), step)]))
            )
            assert link.result() == text
    bad = ["80", "bf", "c0af", "c1bf", "c220", "e080af", "e09fbf", "eda080", "edbfbf", "f08fbfbf"]
    bad += ["f4908080", "f7bfbfbf", "f888808080", "fc8480808080", "fe", "ff", "eda080edb080"]
    cut = ["c2", "e0a0", "f09080"]
    assert_closes(web.url, [frame(TEXT, echo(bytes.fromhex(b))) for b in bad + cut], 1007)
    assert_closes(web.url, [frame(TEXT, bytes.fromhex(b)) for b in cut], 1007)


def test_6_bad_text_fails_before_its_frame_ends(web):
    for sent in [
        frame(TEXT, b"\xce\xba\xf4\x90", size=20),
        frame(TEXT, b"\xf4", final=False) + frame(CONTINUATION, b"\x90", final=False),
    ]:
        with Socket(web.url) as link:
            link.send(sent)
            assert link.close_code() == 1007


def test_7_closing(web):
    def closing(code, reason=b""):
        return frame(CLOSE, struct.pack(">H", code) + reason)

    for code in [1000, 1001, 1002, 1003, 1007, 1008, 1009, 1010, 1011, 3000, 3999, 4000, 4999]:
        assert_closes(web.url, [closing(code), closing(code, b"*" * 123) + closing(1000)], code)
    unknown = [0, 999, 1004, 1005, 1006, 1015, 1016, 1100, 2000, 2999, 5000, 65535]
    assert_closes(web.url, [*map(closing, unknown), frame(CLOSE, b"a")], 1002)
    assert_closes(web.url, [closing(1000, b"*" * 124)], 1002)
    assert_closes(web.url, [closing(1000, b"\xed\xa0\x80")], 1007)
    assert_closes(web.url, [frame(CLOSE), frame(TEXT, SUM, final=False) + frame(CLOSE)], None)
    with Socket(web.url) as link:
        link.send(frame(TEXT, rpc("sleep", 10**8)) + closing(1000))
        assert link.close_code() == 1000


def deflate(data, flush=zlib.Z_SYNC_FLUSH):
    packer = zlib.compressobj(1, wbits=-15)
    packed = packer.compress(data) + packer.flush(flush)
    return packed[:-4] if flush == zlib.Z_SYNC_FLUSH else packed + b"\0"


def test_compression_is_held_to_the_limit(serve):
    url = serve("http://127.0.0.1:0/?compress=on").url
    with Socket(url, OFFER) as link:
        assert "client_no_context_takeover" in link.headers["Sec-WebSocket-Extensions"]
        for flush in (zlib.Z_SYNC_FLUSH, zlib.Z_FINISH):
            packed = deflate(echo(b"a" * 300_000), flush)
            link.send(frame(TEXT, packed[:7], False, 4) + frame(CONTINUATION, packed[7:]))
            payload = link.message()[1]
            assert link.reserved == 4 and len(payload) < 5000
            text = zlib.decompressobj(-15).decompress(payload + b"\0\0\xff\xff")
            assert json.loads(text)["result"] == "a" * 300_000
        assert link.ask("sum", 1, 2) == 3
    for packed, code in [
        (deflate(b" " * (65 << 20)), 1009),
        (deflate(b"\xff"), 1007),
        (b"\xff" * 9, 1007),
    ]:
        with Socket(url, OFFER) as link:
            link.send(frame(TEXT, packed, reserved=4))
            assert link.close_code() == code


def test_a_silent_connection_is_pinged(club):
    with Socket(club().url) as link:
        assert link.message() == (PING, b"")
