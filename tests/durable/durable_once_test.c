/*
 * Idempotency keys: a call runs once, and a retry gets its answer.
 */
#include "durable/purse.h"

static ta_future(int64_t) ask(struct shop *s, const char *key, ta_str script)
{
    return purses_act_slowly(ta_with_idempotency_key(s->cx, key), s->purses, "ada", script);
}

TEST(a_retry_gets_the_stored_answer_for_a_day)
{
    for_each_shop(s)
    {
        open_shop(&s);
        assert_int_equal(answer_of(s.cx, ask(&s, "one", "+")), 1);
        assert_int_equal(disk.commits, 1);
        assert_int_equal(answer_of(s.cx, ask(&s, "two", "+")), 2);
        assert_int_equal(answer_of(s.cx, ask(&s, "one", "+")), 1);
        reopen_shop(&s);
        pass_time(s.cx, 86000000);
        assert_int_equal(answer_of(s.cx, ask(&s, "one", "+")), 1);
        assert_int_equal(disk.commits, 2);
        pass_time(s.cx, 1000000);
        assert_int_equal(answer_of(s.cx, ask(&s, "one", "+")), 3);
        close_shop(&s);
    }
}

TEST(each_sort_of_outcome_is_given_again_without_a_second_effect)
{
    static const char *const scripts[] = {"+", "r+", "rw+", "+w+", "f", "+f", "K", "t", "+D"};
    for (size_t i = 0; i < COUNT(scripts); i++) {
        struct shop s = {0};
        open_shop(&s);
        act(&s, "ada", "+");
        ta_future(int64_t) asked[] = {ask(&s, "key", scripts[i]), ask(&s, "key", scripts[i])};
        int64_t answer = answer_of(s.cx, asked[0]);
        assert_int_equal(answer_of(s.cx, asked[1]), answer);
        pass_time(s.cx, 1000);
        assert_int_equal(seen.count, strpbrk(scripts[i], "fKt") != NULL);
        int64_t total = act(&s, "ada", "+");
        assert_int_equal(total, i == 8 ? 1 : i == 3 ? 4 : strchr(scripts[i], '+') ? 3 : 2);
        reopen_shop(&s);
        assert_int_equal(answer_of(s.cx, ask(&s, "key", scripts[i])), answer);
        pass_time(s.cx, 1000);
        assert_int_equal(act(&s, "ada", ""), total);
        assert_int_equal(seen.count, 0);
        close_shop(&s);
    }
}

TEST(an_error_is_stored_with_the_changes_that_came_before_it)
{
    struct shop s = {0};
    open_shop(&s);
    for (int i = 0; i < 2; i++) {
        assert_fails(s.cx, ta_wait(s.cx, ask(&s, "key", "+x"), NULL), TA_EFAILED, "the total is 1");
        assert_string_equal(ta_last_error(s.cx)->name, "purse.refused");
    }
    for (int i = 0; i < 2; i++) {
        assert_done(
            s, purses_send(ta_with_idempotency_key(s.cx, "void"), s.purses, "ada", "bob", "+"));
        assert_ok(purses_run(ta_with_idempotency_key(s.cx, "tell"), s.purses, "ada", "+"));
    }
    pass_time(s.cx, 100);
    assert_int_equal(act(&s, "ada", ""), 3);
    assert_int_equal(act(&s, "bob", ""), 1);
    close_shop(&s);
}

TEST(a_call_without_an_effect_stores_nothing_and_runs_again)
{
    struct shop s = {0};
    open_shop(&s);
    assert_int_equal(answer_of(s.cx, ask(&s, "key", "w")), 0);
    assert_int_equal(ta_wait(s.cx, ask(&s, "refused", "x"), NULL), TA_EFAILED);
    assert_int_equal(disk.commits, 0);
    act(&s, "ada", "+");
    assert_int_equal(answer_of(s.cx, ask(&s, "key", "w")), 1);
    close_shop(&s);
}

TEST(a_key_cannot_be_used_for_another_call)
{
    struct shop s = {0};
    open_shop(&s);
    ta_ctx *cx = s.cx;
    answer_of(cx, ask(&s, "key", "+"));
    assert_fails(cx, ta_wait(cx, ask(&s, "key", "++"), NULL), TA_EINVAL, "other arguments");
    assert_fails(
        cx, ta_wait(cx, purses_act(ta_with_idempotency_key(cx, "key"), s.purses, "ada", "+"), NULL),
        TA_EINVAL, "other arguments");
    assert_fails(
        cx,
        ta_wait(cx, purses_act_slowly(ta_with_idempotency_key(cx, "key"), s.purses, "bob", "+"),
                NULL),
        TA_EINVAL, "other arguments");
    assert_fails(cx, ta_wait(cx, ask(&s, ta_fmt(cx, "%0600d", 0), "+"), NULL), TA_ELIMIT,
                 "the idempotency key: ");
    assert_int_equal(act(&s, "ada", "") + act(&s, "bob", ""), 1);
    close_shop(&s);
}

