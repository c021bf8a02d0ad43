#include "spore/bed.h"

TEST(every_type_is_read_in_place)
{
    OPEN(0);
    static const char *const cases[][2] = {
        {"r.yes, r.small, r.real, r.text, r.mood, r.code",
         "[true,-8,0.25,\"zoë\",\"wild\",\"abc\"]"},
        {"r.huge == 2^64, r.raw:byte(), r.when, r.heat", "[true,255,86400.5,\"21C\"]"},
        {"#r.pair, r.pair[2], r.pair[2.0], r.some, r.newName", "[2,255,255,5,9]"},
        {"#r.dots, r.dots[2].x, r.words.two, r.numbers[-3], #r.words",
         "[2,2.5,2,\"minus three\",2]"},
        {"r.figure['@type'], r.figure.x, r.object['@type'], r.object.x",
         "[\"geo.Dot\",3.0,\"geo.Dot\",1.5]"},
        {"r.any.k[2], #r.any.k", "[2,2]"},
        {"r.none, r.nowhere, r.owner, r.secret, r.renamed, r[1], r[{}], r['@type']", "[]"},
        {"r.dots[0], r.dots[3], r.dots[-1], r.dots[1.5], r.dots.x, r.dots['1']", "[]"},
        {"r.words.three, r.words[1], r.numbers['-3'], r.numbers[r], r.any.k[1]", "[]"},
        {"table.concat(r.pair, '+'), table.unpack(r.pair)", "[\"1+255\",1,255]"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_gives(on_specimen(ta_fmt(cx, "local r = ... emit({%s})", cases[i][0])), cases[i][1]);
    ta_close(cx);
}

TEST(pairs_and_ipairs_walk_a_view)
{
    OPEN(0);
    assert_gives(on_specimen("for k, v in pairs((...).words) do emit({k, v}) end "
                             "for k, v in pairs((...).figure) do emit(k) end "
                             "for k, v in pairs((...).any.k) do emit(k) end "
                             "for i, dot in ipairs((...).dots) do emit(i + dot.x) end"),
                 "[\"one\",1] [\"two\",2] \"x\" \"@type\" 2 2.5 4.5");
    ta_close(cx);
}

TEST(next_walks_a_view_as_it_does_a_table)
{
    OPEN(0);
    static const char *const cases[][2] = {{"r.words", "[\"one\",1] [\"two\",2]"},
                                           {"r.figure", "[\"x\",3.0] [\"@type\",\"geo.Dot\"]"},
                                           {"r.any.k", "[2,2]"},
                                           {"r.pair", "[1,1] [2,255]"},
                                           {"{7, x = 8}", "[1,7] [\"x\",8]"},
                                           {"{}", ""}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_gives(
            on_specimen(
                ta_fmt(cx, "local r = ... for k, v in next, %s do emit({k, v}) end", cases[i][0])),
            cases[i][1]);
    assert_gives(on_specimen("emit(type(next((...).pair, 2))) emit(type(next({})))"),
                 "\"nil\" \"nil\"");
    assert_contains(on_specimen("next((...).pair, 3)"), "invalid key to 'next'");
    assert_contains(on_specimen("next(..., 'other')"), "invalid key to 'next'");
    assert_contains(on_specimen("next(7)"), "table expected, got number");
    ta_close(cx);
}

TEST(an_emitted_record_keeps_its_types_and_gives_no_reference_away)
{
    OPEN(0);
    ta_value whole;
    ta_stream(ta_value) stream = archive_on_specimen(cx, the, LUA("emit(...)"));
    assert_ok(ta_wait(cx, ta_next(cx, stream), &whole));
    assert_true(ta_find(&whole, "huge")->as.uinteger == UINT64_MAX);
    assert_int_equal(ta_find(&whole, "raw")->kind, TA_BYTES);
    assert_int_equal(ta_find(&whole, "when")->count, 500000000);
    assert_int_equal(ta_find(&whole, "owner")->kind, TA_NIL);
    assert_int_equal(ta_find(&whole, "secret")->kind, TA_NIL);
    assert_gives(json_of(ta_value, *ta_find(&whole, "dots")), "[{\"x\":1.5},{\"x\":2.5}]");
    assert_gives(ta_find(&whole, "figure")->as.pairs[0].value.as.string, "geo.Dot");
    ta_close(cx);
}

TEST(a_view_is_read_only)
{
    OPEN(0);
    static const char *const writes[] = {"r.small = 1",
                                         "r.other = 1",
                                         "r.dots[1].x = 0",
                                         "table.insert(r.dots, 1)",
                                         "table.remove(r.pair)",
                                         "table.sort(r.pair)",
                                         "table.move({1}, 1, 1, 1, r.pair)"};
    for (size_t i = 0; i < COUNT(writes); i++)
        assert_gives(on_specimen(ta_fmt(cx, "local r = ...\n%s", writes[i])),
                     "!spore.runtime: spore:2: a record is read-only");
    ta_close(cx);
}

TEST(what_is_met_twice_is_the_same_view)
{
    OPEN(0);
    assert_gives(
        outcome(archive_on_chain(
            cx, the,
            LUA("local seen, count, link = {}, 0, ... "
                "while not seen[link] do seen[link], count, link = true, count + 1, link.next end "
                "emit({count, link == ...})"))),
        "[100,true]");
    ta_value ring;
    ta_stream(ta_value) stream = archive_on_chain(cx, the, LUA("emit(...)"));
    assert_ok(ta_wait(cx, ta_next(cx, stream), &ring));
    const ta_value *link = &ring;
    for (int i = 0; i < 100; i++, link = ta_find(link, "next"))
        assert_int_equal(ta_find(link, "number")->as.integer, i);
    assert_ptr_equal(link->as.pairs, ring.as.pairs);
    ta_close(cx);
}

TEST(no_view_outlives_its_run)
{
    OPEN(0);
    static const char *const uses[] = {"kept.name",     "#kept",  "emit({kept})", "echo(kept)",
                                       "pairs(kept)()", "walk()", "next(kept)"};
    for (size_t i = 0; i < COUNT(uses); i++)
        assert_contains(on_accounts(ta_fmt(cx,
                                           "if kept then local _ = %s end\n"
                                           "kept = (...).entries; walk = pairs(...)",
                                           uses[i])),
                        "spore:1: a record, or a part of one, was kept past its run");
    assert_contains(
        outcome(archive_on_chain(cx, the,
                                 LUA("local link = ... for i = 1, 50 do link = link.next end\n"
                                     "state.done = function() emit(link.number) end"))),
        "spore:2: a record, or a part of one, was kept");
    ta_close(cx);
}

TEST(a_view_follows_data_that_a_function_moves)
{
    OPEN(0);
    assert_gives(on_accounts("local entries = (...).entries "
                             "emit({deposit(#(...).name + 7), entries[4], #entries})"),
                 "[4,10,4] [4,10,4]");
    assert_gives(
        on_accounts("local entries = (...).entries\n"
                    "emit(close_accounts(...)[1].name)\nemit(entries[1])"),
        "\"Ann\" !spore.runtime: spore:3: the data has changed, and no longer has this part");
    ta_close(cx);
}

TEST(a_view_follows_data_that_moves_during_a_pause)
{
    OPEN(0);
    ta_stream(ta_value) stream = archive_on_accounts(
        cx, the, LUA("local entries = (...).entries emit(0) while entries[2] == 2 do end"));
    assert_ok(ta_wait(cx, ta_next(cx, stream), NULL));
    for (int i = 0; i < 5; i++) {
        assert_ok(ta_wait(cx, archive_shuffle(cx, the), NULL));
        assert_ok(ta_wait(cx, ta_after(cx, 1), NULL));
    }
    assert_ok(ta_wait(cx, archive_close_accounts(cx, the), NULL));
    assert_contains(outcome(stream), "the data has changed");
    ta_close(cx);
}

TEST(far_views_find_their_way_again_after_pauses)
{
    OPEN(0);
    assert_gives(outcome(archive_on_chain(
                     cx, the,
                     LUA("local link, sum = ..., 0 "
                         "for i = 1, 70 do link = link.next end "
                         "for i = 1, 300000 do sum = sum + link.next.number end emit(sum)"))),
                 "21300000");
    ta_close(cx);
}
