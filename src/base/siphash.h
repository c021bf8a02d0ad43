/*
 * SipHash-1-3, by Aumasson and Bernstein: the keyed hash for tables whose keys a peer may choose.
 */
#ifndef BASE_SIPHASH_H
#define BASE_SIPHASH_H

#include "base/compiler.h"

/* The state. A hash starts from a copy of what siphash_keyed returned. */
struct siphash {
    uint64_t v0, v1, v2, v3;
};

static inline struct siphash siphash_keyed(uint64_t low, uint64_t high)
{
    return (struct siphash){low ^ 0x736f6d6570736575U, high ^ 0x646f72616e646f6dU,
                            low ^ 0x6c7967656e657261U, high ^ 0x7465646279746573U};
}

static ALWAYS_INLINE uint64_t siphash_rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static ALWAYS_INLINE void siphash_round(struct siphash *state)
{
    state->v0 += state->v1;
    state->v2 += state->v3;
    state->v1 = siphash_rotate(state->v1, 13) ^ state->v0;
    state->v3 = siphash_rotate(state->v3, 16) ^ state->v2;
    state->v0 = siphash_rotate(state->v0, 32) + state->v3;
    state->v2 += state->v1;
    state->v1 = siphash_rotate(state->v1, 17) ^ state->v2;
    state->v3 = siphash_rotate(state->v3, 21) ^ state->v0;
    state->v2 = siphash_rotate(state->v2, 32);
}

static ALWAYS_INLINE void siphash_absorb(struct siphash *state, uint64_t word)
{
    state->v3 ^= word;
    siphash_round(state);
    state->v0 ^= word;
}

/* `last` has the message's last bytes, fewer than 8, and its size in the highest byte. */
static ALWAYS_INLINE uint64_t siphash_finish(struct siphash state, uint64_t last)
{
    siphash_absorb(&state, last);
    state.v2 ^= 0xff;
    siphash_round(&state);
    siphash_round(&state);
    siphash_round(&state);
    return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}

/* The hash of a number's 8 bytes; or of 7, which saves a round, if the highest is zero. */
static ALWAYS_INLINE uint64_t siphash_number(struct siphash state, uint64_t number)
{
    if (number >> 56 == 0)
        return siphash_finish(state, number | (uint64_t)7 << 56);
    siphash_absorb(&state, number);
    return siphash_finish(state, (uint64_t)8 << 56);
}

static ALWAYS_INLINE uint64_t siphash_bytes(struct siphash state, const void *message, size_t size)
{
    const uint8_t *bytes = message;
    size_t rest = size % 8;
    for (size_t at = 0; at < size - rest; at += 8)
        siphash_absorb(&state, load_le64(bytes + at));
    uint64_t last = 0;
    if (size > 8 && rest > 0)
        last = load_le64(bytes + size - 8) >> (64 - 8 * rest);
    else
        for (size_t i = 0; i < rest; i++)
            last |= (uint64_t)bytes[i] << 8 * i;
    return siphash_finish(state, last | (uint64_t)size << 56);
}

#endif
