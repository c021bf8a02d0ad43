"""The bank example as a process: its fixed names, its store, and what survives kill -9.

TELLASK_KILLS sets the number of kills, and TELLASK_SEED the random choices.
"""

import json
import os
import random
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass

import pytest
from conftest import BUILD, tellask, wait_until
from wire import Plain, connect

BANK = BUILD / "examples" / "bank"
TCP, HTTP = "tcp://127.0.0.1:0", "http://127.0.0.1:0/"
CLEAN = {k: v for k, v in os.environ.items() if k not in ("TELLASK_STORE", "STATE_DIRECTORY")}


@pytest.fixture
def bank(serve, tmp_path):
    """Starts the bank in the test's folder, with these variables."""
    return lambda **more: serve(TCP, HTTP, program=BANK, cwd=tmp_path, env=CLEAN | more)


def kill(server):
    server.process.kill()
    assert server.process.wait() == -signal.SIGKILL, server.log
    server.process.stdout.close()


def printed(*words):
    done = tellask(*words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "null")


def request(method, *params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def curl(server, method, *params):
    command = ["curl", "-sS", "--noproxy", "*", "-H", "Content-Type: application/json"]
    command += ["-d", request(method, *params), server.urls[1]]
    return json.loads(subprocess.check_output(command, timeout=60))


def refusal(folder, *words, under=()):
    command = [*under, BANK, TCP, *words]
    done = subprocess.run(
        command, cwd=folder, env=CLEAN, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def watch(server, key):
    """Returns a socket on which the balances of an account arrive."""
    link, body = connect(server.urls[1]), request("watch", key)
    head = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    head += f"Accept: application/x-ndjson\r\nContent-Length: {len(body)}\r\n\r\n"
    link.sendall((head + body).encode())
    return link


# The fixed names and the store.


def test_the_methods_by_curl_and_by_the_command(bank):
    server = bank()
    assert curl(server, "balance", "ada")["result"] == 0
    assert curl(server, "deposit", "ada", 100)["result"] == 100
    assert printed("call", server.url, "deposit", "ada", "20") == 120
    assert "bank.short" in json.dumps(curl(server, "transfer", "ada", "bob", 121)["error"])
    assert "bank.short" in tellask("call", server.url, "transfer", "ada", "bob", "121").stderr
    assert "error" in curl(server, "transfer", "ada", "", 1)
    command = [BUILD / "tellask", "call", server.url, "watch", "bob"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert watcher.stdout.readline() == "0\n"
            printed("call", server.url, "transfer", "ada", "bob", "30")
            assert watcher.stdout.readline() == "30\n"
            assert curl(server, "deposit_later", "bob", "gift", 5, 10)["result"] is None
            assert watcher.stdout.readline() == "35\n"
        finally:
            watcher.kill()
    assert printed("call", server.url, "balance", "ada") == 90


@pytest.mark.parametrize(
    ("variables", "file"),
    [
        ({}, "bank.db"),
        ({"STATE_DIRECTORY": "state:other"}, "state/bank.db"),
        ({"STATE_DIRECTORY": "state", "TELLASK_STORE": "sqlite:chosen"}, "chosen"),
        ({"TELLASK_STORE": "memory:"}, None),
    ],
)
def test_where_the_store_is(bank, tmp_path, variables, file):
    (tmp_path / "state").mkdir()
    for balance in (7, 14 if file else 7):
        server = bank(**variables)
        assert curl(server, "deposit", "ada", 7)["result"] == balance
        kill(server)
    made = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".log"]
    names = {re.sub(r"-\w+$", "", str(path.relative_to(tmp_path))) for path in made}
    assert names == ({file} if file else set())
    assert all(path.stat().st_mode & 0o077 == 0 for path in made)


def test_a_second_process_is_refused_and_the_first_goes_on(bank, tmp_path):
    server = bank()
    assert "in use" in refusal(tmp_path)
    assert "in use" in refusal(tmp_path, "--store", f"sqlite:{tmp_path}/bank.db")
    assert curl(server, "deposit", "ada", 1)["result"] == 1


def test_a_corrupt_file_is_refused_and_left_alone(tmp_path):
    junk = b"This is not a database. " * 500
    (tmp_path / "bank.db").write_bytes(junk)
    assert "bank.db" in refusal(tmp_path)
    assert (tmp_path / "bank.db").read_bytes() == junk


def test_a_read_only_file_is_refused_and_loses_nothing(bank, tmp_path):
    server, file = bank(), tmp_path / "bank.db"
    curl(server, "deposit", "ada", 3)
    server.process.terminate()
    assert server.process.wait(20) == 0
    file.chmod(0o400)

    # Root may write to any file, unless it gives up that capability.
    under = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    if under and subprocess.run([*under, "test", "!", "-w", file]).returncode != 0:
        pytest.skip("root cannot give up its right to write here")
    assert "bank.db" in refusal(tmp_path, under=under)
    file.chmod(0o600)
    assert curl(bank(), "balance", "ada")["result"] == 3


def test_get_and_backup_while_it_runs(bank, tmp_path):
    server = bank()
    curl(server, "deposit", "ada", 42)
    assert printed("store", "get", tmp_path / "bank.db", "accounts", "ada") == {"cents": 42}
    assert tellask("store", "backup", tmp_path / "bank.db", tmp_path / "copy").returncode == 0
    assert curl(server, "deposit", "ada", 1)["result"] == 43
    assert curl(bank(TELLASK_STORE="sqlite:copy"), "balance", "ada")["result"] == 42


def test_a_tell_that_kills_the_process_is_set_aside_alone(serve, tmp_path):
    program, file = BUILD / "tests" / "poisoned", tmp_path / "store"
    healthy = CLEAN | {"TELLASK_STORE": f"sqlite:{file}"}
    poisoned = healthy | {"POISON": "1"}
    guests = [f"guest{i}" for i in range(8)]

    def aside():
        return [json.loads(line) for line in tellask("store", "aside", file).stdout.splitlines()]

    def meals(server):
        with Plain(server.url) as link:
            return [link.ask("eaten", guest) for guest in guests]

    server = serve(TCP, program=program, env=poisoned)
    with Plain(server.url) as link:
        link.send([0, 1, "serve", ["cook", guests]])
        assert server.process.wait(60) == -signal.SIGKILL
    deaths = 0
    while not aside():
        with subprocess.Popen([program, TCP], env=poisoned, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: process.poll() is not None or aside())
                deaths += process.poll() is not None
            finally:
                process.terminate()
        assert deaths <= 5
    assert deaths >= 3

    server = serve(TCP, program=program, env=poisoned)
    wait_until(lambda: meals(server) == ["ac"] + ["abc"] * 7)
    kill(server)
    assert [(tell["key"], tell["arguments"][1]) for tell in aside()] == [("guest0", "X")]
    assert tellask("store", "retry", file, "--all").stdout == "queued 1 message\n"
    server = serve(TCP, program=program, env=healthy)
    wait_until(lambda: meals(server) == ["acX"] + ["abc"] * 7)
    assert aside() == []


# Kills. The bank has no ledger, so the balances serve as one. A balance is a number in base 4 whose
# digits all begin as 1. Each call moves the amount of a digit that no other call to its accounts
# uses. So that digit becomes 0 after a debit, 2 after a credit, and 3 after a repeated credit.

ACCOUNTS, DIGITS, KILLS_IN_A_ROUND = 1000, 30, 25
OPENING = (4**DIGITS - 1) // 3


@dataclass
class Call:
    words: list
    digit: int
    effects: dict  # for each account, what its digit is once the call has run
    has_run: bool | None = None


def digit_of(balance, digit):
    return balance >> 2 * digit & 3


class Customers:
    """Random calls to one round's accounts, and all that the bank has said about them."""

    def __init__(self, chance, prefix):
        self.chance, self.calls = chance, []
        self.keys = [f"{prefix}-{i}" for i in range(ACCOUNTS)]
        self.free = {key: set(range(DIGITS)) for key in self.keys}
        self.seen = {key: set() for key in self.keys}

    def new_call(self):
        digits = None
        while not digits:
            key, to = self.chance.sample(self.keys, 2)
            digits = sorted(self.free[key] & self.free[to])
        digit = self.chance.choice(digits)
        cents, delay = 4**digit, self.chance.randrange(300)
        calls = [
            Call(["transfer", [key, to, cents]], digit, {key: 0, to: 2}),
            Call(["transfer", [key, "", cents]], digit, {key: 0}, has_run=False),
            Call(["deposit", [key, cents]], digit, {key: 2}),
            Call(["deposit_later", [key, f"t{digit}", cents, delay]], digit, {key: 2}),
        ]
        (call,) = self.chance.choices(calls, [12, 1, 3, 4])
        for used in call.effects:
            self.free[used].remove(digit)
        self.calls.append(call)
        return [0, len(self.calls) - 1, *call.words]

    def note(self, answer):
        _, number, error, result = answer
        call = self.calls[number]
        assert bool(error) == (call.has_run is False), (call, error)
        call.has_run = not error
        if call.words[0] == "deposit":
            self.seen[call.words[1][0]].add(result)

    def call_until_killed(self, server):
        answers = self.chance.choice([0, self.chance.randrange(1, 30), self.chance.randrange(300)])
        first = [self.new_call() for _ in range(40)]
        watchers = {key: watch(server, key) for key in {call[3][0] for call in first[-5:]}}
        with Plain(server.url) as link:
            link.send(*first)
            for _ in range(answers):
                self.note(link.receive())
                link.send(self.new_call())
            kill(server)
            with suppress(ConnectionError):
                while answer := link.receive():
                    self.note(answer)
        for key, watcher in watchers.items():
            with watcher, watcher.makefile("rb") as lines, suppress(ConnectionError):
                for line in lines:
                    if re.fullmatch(rb"\d+\n", line):
                        self.seen[key].add(int(line))

    def ask_all(self, server, method, *more):
        with Plain(server.url) as link:
            link.send(*([0, i, method, [key, *more]] for i, key in enumerate(self.keys)))
            answers = [link.receive() for _ in self.keys]
        return {self.keys[number]: result for _, number, _, result in answers}

    def audit(self, balances):
        expected = dict.fromkeys(self.keys, OPENING)
        for call in self.calls:
            has_run = call.has_run
            if has_run is None:
                has_run = digit_of(balances[call.words[1][0]], call.digit) != 1
            for key, digit in call.effects.items():
                assert digit_of(balances[key], call.digit) == (digit if has_run else 1), call
                expected[key] += (digit - 1) * 4**call.digit * has_run
        assert balances == expected
        for key, seen in self.seen.items():
            for balance in seen:
                for digit in range(DIGITS):
                    assert digit_of(balance, digit) in (1, digit_of(balances[key], digit)), key


def has_no_messages(file):
    return not re.search(r'"type":"(tell|timer)"', tellask("store", "export", file).stdout)


def test_the_books_balance_through_kills(bank, tmp_path):
    chance = random.Random(int(os.environ.get("TELLASK_SEED", "1")))
    kills, file = int(os.environ.get("TELLASK_KILLS", "25")), tmp_path / "bank.db"
    server = bank()
    for done in range(0, kills, KILLS_IN_A_ROUND):
        customers = Customers(chance, done)
        assert set(customers.ask_all(server, "deposit", OPENING).values()) == {OPENING}
        for _ in range(min(KILLS_IN_A_ROUND, kills - done)):
            customers.call_until_killed(server)
            server = bank()
        wait_until(lambda: has_no_messages(file), 120)
        assert tellask("store", "aside", file).stdout == ""
        customers.audit(customers.ask_all(server, "balance"))
