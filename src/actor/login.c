#include "actor/login.h"

#include "actor/core/coroutine.h"
#include "actor/core/durable.h"
#include "actor/future/promise.h"
#include "actor/send.h"
#include "loop/bridge.h"

#include <tellask/heap.h>
#include <tellask/net.h>

/* A login or a tie, to be applied on the caller's loop. */
struct caller_update {
    struct list in_runtime;
    bool is_tie;
    struct login login;
    ta_handle future;   /* the future that waits there for the handler's answer, or 0 */
    ta_handle held_for; /* the caller, if a durable actor has made it; otherwise 0 */
};

static int refuse(ta_ctx *cx, const struct caller_update *update, int status)
{
    if (update->login.actor)
        tai_send_stop(cx, update->login.actor);
    return status;
}

static int apply(ta_ctx *cx, ta_handle handle, const struct caller_update *update)
{
    const struct caller *caller = caller_find(cx, handle);
    int status = !caller          ? loop_fail(cx, TA_ECANCELED, "the caller has gone")
                 : update->is_tie ? caller->ops->tie(caller->owner, &update->login)
                                  : caller->ops->login(caller->owner, &update->login);
    return status == TA_OK ? TA_OK : refuse(cx, update, status);
}

static void free_update(ta_ctx *cx, struct caller_update *update)
{
    tai_runtime_lock(cx, true);
    list_remove(&update->in_runtime);
    tai_runtime_lock(cx, false);
    ta_free(update);
}

static void on_update(ta_ctx *cx, const struct loop_message *message)
{
    struct caller_update *update = (struct caller_update *)message->pointer;
    const struct future *relayed = future_pending(cx, update->future);
    update->login.call = relayed && (relayed->flags & FUTURE_INHERITS) ? relayed->parent.call : 0;
    int status = update->future && !relayed ? refuse(cx, update, TA_ECANCELED)
                                            : apply(cx, message->target, update);
    if (status != TA_OK && future_pending(cx, update->future))
        tai_future_abort(cx, future_pending(cx, update->future), &cx->error.view);
    const struct caller *caller = caller_find(cx, message->target);
    if (status != TA_OK && caller && !update->is_tie)
        caller->ops->refuse_login(caller->owner, &update->login);
    free_update(cx, update);
}

void tai_login_revoke_in_transit(ta_ctx *cx, const char *name)
{
    tai_runtime_lock(cx, true);
    list_each (node, &core_runtime(cx)->caller_updates) {
        struct login *login = &container_of(node, struct caller_update, in_runtime)->login;
        login->is_revoked |= login->name && strcmp(login->name, name) == 0;
    }
    tai_runtime_lock(cx, false);
}

void tai_login_revoke_held(ta_ctx *cx, ta_handle caller, uint64_t serial)
{
    tai_runtime_lock(cx, true);
    list_each (node, &core_runtime(cx)->caller_updates) {
        struct caller_update *update = container_of(node, struct caller_update, in_runtime);
        update->login.is_revoked |= update->held_for == caller && update->login.serial == serial;
    }
    tai_runtime_lock(cx, false);
}

int tai_login_need_caller(ta_ctx *cx, ta_handle *caller)
{
    *caller = context_caller(turn_of(cx)->context);
    const struct coroutine *coroutine = coroutine_running(cx);
    bool is_in_handler =
        coroutine ? !(coroutine->flags & COROUTINE_DETACHED) : turn_of(cx)->kind == TURN_HANDLER;
    if (is_in_handler || promise_find(cx, turn_promise(cx)))
        return TA_OK;
    return loop_fail(
        cx, TA_EINVAL,
        "there is no caller here: ta_login, ta_logout and ta_tie are for a handler, or "
        "a step that has its promise; after an await, the call must be an unanswered ask");
}

int tai_login_refuse_relayed(struct error *error)
{
    return tai_error_set(error, TA_EDENIED,
                         "the call came through a reference that a peer has passed on, and the "
                         "session is that peer's; connect directly to log in or out");
}

static struct caller_update *held_update(uint64_t held)
{
    return (struct caller_update *)(uintptr_t)held; /* NOLINT(*no-int-to-ptr) */
}

void tai_login_drop(ta_ctx *cx, uint64_t held)
{
    refuse(cx, held_update(held), TA_ECANCELED);
    free_update(cx, held_update(held));
}

static bool post(ta_ctx *cx, ta_handle caller, const struct caller_update *update)
{
    return tai_bridge_send(
        cx, (struct loop_message){.handle = on_update, .target = caller, .pointer = update});
}

int tai_login_release(ta_ctx *cx, uint64_t held)
{
    struct caller_update *update = held_update(held);
    if (loop_owns(cx, update->held_for)) {
        int status = apply(cx, update->held_for, update);
        free_update(cx, update);
        return status;
    }
    if (post(cx, update->held_for, update))
        return TA_OK;
    tai_login_drop(cx, held);
    return tai_error_no_memory(&cx->error);
}

static bool hold(ta_ctx *cx, const struct caller_update *update)
{
    return turn_hold(cx, (struct output){.kind = OUTPUT_LOGIN,
                                         .to = update->login.call,
                                         .from = (uintptr_t)update}) == TA_OK;
}

