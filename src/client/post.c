#include "client/post.h"

#include "actor/undelivered.h"
#include "codec/json/scan.h"
#include "codec/msgpack/format.h"
#include "rpc/input.h"
#include "rpc/outgoing.h"
#include "transport/metadata_headers.h"
#include "transport/plain_dialect.h"

#include <tellask/heap.h>

enum { TELL = -1 };

/*
 * This byte begins a record in the output that holds the next message's metadata, after a 32-bit
 * size. No MessagePack or JSON message can begin with it.
 */
enum { METADATA_RECORD = 0xc1, METADATA_RECORD_BYTES = 5 };

enum post_state {
    POST_IDLE,
    POST_REQUESTING, /* a request is under way */
    POST_READING,    /* the endpoint has a large response, and is still reading it */
};

struct post_link {
    struct link link;
    struct dialect dialect; /* a copy of the plain dialect, with two functions replaced */
    struct http_client *http;
    struct buffer fields; /* header lines for the next request, from its metadata */
    int64_t ask_id;       /* of the request under way; or TELL */
    size_t tell_size;
    enum post_state state;
    bool session_has_ended; /* the session's references have ended too */
};

const char *tai_post_content_type(const struct url *url)
{
    return url->format == TA_JSON ? "Content-Type: application/json\r\n"
                                  : "Content-Type: application/msgpack\r\n";
}

/* Some servers send a call's error with a status other than 2xx. */
bool tai_post_is_answered(const struct http_client *http)
{
    unsigned status = http->response.status;
    return status / 100 == 2 ||
           (status != 401 && status != 403 && http->body.size > 0 &&
            tai_span_begins(http_field(&http->response, FIELD_CONTENT_TYPE), "application/"));
}

/* The two dialect functions that POST replaces. */

static bool put_record(struct endpoint *endpoint, struct span metadata)
{
    uint8_t *out = queue_begin(&endpoint->out.queue, METADATA_RECORD_BYTES + metadata.size);
    if (!out)
        return false;
    out[0] = METADATA_RECORD;
    store_le32(out + 1, (uint32_t)metadata.size);
    memcpy(out + METADATA_RECORD_BYTES, metadata.bytes, metadata.size);
    queue_commit(&endpoint->out.queue, out + METADATA_RECORD_BYTES + metadata.size);
    return true;
}

/* If the call cannot be written, an empty record cancels its metadata. */
static int write_call(struct endpoint *endpoint, struct target *target,
                      const struct outgoing_call *outgoing, uint32_t id)
{
    struct span metadata = context_metadata_to_send(outgoing->context);
    if (metadata.size > 0 && !put_record(endpoint, metadata))
        return tai_error_no_memory(&endpoint->cx->error);
    int status =
        plain_dialect(endpoint->options.coding.format)->write_call(endpoint, target, outgoing, id);
    if (status != TA_OK && metadata.size > 0 && !put_record(endpoint, span_of("")))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    return status;
}

/* The next flush finds that the ask has gone, and aborts its request. */
static void signal(struct endpoint *endpoint, uint32_t id, size_t credit)
{
    if (credit > 0)
        return;
    asks_take(&endpoint->asks, id);
    endpoint_flush_soon(endpoint);
}

/* Requests. */

static struct endpoint *endpoint_of(const struct post_link *self)
{
    return &self->link.connection->endpoint;
}

/* Returns the ask id of a message that we wrote, or TELL. */
static int64_t id_of(const struct endpoint *endpoint, struct span message)
{
    static const char json_ask[] = "{\"jsonrpc\":\"2.0\",\"id\":";
    const uint8_t *bytes = message.bytes;
    if (endpoint_is_text(endpoint)) {
        uint64_t id;
        if (!tai_span_begins(message, json_ask))
            return TELL;
        struct span rest = span_from(message, strlen(json_ask));
        return tai_span_number(tai_span_cut(&rest, ','), &id) ? (int64_t)id : TELL;
    }
    ta_value id;
    bool is_ask =
        *bytes == MP_FIXARRAY + 4 && tai_msgpack_get(bytes + 2, bytes + message.size, &id);
    return is_ask ? id.as.integer : TELL;
}

