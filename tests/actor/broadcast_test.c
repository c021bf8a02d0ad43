/*
 * Topics with many subscribers: one copy, one encoding, and slices.
 */
#include "office.h"

/* Its conversions are counted, and so are the copies and the encodings of a bulletin. */
typedef struct {
    int64_t number;
} serial;

static size_t conversions;

static const char *serial_pack(ta_space *space, const serial *value, int64_t *number)
{
    (void)space;
    conversions++;
    *number = value->number;
    return NULL;
}

static const char *serial_unpack(ta_space *space, int64_t number, serial *value)
{
    (void)space;
    value->number = number;
    return NULL;
}

TA_CUSTOM(serial, int64_t, serial_pack, serial_unpack);
TA_STRUCT(bulletin, (serial, id), (ta_bytes, data), (ta_value, extra), (ta_ref(lab), contact));

/* Each that a channel has sent moves the number of the bulletin's shape on by one. */
TA_STRUCT(filler_0, (int, a));
TA_STRUCT(filler_1, (int, b));
TA_STRUCT(filler_2, (int, c));
TA_STRUCT(filler_3, (int, d));
TA_STRUCT(filler_4, (int, e));
TA_STRUCT(filler_5, (int, f));
TA_STRUCT(fillers, (ta_optional(filler_0), a), (ta_optional(filler_1), b),
          (ta_optional(filler_2), c), (ta_optional(filler_3), d), (ta_optional(filler_4), e),
          (ta_optional(filler_5), f));

#define station_METHODS            \
    TA_STREAM(bulletin, listen_in) \
    TA_ASK(fillers, fill, (int, how_many))
TA_INTERFACE(station);

/* One with a source passes that one's bulletins on. */
typedef struct {
    ta_topic(bulletin) topic;
    ta_ref(station) source;
} announcer;
TA_ACTOR(announcer, station);

static int announcer_listen_in(announcer *self, ta_ctx *cx, ta_sink(bulletin) out)
{
    return self->source.id ? ta_forward(cx, out, station_listen_in(cx, self->source))
                           : ta_subscribe(cx, self->topic, out);
}

static int announcer_fill(announcer *self, ta_ctx *cx, ta_promise(fillers) reply, int how_many)
{
    (void)self;
    fillers some = {0};
    bool *present[] = {&some.a.present, &some.b.present, &some.c.present,
                       &some.d.present, &some.e.present, &some.f.present};
    for (int i = 0; i < how_many; i++)
        *present[i] = true;
    return ta_reply(cx, fillers, reply, some);
}

static struct {
    ta_sim *sim;
    ta_ctx *server;
    ta_ctx *cx;
    ta_topic(bulletin) topic;
    ta_ref(station) own;
} the;

/* Port 1 subscribes directly. The others forward, on another loop, and port 4 to a third. */
static const char *const urls[] = {"tcp://server:1", "tcp://server:2",
                                   "tcp://server:1?encoding=json", "http://server:3/",
                                   "http://server:4/?transport=poll"};

static ta_ctx *begin(ta_sim_options network, ta_limits limits, ta_when_slow when_slow,
                     size_t backlog)
{
    logged[0] = '\0';
    the.sim = ta_sim_open(&network);
    ta_ctx *server = the.server = ta_sim_host(
        the.sim, "server", &(ta_options){.threads = 3, .log = keep_log, .limits = limits});
    the.topic = ta_topic_open(server, bulletin, when_slow, backlog);
    the.own = ta_spawn_with(server, announcer, &(announcer){.topic = the.topic},
                            &(ta_spawn_options){.loop = TA_LOOP(0)});
    ta_ref(station) relay = ta_spawn_with(server, announcer, &(announcer){.source = the.own},
                                          &(ta_spawn_options){.loop = TA_LOOP(1)});
    const ta_listen_options on[] = {
        {.loop = TA_LOOP(0)}, {.loop = TA_LOOP(1)}, {.loop = TA_LOOP(2)}};
    assert_ok(ta_listen_with(server, "tcp://server:1", the.own, &on[0]));
    assert_ok(ta_listen_with(server, "tcp://server:2", relay, &on[1]));
    assert_ok(ta_listen_with(server, "http://server:3/", relay, &on[1]));
    assert_ok(ta_listen_with(server, "http://server:4/", relay, &on[2]));
    return the.cx = ta_sim_host(the.sim, "client", &(ta_options){.log = ignore_log});
}

static ta_ctx *begin_usually(void)
{
    return begin((ta_sim_options){.delay_us = 500}, (ta_limits){0}, TA_SLOW_FAILS, 1000);
}

static void end(void)
{
    ta_close(the.cx);
    ta_close(the.server);
    assert_ok(ta_sim_close(the.sim));
}

static void subscribe_all(ta_stream(bulletin) * streams, size_t count)
{
    for (size_t i = 0; i < count; i++)
        streams[i] = station_listen_in(the.cx, station_connect(the.cx, urls[i % COUNT(urls)]));
    let_pass(the.cx, 5000);
}

static uint8_t pattern[(1 << 20) + 256];

