/*
 * What the C tests share.
 */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <tellask/sim.h>
#include <tellask/tellask.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Tests register themselves, and run in the order written. None may leave a block allocated. */
void register_test(const char *name, CMUnitTestFunction test, const void *state);

#define TEST(name)                                                 \
    static void name(void **state);                                \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_test(#name, name, NULL);                          \
    }                                                              \
    static void name(void **state __attribute__((unused)))

#define assert_ok(status) assert_int_equal(status, TA_OK)

#define assert_contains(text, part)                               \
    do {                                                          \
        const char *text_ = (text);                               \
        if (!strstr(text_, part))                                 \
            fail_msg("\"%s\" does not hold \"%s\"", text_, part); \
    } while (0)

/* The call fails with this code, and ta_last_error's message holds `part`. */
#define assert_fails(cx, status, expected, part)           \
    do {                                                   \
        assert_int_equal(status, expected);                \
        assert_contains(ta_last_error(cx)->message, part); \
    } while (0)

/* All allocation is counted, and can be made to fail. */
struct memory {
    size_t allocations;
    size_t live_blocks;
    size_t live_bytes;
    size_t peak_bytes;
    size_t fail_at;   /* the number of the allocation that fails; 0 for none */
    size_t fail_span; /* how many more fail after it */
};
extern struct memory memory;

/* Safe while other threads allocate. */
bool all_is_freed(void);

/* A runtime whose warnings gather in `logged`. `options` may be NULL. */
ta_ctx *open_runtime(const ta_options *options);
extern char logged[16384];

/*
 * Under AddressSanitizer, a loop gives each borrowed value a block of its own. After this, it
 * allocates as it does in production. Returns `cx`, which may be NULL.
 */
ta_ctx *allocating_as_usual(ta_ctx *cx);

/* For ta_options.log. */
void ignore_log(void *user, const char *text);

/* Polls until the condition holds, and fails after 20 s. */
#define poll_until(cx, condition)                                                  \
    for (uint64_t end_ = ta_now(cx) + 20000000000U; !(condition); ta_poll(cx, 10)) \
    assert_true(ta_now(cx) < end_)

/* Bytes from hexadecimal digits, with anything else ignored. Valid until the next call. */
ta_bytes unhex(const char *digits);

static inline ta_bytes text_of(const char *text)
{
    return (ta_bytes){text, strlen(text)};
}

static inline ta_codec *open_codec(ta_format format)
{
    return ta_codec_open(&(ta_codec_options){.format = format});
}

/* The codec's call fails with this code, and a message that holds `part`. */
#define assert_refused(codec, status, expected, part)          \
    do {                                                       \
        int status_ = (status);                                \
        assert_contains(ta_codec_error(codec)->message, part); \
        assert_int_equal(status_, expected);                   \
    } while (0)

/* The same for one that succeeds. */
#define assert_coded(codec, status)                         \
    do {                                                    \
        if ((status) != TA_OK)                              \
            fail_msg("%s", ta_codec_error(codec)->message); \
    } while (0)

#define for_each_format(format) for (ta_format format = TA_MSGPACK; (format) <= TA_JSON; (format)++)

/* A file of the public test data, from malloc. Skips the test if TELLASK_TEST_DATA is not set. */
ta_bytes test_data(const char *path);

/* The value of type T as JSON. Valid until the next call. */
#define json_of(T, ...) raw_json_of(ta_typeof(T), (T[]){__VA_ARGS__})
const char *raw_json_of(const ta_type *type, const void *value);

/* Options of a URL, with the files of certificates.sh. */
#define AS(name) "cert=certificates/" name ".pem&key=certificates/" name ".key"
#define TRUSTING "ca=certificates/ca.pem"

/* Returns false if the URL needs TLS or compression, and this build lacks that. */
bool build_offers(const char *url);

/* Listens at "URL" or "URL|options for the client", and gives the client's URL; NULL on failure. */
#define listen_at(cx, route, actor, ...) raw_listen_at(cx, route, (actor).id, __VA_ARGS__)
const char *raw_listen_at(ta_ctx *cx, const char *route, ta_handle actor,
                          const ta_listen_options *options);

/* A seeded generator. */
uint64_t next_random(uint64_t *seed);

#endif
