"""What the macros accept, and what they refuse at build time, in each compiler.

test_errors.py has the wording for the commonest mistakes.
"""

import subprocess

import pytest
from conftest import ROOT

C = [["gcc", "-xc", "-std=c11"], ["clang", "-xc", "-std=c11"]]
CXX = [["g++", "-xc++", "-std=c++17"], ["clang++", "-xc++", "-std=c++17"]]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]

PROGRAM = """
#include <tellask/tellask.h>
TA_STRUCT(post, (ta_str, text));
#define greeter_METHODS TA_ASK(ta_str, greet, (ta_str, name)) TA_TELL(spawn, (int64_t, number)) \\
                        TA_TELL(connect, (post, entry))
TA_INTERFACE(greeter);
typedef struct { int count; } hello;
TA_ACTOR(hello, greeter);
TA_STEP(later, hello, ta_str, (ta_promise(ta_str), reply))
{ return ta_reply(cx, ta_str, reply, value); }
static int hello_greet(hello *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name)
{ return ta_then(self, cx, greeter_greet(cx, ta_self(cx, greeter), name), later, reply); }
static int hello_spawn(hello *self, ta_ctx *cx, int64_t n) { return self && cx && n; }
static int hello_connect(hello *self, ta_ctx *cx, post entry) { return self && cx && entry.text; }
int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    ta_ref(greeter) to = ta_spawn(cx, hello, NULL);
    ta_str text;
    post entry = {argv[argc - 1]};
    greeter_spawn(cx, ta_connect(cx, greeter, "stdio:"), 5);
    greeter_connect(cx, to, entry);
    ta_wait(cx, ta_ready(cx, to), NULL);
#ifndef __cplusplus
    ta_wait(cx, greeter_greet(cx, to, (post){argv[argc - 1]}.text), NULL);
#endif
    return ta_wait(cx, greeter_greet(cx, to, "world"), &text);
}
"""
REPLY = "ta_reply(cx, ta_str, reply, value)"


def build(compiler, source, *flags):
    command = [*compiler, *flags, f"-I{ROOT}/include", f"-I{ROOT}/tests", "-c", "-o/dev/null", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, timeout=120)


def ids(compiler):
    return compiler[0]


@pytest.mark.parametrize("compiler", C + CXX, ids=ids)
def test_right_programs_compile_without_a_warning(compiler):
    fields = ", ".join(f"(int, f{i}, TA_DEFAULT({i}))" for i in range(64))
    members = ", ".join(f"(int, f{i})" for i in range(64))
    constants = ", ".join(f"C{i}" for i in range(64))
    methods = " ".join(f"TA_ASK(wide, m{i}, (int, x))" for i in range(64))
    largest = f"""
        #include "legacy.h"
        #include "shop.h"
        #include "zoo.h"
        #include "../examples/jobs/jobs.h"
        TA_STRUCT(wide, {fields}, TA_STRICT);
        typedef wide mirror;
        TA_EXISTING(mirror, {members});
        enum full {{ {constants} }};
        TA_EXISTING_ENUM(enum full, {constants}, TA_TOLERANT, TA_NAME("Full"));
        #define MODE_ONE 1
        #define MODE_BIT (1 << 2)
        typedef int mode;
        TA_EXISTING_ENUM(mode, MODE_ONE, MODE_BIT, (-(1 << 3), TA_NAME("LOW")));
        #define many_METHODS {methods}
        TA_INTERFACE(many, TA_NAME("a.Many"));\n"""
    done = build(compiler, PROGRAM + largest, *STRICT)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("compiler", C + CXX, ids=ids)
