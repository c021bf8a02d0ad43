/*
 * Calls that wait for a keyed actor: what ends their wait, and that none is lost meanwhile.
 */
#include "keyed/rooms.h"

#define KIB ((size_t)1024)

static const ta_options small_mailboxes = {.limits.max_mailbox_bytes = 4 * KIB};

static ta_ctx *add_guest(struct world *world)
{
    return ta_sim_host(world->sim, "guest", &(ta_options){.log = ignore_log});
}

/* The key's actor takes no call for that long, and its mailbox is full. */
static void fill_mailbox(struct world *world, const char *key, uint32_t ms)
{
    ta_ctx *cx = world->cx;
    assert_ok(rooms_pause(cx, world->rooms, key, ms));
    pass_time(cx, 1);
    assert_ok(rooms_count(cx, world->rooms, key, 0, ta_fmt(cx, "%08000d", 0)));
    pass_time(cx, 1);
}

/* Subscribers keep as many actors loaded as fit. The limit must be at most 32 KiB for each loop. */
struct subscriptions {
    ta_stream(int64_t) feeds[200];
    size_t count;
};

static void fill_memory(struct world *world, struct subscriptions *all)
{
    ta_ctx *cx = world->cx;
    all->count = 0;
    for (int status = TA_OK; status == TA_OK; all->count += status == TA_OK) {
        assert_true(all->count < COUNT(all->feeds));
        all->feeds[all->count] = rooms_follow(cx, world->rooms, ta_fmt(cx, "k%zu", all->count));
        status = ta_wait(cx, ta_next(cx, all->feeds[all->count]), NULL);
    }
    assert_contains(ta_last_error(cx)->message, "max_loaded_bytes");
}

static void free_memory(struct world *world, const struct subscriptions *all)
{
    for (size_t i = 0; i < all->count; i++)
        assert_ok(ta_cancel(world->cx, all->feeds[i]));
}

static void open_small_world(struct world *world, uint32_t threads)
{
    open_world(world,
               (ta_options){.threads = threads, .limits.max_loaded_bytes = 32 * KIB * threads},
               (ta_keyed_options){.loop = TA_LOOP(threads - 1)});
}

TEST(a_tell_over_post_waits_for_memory_as_any_tell_does)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_small_world(&w, threads);
        assert_ok(ta_listen(w.cx, "http://hotel:1/rooms", w.rooms));
        struct subscriptions all;
        fill_memory(&w, &all);
        ta_ctx *cx = add_guest(&w);
        ta_ref(rooms) to = rooms_connect(cx, "http://hotel:1/rooms?transport=post");
        assert_ok(rooms_count(cx, to, "new", 0, ""));
        pass_time(cx, 3000);
        assert_int_equal(w.hotel.counted, 0);
        free_memory(&w, &all);
        assert_ok(ta_flush(cx));
        assert_int_equal(w.hotel.counted, 1);
        ta_close(cx);
        close_world(&w);
    }
}

TEST(a_tell_with_a_bad_key_is_counted_as_undelivered_over_each_transport)
{
    static const char *const urls[] = {"ws://hotel:1/rooms", "http://hotel:1/rooms?transport=post"};
    for (size_t i = 0; i < COUNT(urls); i++) {
        struct world w;
        open_world(&w, (ta_options){0}, (ta_keyed_options){0});
        assert_ok(ta_listen(w.cx, "http://hotel:1/rooms", w.rooms));
        ta_ctx *cx = add_guest(&w);
        assert_ok(rooms_count(cx, rooms_connect(cx, urls[i]), "", 0, ""));
        pass_time(cx, 100);
        assert_int_equal(ta_undelivered(w.cx), 1);
        ta_close(cx);
        close_world(&w);
    }
}

TEST(an_ask_that_its_peer_has_given_up_no_longer_delays_other_keys)
{
    for (int cancels = 0; cancels <= 1; cancels++) {
        struct world w;
        open_world(&w, small_mailboxes, (ta_keyed_options){0});
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        fill_mailbox(&w, "slow", 30000);
        ta_ctx *cx = add_guest(&w);
        ta_ref(rooms) to = rooms_connect(cx, "tcp://hotel:1");
        ta_future(int64_t) slow = rooms_add(cancels ? cx : ta_within(cx, 100), to, "slow", 1);
        ta_future(int64_t) quick = rooms_add(ta_within(cx, 1000), to, "quick", 1);
        pass_time(cx, 90);
        assert_int_equal(ta_status(cx, quick), TA_LATER);
        if (cancels)
            assert_ok(ta_cancel(cx, slow));
        else
            assert_int_equal(ta_wait(cx, slow, NULL), TA_EDEADLINE);
        assert_int_equal(answer_of(cx, quick), 1);
        assert_int_equal(answer_of(cx, rooms_add(cx, to, "slow", 0)), 1);
        ta_close(cx);
        close_world(&w);
    }
}

