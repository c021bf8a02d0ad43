/*
 * The SQL of a store. docs/formats.md specifies the tables, so a change to them is a new version.
 *
 * - Names are TEXT, which SQLite neither checks nor converts, and compares byte by byte.
 * - `actors` has rowids. Without them, a search would read all of each large state that it passes.
 * - Tells, timers and what is set aside have a table each, so no search skips rows of another sort.
 */
#include "store/schema.h"

const char *tai_store_tables(void)
{
    return "CREATE TABLE actors (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL,"
           " state BLOB NOT NULL);"
           "CREATE UNIQUE INDEX actors_by_name ON actors (kind, key);"
           "CREATE TABLE recent (id INTEGER PRIMARY KEY, state BLOB NOT NULL);"
           "CREATE TRIGGER forget_recent AFTER DELETE ON actors"
           " BEGIN DELETE FROM recent WHERE id = old.id; END;"
           "CREATE VIEW states AS SELECT kind, key, coalesce(recent.state, actors.state) AS state"
           " FROM actors LEFT JOIN recent USING (id);"

           "CREATE TABLE tells (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL,"
           " from_kind TEXT NOT NULL, from_key TEXT NOT NULL, method TEXT NOT NULL,"
           " attempts INTEGER NOT NULL, arguments BLOB NOT NULL);"
           "CREATE INDEX tells_by_receiver ON tells (kind, key);"
           "CREATE INDEX tells_by_sender ON tells (from_kind, from_key);"

           "CREATE TABLE timers (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL,"
           " timer TEXT NOT NULL, due_ms INTEGER NOT NULL, method TEXT NOT NULL,"
           " attempts INTEGER NOT NULL, arguments BLOB NOT NULL);"
           "CREATE UNIQUE INDEX timers_by_name ON timers (kind, key, timer);"
           "CREATE INDEX timers_by_receiver ON timers (kind, key, due_ms);"
           "CREATE INDEX timers_by_time ON timers (due_ms);"

           "CREATE TABLE aside (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL,"
           " from_kind TEXT, from_key TEXT, timer TEXT, due_ms INTEGER NOT NULL,"
           " method TEXT NOT NULL, attempts INTEGER NOT NULL, reason TEXT NOT NULL,"
           " arguments BLOB NOT NULL);"

           "CREATE TABLE answers (kind TEXT NOT NULL, key TEXT NOT NULL, name TEXT NOT NULL,"
           " expires_ms INTEGER NOT NULL, answer BLOB NOT NULL);"
           "CREATE UNIQUE INDEX answers_by_name ON answers (kind, name, key);"
           "CREATE INDEX answers_by_time ON answers (expires_ms);"

           "CREATE TABLE completions (client TEXT NOT NULL, last_sequence INTEGER NOT NULL,"
           " expires_ms INTEGER NOT NULL, outcomes BLOB NOT NULL);"
           "CREATE INDEX completions_by_client ON completions (client, last_sequence);"

           "CREATE TABLE ids (last_id INTEGER NOT NULL, store_id TEXT NOT NULL);"
           "INSERT INTO ids (rowid, last_id, store_id) VALUES (1, 0, lower(hex(randomblob(8))));";
}

/* These are in the order of enum message_column. */
#define TELL "id, kind, key, from_kind, from_key, NULL, 0, method, arguments, attempts"
#define TIMER "id, kind, key, NULL, NULL, timer, due_ms, method, arguments, attempts"
#define ASIDE \
    "id, kind, key, from_kind, from_key, timer, due_ms, method, arguments, attempts, reason"

#define INTO_TELLS "INTO tells (id, kind, key, from_kind, from_key, method, arguments, attempts) "
#define INTO_TIMERS "INTO timers (id, kind, key, timer, due_ms, method, arguments, attempts) "
#define INTO_ASIDE "INTO aside (" ASIDE ") "
#define OF_ACTOR " WHERE kind = ?1 AND key = ?2"

