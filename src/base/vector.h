/*
 * The widest vector of bytes that can look up a table: AVX2 on x86-64, and NEON on arm64. Elsewhere
 * there is none, and this header is not included.
 *
 * A function that uses a vector is marked VECTOR, and on x86-64 may run only if AVX2 is present.
 */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include "base/compiler.h"

#ifdef __x86_64__

#include <immintrin.h>

#define VECTOR __attribute__((target("avx2")))

typedef __m256i vector;

/* Moves each lane up by `count`, and fills the first lanes with zeros. */
#define vector_shift(bytes, count) \
    _mm256_alignr_epi8(bytes, _mm256_permute2x128_si256(bytes, bytes, 0x08), 16 - (count))

/* `table` holds 16 bytes, repeated to fill the vector. Each index is below 16. */
#define vector_look_up(table, indexes) _mm256_shuffle_epi8(table, indexes)

/* `nibble` has 15 in each lane. */
#define vector_high_nibbles(bytes, nibble) (_mm256_srli_epi16(bytes, 4) & (nibble))

#define vector_subtract_or_zero(a, b) _mm256_subs_epu8(a, b)
#define vector_zero_lanes(bytes) _mm256_cmpeq_epi8(bytes, _mm256_setzero_si256())
#define vector_is_zero(bytes) _mm256_testz_si256(bytes, bytes)
#define vector_is_ascii(bytes) (_mm256_movemask_epi8(bytes) == 0)
#define vector_load(from) _mm256_loadu_si256((const __m256i_u *)(from))
#define vector_store(to, bytes) _mm256_storeu_si256((__m256i_u *)(to), bytes)

#else

#include <arm_neon.h>

#define VECTOR

typedef uint8x16_t vector;

#define vector_shift(bytes, count) vextq_u8(vdupq_n_u8(0), bytes, 16 - (count))
#define vector_look_up(table, indexes) vqtbl1q_u8(table, indexes)
#define vector_high_nibbles(bytes, nibble) vshrq_n_u8(bytes, 4)
#define vector_subtract_or_zero(a, b) vqsubq_u8(a, b)
#define vector_zero_lanes(bytes) vceqzq_u8(bytes)
#define vector_is_zero(bytes) (vmaxvq_u32(vreinterpretq_u32_u8(bytes)) == 0)
#define vector_is_ascii(bytes) (vmaxvq_u8(bytes) < 0x80)
#define vector_load(from) vld1q_u8(from)
#define vector_store(to, bytes) vst1q_u8(to, bytes)

#endif

#endif
