/*
 * The decoding walk, for JSON, strict to RFC 8259.
 *
 * A first pass counts each container's items, so that the walk can allocate it at its size as it
 * does for MessagePack. That pass judges nothing: where the text is malformed its counts are wrong,
 * and the walk finds the wrong character.
 */
#include "base/text.h"
#include "codec/decoder.h"
#include "codec/number.h"
#include "codec/spelling.h"
#include "value/type.h"

#include <math.h>
#include <tellask/value.h>

#define get_quickly(decoder, in, type, value) NULL

static COLD const uint8_t *malformed(struct decoder *decoder, const uint8_t *at, const char *what)
{
    size_t line = 1;
    size_t column = 1;
    for (const uint8_t *in = decoder->start; in < at; in++) {
        line += *in == '\n';
        column = *in == '\n' ? 1 : column + ((*in & 0xc0) != 0x80);
    }
    size_t left = (size_t)(decoder->end - at);
    return tai_decoder_refuse(
        decoder, TA_EFORMAT, "%s at line %zu, column %zu, got %s", what, line, column,
        left ? tai_quote(at, size_min(left, 12)).text : "the end of the text");
}

static ALWAYS_INLINE bool is_space(uint8_t c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static ALWAYS_INLINE const uint8_t *skip_space(const uint8_t *in, const uint8_t *end)
{
    while (in < end && is_space(*in))
        in++;
    return in;
}

static ALWAYS_INLINE const uint8_t *expect(struct decoder *decoder, const uint8_t *in, uint8_t c,
                                           const char *what)
{
    in = skip_space(in, decoder->end);
    return likely(in < decoder->end && *in == c) ? in + 1 : malformed(decoder, in, what);
}

#define after_list(decoder, in) expect(decoder, in, ']', "expected a comma or ]")
#define after_dict(decoder, in) expect(decoder, in, '}', "expected a comma or }")
#define before_value(decoder, in) expect(decoder, in, ':', "expected a colon")
#define before_item(decoder, in, index) \
    ((index) > 0 ? expect(decoder, in, ',', "expected a comma or ]") : (in))

static ALWAYS_INLINE const uint8_t *before_key(struct decoder *decoder, const uint8_t *in,
                                               size_t index)
{
    if (index > 0)
        in = expect(decoder, in, ',', "expected a comma or }");
    if (likely(in))
        in = expect(decoder, in, '"', "expected a key in double quotes");
    return likely(in) ? in - 1 : NULL;
}

static const uint8_t *at_end(struct decoder *decoder, const uint8_t *in)
{
    in = skip_space(in, decoder->end);
    return in == decoder->end ? in : malformed(decoder, in, "expected the end of the text");
}

/* The closing quote, or `end`. */
static const uint8_t *string_end(const uint8_t *in, const uint8_t *end)
{
    while (in < end && *in != '"')
        in += *in == '\\' && end - in > 1 ? 2 : 1;
    return in;
}

/* The UTF-16 unit of a \u escape, or -1. */
static int32_t get_unit(const uint8_t *in, const uint8_t *end)
{
    if (end - in < 6 || in[0] != '\\' || in[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < 6; i++) {
        if (text_hex_digit(in[i]) < 0)
            return -1;
        unit = unit * 16 + text_hex_digit(in[i]);
    }
    return unit;
}

static const uint8_t *get_escape(struct decoder *decoder, const uint8_t *in, const uint8_t *end,
                                 uint8_t **out)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *known = memchr(letters, in[1], sizeof letters - 1);
    if (known) {
        *(*out)++ = (uint8_t) "\"\\/\b\f\n\r\t"[known - letters];
        return in + 2;
    }
    int32_t unit = get_unit(in, end);
    if (unit < 0)
        return malformed(decoder, in, "expected a valid escape");
    if (unit < 0xd800 || unit > 0xdfff) {
        *out = tai_utf8_put(*out, (uint32_t)unit);
        return in + 6;
    }
    int32_t low = get_unit(in + 6, end);
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return malformed(decoder, in, "expected both halves of a surrogate pair");
    *out = tai_utf8_put(*out, (uint32_t)(0x10000 + (unit - 0xd800) * 0x400 + low - 0xdc00));
    return in + 12;
}

static const uint8_t *get_string(struct decoder *decoder, const uint8_t *in, ta_value *token)
{
    const uint8_t *end = string_end(in, decoder->end);
    if (end == decoder->end)
        return malformed(decoder, end, "expected a closing quote");
    size_t size = (size_t)(end - in);
    size_t valid = tai_utf8_valid_prefix(in, size);
    if (valid < size)
        return malformed(decoder, in + valid, "expected UTF-8");
    uint8_t *text = decoder_alloc(decoder, size + 1);
    if (!text)
        return NULL;

    uint8_t *out = text;
    while (in && in < end) {
        if (*in < 0x20)
            return malformed(decoder, in, "expected an escape for the control character");
        if (*in == '\\')
            in = get_escape(decoder, in, end, &out);
        else
            *out++ = *in++;
    }
    *token = ta_text((const char *)text, (size_t)(out - text));
    return in ? end + 1 : NULL;
}

static const uint8_t *get_word(const uint8_t *in, const uint8_t *end, ta_value *token)
{
    size_t room = (size_t)(end - in);
    if (room >= 4 && (memcmp(in, "true", 4) == 0 || memcmp(in, "null", 4) == 0)) {
        *token = *in == 't' ? ta_bool(true) : ta_nil();
        return in + 4;
    }
    if (room >= 5 && memcmp(in, "false", 5) == 0) {
        *token = ta_bool(false);
        return in + 5;
    }
    return tai_number_get(in, end, token);
}

static const uint8_t *get_token(struct decoder *decoder, const uint8_t *in, ta_value *token)
{
    in = skip_space(in, decoder->end);
    uint8_t c = in < decoder->end ? *in : 0;
    if (c == '"')
        return get_string(decoder, in + 1, token);
    if (c == '[' || c == '{') {
        *token = ta_sized_(c == '[' ? TA_LIST : TA_DICT, NULL,
                           buffer_items(&decoder->counts, uint32_t)[decoder->containers++]);
        return in + 1;
    }
    const uint8_t *next = get_word(in, decoder->end, token);
    if (!next)
        return malformed(decoder, in, "expected a value");
    if (token->kind == TA_FLOAT && isinf(token->as.real))
        return malformed(decoder, in, "expected a number that fits a double");
    return next;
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

/* What a string stands for where another type is declared; itself, if it stands for nothing. */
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
    ta_value word;
    if (type->kind < TA_KIND_STRING && is_at_key(decoder) &&
        get_word(bytes, bytes + text.count, &word) == bytes + text.count)
        return word;
    return text;
}

static bool store_token(struct decoder *decoder, const ta_type *type, const ta_value *token,
                        void *value)
{
    if (token->kind != TA_STRING)
        return tai_decoder_store(decoder, type, token, value);
    if (type->kind == TA_KIND_BYTES)
        return store_base64(decoder, token, value);
    ta_value meant = interpret(decoder, type, *token);
    return tai_decoder_store(decoder, type, &meant, value);
}

#include "codec/decode_walk.h"

/* Fills `counts` with the number of items of each container, in the order that they open. */
static bool count_items(const uint8_t *in, const uint8_t *end, struct buffer *counts)
{
    struct buffer open = {0};
    bool going = true;
    for (; going && in < end; in++) {
        size_t depth = buffer_count(&open, size_t);
        if (*in == '"') {
            in = string_end(in + 1, end);
            in -= in == end;
        } else if (*in == '[' || *in == '{') {
            const uint8_t *next = skip_space(in + 1, end);
            size_t index = buffer_count(counts, uint32_t);
            uint32_t count = next < end && *next != ']' && *next != '}';
            going = tai_buffer_append(counts, &count, sizeof count) &&
                    tai_buffer_append(&open, &index, sizeof index);
        } else if (*in == ',' && depth > 0) {
            buffer_items(counts, uint32_t)[buffer_items(&open, size_t)[depth - 1]]++;
        } else if ((*in == ']' || *in == '}') && depth > 0) {
            open.size -= sizeof(size_t);
        }
    }
    tai_buffer_free(&open);
    return going;
}

int tai_json_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, const ta_type *type,
                    void *value)
{
    if (size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        bytes += 3;
        size -= 3;
    }
    int status = count_items(bytes, bytes + size, &decoder->counts)
                     ? TA_OK
                     : tai_error_no_memory(decoder->walk.error);
    decoder->containers = 0;
    if (status == TA_OK)
        status = decode(decoder, bytes, size, type, value);
    tai_buffer_free(&decoder->counts);
    return status;
}
