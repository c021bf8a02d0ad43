/*
 * Each implementation of the UTF-8 checks agrees with one that takes a character at a time.
 */
#include "base/text.h"
#include "support.h"

static size_t reference_prefix(const uint8_t *text, size_t size)
{
    size_t at = 0;
    for (size_t length; at < size && (length = tai_utf8_character(text + at, size - at)) > 0;)
        at += length;
    return at;
}

static void check_copy(bool (*copy)(uint8_t *, const uint8_t *, size_t), const uint8_t *text,
                       size_t size, bool expected)
{
    uint8_t *out = malloc(size + (size == 0));
    assert_true(copy(out, text, size) == expected && memcmp(out, text, size) == 0);
    free(out);
}

/* The text is moved to a block of its own size, so that a sanitizer sees any load beyond it. */
static void check(const uint8_t *given, size_t size)
{
    uint8_t *text = memcpy(malloc(size + (size == 0)), given, size);
    size_t valid = reference_prefix(text, size);
    bool is_good = valid == size && !memchr(text, 0, size);
    assert_int_equal(tai_utf8_valid_prefix(text, size), valid);
    assert_int_equal(tai_utf8_valid_prefix_portable(text, size), valid);
    assert_true(tai_utf8_check_portable(text, size) == is_good);
    check_copy(tai_utf8_copy_portable, text, size, is_good);
#ifdef UTF8_HAS_VECTORS
    if (UTF8_HAS_VECTORS && size >= UTF8_BLOCK) {
        assert_int_equal(tai_utf8_valid_prefix_vector(text, size), valid);
        check_copy(tai_utf8_copy_vector, text, size, is_good);
    } else if (UTF8_HAS_VECTORS) {
        uint8_t padded[UTF8_BLOCK];
        memcpy(memset(padded, 0x80, sizeof padded), text, size);
        assert_true(tai_utf8_check_short_vector(padded, size) == is_good);
    }
#endif
    free(text);
}

TEST(every_pair_of_bytes_is_judged_alike)
{
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        uint8_t text[4] = {(uint8_t)(pair >> 8), (uint8_t)pair, 0x80, 0xbf};
        for (size_t size = 2; size <= 4; size++)
            check(text, size);
    }
}

TEST(a_character_is_judged_alike_wherever_it_stands)
{
    static const char *const samples[] = {"\xc2\x80",
                                          "\xdf\xbf",
                                          "\xe0\xa0\x80",
                                          "\xed\x9f\xbf",
                                          "\xef\xbf\xbf",
                                          "\xf0\x90\x80\x80",
                                          "\xf4\x8f\xbf\xbf",
                                          "\x80",
                                          "\xc1\xbf",
                                          "\xc2",
                                          "\xe0\x9f\xbf",
                                          "\xe1\x80",
                                          "\xed\xa0\x80",
                                          "\xf0\x8f\xbf\xbf",
                                          "\xf1\x80\x80",
                                          "\xf4\x90\x80\x80",
                                          "\xf5\x80\x80\x80",
                                          "\xc2\x80\x80",
                                          "\xff",
                                          ""};
    uint8_t text[104];
    for (size_t i = 0; i < COUNT(samples); i++) {
        size_t length = size_max(strlen(samples[i]), 1);
        for (size_t size = length; size <= sizeof text; size++) {
            for (size_t at = 0; at + length <= size; at++) {
                memcpy((uint8_t *)memset(text, 'a', size) + at, samples[i], length);
                check(text, size);
            }
        }
    }
}

TEST(random_text_is_judged_alike)
{
    uint64_t seed = 1;
    uint8_t text[304];
    for (int round = 0; round < 30000; round++) {
        size_t size = (size_t)next_random(&seed) % 300;
        for (uint8_t *out = text; out < text + size;) {
            uint32_t code_point = (uint32_t)(next_random(&seed) % 0x110000);
            code_point >>= next_random(&seed) % 15;
            out = tai_utf8_put(out, code_point / 0x800 == 0x1b || !code_point ? 'a' : code_point);
        }
        if (size > 0 && round % 2)
            text[next_random(&seed) % size] = (uint8_t)(round / 2);
        check(text, size);
    }
}

TEST(the_size_of_short_text_is_found_at_any_alignment)
{
    for (size_t before = 0; before < 32; before++) {
        for (size_t size = 0; size < 70; size++) {
            char *block = calloc(before + size + 1, 1);
            size_t found = text_short_size(memset(block + before, 'a', size));
            assert_true(size < 32 ? found == size : found >= 32);
            free(block);
        }
    }
}
