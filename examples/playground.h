/*
 * The playground's interface: something of every kind, for trying out a client.
 */
#ifndef PLAYGROUND_H
#define PLAYGROUND_H

#include <tellask/tellask.h>

#define playground_METHODS                                                              \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b), TA_IDEMPOTENT)                     \
    TA_ASK(int64_t, subtract, (int64_t, minuend), (int64_t, subtrahend), TA_IDEMPOTENT) \
    TA_TELL(add, (int64_t, a), (int64_t, b))                                            \
    TA_ASK(int64_t, total, TA_IDEMPOTENT)                                               \
    TA_ASK(double, half, (double, x), TA_IDEMPOTENT)                                    \
    TA_ASK(ta_value, echo, (ta_value, value), TA_IDEMPOTENT)                            \
    TA_ASK(void, fail, (ta_str, message))                                               \
    TA_ASK(void, sleep, (uint32_t, ms))
TA_INTERFACE(playground);

#endif
