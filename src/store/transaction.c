/*
 * Commits, and settles the write-ahead log after a commit has failed.
 *
 * SQLite writes a commit's frames to the log, syncs the log, and only then counts the frames in the
 * log's index. After a failure the connection sees the old state, but the frames stay in the file.
 * Recovery after a crash ignores the index, and would accept them. That is so even after a failed
 * write, because the log is reused and may hold the missing bytes already.
 *
 * - To *settle* is to cut the log after the last frame that the index counts, and to sync it. That
 *   needs no free space, so it works on a full disk.
 * - A failed commit is reported as certainly undone only once the log is settled.
 * - Nothing is read or written while the log is unsettled.
 */
#include "store/transaction.h"

/* The sizes, and the start of the index, are specified in https://sqlite.org/walformat.html. */
enum { LOG_HEADER_BYTES = 32, FRAME_HEADER_BYTES = 24, INDEX_REGION_BYTES = 32768 };

struct log_index {
    uint32_t version;
    uint32_t unused;
    uint32_t commits;
    uint8_t is_ready;
    uint8_t is_big_endian;
    uint16_t page_bytes; /* 1 stands for 65,536 */
    uint32_t frames;
};

/* The caller holds the write lock, so the index cannot change. */
static int read_index(struct store_database *database, struct log_index *index, struct error *error)
{
    sqlite3_file *file = NULL;
    volatile void *region = NULL;
    *index = (struct log_index){0};
    if (!database->is_file)
        return TA_OK;
    int result =
        sqlite3_file_control(database->sqlite, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (result == SQLITE_OK)
        result = file->pMethods->xShmMap(file, 0, INDEX_REGION_BYTES, 0, &region);
    if (result != SQLITE_OK || !region)
        return tai_store_fail(database, result ? result : SQLITE_IOERR_SHMMAP, error);
    *index = *(volatile struct log_index *)region;
    return TA_OK;
}

static int cut_log(struct store_database *database, const struct log_index *index,
                   struct error *error)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 size = 0;
    int64_t frame_bytes = FRAME_HEADER_BYTES + (index->page_bytes == 1 ? 65536 : index->page_bytes);
    int64_t end = index->frames > 0 ? LOG_HEADER_BYTES + index->frames * frame_bytes : 0;
    int result =
        sqlite3_file_control(database->sqlite, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (result == SQLITE_OK)
        result = log->pMethods->xFileSize(log, &size);
    if (result == SQLITE_OK && size > end)
        result = log->pMethods->xTruncate(log, end);
    if (result == SQLITE_OK)
        result = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
    return result == SQLITE_OK ? TA_OK : tai_store_fail(database, result, error);
}

void tai_store_end(struct store_database *database)
{
    if (sqlite3_get_autocommit(database->sqlite))
        return;
    sqlite3_step(database->statements[SQL_ROLLBACK]);
    sqlite3_reset(database->statements[SQL_ROLLBACK]);
}

static int begin_write(struct store_database *database, struct log_index *index,
                       struct error *error)
{
    tai_store_end(database);
    int status = tai_store_run(database, database->statements[SQL_BEGIN_WRITE], error);
    return status == TA_OK ? read_index(database, index, error) : status;
}

static int settle(struct store_database *database, struct log_index *index, struct error *error)
{
    int status = begin_write(database, index, error);
    if (status == TA_OK && database->is_file)
        status = cut_log(database, index, error);
    tai_store_end(database);
    database->is_unsettled = status != TA_OK;
    return status;
}

int tai_store_settle(struct store_database *database, struct error *error)
{
    struct log_index index;
    return settle(database, &index, error);
}

int tai_store_begin_read(struct store_database *database, struct error *error)
{
    if (database->is_unsettled && tai_store_settle(database, error) != TA_OK)
        return error->view.code;
    if (!sqlite3_get_autocommit(database->sqlite))
        return TA_OK;
    return tai_store_run(database, database->statements[SQL_BEGIN_READ], error);
}

static int commit(struct store_database *database, const struct log_index *before,
                  struct error *error)
{
    int status = tai_store_run(database, database->statements[SQL_COMMIT], error);
    if (status == TA_OK)
        return TA_OK;

    /* The index has moved on if SQLite failed only after the commit had taken effect. */
    struct log_index after = {0};
    struct error ignored;
    if (settle(database, &after, &ignored) == TA_OK && after.commits == before->commits)
        return status;
    error->view = error_of(TA_ELOST, error->view.message);
    return TA_ELOST;
}

int tai_store_write(struct store_database *database, store_writer *write, void *user,
                    struct error *error)
{
    struct log_index before = {0};
    int status = database->is_unsettled ? tai_store_settle(database, error) : TA_OK;
    if (status == TA_OK)
        status = begin_write(database, &before, error);
    if (status == TA_OK)
        status = write(database, user, error);
    if (status == TA_OK)
        return commit(database, &before, error);

    /* Frames that spilled into the log are harmless, because none of them marks a commit. */
    tai_store_end(database);
    return status;
}
