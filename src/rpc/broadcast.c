#include "rpc/broadcast.h"

#include "actor/stream/topic.h"
#include "actor/undelivered.h"

enum { MAX_NUMBERINGS = 4, MAX_BATCH_ITEMS = 64 };

/* The form of an encoding: the options with which an endpoint writes an item. */
enum { FORM_JSON = 1, FORM_EXPANDS = 2, FORM_MARKS = 4, FORM_OWN_ROOT = 8 };

/* The most that a dialect adds to an item's size, and to its cost in credit. */
enum { ITEM_HEADER_BYTES = 12, ITEM_EXTRA_COST = 16 };

struct shape_use {
    struct sent_shape shape;
    size_t number;
};

struct body_encoding {
    struct encoding encoding;
    unsigned form;
    int status; /* after a failure, the bytes are the error's message */
    bool has_handles;
    size_t shape_count;
    struct shape_use shapes[]; /* in the order of their numbers */
};

static unsigned form_of(const struct endpoint *endpoint)
{
    return (endpoint_is_text(endpoint) ? FORM_JSON : 0U) |
           (endpoint->options.coding.expands ? FORM_EXPANDS : 0U) |
           (endpoint->sent_shapes ? FORM_MARKS : 0U) |
           (endpoint->dialect->item_root ? FORM_OWN_ROOT : 0U);
}

/* Encoding. */

struct handle_detector {
    struct handle_codec handle_codec;
    bool found_handle;
};

static bool note_handle(struct handle_codec *handle_codec, const ta_type *type, ta_handle handle,
                        uint32_t *number, struct error *error)
{
    (void)type;
    (void)handle;
    (void)error;
    *number = 0;
    return container_of(handle_codec, struct handle_detector, handle_codec)->found_handle = true;
}

