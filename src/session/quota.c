#include "session/quota.h"

#include "session/registry.h"

struct quota {
    size_t connections;
    uint64_t paid_until; /* each new session adds its share of a minute */
};

#define MINUTE (60 * SECOND)

static size_t quota_count(const ta_ctx *cx)
{
    return size_min(size_max(cx->options.memory_budget / (32 * KIB), 256), 65536);
}

uint32_t tai_quota_of(const ta_ctx *cx, const struct pipe_peer *peer)
{
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
    if (!peer->is_remote)
        return 0;
    struct span network = {peer->ip, memcmp(peer->ip, mapped, sizeof mapped) == 0 ? 16 : 8};
    return 1 + (uint32_t)((tai_registry_key(cx, network) >> 1) % quota_count(cx));
}

static struct quota *find(ta_ctx *cx, uint32_t number)
{
    struct registry *registry = tai_registry(cx);
    if (registry && !registry->quotas)
        registry->quotas = tai_alloc_zeroed(quota_count(cx) * sizeof(struct quota));
    return registry && registry->quotas ? &registry->quotas[number - 1] : NULL;
}

int tai_quota_enter(ta_ctx *cx, uint32_t number, struct error *error)
{
    if (number == 0)
        return TA_OK;
    size_t limit = cx->options.limits.max_address_connections;
    tai_runtime_lock(cx, true);
    struct quota *quota = find(cx, number);
    bool has_room = quota && quota->connections < limit;
    if (has_room)
        quota->connections++;
    tai_runtime_lock(cx, false);
    if (has_room || !quota)
        return has_room ? TA_OK : tai_error_no_memory(error);
    return tai_error_set(error, TA_ELIMIT,
                         "this address has %zu connections (limit max_address_connections)", limit);
}

void tai_quota_leave(ta_ctx *cx, uint32_t number)
{
    if (number == 0)
        return;
    tai_runtime_lock(cx, true);
    registry_of(cx->runtime)->quotas[number - 1].connections--;
    tai_runtime_lock(cx, false);
}

int tai_quota_spend(ta_ctx *cx, uint32_t number, struct error *error)
{
    if (number == 0)
        return TA_OK;
    struct quota *quota = find(cx, number);
    if (!quota)
        return tai_error_no_memory(error);
    size_t limit = cx->options.limits.max_address_sessions;
    uint64_t now = loop_now(cx);
    uint64_t paid_until = u64_max(quota->paid_until, now) + MINUTE / limit;
    if (paid_until > now + MINUTE)
        return tai_error_set(error, TA_ELIMIT,
                             "this address has begun %zu sessions in a minute (limit "
                             "max_address_sessions)",
                             limit);
    quota->paid_until = paid_until;
    return TA_OK;
}
