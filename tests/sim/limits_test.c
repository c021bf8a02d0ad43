/*
 * The limits that a sender meets, and the time to resume, at their defaults: just under, just over
 * and at ten times. tests/limits has those that need much memory.
 */
#include "distance.h"

enum { KIB = 1024, MIB = 1024 * KIB, MOST = 65536, LARGEST_CALL = 64 };

static struct {
    ta_sim *sim;
    ta_ctx *server;
    lab_notes notes;
    ta_ref(lab) lab;
} world;

static ta_ctx *begin(void)
{
    world.notes = (lab_notes){0};
    world.sim = ta_sim_open(&(ta_sim_options){.delay_us = 100});
    world.server = ta_sim_host(world.sim, "server", &(ta_options){.log = ignore_log});
    ta_ctx *cx = ta_sim_host(world.sim, "client", &(ta_options){.log = ignore_log});
    assert_ok(
        ta_listen(world.server, "tcp://server:1", open_lab(world.server, &world.notes, NULL)));
    world.lab = lab_connect(cx, "tcp://server:1");
    assert_int_equal(number_of(cx, lab_twice(cx, world.lab, 1)), 2);
    return cx;
}

/* Another caller must be served, whatever state the first is in. */
static void end(ta_ctx *cx, size_t most_bytes)
{
    assert_int_equal(number_of(cx, lab_twice(cx, lab_connect(cx, "tcp://server:1"), 4)), 8);
    assert_in_range(memory.peak_bytes, 0, most_bytes);
    ta_close(cx);
    ta_close(world.server);
    assert_ok(ta_sim_close(world.sim));
}

/* Gives how many notes were taken. Ten times as many must then be refused, and take no memory. */
static int64_t fill(ta_ctx *cx, ta_ref(lab) lab, const char *limit)
{
    int64_t taken = 0;
    while (lab_note(cx, lab, taken + 1) == TA_OK)
        taken++;
    size_t live_bytes = memory.live_bytes;
    for (int64_t i = 0; i < 9 * taken; i++)
        assert_fails(cx, lab_note(cx, lab, taken + 1), TA_EFULL, limit);
    assert_int_equal(memory.live_bytes, live_bytes);
    return taken;
}

static void assert_noted(ta_ctx *cx, ta_ref(lab) lab, int64_t count)
{
    assert_done(cx, ta_ready(cx, lab));
    assert_int_equal(number_of(cx, lab_noted(cx, lab)), count);
    assert_int_equal(world.notes.out_of_order, 0);
}

TEST(a_mailbox_takes_a_mebibyte)
{
    enum { MESSAGE_BYTES = (sizeof(void *) == 8 ? 40 : 32) + 16 }; /* a head, and arguments */
    ta_ctx *cx = begin();
    ta_ref(lab) near = open_lab(cx, &world.notes, NULL);
    assert_done(cx, lab_twice(cx, near, 1));
    assert_int_equal(fill(cx, near, "(limit max_mailbox_bytes)"), MIB / MESSAGE_BYTES + 1);
    assert_noted(cx, near, MIB / MESSAGE_BYTES + 1);
    end(cx, 2UL * MIB);
}

/* What the first so many notes take, by docs/protocol.md: a header, an array, a number, a charge.
 */
static int64_t credit_for(int64_t notes)
{
    int64_t credit = 0;
    for (int64_t n = 1; n <= notes; n++)
        credit += 12 + 1 + (n < 128 ? 1 : n < 256 ? 2 : 3) + 4;
    return credit;
}

TEST(a_target_has_credit_for_256_kibibytes)
{
    ta_ctx *cx = begin();
    ta_ref(lab) own = lab_of(cx, lab_login(cx, world.lab));
    int64_t taken = fill(cx, own, "(limit target_credit_bytes)");
    assert_in_range(credit_for(taken), 256 * KIB, 256 * KIB + LARGEST_CALL);
    assert_int_equal(number_of(cx, lab_twice(cx, world.lab, 2)), 4);
    assert_noted(cx, own, taken);
    end(cx, 2UL * MIB);
}

