/*
 * The same calls over every transport and dialect, and to a local actor where that makes sense.
 */
#include "shop.h"
#include "support.h"

#include <unistd.h>

static const char *const routes[] = {
    "inproc://shop",
    "inproc://shop?dialect=plain",
    "tcp://127.0.0.1:0",
    "tcp://:0?dialect=plain",
    "tcp://[::1]:0",
    "inproc://shop?encoding=json",
    "tcp://:0?encoding=json&dialect=plain",
    "unix://calls.sock",
    "unix://calls.sock?dialect=plain",
    "tls://localhost:0?" AS("server") "|" TRUSTING,
    "http://:0/shop",
    "https://:0/shop?compress=on&encoding=json&dialect=plain&" AS("server") "|" TRUSTING,
    "http://:0?compress=on|transport=poll",
    "http://:0/shop?dialect=plain|transport=post",
    "local",
};

#define ROUTE_TEST(name, count)                                             \
    static void name(void **state);                                         \
    __attribute__((constructor)) static void register_##name(void)          \
    {                                                                       \
        static char names[COUNT(routes)][240];                              \
        for (size_t i = 0; i < (count); i++) {                              \
            snprintf(names[i], sizeof names[i], "%s %s", #name, routes[i]); \
            register_test(names[i], name, routes[i]);                       \
        }                                                                   \
    }                                                                       \
    static void name(void **state)
#define EVERY_ROUTE(name) ROUTE_TEST(name, COUNT(routes))
#define EVERY_LINK(name) ROUTE_TEST(name, COUNT(routes) - 1)

static keeper_state keeper;
static ta_ref(shop) local;
static ta_ref(shop) shop;

static bool goes_one_by_one(void **state)
{
    return strstr(*state, "transport=post");
}

static ta_ctx *begin(void **state, const ta_options *options)
{
    ta_ctx *cx = open_runtime(options);
    keeper = (keeper_state){0};
    shop = local = open_shop(cx, &keeper);
    if (strcmp(*state, "local") == 0)
        return cx;
    const char *url = listen_at(cx, *state, local, NULL);
    if (!url && strchr(*state, '[')) {
        print_message("skipped: this machine has no IPv6 loopback\n");
        ta_close(cx);
        skip();
    }
    shop = shop_connect(cx, url);
    return cx;
}

EVERY_ROUTE(typed_values_arrive_whole)
{
    ta_ctx *cx = begin(state, NULL);

    /* The first round waits for the connection, the second defines shapes, the third is express. */
    for (int round = 0; round < 3; round++) {
        scalars all = {true, -8, -16, -32, INT64_MIN, 8, 16, UINT32_MAX, 64, 0.1F, 0.1, "text"};
        ta_future(order) placed = shop_place(cx, shop, full_order());
        ta_future(scalars) mirrored[] = {shop_mirror(cx, shop, all), shop_mirror(cx, shop, all)};
        ta_future(int64_t) summed = shop_sum(cx, shop, INT64_MAX, -1);
        int64_t sum;
        order got;
        assert_ok(ta_wait(cx, summed, &sum));
        assert_int_equal(sum, INT64_MAX - 1);
        assert_ok(ta_wait(cx, placed, &got));
        assert_string_equal(json_of(order, got), full_order_json);
        for (size_t i = 0; i < COUNT(mirrored); i++) {
            assert_ok(ta_wait(cx, mirrored[i], &all));
            assert_string_equal(
                json_of(scalars, all),
                "{\"yes\":true,\"i8\":-8,\"i16\":-16,\"i32\":-32,"
                "\"i64\":-9223372036854775808,\"u8\":8,\"u16\":16,\"u32\":4294967295,"
                "\"u64\":64,\"f32\":0.1,\"f64\":0.1,\"text\":\"text\"}");
        }
    }
    assert_ok(ta_close(cx));
}

EVERY_ROUTE(errors_keep_their_code_name_and_message)
{
    ta_ctx *cx = begin(state, NULL);
    char why[3000] = {0};
    memset(why, 'w', sizeof why - 1);
    assert_int_equal(ta_wait(cx, shop_refuse(cx, shop, why), NULL), TA_EFAILED);
    assert_string_equal(ta_last_error(cx)->name, "shop.closed");
    assert_string_equal(ta_last_error(cx)->message, why);
    assert_fails(cx, ta_wait(cx, shop_forget(cx, shop), NULL), TA_ENOREPLY, "shop.forget");
    assert_string_equal(ta_last_error(cx)->name, "tellask.no_reply");
    assert_ok(ta_close(cx));
}

static const char *by_name(ta_ctx *cx, const char *method, const char *arguments)
{
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    ta_value value;
    assert_ok(ta_decode(json, ta_value, ((ta_bytes){arguments, strlen(arguments)}), &value));
    int status = ta_wait(cx, ta_ask_by_name(cx, shop, method, value), &value);
    ta_codec_close(json);
    if (status != TA_OK)
        assert_string_equal(ta_last_error(cx)->name, ta_error_name(status));
    return status == TA_OK ? json_of(ta_value, value) : ta_last_error(cx)->message;
}

EVERY_ROUTE(calls_by_name_are_checked_like_typed_ones)
{
    static const char *const cases[][3] = {
        {"sum", "[1,2]", "3"},
        {"plus", "[1]", "11"},
        {"sum", "{\"b\":1,\"a\":2}", "3"},
        {"count", "[0]", "null"},
        {"counted", "null", "1"},
        {"sum", "[]", "shop.sum: argument 1 (a) is missing"},
        {"sum", "[1,2,3]", "shop.sum: expected 2 arguments, got 3"},
        {"sum", "{\"a\":1,\"c\":2}", "shop.sum: sum has no parameter \"c\""},
        {"place", "[{\"lines\":[{\"item\":\"a\",\"quantity\":\"two\"}]}]",
         "shop.place: argument 1 (goods): lines[0].quantity: expected an integer, got the string "
         "\"two\""},
        {"no\nsuch", "[]", "shop has no method \"no\\x0asuch\""},
        {"mirror", "[{\"text\":\"t\"}]",
         "{\"yes\":false,\"i8\":0,\"i16\":0,\"i32\":0,\"i64\":0,\"u8\":0,\"u16\":0,\"u32\":0,"
         "\"u64\":0,\"f32\":0.0,\"f64\":0.0,\"text\":\"t\"}"},
    };
    ta_ctx *cx = begin(state, NULL);
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(by_name(cx, cases[i][0], cases[i][1]), cases[i][2]);

    const char *description = by_name(cx, "rpc.describe", "[]");
    assert_contains(description,
                    "{\"name\":\"sum\",\"kind\":\"ask\",\"params\":[{\"name\":\"a\",\"type\":"
                    "\"int64\",\"required\":true},{\"name\":\"b\",\"type\":\"int64\"}],"
                    "\"result\":\"int64\",\"idempotent\":true,\"alias\":\"plus\"}");
    assert_contains(description,
                    "{\"name\":\"parts\",\"type\":{\"list\":{\"type\":\"shop.Order\"}}}");
    assert_contains(description, "{\"name\":\"L\",\"number\":10,\"alias\":\"big\"}");
    assert_ok(ta_close(cx));
}

EVERY_ROUTE(an_extension_that_looks_like_our_mark_comes_through)
{
    ta_ctx *cx = begin(state, NULL);
    ta_value items[] = {ta_ext(84, "\0\0", 2), ta_int(1)};
    for (int round = 0; round < 2; round++) {
        ta_value got;
        assert_ok(ta_wait(cx, shop_echo(cx, shop, ta_array(items, 2)), &got));
        assert_string_equal(json_of(ta_value, got), "[{\"ext\":84,\"data\":\"AAA=\"},1]");
    }
    assert_ok(ta_close(cx));
}

TA_STRUCT(newer_line, (double, price), (size, fit), (ta_str, item));
TA_STRUCT(newer_order, (ta_list(newer_line), lines), (bool, gift, TA_DEFAULT(true)));
#define newer_shop_METHODS TA_ASK(newer_order, place, (newer_order, goods))
TA_INTERFACE(newer_shop);

EVERY_LINK(peers_with_different_versions_of_a_struct_understand_each_other)
{
    ta_ctx *cx = begin(state, NULL);
    newer_order sent = {ta_list_of(newer_line, {9.5, size_large, "tea"}), false};
    for (int round = 0; round < 3; round++) {
        newer_order got;
        assert_ok(ta_wait(cx, newer_shop_place(cx, (ta_ref(newer_shop)){shop.id}, sent), &got));
        assert_string_equal(
            json_of(newer_order, got),
            "{\"lines\":[{\"price\":0.0,\"fit\":\"L\",\"item\":\"tea\"}],\"gift\":true}");
    }
    assert_ok(ta_close(cx));
}

EVERY_LINK(what_cannot_be_encoded_fails_that_call_alone)
{
    ta_ctx *cx = begin(state, NULL);
    ta_bytes huge = {calloc(1, 400000000), 400000000};
    for (int round = 0; round < 2; round++) {
        ta_future(int64_t) before = shop_sum(cx, shop, 1, 2);
        assert_fails(
            cx, ta_status(cx, shop_weigh(cx, shop, huge)), TA_ELIMIT,
            "shop.weigh: argument 1 (blob): message is over 64 MiB (limit max_message_bytes)");
        assert_ok(ta_wait(cx, before, NULL));
    }
    free((void *)huge.data);
    assert_fails(cx, ta_wait(cx, shop_inflate(cx, shop, 65 << 20), NULL), TA_ELIMIT,
                 "shop.inflate: result");
    assert_fails(cx, ta_wait(cx, shop_garble(cx, shop), NULL), TA_EFORMAT, "not UTF-8");
    assert_true(memory.peak_bytes < 2 << 20);

    ta_bytes large;
    size_t weight;
    assert_ok(ta_wait(cx, shop_inflate(cx, shop, 5000000), &large));
    assert_ok(ta_wait(cx, shop_weigh(cx, shop, large), &weight));
    assert_int_equal(weight, 5000000);
    assert_ok(ta_close(cx));
}

EVERY_LINK(nesting_is_held_to_its_limit_both_ways)
{
    ta_ctx *cx = begin(state, NULL);
    static ta_value chain[1026];
    for (size_t i = 0; i < 1025; i++)
        chain[i] = ta_array(&chain[i + 1], 1);
    for (int round = 0; round < 2; round++) {
        assert_fails(cx, ta_status(cx, shop_echo(cx, shop, chain[0])), TA_ELIMIT,
                     "(limit max_depth)");
        assert_ok(ta_wait(cx, shop_echo(cx, shop, chain[1]), NULL));
    }
    assert_ok(ta_close(cx));
}

EVERY_ROUTE(a_flood_over_two_hops_arrives_in_order_in_bounded_memory)
{
    enum { TELLS = 300000 };
    if (goes_one_by_one(state))
        return;
    ta_ctx *cx = begin(state, &(ta_options){.memory_budget = 64 << 20});
    keeper_state last = {0};
    ta_listen(cx, "inproc://last", open_shop(cx, &last));
    keeper.relay = shop_connect(cx, "inproc://last");

    size_t refusals = 0;
    for (int64_t sent = 0; sent < TELLS;) {
        int status = shop_count(cx, shop, sent);
        sent += status == TA_OK;
        refusals += status == TA_EFULL;
        assert_ok(status == TA_EFULL ? ta_wait(cx, ta_ready(cx, shop), NULL) : status);
    }
    poll_until(cx, last.next == TELLS);
    assert_false(last.out_of_order);
    assert_true(refusals > 0);
    assert_true(memory.peak_bytes < 2 << 20);
    assert_ok(ta_close(cx));
}

EVERY_ROUTE(closing_delivers_the_tells_that_were_queued)
{
    ta_ctx *cx = begin(state, NULL);
    for (int64_t i = 0; i < 1000; i++)
        assert_ok(shop_count(cx, shop, i));
    assert_ok(ta_close(cx));
    assert_int_equal(keeper.next, 1000);
}

EVERY_LINK(asks_in_flight_are_limited_and_answered_out_of_order)
{
    if (goes_one_by_one(state))
        return;
    ta_ctx *cx = begin(state, &(ta_options){.limits.max_asks = 2});
    assert_ok(ta_wait(cx, ta_ready(cx, shop), NULL));
    ta_future(void) held = shop_hold(cx, shop);
    ta_future(int64_t) quick = shop_sum(cx, shop, 1, 2);
    assert_fails(cx, ta_status(cx, shop_sum(cx, shop, 1, 2)), TA_EFULL, "(limit max_asks)");
    assert_ok(ta_wait(cx, ta_ready(cx, shop), NULL));
    assert_ok(ta_status(cx, quick));
    assert_int_equal(ta_status(cx, held), TA_LATER);
    assert_ok(ta_done(cx, keeper.held));
    assert_ok(ta_wait(cx, held, NULL));

    assert_int_equal(ta_wait(cx, shop_hold(ta_within(cx, 5), shop), NULL), TA_EDEADLINE);
    poll_until(cx, keeper.holds == 2);
    ta_done(cx, keeper.held);
    assert_ok(ta_wait(cx, shop_sum(cx, shop, 1, 2), NULL));
    assert_ok(ta_close(cx));
}

EVERY_ROUTE(a_handler_sees_who_calls)
{
    ta_ctx *cx = begin(state, NULL);
    ta_str who;
    assert_ok(ta_wait(cx, shop_whoami(cx, shop), &who));
    const char *route = *state;
    const char *expected = route[0] == 'u'   ? ta_fmt(cx, "unix uid=%d", (int)getuid())
                           : route[0] == 'i' ? "inproc uid=-1"
                           : route[0] == 'l' ? "local"
                           : route[6] == '[' ? "[::1]:"
                                             : "127.0.0.1:";
    assert_contains(who, expected);
    assert_ok(ta_close(cx));
}

EVERY_LINK(a_steady_stream_of_calls_allocates_almost_nothing)
{
    if (goes_one_by_one(state) || strstr(*state, "compress"))
        return;
    enum { BATCH = 1000, BATCHES = 60, WARM_UP = 10 };

    /* Calls that come after a time slice is spent wait in the mailbox, which does allocate. */
    ta_ctx *cx = allocating_as_usual(begin(state, &(ta_options){.hog_ms = 1000000}));
    size_t before = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        before = batch == WARM_UP ? memory.allocations : before;
        ta_future(scalars) answers[BATCH];
        for (int i = 0; i < BATCH; i++)
            answers[i] = shop_mirror(cx, shop, (scalars){.i32 = i, .text = "some text"});
        for (int i = BATCH; i-- > 0;) {
            scalars got;
            assert_ok(ta_wait(cx, answers[i], &got));
            assert_true(got.i32 == i && strcmp(got.text, "some text") == 0);
        }
    }
    assert_true(memory.allocations - before < (BATCHES - WARM_UP) * BATCH / 100);
    assert_ok(ta_close(cx));
}

