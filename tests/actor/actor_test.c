#include "shop.h"
#include "support.h"

/* An actor that runs whatever a test gives it, as a handler. */
#define lab_METHODS TA_ASK(ta_str, run, (ta_opaque, script), (ta_str, text))
TA_INTERFACE(lab);

typedef struct {
    ta_ref(shop) other;
    ta_future(int64_t) stored;
    int runs;
    int *stops;
} bench;
TA_ACTOR(bench, lab, TA_ON_STOP(count_stop));

typedef struct {
    int (*run)(bench *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text);
} script;

#define SCRIPT(name)                                                                               \
    static int name##_run(bench *, ta_ctx *, ta_promise(ta_str), ta_str);                          \
    static script name = {name##_run};                                                             \
    static int name##_run(bench *self TA_UNUSED_, ta_ctx *cx, ta_promise(ta_str) reply TA_UNUSED_, \
                          ta_str text TA_UNUSED_)

static int bench_run(bench *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_opaque what, ta_str text)
{
    self->runs++;
    return ((script *)what)->run(self, cx, reply, text);
}

static void count_stop(bench *self, ta_ctx *cx)
{
    (void)cx;
    ++*self->stops;
}

struct world {
    ta_ctx *cx;
    keeper_state keeper;
    ta_ref(shop) shop;
    ta_ref(lab) lab;
    int stops;
};

static struct world world;

static ta_ctx *begin(void)
{
    world = (struct world){.cx = open_runtime(&(ta_options){.drain_ms = 100})};
    world.shop = open_shop(world.cx, &world.keeper);
    world.lab = ta_spawn(world.cx, bench, &(bench){.other = world.shop, .stops = &world.stops});
    return world.cx;
}

static int run(script *what, ta_str *result)
{
    return ta_wait(world.cx, lab_run(world.cx, world.lab, what, "given"), result);
}

TEST(a_send_copies_its_arguments_and_runs_nothing)
{
    ta_ctx *cx = begin();
    char item[] = "tea";
    ta_future(order) placed =
        shop_place(cx, world.shop, (order){.lines = ta_list_of(line, {item, 1, size_small})});
    item[0] = 'X';
    assert_ok(shop_count(cx, world.shop, 0));
    assert_int_equal(world.keeper.next, 0);
    assert_int_equal(ta_status(cx, placed), TA_LATER);

    order got;
    assert_ok(ta_wait(cx, placed, &got));
    assert_string_equal(got.lines.items[0].item, "tea");
    assert_ok(ta_wait(cx, shop_place(cx, world.shop, full_order()), &got));
    assert_string_equal(json_of(order, got), full_order_json);
    assert_ok(ta_close(cx));
    assert_int_equal(world.stops, 1);
}

TEST(an_ask_ends_with_the_handlers_error_or_its_silence)
{
    ta_ctx *cx = begin();
    assert_fails(cx, ta_wait(cx, shop_refuse(cx, world.shop, "100%s closed"), NULL), TA_EFAILED,
                 "100%s closed");
    assert_string_equal(ta_last_error(cx)->name, "shop.closed");
    assert_fails(cx, ta_wait(cx, shop_forget(cx, world.shop), NULL), TA_ENOREPLY, "shop.forget");
    assert_ok(ta_close(cx));
}

TEST(a_stored_promise_is_answered_once)
{
    ta_ctx *cx = begin();
    ta_future(void) held = shop_hold(cx, world.shop);
    poll_until(cx, world.keeper.holds == 1);
    assert_true(ta_awaited(cx, world.keeper.held));
    assert_ok(ta_done(cx, world.keeper.held));
    assert_int_equal(ta_done(cx, world.keeper.held), TA_ESTALE);
    assert_ok(ta_wait(cx, held, NULL));
    assert_int_equal(ta_wait(cx, held, NULL), TA_ESTALE);
    assert_ok(ta_close(cx));
}

