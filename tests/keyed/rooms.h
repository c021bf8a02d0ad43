/*
 * The keyed actor of these tests: a room that counts, and that can be made to wait, crash or stop.
 */
#ifndef TESTS_KEYED_ROOMS_H
#define TESTS_KEYED_ROOMS_H

#include "support.h"

#include <stdatomic.h>

TA_DECLARE_INTERFACE(rooms);

#define rooms_METHODS                                                      \
    TA_ASK(int64_t, add, (ta_str, id), (int64_t, amount))                  \
    TA_TELL(count, (ta_str, id), (int64_t, expected), (ta_str, padding))   \
    TA_ASK(int64_t, add_slowly, (ta_str, id), (uint32_t, ms))              \
    TA_TELL(pause, (ta_str, id), (uint32_t, ms))                           \
    TA_TELL(add_later, (ta_str, id), (uint32_t, ms))                       \
    TA_ASK(int64_t, add_to, (ta_str, id), (ta_str, other), (uint32_t, ms)) \
    TA_ASK(int64_t, bounce, (ta_str, id), (ta_str, other))                 \
    TA_ASK(void, remember, (ta_str, id), (ta_str, line))                   \
    TA_ASK(ta_str, key, (ta_str, id))                                      \
    TA_ASK(uint32_t, loop, (ta_str, id))                                   \
    TA_STREAM(int64_t, follow, (ta_str, id))                               \
    TA_ASK(void, crash, (ta_str, id))                                      \
    TA_ASK(void, stop, (ta_str, id))                                       \
    TA_ASK(ta_ref(rooms), enter, (ta_str, id))                             \
    TA_ASK(void, log_in, (ta_str, id))                                     \
    TA_ASK(void, log_out, (ta_str, id))
TA_DEFINE_INTERFACE(rooms);

/* What all the rooms of a test have done. */
struct hotel {
    atomic_int starts;
    atomic_int stops;
    atomic_int counted;
    atomic_int misordered;
    atomic_int twins;          /* starts while another actor had the same key */
    atomic_bool is_loaded[64]; /* of the keys that are numbers under 64 */
    uint32_t start_ms;
    ta_ref(rooms) last_login; /* not retained */
};

typedef struct {
    struct hotel *hotel;
    int64_t total;
    ta_list(ta_str) lines;
    ta_topic(int64_t) totals;
} room;

TA_ACTOR(room, rooms, TA_ASYNC_START(room_start), TA_ON_STOP(room_leave), TA_ASYNC(add_slowly),
         TA_ASYNC(pause), TA_ASYNC(add_to), TA_ASYNC(bounce));

static atomic_bool *flag_of(const room *self, ta_ctx *cx)
{
    char *end;
    unsigned long number = strtoul(ta_key(cx), &end, 10);
    return !*end && number < COUNT(self->hotel->is_loaded) ? &self->hotel->is_loaded[number] : NULL;
}

static int room_start(room *self, ta_ctx *cx)
{
    self->hotel->starts++;
    if (flag_of(self, cx) && atomic_exchange(flag_of(self, cx), true))
        self->hotel->twins++;
    self->totals = ta_topic_open(cx, int64_t, TA_SLOW_LATEST, 1);
    if (self->hotel->start_ms)
        TA_TRY(ta_await(cx, ta_after(cx, self->hotel->start_ms), NULL));
    return strcmp(ta_key(cx), "haunted") == 0 ? ta_raise(cx, "room.haunted", "nobody may enter")
                                              : TA_OK;
}

static void room_leave(room *self, ta_ctx *cx)
{
    self->hotel->stops++;
    if (flag_of(self, cx))
        *flag_of(self, cx) = false;
}

static int room_add(room *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id, int64_t amount)
{
    if (strcmp(id, ta_key(cx)) != 0)
        return ta_fail(cx, reply, "room.wrong", "%s got a call for %s", ta_key(cx), id);
    self->total += amount;
    ta_publish(cx, int64_t, self->totals, self->total);
    return ta_reply(cx, int64_t, reply, self->total);
}

static int room_count(room *self, ta_ctx *cx, ta_str id, int64_t expected, ta_str padding)
{
    (void)cx, (void)id, (void)padding;
    self->hotel->misordered += self->total++ != expected;
    self->hotel->counted++;
    return TA_OK;
}

/* Two of these that overlap lose an update. */
static int room_add_slowly(room *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id,
                           uint32_t ms)
{
    (void)id;
    int64_t before = self->total;
    TA_TRY(ta_await(cx, ta_after(cx, ms), NULL));
    return ta_reply(cx, int64_t, reply, self->total = before + 1);
}