static int send_update(ta_ctx *cx, ta_handle caller, struct caller_update update)
{
    const struct promise *call = promise_find(cx, turn_promise(cx));
    if (call && !call->origin.caller && handle_loop(call->origin.token) == handle_loop(caller))
        update.future = call->origin.token;
    size_t size = update.login.name ? strlen(update.login.name) + 1 : 0;
    struct caller_update *copy = ta_alloc(sizeof *copy + size);
    if (copy) {
        *copy = update;
        copy->login.name = update.login.name ? memcpy(copy + 1, update.login.name, size) : NULL;
        tai_runtime_lock(cx, true);
        list_append(&core_runtime(cx)->caller_updates, &copy->in_runtime);
        tai_runtime_lock(cx, false);
    }
    if (copy && (update.held_for ? hold(cx, copy) : post(cx, caller, copy)))
        return TA_OK;
    if (copy)
        free_update(cx, copy);
    refuse(cx, &update, TA_ENOMEM);
    return tai_error_no_memory(&cx->error);
}

/* The turn takes ownership of the new context, which retains the old one. */
static void switch_context(ta_ctx *cx, struct context *context)
{
    struct promise *call = promise_find(cx, turn_promise(cx));
    context_release(turn_of(cx)->after_login);
    turn_own_context(cx, context);
    turn_of(cx)->context.shared = context;
    if (call && (call->flags & PROMISE_CONTEXT))
        tai_promise_set_context(cx, call, turn_of(cx)->context);
}

/*
 * Applies the update, or sends it to the caller's loop. The rest of the call then sees the new user
 * name. Over POST, it also sees the id of any session that the update began. A held login may yet
 * be dropped, so the caller's later calls do not gain its name.
 */
static int submit(ta_ctx *cx, struct caller_update update)
{
    ta_handle handle;
    if (tai_login_need_caller(cx, &handle) != TA_OK)
        return refuse(cx, &update, TA_EINVAL);
    if (!handle) {
        tai_reference_release(cx, update.login.actor);
        return TA_OK;
    }
    if (!update.is_tie && turn_of(cx)->context.shared->is_relayed)
        return refuse(cx, &update, tai_login_refuse_relayed(&cx->error));
    update.login.serial = turn_of(cx)->context.serial;
    update.login.call = turn_promise(cx);
    update.held_for = turn_is_gated(cx) ? handle : 0;
    ta_peer peer = context_identity(turn_of(cx)->context)->peer;
    peer.user = update.is_tie ? peer.user : update.login.name;
    struct context *context = tai_context_for_peer(&peer, handle, turn_of(cx)->context.shared);
    struct peer_identity *login = update.is_tie ? NULL : tai_identity_new(&peer, handle);
    if (!context || (!login && !update.is_tie)) {
        context_release(context);
        ta_free(login);
        return refuse(cx, &update, tai_error_no_memory(&cx->error));
    }
    int status = loop_owns(cx, handle) && !update.held_for ? apply(cx, handle, &update)
                                                           : send_update(cx, handle, update);
    const struct caller *caller = caller_find(cx, handle);
    uint64_t id = caller ? caller->peer->id : peer.id;
    if (status != TA_OK || (!login && id == peer.id)) {
        context_release(context);
        ta_free(login);
        return status;
    }
    context->identity->peer.id = id;
    if (update.held_for) {
        ta_free(login);
    } else if (login) {
        login->peer.id = id;
        tai_context_note_login(turn_of(cx)->context, login);
    }
    switch_context(cx, context);
    return TA_OK;
}

static bool is_own_actor(ta_ctx *cx, ta_handle actor)
{
    return actor && !handle_is_counted(actor) && !handle_is_keyed(actor) &&
           (!loop_owns(cx, actor) || handle_is_name(actor, NAME_GROUP) || actor_find(cx, actor));
}

int ta_raw_tie(ta_ctx *cx, ta_handle actor)
{
    cx = loop_of(cx);
    if (!is_own_actor(cx, actor))
        return loop_fail(cx, TA_EINVAL,
                         "ta_tie needs a live actor of this runtime that is not keyed");
    return submit(cx, (struct caller_update){.is_tie = true, .login.actor = actor});
}

int ta_raw_login(ta_ctx *cx, const char *name, ta_handle actor)
{
    cx = loop_of(cx);
    const ta_behavior *behavior = tai_actor_behavior(cx, actor);
    if (actor && !behavior)
        return loop_fail(cx, TA_EINVAL,
                         "ta_login needs a live actor of this loop, one that was spawned onto "
                         "another, or none");
    tai_reference_retain(cx, actor); /* for a binding, until tai_send_stop */
    struct caller_update update = {.login = {.name = name,
                                             .actor = actor,
                                             .interface = behavior ? behavior->interface : NULL}};
    if (!name || turn_of(cx)->format_failed) {
        refuse(cx, &update, TA_EINVAL);
        return name ? tai_turn_format_failure(cx)
                    : loop_fail(cx, TA_EINVAL, "ta_login needs a name");
    }
    return submit(cx, update);
}
