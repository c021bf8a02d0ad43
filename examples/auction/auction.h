/*
 * The auction's interfaces. Pages call only the `house`. Behind it are three durable kinds: a
 * wallet for each user, an actor for each lot, and one catalog. No peer gets a reference to those.
 *
 *     house -> catalog.add -> lot.open
 *     house -> wallet.bid  -> lot.offer -> wallet.release, for a bid that is refused or outbid
 *     timer -> lot.close   -> wallet.pay -> wallet.receive
 *
 * Each arrow from a durable actor is a durable tell. It is stored with the sender's changes and
 * takes effect exactly once, so no crash can lose a coin or make one.
 */
#ifndef AUCTION_H
#define AUCTION_H

#include <tellask/store.h>
#include <tellask/tellask.h>

enum {
    FIRST_COINS = 1000,
    EXTENSION_MS = 15000, /* the time that a bid leaves for the next bid */
    MOST_COINS = 1000000, /* in a price or a bid */
    MOST_SECONDS = 3600,
    MOST_NAME_BYTES = 24,
    MOST_TITLE_BYTES = 240,
    MOST_LOTS = 100,  /* in the catalog */
    MOST_ENTRIES = 20 /* in a wallet's history */
};

/* While `leader` is empty, `price` is the lowest first bid. After that, it is the leader's bid. */
TA_STRUCT(listing, (uint64_t, id), (ta_str, title), (ta_str, seller), (int64_t, price),
          (ta_str, leader), (int64_t, closes_ms), (bool, is_open));

TA_ENUM(outcome, refused, outbid, bought, sold, unsold);
TA_STRUCT(entry, (outcome, outcome), (uint64_t, lot), (int64_t, coins));
TA_MAP(coins_by_lot, uint64_t, int64_t);
TA_STRUCT(funds, (int64_t, available), (coins_by_lot, reserved), (ta_list(entry), history));

/*
 * `sell` returns the lot's id, and puts up only one lot for each `request`. `bid` returns once the
 * coins are reserved. The wallet's history then tells what became of the bid.
 */
#define house_METHODS                                                                            \
    TA_ASK(void, login, (ta_str, name))                                                          \
    TA_ASK(void, logout)                                                                         \
    TA_ASK(ta_str, whoami)                                                                       \
    TA_ASK(uint64_t, sell, (ta_str, request), (ta_str, title), (int64_t, price), (int, seconds)) \
    TA_ASK(void, bid, (uint64_t, lot), (int64_t, coins))                                         \
    TA_STREAM(ta_list(listing), watch_lots)                                                      \
    TA_STREAM(funds, watch_wallet)
TA_INTERFACE(house);

#define wallets_METHODS                                                  \
    TA_ASK(void, bid, (ta_str, name), (uint64_t, lot), (int64_t, coins)) \
    TA_STREAM(funds, watch, (ta_str, name))                              \
    TA_TELL(release, (ta_str, name), (uint64_t, lot), (outcome, reason)) \
    TA_TELL(pay, (ta_str, name), (uint64_t, lot), (ta_str, seller))      \
    TA_TELL(receive, (ta_str, name), (uint64_t, lot), (int64_t, coins))
TA_INTERFACE(wallets);

#define lots_METHODS                                                   \
    TA_TELL(open, (uint64_t, id), (listing, first), (int, seconds))    \
    TA_TELL(offer, (uint64_t, id), (ta_str, bidder), (int64_t, coins)) \
    TA_TELL(close, (uint64_t, id))
TA_INTERFACE(lots);

#define catalogs_METHODS                                    \
    TA_ASK(uint64_t, add, (listing, first), (int, seconds)) \
    TA_STREAM(ta_list(listing), watch)                      \
    TA_TELL(update, (listing, latest))
TA_INTERFACE(catalogs);

/* These make a kind that has a first state or options. Call them before the three below. */
ta_ref(wallets) start_wallets(ta_ctx *cx);
ta_ref(catalogs) start_catalog(ta_ctx *cx);

/* Each returns the reference for a kind, and makes the kind if it is new. */
ta_ref(wallets) all_wallets(ta_ctx *cx);
ta_ref(lots) all_lots(ta_ctx *cx);
ta_ref(catalogs) the_catalog(ta_ctx *cx);

ta_ref(house) start_house(ta_ctx *cx);

#endif
