"""Fibers under the sanitizers, Valgrind and gdb, and with C++. The library has no sanitizer."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT

HERE = Path(__file__).parent
FAKE_STACKS = {"ASAN_OPTIONS": "detect_stack_use_after_return=1"}
REAL_STACKS = {"ASAN_OPTIONS": "detect_stack_use_after_return=0"}
ASAN = "gcc -fsanitize=address"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def program(compiler="gcc", *more):
        path = tmp_path_factory.mktemp("fiber") / "scenarios"
        flags = ["-O1", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include"]
        files = [HERE / "scenarios.c", *more, BUILD / "libtellask.a"]
        subprocess.run([*compiler.split(), *flags, *files, "-o", path], check=True)
        return path

    return program


def run(*words, env=None):
    env = os.environ | (env or {})
    return subprocess.run(words, capture_output=True, text=True, timeout=120, env=env)


def assert_clean(done):
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("env", [FAKE_STACKS, REAL_STACKS])
def test_asan_reports_only_a_true_leak(build, env):
    assert_clean(run(build(ASAN), "correct", env=env))
    assert_clean(run(build(ASAN), "exit_while_waiting", env=env))
    assert "111 byte(s) leaked in 1 allocation" in run(build(ASAN), "leak", env=env).stderr


def test_lsan_alone_reports_no_false_leak(build):
    for scenario in ("correct", "exit_while_waiting"):
        assert_clean(run(build("gcc -fsanitize=leak"), scenario))


def test_asan_finds_a_use_after_return_across_a_suspension(build):
    report = run(build(ASAN), "use_after_return", env=FAKE_STACKS).stderr
    assert "stack-use-after-return" in report and "read_after_return" in report


def test_tsan_reports_nothing(build):
    assert_clean(run(build("clang -fsanitize=thread"), "correct"))


def test_valgrind_reports_nothing(build):
    done = run("valgrind", "--error-exitcode=9", "--leak-check=full", build(), "correct")
    assert done.returncode == 0 and "switching stacks" not in done.stderr, done.stderr


def test_valgrinds_leak_check_skips_the_guards(build):
    options = ["-v", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite"]
    done = run("valgrind", *options, build(), "exit_while_waiting")
    assert done.returncode == 0 and "Checked " in done.stderr, done.stderr
    assert "due to read errors" not in done.stderr


def test_a_backtrace_ends_at_the_fibers_first_function(build):
    commands = ["-ex", "break count_frames", "-ex", "run", "-ex", "backtrace"]
    shown = run("gdb", "-batch", "-nx", *commands, "--args", build(), "trace").stdout
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", shown, re.MULTILINE)
    assert frames == ["count_frames", "entry", "fiber_main"] and "stopped" not in shown, shown
    assert run(build(), "trace").stdout == "3 frames\n"


def test_each_fiber_has_its_own_exceptions(build):
    assert_clean(run(build("gcc", HERE / "exceptions.cpp", "-lstdc++"), "exceptions"))


def test_a_waiting_fiber_weighs_a_page_and_is_returned(build):
    promised, waiting, afterwards = map(int, run(build(), "crowd").stdout.split())
    assert promised <= 4800
    assert abs(waiting - promised) < 100
    assert afterwards < 50


def test_a_program_that_awaits_needs_no_executable_stack_and_no_other_library(build):
    listing = run("readelf", "--wide", "--segments", "--dynamic", build()).stdout
    assert re.search(r"GNU_STACK .* RW ", listing)
    assert re.findall(r"NEEDED.*\[(?!ld-)(.*)\]", listing) == ["libc.so.6"]
