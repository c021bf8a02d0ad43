/*
 * Each operation of the SQLite backend, and what it costs.
 */
#include "backends.h"
#include "store/states.h"

#include <inttypes.h>
#include <pthread.h>

static bool note_message(void *user, const struct stored_message *message)
{
    note("%" PRId64 ":%s/%d ", message->id, message->method, message->attempts);
    return !user || --*(int *)user > 0;
}

static bool note_name(void *user, struct actor_name name)
{
    note("%s ", name.key);
    return !user || --*(int *)user > 0;
}

static const char *fetched(const char *key, int64_t now_ms, int *most)
{
    *seen = '\0';
    store->ops->enter(store);
    assert_ok(store->ops->fetch(store, named(key), now_ms, note_message, most, &problem));
    store->ops->leave(store);
    return seen;
}

static const char *listed(const char *prefix, const char *after, int *most)
{
    *seen = '\0';
    store->ops->enter(store);
    assert_ok(store->ops->list(store, "bank", prefix, after, note_name, most, &problem));
    store->ops->leave(store);
    return seen;
}

static const char *swept(struct sweep_cursor *cursor, int64_t now_ms, size_t most)
{
    int64_t next_ms;
    int ignored = 1;
    *seen = '\0';
    store->ops->enter(store);
    assert_ok(
        store->ops->sweep(store, cursor, now_ms, most, note_name, &ignored, &next_ms, &problem));
    store->ops->leave(store);
    note("next %" PRId64, next_ms == INT64_MAX ? -1 : next_ms);
    return seen;
}

static size_t outbox_of(const char *key)
{
    size_t count;
    store->ops->enter(store);
    assert_ok(store->ops->count_outbox(store, named(key), &count, &problem));
    store->ops->leave(store);
    return count;
}

static struct change to_id(enum change_kind kind, int64_t id, int attempts)
{
    return (struct change){kind, {.id = id, .attempts = attempts}, .reason = "it failed"};
}

TEST(states_are_put_replaced_and_kept)
{
    begin();
    assert_ok(apply(put("a", "1"), put("b", ""), put("a", "2"), put("", "3"), put("01", "4")));
    assert_ok(commit_all(NULL, 0));
    close_store();
    open_store();
    assert_string_equal(state_of("a"), "2");
    assert_string_equal(state_of("b"), "");
    assert_string_equal(state_of(""), "3");
    assert_string_equal(state_of("A"), "none");
    assert_string_equal(state_of("1"), "none");
    end();
}

static int64_t recent_rows(void)
{
    int64_t rows = 0;
    assert_ok(tai_store_execute(database(), "SELECT count(*) FROM recent", &rows, &problem));
    return rows;
}

/* Commits of every size write runs of keys, and a plain array says what each must hold. */
TEST(the_latest_state_is_found_whether_it_is_recent_or_folded)
{
    enum { KEYS = MOST_RECENT_ROWS + 10000 };
    static const size_t counts[] = {KEYS, 1, 3000, LARGE_COMMIT - 1, LARGE_COMMIT, 20000};
    static char letters[KEYS];
    uint64_t random = 1;
    begin();
    assert_ok(put_many(0, KEYS, 1, 'a'));
    for (size_t round = 0; round < 2 * COUNT(counts); round++) {
        size_t count = counts[round % COUNT(counts)];
        random = random * 6364136223846793005U + 1442695040888963407U;
        size_t first = (size_t)(random >> 33) % (KEYS - count + 1);
        char letter = (char)('b' + round);
        assert_ok(put_many(first, count, round == 8 ? SMALL_STATE_BYTES + 1 : 1, letter));
        memset(letters + first, letter, count);
        assert_in_range(recent_rows(), MOST_RECENT_ROWS - 3000, MOST_RECENT_ROWS);
    }
    close_store();
    open_store();
    for (size_t i = 0; i < KEYS; i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i);
        assert_int_equal(*state_of(key), letters[i]);
    }
    end();
}

/* The new actor gets the id of the deleted one. */
TEST(a_recent_state_goes_with_its_actor)
{
    begin();
    assert_ok(put_many(0, 1000, 1, 'a'));
    assert_ok(put_many(0, 1000, 1, 'b'));
    assert_int_equal(recent_rows(), 1000);
    assert_ok(apply({.kind = CHANGE_DELETE_ACTOR, .message.to = named("999")}, put("new", "c")));
    assert_string_equal(state_of("999"), "none");
    assert_string_equal(state_of("new"), "c");
    end();
}

