#include "spore/bed.h"

TEST(only_the_allow_list_is_there)
{
    OPEN(0);
    assert_gives(
        on_specimen("emit({io, os, package, require, load, loadfile, dofile, debug, coroutine, "
                    "xpcall, getmetatable, setmetatable, rawget, rawset, rawlen, rawequal, "
                    "collectgarbage, print, warn, _G, string.dump, ('').dump, "
                    "math.randomseed, string.__index})"),
        "[]");
    assert_contains(on_specimen("\x1bLuaT"), "!spore.syntax: attempt to load a binary chunk");
    ta_close(cx);
}

TEST(no_address_can_be_seen)
{
    OPEN(0);
    assert_gives(on_specimen("emit({tostring({}), tostring(emit), tostring(...), "
                             "('%s %-9s%%p'):format(..., {})})"),
                 "[\"table\",\"function\",\"userdata\",\"userdata table    %p\"]");
    assert_contains(on_specimen("emit(('%%%-20p'):format('x'))"), "cannot format an address");
    ta_close(cx);
}

TEST(a_cached_spore_finds_nothing_of_the_last_run)
{
    OPEN(0);
    const char *source =
        "emit(left or state.left or given or string.left or ('').left or math[1] or type(emit))\n"
        "left, state.left = 1, 2\n"
        "pcall(function() string.left = 3 end) pcall(table.insert, math, 4)\n"
        "emit, type, state = 5, 6, 7 _ENV = {}";
    ta_spore spore = {source, ta_captures(ta_capture("given", ta_int(8))), NULL};
    assert_gives(outcome(archive_on_specimen(cx, the, spore)), "8");
    for (int i = 0; i < 2; i++)
        assert_gives(on_specimen(source), "\"function\"");
    char drawn[32];
    snprintf(drawn, sizeof drawn, "%.30s", on_specimen("emit(math.random(0))"));
    assert_string_not_equal(on_specimen("emit(math.random(0))"), drawn);
    ta_close(cx);
}

/* A table remembers keys that are nil again, and how long it has been. */
TEST(a_cached_spore_finds_no_trace_in_its_tables)
{
    OPEN(0);
    static const char *const tables[] = {"state", "_ENV", "_ENV['st' .. 'ate']"};
    for (size_t i = 0; i < 3 * COUNT(tables); i++)
        assert_gives(on_specimen(ta_fmt(cx,
                                        "local t = %s t[8] = 1 emit({#t, (pcall(next, t, 'key'))}) "
                                        "for i = 1, 8 do t[i] = i end t.key = 1 t.key = nil",
                                        tables[i / 3])),
                     "[0,false]");
    for (size_t i = 0; i < 2; i++)
        assert_gives(on_numbers(2, "emit(left or type(emit)) left = ... "
                                   "if left == 2 then emit = nil end"),
                     "\"function\" 1");
    ta_close(cx);
}

/* Each would run for minutes or more. */
static const char *const endless[] = {
    "while true do end",
    "::again:: goto again",
    "local function f() return f() end f()",
    "while true do pcall(error) end",
    "while true do pcall(function() while true do end end) end",
    "('a'):rep(40):find(('a*'):rep(20) .. 'b')",
    "('a'):rep(60):match(('a?'):rep(60) .. ('a'):rep(60) .. 'b')",
    "for _ in ('a'):rep(99999):gmatch('.-.-.-b') do end",
    "('('):rep(999999):gsub('%b()', '')",
    "('a'):rep(99999):gsub('(a*)%1%1%1b', '')",
    "('a'):rep(99999):gsub('()(b*)', ('%2'):rep(99999))",
    "('a'):gsub('.', function() while true do end end)",
    "table.sort({1, 2}, function() while true do end end)",
    "local t = {} for i = 30, 0, -1 do t[1 << i] = 1 end table.sort(t, function() end)",
    "table.move({}, 1, 1e15, 2)",
    "while true do (''):rep(1e18) end",
    "local s = ('a'):rep(999999) while true do s:find('b', 1, true) end",
    "local s = ('1'):rep(999999) while true do tonumber(s) utf8.len(s) end",
    "local s = ('\\0'):rep(999999) local t = s .. 'x' while s < t do end",
    "local s = ('\\0'):rep(999999) local t = {} for i = 1, 999 do t[i] = s end table.sort(t)",
    "local s = (' '):rep(999999) .. 1 while s + 1 do end",
    "local t = {} for i = 1, 99999 do t[i] = '' end while true do table.concat(t) end",
    "t = {} for i = 1, 99999 do t[i] = i end while 1 do table.insert(t, 1, table.remove(t, 1)) end",
    "t = {} for i = 1, 99999 do t[i] = i end for i = 1, #t do t[i] = x end while 1 do next(t) end",
    "local function f(...) while true do select('#', ...) end end f(('a'):rep(30000):byte(1, -1))",
    "local t = {} for i = 1, 4000 do t[i * 4095] = 1 end while true do local _ = t[0] end",
};

