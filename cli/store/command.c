/*
 * tellask store: the functions of store_admin.h, from a shell.
 *
 * - A callback that returns false has printed its error, so TA_ECANCELED needs no other.
 */
#include "../source.h"
#include "names.h"
#include "progress.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <tellask/store_admin.h>
#include <unistd.h>

struct store_job {
    ta_store_task task;
    char **words; /* the operands after the store */
    size_t count;
    bool wants_all;
    ta_codec *msgpack;
    struct source *source;
    struct progress progress;
};

static bool fail_for_memory(void)
{
    return !print_error(EXIT_FAILED, "out of memory");
}

static int exit_status_of(struct store_job *job, int status)
{
    progress_erase(&job->progress);
    if (status == TA_OK || status == TA_ECANCELED)
        return status == TA_OK ? EXIT_DONE : EXIT_FAILED;
    return print_error(status == TA_ELOST ? EXIT_UNKNOWN : EXIT_FAILED, "%s", job->task.message);
}

static void show_progress(void *user, uint64_t done, uint64_t total)
{
    progress_show(&((struct store_job *)user)->progress, done, total);
}

static void want_progress(struct store_job *job, const char *unit)
{
    job->progress.unit = unit;
    job->task.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
}

static bool print_name(void *user, const char *kind, const char *key)
{
    (void)user;
    char *shown_kind = escape_name(kind);
    char *shown_key = escape_name(key);
    bool is_printed = shown_kind && shown_key
                          ? printf("%s\t%s\n", shown_kind, shown_key) >= 0 || flush_output()
                          : fail_for_memory();
    free(shown_kind);
    free(shown_key);
    return is_printed;
}

static int run_list(struct store_job *job)
{
    const char *kind = job->count > 0 ? unescape_name(job->words[0]) : NULL;
    const char *prefix = job->count > 1 ? unescape_name(job->words[1]) : NULL;
    return exit_status_of(job, ta_store_list(&job->task, kind, prefix, print_name));
}

static bool print_state(void *user, ta_bytes bytes)
{
    struct store_job *job = user;
    ta_value state;
    if (ta_decode(job->msgpack, ta_value, bytes, &state) != TA_OK)
        return !print_error(EXIT_FAILED, "the state does not decode: %s; an export has its bytes",
                            ta_codec_error(job->msgpack)->message);
    return print_json(stdout, &state) == EXIT_DONE;
}

static int run_get(struct store_job *job)
{
    return exit_status_of(job, ta_store_get(&job->task, unescape_name(job->words[0]),
                                            unescape_name(job->words[1]), print_state));
}

/* Arguments that JSON cannot show must not hide the message, so they come as bytes. */
static ta_pair arguments_of(struct store_job *job, ta_bytes bytes)
{
    ta_value value;
    ta_bytes text;
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    bool can_show = json && ta_decode(job->msgpack, ta_value, bytes, &value) == TA_OK &&
                    ta_encode(json, ta_value, &value, &text) == TA_OK;
    ta_codec_close(json);
    return can_show ? (ta_pair){ta_string("arguments"), value}
                    : (ta_pair){ta_string("arguments_base64"), ta_binary(bytes.data, bytes.size)};
}

static bool print_message(void *user, const ta_store_message *message)
{
    const char *const names[][2] = {
        {"kind", message->kind},           {"key", message->key},
        {"from_kind", message->from_kind}, {"from_key", message->from_key},
        {"timer", message->timer},         {"method", message->method},
        {"reason", message->reason},
    };
    enum { NAMES = sizeof names / sizeof names[0] };
    char *escaped[NAMES] = {0};
    ta_pair pairs[NAMES + 4] = {{ta_string("id"), ta_int(message->id)}};
    size_t count = 1;
    bool has_memory = true;
    for (size_t i = 0; i < NAMES && has_memory; i++) {
        if (!names[i][1])
            continue;
        escaped[i] = escape_name(names[i][1]);
        has_memory = escaped[i] != NULL;
        pairs[count++] = (ta_pair){ta_string(names[i][0]), ta_string(has_memory ? escaped[i] : "")};
    }
    if (message->timer)
        pairs[count++] = (ta_pair){ta_string("due_ms"), ta_int(message->due_ms)};
    pairs[count++] = (ta_pair){ta_string("attempts"), ta_int(message->attempts)};
    pairs[count++] = arguments_of(user, message->arguments);
    ta_value line = ta_dict(pairs, count);
    bool is_printed = has_memory ? print_json(stdout, &line) == EXIT_DONE : fail_for_memory();
    for (size_t i = 0; i < NAMES; i++)
        free(escaped[i]);
    return is_printed;
}

static int run_aside(struct store_job *job)
{
    return exit_status_of(job, ta_store_aside(&job->task, print_message));
}

static int retry(struct store_job *job, int64_t *ids)
{
    for (size_t i = 0; i < job->count; i++) {
        char *end;
        errno = 0;
        ids[i] = strtoll(job->words[i], &end, 10);
        if (errno || *end || ids[i] < 1)
            return print_error(EXIT_USAGE, "\"%s\" is not an id; tellask store aside lists them",
                               job->words[i]);
    }
    uint64_t retried;
    uint64_t kept;
    int status =
        ta_store_retry(&job->task, job->wants_all ? NULL : ids, job->count, &retried, &kept);
    if (status != TA_OK)
        return exit_status_of(job, status);
    printf("queued %" PRIu64 " message%s\n", retried, retried == 1 ? "" : "s");
    return kept == 0 ? EXIT_DONE
                     : print_error(EXIT_FAILED,
                                   "timers that stay aside, because their actors have another of "
                                   "the same name: %" PRIu64,
                                   kept);
}

