/*
 * POST, on the client: a link on which each call is a request.
 *
 * - Requests go one at a time, since only that keeps their order.
 * - A response ends its call. If it does not hold the answer, the ask fails with the status.
 * - An ask that has been canceled, or has passed its deadline, is hung up on or never sent.
 * - A tell counts as written only when its response has come, so a flush waits for that.
 */
#include "actor/undelivered.h"
#include "client/http_dial.h"
#include "codec/json/scan.h"
#include "codec/msgpack/format.h"
#include "rpc/input.h"
#include "rpc/outgoing.h"
#include "transport/metadata_headers.h"
#include "transport/plain_dialect.h"

#include <tellask/heap.h>

enum { TELL = -1 };

/*
 * This byte begins a record in the output that is no message. It has a size in 32 bits, and the
 * metadata of the next message. Neither MessagePack nor JSON can begin with it.
 */
enum { METADATA_RECORD = 0xc1, METADATA_RECORD_BYTES = 5 };

struct poster {
    struct link link;
    struct dialect dialect; /* the plain one of its encoding, with the changes below */
    struct http_client *fetcher;
    struct buffer fields; /* of the next request, from its metadata */
    int64_t ask_id;       /* of the request under way; or TELL */
    size_t tell_size;
    bool is_busy;           /* from a request until its response has been dealt with */
    bool is_reading;        /* the connection has the response, and has yet to read it */
    bool session_has_ended; /* and with it the references */
};

const char *tai_post_type(const struct url *url)
{
    return url->format == TA_JSON ? "Content-Type: application/json\r\n"
                                  : "Content-Type: application/msgpack\r\n";
}

/* Some servers give a call's error a status of its own. */
bool tai_post_is_answered(const struct http_client *fetcher)
{
    unsigned status = fetcher->response.status;
    return status / 100 == 2 ||
           (status != 401 && status != 403 && fetcher->body.size > 0 &&
            tai_span_begins(http_field(&fetcher->response, FIELD_CONTENT_TYPE), "application/"));
}

/* What POST changes in a plain dialect. */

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

/* If the call cannot be written, an empty record takes its metadata back. */
static int write_call(struct endpoint *endpoint, struct target *target,
                      const struct outgoing_call *request, uint32_t id)
{
    struct span metadata = context_metadata_to_send(request->context);
    if (metadata.size > 0 && !put_record(endpoint, metadata))
        return tai_error_no_memory(&endpoint->cx->error);
    int status =
        plain_dialect(endpoint->options.coding.format)->write_call(endpoint, target, request, id);
    if (status != TA_OK && metadata.size > 0 && !put_record(endpoint, span_of("")))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    return status;
}

/* The next flush finds the ask gone, and hangs up on its request. */
static void signal(struct endpoint *endpoint, uint32_t id, size_t credit)
{
    if (credit > 0)
        return;
    asks_take(&endpoint->asks, id);
    endpoint_flush_soon(endpoint);
}

/* Requests. */

static struct endpoint *endpoint_of(const struct poster *self)
{
    return &self->link.connection->endpoint;
}

/* Of a message that this side has written. */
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

static bool is_abandoned(const struct poster *self)
{
    return self->ask_id != TELL && !asks_find(&endpoint_of(self)->asks, (uint32_t)self->ask_id);
}

/* These two give false if memory runs out. */

static bool take_metadata(struct poster *self, const uint8_t *record)
{
    struct span metadata = {record + METADATA_RECORD_BYTES, load_le32(record + 1)};
    self->fields.size = 0;
    if (!tai_metadata_to_headers(metadata, &self->fields))
        return false;
    tai_endpoint_wrote(endpoint_of(self), METADATA_RECORD_BYTES + metadata.size);
    return true;
}

static bool post(struct poster *self, struct span output)
{
    struct endpoint *endpoint = endpoint_of(self);
    struct span message = {output.bytes, endpoint->dialect->message_size(output)};
    const char *type = tai_post_type(self->fetcher->url);
    self->ask_id = id_of(endpoint, message);
    self->is_busy = !is_abandoned(self);
    if (self->is_busy &&
        (!tai_buffer_append(&self->fields, type, strlen(type) + 1) ||
         !tai_http_client_request(self->fetcher, "POST", (const char *)self->fields.bytes, &message,
                                  1, message.size)))
        return false;
    self->fields.size = 0;
    self->tell_size = self->ask_id == TELL ? message.size : 0;
    tai_endpoint_wrote(endpoint, message.size - self->tell_size);
    return true;
}

static void end_request(struct poster *self);

static void update(struct link *link)
{
    struct poster *self = container_of(link, struct poster, link);
    struct endpoint *endpoint = endpoint_of(self);
    if (self->is_reading)
        end_request(self);
    if (self->fetcher->is_busy && is_abandoned(self)) {
        tai_http_client_abandon(self->fetcher);
        self->is_busy = false;
        tai_endpoint_wrote(endpoint, 0);
    }
    while (!self->is_busy && endpoint_unwritten(endpoint) > 0 && !endpoint_has_failed(endpoint) &&
           !endpoint->input_ended && !self->session_has_ended) {
        struct span output;
        tai_queue_read(&endpoint->out.queue, endpoint->out.written, &output, 1);
        bool is_metadata = *(const uint8_t *)output.bytes == METADATA_RECORD;
        if (!(is_metadata ? take_metadata(self, output.bytes) : post(self, output)))
            tai_endpoint_fail(endpoint, &tai_out_of_memory);
    }
    if (!self->is_busy && connection_output_is_over(link->connection))
        tai_connection_input_ended(self->link.connection, NULL);
}

/* Responses. */