TEST(reply_after_deadline_or_cancel_is_dropped)
{
    ta_ctx *cx = begin();
    assert_int_equal(ta_wait(cx, shop_hold(ta_within(cx, 200), world.shop), NULL), TA_EDEADLINE);
    assert_int_equal(ta_done(cx, world.keeper.held), TA_ECANCELED);
    ta_future(void) held = shop_hold(cx, world.shop);
    poll_until(cx, world.keeper.holds == 2);
    assert_ok(ta_cancel(cx, held));
    assert_false(ta_awaited(cx, world.keeper.held));
    assert_int_equal(ta_done(cx, world.keeper.held), TA_ECANCELED);
    assert_ok(ta_close(cx));
}

TEST(a_call_that_is_canceled_in_the_mailbox_does_not_run)
{
    ta_ctx *cx = begin();
    assert_ok(ta_cancel(cx, shop_hold(cx, world.shop)));
    assert_ok(ta_wait(cx, shop_sum(cx, world.shop, 1, 2), NULL));
    assert_int_equal(world.keeper.holds, 0);
    assert_ok(ta_close(cx));
}

TEST(waiting_for_what_nothing_can_answer_is_a_deadlock)
{
    ta_ctx *cx = begin();
    assert_fails(cx, ta_wait(cx, shop_hold(cx, world.shop), NULL), TA_EDEADLOCK, "would never end");
    assert_ok(ta_close(cx));
}

TA_STEP(summed, bench, int64_t, (ta_promise(ta_str), reply), (ta_str, text))
{
    if (error)
        return error->code;
    return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s %d", text, (int)value));
}

SCRIPT(ask_another)
{
    return ta_then(self, cx, shop_sum(cx, self->other, 40, 2), summed, reply, text);
}

TEST(a_step_gets_the_answer_and_its_own_copy_of_the_captures)
{
    ta_ctx *cx = begin();
    ta_str result;
    assert_ok(run(&ask_another, &result));
    assert_string_equal(result, "given 42");

    assert_ok(ta_stop(cx, world.shop));
    assert_fails(cx, run(&ask_another, &result), TA_ESTALE, "the reference is stale");
    assert_string_equal(result, "");
    assert_ok(ta_close(cx));
}

TA_STEP(idle, bench, void, (ta_promise(ta_str), reply))
{
    return TA_OK;
}

SCRIPT(forget_in_a_step)
{
    return ta_then(self, cx, ta_after(cx, 0), idle, reply);
}

SCRIPT(block)
{
    assert_int_equal(ta_poll(cx, 0), TA_EDEADLOCK);
    assert_int_equal(ta_close(cx), TA_EDEADLOCK);
    return ta_wait(cx, shop_sum(cx, self->other, 1, 2), NULL);
}

SCRIPT(pass_on_not_sent)
{
    return ta_reject(cx, reply, (&(ta_error){TA_ENOTSENT, NULL, "further down"}));
}

SCRIPT(raise_own)
{
    return ta_raise(cx, "lab.broken", "no %s", text);
}

TEST(what_a_handler_or_step_returns_fails_an_unanswered_ask)
{
    ta_ctx *cx = begin();
    assert_int_equal(run(&forget_in_a_step, NULL), TA_ENOREPLY);
    assert_fails(cx, run(&block, NULL), TA_EDEADLOCK, "use ta_await or ta_then");
    assert_fails(cx, run(&pass_on_not_sent, NULL), TA_EFAILED, "further down");
    assert_fails(cx, run(&raise_own, NULL), TA_EFAILED, "no given");
    assert_string_equal(ta_last_error(cx)->name, "lab.broken");
    assert_ok(ta_close(cx));
}

SCRIPT(store_a_future)
{
    int status = ta_status(cx, self->stored);
    self->stored = shop_sum(cx, self->other, 1, 2);
    return ta_reply(cx, ta_str, reply, ta_error_name(status));
}

