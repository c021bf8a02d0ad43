#include "transport/metadata_headers.h"

#include "http/fields.h"

#define PREFIX "Tellask-Meta-"

static bool is_standard(struct span name)
{
    return span_is(name, "traceparent") || span_is(name, "tracestate") ||
           span_is(name, "idempotency-key");
}

/* In HTTP, a header that is repeated is one list, separated by commas. */
static bool add_line(struct buffer *metadata, struct span key, struct span value)
{
    struct span earlier = span_of(tai_metadata_find(metadata_in(metadata), key));
    if (earlier.size == 0 || value.size == 0)
        return earlier.size > 0 || tai_metadata_set(metadata, key, value);
    struct buffer both = {0};
    bool is_added = tai_buffer_append(&both, earlier.bytes, earlier.size) &&
                    tai_buffer_append(&both, ", ", 2) &&
                    tai_buffer_append(&both, value.bytes, value.size) &&
                    tai_metadata_set(metadata, key, metadata_in(&both));
    tai_buffer_free(&both);
    return is_added;
}

int tai_metadata_from_headers(struct span lines, size_t limit, struct buffer *metadata,
                              struct error *error)
{
    struct span name;
    struct span value;
    for (size_t count = 0; metadata->size <= limit && tai_http_next_field(&lines, &name, &value);) {
        bool has_prefix = tai_span_begins(name, PREFIX);
        if (!has_prefix && !is_standard(name))
            continue;
        if (++count > MAX_METADATA_ENTRIES)
            return tai_error_set(error, TA_ELIMIT, "the metadata has over %d entries",
                                 MAX_METADATA_ENTRIES);
        if (!add_line(metadata, has_prefix ? span_from(name, strlen(PREFIX)) : name, value))
            return tai_error_no_memory(error);
    }
    return tai_metadata_check(metadata_in(metadata), limit, TA_EFORMAT, error);
}

bool tai_metadata_to_headers(struct span metadata, struct buffer *lines)
{
    for (struct metadata_entry entry; tai_metadata_next(&metadata, &entry);) {
        const char *prefix = is_standard(entry.key) ? "" : PREFIX;
        struct text line = {.capacity = strlen(prefix) + entry.key.size + entry.value.size + 4};
        if (!(line.bytes = buffer_extend(lines, line.capacity)))
            return false;
        text_add(&line, prefix);
        http_add_field(&line, entry.key.bytes, entry.value);
    }
    return true;
}
