"""What a compiler says about the commonest mistakes: its first line must name the cause."""

import os
import re
import subprocess

import pytest
from conftest import ROOT

PROGRAM = """#include "all.h"
struct plain { int x; };
TA_STRUCT(point, (int, x), (int, y));
TA_STRUCT(post, (ta_str, text), (ta_list(point), path));
TA_SET(tags, ta_str);
#define greeter_METHODS TA_ASK(ta_str, greet, (ta_str, name)) TA_TELL(note, (post, entry))
TA_INTERFACE(greeter);
typedef struct { int count; } hello;
TA_ACTOR(hello, greeter, TA_ASYNC(note), TA_ON_START(begin, (int, first)), TA_ON_STOP(finish));
TA_DECLARE_STEP(tick, hello, uint64_t, (point, at));
TA_TASK(square, int, (int, n)) { *result = n * n; return TA_OK; }
TA_ACTIVITY(patrol, hello, (ta_str, area)) { return TA_OK; }
TA_STEP(later, hello, ta_str, (ta_promise(ta_str), reply), (double, weight))
{ return ta_reply(cx, ta_str, reply, value); }
static int begin(hello *self, ta_ctx *cx, int first) { return TA_OK; }
static void finish(hello *self, ta_ctx *cx) {}
static int hello_note(hello *self, ta_ctx *cx, post entry) { return TA_OK; }
static int hello_greet(hello *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name)
{
    ta_ref(greeter) to = ta_spawn_with(cx, hello, NULL, NULL, 1);
    ta_future(ta_str) greeting = greeter_greet(cx, to, name);
    ta_future(int) numbers[] = {ta_offload(cx, square, 2)};
    ta_future(void) timer = ta_launch(self, cx, patrol, "north");
    ta_stream(uint64_t) ticks = ta_every(cx, 1);
    ta_str text;
    point origin = {0, 0};
    ta_wait(cx, greeting, &text);
    ta_await(cx, greeting, &text);
    ta_all(cx, int, numbers, 1);
    ta_forward(cx, reply, greeting);
    ta_each(self, cx, ticks, tick, origin);
    return ta_then(self, cx, greeting, later, reply, 1);
}
TA_STEP_OK(tick, hello, uint64_t, (point, at)) { return TA_OK; }
"""
UNDECLARED = "is not declared to tellask"

