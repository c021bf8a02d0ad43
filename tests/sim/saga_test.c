/*
 * A bid reserves funds on one host and is placed on another. However and whenever its caller
 * leaves, funds stay reserved only for the bids that were placed.
 */
#include "support.h"

TA_STRUCT(offer, (int, id), (int, cents));

#define wallet_METHODS                \
    TA_ASK(void, reserve, (offer, o)) \
    TA_ASK(void, release, (int, id))
TA_INTERFACE(wallet);

#define auction_METHODS TA_ASK(ta_str, place, (offer, o))
TA_INTERFACE(auction);

TA_DECLARE_INTERFACE(account);
#define account_METHODS             \
    TA_ASK(ta_ref(account), login)  \
    TA_TELL(logout)                 \
    TA_ASK(ta_str, bid, (offer, o)) \
    TA_ASK(ta_str, bid_cancelably, (offer, o))
TA_DEFINE_INTERFACE(account);

enum { BIDS = 4 };

static struct {
    int reserved[BIDS];
    int placed[BIDS];
    int released;
} books;

typedef struct {
    int unused;
} house;
TA_ACTOR(house, wallet, TA_ALSO(auction), TA_ASYNC(place));

static int house_reserve(house *self, ta_ctx *cx, ta_promise(void) reply, offer o)
{
    (void)self;
    books.reserved[o.id] = o.cents;
    return ta_done(cx, reply);
}

static int house_release(house *self, ta_ctx *cx, ta_promise(void) reply, int id)
{
    (void)self;
    books.reserved[id] = 0;
    books.released++;
    return ta_done(cx, reply);
}

static int house_place(house *self, ta_ctx *cx, ta_promise(ta_str) reply, offer o)
{
    (void)self;
    TA_TRY(ta_await(cx, ta_after(cx, 5), NULL));
    if (o.cents < 100)
        return ta_fail(cx, reply, "auction.low", "%d is too low", o.cents);
    books.placed[o.id] = o.cents;
    return ta_reply(cx, ta_str, reply, "placed");
}

typedef struct {
    ta_ref(wallet) wallets;
    ta_ref(auction) auctions;
} bidder;
TA_ACTOR(bidder, account, TA_ASYNC(bid), TA_ASYNC(bid_cancelably, TA_CANCELABLE));

static int bidder_bid(bidder *self, ta_ctx *cx, ta_promise(ta_str) reply, offer o)
{
    TA_TRY(ta_await(cx, wallet_reserve(cx, self->wallets, o), NULL));
    ta_str receipt;
    int status = ta_await(cx, auction_place(cx, self->auctions, o), &receipt);
    if (status != TA_OK) {
        ta_await(cx, wallet_release(cx, self->wallets, o.id), NULL);
        return status;
    }
    return ta_reply(cx, ta_str, reply, receipt);
}

/* The same code with inherited cancellation, to show that this test can see a leak. */
static int bidder_bid_cancelably(bidder *self, ta_ctx *cx, ta_promise(ta_str) reply, offer o)
{
    return bidder_bid(self, cx, reply, o);
}

static int bidder_login(bidder *self, ta_ctx *cx, ta_promise(ta_ref(account)) reply)
{
    ta_ref(account) own = ta_spawn(cx, bidder, self);
    TA_TRY(ta_login(cx, "ada", own));
    return ta_reply(cx, ta_ref(account), reply, own);
}

static int bidder_logout(bidder *self, ta_ctx *cx)
{
    (void)self;
    return ta_logout(cx);
}

enum leaving {
    STAYS,
    CANCELS,
    TIMES_OUT,
    DISCONNECTS,
    LOGS_OUT,
    IS_REVOKED,
    IS_CUT_OFF,
    SERVER_CLOSES,
    WAYS
};

/* Returns whether the books balance after the caller has left at that moment. */
static bool play(enum leaving leaving, uint32_t at_ms, bool is_cancelable)
{
    memset(&books, 0, sizeof books);
    ta_sim *sim = ta_sim_open(&(ta_sim_options){
        .seed = at_ms, .delay_us = 2000, .jitter_us = 1500, .splits_reads = true});
    ta_options options = {.log = ignore_log, .threads = 1 + at_ms % 2};
    ta_ctx *back = ta_sim_host(sim, "back", &options);
    ta_ctx *front = ta_sim_host(sim, "front", &options);
    ta_ctx *cx = ta_sim_host(sim, "user", &(ta_options){.log = ignore_log, .drain_ms = 1});
    assert_ok(ta_listen(back, "tcp://back:1", house_spawn(back)));
    bidder first = {wallet_connect(front, "tcp://back:1"), auction_connect(front, "tcp://back:1")};
    assert_ok(ta_listen(front, "tcp://front:1", ta_spawn(front, bidder, &first)));
    ta_ref(account) door = account_connect(cx, "tcp://front:1");
    ta_ref(account) own;
    assert_ok(ta_wait(cx, account_login(cx, door), &own));
    assert_ok(ta_retain(cx, own));

    ta_future(ta_str) bids[BIDS];
    for (int i = 0; i < BIDS; i++)
        bids[i] = (is_cancelable ? account_bid_cancelably : account_bid)(
            ta_within(cx, leaving == TIMES_OUT ? at_ms : 0), own, (offer){i, i % 2 ? 50 : 150});
    assert_ok(ta_wait(cx, ta_after(cx, at_ms), NULL));
    for (int i = 0; i < BIDS && leaving == CANCELS; i++)
        ta_cancel(cx, bids[i]);
    if (leaving == DISCONNECTS)
        ta_close(cx);
    else if (leaving == LOGS_OUT)
        assert_ok(account_logout(cx, own));
    else if (leaving == IS_REVOKED)
        assert_int_equal(ta_revoke(front, "ada"), 1);
    else if (leaving == IS_CUT_OFF)
        assert_ok(ta_sim_partition(sim, "user", "front", true));
    else if (leaving == SERVER_CLOSES)
        ta_close(front);
    else if (leaving == STAYS)
        assert_fails(cx, ta_wait(cx, bids[1], NULL), TA_EFAILED, "50 is too low");
    assert_ok(ta_wait(back, ta_after(back, 1000), NULL));

    bool balances = memcmp(books.reserved, books.placed, sizeof books.placed) == 0;
    if (leaving != DISCONNECTS)
        ta_close(cx);
    if (leaving != SERVER_CLOSES)
        ta_close(front);
    ta_close(back);
    assert_ok(ta_sim_close(sim));
    return balances;
}

TEST(the_saga_leaves_nothing_reserved_whenever_its_caller_leaves)
{
    for (enum leaving leaving = STAYS; leaving < WAYS; leaving++) {
        int released = 0;
        for (uint32_t at_ms = 1; at_ms <= 32; at_ms++) {
            if (!play(leaving, at_ms, false))
                fail_msg("way %d of leaving, at %u ms", leaving, at_ms);
            released += books.released;
        }
        assert_in_range(released, 50, 64);
    }
}

TEST(the_same_code_leaks_if_it_inherits_the_cancel)
{
    int leaks = 0;
    for (uint32_t at_ms = 1; at_ms <= 32; at_ms++)
        leaks += !play(TIMES_OUT, at_ms, true);
    assert_in_range(leaks, 5, 31);
}