TEST(each_store_in_memory_is_separate)
{
    struct backend *other = store = tai_store_open_backend("memory:", &problem);
    assert_ok(apply(put("a", "1"), tell("a", "b", "pay")));
    assert_string_equal(state_of("a"), "1");
    assert_string_equal(fetched("b", 0, NULL), "1:pay/0 ");
    store = tai_store_open_backend("memory:", &problem);
    assert_string_equal(state_of("a"), "none");
    other->ops->close(other);
    close_store();
}

TEST(a_commit_is_all_or_nothing)
{
    begin();
    struct change huge = put("b", "x");
    huge.state.size = 1500 * MIB;
    assert_int_equal(apply(put("a", "1"), tell("a", "b", "pay"), huge), TA_ENOTSENT);
    assert_contains(problem.view.message, "over SQLite's limit");
    assert_string_equal(state_of("a"), "none");
    assert_int_equal(outbox_of("a"), 0);
    assert_ok(apply(put("a", "2")));
    end();
}

TEST(fetch_gives_due_timers_and_then_tells)
{
    begin();
    assert_ok(apply(tell("a", "b", "one"), timer("b", "late", 30), timer("b", "soon", 10),
                    tell("c", "b", "two"), timer("b", "far", 31), tell("b", "a", "other")));
    assert_string_equal(fetched("b", 30, NULL), "3:soon/0 2:late/0 1:one/0 4:two/0 ");
    assert_string_equal(fetched("b", 30, &(int){2}), "3:soon/0 2:late/0 ");
    assert_string_equal(fetched("b", 9, &(int){1}), "1:one/0 ");
    end();
}

static bool check_fields(void *user, const struct stored_message *message)
{
    bool is_timer = (*(int *)user)++ == 0;
    assert_string_equal(message->to.kind, "bank");
    assert_string_equal(message->to.key, "\xff\n");
    assert_int_equal(message->due_ms, is_timer ? INT64_MAX : 0);
    assert_true(is_timer ? !message->from.kind && !message->from.key : !message->timer);
    assert_string_equal(is_timer ? message->timer : message->from.key, is_timer ? "" : "'\xc0");
    assert_int_equal(message->arguments.size, is_timer ? 0 : 3);
    assert_memory_equal(message->arguments.bytes, "a\0b", message->arguments.size);
    return true;
}

TEST(a_message_keeps_every_field)
{
    begin();
    int count = 0;
    struct change sent = tell("'\xc0", "\xff\n", "pay");
    sent.message.arguments = (struct span){"a\0b", 3};
    assert_ok(apply(sent, timer("\xff\n", "", INT64_MAX)));
    store->ops->enter(store);
    assert_ok(store->ops->fetch(store, named("\xff\n"), INT64_MAX, check_fields, &count, &problem));
    store->ops->leave(store);
    assert_int_equal(count, 2);
    end();
}

TEST(a_timer_is_replaced_or_canceled_by_its_name)
{
    begin();
    assert_ok(apply(timer("a", "x", 5), timer("a", "y", 6), timer("b", "x", 5)));
    assert_ok(apply(timer("a", "x", 7), to_id(CHANGE_END_MESSAGE, 1, 0)));
    assert_string_equal(fetched("a", 9, NULL), "2:y/0 4:x/0 ");
    struct change cancel = {.kind = CHANGE_CANCEL_TIMER, .message = timer("a", "x", 1).message};
    assert_ok(apply(cancel, cancel));
    assert_string_equal(fetched("a", 9, NULL), "2:y/0 ");
    assert_string_equal(fetched("b", 9, NULL), "3:x/0 ");
    end();
}

TEST(deleting_an_actor_leaves_its_tells)
{
    begin();
    assert_ok(
        apply(put("a", "1"), timer("a", "x", 5), tell("a", "b", "out"), tell("b", "a", "in")));
    assert_ok(apply({.kind = CHANGE_DELETE_ACTOR, .message.to = named("a")}));
    assert_string_equal(state_of("a"), "none");
    assert_string_equal(fetched("a", 9, NULL), "3:in/0 ");
    assert_int_equal(outbox_of("a"), 1);
    end();
}

