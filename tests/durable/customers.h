/*
 * The customers of the audited bank. They make random calls, and remember all that they were told.
 * The audit then holds the ledgers to that.
 *
 * Only the thread of the customers' loop touches what is here.
 */
#ifndef TESTS_DURABLE_CUSTOMERS_H
#define TESTS_DURABLE_CUSTOMERS_H

#include "durable/audited_bank.h"
#include "sim/seeds.h"

enum { ACCOUNTS = 1000, BUSY_ACCOUNTS = 6, MOST_TICKETS = 16 * MOST_CALLS };

enum outcome { UNKNOWN, ACKNOWLEDGED, WITHOUT_EFFECT };

struct bank_call {
    enum entry_kind kind; /* of the entry that the call itself makes */
    enum outcome outcome;
    int from;
    int to;
    int64_t cents;
};

typedef struct {
    uint64_t random;
    int open; /* asks that have not ended */
    int count;
    struct bank_call calls[MOST_CALLS];
    bool was_seen[MOST_TICKETS];
} customers;

/* These count over all runs, so that a test can check that it has met each case. */
static struct {
    int acknowledged;
    int not_run;
    int unknown;
    int refused;
    int full_outboxes;
    int items;
} met;

static inline void begin_customers(customers *self)
{
    memset(self, 0, sizeof *self);
    self->random = seed;
    last_ticket = 0;
}

static inline int draw(customers *self, int below)
{
    return (int)(next_random(&self->random) % (uint64_t)below);
}

/* Calling. */

static void note_seen(customers *self, entry seen)
{
    check(seen.ticket < MOST_TICKETS);
    self->was_seen[seen.ticket] = true;
}

TA_STEP(answered, customers, entry, (int, call))
{
    (void)cx;
    self->open--;
    bool has_not_run = error && (error->code == TA_ENOTSENT || error->code == TA_EFULL);
    bool is_own_error =
        error && strncmp(error->name, "bank.", 5) == 0 && strcmp(error->name, "bank.crash") != 0;
    if (!error)
        note_seen(self, value);
    if (!error && self->calls[call].kind != ENTRY_KINDS) {
        check(value.call == call && self->calls[call].outcome == UNKNOWN);
        self->calls[call].outcome = ACKNOWLEDGED;
    }
    if (has_not_run || is_own_error)
        self->calls[call].outcome = WITHOUT_EFFECT;
    met.acknowledged += !error;
    met.not_run += has_not_run;
    met.unknown += error && error->code == TA_ELOST;
    met.refused += error && strcmp(error->name, "bank.refused") == 0;
    met.full_outboxes += error && strcmp(error->name, "bank.outbox") == 0;
    return TA_OK;
}

TA_STEP(got_entry, customers, entry)
{
    (void)cx;
    if (!error)
        note_seen(self, value);
    met.items += !error;
    return TA_OK;
}

static inline int draw_account(customers *self)
{
    return draw(self, draw(self, 3) == 0 ? ACCOUNTS : BUSY_ACCOUNTS);
}

static ta_future(entry) ask_at_random(customers *self, ta_ctx *cx, ta_ref(audited) bank, int number)
{
    struct bank_call *call = &self->calls[number];
    *call = (struct bank_call){DEBITED, UNKNOWN, .from = draw_account(self)};
    call->to = draw_account(self);
    call->cents = 1 + draw(self, 100);
    ta_str id = ta_fmt(cx, "%d", call->from);
    ta_str to = ta_fmt(cx, "%d", call->to);
    credit_crashes[number] = draw(self, 30) == 0;
    int choice = draw(self, 100);
    if (choice < 50)
        return audited_transfer(cx, bank, id, number, call->cents, to);
    if (choice < 56) {
        call->outcome = WITHOUT_EFFECT;
        return choice < 53 ? audited_transfer(cx, bank, id, number, call->cents, "")
                           : audited_crash(cx, bank, id, number, call->cents, to);
    }
    call->kind = choice < 70   ? DEPOSITED
                 : choice < 85 ? PLANNED
                 : choice < 88 ? CLOSED
                               : ENTRY_KINDS;
    return call->kind == DEPOSITED ? audited_deposit(cx, bank, id, number, call->cents)
           : call->kind == PLANNED
               ? audited_plan(cx, bank, id, number, call->cents, (uint32_t)draw(self, 60))
           : call->kind == CLOSED ? audited_close(cx, bank, id, number)
                                  : audited_latest(cx, bank, id);
}

