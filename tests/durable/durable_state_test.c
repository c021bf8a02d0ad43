/*
 * What a durable actor stores, when it does, and what happens when it cannot.
 */
#include "durable/purse.h"

TEST(state_survives_a_restart_and_an_unloading)
{
    for_each_shop(s)
    {
        open_shop(&s);
        assert_int_equal(act(&s, "ada", "++au"), 2);
        assert_int_equal(act(&s, "bob", "+"), 1);
        reopen_shop(&s);
        assert_int_equal(act(&s, "ada", "+"), 3);
        assert_int_equal(act(&s, "ada", "l"), 1);
        int loads = disk.loads;
        pass_time(s.cx, 200000);
        assert_int_equal(act(&s, "ada", ""), 3);
        assert_int_equal(act(&s, "bob", ""), 1);
        assert_int_equal(disk.loads, loads + 2);
        close_shop(&s);
    }
}

TEST(a_change_inside_a_container_is_stored_even_after_an_await)
{
    struct shop s = {0};
    open_shop(&s);
    act(&s, "ada", "au");
    act(&s, "ada", "e");
    act(&s, "ada", "u");
    reopen_shop(&s);
    assert_int_equal(act(&s, "ada", "m"), 1);
    assert_int_equal(act(&s, "ada", "l"), 2);
    assert_int_equal(act(&s, "ada", "ewE"), 3);
    reopen_shop(&s);
    assert_int_equal(act(&s, "ada", "m"), 3);
    close_shop(&s);
}

static ta_list(ta_str) keys_of(struct shop *s, const char *prefix, const char *after, size_t most)
{
    ta_list(ta_str) keys;
    assert_ok(ta_wait(s->cx, ta_stored_keys(s->cx, s->purses, prefix, after, most), &keys));
    return keys;
}

TEST(reading_and_transient_members_store_nothing)
{
    struct shop s = {0};
    open_shop(&s);
    act(&s, "ada", "u");
    reopen_shop(&s);
    int commits = disk.commits;
    assert_int_equal(act(&s, "ada", "ls"), 1);
    assert_int_equal(act(&s, "new", "stpw"), 0);
    assert_int_equal(disk.commits, commits);
    assert_string_equal(json_of(ta_list(ta_str), keys_of(&s, NULL, NULL, 10)), "[\"ada\"]");
    close_shop(&s);
}

TEST(one_commit_serves_many_calls_and_actors)
{
    struct shop s = {0};
    open_shop(&s);
    ta_future(int64_t) asked[1000];
    for (size_t i = 0; i < COUNT(asked); i++)
        asked[i] = purses_act(s.cx, s.purses, ta_fmt(s.cx, "%zu", i % 10), "+");
    for (size_t i = 0; i < COUNT(asked); i++)
        assert_int_equal(answer_of(s.cx, asked[i]), i / 10 + 1);
    assert_in_range(disk.commits, 1, 4);
    assert_in_range(disk.changes, 10, 40);
    close_shop(&s);
}

TEST(keys_are_listed_by_prefix_in_pages)
{
    struct shop s = {0};
    open_shop(&s);
    static const char *const keys[] = {"b", "a%", "a_", "ab", "a\xc3\xa9", "a", "A"};
    for (size_t i = 0; i < COUNT(keys); i++)
        act(&s, keys[i], "+");
    assert_string_equal(json_of(ta_list(ta_str), keys_of(&s, "a", NULL, 3)),
                        "[\"a\",\"a%\",\"a_\"]");
    assert_string_equal(json_of(ta_list(ta_str), keys_of(&s, "a", "a_", 3)),
                        "[\"ab\",\"a\xc3\xa9\"]");
    assert_string_equal(json_of(ta_list(ta_str), keys_of(&s, "a%", NULL, 3)), "[\"a%\"]");
    assert_int_equal(keys_of(&s, "c", NULL, 3).count, 0);
    assert_fails(s.cx, ta_wait(s.cx, ta_stored_keys(s.cx, s.purses, "", "", 0), NULL), TA_EINVAL,
                 "from 1 to");
    assert_fails(s.cx, ta_wait(s.cx, ta_stored_keys(s.cx, s.witness, "", "", 1), NULL), TA_EINVAL,
                 "durable kind");
    close_shop(&s);
}

