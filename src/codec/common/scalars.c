/*
 * Coercions for scalars, and the messages for a token of the wrong type.
 */
#include "codec/common/scalars.h"

#include "base/text.h"
#include "codec/common/number.h"
#include "codec/common/text_forms.h"
#include "value/type.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <tellask/value.h>

static const char *expectation(const ta_type *type)
{
    static const char *const phrases[] = {
        [TA_KIND_BOOL] = "true or false",
        [TA_KIND_FLOAT] = "a number",
        [TA_KIND_DOUBLE] = "a number",
        [TA_KIND_STRING] = "a string",
        [TA_KIND_BYTES] = "bytes",
        [TA_KIND_TIME] = "a timestamp",
        [TA_KIND_ENUM] = "a name",
        [TA_KIND_LIST] = "a list",
        [TA_KIND_MAP] = "a map",
        [TA_KIND_STRUCT] = "a map of fields",
        [TA_KIND_CHARS] = "a string",
        [TA_KIND_SET] = "a list",
        [TA_KIND_ARRAY] = "a list",
        [TA_KIND_VARIANT] = "a map of fields",
        [TA_KIND_OBJECT] = "a map of fields",
        [TA_KIND_REF] = "a reference that was handed over a channel",
        [TA_KIND_STREAM] = "a stream or a list",
    };
    if (type->flags & TA_FLAG_ARGUMENTS)
        return "a list of arguments";
    if (type->kind >= count_of(phrases))
        return "a value that cannot come from another process";
    return phrases[type->kind] ? phrases[type->kind] : "an integer";
}

static struct phrase describe_token(const ta_value *token)
{
    static const char *const kinds[] = {
        [TA_NIL] = "nil",          [TA_TIME] = "a timestamp", [TA_BYTES] = "bytes",
        [TA_EXT] = "an extension", [TA_LIST] = "a list",      [TA_DICT] = "a map",
        [TOKEN_SHAPED] = "a map",
    };
    struct phrase phrase;
    size_t size = sizeof phrase.text;
    if (token->kind == TA_BOOL)
        snprintf(phrase.text, size, "%s", token->as.boolean ? "true" : "false");
    else if (token->kind == TA_INT)
        snprintf(phrase.text, size, "the integer %" PRId64, token->as.integer);
    else if (token->kind == TA_UINT)
        snprintf(phrase.text, size, "the integer %" PRIu64, token->as.uinteger);
    else if (token->kind == TA_FLOAT)
        snprintf(phrase.text, size, "the number %.15g", token->as.real);
    else if (token->kind == TA_STRING)
        snprintf(phrase.text, size, "the string %.80s",
                 tai_quote(token->as.string, token->count).text);
    else
        snprintf(phrase.text, size, "%s", kinds[token->kind]);
    return phrase;
}

bool tai_decoder_mismatch(struct decoder *decoder, const ta_type *type, const ta_value *token)
{
    return tai_decoder_refuse(decoder, TA_ETYPE, "expected %s, got %s", expectation(type),
                              describe_token(token).text);
}

static bool does_not_fit(struct decoder *decoder, const ta_type *type, const ta_value *token)
{
    return tai_decoder_refuse(decoder, TA_ETYPE, "%s does not fit %s", describe_token(token).text,
                              type->name);
}

