/*
 * The guarantees of durable actors on real threads and a real file, whose disk fills, fails and
 * loses power. The disk's faults begin after a count of operations, and never at a time.
 */
#include "durable/customers.h"
#include "store/vfs.h"

#include <unistd.h>

/* More losses of power in a row could have an innocent tell set aside. */
enum { RESTARTS = 3, CALLS_AT_ONCE = 40, CALLS_IN_A_LIFE = 600 };

static customers crowd;
static char folder[64];
static int losses_under_load;

static ta_ctx *start_bank(ta_ref(audited) *accounts)
{
    char url[128];
    snprintf(url, sizeof url, "sqlite:%s/bank.db", folder);
    ta_options options = {.threads = draw(&crowd, 2) ? 1 : 3, .log = ignore_log};
    options.drain_ms = 200000; /* so that no worker thread keeps the file after the closing */
    options.limits.max_outbox_tells = draw(&crowd, 2) ? 0 : 4;
    options.limits.max_loaded_bytes = draw(&crowd, 2) ? 0 : 64 * 1024;
    ta_ctx *cx = ta_open(&options);
    if (ta_store_open(cx, url) != TA_OK)
        fail_msg("seed %llu: %s", (unsigned long long)seed, ta_last_error(cx)->message);
    *accounts = ta_keyed_with(cx, account, "accounts", NULL,
                              &(ta_keyed_options){.idle_ms = draw(&crowd, 2) ? 0 : 5});
    return cx;
}

static void keep_calling(ta_ctx *cx, ta_ref(audited) accounts, int count)
{
    for (int end = crowd.count + count; crowd.count < end && vfs_has_power();) {
        make_calls(&crowd, cx, accounts, CALLS_AT_ONCE - crowd.open);
        poll_until(cx, crowd.open < CALLS_AT_ONCE);
    }
}

static void live_until_the_power_fails(void)
{
    static const enum vfs_fault faults[] = {VFS_FULL, VFS_FULL, VFS_WRITE_LANDS, VFS_SYNC_ERROR};
    ta_ref(audited) accounts;
    ta_ctx *cx = start_bank(&accounts);
    enum vfs_fault fault = faults[draw(&crowd, COUNT(faults))];
    vfs_fail(fault, (size_t)draw(&crowd, fault == VFS_SYNC_ERROR ? 4 : 60),
             fault == VFS_FULL ? VFS_ALWAYS : 1);
    keep_calling(cx, accounts, CALLS_IN_A_LIFE / 4);
    vfs_heal();
    unsigned keep = draw(&crowd, 2) ? VFS_KEEP_NONE : (unsigned)draw(&crowd, 1000);
    vfs_lose_power_after((size_t)draw(&crowd, 200), keep);
    keep_calling(cx, accounts, CALLS_IN_A_LIFE);
    losses_under_load += !vfs_has_power();
    if (vfs_has_power())
        vfs_lose_power(keep);
    ta_close(cx);
    check(crowd.open == 0);
    vfs_heal();
}

/* The second audit would find a tell or a timer that has run, and is still in the store. */
static void audit_twice(void)
{
    for (int i = 0; i < 2; i++) {
        ta_ref(audited) accounts;
        ta_ctx *cx = start_bank(&accounts);
        uint64_t end = ta_now(cx) + 60000000000U;
        for (const char *fault; (fault = audit(&crowd, cx, accounts));)
            if (ta_now(cx) > end)
                fail_msg("seed %llu: %s", (unsigned long long)seed, fault);
        ta_close(cx);
    }
}

static void remove_store(void)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-lock"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        char path[128];
        snprintf(path, sizeof path, "%s/bank.db%s", folder, endings[i]);
        unlink(path);
    }
    assert_int_equal(rmdir(folder), 0);
}

static uint64_t run(void)
{
    begin_customers(&crowd);
    snprintf(folder, sizeof folder, "durable-power-XXXXXX");
    assert_non_null(mkdtemp(folder));
    for (int life = 0; life < RESTARTS; life++)
        live_until_the_power_fails();
    audit_twice();
    remove_store();
    return 0;
}

TEST(the_books_balance_after_full_disks_and_losses_of_power)
{
    vfs_install();
    run_seeds_up_to(run, 12);
    vfs_remove();
    assert_true(losses_under_load > 0);
    assert_true(met.acknowledged > 0 && met.not_run > 0 && met.refused > 0 && met.items > 0);
}
