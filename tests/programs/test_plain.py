"""Plain MessagePack-RPC, as other people's clients send it."""

import contextlib
import resource
import signal
import socket
import subprocess

import msgpack
import pytest
from conftest import BUILD, PLAYGROUND
from msgpack import packb
from web import Socket
from wire import Plain


@pytest.fixture
def client(playground):
    """Another client is served after whatever the test does."""
    with Plain(playground.url) as bystander, Plain(playground.url) as link:
        assert bystander.ask("sum", 1, 1) == 2
        yield link
        assert bystander.ask("sum", 2, 2) == 4


def test_the_playground_does_what_it_says(client):
    assert client.ask("subtract", 42, 23) == 19
    assert client.ask("half", 3) == 1.5
    assert client.ask("sum", 2**63 - 1, 1)[1].startswith("playground.overflow: ")
    assert client.ask("fail", "why not") == [0, "playground.failed: why not"]
    client.send([2, "add", [1, 2]], [2, "add", [3, 4]])
    assert client.ask("total") == 10
    assert client.ask("add", 1, 1) is None


@pytest.mark.parametrize(
    "value",
    [
        18446464814936021036,
        {1: "a", None: "b", "__proto__": {}},
        [b"\xff", "\0é", 0.1, msgpack.Timestamp(-1, 5), msgpack.ExtType(84, b"ab")],
        pytest.param("x" * 3_000_000, id="large"),
    ],
)
def test_echo_changes_nothing(client, value):
    assert client.ask("echo", value) == value


@pytest.mark.parametrize("ask_id", [0, 2**32 - 1])
def test_any_id_comes_back(client, ask_id):
    client.send([0, ask_id, b"sum", [1, 2]], [0, ask_id, "sum", [1, 2]])
    assert [client.receive(), client.receive()] == [[1, ask_id, None, 3]] * 2


def test_wide_headers_and_missing_parameters_are_read(client):
    client.send(b"\xdd\0\0\0\4\xcc\0\xcf" + bytes(8) + b"\xd9\3sum\xdc\0\2\1\2")
    client.send([0, 1, "total"], [0, 2, "total", None])
    assert [client.receive()[3] for _ in range(3)] == [3, 0, 0]


def test_messages_may_be_split_anywhere(playground, client):
    with Plain(playground.url) as pacer:
        for byte in packb([0, 1, "sum", [70000, 2]]) * 2 + packb([0, 2, "echo", ["é" * 20]]):
            client.send(bytes([byte]))
            pacer.ask("total")
    assert [client.receive()[3] for _ in range(3)] == [70002, 70002, "é" * 20]


def test_replies_come_as_they_are_ready(client):
    client.send([0, 1, "sleep", [300]], *([0, i, "sum", [i, 1]] for i in range(2, 1000)))
    assert [client.receive()[1] for _ in range(999)] == [*range(2, 1000), 1]


@pytest.mark.parametrize(
    ("request_bytes", "message"),
    [
        (packb([0, 1, "nope", []]), 'tellask.no_method: playground has no method "nope"'),
        (packb([0, 1, "sum", [1, "2"]]), 'argument 2 (b): expected an integer, got the string "2"'),
        (packb([0, 1, "sum", [1]]), "argument 2 (b) is missing"),
        (packb([0, 1, "sum", 5]), "expected a list of arguments"),
        (packb([0, 1, "sleep", [-1]]), "-1 does not fit uint32"),
        (packb([0, 1, 5, []]), "the method is a string"),
        (b"\x94\0\1\xa4echo\x91\xa1\xff", "not UTF-8"),
        (b"\x94\0\1\xa4echo" + b"\x91" * 100_000 + b"\1", "(limit max_depth)"),
    ],
    ids=range(8),
)
def test_a_bad_call_gets_its_error_and_the_connection_lives(client, request_bytes, message):
    client.send([2, "nope", []], [1, 99, None, 1], request_bytes)
    kind, ask_id, (code, text), result = client.receive()
    assert (kind, ask_id, code, result) == (1, 1, 0, None)
    assert message in text
    assert client.ask("sum", 1, 2) == 3


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (b"\xdd\xff\xff\xff\xff", "(limit max_message_bytes)"),
        (b"\x91\xdb\x04\0\0\0", "(limit max_message_bytes)"),
        (b"\x91\xc1", "byte 9 is 0xc1"),
    ],
)
def test_a_message_that_cannot_be_framed_gets_its_error_at_once(client, rest, message):
    client.send(b"\x94\0\1\xa4echo" + rest)
    assert message in client.receive()[2][1]
    assert client.receive() is None


@pytest.mark.parametrize(
    ("data", "logged"),
    [
        (b"\xdd\xff\xff\xff\xff", "claims at least 4294967300 bytes"),
        (b"POST / HTTP/1.1\r\n\r\n", 'got "POST / HTTP/1.1\\x0d"'),
        (packb([7, 1]), "is not a request"),
    ],
)
def test_what_has_no_id_to_answer_is_logged_and_closed(playground, client, data, logged):
    client.send(data)
    assert client.receive() is None
    assert logged in playground.log


