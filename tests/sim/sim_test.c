/*
 * The simulator, and what only a virtual clock can show.
 */
#include "distance.h"

#define MILLISECOND 1000000

struct pair {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *client;
    lab_notes notes;
    ta_ref(lab) lab;
};

static ta_ctx *open_pair(struct pair *pair, ta_sim_options network)
{
    pair->sim = ta_sim_open(&network);
    pair->server = ta_sim_host(pair->sim, "server", NULL);
    ta_ctx *cx = pair->client = ta_sim_host(pair->sim, "client", NULL);
    assert_ok(
        ta_listen(pair->server, "tcp://server:1", open_lab(pair->server, &pair->notes, NULL)));
    pair->lab = lab_connect(cx, "tcp://server:1");
    assert_done(cx, ta_ready(cx, pair->lab));
    return cx;
}

static uint64_t close_pair(struct pair *pair)
{
    assert_int_equal(ta_sim_close(pair->sim), TA_EINVAL);
    ta_close(pair->client);
    ta_close(pair->server);
    uint64_t trace = ta_sim_trace(pair->sim);
    assert_ok(ta_sim_close(pair->sim));
    return trace;
}

TEST(a_hundred_asks_take_one_round_trip)
{
    struct pair pair = {0};
    ta_ctx *cx = open_pair(&pair, (ta_sim_options){.delay_us = 25000});
    uint64_t began = ta_now(cx);
    ta_future(int64_t) asks[100];
    for (size_t i = 0; i < COUNT(asks); i++)
        asks[i] = lab_twice(cx, pair.lab, (int64_t)i);
    ta_list(int64_t) values;
    assert_ok(ta_wait(cx, ta_all(cx, int64_t, asks, COUNT(asks)), &values));
    assert_int_equal(values.items[99], 198);
    assert_int_equal((ta_now(cx) - began) / MILLISECOND, 50);
    close_pair(&pair);
}

TEST(a_partition_holds_calls_and_then_breaks_them)
{
    struct pair pair = {0};
    ta_ctx *cx = open_pair(&pair, (ta_sim_options){.delay_us = 100});
    assert_int_equal(ta_sim_partition(pair.sim, "client", "nobody", true), TA_EINVAL);
    assert_ok(ta_sim_partition(pair.sim, "client", "server", true));
    ta_future(int64_t) held = lab_twice(cx, pair.lab, 4);
    assert_done(cx, ta_after(cx, 5000));
    assert_int_equal(ta_status(cx, held), TA_LATER);
    assert_ok(ta_sim_partition(pair.sim, "client", "server", false));
    assert_int_equal(number_of(cx, held), 8);

    assert_ok(ta_sim_partition(pair.sim, "client", "server", true));
    assert_int_equal(ta_wait(cx, ta_watch(cx, pair.lab), NULL), TA_ELOST);
    close_pair(&pair);
}

typedef struct {
    int64_t last;
    bool has_paused;
    int outcome;
} sloth;

/* A millisecond for every hundred items, where the producer takes a microsecond for thousands. */
TA_STEP(chew, sloth, int64_t)
{
    self->has_paused = !error && !self->has_paused && value % 100 == 0;
    if (self->has_paused)
        return ta_defer(cx, ta_after(cx, 1));
    if (error)
        self->outcome = error->code;
    else
        assert_int_equal(value, ++self->last);
    return TA_OK;
}

static uint64_t round_trip(ta_ctx *cx, ta_ref(lab) to)
{
    uint64_t began = ta_now(cx);
    assert_int_equal(number_of(cx, lab_twice(cx, to, 1)), 2);
    return ta_now(cx) - began;
}

TEST(a_fast_producer_two_hops_away_runs_in_flat_memory)
{
    enum { ITEMS = 600000 };
    struct pair pair = {0};
    ta_ctx *cx = open_pair(&pair, (ta_sim_options){.delay_us = 1000});
    ta_ctx *source = ta_sim_host(pair.sim, "source", NULL);
    assert_ok(ta_listen(source, "tcp://source:1", open_lab(source, &pair.notes, NULL)));
    ta_ctx *server = pair.server;
    ta_ref(lab) middle = open_lab(server, &pair.notes, NULL);
    assert_ok(lab_meet(server, middle, lab_connect(server, "tcp://source:1")));
    assert_ok(ta_listen(server, "tcp://server:2", middle));
    ta_ref(lab) far = lab_connect(cx, "tcp://server:2");
    ta_ref(lab) neighbour = lab_of(cx, lab_login(cx, far));
    uint64_t usual = round_trip(cx, neighbour);

    sloth self = {0};
    ta_each(&self, cx, lab_count_by_other(cx, far, ITEMS), chew);
    poll_until(cx, self.last > ITEMS / 6);
    size_t early_peak = memory.peak_bytes;
    uint64_t total = 0;
    uint64_t trips = 0;
    for (; !self.outcome; trips++) {
        total += round_trip(cx, neighbour);
        assert_true(pair.notes.pushed - self.last < 80000);
    }
    assert_int_equal(self.outcome, TA_END);
    assert_int_equal(self.last, ITEMS);
    assert_true(total < trips * usual * 11 / 10);
    assert_true(memory.peak_bytes < early_peak * 11 / 10);
    ta_close(source);
    close_pair(&pair);
}
