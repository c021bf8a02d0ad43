"""Starting inputs for http.c and websocket.c, whose comments explain the escapes."""

import gzip
import zlib

import wire
from web import BINARY, CLOSE, CONTINUATION, PING, TEXT, call, frame, head, rpc, upgrade

URL = "http://host/"
LINK, SESSION, ACCEPT, NEXT, END, WAIT = (b"\xf5" + bytes([letter]) for letter in b"LSANEW")
NATIVE = wire.frame(wire.METHOD, body=b"login") + wire.call(0, b'["ada"]', 1)


def deflated(data):
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH))[:-4]


def conversation(mask):
    who = rpc("who")
    return [
        frame(TEXT, who[:9], False, mask=mask),
        frame(PING, b"p", mask=mask),
        frame(CONTINUATION, who[9:], mask=mask),
        frame(TEXT, deflated(rpc("weigh", "é" * 300)), reserved=4, mask=mask),
        frame(BINARY, b"\x93" * 130, mask=mask),
        frame(CLOSE, b"\x03\xe8bye", mask=mask),
    ]


def frames():
    return [b"\x01" + b"".join(conversation(b"abcd")), b"\x04" + b"".join(conversation(b""))]


def poll(method, offset, body=b""):
    lines = ["Tellask-Link: @", f"Tellask-Offset: {offset}", f"Content-Length: {len(body)}"]
    return head(URL, *lines, method=method).replace(b"@", LINK) + body


def to_listeners():
    login, who = call(URL, rpc("login", "ada"), "Origin: http://a"), rpc("who")
    hello = rpc("rpc.hello", {"tellask": 1, "resume_ms": 9, "steady": True})
    chunked = head(URL, "Content-Type: application/json", "Transfer-Encoding: chunked")
    opening = head(URL, "Tellask-Link: new")
    cookie = "Cookie: tellask_session=@"
    for seed in [
        login + call(URL, rpc("2.logout"), cookie).replace(b"@", SESSION),
        login + NEXT + upgrade(URL, "Authorization: Bearer @").replace(b"@", SESSION),
        chunked + b"%x;a\r\n%s\r\n0\r\nA: b\r\n\r\n" % (len(who), who) + END,
        call(URL, rpc("ticks", 3), "Accept: application/x-ndjson", "Accept-Encoding: gzip") + WAIT,
        call(URL, gzip.compress(who, mtime=0), "Content-Encoding: gzip", "Expect: 100-continue"),
        call(URL, b"[%s,%s]" % (rpc("cart"), rpc("sign", ask_id=None)), version="1.0"),
        head(URL, "Origin: http://a", "Access-Control-Request-Method: POST", method="OPTIONS"),
        head(URL, "Tellask-Ticket: " + "0" * 64) + head(URL + "site/later", method="HEAD") + WAIT,
        call(URL + "site/header", b"v", "X-Name: n") + call(URL + "site/x", b"body"),
        upgrade(URL, "Sec-WebSocket-Extensions: permessage-deflate")
        + b"".join(conversation(b"\0" * 4)),
        upgrade(URL) + frame(TEXT, hello, mask=b"\0" * 4) + frame(BINARY, NATIVE) + WAIT,
        opening + poll("GET", 0) + NEXT + poll("POST", 0, who) + poll("DELETE", 0) + WAIT,
        opening + poll("POST", 0, hello + b"\n" + NATIVE) + NEXT + poll("GET", 0) + END,
    ]:
        yield from (b"\x00" + seed, b"\x08" + seed)


def response(body, *lines):
    fields = [b"HTTP/1.1 200 OK", *lines, b"Content-Length: %d" % len(body), b"", body]
    return b"\r\n".join(fields)


def to_clients():
    welcome = b'{"id":0,"result":{"tellask":1,"channel":"%s"}}\n' % (b"1" * 80)
    replies = wire.frame(wire.REPLY, subject=1, body=b'"a"') + wire.frame(
        wire.SESSION, body=b"a" * 64
    )
    switch = b"HTTP/1.1 101 \r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
    switch += b"Sec-WebSocket-Extensions: permessage-deflate\r\n"
    switch += b"Sec-WebSocket-Accept: " + ACCEPT + b"\r\n\r\n"
    answer = b'{"id":0,"result":"a"}'
    zipped = response(gzip.compress(answer, mtime=0), b"Content-Encoding: gzip")
    link = response(b"", b"Tellask-Link: " + b"a" * 64)
    yield b"\x01" + switch + frame(TEXT, welcome, mask=b"") + frame(BINARY, replies, mask=b"") + END
    yield b"\x03" + link + NEXT + response(welcome) + NEXT * 4 + response(replies) + WAIT
    yield b"\x05" + response(b"") + NEXT * 4 + zipped + NEXT * 4 + b"HTTP/1.0 200 \r\n\r\n{}" + END
    yield b"\x07" + switch + frame(TEXT, answer, mask=b"") + b"".join(conversation(b""))
