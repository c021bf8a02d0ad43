"""Forking after ta_open either works, or fails at once and names the cause."""

import os
import signal
from pathlib import Path

import pytest
from conftest import wait_until
from daemons import Caller

pytest_plugins = ["daemons"]

CANNOT = "the runtime cannot be used after fork(): "


@pytest.fixture
def path(tmp_path):
    return tmp_path / "socket"


@pytest.mark.parametrize(
    "steps",
    [
        "daemon say",
        "daemon_later",
        "fork parent:exit say",
        "fork parent:close parent:exit say",
        "fork parent:exit fork parent:close parent:exit say",
        "task fork parent:close parent:exit say",
    ],
)
def test_the_child_goes_on_serving(forking, path, steps):
    # The path is relative, and daemon() changes directory.
    program = forking("unix:socket", f"open listen {steps} run close", cwd=path.parent)
    child = program.pid()
    assert program.process.wait(20) == 0
    with Caller(path) as caller:
        assert caller.ask("pid") == caller.ask("pid_later") == child
    os.kill(child, signal.SIGTERM)
    assert program.rest() == []
    assert not path.exists()


def test_a_closing_parent_leaves_waiting_peers_to_the_child(forking, path):
    steps = "open listen say await fork parent:close parent:say parent:exit await say run close"
    program = forking(f"unix:{path}", steps)
    program.pid()
    with Caller(path) as caller:
        caller.send("pid")
        program.go_on()
        program.pid()
        program.go_on()
        assert caller.answer() == program.pid()


@pytest.mark.parametrize("threads", ["", "threads"])
@pytest.mark.parametrize("ending", ["child:exec", "child:exit", "child:close child:exit"])
def test_the_parent_goes_on_serving(forking, path, threads, ending):
    steps = f"{threads} open listen connect ask fork {ending} reap ask say run close"
    program = forking(f"unix:{path}", steps)
    answer = f"answer {program.process.pid}"
    assert program.line() == answer
    if "close" in ending:
        assert program.line().startswith("close: " + CANNOT)
    assert program.line() == answer
    with Caller(path) as caller:
        assert caller.ask("pid") == program.pid()
    program.process.terminate()
    assert program.rest() == []
    assert not path.exists()


def test_a_childs_close_leaves_the_listener_alone(forking, path):
    program = forking(f"unix:{path}", "open listen fork child:close child:exit reap say run close")
    parent = program.pid()
    with Caller(path) as caller:
        assert caller.ask("pid") == parent


def test_both_sides_serve_and_the_last_removes_the_file(forking, path):
    program = forking(f"unix:{path}", "open listen fork say run close say")
    pids = {program.pid(), program.pid()}
    with Caller(path) as caller:
        first = caller.ask("pid")
    os.kill(first, signal.SIGTERM)
    assert program.pid() == first
    with Caller(path) as caller:
        last = caller.ask("pid")
    assert {first, last} == pids
    os.kill(last, signal.SIGTERM)
    assert program.rest() == [f"pid {last}"]
    assert not path.exists()


def test_a_daemon_keeps_its_connections(forking, path):
    server = forking(f"unix:{path}", "open listen say run close")
    answer = f"answer {server.pid()}"
    client = forking(f"unix:{path}", "open connect ask daemon ask close")
    assert client.rest() == [answer, answer]


def test_a_daemon_stays_in_its_outer_event_loop(forking, path):
    program = forking(f"unix:{path}", "open listen embed daemon say run_embedded close")
    child = program.pid()
    for _ in range(2):
        with Caller(path) as caller:
            assert caller.ask("pid") == child
    assert program.rest() == []


def test_a_child_serves_its_parent_over_a_socketpair(forking):
    steps = "open pair fork child:say child:listen_pair child:run parent:connect_pair parent:ask"
    lines = forking("", steps + " close parent:reap").rest()
    assert lines == [lines[0], lines[0].replace("pid", "answer")]


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("threads open listen", "", "it had several loops"),
        ("open listen attach", "", "it had several loops"),
        ("open listen slow_task", "", "a task or a name lookup was running"),
        ("open listen connect ask", "parent:ask", "it had open connections"),
        ("open listen connect ask", "", "it had open connections"),
        ("open listen", "child:close_all", "its descriptors were closed"),
    ],
)
def test_every_entry_fails_and_names_the_cause(forking, path, before, after, cause):
    entries = ["run", "poll", "task", "flush", "fd", "attach", "listen", "close"]
    in_child = " ".join(f"child:{entry}" for entry in entries)
    program = forking(f"unix:{path}", f"{before} fork {after} {in_child} child:exit reap say")
    lines = [line for line in iter(program.line, f"pid {program.process.pid}") if ": " in line]
    assert [line.partition(":")[0] for line in lines] == entries
    assert all(CANNOT + cause in line for line in lines)
    assert "close_all" in after or program.log.count(f"tellask: {CANNOT}{cause}") == 1


def test_a_child_may_open_a_runtime_of_its_own(forking, path):
    in_child = "child:open child:connect child:ask child:close child:exit"
    program = forking(f"unix:{path}", f"open listen slow_task fork {in_child} run")
    assert program.line() == f"answer {program.process.pid}"


def has_ended(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"


@pytest.mark.parametrize("returns", [False, True])
def test_a_handlers_child_disturbs_neither_the_connection_nor_signals(forking, path, returns):
    program = forking(f"unix:{path}", "open listen say run")
    parent = program.pid()
    with Caller(path) as caller:
        child = caller.ask("spawn", returns)
        assert child > 0
        if returns:
            assert program.line().startswith(f"run: {CANNOT}it had open connections")
        else:
            wait_until(lambda: os.kill(child, signal.SIGTERM) or has_ended(child))
        assert caller.ask("pid") == parent


def test_closing_the_descriptors_without_a_fork_ends_the_process(forking, path):
    program = forking(f"unix:{path}", "open listen close_all run")
    assert program.process.wait(20) == -signal.SIGABRT
    assert "close descriptors before ta_open" in program.log