TEST(time_runs_out_wherever_it_is_spent_and_others_get_their_turn)
{
    OPEN(.max_record_ms = 200, .max_record_instructions = UINT64_MAX);
    ta_ref(archive) other = archive_open(cx, (ta_spore_options){0});
    for (size_t i = 0; i < COUNT(endless); i++) {
        ta_future(ta_value) end =
            ta_next(cx, archive_on_specimen(cx, the, LUA(ta_fmt(cx, "\n%s", endless[i]))));
        int turns = 0;
        for (; ta_status(cx, end) == TA_LATER; turns++) {
            assert_ok(ta_wait(cx, ta_after(cx, 0), NULL));
            assert_ok(ta_wait(cx, archive_visits(cx, other), NULL));
        }
        int status = ta_wait(cx, end, NULL);
        const char *message = ta_last_error(cx)->message;
        if (status != TA_ELIMIT || turns < 2 ||
            strcmp(message, "spore:2: one run took over 200 ms (limit max_record_ms)") != 0)
            fail_msg("%s: after %d turns, %s", endless[i], turns, message);
    }
    ta_close(cx);
}

TEST(long_spores_take_one_slice_a_pass_between_them)
{
    OPEN(0);
    ta_stream(ta_value) streams[20];
    for (size_t i = 0; i < COUNT(streams); i++)
        streams[i] = archive_on_numbers(cx, the, INT64_MAX, LUA("for i = 1, 1e6 do end"));
    int64_t before;
    int64_t after;
    assert_ok(ta_wait(cx, archive_visits(cx, the), &before));
    for (int pass = 0; pass < 10; pass++)
        assert_ok(ta_poll(cx, 0));
    assert_ok(ta_wait(cx, archive_visits(cx, the), &after));

    /* A slice looks for its record again, and perhaps for the next. */
    assert_in_range(after - before, 5, 2 * 12);
    for (size_t i = 0; i < COUNT(streams); i += 2)
        assert_ok(ta_cancel(cx, streams[i]));
    assert_gives(on_numbers(2, "for i = 1, 1e6 do end emit(...)"), "1 2");
    ta_close(cx);
}

static const char *fill_table(const char *key)
{
    return on_specimen(
        ta_fmt(cx,
               "local t = {}\npcall(function() for i = 1, 70000 do t[%s] = i end end) "
               "local count = 0 for _ in pairs(t) do count = count + 1 end emit(count)",
               key));
}

TEST(a_table_does_not_grow_if_its_keys_would_collide)
{
    OPEN(.max_record_instructions = UINT64_MAX);
    static const char *const crowded[] = {"i * 131071", "-i * 32767", "(2^30 + i * 32767) / 2^31",
                                          "1 + i * 2^-52"};
    for (size_t i = 0; i < COUNT(crowded); i++)
        assert_gives(fill_table(crowded[i]),
                     "!tellask.limit: spore:2: too many of a table's keys have the same hash; "
                     "make strings of them");
    static const char *const usual[] = {"70001 - i", "i * 1000",       "i << 32",    "-i",
                                        "i / 7",     "1.7e9 + i / 50", "'key' .. i", "{}"};
    for (size_t i = 0; i < COUNT(usual); i++)
        assert_gives(fill_table(usual[i]), "70000");
    ta_close(cx);
}

TEST(library_functions_count_as_instructions)
{
    OPEN(.max_record_instructions = 50000);
    ta_value items[9999];
    for (size_t i = 0; i < COUNT(items); i++)
        items[i] = ta_int((int64_t)i);
    static char letters[99999];
    memset(letters, 'a', sizeof letters);
    static const char *const calls[] = {"s:find('b', 1, true)",
                                        "s:match('a*b')",
                                        "s:gsub('b', '')",
                                        "s:upper()",
                                        "s:sub(2)",
                                        "s:byte(1, 9999)",
                                        "('a'):rep(9999)",
                                        "tonumber(s)",
                                        "utf8.len(s)",
                                        "table.sort(t)",
                                        "table.concat(t)",
                                        "table.unpack(t)",
                                        "table.insert(t, 1, 0)",
                                        "table.move(t, 1, #t, 1)",
                                        "('%s'):format(s)"};
    for (size_t i = 0; i < COUNT(calls); i++) {
        ta_spore spore = {ta_fmt(cx, "for i = 1, 20 do %s end tonumber(1)", calls[i]),
                          ta_captures(ta_capture("s", ta_text(letters, sizeof letters)),
                                      ta_capture("t", ta_array(items, 3999))),
                          NULL};
        assert_gives(outcome(archive_on_specimen(cx, the, spore)),
                     "!tellask.limit: spore:1: one run took over 50000 instructions (limit "
                     "max_record_instructions)");
    }
    assert_gives(on_numbers(50, "for i = 1, 45000 do end"), "");
    assert_contains(on_numbers(1, "for i = 1, 55000 do end"), "max_record_instructions");
    ta_close(cx);
}

