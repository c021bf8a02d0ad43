#include "durable/state.h"

#include "durable/changes.h"
#include "durable/worker.h"

#include <tellask/heap.h>

enum { TIMERS = 4 };

/* An exchange that is still under way is freed by its worker thread. */
static void close_loop(ta_ctx *cx)
{
    struct durable_loop *state = durable_loop(cx);
    if (state->is_exchange_waiting)
        tai_worker_free(&state->exchange->offload.job);
    tai_changes_free(&state->attempts);
    tai_requests_free(&state->listings);
    tai_table_free(&state->send_queues);
    tai_table_free(&state->tracked);
    tai_table_free(&state->runs_by_client);
    tai_buffer_free(&state->sweep.receivers);
    ta_codec_close(state->codec);
    ta_free(state);
    loop_extend(cx, EXTENSION_DURABLE, NULL, NULL);
}

struct durable_loop *tai_durable_loop_open(ta_ctx *cx)
{
    static const struct extension_hooks hooks = {.close = close_loop};
    if (durable_loop(cx))
        return durable_loop(cx);
    const ta_limits *limits = &cx->options.limits;
    struct durable_loop *state = tai_alloc_zeroed(sizeof *state);
    ta_codec *codec =
        ta_codec_open(&(ta_codec_options){.max_depth = limits->max_depth, .expand_refs = true});
    if (!state || !codec || !tai_timers_reserve(&cx->timers, TIMERS)) {
        ta_codec_close(codec);
        ta_free(state);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    state->store = cx->runtime->extensions[EXTENSION_DURABLE];
    state->codec = codec;
    state->begin.run = state->store->begin_exchange;
    state->recount.is_weak = state->sweep.rescan.is_weak = true;
    struct list *lists[] = {&state->dirty,      &state->to_load,  &state->to_fetch,
                            &state->to_count,   &state->listings, &state->attempts,
                            &state->to_look_up, &state->suspects, &state->crowded,
                            &state->timers,     &state->runs};
    for (size_t i = 0; i < count_of(lists); i++)
        list_init(lists[i]);
    loop_extend(cx, EXTENSION_DURABLE, state, &hooks);
    return state;
}
