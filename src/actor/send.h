/*
 * Sending: a call through a reference, to a mailbox, a proxy, a group or another loop.
 */
#ifndef ACTOR_SEND_H
#define ACTOR_SEND_H

#include "actor/actor.h"
#include "actor/builtins.h"
#include "actor/future.h"

static inline struct request request_of(const ta_method *method, const void *arguments,
                                        struct future *future)
{
    if (unlikely(method_is_by_name(method))) {
        const struct named_call *call = arguments;
        return (struct request){.name = call->name,
                                .name_size = strlen(call->name),
                                .type = tai_builtin_ask_by_name.result,
                                .arguments = &call->arguments,
                                .future = future};
    }
    return (struct request){.method = method,
                            .name = method->name,
                            .name_size = method->name_size,
                            .type = method->arguments,
                            .arguments = arguments,
                            .future = future};
}

/* The other way. The arguments may point to `room`. */
const ta_method *tai_request_method(const struct request *request, struct named_call *room,
                                    const void **arguments);

/* These set ta_last_error on failure, and leave the future to their caller. */
SHARED int tai_send(ta_ctx *cx, ta_handle to, const struct request *request);
int tai_send_to_actor(ta_ctx *cx, struct actor *actor, const struct request *request);

/* A call of users': it takes the turn's marks, and a failure goes to its future or is counted. */
int tai_send_marked(ta_ctx *cx, ta_handle to, const struct request *request);

/* Has a new stream's future read one that is elsewhere. */
void tai_send_read(ta_ctx *cx, struct future *future, ta_handle stream);

/* Has an actor or a group stop after the calls that it has. */
void tai_send_stop(ta_ctx *cx, ta_handle to);

/*
 * Whether a reference, a sink or a topic has room: TA_OK; an error, with ta_last_error set; or
 * TA_LATER, and then the task, unless it is NULL, is queued when that may have changed.
 */
SHARED int tai_readiness(ta_ctx *cx, ta_handle to, struct task *task);

static inline int wait_in(struct list *waiting, struct task *task)
{
    if (task)
        task_queue(waiting, task);
    return TA_LATER;
}

/* The actor's own table of a method; NULL, with ta_last_error set, if it has none that fits. */
const ta_method *tai_own_method(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method);

COLD int tai_no_such_method(struct error *error, const ta_interface *interface, const void *name,
                            size_t size);

/* Sets ta_last_error. */
COLD int tai_not_a_stream(ta_ctx *cx, const ta_method *method);

#endif
