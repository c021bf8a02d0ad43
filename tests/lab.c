#include "lab.h"

typedef struct {
    lab_notes *notes;
    int64_t last;
    ta_ref(lab) other;
    ta_topic(int64_t) news;
} chemist;
TA_ACTOR(chemist, lab, TA_ALSO(gauge), TA_ON_START(begin, (size_t, backlog)), TA_ON_STOP(finish));

ta_ref(lab) open_lab(ta_ctx *cx, lab_notes *notes, const ta_spawn_options *options)
{
    return ta_spawn_with(cx, chemist, &(chemist){.notes = notes}, options, 10);
}

static int begin(chemist *self, ta_ctx *cx, size_t backlog)
{
    self->notes->starts++;
    self->news = ta_topic_open(cx, int64_t, self->notes->when_slow, backlog);
    return TA_OK;
}

static void finish(chemist *self, ta_ctx *cx)
{
    ta_release(cx, self->other);
    self->notes->stops++;
}

static int64_t times_two(int64_t n)
{
    return (int64_t)((uint64_t)n * 2);
}

static int chemist_read(chemist *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, 42);
}

static int chemist_twice(chemist *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t n)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, times_two(n));
}

static int chemist_note(chemist *self, ta_ctx *cx, int64_t n)
{
    (void)cx;
    if ((uint64_t)n != (uint64_t)self->last + 1)
        self->notes->out_of_order++;
    self->last = n;
    return TA_OK;
}

static int chemist_noted(chemist *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return ta_reply(cx, int64_t, reply, self->last);
}

static int chemist_where(chemist *self, ta_ctx *cx, ta_promise(uint32_t) reply)
{
    (void)self;
    return ta_reply(cx, uint32_t, reply, ta_loop(cx));
}

static int chemist_who(chemist *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, ta_caller(cx) ? ta_caller(cx)->address : "local");
}

TA_STEP(given_up, chemist, void, (ta_promise(void), reply))
{
    self->notes->hanging--;
    ta_done(cx, reply);
    return TA_OK;
}

static int chemist_hang(chemist *self, ta_ctx *cx, ta_promise(void) reply)
{
    self->notes->hanging++;
    return ta_then(self, cx, ta_canceled(cx, reply), given_up, reply);
}

static int chemist_crash(chemist *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    (void)reply;
    return ta_crash(cx, "lab.boom", "it blew up");
}

static int chemist_quit(chemist *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    ta_stop(cx, ta_self(cx, lab));
    return ta_done(cx, reply);
}

/* Streams. */

static int64_t capped(const chemist *self, int64_t n)
{
    return self->notes->most_items && n > self->notes->most_items ? self->notes->most_items : n;
}

TA_STEP(count_on, chemist, void, (ta_sink(int64_t), out), (int64_t, last), (int64_t, n),
        (bool, then_fail))
{
    int status = error ? error->code : TA_OK;
    int64_t first = last;
    while (status == TA_OK && last < n && (status = ta_push(cx, int64_t, out, last + 1)) == TA_OK)
        last++;
    self->notes->pushed += last - first;
    if (status == TA_EFULL)
        return ta_then(self, cx, ta_ready(cx, out), count_on, out, last, n, then_fail);
    self->notes->abandoned += status != TA_OK;
    if (status == TA_OK && then_fail)
        ta_fail(cx, out, "lab.spilled", "after %lld", (long long)n);
    return TA_OK;
}

static int chemist_count(chemist *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t n, bool then_fail)
{
    return count_on(self, cx, NULL, out, 0, capped(self, n), then_fail);
}

TA_STEP(add_up, chemist, int64_t, (ta_promise(int64_t), reply))
{
    if (!error) {
        self->last = (int64_t)((uint64_t)self->last + (uint64_t)value);
        return TA_OK;
    }
    return error->code == TA_END ? ta_reply(cx, int64_t, reply, self->last)
                                 : ta_reject(cx, reply, error);
}

static int chemist_total(chemist *self, ta_ctx *cx, ta_promise(int64_t) reply,
                         ta_stream(int64_t) numbers)
{
    self->last = 0;
    return ta_each(self, cx, numbers, add_up, reply);
}

TA_STEP(catch_drop, chemist, int64_t)
{
    self->notes->poured += !error || error->code == TA_END;
    return TA_OK;
}

static int chemist_pour(chemist *self, ta_ctx *cx, ta_stream(int64_t) numbers)
{
    return ta_each(self, cx, numbers, catch_drop);
}

static int chemist_crash_quietly(chemist *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    (void)self;
    ta_push(cx, int64_t, out, 1);
    ta_crash(cx, "lab.boom", "it blew up");
    return TA_OK;
}

TA_STEP(double_one, chemist, int64_t, (ta_sink(int64_t), out))
{
    if (error)
        return error->code == TA_END ? TA_OK : ta_reject(cx, out, error);
    int status = ta_push(cx, int64_t, out, times_two(value));
    return status == TA_EFULL ? ta_defer(cx, ta_ready(cx, out)) : status;
}

static int chemist_doubled(chemist *self, ta_ctx *cx, ta_sink(int64_t) out,
                           ta_stream(int64_t) numbers)
{
    return ta_each(self, cx, numbers, double_one, out);
}

static int chemist_news(chemist *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    return ta_subscribe(cx, self->news, out);
}

static int chemist_announce(chemist *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t from,
                            int64_t to)
{
    int64_t last = from > 0 ? from - 1 : 0;
    while (last < capped(self, to) && ta_publish(cx, int64_t, self->news, last + 1) == TA_OK)
        last++;
    return ta_reply(cx, int64_t, reply, last);
}

static int chemist_close_news(chemist *self, ta_ctx *cx, ta_promise(void) reply)
{
    ta_end(cx, self->news);
    return ta_done(cx, reply);
}

/* References. */

static int chemist_login(chemist *self, ta_ctx *cx, ta_promise(ta_ref(lab)) reply)
{
    ta_ref(lab) own = open_lab(cx, self->notes, NULL);
    ta_tie(cx, own);
    return ta_reply(cx, ta_ref(lab), reply, own);
}

static int chemist_same(chemist *self, ta_ctx *cx, ta_promise(ta_ref(lab)) reply, ta_ref(lab) given)
{
    (void)self;
    return ta_reply(cx, ta_ref(lab), reply, given);
}

static int chemist_meet(chemist *self, ta_ctx *cx, ta_ref(lab) other)
{
    ta_retain(cx, other);
    ta_release(cx, self->other);
    self->other = other;
    return TA_OK;
}

static int chemist_other(chemist *self, ta_ctx *cx, ta_promise(ta_ref(lab)) reply)
{
    return ta_reply(cx, ta_ref(lab), reply, self->other);
}

static int chemist_twice_by(chemist *self, ta_ctx *cx, ta_promise(int64_t) reply,
                            ta_ref(lab) helper, int64_t n)
{
    (void)self;
    return ta_forward(cx, reply, lab_twice(cx, helper, n));
}

TA_STEP(other_done, chemist, void, (ta_promise(void), reply))
{
    return error ? ta_reject(cx, reply, error) : ta_done(cx, reply);
}

static int chemist_hang_on_other(chemist *self, ta_ctx *cx, ta_promise(void) reply, bool detached)
{
    return ta_then(self, cx, lab_hang(detached ? ta_detached(cx) : cx, self->other), other_done,
                   reply);
}

static int chemist_count_by_other(chemist *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t n)
{
    return ta_forward(cx, out, lab_count(cx, self->other, n, false));
}
