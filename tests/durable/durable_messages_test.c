/*
 * Durable tells and timers: exactly once, in order, and what happens to those that cannot run.
 */
#include "durable/purse.h"

TEST(tells_run_once_and_in_order)
{
    for_each_shop(s)
    {
        open_shop(&s);
        for (int round = 0; round < 10; round++)
            for (int pair = 0; pair < 5; pair++)
                assert_done(s, purses_count_to(s.cx, s.purses, ta_fmt(s.cx, "from %d", pair),
                                               ta_fmt(s.cx, "to %d", pair), 300));
        pass_time(s.cx, 1000);
        for (int pair = 0; pair < 5; pair++)
            assert_int_equal(act(&s, ta_fmt(s.cx, "to %d", pair), ""), 3000);
        close_shop(&s);
    }
}

TEST(tells_that_a_closing_runtime_leaves_run_after_the_restart)
{
    for_each_shop(s)
    {
        open_shop(&s);
        assert_done(s, purses_count_to(s.cx, s.purses, "ada", "bob", 5000));
        for (int i = 0; i < 3; i++) {
            assert_int_equal(seen.misordered, 0);
            reopen_shop(&s);
            pass_time(s.cx, 8);
        }
        assert_true(act(&s, "bob", "") < 5000);
        pass_time(s.cx, 1000);
        assert_int_equal(act(&s, "bob", ""), 5000);
        close_shop(&s);
    }
}

TEST(deleting_the_sender_or_the_receiver_neither_repeats_nor_drops_a_tell)
{
    struct shop s = {0};
    open_shop(&s);
    static const char *const scripts[] = {"+t", "+tD", "++t", "+t"};
    for (size_t i = 0; i < COUNT(scripts); i++)
        purses_send(s.cx, s.purses, "ada", "bob", scripts[i]);
    act(&s, "ada", "D");
    pass_time(s.cx, 1000);
    assert_int_equal(seen.count, 4);
    assert_int_equal(act(&s, "bob", ""), 3);
    close_shop(&s);
}

TEST(a_tell_that_fails_or_keeps_crashing_is_set_aside_and_later_ones_go_on)
{
    static const char *const faults[][2] = {{"x", "purse.refused: the total is 1"},
                                            {"+c", "each attempt ended in a crash"},
                                            {"+ggg", "could not be stored"}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        struct shop s = {.options.limits.max_state_bytes = 25000};
        open_shop(&s);
        purses_send(s.cx, s.purses, "ada", "bob", "+");
        purses_send(s.cx, s.purses, "ada", "bob", faults[i][0]);
        assert_done(s, purses_send(s.cx, s.purses, "ada", "bob", "++"));
        pass_time(s.cx, 1000);
        assert_int_equal(act(&s, "bob", ""), 3);
        assert_contains(logged, "the durable tell \"run\" to purses \"bob\" was set aside");
        assert_contains(logged, faults[i][1]);
        assert_int_equal(ta_undelivered(s.cx), 1);
        reopen_shop(&s);
        pass_time(s.cx, 1000);
        assert_int_equal(act(&s, "bob", ""), 3);
        assert_string_equal(logged, "");
        close_shop(&s);
    }
}

TEST(a_handler_that_may_await_takes_no_durable_tell)
{
    struct shop s = {0};
    open_shop(&s);
    assert_done(s, purses_send_slow(s.cx, s.purses, "ada", "bob"));
    pass_time(s.cx, 1000);
    assert_contains(logged, "purse_run_slowly may await");
    assert_int_equal(act(&s, "bob", ""), 0);
    close_shop(&s);
}

TEST(tells_outlast_a_full_disk_and_are_not_blamed_for_it)
{
    for_each_shop(s)
    {
        open_shop(&s);
        assert_done(s, purses_count_to(s.cx, s.purses, "ada", "bob", 10));
        disk.failure = TA_ENOTSENT;
        pass_time(s.cx, 20000);
        disk.failure = TA_OK;
        pass_time(s.cx, 2000);
        assert_int_equal(act(&s, "bob", ""), 10);
        assert_int_equal(ta_undelivered(s.cx), 0);
        close_shop(&s);
    }
}

