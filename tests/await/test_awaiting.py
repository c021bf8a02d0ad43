"""A user's program that awaits, under the usual tools. The library has no sanitizer."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import compile_program

SOURCE = Path(__file__).parent / "awaiting.c"
HARDENED = ["-O2", "-D_FORTIFY_SOURCE=3", "-fstack-protector-all", "-fstack-clash-protection"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("await") / "awaiting", "-g")


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("flags", [["-fsanitize=address"], HARDENED], ids=["asan", "hardened"])
def test_it_runs_with_these_flags(flags, tmp_path):
    done = run(compile_program(SOURCE, tmp_path / "awaiting", *flags), "100")
    assert (done.returncode, done.stderr) == (0, "")


def test_valgrind_reports_nothing(program):
    done = run("valgrind", "--error-exitcode=9", "--leak-check=full", program, "100")
    assert done.returncode == 0 and "switching stacks" not in done.stderr, done.stderr


def test_gdb_shows_the_handler_after_an_await(program):
    commands = ["-ex", "break surface", "-ex", "run", "-ex", "backtrace"]
    shown = run("gdb", "-batch", "-nx", *commands, "--args", program, "1").stdout
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", shown, re.MULTILINE)
    assert frames[:4] == ["surface", "descend", "descend", "whale_dive"], shown
    assert frames[-1] == "fiber_main" and "??" not in frames and "stopped" not in shown, shown


def test_an_overflow_ends_the_process(program):
    assert run(program, "600").returncode == 0
    assert run(program, "1000").returncode == -signal.SIGSEGV
