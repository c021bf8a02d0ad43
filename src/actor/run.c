#include "actor/run.h"

#include "actor/group.h"
#include "actor/handler.h"
#include "actor/mailbox.h"
#include "actor/supervision.h"

/* An actor runs at most this many queued calls before other tasks get to run. */
enum { CALLS_IN_A_ROW = 32 };

static ALWAYS_INLINE void run_first(ta_ctx *cx, struct actor *actor)
{
    struct message *message = records_first(&actor->mailbox);
    struct promise *promise = message->promise ? promise_find_again(cx, message->promise) : NULL;
    const ta_error *given_up = promise && (promise->flags & (PROMISE_DEADLINE | PROMISE_CANCELED))
                                   ? tai_promise_given_up(cx, promise)
                                   : NULL;
    if (unlikely(given_up)) {
        tai_message_drop(cx, message, given_up);
    } else {
        struct incoming_call call = {
            .method = message->method, .context = message->context, .arguments = message + 1};
        struct handler_entry entry = entry_of(actor->behavior, message->method);
        handler_run(cx, actor, &entry, &call, promise);
        turn_end(cx);
    }
    if (likely(!(actor->pauses & PAUSE_DEFERRED)))
        actor_remove_first(cx, actor);
}

static bool is_runnable(const struct actor *actor)
{
    return actor->mailbox.first && !actor->pauses;
}

/* Senders are woken once the mailbox is half empty, so that they go on in batches. */
static void admit_senders(ta_ctx *cx, struct actor *actor)
{
    struct actor_extras *extras = actor->extras;
    bool has_room = extras->is_admitting
                        ? actor_has_room(cx, actor)
                        : actor->mailbox.bytes <= cx->options.limits.max_mailbox_bytes / 2;
    extras->is_admitting = has_room && tai_loop_wake_some(cx, &extras->waiting);
    if (extras->is_admitting)
        task_queue(&cx->tasks, &actor->task);
}

void tai_actor_run(ta_ctx *cx, struct task *task)
{
    struct actor *actor = container_of(task, struct actor, task);
    for (unsigned i = 0; i < CALLS_IN_A_ROW && is_runnable(actor); i++) {
        run_first(cx, actor);
        if (unlikely(cx->stopwatch.is_late))
            break;
    }
    if (unlikely(actor->extras))
        group_note_change(cx, actor->handle);
    if (unlikely(actor->pauses & (PAUSE_STOPPING | PAUSE_CRASHED))) {
        tai_actor_stop_or_restart(cx, actor);
        return;
    }
    if (is_runnable(actor))
        task_queue(&cx->tasks, task);
    if (unlikely(actor->extras))
        admit_senders(cx, actor);
}
