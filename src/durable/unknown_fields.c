/*
 * Puts the unknown fields of a stored value back into the value that is being saved.
 *
 * - It compares three values. `stored` is what was loaded. `before` is `stored` as this program
 *   would encode it, so it has the same items in the same order, but no aliases, missing fields or
 *   unknown ones. `current` is compared only with `before`.
 * - The result decodes to the same value as `current`. Unknown values are copied byte for byte.
 * - It does not recurse. A failure leaves the output as it was.
 */
#include "durable/unknown_fields.h"

#include "codec/msgpack/format.h"
#include "durable/unknown_match.h"

#include <tellask/codec.h>
#include <tellask/heap.h>

/* A value that is still to be written. Without `stored` or `before`, `current` is copied. */
struct unknown_task {
    const struct unknown_node *stored;
    const struct unknown_node *before;
    const struct unknown_node *current;
};

/* Here and below, false means that memory ran out. The last task pushed is written first. */
static bool push(struct buffer *tasks, struct unknown_task task)
{
    return tai_buffer_append(tasks, &task, sizeof task);
}

static bool put_span(struct buffer *out, struct span span)
{
    return tai_buffer_append(out, span.bytes, span.size);
}

static bool put_header(struct buffer *out, bool is_map, size_t count)
{
    uint8_t header[9];
    const uint8_t *end = is_map ? msgpack_put_map(header, (uint32_t)count)
                                : msgpack_put_array(header, (uint32_t)count);
    return tai_buffer_append(out, header, (size_t)(end - header));
}

/* If a field was stored twice, the decoder has kept the last value. */
static const struct unknown_node *find_field(const struct unknown_node *node, const ta_field *field)
{
    for (size_t i = node->count; field && i-- > 0;)
        if (node->children[i].field == field)
            return &node->children[i];
    return NULL;
}

/* The unknown fields follow the known ones, so that the codec's plans still read those. */
static bool merge_struct(struct unknown_task task, struct buffer *tasks, struct buffer *out)
{
    size_t count = task.current->count;
    for (size_t i = task.stored->count; i-- > 0;) {
        const struct unknown_node *child = &task.stored->children[i];
        bool is_unknown = !child->field && !child->type;
        if (is_unknown && !push(tasks, (struct unknown_task){.current = child}))
            return false;
        count += is_unknown;
    }
    for (size_t i = task.current->count; i-- > 0;) {
        const struct unknown_node *child = &task.current->children[i];
        if (!push(tasks, (struct unknown_task){find_field(task.stored, child->field),
                                               find_field(task.before, child->field), child}))
            return false;
    }
    return put_header(out, true, count);
}

/* Finds what was stored for a child of `before`. A map may have been a list of its entries. */
static const struct unknown_node *find_stored(struct unknown_task task, size_t index)
{
    const struct unknown_node *stored = task.stored;
    if (stored->is_map == task.before->is_map)
        return index < stored->count ? &stored->children[index] : NULL;
    return index / 2 < stored->count
               ? find_field(&stored->children[index / 2], &stored->type->item->fields[index % 2])
               : NULL;
}

static struct unknown_run list_items(const struct unknown_node *node, struct unknown_item *items)
{
    struct unknown_run run = {items, node->count >> node->is_map};
    for (size_t i = 0; i < run.count; i++)
        items[i] = (struct unknown_item){&node->children[i << node->is_map], NULL};
    return run;
}

static bool merge_collection(struct unknown_task task, struct buffer *tasks, struct buffer *out)
{
    const struct unknown_node *current = task.current;
    struct unknown_item *items =
        ta_alloc(size_multiply(task.before->count + current->count, sizeof *items));
    if (!items)
        return false;
    struct unknown_run before = list_items(task.before, items);
    struct unknown_run after = list_items(current, items + before.count);
    bool has_keys = current->type->kind == TA_KIND_MAP || current->type->kind == TA_KIND_SET;
    bool succeeded = (has_keys ? tai_unknown_match_keys : tai_unknown_match_list)(before, after);

    size_t stride = 1 + current->is_map;
    for (size_t i = current->count; succeeded && i-- > 0;) {
        const struct unknown_item *partner = after.items[i / stride].partner;
        struct unknown_task child = {.current = &current->children[i]};
        if (partner) {
            child.before = partner->node + i % stride;
            child.stored = find_stored(task, (size_t)(child.before - task.before->children));
        }
        succeeded = push(tasks, child);
    }
    ta_free(items);
    return succeeded && put_header(out, current->is_map, after.count);
}

/* Writes a whole value, or writes its header and pushes its children. */
static bool merge_value(struct unknown_task task, struct buffer *tasks, struct buffer *out)
{
    const struct unknown_node *stored = task.stored;
    const struct unknown_node *current = task.current;
    if (!put_span(out, current->name))
        return false;
    if (!stored || !task.before || !stored->has_unknown)
        return put_span(out, current->bytes);

    /* A tolerant enum or variant has read an unknown name as its zero. */
    if (!stored->type)
        return put_span(out, (unknown_order(task.before, current) == 0 ? stored : current)->bytes);

    /* An optional has become absent, or a variant holds something else. */
    if (stored->type != current->type)
        return put_span(out, current->bytes);
    if (current->type->kind == TA_KIND_STRUCT)
        return merge_struct(task, tasks, out);
    return merge_collection(task, tasks, out);
}

static bool merge_trees(struct unknown_task top, struct buffer *out)
{
    struct buffer tasks = {0};
    size_t size = out->size;
    bool succeeded = push(&tasks, top);
    while (succeeded && tasks.size > 0) {
        tasks.size -= sizeof top;
        size_t last = buffer_count(&tasks, struct unknown_task);
        succeeded = merge_value(buffer_items(&tasks, struct unknown_task)[last], &tasks, out);
    }
    tai_buffer_free(&tasks);
    if (!succeeded)
        out->size = size;
    return succeeded;
}

/* Decodes `stored` and encodes it again. The codec owns the result. */
static int encode_again(ta_codec *codec, const ta_type *type, struct span stored,
                        struct span *again, struct error *error)
{
    void *value = ta_alloc(type->size);
    if (!value)
        return tai_error_no_memory(error);
    ta_bytes bytes = {0};
    int status = ta_raw_decode(codec, type, (ta_bytes){stored.bytes, stored.size}, value);
    if (status == TA_OK)
        status = ta_raw_encode(codec, type, value, &bytes);
    ta_free(value);
    *again = (struct span){bytes.data, bytes.size};
    return status == TA_OK ? TA_OK
                           : tai_error_set(error, status, "%s", ta_codec_error(codec)->message);
}

int tai_unknown_fields_merge(const ta_type *type, struct span stored, struct span current,
                             struct buffer *merged, struct error *error)
{
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.expand_refs = true});
    if (!codec)
        return tai_error_no_memory(error);
    struct span spans[] = {stored, {0}, current};
    struct unknown_node roots[count_of(spans)];
    struct arena arena = {0};
    int status = encode_again(codec, type, stored, &spans[1], error);
    for (size_t i = 0; status == TA_OK && i < count_of(spans); i++)
        status = tai_unknown_tree_read(type, spans[i], &arena, &roots[i], error);
    if (status == TA_OK &&
        !merge_trees((struct unknown_task){&roots[0], &roots[1], &roots[2]}, merged))
        status = tai_error_no_memory(error);
    tai_arena_free(&arena);
    ta_codec_close(codec);
    return status;
}
