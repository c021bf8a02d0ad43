/*
 * Fills an empty store from an export, in one transaction.
 *
 * - It holds one line at a time. SQLite spills the rest of the transaction into its log.
 * - It commits only after the last line, which counts the others, and after the end of the input.
 * - Messages get their ids in the order of their lines.
 */
#include "store/export_line.h"
#include "store/rows.h"
#include "store/task.h"
#include "store/transaction.h"

#include <inttypes.h>

/* SQLite's largest row, of a billion bytes, fits in this as base64. */
#define MAX_LINE_BYTES (1300 * MIB)

struct store_import {
    struct admin_task task;
    struct line_codec codec;
    ta_store_input_fn *read;
    ta_bytes piece; /* what is left of the last piece of input */
    bool has_ended;
    struct buffer text;
    uint64_t line_number;
    int64_t records;
    int64_t last_id;
};

/* Returns TA_END if the input has no more bytes. */
static int gather_line(struct store_import *self)
{
    self->text.size = 0;
    while (!self->has_ended) {
        if (self->piece.size == 0) {
            if (!self->read(self->task.given->user, &self->piece))
                return tai_store_canceled(&self->task);
            self->has_ended = self->piece.size == 0;
            continue;
        }
        const char *start = self->piece.data;
        const char *end = memchr(start, '\n', self->piece.size);
        size_t size = end ? (size_t)(end - start) + 1 : self->piece.size;
        if (size > MAX_LINE_BYTES - self->text.size)
            return tai_error_set(&self->task.error, TA_ELIMIT, "the line is over %s",
                                 tai_size_phrase(MAX_LINE_BYTES).text);
        if (!tai_buffer_append(&self->text, start, size))
            return tai_error_no_memory(&self->task.error);
        self->piece = (ta_bytes){start + size, self->piece.size - size};
        if (end)
            break;
    }
    return self->text.size > 0 ? TA_OK : TA_END;
}

/* Skips blank lines. */
static int next_line(struct store_import *self, struct export_line *line)
{
    for (;;) {
        self->line_number++;
        int status = gather_line(self);
        if (status != TA_OK)
            return status;
        size_t size = self->text.size;
        while (size > 0 && self->text.bytes[size - 1] &&
               strchr(" \t\r\n", self->text.bytes[size - 1]))
            size--;
        if (size == 0)
            continue;
        struct error *error = &self->task.error;
        status = tai_store_line_read(&self->codec, (ta_bytes){self->text.bytes, size}, line, error);
        if (status == TA_EFORMAT && self->has_ended)
            return tai_error_prefix(error, "the export seems to be cut short");
        return status;
    }
}

static int read_header(struct store_import *self)
{
    struct export_line line = {0};
    int status = next_line(self, &line);
    if (status == TA_END)
        return tai_error_set(&self->task.error, TA_EFORMAT, "the export is empty");
    if (status == TA_OK && line.type != EXPORT_HEADER)
        return tai_error_set(&self->task.error, TA_EFORMAT,
                             "an export begins with a line of the type tellask-store");
    return status;
}

static bool note_found(void *user, struct span state)
{
    (void)state;
    *(bool *)user = true;
    return true;
}

static int add_actor(struct store_database *database, const struct export_line *line,
                     struct error *error)
{
    struct actor_name name = line->message.to;
    bool is_found = false;
    if (tai_store_load(database, name, note_found, &is_found, error) != TA_OK)
        return error->view.code;
    if (is_found)
        return tai_error_set(error, TA_EFORMAT, "an earlier line has the same actor");
    sqlite3_stmt *insert = sql_with(database, SQL_ADD_STATE, sql_text(name.kind),
                                    sql_text(name.key), sql_blob(line->state));
    return tai_store_run(database, insert, error);
}

static int add_record(struct store_import *self, struct export_line *line)
{
    struct store_database *database = &self->task.database;
    struct error *error = &self->task.error;
    struct stored_message *message = &line->message;
    if (line->type == EXPORT_HEADER)
        return tai_error_set(error, TA_EFORMAT, "another export begins before this one has ended");
    if (line->type == EXPORT_ACTOR)
        return add_actor(database, line, error);
    if (line->type == EXPORT_ANSWER)
        return tai_store_put_answer(database, message->to, &line->answer, line->state, error);
    if (line->type == EXPORT_TIMER) {
        sqlite3_stmt *cancel = sql_with(database, SQL_CANCEL_TIMER, sql_text(message->to.kind),
                                        sql_text(message->to.key), sql_text(message->timer));
        if (tai_store_run(database, cancel, error) != TA_OK)
            return error->view.code;
        if (sqlite3_changes(database->sqlite) > 0)
            return tai_error_set(error, TA_EFORMAT, "an earlier line has the same timer");
    }
    if (self->last_id < 0 || self->last_id == INT64_MAX)
        return tai_store_fail(database, SQLITE_CORRUPT, error);
    message->id = ++self->last_id;
    return tai_store_add_message(database, message, line->reason, error);
}

static int add_records(struct store_import *self)
{
    struct error *error = &self->task.error;
    struct export_line line = {0};
    int status;
    while ((status = next_line(self, &line)) == TA_OK && line.type != EXPORT_END) {
        if (add_record(self, &line) != TA_OK)
            return error->view.code;
        task_report(&self->task, (uint64_t)++self->records, 0);
    }
    if (status == TA_END)
        return tai_error_set(error, TA_EFORMAT,
                             "the export is cut short: it has no line of the type end");
    if (status != TA_OK)
        return status;
    if (line.records != self->records)
        return tai_error_set(error, TA_EFORMAT,
                             "the export should have %" PRId64 " records, but it has %" PRId64,
                             line.records, self->records);
    status = next_line(self, &line);
    if (status == TA_OK || status == TA_EFORMAT)
        return tai_error_set(error, TA_EFORMAT, "there is more text after the end of the export");
    return status == TA_END ? TA_OK : status;
}

static int name_line(struct store_import *self, int status)
{
    return status == TA_OK
               ? TA_OK
               : tai_error_prefix(&self->task.error, "line %" PRIu64, self->line_number);
}

static int fill(struct store_database *database, void *user, struct error *error)
{
    struct store_import *self = user;
    int64_t has_rows;
    if (tai_store_number(database, database->statements[SQL_HAS_ROWS], &has_rows, error) != TA_OK ||
        tai_store_number(database, database->statements[SQL_LAST_ID], &self->last_id, error) !=
            TA_OK)
        return error->view.code;
    if (has_rows)
        return tai_store_refuse(database, error, TA_EINVAL,
                                "it is not empty; import into a new file");
    if (name_line(self, add_records(self)) != TA_OK)
        return error->view.code;
    return tai_store_run(database, sql_with(database, SQL_SET_LAST_ID, sql_number(self->last_id)),
                         error);
}

int ta_store_import(ta_store_task *task, ta_store_input_fn *read)
{
    /* The first line is read first, so that input of another kind creates no store. */
    struct store_import self = {.task.given = task, .read = read};
    int status = tai_store_line_open(&self.codec, &self.task.error);
    if (status == TA_OK)
        status = name_line(&self, read_header(&self));
    if (status == TA_OK)
        status = tai_store_start(&self.task, task, STORE_CREATE);
    if (status == TA_OK)
        status = tai_store_write(&self.task.database, fill, &self, &self.task.error);
    tai_store_line_close(&self.codec);
    tai_buffer_free(&self.text);
    return tai_store_finish(&self.task, status);
}
