/*
 * `store-calls CALL ...` calls store-bank. The other arguments are those of workload.h, and
 * TARGET is a URL. CALL is one of these:
 *
 *     deposit     as in workload.h
 *     balance     reads the accounts; each must hold what the deposits before FIRST have left
 *     transfer    moves a cent between two random accounts, and ends when every cent has arrived
 */
#include "bank.h"
#include "workload.h"

#define DELIVERY_SECONDS 60.0

typedef struct {
    ta_ctx *cx;
    ta_ref(bank) server;
    struct plan plan;
    int64_t sent;
    int64_t answered;
} client;

TA_STEP(got_balance, client, int64_t, (int64_t, expected))
{
    bench_check(!error, error ? error->message : "");
    bench_check(value == expected, "a balance");
    self->answered++;
    return TA_OK;
}

TA_STEP(transferred, client, void)
{
    bench_check(!error, error ? error->message : "");
    self->answered++;
    return TA_OK;
}

/* Each of these sends call n, or returns false if the connection is full. */

static bool send_deposit(client *self, int64_t n)
{
    ta_ctx *cx = self->cx;
    struct key_name key = key_of(account_of(&self->plan, n));
    ta_future(int64_t) answer = bank_deposit(cx, self->server, key.text, 1);
    if (ta_status(cx, answer) == TA_EFULL) {
        ta_cancel(cx, answer);
        return false;
    }
    int64_t expected = note_deposit(&self->plan, n);
    bench_check(ta_then(self, cx, answer, got_balance, expected) == TA_LATER, "ta_then");
    return true;
}

static bool send_balance(client *self, int64_t n)
{
    ta_ctx *cx = self->cx;
    uint32_t account = account_of(&self->plan, n);
    struct key_name key = key_of(account);
    ta_future(int64_t) answer = bank_balance(cx, self->server, key.text);
    if (ta_status(cx, answer) == TA_EFULL) {
        ta_cancel(cx, answer);
        return false;
    }
    int64_t expected = self->plan.balances[account];
    bench_check(ta_then(self, cx, answer, got_balance, expected) == TA_LATER, "ta_then");
    return true;
}

static void note_transfer(struct plan *plan, int64_t n)
{
    plan->balances[account_of(plan, 2 * n)]--;
    plan->balances[account_of(plan, 2 * n + 1)]++;
}

static bool send_transfer(client *self, int64_t n)
{
    ta_ctx *cx = self->cx;
    struct key_name from = key_of(account_of(&self->plan, 2 * n));
    struct key_name to = key_of(account_of(&self->plan, 2 * n + 1));
    ta_future(void) answer = bank_transfer(cx, self->server, from.text, to.text, 1);
    if (ta_status(cx, answer) == TA_EFULL) {
        ta_cancel(cx, answer);
        return false;
    }
    note_transfer(&self->plan, n);
    bench_check(ta_then(self, cx, answer, transferred) == TA_LATER, "ta_then");
    return true;
}

static void wait_until_ready(const client *self)
{
    bench_check(ta_wait(self->cx, ta_ready(self->cx, self->server), NULL) == TA_OK, "ta_ready");
}

static void run(client *self, bool (*send)(client *self, int64_t n))
{
    struct plan *plan = &self->plan;
    wait_until_ready(self);
    self->sent = self->answered = plan->first;
    plan->began = bench_now();
    while (self->answered < plan->end) {
        int64_t limit = send_limit(plan, self->sent, self->answered);
        while (self->sent < limit && send(self, self->sent))
            self->sent++;
        if (self->answered < self->sent)
            ta_poll(self->cx, -1);
        else if (self->sent < limit)
            wait_until_ready(self);
    }
}

/* Every debit is done, so a balance can only rise. An answer shows only what is on disk. */
static void wait_for_credits(const client *self)
{
    double deadline = bench_now() + DELIVERY_SECONDS;
    for (uint32_t account = 0; account < self->plan.keys;) {
        struct key_name key = key_of(account);
        int64_t cents = 0;
        int status = ta_wait(self->cx, bank_balance(self->cx, self->server, key.text), &cents);
        bench_check(status == TA_OK && cents <= self->plan.balances[account], "a balance");
        bench_check(bench_now() < deadline, "the delivery of every credit");
        account += cents == self->plan.balances[account];
    }
}

int main(int argc, char **argv)
{
    static client self;
    self.plan = plan_of(argc - 1, argv + 1);
    self.cx = ta_open(NULL);
    bench_check(self.cx, "ta_open");
    self.server = bank_connect(self.cx, self.plan.target);
    if (strcmp(argv[1], "transfer") == 0) {
        for (int64_t n = 0; n < self.plan.first; n++)
            note_transfer(&self.plan, n);
        run(&self, send_transfer);
        wait_for_credits(&self);
    } else {
        note_earlier_deposits(&self.plan);
        run(&self, strcmp(argv[1], "deposit") == 0 ? send_deposit : send_balance);
    }
    report_rate(&self.plan);
    return ta_close(self.cx) != TA_OK;
}
