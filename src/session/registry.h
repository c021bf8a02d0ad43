/*
 * The registry: what the peers of a runtime can name by a secret, and what they are counted by.
 * All of it is under the runtime's lock.
 */
#ifndef SESSION_REGISTRY_H
#define SESSION_REGISTRY_H

#include "base/secret.h"
#include "loop/loop.h"

/* Many small tables, so that growing one never holds a loop for long. */
struct secret_table {
    struct table shards[128];
};

struct registry {
    struct secret_table sessions;
    struct secret_table names; /* one session of each name */
    struct secret_table tickets;
    struct secret_table polls;
    struct table held_polls; /* for each browser, how many of its GETs are waiting */
    struct list by_age;
    struct list by_idleness; /* the sessions that have no endpoint */
    size_t session_count;
    struct quota *quotas;
};

/* Makes it if need be. NULL if memory runs out. */
struct registry *tai_registry(ta_ctx *cx);
void tai_registry_free(struct runtime *runtime);

/* A key that a peer can neither choose nor learn anything from. */
const void *tai_registry_key(const ta_ctx *cx, struct span bytes);

static inline struct table *secret_table_shard(struct secret_table *vault, const void *key)
{
    return &vault->shards[((uintptr_t)key >> 8) % count_of(vault->shards)];
}

/* Draws the secret, and keeps its address. False on failure. */
bool tai_secret_table_issue(ta_ctx *cx, struct secret_table *vault, struct secret *secret);
void tai_secret_table_remove(ta_ctx *cx, struct secret_table *vault, const struct secret *secret);

/* The issued secret that this text spells; or NULL. */
struct secret *tai_secret_table_find(ta_ctx *cx, struct secret_table *vault, struct span text);

/* NULL until tai_registry has made it. */
static inline struct registry *registry_of(const struct runtime *runtime)
{
    return runtime->extensions[EXTENSION_SESSION];
}

#endif
