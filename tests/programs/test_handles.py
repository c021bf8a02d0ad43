"""Streams and references, from clients that know only the specification."""

import json
import subprocess

import pytest
import wire
from conftest import BUILD, tellask
from msgpack import packb
from wire import CANCEL, CLOSE, ERROR, ITEM, MORE, RELEASE, REPLY, Native, Plain, amount, call

LOGIN, WHOAMI, COUNT, SUM, SLEEP = range(5)


def native(url, **terms):
    link = Native(url, **terms)
    link.define("login", "whoami", "count", "sum", "sleep")
    return link


def log_in(link, name):
    link.send(call(LOGIN, packb([name]), 1))
    return link.answer()[2]["$actor"]


def whoami(link, number):
    link.send(call(WHOAMI, packb([]), 2, target=number))
    kind, _, body = link.answer()
    return body[1] if kind == ERROR else body


def test_a_guessed_released_or_foreign_number_is_refused(playground):
    with native(playground.url) as ann, native(playground.url) as eve:
        number = log_in(ann, "ann")
        assert whoami(ann, number) == "ann"
        assert {whoami(eve, guess) for guess in [*range(1, 50), 2**32 - 2]} == {"tellask.no_actor"}
        assert whoami(ann, number + 2) == "tellask.no_actor"
        assert whoami(eve, log_in(eve, "eve")) == "eve"
        ann.send(amount(RELEASE, number, 1))
        assert whoami(ann, number) == "tellask.no_actor"
        assert log_in(ann, "ann") != number


@pytest.mark.parametrize(
    "wrong",
    [
        amount(RELEASE, 2, 2),
        amount(RELEASE, 4, 1),
        amount(MORE, 1, 0),
        amount(ITEM, 9, 1),
        call(SUM, wire.listing(4) + packb([1, 2]), 3, wire.HAS_HANDLES),
    ],
    ids=range(5),
)
def test_a_broken_rule_closes_the_channel(playground, wrong):
    with native(playground.url) as link:
        assert log_in(link, "ann") == 2
        link.send(wrong)
        kind, _, error = link.answer()
        assert (kind, error[1]) == (CLOSE, "tellask.protocol")


def test_a_stream_keeps_to_its_credit_and_ends_on_cancel(playground):
    cost = wire.HEADER.size + 1 + wire.CALL_CHARGE
    with native(playground.url, target_credit_bytes=100 * cost) as link:
        link.send(call(COUNT, packb([10**15]), 1, wire.WANTS_ITEMS))
        assert [link.answer() for _ in range(100)] == [(ITEM, 1, n) for n in range(100)]
        link.send(call(SUM, packb([1, 2]), 2))
        assert link.answer() == (REPLY, 2, 3)
        link.send(amount(MORE, 1, 2 * cost))
        assert [link.answer()[2] for _ in range(2)] == [100, 101]
        link.send(wire.frame(CANCEL, subject=1))
        assert link.answer()[2][1] == "tellask.canceled"
        link.send(call(COUNT, packb([1]), 3, wire.WANTS_ITEMS), call(COUNT, packb([2]), 4))
        assert [link.answer() for _ in range(3)] == [
            (ITEM, 3, 0),
            (REPLY, 3, None),
            (REPLY, 4, [0, 1]),
        ]


def test_a_canceled_ask_is_still_answered(playground):
    with native(playground.url) as link:
        link.send(call(SLEEP, packb([10**9]), 1), wire.frame(CANCEL, subject=1))
        assert link.answer()[2][1] == "tellask.canceled"


def test_plain_clients(playground):
    with Plain(playground.url) as ann, Plain(playground.url) as eve:
        assert ann.ask("count", 3) == [0, 1, 2]
        assert "max_message_bytes" in ann.ask("count", 10**15)[1]
        assert "playground.denied" in ann.ask("login", "admin")[1]
        number = ann.ask("login", "ann")["$actor"]
        assert ann.ask(f"{number}.whoami") == "ann"
        assert "tellask.no_actor" in eve.ask(f"{number}.whoami")[1]
        assert ann.ask("rpc.release", number) is None
        assert "tellask.no_actor" in ann.ask(f"{number}.whoami")[1]


@pytest.mark.parametrize("query", ["", "?encoding=json", "?dialect=plain"])
def test_the_command_prints_a_line_an_item(playground, query):
    done = tellask("call", playground.url + query, "count", "30000")
    assert (done.returncode, done.stderr) == (0, "")
    assert [json.loads(line) for line in done.stdout.splitlines()] == list(range(30000))


def test_the_command_describes_streams_and_references(playground):
    text = tellask("describe", playground.url).stdout
    assert "stream count(n: int64) -> int64" in text
    assert "-> ref<account>" in text
    assert "interface account" in text


def test_the_command_ends_when_its_reader_does(playground):
    command = [BUILD / "tellask", "call", playground.url, "count", str(10**15)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        process.wait(20)
