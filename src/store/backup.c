/*
 * Copies a store, page by page, from one snapshot.
 *
 * - The copy has a temporary name until it is on disk. So a file of the chosen name is complete.
 * - No existing file is replaced or removed.
 */
#include "io/private_files.h"
#include "store/task.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { PAGES_PER_STEP = 256 };

static int refuse_name(const struct store_database *copy, int number, struct error *error)
{
    if (number == EEXIST)
        return tai_store_refuse(copy, error, TA_ESYSTEM,
                                "the file exists, and a backup never replaces one");
    return tai_store_refuse(copy, error, TA_ESYSTEM, "cannot write the backup: %s",
                            strerror(number));
}

static int check_name(const struct store_database *copy, const struct store_path *path,
                      struct error *error)
{
    if (tai_file_info(path->file).kind != FILE_NONE)
        return refuse_name(copy, EEXIST, error);

    /* SQLite would apply another database's log to the backup. */
    static const char *const logs[] = {"-wal", "-journal"};
    for (size_t i = 0; i < count_of(logs); i++)
        if (tai_file_info(tai_store_side_path(path, logs[i]).text).size > 0)
            return tai_store_refuse(copy, error, TA_ESYSTEM,
                                    "an earlier database of this name has left its %s file; "
                                    "choose another name",
                                    logs[i]);
    return TA_OK;
}

static int copy_pages(struct admin_task *task, struct store_database *copy, const char *file)
{
    struct error *error = &task->error;
    if (tai_store_connect(copy, file, SQLITE_OPEN_READWRITE, error) != TA_OK ||
        tai_store_execute(copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL", NULL,
                          error) != TA_OK)
        return error->view.code;
    sqlite3_backup *backup =
        sqlite3_backup_init(copy->sqlite, "main", task->database.sqlite, "main");
    if (!backup)
        return tai_store_fail(copy, sqlite3_extended_errcode(copy->sqlite), error);
    int result;
    while ((result = sqlite3_backup_step(backup, PAGES_PER_STEP)) == SQLITE_OK) {
        uint64_t total = (uint64_t)sqlite3_backup_pagecount(backup);
        task_report(task, total - (uint64_t)sqlite3_backup_remaining(backup), total);
    }
    sqlite3_backup_finish(backup);
    if (result == SQLITE_DONE)
        return tai_store_check_snapshot(task);
    bool is_reading = (result & 0xff) == SQLITE_CORRUPT || result == SQLITE_IOERR_READ;
    return tai_store_fail(is_reading ? &task->database : copy, result, error);
}

static int write_backup(struct admin_task *task, const char *file)
{
    struct store_database copy;
    struct store_path path;
    if (tai_store_locate(&copy, file, &path, &task->error) != TA_OK ||
        check_name(&copy, &path, &task->error) != TA_OK)
        return task->error.view.code;

    uint32_t unique;
    char suffix[24];
    sqlite3_randomness(sizeof unique, &unique);
    snprintf(suffix, sizeof suffix, "-partial-%08" PRIx32, unique);
    struct side_path partial = tai_store_side_path(&path, suffix);
    int failure = tai_private_create(partial.text, NULL);
    if (failure)
        return refuse_name(&copy, failure, &task->error);

    int status = copy_pages(task, &copy, partial.text);
    sqlite3_close(copy.sqlite);
    if (status == TA_OK)
        failure = tai_private_rename(partial.text, path.file);
    if (status != TA_OK || failure)
        remove(partial.text);
    else
        failure = tai_private_sync_folder(path.folder);
    return failure ? refuse_name(&copy, failure, &task->error) : status;
}

int ta_store_backup(ta_store_task *task, const char *file)
{
    struct admin_task self;
    int status = tai_store_start(&self, task, STORE_READ);
    return tai_store_finish(&self, status == TA_OK ? write_backup(&self, file) : status);
}
