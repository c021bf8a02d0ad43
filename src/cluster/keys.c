/*
 * A call's key. It is hashed as text, an integer in decimal, so that typed callers and those that
 * call by name agree. The hash is part of the protocol: callers of different releases must agree
 * too.
 */
#include "base/text.h"
#include "cluster/fleet.h"

#include <tellask/value.h>

struct place {
    const ta_type *type;
    const void *value;
};

/* FNV-1a. */
static uint64_t hash(const void *bytes, size_t size)
{
    uint64_t sum = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return sum;
}

static uint64_t hash_integer(uint64_t bits, bool is_signed)
{
    char digits[24];
    struct text text = {digits, 0, sizeof digits};
    bool is_negative = is_signed && (int64_t)bits < 0;
    text_add(&text, is_negative ? "-" : "");
    tai_text_add_number(&text, is_negative ? 0 - bits : bits, 10);
    return hash(digits, text.size);
}

static bool hash_dynamic(const ta_value *value, uint64_t *key)
{
    if (value->kind == TA_INT || value->kind == TA_UINT)
        *key = hash_integer(value->as.uinteger, value->kind == TA_INT);
    else if (value->kind == TA_STRING || value->kind == TA_BYTES)
        *key = hash(value->as.bytes, value->count);
    else
        return false;
    return true;
}

static bool hash_place(struct place place, uint64_t *key)
{
    const ta_type *type = place.type;
    ta_value value = ta_nil();
    if (type->kind >= TA_KIND_INT8 && type->kind <= TA_KIND_UINT64) {
        uint64_t bits = 0;
        unsigned unused = 64 - 8 * type->size;
        memcpy(&bits, place.value, type->size);
        value = type->kind <= TA_KIND_INT64 ? ta_int((int64_t)(bits << unused) >> unused)
                                            : ta_uint(bits);
    } else if (type->kind == TA_KIND_STRING) {
        value = ta_string(*(const ta_str *)place.value);
    } else if (type->kind == TA_KIND_CHARS) {
        value = ta_text(place.value, strnlen(place.value, type->size));
    } else if (type->kind == TA_KIND_BYTES) {
        value =
            ta_binary(((const ta_bytes *)place.value)->data, ((const ta_bytes *)place.value)->size);
    } else if (type->kind == TA_KIND_ANY) {
        value = *(const ta_value *)place.value;
    }
    return hash_dynamic(&value, key);
}

/* An empty name is for the first argument. The result has no value if there is no such part. */
static struct place part_of(struct place whole, struct span name)
{
    if (whole.type->kind == TA_KIND_POINTER)
        whole = (struct place){whole.type->item, load_pointer(whole.value)};
    for (size_t i = 0; whole.value && whole.type->kind == TA_KIND_STRUCT && i < whole.type->count;
         i++) {
        const ta_field *field = &whole.type->fields[i];
        if (name.size == 0 || text_is(name.bytes, name.size, field->name))
            return (struct place){field->type, (const char *)whole.value + field->offset};
    }
    const ta_value *any = whole.type->kind == TA_KIND_ANY ? whole.value : NULL;
    if (any && any->kind == TA_LIST && any->count > 0 && name.size == 0)
        return (struct place){whole.type, any->as.items};
    for (size_t i = 0; any && any->kind == TA_DICT && name.size > 0 && i < any->count; i++) {
        const ta_pair *pair = &any->as.pairs[i];
        if (pair->key.kind == TA_STRING &&
            bytes_order(pair->key.as.string, pair->key.count, name.bytes, name.size) == 0)
            return (struct place){whole.type, &pair->value};
    }
    return (struct place){whole.type, NULL};
}

int tai_key_of(ta_ctx *cx, const struct outgoing_call *request, const char *by, uint64_t *key)
{
    struct place place = {request->type, request->arguments};
    struct span path = span_of(by ? by : "");
    do
        place = part_of(place, tai_span_cut(&path, '.'));
    while (place.value && path.size > 0);
    if (place.value && hash_place(place, key))
        return TA_OK;
    return loop_fail(cx, TA_EINVAL, "%s: route=key needs a string, bytes or an integer as %s%s%s",
                     tai_quote(request->name, request->name_size).text,
                     by ? "the argument " : "the first argument, or ?by=NAME",
                     by ? tai_quote(by, strlen(by)).text : "",
                     by && !request->method ? "; by name, give the arguments as a dictionary" : "");
}