TEST(a_stuck_receiver_fills_the_outbox_and_delays_no_other)
{
    struct shop s = {.options.limits.max_outbox_tells = 20};
    open_shop(&s);
    ta_future(int64_t) stuck = purses_act_slowly(s.cx, s.purses, "bob", "wwwwwwwwwwwwwwwwwwww");
    assert_done(s, purses_count_to(s.cx, s.purses, "ada", "bob", 15));
    for (int i = 0; i < 10; i++) {
        assert_done(s, purses_send(s.cx, s.purses, "ada", "cy", "+"));
        pass_time(s.cx, 60);
        assert_int_equal(act(&s, "cy", ""), i + 1);
    }
    for (int i = 0; i < 5; i++)
        assert_done(s, purses_send(s.cx, s.purses, "ada", "bob", "+"));
    assert_fails(s.cx, ta_wait(s.cx, purses_send(s.cx, s.purses, "ada", "bob", "+"), NULL),
                 TA_ELIMIT, "(limit max_outbox_tells)");
    act(&s, "ada", "q");
    assert_int_equal(ta_wait(s.cx, purses_send(s.cx, s.purses, "ada", "bob", "+"), NULL),
                     TA_ELIMIT);
    answer_of(s.cx, stuck);
    pass_time(s.cx, 200);
    assert_done(s, purses_send(s.cx, s.purses, "ada", "bob", "+"));
    pass_time(s.cx, 200);
    assert_int_equal(act(&s, "bob", ""), 21);
    close_shop(&s);
}

/* An earlier version of the kind, which lacks the method `run`. */

#define old_purses_METHODS TA_TELL(expect, (ta_str, id), (int64_t, total))
TA_INTERFACE(old_purses);
TA_STRUCT(old_purse, (int64_t, total));
TA_ACTOR(old_purse, old_purses, TA_DURABLE);

static int old_purse_expect(old_purse *self, ta_ctx *cx, ta_str id, int64_t total)
{
    (void)cx, (void)id;
    seen.misordered += self->total++ != total;
    return TA_OK;
}

TEST(a_tell_whose_method_is_missing_waits_for_the_next_version)
{
    struct shop s = {0};
    open_shop(&s);
    purses_send(s.cx, s.purses, "ada", "bob", "+");
    purses_count_to(s.cx, s.purses, "ada", "bob", 1);
    assert_ok(ta_close(s.cx));

    ta_ctx *cx = boot(s.sim, (ta_options){0});
    assert_int_not_equal(ta_keyed(cx, old_purse, "purses").id, 0);
    pass_time(cx, 100000);
    assert_string_equal(logged, "a durable message waits, because old_purse has no tell \"run\"\n");
    assert_int_equal(seen.misordered, 0);
    assert_ok(ta_close(cx));

    open_shop(&s);
    pass_time(s.cx, 100);
    assert_int_equal(act(&s, "bob", ""), 2);
    close_shop(&s);
}

/* Timers. */

TEST(a_timer_fires_once_after_a_restart_and_loads_its_actor)
{
    for_each_shop(s)
    {
        open_shop(&s);
        for (int i = 0; i < 10; i++)
            assert_done(s,
                        purses_plan(s.cx, s.purses, ta_fmt(s.cx, "%d", i), "later", "+t", 500000));
        reopen_shop(&s);
        int sweeps = disk.sweeps;
        int loads = disk.loads;
        pass_time(s.cx, 499000);
        assert_int_equal(seen.count, 0);
        assert_int_equal(disk.loads, loads);
        assert_true(disk.sweeps - sweeps <= 10 * (int)s.options.threads);
        pass_time(s.cx, 1100);
        assert_int_equal(seen.count, 10);
        reopen_shop(&s);
        pass_time(s.cx, 1000000);
        assert_int_equal(seen.count, 0);
        close_shop(&s);
    }
}

/* The change comes at each instant around the one at which the timer is fetched. */
TEST(a_timer_that_was_replaced_or_canceled_never_runs)
{
    struct shop s = {0};
    open_shop(&s);
    int in_time = 0;
    for (uint32_t i = 0; i < 400; i++) {
        char key[16];
        snprintf(key, sizeof key, "%u", i);
        assert_done(s, purses_plan(s.cx, s.purses, key, "bell", "+", 10));
        pass_time(s.cx, 5 + i / 2 % 10);
        ta_future(void) changed = i % 2 ? purses_cancel(s.cx, s.purses, key, "bell")
                                        : purses_plan(s.cx, s.purses, key, "bell", "+++", 50);
        int64_t by_then = answer_of(s.cx, purses_act(s.cx, s.purses, key, ""));
        assert_done(s, changed);
        pass_time(s.cx, 100);
        assert_int_equal(act(&s, key, ""), by_then + (i % 2 ? 0 : 3));
        in_time += by_then == 0;
    }
    assert_in_range(in_time, 50, 380);
    close_shop(&s);
}

TEST(a_timer_needs_a_name_and_its_actors_key)
{
    struct shop s = {0};
    open_shop(&s);
    assert_fails(s.cx, ta_wait(s.cx, purses_plan(s.cx, s.purses, "ada", "bell", ">", 1), NULL),
                 TA_EINVAL, "its own actor's key");
    assert_fails(s.cx, ta_wait(s.cx, purses_plan(s.cx, s.purses, "ada", "", "+", 1), NULL),
                 TA_EINVAL, "a timer's name has from 1 to 512 bytes");
    assert_int_equal(disk.commits, 0);
    close_shop(&s);
}
