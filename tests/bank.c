#include "bank.h"

#include <stdio.h>

typedef struct {
    bank_notes *notes;
    bool is_account;
    bool has_waited;
    char owner[16];
    ta_ref(bank) last;
    ta_ref(pager) back;
} teller;
TA_ACTOR(teller, bank, TA_ON_STOP(teller_stop));

static void teller_stop(teller *self, ta_ctx *cx)
{
    self->notes->accounts -= self->is_account;
    ta_release(cx, self->back);
}

static ta_str user_of(ta_ctx *cx)
{
    const ta_peer *peer = ta_caller(cx);
    return peer && peer->user ? peer->user : "";
}

static ta_ref(bank) account_for(teller *self, ta_ctx *cx, ta_str owner)
{
    teller account = {.notes = self->notes, .is_account = true};
    snprintf(account.owner, sizeof account.owner, "%s", owner);
    self->notes->accounts++;
    return ta_spawn(cx, teller, &account);
}

static int teller_login(teller *self, ta_ctx *cx, ta_promise(ta_ref(bank)) reply, ta_str name)
{
    ta_ref(bank) own = account_for(self, cx, name);
    int status = ta_login(cx, name, own);
    return status == TA_OK ? ta_reply(cx, ta_ref(bank), reply, own) : status;
}

TA_STEP_OK(log_in_now, teller, void, (ta_promise(void), reply), (ta_str, name))
{
    int status = ta_login(cx, name, ta_nobody);
    return status == TA_OK ? ta_done(cx, reply) : status;
}

static int teller_login_after(teller *self, ta_ctx *cx, ta_promise(void) reply, ta_str name,
                              uint32_t ms)
{
    return ta_then(self, cx, ta_after(cx, ms), log_in_now, reply, name);
}

static int teller_login_and_ban(teller *self, ta_ctx *cx, ta_promise(void) reply, ta_str name)
{
    (void)self;
    int status = ta_login(cx, name, ta_nobody);
    ta_revoke(cx, name);
    return status == TA_OK ? ta_done(cx, reply) : status;
}

TA_STEP(slip, teller, ta_str)
{
    self->notes->deposited += !error;
    return TA_OK;
}

static int teller_upload(teller *self, ta_ctx *cx, ta_promise(void) reply, ta_stream(ta_str) slips)
{
    ta_each(self, cx, slips, slip);
    ta_done(cx, reply);
    return TA_LATER;
}

static int teller_logout(teller *self, ta_ctx *cx)
{
    (void)self;
    return ta_logout(cx);
}

static int teller_who(teller *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    return ta_reply(cx, ta_str, reply, user_of(cx));
}

static int teller_leave(teller *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    int status = ta_logout(cx);
    return status == TA_OK ? teller_who(self, cx, reply) : status;
}

static int teller_owner(teller *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, self->owner);
}

static int teller_open(teller *self, ta_ctx *cx, ta_promise(ta_ref(bank)) reply, bool is_tied)
{
    self->last = account_for(self, cx, user_of(cx));
    int status = is_tied ? ta_tie(cx, self->last) : TA_OK;
    return status == TA_OK ? ta_reply(cx, ta_ref(bank), reply, self->last) : status;
}

TA_STEP_OK(open_now, teller, void, (ta_promise(ta_ref(bank)), reply))
{
    return teller_open(self, cx, reply, false);
}

static int teller_open_after(teller *self, ta_ctx *cx, ta_promise(ta_ref(bank)) reply, uint32_t ms)
{
    return ta_then(self, cx, ta_after(cx, ms), open_now, reply);
}

static int teller_last(teller *self, ta_ctx *cx, ta_promise(ta_ref(bank)) reply)
{
    return ta_reply(cx, ta_ref(bank), reply, self->last);
}

static int teller_partner(teller *self, ta_ctx *cx, ta_promise(ta_ref(bank)) reply, ta_str url)
{
    if (!self->last.id)
        self->last = bank_connect(cx, url);
    return teller_last(self, cx, reply);
}

TA_STEP_OK(say_who, teller, void, (ta_promise(ta_str), reply))
{
    return teller_who(self, cx, reply);
}

static int teller_who_after(teller *self, ta_ctx *cx, ta_promise(ta_str) reply, uint32_t ms)
{
    return ta_then(self, cx, ta_after(cx, ms), say_who, reply);
}

TA_STEP_OK(state, teller, void, (ta_sink(ta_str), out))
{
    int status = ta_push(cx, ta_str, out, user_of(cx));
    if (status != TA_OK && status != TA_EFULL)
        return status;
    return ta_then(self, cx, ta_after(cx, 10), state, out);
}

static int teller_statements(teller *self, ta_ctx *cx, ta_sink(ta_str) out)
{
    return ta_then(self, cx, ta_after(cx, 0), state, out);
}

static int teller_enrol(teller *self, ta_ctx *cx, ta_promise(void) reply, ta_ref(pager) back)
{
    ta_retain(cx, back);
    ta_release(cx, self->back);
    self->back = back;
    return ta_done(cx, reply);
}

static int teller_ring(teller *self, ta_ctx *cx, ta_promise(void) reply)
{
    int status = pager_page(cx, self->back, "a payment has come");
    return status == TA_OK ? ta_done(cx, reply) : status;
}

TA_STEP_OK(deposit, teller, void, (ta_promise(void), reply))
{
    self->notes->deposited++;
    return ta_done(cx, reply);
}

static int teller_transfer(teller *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    self->notes->withdrawn++;
    return ta_then(self, cx, ta_after(cx, ms), deposit, reply);
}

TA_STEP_OK(deposit_quietly, teller, void)
{
    self->notes->deposited++;
    return TA_OK;
}

static int teller_transfer_quietly(teller *self, ta_ctx *cx, uint32_t ms)
{
    self->notes->withdrawn++;
    return ta_then(self, cx, ta_after(cx, ms), deposit_quietly);
}

TA_STEP_OK(let_go, teller, void, (ta_promise(void), reply), (ta_bytes, data))
{
    (void)data;
    return ta_done(cx, reply);
}

static int teller_hoard(teller *self, ta_ctx *cx, ta_promise(void) reply, ta_bytes data,
                        uint32_t ms)
{
    return ta_then(self, cx, ta_after(cx, ms), let_go, reply, data);
}

static int teller_work(teller *self, ta_ctx *cx, uint32_t ms)
{
    self->has_waited = !self->has_waited;
    if (self->has_waited)
        return ta_defer(cx, ta_after(cx, ms));
    self->notes->worked++;
    return TA_OK;
}

ta_ref(bank) open_bank(ta_ctx *cx, bank_notes *notes, uint32_t loop)
{
    return ta_spawn_with(cx, teller, &(teller){.notes = notes}, &(ta_spawn_options){.loop = loop});
}

ta_ref(bank) open_banks(ta_ctx *cx, bank_notes *notes, uint32_t count)
{
    return ta_spawn_with(cx, teller, &(teller){.notes = notes},
                         &(ta_spawn_options){.group = count});
}

typedef struct {
    int *count;
} beeper;
TA_ACTOR(beeper, pager);

static int beeper_page(beeper *self, ta_ctx *cx, ta_str text)
{
    (void)cx;
    *self->count += *text != '\0';
    return TA_OK;
}

ta_ref(pager) open_pager(ta_ctx *cx, int *count)
{
    return ta_spawn(cx, beeper, &(beeper){count});
}
