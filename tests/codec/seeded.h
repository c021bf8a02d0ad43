/*
 * The `require` that twins.h needs, for tests that try seeds in turn.
 */
#ifndef TESTS_CODEC_SEEDED_H
#define TESTS_CODEC_SEEDED_H

#include "support.h"

static uint64_t tried; /* the seed at hand */

#define require(holds)                                                             \
    do {                                                                           \
        if (!(holds))                                                              \
            fail_msg("with the seed %llu: %s", (unsigned long long)tried, #holds); \
    } while (0)

#endif
