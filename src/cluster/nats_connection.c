#include "cluster/nats_connection.h"

#include "cluster/nats_handshake.h"
#include "cluster/nats_reconnect.h"

#include <limits.h>
#include <stdio.h>

#define READ_BYTES (64 * KIB)
#define KEPT_BYTES (256 * KIB)

/* Above this much unwritten output, even small messages are dropped. Their senders repeat them. */
#define MOST_UNWRITTEN (2 * MIB)

enum { PING_TICKS = 4, DEAD_TICKS = 12, READS_AFTER_ABSENCE = 16 };

static bool has_pipe(const struct nats_connection *connection)
{
    return connection->state >= NATS_AWAITING_INFO;
}

/* Output. */

static void write_out(struct nats_connection *connection)
{
    struct layer *layer = &connection->layer;
    tai_layer_send(layer, (struct span){connection->out.bytes, connection->out.size}, false);
    connection->out.size = 0;
    if (connection->out.capacity > KEPT_BYTES)
        tai_buffer_free(&connection->out);
    if (pipe_buffer_size(&layer->unwritten) > 0)
        tai_layer_want(&layer->pipe, PIPE_READ | PIPE_WRITE, NULL);
}

static void flush(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct nats_connection *connection = container_of(task, struct nats_connection, flush);
    if (connection->out.size > 0)
        write_out(connection);
}

void tai_nats_connection_flush_if_large(struct nats_connection *connection)
{
    if (connection->out.size >= PIECE_BYTES)
        write_out(connection);
}

static char *extend(struct nats_connection *connection, size_t size)
{
    if (connection->state != NATS_OPEN)
        return NULL;
    char *room = buffer_extend(&connection->out, size);
    if (room)
        task_queue(connection->loop->flushes, &connection->flush);
    else
        tai_layer_break(&connection->layer, &tai_out_of_memory);
    return room;
}

uint8_t *tai_nats_connection_publish(struct nats_connection *connection, struct span subject,
                                     struct span reply, size_t size)
{
    if (connection->layer.unwritten.buffer.size > MOST_UNWRITTEN)
        return NULL;
    size_t most = subject.size + reply.size + size + sizeof "PUB   18446744073709551615\r\n\r\n";
    struct text text = {extend(connection, most), 0, most};
    if (!text.bytes)
        return NULL;
    text_add(&text, "PUB ");
    text_add_span(&text, subject);
    text_add(&text, " ");
    text_add_span(&text, reply);
    text_add(&text, reply.size > 0 ? " " : "");
    tai_text_add_number(&text, size, 10);
    text_add(&text, "\r\n");
    uint8_t *payload = (uint8_t *)text.bytes + text.size;
    text.size += size;
    text_add(&text, "\r\n");
    connection->out.size -= most - text.size;
    return payload;
}

