/*
 * An option belongs to the call that it is written in, in whichever order the compiler evaluates
 * the arguments. Each test spells out both orders, since one compiler shows only one.
 */
#include "office.h"

static struct office office;

static const struct layout layouts[] = {{NULL, 0}, {NULL, 1}, {"tcp://server:1", 0}};

static ta_ctx *begin(const struct layout *layout)
{
    ta_ctx *cx = open_usual_office(&office, layout);
    assert_done(cx, desk_sleep(cx, office.desk, 1));
    return cx;
}

#define assert_late(cx, future) assert_int_equal(ta_wait(cx, future, NULL), TA_EDEADLINE)

TEST(the_outer_call_has_the_deadline_in_either_order)
{
    each_layout(layout, layouts)
    {
        ta_ctx *cx = begin(layout);
        ta_ref(desk) to = office.desk;
        uint64_t began = ta_now(cx);
        assert_late(cx, desk_eat(ta_within(cx, 10), to, desk_numbers(cx, to, 50)));

        ta_ctx *option_first = ta_within(cx, 10);
        assert_late(cx, desk_eat(option_first, to, desk_numbers(cx, to, 50)));

        ta_stream(int64_t) stream_first = desk_numbers(cx, to, 50);
        assert_late(cx, desk_eat(ta_within(cx, 10), to, stream_first));
        assert_in_range((ta_now(cx) - began) / 1000000, 30, 33);
        close_office(&office);
    }
}

TEST(the_inner_call_has_no_deadline_in_either_order)
{
    each_layout(layout, layouts)
    {
        ta_ctx *cx = begin(layout);
        ta_ref(desk) to = office.desk;
        ta_ctx *option_first = ta_within(cx, 10);
        assert_done(cx, desk_eat_later(option_first, to, desk_numbers(cx, to, 3)));
        assert_done(cx, ta_after(cx, 200));

        ta_stream(int64_t) stream_first = desk_numbers(cx, to, 3);
        assert_done(cx, desk_eat_later(ta_within(cx, 10), to, stream_first));
        assert_done(cx, ta_after(cx, 200));
        assert_string_equal(office.notes.text, "3 tellask.end;3 tellask.end;");
        close_office(&office);
    }
}

TEST(an_inner_call_keeps_its_own_deadline)
{
    ta_ctx *cx = begin(&layouts[2]);
    ta_ctx *outer = ta_within(cx, 10);
    ta_stream(int64_t) numbers = desk_numbers(ta_within(cx, 50), office.desk, 9);
    assert_done(cx, desk_eat_later(outer, office.desk, numbers));
    assert_done(cx, ta_after(cx, 500));
    assert_string_equal(office.notes.text, "2 tellask.deadline;");
    close_office(&office);
}

TEST(a_wait_is_bounded_in_either_order)
{
    ta_ctx *cx = begin(&layouts[0]);
    ta_ctx *option_first = ta_within(cx, 10);
    assert_int_equal(ta_wait(option_first, ta_after(cx, 5000), NULL), TA_EDEADLINE);
    ta_future(void) timer_first = ta_after(cx, 5000);
    assert_int_equal(ta_wait(ta_within(cx, 10), timer_first, NULL), TA_EDEADLINE);
    close_office(&office);
}

TEST(a_statement_applies_to_the_next_call_alone)
{
    each_layout(layout, layouts)
    {
        ta_ctx *cx = begin(layout);
        for (int i = 0; i < 20; i++) {
            ta_within(cx, 5000);
            ta_within(cx, 10);
            ta_future(void) next = desk_sleep(cx, office.desk, 50);
            ta_future(void) later = desk_sleep(cx, office.desk, 50);
            assert_late(cx, next);
            assert_done(cx, later);
        }
        ta_within(cx, 30);
        ta_stream(int64_t) numbers = desk_numbers(cx, office.desk, 9);
        assert_done(cx, desk_eat_later(cx, office.desk, numbers));
        assert_done(cx, ta_after(cx, 500));
        assert_string_equal(office.notes.text, "1 tellask.deadline;");
        close_office(&office);
    }
}

TEST(many_statements_in_one_turn_each_have_their_call)
{
    ta_ctx *cx = begin(&layouts[0]);
    ta_future(void) calls[40];
    for (size_t i = 0; i < COUNT(calls); i++) {
        ta_within(cx, i % 2 ? 10 : 0);
        calls[i] = desk_sleep(cx, office.desk, 50);
    }
    for (size_t i = 0; i < COUNT(calls); i++)
        assert_int_equal(ta_wait(cx, calls[i], NULL), i % 2 ? TA_EDEADLINE : TA_OK);
    close_office(&office);
}

TEST(what_an_option_returns_serves_as_the_loop_once_it_is_used_up)
{
    ta_ctx *plain = begin(&layouts[2]);
    ta_ctx *cx = ta_within(plain, 10);
    assert_string_equal(ta_fmt(cx, "%u", ta_loop(cx)), "0");
    assert_late(cx, desk_sleep(cx, office.desk, 50));
    assert_done(cx, desk_sleep(cx, office.desk, 50));
    ta_within(cx, 10);
    assert_late(cx, desk_sleep(cx, office.desk, 50));
    assert_ptr_equal(ta_last_error(cx), ta_last_error(plain));
    office.hosts.cx = cx;
    close_office(&office);
}

TEST(metadata_never_goes_to_an_inner_call)
{
    ta_ctx *cx = begin(&layouts[2]);
    ta_ctx *outer = ta_within(ta_with_metadata(cx, "secret", "1"), 500);
    ta_future(ta_str) inner = desk_report(cx, office.desk, look_in_handler);
    assert_text(cx, desk_report(outer, office.desk, look_in_handler), "- secret=1");
    assert_text(cx, inner, "-");
    close_office(&office);
}
