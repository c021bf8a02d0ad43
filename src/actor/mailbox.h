/*
 * Mailboxes: the calls that wait for an actor.
 *
 * - A call from this loop always goes through the mailbox, so no handler runs inside a send.
 * - A call from a peer or another loop skips the mailbox if that is empty: see deliver.h.
 * - A message retains its context, and counts against max_mailbox_bytes with its metadata.
 */
#ifndef ACTOR_MAILBOX_H
#define ACTOR_MAILBOX_H

#include "actor/blocked.h"
#include "actor/future/state.h"

/* A call in a mailbox. Its arguments follow it. */
struct message {
    struct record record;
    const ta_method *method;
    ta_handle promise;           /* 0 for a tell */
    struct call_context context; /* retained */
};

/* The bytes that a message counts for in its queue. */
static inline size_t message_weight(const struct message *message)
{
    return record_size(&message->record) + context_weight(message->context.shared);
}

/* The body must not change the queue, or break out of the loop. */
#define each_message(message, queue)                                                           \
    for (const struct segment *segment_ = (queue)->first; segment_; segment_ = segment_->next) \
        for (const struct message *message = message_at(segment_, segment_->read); (message);  \
             (message) = message_after(segment_, message))

static inline const struct message *message_at(const struct segment *segment, size_t offset)
{
    return offset < segment->written ? (const void *)((const char *)(segment + 1) + offset) : NULL;
}

static inline const struct message *message_after(const struct segment *segment,
                                                  const struct message *message)
{
    return message_at(segment, (size_t)((const char *)message - (const char *)(segment + 1)) +
                                   record_size(&message->record));
}

/* Adds a call to a queue of messages. Returns NULL, with ta_last_error set, on failure. */
static ALWAYS_INLINE const struct message *messages_put(ta_ctx *cx, struct record_queue *messages,
                                                        enum records_end end,
                                                        const struct message *head,
                                                        const void *arguments)
{
    struct message *message =
        records_put(cx, messages, end, sizeof *message, head->method->arguments, arguments);
    if (unlikely(!message))
        return NULL;
    message->method = head->method;
    message->promise = head->promise;
    message->context = call_context_retain(head->context);
    messages->bytes += context_weight(head->context.shared);
    cx->memory.queued_calls++;
    return message;
}

static ALWAYS_INLINE void messages_remove_first(ta_ctx *cx, struct record_queue *messages)
{
    struct context *context = ((const struct message *)records_first(messages))->context.shared;
    messages->bytes -= context_weight(context);
    context_release(context);
    records_remove_first(cx, messages);
    cx->memory.queued_calls--;
}

/* Queues a call. Its method must be the actor's own table. On failure, ta_last_error is set. */
static ALWAYS_INLINE int actor_post(ta_ctx *cx, struct actor *actor, enum records_end end,
                                    const struct message *head, const void *arguments)
{
    const struct message *message = messages_put(cx, &actor->mailbox, end, head, arguments);
    if (unlikely(!message))
        return tai_error_prefix(&cx->error, "%s.%s", method_owner(head->method),
                                head->method->name);
    cx->memory.mailbox_bytes += message_weight(message);
    if (likely(!actor->pauses))
        task_queue(&cx->tasks, &actor->task);
    else
        tai_blocked_note_call(cx, actor, message->promise);
    return TA_OK;
}

static ALWAYS_INLINE void actor_remove_first(ta_ctx *cx, struct actor *actor)
{
    cx->memory.mailbox_bytes -= message_weight(records_first(&actor->mailbox));
    messages_remove_first(cx, &actor->mailbox);
}

/* Fails a queued call that will never run, and the promises and streams among its arguments. */
void tai_message_drop(ta_ctx *cx, const struct message *message, const ta_error *why);

/* Like tai_message_drop, for a call that has not been queued and has no promise. */
void tai_mailbox_refuse(ta_ctx *cx, const struct incoming_call *call, const ta_error *why);

/* Ends a ta_defer. The first call in the mailbox runs again, or fails if `error` is given. */
void tai_actor_end_deferring(ta_ctx *cx, struct actor *actor, const ta_error *error);

/* tai_readiness, for one actor of any loop or a proxy. */
int tai_mailbox_readiness(ta_ctx *cx, ta_handle to, struct task *task);

#endif
