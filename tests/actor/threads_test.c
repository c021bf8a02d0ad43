/*
 * Loops on threads: placing, groups, attaching and embedding.
 */
#include "distance.h"

#include <poll.h>
#include <pthread.h>

enum { THREADS = 3, NOTES = 20000 };

static ta_ctx *open_threads(void)
{
    return open_runtime(
        &(ta_options){.threads = THREADS,
                      .hog_ms = 60000,
                      .limits = {.max_mailbox_bytes = 4096, .target_credit_bytes = 4096}});
}

static unsigned loop_bit(ta_ctx *cx, ta_ref(lab) actor)
{
    uint32_t loop;
    assert_ok(ta_wait(cx, lab_where(cx, actor), &loop));
    return 1U << loop;
}

TEST(actors_are_placed_by_choice_or_in_turn)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_threads();
    unsigned seen = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        ta_ref(lab) placed = open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(i)});
        assert_int_equal(loop_bit(cx, placed), 1U << i);
        assert_int_equal(loop_bit(cx, lab_of(cx, lab_login(cx, placed))), 1U << i);
        seen |= loop_bit(cx, open_lab(cx, &notes, NULL));
    }
    assert_int_equal(seen, 7);
    assert_int_equal(open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(THREADS)}).id, 0);
    assert_contains(ta_last_error(cx)->message, "option threads");
    assert_ok(ta_close(cx));
    assert_int_equal(notes.stops, 3 * THREADS);
}

TEST(a_group_shares_calls_and_connections)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_threads();
    ta_ref(lab) group = open_lab(cx, &notes, &(ta_spawn_options){.group = THREADS});
    assert_ok(ta_listen(cx, "tcp://127.0.0.1:0", group));
    unsigned near = 0;
    unsigned far = 0;
    for (int i = 0; i < THREADS; i++) {
        ta_ref(lab) connection = lab_connect(cx, ta_listener_url(cx, 0));
        unsigned first = loop_bit(cx, connection);
        assert_int_equal(loop_bit(cx, connection), first);
        far |= first;
    }
    for (int i = 0; i < THREADS; i++)
        near |= loop_bit(cx, group);
    assert_int_equal(near, 7);
    assert_int_equal(far, 7);
    assert_ok(ta_stop(cx, group));
    assert_done(cx, ta_watch(cx, group));
    assert_int_equal(notes.stops, THREADS);
    ta_close(cx);
}

struct visitor {
    pthread_t thread;
    ta_ctx *home;
    ta_ref(lab) lab;
    int64_t noted;
    int closed;
};

static void *visit(void *argument)
{
    struct visitor *self = argument;
    ta_ctx *cx = ta_attach(self->home);
    for (int64_t n = 1; n <= NOTES; n++)
        while (lab_note(cx, self->lab, n) == TA_EFULL)
            ta_wait(cx, ta_ready(cx, self->lab), NULL);
    do
        ta_wait(cx, ta_ready(cx, self->lab), NULL);
    while (ta_wait(cx, lab_noted(cx, self->lab), &self->noted) == TA_EFULL);
    self->closed = ta_close(cx);
    return NULL;
}

TEST(plain_threads_attach_and_call)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_threads();
    for (int round = 0; round < 3; round++) {
        struct visitor visitors[4];
        for (size_t i = 0; i < COUNT(visitors); i++) {
            visitors[i] = (struct visitor){
                .home = cx,
                .lab = open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(1 + i % 2)})};
            assert_ok(pthread_create(&visitors[i].thread, NULL, visit, &visitors[i]));
        }
        for (size_t i = 0; i < COUNT(visitors); i++) {
            assert_ok(pthread_join(visitors[i].thread, NULL));
            assert_int_equal(visitors[i].noted, NOTES);
            assert_ok(visitors[i].closed);
        }
    }
    assert_int_equal(notes.out_of_order, 0);
    assert_ok(ta_close(cx));
}

TEST(closing_finishes_what_other_loops_were_told)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_threads();
    ta_ref(lab) far = open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(2)});
    assert_ok(lab_note(cx, far, 5));
    assert_ok(ta_close(cx));
    assert_int_equal(notes.out_of_order, 1);
}

TEST(waiting_for_what_no_loop_can_bring_is_an_error)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_threads();
    ta_ref(lab) far = open_lab(cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(1)});
    assert_int_equal(ta_wait(cx, ta_watch(cx, far), NULL), TA_EDEADLOCK);
    assert_int_equal(ta_run(cx), 0);
    assert_ok(ta_close(cx));
}

TEST_EVERYWHERE(it_runs_inside_another_loop)
{
    struct pollfd watched = {.fd = ta_fd(cx), .events = POLLIN};
    ta_future(int64_t) answer = lab_total(cx, scene->lab, lab_count(cx, scene->lab, 3000, false));
    ta_future(void) timer = ta_after(cx, 20);
    while (ta_status(cx, answer) == TA_LATER || ta_status(cx, timer) == TA_LATER) {
        int timeout = ta_timeout(cx);
        int ready = poll(&watched, 1, timeout < 0 ? 20000 : timeout);
        assert_true(ready == 1 || timeout >= 0);
        assert_ok(ta_poll(cx, 0));
    }
    assert_int_equal(number_of(cx, answer), 3000 * 3001 / 2);
}

TA_TASK(fill_the_stack, int64_t, (uint8_t, byte))
{
    volatile uint8_t room[1 << 20];
    for (size_t i = 0; i < sizeof room; i += 1024)
        room[i] = byte;
    *result = room[0] + room[sizeof room - 1024];
    return TA_OK;
}

TEST(our_threads_have_a_large_stack_with_any_c_library)
{
    ta_ctx *cx = open_runtime(NULL);
    assert_int_equal(number_of(cx, ta_offload(cx, fill_the_stack, 21)), 42);
    assert_ok(ta_close(cx));
}
