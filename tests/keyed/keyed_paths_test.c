/*
 * Other ways to a keyed actor: with a stream as an argument, through a relay, and from an attached
 * thread.
 */
#include "keyed/rooms.h"

#include <pthread.h>

#define tills_METHODS                                                   \
    TA_ASK(int64_t, total, (ta_str, id), (ta_stream(int64_t), numbers)) \
    TA_TELL(rest, (ta_str, id), (uint32_t, ms))
TA_INTERFACE(tills);

typedef struct {
    int64_t sum;
} till;

TA_ACTOR(till, tills, TA_ASYNC(total), TA_ASYNC(rest));

static int till_total(till *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id,
                      ta_stream(int64_t) numbers)
{
    (void)id;
    int64_t number;
    int status;
    while ((status = ta_await(cx, ta_next(cx, numbers), &number)) == TA_OK)
        self->sum += number;
    return status == TA_END ? ta_reply(cx, int64_t, reply, self->sum) : status;
}

static int till_rest(till *self, ta_ctx *cx, ta_str id, uint32_t ms)
{
    (void)self, (void)id;
    return ta_await(cx, ta_after(cx, ms), NULL);
}

static ta_future(int64_t) add_up_to_ten(ta_ctx *cx, ta_ref(tills) to, const char *key)
{
    ta_sink(int64_t) out;
    ta_stream(int64_t) numbers = ta_stream_open(cx, int64_t, &out);
    for (int64_t n = 1; n <= 10; n++)
        assert_ok(ta_push(cx, int64_t, out, n));
    assert_ok(ta_end(cx, out));
    return tills_total(cx, to, key, numbers);
}

TEST(a_stream_argument_survives_a_wait_for_its_key)
{
    for_1_and_3(threads)
    {
        ta_sim *sim = ta_sim_open(NULL);
        ta_options options = {.threads = threads, .limits.max_mailbox_bytes = 256};
        ta_ctx *server = ta_sim_host(sim, "shop", &options);
        ta_ref(tills) all = ta_keyed(server, till, "tills");
        assert_ok(ta_listen(server, "tcp://shop:1", all));
        ta_ctx *cx = ta_sim_host(sim, "guest", NULL);
        ta_ref(tills) to = tills_connect(cx, "tcp://shop:1");
        for (int key = 0; key < 6; key++) {
            char id[2] = {(char)('a' + key)};
            assert_ok(tills_rest(cx, to, id, 100));
            ta_future(int64_t) asked[20];
            for (size_t i = 0; i < COUNT(asked); i++)
                asked[i] = add_up_to_ten(cx, to, id);
            for (size_t i = 0; i < COUNT(asked); i++)
                assert_int_equal(answer_of(cx, asked[i]), 55 * (i + 1));
            assert_int_equal(answer_of(server, add_up_to_ten(server, all, id)), 55 * 21);
        }
        assert_int_equal(ta_wait(cx, add_up_to_ten(cx, to, ""), NULL), TA_EINVAL);
        assert_int_equal(ta_wait(server, add_up_to_ten(server, all, ""), NULL), TA_EINVAL);
        ta_close(cx);
        assert_ok(ta_close(server));
        assert_ok(ta_sim_close(sim));
    }
}

TEST(a_bound_reference_stays_bound_behind_a_relay)
{
    for_1_and_3(threads)
    {
        struct world w;
        open_world(&w, (ta_options){.threads = threads}, (ta_keyed_options){0});
        assert_ok(ta_listen(w.cx, "tcp://hotel:1", w.rooms));
        ta_ctx *relay = ta_sim_host(w.sim, "relay", &(ta_options){.log = ignore_log});
        assert_ok(ta_listen(relay, "tcp://relay:1", rooms_connect(relay, "tcp://hotel:1")));
        ta_ctx *cx = ta_sim_host(w.sim, "guest", NULL);
        ta_ref(rooms) own;
        assert_ok(ta_wait(cx, rooms_enter(cx, rooms_connect(cx, "tcp://relay:1"), "ada"), &own));
        assert_ok(ta_retain(cx, own));
        assert_int_equal(answer_of(cx, rooms_add(cx, own, "ada", 2)), 2);
        assert_int_equal(ta_wait(cx, rooms_add(cx, own, "bob", 1), NULL), TA_EDENIED);
        ta_close(cx);
        ta_close(relay);
        close_world(&w);
    }
}

struct errand {
    ta_ctx *runtime;
    ta_ref(rooms) all;
    ta_ref(rooms) bound; /* retained by the thread */
    int64_t total;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    ta_ctx *cx = ta_attach(errand->runtime);
    errand->bound = ta_bind_key(cx, errand->all, "ada");
    ta_retain(cx, errand->bound);
    ta_wait(cx, rooms_add(cx, errand->bound, "ada", 1), &errand->total);
    ta_close(cx);
    return NULL;
}

TEST(a_reference_that_an_attached_thread_has_bound_outlasts_the_thread)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
    struct hotel hotel = {0};
    struct errand errand = {.runtime = cx,
                            .all = ta_keyed_with(cx, room, "rooms", &(room){.hotel = &hotel},
                                                 &(ta_keyed_options){.loop = TA_LOOP(1)})};
    for (int64_t round = 0; round < 3; round++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, run_errand, &errand), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_int_equal(errand.total, 2 * round + 1);
        assert_int_equal(answer_of(cx, rooms_add(cx, errand.bound, "ada", 1)), 2 * round + 2);
        assert_ok(ta_release(cx, errand.bound));
        assert_int_equal(answer_of(cx, rooms_add(cx, errand.all, "ada", 0)), 2 * round + 2);
    }
    assert_ok(ta_close(cx));
}
