/*
 * POST, on the client: a link on which each call is a request.
 *
 * - Requests go one at a time, since only that keeps their order.
 * - A response ends its call. If it does not hold the answer, the ask fails with the status.
 * - An ask that has been canceled, or has passed its deadline, is hung up on or never sent.
 * - A tell counts as written only when its response has come, so a flush waits for that.
 */
#include "actor/undelivered.h"
#include "net/http_dial.h"
#include "net/metadata_headers.h"
#include "net/pipe_link.h"
#include "rpc/outgoing.h"

#include <tellask/heap.h>

enum { TELL = -1 };

struct poster {
    struct link link;
    struct fetcher *fetcher;
    struct buffer fields; /* of the next request, from its metadata */
    int64_t ask_id;       /* of the request under way; or TELL */
    size_t tell_size;
    bool is_busy;           /* from a request until its response has been dealt with */
    bool is_reading;        /* the channel has the response, and has yet to read it */
    bool session_has_ended; /* and with it the references */
};

const char *tai_post_type(const struct url *url)
{
    return url->format == TA_JSON ? "Content-Type: application/json\r\n"
                                  : "Content-Type: application/msgpack\r\n";
}

/* Some servers give a call's error a status of its own. */
bool tai_post_is_answered(const struct fetcher *fetcher)
{
    unsigned status = fetcher->response.status;
    return status / 100 == 2 ||
           (status != 401 && status != 403 && fetcher->body.size > 0 &&
            tai_span_begins(http_field(&fetcher->response, FIELD_CONTENT_TYPE), "application/"));
}

/* Requests. */

