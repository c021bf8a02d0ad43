#include "actor/keyed/route.h"

#include "actor/core/durable.h"
#include "actor/cross_loop.h"
#include "actor/cross_loop_credit.h"
#include "actor/deliver.h"
#include "actor/keyed/binding.h"
#include "actor/keyed/loaded.h"
#include "actor/keyed/pressure.h"

/* For any keyed handle. Returns NULL, with ta_last_error set, on failure. */
static ALWAYS_INLINE struct shard *resolve(ta_ctx *cx, ta_handle handle)
{
    if (unlikely(handle_is_counted(handle)) && !(handle = tai_binding_target(cx, handle)))
        return NULL;
    return shard_of(cx, handle);
}

const ta_behavior *tai_route_behavior(ta_ctx *cx, ta_handle handle)
{
    ta_handle kind = handle_is_counted(handle) ? tai_binding_target(cx, handle) : handle;
    const struct kind *found = tai_kind_find(cx, keyed_number(kind));
    return found ? found->behavior : NULL;
}

/* Finding the key. */

void tai_route_key(const ta_ctx *cx, const struct kind *kind, struct key *key)
{
    uint64_t hash = siphash_bytes(kind->secret, key->text, key->size);
    uint64_t spread = (hash >> 32) * cx->options.threads >> 32;
    unsigned loop = kind->options.loop ? kind->options.loop - 1 : (unsigned)spread;
    key->target = keyed_target(kind->number, loop, (uint32_t)hash);
}

static const struct key_place *place_of(const struct kind *kind, const ta_method *own)
{
    const struct key_place *places = kind->places;
    const ta_interface *interface = kind->behavior->interface;
    for (size_t i = 0; unlikely(interface != own->interface); i++) {
        places += interface->count;
        interface = kind->behavior->also[i]->interface;
    }
    return &places[own->index];
}

static ALWAYS_INLINE int locate(ta_ctx *cx, const struct kind *kind, ta_handle to,
                                const ta_method *method, const void *arguments, struct key *key)
{
    const ta_method *own = own_method(cx, kind->behavior, method);
    if (unlikely(!own))
        return cx->error.view.code;
    if (unlikely(keyed_timer_serial(to)) && !turn_is_gated(cx))
        return loop_fail(cx, TA_ESTALE, "a reference from ta_durable_timer is for its own turn");
    bool is_bound = handle_is_counted(to);
    if (unlikely(tai_key_read(cx, place_of(kind, own), arguments, key) != TA_OK) ||
        (unlikely(is_bound) && tai_binding_check(cx, to, key) != TA_OK))
        return tai_error_prefix(&cx->error, "%s.%s", own->interface->name, own->name);
    if (!is_bound && keyed_is_target(to))
        key->target = to;
    else
        tai_route_key(cx, kind, key);
    return TA_OK;
}

int tai_route_locate(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments,
                     struct key *key)
{
    const struct shard *shard = resolve(cx, to);
    return likely(shard) ? locate(cx, shard->kind, to, method, arguments, key)
                         : cx->error.view.code;
}

/* Backpressure. */

/* A target lacks this bit if ta_ready waits there on behalf of one of the runtime's own asks. */
#define NOT_FOR_ASK ((ta_handle)1)

int tai_route_readiness(ta_ctx *cx, ta_handle to, enum call_class call_class, struct task *task)
{
    if (unlikely(handle_is_counted(to)) && !(to = tai_binding_target(cx, to)))
        return TA_ESTALE;
    if (unlikely(!keyed_is_target(to)))
        return TA_OK;
    call_class = to & NOT_FOR_ASK ? call_class : CALL_OWN_ASK;
    to |= NOT_FOR_ASK;
    if (!loop_owns(cx, to))
        return tai_cross_loop_readiness(cx, to, task);
    if (unlikely(!shard_of(cx, to)))
        return cx->error.view.code;
    for (const struct keyed_actor *keyed = loaded_first(cx, to); keyed; keyed = keyed->next)
        if (unlikely(!actor_has_room(cx, keyed->actor)))
            return wait_in(&keyed->actor->extras->waiting, task);
    return pressure_admit(cx, to, call_class, task);
}

