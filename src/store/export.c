/*
 * Writes a store as lines of text, one row at a time.
 *
 * - The last line is written only if all the others were, so a failed export cannot be imported.
 */
#include "store/export_line.h"
#include "store/rows.h"
#include "store/task.h"

struct store_export {
    struct admin_task task;
    struct line_codec codec;
    ta_store_bytes_fn *write;
    int64_t records;
    int64_t total;
};

static int write_line(struct store_export *self, const struct export_line *line)
{
    ta_bytes text;
    void *user = self->task.given->user;
    if (tai_store_line_write(&self->codec, line, &text, &self->task.error) != TA_OK)
        return self->task.error.view.code;
    return self->write(user, text) && self->write(user, (ta_bytes){"\n", 1})
               ? TA_OK
               : tai_store_canceled(&self->task);
}

/* For a state or an answer. */
static int next_of_actor(struct store_database *database, sqlite3_stmt *rows,
                         struct export_line *line, struct error *error)
{
    int status = tai_store_step(database, rows, error);
    if (status == TA_OK)
        status = tai_store_column_name(database, rows, 0, &line->message.to, error);
    if (status == TA_OK)
        status = tai_store_column_bytes(database, rows, 2, &line->state, error);
    if (status != TA_OK || line->type == EXPORT_ACTOR)
        return status;
    line->answer.expires_ms = sqlite3_column_int64(rows, 4);
    return tai_store_column_text(database, rows, 3, &line->answer.name, error);
}

static int next_line(struct store_database *database, enum store_statement table,
                     struct export_line *line, struct error *error)
{
    sqlite3_stmt *rows = database->statements[table];
    *line = (struct export_line){.type = table == SQL_ALL_ANSWERS ? EXPORT_ANSWER : EXPORT_ACTOR};
    if (table == SQL_ALL_ACTORS || table == SQL_ALL_ANSWERS)
        return next_of_actor(database, rows, line, error);
    int status = tai_store_next_message(database, rows, &line->message, error);
    line->type = line->message.timer ? EXPORT_TIMER : EXPORT_TELL;
    if (status != TA_OK || table != SQL_ALL_ASIDE)
        return status;
    line->type = line->message.timer ? EXPORT_ASIDE_TIMER : EXPORT_ASIDE_TELL;
    return tai_store_column_text(database, rows, COLUMN_REASON, &line->reason, error);
}

static int write_table(struct store_export *self, enum store_statement table)
{
    struct export_line line;
    int status;
    while ((status = next_line(&self->task.database, table, &line, &self->task.error)) == TA_OK) {
        status = write_line(self, &line);
        if (status != TA_OK)
            break;
        task_report(&self->task, (uint64_t)++self->records, (uint64_t)self->total);
    }
    return status == TA_END ? TA_OK : status;
}

int ta_store_export(ta_store_task *task, ta_store_bytes_fn *write)
{
    struct store_export self = {.write = write};
    struct store_database *database = &self.task.database;
    int status = tai_store_start(&self.task, task, STORE_READ);
    if (status == TA_OK)
        status = tai_store_line_open(&self.codec, &self.task.error);
    if (status == TA_OK && task->progress)
        status = tai_store_number(database, database->statements[SQL_COUNT_ROWS], &self.total,
                                  &self.task.error);
    if (status == TA_OK)
        status = write_line(
            &self, &(struct export_line){.type = EXPORT_HEADER, .version = EXPORT_VERSION});
    for (enum store_statement table = SQL_ALL_ACTORS; table <= SQL_ALL_ANSWERS; table++)
        status = status == TA_OK ? write_table(&self, table) : status;
    if (status == TA_OK)
        status = tai_store_check_snapshot(&self.task);
    if (status == TA_OK)
        status =
            write_line(&self, &(struct export_line){.type = EXPORT_END, .records = self.records});
    tai_store_line_close(&self.codec);
    return tai_store_finish(&self.task, status);
}
