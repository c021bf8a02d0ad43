"""Five times the actors cost about five times the instructions. It needs a build without ASan."""

import re
import subprocess
from pathlib import Path

import pytest
from conftest import compile_program


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    source = Path(__file__).with_name("workloads.c")
    return compile_program(source, tmp_path_factory.mktemp("growth") / "workloads")


def instructions(*words):
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    done = subprocess.run([*tool, *words], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return int(re.search(r"I +refs: +([\d,]+)", done.stderr)[1].replace(",", ""))


@pytest.mark.parametrize(
    "name",
    [
        "defer_here",
        "defer_on_another_loop",
        "defer_on_a_connection",
        "defer_on_a_peers_actor",
        "crash_siblings",
        "fill_serial_group",
        "wait_for_one_sink",
        "subscribe_to_one_topic",
    ],
)
def test_cost_grows_in_proportion(workloads, name):
    fixed, few, many = (instructions(workloads, name, str(count)) for count in (1, 300, 1500))
    assert (many - fixed) / (few - fixed) < 7
