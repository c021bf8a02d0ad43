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
#include "rpc/call.h"
#include "rpc/coding.h"
#include "rpc/identity.h"
#include "rpc/output.h"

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

/* Fixes whose call it is. False if the endpoint is doomed. */
static ALWAYS_INLINE bool call_arrive(struct endpoint *endpoint, struct call *call)
{
    if (unlikely(!endpoint->calls.context_is_current) && !tai_identity_renew_context(endpoint))
        return false;
    call->context = (struct call_context){endpoint->calls.context, ++endpoint->calls.serial};
    return true;
}

/* Has the lane wait. Gives false. */
bool tai_dispatch_stall(struct endpoint *endpoint, struct export *lane);

/* Answers a call with an error, where it wants an answer, and otherwise logs and counts it. */
COLD void tai_dispatch_refuse(struct endpoint *endpoint, const struct call *call,
                              const ta_error *error);

void tai_dispatch_find(struct endpoint *endpoint, const struct export *lane, struct span name,
                       uint32_t target, bool wants_items, struct destination *to);

/* The same, where that has found this method to be ordinary for a target like this one. */
static ALWAYS_INLINE void dispatch_find_again(struct endpoint *endpoint, const struct export *lane,
                                              const ta_method *method, struct destination *to)
{
    to->export = lane;
    to->method = method;
    to->is_ordinary = true;
    to->recipient = recipient_of(endpoint->cx, lane->handle, method);
}

/* For a plain dialect. `*to` is that of the last call of this read, or is not ordinary. */
static ALWAYS_INLINE void dispatch_find_named(struct endpoint *endpoint, struct span name,
                                              struct destination *to)
{
    if (!to->is_ordinary || to->method->name_size != name.size ||
        !bytes_equal(to->method->name, name.bytes, name.size))
        tai_dispatch_find(endpoint, &endpoint->published, name, 0, false, to);
}

/* The stages of dispatch_call. One that fails has refused the call. */

/* TA_OK if the call can run now; TA_LATER if the lane is stalled. */
int tai_dispatch_admit(struct endpoint *endpoint, struct export *lane, const struct destination *to,
                       const struct call *call);

/* The context of a call that has metadata or is relayed. It lasts until the next; or is NULL. */
struct context *tai_dispatch_context(struct endpoint *endpoint, const struct call *call);

/* For a destination that is not ordinary. Gives the arguments, perhaps in `room`; or NULL. */
void *tai_dispatch_decode(struct endpoint *endpoint, const ta_method *method,
                          const struct call *call, void *room);

/* After decoding that has failed, or has made streams. */
bool tai_dispatch_decoded(struct endpoint *endpoint, const ta_method *method,
                          const struct call *call, void *arguments, int status);

bool tai_dispatch_intercept(struct endpoint *endpoint, const ta_method *method,
                            const struct call *call, struct context *context, void *arguments);

/*
 * For a destination that is not ordinary. Serves a method of the endpoint's own, and gives SERVED.
 * For any other it gives the token under which the call is to be answered.
 */
uint64_t tai_dispatch_serve(struct endpoint *endpoint, const struct destination *to,
                            const struct call *call, const void *arguments);

enum { SERVED = 4 }; /* no token is even, but SILENT_TOKEN */

/*
 * What a dialect knows of a whole batch, as a constant, so that the compiler drops the tests for
 * it. A bare call is ordinary and for an actor of this loop. Its body has marks and is not large.
 * It has no metadata, no wish for items, and is not relayed.
 */
enum call_form { ANY_CALL, BARE_CALL };

/* Gives the arguments, perhaps in `room`; or NULL. */
static ALWAYS_INLINE void *dispatch_decode(struct endpoint *endpoint, const struct destination *to,
                                           const struct call *call, void *room, enum call_form form)
{
    const struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    if (form == ANY_CALL && unlikely(!to->is_ordinary || call->arguments))
        return tai_dispatch_decode(endpoint, to->method, call, room);
    struct body body = {call->body.bytes, form == BARE_CALL ? NULL : call->body.excerpt,
                        form == BARE_CALL || call->body.has_marks, true};
    assume(form == ANY_CALL || body.bytes.size <= LARGE_BODY);
    int status = endpoint_decode(endpoint, &body, to->method->arguments, room);
    if (unlikely(status != TA_OK || rpc->handles.streams.size > 0) &&
        !tai_dispatch_decoded(endpoint, to->method, call, room, status))
        return NULL;
    return room;
}

/* `delivery` has the call's token, context and deadline. */
static ALWAYS_INLINE void dispatch_run(struct endpoint *endpoint, const struct destination *to,
                                       const struct call *call, struct incoming_call delivery,
                                       enum call_form form)
{
    bool is_any = form == ANY_CALL;
    assume(to->method);
    if (is_any && (call->metadata.size > 0 || call->is_relayed) &&
        !(delivery.context.shared = tai_dispatch_context(endpoint, call)))
        return;
    uint64_t room[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    if (!(delivery.arguments = dispatch_decode(endpoint, to, call, room, form)))
        return;
    if (unlikely(endpoint->owner->intercept) &&
        !tai_dispatch_intercept(endpoint, to->method, call, delivery.context.shared,
                                delivery.arguments))
        return;
    if (is_any && unlikely(!to->is_ordinary) &&
        (delivery.origin.token = tai_dispatch_serve(endpoint, to, call, delivery.arguments)) ==
            SERVED)
        return;
    if (is_any && unlikely(call->wants_items)) {
        delivery.item = to->export->item ? to->export->item : to->method->result;
        endpoint->calls.may_be_endless = true;
    }
    delivery.origin.caller = endpoint->caller;
    endpoint->calls.unanswered += delivery.origin.token != 0;
    struct recipient recipient = to->recipient;
    recipient.entry.has_streams &= is_any;
    assume(is_any || recipient.actor);
    deliver(endpoint->cx, &recipient, &delivery);
}

/*
 * Peers can have many actors made for them, and fill a mailbox for each. So when a loop has more
 * mail than this, a call to a busy one waits in its endpoint, where it is counted.
 */
static inline size_t most_mail(const ta_ctx *cx)
{
    return cx->options.limits.max_buffer_bytes / 8;
}

/* Whether tai_dispatch_admit would certainly let an ordinary call in. */
static ALWAYS_INLINE bool dispatch_is_clear(const struct endpoint *endpoint,
                                            const struct actor *actor)
{
    return endpoint_is_open(endpoint) && endpoint_takes_calls(endpoint) &&
           (likely(!((uintptr_t)actor->mailbox.first | actor->pauses)) ||
            (!(actor->pauses & PAUSE_STOPPING) && actor_has_room(endpoint->cx, actor) &&
             endpoint->cx->memory.mailbox_bytes <= most_mail(endpoint->cx)));
}

/* Runs or refuses a call that has arrived. False if it must wait: the lane is then stalled. */
static ALWAYS_INLINE bool dispatch_call(struct endpoint *endpoint, struct export *lane,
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
                 !dispatch_is_clear(endpoint, actor))) {
        int status = tai_dispatch_admit(endpoint, lane, to, call);
        if (status != TA_OK)
            return status != TA_LATER;
    }
    dispatch_run(endpoint, to, call, delivery, form);
    return true;
}

/* The same for a batch of one, whose destination it finds. */
bool tai_dispatch_call(struct endpoint *endpoint, struct export *lane, struct call *call);

#endif