def test_streams_tasks_and_joins_compile(compiler):
    program = """
    #include <tellask/tellask.h>
    #define side_METHODS TA_TELL(poke)
    TA_INTERFACE(side);
    #define pipe_METHODS TA_STREAM(int, copy, (ta_stream(int), from))
    TA_INTERFACE(pipe);
    typedef struct { ta_future(void) timer; ta_topic(int) news; } tube;
    TA_ACTOR(tube, pipe, TA_ALSO(side), TA_ON_START(begin, (int, n)));
    TA_TASK(square, int, (int, n)) { *result = n * n; return TA_OK; }
    TA_STEP(pass, tube, int, (ta_sink(int), out)) { return ta_push(cx, int, out, value); }
    TA_DECLARE_STEP(quiet, tube, void);
    TA_STEP(failed, tube, void, (ta_error, cause), (ta_pointer(ta_error), maybe))
    { return ta_then(self, cx, ta_after(cx, 1), quiet) +
             ta_then(self, cx, ta_after(cx, 1), failed, *ta_last_error(cx), error); }
    TA_STEP_OK(quiet, tube, void) { return ta_publish(cx, int, self->news, 1); }
    TA_STEP(hand_on, tube, void, (ta_sink(uint64_t), ticks), (ta_sink(int), out))
    { return ta_forward(cx, ticks, ta_every(cx, 1)) + ta_subscribe(cx, self->news, out); }
    static int tube_poke(tube *self, ta_ctx *cx)
    { return ta_debounce(self, cx, &self->timer, 5, quiet); }
    static int tube_copy(tube *self, ta_ctx *cx, ta_sink(int) out, ta_stream(int) from)
    { return ta_each(self, cx, from, pass, out); }
    int constant(ta_ctx *cx, const ta_future(int) *all, const ta_stream(int) items, const int *none)
    {
        int n;
        return ta_wait(cx, all[0], &n) + ta_wait(cx, ta_next(cx, items), &n) +
               ta_wait(cx, ta_catch(cx, all[1], NULL, none), &n) +
               ta_wait(cx, ta_race(cx, int, all, 2), &n);
    }
    static int begin(tube *self, ta_ctx *cx, int n)
    {
        ta_sink(int) out;
        ta_ref(pipe) other = ta_spawn_with(cx, tube, self, NULL, n);
        ta_future(int) two[] = {ta_catch(cx, ta_offload(cx, square, n), NULL, &n),
                                ta_next(cx, pipe_copy(cx, other, ta_stream_open(cx, int, &out)))};
        self->news = ta_topic_open(cx, int, TA_SLOW_FAILS, 1);
        return ta_cancel(cx, ta_all(cx, int, two, 2)) + ta_cancel(cx, ta_every(cx, 1));
    }
    """
    done = build(compiler, program + "\n", *STRICT, "-fsyntax-only")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("compiler", C, ids=ids)
def test_arguments_may_be_converted_and_may_hold_commas(compiler):
    many = ", ".join(map(str, range(200)))
    program = f"""
    #include <tellask/tellask.h>
    #define max(a, b) ((a) > (b) ? (a) : (b))
    TA_STRUCT(range, (int, min), (int, max));
    TA_STEP(step, void, int, (double, weight), (range, span), (ta_list(int), all)) {{ return 0; }}
    TA_TASK(width, int, (ta_pointer(range), span)) {{ return TA_OK; }}
    TA_ACTIVITY(roam, void, (range, span)) {{ return TA_OK; }}
    int use(ta_ctx *cx, ta_promise(range) reply, const ta_future(int) *next, range span)
    {{
        ta_launch(NULL, cx, roam, (range){{1, 2}});
        ta_then(NULL, cx, *next++, step, span.max, span, ta_list_of(int, 1, 2));
        ta_then(NULL, cx, ta_offload(cx, width, &(range){{1, 2}}), step, 1, (range){{1, 2}},
                (ta_list(int)){{(const int[]){{{many}}}, 200}});
        return ta_reply(cx, range, reply, (range){{1, 2}});
    }}
    """
    done = build(compiler, program + "\n", *STRICT, "-fsyntax-only")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("compiler", C + CXX, ids=ids)
