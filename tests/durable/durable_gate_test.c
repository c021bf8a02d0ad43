/*
 * The output gate: nothing that a durable actor sends leaves before its state is on disk.
 */
#include "durable/purse.h"

/* Each of these changes the total, before or after it sends something that shows the total. */
static const char *const scripts[] = {"+t", "t+", "+k", "k+", "+f", "+K", "+dn"};

TEST(calls_leave_only_after_the_commit)
{
    for_each_shop(s)
    {
        open_shop(&s);
        for (size_t i = 0; i < COUNT(scripts); i++) {
            int commits = disk.commits;
            act(&s, "ada", scripts[i]);
            pass_time(s.cx, 10);
            assert_int_equal(seen.count, i + 1);
            assert_int_equal(seen.commits, commits + 1);
        }
        close_shop(&s);
    }
}

TEST(nothing_leaves_if_the_commit_fails)
{
    static const char *const answers[] = {"+", "r+", "+x"};
    for_each_shop(s)
    {
        open_shop(&s);
        disk.failure = TA_ENOTSENT;
        for (size_t i = 0; i < COUNT(answers); i++)
            assert_fails(s.cx, ta_wait(s.cx, purses_act(s.cx, s.purses, "ada", answers[i]), NULL),
                         TA_ENOTSENT, "the disk is full");
        for (size_t i = 0; i < COUNT(scripts); i++)
            assert_true(ta_wait(s.cx, purses_act_slowly(s.cx, s.purses, "ada", scripts[i]), NULL) <
                        0);
        ta_stream(int64_t) streams[] = {purses_produce(s.cx, s.purses, "ada", 3),
                                        purses_pass_on(s.cx, s.purses, "bob")};
        for (size_t i = 0; i < COUNT(streams); i++)
            assert_true(ta_wait(s.cx, ta_next(s.cx, streams[i]), NULL) < 0);
        pass_time(s.cx, 100);
        assert_int_equal(seen.count, 0);
        close_shop(&s);
    }
}

TEST(a_read_waits_for_the_changes_that_it_has_seen)
{
    struct shop s = {0};
    open_shop(&s);
    act(&s, "ada", "");
    disk.failure = TA_ENOTSENT;
    ta_future(int64_t) write = purses_act(s.cx, s.purses, "ada", "+");
    ta_future(int64_t) before_the_seal = purses_act(s.cx, s.purses, "ada", "");
    ta_poll(s.cx, 0);
    assert_int_equal(ta_status(s.cx, write), TA_LATER);
    ta_future(int64_t) during_the_commit = purses_act(s.cx, s.purses, "ada", "");
    assert_int_equal(ta_wait(s.cx, write, NULL), TA_ENOTSENT);
    assert_int_equal(ta_wait(s.cx, before_the_seal, NULL), TA_ENOTSENT);
    assert_int_equal(ta_wait(s.cx, during_the_commit, NULL), TA_ENOTSENT);
    close_shop(&s);
}

TEST(a_subscriber_sees_each_stored_value_once_and_no_other)
{
    for_each_shop(s)
    {
        open_shop(&s);
        assert_ok(ta_listen(s.cx, "tcp://server:1", s.purses));
        ta_ctx *cx = ta_sim_host(s.sim, "client", &(ta_options){.log = ignore_log});
        ta_ref(purses) remote = purses_connect(cx, "tcp://server:1");
        assert_ok(purses_run(cx, remote, "ada", "+p"));
        ta_stream(int64_t) totals = purses_follow(cx, remote, "ada");
        assert_ok(purses_run(cx, remote, "ada", "+p"));
        assert_int_equal(answer_of(cx, ta_next(cx, totals)), 1);
        assert_int_equal(answer_of(cx, ta_next(cx, totals)), 2);
        disk.failure = TA_ENOTSENT;
        assert_ok(purses_run(cx, remote, "ada", "+p"));
        assert_int_equal(ta_wait(cx, ta_next(cx, totals), NULL), TA_ENOACTOR);
        pass_time(cx, 100);
        assert_int_equal(ta_undelivered(s.cx), 1);
        assert_true(ta_close(cx) < 0);
        close_shop(&s);
    }
}

