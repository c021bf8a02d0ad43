"""What releases wrote and said is still understood. stored_test.c reads the typed values."""

import gzip
import json
import shutil
import struct
from pathlib import Path

import brotli
import msgpack
import pytest
import wire
from conftest import BUILD, tellask
from sites import get

STORED = Path(__file__).parent / "stored"
CONVERSATIONS = json.loads((STORED / "conversations.json").read_text())


def test_a_pack_serves_each_of_its_files(serve):
    command = [BUILD / "tellask", "serve", STORED / "site.pack", "--listen"]
    url = serve("http://127.0.0.1:0/", program=command).url.rstrip("/") + "/"
    page = b"<!doctype html><title>Stored</title><style>p{color:teal}</style><p>Kept"
    page += b'<script>document.title="Ran";</script> '
    notes = b"the same line\n" * 200
    files = {"": page, "nowhere": page, "notes%20%C3%A9.txt": notes, "empty.txt": b""}
    files |= {"a.js": b'document.title="Ran";\n', "a.css": b"p{color:teal}\n"}
    files |= {"art/all.bin": bytes(range(256))}
    assert {path: get(url + path).body for path in files} == files

    headers = get(url).headers
    assert headers["Content-Type"] == "text/html; charset=utf-8"
    assert (
        "'sha256-3GP6keJC2K36yju/FOc4ww4t/9hi8KApiMFTrmo4NVw='"
        in headers["Content-Security-Policy"]
    )
    for coding, module in (("gzip", gzip), ("br", brotli)):
        body = get(url + "notes%20%C3%A9.txt", {"Accept-Encoding": coding}).body
        assert module.decompress(body) == notes


def test_what_the_javascript_client_wrote_converts():
    assert json.loads(tellask("convert", "--to", "json", STORED / "script.msgpack").stdout) == {
        "ring": {"name": "ring", "self": {"$ref": "$.ring"}},
        "twice": [[1, 2], {"$ref": "$.twice[0]"}],
        "big": 2**63,
        "when": "2000-02-29T00:00:00.120Z",
        "bytes": "AP8=",
        "keys": {"1": "one"},
        "own": {"ext": 84, "data": "Bw=="},
    }


def test_a_store_and_its_export_of_version_1(tmp_path):
    """It reads a copy, because a reader makes side files."""
    old = shutil.copy(STORED / "store-1.sqlite", tmp_path)
    export = (STORED / "store-1.jsonl").read_text()
    assert tellask("store", "import", tmp_path / "new", input=export).returncode == 0
    for store in (old, tmp_path / "new"):
        assert tellask("store", "export", store).stdout == export
        assert tellask("store", "get", store, "bank", "adam").stdout == '{"cents":5}\n'
        assert tellask("store", "retry", store, "4").stdout == "queued 1 message\n"


def test_a_store_of_version_1_is_served_and_answers_retries(serve, tmp_path):
    old = shutil.copy(STORED / "store-1.sqlite", tmp_path)
    command = ["env", f"TELLASK_STORE=sqlite:{old}", BUILD / "examples/bank"]
    url = serve("tcp://127.0.0.1:0", program=command).url

    def retry(sequence):
        tag = wire.metadata({"tellask-retry": f"{'0123456789abcdef' * 3}.{sequence}.0"})
        with wire.Native(url, max_metadata_bytes=1024) as peer:
            peer.define("deposit")
            peer.send(wire.call(0, tag + msgpack.packb(["adam", 1000]), 1, wire.HAS_METADATA))
            return peer.answer()[2]

    assert retry(1)[1] == "tellask.interrupted"
    assert retry(2) == 42
    assert retry(3) == [-1, "tellask.outcome", "bank.short: adam cannot pay that"]
    assert retry(4) == retry(4) == int(tellask("call", url, "balance", "adam").stdout) == 1000


def read_frames(stream, size):
    """Without those that depend on the moment or on chance."""
    kept = b""
    while len(kept) < size:
        length = stream.read(4)
        frame = length + stream.read(struct.unpack("<I", length)[0] - 4)
        kept += frame * (frame[4] not in (wire.ACK, wire.CREDIT, wire.SESSION))
    return kept


@pytest.mark.parametrize("conversation", CONVERSATIONS, ids=lambda one: one["name"])
def test_a_server_answers_as_it_did(playground, conversation):
    is_native = conversation["name"] == "native"
    connect = wire.Native if is_native else wire.Plain
    with connect(playground.url) as client, client.link.makefile("rb") as stream:
        for turn in conversation["turns"]:
            client.send(bytes.fromhex(turn["send"]))
            expected = bytes.fromhex(turn["expect"])
            size = len(expected)
            assert (read_frames(stream, size) if is_native else stream.read(size)) == expected
