/*
 * What the functions of store_admin.h share: opening the store, progress, and reporting the error.
 */
#ifndef STORE_TASK_H
#define STORE_TASK_H

#include "store/file.h"

#include <tellask/store_admin.h>

struct admin_task {
    ta_store_task *given;
    struct store_database database;
    struct store_path path;
    struct error error;
};

/* A reader also gets its snapshot. Whatever this returns, the caller ends with tai_store_finish. */
int tai_store_start(struct admin_task *task, ta_store_task *given, enum store_access access);

/* Fails if the file was read without locks, and has changed since it was opened. */
int tai_store_check_snapshot(struct admin_task *task);

/* Closes the store, and returns the task's result. TA_END counts as TA_OK. */
int tai_store_finish(struct admin_task *task, int status);

/* Sets the error for a callback that returned false. */
int tai_store_canceled(struct admin_task *task);

static inline void task_report(const struct admin_task *task, uint64_t done, uint64_t total)
{
    if (task->given->progress)
        task->given->progress(task->given->user, done, total);
}

#endif
