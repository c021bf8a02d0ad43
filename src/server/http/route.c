#include "server/http/route.h"

#include "base/text.h"
#include "rpc/dispatch.h"
#include "rpc/input.h"
#include "rpc/replies.h"
#include "server/http/access.h"
#include "server/http/call.h"
#include "server/http/response.h"

#include <tellask/http.h>

struct route_call {
    struct http_call call;
    struct buffer fields; /* of the response, as whole lines */

    /* The response's body, as the handler has given it so far. */
    uint64_t length; /* 0 if it is not known */
    uint64_t offset;
    uint64_t more;
};

static struct route_call *route_of(const struct endpoint *endpoint)
{
    return container_of(endpoint, struct route_call, call.endpoint);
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

/* Copies the request into the arena. Returns false if memory runs out. */
static bool copy_request(const struct route_call *self, struct span body, ta_http_request *request)
{
    const struct http_connection *http = self->call.http;
    const struct http_reader *reader = &http->request;
    struct span name;
    struct span value;
    size_t count = 0;
    for (struct span lines = reader->lines; tai_http_next_field(&lines, &name, &value);)
        count++;
    struct text room = {.capacity = reader->head.size + body.size + 8};
    ta_http_header *headers =
        arena_alloc(&http->io.cx->arena, count * sizeof *headers + room.capacity);
    if (!headers)
        return false;
    room.bytes = (char *)(headers + count);
    text_add_span(&room, body);
    *request = (ta_http_request){.headers = {headers, count}, .body = {room.bytes, body.size}};
    request->method = copy_text(&room, reader->method);
    request->path = copy_text(&room, http->exchange.path);
    request->rest = request->path + http->exchange.listener->path.size;
    request->more = self->more;
    request->offset = self->offset;
    request->is_local = tai_access_is_local(http);
    request->query = copy_text(&room, http->exchange.query);
    for (struct span lines = reader->lines; tai_http_next_field(&lines, &name, &value); headers++) {
        char *lowered = copy_text(&room, name);
        for (char *c = lowered; *c; c++)
            *c = (char)(*c >= 'A' && *c <= 'Z' ? *c + ('a' - 'A') : *c);
        *headers = (ta_http_header){lowered, copy_text(&room, value)};
    }
    return true;
}

/* The body stays in the input while the call must wait. A call for a later piece has none. */
static void call_handler(struct endpoint *endpoint, struct export *lane)
{
    union {
        ta_http_request request;
        char room[ARGUMENTS_ON_STACK]; /* a list of arguments is larger than its members */
    } arguments = {0};
    struct input *input = &endpoint->in.bytes;
    struct span body = input_bytes(input);
    if (endpoint_has_failed(endpoint))
        return;
    if (!copy_request(route_of(endpoint), body, &arguments.request)) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return;
    }
    struct call call = {.name = span_of("serve"), .arguments = &arguments, .token = token_of_id(0)};
    if (call_arrive(endpoint, &call) && tai_dispatch_call(endpoint, lane, &call))
        tai_input_consume(input, &endpoint->account, body.size);
}

static void run(struct http_call *call)
{
    call_handler(&call->endpoint, &call->endpoint.published);
    tai_endpoint_after_read(&call->endpoint);
}

static void pull_piece(struct http_call *call)
{
    if (call->progress != RESPONSE_AWAITS_PULL || !call->http->exchange.response.has_begun ||
        layer_is_congested(&call->http->io))
        return;
    call->progress = RESPONSE_STREAMING;
    run(call);
}

/* The response. */

static bool is_set_by_server(struct span name)
{
    return span_is(name, "Content-Length") || span_is(name, "Transfer-Encoding") ||
           span_is(name, "Connection") || span_is(name, "Date") || span_is(name, "Upgrade");
}

static int add_header(struct route_call *self, ta_http_header header)
{
    ta_ctx *cx = self->call.endpoint.cx;
    struct buffer *fields = &self->fields;
    struct span name = span_of(header.name);
    struct span value = span_of(header.value);
    bool is_valid = tai_http_is_token(name) && !is_set_by_server(name);
    for (size_t i = 0; i < value.size; i++)
        if (unlikely((uint8_t)(header.value[i] - ' ') >= 0x7f - ' '))
            is_valid &= (uint8_t)header.value[i] > 0x7f || header.value[i] == '\t';
    if (!is_valid)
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
    self->call.is_encoded |= span_is(name, "Content-Encoding") || span_is(name, "Content-Range");
    return TA_OK;
}

