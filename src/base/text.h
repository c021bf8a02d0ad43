/*
 * Fast comparison and copying of text, and escaping of untrusted bytes for display.
 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/utf8.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

/*
 * Copies as much as fits, NUL-terminated, with \xNN for control characters and for bytes that are
 * not UTF-8; if `quoted`, quotes and backslashes are escaped too. Returns the bytes consumed.
 */
SHARED size_t tai_text_escape(char *out, size_t capacity, const void *bytes, size_t size,
                              bool quoted);

/* Replaces U+0000 and each byte that is not UTF-8 with '?'. */
void tai_text_repair(char *text, size_t size);

static inline bool text_is(const void *bytes, size_t size, const char *text)
{
    return strlen(text) == size && (size == 0 || (bytes && memcmp(bytes, text, size) == 0));
}

/* Orders byte strings by length first, and then by content. */
static inline int bytes_order(const void *left, size_t left_size, const void *right,
                              size_t right_size)
{
    if (left_size != right_size)
        return left_size < right_size ? -1 : 1;
    return left_size > 0 ? memcmp(left, right, left_size) : 0;
}

/* The value of a hexadecimal digit, or -1. */
static inline int text_hex_digit(int c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Like memcmp(...) == 0, but faster on short names. */
static ALWAYS_INLINE bool bytes_equal(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left;
    const uint8_t *b = right;
    if (size > 16)
        return memcmp(a, b, size) == 0;
    if (size >= 8)
        return load_le64(a) == load_le64(b) && load_le64(a + size - 8) == load_le64(b + size - 8);
    if (size >= 4)
        return load_le32(a) == load_le32(b) && load_le32(a + size - 4) == load_le32(b + size - 4);
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

static ALWAYS_INLINE void bytes_copy_ends(uint8_t *to, const uint8_t *from, size_t size,
                                          size_t piece)
{
    __builtin_memcpy(to, from, piece);
    __builtin_memcpy(to + size - piece, from + size - piece, piece);
}

/* memcpy for 1 to 32 bytes. */
static ALWAYS_INLINE void bytes_copy_short(void *to, const void *from, size_t size)
{
    if (size >= 16)
        bytes_copy_ends(to, from, size, 16);
    else if (size >= 8)
        bytes_copy_ends(to, from, size, 8);
    else if (size >= 4)
        bytes_copy_ends(to, from, size, 4);
    else if (size >= 2)
        bytes_copy_ends(to, from, size, 2);
    else
        bytes_copy_ends(to, from, 1, 1);
}

#define EACH_BYTE(byte) (0x0101010101010101U * (uint64_t)(byte))

/* The `unusual` test for text that is known to hold no zero byte. */
static ALWAYS_INLINE uint64_t word_itself(uint64_t word)
{
    return word;
}

/* Flags a byte by its top bit if it, or an earlier byte, is 0 or above 127. */
static ALWAYS_INLINE uint64_t word_unusual(uint64_t word)
{
    return word | (word - EACH_BYTE(1));
}

/* A vector of 16 bytes. The compiler maps it to the machine's SIMD instructions. */
typedef int8_t lanes __attribute__((vector_size(16)));

static ALWAYS_INLINE lanes lanes_load(const void *from)
{
    lanes block;
    memcpy(&block, from, sizeof block);
    return block;
}

/* Returns one bit for each true lane. The first lane is the lowest bit. */
static ALWAYS_INLINE uint32_t lanes_bits(lanes truths)
{
#ifdef __SSE2__
    return (uint32_t)__builtin_ia32_pmovmskb128((char __attribute__((vector_size(16))))truths);
#elif defined(__aarch64__)
    uint8x16_t bits = (uint8x16_t)truths & (uint8x16_t)vdupq_n_u64(0x8040201008040201U);
    return vaddvq_u16((uint16x8_t)vzip1q_u8(bits, vextq_u8(bits, bits, 8)));
#else
    uint64_t halves[2];
    memcpy(halves, &truths, sizeof halves);
    for (size_t i = 0; i < 2; i++)
        halves[i] = (halves[i] & EACH_BYTE(1)) * 0x0102040810204080U >> 56;
    return (uint32_t)(halves[0] | halves[1] << 8);
#endif
}

/* Counts the trailing one bits. */
static ALWAYS_INLINE unsigned count_low_ones(uint32_t bits)
{
    return (unsigned)__builtin_ctzll((uint64_t)bits + 1);
}

static ALWAYS_INLINE bool lanes_all(lanes truths)
{
#ifdef __aarch64__
    return vminvq_u32((uint32x4_t)truths) == UINT32_MAX;
#else
    return lanes_bits(truths) == 0xffff;
#endif
}

#if defined(__SSE2__) || defined(__aarch64__)

/*
 * An inline strlen for text of under 32 bytes. For longer text it returns some number above 31.
 * Like the C library, it loads whole aligned blocks that each contain a byte of the text.
 */
__attribute__((no_sanitize("address", "thread"))) static inline size_t
text_short_size(const char *text)
{
    typedef int8_t __attribute__((vector_size(16), may_alias)) block;
    size_t before = (uintptr_t)text % 16;
    const block *blocks = (const block *)(const void *)(text - before);
    uint32_t zeros = lanes_bits(blocks[0] == 0) >> before;
    if (zeros)
        return (unsigned)__builtin_ctz(zeros);
    zeros = lanes_bits(blocks[1] == 0);
    if (zeros)
        return (unsigned)__builtin_ctz(zeros) + 16 - before;
    return (unsigned)__builtin_ctz(lanes_bits(blocks[2] == 0) | 1U << 16) + 32 - before;
}

#else

static inline size_t text_short_size(const char *text)
{
    return strnlen(text, 32);
}

#endif

/* Copies a word at a time. Returns true if `unusual` flagged no byte. */
static ALWAYS_INLINE bool text_copy_words(uint8_t *out, const uint8_t *in, size_t size,
                                          uint64_t (*unusual)(uint64_t))
{
    uint64_t seen = 0;
    if (size >= 8) {
        for (size_t i = 0; i + 8 < size; i += 8) {
            uint64_t word = load_le64(in + i);
            store_le64(out + i, word);
            seen |= unusual(word);
        }
        uint64_t last = load_le64(in + size - 8);
        store_le64(out + size - 8, last);
        seen |= unusual(last);
    } else if (size >= 4) {
        uint32_t first = load_le32(in);
        uint32_t last = load_le32(in + size - 4);
        store_le32(out, first);
        store_le32(out + size - 4, last);
        seen = unusual((uint64_t)first << 32 | last);
    } else if (size > 0) {
        uint32_t first = in[0];
        uint32_t middle = in[size / 2];
        uint32_t last = in[size - 1];
        out[0] = (uint8_t)first;
        out[size / 2] = (uint8_t)middle;
        out[size - 1] = (uint8_t)last;
        seen = unusual(first | middle << 8 | last << 16) & 0xffffff;
    }
    return !(seen & EACH_BYTE(0x80));
}

/* Copies fewer than 32 bytes. Returns true if all are ASCII. */
static ALWAYS_INLINE bool text_copy_short_is_ascii(uint8_t *out, const uint8_t *in, size_t size)
{
    if (size >= 16) {
        lanes first = lanes_load(in);
        lanes last = lanes_load(in + size - 16);
        __builtin_memcpy(out, &first, sizeof first);
        __builtin_memcpy(out + size - 16, &last, sizeof last);
        return lanes_bits((first | last) < 0) == 0;
    }
    if (size < 8)
        return text_copy_words(out, in, size, word_itself);
    uint64_t first = load_le64(in);
    uint64_t last = load_le64(in + size - 8);
    store_le64(out, first);
    store_le64(out + size - 8, last);
    return !((first | last) & EACH_BYTE(0x80));
}

/* Copies text. True means valid UTF-8 without U+0000. After false, it needs a full check. */
static ALWAYS_INLINE bool text_copy_is_plain(void *to, const void *from, size_t size)
{
    if (unlikely(size > 64))
        return tai_utf8_copy(to, from, size);
    return text_copy_words(to, from, size, word_unusual);
}

#define LARGEST_SIZE ((int64_t)1 << 40)

/*
 * Parses digits with an optional K, M or G, which B or iB may follow. Returns -1 if the text is
 * malformed or the size is too large.
 */
int64_t tai_text_size(const char *text, size_t size);

#endif
