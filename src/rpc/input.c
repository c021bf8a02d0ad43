#include "rpc/input.h"

#include "rpc/dialect_state.h"
#include "rpc/output.h"

/* A handshake in these bytes may replace the dialect. The old one is then freed here. */
static ALWAYS_INLINE size_t read_messages(struct endpoint *endpoint, const uint8_t *bytes,
                                          size_t size)
{
    const struct dialect *dialect = endpoint->dialect;
    void *state = endpoint->dialect_state;
    size_t used = dialect->read(endpoint, bytes, size);
    if (unlikely(dialect != endpoint->dialect))
        tai_dialect_free_state(endpoint, dialect, state);
    return used;
}

static void read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    const struct dialect *dialect = endpoint->dialect;
    void *state = endpoint->dialect_state;
    dialect->read_remains(endpoint, bytes, size);
    if (dialect != endpoint->dialect)
        tai_dialect_free_state(endpoint, dialect, state);
}

static size_t skip_line(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memchr(bytes, '\n', size);
    endpoint->in.skips_line = !end;
    return end ? (size_t)(end - bytes) + 1 : size;
}

/* Bytes that the dialect leaves of a whole message are an error, unless the input is stalled. */
static size_t finish_message(struct endpoint *endpoint, const uint8_t *bytes, size_t size,
                             size_t used)
{
    if (endpoint->in.stall->is_active)
        return used;
    if (used < size && endpoint_is_reading(endpoint))
        read_remains(endpoint, bytes + used, size - used);
    endpoint->in.is_whole = false;
    endpoint->in.skips_line = false;
    return size;
}

/* Reads on after `used` bytes, for as long as a line is to be skipped or the dialect changes. */
static NOINLINE size_t read_rest(struct endpoint *endpoint, const uint8_t *bytes, size_t size,
                                 size_t used)
{
    const struct dialect *dialect;
    do {
        if (endpoint->in.skips_line)
            used += skip_line(endpoint, bytes + used, size - used);
        dialect = endpoint->dialect;
        if (used < size)
            used += read_messages(endpoint, bytes + used, size - used);
    } while (used < size && (endpoint->in.skips_line || dialect != endpoint->dialect));
    return used;
}

static void read_input(struct endpoint *endpoint)
{
    struct input *input = &endpoint->in.bytes;
    const uint8_t *bytes = input_bytes(input).bytes;
    size_t size = input_size(input);
    if (unlikely(endpoint_reads_messages(endpoint)) && !endpoint->in.is_whole &&
        endpoint_is_reading(endpoint)) {
        tai_input_consume(input, &endpoint->account, 0);
        return;
    }

    const struct dialect *dialect = endpoint->dialect;
    size_t used =
        size > 0 && likely(!endpoint->in.skips_line) ? read_messages(endpoint, bytes, size) : 0;
    if (unlikely(used < size && (endpoint->in.skips_line || dialect != endpoint->dialect)))
        used = read_rest(endpoint, bytes, size, used);
    if (unlikely(endpoint->in.is_whole))
        used = finish_message(endpoint, bytes, size, used);
    tai_input_consume(input, &endpoint->account, endpoint_is_reading(endpoint) ? used : size);
}

void tai_endpoint_after_read(struct endpoint *endpoint)
{
    if (endpoint->dialect->after_read)
        endpoint->dialect->after_read(endpoint);
    if (endpoint->state >= ENDPOINT_DRAINING || endpoint->input_ended)
        endpoint_review(endpoint);
    if (endpoint_has_waiters(endpoint))
        tai_endpoint_wake_waiters(endpoint);
}

void tai_endpoint_received(struct endpoint *endpoint, size_t size)
{
    if (size > 0) {
        endpoint->in.bytes.block->size += size;
        endpoint->in.heard_at = endpoint->cx->host->tick(endpoint->cx->host);
    }
    read_input(endpoint);
    tai_endpoint_after_read(endpoint);
    if (!endpoint_wants_input(endpoint))
        endpoint_flush_soon(endpoint);
}

bool tai_endpoint_store(struct endpoint *endpoint, struct span bytes)
{
    endpoint->in.heard_at = endpoint->cx->host->tick(endpoint->cx->host);
    if (!tai_input_append(&endpoint->in.bytes, &endpoint->account, bytes))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    return !endpoint_has_failed(endpoint);
}

void tai_endpoint_read_message(struct endpoint *endpoint)
{
    static const uint8_t nothing[1 + DECODER_OVERREAD];
    endpoint->in.is_whole = input_size(&endpoint->in.bytes) > 0;
    if (!endpoint->in.is_whole)
        read_remains(endpoint, nothing, 0);
    tai_endpoint_received(endpoint, 0);
}

void tai_endpoint_resume_input(struct endpoint *endpoint, struct export *lane)
{
    (void)lane;
    read_input(endpoint);
}

void tai_endpoint_end_input(struct endpoint *endpoint)
{
    endpoint->input_ended = true;
    if (endpoint->dialect->input_ended)
        endpoint->dialect->input_ended(endpoint);
    endpoint_flush_soon(endpoint);
    endpoint_review(endpoint);
    tai_endpoint_wrote(endpoint, 0);
}

void tai_endpoint_read_remains(struct endpoint *endpoint)
{
    struct input *input = &endpoint->in.bytes;
    struct span rest = input_bytes(input);
    if (rest.size == 0)
        return;
    read_remains(endpoint, rest.bytes, rest.size);
    tai_input_consume(input, &endpoint->account, rest.size);
}
