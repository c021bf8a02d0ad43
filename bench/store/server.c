/*
 * `store-bank [STORE]` prints its port, and serves a durable actor for each account until
 * SIGTERM. Without STORE, one plain actor with the same handlers takes every call.
 */
#include "../bench.h"
#include "bank.h"

#include <tellask/store.h>

/* `notes` stays empty, unless the store was filled with a large state. */
TA_STRUCT(account, (int64_t, cents), (ta_str, notes));
TA_ACTOR(account, bank, TA_DURABLE);

typedef account plain;
TA_ACTOR(plain, bank);

/* An account may be overdrawn, so that no call is refused. */
#define HANDLERS(A)                                                                            \
    static int A##_credit(A *self, ta_ctx *cx, ta_str id, int64_t cents)                       \
    {                                                                                          \
        (void)cx, (void)id;                                                                    \
        self->cents += cents;                                                                  \
        return TA_OK;                                                                          \
    }                                                                                          \
    static int A##_balance(A *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id)          \
    {                                                                                          \
        (void)id;                                                                              \
        return ta_reply(cx, int64_t, reply, self->cents);                                      \
    }                                                                                          \
    static int A##_deposit(A *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id,          \
                           int64_t cents)                                                      \
    {                                                                                          \
        self->cents += cents;                                                                  \
        return A##_balance(self, cx, reply, id);                                               \
    }                                                                                          \
    static int A##_transfer(A *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str to, \
                            int64_t cents)                                                     \
    {                                                                                          \
        (void)id;                                                                              \
        TA_TRY(bank_credit(cx, ta_keyed_self(cx, bank), to, cents));                           \
        self->cents -= cents;                                                                  \
        return ta_done(cx, reply);                                                             \
    }

HANDLERS(account)
HANDLERS(plain)

int main(int argc, char **argv)
{
    bench_check(argc <= 2, "usage: store-bank [STORE]");
    ta_ctx *cx = ta_open(NULL);
    bench_check(cx, "ta_open");
    if (argc == 2 && ta_store_open(cx, argv[1]) != TA_OK)
        bench_check(false, ta_last_error(cx)->message);
    ta_ref(bank) root =
        argc == 2 ? ta_keyed(cx, account, "accounts") : ta_spawn(cx, plain, &(plain){0});
    bench_check(ta_listen(cx, "tcp://127.0.0.1:0", root) == TA_OK, "ta_listen");
    bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
    int status = ta_run(cx);
    return ta_close(cx) != TA_OK || status != 0;
}