TEST(a_future_that_an_actor_leaves_unused_is_discarded)
{
    ta_ctx *cx = begin();
    ta_str result;
    assert_ok(run(&store_a_future, NULL));
    assert_ok(run(&store_a_future, &result));
    assert_string_equal(result, "tellask.stale");
    assert_ok(ta_close(cx));
}

SCRIPT(stop_with_a_step_pending)
{
    assert_ok(ta_stop(cx, ta_self(cx, lab)));
    return ta_then(self, cx, shop_sum(cx, self->other, 1, 2), summed, reply, text);
}

TEST(stopping_fails_what_is_owed_and_queued_and_drops_steps)
{
    ta_ctx *cx = begin();
    ta_future(ta_str) owed = lab_run(cx, world.lab, &stop_with_a_step_pending, "");
    ta_future(ta_str) queued = lab_run(cx, world.lab, &ask_another, "");
    assert_fails(cx, ta_wait(cx, owed, NULL), TA_ENOACTOR, "the actor bench has stopped");
    assert_int_equal(ta_wait(cx, queued, NULL), TA_ENOACTOR);
    assert_int_equal(world.stops, 1);

    /* The slot is taken again, and the old reference still names nothing. */
    assert_true(open_shop(cx, &world.keeper).id != world.lab.id);
    assert_int_equal(run(&ask_another, NULL), TA_ESTALE);
    assert_ok(ta_close(cx));
}

SCRIPT(defer_twice)
{
    if (self->runs < 3)
        return ta_defer(cx, ta_after(cx, 1));
    return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s, run %d", text, self->runs));
}

SCRIPT(defer_on_a_failure)
{
    return ta_defer(cx, shop_refuse(cx, self->other, "no room ever"));
}

TEST(a_deferred_call_keeps_its_place_and_its_arguments)
{
    ta_ctx *cx = begin();
    ta_future(ta_str) first = lab_run(cx, world.lab, &defer_twice, "first");
    ta_future(ta_str) second = lab_run(cx, world.lab, &defer_twice, "second");
    ta_str result;
    assert_ok(ta_wait(cx, second, &result));
    assert_string_equal(result, "second, run 4");
    assert_ok(ta_wait(cx, first, &result));
    assert_string_equal(result, "first, run 3");
    assert_fails(cx, run(&defer_on_a_failure, NULL), TA_EFAILED, "no room ever");
    assert_int_equal(ta_defer(cx, ta_ready(cx, world.lab)), TA_EINVAL);
    assert_ok(ta_close(cx));
}

TEST(a_full_mailbox_refuses_and_then_says_when_to_go_on)
{
    ta_ctx *cx = begin();
    int64_t sent = 0;
    while (shop_count(cx, world.shop, sent) == TA_OK)
        sent++;
    assert_contains(ta_last_error(cx)->message, "(limit max_mailbox_bytes)");
    assert_true(memory.live_bytes < 1200 << 10);
    assert_int_equal(ta_status(cx, shop_counted(cx, world.shop)), TA_EFULL);

    int64_t counted;
    assert_ok(ta_wait(cx, ta_ready(cx, world.shop), NULL));
    assert_ok(ta_wait(cx, shop_counted(cx, world.shop), &counted));
    assert_int_equal(counted, sent);
    assert_ok(ta_close(cx));
}

TA_STEP(note_time, uint64_t, void, (uint64_t, digit))
{
    *self = *self * 10 + digit;
    return TA_OK;
}

TEST(timers_fire_in_order_and_never_early)
{
    ta_ctx *cx = begin();
    uint64_t order_seen = 0;
    uint64_t start = ta_now(cx);
    ta_future(void) canceled = ta_after(cx, 100);
    ta_then(&order_seen, cx, ta_after(cx, 300), note_time, 3);
    ta_then(&order_seen, cx, ta_after(cx, 0), note_time, 1);
    ta_then(&order_seen, cx, ta_after(cx, 0), note_time, 2);
    ta_then(&order_seen, cx, ta_after(cx, UINT64_MAX), note_time, 9);
    assert_ok(ta_cancel(cx, canceled));
    poll_until(cx, order_seen > 100);
    assert_int_equal(order_seen, 123);
    assert_true(ta_now(cx) - start >= 300000000);
    assert_ok(ta_close(cx));
}

