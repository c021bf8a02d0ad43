/*
 * The statements for each kind of change.
 *
 * - The last id is stored with the messages that use it, so an id that was seen is never reused.
 * - An id does not say which table has its message. The tells are tried first.
 */
#include "store/changes.h"

#include "store/rows.h"
#include "store/states.h"

/* Tries statements that take the same parameters, until one changes a row. */
static int change_message(struct store_database *database, enum store_statement first,
                          enum store_statement last, int64_t id, struct sql_value value,
                          struct error *error)
{
    for (enum store_statement which = first; which <= last; which++) {
        int status =
            tai_store_run(database, sql_with(database, which, sql_number(id), value), error);
        if (status != TA_OK || sqlite3_changes(database->sqlite) > 0)
            return status;
    }
    return TA_OK;
}

static int change_actor(struct store_database *database, enum store_statement which,
                        struct actor_name actor, struct sql_value value, struct error *error)
{
    return tai_store_run(
        database, sql_with(database, which, sql_text(actor.kind), sql_text(actor.key), value),
        error);
}

/* `*last_id` is negative until it has been read. */
static int add_message(struct store_database *database, struct stored_message message,
                       int64_t *last_id, struct error *error)
{
    if (*last_id < 0 &&
        tai_store_number(database, database->statements[SQL_LAST_ID], last_id, error) != TA_OK)
        return error->view.code;
    if (*last_id < 0 || *last_id == INT64_MAX)
        return tai_store_fail(database, SQLITE_CORRUPT, error);
    message.id = ++*last_id;
    message.attempts = 0;
    return tai_store_add_message(database, &message, NULL, error);
}

/* Each time that it has added so many rows, it looks at twice as many for expired ones. */
enum { COMPLETIONS_PER_EXPIRY = 32 };

static int change_completions(struct store_database *database, const struct change *change,
                              struct error *error)
{
    const struct stored_answer *row = &change->answer;
    sqlite3_stmt *drop =
        sql_with(database, SQL_DROP_COMPLETIONS, sql_text(row->name), sql_number(row->settled));
    int status = tai_store_run(database, drop, error);
    if (status != TA_OK || change->kind == CHANGE_DROP_COMPLETIONS)
        return status;
    if (database->added_completions++ % COMPLETIONS_PER_EXPIRY == 0 &&
        tai_store_run(database,
                      sql_with(database, SQL_EXPIRE_COMPLETIONS, sql_number(row->made_ms),
                               sql_number(2 * (int64_t)COMPLETIONS_PER_EXPIRY)),
                      error) != TA_OK)
        return error->view.code;
    return tai_store_run(database,
                         sql_with(database, SQL_ADD_COMPLETIONS, sql_text(row->name),
                                  sql_number(row->last_sequence), sql_number(row->expires_ms),
                                  sql_blob(change->state)),
                         error);
}

static int apply_one(struct store_database *database, const struct change *change, bool is_large,
                     int64_t *last_id, struct error *error)
{
    const struct stored_message *message = &change->message;
    const struct sql_value none = {0};
    switch (change->kind) {
    case CHANGE_PUT_STATE:
        return tai_store_put_state(database, message->to, change->state, is_large, error);
    case CHANGE_DELETE_ACTOR:
        if (change_actor(database, SQL_DELETE_STATE, message->to, none, error) != TA_OK)
            return error->view.code;
        return change_actor(database, SQL_DELETE_TIMERS, message->to, none, error);
    case CHANGE_ADD_MESSAGE:
        return add_message(database, *message, last_id, error);
    case CHANGE_CANCEL_TIMER:
        return change_actor(database, SQL_CANCEL_TIMER, message->to, sql_text(message->timer),
                            error);
    case CHANGE_END_MESSAGE:
        return change_message(database, SQL_END_TELL, SQL_END_ASIDE, message->id, none, error);
    case CHANGE_SET_ASIDE:
        if (change_message(database, SQL_COPY_TELL_ASIDE, SQL_COPY_TIMER_ASIDE, message->id,
                           sql_text(change->reason ? change->reason : ""), error) != TA_OK)
            return error->view.code;
        return change_message(database, SQL_END_TELL, SQL_END_TIMER, message->id, none, error);
    case CHANGE_ADD_ATTEMPTS:
        return change_message(database, SQL_ADD_TELL_ATTEMPTS, SQL_ADD_TIMER_ATTEMPTS, message->id,
                              sql_number(message->attempts), error);
    case CHANGE_PUT_ANSWER:
        if (tai_store_run(
                database,
                sql_with(database, SQL_EXPIRE_ANSWERS, sql_number(change->answer.made_ms)),
                error) != TA_OK)
            return error->view.code;
        return tai_store_put_answer(database, message->to, &change->answer, change->state, error);
    case CHANGE_DROP_COMPLETIONS:
    case CHANGE_ADD_COMPLETIONS:
        return change_completions(database, change, error);
    }
    return tai_store_refuse(database, error, TA_EINVAL, "a change is of no known kind");
}

int tai_store_apply(struct store_database *database, void *user, struct error *error)
{
    const struct change_batch *batch = user;
    bool is_large = batch->count >= LARGE_COMMIT;
    int64_t last_id = -1;
    for (size_t i = 0; i < batch->count; i++)
        if (apply_one(database, &batch->changes[i], is_large, &last_id, error) != TA_OK)
            return error->view.code;
    if (is_large && tai_store_fold(database, error) != TA_OK)
        return error->view.code;
    if (last_id < 0)
        return TA_OK;
    return tai_store_run(database, sql_with(database, SQL_SET_LAST_ID, sql_number(last_id)), error);
}
