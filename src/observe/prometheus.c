#include "observe/prometheus.h"

#include "base/sort.h"
#include "base/text.h"
#include "heap/heap.h"
#include "session/registry.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

/* A failure sticks, and is checked once. */
struct page {
    struct buffer *out;
    bool has_failed;
};

/* All the tallies of one name. */
struct row {
    const ta_method *method;
    uint64_t calls;
    uint64_t outcomes[OUTCOMES];
    uint64_t buckets[BUCKET_BOUNDS + 1];
    double seconds;
};

/* Text. */

static void put_bytes(struct page *page, const char *bytes, size_t size)
{
    page->has_failed |= !tai_buffer_append(page->out, bytes, size);
}

/* For our own words and numbers, which are short. */
PRINTF(2, 3) static void put(struct page *page, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_bytes(page, text, strlen(text));
}

static void put_escaped(struct page *page, const char *text)
{
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = tai_utf8_character((const uint8_t *)text, left);
        if (size == 0)
            put(page, "\\\\x%02x", (uint8_t)*text);
        else if (*text == '\\' || *text == '"' || *text == '\n')
            put(page, "\\%c", *text == '\n' ? 'n' : *text);
        else
            put_bytes(page, text, size);
        size = size_max(size, 1);
    }
}

/* Not by %f, whose point is the locale's. */
static void put_seconds(struct page *page, uint64_t whole, uint64_t nanoseconds)
{
    int digits = 9;
    for (; nanoseconds > 0 && nanoseconds % 10 == 0; nanoseconds /= 10)
        digits--;
    put(page, "%" PRIu64, whole);
    if (nanoseconds > 0)
        put(page, ".%0*" PRIu64, digits, nanoseconds);
}

/* The name says the type, as Prometheus would have it. */
static void put_family(struct page *page, const char *name, const char *help)
{
    const char *type = strstr(name, "_total")     ? "counter"
                       : strstr(name, "_seconds") ? "histogram"
                                                  : "gauge";
    put(page, "# HELP tellask_%s %s\n", name, help);
    put(page, "# TYPE tellask_%s %s\n", name, type);
}

static void put_single(struct page *page, const char *name, uint64_t value, const char *help)
{
    put_family(page, name, help);
    put(page, "tellask_%s %" PRIu64 "\n", name, value);
}

/* It leaves the braces open. */
static void put_series(struct page *page, const char *name, const struct row *row)
{
    put(page, "tellask_%s{interface=\"", name);
    put_escaped(page, row->method->interface->name);
    put(page, "\",method=\"");
    put_escaped(page, row->method->name);
    put(page, "\"");
}

static void put_count(struct page *page, const char *name, const struct row *row, uint64_t count)
{
    put_series(page, name, row);
    put(page, "} %" PRIu64 "\n", count);
}

/* Methods. */

static int compare_names(const ta_method *one, const ta_method *other)
{
    int order = strcmp(one->interface->name, other->interface->name);
    return order ? order : strcmp(one->name, other->name);
}

static void add_tally(struct row *row, const struct method_counters *tally)
{
    row->calls += counter_get(&tally->calls);
    for (size_t i = 0; i < OUTCOMES; i++)
        row->outcomes[i] += counter_get(&tally->outcomes[i]);
    for (size_t i = 0; i <= BUCKET_BOUNDS; i++)
        row->buckets[i] += counter_get(&tally->buckets[i]);
    row->seconds += atomic_load_explicit(&tally->seconds, memory_order_relaxed);
}

static int by_method(void *context, const void *left, const void *right)
{
    (void)context;
    const ta_method *one = ((const struct method_counters *)load_pointer(left))->method;
    const ta_method *other = ((const struct method_counters *)load_pointer(right))->method;
    return compare_names(one, other);
}

static bool list_tallies(struct runtime *runtime, struct buffer *tallies)
{
    const ta_ctx *loop;
    for (unsigned i = 0; (loop = runtime_loop(runtime, i)); i++) {
        const struct method_counters *tally =
            atomic_load_explicit(&loop->counters.newest, memory_order_acquire);
        for (; tally; tally = tally->older)
            if (!tai_buffer_append(tallies, &(const void *){tally}, sizeof(void *)))
                return false;
    }
    return true;
}

static bool merge(const struct buffer *tallies, struct buffer *rows)
{
    size_t count = buffer_count(tallies, void *);
    if (count == 0)
        return true;
    const void **sorted = tai_sort(tallies->bytes, count, sizeof(void *), by_method, NULL);
    struct row *row = NULL;
    for (size_t i = 0; sorted && i < count; i++) {
        const struct method_counters *tally = load_pointer(sorted[i]);
        if (!row || compare_names(row->method, tally->method) != 0) {
            if (!(row = buffer_extend(rows, sizeof *row)))
                break;
            *row = (struct row){.method = tally->method};
        }
        add_tally(row, tally);
    }
    ta_free(sorted);
    return row != NULL;
}

