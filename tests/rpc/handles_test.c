/*
 * References as values, and what a call passes on: its deadline, its cancel and its peer.
 */
#include "distance.h"

TEST_EVERYWHERE(the_callee_calls_the_caller)
{
    ta_ref(lab) ours = open_lab(cx, &scene->notes, &(ta_spawn_options){.loop = TA_LOOP(0)});
    assert_int_equal(number_of(cx, lab_twice_by(cx, scene->lab, ours, 21)), 42);
    assert_int_equal(lab_of(cx, lab_same(cx, scene->lab, ours)).id, ours.id);
    assert_int_equal(lab_of(cx, lab_same(cx, scene->lab, (ta_ref(lab)){0})).id, 0);
}

TEST_EVERYWHERE(an_actor_has_several_interfaces)
{
    assert_int_equal(number_of(cx, gauge_read(cx, ta_cast(gauge, scene->lab))), 42);
}

TEST_FROM_AFAR(a_reference_that_was_handed_out_offers_only_its_type)
{
    ta_ref(lab) own = lab_of(cx, lab_login(cx, scene->lab));
    assert_int_equal(ta_wait(cx, gauge_read(cx, ta_cast(gauge, own)), NULL), TA_ENOMETHOD);
}

TEST_FROM_AFAR(a_tied_actor_stops_on_release)
{
    ta_ref(lab) own = lab_of(cx, lab_login(cx, scene->lab));
    assert_ok(lab_note(cx, own, 1));
    assert_int_equal(number_of(cx, lab_noted(cx, own)), 1);
    assert_int_equal(number_of(cx, lab_noted(cx, scene->lab)), 0);
    assert_int_equal(scene->notes.stops, 0);
    assert_ok(ta_release(cx, own));
    poll_until(cx, scene->notes.stops == 1);
    assert_int_equal(ta_wait(cx, lab_noted(cx, own), NULL), TA_ESTALE);

    assert_done(cx, lab_login(cx, scene->lab));
    poll_until(cx, scene->notes.stops == 2);
}

TEST_FROM_AFAR(a_canceled_login_leaves_no_actor)
{
    for (int i = 0; i < 50; i++) {
        assert_ok(ta_cancel(cx, lab_login(cx, scene->lab)));
        assert_done(cx, lab_twice(cx, scene->lab, 0));
    }
    poll_until(cx, scene->notes.starts - scene->notes.stops == 1);
}

TEST_FROM_AFAR(the_end_of_a_channel_frees_its_references)
{
    ta_ref(lab) own = lab_of(cx, lab_login(cx, scene->lab));
    ta_future(void) gone = ta_watch(cx, own);
    assert_ok(ta_disconnect(cx, scene->lab));
    assert_fails(cx, ta_wait(cx, gone, NULL), TA_ELOST, "is closing");
    poll_until(cx, scene->notes.stops == 1);
    assert_int_not_equal(ta_wait(cx, lab_noted(cx, own), NULL), TA_OK);
}

TEST_FROM_AFAR(a_reference_to_a_third_peer_is_relayed)
{
    ta_ref(lab) first = open_lab(cx, &scene->notes, NULL);
    assert_ok(lab_meet(cx, scene->lab, first));
    assert_done(cx, lab_noted(cx, scene->lab));

    ta_ctx *third = cx;
    ta_ref(lab) again = lab_connect(third, scene->url);
    ta_ref(lab) relayed = lab_of(cx, lab_other(third, again));
    assert_int_not_equal(relayed.id, first.id);
    for (int64_t n = 1; n <= 3000; n++)
        while (lab_note(cx, relayed, n) == TA_EFULL)
            assert_done(cx, ta_ready(cx, relayed));
    assert_done(cx, ta_ready(cx, relayed));
    assert_int_equal(number_of(cx, lab_noted(cx, relayed)), 3000);
    assert_int_equal(number_of(cx, lab_noted(cx, first)), 3000);
    assert_int_equal(number_of(cx, lab_total(cx, relayed, lab_count(cx, relayed, 100, false))),
                     5050);

    ta_future(void) gone = ta_watch(cx, relayed);
    ta_stop(cx, first);
    assert_done(cx, gone);
}

TEST_EVERYWHERE(a_watch_ends_with_the_stop_or_the_crash)
{
    ta_ref(lab) own = lab_of(cx, lab_login(cx, scene->lab));
    ta_future(void) crashed = ta_watch(cx, own);
    ta_future(void) stopped = ta_watch(cx, scene->lab);
    assert_fails(cx, ta_wait(cx, lab_crash(cx, own), NULL), TA_EFAILED, "it blew up");
    assert_fails(cx, ta_wait(cx, crashed, NULL), TA_EFAILED, "it blew up");
    assert_int_equal(ta_status(cx, stopped), TA_LATER);
    assert_done(cx, lab_quit(cx, scene->lab));
    assert_done(cx, stopped);
    assert_done(cx, ta_watch(cx, scene->lab));
}

