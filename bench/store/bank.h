/*
 * The interface between store-bank and store-calls.
 */
#ifndef BENCH_STORE_BANK_H
#define BENCH_STORE_BANK_H

#include <tellask/tellask.h>

#define bank_METHODS                                                     \
    TA_ASK(int64_t, deposit, (ta_str, id), (int64_t, cents))             \
    TA_ASK(int64_t, balance, (ta_str, id))                               \
    TA_ASK(void, transfer, (ta_str, id), (ta_str, to), (int64_t, cents)) \
    TA_TELL(credit, (ta_str, id), (int64_t, cents))
TA_INTERFACE(bank);

#endif
