/*
 * Keyed actors within one runtime: their keys, their lives, and references that are bound to a key.
 */
#include "keyed/rooms.h"

TEST(each_key_has_one_actor_which_its_first_call_starts)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){0});
        pass_time(w.cx, 1);
        assert_int_equal(w.hotel.starts, 0);
        unsigned on_loop[3] = {0};
        for (int64_t round = 1; round <= 3; round++)
            for (int i = 0; i < 300; i++)
                assert_int_equal(
                    answer_of(w.cx, rooms_add(w.cx, w.rooms, ta_fmt(w.cx, "%d", i), i)), round * i);
        for (int i = 0; i < 300; i++) {
            uint32_t loop;
            assert_ok(ta_wait(w.cx, rooms_loop(w.cx, w.rooms, ta_fmt(w.cx, "%d", i)), &loop));
            on_loop[loop]++;
        }
        assert_int_equal(w.hotel.starts, 300);
        for (uint32_t loop = 0; loop < threads; loop++)
            assert_true(on_loop[loop] > 200 / threads);
        close_world(&w);
    }
}

TEST(the_option_loop_keeps_all_keys_on_one_loop)
{
    struct world w;
    open_world(&w, (ta_options){.threads = 3}, (ta_keyed_options){.loop = TA_LOOP(2)});
    for (int i = 0; i < 20; i++) {
        uint32_t loop;
        assert_ok(ta_wait(w.cx, rooms_loop(w.cx, w.rooms, ta_fmt(w.cx, "%d", i)), &loop));
        assert_int_equal(loop, 2);
    }
    close_world(&w);
}

TEST(a_key_is_data_whatever_its_characters)
{
    static const char *const keys[] = {"a",  "A",     "a ", "a/../b", "%s%n",
                                       "\n", "'\"\\", "é",  "e\u0301"};
    struct world w;
    open_world(&w, (ta_options){.threads = 2}, (ta_keyed_options){0});
    for (size_t i = 0; i < COUNT(keys); i++) {
        ta_str key;
        assert_int_equal(answer_of(w.cx, rooms_add(w.cx, w.rooms, keys[i], 1)), 1);
        assert_ok(ta_wait(w.cx, rooms_key(w.cx, w.rooms, keys[i]), &key));
        assert_string_equal(key, keys[i]);
    }
    assert_null(ta_key(w.cx));
    close_world(&w);
}

TEST(an_empty_or_overlong_key_is_refused_and_starts_nothing)
{
    struct world w;
    open_world(&w, (ta_options){0}, (ta_keyed_options){0});
    ta_ctx *cx = w.cx;
    assert_fails(cx, rooms_pause(cx, w.rooms, "", 1), TA_EINVAL, "rooms.pause: the key is empty");
    assert_fails(cx, rooms_pause(cx, w.rooms, NULL, 1), TA_EINVAL, "the key is empty");
    assert_fails(cx, ta_wait(cx, rooms_add(cx, w.rooms, ta_fmt(cx, "%0513d", 0), 1), NULL),
                 TA_ELIMIT, "rooms.add: the key is over 512 bytes (limit max_key_bytes)");
    assert_int_equal(w.hotel.starts, 0);
    assert_int_equal(answer_of(cx, rooms_add(cx, w.rooms, ta_fmt(cx, "%0512d", 0), 1)), 1);
    close_world(&w);
}

/* Keys of other types, and in other places. */

TA_CHARS(short_code, 4);
TA_STRUCT(tag, (int32_t, shelf), (short_code, code));

#define by_number_METHODS                \
    TA_ASK(ta_str, narrow, (int8_t, id)) \
    TA_ASK(ta_str, wide, (int64_t, id))  \
    TA_ASK(ta_str, plus, (uint64_t, id))
TA_INTERFACE(by_number);
#define by_bytes_METHODS TA_ASK(ta_str, raw, (ta_bytes, id))
TA_INTERFACE(by_bytes);
#define by_field_METHODS TA_ASK(ta_str, tagged, (double, weight), (tag, item))
TA_INTERFACE(by_field);

