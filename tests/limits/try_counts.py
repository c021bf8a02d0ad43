"""The limits on what adds up: at the limit, just over it, and at ten times it."""

import contextlib
import socket

import msgpack
import web
import wire
from trial import GIB, MIB, Trial, count_until, padded, sending

MOST = 65536


def ask(ask_id, method, *arguments):
    return msgpack.packb([0, ask_id, method, arguments])


def test_65536_references(serve):
    with Trial(serve, 192 * MIB) as trial, wire.Plain(trial.tcp) as client:
        with sending(client.link, [ask(1, "login", "ada") * MOST] * 10):
            for number in range(1, MOST + 1):
                assert client.receive()[3] == {"$actor": 2 * number}
            for _ in range(9 * MOST):
                assert "(limit max_references)" in client.receive()[2][1]
        assert client.ask("rpc.release", 2) is None
        assert client.ask("login", "ada") == {"$actor": 2 * MOST + 2}


def test_65536_asks_of_a_plain_peer_run_and_the_rest_wait(serve):
    forever = ask(1, "sleep", 1 << 30)
    with Trial(serve, 128 * MIB) as trial, wire.Plain(trial.tcp) as client:
        client.send(forever * (MOST - 1))
        assert client.ask("sum", 1, 2) == 3
        client.link.settimeout(2)
        with contextlib.suppress(TimeoutError):
            client.send(forever, [2, "add", [1, 1]], forever * 9 * MOST)
        with contextlib.suppress(TimeoutError):
            assert not client.receive()
        assert trial.bystander.ask("total") == 0


def has_ended(link):
    link.setblocking(False)
    try:
        return link.recv(1, socket.MSG_PEEK) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True
    finally:
        link.settimeout(20)


def test_buffers_of_1_gib(serve):
    """Each leaves a message unfinished, in a buffer that has doubled to just under 64 MiB."""
    size = 56 * MIB
    first = b"\x94\0\1\xa4echo\x91\xdb" + (size - 13).to_bytes(4)
    with Trial(serve, GIB + 256 * MIB) as trial, contextlib.ExitStack() as stack:
        hoarders = []

        def hoard(count):
            while len(hoarders) < count:
                hoarders.append(stack.enter_context(wire.Plain(trial.tcp)))
                with sending(hoarders[-1].link, padded(first, size)):
                    assert trial.bystander.ask("sum", 1, 2) == 3
            return [each for each in hoarders if not has_ended(each.link)]

        assert len(hoard(16)) == 16
        assert trial.server.log_without_slow_turns == ""
        assert len(hoard(18)) == 16
        assert (
            "over 1 GiB (limit max_buffer_bytes), and this peer holds the most" in trial.server.log
        )
        *others, survivor = hoard(10 * GIB // size)
        assert len(others) == 15
        for other in others:
            other.link.close()
        survivor.send(b"x")
        assert survivor.receive()[3] == "x" * (size - 13)


def log_in_by_post(trial, thousands):
    login = web.call(trial.http, web.rpc("login", "ada"))
    with web.Raw(trial.http) as client, sending(client.link, [login * 1000] * thousands):
        count_until(client.link, b'"result":{"$actor":2}', 1000 * thousands)


def test_2_000_000_sessions(serve):
    with Trial(serve, 1536 * MIB) as trial:
        log_in_by_post(trial, 1999)
        for _ in range(998):
            assert web.ask(trial.http, "login", "ada") == {"$actor": 2}
        with wire.Plain(trial.tcp) as last, wire.Plain(trial.tcp) as late:
            assert last.ask("login", "last") == {"$actor": 2}
            assert "there are 2000000 sessions (limit max_sessions)" in late.ask("login", "late")[1]
            with sending(late.link, [ask(1, "login", "late") * 100_000] * 180):
                count_until(late.link, b"(limit max_sessions)", 18_000_000)
            assert last.ask("2.logout") is None
            assert late.ask("login", "late") == {"$actor": 2}
