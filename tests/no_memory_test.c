/*
 * Each allocation of a whole conversation fails in turn, alone and then with those after it.
 * Nothing may crash, hang, leak or give a wrong answer.
 */
#include "club.h"
#include "lab.h"
#include "shop.h"
#include "support.h"
#include "zoo.h"

static bool order_is_whole(const order *got)
{
    return got->lines.count == 2 && strcmp(got->lines.items[1].item, "caf\xc3\xa9") == 0 &&
           got->parts.count == 1 && got->parts.items[0].id == 2;
}

static void assert_no_surprise(ta_ctx *cx, int status)
{
    if (status != TA_OK && status != TA_ENOMEM && status != TA_ESTALE && status != TA_ELOST &&
        status != TA_ENOTSENT && status != TA_EINVAL && status != TA_EFAILED)
        fail_msg("allocation %zu: %s", memory.fail_at, ta_last_error(cx)->message);
}

/* Returns how many calls succeeded. */
static int call_everything(ta_ctx *cx, ta_ref(shop) shop)
{
    static ta_value chain[41];
    for (size_t i = 0; i < 40; i++)
        chain[i] = ta_array(&chain[i + 1], 1);
    int statuses[8];
    order got;
    statuses[0] = ta_wait(cx, shop_place(cx, shop, full_order()), &got);
    assert_true(statuses[0] != TA_OK || order_is_whole(&got));
    statuses[1] = ta_wait(
        cx, shop_place(ta_within(ta_with_metadata(cx, "k", "v"), 60000), shop, full_order()), &got);
    assert_true(statuses[1] != TA_OK || order_is_whole(&got));

    ta_str who;
    ta_bytes large;
    statuses[2] = ta_wait(cx, shop_whoami(cx, shop), &who);
    assert_true(statuses[2] != TA_OK || *who);
    statuses[3] = ta_wait(cx, shop_inflate(cx, shop, 300000), &large);
    assert_true(statuses[3] != TA_OK || large.size == 300000);
    statuses[4] = ta_wait(cx, shop_echo(cx, shop, chain[0]), NULL);
    statuses[5] = ta_wait(cx, shop_nap(cx, shop, 0), NULL);
    statuses[6] = ta_wait(cx, ta_ask_by_name(cx, shop, "rpc.describe", ta_nil()), NULL);
    statuses[7] = ta_wait(cx, ta_ask_by_name(cx, shop, "counted", ta_nil()), NULL);
    assert_true(ta_wait(cx, shop_refuse(cx, shop, "closed"), NULL) < 0);
    assert_no_surprise(cx, shop_count(cx, shop, 0));

    int succeeded = 0;
    for (size_t i = 0; i < COUNT(statuses); i++) {
        assert_no_surprise(cx, statuses[i]);
        succeeded += statuses[i] == TA_OK;
    }
    return succeeded;
}

static bool converse(const char *url)
{
    ta_ctx *cx = allocating_as_usual(open_runtime(&(ta_options){.drain_ms = 100}));
    if (!cx)
        return false;
    keeper_state keeper = {0};
    ta_ref(shop) shop = open_shop(cx, &keeper);
    bool whole = !url || ta_listen(cx, url, shop) == TA_OK;
    if (url && whole)
        shop = ta_connect_with(cx, shop, ta_listener_url(cx, 0),
                               &(ta_connect_options){.timeout_ms = 2000});
    whole = whole && call_everything(cx, shop) == 8;
    ta_close(cx);
    return whole;
}

static bool gives(ta_ctx *cx, ta_future(int64_t) future, int64_t expected)
{
    int64_t value;
    int status = ta_wait(ta_within(cx, 600000), future, &value);
    if (status == TA_EDEADLOCK || status == TA_EDEADLINE || (status == TA_OK && value != expected))
        fail_msg("allocation %zu: %s", memory.fail_at, status ? "a call hangs" : "a wrong answer");
    return status == TA_OK;
}

