#include "rpc/broadcast.h"

#include "actor/stream/topic.h"
#include "actor/undelivered.h"

#include <tellask/heap.h>

enum { MOST_NUMBERINGS = 4, LONGEST_RUN = 64 };

/* The options by which a channel writes an item. */
enum { FORM_JSON = 1, FORM_EXPANDS = 2, FORM_MARKS = 4, FORM_LINE = 8 };

struct shape_use {
    struct sent_shape shape;
    size_t number;
};

struct body_encoding {
    struct encoding encoding;
    unsigned form;
    int status; /* after a failure, its bytes are the message */
    bool has_handles;
    size_t shape_count;
    struct shape_use shapes[]; /* in the order of their numbers */
};

static unsigned form_of(const struct channel *channel)
{
    return (channel_is_text(channel) ? FORM_JSON : 0U) |
           (channel->options.coding.expands ? FORM_EXPANDS : 0U) |
           (channel->native.marks ? FORM_MARKS : 0U) |
           (channel_is_native(channel) ? 0U : FORM_LINE);
}

/* Encoding. */

struct handle_detector {
    struct handle_codec handle_codec;
    bool has_met_one;
};

static bool note_handle(struct handle_codec *handle_codec, const ta_type *type, ta_handle handle,
                        uint32_t *number, struct error *error)
{
    (void)type;
    (void)handle;
    (void)error;
    *number = 0;
    return container_of(handle_codec, struct handle_detector, handle_codec)->has_met_one = true;
}

/* NULL if memory runs out. */
static struct body_encoding *keep(const ta_ctx *cx, struct span bytes,
                                  const struct sent_shapes *used)
{
    size_t head_size =
        sizeof(struct body_encoding) + used->numbers.count * sizeof(struct shape_use);
    struct body_encoding *body = tai_shared_new(cx, head_size, bytes.size);
    if (!body)
        return NULL;
    memcpy(body->encoding.shared.bytes, bytes.bytes, bytes.size);
    const struct sent_shape *shapes = buffer_items(&used->types, struct sent_shape);
    for (size_t i = 0; i < buffer_count(&used->types, struct sent_shape); i++)
        if (shapes[i].type)
            body->shapes[body->shape_count++] = (struct shape_use){shapes[i], i};
    return body;
}

/* With the channel's numbers, but within our own limit, since others may take more than it does. */
static struct body_encoding *encode(struct channel *channel, struct publication *publication,
                                    unsigned form)
{
    ta_ctx *cx = channel->cx;
    struct account account = {.pool = &hub_of(cx)->pool};
    struct queue room;
    tai_queue_init(&room, &account);
    struct sent_shapes used = {.source = &channel->native.sent_shapes};
    struct handle_detector detector = {.handle_codec.put = note_handle};
    struct encoder *encoder = hub_encoder(cx, &channel->options.coding, &room.sink,
                                          cx->options.limits.max_message_bytes, false);
    encoder->expands = form & FORM_EXPANDS;
    encoder->shapes = form & FORM_MARKS ? &used : NULL;
    encoder->handle_codec = &detector.handle_codec;
    encoder->root = form & FORM_LINE ? "$" : encoder->root;

    uint8_t *out = queue_begin(&room, SMALL_BLOCK);
    int status = out ? TA_OK : TA_ENOMEM;
    if (out && !(out = tai_encode(encoder, out, publication->type, publication_value(publication))))
        status = cx->error.view.code;
    const char *message = cx->error.view.message;
    struct body_encoding *body = NULL;
    if (out)
        body = keep(cx, (struct span){room.sink.start, (size_t)(out - room.sink.start)}, &used);
    else if (status != TA_ENOMEM)
        body = keep(cx, (struct span){message, strlen(message) + 1}, &(struct sent_shapes){0});
    tai_queue_abandon(&room);
    tai_shapes_free(&used, &(struct known_shapes){0});
    if (!body)
        return NULL;
    body->form = form;
    body->status = status;
    body->has_handles = detector.has_met_one;
    tai_publication_add(publication, &body->encoding);
    return body;
}

/* Finding the one for a channel. */

static ALWAYS_INLINE bool has_same_numbers(const struct channel *channel,
                                           const struct body_encoding *body)
{
    const struct sent_shapes *own = &channel->native.sent_shapes;
    const struct sent_shape *shapes = buffer_items(&own->types, struct sent_shape);
    for (const struct shape_use *use = body->shapes; use < body->shapes + body->shape_count; use++)
        if (use->number >= buffer_count(&own->types, struct sent_shape) ||
            shape_key(shapes[use->number]) != shape_key(use->shape))
            return false;
    return true;
}

