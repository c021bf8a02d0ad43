/*
 * What the end of a runtime, or of a connection, does about work that is under way.
 */
#include "distance.h"

#include <pthread.h>
#include <unistd.h>

static atomic_int begun, ended, may_end;

TA_TASK(dawdle, void, (bool, heeds_cancel))
{
    begun++;
    while (heeds_cancel ? !ta_task_canceled(task) : !may_end)
        usleep(1000);
    usleep(20000);
    ended++;
    return TA_OK;
}

#define errand_METHODS                      \
    TA_ASK(void, run, (bool, heeds_cancel)) \
    TA_ASK(void, wait)
TA_INTERFACE(errand);

typedef struct {
    ta_promise(void) waiting;
} runner;
TA_ACTOR(runner, errand);

TA_STEP(ignored, runner, void)
{
    return TA_OK;
}

static int runner_run(runner *self, ta_ctx *cx, ta_promise(void) reply, bool heeds_cancel)
{
    ta_then(self, cx, ta_offload(ta_detached(cx), dawdle, heeds_cancel), ignored);
    return ta_done(cx, reply);
}

TA_STEP_OK(closing, runner, void)
{
    return ta_fail(cx, self->waiting, "errand.closing", "come back later");
}

static int runner_wait(runner *self, ta_ctx *cx, ta_promise(void) reply)
{
    self->waiting = reply;
    begun++;
    return ta_then(self, cx, ta_closing(cx), closing);
}

static ta_ref(errand) on_last_loop(ta_ctx *cx, uint32_t threads)
{
    begun = ended = may_end = 0;
    return ta_spawn_with(cx, runner, NULL, &(ta_spawn_options){.loop = TA_LOOP(threads - 1)});
}

TEST(closing_cancels_tasks_and_waits_for_them)
{
    for (uint32_t threads = 1; threads <= 2; threads++) {
        ta_ctx *cx = open_runtime(&(ta_options){.threads = threads, .drain_ms = 60000});
        assert_done(cx, errand_run(cx, on_last_loop(cx, threads), true));
        ta_offload(cx, dawdle, true);
        poll_until(cx, begun == 2);
        assert_ok(ta_close(cx));
        assert_int_equal(ended, 2);
    }
}

TEST(a_task_that_outlasts_the_drain_is_reported)
{
    for (uint32_t threads = 1; threads <= 2; threads++) {
        ta_ctx *cx = open_runtime(&(ta_options){.threads = threads, .drain_ms = 50});
        assert_done(cx, errand_run(cx, on_last_loop(cx, threads), false));
        poll_until(cx, begun == 1);
        assert_int_equal(ta_close(cx), TA_EDEADLINE);
        assert_contains(logged, "tasks that are still running at closing (option drain_ms): 1");
        may_end = true;
        while (!all_is_freed())
            usleep(1000);
    }
}

TEST(an_overdue_task_is_reported_by_its_own_thread_and_only_while_it_runs)
{
    ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 50, .pool_threads = 1});
    begun = ended = may_end = 0;
    ta_ctx *guest = ta_attach(cx);
    ta_offload(guest, dawdle, false);
    poll_until(guest, begun == 1);
    assert_int_equal(ta_close(guest), TA_EDEADLINE);
    assert_ok(ta_close(ta_attach(cx)));

    /* The pool has one thread, so a later task has ended only after that one. */
    may_end = true;
    assert_done(cx, ta_offload(cx, dawdle, false));
    assert_ok(ta_close(cx));
}

TEST(an_actor_hears_of_the_drain_in_time_to_answer)
{
    for (uint32_t threads = 1; threads <= 2; threads++) {
        ta_ctx *server = open_runtime(&(ta_options){.threads = threads, .drain_ms = 600000});
        ta_ctx *cx = open_runtime(NULL);
        assert_ok(ta_listen(server, "tcp://127.0.0.1:0", on_last_loop(server, threads)));
        const char *url = ta_fmt(cx, "%s?dialect=plain", ta_listener_url(server, 0));
        ta_future(void) waited = errand_wait(cx, errand_connect(cx, url));
        poll_until(server, ta_poll(cx, 0) == TA_OK && begun == 1);
        assert_ok(ta_close(server));
        assert_fails(cx, ta_wait(cx, waited, NULL), TA_EFAILED, "come back later");
        assert_ok(ta_close(cx));
    }
}