TEST(a_retry_of_an_interrupted_call_says_so_and_one_of_an_unstored_call_runs)
{
    struct shop s = {0};
    open_shop(&s);
    assert_fails(s.cx, ta_wait(s.cx, ask(&s, "half", "+w+c"), NULL), TA_EFAILED, "it was told to");
    assert_fails(s.cx, ta_wait(s.cx, ask(&s, "half", "+w+c"), NULL), TA_EFAILED, "was interrupted");
    assert_string_equal(ta_last_error(s.cx)->name, "tellask.interrupted");

    disk.failure = TA_ENOTSENT;
    assert_int_equal(ta_wait(s.cx, ask(&s, "full", "+"), NULL), TA_ENOTSENT);
    disk.failure = TA_ELOST;
    assert_int_equal(ta_wait(s.cx, ask(&s, "full", "+"), NULL), TA_ELOST);
    disk.failure = TA_OK;
    assert_int_equal(answer_of(s.cx, ask(&s, "full", "+")), 2);
    disk.fails_reads = true;
    assert_fails(s.cx, ta_wait(s.cx, ask(&s, "full", "+"), NULL), TA_ESYSTEM, "cannot be read");
    disk.fails_reads = false;
    assert_int_equal(act(&s, "ada", ""), 2);
    close_shop(&s);
}

TEST(a_duplicate_of_a_running_call_waits_for_it_and_delays_no_other)
{
    struct shop s = {0};
    open_shop(&s);
    s.purses = ta_keyed_with(s.cx, purse, "busy", NULL, &(ta_keyed_options){.concurrent = true});
    ta_future(int64_t) first = ask(&s, "key", "+ww+");
    ta_future(int64_t) second = ask(&s, "key", "+ww+");
    assert_fails(s.cx, ta_wait(s.cx, ask(&s, "key", "+"), NULL), TA_EINVAL, "other arguments");
    assert_int_equal(act(&s, "ada", "+"), 2);
    assert_int_equal(ta_status(s.cx, second), TA_LATER);
    assert_int_equal(answer_of(s.cx, first), 3);
    assert_int_equal(answer_of(s.cx, second), 3);
    close_shop(&s);
}

#define desk_METHODS                     \
    TA_ASK(void, log_in, (ta_str, name)) \
    TA_ASK(int64_t, relay, (bool, adds_metadata))
TA_INTERFACE(desk);

typedef struct {
    ta_ref(purses) purses;
} clerk;
TA_ACTOR(clerk, desk);

static int clerk_log_in(clerk *self, ta_ctx *cx, ta_promise(void) reply, ta_str name)
{
    TA_TRY(ta_login(cx, name, self->purses));
    return ta_done(cx, reply);
}

static int clerk_relay(clerk *self, ta_ctx *cx, ta_promise(int64_t) reply, bool adds_metadata)
{
    return ta_forward(cx, reply,
                      purses_act(ta_with_metadata(cx, "tenant", adds_metadata ? "acme" : NULL),
                                 self->purses, "ada", "+"));
}

TEST(each_user_has_separate_keys_and_a_nested_call_inherits_none)
{
    static const char *const urls[] = {"tcp://server:1", "http://server:2/desk?transport=post"};
    for_each_shop(s)
    {
        open_shop(&s);
        ta_ref(desk) front = ta_spawn(s.cx, clerk, &(clerk){s.purses});
        assert_ok(ta_listen(s.cx, urls[0], front));
        assert_ok(ta_listen(s.cx, "http://server:2/desk", front));
        ta_ctx *cx = ta_sim_host(s.sim, "client", NULL);
        for (int64_t i = 0; i < 4; i++) {
            ta_ref(desk) remote = desk_connect(cx, urls[i / 2]);
            ta_ref(purses) own;
            assert_ok(ta_wait(cx, desk_log_in(cx, remote, i % 2 ? "bob" : "ada"), NULL));
            assert_ok(ta_wait(cx, ta_session(cx, purses, remote), &own));
            assert_int_equal(
                answer_of(cx, purses_act(ta_with_idempotency_key(cx, "key"), own, "ada", "+")),
                1 + i % 2);
        }
        ta_ref(desk) remote = desk_connect(cx, urls[0]);
        for (int64_t i = 0; i < 4; i++)
            assert_int_equal(
                answer_of(cx, desk_relay(ta_with_idempotency_key(cx, "key"), remote, i % 2)),
                3 + i);
        assert_ok(ta_close(cx));
        close_shop(&s);
    }
}

TEST(callers_that_give_up_at_any_moment_and_retry_have_one_effect_each)
{
    for_each_shop(s)
    {
        open_shop(&s);
        for (int64_t i = 1; i <= 200; i++) {
            char key[16];
            snprintf(key, sizeof key, "%d", (int)i);
            ta_wait(s.cx,
                    purses_act_slowly(
                        ta_within(ta_with_idempotency_key(s.cx, key), 1 + (uint32_t)i % 4),
                        s.purses, "ada", "+"),
                    NULL);
            assert_int_equal(answer_of(s.cx, ask(&s, key, "+")), i);
        }
        close_shop(&s);
    }
}

TEST(each_allocation_can_fail_without_a_second_effect)
{
    for (size_t failing = 1, made = 1; failing <= made; failing++) {
        struct shop s = {0};
        open_shop(&s);
        pass_time(s.cx, 10);
        size_t before = memory.allocations;
        memory.fail_at = before + failing;
        for (int i = 0; i < 2; i++)
            ta_wait(s.cx,
                    purses_act(ta_within(ta_with_idempotency_key(s.cx, "key"), 1000), s.purses,
                               "ada", "+"),
                    NULL);
        made = memory.allocations - before > made ? memory.allocations - before : made;
        memory.fail_at = 0;
        assert_int_equal(act(&s, "ada", ""), 1);
        ta_close(s.cx);
        close_sim(s.sim);
        assert_true(all_is_freed());
    }
}