static ALWAYS_INLINE struct body_encoding *first_encoding(struct publication *publication)
{
    return (struct body_encoding *)atomic_load_explicit(&publication->encodings,
                                                        memory_order_acquire);
}

static ALWAYS_INLINE struct body_encoding *find(const struct channel *channel,
                                                struct publication *publication, unsigned form)
{
    struct body_encoding *body = first_encoding(publication);
    while (body && (body->form != form || !has_same_numbers(channel, body)))
        body = (struct body_encoding *)body->encoding.next;
    return body;
}

/* The channel may only lack shapes, to which it would give the same numbers. */
static NOINLINE struct body_encoding *find_or_encode(struct channel *channel,
                                                     struct publication *publication, unsigned form)
{
    size_t numberings = 0;
    for (struct body_encoding *body = first_encoding(publication); body;
         body = (struct body_encoding *)body->encoding.next) {
        if (body->form != form)
            continue;
        for (size_t i = 0; i < body->shape_count; i++)
            shapes_number(&channel->native.sent_shapes, body->shapes[i].shape);
        if (has_same_numbers(channel, body))
            return body;
        numberings++;
    }
    if (numberings < MOST_NUMBERINGS)
        return encode(channel, publication, form);
    form &= ~(unsigned)FORM_MARKS;
    struct body_encoding *body = find(channel, publication, form);
    return body ? body : encode(channel, publication, form);
}

/* NULL if memory runs out. */
static ALWAYS_INLINE struct body_encoding *encoding_for(struct channel *channel,
                                                        struct publication *publication)
{
    unsigned form = form_of(channel);
    struct body_encoding *body = find(channel, publication, form);
    return likely(body) ? body : find_or_encode(channel, publication, form);
}

/* Sending. */

static COLD bool leave_out(const struct channel *channel, const struct publication *publication,
                           const struct body_encoding *body)
{
    struct error why;
    if (body->status != TA_OK)
        tai_error_set(&why, body->status, "%s", (const char *)body->encoding.shared.bytes);
    else
        tai_error_set(&why, TA_ELIMIT, "it is over the peer's %s (limit max_message_bytes)",
                      tai_size_phrase(channel->out.max_message_bytes).text);
    ta_log(channel->cx, "a published %s was not sent to %s: %s", publication->type->name,
           channel->peer.address, why.view.message);
    tai_undelivered_count(channel->cx, "", &why.view);
    return false;
}

static ALWAYS_INLINE bool fits(const struct channel *channel, const struct body_encoding *body)
{
    return body->status == TA_OK &&
           FRAME_HEADER_BYTES + body->encoding.shared.size <= channel->out.max_message_bytes;
}

bool tai_broadcast_can_take(void *owner, struct publication *publication)
{
    const struct body_encoding *body = encoding_for(owner, publication);
    return !body || fits(owner, body) || leave_out(owner, publication, body);
}

ptrdiff_t tai_broadcast_put(struct channel *channel, uint64_t token,
                            struct publication *publication)
{
    struct body_encoding *body = encoding_for(channel, publication);
    if (unlikely(!body))
        return tai_error_no_memory(&channel->cx->error);
    if (unlikely(!fits(channel, body)))
        return leave_out(channel, publication, body);
    if (unlikely(body->has_handles))
        return channel_put_item(channel, token, publication->type, publication_value(publication));
    struct shared *bytes = &body->encoding.shared;
    return channel_is_native(channel)
               ? tai_native_put_shared(channel, token, &bytes, 1, body->form & FORM_MARKS)
               : tai_jsonrpc_put_shared(channel, bytes);
}

ptrdiff_t tai_broadcast_put_run(struct channel *channel, uint64_t token, struct topic_batch *run,
                                size_t room)
{
    struct shared *bodies[LONGEST_RUN];
    const unsigned form = form_of(channel);
    const size_t most = channel_is_native(channel) ? size_min(run->count, LONGEST_RUN) : 0;
    struct topic_entry *entry = run->first;
    size_t count = 0;
    for (size_t cost = 0; count < most && cost < room; count++, entry = entry->next) {
        struct body_encoding *body = find(channel, entry->publication, form);
        if (unlikely(!body || !fits(channel, body) || body->has_handles))
            break;
        bodies[count] = &body->encoding.shared;
        cost += FRAME_HEADER_BYTES + bodies[count]->size + CALL_CHARGE;
    }
    *run = (struct topic_batch){entry, run->count - count};
    return count > 0 ? tai_native_put_shared(channel, token, bodies, count, form & FORM_MARKS) : 0;
}
