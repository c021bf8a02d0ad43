/*
 * Keyed actors under load: a key that is behind, more keys than fit, and what waits for which.
 */
#include "keyed/rooms.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

static const char *padding(size_t size)
{
    static char text[64 * KIB + 1];
    memset(text, 'x', size);
    text[size] = '\0';
    return text;
}

/* Returns how often it had to wait. */
static int tell_in_order(ta_ctx *cx, ta_ref(rooms) to, const char *key, int64_t count, size_t size)
{
    int waits = 0;
    for (int64_t i = 0; i < count; i++) {
        int status;
        for (; (status = rooms_count(cx, to, key, i, padding(size))) == TA_EFULL; waits++)
            assert_ok(ta_wait(cx, ta_ready(ta_within(cx, 60000), to), NULL));
        assert_ok(status);
    }
    return waits;
}

static ta_ctx *add_guest(struct world *world, const char *name)
{
    return ta_sim_host(world->sim, name, &(ta_options){.log = ignore_log});
}

TEST(a_full_key_refuses_its_own_calls_only_and_ta_ready_waits_for_it)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads},
                   (ta_keyed_options){.loop = TA_LOOP(threads - 1)});
        ta_ctx *cx = w.cx;
        assert_ok(rooms_pause(cx, w.rooms, "slow", 10000));
        int64_t sent = 0;
        for (int pass = 0; pass < 20; pass++, pass_time(cx, 1))
            while (rooms_count(cx, w.rooms, "slow", sent, padding(KIB)) == TA_OK)
                sent++;
        assert_in_range(sent, 500, 2000);
        assert_int_equal(answer_of(cx, rooms_add(ta_within(cx, 10), w.rooms, "quick", 1)), 1);
        assert_ok(
            ta_wait(cx, ta_ready(ta_within(cx, 10), ta_bind_key(cx, w.rooms, "quick")), NULL));
        assert_int_equal(ta_wait(cx, ta_ready(ta_within(cx, 5000), w.rooms), NULL), TA_EDEADLINE);
        assert_ok(ta_wait(cx, ta_ready(cx, w.rooms), NULL));
        assert_int_equal(answer_of(cx, rooms_add(cx, w.rooms, "slow", 0)), sent);
        close_world(&w);
    }
}

TEST(a_peer_that_floods_one_key_waits_and_delays_no_other_peer)
{
    static const char *const urls[] = {"tcp://hotel:1",
                                       "tcp://hotel:1?dialect=plain&encoding=json"};
    for_1_and_3(threads) for (size_t i = 0; i < 2 * COUNT(urls); i++)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads, .limits.max_mailbox_bytes = 64 * KIB},
                   (ta_keyed_options){0});
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        ta_ctx *flooder = add_guest(&w, "flooder");
        ta_ctx *other = add_guest(&w, "other");
        ta_ref(rooms) flooded = rooms_connect(flooder, urls[i / 2]);
        if (i % 2) {
            assert_ok(ta_wait(flooder, rooms_enter(flooder, flooded, "slow"), &flooded));
            assert_ok(ta_retain(flooder, flooded));
        }
        assert_ok(rooms_pause(flooder, flooded, "slow", 3000));
        int64_t sent = 0;
        for (int pass = 0; pass < 200; pass++, pass_time(flooder, 1))
            while (rooms_count(flooder, flooded, "slow", sent, padding(KIB)) == TA_OK)
                sent++;
        assert_in_range(sent, 100, 20000);
        ta_ref(rooms) calm = rooms_connect(other, "tcp://hotel:1");
        for (int key = 0; key < 20; key++)
            answer_of(other, rooms_add(ta_within(other, 10), calm, ta_fmt(other, "%d", key), 1));
        assert_int_equal(w.hotel.counted, 0);

        assert_ok(ta_close(flooder));
        pass_time(other, 5000);
        assert_int_equal(w.hotel.counted, sent);
        assert_int_equal(ta_undelivered(w.cx), 0);
        ta_close(other);
        close_world(&w);
    }
}

