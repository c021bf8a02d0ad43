"""Metadata in the headers of a POST, and the tells of one."""

import json
import time

import msgpack
import pytest
from conftest import BUILD
from web import Raw, ask, call, post, rpc

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture
def witness(serve):
    return serve("witness=http://127.0.0.1:0/", program=BUILD / "tests/actors-server").url


def metadata_of(url, *lines):
    with Raw(url) as link:
        link.send(call(url, rpc("metadata"), *lines))
        status, _, body = link.response()
    if status != 200:
        return status, body.decode()
    texts = json.loads(body)["result"]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def test_standard_and_prefixed_headers_become_metadata_and_no_others(witness):
    lines = [f"traceparent: {TRACE}", 'Idempotency-Key:  "k-1" ', "Tellask-Meta-Tenant: acme"]
    assert metadata_of(witness, *lines, "Authorization: Basic YTpi", "X-Other: 1") == {
        "traceparent": TRACE,
        "idempotency-key": '"k-1"',
        "tenant": "acme",
    }
    assert metadata_of(witness) == {}


def test_a_header_on_several_lines_is_one_list(witness):
    lines = ["tracestate: a=1", "TraceState: b=2"]
    assert metadata_of(witness, *lines) == {"tracestate": "a=1, b=2"}


def test_each_call_of_a_batch_has_it(witness):
    batch = b"[%s,%s]" % (rpc("note_metadata", ask_id=None), rpc("metadata"))
    response = post(witness, batch, {"Idempotency-Key": "k"})
    assert json.loads(response.data)[0]["result"] == ["idempotency-key", "k"]
    assert ask(witness, "noted_metadata") == ["idempotency-key", "k"]


@pytest.mark.parametrize(
    ("lines", "status", "said"),
    [
        (["Tellask-Meta-A: " + "v" * 8190], 431, "max_metadata_bytes"),
        ([f"Tellask-Meta-K{n}: v" for n in range(65)], 431, "over 64 entries"),
        (["Tellask-Meta-: v"], 400, "a key has"),
        (["Tellask-Meta-A!: v"], 400, '"a!"'),
        (["traceparent: a\tb"], 400, "control character"),
    ],
    ids=range(5),
)
def test_bad_metadata_refuses_its_request(witness, lines, status, said):
    refusal = metadata_of(witness, *lines)
    assert refusal[0] == status
    assert said in refusal[1]


@pytest.mark.parametrize("name", [b"\xa5stall", b"\xd9\x05stall"], ids=["short", "long"])
def test_a_post_is_answered_after_its_tells_however_their_names_are_encoded(serve, name):
    url = serve("desk=http://127.0.0.1:0/", program=BUILD / "tests/actors-server").url
    body = msgpack.packb([2, "stall", [0]]) + b"\x93\x02" + name + msgpack.packb([500])
    began = time.monotonic()
    assert post(url, body, {"Content-Type": "application/msgpack"}).status == 204
    assert time.monotonic() - began >= 0.5
