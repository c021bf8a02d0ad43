/*
 * The queue of pending calls: those that a reference from ta_connect cannot send yet. A remote and
 * a load balancer each own one.
 *
 * - Calls leave in order. An owner sends a new call directly only while the queue is empty.
 * - Calls leave only from the queue's *pump* task. The owner wakes it when sending may be possible.
 * - Tasks from ta_ready wait here too. They are woken only after every queued call has left.
 */
#ifndef CLIENT_CALL_QUEUE_H
#define CLIENT_CALL_QUEUE_H

#include "actor/send.h"

struct call_queue;

struct call_queue_ops {
    /* Starts each run of the pump. If it returns false, the run ends there. */
    bool (*begin_pump)(struct call_queue *queue);

    /* Sends a queued call. TA_LATER leaves it queued; any other error fails it. */
    int (*send)(struct call_queue *queue, const struct outgoing_call *outgoing);

    /* Ends each run of the pump. It may free the queue. */
    void (*end_pump)(struct call_queue *queue);

    /* Whether a new call could be sent now. If not, the owner wakes the queue at a change. */
    bool (*has_room)(struct call_queue *queue);

    /* Says why calls cannot be sent, and returns the error's code. */
    int (*explain)(const struct call_queue *queue, struct error *error);

    const char *full_message; /* for TA_EFULL */
};

struct call_queue {
    struct record_queue calls; /* see saved_calls.h */
    struct list waiters;       /* tasks from ta_ready */
    struct task pump;
    ta_ctx *cx;
    const struct call_queue_ops *ops;
    bool has_given_up; /* until the waiters have run and seen the error */

    /*
     * Set this if a call was queued after a time away from the loop. The pump then yields once, so
     * that input about instances that have left is handled first.
     */
    bool yields_first;
};

static ALWAYS_INLINE bool call_queue_is_empty(const struct call_queue *queue)
{
    return !queue->calls.first;
}

/* Whether any call or task waits. */
static inline bool call_queue_is_awaited(const struct call_queue *queue)
{
    return !call_queue_is_empty(queue) || !list_is_empty(&queue->waiters);
}

/* Schedules the pump. */
static inline void call_queue_wake(struct call_queue *queue)
{
    task_queue(&queue->cx->tasks, &queue->pump);
}

void tai_call_queue_init(struct call_queue *queue, ta_ctx *cx, const struct call_queue_ops *ops);

/* Fails the calls that are left, and cancels the pump. */
void tai_call_queue_close(struct call_queue *queue);

/* Returns TA_EFULL, with ta_last_error set, if the queue holds target_credit_bytes or more. */
int tai_call_queue_check_limit(struct call_queue *queue);

/* Copies a call, whatever the limit. It does not wake the pump. A failure sets ta_last_error. */
int tai_call_queue_push(struct call_queue *queue, const struct outgoing_call *outgoing);

/* Moves saved calls ahead of all others, and wakes the pump. */
void tai_call_queue_prepend(struct call_queue *queue, struct record_queue *calls);

/* Works as a proxy's `readiness`. */
int tai_call_queue_readiness(struct call_queue *queue, struct task *task);

/* Whether no call is left to send. It first drops asks at the front that have ended. */
bool tai_call_queue_is_flushed(struct call_queue *queue);

/* Fails every call and waiter with the error from `explain`. The queue can still be used. */
void tai_call_queue_give_up(struct call_queue *queue);

/* Wakes every waiter. Call it when the reference has become stale. */
void tai_call_queue_release_waiters(struct call_queue *queue);

#endif