typedef struct {
    int calls;
} box, crate, parcel;
TA_ACTOR(box, by_number, TA_ALSO(by_bytes));
TA_ACTOR(crate, by_field);
TA_ACTOR(parcel, by_bytes, TA_ON_START(parcel_start, (int, size)));

#define DESCRIBE_CALL(handler, ...)                                                          \
    static int handler(box *self, ta_ctx *cx, ta_promise(ta_str) reply, __VA_ARGS__)         \
    {                                                                                        \
        return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s #%d", ta_key(cx), ++self->calls)); \
    }
#define UNUSED __attribute__((unused))
DESCRIBE_CALL(box_narrow, int8_t id UNUSED)
DESCRIBE_CALL(box_wide, int64_t id UNUSED)
DESCRIBE_CALL(box_plus, uint64_t id UNUSED)
DESCRIBE_CALL(box_raw, ta_bytes id UNUSED)
DESCRIBE_CALL(parcel_raw, ta_bytes id UNUSED)
DESCRIBE_CALL(crate_tagged, double weight UNUSED, tag item UNUSED)

static int parcel_start(parcel *self, ta_ctx *cx, int size)
{
    (void)cx;
    self->calls = size;
    return TA_OK;
}

static ta_str text_answer(ta_ctx *cx, ta_future(ta_str) asked)
{
    ta_str text = "";
    assert_ok(ta_wait(cx, asked, &text));
    return text;
}

TEST(integers_and_bytes_are_keys_by_their_text)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
    ta_ref(by_number) boxes = ta_keyed(cx, box, "boxes");
    assert_string_equal(text_answer(cx, by_number_narrow(cx, boxes, -7)), "-7 #1");
    assert_string_equal(text_answer(cx, by_number_wide(cx, boxes, -7)), "-7 #2");
    assert_string_equal(text_answer(cx, by_number_wide(cx, boxes, 0)), "0 #1");
    assert_string_equal(text_answer(cx, by_number_wide(cx, boxes, INT64_MIN)),
                        "-9223372036854775808 #1");
    assert_string_equal(text_answer(cx, by_number_plus(cx, boxes, UINT64_MAX)),
                        "18446744073709551615 #1");
    ta_ref(by_bytes) raw = ta_cast(by_bytes, boxes);
    assert_string_equal(text_answer(cx, by_bytes_raw(cx, raw, unhex("00 ff 00"))), "00ff00 #1");
    assert_string_equal(text_answer(cx, by_bytes_raw(cx, raw, unhex("00 ff 01"))), "00ff01 #1");
    assert_string_equal(text_answer(cx, by_number_wide(cx, ta_bind_key(cx, boxes, "-7"), -7)),
                        "-7 #3");
    assert_ok(ta_close(cx));
}

TEST(the_option_by_names_an_argument_or_its_field)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(by_field) shelves =
        ta_keyed_with(cx, crate, "shelves", &(crate){10}, &(ta_keyed_options){.by = "item.shelf"});
    ta_ref(by_field) codes =
        ta_keyed_with(cx, crate, "codes", NULL, &(ta_keyed_options){.by = "item.code"});
    assert_string_equal(text_answer(cx, by_field_tagged(cx, shelves, 1, (tag){4, {"ab"}})),
                        "4 #11");
    assert_string_equal(text_answer(cx, by_field_tagged(cx, shelves, 2, (tag){4, {"cd"}})),
                        "4 #12");
    assert_string_equal(text_answer(cx, by_field_tagged(cx, codes, 2, (tag){4, {"cd"}})), "cd #1");
    assert_ok(ta_close(cx));
}

#define assert_no_kind(cx, kind, part)                        \
    do {                                                      \
        assert_int_equal((kind).id, 0);                       \
        assert_int_equal(ta_last_error(cx)->code, TA_EINVAL); \
        assert_contains(ta_last_error(cx)->message, part);    \
    } while (0)