TA_STEP_OK(dawdled, runner, void)
{
    usleep(100000);
    return TA_OK;
}

static void note_event(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    *(unsigned *)user |= 1U << event->kind;
}

TEST(a_disconnect_that_runs_out_of_time_still_says_goodbye)
{
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.delay_us = 1000});
    ta_ctx *server = ta_sim_host(sim, "server", &(ta_options){.log = ignore_log});
    ta_ctx *cx = ta_sim_host(sim, "client", &(ta_options){.log = ignore_log});
    lab_notes notes = {0};
    unsigned events = 0;
    assert_ok(ta_listen_with(server, "tcp://server:1", open_lab(server, &notes, NULL),
                             &(ta_listen_options){.on_event = note_event, .user = &events}));
    ta_ref(lab) far = lab_connect(cx, "tcp://server:1");
    ta_stream(int64_t) news = lab_news(cx, far);
    assert_int_equal(number_of(cx, lab_twice(cx, far, 1)), 2);

    assert_ok(ta_disconnect(cx, far));
    assert_done(cx, ta_after(cx, 5500));
    assert_true(events & 1U << TA_EVENT_DISCONNECTED);
    assert_false(events & 1U << TA_EVENT_INTERRUPTED);
    assert_fails(cx, ta_wait(cx, ta_next(cx, news), NULL), TA_ELOST, "drain_ms");
    ta_close(cx);
    ta_close(server);
    assert_ok(ta_sim_close(sim));
}

TEST(a_server_whose_drain_has_overrun_still_says_goodbye)
{
    ta_ctx *server = open_runtime(&(ta_options){.drain_ms = 50});
    ta_ctx *cx = open_runtime(NULL);
    unsigned events = 0;
    lab_notes notes = {0};
    assert_ok(ta_listen(server, "tcp://127.0.0.1:0", open_lab(server, &notes, NULL)));
    lab_hang(cx, ta_connect_with(cx, lab, ta_listener_url(server, 0),
                                 &(ta_connect_options){.on_event = note_event, .user = &events}));
    poll_until(server, ta_poll(cx, 0) == TA_OK && notes.hanging == 1);
    ta_then(NULL, server, ta_closing(server), dawdled);
    ta_close(server);
    poll_until(cx, events != 1U << TA_EVENT_CONNECTED);
    assert_int_equal(events, 1U << TA_EVENT_CONNECTED | 1U << TA_EVENT_DISCONNECTED);
    ta_close(cx);
}

static void *close_runtime(void *cx)
{
    ta_close(cx);
    return NULL;
}

TEST(a_reader_that_is_away_while_the_server_closes_gets_all_that_was_sent)
{
    enum { ITEMS = 12000 };
    static const char *const routes[] = {"tcp://127.0.0.1:0", "http://127.0.0.1:0/"};
    for (size_t i = 0; i < COUNT(routes); i++) {
        lab_notes notes = {0};
        ta_ctx *server = ta_open(&(ta_options){.log = ignore_log, .drain_ms = 20000});
        ta_ctx *cx = ta_open(&(ta_options){.log = ignore_log});
        ta_ref(lab) far =
            lab_connect(cx, listen_at(server, routes[i], open_lab(server, &notes, NULL), NULL));
        ta_future(int64_t) greeted = lab_twice(cx, far, 1);
        poll_until(cx, ta_poll(server, 0) == TA_OK && ta_status(cx, greeted) == TA_OK);
        ta_stream(int64_t) items = lab_count(cx, far, ITEMS, false);
        ta_poll(cx, 0);
        poll_until(server, notes.pushed == ITEMS);

        pthread_t closer;
        assert_ok(pthread_create(&closer, NULL, close_runtime, server));
        usleep(1600000);
        for (int64_t n = 1; n <= ITEMS; n++)
            assert_int_equal(number_of(cx, ta_next(cx, items)), n);
        assert_int_equal(ta_wait(cx, ta_next(cx, items), NULL), TA_END);
        ta_close(cx);
        assert_ok(pthread_join(closer, NULL));
    }
}
