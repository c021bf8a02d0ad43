/*
 * Validates and writes UTF-8.
 *
 * Validation uses AVX2 or NEON if the processor has it, and portable code otherwise. Both reject
 * overlong forms, surrogates and code points above U+10FFFF.
 */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/compiler.h"

/* Returns the size of the character at `bytes`, or 0 if it is invalid or truncated. */
size_t tai_utf8_character(const uint8_t *bytes, size_t size);

/* Writes a code point, in at most 4 bytes, and returns the end. */
uint8_t *tai_utf8_put(uint8_t *out, uint32_t code_point);

/* How many leading bytes are valid UTF-8. */
SHARED size_t tai_utf8_valid_prefix(const void *bytes, size_t size);

/* Copies all the bytes. Returns true if they are valid UTF-8 without U+0000. */
bool tai_utf8_copy(void *to, const void *from, size_t size);

enum { UTF8_BLOCK = 32 };

/* The implementations. */

size_t tai_utf8_valid_prefix_portable(const uint8_t *in, size_t size);
bool tai_utf8_copy_portable(uint8_t *out, const uint8_t *in, size_t size);
bool tai_utf8_check_portable(const uint8_t *in, size_t size);

#if defined(MAY_USE_AVX2)
#define UTF8_HAS_VECTORS __builtin_cpu_supports("avx2")
#elif defined(__aarch64__)
#define UTF8_HAS_VECTORS true
#endif

#ifdef UTF8_HAS_VECTORS
/* The first two need UTF8_BLOCK bytes or more. */
size_t tai_utf8_valid_prefix_vector(const uint8_t *in, size_t size);
bool tai_utf8_copy_vector(uint8_t *out, const uint8_t *in, size_t size);
bool tai_utf8_check_short_vector(const uint8_t *in, size_t size);
#endif

/* Checks fewer than UTF8_BLOCK bytes for UTF-8 without U+0000. It may load a whole block. */
static ALWAYS_INLINE bool utf8_check_short(const uint8_t *in, size_t size)
{
#ifdef UTF8_HAS_VECTORS
    if (likely(UTF8_HAS_VECTORS))
        return tai_utf8_check_short_vector(in, size);
#endif
    return tai_utf8_check_portable(in, size);
}

#endif
