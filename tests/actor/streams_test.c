/*
 * Streams and topics.
 */
#include "distance.h"

enum { MANY = 5000 };

/* Reads `step`, 2 * `step` and so on to the end, and gives how many came. */
static int64_t read_all(ta_ctx *cx, ta_stream(int64_t) stream, int64_t step, int outcome)
{
    int64_t count = 0;
    int64_t item;
    int status;
    while ((status = ta_wait(cx, ta_next(cx, stream), &item)) == TA_OK)
        assert_int_equal(item, ++count * step);
    if (status != outcome)
        fail_msg("%d: %s", status, ta_last_error(cx)->message);
    return count;
}

TEST_EVERYWHERE(a_stream_brings_all_in_order_and_then_its_end)
{
    ta_stream(int64_t) numbers = lab_count(cx, scene->lab, MANY, false);
    assert_int_equal(read_all(cx, numbers, 1, TA_END), MANY);
    assert_int_equal(ta_wait(cx, ta_next(cx, numbers), NULL), TA_ESTALE);
    assert_int_equal(read_all(cx, lab_count(cx, scene->lab, 0, false), 1, TA_END), 0);
}

TEST_EVERYWHERE(an_error_comes_after_the_items)
{
    assert_int_equal(read_all(cx, lab_count(cx, scene->lab, MANY, true), 1, TA_EFAILED), MANY);
    assert_string_equal(ta_last_error(cx)->name, "lab.spilled");
}

TEST_EVERYWHERE(an_unread_stream_waits_stalls_nobody_and_can_be_canceled)
{
    ta_stream(int64_t) numbers = lab_count(cx, scene->lab, INT64_MAX, false);
    for (int i = 0; i < 50; i++)
        assert_int_equal(number_of(cx, lab_twice(cx, scene->lab, i)), 2 * i);
    assert_in_range(scene->notes.pushed, 1, 2000);
    assert_ok(ta_cancel(cx, numbers));
    poll_until(cx, scene->notes.abandoned == 1);
}

TEST_EVERYWHERE(a_deadline_bounds_a_whole_stream)
{
    read_all(cx, lab_count(ta_within(cx, 30), scene->lab, INT64_MAX, false), 1, TA_EDEADLINE);
    poll_until(cx, scene->notes.abandoned == 1 || scene->notes.pushed == 0);
}

TEST_EVERYWHERE(a_stream_fails_when_its_actor_stops)
{
    ta_stream(int64_t) numbers = lab_count(cx, scene->lab, INT64_MAX, false);
    assert_done(cx, lab_quit(cx, scene->lab));
    assert_true(read_all(cx, numbers, 1, TA_ENOACTOR) > 0);
}

typedef struct {
    int64_t last;
    int outcome;
    int64_t refuses;
} reader;

TA_STEP(take, reader, int64_t)
{
    if (error)
        self->outcome = error->code;
    else
        assert_int_equal(value, ++self->last);
    return !error && value == self->refuses ? ta_raise(cx, "reader.enough", "enough") : TA_OK;
}

TEST_EVERYWHERE(a_step_reads_each_item)
{
    reader self = {0};
    assert_int_equal(ta_each(&self, cx, lab_count(cx, scene->lab, MANY, false), take), TA_LATER);
    poll_until(cx, self.outcome);
    assert_int_equal(self.outcome, TA_END);
    assert_int_equal(self.last, MANY);
}

TEST_EVERYWHERE(a_step_that_fails_cancels_its_stream)
{
    reader self = {.refuses = 3};
    ta_each(&self, cx, lab_count(cx, scene->lab, INT64_MAX, false), take);
    poll_until(cx, scene->notes.abandoned == 1);
    assert_int_equal(self.last, 3);
}

TA_STEP(write_on, void, void, (ta_sink(int64_t), out), (int64_t, last))
{
    int status = error ? error->code : TA_OK;
    while (status == TA_OK && last < MANY &&
           (status = ta_push(cx, int64_t, out, last + 1)) == TA_OK)
        last++;
    return status == TA_EFULL ? ta_then(self, cx, ta_ready(cx, out), write_on, out, last) : TA_OK;
}

static ta_stream(int64_t) many_numbers(ta_ctx *cx)
{
    ta_sink(int64_t) out;
    ta_stream(int64_t) numbers = ta_stream_open(cx, int64_t, &out);
    ta_then(NULL, cx, ta_ready(cx, out), write_on, out, 0);
    return numbers;
}