/* Where the running code's last refusal is noted. Returns NULL if memory runs out. */
static ta_handle *full_target(ta_ctx *cx)
{
    struct actor *actor = turn_of(cx)->actor;
    if (!actor)
        return keyed_loop(cx) ? &keyed_loop(cx)->full_target : NULL;
    return tai_actor_extras(actor) ? &actor->extras->full_target : NULL;
}

ta_handle tai_route_awaited_target(ta_ctx *cx, ta_handle handle)
{
    const ta_handle *full = full_target(cx);
    if (handle_is_counted(handle)) {
        ta_handle target = tai_binding_target(cx, handle);
        return !target ? handle : full && (*full | NOT_FOR_ASK) == target ? *full : target;
    }
    return full && keyed_number(*full) == keyed_number(handle) ? *full : handle;
}

/* Sending. */

static int send_here(ta_ctx *cx, struct shard *shard, const struct key *key,
                     const struct outgoing_call *outgoing)
{
    int status =
        pressure_admit(cx, key->target, call_class_of(outgoing->future, outgoing->context), NULL);
    if (unlikely(status == TA_LATER))
        return loop_full(cx, "the keyed actors are behind (limits max_loaded_bytes and "
                             "max_buffer_bytes); wait for ta_ready");
    size_t loaded_before = keyed_loop(cx)->loaded_count;
    struct actor *actor = likely(status == TA_OK) ? tai_loaded_use(cx, shard, key) : NULL;
    if (unlikely(keyed_loop(cx)->loaded_count > loaded_before) && actor) {
        struct outgoing_call first = *outgoing;
        first.is_forced = true; /* the start call alone may fill a small mailbox */
        return tai_send_to_actor(cx, actor, &first);
    }
    return likely(actor) ? tai_send_to_actor(cx, actor, outgoing) : cx->error.view.code;
}

int tai_route_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    struct shard *shard = resolve(cx, to);
    if (unlikely(!shard))
        return cx->error.view.code;
    if (unlikely(!outgoing->method))
        return core_loop(cx)->converter->call_by_name(cx, to, shard->kind->behavior, outgoing);
    if (unlikely(outgoing->method == &tai_builtin_watch))
        return tai_send_watch(cx, &keyed_loop(cx)->watchers, outgoing);

    struct key key;
    key.target = 0;
    int status = locate(cx, shard->kind, to, outgoing->method, outgoing->arguments, &key);
    if (unlikely(status != TA_OK))
        return status;
    if (outgoing->future)
        outgoing->future->callee.handle = key.target;
    status = turn_is_gated(cx)           ? durable_hooks(cx)->hold_call(cx, to, &key, outgoing)
             : loop_owns(cx, key.target) ? send_here(cx, shard, &key, outgoing)
                                         : tai_cross_loop_call(cx, key.target, outgoing);
    ta_handle *full = unlikely(status == TA_EFULL) ? full_target(cx) : NULL;
    if (full)
        *full = call_class_of(outgoing->future, outgoing->context) == CALL_OWN_ASK
                    ? key.target & ~NOT_FOR_ASK
                    : key.target;
    return status;
}

void tai_route_deliver(ta_ctx *cx, const struct key *key, const struct incoming_call *call)
{
    if (!loop_owns(cx, key->target)) {
        tai_deliver_by_relay(cx, key->target, *call);
        return;
    }
    struct actor *actor = tai_loaded_use(cx, shard_of(cx, key->target), key);
    if (unlikely(!actor)) {
        tai_mailbox_refuse(cx, call, &cx->error.view);
        arena_sweep(&cx->arena);
        return;
    }
    const ta_method *own = own_method(cx, actor->behavior, call->method);
    assume(own);
    deliver(cx, &(struct recipient){actor->handle, actor, entry_of(actor->behavior, own)}, call);
}

void tai_route_end_watches(ta_ctx *cx)
{
    const struct list *watchers = &keyed_loop(cx)->watchers;
    while (!list_is_empty(watchers))
        tai_promise_answer(cx, container_of(watchers->next, struct promise, owned.link), NULL);
}