TEST(a_kind_that_cannot_work_is_refused_when_it_is_made)
{
    ta_ctx *cx = open_runtime(NULL);
    assert_no_kind(cx, ta_keyed(cx, crate, "crates"), "by_field.tagged has no key: its first");
    assert_no_kind(cx, ta_keyed_with(cx, crate, "crates", NULL, &(ta_keyed_options){.by = "item"}),
                   "its argument \"item\" must be a string");
    assert_no_kind(cx, ta_keyed_with(cx, box, "boxes", NULL, &(ta_keyed_options){.by = "id.x"}),
                   "has no key");
    assert_no_kind(cx, ta_keyed(cx, parcel, "parcels"), "parcel_start cannot have parameters");
    assert_no_kind(cx, ta_keyed(cx, box, ""), "needs a name");
    assert_no_kind(cx, ta_keyed_with(cx, box, "boxes", NULL, &(ta_keyed_options){.loop = 1}),
                   "TA_LOOP");
    assert_no_kind(cx, ta_keyed_self(cx, by_number), "no keyed actor");
    assert_no_kind(cx, ta_bind_key(cx, box_spawn(cx), "1"), "needs a reference from ta_keyed");
    assert_ok(ta_close(cx));
}

TEST(a_name_stands_for_one_kind)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(by_number) boxes = ta_keyed(cx, box, "boxes");
    assert_string_equal(text_answer(cx, by_number_wide(cx, boxes, 1)), "1 #1");
    assert_string_equal(text_answer(cx, by_number_wide(cx, ta_keyed(cx, box, "boxes"), 1)), "1 #2");
    assert_string_equal(text_answer(cx, by_number_wide(cx, ta_keyed(cx, box, "other"), 1)), "1 #1");
    assert_no_kind(cx, ta_keyed(cx, crate, "boxes"), "already been made, with the type box");
    assert_no_kind(cx, ta_keyed_with(cx, box, "boxes", &(box){5}, NULL), "already been made");
    assert_fails(cx, ta_stop(cx, boxes), TA_EINVAL, "not for a keyed reference");
    assert_ok(ta_close(cx));
}

TEST(calls_by_name_find_their_key)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){0});
        ta_ctx *cx = w.cx;
        ta_value value;
        for (int i = 0; i < 10; i++) {
            ta_value arguments[] = {ta_string(ta_fmt(cx, "%d", i)), ta_int(5)};
            assert_ok(
                ta_wait(cx, ta_ask_by_name(cx, w.rooms, "add", ta_array(arguments, 2)), &value));
            assert_int_equal(value.as.integer, 5);
            assert_int_equal(answer_of(cx, rooms_add(cx, w.rooms, ta_fmt(cx, "%d", i), 1)), 6);
        }
        assert_ok(ta_wait(cx, ta_ask_by_name(cx, w.rooms, "rpc.describe", ta_nil()), &value));
        assert_contains(json_of(ta_value, value), "add_slowly");
        close_world(&w);
    }
}

/* One call at a time. */

TEST(an_actor_is_serial_unless_it_is_declared_concurrent)
{
    for (int concurrent = 0; concurrent <= 1; concurrent++) {
        struct world w;
        open_world(&w, (ta_options){0}, (ta_keyed_options){.concurrent = concurrent});
        ta_future(int64_t) first = rooms_add_slowly(w.cx, w.rooms, "a", 100);
        ta_future(int64_t) second = rooms_add_slowly(w.cx, w.rooms, "a", 100);
        assert_int_equal(answer_of(w.cx, rooms_add(w.cx, w.rooms, "b", 1)), 1);
        assert_int_equal(ta_status(w.cx, first), TA_LATER);
        assert_int_equal(answer_of(w.cx, first), 1);
        assert_int_equal(answer_of(w.cx, second), concurrent ? 1 : 2);
        close_world(&w);
    }
}

TEST(two_keys_that_wait_for_each_other_are_told_of_the_deadlock)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){0});
        for (int i = 0; i < 10; i++) {
            ta_future(int64_t) asked =
                rooms_bounce(ta_within(w.cx, 5000), w.rooms, ta_fmt(w.cx, "%d", i), "hub");
            assert_fails(w.cx, ta_wait(w.cx, asked, NULL), TA_EDEADLOCK, "rooms.bounce");
        }
        close_world(&w);
    }
}

/* Unloading. */

