/*
 * Actors, and the proxies that stand for those of other processes.
 *
 * - A call from this loop always goes through the mailbox, so no handler runs inside a send.
 * - A call from a channel or another loop runs at once if the mailbox is empty, from where it lies.
 */
#ifndef ACTOR_ACTOR_H
#define ACTOR_ACTOR_H

#include "actor/builtins.h"
#include "actor/names.h"

#include <stdalign.h>

/* Why an actor takes no calls. */
enum {
    PAUSE_STOPPING = 1,
    PAUSE_CRASHED = 2,  /* it is to be torn down */
    PAUSE_BACKOFF = 4,  /* it has been, and waits for its restart */
    PAUSE_DEFERRED = 8, /* the call at the head of the mailbox waits for a future */
    PAUSE_BUSY = 16,    /* it is serial, and has an ask unanswered */
    PAUSES_OF_STEPS = PAUSE_STOPPING | PAUSE_CRASHED,
    PAUSES_OF_WAITING = PAUSE_DEFERRED | PAUSE_BUSY,
};

/* What most actors never need. */
struct extras {
    struct list waiting;     /* tasks that wait for room in the mailbox */
    struct list watchers;    /* promises */
    struct list restart_set; /* its children of TA_RESTART_ALL that are running */
    ta_error *crash;
    struct supervision *supervision;
    bool is_admitting; /* those that wait are being woken, a few at a time */
    bool is_serial;
    bool is_untied;      /* a stop is in its mailbox, and must not wait for what never comes */
    ta_handle busy_with; /* the promise behind PAUSE_BUSY */
    uint64_t retires_by; /* 0 unless it is retiring */
};

struct actor {
    const ta_behavior *behavior;
    ta_handle handle;
    struct mailbox mailbox;
    struct task task;
    struct list owned;
    struct extras *extras; /* or NULL */
    unsigned pauses;
    alignas(max_align_t) char state[];
};

/* A call in a mailbox. Its arguments follow it. */
struct message {
    struct record record;
    const ta_method *method;
    ta_handle promise;           /* 0 for a tell */
    struct call_context context; /* held */
};

/* A call on its way out. */
struct request {
    const ta_method *method; /* NULL for a call by name */
    const char *name;
    size_t name_size;
    const ta_type *type; /* of the arguments */
    const void *arguments;
    struct future *future; /* NULL for a tell */
    struct call_context context;
    struct deadline deadline;
    bool is_forced; /* within the runtime, it needs no room */
};

/* A call that has come in. */
struct delivery {
    const ta_method *method;
    struct origin origin;
    struct call_context context;
    uint64_t deadline;   /* 0 for none */
    const ta_type *item; /* if the caller wants a stream, of this; otherwise NULL */
    void *arguments;
};

/* A copy for a function that is not inline, so that the original can stay in registers. */
static ALWAYS_INLINE struct delivery delivery_as(const struct delivery *call,
                                                 const ta_method *method)
{
    return (struct delivery){method,
                             {call->origin.caller, call->origin.token},
                             {call->context.shared, call->context.serial},
                             call->deadline,
                             call->item,
                             call->arguments};
}

struct proxy;

/* A failure sets ta_last_error; nothing here runs users' code. */
struct proxy_ops {
    int (*send)(struct proxy *proxy, const struct request *request);

    /* TA_OK if a call would be taken now. On TA_LATER, the task is queued when that may change. */
    int (*readiness)(struct proxy *proxy, struct task *task);

    /* Gives a stream this much credit; or, for 0, cancels the call. */
    void (*signal)(struct proxy *proxy, const struct future *future, size_t credit);

    /* Only for a counted one: nothing holds it any more. */
    void (*release)(struct proxy *proxy);

    /* For ta_disconnect, and for ta_end of a topic; or NULL. */
    void (*close)(struct proxy *proxy);

    /* Only for one that stands for a topic. They return as the public functions do. */
    int (*publish)(struct proxy *proxy, const ta_type *type, const void *value);
    int (*subscribe)(struct proxy *proxy, ta_handle sink);
};

struct proxy {
    const struct proxy_ops *ops;
    const ta_interface *interface; /* or NULL */
    const struct reach *reach;     /* what ta_connect was given; NULL for any other proxy */
};

