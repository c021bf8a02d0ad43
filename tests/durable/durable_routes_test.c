/*
 * The less usual ways in which a durable actor can change its state and send something. On each of
 * them, the change is stored, and nothing arrives before its commit or without it.
 */
#include "durable/disk.h"

#include <tellask/retry.h>

#define observer_METHODS             \
    TA_TELL(note)                    \
    TA_ASK(void, ask, TA_IDEMPOTENT) \
    TA_ASK(void, drain, (ta_stream(int64_t), items))
TA_INTERFACE(observer);

static int arrivals;
static int commits_at_arrival;

typedef struct {
    char unused;
} spy;
TA_ACTOR(spy, observer);

static int spy_note(spy *self, ta_ctx *cx)
{
    (void)self, (void)cx;
    arrivals++;
    commits_at_arrival = disk.commits;
    return TA_OK;
}

static int spy_ask(spy *self, ta_ctx *cx, ta_promise(void) reply)
{
    spy_note(self, cx);
    return ta_done(cx, reply);
}

TA_STEP(drained, spy, int64_t)
{
    (void)value;
    return error ? TA_OK : spy_note(self, cx);
}

static int spy_drain(spy *self, ta_ctx *cx, ta_promise(void) reply, ta_stream(int64_t) items)
{
    ta_each(self, cx, items, drained);
    return ta_done(cx, reply);
}

enum route {
    IN_A_STEP,
    FOR_AN_ITEM,
    IN_AN_ACTIVITY,
    AFTER_DEFERRING,
    WITH_RETRIES,
    BY_NAME,
    IN_A_STREAM_ARGUMENT,
    BY_A_DURABLE_TELL_BY_NAME,
    BY_A_BOUND_REFERENCE,
    ROUTES
};

#define routes_METHODS                        \
    TA_TELL(take, (ta_str, id), (int, route)) \
    TA_TELL(pass_on, (ta_str, id))            \
    TA_ASK(int64_t, total, (ta_str, id))      \
    TA_ASK(int64_t, add_slowly, (ta_str, id)) \
    TA_ASK(void, erase, (ta_str, id))
TA_INTERFACE(routes);

TA_STRUCT(trips, (int64_t, total));

typedef struct {
    trips saved;
    ta_ref(observer) spy;
    bool has_deferred;
} traveler;
TA_ACTOR(traveler, routes, TA_DURABLE_MEMBER(trips, saved), TA_ASYNC(add_slowly));

static int change_and_tell(traveler *self, ta_ctx *cx)
{
    self->saved.total++;
    return observer_note(cx, self->spy);
}

TA_STEP_OK(after_a_while, traveler, void)
{
    return change_and_tell(self, cx);
}

TA_STEP(on_item, traveler, int64_t)
{
    (void)value;
    return error ? TA_OK : change_and_tell(self, cx);
}

TA_ACTIVITY(roam, traveler)
{
    TA_TRY(ta_await(cx, ta_after(cx, 1), NULL));
    return change_and_tell(self, cx);
}

static ta_stream(int64_t) one_item(ta_ctx *cx)
{
    ta_sink(int64_t) sink;
    ta_stream(int64_t) items = ta_stream_open(cx, int64_t, &sink);
    assert_ok(ta_push(cx, int64_t, sink, 1));
    assert_ok(ta_end(cx, sink));
    return items;
}

static ta_retry_policy policy;

static int change_and_send(traveler *self, ta_ctx *cx, int route)
{
    self->saved.total++;
    ta_ref(routes) kind = ta_keyed_self(cx, routes);
    if (route == WITH_RETRIES)
        observer_ask(ta_retrying(cx, &policy), self->spy);
    if (route == IN_A_STREAM_ARGUMENT)
        observer_drain(cx, self->spy, one_item(cx));
    if (route == BY_NAME)
        return ta_tell_by_name(cx, self->spy, "note", ta_nil());
    if (route == BY_A_DURABLE_TELL_BY_NAME)
        return ta_tell_by_name(cx, kind, "pass_on", ta_array((ta_value[]){ta_string("b")}, 1));
    if (route == BY_A_BOUND_REFERENCE)
        return routes_pass_on(cx, ta_bind_key(cx, kind, "b"), "b");
    return TA_OK;
}

static int traveler_take(traveler *self, ta_ctx *cx, ta_str id, int route)
{
    (void)id;
    switch (route) {
    case IN_A_STEP:
        return ta_then(self, cx, ta_after(cx, 1), after_a_while);
    case FOR_AN_ITEM:
        return ta_each(self, cx, one_item(cx), on_item);
    case IN_AN_ACTIVITY:
        ta_launch(self, cx, roam);
        return TA_OK;
    case AFTER_DEFERRING:
        self->has_deferred = !self->has_deferred;
        return self->has_deferred ? ta_defer(cx, ta_after(cx, 1)) : change_and_tell(self, cx);
    default:
        return change_and_send(self, cx, route);
    }
}

static int traveler_pass_on(traveler *self, ta_ctx *cx, ta_str id)
{
    (void)id;
    return observer_note(cx, self->spy);
}