TEST(a_channel_has_credit_for_16_mebibytes)
{
    enum { TARGETS = 640 }; /* whose own credit comes to ten times the channel's */
    static ta_ref(lab) labs[TARGETS];
    static int64_t taken[TARGETS];
    ta_ctx *cx = begin();
    for (size_t i = 0; i < TARGETS; i++)
        labs[i] = lab_of(cx, lab_login(cx, world.lab));
    int64_t credit = 0;
    for (size_t i = 0; i < TARGETS; i++) {
        while (lab_note(cx, labs[i], taken[i] + 1) == TA_OK)
            taken[i]++;
        assert_contains(ta_last_error(cx)->message,
                        i < 63 ? "target_credit_bytes" : "channel_credit_bytes");
        credit += credit_for(taken[i]);
    }
    assert_in_range(credit, 16 * MIB - TARGETS * LARGEST_CALL, 16 * MIB + LARGEST_CALL);
    for (size_t i = 0; i < TARGETS; i++)
        assert_noted(cx, labs[i], taken[i]);
    end(cx, 32UL * MIB);
}

static void wait_for_credit(ta_ctx *cx, int sent)
{
    if (sent % 1000 == 0)
        assert_int_equal(number_of(cx, lab_twice(cx, world.lab, 1)), 2);
}

TEST(a_channel_has_65536_asks_in_flight)
{
    ta_ctx *cx = begin();
    ta_future(void) last = {0};
    for (int i = 0; i < MOST; i++) {
        wait_for_credit(cx, i);
        assert_int_equal(ta_status(cx, last = lab_hang(cx, world.lab)), TA_LATER);
    }
    poll_until(cx, world.notes.hanging == MOST);
    for (int i = 0; i < 9 * MOST; i++)
        assert_fails(cx, ta_wait(cx, lab_hang(cx, world.lab), NULL), TA_EFULL, "(limit max_asks)");
    assert_ok(ta_cancel(cx, last));
    assert_noted(cx, world.lab, 0);
    end(cx, 64UL * MIB);
}

TEST(a_channel_has_65536_open_streams)
{
    ta_ctx *cx = begin();
    ta_stream(int64_t) last = {0};
    for (int i = 0; i < MOST; i++) {
        wait_for_credit(cx, i);
        last = lab_news(cx, world.lab);
    }
    for (int i = 0; i < 9 * MOST; i++)
        assert_fails(cx, ta_wait(cx, ta_next(cx, lab_news(cx, world.lab)), NULL), TA_EFULL,
                     "(limit max_asks)");
    assert_done(cx, ta_after(cx, 10));
    assert_int_equal(number_of(cx, lab_announce(cx, lab_connect(cx, "tcp://server:1"), 7, 7)), 7);
    assert_int_equal(number_of(cx, ta_next(cx, last)), 7);
    end(cx, 96UL * MIB);
}

/* The silence begins with the cut, and the link is taken for dead 15 s later. */
TEST(a_channel_waits_30_seconds_for_a_link)
{
    const uint32_t cuts_ms[] = {15000 + 28000, 15000 + 31000, 15000 + 300000};
    for (size_t i = 0; i < COUNT(cuts_ms); i++) {
        ta_ctx *cx = begin();
        ta_ref(lab) own = lab_of(cx, lab_login(cx, world.lab));
        ta_future(int64_t) asked = lab_twice(cx, own, 21);
        assert_ok(ta_sim_partition(world.sim, "client", "server", true));
        assert_done(cx, ta_after(cx, cuts_ms[i]));
        assert_ok(ta_sim_partition(world.sim, "client", "server", false));
        if (i == 0)
            assert_int_equal(number_of(cx, asked), 42);
        else
            assert_fails(cx, ta_wait(cx, asked, NULL), TA_ELOST, "(option resume_ms)");
        assert_done(cx, ta_after(cx, 30000));
        assert_int_equal(world.notes.stops, i > 0);
        end(cx, 2UL * MIB);
    }
}