TEST(an_actor_that_deletes_itself_starts_anew_without_its_timers)
{
    for_each_shop(s)
    {
        open_shop(&s);
        act(&s, "ada", "+++");
        assert_done(s, purses_plan(s.cx, s.purses, "ada", "soon", "+", 1000));
        ta_future(int64_t) deleted = purses_act(s.cx, s.purses, "ada", "+D+");
        ta_future(int64_t) next = purses_act(s.cx, s.purses, "ada", "");
        assert_int_equal(answer_of(s.cx, deleted), 5);
        assert_int_equal(answer_of(s.cx, next), 0);
        pass_time(s.cx, 5000);
        assert_int_equal(keys_of(&s, NULL, NULL, 10).count, 0);
        close_shop(&s);
    }
}

TEST(an_error_or_a_stop_keeps_the_changes_but_the_stop_function_stores_nothing)
{
    struct shop s = {.farewell = "+t"};
    open_shop(&s);
    assert_fails(s.cx, ta_wait(s.cx, purses_act(s.cx, s.purses, "ada", "+x"), NULL), TA_EFAILED,
                 "the total is 1");
    assert_int_equal(disk.commits, 1);
    assert_int_equal(act(&s, "ada", "+q"), 2);
    assert_int_equal(act(&s, "ada", ""), 2);
    assert_int_equal(seen.count, 0);
    s.farewell = "t";
    reopen_shop(&s);
    act(&s, "ada", "+q");
    pass_time(s.cx, 10);
    assert_int_equal(seen.last, 3);
    s.farewell = "";
    ta_close(s.cx);
    close_sim(s.sim);
}

TEST(a_part_that_fails_undoes_the_whole_change)
{
    struct shop s = {0};
    open_shop(&s);
    assert_fails(s.cx, ta_wait(s.cx, purses_act(s.cx, s.purses, "ada", "+tX"), NULL), TA_EFAILED,
                 "a part has failed");
    assert_string_equal(ta_last_error(s.cx)->name, "tellask.undone");
    assert_int_equal(act(&s, "ada", ""), 0);
    assert_int_equal(seen.count, 0);
    close_shop(&s);
}

TEST(a_crash_drops_the_open_changes_and_says_which_calls_did_not_run)
{
    struct shop s = {0};
    open_shop(&s);
    act(&s, "ada", "+");
    ta_future(int64_t) earlier = purses_act(s.cx, s.purses, "ada", "+t");
    assert_ok(purses_run(s.cx, s.purses, "ada", "+"));
    ta_future(int64_t) guilty = purses_act(s.cx, s.purses, "ada", "+rqc");
    ta_future(int64_t) later = purses_act(s.cx, s.purses, "ada", "+");
    assert_fails(s.cx, ta_wait(s.cx, earlier, NULL), TA_ENOTSENT, "crashed before");
    assert_fails(s.cx, ta_wait(s.cx, guilty, NULL), TA_EFAILED, "it was told to");
    assert_int_equal(answer_of(s.cx, later), 2);
    assert_non_null(strstr(logged, "purse \"ada\" crashed"));
    assert_int_equal(ta_undelivered(s.cx), 1);
    assert_int_equal(seen.count, 0);
    close_shop(&s);
}

TEST(changes_up_to_an_await_stay_when_the_rest_of_the_call_fails)
{
    struct shop s = {0};
    open_shop(&s);
    ta_future(int64_t) crashed = purses_act_slowly(s.cx, s.purses, "ada", "+w+c");
    assert_fails(s.cx, ta_wait(s.cx, crashed, NULL), TA_EFAILED, "it was told to");
    assert_int_equal(act(&s, "ada", ""), 1);

    ta_future(int64_t) unstored = purses_act_slowly(s.cx, s.purses, "ada", "+w+");
    pass_time(s.cx, 50);
    disk.failure = TA_ENOTSENT;
    assert_fails(s.cx, ta_wait(s.cx, unstored, NULL), TA_ENOACTOR, "the disk is full");
    assert_int_equal(act(&s, "ada", ""), 2);
    close_shop(&s);
}

