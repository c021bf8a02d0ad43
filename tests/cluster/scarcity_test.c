/*
 * Fails each allocation of a conversation over NATS in turn. Nothing may crash, hang or leak.
 */
#include "rig.h"

static bool converse(const struct nats *nats)
{
    ta_ctx *cx = ta_open(&(ta_options){.log = ignore_log, .heartbeat_ms = 200, .drain_ms = 200});
    if (!cx)
        return false;
    ta_listen(cx, nats_url(nats, "clerks"), open_clerk(cx, "a", -1));
    ta_ref(clerk) one = clerk_connect(cx, nats_url(nats, "clerks"));
    ta_ref(clerk) any = clerk_connect(cx, nats_url(nats, "clerks?route=spread"));
    ta_topic(int) numbers = ta_nats_topic(cx, int, nats_url(nats, "numbers"), TA_SLOW_FAILS, 1);
    ta_sink(int) sink;
    ta_stream(int) heard = ta_stream_open(cx, int, &sink);
    ta_cancel(cx, ta_nats_instances(cx, nats_url(nats, "")));
    bool is_whole = ta_subscribe(cx, numbers, sink) == TA_LATER &&
                    ta_publish(cx, int, numbers, 1) == TA_OK &&
                    ta_wait(ta_within(cx, 100), ta_next(cx, heard), NULL) == TA_OK;
    is_whole &=
        strcmp(answer_of(cx, clerk_dawdle_safely(ta_within(cx, 100), one, "b", 0)), "a") == 0;
    is_whole &= strcmp(answer_of(cx, clerk_name(ta_within(cx, 100), any)), "a") == 0;
    ta_close(cx);
    return is_whole;
}

TEST(in_services_routes_and_topics)
{
    struct nats nats = start_nats("", 0);
    for (int tries = 0; !converse(&nats); memory = (struct memory){0})
        assert_true(++tries < 50);
    size_t allocations = memory.allocations;
    size_t spoiled = 0;
    for (size_t number = 1; number <= allocations; number++) {
        memory = (struct memory){.fail_at = number};
        spoiled += !converse(&nats);
        if (memory.live_blocks > 0)
            fail_msg("failing allocation %zu leaks %zu blocks", number, memory.live_blocks);
    }
    assert_true(spoiled > 0);
    stop_nats(&nats);
}
