"""The default log, when standard error is closed, is not read, or is a file that stalls."""

import contextlib
import os
import pty
import re
import signal
import socket
import subprocess
import tty

import msgpack
import pytest
from conftest import PLAYGROUND, compile_program
from web import request
from wire import Plain

CLOSES = """
#include <tellask/tellask.h>
#include <unistd.h>
static void close_all(void) { close(0); close(1); close(2); }
int main(int argc, char **argv)
{
    if (argv[2][0] == 'b')
        close_all();
    ta_ctx *cx = ta_open(NULL);
    if (argv[2][0] == 'a')
        close_all();
    ta_ref(void) to[3];
    for (int i = 0; i < 3; i++)
        ta_wait(cx, ta_ready(cx, to[i] = ta_connect(cx, void, argv[1])), NULL);
    ta_log(cx, "a secret");
    for (int i = 0; i < 3; i++)
        ta_tell_by_name(cx, to[i], "last", ta_array(NULL, 0));
    return ta_close(cx);
}
"""

# It logs so many numbered lines of 1,000 bytes, within the limit on lines a second, and says so.
LOGS = """
#include <stdio.h>
#include <stdlib.h>
#include <tellask/metrics.h>
#include <tellask/tellask.h>
int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    if (argc > 3)
        ta_serve_metrics(cx, argv[3], NULL);
    for (int i = 0; i < atoi(argv[1]); i++) {
        ta_log(cx, "%01000d", i);
        ta_wait(cx, ta_after(cx, 55), NULL);
    }
    if (argv[2][0] == 'a')
        abort();
    puts("logged");
    fflush(stdout);
    if (argv[2][0] == 'w')
        ta_wait(cx, ta_when(cx, 0, TA_READABLE), NULL);
    return ta_close(cx);
}
"""

# Its writes to files stall, as on a disk that does not answer, until its loop has run ten timers.
STALLS = """
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <tellask/tellask.h>
#include <unistd.h>
static atomic_bool is_stalled, may_go_on;
ssize_t writev(int descriptor, const struct iovec *vectors, int count)
{
    for (is_stalled = true; !may_go_on;)
        usleep(1000);
    return syscall(SYS_writev, descriptor, vectors, count);
}
int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    ta_ref(void) out = ta_connect(cx, void, "stdio:?dialect=plain");
    for (int i = 0; i < 10 || !is_stalled; i++) {
        if (i < 10 && argv[1][0] == 'l')
            ta_log(cx, "%d", i);
        else if (i < 10)
            ta_tell_by_name(cx, out, "note", ta_array((ta_value[]){ta_int(i)}, 1));
        ta_wait(cx, ta_after(cx, 5), NULL);
    }
    may_go_on = true;
    return ta_close(cx);
}
"""


def build(folder, text):
    (folder / "main.c").write_text(text)
    return compile_program(folder / "main.c", folder / "main")


@pytest.mark.parametrize("when", ["before ta_open", "after ta_open"])
def test_with_descriptors_0_to_2_closed_no_line_reaches_a_peer(tmp_path, when):
    with socket.create_server(("127.0.0.1", 0)) as acceptor:
        url = f"tcp://127.0.0.1:{acceptor.getsockname()[1]}?dialect=plain"
        acceptor.settimeout(30)
        with subprocess.Popen([build(tmp_path, CLOSES), url, when]) as process:
            for link in [acceptor.accept()[0] for _ in range(3)]:
                with link, link.makefile("rb") as received:
                    assert received.read() == msgpack.packb([2, "last", []])
        assert process.returncode == 0


def open_terminal():
    ends = pty.openpty()
    tty.setraw(ends[1])
    return ends


KINDS = {
    "pipe": os.pipe,
    "socket": lambda: [end.detach() for end in socket.socketpair()],
    "terminal": open_terminal,
}


@pytest.fixture(params=KINDS)
def full(request):
    """A reader, and a blocking descriptor that has been filled with empty lines for it."""
    reading, writing = KINDS[request.param]()
    os.set_blocking(writing, False)
    for size in (1024, 1):
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writing, b"\n" * size)
    os.set_blocking(writing, True)
    with open(reading) as reader:
        yield (line.strip() for line in reader if line != "\n"), writing
    os.close(writing)


def test_a_server_whose_log_is_not_read_answers_and_obeys_sigterm(full):
    command = [PLAYGROUND, "tcp://127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=full[1], text=True) as server:
        try:
            with Plain(server.stdout.readline().split()[-1]) as link:
                link.send(*[[2, "x" * 200, []]] * 100)
                assert link.ask("sum", 1, 2) == 3
            server.terminate()
            assert server.wait(20) == 0
        finally:
            server.kill()
    assert os.get_blocking(full[1])


def test_lines_keep_their_order_and_those_dropped_are_counted(full, tmp_path):
    lines, writing = full
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": writing}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monitor = f"http://127.0.0.1:{probe.getsockname()[1]}"
    with subprocess.Popen([build(tmp_path, LOGS), "90", "wait", monitor], **pipes) as process:
        assert process.stdout.readline() == b"logged\n"
        kept = 0
        while not (
            notice := re.match(r"tellask: (\d+) log lines were dropped", line := next(lines))
        ):
            assert line == f"tellask: {kept:01000}"
            kept += 1
        assert kept >= 60 and kept + int(notice[1]) == 90
        page = request(monitor + "/metrics", "GET").data.decode()
        assert f"tellask_dropped_log_lines_total {notice[1]}\n" in page
    assert process.returncode == 0


def test_lines_that_wait_are_written_at_exit(full, tmp_path):
    lines, writing = full
    command = [build(tmp_path, LOGS), "3", "exit"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writing) as process:
        assert process.stdout.readline() == b"logged\n"
        assert [next(lines) for _ in range(3)] == [f"tellask: {i:01000}" for i in range(3)]


def test_a_file_that_stalls_does_not_stop_the_loop(tmp_path):
    program = build(tmp_path, STALLS)

    def written(what, stream):
        with (
            open(tmp_path / what, "wb") as file,
            subprocess.Popen([program, what], stdin=subprocess.PIPE, **{stream: file}) as run,
        ):
            try:
                assert run.wait(30) == 0
            finally:
                run.kill()
        return (tmp_path / what).read_bytes()

    assert written("log", "stderr") == b"".join(b"tellask: %d\n" % i for i in range(10))
    assert written("tells", "stdout") == b"".join(
        msgpack.packb([2, "note", [i]]) for i in range(10)
    )


def test_lines_are_out_before_an_abort(tmp_path):
    command = [build(tmp_path, LOGS), "3", "abort"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    assert done.returncode == -signal.SIGABRT
    assert done.stderr.splitlines() == [f"tellask: {i:01000}" for i in range(3)]
