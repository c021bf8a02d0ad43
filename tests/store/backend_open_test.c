/*
 * Opening a store: its URL, its lock, who may read it, and the files that are refused.
 */
#include "backends.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *refusal(const char *refused)
{
    assert_null(tai_store_open_backend(refused, &problem));
    return problem.view.message;
}

static const char *beside(const char *suffix)
{
    static char name[sizeof url + 16];
    snprintf(name, sizeof name, "%s%s", path, suffix);
    return name;
}

static void run_sql(const char *sql, bool keeps_log)
{
    sqlite3 *other;
    assert_ok(sqlite3_open(path, &other));
    sqlite3_db_config(other, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_log, NULL);
    assert_ok(sqlite3_exec(other, sql, NULL, NULL, NULL));
    sqlite3_close(other);
}

static struct buffer contents(void)
{
    struct buffer bytes = {0};
    assert_ok(tai_file_read(path, 0, 0, MIB, &bytes));
    tai_file_read(beside("-wal"), 0, 0, MIB, &bytes);
    return bytes;
}

static void assert_refused_and_untouched(const char *part)
{
    struct buffer before = contents();
    assert_contains(refusal(url), part);
    assert_contains(problem.view.message, path);
    struct buffer after = contents();
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.bytes, after.bytes, before.size);
    tai_buffer_free(&before);
    tai_buffer_free(&after);
}

static int outcome_of(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

TEST(a_refused_url_is_not_repeated)
{
    const char *urls[] = {"postgres://ada:secret@db/x",
                          "postgresql://db?password=secret",
                          "mysql://ada:secret@db",
                          "host=db password=secret",
                          "memory:secret",
                          "sqlite:",
                          ""};
    for (size_t i = 0; i < COUNT(urls); i++) {
        assert_null(strstr(refusal(urls[i]), "secret"));
        assert_int_equal(problem.view.code, TA_EINVAL);
    }
    assert_contains(refusal(urls[0]), "PostgreSQL");
}

TEST(a_missing_folder_or_a_device_is_refused)
{
    make_folder();
    snprintf(url, sizeof url, "sqlite:%s/missing/store", folder);
    assert_contains(refusal(url), "its folder does not exist");
    snprintf(url, sizeof url, "sqlite:%s", folder);
    assert_contains(refusal(url), "not a regular file");
    assert_contains(refusal("sqlite:/dev/null"), "not a regular file");
    end();
}

TEST(only_the_owner_can_read_the_files)
{
    const char *suffixes[] = {"", "-wal", "-shm", "-lock"};
    mode_t mask = umask(0);
    make_folder();
    for (int round = 0; round < 2; round++) {
        open_store();
        assert_ok(apply(put("a", "1")));
        for (size_t i = 0; i < COUNT(suffixes); i++) {
            struct stat status;
            assert_ok(stat(beside(suffixes[i]), &status));
            assert_int_equal(status.st_mode & 0777, 0600);
            assert_ok(chmod(beside(suffixes[i]), 0666));
        }
        close_store();
    }
    umask(mask);
    end();
}

/* Root may write anything, so the child gives that up. */
static void assert_refused_to_a_user(const char *part)
{
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = (geteuid() != 0 || setuid(65534) == 0) &&
                          !tai_store_open_backend(url, &problem) && strstr(problem.text, part);
        _exit(!is_refused);
    }
    assert_int_equal(outcome_of(child), 0);
}

TEST(a_read_only_file_or_folder_is_refused)
{
    make_folder();
    assert_ok(chmod(folder, 0555));
    assert_refused_to_a_user("its folder is read-only");
    assert_ok(chmod(folder, 0777));
    open_store();
    close_store();
    assert_ok(chmod(path, 0444));
    assert_refused_to_a_user("the file is read-only");
    end();
}

TEST(a_second_open_is_refused_by_any_name)
{
    begin();
    char alias[sizeof url];
    snprintf(alias, sizeof alias, "sqlite:%s/alias", folder);
    assert_ok(symlink(path, alias + strlen("sqlite:")));
    assert_contains(refusal(url), "in use");
    assert_contains(refusal(alias), "in use");

    /* The refused opens have closed their files, and the lock must have survived that. */
    pid_t child = fork();
    if (child == 0) {
        FILE *lock = fopen(beside("-lock"), "r+");
        _exit(!lock || lockf(fileno(lock), F_TLOCK, 0) == 0);
    }
    assert_int_equal(outcome_of(child), 0);
    assert_ok(apply(put("a", "1")));
    end();
}

TEST(the_lock_ends_with_a_killed_process)
{
    int ready[2];
    char byte;
    make_folder();
    assert_ok(pipe(ready));
    pid_t child = fork();
    if (child == 0) {
        store = tai_store_open_backend(url, &problem);
        if (store && apply(put("a", "1")) == TA_OK && write(ready[1], "", 1) == 1)
            pause();
        _exit(1);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    bool is_refused = !tai_store_open_backend(url, &problem);
    kill(child, SIGKILL);
    outcome_of(child);
    assert_true(is_refused);
    assert_contains(problem.view.message, "in use by another process");
    open_store();
    assert_string_equal(state_of("a"), "1");
    end();
}

TEST(a_later_version_is_refused_even_if_only_the_log_says_so)
{
    for (int keeps_log = 0; keeps_log < 2; keeps_log++) {
        begin();
        close_store();
        run_sql("PRAGMA user_version = 2", keeps_log);
        assert_refused_and_untouched("has version 2");
        end();
    }
}

TEST(other_files_are_refused_and_get_no_side_files)
{
    make_folder();
    assert_ok(tai_file_create(path, span_of("x")));
    assert_refused_and_untouched("not a database");
    assert_ok(unlink(path));
    run_sql("PRAGMA journal_mode = WAL; CREATE TABLE theirs (a)", true);
    assert_ok(unlink(beside("-shm")));
    assert_refused_and_untouched("another program's database");
    assert_int_equal(tai_file_info(beside("-shm")).kind, FILE_NONE);
    assert_int_equal(tai_file_info(beside("-lock")).kind, FILE_NONE);
    end();
}

TEST(a_corrupt_file_says_so)
{
    begin();
    assert_ok(put_many(0, 100, 100, 's'));
    close_store();
    FILE *file = fopen(path, "r+");
    assert_ok(fseek(file, 4096, SEEK_SET));
    fputs("this was the root page of the actors", file);
    fclose(file);
    open_store();
    assert_string_equal(state_of("7"), "failed");
    assert_contains(problem.view.message, "corrupt");
    assert_int_equal(apply(put("new", "1")), TA_ENOTSENT);
    assert_contains(problem.view.message, "corrupt");
    close_store();
    assert_ok(truncate(path, 5000));
    assert_refused_and_untouched("corrupt");
    end();
}
