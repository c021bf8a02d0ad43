#include "server/http/post.h"

#include "rpc/input.h"
#include "rpc/replies.h"
#include "server/http/call.h"
#include "server/http/response.h"
#include "transport/metadata_headers.h"
#include "transport/plain_dialect.h"

static void run(struct http_call *call)
{
    tai_endpoint_read_message(&call->endpoint);
}

static void add_type(const struct http_call *call, struct text *head)
{
    bool is_text = endpoint_is_text(&call->endpoint);
    http_add_field(head, "Content-Type",
                   span_of(is_text ? "application/json" : "application/msgpack"));
}

/* Streams as lines. */

struct line_call {
    struct http_call call;
    struct dialect dialect; /* JSON-RPC, with the functions below */
    uint64_t token;         /* of the call whose items are the lines; or 0 */
};

static struct line_call *line_call_of(const struct endpoint *endpoint)
{
    return container_of(endpoint, struct line_call, call.endpoint);
}

static void begin_lines(struct endpoint *endpoint, uint64_t token)
{
    struct line_call *self = line_call_of(endpoint);
    self->token = token;
    self->call.progress = RESPONSE_READY;
    self->call.is_endless = true;
}

static ptrdiff_t note_lines(struct endpoint *endpoint, ptrdiff_t cost)
{
    if (cost > 0)
        http_call_of(endpoint)->progress = RESPONSE_STREAMING;
    return cost;
}

static ptrdiff_t write_line(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                            const void *value)
{
    return note_lines(endpoint, tai_jsonrpc_write_line(endpoint, token, type, value));
}

static ptrdiff_t write_shared_lines(struct endpoint *endpoint, uint64_t token,
                                    struct shared_items items)
{
    return note_lines(endpoint, tai_jsonrpc_write_shared_lines(endpoint, token, items));
}

/* A stream that succeeds has no final reply. The end of the body stands for it. */
static int write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                       const void *value)
{
    if (token == line_call_of(endpoint)->token)
        return TA_OK;
    return tai_jsonrpc_dialect.write_reply(endpoint, token, type, value);
}

static int write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    struct http_call *call = http_call_of(endpoint);
    if (token && token == line_call_of(endpoint)->token)
        call->progress = call->progress == RESPONSE_READY ? RESPONSE_PENDING : RESPONSE_BROKEN;
    return tai_jsonrpc_dialect.write_error(endpoint, token, error, is_refusal);
}

static void add_line_fields(const struct http_call *call, struct text *head)
{
    if (call->progress == RESPONSE_PENDING)
        add_type(call, head);
    else
        text_add(head, "Content-Type: application/x-ndjson\r\n");
    if (line_call_of(&call->endpoint)->token)
        text_add(head, "X-Accel-Buffering: no\r\n");
}

/* Credit is returned from a task, so that a fast reader cannot monopolize the loop. */
static void give_credit(struct http_call *call)
{
    uint64_t token = line_call_of(&call->endpoint)->token;
    if (token)
        tai_replies_signal(&call->endpoint, token, PTRDIFF_MAX);
}

static void begin_with_lines(struct http_connection *http, struct span metadata)
{
    static const struct http_call_ops ops = {run, add_line_fields, give_credit};
    struct line_call *self = tai_alloc_zeroed(sizeof *self);
    if (!self) {
        tai_response_refuse(http, 503, "out of memory");
        return;
    }
    self->dialect = tai_jsonrpc_dialect;
    self->dialect.item_root = "$";
    self->dialect.begin_items = begin_lines;
    self->dialect.write_item = write_line;
    self->dialect.write_shared_items = write_shared_lines;
    self->dialect.write_reply = write_reply;
    self->dialect.write_error = write_error;
    tai_http_call_begin(
        &self->call, http,
        &(struct http_call_setup){&ops, &self->dialect, TA_JSON, metadata, sizeof *self});
}

/* Any POST. */

static void begin(struct http_connection *http, ta_format format, struct span metadata)
{
    static const struct http_call_ops ops = {run, add_type, NULL};
    struct http_call_setup setup = {&ops, plain_dialect(format), format, metadata,
                                    sizeof(struct http_call)};
    if (format == TA_JSON &&
        tai_http_lists(http_field(&http->request, FIELD_ACCEPT), "application/x-ndjson"))
        begin_with_lines(http, metadata);
    else
        tai_http_call_begin(tai_alloc_zeroed(setup.size), http, &setup);
}

void tai_post_begin(struct http_connection *http, ta_format format)
{
    struct buffer metadata = {0};
    struct error error;
    size_t limit = http->io.cx->options.limits.max_metadata_bytes;
    int status = tai_metadata_from_headers(http->request.lines, limit, &metadata, &error);
    if (status == TA_OK)
        begin(http, format, metadata_in(&metadata));
    else
        tai_response_refuse(http,
                            status == TA_ELIMIT   ? 431
                            : status == TA_ENOMEM ? 503
                                                  : 400,
                            "%s", error.view.message);
    tai_buffer_free(&metadata);
}
