/*
 * The one actor that pages call. It checks what was typed, and passes the call on. A wallet's key
 * always comes from the caller's login and never from an argument, so nobody reaches another's.
 */
#include "auction.h"

typedef struct {
    char unused;
} front_desk;
TA_ACTOR(front_desk, house);

static int get_user(ta_ctx *cx, ta_str *user)
{
    const ta_peer *caller = ta_caller(cx);
    *user = caller ? caller->user : NULL;
    return *user ? TA_OK : ta_raise(cx, "auction.guest", "log in first");
}

static int check_range(ta_ctx *cx, const char *what, int64_t value, int most)
{
    if (value >= 1 && value <= most)
        return TA_OK;
    return ta_raise(cx, "auction.invalid", "%s must be from 1 to %d", what, most);
}

/* A demo's login: whoever gives a name is that user. See docs/how-to/login.md for a real one. */
static int front_desk_login(front_desk *self, ta_ctx *cx, ta_promise(void) reply, ta_str name)
{
    (void)self;
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (size == 0 || size > MOST_NAME_BYTES || name[size])
        return ta_fail(cx, reply, "auction.invalid",
                       "a name has 1 to %d letters from a to z or digits", MOST_NAME_BYTES);
    TA_TRY(ta_login(cx, name, ta_nobody));
    return ta_done(cx, reply);
}

static int front_desk_logout(front_desk *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    TA_TRY(ta_logout(cx));
    return ta_done(cx, reply);
}

static int front_desk_whoami(front_desk *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)self;
    ta_str user;
    TA_TRY(get_user(cx, &user));
    return ta_reply(cx, ta_str, reply, user);
}

static int front_desk_sell(front_desk *self, ta_ctx *cx, ta_promise(uint64_t) reply, ta_str request,
                           ta_str title, int64_t price, int seconds)
{
    (void)self;
    ta_str user;
    TA_TRY(get_user(cx, &user));
    TA_TRY(check_range(cx, "the title's size in bytes", (int64_t)strlen(title), MOST_TITLE_BYTES));
    TA_TRY(check_range(cx, "the price", price, MOST_COINS));
    TA_TRY(check_range(cx, "the seconds", seconds, MOST_SECONDS));

    /* The catalog sees a local call, and those share their keys. The name keeps users apart. */
    ta_ctx *once = ta_with_idempotency_key(cx, ta_fmt(cx, "%s:%s", user, request));
    listing first = {.title = title, .seller = user, .price = price, .leader = "", .is_open = true};
    return ta_forward(cx, reply, catalogs_add(once, the_catalog(cx), first, seconds));
}

static int front_desk_bid(front_desk *self, ta_ctx *cx, ta_promise(void) reply, uint64_t lot,
                          int64_t coins)
{
    (void)self;
    ta_str user;
    TA_TRY(get_user(cx, &user));
    TA_TRY(check_range(cx, "a bid", coins, MOST_COINS));
    return ta_forward(cx, reply, wallets_bid(cx, all_wallets(cx), user, lot, coins));
}

static int front_desk_watch_lots(front_desk *self, ta_ctx *cx, ta_sink(ta_list(listing)) out)
{
    (void)self;
    return ta_forward(cx, out, catalogs_watch(cx, the_catalog(cx)));
}

static int front_desk_watch_wallet(front_desk *self, ta_ctx *cx, ta_sink(funds) out)
{
    (void)self;
    ta_str user;
    TA_TRY(get_user(cx, &user));
    return ta_forward(cx, out, wallets_watch(cx, all_wallets(cx), user));
}

ta_ref(house) start_house(ta_ctx *cx)
{
    return front_desk_spawn(cx);
}
