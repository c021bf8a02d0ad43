/*
 * The JSON parser, with AVX2.
 */
#include "codec/json/read.h"

#ifdef MAY_USE_AVX2

#define PARSE tai_json_parse_avx2
#define TARGET __attribute__((target("avx2,bmi,bmi2")))
#define vector_bits(truths) \
    ((uint32_t)__builtin_ia32_pmovmskb256((char __attribute__((vector_size(32))))(truths)))

typedef int8_t vector __attribute__((vector_size(32)));

#include "codec/json/parse.h"

bool tai_json_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
}

#else

bool tai_json_parse_avx2(struct decoder *decoder, const uint8_t *in, struct tree *tree)
{
    return tai_json_parse_portable(decoder, in, tree);
}

bool tai_json_has_avx2(void)
{
    return false;
}

#endif
