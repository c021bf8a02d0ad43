/*
 * Escaping untrusted text, and parsing sizes.
 *
 * - Nothing here allocates, because the heap uses this file.
 */
#include "base/text.h"

#include <stdio.h>

static bool is_control(const uint8_t *character)
{
    return character[0] < 0x20 || character[0] == 0x7f ||
           (character[0] == 0xc2 && character[1] < 0xa0);
}

size_t tai_text_escape(char *out, size_t capacity, const void *bytes, size_t size, bool quoted)
{
    const uint8_t *in = bytes;
    size_t at = 0;
    size_t used = 0;
    while (at < size && capacity - used > 4) {
        size_t length = tai_utf8_character(in + at, size - at);
        if (length == 0 || is_control(in + at)) {
            used += (size_t)snprintf(out + used, 5, "\\x%02x", in[at++]);
            continue;
        }
        if (quoted && (in[at] == '"' || in[at] == '\\'))
            out[used++] = '\\';
        memcpy(out + used, in + at, length);
        used += length;
        at += length;
    }
    out[used] = '\0';
    return at;
}

void tai_text_repair(char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t length = (int8_t)text[at] > 0 ? 1
                        : text[at] ? tai_utf8_character((const uint8_t *)text + at, size - at)
                                   : 0;
        if (length == 0)
            text[at] = '?';
        at += size_max(length, 1);
    }
}

int64_t tai_text_size(const char *text, size_t size)
{
    int64_t number = 0;
    size_t at = 0;
    for (; at < size && text[at] >= '0' && text[at] <= '9' && number <= LARGEST_SIZE; at++)
        number = number * 10 + (text[at] - '0');
    const char *unit = at > 0 && at < size ? memchr("kmg", text[at] | 0x20, 3) : NULL;
    int shift = 0;
    if (unit) {
        shift = *unit == 'k' ? 10 : *unit == 'm' ? 20 : 30;
        at++;
    }
    bool ends = at == size || text_is(text + at, size - at, "B") ||
                (unit && text_is(text + at, size - at, "iB"));
    return at > 0 && ends && number <= LARGEST_SIZE >> shift ? number << shift : -1;
}
