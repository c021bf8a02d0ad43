#include "actor/setup.h"

#include "actor/core/coroutine.h"
#include "actor/core/driver.h"
#include "actor/core/durable.h"
#include "actor/cross_loop.h"
#include "actor/cross_loop_credit.h"
#include "actor/future/bind.h"
#include "actor/future/cross_loop_reply.h"
#include "actor/serial.h"
#include "actor/stream/arguments.h"
#include "actor/stream/sink.h"
#include "actor/stream/subscriber.h"
#include "actor/supervision.h"

#include <tellask/heap.h>

struct runtime *tai_actors_new_runtime(const ta_options *options)
{
    struct core_runtime *core = tai_alloc_zeroed(sizeof *core);
    if (!core)
        return NULL;
    tai_runtime_init(&core->runtime, options);
    list_init(&core->caller_updates);
    return &core->runtime;
}

void tai_actors_free_runtime(struct runtime *runtime)
{
    struct core_runtime *core = container_of(runtime, struct core_runtime, runtime);
    tai_table_free(&core->names);
    tai_table_free(&core->peers);
    ta_free(core);
}

/* Handles. */

static const struct {
    size_t offset; /* of the table, in a struct actor_loop */
    size_t size;
    enum handle_kind kind;
} handle_tables[] = {
    {offsetof(struct core_loop, references.slots), sizeof(struct reference), HANDLE_REFERENCE},
    {offsetof(struct future_loop, futures), sizeof(struct future), HANDLE_FUTURE},
    {offsetof(struct future_loop, promises), sizeof(struct promise), HANDLE_PROMISE},
    {offsetof(struct future_loop, callers), sizeof(struct caller), HANDLE_CALLER},
    {offsetof(struct stream_loop, streams), sizeof(struct stream), HANDLE_STREAM},
    {offsetof(struct stream_loop, topics), sizeof(struct topic), HANDLE_TOPIC},
    {offsetof(struct actor_loop, supervisor.children), sizeof(struct child), HANDLE_CHILD},
};

static struct slots *handle_table(ta_ctx *cx, size_t index)
{
    return (struct slots *)(void *)((char *)cx + handle_tables[index].offset);
}

/* Hooks. */

static void on_lost_message(ta_ctx *cx)
{
    tai_cross_loop_abort_all(cx);
    tai_cross_loop_reset_credit(cx);
}

static void close_loop(ta_ctx *cx)
{
    struct core_loop *core = core_loop(cx);
    if (core->await_hooks)
        core->await_hooks->close(cx);
    if (cx->number == 0 && durable_hooks(cx))
        durable_hooks(cx)->close(cx);
    if (keyed_hooks(cx))
        keyed_hooks(cx)->close(cx);
    tai_cross_loop_close_bridges(cx);
    tai_group_free_all(cx);
    ta_free(stream_loop(cx)->spare_sink);
    tai_table_free(&future_loop(cx)->cross_loop_replies.index);
    tai_call_options_free(&core->call_options);
    context_release(core->recent_contexts.sent);
    context_release(core->recent_contexts.received);
    tai_buffer_free(&core->borrowed.holds);
    tai_table_free(&core->references.by_name);
    for (size_t i = 0; i < count_of(handle_tables); i++)
        tai_slots_free(handle_table(cx, i));
}

static const struct loop_hooks loop_hooks = {
    .loop_size = sizeof(struct actor_loop),
    .bridge_size = sizeof(struct call_bridge),
    .init_bridge = tai_cross_loop_init_bridge,
    .retain_references = tai_reference_retain_all,
    .release_references = tai_reference_release_all,
    .on_lost_message = on_lost_message,
    .drain = tai_topic_end_peer_subscriptions,
    .close = close_loop,
};

static const struct core_hooks core_hooks = {
    .drop_unused_future = tai_step_drop_unused,
    .rebind_future = tai_future_bind_again,
};

static const struct future_hooks future_hooks = {
    .sink_signal = tai_sink_signal,
    .sink_end = tai_sink_end,
    .sink_free = tai_sink_free,
    .sink_catch_up = tai_subscriber_catch_up,
    .stream_drop = tai_stream_drop,
    .stream_release_next = tai_stream_release_next,
    .actor_vacate = tai_serial_vacate,
};

/* Loops. */

static void init_core(struct core_loop *core)
{
    core->hooks = &core_hooks;
    list_init(&core->turn.unused);
    list_init(&core->unowned);
}

static void init_futures(struct future_loop *futures)
{
    futures->hooks = &future_hooks;
    list_init(&futures->abandoned.members);
    list_init(&futures->background.members);
    list_init(&futures->cross_loop_replies.promises);
    for (size_t i = 0; i < DEADLINE_QUEUES; i++)
        list_init(&futures->deadlines[i].futures);
}

ta_ctx *tai_actors_open_loop(struct runtime *runtime, unsigned number, struct host *host)
{
    uint32_t salt;
    if (!host->random(host, &salt, sizeof salt))
        return NULL;
    ta_ctx *cx = tai_loop_open(runtime, number, host, &loop_hooks);
    if (!cx)
        return NULL;
    init_core(core_loop(cx));
    init_futures(future_loop(cx));
    list_init(&actor_loop(cx)->supervisor.restart_set);
    list_init(&actor_loop(cx)->blocked.fresh);
    list_init(&actor_loop(cx)->blocked.watched);
    actor_loop(cx)->blocked.later.is_weak = true;
    for (size_t i = 0; i < count_of(handle_tables); i++)
        tai_slots_init(handle_table(cx, i), handle_tables[i].size,
                       handle_prefix(number, handle_tables[i].kind), salt);
    return cx;
}

void tai_actors_end_unowned(ta_ctx *cx)
{
    ta_error closed = error_of(TA_ENOACTOR, "its loop has closed");
    actor_loop(cx)->spawning.is_refused = true;
    tai_coroutine_unwind_all(cx, &core_loop(cx)->unowned);
    tai_cross_loop_drop_waiting(cx, &closed);
    tai_owned_end_all(cx, &core_loop(cx)->unowned, &closed);
    tai_promise_fail_all(cx, &closed);
    tai_future_discard_all(cx);
    tai_driver_release_borrowed(cx);
}
