/*
 * Finds, checks, locks and sets up the file of a store.
 *
 * - Nothing is written to a file, or made beside it, until its header shows that it is ours.
 * - Only SQLite opens these files. It delays closing one while this process has a lock on it.
 * - The one writer holds a POSIX lock on FILE-lock. That ends with the process, even if a forked
 *   child lives on. The file is never removed, because two writers could then lock different files.
 * - A new store gets its application id first, and its version with its tables. So one whose
 *   creation was interrupted has version 0, and is finished by the next writer.
 */
#include "store/file.h"

#include "base/text.h"
#include "io/private_files.h"
#include "store/transaction.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { HEADER_BYTES = 100, VERSION_OFFSET = 60, APPLICATION_OFFSET = 68, BUSY_MS = 5000 };

/*
 * The cache holds 32 MiB, until a runtime sets it from its budget. The log is folded in at 16 MiB,
 * and shrinks to twice that.
 */
static const char settings[] = "PRAGMA synchronous = FULL;"
                               "PRAGMA cache_size = -32768;"
                               "PRAGMA wal_autocheckpoint = 4096;"
                               "PRAGMA journal_size_limit = 33554432;"
                               "PRAGMA secure_delete = FAST;"
                               "PRAGMA temp_store = MEMORY;"
                               "PRAGMA trusted_schema = OFF;";

static int fail_to(const struct store_database *database, const char *action, int number,
                   struct error *error)
{
    return tai_store_refuse(database, error, TA_ESYSTEM, "cannot %s: %s", action, strerror(number));
}

struct side_path tai_store_side_path(const struct store_path *path, const char *suffix)
{
    struct side_path side;
    snprintf(side.text, sizeof side.text, "%s%s", path->file, suffix);
    return side;
}

/* Copies the folder of `file`, and returns the rest. `file` is shorter than PATH_BYTES. */
static const char *split_path(const char *file, char folder[PATH_BYTES])
{
    const char *slash = strrchr(file, '/');
    int size = !slash || slash == file ? 1 : (int)(slash - file);
    snprintf(folder, PATH_BYTES, "%.*s", size, slash ? file : ".");
    return slash ? slash + 1 : file;
}

int tai_store_locate(struct store_database *database, const char *file, struct store_path *path,
                     struct error *error)
{
    *database = (struct store_database){.is_file = true};
    path->frozen_stamp = 0;
    tai_text_escape(database->name, sizeof database->name, file, strlen(file), false);
    int failure = strlen(file) < PATH_BYTES ? tai_file_real_path(file, path->file) : ENAMETOOLONG;
    if (!failure) {
        split_path(path->file, path->folder);
        return tai_file_info(path->file).kind == FILE_REGULAR
                   ? TA_OK
                   : tai_store_refuse(database, error, TA_EINVAL, "it is not a regular file");
    }
    if (failure != ENOENT)
        return fail_to(database, "find the file", failure, error);

    const char *name = split_path(file, path->file);
    failure = tai_file_real_path(path->file, path->folder);
    if (failure == ENOENT)
        return tai_store_refuse(database, error, TA_ESYSTEM, "its folder does not exist");
    if (!failure && snprintf(path->file, PATH_BYTES, "%s/%s", path->folder, name) >= PATH_BYTES)
        failure = ENAMETOOLONG;
    return failure ? fail_to(database, "find its folder", failure, error) : TA_OK;
}

int tai_store_connect(struct store_database *database, const char *file, int flags,
                      struct error *error)
{
    int result = sqlite3_open_v2(file, &database->sqlite,
                                 flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE, NULL);
    if (result != SQLITE_OK)
        return tai_store_fail(database, result, error);
    sqlite3_busy_timeout(database->sqlite, BUSY_MS);
    return TA_OK;
}

static sqlite3_file *file_of(sqlite3 *sqlite)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(sqlite, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file;
}

static int check_version(const struct store_database *database, int64_t version,
                         struct error *error)
{
    if (version >= 0 && version <= STORE_VERSION)
        return TA_OK;
    return tai_store_refuse(database, error, TA_EFORMAT,
                            "its format has version %" PRIu32 ", and this release reads version %d;"
                            " use a later release of tellask",
                            (uint32_t)version, STORE_VERSION);
}

