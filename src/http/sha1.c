/*
 * The steps and constants are those of RFC 3174.
 */
#include "http/sha1.h"

enum { BLOCK_BYTES = 64, LENGTH_BYTES = 8, STATE_WORDS = 5, ROUNDS = 80 };

static uint32_t rotate_left(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static uint32_t mix(size_t round, uint32_t b, uint32_t c, uint32_t d)
{
    if (round < 20)
        return ((b & c) | (~b & d)) + 0x5a827999U;
    if (round >= 40 && round < 60)
        return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdcU;
    return (b ^ c ^ d) + (round < 40 ? 0x6ed9eba1U : 0xca62c1d6U);
}

static void add_block(uint32_t state[STATE_WORDS], const uint8_t *block)
{
    uint32_t words[ROUNDS];
    uint32_t now[STATE_WORDS];
    memcpy(now, state, sizeof now);
    for (size_t i = 0; i < ROUNDS; i++) {
        words[i] =
            i < 16 ? load_be32(block + 4 * i)
                   : rotate_left(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
        uint32_t first =
            rotate_left(now[0], 5) + mix(i, now[1], now[2], now[3]) + now[4] + words[i];
        now[4] = now[3];
        now[3] = now[2];
        now[2] = rotate_left(now[1], 30);
        now[1] = now[0];
        now[0] = first;
    }
    for (size_t i = 0; i < STATE_WORDS; i++)
        state[i] += now[i];
}

void tai_sha1(struct span message, uint8_t digest[SHA1_BYTES])
{
    uint32_t state[STATE_WORDS] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    const uint8_t *in = message.bytes;
    size_t left = message.size;
    for (; left >= BLOCK_BYTES; left -= BLOCK_BYTES, in += BLOCK_BYTES)
        add_block(state, in);

    /* The rest is followed by a one bit, zeros, and the message's length in bits. */
    uint8_t tail[2 * BLOCK_BYTES] = {0};
    size_t size = size_round_up(left + 1 + LENGTH_BYTES, BLOCK_BYTES);
    memcpy(tail, in, left);
    tail[left] = 0x80;
    store_be64(tail + size - LENGTH_BYTES, (uint64_t)message.size * 8);
    for (size_t at = 0; at < size; at += BLOCK_BYTES)
        add_block(state, tail + at);

    for (size_t i = 0; i < STATE_WORDS; i++)
        store_be32(digest + 4 * i, state[i]);
}