EVERY_LINK(what_a_turn_borrowed_outlives_a_flush)
{
    ta_ctx *cx = begin(state, NULL);
    ta_str borrowed = ta_fmt(cx, "still here");
    for (int i = 0; i < 20; i++)
        shop_inflate(cx, shop, 50000);
    assert_ok(shop_count(cx, shop, 0));
    assert_ok(ta_flush(cx));
    assert_string_equal(borrowed, "still here");
    assert_ok(ta_close(cx));
}

TA_STRUCT(old_point, (int32_t, x), TA_NAME("Point"));
TA_STRUCT(new_point, (double, x), TA_NAME("Point"));
#define plotter_METHODS TA_TELL(plot, (old_point, from), (new_point, to))
TA_INTERFACE(plotter);

typedef struct {
    int plots;
} pen;
TA_ACTOR(pen, plotter);

static int pen_plot(pen *self, ta_ctx *cx, old_point from, new_point to)
{
    (void)cx, (void)from, (void)to;
    self->plots++;
    return TA_OK;
}

TEST(a_struct_that_is_described_under_a_number_still_gives_its_name)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(plotter) actor = ta_spawn(cx, pen, NULL);
    ta_value description;
    assert_ok(ta_wait(cx, ta_ask_by_name(cx, actor, "rpc.describe", ta_nil()), &description));
    const char *types = json_of(ta_value, *ta_find(&description, "types"));
    assert_contains(types, "\"Point\":{\"kind\":\"struct\",\"fields\":");
    assert_contains(types, "\"Point_2\":{\"kind\":\"struct\",\"name\":\"Point\",\"fields\":");
    ta_close(cx);
}
