#include "observe/prometheus.h"

#include "base/sort.h"
#include "base/text.h"
#include "heap/heap.h"
#include "session/registry.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

/* The text that is being written. A failure is sticky, and is checked once at the end. */
struct exposition {
    struct buffer *out;
    bool has_failed;
};

/* The sum of the counters of all methods with one interface name and method name. */
struct method_row {
    const ta_method *method;
    uint64_t calls;
    uint64_t outcomes[OUTCOMES];
    uint64_t buckets[BUCKET_BOUNDS + 1];
    double seconds;
};

/* Text. */

static void put_bytes(struct exposition *exposition, const char *bytes, size_t size)
{
    exposition->has_failed |= !tai_buffer_append(exposition->out, bytes, size);
}

/* Only for our own texts and numbers, since the result is truncated to 255 bytes. */
PRINTF(2, 3) static void put(struct exposition *exposition, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_bytes(exposition, text, strlen(text));
}

static void put_escaped(struct exposition *exposition, const char *text)
{
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = tai_utf8_character((const uint8_t *)text, left);
        if (size == 0)
            put(exposition, "\\\\x%02x", (uint8_t)*text);
        else if (*text == '\\' || *text == '"' || *text == '\n')
            put(exposition, "\\%c", *text == '\n' ? 'n' : *text);
        else
            put_bytes(exposition, text, size);
        size = size_max(size, 1);
    }
}

/* This avoids %f, whose decimal point depends on the locale. */
static void put_seconds(struct exposition *exposition, uint64_t whole, uint64_t nanoseconds)
{
    int digits = 9;
    for (; nanoseconds > 0 && nanoseconds % 10 == 0; nanoseconds /= 10)
        digits--;
    put(exposition, "%" PRIu64, whole);
    if (nanoseconds > 0)
        put(exposition, ".%0*" PRIu64, digits, nanoseconds);
}

/* The type follows from the name's suffix, by Prometheus's convention. */
static void put_family(struct exposition *exposition, const char *name, const char *help)
{
    const char *type = strstr(name, "_total")     ? "counter"
                       : strstr(name, "_seconds") ? "histogram"
                                                  : "gauge";
    put(exposition, "# HELP tellask_%s %s\n", name, help);
    put(exposition, "# TYPE tellask_%s %s\n", name, type);
}

static void put_single(struct exposition *exposition, const char *name, uint64_t value,
                       const char *help)
{
    put_family(exposition, name, help);
    put(exposition, "tellask_%s %" PRIu64 "\n", name, value);
}

/* The caller adds any further labels, and the closing brace. */
static void put_series(struct exposition *exposition, const char *name,
                       const struct method_row *row)
{
    put(exposition, "tellask_%s{interface=\"", name);
    put_escaped(exposition, row->method->interface->name);
    put(exposition, "\",method=\"");
    put_escaped(exposition, row->method->name);
    put(exposition, "\"");
}

static void put_count(struct exposition *exposition, const char *name, const struct method_row *row,
                      uint64_t count)
{
    put_series(exposition, name, row);
    put(exposition, "} %" PRIu64 "\n", count);
}

/* Methods. */

static int compare_names(const ta_method *one, const ta_method *other)
{
    int order = strcmp(one->interface->name, other->interface->name);
    return order ? order : strcmp(one->name, other->name);
}

static void add_counters(struct method_row *row, const struct method_counters *counters)
{
    row->calls += counter_get(&counters->calls);
    for (size_t i = 0; i < OUTCOMES; i++)
        row->outcomes[i] += counter_get(&counters->outcomes[i]);
    for (size_t i = 0; i <= BUCKET_BOUNDS; i++)
        row->buckets[i] += counter_get(&counters->buckets[i]);
    row->seconds += atomic_load_explicit(&counters->seconds, memory_order_relaxed);
}

static int by_method(void *context, const void *left, const void *right)
{
    (void)context;
    const ta_method *one = ((const struct method_counters *)load_pointer(left))->method;
    const ta_method *other = ((const struct method_counters *)load_pointer(right))->method;
    return compare_names(one, other);
}

static bool list_counters(struct runtime *runtime, struct buffer *all_counters)
{
    const ta_ctx *loop;
    for (unsigned i = 0; (loop = runtime_loop(runtime, i)); i++) {
        const struct method_counters *counters =
            atomic_load_explicit(&loop->counters.newest, memory_order_acquire);
        for (; counters; counters = counters->older)
            if (!tai_buffer_append(all_counters, &(const void *){counters}, sizeof(void *)))
                return false;
    }
    return true;
}

static bool merge(const struct buffer *all_counters, struct buffer *rows)
{
    size_t count = buffer_count(all_counters, void *);
    if (count == 0)
        return true;
    const void **sorted = tai_sort(all_counters->bytes, count, sizeof(void *), by_method, NULL);
    struct method_row *row = NULL;
    for (size_t i = 0; sorted && i < count; i++) {
        const struct method_counters *counters = load_pointer(sorted[i]);
        if (!row || compare_names(row->method, counters->method) != 0) {
            if (!(row = buffer_extend(rows, sizeof *row)))
                break;
            *row = (struct method_row){.method = counters->method};
        }
        add_counters(row, counters);
    }
    ta_free(sorted);
    return row != NULL;
}

