/*
 * Portable UTF-8 validation, and the choice between it and the version with vectors.
 */
#include "base/utf8.h"

#include "base/text.h"

size_t tai_utf8_character(const uint8_t *bytes, size_t size)
{
    uint8_t lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;

    size_t length = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    if (length > size)
        return 0;

    /* The second byte's range rules out overlong forms, surrogates and more than U+10FFFF. */
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

size_t tai_utf8_valid_prefix_portable(const uint8_t *in, size_t size)
{
    size_t at = 0;
    while (at < size) {
        if (size - at >= 8 && !(load_le64(in + at) & EACH_BYTE(0x80))) {
            at += 8;
            continue;
        }
        size_t length = in[at] < 0x80 ? 1 : tai_utf8_character(in + at, size - at);
        if (length == 0)
            break;
        at += length;
    }
    return at;
}

uint8_t *tai_utf8_put(uint8_t *out, uint32_t code_point)
{
    if (code_point < 0x80) {
        *out++ = (uint8_t)code_point;
        return out;
    }
    unsigned trailing = 1 + (unsigned)(code_point >= 0x800) + (unsigned)(code_point >= 0x10000);
    *out++ = (uint8_t)(0xff80U >> trailing | code_point >> (6 * trailing));
    while (trailing-- > 0)
        *out++ = (uint8_t)(0x80 | (code_point >> (6 * trailing) & 0x3f));
    return out;
}

bool tai_utf8_check_portable(const uint8_t *in, size_t size)
{
    return tai_utf8_valid_prefix_portable(in, size) == size && !memchr(in, 0, size);
}

static inline lanes copy_lanes(uint8_t *out, const uint8_t *in)
{
    lanes block = lanes_load(in);
    memcpy(out, &block, sizeof block);
    return block > 0;
}

static bool copy_long_is_plain(uint8_t *out, const uint8_t *in, size_t size)
{
    lanes plain = copy_lanes(out + size - 32, in + size - 32);
    plain &= copy_lanes(out + size - 16, in + size - 16);
    for (size_t i = 0; i + 32 < size; i += 32)
        plain &= copy_lanes(out + i, in + i) & copy_lanes(out + i + 16, in + i + 16);
    return lanes_all(plain);
}

NOINLINE bool tai_utf8_copy_portable(uint8_t *out, const uint8_t *in, size_t size)
{
    bool is_plain = size < 32 ? text_copy_words(out, in, size, word_unusual)
                              : copy_long_is_plain(out, in, size);
    return is_plain || tai_utf8_check_portable(in, size);
}

size_t tai_utf8_valid_prefix(const void *bytes, size_t size)
{
#ifdef UTF8_HAS_VECTORS
    if (size >= UTF8_BLOCK && UTF8_HAS_VECTORS)
        return tai_utf8_valid_prefix_vector(bytes, size);
#endif
    return tai_utf8_valid_prefix_portable(bytes, size);
}

bool tai_utf8_copy(void *to, const void *from, size_t size)
{
#ifdef UTF8_HAS_VECTORS
    if (likely(size >= UTF8_BLOCK && UTF8_HAS_VECTORS))
        return tai_utf8_copy_vector(to, from, size);
#endif
    return tai_utf8_copy_portable(to, from, size);
}