static int set_headers(struct route_call *self, const ta_http_response *response)
{
    bool has_type = response->body.size == 0 && !response->more;
    int status = TA_OK;
    self->fields.size = 0;
    for (size_t i = 0; status == TA_OK && i < response->headers.count; i++) {
        status = add_header(self, response->headers.items[i]);
        has_type |= span_is(span_of(response->headers.items[i].name), "Content-Type");
    }
    if (status == TA_OK && !has_type)
        status = add_header(self, (ta_http_header){"Content-Type", "text/plain; charset=utf-8"});
    return status == TA_OK ? add_header(self, (ta_http_header){"X-Content-Type-Options", "nosniff"})
                           : status;
}

static void add_fields(const struct http_call *call, struct text *head)
{
    const struct buffer *fields = &route_of(&call->endpoint)->fields;
    text_add_span(head, (struct span){fields->bytes, fields->size});
}

static void record_piece(struct route_call *self, const ta_http_response *response)
{
    struct http_call *call = &self->call;
    if (call->progress == RESPONSE_PENDING) {
        call->status = response->status ? response->status : 200;
        self->length = response->length;
    }
    self->offset += response->body.size;
    self->more = response->more;

    bool has_body =
        !span_is(call->http->request.method, "HEAD") && call->status != 204 && call->status != 304;
    call->progress = self->more && has_body ? RESPONSE_AWAITS_PULL : RESPONSE_READY;
    call->is_endless = self->more && self->length == 0;
    call->length = call->is_endless ? UNKNOWN_LENGTH : self->length;
}

static int write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                       const void *value)
{
    (void)token;
    (void)type;
    ta_ctx *cx = endpoint->cx;
    const ta_http_response *response = value;
    struct route_call *self = route_of(endpoint);
    size_t size = response->body.size;
    bool is_first = self->call.progress == RESPONSE_PENDING;
    uint64_t length = is_first ? response->length : self->length;
    uint64_t end = self->offset + size;
    if (response->status != 0 && (response->status < 200 || response->status > 599))
        return loop_fail(cx, TA_EINVAL, "a status is from 200 to 599, not %u", response->status);
    if (size > endpoint->out.max_message_bytes)
        return loop_fail(cx, TA_ELIMIT, "the body is over %s (limit max_message_bytes)",
                         tai_size_phrase(endpoint->out.max_message_bytes).text);
    if (length > 0 && (end > length || (end < length && !response->more)))
        return loop_fail(cx, TA_EINVAL, "the body does not have the length that was given");
    if (is_first && set_headers(self, response) != TA_OK)
        return cx->error.view.code;
    uint8_t *out = size > 0 ? queue_begin(&endpoint->out.queue, size) : NULL;
    if (size > 0 && !out)
        return tai_error_no_memory(&cx->error);
    if (out)
        queue_commit(&endpoint->out.queue,
                     (uint8_t *)memcpy(out, response->body.data, size) + size);
    record_piece(self, response);
    return TA_OK;
}

static int write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    struct http_call *call = http_call_of(endpoint);
    if (call->progress != RESPONSE_PENDING) {
        call->progress = RESPONSE_BROKEN;
        return TA_OK;
    }
    char text[KIB];
    snprintf(text, sizeof text, "%.255s: %.700s\n", error->name, error->message);
    bool is_unavailable = error->code == TA_ENOACTOR || error->code == TA_ENOTSENT;
    ta_http_response response = {.status = is_unavailable ? 503
                                           : is_refusal   ? 403
                                                          : 500,
                                 .body = {text, strlen(text)}};
    return write_reply(endpoint, token, NULL, &response);
}

static void free_fields(struct endpoint *endpoint, void *state)
{
    (void)state;
    tai_buffer_free(&route_of(endpoint)->fields);
}

void tai_route_begin(struct http_connection *http)
{
    /* This dialect has no `read`, since the HTTP connection has parsed the request. */
    static const struct dialect dialect = {.close = free_fields,
                                           .resume = call_handler,
                                           .reply = tai_replies_send,
                                           .write_reply = write_reply,
                                           .write_error = write_error};
    static const struct http_call_ops ops = {run, add_fields, pull_piece};
    struct http_call_setup setup = {
        .ops = &ops, .dialect = &dialect, .format = TA_MSGPACK, .size = sizeof(struct route_call)};
    tai_http_call_begin(tai_alloc_zeroed(setup.size), http, &setup);
}
