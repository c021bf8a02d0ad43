/*
 * A receiver that cannot take its durable tells neither holds up the others nor keeps a loop busy.
 */
#include "durable/disk.h"

#define rooms_METHODS                              \
    TA_ASK(void, send, (ta_str, id), (ta_str, to)) \
    TA_TELL(knock, (ta_str, id))                   \
    TA_STREAM(int64_t, follow, (ta_str, id))
TA_INTERFACE(rooms);

TA_STRUCT(knocks, (int64_t, count));

typedef struct {
    knocks saved;
    ta_topic(int64_t) topic;
} room;
TA_ACTOR(room, rooms, TA_DURABLE_MEMBER(knocks, saved), TA_ON_START(room_start));

static bool is_haunted; /* the room "haunted" then crashes just after its start */
static int knocked;

TA_ACTIVITY(haunt, room)
{
    (void)self;
    return ta_crash(cx, "room.haunted", "boo");
}

static int room_start(room *self, ta_ctx *cx)
{
    self->topic = ta_topic_open(cx, int64_t, TA_SLOW_LATEST, 1);
    if (is_haunted && strcmp(ta_key(cx), "haunted") == 0)
        ta_launch(self, cx, haunt);
    return TA_OK;
}

static int room_send(room *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str to)
{
    (void)self, (void)id;
    TA_TRY(rooms_knock(cx, ta_keyed_self(cx, rooms), to));
    return ta_done(cx, reply);
}

static int room_knock(room *self, ta_ctx *cx, ta_str id)
{
    (void)cx, (void)id;
    self->saved.count++;
    knocked++;
    return TA_OK;
}

static int room_follow(room *self, ta_ctx *cx, ta_sink(int64_t) out, ta_str id)
{
    (void)id;
    TA_TRY(ta_push(cx, int64_t, out, self->saved.count));
    return ta_subscribe(cx, self->topic, out);
}

TEST(a_receiver_that_crashes_before_any_call_is_loaded_only_once_a_second)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){0});
    knocked = 0;
    is_haunted = true;
    assert_ok(ta_wait(cx, rooms_send(cx, ta_keyed(cx, room, "rooms"), "a", "haunted"), NULL));
    pass_time(cx, 5000);
    assert_in_range(disk.loads, 2, 10);
    assert_int_equal(knocked, 0);
    is_haunted = false;
    pass_time(cx, 2000);
    assert_int_equal(knocked, 1);
    assert_ok(ta_close(cx));
    close_sim(sim);
}

TEST(a_receiver_for_which_there_is_no_room_does_not_hold_up_the_loaded_ones)
{
    ta_sim *sim = open_sim(1);
    ta_ctx *cx = boot(sim, (ta_options){.limits.max_loaded_bytes = 16384});
    ta_ref(rooms) all = ta_keyed(cx, room, "rooms");
    knocked = 0;
    ta_stream(int64_t) followed[100];
    size_t count = 0;
    do
        followed[count] = rooms_follow(cx, all, ta_fmt(cx, "%zu", count));
    while (ta_wait(cx, ta_next(cx, followed[count]), NULL) == TA_OK && ++count < COUNT(followed));
    assert_in_range(count, 2, COUNT(followed) - 1);

    assert_ok(ta_wait(cx, rooms_send(cx, all, "0", "unloaded"), NULL));
    assert_ok(ta_wait(cx, rooms_send(cx, all, "0", "1"), NULL));
    pass_time(cx, 5000);
    assert_int_equal(knocked, 1);
    for (size_t i = 0; i < count; i++)
        ta_cancel(cx, followed[i]);
    pass_time(cx, 5000);
    assert_int_equal(knocked, 2);
    assert_ok(ta_close(cx));
    close_sim(sim);
}
