/*
 * The club: an actor that logs callers in and out, and a site of plain HTTP beside it.
 */
#ifndef TESTS_CLUB_H
#define TESTS_CLUB_H

#include <stdatomic.h>
#include <tellask/tellask.h>

TA_DECLARE_INTERFACE(club);
#define club_METHODS                                                           \
    TA_ASK(ta_ref(club), login, (ta_str, name))                                \
    TA_ASK(void, logout)                                                       \
    TA_ASK(size_t, revoke, (ta_str, name))                                     \
    TA_ASK(ta_ref(club), cart) /* tied to the caller */                        \
    TA_ASK(ta_str, who)        /* "" for nobody */                             \
    TA_ASK(ta_str, certificate)                                                \
    TA_ASK(ta_str, address)                                                    \
    TA_ASK(size_t, weigh, (ta_str, text))                                      \
    TA_TELL(sign) /* notes who */                                              \
    TA_ASK(ta_str, signer)                                                     \
    TA_STREAM(int64_t, ticks, (int64_t, fail_after)) /* 1, 2, ... each 5 ms */ \
    TA_STREAM(int64_t, log_in_late)                  /* after an item */       \
    TA_ASK(int64_t, tickers)                                                   \
    TA_ASK(int64_t, actors)
TA_DEFINE_INTERFACE(club);

typedef struct {
    _Atomic int64_t actors; /* that logins and carts have made, and that have not stopped */
    _Atomic int64_t tickers;
} club_notes;

/* `loop` is as the option. */
ta_ref(club) open_club(ta_ctx *cx, club_notes *notes, uint32_t loop);

/*
 * Under /site: /login?NAME, /who, /fail, /later, /empty, /large, /pieces, and /header, which gives
 * its body as a header. Any other path gives the request back as JSON.
 */
ta_ref(ta_http) open_site(ta_ctx *cx);

#endif
