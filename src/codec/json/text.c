/*
 * Escaping and unescaping JSON strings.
 */
#include "codec/json/text.h"

const uint8_t *tai_json_string_end(const uint8_t *in, const uint8_t *end)
{
    for (;;) {
        in += json_unescaped_run(in, (size_t)(end - in));
        if (in == end || *in == '"')
            return in;
        in += *in == '\\' && end - in > 1 ? 2 : 1;
    }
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

struct escape tai_json_get_escape(const uint8_t *in, const uint8_t *end, uint8_t *out)
{
    static const uint8_t meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                          ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (*in != '\\')
        return (struct escape){.problem = "expected an escape for the control character"};
    if ((*out = meanings[in[1]]))
        return (struct escape){NULL, 2, 1};
    int32_t unit = get_unit(in, end);
    if (unit < 0)
        return (struct escape){.problem = "expected a valid escape"};
    uint32_t read = JSON_ESCAPE_BYTES;
    if (unit >= 0xd800 && unit <= 0xdfff) {
        int32_t low = get_unit(in + read, end);
        if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
            return (struct escape){.problem = "expected both halves of a surrogate pair"};
        unit = 0x10000 + (unit - 0xd800) * 0x400 + low - 0xdc00;
        read += JSON_ESCAPE_BYTES;
    }
    return (struct escape){NULL, read, (uint32_t)(tai_utf8_put(out, (uint32_t)unit) - out)};
}

struct unescaped tai_json_unescape(uint8_t *out, const uint8_t *in, const uint8_t *end)
{
    size_t valid = tai_utf8_valid_prefix(in, (size_t)(end - in));
    if (in + valid < end)
        return (struct unescaped){0, "expected UTF-8", in + valid};
    for (size_t size = 0;;) {
        size_t run = json_unescaped_run(in, (size_t)(end - in));
        if (out)
            memcpy(out + size, in, run);
        size += run;
        in += run;
        if (in == end)
            return (struct unescaped){size, NULL, in};
        uint8_t unwanted[4];
        struct escape escape = tai_json_get_escape(in, end, out ? out + size : unwanted);
        if (escape.problem)
            return (struct unescaped){size, escape.problem, in};
        in += escape.read;
        size += escape.written;
    }
}

uint8_t *tai_json_put_escape(uint8_t *out, uint8_t c)
{
    static const char plain[] = "\"\\\b\f\n\r\t";
    const char *known = memchr(plain, c, sizeof plain - 1);
    if (known) {
        out[0] = '\\';
        out[1] = (uint8_t)"\"\\bfnrt"[known - plain];
        return out + 2;
    }
    out = json_put_literal(out, "\\u00");
    out[0] = (uint8_t)('0' + c / 16);
    out[1] = (uint8_t)"0123456789abcdef"[c % 16];
    return out + 2;
}

uint8_t *tai_json_put_text(uint8_t *out, size_t room, const char *text)
{
    const uint8_t *last = out + room - 1;
    const uint8_t *in = (const uint8_t *)text;
    const uint8_t *end = in + strnlen(text, room + 4);
    *out++ = '"';
    if (end - in <= last - out && json_copy_is_plain(out, in, (size_t)(end - in)))
        return json_put_literal(out + (end - in), "\"");
    while (in < end) {
        uint8_t piece[JSON_ESCAPE_BYTES] = {'?'};
        size_t taken = tai_utf8_character(in, (size_t)(end - in));
        size_t size = size_max(taken, 1);
        memcpy(piece, in, taken);
        if (json_unescaped_run(in, 1) == 0)
            size = (size_t)(tai_json_put_escape(piece, *in) - piece);
        if (size > (size_t)(last - out))
            break;
        out = json_put_raw(out, piece, size);
        in += size_max(taken, 1);
    }
    return json_put_literal(out, "\"");
}