static bool is_abandoned(const struct post_link *self)
{
    return self->ask_id != TELL && !asks_find(&endpoint_of(self)->asks, (uint32_t)self->ask_id);
}

/* The next two return false if memory runs out. */

static bool take_metadata(struct post_link *self, const uint8_t *record)
{
    struct span metadata = {record + METADATA_RECORD_BYTES, load_le32(record + 1)};
    self->fields.size = 0;
    if (!tai_metadata_to_headers(metadata, &self->fields))
        return false;
    tai_endpoint_wrote(endpoint_of(self), METADATA_RECORD_BYTES + metadata.size);
    return true;
}

static bool post(struct post_link *self, struct span output)
{
    struct endpoint *endpoint = endpoint_of(self);
    struct span message = {output.bytes, endpoint->dialect->message_size(output)};
    const char *type = tai_post_content_type(self->http->url);
    self->ask_id = id_of(endpoint, message);
    self->state = is_abandoned(self) ? POST_IDLE : POST_REQUESTING;
    if (self->state == POST_REQUESTING &&
        (!tai_buffer_append(&self->fields, type, strlen(type) + 1) ||
         !tai_http_client_request(self->http, "POST", (const char *)self->fields.bytes, &message, 1,
                                  message.size)))
        return false;
    self->fields.size = 0;
    self->tell_size = self->ask_id == TELL ? message.size : 0;
    tai_endpoint_wrote(endpoint, message.size - self->tell_size);
    return true;
}

static void end_request(struct post_link *self);

static void update(struct link *link)
{
    struct post_link *self = container_of(link, struct post_link, link);
    struct endpoint *endpoint = endpoint_of(self);
    if (self->state == POST_READING)
        end_request(self);
    if (self->http->is_busy && is_abandoned(self)) {
        tai_http_client_abandon(self->http);
        self->state = POST_IDLE;
        tai_endpoint_wrote(endpoint, 0);
    }
    while (self->state == POST_IDLE && endpoint_unwritten(endpoint) > 0 &&
           !endpoint_has_failed(endpoint) && !endpoint->input_ended && !self->session_has_ended) {
        struct span output;
        tai_queue_read(&endpoint->out.queue, endpoint->out.written, &output, 1);
        bool is_metadata = *(const uint8_t *)output.bytes == METADATA_RECORD;
        if (!(is_metadata ? take_metadata(self, output.bytes) : post(self, output)))
            tai_endpoint_fail(endpoint, &tai_out_of_memory);
    }
    if (self->state == POST_IDLE && connection_output_is_over(link->connection))
        tai_connection_input_ended(self->link.connection, NULL);
}

/* Responses. */

/*
 * Whether the body is an RPC response. A proxy's error page would make the dialect close the
 * connection.
 */
static bool has_message(const struct endpoint *endpoint, const struct http_client *http)
{
    const uint8_t *bytes = http->body.bytes;
    size_t size = http->body.size;
    if (size < 2 || !tai_post_is_answered(http))
        return false;
    if (endpoint_is_text(endpoint)) {
        size_t start = tai_json_leading_space(bytes, size);
        return start < size && (bytes[start] == '{' || bytes[start] == '[');
    }
    ta_value list;
    ta_value kind;
    bytes = tai_msgpack_get(bytes, bytes + size, &list);
    return bytes && list.kind == TA_LIST &&
           tai_msgpack_get(bytes, http->body.bytes + size, &kind) && kind.kind == TA_INT &&
           kind.as.integer == 1;
}

/* These statuses reject only the one request, whose call did not run. */
static bool is_rejected(const struct http_client *http)
{
    return http->response.status == 413 || http->response.status == 429;
}

/* The error for a call whose response brought no result. */
static const ta_error *failure_of(const struct http_client *http, struct error *failure)
{
    struct error refusal;
    tai_http_client_refusal(http, &refusal);
    tai_error_set(failure, is_rejected(http) ? TA_ENOTSENT : TA_ELOST, "%s%s",
                  http->response.status / 100 == 2 ? "no result came: " : "", refusal.view.message);
    return &failure->view;
}