/* The count is the sum of the buckets, so the two agree even while a loop updates them. */
static void put_histogram(struct exposition *exposition, const struct method_row *row)
{
    uint64_t count = 0;
    for (size_t i = 0; i <= BUCKET_BOUNDS; i++) {
        count += row->buckets[i];
        put_series(exposition, "call_duration_seconds_bucket", row);
        put(exposition, ",le=\"");
        if (i < BUCKET_BOUNDS)
            put_seconds(exposition, tai_counters_bucket_bounds[i] / SECOND,
                        tai_counters_bucket_bounds[i] % SECOND);
        else
            put(exposition, "+Inf");
        put(exposition, "\"} %" PRIu64 "\n", count);
    }
    uint64_t whole = (uint64_t)row->seconds;
    put_series(exposition, "call_duration_seconds_sum", row);
    put(exposition, "} ");
    put_seconds(exposition, whole,
                size_min((size_t)((row->seconds - (double)whole) * 1e9), SECOND - 1));
    put(exposition, "\n");
    put_count(exposition, "call_duration_seconds_count", row, count);
}

static void put_rows(struct exposition *exposition, const struct method_row *rows, size_t count)
{
    put_family(exposition, "calls_total", "Calls whose handler has run.");
    for (size_t i = 0; i < count; i++)
        put_count(exposition, "calls_total", &rows[i], rows[i].calls);
    put_family(exposition, "call_errors_total", "Calls whose handler ran, and that failed.");
    for (size_t i = 0; i < count; i++)
        put_count(exposition, "call_errors_total", &rows[i], rows[i].outcomes[OUTCOME_ERROR]);
    put_family(exposition, "call_cancels_total",
               "Calls whose handler ran, and whose caller gave up.");
    for (size_t i = 0; i < count; i++)
        put_count(exposition, "call_cancels_total", &rows[i], rows[i].outcomes[OUTCOME_CANCEL]);
    put_family(exposition, "call_duration_seconds",
               "From the start of the handler to the end of the call; sampled under load.");
    for (size_t i = 0; i < count; i++)
        put_histogram(exposition, &rows[i]);
}

static void put_methods(struct exposition *exposition, struct runtime *runtime)
{
    struct buffer all_counters = {0};
    struct buffer rows = {0};
    if (list_counters(runtime, &all_counters) && merge(&all_counters, &rows))
        put_rows(exposition, buffer_items(&rows, struct method_row),
                 buffer_count(&rows, struct method_row));
    else
        exposition->has_failed = true;
    tai_buffer_free(&all_counters);
    tai_buffer_free(&rows);
}

/* Loops, sessions and the heap. */

static void put_loops(struct exposition *exposition, struct runtime *runtime)
{
    uint64_t channels = 0;
    uint64_t dropped_lines = 0;
    uint64_t incidents[INCIDENTS] = {0};
    const ta_ctx *loop;
    put_family(exposition, "mailbox_calls", "Calls that wait in the mailboxes of a loop's actors.");
    for (unsigned i = 0; (loop = runtime_loop(runtime, i)); i++) {
        put(exposition, "tellask_mailbox_calls{loop=\"%u\"} %" PRIu64 "\n", i,
            counter_get(&loop->counters.queued_calls));
        channels += counter_get(&loop->counters.channels);
        dropped_lines += loop->host->dropped_log_lines;
        for (size_t k = 0; k < INCIDENTS; k++)
            incidents[k] += counter_get(&loop->counters.incidents[k]);
    }
    put_single(exposition, "channels", channels, "Channels, accepted and dialed.");
    put_single(exposition, "refused_calls_total", incidents[INCIDENT_REFUSED],
               "Calls of peers that were refused before any handler.");
    put_single(exposition, "dropped_asks_total", incidents[INCIDENT_DROPPED],
               "Asks and streams that ended while they waited in a mailbox.");
    put_single(exposition, "crashes_total", incidents[INCIDENT_CRASH], "Crashes of actors.");
    put_single(exposition, "dropped_log_lines_total", dropped_lines,
               "Log lines that were dropped because standard error was not read.");
}

static size_t count_sessions(ta_ctx *cx)
{
    tai_runtime_lock(cx, true);
    size_t count = registry_of(cx->runtime) ? registry_of(cx->runtime)->session_count : 0;
    tai_runtime_lock(cx, false);
    return count;
}

static void put_heap(struct exposition *exposition)
{
    ta_heap_stats quarantine;
    ta_heap_statistics(&quarantine, NULL, 0);
    size_t taken = tai_heap_taken_bytes();
    put_single(exposition, "heap_used_bytes", taken - size_min(taken, quarantine.held_bytes),
               "Blocks that are allocated, or in a thread's cache.");
    put_single(exposition, "heap_quarantine_bytes", quarantine.held_bytes,
               "Freed blocks that the quarantine holds.");
    put_single(exposition, "heap_released_bytes_total", quarantine.released_bytes,
               "Freed blocks that have left the quarantine.");
}

bool tai_prometheus_write(ta_ctx *cx, struct buffer *out)
{
    struct exposition exposition = {.out = out};
    tai_counters_publish(cx);
    put_methods(&exposition, cx->runtime);
    put_loops(&exposition, cx->runtime);
    put_single(&exposition, "undelivered_tells_total", ta_undelivered(cx),
               "Tells, sent or received, that are known not to have reached a handler.");
    put_single(&exposition, "sessions", count_sessions(cx), "Sessions that have not ended.");
    put_heap(&exposition);
    return !exposition.has_failed;
}
