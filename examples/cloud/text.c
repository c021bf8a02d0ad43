#include "text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_TYPED_BYTES = 512 };

/* The decoder has checked that it is UTF-8. */
static size_t read_letter(const char *text, uint32_t *letter)
{
    uint8_t first = (uint8_t)text[0];
    size_t size = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    *letter = size == 1 ? first : first & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        *letter = *letter << 6 | ((uint8_t)text[i] & 0x3fU);
    return size;
}

static bool is_space(uint32_t letter)
{
    return letter == ' ' || letter == 0xa0 || letter == 0x3000 ||
           (letter >= 0x2000 && letter <= 0x200b);
}

/* Those that break a line or turn text around count too. */
static bool is_control(uint32_t letter)
{
    return letter < ' ' || (letter >= 0x7f && letter < 0xa0) || letter == 0xfeff ||
           (letter >= 0x2028 && letter <= 0x202e) || (letter >= 0x2060 && letter <= 0x206f);
}

int tidy_text(ta_ctx *cx, const char *what, ta_str typed, char *out, size_t most_letters)
{
    /* Spaces are not counted below, and a call that has to wait keeps what was typed. */
    if (strlen(typed) > MOST_TYPED_BYTES)
        return ta_raise(cx, "cloud.invalid", "a %s has at most %zu characters", what, most_letters);
    size_t letters = 0;
    bool owes_space = false;
    for (size_t size; *typed; typed += size) {
        uint32_t letter;
        size = read_letter(typed, &letter);
        if (is_control(letter))
            return ta_raise(cx, "cloud.invalid", "a %s cannot have control characters", what);
        if (is_space(letter)) {
            owes_space = letters > 0;
            continue;
        }
        letters += owes_space ? 2 : 1;
        if (letters > most_letters)
            return ta_raise(cx, "cloud.invalid", "a %s has at most %zu characters", what,
                            most_letters);
        if (owes_space)
            *out++ = ' ';
        owes_space = false;
        memcpy(out, typed, size);
        out += size;
    }
    *out = '\0';
    return letters > 0 ? TA_OK : ta_raise(cx, "cloud.invalid", "a %s cannot be empty", what);
}

ta_str fold_case(ta_str text, struct key_buffer *buffer)
{
    for (size_t i = 0; text[i] && i + 1 < sizeof buffer->bytes; i++)
        buffer->bytes[i] = (char)tolower((unsigned char)text[i]);
    return buffer->bytes;
}