/* It reads the bytes itself. A query would first recover the file, and make side files. */
static int check_header(struct store_database *database, const struct store_path *path,
                        struct error *error)
{
    static const uint8_t zeros[HEADER_BYTES];
    uint8_t header[HEADER_BYTES];
    uint64_t size = tai_file_info(path->file).size;
    if (size == 0)
        return TA_OK;
    sqlite3_file *file = file_of(database->sqlite);
    int result = file->pMethods->xRead(file, header, sizeof header, 0);
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)
        return tai_store_fail(database, result, error);

    /* Power failed while the first page was written. The journal will empty the file again. */
    if (size <= 4 * KIB && memcmp(header, zeros, sizeof header) == 0 &&
        tai_file_info(tai_store_side_path(path, "-journal").text).kind == FILE_REGULAR)
        return TA_OK;
    if (memcmp(header, "SQLite format 3", sizeof "SQLite format 3") != 0)
        return tai_store_refuse(database, error, TA_EFORMAT,
                                "the file is not a database, or its header is corrupt");
    if (load_be32(header + APPLICATION_OFFSET) != STORE_APPLICATION_ID)
        return tai_store_refuse(database, error, TA_EFORMAT,
                                "the file is another program's database, and not a tellask store");
    return check_version(database, load_be32(header + VERSION_OFFSET), error);
}

/* The log may hold a later version than the header does. */
static int read_version(struct store_database *database, int64_t *version, struct error *error)
{
    int status = tai_store_execute(database, "PRAGMA user_version", version, error);
    return status == TA_OK ? check_version(database, *version, error) : status;
}

static int take_lock(struct store_database *database, const struct store_path *path,
                     struct error *error)
{
    struct side_path lock = tai_store_side_path(path, "-lock");
    int failure = tai_private_create(lock.text, path->file);
    if (failure && failure != EEXIST)
        return fail_to(database, "create its lock file", failure, error);
    int result = sqlite3_open_v2(lock.text, &database->lock, SQLITE_OPEN_READWRITE, NULL);
    if (result != SQLITE_OK || sqlite3_db_readonly(database->lock, "main"))
        return fail_to(database, "open its lock file",
                       result ? sqlite3_system_errno(database->lock) : EACCES, error);

    sqlite3_file *file = file_of(database->lock);
    result = file->pMethods->xLock(file, SQLITE_LOCK_SHARED);
    if (result == SQLITE_OK)
        result = file->pMethods->xLock(file, SQLITE_LOCK_RESERVED);
    if (result == SQLITE_BUSY)
        return tai_store_refuse(database, error, TA_ESYSTEM,
                                "it is in use by another process, or already open in this one; "
                                "stop that program, or use another file");
    return result == SQLITE_OK ? TA_OK : tai_store_fail(database, result, error);
}

static int restrict_files(struct store_database *database, const struct store_path *path,
                          struct error *error)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-lock"};
    for (size_t i = 0; i < count_of(suffixes); i++) {
        int failure = tai_private_restrict(tai_store_side_path(path, suffixes[i]).text);
        if (failure)
            return fail_to(database, "make its files private to their owner", failure, error);
    }
    return TA_OK;
}

static int set_pragma(struct store_database *database, const char *name, int value,
                      struct error *error)
{
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA %s = %d", name, value);
    return tai_store_execute(database, sql, NULL, error);
}

static int create_tables(struct store_database *database, struct error *error)
{
    if (tai_store_execute(database, "BEGIN IMMEDIATE", NULL, error) != TA_OK ||
        tai_store_execute(database, tai_store_tables(), NULL, error) != TA_OK ||
        set_pragma(database, "user_version", STORE_VERSION, error) != TA_OK)
        return error->view.code;
    return tai_store_execute(database, "COMMIT", NULL, error);
}

static int use_log(struct store_database *database, struct error *error)
{
    int64_t is_on = 0;
    if (tai_store_execute(database, "PRAGMA journal_mode = WAL", NULL, error) != TA_OK ||
        tai_store_execute(database, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", &is_on,
                          error) != TA_OK)
        return error->view.code;
    return is_on ? TA_OK
                 : tai_store_refuse(database, error, TA_ESYSTEM,
                                    "SQLite cannot keep a write-ahead log here; use a local disk");
}

static int refuse_blank(const struct store_database *database, struct error *error)
{
    return tai_store_refuse(database, error, TA_EFORMAT, "the file holds no store yet");
}

