/*
 * What a handler, on any loop, can learn of its call's context, and ask of its caller.
 */
#include "actor/bridge.h"
#include "actor/future.h"
#include "actor/memory.h"
#include "actor/metadata.h"
#include "actor/promise.h"
#include "actor/send.h"

#include <tellask/heap.h>
#include <tellask/metadata.h>
#include <tellask/net.h>

static bool has_gone(ta_ctx *cx, ta_handle caller)
{
    if (loop_owns(cx, caller))
        return !slots_find_again(&cx->callers, caller);
    tai_runtime_lock(cx, true);
    bool is_known = table_find(&cx->runtime->peers, table_key(caller));
    tai_runtime_lock(cx, false);
    return !is_known;
}

const ta_peer *ta_caller(ta_ctx *cx)
{
    cx = loop_of(cx);
    const struct peer_identity *identity = context_identity(cx->turn.context);
    if (!identity)
        return NULL;
    ta_peer *gone = has_gone(cx, identity->caller) ? arena_alloc(&cx->arena, sizeof *gone) : NULL;
    if (!gone)
        return &identity->peer;
    *gone = identity->peer;
    gone->id = 0;
    gone->address = "gone";
    return gone;
}

ta_str ta_metadata(ta_ctx *cx, const char *key)
{
    return tai_metadata_find(context_metadata(loop_of(cx)->turn.context.shared), span_of(key));
}

ta_str ta_metadata_key(ta_ctx *cx, size_t index)
{
    struct span rest = context_metadata(loop_of(cx)->turn.context.shared);
    for (struct metadata_entry entry; tai_metadata_next(&rest, &entry); index--)
        if (index == 0)
            return entry.key.bytes;
    return NULL;
}

/* What a handler wants done to its caller, on the caller's loop. */
struct petition {
    struct list in_runtime;
    bool is_tie;
    struct login login;
    ta_handle future; /* that waits there for the call, if one does */
};

static int refuse(ta_ctx *cx, const struct petition *petition, int status)
{
    if (petition->login.actor)
        tai_send_stop(cx, petition->login.actor);
    return status;
}

static int grant(ta_ctx *cx, ta_handle handle, const struct petition *petition)
{
    const struct caller *caller = slots_find(&cx->callers, handle);
    int status = !caller            ? loop_fail(cx, TA_ECANCELED, "the caller has gone")
                 : petition->is_tie ? caller->ops->tie(caller->owner, &petition->login)
                                    : caller->ops->login(caller->owner, &petition->login);
    return status == TA_OK ? TA_OK : refuse(cx, petition, status);
}

static void free_petition(ta_ctx *cx, struct petition *petition)
{
    tai_runtime_lock(cx, true);
    list_remove(&petition->in_runtime);
    tai_runtime_lock(cx, false);
    ta_free(petition);
}

static void on_petition(ta_ctx *cx, const struct parcel *parcel)
{
    struct petition *petition = (struct petition *)parcel->table;
    const struct future *relayed = future_pending(cx, petition->future);
    petition->login.call = relayed && (relayed->flags & FUTURE_INHERITS) ? relayed->parent.call : 0;
    int status = petition->future && !relayed ? refuse(cx, petition, TA_ECANCELED)
                                              : grant(cx, parcel->target, petition);
    if (status != TA_OK && future_pending(cx, petition->future))
        tai_future_abort(cx, future_pending(cx, petition->future), &cx->error.view);
    const struct caller *caller = slots_find(&cx->callers, parcel->target);
    if (status != TA_OK && caller && !petition->is_tie)
        caller->ops->refuse_login(caller->owner, &petition->login);
    free_petition(cx, petition);
}

void tai_petitions_revoke(ta_ctx *cx, const char *name)
{
    tai_runtime_lock(cx, true);
    list_each (node, &cx->runtime->petitions) {
        struct login *login = &container_of(node, struct petition, in_runtime)->login;
        login->is_revoked |= login->name && strcmp(login->name, name) == 0;
    }
    tai_runtime_lock(cx, false);
}

int tai_turn_need_caller(ta_ctx *cx, ta_handle *caller)
{
    *caller = context_caller(cx->turn.context);
    if (cx->turn.kind == TURN_HANDLER || slots_find(&cx->promises, cx->turn.call))
        return TA_OK;
    return loop_fail(
        cx, TA_EINVAL,
        "there is no caller here: ta_login, ta_logout and ta_tie are for a handler, or "
        "a step that has its promise");
}

int tai_refuse_relayed(struct error *error)
{
    return tai_error_set(error, TA_EDENIED,
                         "the call came through a reference that a peer has passed on, and the "
                         "session is that peer's; connect directly to log in or out");
}

