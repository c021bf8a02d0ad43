/*
 * Validates UTF-8 with AVX2, 32 bytes at a time.
 *
 * The method is that of Keiser and Lemire, "Validating UTF-8 In Less Than One Instruction Per
 * Byte". Nearly every error shows in the first 12 bits of two adjacent bytes. Each of those three
 * nibbles looks up the errors that it is consistent with. An error that all three select is real.
 */
#include "base/utf8.h"

#ifdef UTF8_HAS_AVX2

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

enum {
    CUT_OFF = 1 << 0,    /* a lead, and then no continuation */
    NO_LEAD = 1 << 1,    /* ASCII, and then a continuation */
    OVERLONG_2 = 1 << 2, /* C0 or C1 */
    OVERLONG_3 = 1 << 3, /* E0, and then 80 to 9F */
    SURROGATE = 1 << 4,  /* ED, and then A0 to BF */
    BAD_4_LOW = 1 << 5,  /* F0 or F5 to FF, and then 80 to 8F */
    BAD_4_HIGH = 1 << 6, /* F4 to FF, and then 90 to BF */
    CONTINUES = 1 << 7,  /* two continuations: valid only in a long sequence */

    ANY_LOW = CUT_OFF | NO_LEAD | CONTINUES,
    TRAILING = NO_LEAD | OVERLONG_2 | CONTINUES,
    BAD_4 = BAD_4_LOW | BAD_4_HIGH,
};

#define TWICE(...) __VA_ARGS__, __VA_ARGS__
#define FOUR(...) TWICE(TWICE(__VA_ARGS__))
#define ALL(byte) FOUR(FOUR(TWICE(byte)))

static const struct constants {
    _Alignas(UTF8_BLOCK) uint8_t first_high[UTF8_BLOCK];
    uint8_t first_low[UTF8_BLOCK];
    uint8_t second_high[UTF8_BLOCK];
    uint8_t nibble[UTF8_BLOCK];
    uint8_t below_3[UTF8_BLOCK]; /* subtracting leaves the top bit set for such a lead */
    uint8_t below_4[UTF8_BLOCK];
    uint8_t top_bit[UTF8_BLOCK];
    uint8_t edge[2 * UTF8_BLOCK];
} constants = {
    {TWICE(TWICE(FOUR(NO_LEAD)), FOUR(CONTINUES), CUT_OFF | OVERLONG_2, CUT_OFF,
           CUT_OFF | OVERLONG_3 | SURROGATE, CUT_OFF | BAD_4)},
    {TWICE(ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_4_LOW, ANY_LOW | OVERLONG_2, TWICE(ANY_LOW),
           ANY_LOW | BAD_4_HIGH, TWICE(FOUR(ANY_LOW | BAD_4)), ANY_LOW | BAD_4 | SURROGATE,
           TWICE(ANY_LOW | BAD_4))},
    {TWICE(TWICE(FOUR(CUT_OFF)), TRAILING | OVERLONG_3 | BAD_4_LOW,
           TRAILING | OVERLONG_3 | BAD_4_HIGH, TWICE(TRAILING | SURROGATE | BAD_4_HIGH),
           FOUR(CUT_OFF))},
    {ALL(0x0f)},
    {ALL(0xe0 - 0x80)},
    {ALL(0xf0 - 0x80)},
    {ALL(0x80)},
    {ALL(0xff)},
};

/* Hides the constants, or the compiler would spend three instructions on each, not one load. */
static ALWAYS_INLINE const struct constants *opaque_constants(void)
{
    const struct constants *address = &constants;
    __asm__("" : "+r"(address));
    return address;
}

AVX2 static ALWAYS_INLINE __m256i load(const uint8_t *from)
{
    return _mm256_loadu_si256((const __m256i_u *)from);
}

AVX2 static ALWAYS_INLINE uint32_t top_bits(__m256i block)
{
    return (uint32_t)_mm256_movemask_epi8(block);
}

AVX2 static ALWAYS_INLINE uint32_t zero_bits(__m256i block)
{
    return top_bits(_mm256_cmpeq_epi8(block, _mm256_setzero_si256()));
}

struct tables {
    __m256i first_high, first_low, second_high, nibble, below_3, below_4, top_bit;
};

AVX2 static ALWAYS_INLINE struct tables load_tables(void)
{
    const struct constants *from = opaque_constants();
    return (struct tables){load(from->first_high), load(from->first_low), load(from->second_high),
                           load(from->nibble),     load(from->below_3),   load(from->below_4),
                           load(from->top_bit)};
}

/* The result is nonzero in each lane with an error. `back_n` is the input shifted by n bytes. */
AVX2 static ALWAYS_INLINE __m256i faults(const struct tables *tables, __m256i block, __m256i back_1,
                                         __m256i back_2, __m256i back_3)
{
    __m256i nibble = tables->nibble;
    __m256i pairs = _mm256_shuffle_epi8(tables->first_high, _mm256_srli_epi16(back_1, 4) & nibble) &
                    _mm256_shuffle_epi8(tables->first_low, back_1 & nibble) &
                    _mm256_shuffle_epi8(tables->second_high, _mm256_srli_epi16(block, 4) & nibble);
    __m256i must_continue =
        _mm256_subs_epu8(back_2, tables->below_3) | _mm256_subs_epu8(back_3, tables->below_4);
    return pairs ^ (must_continue & tables->top_bit);
}