static int run_retry(struct store_job *job)
{
    if (job->wants_all == (job->count > 0))
        return print_error(EXIT_USAGE, "store retry takes either ids or --all");
    int64_t *ids = calloc(job->count + 1, sizeof *ids);
    int status = ids ? retry(job, ids) : print_error(EXIT_FAILED, "out of memory");
    free(ids);
    return status;
}

static bool write_output(void *user, ta_bytes bytes)
{
    if (fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size)
        return true;
    progress_erase(&((struct store_job *)user)->progress);
    return flush_output();
}

static int run_export(struct store_job *job)
{
    if (!isatty(STDOUT_FILENO))
        want_progress(job, "records");
    return exit_status_of(job, ta_store_export(&job->task, write_output));
}

static bool read_input(void *user, ta_bytes *piece)
{
    return source_next(((struct store_job *)user)->source, piece);
}

static int run_import(struct store_job *job)
{
    job->source = source_open(job->count > 0 ? job->words[0] : "-");
    if (!job->source)
        return EXIT_FAILED;
    want_progress(job, "records");
    int status = source_read_as_text(job->source)
                     ? exit_status_of(job, ta_store_import(&job->task, read_input))
                     : EXIT_FAILED;
    source_close(job->source);
    return status;
}

static int run_backup(struct store_job *job)
{
    const char *file = job->words[0];
    if (strncmp(file, "sqlite:", strlen("sqlite:")) == 0)
        file += strlen("sqlite:");
    if (!*file || strcmp(file, "-") == 0 || strstr(file, "://"))
        return print_error(EXIT_USAGE, "store backup needs the name of a new file");
    want_progress(job, "pages");
    return exit_status_of(job, ta_store_backup(&job->task, file));
}

static const struct store_action {
    const char *name;
    const char *operands;
    size_t min;
    size_t max;
    int (*run)(struct store_job *job);
} actions[] = {
    {"list", " [KIND [PREFIX]]", 0, 2, run_list},
    {"get", " KIND KEY", 2, 2, run_get},
    {"aside", "", 0, 0, run_aside},
    {"retry", " ID...|--all", 0, SIZE_MAX, run_retry},
    {"export", "", 0, 0, run_export},
    {"import", " [FILE]", 0, 1, run_import},
    {"backup", " FILE", 1, 1, run_backup},
    {0},
};

/* A word that begins like a URL is never taken for a file, whose errors would repeat a password. */
static char *url_of(const char *word)
{
    char *url;
    size_t letters = strspn(word, "abcdefghijklmnopqrstuvwxyz");
    bool is_url = (letters > 0 && word[letters] == ':') || strstr(word, "://");
    return asprintf(&url, "%s%s", is_url ? "" : "sqlite:", word) < 0 ? NULL : url;
}

static int run(const struct invocation *invocation)
{
    const struct store_action *action = actions;
    while (action->name && strcmp(action->name, invocation->operands[0]) != 0)
        action++;
    if (!action->name)
        return print_error(EXIT_USAGE, "the action must be list, get, aside, retry, export, import "
                                       "or backup; see tellask store --help");
    bool wants_all = option_value(invocation, "all") != NULL;
    if (invocation->count < 2 + action->min || invocation->count - 2 > action->max ||
        (wants_all && action->run != run_retry))
        return print_error(EXIT_USAGE, "usage: tellask store %s STORE%s", action->name,
                           action->operands);

    char *url = url_of(invocation->operands[1]);
    struct store_job job = {
        .task = {.url = url, .user = &job},
        .words = invocation->operands + 2,
        .count = invocation->count - 2,
        .wants_all = wants_all,
        .msgpack = ta_codec_open(NULL),
    };
    int status = url && job.msgpack ? action->run(&job) : print_error(EXIT_FAILED, "out of memory");
    ta_codec_close(job.msgpack);
    free(url);
    return status;
}

const struct command store_command = {
    .name = "store",
    .operands = "ACTION STORE [ARG...]",
    .min = 1,
    .max = SIZE_MAX,
    .summary = "read, copy or repair a store",
    .details = "Works on the store of durable actors. STORE is a file, or sqlite:FILE.\n"
               "\n"
               "  tellask store list STORE [KIND [PREFIX]]  print each actor's kind and key\n"
               "  tellask store get STORE KIND KEY          print an actor's state as JSON\n"
               "  tellask store aside STORE                 print the messages set aside\n"
               "  tellask store retry STORE ID...|--all     queue such messages again\n"
               "  tellask store export STORE                print the whole store as text\n"
               "  tellask store import STORE [FILE]         fill a new store from an export\n"
               "  tellask store backup STORE FILE           copy the store to a new file\n"
               "\n"
               "Stop the service before retry or import. The other actions work while it runs,\n"
               "and change nothing. In a KIND, a KEY or a PREFIX, \\xNN stands for one byte.\n",
    .options = {{"all", NULL, "for retry: take every message that is set aside"}},
    .run = run,
};