TEST(a_producer_gets_backpressure_and_its_items_keep_their_order)
{
    static const char *const urls[] = {"tcp://server:1", "tcp://server:1?encoding=json"};
    for_each_shop(s)
    {
        open_shop(&s);
        assert_ok(ta_listen(s.cx, "tcp://server:1", s.purses));
        ta_ctx *cx = ta_sim_host(s.sim, "client", NULL);
        for (size_t i = 0; i < COUNT(urls); i++) {
            ta_ref(purses) remote = purses_connect(cx, urls[i]);
            ta_stream(int64_t) items = purses_produce(cx, remote, urls[i], 30000);
            pass_time(cx, 1000);
            assert_in_range(answer_of(cx, purses_act(cx, remote, urls[i], "")), 100, 29000);
            for (int64_t expected = 1; expected <= 30000; expected++)
                assert_int_equal(answer_of(cx, ta_next(cx, items)), expected);
            assert_int_equal(ta_wait(cx, ta_next(cx, items), NULL), TA_END);
        }
        ta_value all;
        ta_value arguments[] = {ta_string("plain"), ta_int(30000)};
        ta_ref(purses) plain = purses_connect(cx, "tcp://server:1?dialect=plain");
        assert_ok(ta_wait(cx, ta_ask_by_name(cx, plain, "produce", ta_array(arguments, 2)), &all));
        assert_int_equal(all.count, 30000);
        assert_ok(ta_close(cx));
        close_shop(&s);
    }
}

TEST(a_forwarded_stream_follows_the_items_before_it)
{
    struct shop s = {0};
    open_shop(&s);
    ta_stream(int64_t) items = purses_pass_on(s.cx, s.purses, "ada");
    assert_int_equal(answer_of(s.cx, ta_next(s.cx, items)), 1);
    assert_int_equal(answer_of(s.cx, ta_next(s.cx, items)), 7);
    assert_int_equal(answer_of(s.cx, ta_next(s.cx, items)), 7);
    assert_int_equal(ta_wait(s.cx, ta_next(s.cx, items), NULL), TA_END);
    assert_int_equal(seen.commits, 1);
    close_shop(&s);
}

TEST(a_full_actor_delays_no_answer_and_loses_no_tell)
{
    struct shop s = {.options.limits = {.max_mailbox_bytes = 4096, .target_credit_bytes = 4096}};
    open_shop(&s);
    ta_future(void) hung = witness_hang(s.cx, s.witness, 10000);
    int sent = 0;
    while (ta_wait(s.cx, purses_act(ta_within(s.cx, 50), s.purses, "ada", "+t"), NULL) == TA_OK)
        assert_true(++sent < 1000);
    assert_contains(ta_last_error(s.cx)->message, "the actor is behind");
    assert_true(sent > 100);
    assert_done(s, hung);
    pass_time(s.cx, 100);
    assert_int_equal(seen.count, sent);
    close_shop(&s);
}

TEST(callers_that_are_faster_than_the_disk_wait)
{
    struct shop s = {.options.limits.max_mailbox_bytes = 4096};
    open_shop(&s);
    act(&s, "ada", "");
    int sent = 0;
    for (int pass = 0; pass < 100; pass++, ta_poll(s.cx, 0))
        while (purses_run(s.cx, s.purses, "ada", "+") == TA_OK)
            sent++;
    assert_in_range(sent, 50, 200 * (disk.commits + 2));
    assert_true(disk.commits < 10);
    assert_done(s, ta_ready(s.cx, s.purses));
    assert_int_equal(act(&s, "ada", ""), sent);
    close_shop(&s);
}

TEST(a_second_answer_is_stale_although_the_first_is_held)
{
    struct shop s = {0};
    open_shop(&s);
    assert_int_equal(act(&s, "ada", "+r+r+"), 1);
    assert_int_equal(act(&s, "ada", ""), 2);
    close_shop(&s);
}

TEST(a_caller_may_leave_while_its_answer_is_held)
{
    for_each_shop(s)
    {
        open_shop(&s);
        assert_ok(ta_listen(s.cx, "tcp://server:1", s.purses));
        ta_ctx *cx = ta_sim_host(s.sim, "client", &(ta_options){.log = ignore_log});
        ta_ref(purses) remote = purses_connect(cx, "tcp://server:1");
        int answered = 0;
        for (uint32_t i = 0; i < 200; i++)
            answered +=
                ta_wait(cx, purses_act(ta_within(cx, 1 + i % 6), remote, "ada", i % 2 ? "+" : "+f"),
                        NULL) == TA_OK;
        ta_close(cx);
        assert_in_range(answered, 1, 199);
        assert_in_range(act(&s, "ada", ""), answered, 200);
        close_shop(&s);
    }
}
