/*
 * Integers of 128 bits, in two's complement. A 32-bit compiler has none of its own.
 */
#ifndef AUDIT_WIDE_H
#define AUDIT_WIDE_H

#include <stdbool.h>
#include <stdint.h>

struct wide {
    uint64_t high;
    uint64_t low;
};

static inline bool wide_is_zero(struct wide number)
{
    return (number.high | number.low) == 0;
}

static inline struct wide wide_subtract(struct wide a, struct wide b)
{
    return (struct wide){a.high - b.high - (a.low < b.low), a.low - b.low};
}

/* The absolute value of a - b. */
static inline struct wide wide_distance(struct wide a, struct wide b)
{
    struct wide difference = wide_subtract(a, b);
    return difference.high >> 63 ? wide_subtract(b, a) : difference;
}

static inline struct wide wide_multiply(int64_t left, int64_t right)
{
    uint64_t a = (uint64_t)left;
    uint64_t b = (uint64_t)right;
    uint64_t lower = (a >> 32) * (uint32_t)b + ((a & UINT32_MAX) * (uint32_t)b >> 32);
    uint64_t upper = (b >> 32) * (uint32_t)a + (uint32_t)lower;
    uint64_t high = (a >> 32) * (b >> 32) + (lower >> 32) + (upper >> 32);
    return (struct wide){high - (left < 0 ? b : 0) - (right < 0 ? a : 0), a * b};
}

/* Neither number may be negative. This is Euclid's algorithm, with division by shifts. */
static inline struct wide wide_common_divisor(struct wide a, struct wide b)
{
    while (!wide_is_zero(b)) {
        struct wide multiple = b;
        unsigned shifts = 0;
        for (; wide_subtract(multiple, a).high >> 63 && !(multiple.high >> 62); shifts++)
            multiple = (struct wide){multiple.high << 1 | multiple.low >> 63, multiple.low << 1};
        do {
            struct wide rest = wide_subtract(a, multiple);
            a = rest.high >> 63 ? a : rest;
            multiple = (struct wide){multiple.high >> 1, multiple.low >> 1 | multiple.high << 63};
        } while (shifts-- > 0);
        struct wide remainder = a;
        a = b;
        b = remainder;
    }
    return a;
}

#endif