static bulletin numbered(int64_t number, size_t size)
{
    for (size_t i = pattern[1] ? sizeof pattern : 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i % 251);
    return (bulletin){.id = {number}, .data = {pattern + number % 251, size}};
}

static int publish(bulletin value)
{
    return ta_publish(the.server, bulletin, the.topic, value);
}

static bulletin next_of(ta_ctx *cx, ta_stream(bulletin) stream)
{
    bulletin got;
    if (ta_wait(cx, ta_next(cx, stream), &got) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return got;
}

static void assert_next(ta_ctx *cx, ta_stream(bulletin) stream, int64_t number, size_t size)
{
    bulletin got = next_of(cx, stream);
    assert_int_equal(got.id.number, number);
    assert_int_equal(got.data.size, size);
    assert_memory_equal(got.data.data, numbered(number, size).data.data, size);
}

/* One copy. */

static size_t conversions_for(size_t subscribers)
{
    ta_stream(bulletin) streams[100];
    ta_ctx *cx = begin_usually();
    subscribe_all(streams, subscribers);
    assert_ok(ta_sim_partition(the.sim, "server", "client", true));
    conversions = 0;
    assert_ok(publish(numbered(7, 500)));
    let_pass(cx, 100);
    size_t count = conversions;
    assert_ok(ta_sim_partition(the.sim, "server", "client", false));
    for (size_t i = 0; i < subscribers; i++)
        assert_next(cx, streams[i], 7, 500);
    end();
    return count;
}

TEST(a_value_is_copied_and_encoded_no_more_often_for_more_subscribers)
{
    assert_int_equal(conversions_for(100), conversions_for(COUNT(urls)));
}

TEST(a_large_value_reaches_all_within_a_budget_that_holds_only_a_few_copies)
{
    ta_stream(bulletin) streams[60];
    ta_ctx *cx = begin((ta_sim_options){.delay_us = 500}, (ta_limits){.max_buffer_bytes = 12 << 20},
                       TA_SLOW_FAILS, 10);
    subscribe_all(streams, COUNT(streams));
    assert_ok(ta_sim_partition(the.sim, "server", "client", true));
    size_t before = memory.live_bytes;
    assert_ok(publish(numbered(1, 1 << 20)));
    assert_ok(publish(numbered(2, 1 << 20)));
    let_pass(cx, 1000);
    assert_in_range(memory.live_bytes - before, 2 << 20, 30 << 20);
    assert_ok(ta_sim_partition(the.sim, "server", "client", false));
    for (size_t i = 0; i < COUNT(streams); i++) {
        assert_next(cx, streams[i], 1, 1 << 20);
        assert_next(cx, streams[i], 2, 1 << 20);
    }
    assert_string_equal(logged, "");
    end();
}

TEST(shared_bytes_are_sent_again_when_a_channel_resumes)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        ta_stream(bulletin) streams[10];
        ta_ctx *cx = begin(
            (ta_sim_options){
                .seed = seed, .delay_us = 300, .drop_one_in = 25, .splits_reads = true},
            (ta_limits){0}, TA_SLOW_FAILS, 1000);
        ta_ref(station) far[COUNT(streams)];
        for (size_t i = 0; i < COUNT(streams); i++) {
            far[i] = station_connect(cx, urls[i % COUNT(urls)]);
            streams[i] = station_listen_in(cx, far[i]);
        }
        let_pass(cx, 20000);
        for (int64_t number = 0; number < 200; number++) {
            assert_ok(publish(numbered(number, (size_t)(number * number % 997))));
            let_pass(cx, number % 7 ? 0 : 1);
        }
        for (size_t i = 0; i < COUNT(streams); i++)
            for (int64_t number = 0; number < 200; number++)
                assert_next(cx, streams[i], number, (size_t)(number * number % 997));
        end();
    }
}

/* Channels that differ. */

TEST(channels_that_have_numbered_their_shapes_differently_read_the_same)
{
    ta_stream(bulletin) streams[14];
    ta_ctx *cx = begin_usually();
    for (size_t i = 0; i < COUNT(streams); i++) {
        ta_ref(station) far = station_connect(cx, urls[0]);
        assert_done(cx, station_fill(cx, far, (int)(i % 7)));
        streams[i] = station_listen_in(cx, far);
    }
    let_pass(cx, 100);
    for (int64_t number = 0; number < 3; number++)
        assert_ok(publish(numbered(number, 200)));
    for (size_t i = 0; i < COUNT(streams); i++)
        for (int64_t number = 0; number < 3; number++)
            assert_next(cx, streams[i], number, 200);
    end();
}