TEST(messages_count_attempts_and_are_set_aside)
{
    begin();
    assert_ok(apply(tell("a", "b", "pay"), timer("b", "x", 5), tell("a", "b", "more")));
    assert_ok(apply(to_id(CHANGE_ADD_ATTEMPTS, 1, 3), to_id(CHANGE_ADD_ATTEMPTS, 1, -1),
                    to_id(CHANGE_ADD_ATTEMPTS, 2, 1), to_id(CHANGE_ADD_ATTEMPTS, 9, 1)));
    assert_string_equal(fetched("b", 9, NULL), "2:x/1 1:pay/2 3:more/0 ");
    assert_int_equal(outbox_of("a"), 2);
    assert_ok(apply(to_id(CHANGE_SET_ASIDE, 1, 0), to_id(CHANGE_SET_ASIDE, 2, 0),
                    to_id(CHANGE_SET_ASIDE, 2, 0)));
    assert_string_equal(fetched("b", 9, NULL), "3:more/0 ");
    assert_string_equal(swept(&(struct sweep_cursor){0}, 9, 9), "b next -1");
    assert_int_equal(outbox_of("a"), 1);
    int64_t kept;
    assert_ok(tai_store_execute(database(), "SELECT count(*) FROM aside WHERE reason = 'it failed'",
                                &kept, &problem));
    assert_int_equal(kept, 2);
    end();
}

TEST(an_id_is_never_used_twice)
{
    begin();
    assert_int_equal(store->last_old_id, 0);
    assert_ok(apply(tell("a", "b", "one"), timer("b", "x", 1)));
    assert_ok(apply(to_id(CHANGE_END_MESSAGE, 1, 0), to_id(CHANGE_END_MESSAGE, 2, 0)));
    close_store();
    open_store();
    assert_int_equal(store->last_old_id, 2);
    assert_ok(apply(tell("a", "b", "two")));
    assert_string_equal(fetched("b", 9, NULL), "3:two/0 ");
    end();
}

TEST(a_sweep_goes_on_from_its_cursor)
{
    begin();
    struct sweep_cursor cursor = {0};
    assert_string_equal(swept(&cursor, 9, 2), "next -1");
    assert_ok(apply(timer("d", "x", 20), timer("a", "x", 5), timer("b", "x", 5), timer("c", "x", 5),
                    tell("a", "p", "m"), tell("a", "q", "m"), tell("a", "r", "m")));
    assert_string_equal(swept(&cursor, 9, 0), "next 0");
    assert_string_equal(swept(&cursor, 9, 2), "a b p q next 0");
    assert_string_equal(swept(&cursor, 9, 2), "c r next 20");
    assert_string_equal(swept(&cursor, 19, 2), "next 20");
    assert_string_equal(swept(&cursor, 20, 1), "d next -1");
    end();
}

TEST(keys_are_listed_in_byte_order)
{
    begin();
    struct change stranger = put("ab", "");
    stranger.message.to.kind = "bank2";
    assert_ok(apply(put("b", ""), put("a\xff", ""), put("a", ""), put("a%", ""), put("B", ""),
                    put("\xff\xff", ""), put("", ""), put("10", ""), put("9", ""), stranger));
    assert_string_equal(listed("", NULL, NULL), " 10 9 B a a% a\xff b \xff\xff ");
    assert_string_equal(listed("", "", &(int){2}), "10 9 ");
    assert_string_equal(listed("a", "B", NULL), "a a% a\xff ");
    assert_string_equal(listed("a", "a", NULL), "a% a\xff ");
    assert_string_equal(listed("a", "b", NULL), "");
    assert_string_equal(listed("a%", NULL, NULL), "a% ");
    assert_string_equal(listed("\xff", NULL, NULL), "\xff\xff ");
    end();
}

