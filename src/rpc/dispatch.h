/*
 * Dispatch: what an incoming call does, in every dialect and for every target.
 *
 * A call runs only while its target has room, the peer keeps up with our output, and it has no more
 * than max_asks unanswered. Otherwise it waits, encoded, and so do the calls behind it in its lane:
 * in the native dialect each target has one, and otherwise all share the published one's.
 *
 * dispatch_call is inline, so that a dialect runs a batch of calls in one loop. What few calls need
 * is in dispatch.c.
 */
#ifndef RPC_DISPATCH_H
#define RPC_DISPATCH_H

#include "actor/deliver.h"
#include "rpc/channel.h"

struct call {
    struct span name;
    uint32_t target;
    bool wants_items;
    bool takes_lines; /* wants items if the method has them */

    /*
     * Dispatch finds the method. It is `is_ordinary` if it is a user's, of the lane's own target,
     * and can take this kind of call. Then a dialect may set both for the next call of that name.
     */
    bool is_ordinary;
    const ta_method *method;

    uint64_t token;              /* 0 for a tell */
    uint64_t deadline;           /* 0 for none */
    struct call_context context; /* from call_arrive */
    struct span metadata;        /* not checked yet */
    struct span handles;         /* its numbers, which are pinned */
    struct body body;
    void *arguments; /* instead of a body, if there is nothing to decode */
    uint32_t cost;
};

#define NO_TARGET UINT32_MAX

/* Arguments are passed by value, so the usual ones need no lasting place. */
enum { ARGUMENTS_ON_STACK = 512 };

/* Fixes whose call it is. False if the channel is doomed. */
static ALWAYS_INLINE bool call_arrive(struct channel *channel, struct call *call)
{
    if (unlikely(!channel->in.context_is_current) && !tai_channel_renew_context(channel))
        return false;
    call->context = (struct call_context){channel->in.context, ++channel->in.serial};
    return true;
}

static inline bool dispatch_has_room(const struct channel *channel)
{
    const ta_limits *limits = channel->limits;
    return likely(queue_size(&channel->out.queue) < limits->max_unacked_bytes &&
                  channel->in.owed < limits->max_asks) ||
           channel->out.lost;
}

/* Has the lane wait. Gives false. */
bool tai_dispatch_stall(struct channel *channel, struct export *lane);

/* Answers a call with an error, where it wants an answer, and otherwise logs and counts it. */
COLD void tai_dispatch_refuse(struct channel *channel, const struct call *call,
                              const ta_error *error);

/* The stages of dispatch_call. One that fails has refused the call. */

/* Sets the method, and gives the target. Either may be NULL. */
struct export *tai_dispatch_look_up(struct channel *channel, const struct export *lane,
                                    struct call *call);

/* TA_OK if the call can run now; TA_LATER if the lane is stalled. */
int tai_dispatch_admit(struct channel *channel, struct export *lane, const struct export *export,
                       struct call *call);

/* The call's context with its metadata, which lasts until the next call; or NULL. */
struct context *tai_dispatch_context(struct channel *channel, const struct call *call);

/* For a method that is not ordinary. Gives the arguments, perhaps in `room`; or NULL. */
void *tai_dispatch_decode(struct channel *channel, const struct call *call, void *room);

/* After decoding that has failed, or has made streams. */
bool tai_dispatch_decoded(struct channel *channel, const struct call *call, void *arguments,
                          int status);

bool tai_dispatch_intercept(struct channel *channel, const struct call *call,
                            struct context *context, void *arguments);

/* For a method that is not ordinary. True if it is the channel's own, and has been served. */
bool tai_dispatch_serve(struct channel *channel, const struct export *export, struct call *call,
                        const void *arguments);

static ALWAYS_INLINE void dispatch_run(struct channel *channel, const struct export *export,
                                       struct actor *actor, struct call *call)
{
    ta_ctx *cx = channel->cx;
    struct context *context = call->context.shared;
    if (call->metadata.size > 0 && !(context = tai_dispatch_context(channel, call)))
        return;

    uint64_t room[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    void *arguments = room;
    if (likely(call->is_ordinary)) {
        int status = channel_decode(channel, &call->body, call->method->arguments, room);
        if (unlikely(status != TA_OK || cx->hub->handles.streams.size > 0) &&
            !tai_dispatch_decoded(channel, call, room, status))
            return;
    } else if (!(arguments = tai_dispatch_decode(channel, call, room))) {
        return;
    }
    if (channel->owner->intercept && !tai_dispatch_intercept(channel, call, context, arguments))
        return;
    if (unlikely(!call->is_ordinary) && tai_dispatch_serve(channel, export, call, arguments))
        return;

    const ta_type *item = NULL;
    if (unlikely(call->wants_items)) {
        item = export->item ? export->item : call->method->result;
        channel->in.may_be_endless = true;
    }
    channel->in.owed += call->token != 0;
    deliver(cx, export->handle, actor,
            (struct delivery){.method = call->method,
                              .origin = {channel->caller, call->token},
                              .context = {context, call->context.serial},
                              .deadline = call->deadline,
                              .item = item,
                              .arguments = arguments});
}

/* Runs or refuses a call that has arrived. False if it must wait: the lane is then stalled. */
static ALWAYS_INLINE bool dispatch_call(struct channel *channel, struct export *lane,
                                        struct call *call)
{
    const struct export *export =
        likely(call->is_ordinary) ? lane : tai_dispatch_look_up(channel, lane, call);
    struct actor *actor = likely(export) ? actor_find(channel->cx, export->handle) : NULL;
    int status = TA_OK;
    if (unlikely(!call->is_ordinary || !actor || actor->mailbox.first ||
                 channel->phase != PHASE_OPEN || !dispatch_has_room(channel)))
        status = tai_dispatch_admit(channel, lane, export, call);
    if (likely(status == TA_OK))
        dispatch_run(channel, export, actor, call);
    arena_sweep(&channel->cx->arena);
    return status != TA_LATER;
}

/* The same, out of line. */
bool tai_dispatch_call(struct channel *channel, struct export *lane, struct call *call);

/* In backlog.c: native calls that wait, encoded. */

/* Puts a call behind those that wait. */
void tai_dispatch_postpone(struct channel *channel, struct export *lane, const struct call *call);
void tai_dispatch_backlog(struct channel *channel, struct export *lane);
void tai_dispatch_drop_backlog(struct export *lane);

#endif
