/*
 * Powers of ten in binary, for reading and writing doubles.
 */
#ifndef CODEC_COMMON_POWERS_H
#define CODEC_COMMON_POWERS_H

#include "base/compiler.h"

struct wide {
    uint64_t high;
    uint64_t low;
};

/* The powers from 10^0 to 10^LAST_EXACT_POWER are exact in 128 bits. */
enum { MIN_POWER = -342, MAX_POWER = 324, LAST_EXACT_POWER = 55 };

/* The leading 128 bits of each, rounded down. */
extern const struct wide tai_powers_of_ten[MAX_POWER - MIN_POWER + 1]
    __attribute__((visibility("hidden")));

/* floor(log2(10^power)) */
static ALWAYS_INLINE int power_in_bits(int power)
{
    return (power * 1741647) >> 19;
}

static ALWAYS_INLINE struct wide wide_product(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (struct wide){(uint64_t)(product >> 64), (uint64_t)product};
#else
    uint64_t lower = (a >> 32) * (uint32_t)b + ((a & UINT32_MAX) * (uint32_t)b >> 32);
    uint64_t upper = (b >> 32) * (uint32_t)a + (uint32_t)lower;
    return (struct wide){(a >> 32) * (b >> 32) + (lower >> 32) + (upper >> 32), a * b};
#endif
}

#endif
