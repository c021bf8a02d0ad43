/*
 * tellask audit: collects the sample, runs the audit and writes the reports.
 */
#include "gather.h"
#include "memory.h"
#include "read.h"
#include "report.h"

#include <sys/stat.h>

static int audit_and_report(const struct invocation *invocation, struct sample *sample,
                            const char *source, const struct gathering *gathering)
{
    struct audit audit;
    if (!audit_run(&audit, sample, time(NULL))) {
        audit_free(&audit);
        return print_error(EXIT_FAILED, "%s: too many ids of such different lengths; use fewer",
                           source);
    }
    if (gathering->failures > 0)
        add_sentence(&audit.notes, "Requests that got no answer and were made again: %zu.",
                     gathering->failures);
    struct report report;
    report_open(&report, &audit, source, gathering->cookie);
    int status = EXIT_DONE;
    if (option_value(invocation, "json"))
        status = report_as_json(&report, stdout);
    else
        report_as_text(&report, stdout);
    const char *page = option_value(invocation, "html");
    if (!flush_output() || (page && report_as_html(&report, page) != EXIT_DONE) ||
        audit.verdict != VERDICT_PASS)
        status = EXIT_FAILED;
    report_close(&report);
    audit_free(&audit);
    return status;
}

/* A header may hold a token, so the message does not quote it. */
static bool check_headers(const struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->header_count; i++) {
        const char *header = gathering->headers[i];
        size_t name_size = strcspn(header, ": \t");
        if (name_size == 0 || header[name_size] != ':' || strpbrk(header, "\r\n"))
            return !print_error(EXIT_USAGE,
                                "--header number %zu is not one line of \"Name: value\"", i + 1);
    }
    return true;
}

static bool take_options(const struct invocation *invocation, struct gathering *gathering)
{
    double count = 2000;
    double clients = 100;
    double timeout = 30;
    if (!option_number(invocation, "count", 1, MAX_IDS, &count) ||
        !option_number(invocation, "clients", 1, 1000, &clients) ||
        !option_number(invocation, "timeout", 0.001, 86400, &timeout))
        return false;
    const char *cookie = option_value(invocation, "cookie");
    *gathering = (struct gathering){
        .url = invocation->operands[0],
        .count = (size_t)count,
        .clients = (size_t)clients,
        .timeout = timeout,
        .ca_file = option_value(invocation, "ca"),
        .headers = allocate(invocation->given_count, sizeof *gathering->headers),
        .cookie = cookie ? needed(strdup(cookie)) : NULL,
    };
    for (const char *header; (header = option_at(invocation, "header", gathering->header_count));)
        gathering->headers[gathering->header_count++] = header;
    return check_headers(gathering);
}

/* The caller frees `*contents`. */
static bool take_data(const char *data, struct gathering *gathering, char **contents)
{
    if (data && data[0] == '@' && data[1] != '@') {
        bool was_read = read_text(data + 1, contents, &gathering->data_size);
        gathering->data = *contents;
        return was_read;
    }
    gathering->data = data && data[0] == '@' ? data + 1 : data;
    gathering->data_size = data ? strlen(gathering->data) : 0;
    return true;
}

static int audit_server(const struct invocation *invocation, struct sample *sample)
{
    struct gathering gathering = {0};
    char *contents = NULL;
    int status;
    if (!take_options(invocation, &gathering))
        status = EXIT_USAGE;
    else if (!take_data(option_value(invocation, "data"), &gathering, &contents))
        status = EXIT_FAILED;
    else
        status = gather(&gathering, sample);
    if (status == EXIT_DONE)
        status = audit_and_report(invocation, sample, gathering.shown_url, &gathering);
    free(contents);
    free(gathering.headers);
    free(gathering.cookie);
    free(gathering.shown_url);
    return status;
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int audit_file(const struct invocation *invocation, struct sample *sample)
{
    static const char *const for_urls[] = {"count",  "clients", "cookie", "data",
                                           "header", "ca",      "timeout"};
    for (size_t i = 0; i < sizeof for_urls / sizeof *for_urls; i++)
        if (option_value(invocation, for_urls[i]))
            return print_error(EXIT_USAGE,
                               "--%s is for a URL, which begins with http:// or https://",
                               for_urls[i]);
    const char *path = invocation->operands[0];
    const char *page = option_value(invocation, "html");
    if (page && is_same_file(page, path))
        return print_error(EXIT_USAGE, "--html would overwrite the ids in %s", path);
    if (!read_sample(path, sample))
        return EXIT_FAILED;
    return audit_and_report(invocation, sample, name_of_file(path), &(struct gathering){0});
}

static int run(const struct invocation *invocation)
{
    const char *operand = invocation->operands[0];
    bool is_url =
        strncasecmp(operand, "http://", 7) == 0 || strncasecmp(operand, "https://", 8) == 0;
    if (!is_url && strstr(operand, "://"))
        return print_error(EXIT_USAGE, "audit takes a file, or a URL with http:// or https://");
    struct sample sample = {0};
    int status = is_url ? audit_server(invocation, &sample) : audit_file(invocation, &sample);
    sample_free(&sample);
    return status;
}

const struct command audit_command = {
    .name = "audit",
    .operands = "URL|FILE",
    .min = 1,
    .max = 1,
    .summary = "judge a server's session ids",
    .details = "Collects session ids from an http or https URL, or reads one from each line of a\n"
               "file (- is standard input). It tests them for repeats, bias, counters,\n"
               "timestamps and correlation, and estimates how many random bits they have. The\n"
               "exit status is 0 if they pass, and 1 if they fail or are too few. A pass does\n"
               "not prove that the generator is strong.\n"
               "\n  tellask audit http://localhost:8080/login --data user=ada --html report.html\n",
    .options = {{"count", "N", "ids to collect, each from a new session (default: 2000)"},
                {"clients", "N", "requests in progress at once (default: 100)"},
                {"cookie", "NAME", "the cookie that holds the id (default: guessed)"},
                {"data", "TEXT|@FILE", "POST this, as JSON if it is JSON, or else as a form"},
                {"header", "'NAME: TEXT'", "send this header; may be repeated"},
                {"ca", "FILE", "trust these certificates instead of the system's"},
                {"timeout", "SECONDS", "the time limit of each request (default: 30)"},
                {"json", NULL, "report as one line of JSON"},
                {"html", "FILE", "also write a report with plots"}},
    .run = run,
};