void tai_nats_connection_send_line(struct nats_connection *connection, const char *format, ...)
{
    char line[2 * MAX_SUBJECT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t size =
        size_min((size_t)vsnprintf(line, sizeof line, format, arguments), sizeof line - 1);
    va_end(arguments);
    char *room = extend(connection, size);
    if (room)
        memcpy(room, line, size);
}

uint64_t tai_nats_connection_ping(struct nats_connection *connection)
{
    tai_nats_connection_send_line(connection, "PING\r\n");
    return connection->pings += connection->state == NATS_OPEN;
}

/* Ending. */

static void drop_pipe(struct nats_connection *connection, bool is_orderly)
{
    if (!has_pipe(connection))
        return;
    if (is_orderly && connection->out.size > 0)
        write_out(connection);
    connection->layer.is_broken |= !is_orderly;
    tai_layer_close(&connection->layer, is_orderly);
    connection->layer = (struct layer){0};
    tai_buffer_free(&connection->in);
    tai_buffer_free(&connection->out);
    connection->state = NATS_WAITING;
}

static void lose(struct nats_connection *connection, const ta_error *why, bool is_orderly)
{
    bool was_open = connection->state == NATS_OPEN;
    drop_pipe(connection, is_orderly);
    tai_nats_reconnect_retry(connection, was_open, why);
}

/* Input. These return as tai_nats_handshake_on_info does. */

/* A server closes the connection after any error, except one about a single subject. */
static int handle_error(struct nats_connection *connection, const struct operation *operation,
                        struct error *error)
{
    struct span text = operation->body;
    if (tai_nats_protocol_forbidden_subject(text).size > 0 ||
        tai_span_begins(text, "Invalid Subject") ||
        tai_span_begins(text, "Invalid Publish Subject") ||
        tai_span_begins(text, "Maximum Subscriptions")) {
        connection->receive(connection, operation);
        return TA_OK;
    }
    char shown[200];
    tai_nats_protocol_scrub(shown, sizeof shown, text);
    bool is_denial = strcasestr(shown, "auth") && !strcasestr(shown, "timeout");
    return tai_error_set(error, is_denial ? TA_EDENIED : TA_ELOST, "it says \"%s\"%s", shown,
                         is_denial ? "; check the login, or creds=FILE" : "");
}

static void handle_pong(struct nats_connection *connection, const struct operation *operation)
{
    if (connection->state == NATS_OPEN) {
        connection->pongs += connection->pongs < connection->pings;
        connection->receive(connection, operation);
        return;
    }
    connection->state = NATS_OPEN;
    connection->pongs = connection->pings;
    connection->open_ticks = 0;
    connection->last_error.view.code = TA_OK;
    connection->notice(connection, NATS_OPENED);
}

static int handle_operation(struct nats_connection *connection, const struct operation *operation,
                            struct error *error)
{
    if (operation->kind == OPERATION_INFO)
        return tai_nats_handshake_on_info(connection, operation->body, error);
    if (operation->kind == OPERATION_ERROR)
        return handle_error(connection, operation, error);
    if (connection->state == NATS_AWAITING_INFO)
        return tai_error_set(error, TA_EPROTOCOL,
                             "it does not speak NATS: it did not begin with INFO");
    connection->skipped = operation->skipped;
    if (operation->kind == OPERATION_PONG)
        handle_pong(connection, operation);
    else if (operation->kind == OPERATION_PING &&
             connection->layer.unwritten.buffer.size <= MOST_UNWRITTEN)
        tai_nats_connection_send_line(connection, "PONG\r\n");
    else if (operation->kind <= OPERATION_OVERSIZED && connection->state == NATS_OPEN)
        connection->receive(connection, operation);
    return TA_OK;
}

static int handle_input(struct nats_connection *connection, struct error *error)
{
    struct buffer *in = &connection->in;
    size_t max_payload = size_max(connection->loop->limits->max_message_bytes, READ_BYTES);
    size_t used = 0;
    while (used < in->size) {
        struct operation operation;
        struct span rest = {in->bytes + used, in->size - used};
        ptrdiff_t size = connection->skipped > 0
                             ? (ptrdiff_t)size_up_to(connection->skipped, rest.size)
                             : tai_nats_protocol_parse(rest, max_payload, &operation, error);
        if (size == 0)
            break;
        if (size < 0)
            return (int)size;
        used += (size_t)size;
        if (connection->skipped > 0) {
            connection->skipped -= (size_t)size;
            continue;
        }
        int status = handle_operation(connection, &operation, error);
        if (status != TA_OK)
            return status;
    }
    in->size -= size_min(used, in->size);
    if (used > 0 && in->size > 0)
        memmove(in->bytes, in->bytes + used, in->size);
    if (in->size == 0 && in->capacity > KEPT_BYTES)
        tai_buffer_free(in);
    return TA_OK;
}

/* Returns true if there may be more to read. */
static bool read_once(struct nats_connection *connection)
{
    struct buffer *in = &connection->in;
    struct pipe *pipe = connection->layer.below;
    struct error error;
    if (!tai_buffer_reserve(in, READ_BYTES)) {
        lose(connection, &tai_out_of_memory, false);
        return false;
    }
    ptrdiff_t size = pipe->ops->read(pipe, in->bytes + in->size,
                                     size_min(in->capacity - in->size, KEPT_BYTES), &error);
    if (size == PIPE_AGAIN)
        return false;
    if (size == 0)
        tai_error_set(&error, TA_ELOST, "it closed the connection");
    in->size += size > 0 ? (size_t)size : 0;
    connection->silent_ticks = 0;
    int status = size > 0 ? handle_input(connection, &error) : error.view.code;
    if (status == TA_LATER) {
        lose(connection, &(ta_error){TA_ELOST, "", "it is about to shut down"}, true);
    } else if (status == TA_END) {
        drop_pipe(connection, false);
        tai_nats_reconnect_with_tls(connection);
    } else if (status != TA_OK) {
        lose(connection, &error.view, false);
    }
    return status == TA_OK;
}

/* A broken pipe is read first, because the server's last message may say why it closed. */
static void on_ready(void *owner, unsigned events)
{
    struct nats_connection *connection = owner;
    struct layer *layer = &connection->layer;
    int reads = (events & PIPE_BROKEN) || tai_plugin_was_away(connection->loop->cx)
                    ? READS_AFTER_ABSENCE
                    : (events & PIPE_READ) != 0;
    while (reads-- > 0 && read_once(connection))
        continue;
    if (has_pipe(connection) && layer->is_broken) {
        struct error error;
        tai_layer_failure(layer, &error);
        lose(connection, &error.view, false);
    } else if (has_pipe(connection) && (events & PIPE_WRITE) && !layer_is_congested(layer)) {
        tai_layer_want(&layer->pipe, PIPE_READ, NULL);
        connection->notice(connection, NATS_HAS_ROOM);
    }
}

static void on_dialed(struct dial *dial, struct pipe *pipe, const ta_error *error)
{
    struct nats_connection *connection = container_of(dial, struct nats_connection, dial);
    if (!pipe) {
        tai_nats_reconnect_retry(connection, false, &(ta_error){TA_ENOTSENT, "", error->message});
        return;
    }
    struct layer *layer = &connection->layer;
    *layer =
        (struct layer){.pipe = {.ready = on_ready, .owner = connection}, .timer.is_weak = true};
    if (!tai_layer_open(layer, connection->loop->cx, pipe)) {
        pipe->ops->close(pipe);
        tai_nats_reconnect_retry(connection, false, &tai_out_of_memory);
        return;
    }
    connection->state = NATS_AWAITING_INFO;
    connection->silent_ticks = 0;
    connection->skipped = 0;
    connection->is_lame_duck = false;
    tai_layer_want(&layer->pipe, PIPE_READ, NULL);
}

void tai_nats_connection_tick(struct nats_connection *connection)
{
    if (!has_pipe(connection))
        return;
    connection->open_ticks += connection->open_ticks < UINT_MAX;
    if (++connection->silent_ticks == PING_TICKS)
        tai_nats_connection_ping(connection);
    else if (connection->silent_ticks > DEAD_TICKS)
        lose(connection,
             &(ta_error){TA_ELOST, "",
                         connection->state == NATS_AWAITING_INFO
                             ? "it sent no INFO; is it a NATS server?"
                             : "it has fallen silent (option heartbeat_ms)"},
             false);
}

bool tai_nats_connection_open(struct nats_connection *connection, char *source)
{
    connection->flush.run = flush;
    connection->dial = (struct dial){.cx = connection->loop->cx, .done = on_dialed};
    return tai_nats_reconnect_start(connection, source);
}

void tai_nats_connection_close(struct nats_connection *connection)
{
    drop_pipe(connection, connection->state == NATS_OPEN);
    list_remove(&connection->flush.link);
    tai_nats_reconnect_stop(connection);
}