TEST(an_actor_is_unloaded_once_no_call_has_come_for_idle_ms)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){0});
        for (int i = 0; i < 1000; i++)
            answer_of(w.cx, rooms_add(w.cx, w.rooms, ta_fmt(w.cx, "%d", i), 5));
        for (int64_t total = 6; total < 10; total++) {
            pass_time(w.cx, 119000);
            assert_int_equal(w.hotel.stops, total == 6 ? 0 : 999);
            assert_int_equal(answer_of(w.cx, rooms_add(w.cx, w.rooms, "1", 1)), total);
        }
        pass_time(w.cx, 130000);
        assert_int_equal(w.hotel.stops, 1000);
        assert_int_equal(answer_of(w.cx, rooms_add(w.cx, w.rooms, "1", 1)), 1);
        close_world(&w);
    }
}

TEST(a_call_a_timer_or_a_subscriber_keeps_an_actor_loaded)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){.idle_ms = 100});
        ta_ctx *cx = w.cx;
        ta_future(int64_t) slow = rooms_add_slowly(cx, w.rooms, "call", 1000);
        assert_ok(rooms_add_later(cx, w.rooms, "timer", 1000));
        ta_stream(int64_t) totals = rooms_follow(cx, w.rooms, "subscriber");
        assert_int_equal(answer_of(cx, ta_next(cx, totals)), 0);
        pass_time(cx, 990);
        assert_int_equal(w.hotel.stops, 0);
        assert_int_equal(answer_of(cx, slow), 1);
        pass_time(cx, 300);
        assert_int_equal(w.hotel.stops, 2);
        answer_of(cx, rooms_add(cx, w.rooms, "subscriber", 3));
        assert_int_equal(answer_of(cx, ta_next(cx, totals)), 3);
        assert_ok(ta_cancel(cx, totals));
        pass_time(cx, 300);
        assert_int_equal(w.hotel.stops, 3);
        close_world(&w);
    }
}

TEST(loaded_actors_do_not_keep_a_program_running)
{
    ta_ctx *cx = open_runtime(NULL);
    struct hotel hotel = {0};
    ta_ref(rooms) all = ta_keyed_with(cx, room, "rooms", &(room){.hotel = &hotel},
                                      &(ta_keyed_options){.idle_ms = UINT32_MAX});
    assert_ok(rooms_count(cx, all, "1", 0, ""));
    ta_future(void) watch = ta_watch(cx, all);
    assert_int_equal(ta_run(cx), 0);
    assert_int_equal(hotel.counted, 1);
    assert_int_equal(hotel.stops, 1);
    assert_ok(ta_wait(cx, watch, NULL));
    assert_ok(ta_close(cx));
}

TEST(calls_behind_a_crash_or_a_stop_go_to_a_new_actor)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){0});
        ta_ctx *cx = w.cx;
        w.hotel.start_ms = 5;
        ta_future(int64_t) before = rooms_add(cx, w.rooms, "1", 10);
        ta_future(void) crashed = rooms_crash(cx, w.rooms, "1");
        ta_future(int64_t) between = rooms_add(cx, w.rooms, "1", 20);
        ta_future(void) stopped = rooms_stop(cx, w.rooms, "1");
        ta_future(int64_t) after = rooms_add(cx, w.rooms, "1", 30);
        assert_int_equal(answer_of(cx, before), 10);
        assert_fails(cx, ta_wait(cx, crashed, NULL), TA_EFAILED, "it was told to");
        assert_int_equal(answer_of(cx, between), 20);
        assert_ok(ta_wait(cx, stopped, NULL));
        assert_int_equal(answer_of(cx, after), 30);
        assert_int_equal(w.hotel.starts, 3);

        assert_ok(ta_wait(cx, rooms_stop(cx, w.rooms, "1"), NULL));
        pass_time(cx, 1);
        assert_int_equal(w.hotel.starts, 3);
        assert_int_equal(w.hotel.stops, 3);
        close_world(&w);
    }
}

