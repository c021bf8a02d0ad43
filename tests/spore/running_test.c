#include "spore/bed.h"

static const char summing[] = "state.sum = (state.sum or 0) + ...\n"
                              "state.done = function() emit(state.sum) end\n"
                              "if ... == last then finish() emit('after') end";

static ta_ref(archive) from_afar(const char *options)
{
    return ta_connect(cx, archive,
                      listen_at(cx, ta_fmt(cx, "tcp://127.0.0.1:0|%s", options), the, NULL));
}

TEST(a_spore_runs_the_same_at_every_distance)
{
    OPEN(0);
    ta_ref(archive) ways[] = {the, from_afar(""), from_afar("encoding=json"),
                              from_afar("dialect=plain"), from_afar("dialect=plain&encoding=json")};
    for (size_t i = 0; i < COUNT(ways); i++) {
        ta_spore spore = {summing, ta_captures(ta_capture("last", ta_int(12))), NULL};
        assert_gives(outcome(archive_on_numbers(cx, ways[i], 4, spore)), "10");
        assert_gives(outcome(archive_on_numbers(cx, ways[i], 100, spore)), "68");
        assert_gives(outcome(archive_on_numbers(cx, ways[i], 100000, LUA(summing))), "4500000000");
        assert_gives(outcome(archive_on_numbers(cx, ways[i], 0, spore)), "");
        assert_gives(outcome(archive_on_numbers(cx, ways[i], 3, LUA(NULL))), "");
        spore = (ta_spore){.name = "sum", .captures = spore.captures};
        assert_gives(outcome(archive_on_numbers(cx, ways[i], 100, spore)), "68");
    }
    ta_close(cx);
}

/* Of calls that arrive together, those after the first may take the express lane. */
TEST(spores_sent_together_arrive_whole)
{
    OPEN(0);
    ta_ref(archive) far = from_afar("");
    const ta_value values[] = {
        ta_nil(),      ta_bool(true),      ta_int(-70000),   ta_uint(UINT64_MAX),
        ta_float(0.5), ta_string("short"), ta_string("zoë"), ta_array(NULL, 0)};
    const char *const shown[] = {"null", "true",      "-70000",  "18446744073709552000.0",
                                 "0.5",  "\"short\"", "\"zoë\"", "[]"};
    ta_stream(ta_value) streams[400];
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT(streams); i++)
            streams[i] = archive_on_numbers(
                cx, far, 1,
                (ta_spore){ta_fmt(cx, "%*s", (int)i, "emit(x)"),
                           ta_captures(ta_capture("y", ta_int(1)),
                                       ta_capture("x", values[i % COUNT(values)])),
                           NULL});
        for (size_t i = 0; i < COUNT(streams); i++)
            assert_gives(outcome(streams[i]), shown[i % COUNT(shown)]);
    }
    ta_close(cx);
}

TEST(finish_cannot_be_caught_and_ends_done_too)
{
    OPEN(0);
    assert_gives(on_numbers(9, "state = {done = function() emit('done') finish() emit(0) end} "
                               "emit(...) pcall(pcall, table.sort, {1, 2}, finish) emit(0)"),
                 "1 \"done\"");
    for (int i = 0; i < 2; i++)
        assert_gives(on_numbers(9, "_ENV.state.done = function() emit('done') end finish()"),
                     "\"done\"");
    assert_gives(on_numbers(2, "state.done = true emit(...)"), "1 2");
    ta_close(cx);
}

TEST(captures_and_results_keep_their_shape)
{
    OPEN(0);
    ta_value items[3] = {ta_string("a'\"]] --"), ta_binary("\xff", 1)};
    items[2] = ta_array(items, 3);
    ta_spore spore = {"emit({ring == same, ring[3] == ring, #ring[1], #ring[2], type}) emit(ring)",
                      ta_captures(ta_capture("ring", items[2]), ta_capture("same", items[2]),
                                  ta_capture("type", ta_float(1))),
                      NULL};
    ta_stream(ta_value) stream = archive_on_specimen(cx, the, spore);
    ta_value got;
    assert_ok(ta_wait(cx, ta_next(cx, stream), &got));
    assert_gives(json_of(ta_value, got), "[true,true,8,1,1.0]");
    assert_ok(ta_wait(cx, ta_next(cx, stream), &got));
    assert_true(ta_equal(ta_value, &got, &items[2]));
    assert_gives(
        on_specimen("emit() emit({}) emit({b = 1, a = {true}, ab = 2}) emit(1 // 1) emit(2^1)"),
        "null [] {\"a\":[true],\"ab\":2,\"b\":1} 1 2.0");
    assert_gives(on_accounts("local t = echo({1, nil, 3, x = 0}) emit({t[1], t[3], t.x}) finish()"),
                 "[1,3,0]");
    ta_close(cx);
}

