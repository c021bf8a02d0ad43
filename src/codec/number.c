#include "codec/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tellask/value.h>

/* No decimal needs more digits than this to pick its nearest double. */
enum { DECIDING_DIGITS = 780 };

uint8_t *tai_number_put_uint(uint8_t *out, uint64_t number)
{
    uint8_t digits[20];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = (uint8_t)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    memcpy(out, digits + sizeof digits - count, count);
    return out + count;
}

static bool is_digit(unsigned c)
{
    return c - '0' < 10;
}

/* The C library is handed digits and an exponent alone, so that its locale has no say. */
static uint8_t *put_shortest(uint8_t *out, double number, bool is_float)
{
    if (signbit(number))
        *out++ = '-';
    number = fabs(number);

    char text[48];
    uint64_t digits = 0;
    long exponent = 0;
    for (int decimals = 0; decimals < 17; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, number);
        const char *at = text;
        for (digits = 0; *at != 'e'; at++)
            if (is_digit((uint8_t)*at))
                digits = digits * 10 + (uint64_t)(*at - '0');
        exponent = strtol(at + 1, NULL, 10) - decimals;
        snprintf(text, sizeof text, "%llue%ld", (unsigned long long)digits, exponent);
        if (is_float ? strtof(text, NULL) == (float)number : strtod(text, NULL) == number)
            break;
    }

    long count = (long)(tai_number_put_uint((uint8_t *)text, digits) - (uint8_t *)text);
    long point = count + exponent;
    bool scientific = point > 21 || point < -5;
    long whole = scientific ? 1 : point;
    for (long i = whole > 0 ? 0 : whole - 1; i < count || (!scientific && i <= whole); i++) {
        if (i == whole)
            *out++ = '.';
        *out++ = i >= 0 && i < count ? (uint8_t)text[i] : '0';
    }
    return scientific ? out + snprintf((char *)out, 8, "e%d", (int)(point - 1) % 1000) : out;
}

uint8_t *tai_number_put_double(uint8_t *out, double number)
{
    return put_shortest(out, number, false);
}

uint8_t *tai_number_put_float(uint8_t *out, float number)
{
    return put_shortest(out, number, true);
}

static const uint8_t *skip_digits(const uint8_t *in, const uint8_t *end)
{
    while (in < end && is_digit(*in))
        in++;
    return in;
}

/* The digits from `in` to `end`, which may have a point among them, times 10^exponent. */
static double nearest(const uint8_t *in, const uint8_t *end, int64_t exponent)
{
    char text[DECIDING_DIGITS + 32] = "0";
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
    return in;
}
