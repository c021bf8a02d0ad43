"""Clients of both dialects, written from docs/protocol.md and sharing no code with the product."""

import socket
import struct
from urllib.parse import urlsplit

import msgpack

CALL, REPLY, ERROR, REFUSAL, METHOD, SHAPE, CREDIT, ACK, CLOSE = range(1, 10)
ITEM, MORE, CANCEL, RELEASE, SESSION, LEAVING, SETTLED = range(10, 17)
HAS_ID, HAS_DEADLINE, HAS_HANDLES, HAS_MARKS, WANTS_ACK, WANTS_ITEMS = 1, 2, 4, 8, 16, 32
HAS_METADATA = 64
WHOLE_CHANNEL = 0xFFFFFFFF
CALL_CHARGE = 4
HEADER = struct.Struct("<IBBHI")


def frame(kind, flags=0, number=0, subject=0, body=b""):
    return HEADER.pack(HEADER.size + len(body), kind, flags, number, subject) + body


def call(number, body, ask_id=None, flags=0, target=0):
    if ask_id is None:
        return frame(CALL, flags, number, target, body)
    return frame(CALL, flags | HAS_ID, number, target, struct.pack("<I", ask_id) + body)


def metadata(entries):
    """What goes before the listing or the body of a call with HAS_METADATA."""
    texts = "".join(f"{key}\0{value}\0" for key, value in entries.items()).encode()
    return struct.pack("<I", len(texts)) + texts


def listing(*numbers):
    """What goes before a body that names references."""
    return struct.pack(f"<{1 + len(numbers)}I", len(numbers), *numbers)


def amount(kind, subject, number):
    return frame(kind, subject=subject, body=struct.pack("<I", number))


def ack(received, flags=0):
    return frame(ACK, flags, body=struct.pack("<Q", received))


def mark(shape):
    return msgpack.ExtType(84, struct.pack(">H", shape))


def connect(url):
    if url.startswith("unix://"):
        link = socket.socket(socket.AF_UNIX)
        link.connect(url.removeprefix("unix://"))
    else:
        link = socket.create_connection(("127.0.0.1", urlsplit(url).port))
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.settimeout(20)
    return link


class Plain:
    def __init__(self, url):
        self.link = connect(url)
        self.unpacker = msgpack.Unpacker(strict_map_key=False, max_buffer_size=1 << 28)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.link.close()

    def send(self, *messages):
        self.link.sendall(b"".join(m if type(m) is bytes else msgpack.packb(m) for m in messages))

    def receive(self):
        """The next message; None at the end."""
        while True:
            for message in self.unpacker:
                return message
            data = self.link.recv(1 << 16)
            if not data:
                return None
            self.unpacker.feed(data)

    def ask(self, method, *arguments):
        self.send([0, 7, method, arguments])
        kind, ask_id, error, result = self.receive()
        assert (kind, ask_id) == (1, 7)
        return error or result


class Native(Plain):
    def __init__(self, url, **terms):
        super().__init__(url)
        self.terms = self.ask("rpc.hello", {"tellask": 1, **terms})
        assert self.terms["tellask"] == 1
        self.input = self.link.makefile("rb")
        self.received = 0

    def __exit__(self, *_):
        self.input.close()
        self.link.close()

    def define(self, *names):
        self.send(*(frame(METHOD, number=i, body=name.encode()) for i, name in enumerate(names)))

    def next_frame(self):
        """(kind, subject, body); None at the end."""
        header = self.input.read(HEADER.size)
        if not header:
            return None
        size, kind, flags, _, subject = HEADER.unpack(header)
        self.received += size
        body = self.input.read(size - HEADER.size)
        if flags & HAS_HANDLES and kind != CALL:
            body = body[4 + 4 * struct.unpack_from("<I", body)[0] :]
        return kind, subject, body

    def answer(self):
        """The next frame that is not flow control, with its body decoded."""
        while got := self.next_frame():
            kind, subject, body = got
            if kind in (MORE, RELEASE):
                return kind, subject, struct.unpack("<I", body)[0]
            if kind not in (ACK, CREDIT, SESSION):
                return kind, subject, msgpack.unpackb(body) if body else None
        return None
