/*
 * The encoding walk, for JSON. Every value is followed by a comma, which closing takes back.
 */
#include "base/text.h"
#include "codec/encoder.h"
#include "codec/number.h"
#include "codec/spelling.h"

#include <math.h>

#define FORMAT_IS_TEXT true

#define put_uint tai_number_put_uint
#define put_literal(out, text) put_raw(out, text, sizeof(text) - 1)
#define put_nil(out) put_literal(out, "null")
#define open_list(out, count) put_literal(out, "[")
#define open_dict(out, count) put_literal(out, "{")
#define close_list(out, count) put_literal((out) - ((count) > 0), "]")
#define close_dict(out, count) put_literal((out) - ((count) > 0), "}")
#define end_value(out) put_literal(out, ",")
#define open_shaped(out, count, number) NULL

static ALWAYS_INLINE uint8_t *put_raw(uint8_t *out, const void *bytes, size_t size)
{
    memcpy(out, bytes, size);
    return out + size;
}

static ALWAYS_INLINE uint8_t *put_bool(uint8_t *out, bool value)
{
    return value ? put_literal(out, "true") : put_literal(out, "false");
}

static ALWAYS_INLINE uint8_t *put_int(uint8_t *out, int64_t value)
{
    *out = '-';
    return put_uint(out + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

static uint8_t *put_unbounded(uint8_t *out, double value)
{
    if (isnan(value))
        return put_literal(out, "\"NaN\"");
    return value > 0 ? put_literal(out, "\"Infinity\"") : put_literal(out, "\"-Infinity\"");
}

static ALWAYS_INLINE uint8_t *put_double(uint8_t *out, double value)
{
    return isfinite(value) ? tai_number_put_double(out, value) : put_unbounded(out, value);
}

static ALWAYS_INLINE uint8_t *put_float(uint8_t *out, float value)
{
    return isfinite(value) ? tai_number_put_float(out, value) : put_unbounded(out, value);
}

static uint8_t *put_time(uint8_t *out, ta_time time)
{
    return put_literal(tai_time_put(put_literal(out, "\""), time), "\"");
}

static uint8_t *put_escape(uint8_t *out, uint8_t c)
{
    static const char plain[] = "\"\\\b\f\n\r\t";
    const char *known = memchr(plain, c, sizeof plain - 1);
    if (known) {
        out[0] = '\\';
        out[1] = (uint8_t) "\"\\bfnrt"[known - plain];
        return out + 2;
    }
    out = put_literal(out, "\\u00");
    out[0] = (uint8_t)('0' + c / 16);
    out[1] = (uint8_t) "0123456789abcdef"[c % 16];
    return out + 2;
}

static uint8_t *put_string(struct encoder *encoder, uint8_t *out, const char *text, size_t size)
{
    out = encoder_room(encoder, out, size);
    if (!out || !tai_encoder_check_text(encoder, out, text, size))
        return NULL;
    *out++ = '"';
    for (size_t i = 0; i < size; i++) {
        uint8_t c = (uint8_t)text[i];
        if (c >= 0x20 && c != '"' && c != '\\') {
            *out++ = c;
            continue;
        }
        out = encoder_room(encoder, put_escape(out, c), size - i);
        if (!out)
            return NULL;
    }
    return put_literal(out, "\"");
}

static uint8_t *put_name(struct encoder *encoder, uint8_t *out, const ta_field *field)
{
    out = put_string(encoder, out, field->name, field->name_size);
    return out ? encoder_room(encoder, put_literal(out, ":"), 0) : NULL;
}

static uint8_t *put_bytes(struct encoder *encoder, uint8_t *out, const void *bytes, size_t size)
{
    out = encoder_room(encoder, out, base64_size(size));
    return out ? put_literal(tai_base64_put(put_literal(out, "\""), bytes, size), "\"") : NULL;
}

static uint8_t *put_ext(struct encoder *encoder, uint8_t *out, const ta_value *value)
{
    out = put_int(put_literal(out, "{\"ext\":"), value->ext_type);
    out = put_bytes(encoder, put_literal(out, ",\"data\":"), value->as.bytes, value->count);
    return out ? put_literal(out, "}") : NULL;
}

/* A key that is not a string is put in quotes. */
static uint8_t *end_key(struct encoder *encoder, uint8_t *out, size_t start)
{
    uint8_t *key = encoder->sink->start + start;
    if (likely(*key == '"'))
        return put_literal(out, ":");
    if (*key == '[' || *key == '{')
        return tai_encoder_refuse(encoder, TA_ETYPE,
                                  "JSON cannot have a list, a map or an extension as a key");
    memmove(key + 1, key, (size_t)(out - key));
    *key = '"';
    return put_literal(out + 1, "\":");
}

#include "codec/encode_walk.h"

uint8_t *tai_json_encode(struct encoder *encoder, uint8_t *out, const ta_type *type,
                         const void *value)
{
    return encode(encoder, out, type, value);
}