TEST(an_actor_that_cannot_start_fails_its_calls_and_is_tried_again)
{
    for (uint32_t start_ms = 0; start_ms <= 5; start_ms += 5) {
        struct world w;
        open_world(&w, (ta_options){0}, (ta_keyed_options){0});
        w.hotel.start_ms = start_ms;
        for (int attempt = 1; attempt <= 2; attempt++) {
            ta_future(int64_t) asked[] = {rooms_add(w.cx, w.rooms, "haunted", 1),
                                          rooms_add(w.cx, w.rooms, "haunted", 1)};
            assert_ok(rooms_pause(w.cx, w.rooms, "haunted", 1));
            for (size_t i = 0; i < COUNT(asked); i++) {
                assert_fails(w.cx, ta_wait(w.cx, asked[i], NULL), TA_EFAILED, "nobody may enter");
                assert_string_equal(ta_last_error(w.cx)->name, "room.haunted");
            }
            assert_int_equal(w.hotel.starts, attempt);
            assert_int_equal(ta_undelivered(w.cx), attempt);
        }
        close_world(&w);
    }
}

#define echoing_METHODS      \
    TA_TELL(note, (int, id)) \
    TA_ASK(void, stall, (int, id))
TA_INTERFACE(echoing);

typedef struct {
    int *notes;
} phoenix;
TA_ACTOR(phoenix, echoing, TA_ON_STOP(phoenix_burn));

static void phoenix_burn(phoenix *self, ta_ctx *cx)
{
    if (*self->notes == 1)
        assert_ok(echoing_note(cx, ta_keyed_self(cx, echoing), 1));
}

static int phoenix_note(phoenix *self, ta_ctx *cx, int id)
{
    (void)cx, (void)id;
    ++*self->notes;
    return TA_OK;
}

TA_STEP(collapse, phoenix, void)
{
    (void)self;
    return ta_crash(cx, "phoenix.broken", "while a call was deferred");
}

static int phoenix_stall(phoenix *self, ta_ctx *cx, ta_promise(void) reply, int id)
{
    (void)reply, (void)id;
    ta_then(self, cx, ta_after(cx, 1), collapse);
    return ta_defer(cx, ta_after(cx, 100));
}

TEST(a_call_that_comes_during_the_stop_function_is_not_lost)
{
    ta_sim *sim = ta_sim_open(NULL);
    ta_ctx *cx = ta_sim_host(sim, "nest", &(ta_options){.log = ignore_log});
    int notes = 0;
    ta_ref(echoing) birds =
        ta_keyed_with(cx, phoenix, "birds", &(phoenix){&notes}, &(ta_keyed_options){.idle_ms = 10});
    assert_ok(echoing_note(cx, birds, 1));
    pass_time(cx, 100);
    assert_int_equal(notes, 2);

    ta_future(void) stalled = echoing_stall(cx, birds, 1);
    assert_ok(echoing_note(cx, birds, 1));
    assert_fails(cx, ta_wait(cx, stalled, NULL), TA_EFAILED, "while a call was deferred");
    pass_time(cx, 1);
    assert_int_equal(notes, 3);
    assert_ok(ta_close(cx));
    assert_ok(ta_sim_close(sim));
}

/* Bound references. */

TEST(a_bound_reference_reaches_only_its_key_and_outlasts_the_actor)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){.idle_ms = 100});
        ta_ctx *cx = w.cx;
        ta_ref(rooms) ada = ta_bind_key(cx, w.rooms, "ada");
        assert_ok(ta_retain(cx, ada));
        assert_fails(cx, ta_wait(cx, rooms_add(cx, ada, "adam", 1), NULL), TA_EDENIED,
                     "rooms.add: the reference is bound to another key than \"adam\"");
        assert_int_equal(w.hotel.starts, 0);
        assert_int_equal(answer_of(cx, rooms_add(cx, ada, "ada", 1)), 1);
        assert_int_equal(answer_of(cx, rooms_add(cx, w.rooms, "ada", 1)), 2);
        pass_time(cx, 1000);
        assert_int_equal(answer_of(cx, rooms_add(cx, ada, "ada", 1)), 1);
        assert_no_kind(cx, ta_bind_key(cx, ada, "bob"), "needs a reference from ta_keyed");
        assert_no_kind(cx, ta_bind_key(cx, w.rooms, ""), "ta_bind_key: the key is empty");
        assert_fails(cx, ta_listen(cx, "tcp://hotel:1", ada), TA_EINVAL, "ta_bind_key");
        close_world(&w);
    }
}

