/*
 * Dispatch: runs an incoming call, in the same way for every dialect and every target.
 *
 * - A call runs only while its target has room, the peer keeps up with our output, and the peer has
 *   fewer than max_asks unanswered asks.
 * - Otherwise the call waits, still encoded, and so do the calls behind it in its *lane*. In the
 *   native dialect each target has its own lane. In the others, all share the published actor's.
 *
 * Calls come in batches of one or more for the same method and target. The method, the actor and
 * its handler are looked up once for a batch. Running a call is inline, so that a dialect has one
 * tight loop. The rare cases are in dispatch.c.
 */
#ifndef RPC_DISPATCH_H
#define RPC_DISPATCH_H

#include "actor/deliver.h"
#include "base/text.h"
#include "rpc/call.h"
#include "rpc/coding.h"
#include "rpc/identity.h"
#include "rpc/keyed_calls.h"
#include "rpc/output.h"

/* Where the calls of a batch go. It stays valid while handlers run: only tasks free its parts. */
struct destination {
    const struct export *export; /* NULL if there is no such target */
    const ta_method *method;     /* NULL if it has no such method */

    /*
     * True for a user's method of the lane's own target, whose arguments need no special handling.
     * Only then may a batch have more than one call.
     */
    bool is_ordinary;
    struct recipient recipient;
};

#define NO_TARGET UINT32_MAX

/* Arguments are passed by value, so those up to this size are decoded on the stack. */
enum { ARGUMENTS_ON_STACK = 512 };

/* Gives the call its context and serial. Returns false if that has failed the endpoint. */
static ALWAYS_INLINE bool call_arrive(struct endpoint *endpoint, struct call *call)
{
    if (unlikely(!endpoint->calls.context_is_current) && !tai_identity_renew_context(endpoint))
        return false;
    call->context = (struct call_context){endpoint->calls.context, ++endpoint->calls.serial};
    return true;
}

/* Stalls the lane. Always returns false. */
bool tai_dispatch_stall(struct endpoint *endpoint, struct export *lane);

/* Answers an ask with an error. A refused tell is logged and counted. */
COLD void tai_dispatch_refuse(struct endpoint *endpoint, const struct call *call,
                              const ta_error *error);

void tai_dispatch_find(struct endpoint *endpoint, const struct export *lane, struct span name,
                       uint32_t target, bool wants_items, struct destination *to);

/* As tai_dispatch_find, if that has found this method to be ordinary for such a target. */
static ALWAYS_INLINE void dispatch_find_again(struct endpoint *endpoint, const struct export *lane,
                                              const ta_method *method, struct destination *to)
{
    to->export = lane;
    to->method = method;
    to->is_ordinary = true;
    to->recipient = recipient_of(endpoint->cx, lane->handle, method);
}

/* For a plain dialect. `*to` must be that of the previous call of this read, or not ordinary. */
static ALWAYS_INLINE void dispatch_find_named(struct endpoint *endpoint, struct span name,
                                              struct destination *to)
{
    if (!to->is_ordinary || to->method->name_size != name.size ||
        !bytes_equal(to->method->name, name.bytes, name.size))
        tai_dispatch_find(endpoint, &endpoint->published, name, 0, false, to);
}

/* The stages of dispatch_call. A stage that fails has already refused the call. */

/* Returns TA_OK if the call can run now, TA_LATER if it has stalled the lane, or an error. */
int tai_dispatch_admit(struct endpoint *endpoint, struct export *lane, const struct destination *to,
                       const struct call *call);

/*
 * Returns the context for a call that has metadata or is relayed; or NULL on failure. The context
 * is valid until the next such call.
 */
struct context *tai_dispatch_context(struct endpoint *endpoint, const struct call *call);

/* As dispatch_decode, for a destination that is not ordinary. */
void *tai_dispatch_decode(struct endpoint *endpoint, const ta_method *method,
                          const struct call *call, void *storage);