TEST(ta_ready_after_a_refused_ask_fails_when_no_actor_becomes_idle)
{
    for (int is_bound = 0; is_bound <= 1; is_bound++) {
        struct world w;
        open_small_world(&w, 1);
        ta_ctx *cx = w.cx;
        struct subscriptions all;
        fill_memory(&w, &all);
        ta_ref(rooms) to = is_bound ? ta_bind_key(cx, w.rooms, "new") : w.rooms;
        assert_ok(ta_retain(cx, to));
        assert_int_equal(ta_wait(cx, rooms_add(cx, to, "new", 1), NULL), TA_EFULL);
        assert_fails(cx, ta_wait(cx, ta_ready(ta_within(cx, 5000), to), NULL), TA_ELIMIT,
                     "max_loaded_bytes");
        assert_ok(ta_release(cx, to));
        close_world(&w);
    }
}

TEST(ta_ready_after_a_refused_ask_ends_when_the_reserve_has_room)
{
    struct world w;
    open_small_world(&w, 1);
    ta_ctx *cx = w.cx;
    struct subscriptions all;
    fill_memory(&w, &all);
    ta_future(void) ready = ta_ready(ta_within(cx, 500), w.rooms);
    assert_ok(ta_cancel(cx, all.feeds[0]));
    assert_ok(ta_cancel(cx, all.feeds[1]));
    assert_ok(ta_wait(cx, ready, NULL));
    assert_int_equal(answer_of(cx, rooms_add(cx, w.rooms, "new", 1)), 1);
    close_world(&w);
}

TEST(a_peer_learns_that_closing_has_dropped_its_waiting_tell)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_small_world(&w, threads);
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        struct subscriptions all;
        fill_memory(&w, &all);
        ta_ctx *cx = add_guest(&w);
        assert_ok(rooms_count(cx, rooms_connect(cx, "tcp://hotel:1"), "new", 0, ""));
        ta_future(void) ready = ta_ready(w.cx, ta_bind_key(w.cx, w.rooms, "other"));
        pass_time(cx, 100);
        assert_int_equal(ta_status(w.cx, ready), threads == 1 ? TA_LATER : TA_OK);
        assert_int_equal(ta_close(w.cx), TA_ENOTSENT);
        pass_time(cx, 100);
        assert_int_equal(ta_undelivered(cx), 1);
        ta_close(cx);
        assert_ok(ta_sim_close(w.sim));
        assert_int_equal(w.hotel.stops, w.hotel.starts);
    }
}

TEST(a_watch_of_a_bound_reference_does_not_wait_for_its_key)
{
    struct world w;
    open_world(&w, small_mailboxes, (ta_keyed_options){0});
    ta_ctx *cx = w.cx;
    fill_mailbox(&w, "slow", 1000);
    assert_ok(ta_cancel(cx, ta_watch(cx, ta_bind_key(cx, w.rooms, "slow"))));
    ta_future(void) watch = ta_watch(cx, ta_bind_key(cx, w.rooms, "slow"));
    pass_time(cx, 2000);
    assert_int_equal(ta_status(cx, watch), TA_LATER);
    close_world(&w);
}

TEST(the_call_that_loads_an_actor_fits_in_the_smallest_mailbox)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads, .limits.max_mailbox_bytes = 1},
                   (ta_keyed_options){0});
        for (int i = 0; i < 20; i++)
            assert_ok(rooms_count(w.cx, w.rooms, ta_fmt(w.cx, "%d", i), 0, ""));
        pass_time(w.cx, 10);
        assert_int_equal(w.hotel.counted, 20);
        close_world(&w);
    }
}

TEST(a_retried_ask_keeps_its_bound_reference_until_the_key_has_room)
{
    struct world w;
    open_world(&w, small_mailboxes, (ta_keyed_options){0});
    ta_ctx *cx = w.cx;
    fill_mailbox(&w, "slow", 300);
    ta_ref(rooms) bound = ta_bind_key(cx, w.rooms, "slow");
    assert_int_equal(answer_of(cx, rooms_add(ta_retrying(cx, NULL), bound, "slow", 1)), 2);
    close_world(&w);
}
