/*
 * The registry: a runtime's tables of what peers can name by a secret, and its quotas. The
 * runtime's lock protects all of it.
 */
#ifndef SESSION_REGISTRY_H
#define SESSION_REGISTRY_H

#include "base/secret.h"
#include "loop/loop.h"

/*
 * A table of secrets. It has many small shards, so that growing one never blocks a loop for long.
 */
struct secret_table {
    struct table shards[128];
};

struct registry {
    struct secret_table sessions;
    struct secret_table names; /* one session for each user name */
    struct secret_table tickets;
    struct secret_table polls;
    struct table waiting_polls; /* for each browser, how many of its GETs are waiting */

    struct list by_age;
    struct list by_idle_time; /* the sessions that have no endpoint */
    size_t session_count;
    struct quota *quotas;
};

/* Returns the registry, and creates it on first use. Returns NULL if memory runs out. */
struct registry *tai_registry(ta_ctx *cx);
void tai_registry_free(struct runtime *runtime);

/* Returns a salted hash of the bytes, which a peer can neither choose nor learn anything from. */
uint64_t tai_registry_key(const ta_ctx *cx, struct span bytes);

static inline struct table *secret_table_shard(struct secret_table *table, uint64_t key)
{
    return &table->shards[(key >> 8) % count_of(table->shards)];
}

/* Fills `secret` with a new random value, and stores its address. Returns false on failure. */
bool tai_secret_table_issue(ta_ctx *cx, struct secret_table *table, struct secret *secret);
void tai_secret_table_remove(ta_ctx *cx, struct secret_table *table, const struct secret *secret);

/* Returns the issued secret that has this text; or NULL. */
struct secret *tai_secret_table_find(ta_ctx *cx, struct secret_table *table, struct span text);

/* Returns NULL until tai_registry has created it. */
static inline struct registry *registry_of(const struct runtime *runtime)
{
    return runtime->extensions[EXTENSION_SESSION];
}

#endif
