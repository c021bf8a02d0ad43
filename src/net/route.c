/*
 * Routes: a dialect in which an exchange's request is one call, and its answer the response.
 */
#include "base/text.h"
#include "net/visitor.h"
#include "rpc/dispatch.h"
#include "rpc/owed.h"

#include <tellask/http.h>

static struct visitor *visitor_of(const struct channel *channel)
{
    return container_of(channel->link, struct visitor, visit.link);
}

/* The request. */

static char *copy_text(struct text *room, struct span text)
{
    char *copy = room->bytes + room->size;
    text_add_span(room, text);
    tai_text_repair(copy, text.size);
    room->bytes[room->size++] = '\0';
    return copy;
}

/* Into the arena; false if memory runs out. */
static bool copy_request(const struct visitor *visitor, struct span body, ta_http_request *request)
{
    const struct http_reader *reader = &visitor->request;
    struct span name;
    struct span value;
    size_t count = 0;
    for (struct span lines = reader->lines; tai_http_next_field(&lines, &name, &value);)
        count++;
    struct text room = {.capacity = reader->head.size + body.size + 8};
    ta_http_header *headers =
        arena_alloc(&visitor->io.cx->arena, count * sizeof *headers + room.capacity);
    if (!headers)
        return false;
    room.bytes = (char *)(headers + count);
    text_add_span(&room, body);
    *request = (ta_http_request){.headers = {headers, count}, .body = {room.bytes, body.size}};
    request->method = copy_text(&room, reader->method);
    request->path = copy_text(&room, visitor->visit.path);
    request->rest = request->path + visitor->visit.listener->path.size;
    request->more = visitor->visit.pieces.more;
    request->offset = visitor->visit.pieces.offset;
    request->is_local = tai_guard_is_local(visitor);
    request->query = copy_text(&room, visitor->visit.query);
    for (struct span lines = reader->lines; tai_http_next_field(&lines, &name, &value); headers++) {
        char *lowered = copy_text(&room, name);
        for (char *c = lowered; *c; c++)
            *c = (char)(*c >= 'A' && *c <= 'Z' ? *c + ('a' - 'A') : *c);
        *headers = (ta_http_header){lowered, copy_text(&room, value)};
    }
    return true;
}

/* The input is the body, and one byte more. */
static size_t read(struct channel *channel, const uint8_t *bytes, size_t size)
{
    union {
        ta_http_request request;
        char room[ARGUMENTS_ON_STACK]; /* a list of arguments is larger than its members */
    } arguments = {0};
    if (channel->doomed)
        return size;
    if (!copy_request(visitor_of(channel), (struct span){bytes, size - 1}, &arguments.request)) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return size;
    }
    struct call call = {.name = span_of("serve"), .arguments = &arguments, .token = token_of_id(0)};
    return !call_arrive(channel, &call) || tai_dispatch_call(channel, &channel->export, &call)
               ? size
               : 0;
}

void tai_route_ask_again(struct channel *channel)
{
    visitor_of(channel)->visit.pieces.is_due = false;
    channel->in.owed--;
    channel->in.is_whole = channel->export.stalled = true;
    tai_channel_store(channel, span_of(" "));
    tai_channel_relieved(channel);
}

/* The response. */

static bool is_ours_to_set(struct span name)
{
    return span_is(name, "Content-Length") || span_is(name, "Transfer-Encoding") ||
           span_is(name, "Connection") || span_is(name, "Date") || span_is(name, "Upgrade");
}

static int add_header(struct visitor *visitor, ta_http_header header)
{
    ta_ctx *cx = visitor->io.cx;
    struct buffer *fields = &visitor->visit.bytes;
    struct span name = span_of(header.name);
    struct span value = span_of(header.value);
    bool is_clean = tai_http_is_token(name) && !is_ours_to_set(name);
    for (size_t i = 0; i < value.size; i++)
        if (unlikely((uint8_t)(header.value[i] - ' ') >= 0x7f - ' '))
            is_clean &= (uint8_t)header.value[i] > 0x7f || header.value[i] == '\t';
    if (!is_clean)
        return loop_fail(
            cx, TA_EINVAL,
            "the header %s is malformed, has a control character or is the server's to set",
            tai_quote(name.bytes, name.size).text);
    struct text line = {.capacity = name.size + value.size + 4};
    if (fields->size + line.capacity > PIECE_BYTES)
        return loop_fail(cx, TA_ELIMIT, "the headers are over %s",
                         tai_size_phrase(PIECE_BYTES).text);
    if (!(line.bytes = buffer_extend(fields, line.capacity)))
        return tai_error_no_memory(&cx->error);
    http_add_field(&line, header.name, value);
    visitor->visit.is_encoded |=
        span_is(name, "Content-Encoding") || span_is(name, "Content-Range");
    return TA_OK;
}