def test_each_header_stands_alone(compiler):
    for header in (ROOT / "include" / "tellask").glob("*.h"):
        done = build(compiler, f"#include <tellask/{header.name}>\n", *STRICT, "-fsyntax-only")
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("compiler", C, ids=ids)
@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('to, "world")', "to, 5)", "integer"),
        ('"stdio:"), 5)', '"stdio:"), "5")', "pointer"),
        ("to, entry)", "to, text)", "incompatible type"),
        ("to, entry)", "to)", "too few arguments"),
        ("ta_ready(cx, to), NULL", "ta_every(cx, 1), NULL", "must_be_a_future_"),
        ("ta_ready(cx, to)", "ta_ready(cx, ta_after(cx, 1))", "must_be_a_ref_sink_or_topic_"),
        (REPLY, "ta_stop(cx, reply)", "must_be_a_ref_"),
        (REPLY, "ta_end(cx, reply)", "must_be_a_sink_or_topic_"),
        (REPLY, "ta_cancel(cx, ta_nobody)", "must_be_a_future_or_stream_"),
        (REPLY, 'ta_fail(cx, ta_nobody, "a", "b")', "must_be_a_promise_sink_or_topic_"),
        (REPLY, "ta_subscribe(cx, (ta_sink(int)){0}, (ta_topic(int)){0})", "must_be_a_topic_"),
        (REPLY, "ta_subscribe(cx, (ta_topic(int)){0}, (ta_sink(bool)){0})", "type"),
        (REPLY, "ta_cancel(cx, ta_race(cx, int, (ta_future(bool) *)self, 1))", "an array of"),
        (REPLY, "!ta_enum_name(post, 1)", "type"),
        (REPLY, "!ta_stream_open(cx, int, (ta_sink(bool) *)self).id", "point to a ta_sink(int)"),
        ("ta_then(self, cx", "ta_then(&reply, cx", "incompatible pointer type"),
    ],
    ids=range(16),
)
def test_wrong_programs_fail_with_default_flags(compiler, right, wrong, said):
    assert right in PROGRAM
    done = build(compiler, PROGRAM.replace(right, wrong))
    errors = [line for line in done.stderr.splitlines() if "error:" in line]
    assert done.returncode != 0
    assert said in errors[0]


def errors_of(compiler, source):
    done = build(compiler, source, "-fsyntax-only")
    return [line for line in done.stderr.splitlines() if "error:" in line]


