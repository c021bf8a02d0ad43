/*
 * Mistakes that the compiler cannot see are refused, and whoever waits is told why.
 */
#include "distance.h"

#define bungler_METHODS                           \
    TA_ASK(int64_t, reply_with_text)              \
    TA_ASK(int64_t, forward_text)                 \
    TA_ASK(int64_t, forward_after_reply)          \
    TA_ASK(int64_t, watch_cancel_after_reply)     \
    TA_STREAM(int64_t, push_text)                 \
    TA_STREAM(int64_t, reply_to_a_stream)         \
    TA_STREAM(int64_t, end_after, (uint32_t, ms)) \
    TA_ASK(ta_str, text)
TA_INTERFACE(bungler);

/* What the mistaken function gave, for the test to read. */
typedef struct {
    int *status;
} oaf;
TA_ACTOR(oaf, bungler);

static int oaf_reply_with_text(oaf *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    *self->status = ta_reply(cx, ta_str, (ta_promise(ta_str)){reply.id}, "seven");
    return TA_OK;
}

static int oaf_forward_text(oaf *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    ta_future(int64_t) text = {bungler_text(cx, ta_self(cx, bungler)).id};
    return *self->status = ta_forward(cx, reply, text);
}

static int oaf_forward_after_reply(oaf *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    ta_reply(cx, int64_t, reply, 7);
    *self->status = ta_forward(cx, reply, bungler_reply_with_text(cx, ta_self(cx, bungler)));
    return TA_OK;
}

static int oaf_watch_cancel_after_reply(oaf *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    ta_reply(cx, int64_t, reply, 7);
    ta_future(void) canceled = ta_canceled(cx, reply);
    *self->status = ta_status(cx, canceled);
    ta_cancel(cx, canceled);
    return TA_OK;
}

static int oaf_push_text(oaf *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    ta_push(cx, int64_t, out, 1);
    *self->status = ta_push(cx, ta_str, (ta_sink(ta_str)){out.id}, "two");
    return TA_OK;
}

static int oaf_reply_to_a_stream(oaf *self, ta_ctx *cx, ta_sink(int64_t) out)
{
    *self->status = ta_reply(cx, int64_t, (ta_promise(int64_t)){out.id}, 7);
    return TA_OK;
}

static int oaf_end_after(oaf *self, ta_ctx *cx, ta_sink(int64_t) out, uint32_t ms)
{
    for (uint64_t end = ta_now(cx) + ms * UINT64_C(1000000); ta_now(cx) < end;)
        ;
    *self->status = ta_end(cx, out);
    return TA_OK;
}

static int oaf_text(oaf *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, "seven");
}

static ta_ref(bungler) open_oaf(ta_ctx *cx, int *status)
{
    *status = TA_LATER;
    return ta_spawn(cx, oaf, &(oaf){status});
}

TEST(a_reply_of_the_wrong_type_fails_on_both_sides)
{
    ta_ctx *cx = open_runtime(NULL);
    int status;
    ta_ref(bungler) to = open_oaf(cx, &status);
    assert_fails(cx, ta_wait(cx, bungler_reply_with_text(cx, to), NULL), TA_ETYPE,
                 "bungler.reply_with_text: the reply is of type string, not int64");
    assert_int_equal(status, TA_ETYPE);

    to = open_oaf(cx, &status);
    assert_fails(cx, ta_wait(cx, ta_next(cx, bungler_reply_to_a_stream(cx, to)), NULL), TA_ETYPE,
                 "the reply is of type int64, not stream");
    assert_int_equal(status, TA_ETYPE);
    assert_ok(ta_close(cx));
}

TEST(a_future_of_the_wrong_type_is_not_forwarded)
{
    ta_ctx *cx = open_runtime(NULL);
    int status;
    assert_fails(cx, ta_wait(cx, bungler_forward_text(cx, open_oaf(cx, &status)), NULL), TA_ETYPE,
                 "the promise is of type int64, the future of string");
    assert_int_equal(status, TA_ETYPE);
    assert_ok(ta_close(cx));
}

TEST(an_answered_promise_cannot_be_forwarded_or_watched)
{
    ta_ctx *cx = open_runtime(NULL);
    int status;
    ta_ref(bungler) to = open_oaf(cx, &status);
    assert_int_equal(number_of(cx, bungler_forward_after_reply(cx, to)), 7);

    /* The call that was to be forwarded would change the status, if it ran. */
    assert_done(cx, bungler_text(cx, to));
    assert_int_equal(status, TA_ESTALE);

    assert_int_equal(number_of(cx, bungler_watch_cancel_after_reply(cx, open_oaf(cx, &status))), 7);
    assert_int_equal(status, TA_ESTALE);
    assert_ok(ta_close(cx));
}

TEST(an_item_of_the_wrong_type_fails_the_stream_after_those_before_it)
{
    ta_ctx *cx = open_runtime(NULL);
    int status;
    ta_stream(int64_t) items = bungler_push_text(cx, open_oaf(cx, &status));
    assert_int_equal(number_of(cx, ta_next(cx, items)), 1);
    assert_fails(cx, ta_wait(cx, ta_next(cx, items), NULL), TA_ETYPE, "of type string, not int64");
    assert_int_equal(status, TA_ETYPE);
    assert_ok(ta_close(cx));
}

