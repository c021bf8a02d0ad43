#include "actor/serial.h"

#include "actor/blocked.h"
#include "actor/group.h"
#include "actor/mailbox.h"
#include "actor/retirement.h"

/* The running call is still in the mailbox, if it came from there. */
static bool has_queued_calls(const ta_ctx *cx, const struct actor *actor)
{
    const struct message *first = records_first(&actor->mailbox);
    const struct promise *promise = first ? promise_find(cx, first->promise) : NULL;
    return first && (actor->mailbox.bytes > message_weight(first) ||
                     (promise && (promise->flags & PROMISE_NOT_STARTED)));
}

void tai_serial_pause(ta_ctx *cx, struct actor *actor, unsigned pause)
{
    actor->pauses |= pause;
    actor->extras->blocked.occupations++;
    if (has_queued_calls(cx, actor))
        tai_blocked_note(cx, actor);
    if (actor->extras->has_stop_queued)
        tai_actor_retire(cx, actor);
}

void tai_serial_unpause(ta_ctx *cx, struct actor *actor, unsigned pause)
{
    actor->pauses &= ~pause;
    group_note_change(cx, actor->handle);
    task_queue(&cx->tasks, &actor->task);
}

void tai_serial_occupy(ta_ctx *cx, struct promise *promise, struct actor *actor)
{
    promise->flags |= PROMISE_OCCUPIES;
    promise->actor = actor->handle;
    actor->extras->busy_with = promise->slot.handle;
    tai_serial_pause(cx, actor, PAUSE_BUSY);
}

/* A forwarded promise may outlive a restart. The actor may then be busy with another promise. */
void tai_serial_vacate(ta_ctx *cx, const struct promise *promise)
{
    struct actor *actor = actor_find(cx, promise->actor);
    if (actor && actor->extras->busy_with == promise->slot.handle)
        tai_serial_unpause(cx, actor, PAUSE_BUSY);
}