static int send_petition(ta_ctx *cx, ta_handle caller, struct petition petition)
{
    const struct promise *call = slots_find(&cx->promises, cx->turn.call);
    if (call && !call->origin.caller && handle_loop(call->origin.token) == handle_loop(caller))
        petition.future = call->origin.token;
    size_t size = petition.login.name ? strlen(petition.login.name) + 1 : 0;
    struct petition *copy = ta_alloc(sizeof *copy + size);
    if (copy) {
        *copy = petition;
        copy->login.name = petition.login.name ? memcpy(copy + 1, petition.login.name, size) : NULL;
        tai_runtime_lock(cx, true);
        list_append(&cx->runtime->petitions, &copy->in_runtime);
        tai_runtime_lock(cx, false);
    }
    if (copy && tai_bridge_errand(
                    cx, (struct parcel){.open = on_petition, .target = caller, .table = copy}))
        return TA_OK;
    if (copy)
        free_petition(cx, copy);
    refuse(cx, &petition, TA_ENOMEM);
    return tai_error_no_memory(&cx->error);
}

/* The turn takes the context, which holds the one before it. */
static void switch_context(ta_ctx *cx, struct context *context)
{
    struct promise *call = slots_find(&cx->promises, cx->turn.call);
    context_release(cx->turn.after_login);
    cx->turn.context.shared = cx->turn.after_login = context;
    if (call && (call->flags & PROMISE_CONTEXT))
        tai_promise_set_context(cx, call, cx->turn.context);
}

/*
 * The call goes on as the peer that it has made of its caller: with the name of its login, and over
 * POST with the id of the session that may have begun.
 */
static int submit(ta_ctx *cx, struct petition petition)
{
    ta_handle handle;
    if (tai_turn_need_caller(cx, &handle) != TA_OK)
        return refuse(cx, &petition, TA_EINVAL);
    if (!handle)
        return TA_OK;
    if (!petition.is_tie && cx->turn.context.shared->is_relayed)
        return refuse(cx, &petition, tai_refuse_relayed(&cx->error));
    petition.login.serial = cx->turn.context.serial;
    petition.login.call = cx->turn.call;
    ta_peer peer = context_identity(cx->turn.context)->peer;
    peer.user = petition.is_tie ? peer.user : petition.login.name;
    struct context *context = tai_context_for_peer(&peer, handle, cx->turn.context.shared);
    struct peer_identity *login = petition.is_tie ? NULL : tai_identity_new(&peer, handle);
    if (!context || (!login && !petition.is_tie)) {
        context_release(context);
        ta_free(login);
        return refuse(cx, &petition, tai_error_no_memory(&cx->error));
    }
    int status =
        loop_owns(cx, handle) ? grant(cx, handle, &petition) : send_petition(cx, handle, petition);
    const struct caller *caller = slots_find(&cx->callers, handle);
    uint64_t id = caller ? caller->peer->id : peer.id;
    if (status != TA_OK || (!login && id == peer.id)) {
        context_release(context);
        ta_free(login);
        return status;
    }
    context->identity->peer.id = id;
    if (login) {
        login->peer.id = id;
        tai_context_note_login(cx->turn.context, login);
    }
    switch_context(cx, context);
    return TA_OK;
}

static bool is_own_actor(ta_ctx *cx, ta_handle actor)
{
    return actor && !handle_is_counted(actor) &&
           (!loop_owns(cx, actor) || handle_is_name(actor, NAME_GROUP) || actor_find(cx, actor));
}

int ta_raw_tie(ta_ctx *cx, ta_handle actor)
{
    cx = loop_of(cx);
    if (!is_own_actor(cx, actor))
        return loop_fail(cx, TA_EINVAL, "ta_tie needs a live actor of this runtime");
    return submit(cx, (struct petition){.is_tie = true, .login.actor = actor});
}

int ta_raw_login(ta_ctx *cx, const char *name, ta_handle actor)
{
    cx = loop_of(cx);
    const ta_behavior *behavior = tai_actor_behavior(cx, actor);
    if (actor && !behavior)
        return loop_fail(cx, TA_EINVAL,
                         "ta_login needs a live actor of this loop, one that was spawned onto "
                         "another, or none");
    struct petition petition = {.login = {.name = name,
                                          .actor = actor,
                                          .interface = behavior ? behavior->interface : NULL}};
    if (!name || cx->turn.starved) {
        refuse(cx, &petition, TA_EINVAL);
        return name ? tai_loop_starved(cx) : loop_fail(cx, TA_EINVAL, "ta_login needs a name");
    }
    return submit(cx, petition);
}
