/*
 * An exchange: one HTTP request as a channel of its own, whose output is the response.
 *
 * - Nothing runs until the body is whole.
 * - The head waits for the last answer, so that it can give the length and a login's cookie; only
 *   output that is long or a stream leaves before.
 * - Short responses leave together at the end of the pass, so that a client of many is woken once.
 */
#include "net/metadata_headers.h"
#include "net/visitor.h"

/* A response of this size leaves at once, while it is still in the processor's cache. */
enum { LEAST_PROMPT = 4096 };

static struct visitor *visitor_of(struct link *link)
{
    return container_of(link, struct visitor, visit.link);
}

static bool has_said_all(const struct channel *channel)
{
    return channel->input_ended && channel->in.owed == 0 && !channel_has_waiting_calls(channel);
}

/* An error that comes before any item is an ordinary answer. */
static const char *type_of(const struct channel *channel)
{
    if (!channel_is_text(channel))
        return "application/msgpack";
    bool is_lines =
        channel->jsonrpc.lines && (!channel->jsonrpc.lines_failed || channel->jsonrpc.has_lines);
    return is_lines ? "application/x-ndjson" : "application/json";
}

static struct text open_head(struct visitor *visitor, const struct channel *channel,
                             unsigned status)
{
    struct text head = tai_response_open(visitor, status);
    if (channel->has_logged_out || (channel->has_new_session && !channel->is_evicted))
        tai_guard_add_session(visitor, &head,
                              channel->is_evicted || !channel->has_new_session
                                  ? NULL
                                  : &channel->membership.session->id);
    return head;
}

static struct text begin_response(struct visitor *visitor, const struct channel *channel,
                                  size_t length)
{
    struct visit *visit = &visitor->visit;
    struct text head = open_head(visitor, channel, visit->status ? visit->status : 200);
    if (visit->status) {
        text_add_span(&head, (struct span){visit->bytes.bytes, visit->bytes.size});
    } else {
        http_add_field(&head, "Content-Type", span_of(type_of(channel)));
        if (channel->jsonrpc.lines)
            text_add(&head, "X-Accel-Buffering: no\r\n");
    }
    tai_response_frame(visitor, &head, length, !visit->is_encoded);
    return head;
}

static void let_go(struct visitor *visitor)
{
    visitor->visit.link.channel->link = &tai_no_link;
    visitor->visit.link.channel = NULL;
}

/* After items, an error is the last line, and the body is left unfinished so that no one misses it.
 */
static bool is_broken_off(const struct channel *channel)
{
    return channel->jsonrpc.lines_failed && channel->jsonrpc.has_lines;
}

static bool has_failed(const struct visitor *visitor, const struct channel *channel)
{
    return channel->jsonrpc.lines_failed || visitor->visit.pieces.has_failed;
}

static size_t length_of(const struct visitor *visitor, const struct channel *channel, bool is_sized)
{
    const struct pieces *pieces = &visitor->visit.pieces;
    if (pieces->length > 0)
        return (size_t)pieces->length;
    return is_sized && !pieces->more ? channel_unwritten(channel) : UNKNOWN_LENGTH;
}

static void write_piece(struct visitor *visitor, struct channel *channel)
{
    struct span spans[16];
    size_t count =
        tai_queue_read(&channel->out.queue, channel->out.written, spans, count_of(spans));
    size_t size = tai_spans_size(spans, count, PIECE_BYTES);
    bool is_sized =
        has_said_all(channel) && !is_broken_off(channel) && !visitor->visit.pieces.has_failed;
    bool is_last = is_sized && size == channel_unwritten(channel);
    bool is_first = !visitor->visit.has_begun;
    struct text head;
    if (is_first)
        head = begin_response(visitor, channel, length_of(visitor, channel, is_sized));
    channel->has_responded = true;
    if (is_last)
        let_go(visitor);
    tai_response_write(visitor, is_first ? &head : NULL, spans, count, size, is_last);
    tai_channel_wrote(channel, size);
}

static bool has_output(const struct visitor *visitor, const struct channel *channel)
{
    const struct visit *visit = &visitor->visit;
    size_t size = channel_unwritten(channel);
    if (visit->has_begun)
        return size > 0 || (has_said_all(channel) && !has_failed(visitor, channel));
    if (has_said_all(channel))
        return size > 0 || visit->status || channel->jsonrpc.lines;
    return channel->jsonrpc.has_lines || visit->pieces.is_due ||
           size >= size_min(PIECE_BYTES, channel->limits->max_unacked_bytes);
}

static void update(struct link *link)
{
    struct visitor *visitor = visitor_of(link);
    struct channel *channel = link->channel;
    while (channel->link == link && channel->input_ended && !channel->doomed &&
           !visitor->is_leaving && !visitor->io.is_broken && !layer_is_congested(&visitor->io) &&
           has_output(visitor, channel))
        write_piece(visitor, channel);
    if (channel->link == link && visitor->visit.pieces.is_due && visitor->visit.has_begun &&
        channel_unwritten(channel) == 0 && !layer_is_congested(&visitor->io))
        tai_route_ask_again(channel);
}

