/*
 * ta_retrying, on the simulator's clock.
 */
#include "actor/retry.h"
#include "support.h"

#include <tellask/retry.h>

#define MS ((uint64_t)1000000)

#define depot_METHODS                                 \
    TA_ASK(ta_str, get, (ta_str, key), TA_IDEMPOTENT) \
    TA_ASK(ta_str, take, (ta_str, key))               \
    TA_TELL(note, (ta_str, key))                      \
    TA_STREAM(int64_t, scan)                          \
    TA_ASK(void, fill, (ta_stream(int64_t), items))   \
    TA_ASK(void, adopt, (ta_promise(ta_str), owed))
TA_INTERFACE(depot);

/* The depot acts on one letter of its script for each call. After the last letter it answers. */
static struct journal {
    const char *script;
    size_t runs;
    size_t cancels;
    uint64_t times[16];
} journal;

typedef struct {
    int unused;
} scripted;
TA_ACTOR(scripted, depot);

TA_STEP(count_cancel, scripted, void, (ta_promise(ta_str), reply))
{
    journal.cancels++;
    return ta_reply(cx, ta_str, reply, "late");
}

static int scripted_get(scripted *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str key)
{
    journal.times[journal.runs++ % COUNT(journal.times)] = ta_now(cx);
    ta_str tenant = ta_metadata(cx, "tenant");
    switch (*journal.script ? *journal.script++ : 0) {
    case 'b':
        return ta_fail(cx, reply, "depot.busy", "busy");
    case 'h':
        return ta_then(self, cx, ta_canceled(cx, reply), count_cancel, reply);
    case 'l':
        return ta_reject(cx, reply, (&(ta_error){TA_ELOST, "tellask.lost", "lost"}));
    case 'n':
        return ta_reject(cx, reply, (&(ta_error){TA_ENOTSENT, "tellask.not_sent", "passed on"}));
    case 'N':
        return ta_fail(cx, reply, "tellask.not_sent", "passed on");
    case 'F':
        return ta_raise(cx, "tellask.full", "passed on");
    default:
        return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s%s", key, tenant ? tenant : ""));
    }
}

static int scripted_take(scripted *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str key)
{
    return scripted_get(self, cx, reply, key);
}

static int scripted_note(scripted *self, ta_ctx *cx, ta_str key)
{
    (void)self, (void)cx, (void)key;
    return TA_OK;
}

static int scripted_scan(scripted *self, ta_ctx *cx, ta_sink(int64_t) sink)
{
    (void)self, (void)cx, (void)sink;
    journal.runs++;
    return TA_OK;
}

static int scripted_fill(scripted *self, ta_ctx *cx, ta_promise(void) reply,
                         ta_stream(int64_t) items)
{
    (void)self, (void)items;
    journal.runs++;
    return ta_done(cx, reply);
}

static int scripted_adopt(scripted *self, ta_ctx *cx, ta_promise(void) reply,
                          ta_promise(ta_str) owed)
{
    (void)self, (void)owed;
    journal.runs++;
    return ta_done(cx, reply);
}

static const ta_retry_policy when_busy = {.safe_errors = "depot.locked, depot.busy"};

/* An actor that makes retried asks. */

#define front_METHODS                     \
    TA_ASK(ta_str, forward)               \
    TA_ASK(ta_str, step)                  \
    TA_TELL(leave, (uint32_t, within_ms)) \
    TA_ASK(ta_str, plain)
TA_INTERFACE(front);

typedef struct {
    ta_ref(depot) depot;
} proxy;
TA_ACTOR(proxy, front);

TA_STEP_OK(pass_on, proxy, ta_str, (ta_promise(ta_str), reply))
{
    return ta_reply(cx, ta_str, reply, value);
}

static int proxy_forward(proxy *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_forward(cx, reply, depot_take(ta_retrying(cx, &when_busy), self->depot, "f"));
}

static int proxy_step(proxy *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_then(self, cx, depot_take(ta_retrying(cx, &when_busy), self->depot, "s"), pass_on,
                   reply);
}