static bool store_integer(struct decoder *decoder, const ta_type *type, const ta_value *token,
                          void *value)
{
    ta_value number = *token;
    if (token->kind == TA_FLOAT) {
        /* JavaScript and Lua send integers as floats. From 2^53 on, one may have been rounded. */
        double real = token->as.real;
        if (fabs(real) >= 0x1p53 && fabs(real) < 0x1p63 && type->size == sizeof(int64_t))
            return tai_decoder_refuse(
                decoder, TA_ETYPE,
                "a float of 2^53 or more may have been rounded; write it as an integer");
        if (!(fabs(real) < 0x1p53))
            return does_not_fit(decoder, type, token);
        number = ta_int((int64_t)real);
        if ((double)number.as.integer != real)
            return tai_decoder_mismatch(decoder, type, token);
    } else if (token->kind != TA_INT && token->kind != TA_UINT) {
        return tai_decoder_mismatch(decoder, type, token);
    }

    bool is_signed = type->kind <= TA_KIND_INT64;
    uint64_t largest = UINT64_MAX >> (64 - 8 * type->size + is_signed);
    bool negative = number.kind == TA_INT && number.as.integer < 0;
    if (negative ? !is_signed || ~number.as.uinteger > largest : number.as.uinteger > largest)
        return does_not_fit(decoder, type, token);
    memcpy(value, &number.as.uinteger, type->size);
    return true;
}

static bool store_real(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       void *value)
{
    double real;
    if (token->kind == TA_FLOAT)
        real = token->as.real;
    else if (token->kind == TA_INT)
        real = (double)token->as.integer;
    else if (token->kind == TA_UINT)
        real = (double)token->as.uinteger;
    else
        return tai_decoder_mismatch(decoder, type, token);

    if (type->kind == TA_KIND_DOUBLE) {
        *(double *)value = real;
        return true;
    }
    *(float *)value = (float)real;
    return isfinite(*(float *)value) || !isfinite(real) || does_not_fit(decoder, type, token);
}

bool tai_decoder_check_text(struct decoder *decoder, const char *text, size_t size, bool is_ta_str)
{
    size_t valid = tai_utf8_valid_prefix(text, size);
    if (valid < size)
        return tai_decoder_refuse(decoder, TA_EFORMAT, "the string %s is not UTF-8 at its byte %zu",
                                  tai_quote(text, size).text, valid) ||
               tai_decoder_locate_token(decoder);
    if (is_ta_str && strlen(text) < size)
        return tai_decoder_refuse(decoder, TA_ETYPE,
                                  "the string %s holds U+0000, which a ta_str cannot",
                                  tai_quote(text, size).text);
    return true;
}

/* Older MessagePack had one type for text and bytes, and real clients still mix them up. */
static bool store_payload(struct decoder *decoder, const ta_type *type, const ta_value *token,
                          void *value)
{
    if (token->kind != TA_STRING && token->kind != TA_BYTES)
        return tai_decoder_mismatch(decoder, type, token);
    char *copy = decoder_alloc(decoder, (size_t)token->count + 1);
    if (!copy)
        return false;
    copy[token->count] = '\0';

    if (type->kind == TA_KIND_BYTES) {
        *(ta_bytes *)value = (ta_bytes){memcpy(copy, token->as.bytes, token->count), token->count};
        return true;
    }
    *(ta_str *)value = copy;
    return text_copy_is_plain(copy, token->as.bytes, token->count) ||
           tai_decoder_check_text(decoder, copy, token->count, true);
}

static bool store_chars(struct decoder *decoder, const ta_type *type, const ta_value *token,
                        char *value)
{
    if (token->kind != TA_STRING && token->kind != TA_BYTES)
        return tai_decoder_mismatch(decoder, type, token);
    if (token->count >= type->size)
        return tai_decoder_refuse(decoder, TA_ETYPE, "the string %s does not fit char[%u]",
                                  tai_quote(token->as.bytes, token->count).text, type->size);
    memset(value, 0, type->size);
    return text_copy_is_plain(value, token->as.bytes, token->count) ||
           tai_decoder_check_text(decoder, value, token->count, true);
}

