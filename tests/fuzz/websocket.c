/*
 * WebSocket frames. However the input and the room for output are cut up, the same must come out.
 */
#include "http/websocket.h"
#include "base/buffer.h"
#include "fuzz.h"

enum { LIMIT = 20000 };

/* The log has each whole message, each ping, and whether and how it ended. */
static void read_all(const uint8_t *data, size_t length, size_t step, struct buffer *log)
{
    struct ws_reader reader = {.is_server = data[0] & 1, .may_inflate = true};
    static uint8_t message[LIMIT + 4096];
    size_t size = 0;
    enum ws_event event = WS_STARVED;
    for (size_t at = 1; event < WS_CLOSED && (at < length || event != WS_STARVED);) {
        struct span in = {data + at, size_min(length - at, step)};
        size_t offered = in.size;
        size_t got = 0;
        event = tai_ws_read(&reader, &in, message + size, size_min(step, 4096), &got, LIMIT);
        at += offered - in.size;
        size += got;
        require(size <= LIMIT);
        if (event == WS_WHOLE)
            tai_buffer_append(log, message, size);
        if (event == WS_PINGED)
            tai_buffer_append(log, reader.control, reader.control_size);
        if (event >= WS_WHOLE)
            tai_buffer_append(log, &event, sizeof event);
        size = event == WS_WHOLE ? 0 : size;
    }
    tai_inflater_close(reader.inflater);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    struct buffer whole = {0};
    struct buffer pieces = {0};
    if (length == 0)
        return 0;
    read_all(data, length, SIZE_MAX, &whole);
    read_all(data, length, 1 + (data[0] >> 1), &pieces);
    require(whole.size == pieces.size &&
            (whole.size == 0 || memcmp(whole.bytes, pieces.bytes, whole.size) == 0));
    tai_buffer_free(&whole);
    tai_buffer_free(&pieces);
    return 0;
}
