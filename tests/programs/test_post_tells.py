"""A POST of tells is answered only when they have all run."""

import json

import msgpack
import pytest
from conftest import compile_program
from web import post, rpc

PROGRAM = """
#include <stdio.h>
#include <tellask/tellask.h>
#define job_METHODS TA_TELL(run, (uint32_t, defer_ms))
TA_INTERFACE(job);
typedef struct { bool has_deferred; } worker;
TA_ACTOR(worker, job);
static int worker_run(worker *self, ta_ctx *cx, uint32_t defer_ms)
{
    if ((self->has_deferred = defer_ms > 0 && !self->has_deferred))
        return ta_defer(cx, ta_after(cx, defer_ms));
    return fclose(fopen(defer_ms ? "second" : "first", "w"));
}
int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    ta_listen(cx, argv[1], worker_spawn(cx));
    printf("listening on %s\\n", ta_listener_url(cx, 0));
    fflush(stdout);
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
"""

BODIES = {
    "a short name": lambda calls: b"".join(msgpack.packb([2, "run", c]) for c in calls),
    "a long name": lambda calls: b"".join(b"\x93\2\xd9\3run" + msgpack.packb(c) for c in calls),
    "json": lambda calls: json.dumps([json.loads(rpc("run", *c, ask_id=None)) for c in calls]),
}


@pytest.mark.parametrize("form", BODIES)
def test_204_comes_after_a_second_tell_that_defers(serve, tmp_path, form):
    (tmp_path / "main.c").write_text(PROGRAM)
    program = compile_program(tmp_path / "main.c", tmp_path / "main")
    url = serve("http://127.0.0.1:0/", program=program, cwd=tmp_path).url
    body = BODIES[form]([[0], [500]])
    kind = "application/json" if form == "json" else "application/msgpack"
    assert post(url, body, {"Content-Type": kind}).status == 204
    assert (tmp_path / "first").exists() and (tmp_path / "second").exists()
