/*
 * Hexadecimal text and constant-time comparison, for secrets.
 */
#include "base/secret.h"

void tai_hex_write(char *out, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        out[2 * i] = digits[((const uint8_t *)bytes)[i] >> 4];
        out[2 * i + 1] = digits[((const uint8_t *)bytes)[i] & 15];
    }
}

struct secret_text tai_secret_text(const struct secret *secret)
{
    struct secret_text text = {""};
    tai_hex_write(text.text, secret->bytes, sizeof secret->bytes);
    return text;
}

bool tai_hex_read(struct span text, void *bytes, size_t size)
{
    if (text.size != 2 * size)
        return false;
    const uint8_t *in = text.bytes;
    unsigned is_right = 1;
    for (size_t i = 0; i < size; i++) {
        unsigned byte = 0;
        for (size_t k = 2 * i; k < 2 * i + 2; k++) {
            unsigned is_letter = (unsigned)(in[k] - 'a') < 6;
            is_right &= is_letter | ((unsigned)(in[k] - '0') < 10);
            byte = byte << 4 | ((in[k] & 15U) + 9 * is_letter);
        }
        ((uint8_t *)bytes)[i] = (uint8_t)byte;
    }
    return is_right;
}

bool tai_secret_matches(struct span known, struct span given)
{
    const volatile uint8_t *ours = known.bytes;
    const volatile uint8_t *theirs = given.bytes;
    size_t difference = known.size ^ given.size;
    for (size_t i = 0, at = 0; i < given.size; i++) {
        difference |= (size_t)(ours[at] ^ theirs[i]);
        at += at + 1 < known.size;
    }
    return difference == 0;
}