/* Returns NULL if memory runs out. */
static struct body_encoding *new_encoding(const ta_ctx *cx, struct span bytes,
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

/*
 * Encodes with the endpoint's shape numbers, but within our own size limit: other endpoints may
 * accept larger messages than this one.
 */
static struct body_encoding *encode(struct endpoint *endpoint, struct publication *publication,
                                    unsigned form)
{
    ta_ctx *cx = endpoint->cx;
    struct account account = {.pool = &rpc_loop(cx)->pool};
    struct queue scratch;
    tai_queue_init(&scratch, &account);
    struct sent_shapes used = {.source = endpoint->sent_shapes};
    struct handle_detector detector = {.handle_codec.put = note_handle};
    struct encoder *encoder = rpc_encoder(cx, &endpoint->options.coding, &scratch.sink,
                                          cx->options.limits.max_message_bytes, false);
    encoder->expands = form & FORM_EXPANDS;
    encoder->shapes = form & FORM_MARKS ? &used : NULL;
    encoder->handle_codec = &detector.handle_codec;
    encoder->root = form & FORM_OWN_ROOT ? endpoint->dialect->item_root : encoder->root;

    uint8_t *out = queue_begin(&scratch, SMALL_BLOCK);
    int status = out ? TA_OK : TA_ENOMEM;
    if (out && !(out = tai_encode(encoder, out, publication->type, publication_value(publication))))
        status = cx->error.view.code;
    const char *message = cx->error.view.message;
    struct body_encoding *body = NULL;
    if (out)
        body = new_encoding(
            cx, (struct span){scratch.sink.start, (size_t)(out - scratch.sink.start)}, &used);
    else if (status != TA_ENOMEM)
        body =
            new_encoding(cx, (struct span){message, strlen(message) + 1}, &(struct sent_shapes){0});
    tai_queue_abandon(&scratch);
    tai_shapes_free(&used, &(struct known_shapes){0});
    if (!body)
        return NULL;
    body->form = form;
    body->status = status;
    body->has_handles = detector.found_handle;
    tai_publication_add(publication, &body->encoding);
    return body;
}

/* Finding the encoding for an endpoint. */

static ALWAYS_INLINE bool has_same_numbers(const struct endpoint *endpoint,
                                           const struct body_encoding *body)
{
    const struct sent_shapes *own = endpoint->sent_shapes;
    for (const struct shape_use *use = body->shapes; use < body->shapes + body->shape_count; use++)
        if (use->number >= buffer_count(&own->types, struct sent_shape) ||
            shape_key(buffer_items(&own->types, struct sent_shape)[use->number]) !=
                shape_key(use->shape))
            return false;
    return true;
}

static ALWAYS_INLINE struct body_encoding *first_encoding(struct publication *publication)
{
    return (struct body_encoding *)atomic_load_explicit(&publication->encodings,
                                                        memory_order_acquire);
}

static ALWAYS_INLINE struct body_encoding *find(const struct endpoint *endpoint,
                                                struct publication *publication, unsigned form)
{
    struct body_encoding *body = first_encoding(publication);
    while (body && (body->form != form || !has_same_numbers(endpoint, body)))
        body = (struct body_encoding *)body->encoding.next;
    return body;
}

/*
 * An encoding also suits an endpoint that lacks its shapes, but would give them the same numbers.
 */
static NOINLINE struct body_encoding *find_or_encode(struct endpoint *endpoint,
                                                     struct publication *publication, unsigned form)
{
    size_t numberings = 0;
    for (struct body_encoding *body = first_encoding(publication); body;
         body = (struct body_encoding *)body->encoding.next) {
        if (body->form != form)
            continue;
        for (size_t i = 0; i < body->shape_count; i++)
            shapes_number(endpoint->sent_shapes, body->shapes[i].shape);
        if (has_same_numbers(endpoint, body))
            return body;
        numberings++;
    }
    if (numberings < MAX_NUMBERINGS)
        return encode(endpoint, publication, form);
    form &= ~(unsigned)FORM_MARKS;
    struct body_encoding *body = find(endpoint, publication, form);
    return body ? body : encode(endpoint, publication, form);
}

/* Returns NULL if memory runs out. */
static ALWAYS_INLINE struct body_encoding *encoding_for(struct endpoint *endpoint,
                                                        struct publication *publication)
{
    unsigned form = form_of(endpoint);
    struct body_encoding *body = find(endpoint, publication, form);
    return likely(body) ? body : find_or_encode(endpoint, publication, form);
}

/* Sending. */

static COLD bool skip_item(const struct endpoint *endpoint, const struct publication *publication,
                           const struct body_encoding *body)
{
    struct error why;
    if (body->status != TA_OK)
        tai_error_set(&why, body->status, "%s", (const char *)body->encoding.shared.bytes);
    else
        tai_error_set(&why, TA_ELIMIT, "it is over the peer's %s (limit max_message_bytes)",
                      tai_size_phrase(endpoint->out.max_message_bytes).text);
    ta_log(endpoint->cx, "a published %s was not sent to %s: %s", publication->type->name,
           endpoint->peer.address, why.view.message);
    tai_undelivered_count(endpoint->cx, "", &why.view);
    return false;
}

static ALWAYS_INLINE bool fits(const struct endpoint *endpoint, const struct body_encoding *body)
{
    return body->status == TA_OK &&
           ITEM_HEADER_BYTES + body->encoding.shared.size <= endpoint->out.max_message_bytes;
}

bool tai_broadcast_can_take(void *owner, struct publication *publication)
{
    const struct body_encoding *body = encoding_for(owner, publication);
    return !body || fits(owner, body) || skip_item(owner, publication, body);
}

ptrdiff_t tai_broadcast_put(struct endpoint *endpoint, uint64_t token,
                            struct publication *publication)
{
    struct body_encoding *body = encoding_for(endpoint, publication);
    if (unlikely(!body))
        return tai_error_no_memory(&endpoint->cx->error);
    if (unlikely(!fits(endpoint, body)))
        return skip_item(endpoint, publication, body);
    if (unlikely(body->has_handles))
        return endpoint->dialect->write_item(endpoint, token, publication->type,
                                             publication_value(publication));
    struct shared *bytes = &body->encoding.shared;
    return endpoint->dialect->write_shared_items(
        endpoint, token, (struct shared_items){&bytes, 1, body->form & FORM_MARKS});
}

ptrdiff_t tai_broadcast_put_batch(struct endpoint *endpoint, uint64_t token,
                                  struct topic_batch *batch, size_t room)
{
    struct shared *bodies[MAX_BATCH_ITEMS];
    const unsigned form = form_of(endpoint);
    const size_t max_count = size_min(batch->count, MAX_BATCH_ITEMS);
    struct topic_entry *entry = batch->first;
    size_t count = 0;
    for (size_t cost = 0; count < max_count && cost < room; count++, entry = entry->next) {
        struct body_encoding *body = find(endpoint, entry->publication, form);
        if (unlikely(!body || !fits(endpoint, body) || body->has_handles))
            break;
        bodies[count] = &body->encoding.shared;
        cost += bodies[count]->size + ITEM_EXTRA_COST;
    }
    *batch = (struct topic_batch){entry, batch->count - count};
    struct shared_items items = {bodies, count, form & FORM_MARKS};
    return count > 0 ? endpoint->dialect->write_shared_items(endpoint, token, items) : 0;
}