TEST_EVERYWHERE(a_stream_is_an_argument)
{
    assert_int_equal(number_of(cx, lab_total(cx, scene->lab, many_numbers(cx))),
                     MANY * (MANY + 1) / 2);
    assert_int_equal(
        number_of(cx, lab_total(cx, scene->lab, lab_count(cx, scene->lab, 100, false))), 5050);
    assert_fails(cx,
                 ta_wait(cx, lab_total(cx, scene->lab, lab_count(cx, scene->lab, 7, true)), NULL),
                 TA_EFAILED, "after 7");
}

TEST_EVERYWHERE(streams_go_both_ways_at_once)
{
    assert_int_equal(read_all(cx, lab_doubled(cx, scene->lab, many_numbers(cx)), 2, TA_END), MANY);
}

TEST_EVERYWHERE(a_cancel_reaches_the_writer_of_an_argument)
{
    ta_stream(int64_t) doubled =
        lab_doubled(cx, scene->lab, lab_count(cx, scene->lab, INT64_MAX, false));
    assert_int_equal(number_of(cx, ta_next(cx, doubled)), 2);
    ta_cancel(cx, doubled);
    poll_until(cx, scene->notes.abandoned == 1);
}

TEST_EVERYWHERE(a_stream_is_forwarded_with_its_cancel)
{
    assert_ok(lab_meet(cx, scene->lab, open_lab(cx, &scene->notes, NULL)));
    assert_int_equal(read_all(cx, lab_count_by_other(cx, scene->lab, MANY), 1, TA_END), MANY);
    ta_stream(int64_t) numbers = lab_count_by_other(cx, scene->lab, INT64_MAX);
    assert_int_equal(number_of(cx, ta_next(cx, numbers)), 1);
    ta_cancel(cx, numbers);
    poll_until(cx, scene->notes.abandoned == 1);
}

static ta_stream(int64_t) few_numbers(ta_ctx *cx, int64_t count)
{
    ta_sink(int64_t) out;
    ta_stream(int64_t) numbers = ta_stream_open(cx, int64_t, &out);
    for (int64_t n = 1; n <= count; n++)
        assert_ok(ta_push(cx, int64_t, out, n));
    assert_ok(ta_end(cx, out));
    return numbers;
}

TEST_FROM_AFAR(a_flush_and_a_disconnect_deliver_a_stream_that_was_passed)
{
    ta_future(int64_t) total = lab_total(cx, scene->lab, few_numbers(cx, 100));
    assert_ok(ta_flush(cx));
    assert_ok(lab_pour(cx, scene->lab, many_numbers(cx)));
    assert_ok(ta_disconnect(cx, scene->lab));
    assert_int_equal(number_of(cx, total), 5050);
    poll_until(cx, scene->notes.poured == MANY + 1);
}

TEST(closing_delivers_a_stream_that_was_passed)
{
    lab_notes notes = {0};
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.delay_us = 1000});
    ta_ctx *server = ta_sim_host(sim, "server", NULL);
    ta_ctx *cx = ta_sim_host(sim, "client", NULL);
    assert_ok(ta_listen(server, "tcp://server:1", open_lab(server, &notes, NULL)));
    assert_ok(lab_pour(cx, lab_connect(cx, "tcp://server:1"), few_numbers(cx, 100)));
    assert_ok(ta_flush(cx));
    assert_int_equal(notes.poured, 101);
    assert_ok(ta_close(cx));
    assert_ok(ta_close(server));
    ta_sim_close(sim);
}

TEST_EVERYWHERE(the_loser_of_a_race_keeps_its_item_and_its_end)
{
    ta_stream(int64_t) near = few_numbers(cx, 5);
    ta_stream(int64_t) far = lab_count(cx, scene->lab, 3, false);
    assert_done(cx, lab_twice(cx, scene->lab, 0));
    for (int64_t n = 1; n <= 4; n++) {
        ta_future(int64_t) both[] = {ta_next(cx, near), ta_next(cx, far)};
        assert_int_equal(number_of(cx, ta_race(cx, int64_t, both, 2)), n);
    }
    for (int64_t n = 1; n <= 3; n++)
        assert_int_equal(number_of(cx, ta_next(cx, far)), n);
    ta_future(int64_t) both[] = {ta_next(cx, near), ta_next(cx, far)};
    assert_int_equal(number_of(cx, ta_race(cx, int64_t, both, 2)), 5);
    assert_int_equal(read_all(cx, far, 1, TA_END), 0);
}

