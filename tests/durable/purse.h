/*
 * The durable actor of these tests. Its method `act` does what a script of letters says.
 */
#ifndef TESTS_DURABLE_PURSE_H
#define TESTS_DURABLE_PURSE_H

#include "durable/disk.h"

/* An ordinary actor that notes what reaches it, and how many commits there had been by then. */

#define witness_METHODS                     \
    TA_TELL(note, (int64_t, value))         \
    TA_ASK(int64_t, echo, (int64_t, value)) \
    TA_ASK(void, hang, (uint32_t, ms))      \
    TA_STREAM(int64_t, twice, (int64_t, value))
TA_INTERFACE(witness);

static struct sightings {
    int count;
    int64_t last;
    int commits;
    int misordered;
} seen;

typedef struct {
    char unused;
} onlooker;
TA_ACTOR(onlooker, witness, TA_ASYNC(hang));

static int onlooker_note(onlooker *self, ta_ctx *cx, int64_t value)
{
    (void)self, (void)cx;
    seen = (struct sightings){seen.count + 1, value, disk.commits,
                              seen.misordered + (value < seen.last)};
    return TA_OK;
}

static int onlooker_echo(onlooker *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t value)
{
    onlooker_note(self, cx, value);
    return ta_reply(cx, int64_t, reply, value);
}

static int onlooker_hang(onlooker *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    (void)self;
    TA_TRY(ta_await(cx, ta_after(cx, ms), NULL));
    return ta_done(cx, reply);
}

static int onlooker_twice(onlooker *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t value)
{
    onlooker_note(self, cx, value);
    TA_TRY(ta_push(cx, int64_t, out, value));
    return ta_push(cx, int64_t, out, value);
}

#define purses_METHODS                                                                 \
    TA_ASK(int64_t, act, (ta_str, id), (ta_str, script))                               \
    TA_ASK(int64_t, act_slowly, (ta_str, id), (ta_str, script))                        \
    TA_TELL(run, (ta_str, id), (ta_str, script))                                       \
    TA_TELL(run_slowly, (ta_str, id), (ta_str, script))                                \
    TA_ASK(void, send, (ta_str, id), (ta_str, to), (ta_str, script))                   \
    TA_ASK(void, send_slow, (ta_str, id), (ta_str, to))                                \
    TA_ASK(void, count_to, (ta_str, id), (ta_str, to), (int64_t, count))               \
    TA_TELL(expect, (ta_str, id), (int64_t, total))                                    \
    TA_ASK(void, plan, (ta_str, id), (ta_str, name), (ta_str, script), (uint32_t, ms)) \
    TA_ASK(void, cancel, (ta_str, id), (ta_str, name))                                 \
    TA_STREAM(int64_t, follow, (ta_str, id))                                           \
    TA_STREAM(int64_t, produce, (ta_str, id), (int64_t, count))                        \
    TA_STREAM(int64_t, pass_on, (ta_str, id))
TA_INTERFACE(purses);

TA_MAP(tallies, ta_str, int64_t);
TA_STRUCT(contents, (int64_t, total), (ta_list(int64_t), marks), (tallies, tallies),
          (ta_str, text));

typedef struct {
    ta_ref(witness) witness;
    contents saved;
    ta_list(int64_t) scratch;
    ta_topic(int64_t) totals;
    ta_str farewell; /* the script of the stop function */
} purse;
TA_ACTOR(purse, purses, TA_DURABLE_MEMBER(contents, saved), TA_ON_START(purse_start),
         TA_ON_STOP(purse_stop), TA_ASYNC(act_slowly), TA_ASYNC(run_slowly), TA_ASYNC(produce));

static int purse_start(purse *self, ta_ctx *cx)
{
    self->totals = ta_topic_open(cx, int64_t, TA_SLOW_FAILS, 100);
    return TA_OK;
}

static int grow(purse *self, ta_ctx *cx)
{
    return ta_str_append(cx, &self->saved.text, ta_fmt(cx, "%010000d", 0));
}

static int tally(contents *saved, ta_ctx *cx)
{
    int64_t *count = ta_map_ensure(cx, tallies, &saved->tallies, "x");
    if (!count)
        return TA_ENOMEM;
    ++*count;
    return TA_OK;
}

/* `*result` is the total, unless a letter reads something else. */
static int obey(purse *self, ta_ctx *cx, char letter, ta_promise(int64_t) reply, int64_t **result)
{
    static int64_t found;
    contents *saved = &self->saved;
    switch (letter) {
    case '+':
        saved->total++;
        return TA_OK;
    case 'a':
        return ta_list_append(cx, int64_t, &saved->marks, 0);
    case 'e':
        ++*(*result = ta_list_edit(cx, int64_t, &saved->marks, 0));
        return TA_OK;
    case 'E':
        ++**result;
        return TA_OK;
    case 'm':
        found = saved->marks.items[0];
        *result = &found;
        return TA_OK;
    case 'u':
        return tally(saved, cx);
    case 'l':
        found = *ta_map_get(cx, tallies, &saved->tallies, "x");
        *result = &found;
        return TA_OK;
    case 'g':
        return grow(self, cx);
    case 's':
        return ta_list_append(cx, int64_t, &self->scratch, 0);
    case 'r':
        return ta_reply(cx, int64_t, reply, **result);
    case 't':
        return witness_note(cx, self->witness, saved->total);
    case 'k':
        witness_echo(cx, self->witness, saved->total);
        return TA_OK;
    case 'K':
        return ta_await(cx, witness_echo(cx, self->witness, saved->total), NULL);
    case 'f':
        return ta_forward(cx, reply, witness_echo(cx, self->witness, saved->total));
    case 'p':
        return ta_publish(cx, int64_t, self->totals, saved->total);
    case 'w':
        return ta_await(cx, ta_after(cx, 100), NULL);
    case 'd':
        return ta_await(cx, ta_stored(cx), NULL);
    case 'n':
        return onlooker_note(NULL, cx, saved->total);
    case 'x':
        return ta_raise(cx, "purse.refused", "the total is %d", (int)saved->total);
    case 'N':
        return ta_raise(cx, "tellask.not_sent", "another call was not sent");
    case 'X':
        TA_TRY_OR_UNDO(cx, ta_raise(cx, "purse.refused", "a part has failed"));
        return TA_OK;
    case 'c':
        return ta_crash(cx, "purse.broken", "it was told to");
    case 'q':
        return ta_stop(cx, ta_self(cx, purses));
    case 'D':
        return ta_delete_self(cx);
    default:
        return TA_EINVAL;
    }
}

