/*
 * The bank of the crash tests. Each change to an account adds an entry to the account's ledger.
 *
 * - An entry has a *ticket* from a counter that outlasts every crash. So a change that is undone
 *   and made again has another ticket, and tickets give the order of all changes.
 * - An account that closes leaves its money and its ledger to the account "estate".
 */
#ifndef TESTS_DURABLE_AUDITED_BANK_H
#define TESTS_DURABLE_AUDITED_BANK_H

#include <stdatomic.h>
#include <tellask/store.h>
#include <tellask/tellask.h>

enum { MOST_CALLS = 8192, OVERDRAFT = 300 };

enum entry_kind { DEPOSITED, DEBITED, CREDITED, PLANNED, FIRED, VOIDED, CLOSED, ENTRY_KINDS };

TA_STRUCT(entry, (int32_t, ticket), (int32_t, call), (int32_t, kind), (int64_t, balance));
TA_STRUCT(books, (int64_t, cents), (ta_list(entry), ledger));

#define audited_METHODS                                                                    \
    TA_ASK(entry, deposit, (ta_str, id), (int32_t, call), (int64_t, cents))                \
    TA_ASK(entry, transfer, (ta_str, id), (int32_t, call), (int64_t, cents), (ta_str, to)) \
    TA_ASK(entry, plan, (ta_str, id), (int32_t, call), (int64_t, cents), (uint32_t, ms))   \
    TA_ASK(entry, crash, (ta_str, id), (int32_t, call), (int64_t, cents), (ta_str, to))    \
    TA_ASK(entry, close, (ta_str, id), (int32_t, call))                                    \
    TA_ASK(entry, latest, (ta_str, id))                                                    \
    TA_ASK(books, statement, (ta_str, id))                                                 \
    TA_STREAM(entry, watch, (ta_str, id))                                                  \
    TA_TELL(credit, (ta_str, id), (int32_t, call), (int64_t, cents), (int32_t, kind))      \
    TA_TELL(inherit, (ta_str, id), (books, left))
TA_INTERFACE(audited);

typedef struct {
    books saved;
    ta_topic(entry) entries;
} account;
TA_ACTOR(account, audited, TA_DURABLE_MEMBER(books, saved), TA_ON_START(account_start));

static atomic_int last_ticket;

/* The credit of such a call crashes its account, the first time that it runs. */
static atomic_bool credit_crashes[MOST_CALLS];

static int account_start(account *self, ta_ctx *cx)
{
    self->entries = ta_topic_open(cx, entry, TA_SLOW_FAILS, 1000);
    return TA_OK;
}

static int book(account *self, ta_ctx *cx, int32_t call, int32_t kind, int64_t cents)
{
    entry added = {++last_ticket, call, kind, self->saved.cents + cents};
    TA_TRY(ta_list_append(cx, entry, &self->saved.ledger, added));
    self->saved.cents += cents;
    ta_publish(cx, entry, self->entries, added);
    return TA_OK;
}

static entry latest_entry(const account *self)
{
    const ta_list(entry) *ledger = &self->saved.ledger;
    return ledger->count > 0 ? ledger->items[ledger->count - 1] : (entry){0};
}

static int account_latest(account *self, ta_ctx *cx, ta_promise(entry) reply, ta_str id)
{
    (void)id;
    return ta_reply(cx, entry, reply, latest_entry(self));
}

static int account_deposit(account *self, ta_ctx *cx, ta_promise(entry) reply, ta_str id,
                           int32_t call, int64_t cents)
{
    TA_TRY(book(self, cx, call, DEPOSITED, cents));
    return account_latest(self, cx, reply, id);
}

static int refuse(ta_ctx *cx, int status)
{
    return ta_raise(cx, status == TA_ELIMIT ? "bank.outbox" : "bank.refused", "nothing was sent");
}

static int pay(account *self, ta_ctx *cx, int32_t call, int64_t cents, ta_str to)
{
    if (cents > self->saved.cents + OVERDRAFT)
        return ta_raise(cx, "bank.short", "the account cannot pay that");
    int status = audited_credit(cx, ta_keyed_self(cx, audited), to, call, cents, CREDITED);
    return status == TA_OK ? book(self, cx, call, DEBITED, -cents) : refuse(cx, status);
}

static int account_transfer(account *self, ta_ctx *cx, ta_promise(entry) reply, ta_str id,
                            int32_t call, int64_t cents, ta_str to)
{
    TA_TRY(pay(self, cx, call, cents, to));
    return account_latest(self, cx, reply, id);
}

static int account_crash(account *self, ta_ctx *cx, ta_promise(entry) reply, ta_str id,
                         int32_t call, int64_t cents, ta_str to)
{
    (void)reply, (void)id;
    TA_TRY(pay(self, cx, call, cents, to));
    return ta_crash(cx, "bank.crash", "it was told to");
}

static int account_plan(account *self, ta_ctx *cx, ta_promise(entry) reply, ta_str id, int32_t call,
                        int64_t cents, uint32_t ms)
{
    ta_ref(audited) timer = ta_durable_timer(cx, audited, ta_fmt(cx, "%d", call), ms);
    int status = audited_credit(cx, timer, id, call, cents, FIRED);
    TA_TRY(status == TA_OK ? book(self, cx, call, PLANNED, 0) : refuse(cx, status));
    return account_latest(self, cx, reply, id);
}

static int account_credit(account *self, ta_ctx *cx, ta_str id, int32_t call, int64_t cents,
                          int32_t kind)
{
    (void)id;
    TA_TRY(book(self, cx, call, kind, cents));
    return atomic_exchange(&credit_crashes[call], false) ? ta_crash(cx, "bank.crash", "bad luck")
                                                         : TA_OK;
}

static bool has_fired(const ta_list(entry) *ledger, int32_t call)
{
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->items[i].call == call && ledger->items[i].kind == FIRED)
            return true;
    return false;
}

/* The deletion takes the timers with it. A closing that is refused halfway undoes itself. */
static int account_close(account *self, ta_ctx *cx, ta_promise(entry) reply, ta_str id,
                         int32_t call)
{
    const ta_list(entry) *ledger = &self->saved.ledger;
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->items[i].kind == PLANNED && !has_fired(ledger, ledger->items[i].call))
            TA_TRY(book(self, cx, ledger->items[i].call, VOIDED, 0));
    TA_TRY(book(self, cx, call, CLOSED, 0));
    if (audited_inherit(cx, ta_keyed_self(cx, audited), "estate", self->saved) != TA_OK ||
        ta_delete_self(cx) != TA_OK)
        return ta_crash(cx, "bank.crash", "the account cannot close");
    return account_latest(self, cx, reply, id);
}

static int account_inherit(account *self, ta_ctx *cx, ta_str id, books left)
{
    (void)id;
    self->saved.cents += left.cents;
    for (size_t i = 0; i < left.ledger.count; i++)
        TA_TRY(ta_list_append(cx, entry, &self->saved.ledger, left.ledger.items[i]));
    return TA_OK;
}

static int account_statement(account *self, ta_ctx *cx, ta_promise(books) reply, ta_str id)
{
    (void)id;
    return ta_reply(cx, books, reply, self->saved);
}

static int account_watch(account *self, ta_ctx *cx, ta_sink(entry) out, ta_str id)
{
    (void)id;
    TA_TRY(ta_push(cx, entry, out, latest_entry(self)));
    return ta_subscribe(cx, self->entries, out);
}

#endif
