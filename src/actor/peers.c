/*
 * The caller in another process, to a handler that may be on any loop.
 */
#include "actor/bridge.h"
#include "actor/future.h"
#include "actor/memory.h"
#include "actor/promise.h"
#include "actor/send.h"

#include <tellask/heap.h>
#include <tellask/net.h>

/* Into the arena; NULL if memory runs out. */
static const ta_peer *copy_peer(ta_ctx *cx, const ta_peer *peer)
{
    size_t size = sizeof *peer + strlen(peer->address) + span_of(peer->user).size +
                  span_of(peer->certificate).size + 3;
    ta_peer *copy = arena_alloc(&cx->arena, size);
    if (!copy)
        return NULL;
    *copy = *peer;
    char *out = (char *)(copy + 1);
    const char **texts[] = {&copy->address, &copy->user, &copy->certificate};
    for (size_t i = 0; i < count_of(texts); i++) {
        if (!*texts[i])
            continue;
        size = strlen(*texts[i]) + 1;
        *texts[i] = memcpy(out, *texts[i], size);
        out += size;
    }
    return copy;
}

/* A name is copied even on its own loop, since the handler may end its session. */
const ta_peer *ta_caller(ta_ctx *cx)
{
    static const ta_peer gone = {.address = "gone", .uid = -1, .pid = -1};
    ta_handle handle = tai_turn_caller(cx);
    if (!handle)
        return NULL;
    const struct caller *caller = slots_find(&cx->callers, handle);
    const ta_peer *peer = caller ? caller->peer : NULL;
    if (peer && peer->user) {
        peer = copy_peer(cx, peer);
    } else if (!loop_owns(cx, handle)) {
        tai_runtime_lock(cx, true);
        peer = table_get(&cx->runtime->peers, table_key(handle));
        peer = peer ? copy_peer(cx, peer) : NULL;
        tai_runtime_lock(cx, false);
    }
    return peer ? peer : &gone;
}

/* What a handler wants done to its caller, on the caller's loop. */
struct petition {
    bool is_tie;
    struct login login; /* of a tie, only the actor */
    ta_handle future;   /* that waits there for the call, if one does */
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
                 : petition->is_tie ? caller->ops->tie(caller->owner, petition->login.actor)
                                    : caller->ops->login(caller->owner, &petition->login);
    return status == TA_OK ? TA_OK : refuse(cx, petition, status);
}

static void on_petition(ta_ctx *cx, const struct parcel *parcel)
{
    struct petition *petition = (struct petition *)parcel->table;
    if (petition->future && !future_pending(cx, petition->future))
        refuse(cx, petition, TA_ECANCELED);
    else if (grant(cx, parcel->target, petition) != TA_OK && future_pending(cx, petition->future))
        tai_future_abort(cx, future_pending(cx, petition->future), &cx->error.view);
    ta_free(petition);
}

int tai_turn_need_caller(ta_ctx *cx, ta_handle *caller)
{
    *caller = tai_turn_caller(cx);
    if (cx->turn.kind == TURN_HANDLER || tai_turn_promise(cx))
        return TA_OK;
    return loop_fail(
        cx, TA_EINVAL,
        "there is no caller here: ta_login, ta_logout and ta_tie are for a handler, or "
        "a step that has its promise");
}

static int submit(ta_ctx *cx, struct petition petition)
{
    ta_handle caller;
    if (tai_turn_need_caller(cx, &caller) != TA_OK)
        return refuse(cx, &petition, TA_EINVAL);
    if (!caller || loop_owns(cx, caller))
        return caller ? grant(cx, caller, &petition) : TA_OK;

    const struct promise *call = tai_turn_promise(cx);
    if (call && handle_loop(call->origin.token) == handle_loop(caller))
        petition.future = call->origin.token;
    size_t size = petition.login.name ? strlen(petition.login.name) + 1 : 0;
    struct petition *copy = ta_alloc(sizeof *copy + size);
    if (copy) {
        *copy = petition;
        copy->login.name = petition.login.name ? memcpy(copy + 1, petition.login.name, size) : NULL;
    }
    if (copy && tai_bridge_errand(
                    cx, (struct parcel){.open = on_petition, .target = caller, .table = copy}))
        return TA_OK;
    ta_free(copy);
    refuse(cx, &petition, TA_ENOMEM);
    return tai_error_no_memory(&cx->error);
}

static bool is_own_actor(const ta_ctx *cx, ta_handle actor)
{
    return actor && !handle_is_counted(actor) &&
           (!loop_owns(cx, actor) || handle_is_name(actor, NAME_GROUP) || actor_find(cx, actor));
}

int ta_raw_tie(ta_ctx *cx, ta_handle actor)
{
    if (!is_own_actor(cx, actor))
        return loop_fail(cx, TA_EINVAL, "ta_tie needs a live actor of this runtime");
    return submit(cx, (struct petition){.is_tie = true, .login.actor = actor});
}

int ta_raw_login(ta_ctx *cx, const char *name, ta_handle actor)
{
    const ta_behavior *behavior = tai_actor_behavior(cx, actor);
    if (actor && !behavior)
        return loop_fail(cx, TA_EINVAL,
                         "ta_login needs a live actor of this loop, one that was spawned onto "
                         "another, or none");
    struct petition petition = {.login = {name, actor, behavior ? behavior->interface : NULL}};
    if (!name || cx->turn.starved) {
        refuse(cx, &petition, TA_EINVAL);
        return name ? tai_loop_starved(cx) : loop_fail(cx, TA_EINVAL, "ta_login needs a name");
    }
    return submit(cx, petition);
}