/* Cleans up after decoding that has failed or has created streams. Returns false if it failed. */
bool tai_dispatch_decoded(struct endpoint *endpoint, const ta_method *method,
                          const struct call *call, void *arguments, int status);

bool tai_dispatch_intercept(struct endpoint *endpoint, const struct destination *to,
                            const struct call *call, struct context *context, void *arguments);

/*
 * For a destination that is not ordinary. If the endpoint implements the method itself, this runs
 * it and returns SERVED. Otherwise it returns the token with which the call is to be answered.
 */
uint64_t tai_dispatch_serve(struct endpoint *endpoint, const struct destination *to,
                            const struct call *call, const void *arguments);

enum { SERVED = 4 }; /* it cannot be mistaken for a token */

/*
 * What a dialect knows about a whole batch. It is a constant, so the compiler drops the tests.
 *
 * A bare call is ordinary, and is for an actor of this loop. Its body has marks and is not large.
 * It has no metadata, asks for no items, and is not relayed.
 */
enum call_form { ANY_CALL, BARE_CALL };

/* Returns the decoded arguments, which may be in `storage`; or NULL on failure. */
static ALWAYS_INLINE void *dispatch_decode(struct endpoint *endpoint, const struct destination *to,
                                           const struct call *call, void *storage,
                                           enum call_form form)
{
    const struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    if (form == ANY_CALL && unlikely(!to->is_ordinary || call->arguments))
        return tai_dispatch_decode(endpoint, to->method, call, storage);
    struct body body = {call->body.bytes, form == BARE_CALL ? NULL : call->body.excerpt,
                        form == BARE_CALL || call->body.has_marks, true};
    assume(form == ANY_CALL || body.bytes.size <= LARGE_BODY);
    int status = endpoint_decode(endpoint, &body, to->method->arguments, storage);
    if (unlikely(status != TA_OK || rpc->handles.streams.size > 0) &&
        !tai_dispatch_decoded(endpoint, to->method, call, storage, status))
        return NULL;
    return storage;
}

/* `delivery` has the call's token, context and deadline. */
static ALWAYS_INLINE void dispatch_run(struct endpoint *endpoint, struct export *lane,
                                       const struct destination *to, const struct call *call,
                                       struct incoming_call delivery, enum call_form form)
{
    bool is_any = form == ANY_CALL;
    assume(to->method);
    if (is_any && (call->metadata.size > 0 || call->is_relayed) &&
        !(delivery.context.shared = tai_dispatch_context(endpoint, call)))
        return;
    uint64_t storage[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    if (!(delivery.arguments = dispatch_decode(endpoint, to, call, storage, form)))
        return;
    if (unlikely(endpoint->owner->intercept) &&
        !tai_dispatch_intercept(endpoint, to, call, delivery.context.shared, delivery.arguments))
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
    if (unlikely(!recipient.actor))
        tai_keyed_calls_deliver(endpoint, lane, recipient.handle, &delivery);
    else
        deliver(endpoint->cx, &recipient, &delivery);
}

/* The fast path: true only if tai_dispatch_admit would admit an ordinary call. */
static ALWAYS_INLINE bool dispatch_is_clear(const struct endpoint *endpoint,
                                            const struct actor *actor)
{
    return endpoint_is_open(endpoint) && endpoint_takes_calls(endpoint) &&
           (likely(!((uintptr_t)actor->mailbox.first | actor->pauses)) ||
            (!(actor->pauses & PAUSE_STOPPING) && actor_has_room(endpoint->cx, actor) &&
             endpoint->cx->memory.mailbox_bytes <= mailbox_bytes_limit(endpoint->cx)));
}

/* Runs or refuses a call. Returns false if the call must wait; the lane is then stalled. */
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
    dispatch_run(endpoint, lane, to, call, delivery, form);
    return true;
}

/* As dispatch_call for a single call, whose destination it looks up. */
bool tai_dispatch_call(struct endpoint *endpoint, struct export *lane, struct call *call);

#endif
