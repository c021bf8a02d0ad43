#include "session/registry.h"

#include "session/state.h"

#include <tellask/heap.h>

struct registry *tai_registry(ta_ctx *cx)
{
    struct registry *registry = registry_of(cx->runtime);
    if (!registry && (registry = tai_alloc_zeroed(sizeof *registry))) {
        list_init(&registry->by_age);
        list_init(&registry->by_idle_time);
        cx->runtime->extensions[EXTENSION_SESSION] = registry;
    }
    return registry;
}

void tai_registry_free(struct runtime *runtime)
{
    struct registry *registry = registry_of(runtime);
    if (!registry)
        return;
    struct secret_table *tables[] = {&registry->sessions, &registry->names, &registry->tickets,
                                     &registry->polls};
    for (size_t i = 0; i < count_of(tables); i++)
        for (size_t k = 0; k < count_of(tables[i]->shards); k++)
            tai_table_free(&tables[i]->shards[k]);
    tai_table_free(&registry->waiting_polls);
    ta_free(registry->quotas);
    ta_free(registry);
}

uint64_t tai_registry_key(const ta_ctx *cx, struct span bytes)
{
    uint64_t salt = session_loop(cx->runtime->loops[0])->salt;
    uint64_t digest = table_secret_key(bytes.size, salt);
    for (size_t at = 0; at < bytes.size; at += sizeof digest) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes.bytes + at, size_min(bytes.size - at, sizeof word));
        digest = table_secret_key(digest + word, salt);
    }
    return digest | 1;
}

static uint64_t key_of(const ta_ctx *cx, const struct secret *secret)
{
    return tai_registry_key(cx, (struct span){secret, sizeof *secret});
}

bool tai_secret_table_issue(ta_ctx *cx, struct secret_table *table, struct secret *secret)
{
    while (secret_draw(secret, cx->host)) {
        uint64_t key = key_of(cx, secret);
        if (!table_find(secret_table_shard(table, key), key))
            return tai_table_set(secret_table_shard(table, key), key, (uintptr_t)secret);
    }
    return false;
}

void tai_secret_table_remove(ta_ctx *cx, struct secret_table *table, const struct secret *secret)
{
    uint64_t key = key_of(cx, secret);
    tai_table_remove(secret_table_shard(table, key), key);
}

struct secret *tai_secret_table_find(ta_ctx *cx, struct secret_table *table, struct span text)
{
    struct secret given;
    if (!secret_read(&given, text))
        return NULL;
    uint64_t key = key_of(cx, &given);
    struct secret *known = table_get(secret_table_shard(table, key), key);
    return known && secret_equal(known, &given) ? known : NULL;
}