TEST(the_last_tell_of_a_peer_that_leaves_is_kept_until_its_key_has_room)
{
    struct world w;
    open_world(&w, (ta_options){.limits.max_mailbox_bytes = 4 * KIB}, (ta_keyed_options){0});
    assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
    ta_ctx *cx = add_guest(&w, "guest");
    ta_ref(rooms) to = rooms_connect(cx, "tcp://hotel:1?dialect=plain");
    assert_ok(rooms_pause(cx, to, "slow", 2000));
    tell_in_order(cx, to, "slow", 2, 8 * KIB);
    ta_close(cx);
    pass_time(w.cx, 3000);
    assert_int_equal(w.hotel.counted, 2);
    close_world(&w);
}

TEST(a_server_that_closes_reports_a_call_that_still_waits_for_its_key)
{
    struct world w;
    open_world(&w, (ta_options){.limits.max_mailbox_bytes = 4 * KIB}, (ta_keyed_options){0});
    assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
    ta_ctx *cx = add_guest(&w, "guest");
    ta_ref(rooms) to = rooms_connect(cx, "tcp://hotel:1");
    assert_ok(rooms_pause(cx, to, "slow", 50000));
    tell_in_order(cx, to, "slow", 1, 8 * KIB);
    ta_future(int64_t) parked = rooms_add(cx, to, "slow", 1);
    pass_time(cx, 10);
    assert_int_equal(ta_close(w.cx), TA_ENOTSENT);
    assert_fails(cx, ta_wait(cx, parked, NULL), TA_ENOACTOR, "the runtime is closing");
    assert_int_equal(w.hotel.starts, 1);
    ta_close(cx);
    assert_ok(ta_sim_close(w.sim));
}

/* More keys than fit. */

static int loaded(const struct world *world)
{
    return world->hotel.starts - world->hotel.stops;
}

TEST(the_actors_that_have_gone_unused_the_longest_make_room)
{
    struct world w;
    open_world(&w, (ta_options){.limits.max_loaded_bytes = 64 * KIB}, (ta_keyed_options){0});
    for (int i = 0; i < 5000; i++) {
        assert_int_equal(answer_of(w.cx, rooms_add(w.cx, w.rooms, ta_fmt(w.cx, "k%d", i), 1)), 1);
        assert_int_equal(answer_of(w.cx, rooms_add(w.cx, w.rooms, "hot", 1)), i + 1);
    }
    assert_in_range(loaded(&w), 50, 200);
    close_world(&w);
}

TEST(owned_state_counts_and_is_given_back)
{
    struct world w;
    open_world(&w, (ta_options){.limits.max_loaded_bytes = MIB},
               (ta_keyed_options){.idle_ms = 1000});
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 200; i++)
            for (int line = 0; line < 5; line++) {
                ta_str key = ta_fmt(w.cx, "k%d", i);
                assert_ok(ta_wait(w.cx, rooms_remember(w.cx, w.rooms, key, padding(10000)), NULL));
            }
        assert_in_range(loaded(&w), 14, 17);
        pass_time(w.cx, 2000);
        assert_int_equal(loaded(&w), 0);
    }
    close_world(&w);
}

TEST(a_flood_of_new_keys_that_load_slowly_gets_backpressure_and_loses_nothing)
{
    enum { KEYS = 20000 };
    for_1_and_3(threads) for (int is_peer = 0; is_peer <= 1; is_peer++)
    {
        struct world w;
        open_world(&w,
                   (ta_options){.threads = threads,
                                .memory_budget = 16 * MIB,
                                .limits.max_loaded_bytes = 256 * KIB},
                   (ta_keyed_options){0});
        w.hotel.start_ms = 20;
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        ta_ctx *guest = add_guest(&w, "guest");
        ta_ctx *cx = is_peer ? guest : w.cx;
        ta_ref(rooms) to = is_peer ? rooms_connect(cx, "tcp://hotel:1") : w.rooms;
        size_t before = memory.peak_bytes = memory.live_bytes;
        int waits = 0;
        for (int i = 0; i < KEYS; i++) {
            char key[16];
            snprintf(key, sizeof key, "k%d", i);
            waits += tell_in_order(cx, to, key, 1, 500);
            assert_true(loaded(&w) < 700);
        }
        pass_time(cx, 10000);
        assert_int_equal(w.hotel.counted, KEYS);
        assert_true(waits > 0);
        assert_true(memory.peak_bytes - before < 6 * MIB);
        ta_close(guest);
        close_world(&w);
    }
}