TEST(no_statement_of_the_backend_scans_or_sorts)
{
    begin();
    size_t searches = 0;
    for (enum store_statement which = SQL_LAST_ID; which < SQL_FIRST_SCAN; which++) {
        sqlite3_stmt *plan;
        snprintf(seen, sizeof seen, "EXPLAIN QUERY PLAN %s", tai_store_sql(which));
        assert_ok(sqlite3_prepare_v2(database()->sqlite, seen, -1, &plan, NULL));
        for (; sqlite3_step(plan) == SQLITE_ROW; searches++) {
            const char *step = (const char *)sqlite3_column_text(plan, 3);
            bool is_heading = strstr(step, "SUBQUERY") || strstr(step, "BLOOM FILTER");
            if ((!is_heading && strncmp(step, "SEARCH", strlen("SEARCH")) != 0) ||
                strstr(step, "AUTOMATIC"))
                fail_msg("%s: %s", seen, step);
        }
        sqlite3_finalize(plan);
    }
    assert_true(searches > 20);
    end();
}

/* Counts the instructions of SQLite's machine since the last call. */
static int steps_taken(void)
{
    int steps = 0;
    for (size_t i = 0; i < SQL_COUNT; i++)
        steps += sqlite3_stmt_status(database()->statements[i], SQLITE_STMTSTATUS_VM_STEP, true);
    return steps;
}

TEST(reading_and_opening_cost_little_in_a_large_store)
{
    enum { MANY = 5000 };
    static struct change changes[2 * MANY];
    static char names[MANY][8];
    begin();
    for (size_t i = 0; i < MANY; i++) {
        snprintf(names[i], sizeof names[i], "%zu", i);
        changes[i] = timer("busy", names[i], 50);
        changes[MANY + i] = tell(names[i], names[i], "m");
    }
    assert_ok(commit_all(changes, COUNT(changes)));
    assert_ok(put_many(0, MANY, 200, 's'));
    close_store();
    size_t reads = vfs_counts().reads;
    open_store();
    assert_true(vfs_counts().reads - reads < 12);

    steps_taken();
    assert_string_equal(fetched("busy", 49, NULL), "");
    assert_string_equal(fetched("busy", 50, &(int){1}), "1:0/0 ");
    assert_string_equal(fetched("7", 50, NULL), "5008:m/0 ");
    assert_string_equal(swept(&(struct sweep_cursor){9000, 50, 4000}, 50, 1), "busy 4000 next 0");
    assert_string_equal(listed("4998", NULL, NULL), "4998 ");
    assert_int_equal(outbox_of("7"), 1);
    assert_int_equal(strlen(state_of("7")), 200);
    assert_in_range(steps_taken(), 1, 500);
    end();
}

TEST(reads_share_one_transaction_and_see_commits)
{
    begin();
    struct change change = put("a", "2");
    assert_ok(apply(put("a", "1")));
    store->ops->enter(store);
    assert_ok(store->ops->load(store, named("a"), note_state, NULL, &problem));
    size_t locks = vfs_counts().shared_memory_locks;
    assert_ok(store->ops->load(store, named("a"), note_state, NULL, &problem));
    assert_int_equal(vfs_counts().shared_memory_locks, locks);
    assert_ok(store->ops->commit(store, &change, 1, &problem));
    assert_ok(store->ops->load(store, named("a"), note_state, NULL, &problem));
    store->ops->leave(store);
    assert_string_equal(seen, "2");
    end();
}

TEST(the_log_and_the_cache_stay_bounded)
{
    begin();
    snprintf(seen, sizeof seen, "%.4000s-wal", path);
    for (size_t i = 0; i < 60; i++) {
        assert_ok(put_many(i, 1, MIB, 's'));
        assert_in_range(tai_file_info(seen).size, 1, 20 * MIB);
    }
    int used;
    int most;
    sqlite3_db_status(database()->sqlite, SQLITE_DBSTATUS_CACHE_USED, &used, &most, false);
    assert_in_range(used, 1, 36 * MIB);
    end();
}

static bool read_number(void *user, struct span state)
{
    memcpy(user, state.bytes, state.size);
    return true;
}

static void *count_up(void *total)
{
    struct error error;
    for (int i = 0; i < 100; i++) {
        int number = 0;
        struct change change = put("a", "");
        change.state = (struct span){&number, sizeof number};
        store->ops->enter(store);
        store->ops->load(store, named("a"), read_number, &number, &error);
        *(int *)total = ++number;
        store->ops->commit(store, &change, 1, &error);
        store->ops->leave(store);
    }
    return NULL;
}

TEST(enter_keeps_other_threads_out)
{
    begin();
    int total = 0;
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, count_up, &total));
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(total, 400);
    end();
}
