/*
 * What is lost is reported, and what callers abandon is bounded.
 */
#include "office.h"

static struct branch branch;

static void send_work(ta_ctx *cx, int count)
{
    for (int i = 0; i < count; i++)
        while (bank_work(cx, branch.bank, 2) == TA_EFULL)
            assert_done(cx, ta_ready(cx, branch.bank));
    assert_ok(ta_flush(cx));
}

static int run_to_the_end(void)
{
    ta_quit(branch.hosts.server, 0);
    return ta_run(branch.hosts.server);
}

TEST(a_sender_learns_how_many_tells_a_closing_server_did_not_run)
{
    enum { TELLS = 6000 };
    each_layout(layout, native_layouts)
    {
        for (size_t mailbox_bytes = 1 << 16; mailbox_bytes <= 1 << 20; mailbox_bytes <<= 4) {
            ta_ctx *cx =
                open_branch(&branch, layout, (ta_limits){.max_mailbox_bytes = mailbox_bytes});
            send_work(cx, TELLS);
            let_pass(cx, 100);
            assert_int_equal(run_to_the_end(), 1);
            let_pass(cx, 100);
            assert_in_range(branch.notes.worked, 1, TELLS - 1000);
            assert_int_equal(ta_undelivered(cx), TELLS - branch.notes.worked);
            assert_fails(cx, ta_flush(cx), TA_ENOACTOR, "has stopped");
            close_branch(&branch);
        }
    }
}

/* Its connection is on another loop than its listener, and each loop has a real thread. */
TEST(so_it_does_whichever_loop_hears_of_the_closing_first)
{
    for (int round = 0; round < 10; round++) {
        bank_notes notes = {0};
        ta_ctx *cx = open_runtime(NULL);
        ta_ctx *server = ta_open(&(ta_options){.threads = 3, .drain_ms = 300, .log = ignore_log});
        assert_ok(ta_listen_with(server, "tcp://localhost:0", open_bank(server, &notes, TA_LOOP(2)),
                                 &(ta_listen_options){.loop = TA_LOOP(1)}));
        ta_ref(bank) to = bank_connect(cx, ta_listener_url(server, 0));
        ta_future(void) ready = ta_ready(cx, to);
        poll_until(cx, (ta_poll(server, 0), ta_status(cx, ready) == TA_OK));
        for (int i = 0; i < 5; i++)
            assert_ok(bank_work(cx, to, 60000));
        assert_ok(ta_flush(cx));
        assert_int_equal(ta_close(server), TA_ENOTSENT);
        poll_until(cx, ta_undelivered(cx) == 5);
        assert_int_equal(ta_close(cx), TA_ENOACTOR);
    }
}

TEST(a_server_that_runs_all_its_tells_while_closing_ends_well)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        send_work(cx, 500);
        uint64_t began = ta_now(cx);
        assert_int_equal(run_to_the_end(), 0);
        assert_true(ta_now(cx) - began < 2000000000U);
        assert_int_equal(branch.notes.worked, 500);
        assert_int_equal(ta_undelivered(cx), 0);
        assert_ok(ta_flush(cx));
        close_branch(&branch);
    }
}

TEST(a_sender_learns_of_the_tells_that_a_stopped_actor_had)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        send_work(cx, 100);
        let_pass(cx, 20);
        assert_ok(ta_stop(branch.hosts.server, branch.own));
        let_pass(cx, 100);
        assert_in_range(branch.notes.worked, 1, 90);
        assert_int_equal(ta_undelivered(cx), 100 - branch.notes.worked);
        assert_fails(cx, ta_flush(cx), TA_ENOACTOR, "did not run");
        close_branch(&branch);
    }
}

/* An actor that leaves its futures unused. */

#define errand_METHODS TA_TELL(run, (ta_ref(bank), at), (bool, fails), (bool, looks))
TA_INTERFACE(errand);

typedef struct {
    char unused;
} runner;
TA_ACTOR(runner, errand);

static int runner_run(runner *self, ta_ctx *cx, ta_ref(bank) at, bool fails, bool looks)
{
    (void)self;
    ta_future(void) unused = fails ? bank_ring(cx, at) : bank_transfer(cx, at, 10);
    if (looks)
        ta_status(cx, unused);
    return TA_OK;
}

static const char *log_of_errand(ta_ctx *cx, ta_ref(bank) at, bool fails, bool looks)
{
    logged[0] = '\0';
    assert_ok(errand_run(cx, runner_spawn(cx), at, fails, looks));
    let_pass(cx, 100);
    return logged;
}