TEST(while_the_disk_is_full_writes_fail_and_reads_go_on)
{
    for_each_shop(s)
    {
        open_shop(&s);
        act(&s, "ada", "+");
        disk.failure = TA_ENOTSENT;
        for (int i = 0; i < 3; i++) {
            assert_fails(s.cx, ta_wait(s.cx, purses_act(s.cx, s.purses, "ada", "+"), NULL),
                         TA_ENOTSENT, "the disk is full");
            assert_int_equal(act(&s, "ada", ""), 1);
        }
        assert_contains(logged, "a commit failed: the disk is full");
        disk.failure = TA_ELOST;
        assert_int_equal(ta_wait(s.cx, purses_act(s.cx, s.purses, "ada", "+"), NULL), TA_ELOST);
        disk.failure = TA_OK;
        assert_int_equal(act(&s, "ada", "+"), 3);
        close_shop(&s);
    }
}

TEST(a_state_that_cannot_be_loaded_fails_its_calls_until_it_can)
{
    struct shop s = {0};
    open_shop(&s);
    act(&s, "ada", "+q");
    disk.fails_reads = true;
    assert_fails(s.cx, ta_wait(s.cx, purses_act(s.cx, s.purses, "ada", "+"), NULL), TA_ESYSTEM,
                 "cannot be read");
    disk.fails_reads = false;
    assert_int_equal(act(&s, "ada", "+"), 2);
    close_shop(&s);
}

TEST(a_state_over_its_limit_is_not_stored_and_others_are)
{
    struct shop s = {.options.limits.max_state_bytes = 25000};
    open_shop(&s);
    act(&s, "ada", "+gg");
    act(&s, "bob", "");
    ta_future(int64_t) large = purses_act(s.cx, s.purses, "ada", "+g");
    ta_future(int64_t) other = purses_act(s.cx, s.purses, "bob", "+");
    assert_fails(s.cx, ta_wait(s.cx, large, NULL), TA_ELIMIT,
                 "the state of purses \"ada\" was not stored: it is over 25000 bytes (limit "
                 "max_state_bytes)");
    assert_int_equal(answer_of(s.cx, other), 1);
    assert_int_equal(act(&s, "ada", "+"), 2);
    close_shop(&s);
}

TEST(closing_stores_what_was_sent)
{
    for_each_shop(s)
    {
        open_shop(&s);
        for (int i = 0; i < 100; i++)
            assert_ok(purses_run(s.cx, s.purses, ta_fmt(s.cx, "%d", i % 10), "+"));
        reopen_shop(&s);
        for (int i = 0; i < 10; i++)
            assert_int_equal(act(&s, ta_fmt(s.cx, "%d", i), ""), 10);
        close_shop(&s);
    }
}

TEST(more_state_than_fits_in_memory_is_unloaded_and_loses_nothing)
{
    struct shop s = {.options.limits.max_loaded_bytes = 512 * KIB};
    open_shop(&s);
    size_t before = memory.peak_bytes = memory.live_bytes;
    for (int round = 1; round <= 2; round++) {
        ta_future(int64_t) asked[4];
        for (size_t i = 0; i < 1000; i++) {
            if (i >= COUNT(asked))
                assert_int_equal(answer_of(s.cx, asked[i % COUNT(asked)]), round);
            asked[i % COUNT(asked)] =
                purses_act(s.cx, s.purses, ta_fmt(s.cx, "%zu", i), round == 1 ? "+g" : "+");
        }
        for (size_t i = 0; i < COUNT(asked); i++)
            assert_int_equal(answer_of(s.cx, asked[i]), round);
    }
    assert_true(memory.peak_bytes - before < 2 * MIB);
    close_shop(&s);
}

/* Versions, and types that cannot be stored. */

#define records_METHODS TA_ASK(ta_str, bump, (ta_str, id))
TA_INTERFACE(records);

TA_STRUCT(first, (int64_t, count));
TA_STRUCT(second, (int64_t, count), (ta_str, owner));
TA_STRUCT(other, (ta_list(ta_str), count));
TA_STRUCT(linked, (ta_list(ta_ref(witness)), witnesses));
TA_ACTOR(first, records, TA_DURABLE);
TA_ACTOR(second, records, TA_DURABLE);
TA_ACTOR(other, records, TA_DURABLE);
TA_ACTOR(linked, records, TA_DURABLE);

