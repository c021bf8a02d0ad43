"""Writes starting inputs for each fuzz target, into a folder of its name under the one given."""

import json
import struct
import sys
from pathlib import Path
from random import Random

import msgpack

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "programs"))
import http_seeds
import id_shapes
import wire

LINE = {"item": "tea", "quantity": 2, "fit": "L"}
ORDER = {
    "id": 1,
    "lines": [LINE],
    "memo": "n",
    "seal": "AAEC",
    "counts": {"a": 1},
    "grid": [[0.5, 1e-7]],
    "extra": {"k": [None, True, "é"]},
    "parts": [{"id": 2}],
}
NAMES = ["yes", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "text"]
SCALARS = dict(zip(NAMES, [True, -1, -300, 70000, 2**40, 1, 2, 3, 4, 0.5, 0.1, "t"], strict=True))
CALLS = [
    *[("sum", [1, 2])] * 2,
    *[("mirror", [SCALARS])] * 2,
    ("place", [ORDER]),
    ("echo", [[1, {}]]),
    ("inflate", [9000]),
    ("refuse", ["no"]),
    ("hold", []),
    ("nap", [1]),
    ("count", [0]),
    ("rpc.describe", []),
]
RESULTS = [1, 2, SCALARS, SCALARS, ORDER, [1], "text", None]


def pack(value):
    return msgpack.packb(value, use_single_float=value in (SCALARS, [SCALARS]))


def protocol_seeds():
    shaped = pack([[wire.mark(0), *SCALARS.values()]])
    shape = wire.frame(wire.SHAPE, body=pack(NAMES))
    control = wire.frame(wire.CREDIT, body=struct.pack("<I", 9)) + wire.ack(0)
    yield b"\0" + b"".join(msgpack.packb([0, i, *call]) for i, call in enumerate(CALLS))
    yield b"\0" + b"".join(msgpack.packb([2, *call]) for call in CALLS)
    replies = [[1, i + 1, None, value] for i, value in enumerate(RESULTS[:-1])]
    yield b"\1" + b"".join(
        map(msgpack.packb, [[1, 0, "no", None], *replies, [1, 8, [0, "a.b: c"], 0]])
    )
    for i, (name, arguments) in enumerate(CALLS):
        call = wire.call(0, pack(arguments), i)
        yield b"\2" + wire.frame(wire.METHOD, body=name.encode()) + call * 3 + control
    mirror = wire.frame(wire.METHOD, body=b"mirror")
    yield (
        b"\2"
        + shape
        + mirror
        + wire.call(0, shaped, 1, wire.HAS_MARKS) * 3
        + wire.frame(wire.CLOSE)
    )
    tagged = wire.metadata({"tenant": "acme", "name": "é", "k": ""}) + pack([SCALARS])
    yield (
        b"\2" + mirror + b"".join(wire.call(0, tagged, i, wire.HAS_METADATA) for i in (1, 2, None))
    )
    answers = [wire.frame(wire.REPLY, subject=i + 1, body=pack(v)) for i, v in enumerate(RESULTS)]
    failure = wire.frame(wire.ERROR, subject=8, body=pack([-1, "a.b", "c"]))
    yield b"\3" + shape + b"".join(answers[:-1]) + failure + control


def lab_seeds():
    """Streams and references, for each side."""
    ours, stream = wire.listing(1), wire.listing(3)
    calls = [
        ("count", pack([900, False]), wire.WANTS_ITEMS, 0),
        ("login", pack([]), 0, 0),
        ("rpc.watch", pack([]), 0, 2),
        ("meet", ours + pack([{"$actor": 1}]), wire.HAS_HANDLES, 0),
        ("doubled", stream + pack([{"$stream": 3}]), wire.HAS_HANDLES | wire.WANTS_ITEMS, 2),
        ("same", wire.listing(2) + pack([{"$actor": 2}]), wire.HAS_HANDLES, 0),
        ("news", pack([]), wire.WANTS_ITEMS, 0),
        ("announce", pack([1, 50]), 0, 0),
        ("hang_on_other", pack([False]), 0, 0),
        ("count_by_other", pack([5]), wire.WANTS_ITEMS, 0),
        ("total", pack([[1, 2]]), 0, 0),
        ("crash", pack([]), 0, 2),
    ]
    opening = b"".join(
        wire.frame(wire.METHOD, number=i, body=name.encode()) + wire.call(i, body, i, flags, target)
        for i, (name, body, flags, target) in enumerate(calls)
    )
    items = b"".join(wire.frame(wire.ITEM, subject=i, body=b"\5") for i in (10, 10))
    ending = wire.amount(wire.MORE, 0, 99) + wire.frame(wire.CANCEL, subject=0)
    yield b"\x12" + opening + items + ending + wire.amount(wire.RELEASE, 2, 1)
    reference = wire.listing(2) + pack({"$actor": 2})
    yield b"\3" + items + wire.frame(wire.REPLY, wire.HAS_HANDLES, subject=9, body=reference)
    plain = [("login", []), ("2.count", [3, True]), ("same", [{"$actor": 2}]), ("total", [[1]])]
    plain += [("2.rpc.watch", []), ("rpc.release", [2])]
    yield b"\x10" + b"".join(pack([0, i, *each]) for i, each in enumerate(plain))