static int purse_act(purse *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id, ta_str script)
{
    (void)id;
    int64_t *result = &self->saved.total;
    for (const char *letter = script; *letter; letter++)
        TA_TRY(obey(self, cx, *letter, reply, &result));
    if (strchr(script, 'f'))
        return TA_LATER;
    return !reply.id || strchr(script, 'r') ? TA_OK : ta_reply(cx, int64_t, reply, *result);
}

static int purse_run(purse *self, ta_ctx *cx, ta_str id, ta_str script)
{
    return purse_act(self, cx, (ta_promise(int64_t)){0}, id, script);
}

static void purse_stop(purse *self, ta_ctx *cx)
{
    purse_run(self, cx, "", self->farewell ? self->farewell : "");
}

static int purse_act_slowly(purse *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id,
                            ta_str script)
{
    return purse_act(self, cx, reply, id, script);
}

static int purse_run_slowly(purse *self, ta_ctx *cx, ta_str id, ta_str script)
{
    return purse_run(self, cx, id, script);
}

static int purse_send(purse *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str to,
                      ta_str script)
{
    (void)id;
    TA_TRY(purses_run(cx, ta_keyed_self(cx, purses), to, script));
    self->saved.total++;
    return ta_done(cx, reply);
}

static int purse_send_slow(purse *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str to)
{
    (void)self, (void)id;
    TA_TRY(purses_run_slowly(cx, ta_keyed_self(cx, purses), to, "+w"));
    return ta_done(cx, reply);
}

static int purse_count_to(purse *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str to,
                          int64_t count)
{
    (void)id;
    for (int64_t i = 0; i < count; i++, self->saved.total++)
        TA_TRY(purses_expect(cx, ta_keyed_self(cx, purses), to, self->saved.total));
    return ta_done(cx, reply);
}

static int purse_expect(purse *self, ta_ctx *cx, ta_str id, int64_t total)
{
    (void)cx, (void)id;
    seen.misordered += self->saved.total++ != total;
    return TA_OK;
}

static int purse_plan(purse *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str name,
                      ta_str script, uint32_t ms)
{
    (void)self;
    TA_TRY(purses_run(cx, ta_durable_timer(cx, purses, name, ms), *script == '>' ? "other" : id,
                      script));
    return ta_done(cx, reply);
}

static int purse_cancel(purse *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str name)
{
    (void)self, (void)id;
    TA_TRY(ta_cancel_timer(cx, name));
    return ta_done(cx, reply);
}

static int purse_follow(purse *self, ta_ctx *cx, ta_sink(int64_t) out, ta_str id)
{
    (void)id;
    TA_TRY(ta_push(cx, int64_t, out, self->saved.total));
    return ta_subscribe(cx, self->totals, out);
}

static int purse_produce(purse *self, ta_ctx *cx, ta_sink(int64_t) out, ta_str id, int64_t count)
{
    (void)id;
    for (int64_t i = 0; i < count; i++)
        TA_TRY(ta_push(cx, int64_t, out, ++self->saved.total));
    return TA_OK;
}

static int purse_pass_on(purse *self, ta_ctx *cx, ta_sink(int64_t) out, ta_str id)
{
    (void)id;
    TA_TRY(ta_push(cx, int64_t, out, ++self->saved.total));
    return ta_forward(cx, out, witness_twice(cx, self->witness, 7));
}

struct shop {
    ta_sim *sim;
    ta_options options;
    ta_str farewell;
    ta_ctx *cx;
    ta_ref(witness) witness;
    ta_ref(purses) purses;
};

static inline void open_shop(struct shop *shop)
{
    seen = (struct sightings){0};
    shop->sim = shop->sim ? shop->sim : open_sim(1);
    ta_ctx *cx = shop->cx = boot(shop->sim, shop->options);
    shop->witness = ta_spawn_with(cx, onlooker, NULL, &(ta_spawn_options){.serial = true});
    shop->purses = ta_keyed_with(
        cx, purse, "purses", &(purse){.witness = shop->witness, .farewell = shop->farewell}, NULL);
    assert_int_not_equal(shop->purses.id, 0);
}

static inline void reopen_shop(struct shop *shop)
{
    assert_ok(ta_close(shop->cx));
    open_shop(shop);
}

static inline void close_shop(struct shop *shop)
{
    assert_ok(ta_close(shop->cx));
    close_sim(shop->sim);
    assert_int_equal(seen.misordered, 0);
}

static inline int64_t act(struct shop *shop, ta_str id, ta_str script)
{
    return answer_of(shop->cx, purses_act_slowly(shop->cx, shop->purses, id, script));
}

#define assert_done(shop, future) assert_ok(ta_wait((shop).cx, future, NULL))

#define for_each_shop(name)                                                      \
    for (struct shop name = {.options.threads = 1}; (name).options.threads <= 3; \
         (name) = (struct shop){.options.threads = (name).options.threads + 2})

#endif