TEST(a_value_that_json_cannot_hold_ends_no_subscription_and_is_counted)
{
    ta_stream(bulletin) streams[COUNT(urls)];
    ta_ctx *cx = begin_usually();
    subscribe_all(streams, COUNT(streams));
    ta_stream(bulletin) gathered =
        station_listen_in(cx, station_connect(cx, "tcp://server:1?dialect=plain&encoding=json"));
    let_pass(cx, 100);
    bulletin odd = numbered(1, 10);
    odd.extra = ta_dict(&(ta_pair){ta_array((ta_value[]){ta_int(1)}, 1), ta_int(2)}, 1);
    assert_ok(publish(odd));
    assert_ok(publish(numbered(2, 10)));
    assert_ok(ta_end(the.server, the.topic));
    for (size_t i = 0; i < COUNT(streams); i++) {
        if (!strstr(urls[i], "json"))
            assert_next(cx, streams[i], 1, 10);
        assert_next(cx, streams[i], 2, 10);
    }
    assert_next(cx, gathered, 2, 10);
    assert_int_equal(ta_undelivered(the.server), 2);
    assert_contains(logged, "a published bulletin was not sent");
    end();
}

TEST(each_subscriber_can_call_a_reference_in_a_value)
{
    ta_stream(bulletin) streams[COUNT(urls)];
    lab_notes notes = {0};
    ta_ctx *cx = begin_usually();
    subscribe_all(streams, COUNT(streams));
    bulletin card = numbered(1, 300);
    card.contact = open_lab(the.server, &notes, NULL);
    assert_ok(publish(card));
    for (int64_t i = 0; i < (int64_t)COUNT(streams); i++)
        assert_int_equal(number_of(cx, lab_twice(cx, next_of(cx, streams[i]).contact, i)), 2 * i);
    end();
}

/* Slices. */

struct audience {
    size_t heard;
    size_t ended;
    size_t out_of_order;
    int64_t next[100000];
};

TA_STEP(hear, struct audience, bulletin, (size_t, seat))
{
    self->ended += error && error->code == TA_END;
    self->heard += !error;
    self->out_of_order += !error && value.id.number != self->next[seat]++;
    return TA_OK;
}

TEST(other_calls_are_answered_while_a_hundred_thousand_are_served_in_order)
{
    static struct audience audience;
    begin_usually();
    ta_ctx *cx = the.server;
    for (size_t seat = 0; seat < COUNT(audience.next); seat++) {
        assert_int_equal(ta_each(&audience, cx, station_listen_in(cx, the.own), hear, seat),
                         TA_LATER);
        if (seat % 1000 == 999)
            assert_done(cx, station_fill(cx, the.own, 0));
    }
    size_t answers = 0;
    for (int64_t number = 0; number < 3; number++, answers++) {
        assert_ok(publish(numbered(number, 0)));
        assert_done(cx, station_fill(cx, the.own, 0));
    }
    assert_in_range(audience.heard, 0, COUNT(audience.next) / 10);
    assert_ok(ta_end(cx, the.topic));
    poll_until(cx, audience.ended == COUNT(audience.next));
    assert_int_equal(audience.heard, answers * COUNT(audience.next));
    assert_int_equal(audience.out_of_order, 0);
    end();
}

enum { MANY = 80, SIZE = 20000, PUBLISHED = 60 };

/* All but the first keep up. Gives how many values went out. */
static int64_t outpace_the_first(ta_stream(bulletin) * streams, ta_when_slow when_slow)
{
    ta_ctx *cx = begin((ta_sim_options){0}, (ta_limits){0}, when_slow, 4);
    ta_ref(station) far = station_connect(cx, urls[0]);
    for (size_t i = 0; i < MANY; i++)
        streams[i] = station_listen_in(cx, far);
    let_pass(cx, 100);
    int64_t number = 0;
    for (; number < PUBLISHED && publish(numbered(number, SIZE)) == TA_OK; number++)
        for (size_t i = 1; i < MANY; i++)
            assert_next(cx, streams[i], number, SIZE);
    return number;
}

TEST(among_many_a_slow_subscriber_gets_the_latest)
{
    ta_stream(bulletin) streams[MANY];
    assert_int_equal(outpace_the_first(streams, TA_SLOW_LATEST), PUBLISHED);
    assert_next(the.cx, streams[0], 0, SIZE);
    assert_next(the.cx, streams[0], PUBLISHED - 1, SIZE);
    end();
}

TEST(among_many_a_slow_subscriber_fails_alone)
{
    ta_stream(bulletin) streams[MANY];
    assert_int_equal(outpace_the_first(streams, TA_SLOW_FAILS), PUBLISHED);
    bulletin got;
    int status;
    for (int64_t n = 0; (status = ta_wait(the.cx, ta_next(the.cx, streams[0]), &got)) == TA_OK; n++)
        assert_int_equal(got.id.number, n);
    assert_fails(the.cx, status, TA_ELIMIT, "too slow");
    end();
}

TEST(among_many_a_slow_subscriber_blocks_the_publisher_and_misses_nothing)
{
    ta_stream(bulletin) streams[MANY];
    int64_t count = outpace_the_first(streams, TA_SLOW_BLOCKS);
    assert_in_range(count, 4, PUBLISHED - 1);
    assert_int_equal(publish(numbered(count, SIZE)), TA_EFULL);
    for (int64_t number = 0; number < count; number++)
        assert_next(the.cx, streams[0], number, SIZE);
    assert_done(the.server, ta_ready(the.server, the.topic));
    assert_ok(publish(numbered(count, SIZE)));
    assert_next(the.cx, streams[0], count, SIZE);
    end();
}