static int first_bump(first *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str id)
{
    return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s %d", id, (int)++self->count));
}

static int second_bump(second *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str id)
{
    if (self->count == 0)
        TA_TRY(ta_assign(cx, ta_str, &self->owner, "Ada"));
    return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s %d %s", id, (int)++self->count, self->owner));
}

static int other_bump(other *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str id)
{
    TA_TRY(ta_list_append(cx, ta_str, &self->count, id));
    return ta_reply(cx, ta_str, reply, id);
}

static int linked_bump(linked *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str id)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, id);
}

static void assert_bumps(ta_ctx *cx, ta_ref(records) kind, const char *expected)
{
    ta_str answer;
    assert_ok(ta_wait(cx, records_bump(cx, kind, "k"), &answer));
    assert_string_equal(answer, expected);
}

TEST(an_older_program_keeps_a_newer_field_and_never_overwrites_what_it_cannot_read)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){0});
    assert_bumps(cx, ta_keyed(cx, second, "records"), "k 1 Ada");
    assert_ok(ta_close(cx));

    cx = boot(sim, (ta_options){0});
    assert_bumps(cx, ta_keyed(cx, first, "records"), "k 2");
    assert_bumps(cx, ta_keyed(cx, first, "records"), "k 3");
    assert_ok(ta_close(cx));

    cx = boot(sim, (ta_options){0});
    assert_fails(cx, ta_wait(cx, records_bump(cx, ta_keyed(cx, other, "records"), "k"), NULL),
                 TA_ETYPE, "the stored state of records \"k\" cannot be read: count: ");
    assert_ok(ta_close(cx));

    cx = boot(sim, (ta_options){0});
    assert_bumps(cx, ta_keyed(cx, second, "records"), "k 4 Ada");
    assert_ok(ta_close(cx));
    close_sim(sim);
}

TEST(misuse_is_refused_with_its_cause)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){0});
    assert_fails(cx, ta_keyed(cx, linked, "links").id, 0,
                 "linked cannot be stored, because it holds a reference");
    assert_fails(cx, first_spawn(cx).id, 0, "first is durable, so start it with ta_keyed");
    assert_fails(cx, ta_store_open(cx, "memory:"), TA_EINVAL, "has a store already");
    assert_fails(cx, ta_delete_self(cx), TA_EINVAL, "is for a durable actor");
    assert_fails(cx, ta_cancel_timer(cx, "x"), TA_EINVAL, "is for a durable actor");
    assert_fails(cx, ta_wait(cx, ta_stored(cx), NULL), TA_EINVAL, "is for a durable actor");
    assert_fails(cx, ta_durable_timer(cx, records, "x", 1).id, 0, "is for a durable actor");
    assert_ok(ta_close(cx));
    close_sim(sim);
}

TEST(each_allocation_can_fail_without_a_leak_or_a_false_answer)
{
    for (size_t failing = 1, made = 1; failing <= made; failing++) {
        struct shop s = {0};
        open_shop(&s);
        pass_time(s.cx, 10);
        size_t before = memory.allocations;
        memory.fail_at = before + failing;
        int sent =
            ta_wait(s.cx, purses_send(ta_within(s.cx, 1000), s.purses, "ada", "bob", "+a"), NULL);
        ta_wait(s.cx, purses_act(ta_within(s.cx, 1000), s.purses, "ada", "tkuq"), NULL);
        ta_wait(s.cx, purses_act(ta_within(s.cx, 1000), s.purses, "ada", ""), NULL);
        ta_wait(s.cx, ta_after(s.cx, 100), NULL);
        made = memory.allocations - before > made ? memory.allocations - before : made;
        memory.fail_at = 0;
        pass_time(s.cx, 5000);
        int64_t debited = act(&s, "ada", "");
        assert_true(sent != TA_OK || debited == 1);
        assert_true(!code_means_not_run(sent) || debited == 0);
        assert_int_equal(act(&s, "bob", ""), debited);
        ta_close(s.cx);
        close_sim(s.sim);
        assert_true(all_is_freed());
    }
}
