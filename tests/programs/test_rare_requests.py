"""Requests that are right, or nearly, but that the usual clients do not send."""

import http.client
import json
import select
from urllib.parse import urlsplit

import msgpack
import pytest
import wire
from conftest import BUILD, wait_until
from web import JSON, Raw, ask, call, post, rpc

MIB = 1 << 20
PACKED = {"Content-Type": "application/msgpack"}


def test_a_topics_values_reach_each_post_as_lines(serve):
    url = serve("lab=http://127.0.0.1:0/lab", program=BUILD / "tests" / "actors-server").url
    parts = urlsplit(url)
    links = [http.client.HTTPConnection(parts.hostname, parts.port, timeout=20) for _ in range(2)]
    try:
        for link in links:
            link.request("POST", parts.path, rpc("news"), JSON | {"Accept": "application/x-ndjson"})

        # A response begins with its first line, and that shows that it has subscribed.
        def have_all_begun():
            assert ask(url, "announce", 1, 1) == 1
            return len(select.select([link.sock for link in links], [], [], 0.1)[0]) == len(links)

        wait_until(have_all_begun)
        responses = [link.getresponse() for link in links]
        for number in (2, 3):
            assert ask(url, "announce", number, number) == number
            for response in responses:
                assert next(line for line in response if line != b"1\n") == b"%d\n" % number
        assert ask(url, "close_news") is None
        assert [response.read() for response in responses] == [b"", b""]
    finally:
        for link in links:
            link.close()


def test_a_large_request_in_a_batch_is_run_in_its_place(web):
    text = "x" * (3 * MIB)
    batch = [rpc("add", 1, 2, ask_id=None), rpc("echo", text), rpc("total", ask_id=2)]
    answers = json.loads(post(web.url, b"[%s]" % b" , ".join(batch)).data)
    assert {answer["id"]: answer["result"] for answer in answers} == {1: text, 2: 3}


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("http://localhost/api", 200),
        ("https://localhost:8443/api?x=/other", 200),
        ("http://localhost/other", 404),
        ("http://localhost", 404),
        ("http://api", 404),
    ],
)
def test_a_target_in_absolute_form_is_routed_by_its_path(web, target, status):
    with Raw(web.url) as client:
        client.send(call(web.url, rpc("sum", 1, 2)).replace(b"/api", target.encode(), 1))
        got, _, body = client.response()
    assert got == status
    assert status != 200 or json.loads(body)["result"] == 3


def test_a_listener_of_the_native_dialect_refuses_a_plain_post(serve):
    response = post(serve("http://127.0.0.1:0/?dialect=native").url, rpc("sum", 1, 2))
    assert response.status == 400 and b"only the native dialect" in response.data


@pytest.mark.parametrize("encoding", ["json", "msgpack"])
def test_a_listener_of_one_encoding_names_it_to_a_post_in_another(serve, encoding):
    url = serve(f"http://127.0.0.1:0/?encoding={encoding}").url
    responses = {
        "json": post(url, rpc("sum", 1, 2)),
        "msgpack": post(url, msgpack.packb([0, 1, "sum", [1, 2]]), PACKED),
        "text": post(url, rpc("sum", 1, 2), {"Content-Type": "text/plain"}),
    }
    assert responses.pop(encoding).status == 200
    for response in responses.values():
        assert response.status == 415 and f"is application/{encoding}".encode() in response.data


def test_a_greeting_of_megabytes_is_refused(playground):
    with wire.Plain(playground.url) as client:
        _, error = client.ask("rpc.hello", {"tellask": 1, "padding": "x" * (3 * MIB)})
        assert error == "tellask.limit: rpc.hello: a greeting is over 2 MiB"
    with wire.Native(playground.url, padding="x" * MIB) as client:
        assert client.terms["tellask"] == 1


def test_a_post_without_a_body_is_told_that_it_has_none(web):
    response = post(web.url, b"")
    error = json.loads(response.data)["error"]
    assert (response.status, error["code"]) == (200, -32700)
    assert error["data"]["detail"].endswith("column 1, got the end of the text")
    response = post(web.url, b"", PACKED)
    assert (response.status, response.data) == (400, b"expected a MessagePack array, got nothing\n")