# Each has a name, a right text, the wrong text that replaces it, and what the first error says.
# Where the compiler's own words are used, that is a pair: for gcc, and for clang.
MISTAKES = [
    ("then future", "greeting, later", "timer, later",
     "ta_then: the future timer is not of the type that the step later takes"),
    ("each stream", "ticks, tick, origin", "ticks, later, reply, 1",
     "ta_each: the stream ticks is not of the type that the step later takes"),
    ("forward future", "reply, greeting", "reply, timer",
     "ta_forward: timer does not give the type that reply takes"),
    ("wait value", "ta_wait(cx, greeting", "ta_wait(cx, numbers[0]",
     r"ta_wait: &text must point to the type of the future numbers\[0\]"),
    ("await value", "ta_await(cx, greeting, &text", "ta_await(cx, greeting, &origin",
     "ta_await: &origin must point to the type of the future greeting"),
    ("all futures", "int, numbers", "bool, numbers",
     r"ta_all: numbers must be an array of ta_future\(_?[bB]ool\)"),
    ("few captures", "later, reply, 1", "later, reply",
     "ta_then: too few captures for the step later"),
    ("many captures", "later, reply, 1", "later, reply, 1, 2",
     "ta_then: too many captures for the step later"),
    ("wrong capture", "later, reply, 1", "later, reply, name",
     ("incompatible type for argument 6 of 'ta_then_later'",
      "incompatible type 'ta_capture_weight_of_later'")),
    ("few for task", "square, 2", "square", "ta_offload: too few arguments for the task square"),
    ("many for task", "square, 2", "square, 2, 3",
     "ta_offload: too many arguments for the task square"),
    ("wrong for task", "square, 2", "square, reply",
     ("incompatible type for argument 3 of 'ta_offload_square'",
      "incompatible type 'ta_argument_n_of_square'")),
    ("few for activity", 'patrol, "north"', "patrol",
     "ta_launch: too few arguments for the activity patrol"),
    ("many for activity", '"north"', '"north", 1',
     "ta_launch: too many arguments for the activity patrol"),
    ("wrong for activity", '"north"', "1.5",
     ("incompatible type for argument 4 of 'ta_launch_patrol'",
      "incompatible type 'ta_argument_area_of_patrol'")),
    ("few for start", "NULL, NULL, 1", "NULL, NULL",
     "ta_spawn_with: too few arguments for the actor hello"),
    ("many for start", "NULL, NULL, 1", "NULL, NULL, 1, 2",
     "ta_spawn_with: too many arguments for the actor hello"),
    ("wrong for start", "NULL, NULL, 1", "NULL, NULL, reply",
     ("incompatible type for argument 5 of 'ta_spawn_with_hello'",
      "incompatible type 'ta_start_argument_first_of_hello'")),
    ("early step", "TA_DECLARE_STEP(tick, hello, uint64_t, (point, at));", "",
     "ta_each: there is no step tick before this line; .* TA_DECLARE_STEP"),
    ("unknown task", "square, 2", "cube, 2", "ta_offload: there is no task cube before this line"),
    ("missing step", "TA_STEP_OK(tick,", "TA_STEP_OK(tock,",
     ("'ta_missing_definition_of_step_tick'", "'ta_each_tick' .* is not defined")),
    ("changed step", "OK(tick, hello, uint64_t", "OK(tick, hello, int",
     ("conflicting types for 'ta_future_of_step_tick'", "redefinition with different types")),
    ("missing handler", "static int hello_note", "int other",
     ("'ta_missing_handler_hello_note'", "'hello_note' .* is not defined")),
    ("missing start", "static int begin", "int other",
     ("'ta_missing_start_function_of_hello' .* 'begin'", "'begin' .* is not defined")),
    ("missing stop", "static void finish", "void other",
     ("'ta_missing_stop_function_of_hello' .* 'finish'", "'finish' .* is not defined")),
    ("wrong handler", "cx, post entry", "cx, point entry", "conflicting types for 'hello_note'"),
    ("field", "(ta_str, text)", "(struct plain, text)",
     f"field text of post: the type struct plain {UNDECLARED}"),
    ("misspelled field", "(ta_str, text)", "(string, text)",
     f"field text of post: the type string {UNDECLARED}"),
    ("C string field", "(ta_str, text)", "(const char *, text)",
     rf"field text of post: the type const char \* {UNDECLARED}"),
    ("pointer field", "(ta_str, text)", "(point *, text)",
     rf"field text of post: the type point \* {UNDECLARED}"),
    ("list", "ta_list(point)", "ta_list(hello)",
     f"field path of post: the type ta_list_hello {UNDECLARED}"),
    ("set", "tags, ta_str", "tags, long", f"item of tags: the type long {UNDECLARED}"),
    ("parameter", "(post, entry)", "(struct plain, entry)",
     f"parameter entry of greeter.note: the type struct plain {UNDECLARED}"),
    ("result", "TA_ASK(ta_str", "TA_ASK(long",
     f"result of greeter.greet: the type long {UNDECLARED}"),
    ("capture", "(double, weight)", "(unsigned long, weight)",
     f"capture weight of later: the type unsigned long {UNDECLARED}"),
    ("reply type", "ta_str, reply, value", "hello, reply, *self",
     f"ta_reply: the type hello {UNDECLARED}"),
    ("reply promise", "ta_str, reply, value", "int, reply, 1",
     r"ta_reply: reply is not a ta_promise\(int\)"),
    ("reply value", "ta_str, reply, value", "ta_str, reply, weight",
     ("incompatible type for argument 4 of 'ta_reply_ta_str'",
      "passing 'double' to parameter of incompatible type 'ta_str'")),
    ("async", "TA_ASYNC(note)", "TA_ASYNC(nose)", "TA_ASYNC: the actor hello has no method nose"),
    ("two in async", "TA_ASYNC(note)", "TA_ASYNC(note, greet)", "TA_ASYNC names one method"),
    ("number in async", "TA_ASYNC(note)", "TA_ASYNC(note, 50)", "its options are TA_TIME_LIMIT"),
    ("flag in async", "TA_ASYNC(note)", "TA_ASYNC(note, TA_IDEMPOTENT)",
     "its options are TA_TIME_LIMIT"),
    ("bare async", "TA_ASYNC(note)", "TA_ASYNC", r"options of hello can be .*TA_ASYNC\(method\)"),
    ("limit beside async", "TA_ASYNC(note)", "TA_ASYNC(note), TA_TIME_LIMIT(50)",
     "TA_TIME_LIMIT or TA_CANCELABLE goes inside a TA_ASYNC"),
    ("limit in plain start", "(int, first))", "(int, first), TA_TIME_LIMIT(5))",
     "TA_ON_START takes no options"),
    ("flag in async start", "TA_ON_START(begin, (int, first)",
     "TA_ASYNC_START(begin, (int, first), TA_STRICT", "TA_ASYNC_START has a wrong option"),
    ("flag in activity", "(ta_str, area)", "(ta_str, area), TA_IDEMPOTENT",
     "TA_ACTIVITY has a wrong option"),
    ("methods", "greeter_METHODS", "greeter_METHOD",
     "interface greeter: define the macro greeter_METHODS before this line"),
]  # fmt: skip

MOST_LINES = 60


def run(compiler, folder, *arguments):
    command = [compiler, f"-I{ROOT}/include", *arguments]
    plain = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(
        command, cwd=folder, env=plain, capture_output=True, text=True, timeout=60
    )


@pytest.fixture(scope="module", params=["gcc", "clang"])
def compiler(request):
    return request.param


@pytest.fixture(scope="module")
def build(compiler, tmp_path_factory):
    """Compiles a program. The headers are precompiled, since they would take most of the time."""
    folder = tmp_path_factory.mktemp(compiler)
    (folder / "all.h").write_text("#pragma once\n#include <tellask/tellask.h>\n")
    assert run(compiler, folder, "-xc-header", "all.h", "-o", "all.h.gch").returncode == 0
    precompiled = ["-include-pch", "all.h.gch"] if compiler == "clang" else ["-Winvalid-pch"]

    def compile_program(source, *flags):
        (folder / "program.c").write_text(source)
        return run(compiler, folder, *precompiled, *flags, "program.c")

    return compile_program


def test_the_program_is_right(build):
    done = build(PROGRAM, "-c")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("name", "right", "wrong", "said"), MISTAKES, ids=[m[0] for m in MISTAKES])
def test_the_first_line_names_the_mistake(compiler, build, name, right, wrong, said):
    assert right in PROGRAM
    # gcc finds a missing function only when it generates code.
    stage = "-S" if compiler == "gcc" and name.startswith("missing") else "-fsyntax-only"
    done = build(PROGRAM.replace(right, wrong), stage)
    first = re.search(r"^.*(error|warning): .*", done.stderr, re.M)[0]
    if isinstance(said, tuple):
        said = said[compiler == "clang"]
    assert done.returncode != 0
    assert re.match(rf"program\.c:\d+:\d+: error: .*{said}", first)
    assert done.stderr.count("\n") <= MOST_LINES
