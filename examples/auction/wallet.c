/*
 * One user's coins. Each coin is either available, or reserved for the user's one bid on a lot.
 * Only that lot ends the reservation, with either `release` or `pay`.
 */
#include "auction.h"

typedef struct {
    funds saved;
    ta_topic(funds) changes;
} wallet;
TA_ACTOR(wallet, wallets, TA_DURABLE_MEMBER(funds, saved), TA_ON_START(wallet_start));

static int wallet_start(wallet *self, ta_ctx *cx)
{
    self->changes = ta_topic_open(cx, funds, TA_SLOW_LATEST, 1);
    return self->changes.id ? TA_OK : TA_ENOMEM;
}

static int wallet_watch(wallet *self, ta_ctx *cx, ta_sink(funds) out, ta_str name)
{
    (void)name;
    TA_TRY(ta_push(cx, funds, out, self->saved));
    return ta_subscribe(cx, self->changes, out);
}

static int wallet_bid(wallet *self, ta_ctx *cx, ta_promise(void) reply, ta_str name, uint64_t lot,
                      int64_t coins)
{
    if (ta_map_get(cx, coins_by_lot, &self->saved.reserved, lot))
        return ta_fail(cx, reply, "auction.has_bid", "you already have a bid on this lot");
    if (coins > self->saved.available)
        return ta_fail(cx, reply, "auction.short", "you do not have that many coins available");

    self->saved.available -= coins;
    TA_TRY_OR_UNDO(cx, ta_map_put(cx, coins_by_lot, &self->saved.reserved, lot, coins));
    TA_TRY_OR_UNDO(cx, lots_offer(cx, all_lots(cx), lot, name, coins));
    TA_TRY_OR_UNDO(cx, ta_publish(cx, funds, self->changes, self->saved));
    return ta_done(cx, reply);
}

static int record(wallet *self, ta_ctx *cx, entry news)
{
    TA_TRY_OR_UNDO(cx, ta_list_append(cx, entry, &self->saved.history, news));
    TA_TRY_OR_UNDO(cx, ta_list_keep_last(cx, entry, &self->saved.history, MOST_ENTRIES));
    TA_TRY_OR_UNDO(cx, ta_publish(cx, funds, self->changes, self->saved));
    return TA_OK;
}

/* Ends the reservation for a lot, and gives its coins. */
static int take_reserved(wallet *self, ta_ctx *cx, uint64_t lot, int64_t *coins)
{
    const int64_t *reserved = ta_map_get(cx, coins_by_lot, &self->saved.reserved, lot);
    if (!reserved)
        return ta_raise(cx, "auction.no_bid", "nothing is reserved for this lot");
    *coins = *reserved;
    return ta_map_remove(cx, coins_by_lot, &self->saved.reserved, lot);
}

static int wallet_release(wallet *self, ta_ctx *cx, ta_str name, uint64_t lot, outcome reason)
{
    (void)name;
    int64_t coins = 0;
    TA_TRY_OR_UNDO(cx, take_reserved(self, cx, lot, &coins));
    self->saved.available += coins;
    return record(self, cx, (entry){reason, lot, coins});
}

static int wallet_pay(wallet *self, ta_ctx *cx, ta_str name, uint64_t lot, ta_str seller)
{
    (void)name;
    int64_t coins = 0;
    TA_TRY_OR_UNDO(cx, take_reserved(self, cx, lot, &coins));
    TA_TRY_OR_UNDO(cx, wallets_receive(cx, all_wallets(cx), seller, lot, coins));
    return record(self, cx, (entry){outcome_bought, lot, coins});
}

static int wallet_receive(wallet *self, ta_ctx *cx, ta_str name, uint64_t lot, int64_t coins)
{
    (void)name;
    self->saved.available += coins;
    return record(self, cx, (entry){coins ? outcome_sold : outcome_unsold, lot, coins});
}

ta_ref(wallets) start_wallets(ta_ctx *cx)
{
    return ta_keyed_with(cx, wallet, "wallets", &(wallet){.saved.available = FIRST_COINS}, NULL);
}

ta_ref(wallets) all_wallets(ta_ctx *cx)
{
    return ta_keyed(cx, wallet, "wallets");
}