static int proxy_leave(proxy *self, ta_ctx *cx, uint32_t within_ms)
{
    ta_future(ta_str) unused =
        depot_take(ta_retrying(ta_within(cx, within_ms), &when_busy), self->depot, "u");
    (void)unused;
    return TA_OK;
}

static int proxy_plain(proxy *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    journal.runs++;
    return ta_forward(cx, reply, depot_take(cx, self->depot, "p"));
}

/* The world. */

static ta_sim *sim;
static ta_ctx *cx;
static ta_ref(depot) local;
static ta_ref(front) middle;

static void gather(void *user, const char *line)
{
    (void)user;
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s\n", line);
}

static ta_ctx *open_host(const char *name)
{
    return ta_sim_host(
        sim, name, &(ta_options){.log = gather, .drain_ms = 20, .limits.max_mailbox_bytes = 4096});
}

static void play(const char *script)
{
    journal = (struct journal){.script = script};
}

static void begin(uint64_t seed, const char *script)
{
    sim = ta_sim_open(&(ta_sim_options){.seed = seed});
    cx = open_host("here");
    local = ta_spawn(cx, scripted, NULL);
    middle = ta_spawn(cx, proxy, &(proxy){local});
    play(script);
}

static void end(void)
{
    ta_close(cx);
    assert_ok(ta_sim_close(sim));
}

static void pass_time(uint64_t milliseconds)
{
    assert_ok(ta_wait(cx, ta_after(cx, milliseconds), NULL));
}

static ta_ctx *open_server(const char *url)
{
    ta_ctx *server = open_host("far");
    assert_ok(ta_listen(server, url, ta_spawn(server, scripted, NULL)));
    return server;
}

static ta_ref(depot) connect_briefly(const char *url)
{
    return ta_connect_with(cx, depot, url, &(ta_connect_options){.timeout_ms = 30});
}

static void assert_answer(ta_future(ta_str) future, const char *expected, size_t runs)
{
    ta_str value;
    assert_ok(ta_wait(cx, future, &value));
    assert_string_equal(value, expected);
    assert_int_equal(journal.runs, runs);
}

#define assert_error(future, code, part, expected_runs)          \
    do {                                                         \
        assert_fails(cx, ta_wait(cx, future, NULL), code, part); \
        assert_int_equal(journal.runs, expected_runs);           \
    } while (0)

/* Backoff. */

static uint64_t time_of_backoffs(uint64_t seed)
{
    static const uint64_t backoffs[] = {100, 200, 400, 500, 500};
    ta_retry_policy policy = {
        .max_attempts = 6, .max_backoff_ms = 500, .safe_errors = "depot.busy"};
    begin(seed, "bbbbbbb");
    assert_error(depot_take(ta_retrying(cx, &policy), local, "k"), TA_EFAILED,
                 "busy (after 6 attempts)", 6);
    assert_string_equal(ta_last_error(cx)->name, "depot.busy");
    for (size_t i = 0; i < COUNT(backoffs); i++)
        assert_in_range((journal.times[i + 1] - journal.times[i]) / MS, backoffs[i] / 2,
                        backoffs[i]);
    end();
    return journal.times[5] - journal.times[0];
}

TEST(the_backoff_doubles_to_its_limit_with_jitter_from_the_seed)
{
    uint64_t first = time_of_backoffs(0);
    size_t others = 0;
    for (uint64_t seed = 1; seed <= 20; seed++)
        others += time_of_backoffs(seed) != first;
    assert_true(others >= 15);
    assert_int_equal(time_of_backoffs(0), first);
}

TEST(no_wait_passes_an_own_or_inherited_deadline)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        begin(seed, "bbbbb");
        uint64_t start = ta_now(cx);
        ta_future(ta_str) future =
            seed % 2 ? depot_take(ta_retrying(ta_within(cx, 320), &when_busy), local, "k")
                     : front_step(ta_within(cx, 320), middle);
        assert_fails(cx, ta_wait(cx, future, NULL), TA_EFAILED, "busy (after 3 attempts)");
        assert_true(ta_now(cx) - start < 320 * MS);
        assert_true(ta_now(cx) - journal.times[2] < MS);
        end();
    }
}

