/*
 * Converts numbers to and from decimal text, independently of the locale.
 *
 * - A writer needs NUMBER_ROOM bytes, and returns the end of its text.
 */
#ifndef CODEC_COMMON_NUMBER_H
#define CODEC_COMMON_NUMBER_H

#include "base/text.h"
#include "codec/common/powers.h"

#include <tellask/value.h>

enum { NUMBER_ROOM = 48 };

/* Writing. */

/*
 * Returns the eight digits of a number below 10^8, one in each byte. The first is the lowest byte.
 */
static ALWAYS_INLINE uint64_t number_spread(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static ALWAYS_INLINE uint8_t *number_put_short(uint8_t *out, uint32_t number)
{
    uint64_t digits = number_spread(number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    store_le64(out, (digits + EACH_BYTE('0')) >> 8 * zeros);
    return out + 8 - zeros;
}

uint8_t *tai_number_put_long(uint8_t *out, uint64_t number);

static ALWAYS_INLINE uint8_t *number_put_uint(uint8_t *out, uint64_t number)
{
    if (number < 10) {
        *out = (uint8_t)('0' + number);
        return out + 1;
    }
    return number < 100000000 ? number_put_short(out, (uint32_t)number)
                              : tai_number_put_long(out, number);
}

static ALWAYS_INLINE uint8_t *number_put_int(uint8_t *out, int64_t number)
{
    *out = '-';
    return number_put_uint(out + (number < 0),
                           number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

/* Writes the shortest text that reads back as this finite number. It has a point or an exponent. */
uint8_t *tai_number_put_double(uint8_t *out, double number);
uint8_t *tai_number_put_float(uint8_t *out, float number);

/*
 * A fast tai_number_put_double for a number below 10^7 with at most 8 decimals, such as a price. It
 * returns NULL for other numbers. No two decimals of 15 digits read as the same double, so one that
 * reads back correctly is the shortest.
 */
static ALWAYS_INLINE uint8_t *number_put_few_decimals(uint8_t *out, double number)
{
    double size = __builtin_fabs(number);
    if (!(size >= 1e-6 && size < 1e7))
        return NULL;
    int64_t scaled = (int64_t)(size * 1e8 + 0.5);
    if ((double)scaled / 1e8 != size)
        return NULL;
    *out = '-';
    out = number_put_uint(out + (number < 0), (uint64_t)scaled / 100000000);
    uint64_t decimals = number_spread((uint32_t)((uint64_t)scaled % 100000000));
    *out = '.';
    store_le64(out + 1, decimals + EACH_BYTE('0'));
    return out + 9 - (unsigned)__builtin_clzll(decimals | 1) / 8;
}

/* Reading. */

/*
 * Reads a JSON number. The result is an integer if it is written as one and fits 64 bits, and
 * otherwise the nearest double. Returns NULL for bad syntax. On overflow it returns NULL and sets
 * `*number` to an infinity.
 */
const uint8_t *tai_number_get(const uint8_t *in, const uint8_t *end, ta_value *number);

extern const uint64_t tai_number_small_powers[9] __attribute__((visibility("hidden")));
extern const double tai_number_exact_powers[23] __attribute__((visibility("hidden")));

/* Accumulates up to 24 digits into `*digits`, eight at a time. It loads 24 bytes. */
static ALWAYS_INLINE const uint8_t *number_take_digits(const uint8_t *in, uint64_t *digits)
{
    for (int round = 0; round < 3; round++) {
        uint64_t word = load_le64(in) ^ EACH_BYTE('0');
        uint64_t others = ((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
        unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
        word = word << 4 * (8 - count) << 4 * (8 - count);
        word = (word * 2561 >> 8) & 0x00ff00ff00ff00ff;
        word = (word * 6553601 >> 16) & 0x0000ffff0000ffff;
        *digits = *digits * tai_number_small_powers[count] + (word * 42949672960001 >> 32);
        if (others)
            return in + count;
        in += 8;
    }
    return in;
}

/*
 * Computes the double nearest to digits * 10^power, by the method of Eisel and Lemire. It returns
 * false if 128 bits are not enough to decide, or if the result is not a normal double.
 */
static ALWAYS_INLINE bool number_scale(uint64_t digits, int power, double *real)
{
    if (digits >> 53 == 0 && power >= -22 && power <= 22) {
        *real = power < 0 ? (double)(int64_t)digits / tai_number_exact_powers[-power]
                          : (double)(int64_t)digits * tai_number_exact_powers[power];
        return true;
    }
    if (unlikely(digits == 0 || power < MIN_POWER || power > MAX_POWER))
        return false;
    int shift = __builtin_clzll(digits);
    digits <<= shift;
    const struct wide *scale = &tai_powers_of_ten[power - MIN_POWER];
    struct wide product = wide_product(digits, scale->high);
    if (unlikely((product.high & 0x1ff) == 0x1ff)) {
        struct wide rest = wide_product(digits, scale->low);
        product.high += __builtin_add_overflow(product.low, rest.high, &product.low);
        if (product.low == UINT64_MAX)
            return false;
    }
    unsigned top = (unsigned)(product.high >> 63);
    uint64_t mantissa = product.high >> (top + 9);
    int exponent = power_in_bits(power) + 1086 + (int)top - shift;
    bool may_be_tie = product.low == 0 && (product.high & 0x1ff) == 0;
    if (unlikely(may_be_tie || exponent < 1 || exponent > 2045))
        return false;
    store_le64(real, ((uint64_t)(exponent - 1) << 52) + (mantissa + 1) / 2);
    return true;
}

/* Like number_take_digits, but faster for few digits. It loads 32 bytes. */
static ALWAYS_INLINE const uint8_t *number_take_few_digits(const uint8_t *in, uint64_t *digits)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        uint64_t digit = in[i] - (uint64_t)'0';
        if (digit > 9)
            return in + i;
        *digits = *digits * 10 + digit;
    }
    return number_take_digits(in + 8, digits);
}

enum { NUMBER_OVERREAD = 64 };

static ALWAYS_INLINE const uint8_t *number_get_by(const uint8_t *in, ta_value *number,
                                                  const uint8_t *(*take_digits)(const uint8_t *in,
                                                                                uint64_t *digits))
{
    bool negative = *in == '-';
    const uint8_t *first = in + negative;
    uint64_t digits = 0;
    const uint8_t *point = take_digits(first, &digits);
    size_t whole = (size_t)(point - first);
    if (unlikely(whole - 1 >= 18 || (*first == '0' && whole > 1)))
        return NULL;
    if (*point != '.') {
        *number = ta_int(negative ? -(int64_t)digits : (int64_t)digits);
        return unlikely((*point | 0x20) == 'e' || (negative && digits == 0)) ? NULL : point;
    }
    const uint8_t *last = take_digits(point + 1, &digits);
    double real;
    if (unlikely(last == point + 1 || last - first > 20 || (*last | 0x20) == 'e' ||
                 !number_scale(digits, (int)(point + 1 - last), &real)))
        return NULL;
    *number = ta_float(0);
    number->as.uinteger = load_le64(&real) | (uint64_t)negative << 63;
    return last;
}

/*
 * Fast readers for numbers without an exponent. They may load NUMBER_OVERREAD bytes, and return
 * NULL for any other text.
 */

static ALWAYS_INLINE const uint8_t *number_get_usual(const uint8_t *in, ta_value *number)
{
    return number_get_by(in, number, number_take_digits);
}

/* Use it where most numbers have few digits. */
static ALWAYS_INLINE const uint8_t *number_get_short(const uint8_t *in, ta_value *number)
{
    return number_get_by(in, number, number_take_few_digits);
}

/* An integer of at most 18 digits. */
static ALWAYS_INLINE const uint8_t *number_get_integer(const uint8_t *in, int64_t *number)
{
    bool negative = *in == '-';
    const uint8_t *first = in + negative;
    uint64_t digits = 0;
    const uint8_t *end = number_take_few_digits(first, &digits);
    if (unlikely((size_t)(end - first) - 1 >= 18 || (*first == '0' && end > in + 1) ||
                 *end == '.' || (*end | 0x20) == 'e'))
        return NULL;
    *number = negative ? -(int64_t)digits : (int64_t)digits;
    return end;
}

#endif
