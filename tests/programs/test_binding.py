"""binding.py serves an interface that it builds through ctypes, and the command calls it."""

import json
import os
import re
import subprocess
import sys

from conftest import BUILD, ROOT, tellask
from wire import Plain

LIBRARY = BUILD / "libtellask.so"


def environment():
    """ASan must be loaded before Python, whose own leaks are not ours to report."""
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    asan = re.search(r"/\S*libasan\S*", needed)
    return os.environ | ({"LD_PRELOAD": asan[0], "ASAN_OPTIONS": "detect_leaks=0"} if asan else {})


def test_python_serves_through_ctypes(serve):
    program = [sys.executable, ROOT / "tests" / "programs" / "binding.py", LIBRARY]
    server = serve("tcp://127.0.0.1:0", program=program, env=environment())

    def call(*words):
        done = tellask("call", server.url, *words)
        return done.stdout.strip() or done.stderr

    assert "delivery" in tellask("describe", server.url).stdout
    assert tellask("tell", server.url, "add", '[{"item": "tea", "quantity": 3}]').returncode == 0
    assert call("count", "tea") == "3"
    assert "python.KeyError" in call("count", "milk")
    assert "shelf.add: argument 1 (lines): [0]" in call("add", "[{}]")

    with Plain(server.url) as client:
        client.send([0, 1, "delivery", ["milk"]], [2, "add", [[{"item": "milk"}]]])
        assert client.receive() == [1, 1, None, 1]

    assert [json.loads(line) for line in call("lines").splitlines()] == [
        {"item": "tea", "quantity": 3},
        {"item": "milk", "quantity": 1},
    ]

    server.process.terminate()
    assert server.process.stdout.read() == "closed with {'tea': 3, 'milk': 1}\n"
    assert server.process.wait(20) == 0
    assert server.log_without_slow_turns == ""
