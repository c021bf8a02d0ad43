/*
 * Steps that are declared ahead, and errors that are captured, passed and kept.
 */
#include "support.h"

#include <string.h>

TA_STRUCT(attempt, (int, number), (ta_error, cause));

#define supplier_METHODS              \
    TA_ASK(int, fetch, (int, misses)) \
    TA_ASK(attempt, echo, (attempt, given))
TA_INTERFACE(supplier);

typedef struct {
    int calls;
} flaky;
TA_ACTOR(flaky, supplier);

static int flaky_fetch(flaky *self, ta_ctx *cx, ta_promise(int) reply, int misses)
{
    if (++self->calls <= misses)
        return ta_fail(cx, reply, ta_fmt(cx, "supplier.miss%d", self->calls), "call %d missed",
                       self->calls);
    return ta_reply(cx, int, reply, self->calls);
}

static int flaky_echo(flaky *self, ta_ctx *cx, ta_promise(attempt) reply, attempt given)
{
    (void)self;
    return ta_reply(cx, attempt, reply, given);
}

#define buyer_METHODS                             \
    TA_ASK(int, buy, (int, misses), (int, tries)) \
    TA_ASK(int, buy_and_tidy, (int, misses))
TA_INTERFACE(buyer);

typedef struct {
    ta_ref(supplier) from;
} shopper;
TA_ACTOR(shopper, buyer);

/* A retry loop, which gives up with the first error that it got. */
TA_DECLARE_STEP(fetched, shopper, int, (ta_promise(int), reply), (int, misses), (int, tries),
                (ta_optional(ta_error), first));

TA_STEP_OK(rested, shopper, void, (ta_promise(int), reply), (int, misses), (int, tries),
           (ta_error, first))
{
    if (tries == 0)
        return ta_reject(cx, reply, &first);
    return ta_then(self, cx, supplier_fetch(cx, self->from, misses), fetched, reply, misses, tries,
                   ta_some(ta_error, first));
}

TA_STEP(fetched, shopper, int, (ta_promise(int), reply), (int, misses), (int, tries),
        (ta_optional(ta_error), first))
{
    if (!error)
        return ta_reply(cx, int, reply, value);
    return ta_then(self, cx, ta_after(cx, 1), rested, reply, misses, tries - 1,
                   first.present ? first.value : *error);
}

static int shopper_buy(shopper *self, ta_ctx *cx, ta_promise(int) reply, int misses, int tries)
{
    return ta_then(self, cx, supplier_fetch(cx, self->from, misses), fetched, reply, misses, tries,
                   ta_none(ta_error));
}

/* The outcome, good or bad, waits for another call. These steps are in the order that they run. */
TA_DECLARE_STEP(tidied, shopper, int, (ta_promise(int), reply), (ta_pointer(ta_error), cause));

TA_STEP(bought, shopper, int, (ta_promise(int), reply))
{
    return ta_then(self, cx, supplier_fetch(cx, self->from, 0), tidied, reply, error);
}

TA_STEP_OK(tidied, shopper, int, (ta_promise(int), reply), (ta_pointer(ta_error), cause))
{
    return cause ? ta_reject(cx, reply, cause) : ta_reply(cx, int, reply, value);
}

static int shopper_buy_and_tidy(shopper *self, ta_ctx *cx, ta_promise(int) reply, int misses)
{
    return ta_then(self, cx, supplier_fetch(cx, self->from, misses), bought, reply);
}

static ta_ref(buyer) new_buyer(ta_ctx *cx)
{
    return ta_spawn(cx, shopper, &(shopper){flaky_spawn(cx)});
}

static void assert_error(const ta_error *error, int code, const char *name, const char *message)
{
    assert_int_equal(error->code, code);
    assert_string_equal(error->name, name);
    assert_string_equal(error->message, message);
}

TEST(two_steps_that_name_each_other_retry)
{
    ta_ctx *cx = open_runtime(NULL);
    int calls;
    assert_ok(ta_wait(cx, buyer_buy(cx, new_buyer(cx), 3, 4), &calls));
    assert_int_equal(calls, 4);
    assert_ok(ta_close(cx));
}

TEST(a_captured_error_outlives_later_ones)
{
    ta_ctx *cx = open_runtime(NULL);
    assert_int_equal(ta_wait(cx, buyer_buy(cx, new_buyer(cx), 9, 4), NULL), TA_EFAILED);
    assert_error(ta_last_error(cx), TA_EFAILED, "supplier.miss1", "call 1 missed");
    assert_ok(ta_close(cx));
}

TEST(a_captured_pointer_to_an_error_may_be_null)
{
    ta_ctx *cx = open_runtime(NULL);
    int calls;
    assert_ok(ta_wait(cx, buyer_buy_and_tidy(cx, new_buyer(cx), 0), &calls));
    assert_int_equal(calls, 2);
    assert_int_equal(ta_wait(cx, buyer_buy_and_tidy(cx, new_buyer(cx), 1), NULL), TA_EFAILED);
    assert_error(ta_last_error(cx), TA_EFAILED, "supplier.miss1", "call 1 missed");
    assert_ok(ta_close(cx));
}

TA_DECLARE_STEP(counted, int, uint64_t, (ta_error, cause));

TEST(a_declared_step_reads_a_stream_with_a_copy_of_the_last_error)
{
    ta_ctx *cx = open_runtime(NULL);
    int runs = 0;
    ta_stream(uint64_t) ticks = ta_every(cx, 1);
    ta_raise(cx, "test.first", "not UTF-8: \xff");
    assert_int_equal(ta_each(&runs, cx, ticks, counted, *ta_last_error(cx)), TA_LATER);
    ta_raise(cx, "test.second", "another text");
    poll_until(cx, runs >= 2);
    ta_cancel(cx, ticks);
    assert_ok(ta_close(cx));
}

TA_STEP_OK(counted, int, uint64_t, (ta_error, cause))
{
    assert_error(&cause, TA_EFAILED, "test.first", "not UTF-8: \xff");
    ++*self;
    return TA_OK;
}

TEST(an_error_travels_as_a_struct)
{
    attempt sent = {2, {TA_ELOST, "tellask.lost", "the peer has gone"}}, back;
    assert_contains(json_of(attempt, sent),
                    "\"code\":-13,\"name\":\"tellask.lost\",\"message\":\"the peer has gone\"");

    ta_ctx *cx = open_runtime(NULL);
    assert_ok(ta_listen(cx, "tcp://127.0.0.1:0", flaky_spawn(cx)));
    ta_ref(supplier) far = supplier_connect(cx, ta_listener_url(cx, 0));
    assert_ok(ta_wait(cx, supplier_echo(cx, far, sent), &back));
    assert_true(ta_equal(attempt, &sent, &back));

    const ta_error *kept = ta_keep(cx, ta_error, back.cause);
    assert_ptr_not_equal(kept->message, back.cause.message);
    assert_error(kept, TA_ELOST, "tellask.lost", "the peer has gone");
    ta_drop(cx, kept);
    assert_ok(ta_close(cx));
}
