#include "store/states.h"

static int add_actor(struct store_database *database, struct actor_name actor, struct span state,
                     struct error *error)
{
    return tai_store_run(database,
                         sql_with(database, SQL_ADD_STATE, sql_text(actor.kind),
                                  sql_text(actor.key), sql_blob(state)),
                         error);
}

int tai_store_put_state(struct store_database *database, struct actor_name actor, struct span state,
                        bool is_large, struct error *error)
{
    sqlite3_stmt *row = sql_with(database, SQL_FIND_ID, sql_text(actor.kind), sql_text(actor.key));
    int status = tai_store_step(database, row, error);
    if (status != TA_OK)
        return status == TA_END ? add_actor(database, actor, state, error) : status;
    struct sql_value id = sql_number(sqlite3_column_int64(row, 0));
    sqlite3_reset(row);
    if (is_large && state.size <= SMALL_STATE_BYTES)
        return tai_store_run(database, sql_with(database, SQL_PUT_RECENT, id, sql_blob(state)),
                             error);
    status = tai_store_run(database, sql_with(database, SQL_DELETE_RECENT, id), error);
    return status == TA_OK
               ? tai_store_run(database, sql_with(database, SQL_SET_STATE, id, sql_blob(state)),
                               error)
               : status;
}

/* Each fold goes on where the last one ended. The rows there have waited the longest. */
static int fold_run(struct store_database *database, int64_t rows, struct error *error)
{
    struct sql_value from = sql_number(database->fold_from);
    int64_t last = 0;
    if (tai_store_number(database, sql_with(database, SQL_END_OF_FOLD, from, sql_number(rows - 1)),
                         &last, error) != TA_OK ||
        tai_store_run(database, sql_with(database, SQL_FOLD, from, sql_number(last)), error) !=
            TA_OK)
        return error->view.code;
    database->fold_from = last == INT64_MAX ? INT64_MIN : last + 1;
    return tai_store_run(database, sql_with(database, SQL_DELETE_FOLDED, from, sql_number(last)),
                         error);
}

/* A run that reaches the last id is short, so a second one may follow from the first id. */
int tai_store_fold(struct store_database *database, struct error *error)
{
    for (int run = 0; run < 2; run++) {
        int64_t rows = 0;
        if (tai_store_number(database, database->statements[SQL_COUNT_RECENT], &rows, error) !=
                TA_OK ||
            (rows > MOST_RECENT_ROWS &&
             fold_run(database, rows - MOST_RECENT_ROWS, error) != TA_OK))
            return error->view.code;
        if (rows <= MOST_RECENT_ROWS)
            break;
    }
    return TA_OK;
}
