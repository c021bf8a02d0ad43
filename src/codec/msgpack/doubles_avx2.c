/*
 * The AVX2 loops for lists of doubles.
 */
#include "codec/msgpack/doubles.h"

#include "codec/msgpack/format.h"

#ifdef MAY_USE_AVX2

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static ALWAYS_INLINE __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

/* Returns a vector with `byte` at a group's four tag positions, and zeros elsewhere. */
AVX2 static ALWAYS_INLINE __m256i at_tags(int64_t byte)
{
    return _mm256_setr_epi64x(byte, byte << 8, byte << 16, byte << 24);
}

AVX2 static ALWAYS_INLINE __m256i swap_bytes(__m256i words)
{
    const int64_t first = 0x0001020304050607;
    const int64_t second = 0x08090a0b0c0d0e0f;
    return _mm256_shuffle_epi8(words, _mm256_setr_epi64x(first, second, first, second));
}

AVX2 static size_t get_doubles(char *items, const uint8_t *in, size_t groups)
{
    size_t left = groups;
    for (; left > 0; left--, in += DOUBLES_ENCODED, items += DOUBLES_DECODED) {
        if (!_mm256_testz_si256(load(in) ^ at_tags(MP_FLOAT64), at_tags(0xff)))
            break;

        /* The n-th double follows n tags, so a load at offset n puts it in its lane. */
        __m256i words = _mm256_blend_epi32(load(in + 1), load(in + 2), 0x0c);
        words = _mm256_blend_epi32(words, load(in + 3), 0x30);
        words = _mm256_blend_epi32(words, load(in + 4), 0xc0);
        _mm256_storeu_si256((void *)items, swap_bytes(words));
    }
    return groups - left;
}

AVX2 static size_t put_doubles(uint8_t *out, const char *items, size_t groups)
{
    size_t left = groups;
    for (; left > 0; left--, out += DOUBLES_ENCODED, items += DOUBLES_DECODED) {
        __m256i words = load(items);
        __m256i fit = _mm256_cmpeq_epi64(words & _mm256_set1_epi64x(MP_BITS_BEYOND_FLOAT),
                                         _mm256_setzero_si256());
        if (!_mm256_testz_si256(fit, fit))
            break;
        words = swap_bytes(words);
        _mm256_storeu_si256((void *)out, at_tags(MP_FLOAT64));
        store_le64(out + 1, (uint64_t)words[0]);
        store_le64(out + 10, (uint64_t)words[1]);
        store_le64(out + 19, (uint64_t)words[2]);
        store_le64(out + 28, (uint64_t)words[3]);
    }
    return groups - left;
}

size_t tai_msgpack_get_doubles(char *items, const uint8_t *in, size_t groups)
{
    return __builtin_cpu_supports("avx2") ? get_doubles(items, in, groups) : 0;
}

size_t tai_msgpack_put_doubles(uint8_t *out, const char *items, size_t groups)
{
    return __builtin_cpu_supports("avx2") ? put_doubles(out, items, groups) : 0;
}

#endif
