#include "client/routes.h"

#include "actor/stream/stream.h"
#include "client/gather.h"
#include "client/route_key.h"

static bool is_live(const struct balancer_member *member)
{
    return proxy_find(member->balancer->cx, member->handle) != NULL;
}

static bool is_ready(struct balancer_member *member)
{
    struct proxy *proxy = proxy_find(member->balancer->cx, member->handle);
    return proxy && proxy->ops->readiness(proxy, &member->wake) == TA_OK;
}

/* Any instance can answer the built-in rpc.* methods. */
static bool is_builtin(const struct outgoing_call *outgoing)
{
    return strncmp(outgoing->name, "rpc.", 4) == 0 &&
           !(outgoing->future && (outgoing->future->proxy_bits & PROXY_GATHERS));
}

/* Choosing one member. These return NULL if there is none. */

static struct balancer_member *next_ready(struct load_balancer *balancer, bool advances)
{
    size_t count = balancer_size(balancer);
    for (size_t i = 0, index = balancer->next_member; i < count; i++, index++) {
        index = index < count ? index : 0;
        if (!is_ready(balancer_member_at(balancer, index)))
            continue;
        balancer->next_member = advances ? index + 1 : balancer->next_member;
        return balancer_member_at(balancer, index);
    }
    return NULL;
}

static struct balancer_member *oldest(const struct load_balancer *balancer)
{
    for (size_t i = 0; i < balancer_size(balancer); i++)
        if (is_live(balancer_member_at(balancer, i)))
            return balancer_member_at(balancer, i);
    return NULL;
}

/*
 * Keys are assigned by rendezvous hashing, so only its own keys move when an instance comes or
 * goes.
 */
static struct balancer_member *owner_of_key(const struct load_balancer *balancer, uint64_t key)
{
    struct balancer_member *best = NULL;
    uint64_t highest = 0;
    for (size_t i = 0; i < balancer_size(balancer); i++) {
        struct balancer_member *member = balancer_member_at(balancer, i);
        uint64_t score = key ^ member->id;
        score = (score ^ score >> 30) * 0xbf58476d1ce4e5b9U;
        score = (score ^ score >> 27) * 0x94d049bb133111ebU;
        score ^= score >> 31;
        if (score >= highest && is_live(member)) {
            best = member;
            highest = score;
        }
    }
    return best;
}

/*
 * A member that is not ready queues the call itself, so that calls for other members do not wait.
 */
static int send_to_member(struct balancer_member *member, const struct outgoing_call *outgoing)
{
    if (!member)
        return TA_LATER;
    struct proxy *proxy = proxy_find(member->balancer->cx, member->handle);
    int status = proxy->ops->send(proxy, outgoing);
    if (status == TA_OK && outgoing->future)
        outgoing->future->callee.handle = member->handle;
    return status == TA_EFULL && !is_ready(member) ? TA_LATER : status;
}

/* Sending to several members. */

static bool all_are_ready(struct load_balancer *balancer)
{
    size_t ready = 0;
    for (size_t i = 0; i < balancer_size(balancer); i++) {
        if (is_ready(balancer_member_at(balancer, i)))
            ready++;
        else if (is_live(balancer_member_at(balancer, i)))
            return false;
    }
    return ready > 0;
}

static int send_to_many(struct load_balancer *balancer, const struct outgoing_call *outgoing)
{
    ta_ctx *cx = balancer->cx;
    bool takes_first = balancer->route == ROUTE_FIRST && outgoing->future;
    if (takes_first ? !next_ready(balancer, false) : !all_are_ready(balancer))
        return TA_LATER;
    ta_handle targets[MOST_MEMBERS];
    size_t count = 0;
    for (size_t i = 0; i < balancer_size(balancer); i++)
        if (is_ready(balancer_member_at(balancer, i)))
            targets[count++] = balancer_member_at(balancer, i)->handle;
    if (outgoing->future)
        return tai_gather_start(cx, outgoing, targets, count, takes_first);
    int status = TA_OK;
    for (size_t i = 0; i < count && status == TA_OK; i++)
        status = tai_send(cx, targets[i], outgoing);
    return status;
}

int tai_route_check(struct load_balancer *balancer, const struct outgoing_call *outgoing)
{
    uint64_t key;
    if (balancer->route == ROUTE_SPREAD || balancer->route == ROUTE_STANDBY || is_builtin(outgoing))
        return TA_OK;
    if (balancer->route == ROUTE_KEY)
        return tai_route_key_hash(balancer->cx, outgoing, balancer->key_path, &key);
    if (future_stream(outgoing->future) || (outgoing->type->flags & TA_FLAG_STREAMS))
        return loop_fail(
            balancer->cx, TA_EINVAL,
            "%s: a stream has one writer and one reader, so route=first and route=all take none",
            tai_quote(outgoing->name, outgoing->name_size).text);
    return TA_OK;
}

/* Whether any one instance could serve the call. `request` may be NULL. */
static bool is_for_any(const struct load_balancer *balancer, const struct outgoing_call *outgoing)
{
    return balancer->route == ROUTE_SPREAD ||
           (balancer->route == ROUTE_FIRST && (!outgoing || outgoing->future));
}

/* If any instance will do, the call does not wait for slow ones to be found. */
static bool knows_enough(const struct load_balancer *balancer, const struct outgoing_call *outgoing)
{
    return is_for_any(balancer, outgoing) ? balancer->watch.has_prompt_instances
                                          : balancer->watch.has_all_instances;
}

int tai_route_send(struct load_balancer *balancer, const struct outgoing_call *outgoing)
{
    uint64_t key;
    if (balancer->overflow_ticks > 0 && !is_for_any(balancer, outgoing))
        return loop_fail(balancer->cx, TA_ELIMIT, TOO_MANY_INSTANCES);
    if (!knows_enough(balancer, outgoing))
        return TA_LATER;
    if (balancer->route == ROUTE_STANDBY)
        return send_to_member(oldest(balancer), outgoing);
    if (balancer->route == ROUTE_SPREAD || is_builtin(outgoing))
        return send_to_member(next_ready(balancer, true), outgoing);
    if (balancer->route != ROUTE_KEY)
        return send_to_many(balancer, outgoing);
    int status = tai_route_key_hash(balancer->cx, outgoing, balancer->key_path, &key);
    return status == TA_OK ? send_to_member(owner_of_key(balancer, key), outgoing) : status;
}

bool tai_route_has_room(struct load_balancer *balancer)
{
    if (!knows_enough(balancer, NULL))
        return false;
    if (balancer->route == ROUTE_STANDBY)
        return oldest(balancer) && is_ready(oldest(balancer));
    return balancer->route == ROUTE_ALL ? all_are_ready(balancer)
                                        : next_ready(balancer, false) != NULL;
}