def json_protocol_seeds():
    def request(number, name, arguments):
        return {"jsonrpc": "2.0", "id": number, "method": name, "params": arguments}

    requests = [request(str(i) if i % 2 else i, *call) for i, call in enumerate(CALLS)]
    yield b"\x08" + "\n".join(map(json.dumps, requests)).encode()
    yield b"\x08" + json.dumps([1, *requests], indent=1).encode() + b'{"a":\n{}[]'
    yield b"\x08" + json.dumps(request(1, "echo", [[{"$ref": "$.params[0]"}]])).encode()
    error = {"code": -32000, "message": "m", "data": {"name": "a.b"}}
    replies = [{"id": i, "result": value} for i, value in enumerate([None, *RESULTS[:-1]])]
    yield b"\x09" + "".join(map(json.dumps, [*replies, {"id": 8, "error": error}])).encode()
    yield b"\x0a" + wire.frame(wire.METHOD, body=b"sum") + wire.call(0, b"[1,2]", 1)
    yield b"\x0b" + wire.frame(wire.ERROR, subject=1, body=b'[-1,"a.b","c"]')


def graphs(define, refer):
    """A park and a node, with each format's way of sharing."""
    dog = {"@type": "zoo.pets.Dog", "name": "Rex", "pal": refer(0, "@")}
    node = {"id": 1, "next": refer(1, "$.index['a b']"), "links": [refer(1, "..")]}
    yield {
        "animals": [define(dog), {"name": "Tom", "@type": "old.Kitten"}],
        "flock": [refer(0, "$.animals[0]"), None],
        "guest": refer(0, "$.animals[0]"),
        "words": ["a", "b"],
        "index": {"a b": define(node | {"links": []})},
        "years": [{"key": {"name": "T"}, "value": 1}],
        "paint": "#00ff7f",
        "last": {"at": [1, 2, 3], "name": "n"},
        "counters": [define(7), refer(2, "$.counters[0]")],
        "extra": [refer(0, "$.guest"), {"$$ref": "$"}],
    }
    yield define({"id": 1, "next": {"next": refer(0, "..")}, "links": [refer(0, "$")]})


def binary_graphs():
    def ext(data):
        return msgpack.ExtType(84, data)

    made = graphs(lambda value: [ext(b""), value], lambda number, _: ext(bytes([number])))
    links = [ext(b""), {"links": [ext(b"ref"), 0, None, [ext(b""), {}], 1]}]
    return [msgpack.packb([ext(b"TA\1"), graph]) for graph in [*made, links]]


def text_graphs():
    return [json.dumps(g).encode() for g in graphs(lambda v: v, lambda _, path: {"$ref": path})]


def id_seeds():
    for shape, _ in [*id_shapes.SOUND.values(), *id_shapes.FLAWED.values()]:
        yield "\n".join(id_shapes.sample(shape, Random(1), 3)).encode()
    yield "\r\n".join(f"{n * 37 % 251:x}.n{n % 2} " for n in range(120)).encode("utf-8-sig")


def site_seeds():
    index = pack({"files": [{"path": path, "type": "", "tag": "", "plain": 1} for path in "ab"]})
    css = b"@layer a; @import url(a.html) layer(b) supports(a:b) print;"
    css += b'a{b:url( "c\\41 ") image-set("d")}'
    html = b"<!doctype html><html><head><base href=b/><title>a</title>"
    html += b"<link rel=import href=/app/a.html><style>" + css + b"</style>"
    html += b"<script type=module>a</script><script src=/app/a.html defer></script></head>"
    html += b"<body onload=a><pre> <!--a--></pre><dom-module><template>"
    html += b"<img src=a srcset='b 1x,c' style='a:url(b)'></template></dom-module>"
    html += b"<table><b>a<tr><td></table><svg><style>a</style>"
    yield from (b"\0../x/%2e/y%20z?a#b", b"\1bytes=2-5", b"\2" + css)
    yield b"\3" + len(index).to_bytes(8, "little") + index + b"xy"
    yield from (b"\4" + html, b"\5" + html, b"\x15" + html.decode().encode("utf-16"))


def spore_seeds():
    yield b"\0local r = ... for k, v in pairs(r) do emit({k, v, tostring(v)}) end emit(r.words.one)"
    yield b"\0t = {3, 1, n} table.sort(t, function(a, b) return a > b end) emit(table.concat(t))"
    yield b"\0emit({pcall(string.gsub, ('a b'):rep(n), '(%w)', '%1%1')}) emit(('%5q'):format(1))"
    yield b"\1local e = (...).entries deposit(e[1]) emit(echo({e, e})) close_accounts() emit(#e)"
    yield b"\1for i = 1, 999 do emit(table.move((...).entries, 1, 3, i, {})) end crash()"
    yield b"\2state.done = function() emit(utf8.char(state.n)) end state.n = ... finish()"
    yield b"\2local x <const> = string.pack('i4z', ..., 'a') while x:find('.-b') or n do end"
    yield from (b"\3a (b) c\n(%a+)%s*%b()()\n%1%%", b"\3aab-\n^[^b-d%]]-(.?)%1%f[%W]$\n%0")


