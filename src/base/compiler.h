/*
 * Compiler hints, checked arithmetic and unaligned access.
 */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define assume(x) ((x) ? (void)0 : __builtin_unreachable())

/* Exported from the shared core for the optional libraries, which must be of the same release. */
#define SHARED __attribute__((visibility("default")))

#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))

/*
 * Forced inlining adds a quarter to a build for size. A sanitizer instruments every inlined copy,
 * which doubles the build's time and checks no more.
 */
#if defined(TELLASK_SANITIZED) || defined(__OPTIMIZE_SIZE__)
#define ALWAYS_INLINE inline
#else
#define ALWAYS_INLINE inline __attribute__((always_inline))
#endif

/* Choosing AVX2 at run time takes a second copy of some code, which a build for size leaves out. */
#if defined(__x86_64__) && !defined(__OPTIMIZE_SIZE__)
#define MAY_USE_AVX2
#endif

#define container_of(pointer, type, member) \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))
#define count_of(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Size arithmetic saturates at SIZE_MAX, which exceeds every limit and fails every allocation. */
static inline size_t size_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t size_multiply(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* `unit` is a power of two. */
static inline size_t size_round_up(size_t size, size_t unit)
{
    return size_add(size, unit - 1) & ~(unit - 1);
}

/* Prefetches memory that is about to be written and may be in another core's cache. */
static ALWAYS_INLINE void prefetch_to_write(const void *block, size_t offset)
{
#if defined(__x86_64__)
    __asm__("prefetchw (%0,%1)" : : "r"(block), "r"(offset));
#else
    __builtin_prefetch((const char *)block + offset, 1);
#endif
}

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* For times, offsets and serial numbers, which do not fit a size_t on a 32-bit machine. */
static inline uint64_t u64_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t u64_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns `size`, or `most` if that is less. */
static inline size_t size_up_to(uint64_t size, size_t most)
{
    return (size_t)u64_min(size, most);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tellask needs a little-endian machine");

/*
 * Each store is one instruction. With _FORTIFY_SOURCE, memcpy at a variable offset would be a call.
 */
#define DEFINE_ACCESS(bits)                                           \
    static inline uint##bits##_t load_le##bits(const void *from)      \
    {                                                                 \
        uint##bits##_t value;                                         \
        memcpy(&value, from, sizeof value);                           \
        return value;                                                 \
    }                                                                 \
    static inline void store_le##bits(void *to, uint##bits##_t value) \
    {                                                                 \
        __builtin_memcpy(to, &value, sizeof value);                   \
    }                                                                 \
    static inline uint##bits##_t load_be##bits(const void *from)      \
    {                                                                 \
        return __builtin_bswap##bits(load_le##bits(from));            \
    }                                                                 \
    static inline void store_be##bits(void *to, uint##bits##_t value) \
    {                                                                 \
        store_le##bits(to, __builtin_bswap##bits(value));             \
    }

DEFINE_ACCESS(16)
DEFINE_ACCESS(32)
DEFINE_ACCESS(64)

#undef DEFINE_ACCESS

/* These access a pointer of any type without breaking the aliasing rules. */
static inline void *load_pointer(const void *from)
{
    void *pointer;
    memcpy((void *)&pointer, from, sizeof pointer);
    return pointer;
}

static inline void store_pointer(void *to, const void *pointer)
{
    memcpy(to, (const void *)&pointer, sizeof pointer);
}

#endif