static void end_tell(struct post_link *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    tai_endpoint_wrote(endpoint, self->tell_size);
    if (self->http->response.status / 100 == 2)
        return;
    struct error room;
    const ta_error *failure = failure_of(self->http, &room);
    bool is_certain = failure->code == TA_ENOTSENT;
    tai_endpoint_report_loss(endpoint, failure->code, "a tell to %s %s delivered: %s",
                             endpoint->peer.address, is_certain ? "was not" : "may not have been",
                             failure->message);
    if (is_certain)
        tai_undelivered_count(endpoint->cx, "", failure);
}

/* If the body breaks the dialect's rules, the connection closes, and that ends the ask. */
static void end_ask(struct post_link *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    const struct http_client *http = self->http;
    ta_handle future =
        endpoint_is_reading(endpoint) ? asks_take(&endpoint->asks, (uint32_t)self->ask_id) : 0;
    if (!future)
        return;
    struct error room;
    tai_future_fail_handle(endpoint->cx, future, failure_of(http, &room));
    tai_endpoint_after_read(endpoint);
}

static void note_session(struct post_link *self)
{
    struct endpoint_owner *endpoint_owner = self->http->endpoint_owner;
    struct span session = http_field(&self->http->response, FIELD_SESSION);
    if (!session.bytes)
        return;
    self->session_has_ended |= session.size != SECRET_DIGITS;
    endpoint_owner->keep_session(endpoint_owner, session);
}

/* A large response is read in slices, and `update` calls this again afterwards. */
static void end_request(struct post_link *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    self->state = endpoint->in.stall->is_active ? POST_READING : POST_REQUESTING;
    if (self->state == POST_READING)
        return;
    (self->ask_id == TELL ? end_tell : end_ask)(self);
    tai_buffer_free(&self->http->body);
    self->state = POST_IDLE;
    if (self->session_has_ended)
        tai_connection_input_ended(self->link.connection, NULL);
    endpoint_flush_soon(endpoint);
}

/* A failure that concerns more than this call ends the connection, so the client dials again. */
static void on_answered(struct http_client *http, const ta_error *error)
{
    struct post_link *self = http->owner;
    struct endpoint *endpoint = endpoint_of(self);
    if (error) {
        tai_endpoint_fail(endpoint, error);
        return;
    }
    note_session(self);
    if (!tai_post_is_answered(http) && !is_rejected(http)) {
        struct error refusal;
        tai_http_client_refusal(http, &refusal);
        tai_endpoint_fail(endpoint, &refusal.view);
        return;
    }
    if (self->ask_id != TELL && has_message(endpoint, http) &&
        tai_endpoint_store(endpoint, (struct span){http->body.bytes, http->body.size}))
        tai_endpoint_read_message(endpoint);
    end_request(self);
}

static void close_link(struct link *link)
{
    struct post_link *self = container_of(link, struct post_link, link);

    tai_http_client_close(self->http);
    tai_buffer_free(&self->fields);
    ta_free(self);
}

struct connection *tai_post_link_open(struct http_client *http, struct connection_options options)
{
    struct post_link *self = ta_alloc(sizeof *self);
    if (!self) {
        tai_http_client_close(http);
        return NULL;
    }
    *self = (struct post_link){.link = {.update = update, .close = close_link}, .http = http};
    http->done = on_answered;
    http->owner = self;
    struct pipe_peer peer = http->peer;
    peer.certificate = NULL;
    options.endpoint.pipe_has_messages = options.endpoint.posts = true;
    struct connection *connection =
        tai_connection_open(http->io.cx, &self->link, &peer, http->endpoint_owner, options);
    if (!connection) {
        close_link(&self->link);
        return NULL;
    }

    self->dialect = *connection->endpoint.dialect;
    self->dialect.write_call = write_call;
    self->dialect.signal = signal;
    connection->endpoint.dialect = &self->dialect;
    connection->endpoint.out.max_metadata_bytes = SIZE_MAX;
    return connection;
}
