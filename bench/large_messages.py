"""Messages of max_message_bytes: the longest time that each holds a loop, and its peak memory.

large_messages.py [WORD...]    runs only the rows whose names have all of these words
"""

import json
import socket
import struct
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from harness import BIN, Command, NoFigure, print_table, read_figures, running, verdict

MIB = 1 << 20
LARGEST = 64 * MIB - 200  # for a value, in a message of max_message_bytes
LARGEST_ON_LOOP = 2 * MIB - 200
room = LARGEST
MOST_DECODED = 512 * MIB
MOST_VALUES = MOST_DECODED // 16 - 100  # dynamic values that fit into that
MOST_HOLD = 0.25
PROGRAM = BIN / "codec-large"

# Values. Each function gives the bytes of one, and the number that its method answers with.

Value = tuple[bytes, int]


def packed_list(item: bytes, most: int = LARGEST, head: bytes = b"\xdd") -> Value:
    count = min(room // len(item), most)
    return head + count.to_bytes(4) + item * count, count


def text_list(item: bytes, most: int = LARGEST, brackets: bytes = b"[]") -> Value:
    count = min(room // (len(item) + 1), most)
    return brackets[:1] + (item + b",") * (count - 1) + item + brackets[1:], count


def numbered(before: bytes, after: bytes, alphabet: bytes, width: int) -> tuple[bytearray, int]:
    """As many different items as fit. Each has a number, written in this alphabet, in it."""
    size = len(before) + width + len(after)
    count = min(room // size, len(alphabet) ** width)
    items = bytearray(before + bytes(width) + after) * count
    for place in range(width):
        run = min(len(alphabet) ** place, count)
        cycle = b"".join(bytes([digit]) * run for digit in alphabet[: count // run + 1])
        items[len(before) + place :: size] = (cycle * (count // len(cycle) + 1))[:count]
    return items, count


LETTERS = bytes(range(ord("0"), ord("\\"))) + bytes(range(ord("]"), ord("~")))


def packed_numbered(head: bytes, before: bytes, after: bytes, repeats: bool = False) -> Value:
    items, count = numbered(before, after, LETTERS, 4)
    if repeats:
        items[-len(items) // count :] = items[: len(items) // count]
    return head + count.to_bytes(4) + items, count


def text_keys(last: bytes = b"0") -> Value:
    items, count = numbered(b'"', b'":0,', LETTERS, 4)
    return b"{" + items + b'"":' + last + b"}", count + 1


def text_numbers() -> Value:
    items, count = numbered(b"1", b",", b"0123456789", 7)
    return b"[" + items[:-1] + b"]", count


def string(head: bytes, piece: bytes, tail: bytes, size: int) -> Value:
    count = room // len(piece)
    head += b"" if tail else (count * len(piece)).to_bytes(4)
    return head + piece * count + tail, count * size


def packed_graph(defined: bytes, most: int) -> Value:
    """Each value is defined, and then referred to. The envelope has the list of arguments too."""
    items, count = numbered(b"\x92\xc7\0\x54" + defined + b"\xd6\x54\0", b"", bytes(range(256)), 3)
    size = len(items) // count
    items[size - 3 :: size], items[size - 1 :: size] = (
        items[size - 1 :: size],
        items[size - 3 :: size],
    )
    count = min(count, most)
    return b"\xdd" + (2 * count).to_bytes(4) + items[: count * size], 2 * count


def text_graph(defined: bytes) -> Value:
    """One value, and many references to it, as the first argument."""
    references, count = text_list(b'{"$ref":"$[0][0]"}', 1_000_000)
    return b"[" + defined + b"," + references[1:], count + 1


@dataclass(frozen=True)
class Kind:
    name: str
    method: str
    packed: Callable[[], Value] | None
    text: Callable[[], Value] | None
    refusal: bytes = b""  # what the error says, if there is to be one
    is_graph: bool = False


LIMIT = b"max_decoded_bytes"
ZEROS = Kind(
    "tiny integers",
    "any",
    lambda: packed_list(b"\0", MOST_VALUES),
    lambda: text_list(b"0", MOST_VALUES // 2 - 100_000),
)
KEYS = Kind("many keys", "map", lambda: packed_numbered(b"\xdf", b"\xa4", b"\0"), text_keys)
TEXT = Kind(
    "escapes, UTF-8",
    "text",
    lambda: string(b"\xdb", "é".encode(), b"", 2),
    lambda: string(b'"', b"\\n", b'"', 1),
)
ECHOED = [
    ZEROS,
    Kind(
        "typed integers",
        "ints",
        lambda: packed_list(b"\0", MOST_DECODED // 8 - 1000),
        lambda: text_list(b"0"),
    ),
    Kind(
        "doubles",
        "doubles",
        lambda: packed_list(b"\xcb" + struct.pack(">d", 0.1)),
        lambda: text_list(b"0.1"),
    ),
    Kind("a set", "set", lambda: packed_numbered(b"\xdd", b"\xce", b""), text_numbers),
    KEYS,
    TEXT,
    Kind(
        "bytes, base64",
        "blob",
        lambda: string(b"\xc6", b"x", b"", 1),
        lambda: string(b'"', b"eHh4", b'"', 3),
    ),
    Kind(
        "nesting",
        "any",
        lambda: packed_list(b"\x91" * 1000 + b"\0", MOST_VALUES // 1020),
        lambda: text_list(b"[" * 1000 + b"0" + b"]" * 1000, MOST_VALUES // 1020),
    ),
    Kind(
        "shared values",
        "any",
        lambda: packed_graph(b"\x91\0", 2_000_000),
        lambda: text_graph(b"[0]"),
        is_graph=True,
    ),
]
KINDS = [
    *ECHOED,
    Kind("too many", "any", lambda: packed_list(b"\0"), lambda: text_list(b"0"), LIMIT),
    Kind(
        "empty containers",
        "any",
        lambda: packed_list(b"\x90", MOST_VALUES),
        lambda: text_list(b"{}", MOST_VALUES // 2 - 100_000),
    ),
    Kind(
        "empty structs",
        "points",
        lambda: packed_list(b"\x80", MOST_VALUES),
        lambda: text_list(b"{}", MOST_VALUES // 2 - 100_000),
    ),
    Kind("dynamic keys", "any", lambda: packed_numbered(b"\xdf", b"\xa4", b"\0"), None),
    Kind("keys and a reference", "any", None, lambda: text_keys(b'{"$ref":"$[0].0000"}'), LIMIT),
    Kind(
        "a key that comes twice",
        "map",
        lambda: packed_numbered(b"\xdf", b"\xa4", b"\0", repeats=True),
        lambda: text_keys(b'0,"0000":0'),
        b"repeats",
    ),
    Kind(
        "a set of structs",
        "struct_set",
        lambda: packed_numbered(b"\xdd", b"\x81\xa1x\xce", b""),
        None,
    ),
    Kind(
        "one field many times",
        "one_point",
        lambda: (packed_list(b"\xa1x\7", head=b"\xdf")[0], 7),
        lambda: (text_list(b'"x":7', brackets=b"{}")[0], 7),
    ),
    Kind(
        "unknown fields",
        "one_point",
        lambda: (packed_list(b"\xa1z\0", head=b"\xdf")[0], 0),
        lambda: (text_list(b'"z":0', 7_000_000, b"{}")[0], 0),
    ),
    Kind(
        "shared structs",
        "nodes",
        lambda: packed_graph(b"\x80", 2_000_000),
        lambda: text_graph(b"{}"),
        is_graph=True,
    ),
    Kind(
        "a stream as a list",
        "stream",
        lambda: (packed_list(b"\0", MOST_DECODED // 8 - 1000)[0], 1),
        lambda: (text_list(b"0")[0], 1),
    ),
    Kind(
        "a wrong type",
        "sum",
        lambda: packed_list(b"\0"),
        lambda: text_keys(b'{"$ref":"$[0].0000"}'),
        b"sum",
    ),
    Kind("an unknown method", "none", lambda: packed_list(b"\0"), text_keys, b"none"),
]

# Dialects and transports. Each sends one message, and gives the answer's bytes.


@dataclass(frozen=True)
class Server:
    tcp: int
    http: int


def connect(port: int) -> tuple[socket.socket, BinaryIO]:
    link = socket.create_connection(("127.0.0.1", port), timeout=120)
    return link, link.makefile("rb")


def over_socket(server: Server, message: bytes) -> bytes:
    link, answers = connect(server.tcp)
    with link, answers:
        link.sendall(message)
        link.shutdown(socket.SHUT_WR)
        return answers.read()


def over_native(server: Server, method: str, body: bytes) -> bytes:
    def frame(kind: int, flags: int, rest: bytes) -> bytes:
        return struct.pack("<IBBHI", 12 + len(rest), kind, flags, 0, 0) + rest

    call, reply, error, definition = 1, 2, 3, 5
    link, answers = connect(server.tcp)
    with link, answers:
        link.sendall(b"\x94\0\0\xa9rpc.hello\x91\x81\xa7tellask\1")
        link.recv(4096)
        link.sendall(frame(definition, 0, method.encode()) + frame(call, 1, bytes(4) + body))
        while True:
            size, kind = struct.unpack("<IB7x", answers.read(12))
            rest = answers.read(size - 12)
            if kind in (reply, error):
                return rest


def over_post(server: Server, message: bytes) -> bytes:
    kind = "json" if message[0] in b"[{" else "msgpack"
    head = ["POST /rpc HTTP/1.0", "Host: localhost", f"Content-Type: application/{kind}"]
    head += [f"Content-Length: {len(message)}", "", ""]
    answer = over_socket(Server(server.http, 0), "\r\n".join(head).encode() + message)
    return answer.partition(b"\r\n\r\n")[2]


def over_websocket(server: Server, message: bytes, deflates: bool = False) -> bytes:
    head = ["GET /rpc HTTP/1.1", "Host: localhost", "Connection: Upgrade", "Upgrade: websocket"]
    head += ["Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==", "Sec-WebSocket-Version: 13"]
    head += ["Sec-WebSocket-Extensions: permessage-deflate"] * deflates + ["", ""]
    first = (0x81 if message[0] in b"[{" else 0x82) | 0x40 * deflates
    if deflates:
        packer = zlib.compressobj(wbits=-15)
        message = (packer.compress(message) + packer.flush(zlib.Z_SYNC_FLUSH))[:-4]
    link, answers = connect(server.http)
    with link, answers:
        link.sendall("\r\n".join(head).encode())
        while answers.readline().strip():
            pass
        size = len(message)
        length = b"\xfe" + size.to_bytes(2) if size < 1 << 16 else b"\xff" + size.to_bytes(8)
        link.sendall(bytes([first]) + length + bytes(4) + message)
        pieces, is_final = [], False
        while not is_final:
            first, size = answers.read(2)
            size = size if size < 126 else int.from_bytes(answers.read(2 if size == 126 else 8))
            pieces.append(answers.read(size))
            is_final = first >= 0x80
    answer = b"".join(pieces)
    return zlib.decompressobj(-15).decompress(answer) if first & 0x40 else answer


def packed_call(method: str, body: bytes) -> bytes:
    return b"\x94\0\1" + bytes([0xA0 + len(method)]) + method.encode() + body


def text_call(method: str, body: bytes) -> bytes:
    return b'{"jsonrpc":"2.0","id":1,"method":"%s","params":%s}' % (method.encode(), body)


Send = Callable[[Server, str, bytes], bytes]
PACKED_WAYS: dict[str, Send] = {
    "native": over_native,
    "MessagePack-RPC": lambda to, *call: over_socket(to, packed_call(*call)),
    "MessagePack-RPC, WebSocket": lambda to, *call: over_websocket(to, packed_call(*call)),
    "MessagePack-RPC, POST": lambda to, *call: over_post(to, packed_call(*call)),
}
TEXT_WAYS: dict[str, Send] = {
    "JSON-RPC": lambda to, *call: over_socket(to, text_call(*call)),
    "JSON-RPC, WebSocket": lambda to, *call: over_websocket(to, text_call(*call)),
    "JSON-RPC, deflated": lambda to, *call: over_websocket(to, text_call(*call), True),
    "JSON-RPC, POST": lambda to, *call: over_post(to, text_call(*call)),
    "JSON-RPC, in a batch": lambda to, *call: over_socket(to, b"[" + text_call(*call) + b"]"),
}

# Rows. Each gives the hold in CPU time and by the clock, the peak, and the size of its input.

Row = tuple[str, Callable[[], list[float]]]


def on_server(loop: int, send: Callable[[Server], tuple[bool, int]]) -> list[float]:
    with running([PROGRAM, "serve", str(loop)], None) as process:
        server = Server(*map(int, read_figures(process)))
        is_right, size = send(server)
        if not is_right:
            raise NoFigure("a wrong answer")
        over_socket(server, packed_call("sum", b"\x92\1\2") + b"\x93\2\xa6report\x90")
        return [*read_figures(process), size]


def says(answer: bytes, number: int, is_text: bool) -> bool:
    if is_text:
        return bool(json.loads(answer.strip().strip(b"[]")).get("result") == number)
    return answer.endswith(
        bytes([number]) if number < 128 else number.to_bytes(2 + 2 * (number > 65535))
    )


def call_row(kind: Kind, way: str, loop: int = 0, echoes: bool = False) -> Row:
    def send(server: Server) -> tuple[bool, int]:
        is_text = way in TEXT_WAYS
        make = kind.text if is_text else kind.packed
        assert make
        value, number = make()
        envelope = b"\x92\xc7\3\x54TA\1" * kind.is_graph
        body = b"[" + value + b"]" if is_text else envelope + b"\x91" + value
        answer = (PACKED_WAYS | TEXT_WAYS)[way](server, "echo_" * echoes + kind.method, body)
        if kind.refusal:
            is_right = kind.refusal in answer and len(answer) < 2000
        elif echoes:
            is_right = len(answer) > len(value) // 2 if kind.is_graph else value[5:] in answer
        else:
            is_right = says(answer, number, is_text)
        if not is_right:
            print(answer[:300], file=sys.stderr)
        return is_right, len(body)

    notes = ", echoed" * echoes + ", on another loop" * loop
    return f"{way}: {kind.name}{notes}", lambda: on_server(loop, send)


def crowd_rows() -> Iterator[Row]:
    """One message that is made of many calls."""

    def batch(server: Server) -> tuple[bool, int]:
        message, count = text_list(text_call("any", b"[" + text_list(b"0", 480)[0] + b"]"), 65536)
        return over_socket(server, message).count(b'"result":480') == count, len(message)

    def notifications(server: Server) -> tuple[bool, int]:
        message = b"\x93\2\xa3sum\x92\1\2" * (room // 9) + packed_call("sum", b"\x92\1\2")
        return says(over_post(server, message), 3, False), len(message)

    yield "JSON-RPC: a batch of max_asks requests", lambda: on_server(0, batch)
    yield "MessagePack-RPC, POST: notifications", lambda: on_server(0, notifications)


def answer_row(kind: Kind, is_text: bool) -> Row:
    def run() -> list[float]:
        make = kind.text if is_text else kind.packed
        assert make
        value, count = make()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"tcp://127.0.0.1:{listener.getsockname()[1]}?dialect=plain"
            command: Command = [PROGRAM, "ask", url + "&encoding=json" * is_text]
            with running(command, None) as process, listener.accept()[0] as link:
                ask = link.recv(4096)
                if is_text:
                    head = b'{"jsonrpc":"2.0","id":%d,"result":' % json.loads(ask)["id"]
                    link.sendall(head + value + b"}\n")
                else:
                    link.sendall(b"\x94\1" + ask[2:3] + b"\xc0" + value)
                if read_figures(process) != [count]:
                    raise NoFigure(process.args)
                return [*read_figures(process), len(value)]

    return f"{'JSON-RPC' if is_text else 'MessagePack-RPC'}: {kind.name}, to a client", run


def kind_rows(kinds: list[Kind]) -> Iterator[Row]:
    for kind in kinds:
        yield from (call_row(kind, way) for way in ["native", "MessagePack-RPC"] if kind.packed)
        yield from (call_row(kind, way) for way in ["JSON-RPC"] if kind.text)


def received_rows() -> Iterator[Row]:
    yield from kind_rows(KINDS)
    for way in [*list(PACKED_WAYS)[2:], *list(TEXT_WAYS)[1:]]:
        yield from (call_row(kind, way) for kind in (ZEROS, TEXT))
    yield from crowd_rows()
    for way in ("native", "JSON-RPC"):
        yield from (call_row(kind, way, loop=1) for kind in (ZEROS, KEYS))
        yield answer_row(ZEROS, way == "JSON-RPC")


def measure(title: str, all_rows: Iterable[Row], words: list[str], has_targets: bool) -> None:
    rows = [["", "input, MiB", "hold, ms", "by the clock", "", "peak, MiB", ""]]
    for name, run in all_rows:
        if not all(word in name for word in words):
            continue
        cpu, wall, peak, size = run()
        hold = [f"{cpu * 1e3:.0f}", f"{wall * 1e3:.0f}", verdict(cpu < MOST_HOLD) * has_targets]
        memory = [f"{peak / MIB:.0f}", verdict(peak < MOST_DECODED + LARGEST) * has_targets]
        rows.append([name, f"{size / MIB:.0f}", *hold, *memory])
    print_table(title, rows)


def large_messages(words: list[str]) -> None:
    global room
    targets = "Targets: under 250 ms of the loop's CPU time, and 512 + 64 MiB"
    measure(f"The largest messages. {targets}", received_rows(), words, True)
    echoes = (call_row(kind, way, echoes=True) for way in ("native", "JSON-RPC") for kind in ECHOED)
    measure("A handler that sends such a value back, which it encodes itself", echoes, words, False)
    room = LARGEST_ON_LOOP
    accepted = kind_rows([kind for kind in KINDS if kind.refusal != LIMIT])
    measure(f"The largest that a loop decodes itself. {targets}", accepted, words, True)
    room = LARGEST


if __name__ == "__main__":
    large_messages(sys.argv[1:])
