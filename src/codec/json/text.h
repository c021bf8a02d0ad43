/*
 * The contents of JSON strings: finding the bytes that need special handling, and escapes.
 */
#ifndef CODEC_JSON_TEXT_H
#define CODEC_JSON_TEXT_H

#include "base/text.h"

static ALWAYS_INLINE bool json_is_space(unsigned c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Flags the *unusual* bytes: quotes, backslashes, control characters and non-ASCII bytes. */
static ALWAYS_INLINE lanes json_lanes_unusual(lanes block)
{
    return ((block ^ 2) <= ' ') | (block == '\\');
}

/* The same test for a word. The result has the form of word_unusual's. */
static ALWAYS_INLINE uint64_t json_word_unusual(uint64_t word)
{
    return word | ((word ^ EACH_BYTE(2)) - EACH_BYTE(0x21)) |
           ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
}

/* Copies text. Returns true if no byte is unusual. */
static ALWAYS_INLINE bool json_copy_is_plain(uint8_t *out, const uint8_t *in, size_t size)
{
    if (size < sizeof(lanes))
        return text_copy_words(out, in, size, json_word_unusual);
    lanes block = lanes_load(in + size - sizeof block);
    memcpy(out + size - sizeof block, &block, sizeof block);
    lanes unusual = json_lanes_unusual(block);
    for (size_t i = 0; i + sizeof block < size; i += sizeof block) {
        block = lanes_load(in + i);
        memcpy(out + i, &block, sizeof block);
        unusual |= json_lanes_unusual(block);
    }
    return lanes_bits(unusual) == 0;
}

/* Counts the bytes before the first quote, backslash or control character. */
static inline size_t json_unescaped_run(const uint8_t *in, size_t size)
{
    size_t run = 0;
    for (; size - run >= sizeof(lanes); run += sizeof(lanes)) {
        lanes block = lanes_load(in + run);
        uint32_t stops = lanes_bits(json_lanes_unusual(block) & (block >= 0));
        if (stops)
            return run + (size_t)__builtin_ctz(stops);
    }
    while (run < size && in[run] >= ' ' && in[run] != '"' && in[run] != '\\')
        run++;
    return run;
}

/* The same count, for text that is followed by a block of readable bytes. */
static ALWAYS_INLINE size_t json_unescaped_run_padded(const uint8_t *in, size_t size)
{
    for (size_t run = 0; run < size; run += sizeof(lanes)) {
        lanes block = lanes_load(in + run);
        uint32_t stops = lanes_bits(json_lanes_unusual(block) & (block >= 0));
        if (stops)
            return size_min(run + (size_t)__builtin_ctz(stops), size);
    }
    return size;
}

/*
 * Counts the bytes of a C string before the first unusual one, which may be its NUL. Above 48, the
 * count is inexact. Like text_short_size, it loads aligned blocks that contain a byte of the text.
 */
__attribute__((no_sanitize("address", "thread"))) static inline size_t
json_plain_prefix(const char *text)
{
    typedef int8_t __attribute__((vector_size(16), may_alias)) block;
    size_t before = (uintptr_t)text % sizeof(block);
    const block *blocks = (const block *)(const void *)(text - before);
    uint32_t stops = lanes_bits(json_lanes_unusual(blocks[0])) >> before;
    if (stops)
        return (unsigned)__builtin_ctz(stops);
#pragma GCC unroll 3
    for (size_t i = 1; i < 4; i++)
        if ((stops = lanes_bits(json_lanes_unusual(blocks[i]))))
            return (unsigned)__builtin_ctz(stops) + i * sizeof(block) - before;
    return SIZE_MAX;
}

static ALWAYS_INLINE uint8_t *json_put_raw(uint8_t *out, const void *bytes, size_t size)
{
    memcpy(out, bytes, size);
    return out + size;
}

#define json_put_literal(out, text) json_put_raw(out, text, sizeof(text) - 1)

enum { JSON_ESCAPE_BYTES = 6 };

/* Writes the escape for a quote, a backslash or a control character. */
uint8_t *tai_json_put_escape(uint8_t *out, uint8_t c);

struct encoder;

/* Writes quoted text. Its unescaped size must fit. `make_room` is called after each escape. */
static ALWAYS_INLINE uint8_t *
json_put_escaped(uint8_t *out, const char *text, size_t size, struct encoder *encoder,
                 uint8_t *(*make_room)(struct encoder *encoder, uint8_t *out, size_t size))
{
    *out++ = '"';
    const uint8_t *in = (const uint8_t *)text;
    for (size_t left = size; left > 0; left--) {
        size_t run = json_unescaped_run(in, left);
        out = json_put_raw(out, in, run);
        in += run;
        if ((left -= run) == 0)
            break;
        if (!(out = make_room(encoder, tai_json_put_escape(out, *in++), left - 1)))
            return NULL;
    }
    return json_put_literal(out, "\"");
}

/* Quotes any C string, truncated to `room` bytes (at least 2). Invalid UTF-8 becomes '?'. */
uint8_t *tai_json_put_text(uint8_t *out, size_t room, const char *text);

/* Returns the room that tai_json_put_text needs for the whole text, but at most `max`. */
static inline size_t json_text_room(const char *text, size_t max)
{
    return size_min(strnlen(text, max) * JSON_ESCAPE_BYTES + 2, max);
}

/* The closing quote of the string that `in` is inside; `end` if there is none. */
const uint8_t *tai_json_string_end(const uint8_t *in, const uint8_t *end);

struct escape {
    const char *problem; /* NULL, or what was expected */
    uint32_t read;
    uint32_t written;
};

/*
 * Decodes the escape or control character at `in`, which a byte must follow. Writes up to 4 bytes.
 */
struct escape tai_json_get_escape(const uint8_t *in, const uint8_t *end, uint8_t *out);

struct unescaped {
    size_t size;
    const char *problem; /* NULL, or what was expected `at` that place */
    const uint8_t *at;
};

/*
 * Unescapes a string's contents. The output is never longer. If `out` is NULL, it only validates.
 */
struct unescaped tai_json_unescape(uint8_t *out, const uint8_t *in, const uint8_t *end);

#endif