TEST_EVERYWHERE(a_crash_fails_a_stream_whatever_the_handler_returns)
{
    assert_int_equal(read_all(cx, lab_crash_quietly(cx, scene->lab), 1, TA_EFAILED), 1);
}

TEST(a_subscriber_that_is_behind_catches_up_and_lets_the_server_close)
{
    lab_notes notes = {0};
    reader self = {.last = 0};
    ta_sim *sim = ta_sim_open(&(ta_sim_options){.delay_us = 1000});
    ta_ctx *server = ta_sim_host(sim, "server", NULL);
    ta_ctx *cx = ta_sim_host(sim, "client", NULL);
    assert_ok(ta_listen(server, "tcp://server:1", open_lab(server, &notes, NULL)));
    ta_ref(lab) far = lab_connect(cx, "tcp://server:1");
    ta_stream(int64_t) news = lab_news(cx, far);
    assert_int_equal(number_of(cx, lab_announce(cx, far, 1, 2)), 2);
    ta_each(&self, cx, news, take);
    uint64_t began = ta_now(cx);
    ta_close(server);
    assert_true(ta_now(cx) - began < 1000000000);
    assert_int_equal(self.last, 2);
    assert_int_equal(self.outcome, TA_ELOST);
    ta_close(cx);
    ta_sim_close(sim);
}

TEST_EVERYWHERE(a_stream_is_called_by_name)
{
    ta_value n[] = {ta_int(3), ta_bool(false)};
    ta_value all;
    assert_ok(ta_wait(cx, ta_ask_by_name(cx, scene->lab, "count", ta_array(n, 2)), &all));
    assert_string_equal(json_of(ta_value, all), "[1,2,3]");
    ta_stream(ta_value) each = ta_stream_by_name(cx, scene->lab, "count", ta_array(n, 2));
    for (int i = 1; i <= 3; i++) {
        assert_ok(ta_wait(cx, ta_next(cx, each), &all));
        assert_int_equal(all.as.integer, i);
    }
    assert_int_equal(ta_wait(cx, ta_next(cx, each), NULL), TA_END);
    each = ta_stream_by_name(cx, scene->lab, "twice", ta_array(n, 1));
    assert_fails(cx, ta_wait(cx, ta_next(cx, each), NULL), TA_ETYPE, "not a stream");
}

TEST_TOPIC(a_slow_subscriber_gets_the_latest, TA_SLOW_LATEST)
{
    ta_stream(int64_t) news = lab_news(cx, scene->lab);
    assert_int_equal(number_of(cx, lab_announce(cx, scene->lab, 1, MANY)), MANY);
    assert_done(cx, lab_close_news(cx, scene->lab));
    int64_t count = 0;
    int64_t last = 0;
    for (int64_t item; ta_wait(cx, ta_next(cx, news), &item) == TA_OK; last = item, count++)
        assert_true(item > last);
    assert_int_equal(ta_last_error(cx)->code, TA_END);
    assert_int_equal(last, MANY);
    assert_in_range(count, 1, 3);
}

TEST_TOPIC(a_slow_subscriber_fails_and_a_quick_one_does_not, TA_SLOW_FAILS)
{
    reader quick = {0};
    ta_stream(int64_t) slow = lab_news(cx, scene->lab);
    ta_each(&quick, cx, lab_news(cx, scene->lab), take);
    for (int64_t last = 0; last < MANY;) {
        last = number_of(cx, lab_announce(cx, scene->lab, last + 1, last + 10));
        poll_until(cx, quick.last == last);
    }
    assert_in_range(read_all(cx, slow, 1, TA_ELIMIT), 1, MANY - 1);
    assert_done(cx, lab_close_news(cx, scene->lab));
    poll_until(cx, quick.outcome == TA_END);
}

TEST_TOPIC(a_slow_subscriber_holds_the_publisher_back, TA_SLOW_BLOCKS)
{
    ta_stream(int64_t) news = lab_news(cx, scene->lab);
    int64_t sent = number_of(cx, lab_announce(cx, scene->lab, 1, MANY));
    assert_in_range(sent, 10, MANY - 1);
    for (int64_t read = 0; read < MANY;) {
        while (read < sent)
            assert_int_equal(number_of(cx, ta_next(cx, news)), ++read);
        sent = number_of(cx, lab_announce(cx, scene->lab, sent + 1, MANY));
    }
    ta_cancel(cx, news);
    assert_done(cx, lab_twice(cx, scene->lab, 0));
    assert_int_equal(number_of(cx, lab_announce(cx, scene->lab, 1, MANY)), MANY);
}
