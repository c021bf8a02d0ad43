/*
 * Calls from one loop through a connection that another loop has made.
 */
#include "distance.h"

struct setting {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *cx;
    lab_notes notes;
    ta_event_kind last_event;
    ta_ref(lab) far;
    ta_ref(lab) caller; /* on the other loop */
};

static void note_event(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    ((struct setting *)user)->last_event = event->kind;
}

static ta_ctx *begin(struct setting *setting)
{
    setting->sim = ta_sim_open(&(ta_sim_options){.delay_us = 20000});
    setting->server = ta_sim_host(setting->sim, "server", &(ta_options){.log = ignore_log});
    ta_ctx *cx = setting->cx =
        ta_sim_host(setting->sim, "client", &(ta_options){.threads = 2, .log = ignore_log});
    setting->far = ta_connect_with(cx, lab, "tcp://server:1",
                                   &(ta_connect_options){.on_event = note_event, .user = setting});
    setting->caller = open_lab(cx, &setting->notes, &(ta_spawn_options){.loop = TA_LOOP(1)});
    return cx;
}

static void end(struct setting *setting)
{
    ta_close(setting->cx);
    ta_close(setting->server);
    assert_ok(ta_sim_close(setting->sim));
}

static void ask_one_by_one(struct setting *setting, ta_future(int64_t) *asked, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        asked[i] = lab_twice_by(setting->cx, setting->caller, setting->far, i);
        assert_done(setting->cx, ta_after(setting->cx, 1));
    }
}

static void interrupt(struct setting *setting)
{
    assert_ok(ta_sim_partition(setting->sim, "client", "server", true));
    ta_watch(setting->cx, setting->far);
    while (setting->last_event != TA_EVENT_INTERRUPTED)
        assert_done(setting->cx, ta_after(setting->cx, 10));
    assert_ok(ta_sim_partition(setting->sim, "client", "server", false));
}

TEST(asks_from_another_loop_wait_while_it_connects_or_resumes)
{
    struct setting setting = {0};
    ta_ctx *cx = begin(&setting);
    assert_ok(ta_listen(setting.server, "tcp://server:1",
                        open_lab(setting.server, &setting.notes, NULL)));
    for (int round = 0; round < 2; round++) {
        if (round > 0)
            interrupt(&setting);
        ta_future(int64_t) asked[100];
        ask_one_by_one(&setting, asked, COUNT(asked));
        for (size_t i = 0; i < COUNT(asked); i++)
            assert_int_equal(number_of(cx, asked[i]), 2 * i);
    }
    assert_int_equal(setting.last_event, TA_EVENT_RESUMED);
    end(&setting);
}

TEST(asks_from_another_loop_all_fail_when_the_wait_for_a_connection_is_over)
{
    struct setting setting = {0};
    ta_ctx *cx = begin(&setting);
    uint64_t began = ta_now(cx);
    ta_future(int64_t) asked[1000];
    ask_one_by_one(&setting, asked, COUNT(asked));
    for (size_t i = 0; i < COUNT(asked); i++)
        assert_fails(cx, ta_wait(cx, asked[i], NULL), TA_EFAILED, "cannot reach");
    assert_int_equal((ta_now(cx) - began) / 1000000000, 10);
    end(&setting);
}

TEST(what_waits_for_another_loops_connection_is_bounded)
{
    struct setting setting = {0};
    ta_ctx *cx = begin(&setting);
    ta_future(int64_t) last = {0};
    for (int batch = 0; batch < 100 && ta_status(cx, last) != TA_EFAILED; batch++) {
        for (int i = 0; i < 1000; i++)
            last = lab_twice_by(cx, setting.caller, setting.far, i);
        assert_done(cx, ta_after(cx, 1));
    }
    assert_fails(cx, ta_wait(cx, last, NULL), TA_EFAILED, "target_credit_bytes");
    end(&setting);
}