def nats_seeds():
    info = {"max_payload": 4096, "headers": True, "nonce": "n", "connect_urls": ["[::1]:1", "b"]}
    yield b"INFO %s\r\nPONG\r\nPING\r\n+OK\r\n" % json.dumps(info).encode()
    yield b"MSG a.b 1 _INBOX.c 2\r\nhi\r\nHMSG a 2 16 16\r\nNATS/1.0 503\r\n\r\n\r\nMSG a 3 999\r\n"
    yield b"-ERR 'Permissions Violation for Publish to \"_INBOX.%s\"'\r\n" % (b"0a" * 16)
    seed = b"SUAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    yield from (seed, b"\xef\xbb\xbfada:word\r\n", b"-----BEGIN NATS USER JWT-----\neyJ0\n" + seed)


def state_seeds():
    items = [{"id": number % 3, "count": number % 2, "x": number} for number in range(6)]
    cells = [{"n": 1, "x": 1}, {"x": [2]}]
    states = [
        {"maybe": items[0], "choice": {"x": 1, "@type": "box"}, "feeling": 9, "records": items},
        {"choice": {"@type": "new"}, "named": {"a": items[1]}, "records": items[1:]},
        {"keyed": [{"key": cells[0], "value": cells[1]}], "records": [items[0], {"id": 1}]},
        {"bags": [{"cells": cells, "any": {"a": [1]}}], "both": cells, "inner": [{"x": 1}]},
    ]
    return [pack(stored) + pack(later) for stored in states for later in states]


def seeds():
    timed = ORDER | {"placedAt": "2000-01-01T00:00:00.5+01:00", "places": {"-3": LINE}}
    packed = ORDER | {"placedAt": msgpack.Timestamp(1, 2), "places": {-3: LINE}}
    return {
        "msgpack": [
            pack(packed),
            pack(SCALARS),
            pack([msgpack.ExtType(84, b"ab"), b"x"]),
            *binary_graphs(),
        ],
        "plans": [bytes([seed, 0, seed % 2 * 2, 0, 0, 3, 1]) for seed in range(256)]
        + [bytes([seed, 0, 1]) + pack([1, "é", [0.5], None]) for seed in range(16)]
        + [bytes([seed, 0, 0x80 + seed % 8 * 2, 0, 0, 3, 1]) for seed in range(256)]
        + [bytes([seed, 0, 0x81]) + b'[1,"\\u00e9",[0.5],{"$ref":"@"}]' for seed in range(16)],
        "json": [
            json.dumps(timed).encode(),
            json.dumps(SCALARS, indent=1).encode(),
            *text_graphs(),
        ],
        "url": [
            b"tcp://[::1%25lo]:80/?dialect=plain,unix:///a%20b",
            b"unix:a?mode=0660",
            b"unix:@a?group=0&owner=*",
            b"fd:web?mode=0660",
            b"https://[::1]/a?fd=3&proxy=unix",
            b"https://[::1]/a?&fd= &&compress=on",
            b"https://[::1]/a/b?cert=a%26b&origin=*&origin=http://a&compress=on",
            b"stdio:?encoding=json&refs=expand",
            b"nats://ada:p%40ss@a:1,[::1]/orders?route=key&by=id",
            b"nats://a/orders?creds=x&tls=on, nats://b:2/orders?creds=x&tls=on,tcp://c:1",
        ],
        "export": (Path(__file__).parent.parent / "compat/stored/store-1.jsonl")
        .read_bytes()
        .splitlines(),
        "inherited": [b"rpc\x003\0rpc:web:rpc", b"3"],
        "metadata": [
            b"tenant\0acme\0traceparent\x0000-1\0empty\0\0",
            b"Tellask-Meta-A: 1\r\nHost: a\r\ntracestate: a=1\r\nTraceState: \xc3\xa9\r\n",
        ],
        "retries": [
            b"0123456789abcdef" * 3 + b".7.1800000000000",
            *(
                b"\1" + bytes(7) + bytes([len(body), 0, 0, 0, form]) + body
                for form, body in enumerate([b"", b"\x2a", b"bank.short\0no\0"])
            ),
        ],
        "nats": list(nats_seeds()),
        "heap_settings": [b"budget=4MiB,erase=0, check=on", b"off"],
        "http": [*http_seeds.to_listeners(), *http_seeds.to_clients()],
        "websocket": http_seeds.frames(),
        "site": list(site_seeds()),
        "spore": list(spore_seeds()),
        "unknown_fields": state_seeds(),
        "ids": list(id_seeds()),
        "protocol": [*protocol_seeds(), *lab_seeds(), *json_protocol_seeds()],
    }


for target, inputs in seeds().items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(data)