/* The proxy of this loop, or NULL. */
static inline struct proxy *proxy_find(const ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = reference_find(cx, handle);
    return reference ? reference_proxy(reference) : NULL;
}

/* The same, if it stands for a topic. */
static inline struct proxy *far_topic_find(const ta_ctx *cx, ta_handle handle)
{
    struct proxy *proxy = proxy_find(cx, handle);
    return proxy && proxy->ops->publish ? proxy : NULL;
}

/* The live actor of this loop, or NULL. */
static ALWAYS_INLINE struct actor *actor_find(ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = reference_find_again(cx, handle);
    struct actor *actor = reference ? reference_actor(reference) : NULL;
    return actor && !(actor->pauses & PAUSE_STOPPING) ? actor : NULL;
}

static inline bool actor_has_room(const ta_ctx *cx, const struct actor *actor)
{
    return actor->mailbox.bytes < cx->options.limits.max_mailbox_bytes;
}

static inline bool actor_is_serial(const struct actor *actor)
{
    return unlikely(actor->extras) && actor->extras->is_serial;
}

/* Gives it to this actor or, if that is NULL, to the loop. */
static inline void owned_give(ta_ctx *cx, struct actor *actor, struct owned *owned)
{
    list_remove(&owned->link);
    list_append(actor ? &actor->owned : &cx->unowned, &owned->link);
}

void tai_owned_end_all(ta_ctx *cx, struct list *list, const ta_error *why);

/* Of an actor of this loop, one that was placed on another, or a group; otherwise NULL. */
const ta_behavior *tai_actor_behavior(ta_ctx *cx, ta_handle handle);

/* NULL if memory runs out. */
struct extras *tai_actor_extras(struct actor *actor);

/* The task of an actor that has been given to this loop. */
void tai_actor_run(ta_ctx *cx, struct task *task);

/* What a message counts for in its queue. */
static inline size_t message_weight(const struct message *message)
{
    return record_size(&message->record) + context_weight(message->context.shared);
}

/* Adds a call to a queue of messages. NULL, with ta_last_error set, on failure. */
static ALWAYS_INLINE const struct message *messages_put(ta_ctx *cx, struct mailbox *messages,
                                                        enum mailbox_end end,
                                                        const struct message *head,
                                                        const void *arguments)
{
    struct message *message =
        mailbox_put(cx, messages, end, sizeof *message, head->method->arguments, arguments);
    if (unlikely(!message))
        return NULL;
    message->method = head->method;
    message->promise = head->promise;
    message->context = call_context_retain(head->context);
    messages->bytes += context_weight(head->context.shared);
    cx->mail++;
    return message;
}

static ALWAYS_INLINE void messages_remove_first(ta_ctx *cx, struct mailbox *messages)
{
    struct context *context = ((const struct message *)mailbox_first(messages))->context.shared;
    messages->bytes -= context_weight(context);
    context_release(context);
    mailbox_remove_first(cx, messages);
    cx->mail--;
}

/* The method is the actor's own. On failure, ta_last_error is set. */
static ALWAYS_INLINE int actor_post(ta_ctx *cx, struct actor *actor, enum mailbox_end end,
                                    const struct message *head, const void *arguments)
{
    const struct message *message = messages_put(cx, &actor->mailbox, end, head, arguments);
    if (unlikely(!message))
        return tai_error_prefix(&cx->error, "%s.%s", method_owner(head->method),
                                head->method->name);
    cx->mail_bytes += message_weight(message);
    if (likely(!actor->pauses))
        task_queue(&cx->tasks, &actor->task);
    return TA_OK;
}

static ALWAYS_INLINE void actor_remove_first(ta_ctx *cx, struct actor *actor)
{
    cx->mail_bytes -= message_weight(mailbox_first(&actor->mailbox));
    messages_remove_first(cx, &actor->mailbox);
}

/* Fails the call, and all that it was handed, for it will never run. */
void tai_message_drop(ta_ctx *cx, const struct message *message, const ta_error *why);

/* The same for the promises and streams among a call's arguments or a step's captures. */
void tai_bundle_drop(ta_ctx *cx, const ta_type *bundle, const void *values, const ta_error *why);

#endif
