/*
 * Numbers as decimal text, whatever the locale. A writer needs 32 bytes and returns the end.
 */
#ifndef CODEC_NUMBER_H
#define CODEC_NUMBER_H

#include "base/compiler.h"

#include <tellask/types.h>

uint8_t *tai_number_put_uint(uint8_t *out, uint64_t number);

/* The fewest digits that read back as this finite number, with a point or an exponent. */
uint8_t *tai_number_put_double(uint8_t *out, double number);
uint8_t *tai_number_put_float(uint8_t *out, float number);

/*
 * Reads a number in JSON's grammar: an integer if it is written as one and fits 64 bits, otherwise
 * the nearest double, which may be infinite. NULL if the grammar does not hold.
 */
const uint8_t *tai_number_get(const uint8_t *in, const uint8_t *end, ta_value *number);

#endif
