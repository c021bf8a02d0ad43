#include "durable/store.h"

#include "base/secret.h"
#include "durable/clients.h"
#include "durable/exchange.h"
#include "durable/gate.h"
#include "durable/inbox.h"
#include "durable/life.h"
#include "durable/outbox.h"
#include "durable/snapshot.h"
#include "durable/sweep.h"
#include "durable/tracking.h"

#include <tellask/heap.h>

static int check_kind(ta_ctx *cx, const ta_behavior *behavior)
{
    return tai_snapshot_check_type(cx, behavior->durable->type);
}

static void close_store(ta_ctx *cx)
{
    tai_store_release(cx->runtime->extensions[EXTENSION_DURABLE]);
}

enum { CACHE_SHARE = 32 }; /* the backend's cache gets this fraction of the memory budget */

static const struct durable_hooks hooks = {
    .check_kind = check_kind,
    .note_kind = tai_sweep_rescan_everywhere,
    .open_client = tai_clients_open,
    .leave_client = tai_clients_leave,
    .attach = tai_life_attach,
    .may_unload = tai_life_may_unload,
    .begin_call = tai_life_begin_call,
    .end_turn = tai_life_end_turn,
    .note_change = tai_life_note_change,
    .hold = tai_tracking_hold,
    .hold_call = tai_outbox_send,
    .wait_if_full = tai_gate_wait_if_full,
    .deliver = tai_inbox_deliver,
    .close = close_store,
};

bool tai_store_is_open(ta_ctx *cx)
{
    return durable_hooks(cx) != NULL;
}

/* This and the next return NULL, with ta_last_error set, on failure. */
static struct store *open_store(ta_ctx *cx, const char *url, backend_open_fn *open)
{
    struct store *store = tai_alloc_zeroed(sizeof *store);
    if (!store) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    store->users = 1;
    store->begin_exchange = tai_exchange_begin;
    store->backend = open(url, &cx->error);
    if (!store->backend) {
        ta_free(store);
        return NULL;
    }
    lock_init(&store->clients_lock);
    size_t cache = cx->runtime->options.memory_budget / CACHE_SHARE;
    if (store->backend->ops->limit_cache(store->backend, cache, &cx->error) == TA_OK)
        return store;
    tai_store_release(store);
    return NULL;
}

static void release_store(void *store)
{
    tai_store_release(store);
}

/* The store's id reaches the network, so the seed must decide it. */
static struct store *create_simulated_store(ta_ctx *cx, backend_open_fn *open)
{
    uint8_t id[STORE_ID_DIGITS / 2];
    struct store *store = open_store(cx, "memory:", open);
    if (store && cx->host->random(cx->host, id, sizeof id))
        tai_hex_write(store->backend->id, id, sizeof id);
    return store;
}

/* A simulated machine is one more user of its store, which so outlasts each runtime. */
static struct store *open_simulated_store(ta_ctx *cx, backend_open_fn *open)
{
    struct host_disk *disk = cx->host->disk;
    if (!disk->contents)
        *disk = (struct host_disk){create_simulated_store(cx, open), release_store};
    struct store *store = disk->contents;
    if (!store || store->backend->ops->reopen(store->backend, &cx->error) != TA_OK)
        return NULL;
    store->has_suspect = false;
    store->users++;
    return store;
}

/* The lock keeps two threads from opening the same file. Other loops seldom need it at start-up. */
int tai_store_open(ta_ctx *cx, const char *url, bool is_optional, backend_open_fn *open,
                   store_prepare_fn *prepare)
{
    bool is_simulated = cx->host->disk && strcmp(url, "memory:") != 0;
    tai_runtime_lock(cx, true);
    bool was_open = tai_store_is_open(cx);
    struct store *store = was_open       ? NULL
                          : is_simulated ? open_simulated_store(cx, open)
                                         : open_store(cx, url, open);
    if (store && prepare(cx, store) != TA_OK) {
        tai_store_release(store);
        store = NULL;
    }
    if (store) {
        cx->runtime->extensions[EXTENSION_DURABLE] = store;
        atomic_store(&core_runtime(cx)->durable_hooks, &hooks);
    }
    tai_runtime_lock(cx, false);
    if (store)
        return TA_OK;
    if (!was_open)
        return cx->error.view.code;
    return is_optional
               ? TA_OK
               : loop_fail(
                     cx, TA_EINVAL,
                     "the runtime has a store already; call ta_store_open once, before ta_keyed");
}
