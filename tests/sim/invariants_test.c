/*
 * The runtime's rules, over many seeds. Two hosts flood each other with tells, asks, streams and
 * references, on little credit and a bad network.
 */
#include "distance.h"
#include "sim/seeds.h"

enum { MAX_ASKS = 400 };

struct side {
    ta_sim *sim;
    ta_ctx *cx;
    bool is_lossy;
    lab_notes notes;
    ta_ref(lab) own;
    ta_ref(lab) peer;
    int asks;
    int open; /* asks, streams and floods that have not ended */
    uint8_t ends[MAX_ASKS];
    int64_t items[MAX_ASKS];
};
typedef struct side side;

static int64_t draw(const side *self, uint64_t below)
{
    return (int64_t)(ta_sim_random(self->sim) % below);
}

static int begin(side *self)
{
    self->open++;
    return self->asks++;
}

/* Where channels resume or the network loses nothing, only we or a want of room end a call early.
 */
static int end(side *self, int number, const ta_error *error)
{
    int code = error ? error->code : TA_OK;
    if (code != TA_OK && code != TA_END && !strstr(error->message, "wait for ta_ready") &&
        code != TA_ECANCELED && code != TA_EDEADLINE && !self->is_lossy)
        fail_msg("seed %llu: %s", (unsigned long long)seed, error->message);
    check(++self->ends[number] == 1);
    self->open--;
    return TA_OK;
}

TA_STEP(answered, side, int64_t, (int, number), (int64_t, expected))
{
    check(error || value == expected);
    return end(self, number, error);
}

TA_STEP(got_item, side, int64_t, (int, number), (int64_t, count), (int64_t, step))
{
    if (error) {
        check(error->code != TA_END || self->items[number] == count);
        return end(self, number, error);
    }
    if (draw(self, 200) == 0)
        return ta_defer(cx, ta_after(cx, 1));
    check(value == ++self->items[number] * step);
    return TA_OK;
}

TA_STEP(flood, side, void, (int, number), (ta_ref(lab), to), (int64_t, last), (int64_t, count))
{
    int status = error ? error->code : TA_OK;
    while (status == TA_OK && last < count && (status = lab_note(cx, to, last + 1)) == TA_OK)
        last++;
    if (status == TA_EFULL)
        return ta_then(self, cx, ta_ready(cx, to), flood, number, to, last, count);
    if (status != TA_OK)
        return end(self, number, error ? error : ta_last_error(cx));
    return ta_then(self, cx, lab_noted(cx, to), answered, number, count);
}

TA_STEP(logged_in, side, ta_ref(lab), (int, number))
{
    return error ? end(self, number, error)
                 : flood(self, cx, NULL, number, value, 0, draw(self, 400));
}

static void act(side *self)
{
    ta_ctx *cx = self->cx;
    int number = begin(self);
    int64_t n = draw(self, 300);
    int64_t choice = draw(self, 6);
    bool cancels = draw(self, 8) == 0;
    ta_within(cx, choice != 4 && draw(self, 8) == 0 ? (uint32_t)draw(self, 20) : 0);
    if (choice < 2) {
        ta_future(int64_t) answer =
            choice ? lab_twice_by(cx, self->peer, self->own, n) : lab_twice(cx, self->peer, n);
        check(ta_then(self, cx, answer, answered, number, 2 * n) == TA_LATER);
        if (cancels)
            ta_cancel(cx, answer);
    } else if (choice < 5) {
        ta_stream(int64_t) items = lab_count(cx, choice == 4 ? self->own : self->peer, n, false);
        items = choice == 2 ? items : lab_doubled(cx, self->peer, items);
        check(ta_each(self, cx, items, got_item, number, n, choice == 2 ? 1 : 2) == TA_LATER);
        if (cancels)
            ta_cancel(cx, items);
    } else {
        check(ta_then(self, cx, lab_login(cx, self->peer), logged_in, number) == TA_LATER);
    }
}

static void open_side(side *self, const char *name)
{
    ta_options options = {.threads = 1 + (uint32_t)draw(self, 2), .log = ignore_log};
    options.limits.target_credit_bytes = (size_t)256 << draw(self, 4);
    options.limits.channel_credit_bytes = (size_t)4096 << draw(self, 4);
    options.limits.max_mailbox_bytes = (size_t)128 << draw(self, 4);
    options.limits.max_unacked_bytes = (size_t)512 << draw(self, 6);
    ta_ctx *cx = self->cx = ta_sim_host(self->sim, name, &options);
    self->own =
        open_lab(cx, &self->notes, &(ta_spawn_options){.loop = TA_LOOP(options.threads - 1)});
    check(ta_listen(cx, ta_fmt(cx, "tcp://%s:1", name), self->own) == TA_OK);
    check(ta_listen(cx, ta_fmt(cx, "http://%s:2", name), self->own) == TA_OK);
}

static uint64_t run(void)
{
    uint64_t state = seed;
    bool is_lossy = next_random(&state) % 3 == 0;
    bool resumes = next_random(&state) % 2 == 0;
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.seed = seed,
                                                .delay_us = (uint32_t)(next_random(&state) % 3000),
                                                .jitter_us = (uint32_t)(next_random(&state) % 3000),
                                                .drop_one_in = is_lossy ? 40 : 0,
                                                .splits_reads = next_random(&state) % 2,
                                                .partition_ms = is_lossy ? 50 : 0});
    side sides[2] = {{.sim = sim, .is_lossy = is_lossy && !resumes}};
    sides[1] = sides[0];
    const char *names[] = {"east", "west"};
    for (int i = 0; i < 2; i++)
        open_side(&sides[i], names[i]);
    for (int i = 0; i < 2; i++) {
        ta_ctx *cx = sides[i].cx;
        const char *encoding = draw(sides, 4) ? "msgpack" : "json";
        int64_t way = draw(sides, 4);
        sides[i].peer = lab_connect(cx, ta_fmt(cx, "%s://%s:%d?encoding=%s&resume=%s%s",
                                               way < 2 ? "tcp" : "http", names[1 - i],
                                               way < 2 ? 1 : 2, encoding, resumes ? "on" : "off",
                                               way == 3 ? "&transport=poll" : ""));
    }

    ta_ctx *cx = sides[0].cx;
    for (int64_t left = draw(sides, 30); left >= 0; left--) {
        act(&sides[draw(sides, 2)]);
        if (draw(sides, 4) == 0)
            ta_wait(cx, ta_after(cx, (uint64_t)draw(sides, 10)), NULL);
    }
    for (int i = 0; i < 6000 && sides[0].open + sides[1].open > 0; i++)
        ta_wait(cx, ta_after(cx, 100), NULL);
    check(sides[0].open + sides[1].open == 0);

    /* Every actor of a login is let go, by its release or with its channel. */
    ta_wait(cx, ta_after(cx, 60000), NULL);
    for (int i = 0; i < 2; i++) {
        check(sides[i].notes.out_of_order == 0);
        check(sides[i].notes.starts - sides[i].notes.stops == 1);
    }
    for (int i = 0; i < 2; i++)
        ta_close(sides[i].cx);
    uint64_t trace = ta_sim_trace(sim);
    check(ta_sim_close(sim) == TA_OK);
    check(memory.live_blocks == 0);
    return trace;
}

TEST(the_rules_hold)
{
    run_seeds(run);
}

TEST(one_seed_gives_one_trace)
{
    uint64_t previous = 0;
    for (seed = 1; seed <= 100; seed++) {
        uint64_t trace = run();
        check(run() == trace && trace != previous);
        previous = trace;
    }
}
