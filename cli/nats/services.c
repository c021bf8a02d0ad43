/*
 * tellask services. What an instance reports about itself is untrusted text.
 */
#include "../target.h"

#include <inttypes.h>
#include <tellask/nats.h>
#include <time.h>

#define FORMATS "text|json"
enum { AS_TEXT, AS_JSON };

enum { COLUMNS = 6, WIDEST_COLUMN = 40 };

struct row {
    const char *cells[COLUMNS];
};

/* Only ASCII is shown, because other characters could reverse a line or misalign the columns. */
static const char *escaped(ta_ctx *cx, ta_str text)
{
    char *result = ta_scratch(cx, 4 * strlen(text) + 1);
    if (!result || !*text)
        return "-";
    char *out = result;
    for (const unsigned char *in = (const unsigned char *)text; *in; in++)
        out += snprintf(out, 5, *in > ' ' && *in <= '~' && *in != '\\' ? "%c" : "\\x%02x", *in);
    return result;
}

static const char *date_of(ta_ctx *cx, ta_time when)
{
    struct tm parts;
    char text[40];
    return gmtime_r(&(time_t){when.seconds}, &parts) &&
                   strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts) > 0
               ? ta_fmt(cx, "%s", text)
               : "-";
}

static struct row row_of(ta_ctx *cx, const ta_instance *instance)
{
    return (struct row){{escaped(cx, instance->service), escaped(cx, instance->id),
                         escaped(cx, instance->interface), escaped(cx, instance->host),
                         date_of(cx, instance->started),
                         ta_fmt(cx, "%" PRIu64, instance->channels)}};
}

static int print_table(ta_ctx *cx, ta_list(ta_instance) instances)
{
    struct row *rows = ta_scratch(cx, (instances.count + 1) * sizeof *rows);
    if (!rows)
        return print_error(EXIT_FAILED, "out of memory");
    rows[0] = (struct row){{"SERVICE", "INSTANCE", "INTERFACE", "HOST", "STARTED", "CHANNELS"}};
    for (size_t i = 0; i < instances.count; i++)
        rows[i + 1] = row_of(cx, &instances.items[i]);

    size_t widths[COLUMNS] = {0};
    for (size_t i = 0; i <= instances.count; i++) {
        for (size_t column = 0; column + 1 < COLUMNS; column++) {
            size_t width = strnlen(rows[i].cells[column], WIDEST_COLUMN);
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t i = 0; i <= instances.count; i++)
        for (size_t column = 0; column < COLUMNS; column++)
            printf("%-*s%s", (int)widths[column], rows[i].cells[column],
                   column + 1 < COLUMNS ? "  " : "\n");
    return EXIT_DONE;
}

static int print_lines(ta_list(ta_instance) instances)
{
    int status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < instances.count; i++)
        status = print_typed(stdout, ta_typeof(ta_instance), &instances.items[i]);
    return status;
}

static int list(ta_ctx *cx, const char *url, int format)
{
    ta_list(ta_instance) instances;
    ta_future(ta_list(ta_instance)) asked = ta_nats_instances(cx, url);
    int status = ta_wait(ta_within(cx, CONNECT_MS), asked, &instances);
    if (status == TA_EDEADLINE)
        return print_error(EXIT_NOT_SENT, "cannot list the instances: no NATS server answers");
    if (status != TA_OK)
        return print_error(status == TA_EINVAL     ? EXIT_USAGE
                           : status == TA_ENOTSENT ? EXIT_NOT_SENT
                                                   : EXIT_FAILED,
                           "%s", ta_last_error(cx)->message);
    return format == AS_JSON ? print_lines(instances) : print_table(cx, instances);
}

static int run(const struct invocation *invocation)
{
    int format = AS_TEXT;
    if (!option_choice(invocation, "format", FORMATS, &format))
        return EXIT_USAGE;
    ta_ctx *cx = ta_open(&(ta_options){.log = discard_log});
    if (!cx)
        return print_error(EXIT_FAILED, "the runtime cannot be started");
    int status = list(cx, access_urls(cx, invocation), format);
    ta_close(cx);
    return status;
}

const struct command services_command = {
    .name = "services",
    .operands = "NATS_URL",
    .min = 1,
    .max = 1,
    .summary = "list the instances of services on NATS",
    .details = "Lists the instances of the service in the URL. If the URL names no service, it\n"
               "lists those of all services. The list is sorted by service, with the oldest\n"
               "instance first. To call one instance, add ?instance=ID to its service's URL.\n"
               "\n  tellask services nats://localhost\n",
    .options = {{"format", FORMATS,
                 "a table, or one line of JSON for each instance (default: text)"},
                CERTIFICATE_OPTIONS},
    .run = run,
};
