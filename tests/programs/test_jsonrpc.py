"""JSON-RPC 2.0 on a byte stream, and the native dialect in JSON."""

import json
import socket
import subprocess
import threading

import pytest
import wire
from conftest import BUILD, PLAYGROUND, tellask


def request(method, params=None, **more):
    return {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {}), **more}


class Lines:
    def __init__(self, url):
        self.link = wire.connect(url)
        self.input = self.link.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.link.close()

    def send(self, message):
        self.link.sendall(
            message if type(message) is bytes else json.dumps(message).encode() + b"\n"
        )

    def receive(self):
        """The next line's value; None at the end."""
        return json.loads(self.input.readline() or "null")

    def ask(self, message):
        self.send(message)
        return self.receive()


@pytest.fixture
def client(playground):
    with Lines(playground.url) as link:
        yield link


def result(value, ask_id):
    return {"jsonrpc": "2.0", "result": value, "id": ask_id}


def error(code, ask_id=None):
    titles = {-32700: "Parse error", -32600: "Invalid Request", -32601: "Method not found"}
    return {"jsonrpc": "2.0", "error": {"code": code, "message": titles[code]}, "id": ask_id}


def without_data(answer):
    for each in answer if type(answer) is list else [answer]:
        each.get("error", {}).pop("data", None)
    return answer


# The specification's examples, with the playground's methods where it has no such one.
EXAMPLES = [
    (request("subtract", [42, 23], id=1), result(19, 1)),
    (request("subtract", [23, 42], id=2), result(-19, 2)),
    (request("subtract", {"subtrahend": 23, "minuend": 42}, id=3), result(19, 3)),
    (request("subtract", {"minuend": 42, "subtrahend": 23}, id=4), result(19, 4)),
    (request("update", [1, 2, 3, 4, 5]), None),
    (request("foobar"), None),
    (request("foobar", id="1"), error(-32601, "1")),
    (b'{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]\n', error(-32700)),
    (request(1, "bar"), error(-32600)),
    (
        b'[\n  {"jsonrpc": "2.0", "method": "sum", "params": [1,2,4], "id": "1"},\n'
        b'  {"jsonrpc": "2.0", "method"\n]\n',
        error(-32700),
    ),
    ([], error(-32600)),
    ([1], [error(-32600)]),
    ([1, 2, 3], [error(-32600)] * 3),
    (
        [
            request("sum", [3, 4], id="1"),
            request("notify_hello", [7]),
            request("subtract", [42, 23], id="2"),
            {"foo": "boo"},
            request("foo.get", {"name": "myself"}, id="5"),
            request("echo", [["hello", 5]], id="9"),
        ],
        [
            result(7, "1"),
            result(19, "2"),
            error(-32600),
            error(-32601, "5"),
            result(["hello", 5], "9"),
        ],
    ),
    ([request("notify_sum", [1, 2, 4]), request("notify_hello", [7])], None),
]


def test_each_example_of_the_specification_gives_its_answer(client):
    for message, answer in EXAMPLES:
        client.send(message)
        if answer is not None:
            assert without_data(client.receive()) == answer
        assert client.ask(request("sum", [1, 1], id="next")) == result(2, "next")


@pytest.mark.parametrize(
    "text", ["0", '""', "null", "-7", "1.50", "1e3", "18446744073709551616123", '"\\u00e9\\n"']
)
def test_an_id_comes_back_as_it_was_written(client, text):
    client.send(f'{{"params":[1,2], "jsonrpc":"2.0","id" : {text} ,"method":"sum"}}'.encode())
    assert client.input.readline().decode() == f'{{"jsonrpc":"2.0","id":{text},"result":3}}\n'


def test_messages_may_have_a_mark_share_a_line_and_be_split_anywhere(client):
    text = json.dumps(request("echo", ['é"}'], id=1), indent=1, ensure_ascii=False)
    for byte in ("\ufeff \r\n" + text + text).encode():
        client.send(bytes([byte]))
    assert [client.receive(), client.receive()] == [result('é"}', 1)] * 2


def test_errors_have_their_codes_and_names(client):
    assert client.ask(request("fail", ['a "b"\n'], id=1))["error"] == {
        "code": -32000,
        "message": 'a "b"\n',
        "data": {"name": "playground.failed"},
    }
    wrong = client.ask(request("sum", [1, "two"], id=1))["error"]
    assert (wrong["code"], wrong["data"]["name"]) == (-32602, "tellask.type")
    assert "argument 2 (b)" in wrong["message"]
    assert '"nope"' in client.ask(request("nope", id=1))["error"]["data"]["detail"]
    assert "column 6" in client.ask(b'{"a" 1}')["error"]["data"]["detail"]
    assert without_data(client.ask({"method": "sum", "id": 4})) == error(-32600, 4)
    assert without_data(client.ask(request("sum", [1, 2], id=[4]))) == error(-32600)


def test_a_batch_waits_for_all_its_answers_and_others_do_not_wait_for_it(client):
    client.send([request("sleep", [100], id=1), request("sum", [1, 2], id=2)])
    assert client.ask(request("sum", [2, 2], id=3)) == result(4, 3)
    assert client.receive() == [result(3, 2), result(None, 1)]