TEST(a_deadline_during_an_attempt_cancels_it_and_counts_the_attempts)
{
    begin(1, "bh");
    assert_error(depot_get(ta_retrying(ta_within(cx, 1000), &when_busy), local, "k"), TA_EDEADLINE,
                 "(after 2 attempts; earlier: busy)", 2);
    pass_time(10000);
    assert_int_equal(journal.cancels, 1);
    assert_int_equal(journal.runs, 2);
    end();
}

TEST(an_option_stays_with_its_own_call)
{
    begin(1, "bbb");
    ta_ctx *retrying = ta_retrying(cx, &when_busy);
    ta_future(ta_str) plain = depot_take(cx, local, "plain");
    ta_ctx *brief = ta_within(cx, 10); /* the next ask borrows this, until its own call comes */
    ta_future(ta_str) retried = depot_take(retrying, local, "retried");
    assert_int_equal(ta_wait(brief, plain, NULL), TA_EFAILED);
    assert_string_equal(ta_last_error(cx)->message, "busy");
    assert_answer(retried, "retried", 4);
    end();
}

/* What is safe. */

TEST(an_unknown_outcome_is_retried_only_for_an_idempotent_method)
{
    ta_retry_policy policy = {.attempt_timeout_ms = 50};
    begin(1, "lh");
    assert_answer(depot_get(ta_retrying(cx, &policy), local, "k"), "k", 3);
    assert_int_equal(journal.cancels, 1);
    play("l");
    assert_error(depot_take(ta_retrying(cx, &policy), local, "k"), TA_ELOST, "after 1 attempt)", 1);
    play("h");
    assert_error(depot_take(ta_retrying(cx, &policy), local, "k"), TA_EDEADLINE, "1 attempt)", 1);
    play("b");
    policy.safe_errors = "depot.bus,depot.busy2,";
    assert_error(depot_get(ta_retrying(cx, &policy), local, "k"), TA_EFAILED, "1 attempt)", 1);
    play("lllll");
    assert_error(depot_get(ta_retrying(cx, NULL), local, "k"), TA_ELOST, "after 5 attempts", 5);
    end();
}

TEST(a_full_mailbox_is_retried_with_the_first_arguments_and_metadata)
{
    begin(1, "b");
    while (depot_note(cx, local, "filler") == TA_OK)
        continue;
    char key[] = "key";
    char names[] = "depot.busy";
    ta_ctx *options = ta_retrying(ta_with_metadata(cx, "tenant", "-acme"),
                                  &(ta_retry_policy){.safe_errors = names});
    ta_future(ta_str) future = depot_take(options, local, key);
    key[0] = names[0] = '?';
    assert_answer(future, "key-acme", 2);
    play("bb");
    assert_answer(front_forward(ta_with_metadata(cx, "tenant", "-up"), middle), "f-up", 3);
    end();
}

TEST(a_handler_that_passes_on_not_sent_is_not_run_again)
{
    static const char *const urls[] = {
        "tcp://far:1", "tcp://far:1?encoding=json", "tcp://far:1?dialect=plain",
        "tcp://far:1?dialect=plain&encoding=json", "http://far:2/?transport=post"};
    static const char *const scripts[] = {"n", "N", "F"};
    begin(1, "");
    ta_ctx *server = open_server("tcp://far:1");
    assert_ok(ta_listen(server, "http://far:2/", ta_spawn(server, scripted, NULL)));
    for (size_t i = 0; i <= COUNT(urls); i++) {
        ta_ref(depot) to = i < COUNT(urls) ? depot_connect(cx, urls[i]) : local;
        for (size_t k = 0; k < COUNT(scripts); k++) {
            play(scripts[k]);
            assert_error(depot_take(ta_retrying(cx, NULL), to, "k"), TA_EFAILED, "passed on", 1);
        }
    }
    play("");
    ta_ref(front) forwarder = ta_spawn(cx, proxy, &(proxy){connect_briefly("tcp://far:9")});
    assert_error(front_plain(ta_retrying(cx, NULL), forwarder), TA_EFAILED, "cannot reach", 1);
    ta_close(server);
    end();
}