/* Its count is that of its buckets, so that the two agree while a loop adds to them. */
static void put_histogram(struct page *page, const struct row *row)
{
    uint64_t count = 0;
    for (size_t i = 0; i <= BUCKET_BOUNDS; i++) {
        count += row->buckets[i];
        put_series(page, "call_duration_seconds_bucket", row);
        put(page, ",le=\"");
        if (i < BUCKET_BOUNDS)
            put_seconds(page, tai_counters_bucket_bounds[i] / SECOND,
                        tai_counters_bucket_bounds[i] % SECOND);
        else
            put(page, "+Inf");
        put(page, "\"} %" PRIu64 "\n", count);
    }
    uint64_t whole = (uint64_t)row->seconds;
    put_series(page, "call_duration_seconds_sum", row);
    put(page, "} ");
    put_seconds(page, whole, size_min((size_t)((row->seconds - (double)whole) * 1e9), SECOND - 1));
    put(page, "\n");
    put_count(page, "call_duration_seconds_count", row, count);
}

static void put_rows(struct page *page, const struct row *rows, size_t count)
{
    put_family(page, "calls_total", "Calls whose handler has run.");
    for (size_t i = 0; i < count; i++)
        put_count(page, "calls_total", &rows[i], rows[i].calls);
    put_family(page, "call_errors_total", "Calls whose handler ran, and that failed.");
    for (size_t i = 0; i < count; i++)
        put_count(page, "call_errors_total", &rows[i], rows[i].outcomes[OUTCOME_ERROR]);
    put_family(page, "call_cancels_total", "Calls whose handler ran, and whose caller gave up.");
    for (size_t i = 0; i < count; i++)
        put_count(page, "call_cancels_total", &rows[i], rows[i].outcomes[OUTCOME_CANCEL]);
    put_family(page, "call_duration_seconds",
               "From the start of the handler to the end of the call; sampled under load.");
    for (size_t i = 0; i < count; i++)
        put_histogram(page, &rows[i]);
}

static void put_methods(struct page *page, struct runtime *runtime)
{
    struct buffer tallies = {0};
    struct buffer rows = {0};
    if (list_tallies(runtime, &tallies) && merge(&tallies, &rows))
        put_rows(page, buffer_items(&rows, struct row), buffer_count(&rows, struct row));
    else
        page->has_failed = true;
    tai_buffer_free(&tallies);
    tai_buffer_free(&rows);
}

/* The rest. */

static void put_loops(struct page *page, struct runtime *runtime)
{
    uint64_t channels = 0;
    uint64_t dropped_lines = 0;
    uint64_t incidents[INCIDENTS] = {0};
    const ta_ctx *loop;
    put_family(page, "mailbox_calls", "Calls that wait in the mailboxes of a loop's actors.");
    for (unsigned i = 0; (loop = runtime_loop(runtime, i)); i++) {
        put(page, "tellask_mailbox_calls{loop=\"%u\"} %" PRIu64 "\n", i,
            counter_get(&loop->counters.queued_calls));
        channels += counter_get(&loop->counters.channels);
        dropped_lines += loop->host->dropped_log_lines;
        for (size_t k = 0; k < INCIDENTS; k++)
            incidents[k] += counter_get(&loop->counters.incidents[k]);
    }
    put_single(page, "channels", channels, "Channels, accepted and dialed.");
    put_single(page, "refused_calls_total", incidents[INCIDENT_REFUSED],
               "Calls of peers that were refused before any handler.");
    put_single(page, "dropped_asks_total", incidents[INCIDENT_DROPPED],
               "Asks and streams that ended while they waited in a mailbox.");
    put_single(page, "crashes_total", incidents[INCIDENT_CRASH], "Crashes of actors.");
    put_single(page, "dropped_log_lines_total", dropped_lines,
               "Log lines that were dropped because standard error was not read.");
}

static size_t count_sessions(ta_ctx *cx)
{
    tai_runtime_lock(cx, true);
    size_t count = registry_of(cx->runtime) ? registry_of(cx->runtime)->session_count : 0;
    tai_runtime_lock(cx, false);
    return count;
}

static void put_heap(struct page *page)
{
    ta_heap_stats quarantine;
    ta_heap_statistics(&quarantine, NULL, 0);
    size_t taken = tai_heap_taken_bytes();
    put_single(page, "heap_used_bytes", taken - size_min(taken, quarantine.held_bytes),
               "Blocks that are allocated, or in a thread's cache.");
    put_single(page, "heap_quarantine_bytes", quarantine.held_bytes,
               "Freed blocks that the quarantine holds.");
    put_single(page, "heap_released_bytes_total", quarantine.released_bytes,
               "Freed blocks that have left the quarantine.");
}

bool tai_prometheus_write(ta_ctx *cx, struct buffer *out)
{
    struct page page = {.out = out};
    tai_counters_publish(cx);
    put_methods(&page, cx->runtime);
    put_loops(&page, cx->runtime);
    put_single(&page, "undelivered_tells_total", ta_undelivered(cx),
               "Tells, sent or received, that are known not to have reached a handler.");
    put_single(&page, "sessions", count_sessions(cx), "Sessions that have not ended.");
    put_heap(&page);
    return !page.has_failed;
}