TEST(many_busy_keys_together_hold_a_bounded_number_of_calls)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads, .limits.max_buffer_bytes = 8 * MIB},
                   (ta_keyed_options){.loop = TA_LOOP(threads - 1)});
        ta_ctx *cx = w.cx;
        int64_t sent[100] = {0};
        int total = 0;
        for (size_t key = 0; key < COUNT(sent); key++)
            assert_ok(rooms_pause(cx, w.rooms, ta_fmt(cx, "k%zu", key), 10000));
        for (int pass = 0; pass < 500; pass++, pass_time(cx, 1))
            for (size_t key = 0; key < COUNT(sent); key++) {
                ta_str id = ta_fmt(cx, "k%zu", key);
                bool is_sent = rooms_count(cx, w.rooms, id, sent[key], padding(KIB)) == TA_OK;
                sent[key] += is_sent;
                total += is_sent;
            }
        assert_in_range(total, 500, 2000);
        pass_time(cx, 11000);
        assert_int_equal(w.hotel.counted, total);
        close_world(&w);
    }
}

TEST(actors_that_fill_the_limit_can_still_ask_others)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads, .limits.max_loaded_bytes = 192 * KIB},
                   (ta_keyed_options){0});
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        ta_ctx *cx = add_guest(&w, "guest");
        ta_ref(rooms) to = rooms_connect(cx, "tcp://hotel:1");
        ta_future(int64_t) asked[2000];
        for (size_t i = 0; i < COUNT(asked); i++)
            asked[i] = rooms_add_to(cx, to, ta_fmt(cx, "a%zu", i), ta_fmt(cx, "b%zu", i),
                                    (uint32_t)(10 + i % 200));
        for (size_t i = 0; i < COUNT(asked); i++)
            assert_int_equal(answer_of(cx, asked[i]), 1);
        ta_close(cx);
        close_world(&w);
    }
}

TEST(when_no_actor_is_idle_an_ask_for_a_new_key_is_refused_by_the_limits_name)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads, .limits.max_loaded_bytes = 96 * KIB},
                   (ta_keyed_options){.loop = TA_LOOP(threads - 1)});
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        ta_ctx *cx = add_guest(&w, "guest");
        ta_ref(rooms) to = rooms_connect(cx, "tcp://hotel:1");
        ta_stream(int64_t) feeds[500];
        size_t count = 0;
        for (int status = TA_OK; status == TA_OK; count++) {
            assert_true(count < COUNT(feeds));
            feeds[count] = rooms_follow(cx, to, ta_fmt(cx, "k%zu", count));
            status = ta_wait(cx, ta_next(ta_within(cx, 2000), feeds[count]), NULL);
        }
        assert_int_equal(ta_last_error(cx)->code, TA_ELIMIT);
        assert_contains(ta_last_error(cx)->message, "no keyed actor is idle");
        assert_contains(ta_last_error(cx)->message, "(limit max_loaded_bytes)");
        assert_int_equal(w.hotel.stops, 0);
        assert_int_equal(answer_of(cx, rooms_add(cx, to, "k0", 1)), 1);

        pass_time(cx, 10000);
        for (size_t i = 0; i < 10; i++)
            assert_ok(ta_cancel(cx, feeds[i]));
        assert_int_equal(answer_of(cx, rooms_add(cx, to, "new", 1)), 1);
        ta_close(cx);
        close_world(&w);
    }
}

/* Among this many keys, some have the same 32 bits of hash. */
TEST(keys_with_the_same_hash_have_their_own_actors)
{
    enum { KEYS = 250000, BATCH = 1000 };
    struct world w;
    open_world(&w, (ta_options){0}, (ta_keyed_options){0});
    allocating_as_usual(w.cx);
    for (int i = 0; i < KEYS; i++) {
        assert_ok(rooms_count(w.cx, w.rooms, ta_fmt(w.cx, "k%d", i), 0, ""));
        if (i % BATCH == BATCH - 1)
            pass_time(w.cx, 1);
    }
    assert_int_equal(loaded(&w), KEYS);
    pass_time(w.cx, 200000);
    assert_int_equal(loaded(&w), 0);
    close_world(&w);
}