static int set_up_writer(struct store_database *database, const struct store_path *path,
                         enum store_access access, struct error *error)
{
    int64_t version = 0;
    int failure = tai_private_check_writable(path->folder);
    if (failure || sqlite3_db_readonly(database->sqlite, "main"))
        return tai_store_refuse(database, error, TA_ESYSTEM, "%s is read-only for this user",
                                failure ? "its folder" : "the file");

    /* Closing would otherwise fold the log into a store that is refused. */
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (take_lock(database, path, error) != TA_OK ||
        restrict_files(database, path, error) != TA_OK ||
        read_version(database, &version, error) != TA_OK ||
        tai_store_execute(database, settings, NULL, error) != TA_OK)
        return error->view.code;
    if (version == 0 && access != STORE_CREATE)
        return refuse_blank(database, error);
    if ((version == 0 &&
         set_pragma(database, "application_id", STORE_APPLICATION_ID, error) != TA_OK) ||
        use_log(database, error) != TA_OK ||
        (version == 0 && create_tables(database, error) != TA_OK) ||
        tai_store_prepare(database, error) != TA_OK)
        return error->view.code;

    /* A process that was killed may have left a commit, or a file's name, that is not on disk. */
    if (tai_store_settle(database, error) != TA_OK)
        return error->view.code;
    failure = tai_private_sync_folder(path->folder);
    if (failure)
        return fail_to(database, "sync its folder", failure, error);
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return TA_OK;
}

/* SQLite's readers need side files. Where none can be made, the file is read without locks. */
static int connect_frozen(struct store_database *database, struct store_path *path,
                          struct error *error)
{
    path->frozen_stamp = tai_file_info(path->file).stamp;
    sqlite3_close(database->sqlite);
    database->sqlite = NULL;
    sqlite3_str *builder = sqlite3_str_new(NULL);
    sqlite3_str_appendall(builder, "file:");
    for (const char *c = path->file; *c; c++)
        sqlite3_str_appendf(builder, "%%%02x", (unsigned char)*c);
    sqlite3_str_appendall(builder, "?immutable=1");
    char *uri = sqlite3_str_finish(builder);
    int status =
        uri ? tai_store_connect(database, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, error)
            : tai_store_fail(database, SQLITE_NOMEM, error);
    sqlite3_free(uri);
    return status;
}

static int set_up_reader(struct store_database *database, struct store_path *path,
                         struct error *error)
{
    int64_t version = 0;
    if (tai_private_check_writable(path->folder) != 0 &&
        tai_file_info(tai_store_side_path(path, "-wal").text).kind == FILE_NONE &&
        connect_frozen(database, path, error) != TA_OK)
        return error->view.code;
    if (read_version(database, &version, error) != TA_OK ||
        tai_store_execute(database, "PRAGMA trusted_schema = OFF", NULL, error) != TA_OK)
        return error->view.code;
    return version == 0 ? refuse_blank(database, error) : tai_store_prepare(database, error);
}

int tai_store_open_file(struct store_database *database, struct store_path *path,
                        enum store_access access, struct error *error)
{
    if (tai_file_info(path->file).kind == FILE_NONE) {
        if (access != STORE_CREATE)
            return tai_store_refuse(database, error, TA_ESYSTEM, "the file does not exist");
        int failure = tai_private_create(path->file, NULL);
        if (failure == EACCES || failure == EROFS)
            return tai_store_refuse(database, error, TA_ESYSTEM,
                                    "its folder is read-only for this user");
        if (failure && failure != EEXIST)
            return fail_to(database, "create the file", failure, error);
    }
    int flags = access == STORE_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
    if (tai_store_connect(database, path->file, flags | SQLITE_OPEN_NOFOLLOW, error) != TA_OK ||
        check_header(database, path, error) != TA_OK)
        return error->view.code;
    return access == STORE_READ ? set_up_reader(database, path, error)
                                : set_up_writer(database, path, access, error);
}

int tai_store_open_memory(struct store_database *database, struct error *error)
{
    *database = (struct store_database){.name = "memory"};
    if (tai_store_connect(database, ":memory:", SQLITE_OPEN_READWRITE, error) != TA_OK ||
        tai_store_execute(database, settings, NULL, error) != TA_OK ||
        create_tables(database, error) != TA_OK)
        return error->view.code;
    return tai_store_prepare(database, error);
}