static int set_headers(struct visitor *visitor, const ta_http_response *response)
{
    bool has_type = response->body.size == 0 && !response->more;
    int status = TA_OK;
    visitor->visit.bytes.size = 0;
    for (size_t i = 0; status == TA_OK && i < response->headers.count; i++) {
        status = add_header(visitor, response->headers.items[i]);
        has_type |= span_is(span_of(response->headers.items[i].name), "Content-Type");
    }
    if (status == TA_OK && !has_type)
        status = add_header(visitor, (ta_http_header){"Content-Type", "text/plain; charset=utf-8"});
    return status == TA_OK
               ? add_header(visitor, (ta_http_header){"X-Content-Type-Options", "nosniff"})
               : status;
}

static void count_piece(struct channel *channel, const ta_http_response *response)
{
    struct visitor *visitor = visitor_of(channel);
    struct visit *visit = &visitor->visit;
    struct pieces *pieces = &visit->pieces;
    bool has_body =
        !span_is(visitor->request.method, "HEAD") && visit->status != 204 && visit->status != 304;
    pieces->offset += response->body.size;
    pieces->more = response->more;
    pieces->is_due = response->more && has_body;
    channel->in.owed += pieces->is_due;
}

static int write_reply(struct channel *channel, uint64_t token, const ta_type *type,
                       const void *value)
{
    (void)token;
    (void)type;
    ta_ctx *cx = channel->cx;
    const ta_http_response *response = value;
    struct visitor *visitor = visitor_of(channel);
    struct visit *visit = &visitor->visit;
    size_t size = response->body.size;
    bool is_first = !visit->status;
    uint64_t length = is_first ? response->length : visit->pieces.length;
    uint64_t end = visit->pieces.offset + size;
    if (response->status != 0 && (response->status < 200 || response->status > 599))
        return loop_fail(cx, TA_EINVAL, "a status is from 200 to 599, not %u", response->status);
    if (size > channel->out.max_message_bytes)
        return loop_fail(cx, TA_ELIMIT, "the body is over %s (limit max_message_bytes)",
                         tai_size_phrase(channel->out.max_message_bytes).text);
    if (length > 0 && (end > length || (end < length && !response->more)))
        return loop_fail(cx, TA_EINVAL, "the body does not have the length that was given");
    if (is_first && set_headers(visitor, response) != TA_OK)
        return cx->error.view.code;
    uint8_t *out = size > 0 ? queue_begin(&channel->out.queue, size) : NULL;
    if (size > 0 && !out)
        return tai_error_no_memory(&cx->error);
    if (out)
        queue_commit(&channel->out.queue, (uint8_t *)memcpy(out, response->body.data, size) + size);
    if (is_first)
        visit->status = response->status ? response->status : 200;
    visit->pieces.length = length;
    count_piece(channel, response);
    return TA_OK;
}

static int write_error(struct channel *channel, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    struct visit *visit = &visitor_of(channel)->visit;
    if (visit->status) {
        visit->pieces.has_failed = true;
        return TA_OK;
    }
    char text[KIB];
    snprintf(text, sizeof text, "%.255s: %.700s\n", error->name, error->message);
    bool is_away = error->code == TA_ENOACTOR || error->code == TA_ENOTSENT;
    ta_http_response response = {.status = is_away      ? 503
                                           : is_refusal ? 403
                                                        : 500,
                                 .body = {text, strlen(text)}};
    return write_reply(channel, token, NULL, &response);
}

void tai_route_adopt(struct channel *channel)
{
    static const struct dialect dialect = {.read = read,
                                           .reply = tai_owed_reply,
                                           .write_reply = write_reply,
                                           .write_error = write_error};
    tai_channel_set_dialect(channel, &dialect);
}
