"""AddressSanitizer and Valgrind report a borrowed value in the first turn after its own.

The program is always built with the sanitizer. The library has it only in the asan build.
"""

import os
import subprocess

import pytest
from conftest import BUILD, ROOT, compile_program

SOURCE = ROOT / "tests" / "programs" / "borrowed.c"
PEERS = [
    "?encoding=msgpack",
    "?encoding=json",
    "?dialect=plain",
    "?dialect=plain&encoding=json",
    "?transport=websocket",
    "?transport=post",
    "?transport=post&encoding=json",
]
CASES = [
    *(("arguments", route) for route in ["local", "loop", *PEERS]),
    *(
        (kind, route)
        for kind in ["value", "error", "items", "wait"]
        for route in ["local", "loop", PEERS[0], PEERS[3]]
    ),
    *((kind, "local") for kind in ["captures", "fmt", "scratch", "start"]),
    ("start", "loop"),
]

without_sanitizer = pytest.mark.skipif(
    "-fsanitize" in os.environ.get("TELLASK_CFLAGS", ""), reason="it needs an ordinary library"
)


def assert_reported(*command, report="heap-use-after-free"):
    environment = {**os.environ, "ASAN_OPTIONS": "symbolize=0"}
    run = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)
    assert run.stdout == "kept\n", run.stderr
    assert report in run.stderr


def test_asan_reports_each_kind(tmp_path):
    program = compile_program(SOURCE, tmp_path / "borrowed", "-fsanitize=address")
    for case in CASES:
        print(case)
        assert_reported(program, *case)


@without_sanitizer
def test_asan_reports_with_the_shared_library(tmp_path):
    command = ["cc", "-fsanitize=address", f"-I{ROOT}/include", SOURCE, "-o", tmp_path / "borrowed"]
    subprocess.run([*command, f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltellask"], check=True)
    for route in ["local", PEERS[0]]:
        assert_reported(tmp_path / "borrowed", "arguments", route)


@without_sanitizer
def test_valgrind_reports(tmp_path):
    program = compile_program(SOURCE, tmp_path / "borrowed")
    valgrind = ["valgrind", "-q", "--exit-on-first-error=yes", "--error-exitcode=1"]
    assert_reported(*valgrind, program, "arguments", PEERS[0], report="free'd")