static bool experiment(ta_ctx *cx, ta_ref(lab) to, ta_ref(lab) ours)
{
    int succeeded =
        gives(cx, lab_total(cx, to, lab_doubled(cx, to, lab_count(cx, ours, 30, false))), 930);
    succeeded += gives(cx, lab_twice_by(cx, to, ours, 4), 8);
    ta_ref(lab) own;
    succeeded +=
        ta_wait(cx, lab_login(cx, to), &own) == TA_OK && gives(cx, lab_twice(cx, own, 2), 4);
    ta_stream(int64_t) news = lab_news(cx, to);
    int64_t announced;
    succeeded += gives(cx, lab_twice(cx, to, 1), 2) &&
                 ta_wait(cx, lab_announce(cx, to, 1, 1), &announced) == TA_OK && announced == 1 &&
                 gives(cx, ta_next(cx, news), 1);
    ta_wait(cx, lab_crash(cx, to), NULL);
    ta_future(int64_t) both[] = {lab_twice(cx, to, 3), lab_twice(cx, ours, 3)};
    return succeeded + gives(cx, ta_race(cx, int64_t, both, 2), 6) == 5;
}

/* The simulator keeps the order of allocations the same, with two loops too. */
static bool simulate(const char *url)
{
    lab_notes notes = {0};
    ta_sim *sim = ta_sim_open(NULL);
    ta_ctx *cx =
        sim ? ta_sim_host(sim, "host", &(ta_options){.threads = 2, .log = ignore_log}) : NULL;
    bool whole = cx;
    if (cx) {
        ta_ref(lab) to = open_lab(
            cx, &notes, &(ta_spawn_options){.loop = TA_LOOP(1), .restart = TA_RESTART_ONE});
        whole = !url || (url = listen_at(cx, url, to, NULL));
        whole =
            whole && experiment(cx, url ? lab_connect(cx, url) : to, open_lab(cx, &notes, NULL));
    }
    ta_close(cx);
    ta_sim_close(sim);
    return whole;
}

static bool convert(const char *unused)
{
    (void)unused;
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    order got;
    ta_bytes text = {full_order_json, strlen(full_order_json)};
    int status = json ? ta_decode(json, order, text, &got) : TA_ENOMEM;
    order *kept = status == TA_OK ? ta_keep(NULL, order, got) : NULL;
    status = kept ? ta_encode(json, order, kept, &text) : status == TA_OK ? TA_ENOMEM : status;
    assert_true(status == TA_ENOMEM ||
                (status == TA_OK && strcmp(text.data, full_order_json) == 0));
    ta_drop(NULL, kept);
    ta_codec_close(json);
    return status == TA_OK;
}

static bool convert_graph(const char *format)
{
    const ta_type *more[] = {ta_typeof(node), NULL};
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format ? TA_JSON : TA_MSGPACK,
                                                        .filter = {"zoo.**", "sea.**", more}});
    park sent = full_park();
    park got;
    ta_bytes bytes;
    int status = codec ? ta_encode(codec, park, &sent, &bytes) : TA_ENOMEM;
    status = status == TA_OK ? ta_feed(codec, bytes) : status;
    status = status == TA_OK ? ta_decode_next(codec, park, &got) : status;
    park *kept = status == TA_OK ? ta_keep(NULL, park, got) : NULL;
    assert_true(status == TA_OK || status == TA_ENOMEM);
    bool whole = kept && ta_equal(park, kept, &sent);
    memory.fail_at = 0;
    assert_true(!kept || strcmp(json_of(park, *kept), full_park_json) == 0);
    ta_drop(NULL, kept);
    ta_codec_close(codec);
    return whole;
}

static void fail_each_allocation(bool (*scenario)(const char *), const char *url)
{
    assert_true(scenario(url));
    size_t allocations = memory.allocations;
    size_t spoiled = 0;
    for (size_t span = 0; span <= 3; span += 3) {
        for (size_t number = 1; number <= allocations; number++) {
            memory = (struct memory){.fail_at = number, .fail_span = span};
            spoiled += !scenario(url);
            if (memory.live_blocks > 0)
                fail_msg("failing allocation %zu leaks %zu blocks", number, memory.live_blocks);
        }
    }
    assert_true(spoiled > allocations / 4);
}