static bool store_choice(struct decoder *decoder, const ta_type *type, const ta_value *token,
                         void *value)
{
    const ta_field *choice = NULL;
    if (token->kind == TA_STRING || token->kind == TA_BYTES)
        choice = tai_type_field(type, token->as.bytes, token->count);
    for (size_t i = 0; token->kind == TA_INT && i < type->count; i++)
        if (type->fields[i].offset == token->as.integer)
            choice = &type->fields[i];
    bool is_name = token->kind == TA_STRING || token->kind == TA_BYTES || token->kind == TA_INT;
    if (!choice && is_name && (type->flags & TA_FLAG_TOLERANT))
        choice = type->fields;
    if (!choice)
        return tai_decoder_refuse(decoder, TA_ETYPE, "%s is not a value of the enum %s",
                                  describe_token(token).text, type->name);
    enum_store(type, value, choice);
    return true;
}

static bool store(struct decoder *decoder, const ta_type *type, const ta_value *token, void *value)
{
    if (type->kind >= TA_KIND_INT8 && type->kind <= TA_KIND_UINT64)
        return store_integer(decoder, type, token, value);
    if (type->kind == TA_KIND_FLOAT || type->kind == TA_KIND_DOUBLE)
        return store_real(decoder, type, token, value);
    if (type->kind == TA_KIND_STRING || type->kind == TA_KIND_BYTES)
        return store_payload(decoder, type, token, value);
    if (type->kind == TA_KIND_CHARS)
        return store_chars(decoder, type, token, value);
    if (type->kind == TA_KIND_ENUM)
        return store_choice(decoder, type, token, value);

    if (type->kind == TA_KIND_BOOL && token->kind == TA_BOOL)
        *(bool *)value = token->as.boolean;
    else if (type->kind == TA_KIND_TIME && token->kind == TA_TIME)
        *(ta_time *)value = (ta_time){token->as.seconds, token->count};
    else
        return tai_decoder_mismatch(decoder, type, token);
    return true;
}

static bool store_base64(struct decoder *decoder, const ta_value *token, ta_bytes *bytes)
{
    uint8_t *data = decoder_alloc(decoder, (size_t)token->count + 1);
    if (!data)
        return false;
    const uint8_t *end = tai_base64_get(data, token->as.bytes, token->count);
    if (!end)
        return tai_decoder_refuse(decoder, TA_ETYPE, "expected bytes in base64, got the string %s",
                                  tai_quote(token->as.bytes, token->count).text);
    *bytes = (ta_bytes){data, (size_t)(end - data)};
    return true;
}

static bool is_at_key(struct decoder *decoder)
{
    struct walk *walk = &decoder->walk;
    return walk->depth > 0 && walk_top(walk)->form == FORM_MAP && walk_top(walk)->index % 2 == 1;
}

/* Parses a JSON string where another type is declared. Returns the string if it does not parse. */
static ta_value interpret(struct decoder *decoder, const ta_type *type, ta_value text)
{
    const uint8_t *bytes = text.as.bytes;
    ta_time time;
    if (type->kind == TA_KIND_TIME && tai_time_get(bytes, text.count, &time))
        return ta_timestamp(time.seconds, time.nanoseconds);
    if (type->kind == TA_KIND_FLOAT || type->kind == TA_KIND_DOUBLE) {
        if (text_is(bytes, text.count, "NaN"))
            return ta_float(NAN);
        if (text_is(bytes, text.count, "Infinity") || text_is(bytes, text.count, "-Infinity"))
            return ta_float(bytes[0] == '-' ? -INFINITY : INFINITY);
    }
    if (type->kind >= TA_KIND_STRING || !is_at_key(decoder))
        return text;
    if (text_is(bytes, text.count, "true") || text_is(bytes, text.count, "false"))
        return ta_bool(bytes[0] == 't');
    ta_value number;
    return tai_number_get(bytes, bytes + text.count, &number) == bytes + text.count ? number : text;
}

bool tai_decoder_store(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       void *value)
{
    if (decoder->format != TA_JSON || token->kind != TA_STRING || type->kind == TA_KIND_STRING)
        return store(decoder, type, token, value);
    if (type->kind == TA_KIND_BYTES)
        return store_base64(decoder, token, value);
    ta_value meant = interpret(decoder, type, *token);
    return store(decoder, type, &meant, value);
}
