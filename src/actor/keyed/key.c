#include "actor/keyed/key.h"

#include "base/secret.h"
#include "base/span.h"
#include "base/text.h"
#include "value/type.h"

static bool is_integer(const ta_type *type)
{
    return type->kind >= TA_KIND_INT8 && type->kind <= TA_KIND_UINT64;
}

static bool can_be_key(const ta_type *type)
{
    return is_integer(type) || type->kind == TA_KIND_STRING || type->kind == TA_KIND_CHARS ||
           type->kind == TA_KIND_BYTES;
}

/* An empty name selects the first field. */
static const ta_field *field_of(const ta_type *type, struct span name)
{
    if (type->kind != TA_KIND_STRUCT || type->count == 0)
        return NULL;
    return name.size > 0 ? tai_type_field(type, name.bytes, name.size) : &type->fields[0];
}

int tai_key_find_place(ta_ctx *cx, const ta_method *method, const char *by, struct key_place *place)
{
    struct span path = span_of(by);
    const ta_field *field;
    *place = (struct key_place){.type = method->arguments};
    do {
        field = field_of(place->type, tai_span_cut(&path, '.'));
        if (field)
            *place = (struct key_place){.type = field->type,
                                        .offset = place->offset + (size_t)field->offset};
    } while (field && path.size > 0);
    if (field && can_be_key(place->type))
        return TA_OK;
    return loop_fail(
        cx, TA_EINVAL, "%s.%s has no key: %s%s must be a string, an integer or bytes%s",
        method->interface->name, method->name, by ? "its argument " : "its first argument",
        by ? tai_quote(by, strlen(by)).text : "", by ? "" : "; or name another with the option by");
}

int tai_key_check_size(ta_ctx *cx, size_t size)
{
    size_t limit = cx->options.limits.max_key_bytes;
    if (unlikely(size == 0))
        return loop_fail(cx, TA_EINVAL, "the key is empty");
    if (unlikely(size > limit))
        return loop_fail(cx, TA_ELIMIT, "the key is over %zu bytes (limit max_key_bytes)", limit);
    return TA_OK;
}

static void write_integer(const ta_type *type, const void *value, struct key *key)
{
    uint64_t bits = 0;
    unsigned unused = 64 - 8 * type->size;
    memcpy(&bits, value, type->size);
    int64_t extended = (int64_t)(bits << unused) >> unused;
    bool is_negative = type->kind <= TA_KIND_INT64 && extended < 0;
    struct text text = {key->digits, 0, sizeof key->digits};
    text_add(&text, is_negative ? "-" : "");
    tai_text_add_number(&text, is_negative ? 0 - (uint64_t)extended : bits, 10);
    key->digits[text.size] = '\0';
    key->text = key->digits;
    key->size = text.size;
}

/* For bytes, and for an array of characters, which need not end with a NUL. */
static int write_in_arena(ta_ctx *cx, const ta_type *type, const void *value, struct key *key)
{
    const ta_bytes *bytes = type->kind == TA_KIND_BYTES ? value : NULL;
    key->size = bytes ? size_multiply(bytes->size, 2) : strnlen(value, type->size);
    if (tai_key_check_size(cx, key->size) != TA_OK)
        return cx->error.view.code;
    char *text = arena_alloc(&cx->arena, key->size + 1);
    if (!text)
        return tai_error_no_memory(&cx->error);
    if (bytes)
        tai_hex_write(text, bytes->data, bytes->size);
    else
        memcpy(text, value, key->size);
    text[key->size] = '\0';
    key->text = text;
    return TA_OK;
}

int tai_key_read(ta_ctx *cx, const struct key_place *place, const void *arguments, struct key *key)
{
    const void *value = unlikely(place->only_key) ? (const void *)&place->only_key
                                                  : (const char *)arguments + place->offset;
    if (likely(place->type->kind == TA_KIND_STRING)) {
        key->text = load_pointer(value);
        key->size = key->text ? strlen(key->text) : 0;
    } else if (is_integer(place->type)) {
        write_integer(place->type, value, key);
    } else {
        return write_in_arena(cx, place->type, value, key);
    }
    return tai_key_check_size(cx, key->size);
}
