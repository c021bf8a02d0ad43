"""The macros of owned.h in each compiler: what they accept, evaluate once, and refuse."""

import os
import subprocess

import pytest
from conftest import BUILD, LIBRARIES, ROOT

COMPILERS = [
    ["gcc", "-xc", "-std=c11"],
    ["clang", "-xc", "-std=c11"],
    ["g++", "-xc++", "-std=c++17"],
    ["clang++", "-xc++", "-std=c++17"],
]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]

DECLARATIONS = """
#include <tellask/tellask.h>
TA_STRUCT(post, (int64_t, likes), (ta_list(ta_str), tags));
TA_MAP(posts, ta_str, post);
TA_MAP(names, int8_t, ta_str);
TA_SET(words, ta_str);
static ta_ctx *cx;
static ta_list(post) list;
static ta_list(int64_t) numbers;
static posts map;
static names named;
static words set;
static post one;
"""

# Without a sanitizer this runs on the hardened heap, which remaps a large list.
PROGRAM = """
static int evaluated;
static int failures;
static void note(void) { evaluated++; }
#define ONCE(x) (note(), x)
#define CHECK(count, holds) (evaluated = 0, failures += !(holds), failures += evaluated != count)
static int by_likes(const void *a, const void *b)
{ return (int)(((const post *)a)->likes - ((const post *)b)->likes); }
int main(void)
{
    cx = ta_open(NULL);
    const posts *constant = &map;
    size_t zero = 0;
    CHECK(3, !ta_list_append(ONCE(cx), post, ONCE(&list), ONCE(one)));
    CHECK(4, !ta_list_insert(ONCE(cx), post, ONCE(&list), ONCE(zero), ONCE(list.items[0])));
    CHECK(3, ++ta_list_edit(ONCE(cx), post, ONCE(&list), ONCE(zero))->likes);
    CHECK(2, !ta_list_sort(ONCE(cx), post, ONCE(&list), by_likes));
    CHECK(4, !ta_remove_if(ONCE(cx), ta_list(post), ONCE(&list), each, ONCE(each->likes == 0)));
    CHECK(3, !ta_list_remove(ONCE(cx), post, ONCE(&list), ONCE(zero)) && list.count == 0);
    CHECK(4, !ta_map_put(ONCE(cx), posts, ONCE(&map), ONCE("a"), ONCE(one)));
    CHECK(3, ta_map_get(ONCE(cx), posts, ONCE(constant), ONCE("a")));
    CHECK(3, ta_map_edit(ONCE(cx), posts, ONCE(&map), ONCE("a")));
    CHECK(3, !ta_list_append(cx, ta_str,
                             &ta_map_ensure(ONCE(cx), posts, ONCE(&map), ONCE("b"))->tags, NULL));
    CHECK(3, !ta_map_remove(ONCE(cx), posts, ONCE(&map), ONCE("a")) && map.count == 1);
    CHECK(0, !ta_map_put(cx, names, &named, 5, "five"));
    CHECK(0, **ta_map_get(cx, names, &named, 5) == 'f');
    CHECK(3, !ta_set_add(ONCE(cx), words, ONCE(&set), ONCE("a")));
    CHECK(3, ta_set_has(ONCE(cx), words, ONCE(&set), ONCE("a")));
    CHECK(3, !ta_assign(ONCE(cx), words, ONCE(&set), ONCE(set)));
    CHECK(3, !ta_set_remove_ordered(ONCE(cx), words, ONCE(&set), ONCE("a")) && set.count == 0);
    CHECK(2, !ta_clear(ONCE(cx), posts, ONCE(&map)) && map.count == 0);

    for (int64_t i = 0; i < 300000; i++)
        CHECK(0, !ta_list_append(cx, int64_t, &numbers, i));
    CHECK(0, !ta_list_keep_last(cx, int64_t, &numbers, 50000));
    for (size_t i = 0; i < 50000; i++)
        CHECK(0, numbers.items[i] == 250000 + (int64_t)i);
    ta_close(cx);
    return failures != 0;
}
"""

MISTAKES = [
    "ta_list_append(cx, post, &numbers, one)",
    "ta_list_append(cx, post, &list, 5)",
    "ta_list_append(cx, post, list, one)",
    'ta_list_append(cx, int64_t, &numbers, "5")',
    "ta_list_edit(cx, post, (const ta_list(post) *)&list, 0)",
    'ta_map_put(cx, posts, &named, "a", one)',
    "ta_map_put(cx, posts, &map, 5, one)",
    'ta_map_put(cx, posts, &map, "a", 5)',
    'ta_map_get(cx, posts, &map, "a")->likes++',
    'ta_map_get(cx, words, &set, "a")',
    "ta_map_ensure(cx, names, &named, one)",
    "ta_set_add(cx, words, &set, 5)",
    'ta_assign(cx, ta_str, &one.likes, "a")',
]


def ids(compiler):
    return compiler[0]


@pytest.mark.parametrize("compiler", COMPILERS, ids=ids)
def test_a_right_program_evaluates_each_argument_once(compiler, tmp_path):
    built = tmp_path / "program.o"
    command = [*compiler, *STRICT, f"-I{ROOT}/include", "-c", "-o", built, "-"]
    subprocess.run(command, input=DECLARATIONS + PROGRAM, text=True, check=True)
    flags = os.environ.get("TELLASK_CFLAGS", "").split()
    linked = ["g++", *flags, built, BUILD / "libtellask.a", *LIBRARIES]
    subprocess.run(linked, cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True, timeout=60)


@pytest.mark.parametrize("compiler", COMPILERS, ids=ids)
def test_each_wrong_type_is_an_error(compiler):
    """Each mistake is in a file of its own by #line, so one run shows them all."""
    source = DECLARATIONS + "".join(
        f'#line 1 "mistake{i}.c"\nvoid wrong{i}(void) {{ {mistake}; }}\n'
        for i, mistake in enumerate(MISTAKES)
    )
    flag = "-ferror-limit=0" if "clang" in compiler[0] else "-ftrack-macro-expansion=0"
    command = [*compiler, flag, f"-I{ROOT}/include", "-fsyntax-only", "-"]
    lines = subprocess.run(command, input=source, capture_output=True, text=True).stderr.split("\n")
    failed = {line.partition(":")[0] for line in lines if " error: " in line}
    assert not [each for i, each in enumerate(MISTAKES) if f"mistake{i}.c" not in failed]
