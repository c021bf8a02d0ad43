/*
 * A durable kind with one actor, whose methods have no key.
 */
#include "durable/disk.h"

#define tally_METHODS                    \
    TA_ASK(int64_t, add, (double, part)) \
    TA_ASK(int64_t, total)               \
    TA_ASK(void, plan)                   \
    TA_TELL(bump)
TA_INTERFACE(tally);

TA_STRUCT(counter, (int64_t, total));
TA_ACTOR(counter, tally, TA_DURABLE);

static const ta_keyed_options singleton = {.singleton = true};

static int counter_total(counter *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    assert_string_equal(ta_key(cx), "tally");
    return ta_reply(cx, int64_t, reply, self->total);
}

static int counter_add(counter *self, ta_ctx *cx, ta_promise(int64_t) reply, double part)
{
    self->total += (int64_t)part;
    return counter_total(self, cx, reply);
}

static int counter_plan(counter *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    TA_TRY(tally_bump(cx, ta_keyed_self(cx, tally)));
    TA_TRY(tally_bump(cx, ta_durable_timer(cx, tally, "later", 5000)));
    return ta_done(cx, reply);
}

static int counter_bump(counter *self, ta_ctx *cx)
{
    (void)cx;
    self->total += 100;
    return TA_OK;
}

TEST(a_singleton_keeps_its_state_tells_and_timers_over_a_restart)
{
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        ta_sim *sim = open_sim(threads);
        ta_ctx *cx = boot(sim, (ta_options){.threads = threads});
        ta_ref(tally) one = ta_keyed_with(cx, counter, "tally", NULL, &singleton);
        assert_int_equal(answer_of(cx, tally_add(cx, one, 1)), 1);
        assert_int_equal(answer_of(cx, tally_add(cx, one, 2)), 3);
        assert_ok(ta_wait(cx, tally_plan(cx, one), NULL));
        assert_ok(ta_close(cx));

        cx = boot(sim, (ta_options){.threads = threads});
        assert_ok(
            ta_listen(cx, "tcp://server:1", ta_keyed_with(cx, counter, "tally", NULL, &singleton)));
        one = tally_connect(cx, "tcp://server:1");
        pass_time(cx, 1000);
        assert_int_equal(answer_of(cx, tally_total(cx, one)), 103);
        pass_time(cx, 5000);
        assert_int_equal(answer_of(cx, tally_total(cx, one)), 203);
        assert_ok(ta_close(cx));
        close_sim(sim);
    }
}

TEST(a_singleton_has_no_other_key)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){.limits.max_key_bytes = 5});
    ta_keyed_options both = {.singleton = true, .by = "part"};
    assert_false(ta_keyed_with(cx, counter, "tally", NULL, &both).id);
    assert_non_null(strstr(ta_last_error(cx)->message, "option by"));
    assert_false(ta_keyed_with(cx, counter, "tallies", NULL, &singleton).id);
    assert_non_null(strstr(ta_last_error(cx)->message, "max_key_bytes"));

    ta_ref(tally) one = ta_keyed_with(cx, counter, "tally", NULL, &singleton);
    assert_int_equal(answer_of(cx, tally_add(cx, ta_bind_key(cx, one, "tally"), 1)), 1);
    assert_int_equal(ta_wait(cx, tally_total(cx, ta_bind_key(cx, one, "other")), NULL), TA_EDENIED);
    assert_ok(ta_close(cx));
    close_sim(sim);
}
