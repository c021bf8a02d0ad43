/*
 * The store of a simulated host, and ta_sim_kill. This test uses only the public API.
 */
#include "support.h"

#include <tellask/store.h>
#include <unistd.h>

#define tally_METHODS                                     \
    TA_ASK(int64_t, add, (ta_str, id), (int64_t, more))   \
    TA_ASK(void, add_later, (ta_str, id), (uint32_t, ms)) \
    TA_ASK(void, hang, (ta_str, id))                      \
    TA_ASK(int, kill, (ta_str, id), (ta_str, host))       \
    TA_TELL(bump, (ta_str, id))
TA_INTERFACE(tally);

#define relay_METHODS TA_TELL(hear)
TA_INTERFACE(relay);

static ta_sim *sim;
static int heard;
static int stops;

TA_STRUCT(counter, (int64_t, total));
TA_ACTOR(counter, tally, TA_DURABLE, TA_ASYNC(hang));

static int counter_add(counter *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id,
                       int64_t more)
{
    (void)id;
    return ta_reply(cx, int64_t, reply, self->total += more);
}

static int counter_add_later(counter *self, ta_ctx *cx, ta_promise(void) reply, ta_str id,
                             uint32_t ms)
{
    (void)self;
    TA_TRY(tally_bump(cx, ta_durable_timer(cx, tally, "bump", ms), id));
    return ta_done(cx, reply);
}

static int counter_hang(counter *self, ta_ctx *cx, ta_promise(void) reply, ta_str id)
{
    (void)id;
    ta_await(cx, ta_after(cx, 50000), NULL);
    self->total = -1;
    return ta_done(cx, reply);
}

static int counter_kill(counter *self, ta_ctx *cx, ta_promise(int) reply, ta_str id, ta_str host)
{
    (void)self, (void)id;
    return ta_reply(cx, int, reply, ta_sim_kill(sim, host));
}

static int counter_bump(counter *self, ta_ctx *cx, ta_str id)
{
    (void)cx, (void)id;
    self->total++;
    return TA_OK;
}

/* When it stops, it tells `next`. */
typedef struct {
    ta_ref(relay) next;
} talker;
TA_ACTOR(talker, relay, TA_ON_STOP(talker_stop));

static int talker_hear(talker *self, ta_ctx *cx)
{
    (void)self, (void)cx;
    heard++;
    return TA_OK;
}

static void talker_stop(talker *self, ta_ctx *cx)
{
    if (!self->next.id)
        return;
    stops++;
    relay_hear(cx, self->next);
    ta_flush(cx);
    ta_log(cx, "goodbye");
}

static void count_line(void *lines, const char *line)
{
    (void)line;
    ++*(int *)lines;
}

static ta_ref(tally) counters(ta_ctx *cx)
{
    return ta_keyed(cx, counter, "counters");
}

static int64_t add(ta_ctx *cx, int64_t more)
{
    int64_t total = 0;
    assert_ok(ta_wait(cx, tally_add(cx, counters(cx), "a", more), &total));
    return total;
}

static ta_ctx *start(const char *name, const char *store)
{
    ta_ctx *cx = ta_sim_host(sim, name, &(ta_options){.threads = 2, .log = ignore_log});
    assert_ok(ta_store_open(cx, store));
    return cx;
}

static void pass_time(ta_ctx *cx, uint64_t milliseconds)
{
    assert_ok(ta_wait(cx, ta_after(cx, milliseconds), NULL));
}

TEST(a_store_belongs_to_its_hosts_name_and_is_never_a_file)
{
    sim = ta_sim_open(NULL);
    setenv("TELLASK_STORE", "sqlite:simulated-by-default.db", 1);
    const char *urls[] = {"sqlite:simulated.db", NULL, "sqlite:/no/such/folder/x", "postgres://x"};
    for (size_t i = 0; i < COUNT(urls); i++) {
        ta_ctx *one = start("one", urls[i]);
        ta_ctx *two = ta_sim_host(sim, "two", NULL);
        assert_int_equal(add(one, 1), i + 1);
        assert_int_equal(add(two, 10), 10 * (i + 1));
        assert_ok(ta_close(one));
        assert_ok(ta_sim_kill(sim, "two"));
    }
    unsetenv("TELLASK_STORE");
    assert_int_not_equal(access("simulated.db", F_OK), 0);
    assert_int_not_equal(access("simulated-by-default.db", F_OK), 0);
    assert_ok(ta_sim_close(sim));
}

TEST(the_store_memory_ends_with_its_runtime)
{
    sim = ta_sim_open(NULL);
    const char *urls[] = {"sqlite:x", "memory:", "memory:", "sqlite:x"};
    for (size_t i = 0; i < COUNT(urls); i++) {
        assert_int_equal(add(start("one", urls[i]), 1), i == 3 ? 2 : 1);
        assert_ok(ta_sim_kill(sim, "one"));
    }
    assert_ok(ta_sim_close(sim));
}

