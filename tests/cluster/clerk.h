/*
 * The clerk: a service whose instances say who they are, and can keep a record of what they ran.
 */
#ifndef TESTS_CLERK_H
#define TESTS_CLERK_H

#include <tellask/tellask.h>

TA_STRUCT(parcel_form, (int32_t, weight), (ta_str, customer));

#define clerk_METHODS                                                            \
    TA_ASK(ta_str, name)                                                         \
    TA_ASK(ta_str, by_text, (ta_str, key))                                       \
    TA_ASK(ta_str, by_number, (int16_t, key))                                    \
    TA_ASK(ta_str, by_form, (int32_t, stamps), (parcel_form, form))              \
    TA_ASK(ta_str, dawdle, (ta_str, slow),                                       \
           (uint32_t, ms)) /* if it is the `slow` one, or that is "" */          \
    TA_ASK(ta_str, dawdle_safely, (ta_str, slow), (uint32_t, ms), TA_IDEMPOTENT) \
    TA_ASK(ta_str, refuse, (ta_str, unless))                                     \
    TA_ASK(void, die, TA_IDEMPOTENT)                                             \
    TA_ASK(ta_bytes, echo, (ta_bytes, bytes))                                    \
    TA_STREAM(int64_t, count, (int64_t, n))                                      \
    TA_ASK(int64_t, filed)                                                       \
    TA_TELL(file, (int64_t, caller), (int64_t, serial))                          \
    TA_ASK(int64_t, stamp, (int64_t, caller), (int64_t, serial))                 \
    TA_ASK(int64_t, look_up, (int64_t, caller), (int64_t, serial), TA_IDEMPOTENT)
TA_INTERFACE(clerk);

/* Each of the last three writes "caller serial channel" to `record` at once, unless that is -1. */
ta_ref(clerk) open_clerk(ta_ctx *cx, const char *name, int record);

#endif
