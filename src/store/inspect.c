/*
 * Lists actors, gets a state, and lists the messages that were set aside. Nothing here writes.
 */
#include "base/buffer.h"
#include "store/rows.h"
#include "store/task.h"

#include <tellask/heap.h>

struct inspection {
    struct admin_task task;
    ta_store_name_fn *each;
    ta_store_bytes_fn *take;
    bool is_found;
    bool is_canceled;
};

static bool pass_name(void *user, struct actor_name name)
{
    struct inspection *self = user;
    self->is_canceled = !self->each(self->task.given->user, name.kind, name.key);
    return !self->is_canceled;
}

static int list_kind(struct inspection *self, const char *kind, const char *prefix)
{
    struct admin_task *task = &self->task;
    int status = tai_store_list(&task->database, kind, prefix, NULL, pass_name, self, &task->error);
    return self->is_canceled ? tai_store_canceled(task) : status;
}

/* Replaces `*kind` with a copy of the next kind that has an actor. */
static int next_kind(struct admin_task *task, char **kind)
{
    const char *found;
    char *next = NULL;
    sqlite3_stmt *row = sql_with(&task->database, SQL_NEXT_KIND, sql_text(*kind ? *kind : ""));
    int status = tai_store_step(&task->database, row, &task->error);
    if (status == TA_OK)
        status = tai_store_column_text(&task->database, row, 0, &found, &task->error);
    if (status == TA_OK) {
        next = tai_text_copy(found, strlen(found));
        status = next ? TA_OK : tai_error_no_memory(&task->error);
    }
    sqlite3_reset(row);
    ta_free(*kind);
    *kind = next;
    return status;
}

int ta_store_list(ta_store_task *task, const char *kind, const char *prefix, ta_store_name_fn *each)
{
    struct inspection self = {.each = each};
    char *current = NULL;
    int status = tai_store_start(&self.task, task, STORE_READ);
    if (status == TA_OK)
        status = list_kind(&self, kind ? kind : "", prefix);
    while (status == TA_OK && !kind && (status = next_kind(&self.task, &current)) == TA_OK)
        status = list_kind(&self, current, prefix);
    ta_free(current);
    return tai_store_finish(&self.task, status);
}

static bool pass_state(void *user, struct span state)
{
    struct inspection *self = user;
    self->is_found = true;
    self->is_canceled = !self->take(self->task.given->user, (ta_bytes){state.bytes, state.size});
    return true;
}

int ta_store_get(ta_store_task *task, const char *kind, const char *key, ta_store_bytes_fn *take)
{
    struct inspection self = {.take = take};
    struct store_database *database = &self.task.database;
    struct error *error = &self.task.error;
    int status = tai_store_start(&self.task, task, STORE_READ);
    if (status == TA_OK)
        status = tai_store_load(database, (struct actor_name){kind, key}, pass_state, &self, error);
    if (status == TA_OK && !self.is_found)
        status =
            tai_store_refuse(database, error, TA_ENOACTOR, "the kind %s has no actor %s",
                             tai_quote(kind, strlen(kind)).text, tai_quote(key, strlen(key)).text);
    return tai_store_finish(&self.task, self.is_canceled ? tai_store_canceled(&self.task) : status);
}

static int pass_next_message(struct admin_task *task, ta_store_message_fn *each)
{
    struct stored_message stored;
    const char *reason;
    sqlite3_stmt *rows = task->database.statements[SQL_ALL_ASIDE];
    int status = tai_store_next_message(&task->database, rows, &stored, &task->error);
    if (status == TA_OK)
        status = tai_store_column_text(&task->database, rows, COLUMN_REASON, &reason, &task->error);
    if (status != TA_OK)
        return status;
    ta_store_message message = {
        .id = stored.id,
        .kind = stored.to.kind,
        .key = stored.to.key,
        .from_kind = stored.from.kind,
        .from_key = stored.from.key,
        .timer = stored.timer,
        .due_ms = stored.due_ms,
        .method = stored.method,
        .arguments = {stored.arguments.bytes, stored.arguments.size},
        .attempts = stored.attempts,
        .reason = reason,
    };
    return each(task->given->user, &message) ? TA_OK : tai_store_canceled(task);
}

int ta_store_aside(ta_store_task *task, ta_store_message_fn *each)
{
    struct admin_task self;
    int status = tai_store_start(&self, task, STORE_READ);
    while (status == TA_OK)
        status = pass_next_message(&self, each);
    return tai_store_finish(&self, status);
}