def test_the_end_of_input_still_gets_what_is_owed(client):
    client.send([0, 1, "sleep", [50]], packb([0, 2, "sum", [1, 2]])[:-1])
    client.link.shutdown(socket.SHUT_WR)
    assert "the input ended 9 bytes into a message" in client.receive()[2][1]
    assert [client.receive(), client.receive()] == [[1, 1, None, None], None]


def test_tells_sent_just_before_hanging_up_all_run(serve, tmp_path):
    server = serve(f"unix://{tmp_path}/s")
    with Plain(server.url) as link:
        link.send(packb([2, "add", [1, 0]]) * 100_000)
    with Plain(server.url) as link:
        assert any(link.ask("total") == 100_000 for _ in range(10_000))


def test_a_client_that_never_reads_is_slowed_and_loses_nothing(playground, client):
    request = packb([0, 1, "echo", [b"x" * 1000]])
    before = playground.status("RssAnon")
    client.link.settimeout(1)
    sent = 0
    with contextlib.suppress(TimeoutError):
        while sent < 500_000_000:
            sent += client.link.send((request * 100)[sent % len(request) :])
    assert sent < 100_000_000
    assert playground.status("RssAnon") - before < 40_000
    client.link.settimeout(20)
    assert all(client.receive()[3] == b"x" * 1000 for _ in range(sent // len(request)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_and_exits_0(serve, tmp_path, number):
    server = serve(f"unix://{tmp_path}/s")
    with Plain(server.url) as link:
        link.send([0, 1, "sleep", [200]])
        server.process.send_signal(number)
        assert [link.receive(), link.receive()] == [[1, 1, None, None], None]
    assert server.process.wait(20) == 0
    assert not (tmp_path / "s").exists()


def test_running_out_of_descriptors_delays_peers_and_no_more(serve):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))

    server = serve("tcp://127.0.0.1:0", preexec_fn=few_descriptors)
    links = []
    for _ in range(30):
        links.append(Plain(server.url))
        links[-1].send([0, 1, "sum", [1, 2]])
    for link in links:
        with link:
            assert link.receive() == [1, 1, None, 3]
    assert "Too many open files; raise ulimit -n" in server.log


@pytest.mark.parametrize("scheme", ["tcp", "http"])
def test_out_of_descriptors_those_that_never_spoke_give_way(serve, scheme):
    def usual_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = serve("tcp://127.0.0.1:0", f"{scheme}://127.0.0.1:0", preexec_fn=usual_descriptors)
    with Plain(server.url) as idle, contextlib.ExitStack() as stack:
        assert idle.ask("sum", 1, 1) == 2
        silent = [stack.enter_context(Plain(server.urls[1])) for _ in range(1030)]
        with Plain(server.url) as newcomer:
            assert newcomer.ask("sum", 1, 2) == 3
        assert idle.ask("sum", 2, 2) == 4
        assert silent[0].receive() is None
    assert "connections that had sent no message" in server.log


def test_silent_websockets_give_way_on_every_loop(serve):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    program = BUILD / "tests" / "club-server"
    url = serve("http://127.0.0.1:0/club", program=program, preexec_fn=few_descriptors).url
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(Socket(url)) for _ in range(60)]
        assert [link.close_code() for link in silent[:2]] == [1001, 1001]


REQUESTS = packb([0, 0, "sleep", [20]]) + packb([0, 1, "sum", [1, 2]]) * 50_000
REPLIES = sorted([[1, 0, None, None]] + [[1, 1, None, 3]] * 50_000)


def unpack_all(data):
    unpacker = msgpack.Unpacker()
    unpacker.feed(data)
    return sorted(unpacker)


def test_stdio_serves_pipes():
    done = subprocess.run([PLAYGROUND, "stdio:"], input=REQUESTS, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"listening on stdio:\n")
    assert unpack_all(done.stdout) == REPLIES


def test_stdio_serves_files(tmp_path):
    (tmp_path / "in").write_bytes(REQUESTS)
    with (tmp_path / "in").open() as source, (tmp_path / "out").open("w") as sink:
        subprocess.run([PLAYGROUND, "stdio:"], stdin=source, stdout=sink, check=True, timeout=60)
    assert unpack_all((tmp_path / "out").read_bytes()) == REPLIES
    subprocess.run([PLAYGROUND, "stdio:"], stdin=subprocess.DEVNULL, check=True, timeout=60)


def test_stdio_survives_its_reader_going():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PLAYGROUND, "stdio:"], **pipes) as process:
        process.stdin.write(REQUESTS)
        process.stdin.flush()
        process.stdout.close()
        process.stdin.close()
        assert process.wait(20) == 0


def test_stdio_reports_output_that_it_could_not_write():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [PLAYGROUND, "stdio:"], input=REQUESTS, stdout=full, stderr=subprocess.PIPE, timeout=60
        )
    assert done.returncode == 1
    assert b"stdio: No space left on device" in done.stderr


def test_a_port_in_use_is_an_error(playground):
    done = subprocess.run(
        [PLAYGROUND, "tcp://:0", playground.url], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot listen on {playground.url}: Address already in use" in done.stderr
