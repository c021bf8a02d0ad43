#include "durable/store.h"

#include "durable/exchange.h"
#include "durable/gate.h"
#include "durable/inbox.h"
#include "durable/life.h"
#include "durable/once.h"
#include "durable/outbox.h"
#include "durable/snapshot.h"
#include "durable/sweep.h"

#include <tellask/heap.h>

static int check_kind(ta_ctx *cx, const ta_behavior *behavior)
{
    return tai_snapshot_check_type(cx, behavior->durable->type);
}

static void close_store(ta_ctx *cx)
{
    tai_store_release(cx->runtime->extensions[EXTENSION_DURABLE]);
}

static const struct durable_hooks hooks = {
    .check_kind = check_kind,
    .note_kind = tai_sweep_rescan_everywhere,
    .attach = tai_life_attach,
    .may_unload = tai_life_may_unload,
    .begin_call = tai_life_begin_call,
    .end_turn = tai_life_end_turn,
    .note_change = tai_life_note_change,
    .hold = tai_once_hold,
    .hold_call = tai_outbox_send,
    .wait_if_full = tai_gate_wait_if_full,
    .deliver = tai_inbox_deliver,
    .close = close_store,
};

bool tai_store_is_open(ta_ctx *cx)
{
    return durable_hooks(cx) != NULL;
}

/* The lock keeps two threads from opening the same file. Other loops seldom need it at start-up. */
int tai_store_open(ta_ctx *cx, const char *url, bool is_optional, backend_open_fn *open,
                   store_prepare_fn *prepare)
{
    struct store *store = tai_alloc_zeroed(sizeof *store);
    if (!store)
        return tai_error_no_memory(&cx->error);
    tai_runtime_lock(cx, true);
    bool was_open = tai_store_is_open(cx);
    store->backend = was_open ? NULL : open(url, &cx->error);
    if (store->backend && prepare(cx, store) != TA_OK) {
        store->backend->ops->close(store->backend);
        store->backend = NULL;
    }
    if (store->backend) {
        store->users = 1;
        store->begin_exchange = tai_exchange_begin;
        cx->runtime->extensions[EXTENSION_DURABLE] = store;
        atomic_store(&core_runtime(cx)->durable_hooks, &hooks);
    }
    tai_runtime_lock(cx, false);
    if (store->backend)
        return TA_OK;
    ta_free(store);
    if (!was_open)
        return cx->error.view.code;
    return is_optional
               ? TA_OK
               : loop_fail(
                     cx, TA_EINVAL,
                     "the runtime has a store already; call ta_store_open once, before ta_keyed");
}