static inline void make_calls(customers *self, ta_ctx *cx, ta_ref(audited) bank, int count)
{
    for (int i = 0; i < count && self->count < MOST_CALLS; i++) {
        int number = self->count++;
        self->open++;
        check(ta_then(self, cx, ask_at_random(self, cx, bank, number), answered, number) ==
              TA_LATER);
        if (draw(self, 15) == 0)
            ta_each(self, cx, audited_watch(cx, bank, ta_fmt(cx, "%d", draw(self, BUSY_ACCOUNTS))),
                    got_entry);
    }
}

/* The audit. */

struct findings {
    int64_t cents;
    int counts[MOST_CALLS][ENTRY_KINDS];
    int tickets[MOST_CALLS][ENTRY_KINDS];
    bool is_stored[MOST_TICKETS];
};

/* Returns false, with ta_last_error set, if an account does not answer. */
static bool read_ledgers(struct findings *found, ta_ctx *cx, ta_ref(audited) bank)
{
    static char keys[ACCOUNTS + 1][8];
    ta_list(ta_str) page = {0};
    check(ta_wait(cx, ta_stored_keys(cx, bank, NULL, NULL, COUNT(keys)), &page) == TA_OK);
    for (size_t i = 0; i < page.count; i++)
        snprintf(keys[i], sizeof keys[i], "%s", page.items[i]);
    for (size_t i = 0; i < page.count; i++) {
        books read = {0};
        int status;
        while ((status = ta_wait(cx, audited_statement(cx, bank, keys[i]), &read)) == TA_EFULL)
            ta_wait(cx, ta_ready(cx, bank), NULL);
        if (status != TA_OK)
            return false;
        found->cents += read.cents;
        for (size_t j = 0; j < read.ledger.count; j++) {
            entry item = read.ledger.items[j];
            found->counts[item.call][item.kind]++;
            found->tickets[item.call][item.kind] = item.ticket;
            found->is_stored[item.ticket] = true;
        }
    }
    return true;
}

static const char *audit_call(const customers *self, const struct findings *found, int number)
{
    const struct bank_call *call = &self->calls[number];
    const int *counts = found->counts[number];
    int times = call->kind == ENTRY_KINDS ? 0 : counts[call->kind];
    if (times > 1)
        return "it has run twice";
    if (call->outcome == ACKNOWLEDGED && times == 0)
        return "it was acknowledged, and is not there";
    if (call->outcome == WITHOUT_EFFECT && times == 1)
        return "it was refused or did not run, and is there";
    if (counts[CREDITED] != counts[DEBITED])
        return "its tell has not run exactly once";
    if (counts[FIRED] + counts[VOIDED] != counts[PLANNED])
        return "its timer has not fired exactly once";
    const int *own = found->tickets[number];
    for (int other = 0; counts[DEBITED] && other < number; other++)
        if (self->calls[other].from == call->from && self->calls[other].to == call->to &&
            found->counts[other][DEBITED] &&
            (found->tickets[other][DEBITED] < own[DEBITED]) !=
                (found->tickets[other][CREDITED] < own[CREDITED]))
            return "its tell has changed places with another";
    return NULL;
}

/* Returns the first fault, or NULL. A tell or a timer that has yet to run looks like a fault. */
static inline const char *audit(const customers *self, ta_ctx *cx, ta_ref(audited) bank)
{
    static struct findings found;
    memset(&found, 0, sizeof found);
    if (!read_ledgers(&found, cx, bank))
        return ta_last_error(cx)->message;
    int64_t paid_in = 0;
    for (int i = 0; i < self->count; i++) {
        const char *fault = audit_call(self, &found, i);
        if (fault)
            return ta_fmt(cx, "call %d: %s", i, fault);
        paid_in += self->calls[i].cents * (found.counts[i][DEPOSITED] + found.counts[i][FIRED]);
    }
    for (int ticket = 1; ticket <= last_ticket; ticket++)
        if (self->was_seen[ticket] && !found.is_stored[ticket])
            return ta_fmt(cx, "the balance of ticket %d was seen, and then undone", ticket);
    return found.cents == paid_in ? NULL : "the total has changed";
}

#endif
