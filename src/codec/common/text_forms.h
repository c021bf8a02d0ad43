/*
 * The text forms of values that JSON has no type for: base64 for bytes, and RFC 3339 for
 * timestamps.
 */
#ifndef CODEC_COMMON_TEXT_FORMS_H
#define CODEC_COMMON_TEXT_FORMS_H

#include "base/compiler.h"

#include <tellask/types.h>

static inline size_t base64_size(size_t size)
{
    return size_multiply(size / 3 + (size % 3 != 0), 4);
}

/* Writes base64_size(size) bytes, padded, and returns the end. */
uint8_t *tai_base64_put(uint8_t *out, const uint8_t *bytes, size_t size);

/* Decodes either alphabet, padded or not, into at most `size` bytes. Returns NULL if malformed. */
uint8_t *tai_base64_get(uint8_t *out, const uint8_t *text, size_t size);

/* Writes at most 48 bytes, in UTC. A year outside 0000 to 9999 has a sign, as in ISO 8601. */
uint8_t *tai_time_put(uint8_t *out, ta_time time);
bool tai_time_get(const uint8_t *text, size_t size, ta_time *time);

#endif