TEST(a_capture_stays_a_list_or_a_map)
{
    OPEN(0);
    const ta_value gaps[] = {ta_nil(), ta_int(2), ta_nil()};
    const ta_pair numbered = {ta_int(1), ta_bool(true)};
    ta_spore spore = {
        "emit({gaps, nils, numbered, empty}) gaps[4] = 4 emit(gaps) gaps.x = 0 emit(gaps)",
        ta_captures(ta_capture("gaps", ta_array(gaps, 3)), ta_capture("nils", ta_array(gaps, 1)),
                    ta_capture("numbered", ta_dict(&numbered, 1)),
                    ta_capture("empty", ta_dict(NULL, 0))),
        NULL};
    static const char *const results[] = {"[[null,2,null],[null],{\"1\":true},{}]",
                                          "[null,2,null,4]", "{\"2\":2,\"4\":4,\"x\":0}"};
    ta_stream(ta_value) stream = archive_on_specimen(cx, the, spore);
    for (size_t i = 0; i < COUNT(results); i++) {
        ta_value got;
        assert_ok(ta_wait(cx, ta_next(cx, stream), &got));
        assert_gives(json_of(ta_value, got), results[i]);
    }
    ta_close(cx);
}

TEST(a_map_is_emitted_in_the_order_of_its_keys)
{
    OPEN(0);
    ta_stream(ta_value) stream = archive_on_specimen(
        cx, the,
        LUA("local t = {} for i, key in ipairs({false, true, -1 / 0, -7.5, -7, 0.5, 1, 1.5, 3, "
            "(1 << 63) - 2, (1 << 63) - 1, 2^63, '', 'a', 'ab', '\\252', '\\253', '\\254', "
            "'\\255'}) "
            "do t[key] = i end emit(t)"));
    ta_value map;
    assert_ok(ta_wait(cx, ta_next(cx, stream), &map));
    assert_int_equal(map.count, 19);
    for (size_t i = 0; i < map.count; i++)
        assert_int_equal(map.as.pairs[i].value.as.integer, i + 1);
    ta_close(cx);
}

TEST(errors_have_their_line_and_follow_the_results)
{
    OPEN(0);
    static const char *const cases[][2] = {
        {"\n\nlocal = 1", "!spore.syntax: spore:3: <name> expected near '='"},
        {"\xef\xbb\xbf"
         "emit(1)\r\nerror('no')",
         "1 !spore.runtime: spore:2: no"},
        {"\nerror('bare\\n\\255', 0)", "!spore.runtime: spore:2: bare\\x0a\\xff"},
        {"\nerror({})", "!spore.runtime: spore:2: the error is a table, not a message"},
        {"\nerror(42)", "!spore.runtime: spore:2: 42"},
        {"error(0.1)", "!spore.runtime: spore:1: 0.1"},
        {"error(math.maxinteger)", "!spore.runtime: spore:1: 9223372036854775807"},
        {"\nemit({emit})", "!spore.runtime: spore:2: a function cannot leave a spore"},
        {"emit(1, 2)", "!spore.runtime: spore:1: emit takes one value; put several in a table"},
        {"local t = {} for i = 1, 2000 do t = {t} end emit(t)",
         "!spore.runtime: spore:1: a value is nested over 1024 deep"},
        {"state.done = function()\nreturn #5 end",
         "!spore.runtime: spore:2: attempt to get length of a number value"},
        {"\ndeposit('x')", "!bank.bad_amount: spore:2: deposit takes an integer"},
        {"emit({pcall(deposit)}) finish()", "[false,\"deposit takes an integer\"]"},
        {"state.done = function() deposit(1) end",
         "!bank.no_account: spore:1: there is no account"},
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++)
        assert_gives(on_accounts(cases[i / 2][0]), cases[i / 2][1]);
    assert_gives(outcome(archive_on_accounts(
                     cx, the, (ta_spore){"", ta_captures(ta_capture("deposit", ta_nil())), NULL})),
                 "!spore.runtime: a capture cannot be named \"deposit\"");
    assert_gives(on_accounts("emit(#(...).entries)"), "3 3");
    ta_close(cx);
}

static int64_t visits(void)
{
    int64_t count;
    assert_ok(ta_wait(cx, ta_after(cx, 20), NULL));
    assert_ok(ta_wait(cx, archive_visits(cx, the), &count));
    return count;
}

TEST(a_spore_waits_for_its_reader_and_stops_when_that_leaves)
{
    const ta_spore spores[] = {LUA("emit(...)"),
                               {.name = "each"},
                               LUA("for i = 1, 1e15 do if i % 10 > 0 then emit(i) end end")};
    for (size_t i = 0; i < 2 * COUNT(spores); i++) {
        open_bed(&(ta_options){.limits.target_credit_bytes = 4096}, (ta_spore_options){0});
        ta_stream(ta_value) stream =
            archive_on_numbers(cx, i % 2 ? from_afar("") : the, INT64_MAX, spores[i / 2]);
        for (int64_t wanted = 1; wanted < 5000; wanted += wanted % 10 == 9 ? 2 : 1) {
            ta_value item;
            assert_ok(ta_wait(cx, ta_next(cx, stream), &item));
            assert_int_equal(item.as.integer, wanted);
        }
        assert_in_range(visits(), 1, 7000);
        assert_in_range(memory.live_bytes, 1, 2 << 20);
        assert_ok(ta_cancel(cx, stream));
        assert_in_range(visits(), 1, 7000);
        ta_close(cx);
    }
}