static int room_pause(room *self, ta_ctx *cx, ta_str id, uint32_t ms)
{
    (void)self, (void)id;
    return ta_await(cx, ta_after(cx, ms), NULL);
}

TA_STEP(add_now, room, void)
{
    (void)cx;
    self->total++;
    return TA_OK;
}

static int room_add_later(room *self, ta_ctx *cx, ta_str id, uint32_t ms)
{
    (void)id;
    return ta_then(self, cx, ta_after(cx, ms), add_now);
}

static int room_add_to(room *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id, ta_str other,
                       uint32_t ms)
{
    (void)self, (void)id;
    ta_ref(rooms) bound = ta_bind_key(cx, ta_keyed_self(cx, rooms), other);
    TA_TRY(ta_await(cx, ta_after(cx, ms), NULL));
    int64_t total;
    TA_TRY(ta_await(cx, rooms_add(cx, bound, other, 1), &total));
    return ta_reply(cx, int64_t, reply, total);
}

static int room_bounce(room *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id, ta_str other)
{
    (void)self;
    int64_t total;
    TA_TRY(ta_await(cx, rooms_add_to(cx, ta_keyed_self(cx, rooms), other, id, 0), &total));
    return ta_reply(cx, int64_t, reply, total);
}

static int room_remember(room *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str line)
{
    (void)id;
    TA_TRY(ta_list_append(cx, ta_str, &self->lines, line));
    return ta_done(cx, reply);
}

static int room_key(room *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str id)
{
    (void)self, (void)id;
    return ta_reply(cx, ta_str, reply, ta_key(cx));
}

static int room_loop(room *self, ta_ctx *cx, ta_promise(uint32_t) reply, ta_str id)
{
    (void)self, (void)id;
    return ta_reply(cx, uint32_t, reply, ta_loop(cx));
}

static int room_follow(room *self, ta_ctx *cx, ta_sink(int64_t) out, ta_str id)
{
    (void)id;
    TA_TRY(ta_push(cx, int64_t, out, self->total));
    return ta_subscribe(cx, self->totals, out);
}

static int room_crash(room *self, ta_ctx *cx, ta_promise(void) reply, ta_str id)
{
    (void)self, (void)reply, (void)id;
    return ta_crash(cx, "room.broken", "it was told to");
}

static int room_stop(room *self, ta_ctx *cx, ta_promise(void) reply, ta_str id)
{
    (void)self, (void)id;
    TA_TRY(ta_stop(cx, ta_self(cx, rooms)));
    return ta_done(cx, reply);
}

static int room_enter(room *self, ta_ctx *cx, ta_promise(ta_ref(rooms)) reply, ta_str id)
{
    (void)self;
    return ta_reply(cx, ta_ref(rooms), reply, ta_bind_key(cx, ta_keyed_self(cx, rooms), id));
}

static int room_log_in(room *self, ta_ctx *cx, ta_promise(void) reply, ta_str id)
{
    self->hotel->last_login = ta_bind_key(cx, ta_keyed_self(cx, rooms), id);
    TA_TRY(ta_login(cx, id, self->hotel->last_login));
    return ta_done(cx, reply);
}

static int room_log_out(room *self, ta_ctx *cx, ta_promise(void) reply, ta_str id)
{
    (void)self, (void)id;
    TA_TRY(ta_logout(cx));
    return ta_done(cx, reply);
}

/* A simulated host with rooms. */
struct world {
    struct hotel hotel;
    ta_sim *sim;
    ta_ctx *cx;
    ta_ref(rooms) rooms;
};

static inline void open_world(struct world *world, ta_options options, ta_keyed_options keyed)
{
    *world = (struct world){.sim = ta_sim_open(NULL)};
    options.log = ignore_log;
    world->cx = ta_sim_host(world->sim, "hotel", &options);
    world->rooms = ta_keyed_with(world->cx, room, "rooms", &(room){.hotel = &world->hotel}, &keyed);
    assert_int_not_equal(world->rooms.id, 0);
}

static inline void close_world(struct world *world)
{
    assert_ok(ta_close(world->cx));
    assert_ok(ta_sim_close(world->sim));
    assert_int_equal(world->hotel.stops, world->hotel.starts);
    assert_int_equal(world->hotel.twins, 0);
    assert_int_equal(world->hotel.misordered, 0);
}

static inline int64_t answer_of(ta_ctx *cx, ta_future(int64_t) asked)
{
    int64_t value = 0;
    if (ta_wait(cx, asked, &value) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return value;
}

static inline void pass_time(ta_ctx *cx, uint64_t milliseconds)
{
    assert_ok(ta_wait(cx, ta_after(cx, milliseconds), NULL));
}

#define for_1_and_3(threads) for (uint32_t threads = 1; (threads) <= 3; (threads) += 2)

#endif
