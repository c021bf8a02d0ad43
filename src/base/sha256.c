/*
 * The steps and constants are those of FIPS 180-4.
 */
#include "base/sha256.h"

enum { BLOCK_BYTES = 64, LENGTH_BYTES = 8, STATE_WORDS = 8, ROUNDS = 64 };

struct sha256 {
    uint32_t state[STATE_WORDS];
    uint8_t block[BLOCK_BYTES];
    uint64_t size;
};

static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate_right(uint32_t word, unsigned bits)
{
    return word >> bits | word << (32 - bits);
}

static uint32_t big_sigma(uint32_t word, unsigned first, unsigned second, unsigned third)
{
    return rotate_right(word, first) ^ rotate_right(word, second) ^ rotate_right(word, third);
}

static uint32_t small_sigma(uint32_t word, unsigned first, unsigned second, unsigned shift)
{
    return rotate_right(word, first) ^ rotate_right(word, second) ^ word >> shift;
}

static void add_block(struct sha256 *hash)
{
    uint32_t words[ROUNDS];
    uint32_t now[STATE_WORDS];
    memcpy(now, hash->state, sizeof now);
    for (size_t i = 0; i < ROUNDS; i++) {
        words[i] = i < 16 ? load_be32(hash->block + 4 * i)
                          : small_sigma(words[i - 2], 17, 19, 10) + words[i - 7] +
                                small_sigma(words[i - 15], 7, 18, 3) + words[i - 16];
        uint32_t choice = (now[4] & now[5]) ^ (~now[4] & now[6]);
        uint32_t majority = (now[0] & now[1]) ^ (now[0] & now[2]) ^ (now[1] & now[2]);
        uint32_t first =
            now[7] + big_sigma(now[4], 6, 11, 25) + choice + round_constants[i] + words[i];
        uint32_t second = big_sigma(now[0], 2, 13, 22) + majority;
        for (size_t k = STATE_WORDS - 1; k > 0; k--)
            now[k] = now[k - 1];
        now[4] += first;
        now[0] = first + second;
    }
    for (size_t i = 0; i < STATE_WORDS; i++)
        hash->state[i] += now[i];
}

static void add_byte(struct sha256 *hash, uint8_t byte)
{
    hash->block[hash->size++ % BLOCK_BYTES] = byte;
    if (hash->size % BLOCK_BYTES == 0)
        add_block(hash);
}

struct secret tai_sha256(const struct span *parts, size_t count)
{
    struct sha256 hash = {.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                    0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < parts[i].size; k++)
            add_byte(&hash, ((const uint8_t *)parts[i].bytes)[k]);

    /* The message is followed by a one bit, zeros, and its length in bits. */
    uint64_t bits = hash.size * 8;
    add_byte(&hash, 0x80);
    while (hash.size % BLOCK_BYTES != BLOCK_BYTES - LENGTH_BYTES)
        add_byte(&hash, 0);
    store_be64(hash.block + BLOCK_BYTES - LENGTH_BYTES, bits);
    add_block(&hash);

    struct secret digest;
    for (size_t i = 0; i < STATE_WORDS; i++)
        store_be32(digest.bytes + 4 * i, hash.state[i]);
    return digest;
}
