/*
 * Topics on NATS.
 */
#include "rig.h"

TA_STRUCT(price, (ta_str, item), (int64_t, cents));

static ta_stream(price) follow(ta_ctx *cx, ta_topic(price) topic)
{
    ta_sink(price) sink;
    ta_stream(price) heard = ta_stream_open(cx, price, &sink);
    assert_int_equal(ta_subscribe(cx, topic, sink), TA_LATER);
    assert_ok(ta_wait(cx, ta_ready(cx, topic), NULL));
    return heard;
}

static int64_t next_cents(ta_ctx *cx, ta_stream(price) heard)
{
    price next;
    int status = ta_wait(ta_within(cx, 20000), ta_next(cx, heard), &next);
    return status == TA_OK ? next.cents : status;
}

TEST(a_topic_without_a_server_says_so_and_waits_for_one)
{
    struct nats nats = start_nats("", 0);
    stop_nats(&nats);
    ta_ctx *cx = open_runtime(NULL);
    ta_topic(price) prices = ta_nats_topic(cx, price, nats_url(&nats, "prices"), TA_SLOW_FAILS, 1);
    poll_until(cx, strstr(logged, "the topic prices has no server"));
    nats = start_nats("", nats.port);
    assert_ok(ta_wait(ta_within(cx, 20000), ta_ready(cx, prices), NULL));
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(each_subscriber_gets_a_publishers_values_in_order)
{
    enum { VALUES = 20000 };
    struct nats nats = start_nats("", 0);
    for_each_format(format)
    {
        const char *url =
            nats_url(&nats, format == TA_JSON ? "prices.eur?encoding=json" : "prices.eur");
        ta_ctx *cx = open_runtime(NULL);
        ta_stream(price) heard[2];
        for (size_t i = 0; i < COUNT(heard); i++)
            heard[i] = follow(cx, ta_nats_topic(cx, price, url, TA_SLOW_FAILS, VALUES));

        ta_ctx *other = open_runtime(NULL);
        ta_topic(price) prices = ta_nats_topic(other, price, url, TA_SLOW_LATEST, 0);
        size_t waits = 0;
        for (int64_t cents = 0; cents < VALUES;) {
            int status = ta_publish(other, price, prices, (price){"tea", cents});
            cents += status == TA_OK;
            waits += status == TA_EFULL;
            assert_ok(status == TA_EFULL ? ta_wait(other, ta_ready(other, prices), NULL) : status);
        }
        assert_true(waits > 0);
        assert_ok(ta_end(other, prices));
        assert_int_equal(ta_publish(other, price, prices, (price){"tea", 0}), TA_ESTALE);
        assert_ok(ta_close(other));
        for (size_t i = 0; i < COUNT(heard); i++)
            for (int64_t cents = 0; cents < VALUES; cents++)
                assert_int_equal(next_cents(cx, heard[i]), cents);
        assert_ok(ta_close(cx));
    }
    stop_nats(&nats);
}

TEST(what_does_not_fit_is_dropped_or_refused_and_the_topic_goes_on)
{
    static char long_text[200000];
    memset(long_text, 'x', sizeof long_text - 1);
    struct nats nats = start_nats("max_payload: 150000", 0);
    ta_ctx *cx = open_runtime(&(ta_options){.limits.max_message_bytes = 4096});
    ta_ctx *other = open_runtime(NULL);
    ta_topic(price) prices = ta_nats_topic(cx, price, nats_url(&nats, "prices"), TA_SLOW_FAILS, 10);
    ta_stream(price) heard = follow(cx, prices);

    ta_topic(ta_str) texts =
        ta_nats_topic(other, ta_str, nats_url(&nats, "prices"), TA_SLOW_FAILS, 10);
    assert_ok(ta_publish(other, ta_str, texts, "no price"));
    assert_ok(ta_publish(other, ta_str, texts, long_text + 60000));
    assert_ok(ta_flush(other));
    assert_fails(other, ta_publish(other, ta_str, texts, long_text), TA_ELIMIT, "max_payload");
    assert_ok(ta_publish(cx, price, prices, (price){"tea", 7}));
    assert_int_equal(next_cents(cx, heard), 7);
    assert_contains(logged, "prices: a message was dropped: expected");
    assert_contains(logged, "too large (limit max_message_bytes)");
    assert_int_equal(ta_undelivered(cx), 2);

    assert_ok(ta_end(cx, prices));
    assert_int_equal(next_cents(cx, heard), TA_END);
    assert_ok(ta_close(other));
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(a_subscriber_that_wants_every_value_is_told_of_a_gap)
{
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(&(ta_options){.limits.target_credit_bytes = 1024});
    ta_topic(price) prices =
        ta_nats_topic(cx, price, nats_url(&nats, "prices"), TA_SLOW_FAILS, 1000);
    ta_stream(price) paused = follow(cx, prices);
    ta_stream(price) prompt = follow(cx, prices);
    for (int64_t cents = 0; cents < 100; cents++) {
        assert_ok(ta_publish(cx, price, prices, (price){"tea", cents}));
        assert_int_equal(next_cents(cx, prompt), cents);
    }
    assert_ok(ta_flush(cx));
    stop_nats(&nats);
    nats = start_nats("", nats.port);
    assert_fails(cx, next_cents(cx, prompt), TA_ELOST, "values of prices may have been missed");

    prompt = follow(cx, prices);
    assert_ok(ta_publish(cx, price, prices, (price){"tea", 100}));
    assert_int_equal(next_cents(cx, prompt), 100);
    for (int64_t cents = 0; cents < 100; cents++)
        assert_int_equal(next_cents(cx, paused), cents);
    assert_int_equal(next_cents(cx, paused), TA_ELOST);
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(a_publisher_is_told_of_values_that_a_lost_server_had_not_confirmed)
{
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(NULL);
    ta_topic(price) prices = ta_nats_topic(cx, price, nats_url(&nats, "prices"), TA_SLOW_FAILS, 1);
    assert_ok(ta_wait(cx, ta_ready(cx, prices), NULL));
    pause_process(nats.pid);
    assert_ok(ta_publish(cx, price, prices, (price){"tea", 1}));
    assert_ok(ta_wait(cx, ta_after(cx, 10), NULL));
    stop_nats(&nats);
    assert_fails(cx, ta_flush(cx), TA_ELOST, "values for prices may not have arrived");
    ta_close(cx);
}

TEST(a_subscription_to_the_latest_outlasts_its_server_and_what_cannot_leave_is_reported)
{
    struct nats nats = start_nats("", 0);
    ta_ctx *cx = open_runtime(&(ta_options){.drain_ms = 300});
    ta_topic(price) prices = ta_nats_topic(cx, price, nats_url(&nats, "prices"), TA_SLOW_LATEST, 1);
    ta_stream(price) heard = follow(cx, prices);
    stop_nats(&nats);
    poll_until(cx, strstr(logged, "lost the NATS server"));
    assert_ok(ta_publish(cx, price, prices, (price){"tea", 1}));
    nats = start_nats("", nats.port);
    assert_int_equal(next_cents(cx, heard), 1);

    logged[0] = '\0';
    stop_nats(&nats);
    poll_until(cx, strstr(logged, "lost the NATS server"));
    assert_ok(ta_publish(cx, price, prices, (price){"tea", 2}));
    assert_int_equal(ta_close(cx), TA_ENOTSENT);
    assert_contains(logged, "values for prices were not sent");
}

TEST(a_forbidden_subject_or_a_wrong_login_fails_subscribers_and_publishers)
{
    struct nats nats = start_nats("authorization { users: [{user: ada, password: hush, "
                                  "permissions: {publish: open, subscribe: open}}] }",
                                  0);
    static const char *const cases[][2] = {
        {"nats://ada:hush@127.0.0.1:%d/shut", "Permissions Violation"},
        {"nats://ada:wrong@127.0.0.1:%d/open", "Authorization Violation"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        ta_ctx *cx = open_runtime(NULL);
        const char *sign = strchr(cases[i][0], '%');
        const char *url =
            ta_fmt(cx, "%.*s%d%s", (int)(sign - cases[i][0]), cases[i][0], nats.port, sign + 2);
        ta_topic(price) prices = ta_nats_topic(cx, price, url, TA_SLOW_LATEST, 0);
        ta_sink(price) sink;
        ta_stream(price) heard = ta_stream_open(cx, price, &sink);
        ta_subscribe(cx, prices, sink);
        assert_fails(cx, next_cents(cx, heard), TA_EDENIED, cases[i][1]);
        assert_fails(cx, ta_publish(cx, price, prices, (price){"tea", 1}), TA_EDENIED, cases[i][1]);
        ta_close(cx);
    }
    stop_nats(&nats);
}

TEST(a_topic_works_again_when_its_subject_is_permitted)
{
    static const char form[] = "authorization { users: [{user: ada, password: hush, "
                               "permissions: {publish: %s, subscribe: %s}}] }";
    ta_ctx *cx = open_runtime(NULL);
    struct nats nats = start_nats(ta_fmt(cx, form, "other", "other"), 0);
    ta_topic(price) prices = ta_nats_topic(
        cx, price, ta_fmt(cx, "nats://ada:hush@127.0.0.1:%d/prices", nats.port), TA_SLOW_FAILS, 1);
    ta_sink(price) sink;
    ta_stream(price) heard = ta_stream_open(cx, price, &sink);
    ta_subscribe(cx, prices, sink);
    assert_int_equal(next_cents(cx, heard), TA_EDENIED);

    stop_nats(&nats);
    poll_until(cx, strstr(logged, "lost the NATS server"));
    nats = start_nats(ta_fmt(cx, form, "prices", "prices"), nats.port);
    poll_until(cx, ta_wait(cx, ta_ready(cx, prices), NULL) == TA_OK);
    heard = follow(cx, prices);
    assert_ok(ta_publish(cx, price, prices, (price){"tea", 1}));
    assert_int_equal(next_cents(cx, heard), 1);
    assert_ok(ta_close(cx));
    stop_nats(&nats);
}

TEST(a_topic_needs_a_subject_and_cannot_block)
{
    static const char *const cases[][2] = {{"tcp://a:1", "only nats://"},
                                           {"nats://a", "needs a subject"},
                                           {"nats://a/tellask.svc.b", "outside tellask.*"},
                                           {"nats://a/b.>", "letters, digits"},
                                           {"nats://a/b?route=all", "for services"}};
    ta_ctx *cx = open_runtime(NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(ta_nats_topic(cx, price, cases[i][0], TA_SLOW_LATEST, 0).id, 0);
        assert_contains(ta_last_error(cx)->message, cases[i][1]);
    }
    assert_int_equal(ta_nats_topic(cx, price, "nats://a/b", TA_SLOW_BLOCKS, 1).id, 0);
    assert_contains(ta_last_error(cx)->message, "cannot hold back");
    assert_ok(ta_close(cx));
}