TEST_EVERYWHERE(a_cancel_and_a_deadline_pass_to_the_asks_of_a_call)
{
    assert_ok(lab_meet(cx, scene->lab, open_lab(cx, &scene->notes, NULL)));
    ta_future(void) call = lab_hang_on_other(cx, scene->lab, false);
    poll_until(cx, scene->notes.hanging == 1);
    assert_ok(ta_cancel(cx, call));
    poll_until(cx, scene->notes.hanging == 0);

    call = lab_hang_on_other(ta_within(cx, 300), scene->lab, false);
    poll_until(cx, scene->notes.hanging == 1 || ta_status(cx, call) != TA_LATER);
    assert_int_equal(ta_wait(cx, call, NULL), TA_EDEADLINE);
    poll_until(cx, scene->notes.hanging == 0);
}

TEST_EVERYWHERE(a_detached_ask_outlives_its_call)
{
    ta_ref(lab) other = open_lab(cx, &scene->notes, NULL);
    assert_ok(lab_meet(cx, scene->lab, other));
    ta_future(void) call = lab_hang_on_other(cx, scene->lab, true);
    poll_until(cx, scene->notes.hanging == 1);
    assert_ok(ta_cancel(cx, call));
    for (int i = 0; i < 3; i++)
        assert_done(cx, lab_twice_by(cx, scene->lab, other, 1));
    assert_int_equal(scene->notes.hanging, 1);
    ta_stop(cx, other);
}

TEST_EVERYWHERE(a_handler_knows_its_peer)
{
    ta_str address;
    assert_ok(ta_wait(cx, lab_who(cx, scene->lab), &address));
    assert_contains(address, scene->distance->url ? "127.0.0.1:" : "local");
}

static int no_odd_numbers(void *user, ta_ctx *cx, const ta_call *call)
{
    ++*(int *)user;
    assert_string_equal(call->interface, "lab");
    assert_contains(call->peer->address, "127.0.0.1");
    bool has_number = strcmp(call->method, "twice") == 0 || strcmp(call->method, "note") == 0;
    if (has_number && *(const int64_t *)call->arguments.value % 2)
        return ta_raise(cx, "gate.odd", "%s takes no odd number", call->method);
    return TA_OK;
}

TEST(an_interceptor_sees_each_call_and_may_refuse_it)
{
    lab_notes notes = {0};
    int seen = 0;
    ta_ctx *cx = open_runtime(NULL);
    assert_ok(ta_listen_with(cx, "tcp://127.0.0.1:0", open_lab(cx, &notes, NULL),
                             &(ta_listen_options){.intercept = no_odd_numbers, .user = &seen}));
    const char *queries[] = {"", "?encoding=json", "?dialect=plain"};
    for (size_t i = 0; i < COUNT(queries); i++) {
        ta_ref(lab) far = lab_connect(cx, ta_fmt(cx, "%s%s", ta_listener_url(cx, 0), queries[i]));
        seen = 0;
        for (int n = 0; n < 6; n++)
            assert_int_equal(ta_wait(cx, lab_twice(cx, far, n), NULL), n % 2 ? TA_EFAILED : TA_OK);
        assert_contains(ta_last_error(cx)->message, "twice takes no odd number");
        assert_ok(lab_note(cx, far, 1));
        assert_int_equal(number_of(cx, lab_noted(cx, far)), 0);
        ta_ref(lab) own = lab_of(cx, lab_login(cx, far));
        assert_int_equal(ta_wait(cx, lab_twice(cx, own, 1), NULL), TA_EFAILED);
        assert_int_equal(seen, 10);
    }

    /* A native sender hears of its refused tell, and here that is the same runtime. */
    assert_int_equal(ta_undelivered(cx), 3 + 2);
    ta_close(cx);
}

TEST(references_on_a_channel_are_limited)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_runtime(&(ta_options){.limits.max_references = 5});
    assert_ok(ta_listen(cx, "tcp://127.0.0.1:0", open_lab(cx, &notes, NULL)));
    ta_ref(lab) far = lab_connect(cx, ta_listener_url(cx, 0));
    ta_ref(lab) last = {0};
    for (int i = 0; i < 5; i++)
        last = lab_of(cx, lab_login(cx, far));
    assert_fails(cx, ta_wait(cx, lab_login(cx, far), NULL), TA_ELIMIT, "max_references");
    ta_release(cx, last);
    poll_until(cx, notes.stops == 2);
    assert_done(cx, lab_login(cx, far));
    ta_close(cx);
}

TEST(an_ask_to_a_reference_can_be_given_up_in_every_dialect)
{
    lab_notes notes = {0};
    ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 100});
    assert_ok(ta_listen(cx, "tcp://127.0.0.1:0", open_lab(cx, &notes, NULL)));
    const char *queries[] = {"", "?dialect=plain", "?dialect=plain&encoding=json"};
    for (size_t i = 0; i < COUNT(queries); i++) {
        ta_ref(lab) far = lab_connect(cx, ta_fmt(cx, "%s%s", ta_listener_url(cx, 0), queries[i]));
        ta_ref(lab) own = lab_of(cx, lab_login(cx, far));
        assert_int_equal(ta_wait(cx, lab_hang(ta_within(cx, 20), own), NULL), TA_EDEADLINE);
        assert_ok(ta_cancel(cx, lab_hang(cx, own)));
        assert_int_equal(number_of(cx, lab_twice(cx, own, 21)), 42);
    }
    ta_close(cx);
}
