/*
 * Begins and ends one task of administration.
 *
 * - A reader has one snapshot, from its start to its end.
 */
#include "store/task.h"

#include "store/open.h"
#include "store/transaction.h"

#include <stdio.h>

int tai_store_start(struct admin_task *task, ta_store_task *given, enum store_access access)
{
    const char *file;
    *task = (struct admin_task){.given = given};
    int status = tai_store_parse_url(given->url, &file, &task->error);
    if (status == TA_OK && !file)
        return tai_error_set(&task->error, TA_EINVAL,
                             "a store in memory exists only inside its program; use sqlite:FILE");
    if (status == TA_OK)
        status = tai_store_locate(&task->database, file, &task->path, &task->error);
    if (status == TA_OK)
        status = tai_store_open_file(&task->database, &task->path, access, &task->error);
    if (status != TA_OK || access != STORE_READ)
        return status;

    /* The snapshot is taken by the transaction's first read. */
    int64_t last_id;
    if (tai_store_begin_read(&task->database, &task->error) != TA_OK)
        return task->error.view.code;
    return tai_store_number(&task->database, task->database.statements[SQL_LAST_ID], &last_id,
                            &task->error);
}

int tai_store_check_snapshot(struct admin_task *task)
{
    if (!task->path.frozen_stamp || tai_file_info(task->path.file).stamp == task->path.frozen_stamp)
        return TA_OK;
    return tai_store_refuse(&task->database, &task->error, TA_ESYSTEM,
                            "the file changed while it was read; try again");
}

int tai_store_finish(struct admin_task *task, int status)
{
    if (tai_store_check_snapshot(task) != TA_OK)
        status = task->error.view.code;
    tai_store_close(&task->database);
    snprintf(task->given->message, sizeof task->given->message, "%s",
             status < 0 ? task->error.view.message : "");
    return status < 0 ? status : TA_OK;
}

int tai_store_canceled(struct admin_task *task)
{
    return tai_error_set(&task->error, TA_ECANCELED, "a callback ended the task");
}