TEST(a_bound_reference_lasts_for_its_turn_or_its_awaiting_handler)
{
    struct world w;
    open_world(&w, (ta_options){.threads = 2}, (ta_keyed_options){0});
    ta_ctx *cx = w.cx;
    ta_ref(rooms) ada = ta_bind_key(cx, w.rooms, "ada");
    assert_int_equal(answer_of(cx, rooms_add(cx, ada, "ada", 1)), 1);
    assert_fails(cx, rooms_pause(cx, ada, "ada", 1), TA_ESTALE, "ta_retain");
    size_t blocks = 0;
    for (int64_t i = 0; i < 200; i++) {
        assert_int_equal(answer_of(cx, rooms_add_to(cx, w.rooms, "bob", "ada", 10)), 2 + i);
        blocks = i == 10 ? memory.live_blocks : blocks;
    }
    assert_true(memory.live_blocks < blocks + 20);
    close_world(&w);
}

/* Real threads, and memory that runs out. */

TEST(threads_that_call_and_unload_the_same_keys_never_make_two_actors)
{
    ta_ctx *cx =
        open_runtime(&(ta_options){.threads = 3, .limits.max_loaded_bytes = 3 * (size_t)8192});
    struct hotel hotel = {0};
    ta_ref(rooms) all = ta_keyed_with(cx, room, "rooms", &(room){.hotel = &hotel},
                                      &(ta_keyed_options){.idle_ms = 1, .concurrent = true});
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        ta_future(int64_t) asked[4];
        for (size_t i = 0; i < COUNT(asked); i++)
            asked[i] = rooms_add_to(cx, all, ta_fmt(cx, "%d", (int)(next_random(&seed) % 64)),
                                    ta_fmt(cx, "%d", (int)(next_random(&seed) % 64)), 0);
        for (size_t i = 0; i < COUNT(asked); i++) {
            int status = ta_wait(cx, asked[i], NULL);
            assert_true(status == TA_OK || strstr(ta_last_error(cx)->message, "max_loaded_bytes"));
        }
    }
    assert_ok(ta_close(cx));
    assert_true(hotel.starts > 200);
    assert_int_equal(hotel.stops, hotel.starts);
    assert_int_equal(hotel.twins, 0);
}

static void converse(ta_ctx *cx, ta_ref(rooms) all)
{
    ta_wait(cx, rooms_add_to(ta_within(cx, 1000), all, "1", "2", 1), NULL);
    ta_future(void) crashed = rooms_crash(ta_within(cx, 1000), all, "1");
    ta_wait(cx, rooms_remember(ta_within(cx, 1000), all, "1", "a line"), NULL);
    ta_wait(cx, crashed, NULL);
    ta_wait(cx, ta_after(cx, 100), NULL);
}

TEST(each_allocation_can_fail_without_a_leak_or_a_second_actor)
{
    for (size_t failing = 1, made = 1; failing <= made; failing++) {
        struct hotel hotel = {0};
        ta_sim *sim = ta_sim_open(NULL);
        ta_ctx *cx = ta_sim_host(sim, "hotel", &(ta_options){.threads = 2, .log = ignore_log});
        size_t before = memory.allocations;
        memory.fail_at = before + failing;
        ta_ref(rooms) all = ta_keyed_with(cx, room, "rooms", &(room){.hotel = &hotel},
                                          &(ta_keyed_options){.idle_ms = 10});
        converse(cx, all);
        made = memory.allocations - before > made ? memory.allocations - before : made;
        memory.fail_at = 0;
        if (all.id)
            assert_int_equal(answer_of(cx, rooms_add(cx, all, "1", 0)), 0);
        ta_close(cx);
        assert_ok(ta_sim_close(sim));
        assert_int_equal(hotel.twins, 0);
        assert_true(all_is_freed());
    }
}
