/*
 * Long lists of doubles, four at a time with AVX2. Where that is missing these do nothing, and the
 * caller's own loop does all the work.
 *
 * Each takes a number of groups of four, and gives how many it did. It stops before a group in
 * which some double is not, or may not have to be, a float 64.
 */
#ifndef CODEC_MSGPACK_DOUBLES_H
#define CODEC_MSGPACK_DOUBLES_H

#include "base/compiler.h"

/* The bytes of a group, encoded and in memory. */
enum { DOUBLES_ENCODED = 4 * 9, DOUBLES_DECODED = 4 * 8 };

/* Up to so many bytes of doubles are not worth the call. */
enum { DOUBLES_BATCH = 16 * 8 };

size_t tai_msgpack_get_doubles(char *items, const uint8_t *in, size_t groups);
size_t tai_msgpack_put_doubles(uint8_t *out, const char *items, size_t groups);

#endif
