/*
 * Queues messages that were set aside again.
 *
 * - They get their new ids in the order of their old ones, so a sender's tells stay in order.
 * - A timer that was set aside never replaces one that its actor has set since.
 */
#include "base/buffer.h"
#include "store/task.h"
#include "store/transaction.h"

#include <inttypes.h>
#include <stdlib.h>

struct requeuing {
    const int64_t *ids; /* sorted; NULL for all */
    size_t count;
    int64_t last_id;
    uint64_t retried;
    uint64_t kept;
};

static int requeue(struct store_database *database, struct requeuing *self, int64_t id,
                   struct error *error)
{
    if (self->last_id < 0 || self->last_id == INT64_MAX)
        return tai_store_fail(database, SQLITE_CORRUPT, error);
    for (enum store_statement which = SQL_RETRY_TELL; which <= SQL_RETRY_TIMER; which++) {
        sqlite3_stmt *copy =
            sql_with(database, which, sql_number(id), sql_number(self->last_id + 1));
        if (tai_store_run(database, copy, error) != TA_OK)
            return error->view.code;
        if (sqlite3_changes(database->sqlite) > 0) {
            self->last_id++;
            self->retried++;
            return tai_store_run(database, sql_with(database, SQL_END_ASIDE, sql_number(id)),
                                 error);
        }
    }
    self->kept++;
    return TA_OK;
}

/* Finds the first message that is set aside with the id `least` or a greater one. */
static int find_aside(struct store_database *database, int64_t least, int64_t *id,
                      struct error *error)
{
    sqlite3_stmt *row = sql_with(database, SQL_NEXT_ASIDE, sql_number(least));
    int status = tai_store_step(database, row, error);
    *id = status == TA_OK ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return status;
}

static int requeue_all(struct store_database *database, struct requeuing *self, struct error *error)
{
    int status = TA_OK;
    for (int64_t id = 0; status == TA_OK && id < INT64_MAX;) {
        status = find_aside(database, id + 1, &id, error);
        if (status == TA_OK)
            status = requeue(database, self, id, error);
    }
    return status == TA_END ? TA_OK : status;
}

static int requeue_chosen(struct store_database *database, struct requeuing *self,
                          struct error *error)
{
    for (size_t i = 0; i < self->count; i++) {
        int64_t id;
        if (i > 0 && self->ids[i] == self->ids[i - 1])
            continue;
        int status = find_aside(database, self->ids[i], &id, error);
        if (status < 0)
            return status;
        if (status == TA_END || id != self->ids[i])
            return tai_store_refuse(database, error, TA_EINVAL,
                                    "no message with the id %" PRId64 " is set aside",
                                    self->ids[i]);
        if (requeue(database, self, id, error) != TA_OK)
            return error->view.code;
    }
    return TA_OK;
}

static int write_retries(struct store_database *database, void *user, struct error *error)
{
    struct requeuing *self = user;
    int status =
        tai_store_number(database, database->statements[SQL_LAST_ID], &self->last_id, error);
    if (status == TA_OK)
        status = (self->ids ? requeue_chosen : requeue_all)(database, self, error);
    if (status != TA_OK)
        return status;
    return tai_store_run(database, sql_with(database, SQL_SET_LAST_ID, sql_number(self->last_id)),
                         error);
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int ta_store_retry(ta_store_task *task, const int64_t *ids, size_t count, uint64_t *retried,
                   uint64_t *kept)
{
    struct admin_task admin;
    struct buffer sorted = {0};
    struct requeuing self = {.ids = ids, .count = count};
    int status = tai_store_start(&admin, task, STORE_WRITE);
    if (status == TA_OK && ids && count > 1) {
        if (tai_buffer_append(&sorted, ids, size_multiply(count, sizeof *ids)))
            qsort(sorted.bytes, count, sizeof *ids, compare_ids);
        else
            status = tai_error_no_memory(&admin.error);
        self.ids = buffer_items(&sorted, int64_t);
    }
    if (status == TA_OK)
        status = tai_store_write(&admin.database, write_retries, &self, &admin.error);
    tai_buffer_free(&sorted);
    *retried = status == TA_OK ? self.retried : 0;
    *kept = status == TA_OK ? self.kept : 0;
    return tai_store_finish(&admin, status);
}
