#include "client/route_key.h"

#include "base/text.h"
#include "http/fields.h"
#include "value/counted.h"

#include <tellask/value.h>

struct typed_value {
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

static bool hash_typed(struct typed_value part, uint64_t *key)
{
    const ta_type *type = part.type;
    ta_value value = ta_nil();
    if (type->kind >= TA_KIND_INT8 && type->kind <= TA_KIND_UINT64) {
        uint64_t bits = 0;
        unsigned unused = 64 - 8 * type->size;
        memcpy(&bits, part.value, type->size);
        value = type->kind <= TA_KIND_INT64 ? ta_int((int64_t)(bits << unused) >> unused)
                                            : ta_uint(bits);
    } else if (type->kind == TA_KIND_STRING) {
        value = ta_string(*(const ta_str *)part.value);
    } else if (type->kind == TA_KIND_CHARS) {
        value = ta_text(part.value, strnlen(part.value, type->size));
    } else if (type->kind == TA_KIND_BYTES) {
        value =
            ta_binary(((const ta_bytes *)part.value)->data, ((const ta_bytes *)part.value)->size);
    } else if (type_is_counted(type)) {
        struct sequence all;
        struct error unreported;
        return tai_counted_read(type, part.value, &all, &unreported) &&
               hash_typed((struct typed_value){type->item, &all}, key);
    } else if (type->kind == TA_KIND_ANY) {
        value = *(const ta_value *)part.value;
    }
    return hash_dynamic(&value, key);
}

/* An empty name selects the first field or item. The value is NULL if there is no such part. */
static struct typed_value part_of(struct typed_value whole, struct span name)
{
    if (whole.type->kind == TA_KIND_POINTER)
        whole = (struct typed_value){whole.type->item, load_pointer(whole.value)};
    for (size_t i = 0; whole.value && whole.type->kind == TA_KIND_STRUCT && i < whole.type->count;
         i++) {
        const ta_field *field = &whole.type->fields[i];
        if (name.size == 0 || text_is(name.bytes, name.size, field->name))
            return (struct typed_value){field->type, (const char *)whole.value + field->offset};
    }
    const ta_value *any = whole.type->kind == TA_KIND_ANY ? whole.value : NULL;
    if (any && any->kind == TA_LIST && any->count > 0 && name.size == 0)
        return (struct typed_value){whole.type, any->as.items};
    for (size_t i = 0; any && any->kind == TA_DICT && name.size > 0 && i < any->count; i++) {
        const ta_pair *pair = &any->as.pairs[i];
        if (pair->key.kind == TA_STRING &&
            bytes_order(pair->key.as.string, pair->key.count, name.bytes, name.size) == 0)
            return (struct typed_value){whole.type, &pair->value};
    }
    return (struct typed_value){whole.type, NULL};
}

int tai_route_key_hash(ta_ctx *cx, const struct outgoing_call *outgoing, const char *by,
                       uint64_t *key)
{
    struct typed_value part = {outgoing->type, outgoing->arguments};
    struct span path = span_of(by ? by : "");
    do
        part = part_of(part, tai_span_cut(&path, '.'));
    while (part.value && path.size > 0);
    if (part.value && hash_typed(part, key))
        return TA_OK;
    return loop_fail(cx, TA_EINVAL, "%s: route=key needs a string, bytes or an integer as %s%s%s",
                     tai_quote(outgoing->name, outgoing->name_size).text,
                     by ? "the argument " : "the first argument, or ?by=NAME",
                     by ? tai_quote(by, strlen(by)).text : "",
                     by && !outgoing->method ? "; by name, give the arguments as a dictionary"
                                             : "");
}