TEST(in_the_codec)
{
    fail_each_allocation(convert, NULL);
}

TEST(in_graphs)
{
    fail_each_allocation(convert_graph, NULL);
    memory = (struct memory){0};
    fail_each_allocation(convert_graph, "json");
}

TEST(in_local_calls)
{
    fail_each_allocation(converse, NULL);
}

TEST(in_the_native_dialect)
{
    fail_each_allocation(converse, "inproc://shop");
    memory = (struct memory){0};
    fail_each_allocation(converse, "tcp://localhost:0");
}

TEST(in_the_plain_dialect)
{
    fail_each_allocation(converse, "unix://no_memory.sock?dialect=plain");
}

TEST(in_json)
{
    fail_each_allocation(converse, "inproc://shop?encoding=json");
    memory = (struct memory){0};
    fail_each_allocation(converse, "inproc://shop?encoding=json&dialect=plain");
}

TEST(in_streams_and_references)
{
    fail_each_allocation(simulate, NULL);
    memory = (struct memory){0};
    fail_each_allocation(simulate, "tcp://host:1");
}

TEST(in_websocket_and_long_polling)
{
    fail_each_allocation(simulate, "http://host:1/lab?compress=on");
    memory = (struct memory){0};
    fail_each_allocation(simulate, "http://host:1/lab|transport=poll");
}

static bool log_in(const char *route)
{
    club_notes notes = {0};
    ta_sim *sim = ta_sim_open(NULL);
    ta_ctx *cx =
        sim ? ta_sim_host(sim, "host", &(ta_options){.threads = 2, .log = ignore_log}) : NULL;
    const char *url = cx ? listen_at(cx, route, open_club(cx, &notes, 0), NULL) : NULL;
    int succeeded = 0;
    if (url) {
        ta_ref(club) club = club_connect(cx, url);
        ta_str name;
        succeeded += ta_wait(cx, club_cart(ta_within(cx, 99000), club), NULL) == TA_OK;
        succeeded +=
            ta_wait(cx, club_login(ta_within(ta_with_metadata(cx, "k", "v"), 99000), club, "ada"),
                    NULL) == TA_OK;
        succeeded += ta_wait(cx, club_who(ta_within(cx, 99000), club), &name) == TA_OK &&
                     strcmp(name, "ada") == 0;
        succeeded += ta_wait(cx, ta_session(ta_within(cx, 99000), club, club), NULL) == TA_OK;
        succeeded += ta_wait(cx, club_logout(ta_within(cx, 99000), club), NULL) == TA_OK;
    }
    ta_close(cx);
    ta_sim_close(sim);
    return succeeded == 5;
}

TEST(in_sessions)
{
    fail_each_allocation(log_in, "tcp://host:1");
    memory = (struct memory){0};
    fail_each_allocation(log_in, "http://host:1|transport=post");
}

static bool send_a_large_message(const char *route)
{
    static const uint8_t blob[(2 << 20) + 1];
    keeper_state keeper = {0};
    ta_sim *sim = ta_sim_open(NULL);
    ta_ctx *cx =
        sim ? allocating_as_usual(ta_sim_host(sim, "host", &(ta_options){.log = ignore_log}))
            : NULL;
    const char *url = cx ? listen_at(cx, route, open_shop(cx, &keeper), NULL) : NULL;
    ta_value echoed;
    int status = TA_ENOMEM;
    if (url)
        status =
            ta_wait(ta_within(cx, 600000),
                    shop_echo(cx, shop_connect(cx, url), ta_binary(blob, sizeof blob)), &echoed);
    assert_true(status == TA_OK ? echoed.count >= sizeof blob
                                : status != TA_EDEADLINE && status != TA_EDEADLOCK);
    ta_close(cx);
    assert_ok(ta_sim_close(sim));
    return status == TA_OK;
}

TEST(in_large_messages)
{
    fail_each_allocation(send_a_large_message, "tcp://host:1|dialect=plain&encoding=json");
}
