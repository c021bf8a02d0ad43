/*
 * The bare loop: the deposits of workload.h as upserts, WINDOW to a commit, with no network.
 * TARGET is the file of a store. The balances are in memory, so it reads only to check them.
 */
#include "workload.h"

#include <sqlite3.h>

enum { CHECKED_CALLS = 1000 };

/* These are the settings of src/store/file.c, and an upsert into the table of src/store/schema.c.
 */
static const char settings[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA cache_size = -32768;"
                               "PRAGMA wal_autocheckpoint = 4096;"
                               "PRAGMA journal_size_limit = 33554432;"
                               "PRAGMA secure_delete = FAST;"
                               "PRAGMA temp_store = MEMORY;"
                               "PRAGMA trusted_schema = OFF;";
static const char upsert[] = "INSERT OR FAIL INTO actors (kind, key, state)"
                             " VALUES ('accounts', ?1, ?2)"
                             " ON CONFLICT (kind, key) DO UPDATE SET state = ?2";

static sqlite3_stmt *prepare(sqlite3 *sqlite, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    bench_check(sqlite3_prepare_v2(sqlite, sql, -1, &statement, NULL) == SQLITE_OK, sql);
    return statement;
}

static void run(sqlite3_stmt *statement)
{
    bench_check(sqlite3_step(statement) == SQLITE_DONE, "a statement");
    sqlite3_reset(statement);
}

/* The state has the size of a small account's, so that a row is overwritten in place. */
static void bind_account(sqlite3_stmt *statement, const struct plan *plan, uint32_t account)
{
    static struct key_name key;
    static char state[15];
    key = key_of(account);
    memcpy(state, &plan->balances[account], sizeof *plan->balances);
    sqlite3_bind_text(statement, 1, key.text, KEY_BYTES, SQLITE_STATIC);
    sqlite3_bind_blob(statement, 2, state, sizeof state, SQLITE_STATIC);
}

static void check_last_calls(sqlite3 *sqlite, const struct plan *plan)
{
    sqlite3_stmt *find =
        prepare(sqlite, "SELECT 1 FROM actors WHERE kind = 'accounts' AND key = ?1 AND state = ?2");
    for (int64_t n = plan->end - 1; n >= 0 && n >= plan->end - CHECKED_CALLS; n--) {
        bind_account(find, plan, account_of(plan, n));
        bench_check(sqlite3_step(find) == SQLITE_ROW, "a balance");
        sqlite3_reset(find);
    }
    sqlite3_finalize(find);
}

int main(int argc, char **argv)
{
    static struct plan plan;
    plan = plan_of(argc, argv);
    note_earlier_deposits(&plan);
    sqlite3 *sqlite = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    bench_check(sqlite3_open_v2(plan.target, &sqlite, flags, NULL) == SQLITE_OK, "the file");
    bench_check(sqlite3_exec(sqlite, settings, NULL, NULL, NULL) == SQLITE_OK, "the settings");

    /* The log stays for the next round, as a server's does. A log that grows is slower to sync. */
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_stmt *begin = prepare(sqlite, "BEGIN IMMEDIATE");
    sqlite3_stmt *put = prepare(sqlite, upsert);
    sqlite3_stmt *commit = prepare(sqlite, "COMMIT");
    plan.began = bench_now();
    for (int64_t n = plan.first, limit; n < (limit = send_limit(&plan, n, n));) {
        run(begin);
        for (; n < limit; n++) {
            note_deposit(&plan, n);
            bind_account(put, &plan, account_of(&plan, n));
            run(put);
        }
        run(commit);
    }
    plan.seconds = bench_now() - plan.began;
    check_last_calls(sqlite, &plan);
    plan.began = bench_now() - plan.seconds; /* the check is not timed */
    report_rate(&plan);
    sqlite3_finalize(begin);
    sqlite3_finalize(put);
    sqlite3_finalize(commit);
    return sqlite3_close(sqlite) != SQLITE_OK;
}
