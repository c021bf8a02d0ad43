/*
 * Whose call it is, and how long it has, wherever the call has got to.
 */
#include "office.h"

static struct office office;

/* Admits logins, and otherwise only Alice. */
static int admit_alice(void *user, ta_ctx *cx, const ta_call *call)
{
    (void)user;
    const char *name = call->peer->user;
    bool is_admitted = strcmp(call->method, "login") == 0 || (name && strcmp(name, "alice") == 0);
    return is_admitted ? TA_OK : ta_raise(cx, "desk.denied", "only Alice may");
}

static void note_from_each_place(ta_ctx *cx, ta_ref(desk) to)
{
    for (look place = look_in_handler; place <= look_in_item; place++)
        assert_ok(desk_note(cx, to, place));
}

static ta_ctx *begin_as_alice(const struct layout *layout, ta_limits limits)
{
    ta_ctx *cx =
        open_office(&office, layout, limits, (ta_listen_options){.intercept = admit_alice});
    assert_text(cx, desk_login(cx, office.desk, "alice"), "alice");
    return cx;
}

static ta_ref(desk) next_desk(ta_ctx *cx)
{
    return ta_cast(desk, lab_of(cx, (ta_future(ta_ref(lab))){desk_next(cx, office.desk).id}));
}

TEST(a_waiting_tell_keeps_its_user_through_a_login_as_another)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        ta_ref(desk) other = next_desk(cx);
        assert_ok(desk_stall(cx, office.desk, 100));
        note_from_each_place(cx, office.desk);
        assert_text(cx, desk_login(cx, other, "bob"), "bob");
        assert_int_equal(office.notes.count, 0);
        assert_done(cx, ta_after(cx, 500));
        assert_string_equal(office.notes.text, "alice;alice;alice;alice;alice;alice;");
        assert_fails(cx, ta_wait(cx, desk_report(cx, office.desk, look_in_handler), NULL),
                     TA_EFAILED, "only Alice may");
        close_office(&office);
    }
}

TEST(a_waiting_tell_keeps_its_user_when_the_caller_has_gone)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = begin_as_alice(layout, (ta_limits){0});
        assert_ok(desk_stall(cx, office.desk, 1000));
        note_from_each_place(cx, office.desk);
        assert_ok(ta_disconnect(cx, office.desk));
        assert_done(cx, ta_after(cx, 2000));
        assert_string_equal(office.notes.text, "alice;alice;alice;alice;alice;alice;");
        close_office(&office);
    }
}

TEST(a_call_that_waits_in_its_channel_is_intercepted_as_its_sender)
{
    ta_ctx *cx = begin_as_alice(&native_layouts[0], (ta_limits){.max_mailbox_bytes = 64});
    ta_ref(desk) other = next_desk(cx);
    assert_ok(desk_stall(cx, office.desk, 100));
    note_from_each_place(cx, office.desk);
    assert_text(cx, desk_login(cx, other, "bob"), "bob");
    assert_done(cx, ta_after(cx, 500));
    assert_string_equal(office.notes.text, "alice;alice;alice;alice;alice;alice;");
    close_office(&office);
}

TEST(a_guest_gains_the_name_of_an_earlier_login_and_of_no_later_one)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_usual_office(&office, layout);
        assert_ok(desk_stall(cx, office.desk, 50));
        ta_future(ta_str) before = desk_report(cx, office.desk, look_after_timer);
        ta_future(ta_str) login = desk_login(cx, office.desk, "alice");
        ta_future(ta_str) after = desk_report(cx, office.desk, look_in_handler);
        ta_future(ta_str) after_in_step = desk_report(cx, office.desk, look_after_timer);
        assert_text(cx, before, "-");
        assert_text(cx, login, "alice");
        assert_text(cx, after, "alice");
        assert_text(cx, after_in_step, "alice");
        close_office(&office);
    }
}

TEST(a_login_that_is_refused_gives_later_calls_no_name)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx =
            open_office(&office, layout, (ta_limits){.max_sessions = 1}, (ta_listen_options){0});
        assert_text(cx, desk_login(cx, desk_connect(cx, office.hosts.url), "bob"), "bob");
        assert_fails(cx, ta_wait(cx, desk_login(cx, office.desk, "alice"), NULL), TA_ELIMIT,
                     "max_sessions");
        assert_text(cx, desk_report(cx, office.desk, look_in_handler), "-");
        close_office(&office);
    }
}

TEST(a_call_that_a_handler_makes_has_no_caller)
{
    ta_ctx *cx = begin_as_alice(&native_layouts[1], (ta_limits){0});
    assert_text(cx, desk_report(ta_with_metadata(cx, "a", "1"), office.desk, look_in_next),
                "- a=1");
    close_office(&office);
}

static void check_the_deadline_after_a_timer(const struct layout *layout)
{
    ta_ctx *cx = open_usual_office(&office, layout);
    assert_done(cx, desk_sleep(cx, office.desk, 1));
    uint64_t began = ta_now(cx);
    assert_int_equal(
        ta_wait(cx, desk_sleep_then_ask(ta_within(cx, 100), office.desk, 30, 5000), NULL),
        TA_EDEADLINE);
    assert_done(cx, ta_after(cx, 50));
    assert_int_equal(office.notes.count, 1);
    assert_true(strcmp(office.notes.text, "tellask.deadline;") == 0 ||
                strcmp(office.notes.text, "tellask.canceled;") == 0);
    assert_in_range((office.notes.last_at - began) / 1000000, 100, 105);
    close_office(&office);
}

TEST(an_ask_after_a_timer_shares_the_deadline)
{
    each_layout(layout, native_layouts) check_the_deadline_after_a_timer(layout);
    check_the_deadline_after_a_timer(&other_layouts[0]);
    check_the_deadline_after_a_timer(&other_layouts[1]);
}

typedef struct {
    uint64_t due;
    int *left;
} waiter;

TA_STEP(check_time, waiter, void)
{
    assert_int_equal(error->code, TA_EDEADLINE);
    assert_in_range(ta_now(cx), self->due, self->due + 1500000);
    --*self->left;
    return TA_OK;
}

TEST(deadlines_of_many_lengths_each_pass_on_time)
{
    enum { ASKS = 600 };
    static waiter waiters[ASKS];
    ta_ctx *cx = open_usual_office(&office, &other_layouts[0]);
    uint64_t seed = 17;
    int left = 0;
    for (size_t i = 0; i < ASKS; i++) {
        uint32_t ms = 5 + (uint32_t)(next_random(&seed) % 30) * 7;
        waiters[i] = (waiter){ta_now(cx) + ms * (uint64_t)1000000, &left};
        bool is_answered = next_random(&seed) % 3 == 0;
        ta_future(void) call = desk_sleep(ta_within(cx, ms), office.desk, is_answered ? 1 : 9000);
        left += !is_answered && ta_then(&waiters[i], cx, call, check_time) == TA_LATER;
        if (is_answered)
            assert_done(cx, call);
    }
    assert_done(cx, ta_after(cx, 300));
    assert_int_equal(left, 0);
    close_office(&office);
}
