/*
 * One lot, which decides who wins it. Each offer ends in exactly one `release` or `pay` to the
 * bidder's wallet. An open lot has one timer, which closes it.
 */
#include "auction.h"

TA_STRUCT(lot, (listing, shown), (int64_t, extension_ms));
TA_ACTOR(lot, lots, TA_DURABLE);

static int64_t now_ms(ta_ctx *cx)
{
    ta_time now = ta_date(cx);
    return now.seconds * 1000 + now.nanoseconds / 1000000;
}

/* The new timer replaces the old one, since it has the same name. */
static int close_after(lot *self, ta_ctx *cx, int64_t ms)
{
    self->shown.closes_ms = now_ms(cx) + ms;
    return lots_close(cx, ta_durable_timer(cx, lots, "close", (uint64_t)ms), self->shown.id);
}

static int tell_catalog(const lot *self, ta_ctx *cx)
{
    TA_TRY_OR_UNDO(cx, catalogs_update(cx, the_catalog(cx), self->shown));
    return TA_OK;
}

static int lot_open(lot *self, ta_ctx *cx, uint64_t id, listing first, int seconds)
{
    (void)id;
    int64_t ms = (int64_t)seconds * 1000;
    self->extension_ms = ms < EXTENSION_MS ? ms : EXTENSION_MS;
    TA_TRY_OR_UNDO(cx, ta_assign(cx, listing, &self->shown, first));
    TA_TRY_OR_UNDO(cx, close_after(self, cx, ms));
    return tell_catalog(self, cx);
}

static bool has_leader(const listing *shown)
{
    return shown->leader && shown->leader[0];
}

/* A lot that was never put up is all zeros, so it is not open. */
static bool accepts(const listing *shown, ta_str bidder, int64_t coins)
{
    return shown->is_open && strcmp(bidder, shown->seller) != 0 &&
           (has_leader(shown) ? coins > shown->price : coins >= shown->price);
}

static int lot_offer(lot *self, ta_ctx *cx, uint64_t id, ta_str bidder, int64_t coins)
{
    listing *shown = &self->shown;
    int64_t left_ms = shown->closes_ms - now_ms(cx);
    if (left_ms <= 0 || !accepts(shown, bidder, coins)) {
        TA_TRY_OR_UNDO(cx, wallets_release(cx, all_wallets(cx), bidder, id, outcome_refused));
        return TA_OK;
    }
    if (has_leader(shown))
        TA_TRY_OR_UNDO(cx, wallets_release(cx, all_wallets(cx), shown->leader, id, outcome_outbid));
    if (left_ms < self->extension_ms)
        TA_TRY_OR_UNDO(cx, close_after(self, cx, self->extension_ms));
    TA_TRY_OR_UNDO(cx, ta_assign(cx, ta_str, &shown->leader, bidder));
    shown->price = coins;
    return tell_catalog(self, cx);
}

static int lot_close(lot *self, ta_ctx *cx, uint64_t id)
{
    listing *shown = &self->shown;
    shown->is_open = false;
    if (has_leader(shown))
        TA_TRY_OR_UNDO(cx, wallets_pay(cx, all_wallets(cx), shown->leader, id, shown->seller));
    else
        TA_TRY_OR_UNDO(cx, wallets_receive(cx, all_wallets(cx), shown->seller, id, 0));
    return tell_catalog(self, cx);
}

ta_ref(lots) all_lots(ta_ctx *cx)
{
    return ta_keyed(cx, lot, "lots");
}
