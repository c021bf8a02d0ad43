#include "text.h"

#include <string.h>
#include <utf8proc.h>

enum { MOST_TYPED_BYTES = 512 };

static bool is_space(int32_t letter)
{
    return letter == ' ' || letter == 0xa0 || letter == 0x3000 ||
           (letter >= 0x2000 && letter <= 0x200b);
}

/* Those that break a line or turn text around count too. */
static bool is_control(int32_t letter)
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
        int32_t letter; /* -1 for bad UTF-8, which counts as a control character */
        size = (size_t)utf8proc_iterate((const uint8_t *)typed, -1, &letter);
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

/* This is utf8proc_NFKC_Casefold without its allocation, so a lookup cannot fail. */
ta_str fold_case(ta_str text, struct key_buffer *buffer)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the values are flags */
    utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    utf8proc_ssize_t count =
        utf8proc_decompose((const uint8_t *)text, 0, buffer->letters, MOST_KEY_LETTERS, options);
    if (count < 0 || count > MOST_KEY_LETTERS)
        return text;
    utf8proc_reencode(buffer->letters, count, options);
    return (ta_str)buffer->letters;
}