/* Other bodies are a proxy's or a web server's, and the dialect would close the connection on them.
 */
static bool has_message(const struct endpoint *endpoint, const struct http_client *fetcher)
{
    const uint8_t *bytes = fetcher->body.bytes;
    size_t size = fetcher->body.size;
    if (size < 2 || !tai_post_is_answered(fetcher))
        return false;
    if (endpoint_is_text(endpoint)) {
        size_t start = tai_json_leading_space(bytes, size);
        return start < size && (bytes[start] == '{' || bytes[start] == '[');
    }
    ta_value list;
    ta_value kind;
    bytes = tai_msgpack_get(bytes, bytes + size, &list);
    return bytes && list.kind == TA_LIST &&
           tai_msgpack_get(bytes, fetcher->body.bytes + size, &kind) && kind.kind == TA_INT &&
           kind.as.integer == 1;
}

/* These statuses are about one request, which did not run. */
static bool is_turned_away(const struct http_client *fetcher)
{
    return fetcher->response.status == 413 || fetcher->response.status == 429;
}

/* Why the response has not ended its call well. */
static const ta_error *failure_of(const struct http_client *fetcher, struct error *failure)
{
    struct error refusal;
    tai_http_client_refusal(fetcher, &refusal);
    tai_error_set(failure, is_turned_away(fetcher) ? TA_ENOTSENT : TA_ELOST, "%s%s",
                  fetcher->response.status / 100 == 2 ? "no result came: " : "",
                  refusal.view.message);
    return &failure->view;
}

static void end_tell(struct poster *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    tai_endpoint_wrote(endpoint, self->tell_size);
    if (self->fetcher->response.status / 100 == 2)
        return;
    struct error room;
    const ta_error *failure = failure_of(self->fetcher, &room);
    bool is_certain = failure->code == TA_ENOTSENT;
    tai_endpoint_report_loss(endpoint, failure->code, "a tell to %s %s delivered: %s",
                             endpoint->peer.address, is_certain ? "was not" : "may not have been",
                             failure->message);
    if (is_certain)
        tai_undelivered_count(endpoint->cx, "", failure);
}

/* If the body breaks the dialect's rules, the connection closes, and that ends the ask. */
static void end_ask(struct poster *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    const struct http_client *fetcher = self->fetcher;
    ta_handle future =
        endpoint_is_reading(endpoint) ? asks_take(&endpoint->asks, (uint32_t)self->ask_id) : 0;
    if (!future)
        return;
    struct error room;
    tai_future_fail_handle(endpoint->cx, future, failure_of(fetcher, &room));
    tai_endpoint_after_read(endpoint);
}

static void note_session(struct poster *self)
{
    struct endpoint_owner *client = self->fetcher->client;
    struct span session = http_field(&self->fetcher->response, FIELD_SESSION);
    if (!session.bytes)
        return;
    self->session_has_ended |= session.size != SECRET_DIGITS;
    client->keep_session(client, session);
}

/* A large response is read later, and `update` comes back here then. */
static void end_request(struct poster *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    if ((self->is_reading = endpoint->in.stall->is_active))
        return;
    (self->ask_id == TELL ? end_tell : end_ask)(self);
    tai_buffer_free(&self->fetcher->body);
    self->is_busy = false;
    if (self->session_has_ended)
        tai_connection_input_ended(self->link.connection, NULL);
    endpoint_flush_soon(endpoint);
}

/* After a failure that is not about this call alone, the client dials again, perhaps another URL.
 */
static void on_answered(struct http_client *fetcher, const ta_error *error)
{
    struct poster *self = fetcher->owner;
    struct endpoint *endpoint = endpoint_of(self);
    if (error) {
        tai_endpoint_fail(endpoint, error);
        return;
    }
    note_session(self);
    if (!tai_post_is_answered(fetcher) && !is_turned_away(fetcher)) {
        struct error refusal;
        tai_http_client_refusal(fetcher, &refusal);
        tai_endpoint_fail(endpoint, &refusal.view);
        return;
    }
    if (self->ask_id != TELL && has_message(endpoint, fetcher) &&
        tai_endpoint_store(endpoint, (struct span){fetcher->body.bytes, fetcher->body.size}))
        tai_endpoint_read_message(endpoint);
    end_request(self);
}

static void close_link(struct link *link)
{
    struct poster *self = container_of(link, struct poster, link);
    if (link->connection)
        endpoint_of(self)->dialect = plain_dialect(endpoint_of(self)->options.coding.format);
    tai_http_client_close(self->fetcher);
    tai_buffer_free(&self->fields);
    ta_free(self);
}

struct connection *tai_post_link_open(struct http_client *fetcher,
                                      struct connection_options options)
{
    struct poster *self = ta_alloc(sizeof *self);
    if (!self) {
        tai_http_client_close(fetcher);
        return NULL;
    }
    *self = (struct poster){.link = {.update = update, .close = close_link}, .fetcher = fetcher};
    fetcher->done = on_answered;
    fetcher->owner = self;
    struct pipe_peer peer = fetcher->peer;
    peer.certificate = NULL;
    options.endpoint.is_framed = options.endpoint.posts = true;
    struct connection *connection =
        tai_connection_open(fetcher->io.cx, &self->link, &peer, fetcher->client, options);
    if (!connection) {
        close_link(&self->link);
        return NULL;
    }

    /* The table is the link's, and so is freed first. The plain one is put back before that. */
    self->dialect = *connection->endpoint.dialect;
    self->dialect.write_call = write_call;
    self->dialect.signal = signal;
    connection->endpoint.dialect = &self->dialect;
    connection->endpoint.out.max_metadata_bytes = SIZE_MAX;
    return connection;
}
