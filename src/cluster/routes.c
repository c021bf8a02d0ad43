/*
 * Routes: which members of a fleet get a call.
 */
#include "actor/stream/stream.h"
#include "cluster/fleet.h"

static bool is_there(const struct member *member)
{
    return proxy_find(member->fleet->cx, member->handle) != NULL;
}

static bool is_ready(struct member *member)
{
    struct proxy *proxy = proxy_find(member->fleet->cx, member->handle);
    return proxy && proxy->ops->readiness(proxy, &member->wake) == TA_OK;
}

/* Any instance can answer these. */
static bool is_for_runtime(const struct outgoing_call *request)
{
    return strncmp(request->name, "rpc.", 4) == 0 &&
           !(request->future && (request->future->proxy_bits & PROXY_GATHERS));
}

/* One member. These give NULL if there is none. */

static struct member *next_ready(struct fleet *fleet, bool takes_turn)
{
    size_t count = fleet_size(fleet);
    for (size_t i = 0, index = fleet->turn; i < count; i++, index++) {
        index = index < count ? index : 0;
        if (!is_ready(fleet_member(fleet, index)))
            continue;
        fleet->turn = takes_turn ? index + 1 : fleet->turn;
        return fleet_member(fleet, index);
    }
    return NULL;
}

static struct member *oldest(const struct fleet *fleet)
{
    for (size_t i = 0; i < fleet_size(fleet); i++)
        if (is_there(fleet_member(fleet, i)))
            return fleet_member(fleet, i);
    return NULL;
}

/* Each instance bids for each key, so only its own keys move when one comes or goes. */
static struct member *highest_bidder(const struct fleet *fleet, uint64_t key)
{
    struct member *best = NULL;
    uint64_t highest = 0;
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        struct member *member = fleet_member(fleet, i);
        uint64_t bid = key ^ member->id;
        bid = (bid ^ bid >> 30) * 0xbf58476d1ce4e5b9U;
        bid = (bid ^ bid >> 27) * 0x94d049bb133111ebU;
        bid ^= bid >> 31;
        if (bid >= highest && is_there(member)) {
            best = member;
            highest = bid;
        }
    }
    return best;
}

/* One that is not ready may still hold the call, so that it keeps no call for another waiting. */
static int hand_to(struct member *member, const struct outgoing_call *request)
{
    if (!member)
        return TA_LATER;
    struct proxy *proxy = proxy_find(member->fleet->cx, member->handle);
    int status = proxy->ops->send(proxy, request);
    if (status == TA_OK && request->future)
        request->future->callee.handle = member->handle;
    return status == TA_EFULL && !is_ready(member) ? TA_LATER : status;
}

/* All members. */

static bool all_are_ready(struct fleet *fleet)
{
    size_t ready = 0;
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        if (is_ready(fleet_member(fleet, i)))
            ready++;
        else if (is_there(fleet_member(fleet, i)))
            return false;
    }
    return ready > 0;
}

static int send_to_many(struct fleet *fleet, const struct outgoing_call *request)
{
    ta_ctx *cx = fleet->cx;
    bool takes_first = fleet->route == ROUTE_FIRST && request->future;
    if (takes_first ? !next_ready(fleet, false) : !all_are_ready(fleet))
        return TA_LATER;
    ta_handle targets[MOST_MEMBERS];
    size_t count = 0;
    for (size_t i = 0; i < fleet_size(fleet); i++)
        if (is_ready(fleet_member(fleet, i)))
            targets[count++] = fleet_member(fleet, i)->handle;
    if (request->future)
        return tai_gather(cx, request, targets, count, takes_first);
    int status = TA_OK;
    for (size_t i = 0; i < count && status == TA_OK; i++)
        status = tai_send(cx, targets[i], request);
    return status;
}

int tai_route_check(struct fleet *fleet, const struct outgoing_call *request)
{
    uint64_t key;
    if (fleet->route == ROUTE_SPREAD || fleet->route == ROUTE_STANDBY || is_for_runtime(request))
        return TA_OK;
    if (fleet->route == ROUTE_KEY)
        return tai_key_of(fleet->cx, request, fleet->by, &key);
    if (future_stream(request->future) || (request->type->flags & TA_FLAG_STREAMS))
        return loop_fail(
            fleet->cx, TA_EINVAL,
            "%s: a stream has one writer and one reader, so route=first and route=all take none",
            tai_quote(request->name, request->name_size).text);
    return TA_OK;
}

/* `request` may be NULL. */
static bool is_for_any(const struct fleet *fleet, const struct outgoing_call *request)
{
    return fleet->route == ROUTE_SPREAD ||
           (fleet->route == ROUTE_FIRST && (!request || request->future));
}

/* Where any instance will do, a slow one is not waited for. */
static bool knows_enough(const struct fleet *fleet, const struct outgoing_call *request)
{
    return is_for_any(fleet, request) ? fleet->roster.is_settled : fleet->roster.is_complete;
}

int tai_route_send(struct fleet *fleet, const struct outgoing_call *request)
{
    uint64_t key;
    if (fleet->incomplete_ticks > 0 && !is_for_any(fleet, request))
        return loop_fail(fleet->cx, TA_ELIMIT, TOO_MANY_INSTANCES);
    if (!knows_enough(fleet, request))
        return TA_LATER;
    if (fleet->route == ROUTE_STANDBY)
        return hand_to(oldest(fleet), request);
    if (fleet->route == ROUTE_SPREAD || is_for_runtime(request))
        return hand_to(next_ready(fleet, true), request);
    if (fleet->route != ROUTE_KEY)
        return send_to_many(fleet, request);
    int status = tai_key_of(fleet->cx, request, fleet->by, &key);
    return status == TA_OK ? hand_to(highest_bidder(fleet, key), request) : status;
}

bool tai_route_has_room(struct fleet *fleet)
{
    if (!knows_enough(fleet, NULL))
        return false;
    if (fleet->route == ROUTE_STANDBY)
        return oldest(fleet) && is_ready(oldest(fleet));
    return fleet->route == ROUTE_ALL ? all_are_ready(fleet) : next_ready(fleet, false) != NULL;
}
