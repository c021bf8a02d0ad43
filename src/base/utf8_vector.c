/*
 * Validates UTF-8 a vector at a time.
 *
 * The method is that of Keiser and Lemire, "Validating UTF-8 In Less Than One Instruction Per
 * Byte". Nearly every error shows in the first 12 bits of two adjacent bytes. Each of those three
 * nibbles looks up the errors that it is consistent with. An error that all three select is real.
 */
#include "base/utf8.h"

#ifdef UTF8_HAS_VECTORS

#include "base/vector.h"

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

struct tables {
    vector first_high, first_low, second_high, nibble, below_3, below_4, top_bit;
};

VECTOR static ALWAYS_INLINE struct tables load_tables(void)
{
    const struct constants *from = opaque_constants();
    return (struct tables){vector_load(from->first_high),  vector_load(from->first_low),
                           vector_load(from->second_high), vector_load(from->nibble),
                           vector_load(from->below_3),     vector_load(from->below_4),
                           vector_load(from->top_bit)};
}

/* The result is nonzero in each lane with an error. `back_n` is the input shifted by n bytes. */
VECTOR static ALWAYS_INLINE vector faults(const struct tables *tables, vector block, vector back_1,
                                          vector back_2, vector back_3)
{
    vector nibble = tables->nibble;
    vector pairs = vector_look_up(tables->first_high, vector_high_nibbles(back_1, nibble)) &
                   vector_look_up(tables->first_low, back_1 & nibble) &
                   vector_look_up(tables->second_high, vector_high_nibbles(block, nibble));
    vector must_continue = vector_subtract_or_zero(back_2, tables->below_3) |
                           vector_subtract_or_zero(back_3, tables->below_4);
    return pairs ^ (must_continue & tables->top_bit);
}

/* Like faults, but assumes that ASCII precedes the block. */
VECTOR static ALWAYS_INLINE vector faults_alone(const struct tables *tables, vector block)
{
    return faults(tables, block, vector_shift(block, 1), vector_shift(block, 2),
                  vector_shift(block, 3));
}

/* Loads the block at `at`. With `copies`, it also stores the block. */
VECTOR static ALWAYS_INLINE vector take(uint8_t *out, const uint8_t *in, size_t at, bool copies)
{
    vector block = vector_load(in + at);
    if (copies)
        vector_store(out + at, block);
    return block;
}

/* Copying also rejects U+0000. */
VECTOR static ALWAYS_INLINE vector refused(vector block, bool copies)
{
    return copies ? vector_zero_lanes(block) : (vector){0};
}

VECTOR static ALWAYS_INLINE bool is_plain(vector block, bool copies)
{
    return vector_is_ascii(block | refused(block, copies));
}

/* Checks the block at `at`, which is 3 or more. */
VECTOR static ALWAYS_INLINE bool pass(const struct tables *tables, uint8_t *out, const uint8_t *in,
                                      size_t at, bool copies)
{
    vector back_1 = vector_load(in + at - 1);
    vector back_2 = vector_load(in + at - 2);
    vector back_3 = vector_load(in + at - 3);
    vector block = take(out, in, at, copies);
    vector found = faults(tables, block, back_1, back_2, back_3) | refused(block, copies);
    return vector_is_zero(found);
}

/* Checks a block near the start. Unless `at` is 0, its first three lanes were checked already. */
VECTOR static ALWAYS_INLINE bool pass_early(const struct tables *tables, uint8_t *out,
                                            const uint8_t *in, size_t at, bool copies)
{
    vector block = take(out, in, at, copies);
    vector found = faults_alone(tables, block) | refused(block, copies);
    if (at > 0)
        found &= ~vector_load(constants.edge + UTF8_BLOCK - 3);
    return vector_is_zero(found);
}

/* Returns `size` for valid text. Otherwise it returns an offset with no error before it. */
VECTOR static ALWAYS_INLINE size_t scan(uint8_t *out, const uint8_t *in, size_t size, bool copies)
{
    const size_t last = size - sizeof(vector);
    size_t at = 0;
    while (at < last && is_plain(take(out, in, at, copies), copies))
        at += sizeof(vector);
    if (at >= last && is_plain(take(out, in, last, copies), copies))
        return size;

    const struct tables tables = load_tables();
    if (at == 0 && !pass_early(&tables, out, in, 0, copies))
        return 0;
    for (at = size_max(at, sizeof(vector)); at < last; at += sizeof(vector))
        if (unlikely(!pass(&tables, out, in, at, copies)))
            return at;
    bool is_cut_off = in[size - 1] >= 0xc0 || in[size - 2] >= 0xe0 || in[size - 3] >= 0xf0;
    bool passes = last < 3 ? pass_early(&tables, out, in, last, copies)
                           : pass(&tables, out, in, last, copies);
    return passes && !is_cut_off ? size : last;
}

VECTOR size_t tai_utf8_valid_prefix_vector(const uint8_t *in, size_t size)
{
    size_t at = scan(NULL, in, size, false);
    if (at == size)
        return size;

    /* Back up to the start of the previous character, and find the exact offset from there. */
    while (at > 0 && (in[--at] & 0xc0) == 0x80)
        continue;
    return at + tai_utf8_valid_prefix_portable(in + at, size - at);
}

VECTOR bool tai_utf8_copy_vector(uint8_t *out, const uint8_t *in, size_t size)
{
    if (likely(scan(out, in, size, true) == size))
        return true;
    memcpy(out, in, size);
    return false;
}

/* Zeros after the text expose a truncated character. */
VECTOR bool tai_utf8_check_short_vector(const uint8_t *in, size_t size)
{
    if (sizeof(vector) < UTF8_BLOCK && size >= sizeof(vector)) {
        uint8_t unused[UTF8_BLOCK];
        return scan(unused, in, size, true) == size;
    }
    const struct tables tables = load_tables();
    vector inside = vector_load(constants.edge + UTF8_BLOCK - size);
    vector block = vector_load(in) & inside;
    vector zeros = vector_zero_lanes(block) & inside;
    vector found = faults_alone(&tables, block) | zeros;
    return vector_is_zero(found);
}

#endif
