/*
 * The bank: an actor that logs callers in, and hands out what only their user may have.
 */
#ifndef TESTS_BANK_H
#define TESTS_BANK_H

#include <tellask/tellask.h>

#define pager_METHODS TA_TELL(page, (ta_str, text))
TA_INTERFACE(pager);

/* An account is a bank too, whose owner is the user that it was made for. */
TA_DECLARE_INTERFACE(bank);
#define bank_METHODS                                                                   \
    TA_ASK(ta_ref(bank), login, (ta_str, name)) /* gives the login's actor */          \
    TA_ASK(void, login_after, (ta_str, name), (uint32_t, ms))                          \
    TA_ASK(void, login_and_ban, (ta_str, name))                                        \
    TA_ASK(void, upload, (ta_stream(ta_str), slips)) /* deposits each */               \
    TA_TELL(logout)                                                                    \
    TA_ASK(ta_str, leave) /* logs out, and says who did */                             \
    TA_ASK(ta_str, who)   /* "" for nobody */                                          \
    TA_ASK(ta_str, owner)                                                              \
    TA_ASK(ta_ref(bank), open, (bool, is_tied))                                        \
    TA_ASK(ta_ref(bank), open_after, (uint32_t, ms))                                   \
    TA_ASK(ta_ref(bank), last)                   /* that `open` gave */                \
    TA_ASK(ta_ref(bank), partner, (ta_str, url)) /* connects to it, once */            \
    TA_ASK(ta_str, who_after, (uint32_t, ms))                                          \
    TA_STREAM(ta_str, statements) /* the user, each 10 ms */                           \
    TA_ASK(void, enrol, (ta_ref(pager), back))                                         \
    TA_ASK(void, ring)                     /* pages the last that enrolled */          \
    TA_ASK(void, transfer, (uint32_t, ms)) /* withdraws, and deposits after so long */ \
    TA_TELL(transfer_quietly, (uint32_t, ms))                                          \
    TA_ASK(void, hoard, (ta_bytes, data), (uint32_t, ms)) /* keeps it in a step */     \
    TA_TELL(work, (uint32_t, ms))                         /* takes no call for so long */
TA_DEFINE_INTERFACE(bank);

/* For loops that share a thread, as in the simulator. */
typedef struct {
    int64_t accounts; /* that have not stopped */
    int64_t withdrawn;
    int64_t deposited;
    int64_t worked;
} bank_notes;

/* `loop` is as the option. Accounts are on their bank's. */
ta_ref(bank) open_bank(ta_ctx *cx, bank_notes *notes, uint32_t loop);

/* So many, spread over the loops. */
ta_ref(bank) open_banks(ta_ctx *cx, bank_notes *notes, uint32_t count);

/* It counts what it is paged. */
ta_ref(pager) open_pager(ta_ctx *cx, int *count);

#endif