#define impostor_METHODS             \
    TA_ASK(ta_str, sum, (ta_str, a)) \
    TA_TELL(absent)
TA_INTERFACE(impostor);

TEST(a_call_built_from_other_tables_is_checked_by_content)
{
    ta_ctx *cx = begin();
    ta_ref(impostor) wrong = {world.shop.id};
    assert_fails(cx, ta_wait(cx, impostor_sum(cx, wrong, "x"), NULL), TA_ETYPE, "different types");
    assert_fails(cx, impostor_absent(cx, wrong), TA_ENOMETHOD, "shop has no method \"absent\"");
    assert_ok(ta_close(cx));
}

TEST(the_budget_scales_the_limits_of_memory)
{
    ta_ctx *cx = open_runtime(&(ta_options){.memory_budget = 32 << 20, .limits.max_asks = 5});
    ta_limits expected = {2 << 20, 8 << 20, 1024, 32 << 10, 8 << 10, 512 << 10, 128 << 10, 8 << 20,
                          5,       2048,    32,   8 << 20,  8 << 10, 3906,      64,        256,
                          120,     1 << 10, 512,  512,      4 << 20, 512 << 10, 10000};
    assert_memory_equal(ta_get_limits(cx), &expected, sizeof expected);
    assert_ok(ta_close(cx));
}

TEST(a_borrowed_pointer_is_never_reused_for_a_later_turn)
{
    ta_ctx *cx = begin();
    ta_str first = ta_fmt(cx, "first");
    assert_ok(ta_poll(cx, 0));
    assert_ptr_not_equal(ta_fmt(cx, "second"), first);
    assert_ok(ta_close(cx));
}

#define helper_METHODS TA_TELL(finish, (ta_promise(ta_str), reply))
TA_INTERFACE(helper);

typedef struct {
    ta_ref(helper) *successor;
} phoenix;
TA_ACTOR(phoenix, helper, TA_ON_STOP(rise));

static int phoenix_finish(phoenix *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, "finished");
}

static void rise(phoenix *self, ta_ctx *cx)
{
    *self->successor = ta_spawn(cx, phoenix, self);
}

static ta_ref(helper) helper;

SCRIPT(hand_over)
{
    assert_ok(helper_finish(cx, helper, reply));
    if (self->runs == 1)
        assert_ok(ta_stop(cx, helper));
    return TA_LATER;
}

TEST(a_promise_handed_to_an_actor_that_stops_fails_and_closing_ends_restarts)
{
    ta_ctx *cx = begin();
    helper = ta_spawn(cx, phoenix, &(phoenix){&helper});
    assert_fails(cx, run(&hand_over, NULL), TA_ENOACTOR, "phoenix has stopped");
    assert_contains(logged, "did not run: 1");
    assert_ok(run(&hand_over, NULL));
    assert_ok(ta_close(cx));
    assert_int_equal(helper.id, 0);
}

TEST(a_wait_can_have_a_deadline)
{
    ta_ctx *cx = begin();
    ta_future(void) held = shop_hold(cx, world.shop);
    assert_int_equal(ta_wait(ta_within(cx, 5), held, NULL), TA_EDEADLINE);
    assert_ok(ta_close(cx));
}

SCRIPT(stop_with_a_step_due)
{
    int status = ta_then(self, cx, ta_ready(cx, self->other), idle, reply);
    assert_ok(ta_stop(cx, ta_self(cx, lab)));
    return status;
}

TEST(a_step_that_is_already_due_is_dropped_when_its_actor_stops)
{
    ta_ctx *cx = begin();
    assert_fails(cx, run(&stop_with_a_step_due, NULL), TA_ENOACTOR, "has stopped");
    assert_ok(ta_close(cx));
}
