#include "durable/snapshot.h"

#include "durable/changes.h"
#include "durable/unknown_fields.h"
#include "value/type.h"

#include <tellask/owned.h>

/* Types. */

static const char *unstorable_noun(const ta_type *type)
{
    switch (type->kind) {
    case TA_KIND_POINTER:
    case TA_KIND_OPAQUE:
        return "a pointer";
    case TA_KIND_OBJECT:
        return "an object";
    case TA_KIND_CUSTOM:
        return "a custom type";
    case TA_KIND_REF:
    case TA_KIND_STREAM:
    case TA_KIND_PROMISE:
        return "a reference, a stream or a promise";
    default:
        return NULL;
    }
}

static bool visit(struct buffer *seen, const ta_type *type)
{
    for (size_t i = 0; i < buffer_count(seen, void *); i++)
        if (buffer_items(seen, const void *)[i] == type)
            return true;
    return tai_buffer_append(seen, (const void *)&type, sizeof(void *));
}

int tai_snapshot_check_type(ta_ctx *cx, const ta_type *type)
{
    if (type->kind != TA_KIND_STRUCT)
        return loop_fail(cx, TA_EINVAL, "a durable state must be a struct, and %s is not",
                         type->name);
    struct buffer seen = {0};
    bool has_memory = visit(&seen, type);
    int status = TA_OK;
    for (size_t i = 0; has_memory && status == TA_OK && i < buffer_count(&seen, void *); i++) {
        const ta_type *part = buffer_items(&seen, const void *)[i];
        if (unstorable_noun(part))
            status = loop_fail(cx, TA_EINVAL,
                               "%s cannot be stored, because it holds %s; keep that outside the "
                               "stored member of TA_DURABLE_MEMBER",
                               type->name, unstorable_noun(part));
        has_memory = !part->item || visit(&seen, part->item);
        for (size_t j = 0; has_memory && part->kind != TA_KIND_ENUM && j < part->count; j++)
            has_memory = visit(&seen, part->fields[j].type);
    }
    tai_buffer_free(&seen);
    return has_memory ? status : tai_error_no_memory(&cx->error);
}

/* Values. */

static int check_size(ta_ctx *cx, size_t size)
{
    size_t limit = cx->options.limits.max_state_bytes;
    return size <= limit ? TA_OK
                         : loop_fail(cx, TA_ELIMIT, "it is over %s (limit max_state_bytes)",
                                     tai_size_phrase(limit).text);
}

int tai_snapshot_encode(ta_ctx *cx, const ta_type *type, const void *value, struct span *bytes)
{
    ta_codec *codec = durable_loop(cx)->codec;
    ta_bytes encoded;
    if (ta_raw_encode(codec, type, value, &encoded) != TA_OK)
        return tai_loop_adopt_error(cx, ta_codec_error(codec));
    *bytes = (struct span){encoded.data, encoded.size};
    return check_size(cx, encoded.size);
}

void *tai_snapshot_decode(ta_ctx *cx, const ta_type *type, struct span bytes)
{
    ta_codec *codec = durable_loop(cx)->codec;
    void *value = arena_alloc(&cx->arena, type->size);
    if (!value)
        tai_error_no_memory(&cx->error);
    else if (ta_raw_decode(codec, type, (ta_bytes){bytes.bytes, bytes.size}, value) != TA_OK)
        tai_loop_adopt_error(cx, ta_codec_error(codec));
    else
        return value;
    return NULL;
}

/* States. */

void tai_snapshot_forget(ta_ctx *cx, struct durable *self)
{
    cx->memory.loaded_bytes -= self->with_unknown.size;
    tai_buffer_free(&self->with_unknown);
}

static struct span span_in(const struct buffer *buffer)
{
    return (struct span){buffer->bytes, buffer->size};
}

static int put_unknown_back(ta_ctx *cx, struct durable *self, struct span *bytes)
{
    struct buffer merged = {0};
    int status = tai_unknown_fields_merge(stored_type(self), span_in(&self->with_unknown), *bytes,
                                          &merged, &cx->error);
    tai_snapshot_forget(cx, self);
    self->with_unknown = merged;
    cx->memory.loaded_bytes += merged.size;
    *bytes = span_in(&merged);
    return status == TA_OK ? check_size(cx, merged.size) : status;
}

int tai_snapshot_take(ta_ctx *cx, struct durable *self)
{
    struct change change = {CHANGE_PUT_STATE, .message.to = name_of(self)};
    int status = tai_snapshot_encode(cx, stored_type(self), stored_part(self), &change.state);
    if (status == TA_OK && unlikely(self->with_unknown.size > 0))
        status = put_unknown_back(cx, self, &change.state);
    return status == TA_OK ? tai_changes_add(cx, self, &change) : status;
}

/* The field owns nothing yet. An empty string or container need own nothing afterwards either. */
static int assign_field(ta_ctx *cx, const ta_type *type, void *to, const void *from)
{
    static const char *const no_text = "";
    static const struct sequence no_items;
    bool is_sequence =
        type->kind == TA_KIND_LIST || type->kind == TA_KIND_MAP || type->kind == TA_KIND_SET;
    if (type->kind == TA_KIND_STRING && span_of(load_pointer(from)).size == 0)
        memcpy(to, (const void *)&no_text, sizeof no_text);
    else if (is_sequence && ((const struct sequence *)from)->count == 0)
        memcpy(to, &no_items, sizeof no_items);
    else if (!(type->flags & TA_FLAG_DEEP))
        memcpy(to, from, type->size);
    else
        return ta_raw_assign(cx, type, to, from);
    return TA_OK;
}

/*
 * Each container gets its own memory, so that a later lookup need not copy it. Members that the
 * type does not describe stay as they are.
 */
/* NOLINTNEXTLINE(misc-no-recursion): a struct cannot hold itself */
static int assign_fields(ta_ctx *cx, const ta_type *type, char *to, const char *from)
{
    int status = TA_OK;
    for (size_t i = 0; status == TA_OK && i < type->count; i++) {
        const ta_field *field = &type->fields[i];
        status = field->type->kind == TA_KIND_STRUCT
                     ? assign_fields(cx, field->type, to + field->offset, from + field->offset)
                     : assign_field(cx, field->type, to + field->offset, from + field->offset);
    }
    return status;
}

int tai_snapshot_restore(ta_ctx *cx, struct durable *self, struct span bytes)
{
    const ta_type *type = stored_type(self);
    const char *value = tai_snapshot_decode(cx, type, bytes);
    bool has_unknown = false;
    if (!value || tai_unknown_fields_find(type, bytes, &has_unknown, &cx->error) != TA_OK)
        return cx->error.view.code;
    if (has_unknown && !tai_buffer_append(&self->with_unknown, bytes.bytes, bytes.size))
        return tai_error_no_memory(&cx->error);
    cx->memory.loaded_bytes += self->with_unknown.size;
    return assign_fields(cx, type, stored_part(self), value);
}
