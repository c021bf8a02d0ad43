/*
 * The teller: a durable service, whose instances each have a store of their own.
 */
#ifndef TESTS_TELLER_H
#define TESTS_TELLER_H

#include <tellask/tellask.h>

/* Both give the instance's name, unless that is `slow`. Then they never answer. */
#define teller_METHODS                                  \
    TA_ASK(ta_str, name, (ta_str, key), (ta_str, slow)) \
    TA_ASK(ta_str, name_safely, (ta_str, key), (ta_str, slow), TA_IDEMPOTENT)
TA_INTERFACE(teller);

#endif
