/*
 * Dispatch: what an incoming call does, in every dialect and for every target.
 *
 * A call runs only while its target has room, the peer keeps up with our output, and it has no more
 * than max_asks unanswered. Otherwise it waits, encoded, and so do the calls behind it in its lane:
 * in the native dialect each target has one, and otherwise all share the published one's.
 *
 * Calls come in batches, of one or more for the same method of the same target. The method, the
 * actor and its handler are found once for a batch. Running a call is inline, so that a dialect has
 * one tight loop; what few calls need is in dispatch.c.
 */
#ifndef RPC_DISPATCH_H
#define RPC_DISPATCH_H

#include "actor/deliver.h"
#include "base/text.h"
#include "rpc/channel.h"

struct call {
    struct span name;
    uint32_t target;
    bool wants_items;
    bool is_relayed;
    bool takes_lines; /* wants items if the method has them */

    uint64_t token;              /* 0 for a tell */
    uint64_t deadline;           /* 0 for none */
    struct call_context context; /* from call_arrive */
    struct span metadata;        /* not checked yet */
    struct span handles;         /* its numbers, which are pinned */
    struct body body;
    void *arguments; /* instead of a body, if there is nothing left to decode */
    uint32_t cost;
};

/* Where the calls of a batch go. No handler can free any of it: only tasks do that. */
struct destination {
    const struct export *export; /* NULL if there is no such target */
    const ta_method *method;     /* NULL if it has no such method */

    /*
     * Whether the method is a user's, of the lane's own target, with arguments that need no special
     * care. Only then may a batch have more than one call.
     */
    bool is_ordinary;
    struct recipient recipient;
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
           channel->output_lost;
}

/* Has the lane wait. Gives false. */
bool tai_dispatch_stall(struct channel *channel, struct export *lane);

/* Answers a call with an error, where it wants an answer, and otherwise logs and counts it. */
COLD void tai_dispatch_refuse(struct channel *channel, const struct call *call,
                              const ta_error *error);

void tai_dispatch_find(struct channel *channel, const struct export *lane, struct span name,
                       uint32_t target, bool wants_items, struct destination *to);

/* The same, where that has found this method to be ordinary for a target like this one. */
static ALWAYS_INLINE void dispatch_find_again(struct channel *channel, const struct export *lane,
                                              const ta_method *method, struct destination *to)
{
    to->export = lane;
    to->method = method;
    to->is_ordinary = true;
    to->recipient = recipient_of(channel->cx, lane->handle, method);
}

/* For a plain dialect. `*to` is that of the last call of this read, or is not ordinary. */
static ALWAYS_INLINE void dispatch_find_named(struct channel *channel, struct span name,
                                              struct destination *to)
{
    if (!to->is_ordinary || to->method->name_size != name.size ||
        !bytes_equal(to->method->name, name.bytes, name.size))
        tai_dispatch_find(channel, &channel->export, name, 0, false, to);
}

/* The stages of dispatch_call. One that fails has refused the call. */

/* TA_OK if the call can run now; TA_LATER if the lane is stalled. */
int tai_dispatch_admit(struct channel *channel, struct export *lane, const struct destination *to,
                       const struct call *call);

/* The context of a call that has metadata or is relayed. It lasts until the next; or is NULL. */
struct context *tai_dispatch_context(struct channel *channel, const struct call *call);

/* For a destination that is not ordinary. Gives the arguments, perhaps in `room`; or NULL. */
void *tai_dispatch_decode(struct channel *channel, const ta_method *method, const struct call *call,
                          void *room);

/* After decoding that has failed, or has made streams. */
bool tai_dispatch_decoded(struct channel *channel, const ta_method *method, const struct call *call,
                          void *arguments, int status);

bool tai_dispatch_intercept(struct channel *channel, const ta_method *method,
                            const struct call *call, struct context *context, void *arguments);

/*
 * For a destination that is not ordinary. Serves a method of the channel's own, and gives SERVED.
 * For any other it gives the token under which the call is to be answered.
 */
uint64_t tai_dispatch_serve(struct channel *channel, const struct destination *to,
                            const struct call *call, const void *arguments);

enum { SERVED = 4 }; /* no token is even, but UNSPOKEN_TOKEN */

/*
 * What a dialect knows of a whole batch, as a constant, so that the compiler drops the tests for
 * it. A bare call is ordinary and for an actor of this loop. Its body has marks and is not large.
 * It has no metadata, no wish for items, and is not relayed.
 */
enum call_form { ANY_CALL, BARE_CALL };