TEST(a_silent_spore_ends_with_a_cancel_or_a_deadline)
{
    OPEN(0);
    assert_contains(outcome(archive_on_numbers(ta_within(cx, 20), the, INT64_MAX, LUA(""))),
                    "tellask.deadline");
    ta_stream(ta_value) stream = archive_on_numbers(cx, the, INT64_MAX, LUA(""));
    assert_true(visits() > 0);
    assert_ok(ta_cancel(cx, stream));
    int64_t before = visits();
    assert_int_equal(visits(), before);
    ta_close(cx);
}

TEST(a_spore_ends_with_its_actor)
{
    OPEN(0);
    ta_stream(ta_value) endless = archive_on_numbers(cx, the, 1, LUA("while true do end"));
    assert_contains(on_accounts("pcall(crash) emit('after')"), "!");
    assert_contains(outcome(endless), "!");
    assert_gives(on_accounts("emit((...).name)"), "\"Ann\" \"Bob\"");
    endless = archive_on_numbers(cx, the, 1, LUA("while true do emit(1) end"));
    assert_ok(ta_wait(cx, ta_next(cx, endless), NULL));
    ta_stop(cx, the);
    assert_contains(outcome(endless), "!tellask.");
    ta_close(cx);
}

TEST(a_function_can_crash_the_actor_after_a_pause)
{
    OPEN(0);
    assert_contains(on_accounts("emit(1) for i = 1, 2e6 do end pcall(crash) emit(2)"), "1 !");
    assert_gives(on_accounts("emit((...).name)"), "\"Ann\" \"Bob\"");
    ta_close(cx);
}

TEST(a_server_can_take_names_alone)
{
    OPEN(.refuse_source = true, .max_output_bytes = 64);
    assert_contains(on_numbers(1, "emit(1)"), "!tellask.denied: this method takes no source");
    assert_gives(outcome(archive_on_numbers(cx, the, 2, (ta_spore){.name = "each"})), "1 2");
    assert_contains(outcome(archive_on_numbers(cx, the, 9, (ta_spore){.name = "each"})),
                    "4 !tellask.limit: the results are over");
    assert_contains(outcome(archive_on_numbers(cx, the, 2, (ta_spore){.name = "sum"})),
                    "!sum.bad_capture");
    assert_gives(outcome(archive_on_numbers(cx, the, 2, (ta_spore){.name = "x\n"})),
                 "!spore.unknown: this method has no spore named \"x\\x0a\"");
    ta_close(cx);
}

TEST(the_cache_saves_compiling_and_is_bounded)
{
    open_bed(&(ta_options){.limits.max_spore_bytes = 8 << 20}, (ta_spore_options){0});
    assert_gives(on_numbers(1, "emit(...)"), "1");
    size_t before = memory.allocations;
    for (int i = 0; i < 100; i++)
        assert_gives(on_numbers(1, "emit(...)"), "1");
    assert_in_range(memory.allocations - before, 0, 100 * 20);
    for (int i = 0; i < 300; i++)
        assert_int_equal(strtol(on_numbers(1, ta_fmt(cx, "emit(%d)", i)), NULL, 10), i);
    assert_in_range(memory.live_bytes, 400 << 10, 1 << 20);
    ta_close(cx);
}

TEST(any_allocation_may_fail)
{
    const char *source =
        "local a = ... for i = 1, 3 do deposit(i) end "
        "for i = 1, 150 do emit({a.entries, ('x y'):gsub('%s', word)}) end finish()";
    size_t failures = 0;
    for (size_t skipped = 1, is_reached = true; is_reached; skipped += 1 + skipped / 200) {
        open_bed(&(ta_options){.limits.target_credit_bytes = 4096}, (ta_spore_options){0});
        assert_ok(ta_wait(cx, archive_visits(cx, the), NULL));
        memory.fail_at = memory.allocations + skipped;
        memory.fail_span = 1;
        ta_stream(ta_value) stream = archive_on_accounts(
            cx, the, (ta_spore){source, ta_captures(ta_capture("word", ta_string("-"))), NULL});
        int status;
        int count = 0;
        while ((status = ta_wait(cx, ta_next(cx, stream), NULL)) == TA_OK)
            count++;
        assert_true(status != TA_END || count == 150);
        failures += status != TA_END;
        is_reached = memory.allocations >= memory.fail_at;
        memory.fail_at = 0;
        assert_gives(on_numbers(1, "emit(...)"), "1");
        ta_close(cx);
        assert_true(all_is_freed());
    }
    assert_true(failures > 100);
}