TEST(a_call_by_name_is_retried_but_is_not_idempotent)
{
    begin(1, "bbl");
    ta_value key = ta_text("k", 1);
    assert_error(ta_ask_by_name(ta_retrying(cx, &when_busy), local, "get", ta_array(&key, 1)),
                 TA_ELOST, "after 3 attempts", 3);
    play("l");
    ta_value value;
    ta_ctx *options = ta_retrying(cx, &(ta_retry_policy){.safe_errors = "tellask.lost"});
    assert_ok(ta_wait(cx, ta_ask_by_name(options, local, "get", ta_array(&key, 1)), &value));
    assert_string_equal(value.as.string, "k");
    end();
}

TEST(a_peer_that_comes_late_gets_the_call_once_even_through_a_relay)
{
    begin(1, "");
    ta_ctx *relay = open_host("relay");
    ta_connect_options brief = {.timeout_ms = 30};
    assert_ok(
        ta_listen(relay, "tcp://relay:1", ta_connect_with(relay, depot, "tcp://far:1", &brief)));
    ta_ref(depot) targets[] = {connect_briefly("tcp://far:1"), connect_briefly("tcp://relay:1")};
    ta_close(open_server("tcp://far:1"));
    for (size_t i = 0; i < COUNT(targets); i++) {
        play("");
        assert_error(depot_take(ta_retrying(cx, NULL), targets[i], "k"), TA_ENOTSENT,
                     "after 5 attempts", 0);
        ta_future(ta_str) future =
            depot_take(ta_retrying(cx, &(ta_retry_policy){.max_attempts = 20}), targets[i], "k");
        pass_time(500);
        ta_ctx *server = open_server("tcp://far:1");
        assert_answer(future, "k", 1);
        ta_close(server);
        pass_time(100);
    }
    ta_close(relay);
    end();
}

TEST(not_sent_is_not_reported_after_an_attempt_that_may_have_run)
{
    begin(1, "l");
    ta_ctx *server = open_server("tcp://far:1");
    ta_future(ta_str) future =
        depot_get(ta_retrying(cx, NULL), connect_briefly("tcp://far:1"), "k");
    pass_time(10);
    ta_close(server);
    assert_error(future, TA_ELOST, "cannot reach", 1);
    end();
}

TEST(what_cannot_be_retried_is_refused)
{
    begin(1, "");
    assert_fails(cx, depot_note(ta_retrying(cx, NULL), local, "k"), TA_EINVAL,
                 "note cannot be retried: a tell");
    assert_error(ta_next(cx, depot_scan(ta_retrying(cx, NULL), local)), TA_EINVAL,
                 "scan cannot be retried: a stream", 0);
    ta_sink(int64_t) sink;
    ta_stream(int64_t) items = ta_stream_open(cx, int64_t, &sink);
    assert_error(depot_fill(ta_retrying(cx, NULL), local, items), TA_EINVAL, "among the arguments",
                 0);
    assert_error(depot_adopt(ta_retrying(cx, NULL), local, (ta_promise(ta_str)){0}), TA_EINVAL,
                 "among the arguments", 0);
    assert_answer(depot_take(cx, local, "k"), "k", 1);
    end();
}

/* Endings. The script "b" ends the call during a backoff, and "h" during an attempt. */

