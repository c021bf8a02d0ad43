"""What the tests of daemons share: forking.c, and a plain client for a socket.

It is imported before it is loaded as a plugin, so it says PYTEST_DONT_REWRITE.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess

import pytest
from conftest import ROOT, compile_program


class Caller(socket.socket):
    """Speaks JSON-RPC to a path, to "@name", or to a host and port."""

    def __init__(self, address):
        super().__init__(socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX)
        self.settimeout(20)
        is_abstract = str(address).startswith("@")
        self.connect(
            address
            if isinstance(address, tuple)
            else "\0" + address[1:]
            if is_abstract
            else str(address)
        )

    def send(self, method, *params, is_ask=True):
        call = {"jsonrpc": "2.0", "method": method, "params": params}
        self.sendall(json.dumps(call | ({"id": 1} if is_ask else {})).encode() + b"\n")

    def answer(self):
        return json.loads(self.recv(4096))["result"]

    def ask(self, method, *params):
        self.send(method, *params)
        return self.answer()


class Program:
    """A process and its descendants, in a session of their own. A read fails after 20 s."""

    def __init__(self, command, log, **options):
        self.log_path = log
        self.pids = []
        self.output, theirs = socket.socketpair()
        self.output.settimeout(20)
        self.lines = self.output.makefile()
        with theirs, log.open("w") as errors:
            streams = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": errors}
            self.process = subprocess.Popen(command, start_new_session=True, **streams, **options)

    @property
    def log(self):
        return self.log_path.read_text()

    def line(self):
        line = self.lines.readline()
        assert line, self.log
        return line.strip()

    def pid(self):
        word, _, pid = self.line().partition(" ")
        assert word == "pid", f"{word} {pid}"
        self.pids.append(os.pidfd_open(int(pid)) if int(pid) != self.process.pid else None)
        return int(pid)

    def go_on(self):
        os.write(self.process.stdin.fileno(), b"\n")

    def rest(self):
        """The output until every process has ended."""
        self.process.stdin.close()
        return self.lines.read().splitlines()

    def stop(self):
        for handle in filter(None, self.pids):
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process, self.lines, self.output:
            assert "Sanitizer" not in self.log and "runtime error" not in self.log, self.log


@pytest.fixture
def start(tmp_path):
    programs = []

    def start(*command, **options):
        programs.append(Program(command, tmp_path / f"program{len(programs)}.log", **options))
        return programs[-1]

    yield start
    for program in programs:
        program.stop()


@pytest.fixture(scope="session")
def forking_program(tmp_path_factory):
    source = ROOT / "tests" / "programs" / "forking.c"
    return compile_program(source, tmp_path_factory.mktemp("forking") / "forking")


@pytest.fixture
def forking(start, forking_program):
    """Starts forking.c with a URL and its steps."""
    return lambda url, steps, **options: start(forking_program, url, *steps.split(), **options)