def test_a_batch_is_bounded(client):
    answers = client.ask([request("sum", [i, 1], id=i) for i in range(65536)])
    assert [answer["result"] for answer in answers] == list(range(1, 65537))
    assert "max_asks" in client.ask([1] * 65537)["error"]["data"]["detail"]


def test_paths_begin_at_the_message(client):
    shared = {"foos": [{"a": "aaaaa"}, {"$ref": "$.params[0].foos[0]"}]}
    assert client.ask(request("echo", [shared], id=1))["result"]["foos"][1] == {
        "$ref": "$.result.foos[0]"
    }
    second = request("echo", [[{"$ref": "$[1].params[0]"}]], id=2)
    assert client.ask([request("sum", [1, 2], id=1), second])[1]["result"] == [
        {"$ref": "$[1].result"}
    ]
    assert client.ask(request("echo", [{"$ref": "$.a"}], id=3))["error"]["code"] == -32602
    data = [{"$$ref": "$"}, {"$ref": "#/a"}, {"$actor": 1}]
    assert client.ask(request("echo", [data], id=4))["result"] == data


def test_no_part_of_a_broken_batch_runs(playground, client):
    tell = json.dumps(request("add", [1, 2])).encode()
    assert without_data(
        client.ask(b"[\n" + tell + b"\n" + tell + b"\n" + tell + b"\n]\n")
    ) == error(-32700)
    assert client.receive() is None
    assert tellask("call", playground.url, "total").stdout == "0\n"


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1\r\n\r\n", b' "a"\n', b"\xef\xbb\xbf1\n"])
def test_any_other_opening_closes_the_link(client, start):
    assert client.ask(start + json.dumps(request("sum", [1, 2], id=1)).encode()) is None


def test_a_client_that_does_not_read_is_not_read(playground, client):
    before = playground.status("VmRSS")
    client.link.settimeout(1)
    with pytest.raises(TimeoutError):
        for _ in range(2000):
            client.send(b"[1]{}" * 20000)
    assert playground.status("VmRSS") - before < 100_000


def test_standard_input_may_end_anywhere():
    text = json.dumps(request("sleep", [10], id="a")) + '{"jsonrpc":'
    done = subprocess.run(
        [PLAYGROUND, "stdio:"], input=text, capture_output=True, text=True, timeout=60
    )
    answers = [without_data(json.loads(line)) for line in done.stdout.splitlines()]
    assert answers == [error(-32700), result(None, "a")]


def test_the_native_dialect_takes_json_bodies(client):
    assert client.ask(request("rpc.hello", [{"tellask": 1}], id=0))["result"]["tellask"] == 1
    client.send(wire.frame(wire.METHOD, body=b"echo"))
    client.send(wire.call(0, b'[[{"$ref":"$.params[0]"}]]', 5) + wire.call(0, b"[1,2]", 6))
    answers = {}
    while len(answers) < 2:
        size, kind, _, _, subject = wire.HEADER.unpack(client.input.read(wire.HEADER.size))
        body = client.input.read(size - wire.HEADER.size)
        if kind in (wire.REPLY, wire.ERROR):
            answers[subject] = json.loads(body)
    assert answers[5] == [{"$ref": "$.result"}]
    assert answers[6][:2] == [-8, "tellask.type"]


def test_a_listener_can_be_pinned_to_one_encoding(serve):
    urls = serve("tcp://127.0.0.1:0?encoding=json", "tcp://127.0.0.1:0?encoding=msgpack").urls
    text, binary = (url.partition("?")[0] for url in urls)
    with wire.Plain(text) as link:
        link.send([0, 1, "sum", [1, 2]])
        assert link.receive() is None
    with Lines(binary) as link:
        assert link.ask(request("sum", [1, 2], id=1)) is None
    assert [tellask("call", url, "sum", "1", "2").stdout for url in urls] == ["3\n"] * 2


def test_an_oversized_message_names_the_limit(serve):
    with Lines(serve("tcp://127.0.0.1:0", program=BUILD / "tests" / "shop-server").url) as link:
        threading.Thread(target=lambda: flood(link), daemon=True).start()
        assert "max_message_bytes" in link.receive()["error"]["data"]["detail"]


def flood(link):
    try:
        link.send(b'{"a":"' + b"x" * (65 << 20))
    except OSError:
        return


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        ({"result": [1]}, 0, "[1]"),
        ({"result": 2, "error": None}, 0, "2"),
        ({"error": {"code": 7, "message": "no", "data": [1]}}, 1, "remote.error: no (code 7): [1]"),
        ({"error": {"code": -32601, "message": "what?"}}, 1, "tellask.no_method: what?"),
        ({"id": None, "error": {"code": -32700, "message": "eh"}}, 4, "could not read"),
    ],
)
def test_our_client_calls_someone_elses_server(answer, status, said):
    def serve_once():
        with listener.accept()[0] as link, link.makefile("rb") as lines:
            for message in map(json.loads, lines):
                unknown = {"error": {"code": -32601, "message": "unknown"}}
                body = answer if message == request("m", [1], id=message["id"]) else unknown
                link.sendall(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | body).encode())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve_once)
        server.start()
        done = tellask("call", f"tcp://:{listener.getsockname()[1]}?encoding=json", "m", "1")
        server.join()
    assert done.returncode == status
    assert said in done.stdout + done.stderr