/* Of a message that this side has written. */
static int64_t id_of(const struct channel *channel, struct span message)
{
    static const char json_ask[] = "{\"jsonrpc\":\"2.0\",\"id\":";
    const uint8_t *bytes = message.bytes;
    if (channel_is_text(channel)) {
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
    return self->ask_id != TELL && !asks_find(&self->link.channel->asks, (uint32_t)self->ask_id);
}

/* These two give false if memory runs out. */

static bool take_metadata(struct poster *self, const uint8_t *record)
{
    struct span metadata = {record + METADATA_RECORD_BYTES, load_le32(record + 1)};
    self->fields.size = 0;
    if (!tai_metadata_to_headers(metadata, &self->fields))
        return false;
    tai_channel_wrote(self->link.channel, METADATA_RECORD_BYTES + metadata.size);
    return true;
}

static bool post(struct poster *self, struct span output)
{
    struct channel *channel = self->link.channel;
    struct span message = {output.bytes, tai_link_message_size(channel, output)};
    const char *type = tai_post_type(self->fetcher->url);
    self->ask_id = id_of(channel, message);
    self->is_busy = !is_abandoned(self);
    if (self->is_busy && (!tai_buffer_append(&self->fields, type, strlen(type) + 1) ||
                          !tai_fetch(self->fetcher, "POST", (const char *)self->fields.bytes,
                                     &message, 1, message.size)))
        return false;
    self->fields.size = 0;
    self->tell_size = self->ask_id == TELL ? message.size : 0;
    tai_channel_wrote(channel, message.size - self->tell_size);
    return true;
}

static void end_request(struct poster *self);

static void update(struct link *link)
{
    struct poster *self = container_of(link, struct poster, link);
    struct channel *channel = link->channel;
    if (self->is_reading)
        end_request(self);
    if (self->fetcher->is_busy && is_abandoned(self)) {
        tai_fetcher_abandon(self->fetcher);
        self->is_busy = false;
        tai_channel_wrote(channel, 0);
    }
    while (!self->is_busy && channel_unwritten(channel) > 0 && !channel->doomed &&
           !channel->input_ended && !self->session_has_ended) {
        struct span output;
        tai_queue_read(&channel->out.queue, channel->out.written, &output, 1);
        bool is_metadata = *(const uint8_t *)output.bytes == METADATA_RECORD;
        if (!(is_metadata ? take_metadata(self, output.bytes) : post(self, output)))
            tai_channel_doom(channel, &tai_out_of_memory);
    }
    if (!self->is_busy && channel_output_is_over(channel))
        tai_channel_input_ended(channel, NULL);
}

/* Responses. */

/* Other bodies are a proxy's or a web server's, and the dialect would close the channel on them. */
static bool has_message(const struct channel *channel, const struct fetcher *fetcher)
{
    const uint8_t *bytes = fetcher->body.bytes;
    size_t size = fetcher->body.size;
    if (size < 2 || !tai_post_is_answered(fetcher))
        return false;
    if (channel_is_text(channel)) {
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
static bool is_turned_away(const struct fetcher *fetcher)
{
    return fetcher->response.status == 413 || fetcher->response.status == 429;
}

/* Why the response has not ended its call well. */
static const ta_error *failure_of(const struct fetcher *fetcher, struct error *failure)
{
    struct error refusal;
    tai_fetcher_refusal(fetcher, &refusal);
    tai_error_set(failure, is_turned_away(fetcher) ? TA_ENOTSENT : TA_ELOST, "%s%s",
                  fetcher->response.status / 100 == 2 ? "no result came: " : "",
                  refusal.view.message);
    return &failure->view;
}

static void end_tell(struct poster *self)
{
    struct channel *channel = self->link.channel;
    tai_channel_wrote(channel, self->tell_size);
    if (self->fetcher->response.status / 100 == 2)
        return;
    struct error room;
    const ta_error *failure = failure_of(self->fetcher, &room);
    bool is_certain = failure->code == TA_ENOTSENT;
    tai_channel_report_loss(channel, failure->code, "a tell to %s %s delivered: %s",
                            channel->peer.address, is_certain ? "was not" : "may not have been",
                            failure->message);
    if (is_certain)
        tai_undelivered_count(channel->cx, "", failure);
}

/* If the body breaks the dialect's rules, the channel closes, and that ends the ask. */
static void end_ask(struct poster *self)
{
    struct channel *channel = self->link.channel;
    const struct fetcher *fetcher = self->fetcher;
    ta_handle future =
        channel_is_reading(channel) ? asks_take(&channel->asks, (uint32_t)self->ask_id) : 0;
    if (!future)
        return;
    struct error room;
    tai_future_fail_handle(channel->cx, future, failure_of(fetcher, &room));
    tai_channel_has_read(channel);
}

static void note_session(struct poster *self)
{
    struct channel_owner *client = self->fetcher->client;
    struct span session = http_field(&self->fetcher->response, FIELD_SESSION);
    if (!session.bytes)
        return;
    self->session_has_ended |= session.size != SECRET_DIGITS;
    client->keep_session(client, session);
}

/* A large response is read later, and `update` comes back here then. */
static void end_request(struct poster *self)
{
    struct channel *channel = self->link.channel;
    if ((self->is_reading = channel->export.stalled))
        return;
    (self->ask_id == TELL ? end_tell : end_ask)(self);
    tai_buffer_free(&self->fetcher->body);
    self->is_busy = false;
    if (self->session_has_ended)
        tai_channel_input_ended(channel, NULL);
    task_queue(&channel->cx->flushes, &channel->out.flush);
}

/* After a failure that is not about this call alone, the client dials again, perhaps another URL.
 */
static void on_answered(struct fetcher *fetcher, const ta_error *error)
{
    struct poster *self = fetcher->owner;
    struct channel *channel = self->link.channel;
    if (error) {
        tai_channel_doom(channel, error);
        return;
    }
    note_session(self);
    if (!tai_post_is_answered(fetcher) && !is_turned_away(fetcher)) {
        struct error refusal;
        tai_fetcher_refusal(fetcher, &refusal);
        tai_channel_doom(channel, &refusal.view);
        return;
    }
    if (self->ask_id != TELL && has_message(channel, fetcher) &&
        tai_channel_store(channel, (struct span){fetcher->body.bytes, fetcher->body.size})) {
        channel->in.is_whole = true;
        tai_channel_received(channel, 0);
    }
    end_request(self);
}

static void close_link(struct link *link)
{
    struct poster *self = container_of(link, struct poster, link);
    tai_fetcher_close(self->fetcher);
    tai_buffer_free(&self->fields);
    ta_free(self);
}

struct channel *tai_post_link_open(struct fetcher *fetcher, struct channel_options options)
{
    struct poster *self = ta_alloc(sizeof *self);
    if (!self) {
        tai_fetcher_close(fetcher);
        return NULL;
    }
    *self = (struct poster){.link = {.update = update, .close = close_link}, .fetcher = fetcher};
    fetcher->done = on_answered;
    fetcher->owner = self;
    struct pipe_peer peer = fetcher->peer;
    peer.certificate = NULL;
    options.is_framed = options.posts = true;
    struct channel *channel =
        tai_channel_open(fetcher->io.cx, &self->link, &peer, fetcher->client, options);
    if (!channel)
        close_link(&self->link);
    return channel;
}
