#include "transport/websocket_pipe.h"

#include "base/text.h"
#include "codec/common/text_forms.h"
#include "http/fields.h"
#include "http/sha1.h"
#include "http/websocket.h"
#include "transport/closing_pipe.h"
#include "transport/state.h"

#include <tellask/heap.h>

enum {
    MIN_COMPRESSED_BYTES = 128,
    HEARTBEATS_PER_PING = 4, /* proxies drop a connection that has been silent for about a minute */
};

struct websocket {
    struct layer layer;
    struct ws_reader reader;
    bool in_message; /* a message is partly written */
    bool is_deflating;
    bool has_written; /* since the timer was set */
    bool has_ended;   /* the input has ended, by a close frame or a fault */
    bool is_shut;
};

static struct websocket *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct websocket, layer.pipe);
}

struct phrase tai_websocket_accept(struct span key)
{
    char room[128];
    struct text text = {room, 0, sizeof room};
    text_add_span(&text, key);
    text_add(&text, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
    uint8_t digest[SHA1_BYTES];
    struct phrase answer;
    tai_sha1((struct span){room, text.size}, digest);
    *tai_base64_put((uint8_t *)answer.text, digest, sizeof digest) = '\0';
    return answer;
}

struct phrase tai_websocket_key(struct host *host)
{
    uint8_t bytes[16] = {0};
    struct phrase key;
    host->random(host, bytes, sizeof bytes);
    *tai_base64_put((uint8_t *)key.text, bytes, sizeof bytes) = '\0';
    return key;
}

/* Writing. */

/* There must be room for the frame's head before `payload`. */
static void send_frame(struct websocket *self, uint8_t *payload, size_t size, unsigned first_byte,
                       bool is_corked)
{
    struct host *host = self->layer.cx->host;
    uint32_t mask = 0;
    if (!self->reader.is_server)
        host->random(host, &mask, sizeof mask);
    self->has_written = true;
    tai_layer_send(&self->layer,
                   tai_ws_frame(payload, size, first_byte, self->reader.is_server ? NULL : &mask),
                   is_corked);
}

/* A peer that pings and does not read gets fewer pongs. */
static void send_control(struct websocket *self, enum ws_opcode opcode, struct span payload)
{
    uint8_t frame[WS_MAX_HEAD + WS_MAX_CONTROL];
    if (self->is_shut ||
        (opcode != WS_CLOSE && pipe_buffer_size(&self->layer.unwritten) > 2 * PIECE_BYTES))
        return;
    memcpy(frame + WS_MAX_HEAD, payload.bytes, payload.size);
    send_frame(self, frame + WS_MAX_HEAD, payload.size, WS_FINAL | opcode, false);
}

static void send_close(struct websocket *self, uint16_t code, const char *reason)
{
    char payload[WS_MAX_CONTROL];
    store_be16(payload, code);
    tai_text_escape(payload + 2, sizeof payload - 2, reason, strlen(reason), false);
    send_control(self, WS_CLOSE, (struct span){payload, code ? 2 + strlen(payload + 2) : 0});
    self->is_shut = true;
}

static uint8_t *payload_room(const struct websocket *self)
{
    return transport_loop(self->layer.cx)->scratch->out + WS_MAX_HEAD;
}

/* Sends the next piece of a message, which is in payload_room. */
static void send_piece(struct websocket *self, size_t size, enum ws_opcode opcode, bool is_last,
                       bool is_corked)
{
    struct scratch *scratch = transport_loop(self->layer.cx)->scratch;
    uint8_t *payload = payload_room(self);
    unsigned first_byte = is_last ? WS_FINAL : 0;
    if (!self->in_message) {
        self->is_deflating = self->reader.may_inflate && size >= MIN_COMPRESSED_BYTES &&
                             tai_scratch_deflater(scratch);
        first_byte |= opcode | (self->is_deflating ? WS_DEFLATED : 0U);
    }
    if (self->is_deflating && !tai_scratch_deflater(scratch)) {
        tai_layer_break(&self->layer, &tai_out_of_memory);
        return;
    }
    if (self->is_deflating) {
        size = tai_deflate(scratch->deflater, (struct span){payload, size},
                           scratch->packed + WS_MAX_HEAD) -
               (is_last ? ZIP_TAIL : 0);
        payload = scratch->packed + WS_MAX_HEAD;
    }
    self->in_message = !is_last;
    send_frame(self, payload, size, first_byte, is_corked);
}

static bool can_write(const struct websocket *self)
{
    return !self->is_shut && !self->layer.is_broken && !layer_is_congested(&self->layer);
}

static ptrdiff_t finish_write(struct websocket *self, size_t taken, struct error *error)
{
    if (!self->layer.is_corked || !can_write(self))
        tai_layer_update(&self->layer);
    if (taken > 0)
        return (ptrdiff_t)taken;
    return self->is_shut || self->layer.is_broken ? tai_layer_failure(&self->layer, error)
                                                  : PIPE_AGAIN;
}

static ptrdiff_t write_bytes(struct pipe *pipe, const struct span *spans, size_t count,
                             struct error *error)
{
    struct websocket *self = self_of(pipe);
    size_t taken = 0;
    for (size_t size; can_write(self) && (size = tai_spans_gather(spans, count, taken,
                                                                  payload_room(self), PIECE_BYTES));
         taken += size)
        send_piece(self, size, WS_BINARY, true, false);
    return finish_write(self, taken, error);
}

static ptrdiff_t write_message(struct pipe *pipe, struct span rest, bool is_text, bool is_followed,
                               struct error *error)
{
    struct websocket *self = self_of(pipe);
    size_t taken = 0;
    while (can_write(self) && taken < rest.size) {
        size_t size = tai_spans_gather(&rest, 1, taken, payload_room(self), PIECE_BYTES);
        bool is_small = pipe_buffer_size(&self->layer.unwritten) + size < PIECE_BYTES / 2;
        taken += size;
        send_piece(self, size, is_text ? WS_TEXT : WS_BINARY, taken == rest.size,
                   is_followed && is_small);
    }
    return finish_write(self, taken, error);
}

static void on_ping_timer(ta_ctx *cx, struct timer *timer)
{
    struct websocket *self = container_of(timer, struct websocket, layer.timer);
    if (!self->has_written)
        send_control(self, WS_PING, span_of(""));
    self->has_written = false;
    tai_layer_update(&self->layer);
    tai_timers_set(&cx->timers, timer,
                   tai_loop_later(cx, (uint64_t)cx->options.heartbeat_ms * HEARTBEATS_PER_PING),
                   on_ping_timer);
}

static void start_pinging(struct websocket *self)
{
    self->has_written = true;
    if (self->reader.is_server)
        on_ping_timer(self->layer.cx, &self->layer.timer);
}

/* Reading. */

static void send_close_reply(struct websocket *self)
{
    send_close(self, self->reader.code, self->reader.problem ? self->reader.problem : "");
}

/* This runs one pass after the input ended, so that the last asks still get their answers. */
static void on_ended(ta_ctx *cx, struct timer *timer)
{
    struct websocket *self = container_of(timer, struct websocket, layer.timer);
    tai_loop_flush(cx);
    send_close_reply(self);
    tai_layer_shut_down(&self->layer);
    self->layer.pipe.ready(self->layer.pipe.owner, PIPE_BROKEN);
}

static ptrdiff_t end_of_input(const struct websocket *self, struct error *error)
{
    const struct ws_reader *reader = &self->reader;
    if (reader->problem)
        tai_error_set(error, reader->code == WS_TOO_BIG ? TA_ELIMIT : TA_EPROTOCOL, "WebSocket: %s",
                      reader->problem);
    else if (reader->code > WS_GOING_AWAY)
        tai_error_set(error, TA_ELOST, "the peer closed the WebSocket with %u: %.*s", reader->code,
                      reader->control_size - 2, (const char *)reader->control + 2);
    return reader->problem || reader->code > WS_GOING_AWAY ? PIPE_FAILED : 0;
}

/* Without `marks`, it reads on past the ends of messages. */
static ptrdiff_t read_some(struct pipe *pipe, void *bytes, size_t room, size_t limit,
                           unsigned *marks, struct error *error)
{
    struct websocket *self = self_of(pipe);
    struct layer *layer = &self->layer;
    struct ws_reader *reader = &self->reader;
    if (self->has_ended)
        return end_of_input(self, error);
    struct span in = pipe_buffer_bytes(&layer->unread);
    ptrdiff_t got = layer->has_input && layer->below ? 1 : tai_layer_peek(layer, &in, error);
    if (got <= 0)
        return got;

    size_t size = 0;
    enum ws_event event;
    do {
        event = tai_ws_read(reader, &in, bytes, room, &size, limit);
        if (event == WS_PINGED)
            send_control(self, WS_PONG, (struct span){reader->control, reader->control_size});
    } while (event == WS_PINGED || (event == WS_WHOLE && !marks));
    self->has_ended = event == WS_CLOSED || event == WS_FAULT;
    layer->has_input = self->has_ended || event == WS_FULL;
    tai_layer_keep(layer, self->has_ended ? span_from(in, in.size) : in);
    if (self->has_ended)
        tai_timers_set(&layer->cx->timers, &layer->timer, tai_loop_later(layer->cx, 1), on_ended);
    if (marks && event == WS_WHOLE)
        *marks = MESSAGE_ENDS | (in.size > 0 ? MESSAGE_IS_FOLLOWED : 0U);
    tai_layer_update(layer);
    return size > 0 ? (ptrdiff_t)size : PIPE_AGAIN;
}

static ptrdiff_t read_bytes(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    size_t limit = layer_of(pipe)->cx->options.limits.max_message_bytes;
    return read_some(pipe, bytes, room, size_max(limit, 256 * KIB), NULL, error);
}

/* Ending. */

static uint16_t code_of(const ta_error *cause)
{
    switch (cause ? cause->code : TA_OK) {
    case TA_OK:
        return WS_NORMAL;
    case TA_ELIMIT:
        return WS_TOO_BIG;
    case TA_EFORMAT:
        return WS_BAD_DATA;
    case TA_EPROTOCOL:
    case TA_EDENIED:
        return WS_POLICY;
    default:
        return WS_INTERNAL_ERROR;
    }
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    struct websocket *self = self_of(pipe);
    if (self->has_ended)
        send_close_reply(self);
    else
        send_close(self, code_of(cause), cause ? cause->message : "");
    tai_layer_update(&self->layer);
}

static void close_websocket(struct pipe *pipe)
{
    struct websocket *self = self_of(pipe);
    bool lingers = self->reader.problem || (!self->has_ended && !self->is_shut);
    if (self->has_ended && self->layer.has_timer)
        send_close_reply(self);
    else if (self->layer.has_timer)
        send_close(self, WS_GOING_AWAY, "");
    tai_inflater_close(self->reader.inflater);
    tai_layer_close(&self->layer, lingers);
    ta_free(self);
}

static bool move(struct pipe *pipe, struct host *host)
{
    bool has_moved = tai_layer_move(pipe, host);
    if (has_moved && host)
        start_pinging(self_of(pipe));
    return has_moved;
}

static size_t memory_used(const struct pipe *pipe)
{
    const struct websocket *self = container_of(pipe, struct websocket, layer.pipe);
    return sizeof *self + inflater_memory(self->reader.inflater) + tai_layer_memory(&self->layer);
}

struct pipe *tai_websocket_pipe(struct layer *upgraded, bool is_server, bool compresses)
{
    static const struct pipe_ops ops = {.read = read_bytes,
                                        .write = write_bytes,
                                        .want = tai_layer_want,
                                        .connected = tai_layer_connected,
                                        .shutdown = shut_down,
                                        .peer = tai_layer_peer,
                                        .has_hung_up = tai_layer_has_hung_up,
                                        .is_sending = tai_layer_is_sending,
                                        .close = close_websocket,
                                        .move = move,
                                        .read_message = read_some,
                                        .write_message = write_message,
                                        .memory = memory_used};
    struct websocket *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, upgraded->cx, NULL)) {
        ta_free(self);
        return NULL;
    }
    tai_layer_transfer(upgraded, &self->layer);
    self->layer.pipe.ops = &ops;
    self->reader.is_server = is_server;
    self->reader.may_inflate = compresses;
    start_pinging(self);
    return &self->layer.pipe;
}
