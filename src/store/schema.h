/*
 * The tables of a store, and every statement that reads or changes their rows.
 */
#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

enum {
    STORE_APPLICATION_ID = 0x54415354, /* "TAST" */
    STORE_VERSION = 1,
};

/* A statement that gives or takes a whole message has these columns, or parameters from 1. */
enum message_column {
    COLUMN_ID,
    COLUMN_KIND,
    COLUMN_KEY,
    COLUMN_FROM_KIND,
    COLUMN_FROM_KEY,
    COLUMN_TIMER,
    COLUMN_DUE_MS,
    COLUMN_METHOD,
    COLUMN_ARGUMENTS,
    COLUMN_ATTEMPTS,
    COLUMN_REASON,
};

enum store_statement {
    SQL_BEGIN_READ,
    SQL_BEGIN_WRITE,
    SQL_COMMIT,
    SQL_ROLLBACK,

    /* These find their rows by an index. */
    SQL_LAST_ID,
    SQL_STORE_ID,
    SQL_SET_LAST_ID,
    SQL_LOAD,
    SQL_LIST,
    SQL_ADD_STATE,
    SQL_FIND_ID,
    SQL_SET_STATE,
    SQL_PUT_RECENT,
    SQL_DELETE_RECENT,
    SQL_FOLD,
    SQL_DELETE_FOLDED,
    SQL_DELETE_STATE,
    SQL_DELETE_TIMERS,
    SQL_ADD_TELL,
    SQL_ADD_TIMER,
    SQL_ADD_ASIDE,
    SQL_CANCEL_TIMER,
    SQL_END_TELL,
    SQL_END_TIMER,
    SQL_END_ASIDE,
    SQL_COPY_TELL_ASIDE,
    SQL_COPY_TIMER_ASIDE,
    SQL_ADD_TELL_ATTEMPTS,
    SQL_ADD_TIMER_ATTEMPTS,
    SQL_PUT_ANSWER,
    SQL_EXPIRE_ANSWERS,
    SQL_OWN_ANSWER,
    SQL_ANY_ANSWER,
    SQL_ADD_COMPLETIONS,
    SQL_DROP_COMPLETIONS,
    SQL_FIND_COMPLETIONS,
    SQL_COUNT_OUTBOX,
    SQL_FETCH_TIMERS,
    SQL_FETCH_TELLS,
    SQL_SWEEP_TIED_TIMERS,
    SQL_SWEEP_LATER_TIMERS,
    SQL_SWEEP_TELLS,
    SQL_NEXT_KIND,
    SQL_NEXT_ASIDE,
    SQL_RETRY_TELL,
    SQL_RETRY_TIMER,

    /* These scan a table, or its first few rows. Those from SQL_ALL_ACTORS are for administration.
     */
    SQL_FIRST_SCAN,
    SQL_EXPIRE_COMPLETIONS = SQL_FIRST_SCAN,
    SQL_COUNT_RECENT,
    SQL_END_OF_FOLD,
    SQL_HAS_TELLS,
    SQL_ALL_ACTORS,
    SQL_ALL_TELLS,
    SQL_ALL_TIMERS,
    SQL_ALL_ASIDE,
    SQL_ALL_ANSWERS,
    SQL_COUNT_ROWS,
    SQL_HAS_ROWS,

    SQL_COUNT
};

const char *tai_store_sql(enum store_statement statement);

/* The statements that make the tables of a new store. */
const char *tai_store_tables(void);

#endif