# Each is the members of a struct, its description, and what the refusal says.
NOT_OF_TYPE = "the member m is not of the type given"
NOT_ITEMS = "the member m does not point to the items given"
SIGN = "the member m differs in sign from the type given"
OVERLAPS = "overlaps another field or a count"
COUNTED = "(ta_list(int), m, TA_COUNTED_BY(n))"
WRONG_MEMBERS = [
    ("struct twin m;", "(struct point, m)", NOT_OF_TYPE),
    ("int m[2];", "(struct point, m)", NOT_OF_TYPE),
    ("struct twin *m;", "(ta_pointer(struct point), m)", NOT_OF_TYPE),
    ("int *m;", "(ta_str, m)", NOT_OF_TYPE),
    ("enum other m;", "(enum color, m)", NOT_OF_TYPE),
    ("short m;", "(enum color, m)", NOT_OF_TYPE),
    ("float m;", "(enum color, m)", NOT_OF_TYPE),
    ("struct twin *m; int n;", "(ta_list(struct point), m, TA_COUNTED_BY(n))", NOT_ITEMS),
    ("struct point *m; int n;", "(ta_list(ta_str), m, TA_COUNTED_BY(n))", NOT_ITEMS),
    ("unsigned *m; int n;", COUNTED, NOT_ITEMS),
    ("float *m; int n;", COUNTED, NOT_ITEMS),
    ("int *m; int n;", "(ta_bytes, m, TA_COUNTED_BY(n))", NOT_ITEMS),
    ("int m[2]; int n;", COUNTED, "the member m has a count, and so must be a pointer"),
    ("int *m; float n;", COUNTED, "the count n must be an integer"),
    ("int *m; bool n;", COUNTED, "the count n must be an integer"),
    ("int *m; int n;", f"{COUNTED}, (int, n)", "must serve one pointer, and be no field"),
    ("int *m, *k; int n;", f"{COUNTED}, (ta_list(int), k, TA_COUNTED_BY(n))", "one pointer"),
    ("int *m; int n;", "(ta_list(int), m, TA_COUNTED_BY(n), TA_DEFAULT({0, 0}))", "TA_DEFAULT"),
    ("char *m;", "(label, m)", NOT_OF_TYPE),
    ("int m[2];", "(label, m)", NOT_OF_TYPE),
    ("struct twin m;", "(label, m)", NOT_OF_TYPE),
    ("char m[4][4];", "(labels, m)", NOT_OF_TYPE),
    ("char *m[2];", "(labels, m)", NOT_OF_TYPE),
    ("char m[2][sizeof(char *)];", "(texts, m)", NOT_OF_TYPE),
    ("struct twin m[2];", "(points, m)", NOT_OF_TYPE),
    ("int *m;", "(pair, m)", NOT_OF_TYPE),
    ("int m[3];", "(pair, m)", NOT_OF_TYPE),
    ("float m[2];", "(pair, m)", NOT_OF_TYPE),
    ("float m[2][2];", "(square, m)", NOT_OF_TYPE),
    ("enum other m[2];", "(colors, m)", NOT_OF_TYPE),
    ("char *m;", "(ta_optional(int), m)", NOT_OF_TYPE),
    ("char m[sizeof(ta_bytes)];", "(ta_bytes, m)", NOT_OF_TYPE),
    ("float (*m)[2]; int n;", "(ta_list(pair), m, TA_COUNTED_BY(n))", NOT_ITEMS),
    ("char *(*m)[1]; int n;", "(ta_list(label), m, TA_COUNTED_BY(n))", NOT_ITEMS),
    ("unsigned *m;", "(ta_pointer(int), m)", NOT_OF_TYPE),
    ("float *m;", "(ta_pointer(double), m)", NOT_OF_TYPE),
    ("unsigned m;", "(int, m)", SIGN),
    ("short m;", "(uint16_t, m)", SIGN),
    ("signed char m;", "(uint8_t, m)", SIGN),
    ("long m;", "(size_t, m)", SIGN),
    ("unsigned m[2];", "(pair, m)", SIGN),
    ("union { char *m; size_t k; };", "(ta_str, m), (size_t, k)", OVERLAPS),
    ("int m;", '(int, m), (int, m, TA_NAME("again"))', OVERLAPS),
    ("struct point m;", "(struct point, m), (int, m.y)", OVERLAPS),
    ("union { int *m; size_t k; }; int n;", f"{COUNTED}, (size_t, k)", OVERLAPS),
    ("int *m; union { int64_t n; struct point k; };", f"{COUNTED}, (int, k.y)", OVERLAPS),
]
RIGHT_MEMBERS = [
    ("unsigned m; const unsigned char *k;", "(enum color, m), (ta_str, k)"),
    (
        "void *m; const struct point *k;",
        "(ta_pointer(struct point), m), (ta_pointer(struct point), k)",
    ),
    (
        "void *m; const char *k; char n; unsigned long j;",
        "(ta_bytes, m, TA_COUNTED_BY(n)), (ta_bytes, k, TA_COUNTED_BY(j))",
    ),
    ("long long *m; volatile int n;", "(ta_list(int64_t), m, TA_COUNTED_BY(n))"),
    ("const char *const *m; int n;", "(ta_list(ta_str), m, TA_COUNTED_BY(n))"),
    ("struct point **m; int n;", "(ta_list(ta_pointer(struct point)), m, TA_COUNTED_BY(n))"),
    ("char (*m)[8]; char k[8]; int n;", "(ta_list(label), m, TA_COUNTED_BY(n)), (label, k)"),
    ("enum tilt *m; int n;", "(tilts, m, TA_COUNTED_BY(n), TA_REQUIRED)"),
    ("void (*m)(void); struct hidden *k;", "(ta_opaque, m), (ta_opaque, k)"),
    ("unsigned char m[8]; uint8_t k[2][8]; label j;", "(label, m), (labels, k), (label, j)"),
    ("label m[2]; labels k; const char *j[2];", "(labels, m), (labels, k), (texts, j)"),
    ("int m[2][2], k[4]; pair j[2];", "(square, m), (square, k), (square, j)"),
    ("pair m[2][2]; volatile int k[2][2][2];", "(cube, m), (cube, k)"),
    ("struct point m[2]; enum color k[2], j[2];", "(points, m), (colors, k), (pair, j)"),
    ("int (*m)[2][2]; int n;", "(ta_list(square), m, TA_COUNTED_BY(n))"),
    ("char m, k; bool j; unsigned char i;", "(int8_t, m), (uint8_t, k), (bool, j), (bool, i)"),
    ("enum color m; enum other k; enum tiny j;", "(int, m), (uint32_t, k), (int8_t, j)"),
    ("long long m; unsigned long k; unsigned j;", "(int64_t, m), (size_t, k), (uint32_t, j)"),
    ("long long *m; enum color *k;", "(ta_pointer(int64_t), m), (ta_pointer(int), k)"),
    ("struct { const void *p; size_t n; } m;", "(ta_bytes, m)"),
    ("union { int m; float k; }; struct point j;", "(int, j.y), (int, m), (int, j.x)"),
]
LEGACY = """#include "legacy.h"
struct twin { int x, y; }; enum other { OTHER = -1 }; TA_CHARS(label, 8);
TA_ARRAY(labels, label, 2); TA_ARRAY(texts, ta_str, 2); TA_ARRAY(points, struct point, 2);
TA_ARRAY(pair, int, 2); TA_ARRAY(square, pair, 2); TA_ARRAY(cube, square, 2);
TA_ARRAY(colors, enum color, 2);
"""


