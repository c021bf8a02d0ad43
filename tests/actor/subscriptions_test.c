/*
 * What a drain does to subscriptions that have been passed on.
 */
#include "distance.h"

#define desk_METHODS                    \
    TA_STREAM(int64_t, passed_on)       \
    TA_STREAM(int64_t, passed_on_twice) \
    TA_STREAM(int64_t, passed_on_late)
TA_INTERFACE(desk);

typedef struct {
    ta_ref(lab) source;
} middleman;
TA_ACTOR(middleman, desk);

static int middleman_passed_on(middleman *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    return ta_forward(cx, out, lab_news(cx, self->source));
}

static int middleman_passed_on_twice(middleman *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    (void)self;
    return ta_forward(cx, out, desk_passed_on(cx, ta_self(cx, desk)));
}

TA_STEP_OK(pass_on, middleman, void, (ta_sink(int64_t), out))
{
    return middleman_passed_on(self, cx, out);
}

static int middleman_passed_on_late(middleman *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    return ta_then(self, cx, ta_closing(cx), pass_on, out);
}

TEST(a_drain_ends_a_forwarded_subscription_as_it_does_a_direct_one)
{
    for (uint32_t threads = 1; threads <= 3; threads++) {
        lab_notes notes = {.when_slow = TA_SLOW_FAILS};
        ta_sim *sim = ta_sim_open(NULL);
        ta_ctx *server = ta_sim_host(sim, "server", &(ta_options){.threads = threads});
        ta_ctx *cx = ta_sim_host(sim, "client", &(ta_options){.log = ignore_log});
        ta_ref(lab) source =
            open_lab(server, &notes, &(ta_spawn_options){.loop = TA_LOOP(threads - 1)});
        ta_ref(desk) front = ta_spawn_with(server, middleman, &(middleman){source},
                                           &(ta_spawn_options){.loop = TA_LOOP(threads / 2)});
        assert_ok(ta_listen_with(server, "tcp://server:1", front,
                                 &(ta_listen_options){.loop = TA_LOOP(0)}));
        ta_ref(desk) far = desk_connect(cx, "tcp://server:1");
        ta_stream(int64_t) heard[] = {desk_passed_on(cx, far), desk_passed_on_twice(cx, far),
                                      desk_passed_on_late(cx, far)};
        assert_done(cx, ta_after(cx, 100));
        assert_int_equal(number_of(server, lab_announce(server, source, 7, 7)), 7);

        uint64_t began = ta_now(cx);
        assert_ok(ta_close(server));
        assert_true(ta_now(cx) - began < 1000000000);
        assert_int_equal(number_of(cx, ta_next(cx, heard[0])), 7);
        assert_int_equal(number_of(cx, ta_next(cx, heard[1])), 7);
        for (size_t i = 0; i < COUNT(heard); i++)
            assert_fails(cx, ta_wait(cx, ta_next(cx, heard[i]), NULL), TA_ELOST,
                         "the server is closing");
        ta_close(cx);
        assert_ok(ta_sim_close(sim));
    }
}
