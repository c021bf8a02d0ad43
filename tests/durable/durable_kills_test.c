/*
 * The guarantees of durable actors, over many seeds. The bank's host is killed or closed at random
 * moments, with little memory and a bad network. This test uses only the public API.
 */
#include "durable/customers.h"

/* More kills in a row could have an innocent tell set aside. */
enum { RESTARTS = 4 };

static customers crowd;

static ta_options draw_options(void)
{
    ta_options options = {.threads = draw(&crowd, 2) ? 1 : 3, .log = ignore_log};
    options.limits.max_outbox_tells = draw(&crowd, 2) ? 0 : 4;
    options.limits.max_loaded_bytes = draw(&crowd, 2) ? 0 : (size_t)8192 << draw(&crowd, 4);
    options.limits.max_mailbox_bytes = draw(&crowd, 2) ? 0 : (size_t)512 << draw(&crowd, 4);
    options.limits.target_credit_bytes = draw(&crowd, 2) ? 0 : (size_t)256 << draw(&crowd, 4);
    return options;
}

static ta_ctx *start_bank(ta_sim *sim, ta_ref(audited) *accounts)
{
    ta_options options = draw_options();
    ta_keyed_options keyed = {.idle_ms = draw(&crowd, 2) ? 0 : 1 + (uint32_t)draw(&crowd, 10)};
    keyed.concurrent = draw(&crowd, 4) == 0;
    ta_ctx *cx = ta_sim_host(sim, "bank", &options);
    check(ta_store_open(cx, "sqlite:bank.db") == TA_OK);
    *accounts = ta_keyed_with(cx, account, "accounts", NULL, &keyed);
    check(ta_listen(cx, "tcp://bank:1", *accounts) == TA_OK);
    check(ta_listen(cx, "http://bank:2", *accounts) == TA_OK);
    return cx;
}

static ta_sim *open_network(void)
{
    bool is_lossy = draw(&crowd, 3) == 0;
    ta_sim_options options = {.seed = seed, .drop_one_in = is_lossy ? 40 : 0};
    options.partition_ms = is_lossy ? 50 : 0;
    options.delay_us = (uint32_t)draw(&crowd, 1000);
    options.jitter_us = (uint32_t)draw(&crowd, 3000);
    options.splits_reads = draw(&crowd, 2);
    return ta_sim_open(&options);
}

static void pass_time(ta_ctx *cx, int milliseconds)
{
    check(ta_wait(cx, ta_after(cx, (uint64_t)milliseconds), NULL) == TA_OK);
}

static uint64_t run(void)
{
    static const char *const urls[] = {"tcp://bank:1", "tcp://bank:1?resume=off", "ws://bank:2",
                                       "http://bank:2"};
    begin_customers(&crowd);
    ta_sim *sim = open_network();
    ta_ref(audited) accounts;
    ta_ctx *server = start_bank(sim, &accounts);
    ta_ctx *cx = ta_sim_host(sim, "customers", &(ta_options){.log = ignore_log});
    for (int life = 0; life < RESTARTS; life++) {
        ta_ref(audited) bank = audited_connect(cx, urls[draw(&crowd, COUNT(urls))]);
        for (int bursts = 1 + draw(&crowd, 8); bursts > 0; bursts--) {
            make_calls(&crowd, cx, bank, draw(&crowd, 20));
            pass_time(cx, draw(&crowd, 12));
        }
        if (draw(&crowd, 5) == 0)
            ta_close(server);
        else
            check(ta_sim_kill(sim, "bank") == TA_OK);
        server = start_bank(sim, &accounts);
    }
    pass_time(cx, 300);
    check(ta_sim_kill(sim, "customers") == TA_OK);
    pass_time(server, 90000); /* until then, their subscriptions may keep accounts loaded */
    const char *fault = audit(&crowd, server, accounts);
    if (fault)
        fail_msg("seed %llu: %s", (unsigned long long)seed, fault);
    ta_close(server);
    uint64_t trace = ta_sim_trace(sim);
    check(ta_sim_close(sim) == TA_OK && all_is_freed());
    return trace;
}

TEST(the_books_balance_whenever_the_bank_is_killed)
{
    run_seeds_up_to(run, 150);
    assert_true(met.acknowledged > 0 && met.not_run > 0 && met.unknown > 0);
    assert_true(met.refused > 0 && met.full_outboxes > 0 && met.items > 0);
}

TEST(a_seed_repeats_its_run)
{
    for (seed = 1; seed <= 4; seed++) {
        uint64_t first = run();
        check(run() == first);
    }
}