/* Gives the arguments, perhaps in `room`; or NULL. */
static ALWAYS_INLINE void *dispatch_decode(struct channel *channel, const struct destination *to,
                                           const struct call *call, void *room, enum call_form form)
{
    const struct hub *hub = hub_of(channel->cx);
    if (form == ANY_CALL && unlikely(!to->is_ordinary || call->arguments))
        return tai_dispatch_decode(channel, to->method, call, room);
    struct body body = {call->body.bytes, form == BARE_CALL ? NULL : call->body.excerpt,
                        form == BARE_CALL || call->body.has_marks, true};
    assume(form == ANY_CALL || body.bytes.size <= LARGE_BODY);
    int status = channel_decode(channel, &body, to->method->arguments, room);
    if (unlikely(status != TA_OK || hub->handles.streams.size > 0) &&
        !tai_dispatch_decoded(channel, to->method, call, room, status))
        return NULL;
    return room;
}

/* `delivery` has the call's token, context and deadline. */
static ALWAYS_INLINE void dispatch_run(struct channel *channel, const struct destination *to,
                                       const struct call *call, struct incoming_call delivery,
                                       enum call_form form)
{
    bool is_any = form == ANY_CALL;
    assume(to->method);
    if (is_any && (call->metadata.size > 0 || call->is_relayed) &&
        !(delivery.context.shared = tai_dispatch_context(channel, call)))
        return;
    uint64_t room[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    if (!(delivery.arguments = dispatch_decode(channel, to, call, room, form)))
        return;
    if (unlikely(channel->owner->intercept) &&
        !tai_dispatch_intercept(channel, to->method, call, delivery.context.shared,
                                delivery.arguments))
        return;
    if (is_any && unlikely(!to->is_ordinary) &&
        (delivery.origin.token = tai_dispatch_serve(channel, to, call, delivery.arguments)) ==
            SERVED)
        return;
    if (is_any && unlikely(call->wants_items)) {
        delivery.item = to->export->item ? to->export->item : to->method->result;
        channel->in.may_be_endless = true;
    }
    delivery.origin.caller = channel->caller;
    channel->in.owed += delivery.origin.token != 0;
    struct recipient recipient = to->recipient;
    recipient.entry.has_streams &= is_any;
    assume(is_any || recipient.actor);
    deliver(channel->cx, &recipient, &delivery);
}

/*
 * Peers can have many actors made for them, and fill a mailbox for each. So when a loop has more
 * mail than this, a call to a busy one waits in its channel, where it is counted.
 */
static inline size_t most_mail(const ta_ctx *cx)
{
    return cx->options.limits.max_buffer_bytes / 8;
}

/* Whether tai_dispatch_admit would certainly let an ordinary call in. */
static ALWAYS_INLINE bool dispatch_is_clear(const struct channel *channel,
                                            const struct actor *actor)
{
    return channel_is_sound(channel) && dispatch_has_room(channel) &&
           (likely(!((uintptr_t)actor->mailbox.first | actor->pauses)) ||
            (!(actor->pauses & PAUSE_STOPPING) && actor_has_room(channel->cx, actor) &&
             channel->cx->memory.mailbox_bytes <= most_mail(channel->cx)));
}

/* Runs or refuses a call that has arrived. False if it must wait: the lane is then stalled. */
static ALWAYS_INLINE bool dispatch_call(struct channel *channel, struct export *lane,
                                        const struct destination *to, const struct call *call,
                                        enum call_form form)
{
    const struct actor *actor = to->recipient.actor;
    struct incoming_call delivery = {.method = to->method,
                                     .origin.token = call->token,
                                     .context = call->context,
                                     .deadline = call->deadline};
    if (unlikely((form == ANY_CALL &&
                  (!to->is_ordinary || !actor || call->body.bytes.size > LARGE_BODY)) ||
                 !dispatch_is_clear(channel, actor))) {
        int status = tai_dispatch_admit(channel, lane, to, call);
        if (status != TA_OK)
            return status != TA_LATER;
    }
    dispatch_run(channel, to, call, delivery, form);
    return true;
}

/* The same for a batch of one, whose destination it finds. */
bool tai_dispatch_call(struct channel *channel, struct export *lane, struct call *call);

/* In backlog.c: native calls that wait, encoded. */

/* Puts a call behind those that wait. */
void tai_dispatch_postpone(struct channel *channel, struct export *lane, const struct call *call);
void tai_dispatch_backlog(struct channel *channel, struct export *lane);
void tai_dispatch_drop_backlog(struct export *lane);

#endif