TEST(a_spent_budget_cannot_be_caught)
{
    OPEN(.max_record_instructions = 20000000, .max_memory_bytes = 1 << 20,
         .max_output_bytes = 2 << 20);
    static const char *const cases[][2] = {
        {"while true do end", "max_record_instructions"},
        {"local t = {} while true do t[#t + 1] = {} end", "max_memory_bytes"},
        {"local function f() return 1 + f() end f()", "max_memory_bytes"},
        {"local s = 'x' while true do s = s .. s end", "max_string_bytes"},
        {"('x'):rep(1e12)", "max_string_bytes"},
        {"('x'):rep(999):gsub('.', ('y'):rep(999))", "max_string_bytes"},
        {"table.concat({1, 2, 3}, ('x'):rep(60000))", "max_string_bytes"},
        {"string.pack('c99999999', '')", "max_memory_bytes"},
        {"('x'):match(('x?'):rep(30000))", "max_memory_bytes"},
        {"local t = {} for i = 61, 0, -1 do t[1 << i] = 1 end table.insert(t, 1, 0)",
         "max_memory_bytes"},
        {"local s, t = ('x'):rep(60000), {} for i = 1, 99 do t[i] = s end emit(t)",
         "max_memory_bytes"},
        {"local s = ('x'):rep(60000) while true do emit(s) end", "max_output_bytes"},
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        const char *got = on_specimen(
            ta_fmt(cx, i % 2 ? "\npcall(pcall, function() %s end)" : "\n%s", cases[i / 2][0]));
        assert_contains(got, "!tellask.limit: spore:2: ");
        assert_contains(got, cases[i / 2][1]);
    }
    assert_in_range(memory.peak_bytes, 1, 8 << 20);
    assert_gives(
        on_specimen("emit(#('x'):rep(65536)) emit(pcall(error, 'not enough memory') or 0)"),
        "65536 0");
    assert_contains(on_specimen("emit(#(('x'):rep(65536) .. 1))"), "max_string_bytes");
    ta_close(cx);
}

/* With room for only one more table, each turn of the loop has all garbage collected. */
TEST(a_spore_at_the_edge_of_its_memory_is_still_metered)
{
    OPEN(.max_record_instructions = 100000, .max_memory_bytes = 64 << 10,
         .max_string_bytes = 64 << 10);
    static const char padding[56 << 10];
    const char *got = "max_memory_bytes";
    for (size_t size = sizeof padding; strstr(got, "max_memory_bytes"); size -= 24) {
        ta_spore spore = {"for i = 1, 5000 do local t = {} end",
                          ta_captures(ta_capture("padding", ta_binary(padding, size))), NULL};
        got = outcome(archive_on_specimen(cx, the, spore));
    }
    assert_contains(got, "max_record_instructions");
    ta_close(cx);
}

/* What is read for emit stays in the turn's memory, even if the reading fails. */
TEST(a_pause_that_is_owed_comes_at_the_next_instruction)
{
    OPEN(.max_record_instructions = 20000000);
    assert_contains(
        on_specimen("local t = {} for i = 1, 200 do t[i] = {('x'):rep(512):byte(1, -1)} end "
                    "t[#t + 1] = emit while true do pcall(emit, t) end"),
        "max_record_instructions");
    assert_in_range(memory.peak_bytes, 1, 16 << 20);
    ta_close(cx);
}

TEST(garbage_does_not_count)
{
    OPEN(.max_memory_bytes = 1 << 20);
    assert_gives(on_specimen("local t = {} for i = 1, 10 do t[i] = ('x'):rep(60000) end "
                             "for i = 1, 200 do t[11] = t[1]:upper():rep(1) .. i end emit(#t)"),
                 "11");
    ta_close(cx);
}

TEST(source_is_limited)
{
    OPEN(.max_source_bytes = 7);
    assert_gives(on_specimen("emit(1)"), "1");
    assert_contains(on_specimen("emit(10)"), "(limit max_source_bytes)");
    ta_close(cx);
}

TEST(unread_spores_hold_a_bounded_sum)
{
    open_bed(&(ta_options){.limits = {.max_spore_bytes = 4 << 20, .target_credit_bytes = 4096}},
             (ta_spore_options){0});
    ta_stream(ta_value) streams[100];
    for (size_t i = 0; i < COUNT(streams); i++)
        streams[i] = archive_on_specimen(cx, the, LUA("for i = 1, 3000 do emit(i) end"));
    assert_ok(ta_wait(cx, ta_after(cx, 300), NULL));
    assert_in_range(memory.peak_bytes, 1, 7 << 20);
    size_t refused = 0;
    for (size_t i = 0; i < COUNT(streams); i++)
        refused += strstr(outcome(streams[i]), "(limit max_spore_bytes)") != NULL;
    assert_in_range(refused, 1, 99);
    assert_gives(on_specimen("emit(1)"), "1");
    ta_close(cx);
}