TEST(the_failure_of_a_discarded_ask_is_logged)
{
    static const char line[] = "the actor runner left a future unused, and it has failed: tellask.";
    ta_ctx *cx = open_branch(&branch, &native_layouts[0], (ta_limits){0});
    ta_ref(bank) gone = bank_connect(cx, branch.hosts.url);
    assert_ok(ta_disconnect(cx, gone));
    assert_contains(log_of_errand(cx, branch.bank, true, false), line);
    assert_contains(log_of_errand(cx, open_bank(cx, &branch.notes, 0), true, true), line);
    assert_contains(log_of_errand(cx, gone, true, false), line);
    assert_string_equal(log_of_errand(cx, gone, true, true), "");
    assert_string_equal(log_of_errand(cx, branch.bank, false, false), "");
    assert_int_equal(branch.notes.deposited, 1);
    close_branch(&branch);
}

/* Abandoned calls. */

enum { BUFFER_BYTES = 16 << 20 };

TA_STEP(forget, void, void)
{
    return TA_OK;
}

static void abandon(ta_ctx *cx, ta_ref(bank) to, int count, size_t size)
{
    static const char data[1 << 16];
    for (int i = 0; i < count; i++) {
        if (i % 16 == 0 || size > 0)
            assert_done(cx, ta_ready(cx, to));
        ta_then(NULL, cx, bank_hoard(ta_within(cx, 50), to, (ta_bytes){data, size}, 60000), forget);
    }
    let_pass(cx, 100);
}

TEST(what_abandoned_calls_hold_is_bounded)
{
    static const struct {
        int calls;
        size_t size;
    } floods[] = {{2000, 0}, {30, 1 << 16}};
    for (size_t i = 0; i < 2 * COUNT(floods); i++) {
        ta_ctx *cx = open_branch(&branch, &native_layouts[i % 2],
                                 (ta_limits){.max_buffer_bytes = BUFFER_BYTES});
        size_t after_few = 0;
        for (int round = 1; round <= 20; round++) {
            ta_ref(bank) flooder = bank_connect(cx, branch.hosts.url);
            abandon(cx, flooder, floods[i / 2].calls, floods[i / 2].size);
            assert_ok(ta_disconnect(cx, flooder));
            after_few = round == 4 ? memory.live_bytes : after_few;
        }
        assert_true(memory.live_bytes < after_few + BUFFER_BYTES / 16);
        assert_contains(logged, "limit max_buffer_bytes");
        assert_done(cx, bank_transfer(cx, branch.bank, 10));
        close_branch(&branch);
    }
}

TEST(what_tells_leave_behind_is_bounded)
{
    for (size_t i = 0; i < 2; i++) {
        ta_ctx *cx =
            open_branch(&branch, &native_layouts[i], (ta_limits){.max_buffer_bytes = BUFFER_BYTES});
        size_t after_few = 0;
        for (int round = 1; round <= 20; round++) {
            ta_ref(bank) flooder = bank_connect(cx, branch.hosts.url);
            for (int k = 0; k < 2000; k++)
                assert_ok(bank_transfer_quietly(cx, flooder, 60000));
            assert_text(cx, bank_who(cx, flooder), "");
            assert_ok(ta_disconnect(cx, flooder));
            after_few = round == 6 ? memory.live_bytes : after_few;
        }
        assert_true(memory.live_bytes < after_few + BUFFER_BYTES / 16);
        assert_contains(logged, "have left behind hold over");
        int64_t deposited = branch.notes.deposited;
        assert_ok(bank_transfer_quietly(cx, branch.bank, 10));
        let_pass(cx, 100);
        assert_true(branch.notes.deposited > deposited);
        close_branch(&branch);
    }
}

TEST(an_abandoned_call_finishes_its_work_while_there_is_room)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){0});
        assert_int_equal(ta_wait(cx, bank_transfer(ta_within(cx, 100), branch.bank, 500), NULL),
                         TA_EDEADLINE);
        let_pass(cx, 1000);
        assert_int_equal(branch.notes.deposited, 1);
        close_branch(&branch);
    }
}

TEST(asks_that_have_timed_out_leave_their_connection_free)
{
    each_layout(layout, native_layouts)
    {
        ta_ctx *cx = open_branch(&branch, layout, (ta_limits){.max_asks = 64});
        uint64_t began = ta_now(cx);
        abandon(cx, branch.bank, 200, 0);
        assert_done(cx, bank_transfer(ta_within(cx, 1000), branch.bank, 10));
        assert_true(ta_now(cx) - began < 5000000000U);
        close_branch(&branch);
    }
}