TEST(a_timer_outlasts_a_kill_and_a_waiting_handler_stores_nothing)
{
    sim = ta_sim_open(NULL);
    ta_ctx *cx = start("one", "sqlite:x");
    assert_ok(ta_wait(cx, tally_add_later(cx, counters(cx), "a", 1000), NULL));
    tally_hang(cx, counters(cx), "a");
    pass_time(cx, 10);
    assert_ok(ta_sim_kill(sim, "one"));
    cx = start("one", "sqlite:x");
    assert_int_equal(add(cx, 0), 0);
    pass_time(cx, 1000);
    assert_int_equal(add(cx, 0), 1);
    assert_ok(ta_close(cx));
    assert_ok(ta_sim_close(sim));
}

TEST(a_killed_host_says_nothing_more_and_takes_no_time)
{
    for (int is_killed = 0; is_killed < 2; is_killed++) {
        int lines = heard = stops = 0;
        sim = ta_sim_open(&(ta_sim_options){.delay_us = 1000});
        ta_ctx *cx = ta_sim_host(sim, "listener", &(ta_options){.log = ignore_log});
        ta_ctx *victim =
            ta_sim_host(sim, "victim", &(ta_options){.log = count_line, .user = &lines});
        assert_ok(ta_listen(cx, "tcp://listener:1", ta_spawn(cx, talker, NULL)));
        ta_ref(relay) next = relay_connect(victim, "tcp://listener:1");
        ta_spawn(victim, talker, &(talker){next});
        assert_ok(relay_hear(victim, next));
        pass_time(cx, 100);
        uint64_t before = ta_now(cx);
        assert_ok(is_killed ? ta_sim_kill(sim, "victim") : ta_close(victim));
        assert_int_equal(ta_now(cx) == before, is_killed);
        pass_time(cx, 100);
        assert_int_equal(stops, 1);
        assert_int_equal(heard, is_killed ? 1 : 2);
        assert_int_equal(lines, !is_killed);
        assert_ok(ta_close(cx));
        assert_ok(ta_sim_close(sim));
    }
}

TEST(the_seed_decides_a_commit_that_is_under_way)
{
    int kept = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        sim = ta_sim_open(&(ta_sim_options){.seed = seed, .jitter_us = 100000});
        ta_ctx *server = ta_sim_host(sim, "one", NULL);
        assert_ok(ta_store_open(server, "sqlite:x"));
        assert_int_equal(add(server, 1), 1);
        tally_add(server, counters(server), "a", 1);
        ta_poll(server, 0);
        assert_ok(ta_sim_kill(sim, "one"));
        kept += add(start("one", "sqlite:x"), 0) == 2;
        assert_ok(ta_sim_kill(sim, "one"));
        assert_ok(ta_sim_close(sim));
    }
    assert_in_range(kept, 1, 19);
}

TEST(a_posted_tell_is_stored_before_its_response)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        sim = ta_sim_open(&(ta_sim_options){.seed = seed, .jitter_us = 10000});
        ta_ctx *server = start("one", "sqlite:x");
        assert_ok(ta_listen(server, "http://one:1", counters(server)));
        ta_ctx *cx = ta_sim_host(sim, "caller", &(ta_options){.log = ignore_log});
        assert_ok(tally_bump(cx, tally_connect(cx, "http://one:1?transport=post"), "a"));
        assert_ok(ta_flush(cx));
        assert_ok(ta_sim_kill(sim, "one"));
        assert_int_equal(add(start("one", "sqlite:x"), 0), 1);
        assert_ok(ta_sim_kill(sim, "one"));
        ta_close(cx);
        assert_ok(ta_sim_close(sim));
    }
}

TEST(a_handler_can_kill_only_a_host_that_is_at_rest)
{
    sim = ta_sim_open(NULL);
    ta_ctx *cx = ta_sim_host(sim, "caller", &(ta_options){.log = ignore_log});
    ta_ctx *killer = start("killer", "memory:");
    start("victim", "memory:");
    assert_ok(ta_listen(killer, "tcp://killer:1", counters(killer)));
    ta_ref(tally) remote = tally_connect(cx, "tcp://killer:1");
    const char *names[] = {"victim", "victim", "killer", "caller", "nobody"};
    for (size_t i = 0; i < COUNT(names); i++) {
        int status = 1;
        assert_ok(ta_wait(cx, tally_kill(cx, remote, "a", names[i]), &status));
        assert_int_equal(status, i == 0 ? TA_OK : TA_EINVAL);
    }
    assert_int_equal(ta_sim_kill(sim, NULL), TA_EINVAL);
    ta_ctx *attached = ta_attach(killer);
    assert_int_equal(ta_sim_kill(sim, "killer"), TA_EINVAL);
    assert_ok(ta_close(attached));
    assert_ok(ta_sim_kill(sim, "killer"));
    ta_close(cx);
    assert_ok(ta_sim_close(sim));
}