/* The channel has ended with nothing more to say. */
static void close_link(struct link *link)
{
    struct visitor *visitor = visitor_of(link);
    const struct channel *channel = link->channel;
    const ta_error *cause = channel->has_logged_out ? NULL : channel->cause;
    bool is_whole = has_said_all(channel) && channel_unwritten(channel) == 0;
    link->channel = NULL;
    if (visitor->is_leaving)
        return;
    if (visitor->visit.has_begun && is_whole && !has_failed(visitor, channel)) {
        tai_response_write(visitor, NULL, NULL, 0, 0, true);
    } else if (visitor->visit.has_begun) {
        tai_visitor_close(visitor);
    } else if (is_whole && !cause) {
        struct text head = channel->jsonrpc.lines || visitor->visit.status
                               ? begin_response(visitor, channel, length_of(visitor, channel, true))
                               : open_head(visitor, channel, 204);
        if (channel->jsonrpc.lines || visitor->visit.status)
            tai_response_write(visitor, &head, NULL, 0, 0, true);
        else
            tai_response_end(visitor, &head, NULL);
    } else {
        int code = cause ? cause->code : TA_ENOTSENT;
        bool is_theirs = code == TA_EPROTOCOL || code == TA_EFORMAT || channel->input_ignored;
        tai_response_refuse(visitor,
                            code == TA_EDENIED ? 401
                            : is_theirs        ? 400
                                               : 503,
                            "%s", cause ? cause->message : "the server is closing");
    }
}

static bool take_body(struct visitor *visitor, struct span piece)
{
    return tai_channel_store(visitor->visit.link.channel, piece);
}

/* A route has no body to wait for, and JSON-RPC has an answer to an empty one. */
static void run(struct visitor *visitor)
{
    struct channel *channel = visitor->visit.link.channel;
    if (visitor->visit.listener->is_route || input_size(&channel->in.bytes) == 0)
        tai_channel_store(channel, span_of(" "));
    if (channel->phase != PHASE_OPEN || channel->doomed) {
        tai_channel_doom(channel, NULL);
        return;
    }
    channel->in.is_whole = true;
    tai_channel_received(channel, 0);
    tai_channel_input_ended(channel, NULL);
    if (channel_unwritten(channel) >= LEAST_PROMPT)
        update(&visitor->visit.link);
}

static void abandon(struct visitor *visitor)
{
    if (visitor->visit.link.channel)
        tai_channel_lose_link(visitor->visit.link.channel);
    visitor->visit.link.channel = NULL;
}

static void write_more(struct visitor *visitor)
{
    update(&visitor->visit.link);
}

/* A client may end its output and still wait for an answer; but a stream might never end. */
static void hang_up(struct visitor *visitor)
{
    const struct channel *channel = visitor->visit.link.channel;
    const struct pieces *pieces = &visitor->visit.pieces;
    if ((channel->jsonrpc.lines || (pieces->more && !pieces->length)) && !has_said_all(channel))
        tai_visitor_close(visitor);
}

/* A route's handler has the headers themselves. False if the request has been refused. */
static bool read_metadata(struct visitor *visitor, struct buffer *metadata)
{
    struct error error;
    size_t limit = visitor->io.cx->options.limits.max_metadata_bytes;
    if (visitor->visit.listener->is_route ||
        tai_metadata_from_headers(visitor->request.lines, limit, metadata, &error) == TA_OK)
        return true;
    int code = error.view.code;
    tai_response_refuse(visitor,
                        code == TA_ELIMIT   ? 431
                        : code == TA_ENOMEM ? 503
                                            : 400,
                        "%s", error.view.message);
    return false;
}

void tai_exchange_begin(struct visitor *visitor, ta_format format)
{
    static const struct service service = {take_body, run, abandon, write_more, hang_up};
    struct visit *visit = &visitor->visit;
    struct buffer metadata = {0};
    if (!read_metadata(visitor, &metadata)) {
        tai_buffer_free(&metadata);
        return;
    }
    visit->link = (struct link){.update = update, .close = close_link};
    struct channel *channel = tai_listener_exchange(visitor->io.cx, visit->listener, &visit->link,
                                                    format, &visit->admission);
    if (channel && metadata.size > 0)
        tai_channel_set_metadata(channel, metadata_in(&metadata));
    tai_buffer_free(&metadata);
    if (!channel) {
        tai_response_refuse(visitor, 503, "out of memory");
        return;
    }
    channel->jsonrpc.takes_lines =
        tai_http_lists(http_field(&visitor->request, FIELD_ACCEPT), "application/x-ndjson");
    if (visit->listener->is_route)
        tai_route_adopt(channel);
    tai_visitor_serve(visitor, &service, channel->limits->max_message_bytes);
}
