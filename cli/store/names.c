/*
 * Escapes names, so that each takes one line and none can control a terminal.
 */
#include "names.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the size of the UTF-8 character, or 0 if it is invalid or must be escaped. */
static size_t plain_size(const unsigned char *in)
{
    static const unsigned long least[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*in < 0x80)
        return *in >= ' ' && *in != 0x7f && *in != '\\';
    if (*in < 0xc2 || *in > 0xf4)
        return 0;
    size_t size = 2U + (*in >= 0xe0) + (*in >= 0xf0);
    unsigned long point = *in & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (in[i] & 0x3fU);
    }
    bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < least[size] || point > 0x10ffff || is_surrogate || reorders ? 0 : size;
}

char *escape_name(const char *name)
{
    char *escaped = calloc(strlen(name) + 1, strlen("\\xNN"));
    char *out = escaped;
    for (const unsigned char *in = (const unsigned char *)name; escaped && *in;) {
        size_t size = plain_size(in);
        if (size == 0)
            out += snprintf(out, sizeof "\\xNN", "\\x%02x", *in++);
        while (size-- > 0)
            *out++ = (char)*in++;
    }
    return escaped;
}

char *unescape_name(char *word)
{
    if (!word)
        return NULL;
    char *out = word;
    for (const char *in = word; *in;) {
        bool is_escape = in[0] == '\\' && in[1] == 'x' && isxdigit((unsigned char)in[2]) &&
                         isxdigit((unsigned char)in[3]) && strncmp(in + 2, "00", 2) != 0;
        if (is_escape)
            *out++ = (char)strtol((char[]){in[2], in[3], '\0'}, NULL, 16);
        else
            *out++ = *in;
        in += is_escape ? strlen("\\xNN") : 1;
    }
    *out = '\0';
    return word;
}