TEST(a_topic_refuses_a_value_of_the_wrong_type_and_goes_on)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_topic(int64_t) topic = ta_topic_open(cx, int64_t, TA_SLOW_FAILS, 4);
    ta_sink(int64_t) sink;
    ta_stream(int64_t) items = ta_stream_open(cx, int64_t, &sink);
    assert_int_equal(ta_subscribe(cx, topic, sink), TA_LATER);
    assert_fails(cx, ta_publish(cx, ta_str, (ta_topic(ta_str)){topic.id}, "one"), TA_ETYPE,
                 "the topic takes the type int64, not string");
    assert_ok(ta_publish(cx, int64_t, topic, 2));
    assert_int_equal(number_of(cx, ta_next(cx, items)), 2);
    assert_ok(ta_end(cx, topic));
    assert_int_equal(ta_publish(cx, int64_t, topic, 3), TA_ESTALE);
    assert_int_equal(ta_wait(cx, ta_next(cx, items), NULL), TA_END);
    assert_ok(ta_close(cx));
}

TEST(a_stream_that_is_ended_after_its_deadline_has_not_ended_well)
{
    ta_ctx *cx = open_runtime(&(ta_options){.hog_ms = 60000});
    int status;
    ta_ref(bungler) to = open_oaf(cx, &status);

    /* On a busy machine the deadline may pass before the handler has begun. */
    for (uint32_t ms = 20; status == TA_LATER; ms *= 2) {
        ta_stream(int64_t) items = bungler_end_after(ta_within(cx, ms), to, ms + 10);
        assert_int_equal(ta_wait(cx, ta_next(cx, items), NULL), TA_EDEADLINE);
    }
    assert_int_equal(status, TA_EDEADLINE);
    assert_ok(ta_close(cx));
}

TEST(a_call_by_name_needs_a_name_and_a_list_or_dictionary)
{
    ta_ctx *cx = open_runtime(NULL);
    int status;
    ta_ref(bungler) to = open_oaf(cx, &status);
    char long_name[5000] = "";
    memset(long_name, 'a', sizeof long_name - 1);
    const struct {
        const char *name;
        ta_value arguments;
        const char *said;
    } calls[] = {
        {NULL, ta_nil(), "a method's name has 1 to"},
        {"", ta_nil(), "a method's name has 1 to"},
        {long_name, ta_nil(), "a method's name has 1 to"},
        {"te\xfft", ta_nil(), "bytes of UTF-8"},
        {"text", ta_int(1), "must be a list, a dictionary or nil"},
    };
    for (size_t i = 0; i < COUNT(calls); i++) {
        const char *name = calls[i].name;
        ta_value arguments = calls[i].arguments;
        assert_fails(cx, ta_tell_by_name(cx, to, name, arguments), TA_EINVAL, calls[i].said);
        assert_fails(cx, ta_wait(cx, ta_ask_by_name(cx, to, name, arguments), NULL), TA_EINVAL,
                     calls[i].said);
        assert_fails(cx, ta_wait(cx, ta_next(cx, ta_stream_by_name(cx, to, name, arguments)), NULL),
                     TA_EINVAL, calls[i].said);
    }
    assert_done(cx, ta_ask_by_name(cx, to, "text", ta_nil()));
    assert_ok(ta_close(cx));
}

TEST(a_spawn_with_options_out_of_range_starts_nothing)
{
    ta_ctx *cx = open_runtime(NULL);
    lab_notes notes = {0};
    const ta_spawn_options wrong[] = {{.group = 4096}, {.restart = (ta_restart)99}};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        assert_int_equal(open_lab(cx, &notes, &wrong[i]).id, 0);
        assert_fails(cx, ta_last_error(cx)->code, TA_EINVAL, "a group has at most 4095 actors");
    }
    assert_ok(ta_close(cx));
    assert_int_equal(notes.starts, 0);
}

TEST(a_login_needs_a_name_and_a_live_actor)
{
    ta_ctx *cx = open_runtime(NULL);
    lab_notes notes = {0};
    ta_ref(lab) session = open_lab(cx, &notes, NULL);
    assert_done(cx, lab_twice(cx, session, 1));
    assert_fails(cx, ta_login(cx, NULL, session), TA_EINVAL, "ta_login needs a name");
    poll_until(cx, notes.stops == 1);
    assert_fails(cx, ta_login(cx, "ada", session), TA_EINVAL, "ta_login needs a live actor");
    assert_ok(ta_close(cx));
}

typedef struct {
    int runs;
    int second_deferral;
    int end;
} reading;

TA_STEP(defer_twice, reading, int64_t)
{
    (void)value;
    if (error) {
        self->end = error->code;
        return TA_OK;
    }
    if (++self->runs > 1)
        return TA_OK;
    int status = ta_defer(cx, ta_after(cx, 1));
    self->second_deferral = ta_defer(cx, ta_after(cx, 600000));
    return status;
}

TEST(an_item_is_deferred_only_once_in_a_turn)
{
    ta_ctx *cx = open_runtime(NULL);
    lab_notes notes = {0};
    reading reader = {0};
    ta_stream(int64_t) items = lab_count(cx, open_lab(cx, &notes, NULL), 1, false);
    assert_int_equal(ta_each(&reader, cx, items, defer_twice), TA_LATER);
    poll_until(cx, reader.end != 0);
    assert_int_equal(reader.second_deferral, TA_EINVAL);
    assert_int_equal(reader.runs, 2);
    assert_int_equal(reader.end, TA_END);
    assert_ok(ta_close(cx));
}