def described(cases):
    """One line for each case, after LEGACY."""
    return LEGACY + "".join(
        f"struct s{i} {{ {members} }}; TA_EXISTING(struct s{i}, {fields});\n"
        for i, (members, fields, *_) in enumerate(cases)
    )


@pytest.mark.parametrize("compiler", C + CXX, ids=ids)
def test_existing_members_must_match_their_description(compiler):
    done = build(compiler, described(RIGHT_MEMBERS), *STRICT, "-fsyntax-only")
    assert (done.returncode, done.stderr) == (0, "")

    # These flags report each error at the line that uses the macro.
    is_clang = "clang" in compiler[0]
    flags = ["-ferror-limit=0" if is_clang else "-ftrack-macro-expansion=0"]
    errors = errors_of(compiler + flags, described(WRONG_MEMBERS))
    for line, (members, _, said) in enumerate(WRONG_MEMBERS, LEGACY.count("\n") + 1):
        own = [error for error in errors if error.startswith(f"<stdin>:{line}:")]
        assert own and said in own[0], members


@pytest.mark.parametrize("compiler", [C[0], CXX[1]], ids=ids)
@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("TA_STRUCT(s, (ta_bytes, m, TA_COUNTED_BY(n)), (int, n));", "must_be_in_TA_EXISTING"),
        ("typedef float e; enum { A }; TA_EXISTING_ENUM(e, A);", "e is not an enum"),
        ("enum e { A = 1LL << 40 }; TA_EXISTING_ENUM(enum e, A);", "A must fit its enum"),
        ("typedef int e; TA_EXISTING_ENUM(e, (1 << 2));", "1 << 2 is not a name"),
        ("#define ALL 1, 2\ntypedef int e; TA_EXISTING_ENUM(e, ALL);", "1 is not a name"),
    ],
    ids=range(5),
)
def test_wrong_descriptions_are_refused(compiler, wrong, said):
    assert said in errors_of(compiler, f"#include <tellask/declare.h>\n{wrong}\n")[0]


@pytest.mark.parametrize("compiler", CXX, ids=ids)
def test_what_cannot_hold_a_cxx_object_says_so(compiler):
    program = """
    #include <tellask/actor.h>
    struct object { object(int); object(const object &) = delete; ~object(); int n; };
    TA_EXISTING(object, (int, n));
    typedef object custom;
    const char *pack(ta_space *, const custom *, int *), *unpack(ta_space *, int, custom *);
    TA_CUSTOM(custom, int, pack, unpack);
    #define nothing_METHODS
    TA_INTERFACE(nothing);
    TA_ACTOR(object, nothing);
    void spawn(ta_ctx *cx, object *one) { ta_spawn(cx, object, one); ta_spawn(cx, object, NULL); }
    """
    errors = errors_of(compiler + ["-ferror-limit=0"] * ("clang" in compiler[0]), program)
    refusals = [error for error in errors if "static" in error]
    assert refusals[0] == errors[0]
    assert sum("must be trivially copyable" in error for error in refusals) == 2
    assert any("this state cannot be copied, so give NULL" in error for error in refusals)
    assert any("this state has no default constructor" in error for error in refusals)