/* A failure undoes the whole transaction. OR FAIL spares SQLite a journal for each statement. */
static const char *const statements[SQL_COUNT] = {
    [SQL_BEGIN_READ] = "BEGIN",
    [SQL_BEGIN_WRITE] = "BEGIN IMMEDIATE",
    [SQL_COMMIT] = "COMMIT",
    [SQL_ROLLBACK] = "ROLLBACK",

    [SQL_LAST_ID] = "SELECT last_id FROM ids WHERE rowid = 1",
    [SQL_STORE_ID] = "SELECT store_id FROM ids WHERE rowid = 1",
    [SQL_SET_LAST_ID] = "UPDATE ids SET last_id = ?1 WHERE rowid = 1",
    [SQL_LOAD] = "SELECT state FROM states" OF_ACTOR,
    [SQL_LIST] = "SELECT key FROM actors WHERE kind = ?1 AND key >= ?2 ORDER BY key",
    [SQL_ADD_STATE] = "INSERT OR FAIL INTO actors (kind, key, state) VALUES (?1, ?2, ?3)",
    [SQL_FIND_ID] = "SELECT id FROM actors" OF_ACTOR,
    [SQL_SET_STATE] = "UPDATE OR FAIL actors SET state = ?2 WHERE id = ?1",
    [SQL_PUT_RECENT] = "INSERT OR REPLACE INTO recent (id, state) VALUES (?1, ?2)",
    [SQL_DELETE_RECENT] = "DELETE FROM recent WHERE id = ?1",
    [SQL_FOLD] = "UPDATE OR FAIL actors SET state = (SELECT state FROM recent WHERE id = actors.id)"
                 " WHERE id IN (SELECT id FROM recent WHERE id BETWEEN ?1 AND ?2)",
    [SQL_DELETE_FOLDED] = "DELETE FROM recent WHERE id BETWEEN ?1 AND ?2",
    [SQL_DELETE_STATE] = "DELETE FROM actors" OF_ACTOR,
    [SQL_DELETE_TIMERS] = "DELETE FROM timers" OF_ACTOR,
    [SQL_ADD_TELL] = "INSERT OR FAIL " INTO_TELLS "VALUES (?1, ?2, ?3, ?4, ?5, ?8, ?9, ?10)",
    [SQL_ADD_TIMER] = "INSERT OR REPLACE " INTO_TIMERS "VALUES (?1, ?2, ?3, ?6, ?7, ?8, ?9, ?10)",
    [SQL_ADD_ASIDE] =
        "INSERT OR FAIL " INTO_ASIDE "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
    [SQL_CANCEL_TIMER] = "DELETE FROM timers" OF_ACTOR " AND timer = ?3",
    [SQL_END_TELL] = "DELETE FROM tells WHERE id = ?1",
    [SQL_END_TIMER] = "DELETE FROM timers WHERE id = ?1",
    [SQL_END_ASIDE] = "DELETE FROM aside WHERE id = ?1",
    [SQL_COPY_TELL_ASIDE] = "INSERT " INTO_ASIDE "SELECT " TELL ", ?2 FROM tells WHERE id = ?1",
    [SQL_COPY_TIMER_ASIDE] = "INSERT " INTO_ASIDE "SELECT " TIMER ", ?2 FROM timers WHERE id = ?1",
    [SQL_ADD_TELL_ATTEMPTS] = "UPDATE tells SET attempts = max(attempts + ?2, 0) WHERE id = ?1",
    [SQL_ADD_TIMER_ATTEMPTS] = "UPDATE timers SET attempts = max(attempts + ?2, 0) WHERE id = ?1",
    [SQL_PUT_ANSWER] = "INSERT OR REPLACE INTO answers (kind, key, name, expires_ms, answer)"
                       " VALUES (?1, ?2, ?3, ?4, ?5)",
    [SQL_EXPIRE_ANSWERS] = "DELETE FROM answers WHERE rowid IN"
                           " (SELECT rowid FROM answers WHERE expires_ms <= ?1 LIMIT 4)",
    [SQL_OWN_ANSWER] = "SELECT answer FROM answers" OF_ACTOR " AND name = ?3 AND expires_ms > ?4",
    [SQL_ANY_ANSWER] =
        "SELECT answer FROM answers WHERE kind = ?1 AND name = ?3 AND expires_ms > ?4 LIMIT 1",
    [SQL_ADD_COMPLETIONS] =
        "INSERT OR FAIL INTO completions (client, last_sequence, expires_ms, outcomes)"
        " VALUES (?1, ?2, ?3, ?4)",
    [SQL_DROP_COMPLETIONS] = "DELETE FROM completions WHERE client = ?1 AND last_sequence < ?2",
    [SQL_FIND_COMPLETIONS] = "SELECT outcomes FROM completions WHERE client = ?1"
                             " AND last_sequence >= ?2 ORDER BY last_sequence",
    [SQL_COUNT_OUTBOX] = "SELECT count(*) FROM tells WHERE from_kind = ?1 AND from_key = ?2",
    [SQL_FETCH_TIMERS] =
        "SELECT " TIMER " FROM timers" OF_ACTOR " AND due_ms <= ?3 ORDER BY due_ms, id",
    [SQL_FETCH_TELLS] = "SELECT " TELL " FROM tells" OF_ACTOR " ORDER BY id",

    /* With (due_ms, id) > (?1, ?2), SQLite would step over every timer of the same due time. */
    [SQL_SWEEP_TIED_TIMERS] =
        "SELECT id, kind, key, due_ms FROM timers WHERE due_ms = ?1 AND id > ?2 ORDER BY id",
    [SQL_SWEEP_LATER_TIMERS] =
        "SELECT id, kind, key, due_ms FROM timers WHERE due_ms > ?1 ORDER BY due_ms, id",
    [SQL_SWEEP_TELLS] = "SELECT id, kind, key FROM tells WHERE id > ?1 ORDER BY id",

    [SQL_NEXT_KIND] = "SELECT kind FROM actors WHERE kind > ?1 ORDER BY kind LIMIT 1",
    [SQL_NEXT_ASIDE] = "SELECT id FROM aside WHERE id >= ?1 ORDER BY id LIMIT 1",
    [SQL_RETRY_TELL] = "INSERT " INTO_TELLS "SELECT ?2, kind, key, from_kind, from_key, method,"
                       " arguments, 0 FROM aside WHERE id = ?1 AND timer IS NULL",
    [SQL_RETRY_TIMER] = "INSERT OR IGNORE " INTO_TIMERS "SELECT ?2, kind, key, timer, due_ms,"
                        " method, arguments, 0 FROM aside WHERE id = ?1 AND timer IS NOT NULL",

    /* Rowids grow with time, so the first rows are the oldest. */
    [SQL_EXPIRE_COMPLETIONS] =
        "DELETE FROM completions WHERE rowid IN (SELECT rowid FROM (SELECT rowid, expires_ms"
        " FROM completions ORDER BY rowid LIMIT ?2) WHERE expires_ms <= ?1)",

    [SQL_COUNT_RECENT] = "SELECT count(*) FROM recent",
    [SQL_END_OF_FOLD] = "SELECT coalesce((SELECT id FROM recent WHERE id >= ?1 ORDER BY id"
                        " LIMIT 1 OFFSET ?2), 9223372036854775807)",
    [SQL_HAS_TELLS] = "SELECT EXISTS (SELECT 1 FROM tells)",

    [SQL_ALL_ACTORS] = "SELECT kind, key, state FROM states ORDER BY kind, key",
    [SQL_ALL_TELLS] = "SELECT " TELL " FROM tells ORDER BY id",
    [SQL_ALL_TIMERS] = "SELECT " TIMER " FROM timers ORDER BY id",
    [SQL_ALL_ASIDE] = "SELECT " ASIDE " FROM aside ORDER BY id",
    [SQL_ALL_ANSWERS] =
        "SELECT kind, key, answer, name, expires_ms FROM answers ORDER BY kind, name, key",
    [SQL_COUNT_ROWS] = "SELECT (SELECT count(*) FROM actors) + (SELECT count(*) FROM tells)"
                       " + (SELECT count(*) FROM timers) + (SELECT count(*) FROM aside)"
                       " + (SELECT count(*) FROM answers)",
    [SQL_HAS_ROWS] = "SELECT EXISTS (SELECT 1 FROM actors) OR EXISTS (SELECT 1 FROM tells)"
                     " OR EXISTS (SELECT 1 FROM timers) OR EXISTS (SELECT 1 FROM aside)"
                     " OR EXISTS (SELECT 1 FROM answers)",
};

const char *tai_store_sql(enum store_statement statement)
{
    return statements[statement];
}