TEST(a_cancel_or_a_stop_ends_the_retries)
{
    enum { CANCEL, INHERITED_CANCEL, FORWARDED_CANCEL, STOP, WAYS };
    for (int i = 0; i < 2 * WAYS; i++) {
        int way = i % WAYS;
        bool is_in_attempt = i >= WAYS;
        begin(1, is_in_attempt ? "h" : "b");
        ta_future(ta_str) future = way == CANCEL
                                       ? depot_get(ta_retrying(cx, &when_busy), local, "k")
                                   : way == FORWARDED_CANCEL ? front_forward(cx, middle)
                                                             : front_step(cx, middle);
        pass_time(10);
        assert_ok(way == STOP ? ta_stop(cx, middle) : ta_cancel(cx, future));
        pass_time(10000);
        assert_int_equal(journal.runs, 1);
        assert_int_equal(journal.cancels, is_in_attempt && way != STOP);
        end();
    }
}

TEST(closing_ends_the_retries)
{
    for (int i = 0; i < 2; i++) {
        begin(1, i ? "hhh" : "bbb");
        ta_future(ta_str) own = depot_get(ta_retrying(cx, &when_busy), local, "k");
        ta_future(ta_str) forwarded = front_forward(cx, middle);
        assert_ok(front_leave(cx, middle, 0));
        pass_time(10);
        assert_int_equal(ta_status(cx, own), TA_LATER);
        assert_int_equal(ta_status(cx, forwarded), TA_LATER);
        end();
        assert_int_equal(journal.runs, 3);
        assert_true(all_is_freed());
    }
}

TEST(an_unused_future_runs_on_and_logs_its_failure)
{
    begin(1, "bb");
    assert_ok(front_leave(cx, middle, 0));
    pass_time(10);
    assert_ok(ta_stop(cx, middle));
    pass_time(10000);
    assert_int_equal(journal.runs, 3);
    assert_string_equal(logged, "");

    play("bh");
    assert_ok(ta_listen(cx, "tcp://here:1", ta_spawn(cx, proxy, &(proxy){local})));
    assert_ok(front_leave(cx, front_connect(cx, "tcp://here:1"), 500));
    pass_time(1000);
    assert_int_equal(journal.cancels, 1);
    assert_contains(logged,
                    "the actor proxy left a future unused, and it has failed: tellask.deadline");
    assert_contains(logged, "after 2 attempts");
    assert_int_equal(future_loop(cx)->background.bytes, 0);
    end();
}

TEST(the_outer_future_and_its_attempt_lead_to_each_other)
{
    begin(1, "bh");
    struct future *outer = future_find(cx, depot_get(ta_retrying(cx, &when_busy), local, "k").id);
    pass_time(10);
    assert_null(retry_attempt_of(cx, outer));
    pass_time(100);
    const struct future *attempt = retry_attempt_of(cx, outer);
    assert_non_null(promise_find(cx, attempt->callee.handle));
    assert_ptr_equal(retry_outer_of(attempt), outer);
    assert_null(retry_outer_of(outer));
    assert_null(retry_attempt_of(cx, attempt));
    end();
}

/* Returns false once the allocation that is to fail is past the last one. */
static bool survives_failure(size_t number, size_t span)
{
    begin(1, "bbbb");
    memory.fail_at = memory.allocations + number;
    memory.fail_span = span;
    front_leave(cx, middle, 5000);
    ta_retry_policy policy = {.attempt_timeout_ms = 50, .safe_errors = "depot.busy"};
    ta_ctx *options = ta_retrying(ta_with_metadata(ta_within(cx, 5000), "tenant", "-a"), &policy);
    ta_str value;
    int status = ta_wait(cx, depot_take(options, local, "k"), &value);
    if (status == TA_OK)
        assert_string_equal(value, "k-a");
    bool has_failed = memory.allocations >= memory.fail_at;
    assert_true(status == TA_OK || (has_failed && status == TA_ENOMEM));
    memory.fail_at = 0;
    pass_time(10000);
    end();
    assert_true(all_is_freed());
    return has_failed;
}

TEST(each_allocation_may_fail)
{
    for (size_t span = 0; span <= 3; span += 3) {
        size_t number = 1;
        while (survives_failure(number, span))
            number++;
        assert_true(number > 10);
    }
}