static int traveler_total(traveler *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id)
{
    (void)id;
    return ta_reply(cx, int64_t, reply, self->saved.total);
}

static int traveler_add_slowly(traveler *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id)
{
    ta_await(cx, ta_after(cx, 50), NULL);
    self->saved.total++;
    return traveler_total(self, cx, reply, id);
}

static int traveler_erase(traveler *self, ta_ctx *cx, ta_promise(void) reply, ta_str id)
{
    (void)self, (void)id;
    TA_TRY(ta_delete_self(cx));
    return ta_done(cx, reply);
}

static ta_ref(routes) open_travelers(ta_ctx *cx, ta_ref(observer) spy_ref)
{
    return ta_keyed_with(cx, traveler, "travelers", &(traveler){.spy = spy_ref},
                         &(ta_keyed_options){.concurrent = true});
}

static void take_route(int route, uint32_t threads, bool is_full)
{
    arrivals = commits_at_arrival = 0;
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){.threads = threads});
    ta_ref(observer) spy_ref = ta_spawn(cx, spy, NULL);
    disk.failure = is_full ? TA_ENOTSENT : TA_OK;
    assert_ok(routes_take(cx, open_travelers(cx, spy_ref), "a", route));
    pass_time(cx, 60000);
    if (arrivals != !is_full || (commits_at_arrival > 0) == is_full)
        fail_msg("route %d, %u loops, %s disk: %d arrived, after %d commits\n%s", route, threads,
                 is_full ? "full" : "good", arrivals, commits_at_arrival, logged);
    assert_ok(ta_sim_kill(sim, "server"));
    cx = boot(sim, (ta_options){0});
    assert_int_equal(answer_of(cx, routes_total(cx, open_travelers(cx, spy_ref), "a")), !is_full);
    assert_ok(ta_close(cx));
    close_sim(sim);
}

TEST(output_follows_its_commit_on_every_route)
{
    for (int route = 0; route < ROUTES; route++)
        for (uint32_t threads = 1; threads <= 3; threads += 2)
            take_route(route, threads, false);
}

TEST(no_output_leaves_without_its_commit_on_any_route)
{
    for (int route = 0; route < ROUTES; route++)
        for (uint32_t threads = 1; threads <= 3; threads += 2)
            take_route(route, threads, true);
}

TEST(an_ask_that_a_failed_commit_has_dropped_is_not_retried)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){0});
    arrivals = 0;
    disk.failure = TA_ELOST;
    assert_ok(routes_take(cx, open_travelers(cx, ta_spawn(cx, spy, NULL)), "a", WITH_RETRIES));
    pass_time(cx, 60000);
    assert_int_equal(arrivals, 0);
    assert_ok(ta_close(cx));
    close_sim(sim);
}

TEST(an_attempt_that_times_out_in_the_gate_is_retried_only_after_the_commit)
{
    policy = (ta_retry_policy){.attempt_timeout_ms = 1, .first_backoff_ms = 1};
    for (int is_full = 0; is_full < 2; is_full++) {
        disk = (struct disk){.failure = is_full ? TA_ENOTSENT : TA_OK};
        ta_sim *sim = ta_sim_open(&(ta_sim_options){.seed = 1, .jitter_us = 1000000});
        ta_ctx *cx = boot(sim, (ta_options){0});
        arrivals = commits_at_arrival = 0;
        assert_ok(routes_take(cx, open_travelers(cx, ta_spawn(cx, spy, NULL)), "a", WITH_RETRIES));
        pass_time(cx, 60000);
        assert_int_equal(arrivals, !is_full);
        assert_int_equal(commits_at_arrival, !is_full);
        assert_ok(ta_close(cx));
        close_sim(sim);
    }
    policy = (ta_retry_policy){0};
}

TEST(a_call_that_was_waiting_at_a_deletion_is_not_acknowledged)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){0});
    ta_ref(routes) travelers = open_travelers(cx, ta_spawn(cx, spy, NULL));
    ta_future(int64_t) slow = routes_add_slowly(cx, travelers, "a");
    routes_erase(cx, travelers, "a");
    assert_int_equal(ta_wait(cx, slow, NULL), TA_ENOACTOR);
    assert_int_equal(answer_of(cx, routes_total(cx, travelers, "a")), 0);
    assert_ok(ta_close(cx));
    close_sim(sim);
}

TEST(an_attached_loop_calls_durable_actors_and_cannot_hold_them)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){.threads = 2});
    ta_ctx *attached = ta_attach(cx);
    ta_ref(routes) travelers = open_travelers(attached, ta_spawn(cx, spy, NULL));
    for (int64_t i = 1; i <= 3; i++) {
        assert_int_equal(answer_of(attached, routes_add_slowly(attached, travelers, "a")), i);
        assert_int_equal(disk.commits, i);
    }
    ta_keyed_options own = {.loop = TA_LOOP(ta_loop(attached))};
    assert_int_equal(ta_keyed_with(attached, traveler, "own", NULL, &own).id, 0);
    assert_ok(ta_close(attached));
    assert_ok(ta_close(cx));
    close_sim(sim);
}
