/*
 * Reads any JSON number. number.h has the fast paths for common ones.
 */
#include "codec/common/number.h"

#include <math.h>
#include <stdlib.h>

/* No decimal needs more digits than this to pick its nearest double. */
enum { DECIDING_DIGITS = 780 };

const uint64_t tai_number_small_powers[] = {1,      10,      100,      1000,     10000,
                                            100000, 1000000, 10000000, 100000000};

const double tai_number_exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                          1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool is_digit(unsigned c)
{
    return c - '0' < 10;
}

static const uint8_t *skip_digits(const uint8_t *in, const uint8_t *end)
{
    while (in < end && is_digit(*in))
        in++;
    return in;
}

/* Converts the digits from `in` to `end`, times 10^exponent. They may include a point. */
static double nearest(const uint8_t *in, const uint8_t *end, int64_t exponent)
{
    char text[DECIDING_DIGITS + 32];
    text[0] = '0';
    size_t count = 1;
    bool inexact = false;
    for (; in < end; in++) {
        if (*in == '.' || (*in == '0' && count == 1))
            continue;
        if (count < DECIDING_DIGITS) {
            text[count++] = (char)*in;
        } else {
            inexact |= *in != '0';
            exponent++;
        }
    }
    uint64_t digits = 0;
    for (size_t i = 1; count <= 20 && i < count; i++)
        digits = digits * 10 + (uint64_t)(text[i] - '0');
    double real;
    if (count <= 20 && exponent >= MIN_POWER && exponent <= MAX_POWER &&
        number_scale(digits, (int)exponent, &real))
        return real;

    /* The C library gets no decimal point, so its locale cannot affect the result. */
    snprintf(text + count, 32, "%de%lld", inexact, (long long)exponent - 1);
    return strtod(text, NULL);
}

static bool get_integer(const uint8_t *in, const uint8_t *end, bool negative, ta_value *number)
{
    uint64_t size = 0;
    for (; in < end; in++)
        if (__builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *in - '0', &size))
            return false;
    *number = negative ? ta_int((int64_t)(0 - size)) : ta_uint(size);
    return !negative || (size > 0 && size - 1 <= INT64_MAX);
}

const uint8_t *tai_number_get(const uint8_t *in, const uint8_t *end, ta_value *number)
{
    bool negative = in < end && *in == '-';
    const uint8_t *first = in + negative;
    const uint8_t *point = skip_digits(first, end);
    if (point == first || (*first == '0' && point > first + 1))
        return NULL;
    const uint8_t *last = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
    if (last == point + 1)
        return NULL;

    int64_t exponent = 0;
    in = last;
    if (in < end && (*in | 0x20) == 'e') {
        in++;
        bool falls = in < end && *in == '-';
        in += in < end && (*in == '-' || *in == '+');
        if (in == end || !is_digit(*in))
            return NULL;
        for (; in < end && is_digit(*in); in++)
            if (exponent < INT64_MAX / 100)
                exponent = exponent * 10 + (*in - '0');
        exponent = falls ? -exponent : exponent;
    }
    if (in == point && get_integer(first, point, negative, number))
        return in;
    double size = nearest(first, last, exponent - (last > point ? last - point - 1 : 0));
    *number = ta_float(negative ? -size : size);
    return isinf(size) ? NULL : in;
}
