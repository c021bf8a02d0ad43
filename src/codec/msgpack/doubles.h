/*
 * Converts long lists of doubles, four at a time, with AVX2 or NEON. Without either, these
 * functions do nothing, and the caller's own loop does the work.
 *
 * Each takes a number of groups of four, and returns how many it converted. It stops before a group
 * in which some value is not a float 64, or might fit a shorter form.
 */
#ifndef CODEC_MSGPACK_DOUBLES_H
#define CODEC_MSGPACK_DOUBLES_H

#include "base/compiler.h"

/* The bytes of a group, encoded and in memory. */
enum { DOUBLES_ENCODED = 4 * 9, DOUBLES_DECODED = 4 * 8 };

/* A list of up to this many bytes is not worth the call. */
enum { DOUBLES_BATCH = 16 * 8 };

#if defined(MAY_USE_AVX2) || defined(__aarch64__)
size_t tai_msgpack_get_doubles(char *items, const uint8_t *in, size_t groups);
size_t tai_msgpack_put_doubles(uint8_t *out, const char *items, size_t groups);
#else
static inline size_t tai_msgpack_get_doubles(char *items, const uint8_t *in, size_t groups)
{
    (void)items, (void)in, (void)groups;
    return 0;
}

static inline size_t tai_msgpack_put_doubles(uint8_t *out, const char *items, size_t groups)
{
    (void)out, (void)items, (void)groups;
    return 0;
}
#endif

#endif
