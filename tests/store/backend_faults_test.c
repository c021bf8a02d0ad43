/*
 * The backend on a disk that fills, fails and loses power.
 */
#include "backends.h"

static void crash(unsigned keep)
{
    vfs_lose_power(keep);
    close_store();
    vfs_heal();
    open_store();
}

TEST(a_full_disk_stores_nothing_until_space_returns)
{
    begin();
    assert_ok(apply(put("a", "1")));
    vfs_fail(VFS_FULL, 0, VFS_ALWAYS);
    assert_int_equal(apply(put("a", "2")), TA_ENOTSENT);
    assert_contains(problem.view.message, "the disk is full");
    assert_contains(problem.view.message, path);
    assert_int_equal(put_many(0, 40, MIB, 's'), TA_ENOTSENT);
    assert_string_equal(state_of("a"), "1");
    vfs_heal();
    assert_ok(apply(put("b", "3")));
    crash(VFS_KEEP_NONE);
    assert_string_equal(state_of("a"), "1");
    assert_string_equal(state_of("b"), "3");
    end();
}

/* Returns false once the fault comes too late to strike. */
static bool try_fault(enum vfs_fault fault, size_t after, bool has_empty_log, unsigned keep)
{
    begin();
    assert_ok(apply(put("a", "old")));
    if (has_empty_log)
        assert_ok(sqlite3_wal_checkpoint(database()->sqlite, NULL));
    vfs_fail(fault, after, 1);
    int status = apply(put("a", "new"), put("b", "new"));
    if (status != TA_OK) {
        assert_int_equal(status, TA_ENOTSENT);
        assert_contains(problem.view.message, fault == VFS_FULL ? "full" : "I/O error");
    }
    assert_string_equal(state_of("a"), status == TA_OK ? "new" : "old");
    crash(keep);
    assert_string_equal(state_of("a"), status == TA_OK ? "new" : "old");
    end();
    return status != TA_OK;
}

TEST(a_commit_that_was_not_sent_never_appears)
{
    for (enum vfs_fault fault = VFS_FULL; fault <= VFS_SYNC_ERROR; fault++) {
        for (unsigned way = 0; way < 4; way++) {
            size_t after = 0;
            while (try_fault(fault, after, way / 2, way % 2))
                after++;
            assert_true(after > 0);
        }
    }
}

TEST(nothing_is_read_while_a_lost_commit_is_unsettled)
{
    begin();
    assert_ok(apply(put("a", "old")));
    vfs_fail(VFS_SYNC_ERROR, 0, VFS_ALWAYS);
    assert_int_equal(apply(put("a", "new")), TA_ELOST);
    assert_contains(problem.view.message, "I/O error while syncing");
    assert_string_equal(state_of("a"), "failed");
    assert_int_equal(apply(put("b", "new")), TA_ENOTSENT);
    vfs_heal();
    assert_string_equal(state_of("a"), "old");
    crash(VFS_KEEP_ALL);
    assert_string_equal(state_of("a"), "old");
    assert_string_equal(state_of("b"), "none");
    end();
}

TEST(what_a_killed_process_left_unsynced_is_synced_before_it_is_read)
{
    begin();
    assert_ok(tai_store_execute(database(), "PRAGMA synchronous = OFF", NULL, &problem));
    assert_ok(apply(put("a", "1")));
    sqlite3_db_config(database()->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    close_store();
    open_store();
    assert_string_equal(state_of("a"), "1");
    crash(VFS_KEEP_NONE);
    assert_string_equal(state_of("a"), "1");
    end();
}

TEST(a_failed_read_is_an_error_and_not_an_absent_state)
{
    begin();
    assert_ok(apply(put("a", "1")));
    close_store();
    open_store();
    vfs_fail(VFS_READ_ERROR, 0, VFS_ALWAYS);
    assert_string_equal(state_of("a"), "failed");
    assert_contains(problem.view.message, "I/O error while reading");
    vfs_heal();
    assert_string_equal(state_of("a"), "1");
    end();
}

TEST(a_store_whose_creation_failed_is_finished_later)
{
    for (unsigned way = 0; way < 5; way++) {
        bool was_created = false;
        for (size_t after = 0; !was_created; after++) {
            make_folder();
            if (way == 4)
                vfs_fail(VFS_FULL, after, VFS_ALWAYS);
            else
                vfs_lose_power_after(after, way < 2 ? way : way + 9 * (unsigned)after);
            store = tai_store_open_backend(url, &problem);
            was_created = store != NULL;
            assert_true(was_created ? after > 0 : way < 4 || strstr(problem.text, "full"));
            close_store();
            vfs_heal();
            open_store();
            assert_ok(apply(put("a", "1")));
            end();
        }
    }
}

/* Commits until the power fails. Returns whether the last acknowledged commit survived, whole. */
static bool survives(unsigned seed, const char *setting)
{
    enum { KEYS = 5 };
    begin();
    assert_ok(put_many(0, KEYS, 3000, 'A'));
    assert_ok(tai_store_execute(database(), "PRAGMA wal_autocheckpoint = 16", NULL, &problem));
    assert_ok(tai_store_execute(database(), setting, NULL, &problem));
    vfs_lose_power_after(seed, seed % 3 == 2 ? seed : seed % 3);
    char acknowledged = 'A';
    int status;
    while ((status = put_many(0, KEYS, 3000, (char)(acknowledged + 1))) == TA_OK)
        acknowledged++;
    assert_false(vfs_has_power());
    close_store();
    vfs_heal();
    store = tai_store_open_backend(url, &problem);
    int found = store ? *state_of("0") : 0;
    bool is_whole = found == acknowledged || (found == acknowledged + 1 && status == TA_ELOST);
    for (char key[] = "1"; is_whole && *key < '0' + KEYS; ++*key)
        is_whole = *state_of(key) == found;
    end();
    return is_whole;
}

TEST(every_acknowledged_commit_survives_a_loss_of_power)
{
    for (unsigned seed = 0; seed < 200; seed++)
        if (!survives(seed, ""))
            fail_msg("seed %u", seed);
}

TEST(without_syncs_the_same_test_fails)
{
    int losses = 0;
    for (unsigned seed = 30; seed < 60; seed++)
        losses += !survives(seed, "PRAGMA synchronous = OFF");
    assert_true(losses >= 10);
}
