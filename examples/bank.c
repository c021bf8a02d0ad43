/*
 * A bank whose accounts survive a crash: one durable actor for each account.
 *
 *     bank tcp://localhost:7000 [--store sqlite:FILE]
 *     tellask call tcp://localhost:7000 deposit ada 100
 */
#include "announce.h"

#include <tellask/store.h>
#include <tellask/tellask.h>

#define bank_METHODS                                                                            \
    TA_ASK(int64_t, deposit, (ta_str, id), (int64_t, cents))                                    \
    TA_ASK(int64_t, balance, (ta_str, id))                                                      \
    TA_ASK(void, transfer, (ta_str, id), (ta_str, to), (int64_t, cents))                        \
    TA_ASK(void, deposit_later, (ta_str, id), (ta_str, name), (int64_t, cents), (uint64_t, ms)) \
    TA_STREAM(int64_t, watch, (ta_str, id))                                                     \
    TA_TELL(credit, (ta_str, id), (int64_t, cents))
TA_INTERFACE(bank);

TA_STRUCT(funds, (int64_t, cents));

typedef struct {
    funds saved;
    ta_topic(int64_t) balances;
} account;
TA_ACTOR(account, bank, TA_DURABLE_MEMBER(funds, saved), TA_ON_START(account_start));

static int account_start(account *self, ta_ctx *cx)
{
    self->balances = ta_topic_open(cx, int64_t, TA_SLOW_FAILS, 1000);
    return TA_OK;
}

static int check_amount(ta_ctx *cx, int64_t cents, int64_t most)
{
    return cents > 0 && cents <= most ? TA_OK
                                      : ta_raise(cx, "bank.amount", "that amount is not possible");
}

static void change_balance(account *self, ta_ctx *cx, int64_t cents)
{
    self->saved.cents += cents;
    ta_publish(cx, int64_t, self->balances, self->saved.cents);
}

static int account_credit(account *self, ta_ctx *cx, ta_str id, int64_t cents)
{
    (void)id;
    TA_TRY(check_amount(cx, cents, INT64_MAX - self->saved.cents));
    change_balance(self, cx, cents);
    return TA_OK;
}

static int account_balance(account *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id)
{
    (void)id;
    return ta_reply(cx, int64_t, reply, self->saved.cents);
}

static int account_deposit(account *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id,
                           int64_t cents)
{
    TA_TRY(account_credit(self, cx, id, cents));
    return account_balance(self, cx, reply, id);
}

static int account_transfer(account *self, ta_ctx *cx, ta_promise(void) reply, ta_str id, ta_str to,
                            int64_t cents)
{
    if (cents <= 0 || cents > self->saved.cents)
        return ta_fail(cx, reply, "bank.short", "%s cannot pay that", id);
    TA_TRY(bank_credit(cx, ta_keyed_self(cx, bank), to, cents));
    change_balance(self, cx, -cents); /* the tell and the debit are stored together */
    return ta_done(cx, reply);
}

static int account_deposit_later(account *self, ta_ctx *cx, ta_promise(void) reply, ta_str id,
                                 ta_str name, int64_t cents, uint64_t ms)
{
    TA_TRY(check_amount(cx, cents, INT64_MAX - self->saved.cents));
    TA_TRY(bank_credit(cx, ta_durable_timer(cx, bank, name, ms), id, cents));
    return ta_done(cx, reply);
}

static int account_watch(account *self, ta_ctx *cx, ta_sink(int64_t) out, ta_str id)
{
    (void)id;
    TA_TRY(ta_push(cx, int64_t, out, self->saved.cents));
    return ta_subscribe(cx, self->balances, out);
}

int main(int argc, char **argv)
{
    bool has_store = argc > 2 && strcmp(argv[argc - 2], "--store") == 0;
    int urls = argc - 1 - (has_store ? 2 : 0);
    if (urls < 1 || argv[1][0] == '-') {
        bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs("usage: bank URL... [--store STORE]\n", asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    ta_ctx *cx = ta_open(NULL);
    if (!cx || ta_store_open(cx, has_store ? argv[argc - 1] : NULL) != TA_OK) {
        fprintf(stderr, "bank: %s\n", cx ? ta_last_error(cx)->message : "cannot start");
        ta_close(cx);
        return 1;
    }
    ta_ref(bank) accounts = ta_keyed(cx, account, "accounts");
    for (int i = 1; i <= urls; i++)
        if (ta_listen_with(cx, argv[i], accounts, &(ta_listen_options){.on_event = announce}) !=
            TA_OK)
            ta_quit(cx, 1);
    int status = ta_run(cx);
    ta_close(cx);
    return status;
}