/* Like faults, but assumes that ASCII precedes the block. */
AVX2 static ALWAYS_INLINE __m256i faults_alone(const struct tables *tables, __m256i block)
{
    __m256i before = _mm256_permute2x128_si256(block, block, 0x08);
    return faults(tables, block, _mm256_alignr_epi8(block, before, 15),
                  _mm256_alignr_epi8(block, before, 14), _mm256_alignr_epi8(block, before, 13));
}

AVX2 static ALWAYS_INLINE bool is_zero(__m256i block)
{
    return _mm256_testz_si256(block, block);
}

/* Loads the block at `at`. With `copies`, it also stores the block. */
AVX2 static ALWAYS_INLINE __m256i take(uint8_t *out, const uint8_t *in, size_t at, bool copies)
{
    __m256i block = load(in + at);
    if (copies)
        _mm256_storeu_si256((__m256i_u *)(out + at), block);
    return block;
}

/* Copying also rejects U+0000. */
AVX2 static ALWAYS_INLINE __m256i refused(__m256i block, bool copies)
{
    return copies ? _mm256_cmpeq_epi8(block, _mm256_setzero_si256()) : _mm256_setzero_si256();
}

AVX2 static ALWAYS_INLINE bool is_plain(__m256i block, bool copies)
{
    return top_bits(block | refused(block, copies)) == 0;
}

/* Checks the block at `at`, which is 3 or more. */
AVX2 static ALWAYS_INLINE bool pass(const struct tables *tables, uint8_t *out, const uint8_t *in,
                                    size_t at, bool copies)
{
    __m256i back_1 = load(in + at - 1);
    __m256i back_2 = load(in + at - 2);
    __m256i back_3 = load(in + at - 3);
    __m256i block = take(out, in, at, copies);
    return is_zero(faults(tables, block, back_1, back_2, back_3) | refused(block, copies));
}

/* Checks a block near the start. Unless `at` is 0, its first three lanes were checked already. */
AVX2 static ALWAYS_INLINE bool pass_early(const struct tables *tables, uint8_t *out,
                                          const uint8_t *in, size_t at, bool copies)
{
    __m256i block = take(out, in, at, copies);
    return ~zero_bits(faults_alone(tables, block) | refused(block, copies)) >> (at > 0 ? 3 : 0) ==
           0;
}

/* Returns `size` for valid text. Otherwise it returns an offset with no error before it. */
AVX2 static ALWAYS_INLINE size_t scan(uint8_t *out, const uint8_t *in, size_t size, bool copies)
{
    const size_t last = size - UTF8_BLOCK;
    size_t at = 0;
    while (at < last && is_plain(take(out, in, at, copies), copies))
        at += UTF8_BLOCK;
    if (at >= last && is_plain(take(out, in, last, copies), copies))
        return size;

    const struct tables tables = load_tables();
    if (at == 0 && !pass_early(&tables, out, in, 0, copies))
        return 0;
    for (at = size_max(at, UTF8_BLOCK); at < last; at += UTF8_BLOCK)
        if (unlikely(!pass(&tables, out, in, at, copies)))
            return at;
    bool is_cut_off = in[size - 1] >= 0xc0 || in[size - 2] >= 0xe0 || in[size - 3] >= 0xf0;
    bool passes = last < 3 ? pass_early(&tables, out, in, last, copies)
                           : pass(&tables, out, in, last, copies);
    return passes && !is_cut_off ? size : last;
}

AVX2 size_t tai_utf8_valid_prefix_avx2(const uint8_t *in, size_t size)
{
    size_t at = scan(NULL, in, size, false);
    if (at == size)
        return size;

    /* Back up to the start of the previous character, and find the exact offset from there. */
    while (at > 0 && (in[--at] & 0xc0) == 0x80)
        continue;
    return at + tai_utf8_valid_prefix_portable(in + at, size - at);
}

AVX2 bool tai_utf8_copy_avx2(uint8_t *out, const uint8_t *in, size_t size)
{
    if (likely(scan(out, in, size, true) == size))
        return true;
    memcpy(out, in, size);
    return false;
}

/* Zeros after the text expose a truncated character. */
AVX2 bool tai_utf8_check_short_avx2(const uint8_t *in, size_t size)
{
    const struct tables tables = load_tables();
    __m256i inside = load(constants.edge + UTF8_BLOCK - size);
    __m256i block = load(in) & inside;
    __m256i zeros = _mm256_cmpeq_epi8(block, _mm256_setzero_si256()) & inside;
    return is_zero(faults_alone(&tables, block) | zeros);
}

#endif
