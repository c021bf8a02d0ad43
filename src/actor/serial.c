#include "actor/serial.h"

#include "actor/group.h"
#include "actor/retirement.h"

void tai_serial_occupy(ta_ctx *cx, struct promise *promise, struct actor *actor)
{
    promise->flags |= PROMISE_OCCUPIES;
    promise->occupied = actor->handle;
    actor->extras->busy_with = promise->slot.handle;
    actor->pauses |= PAUSE_BUSY;
    if (actor->extras->has_stop_queued)
        tai_actor_retire(cx, actor);
}

/* A forwarded promise may outlive a restart. The actor may then be busy with another promise. */
void tai_serial_vacate(ta_ctx *cx, const struct promise *promise)
{
    struct actor *actor = actor_find(cx, promise->occupied);
    if (!actor || actor->extras->busy_with != promise->slot.handle)
        return;
    actor->pauses &= ~(unsigned)PAUSE_BUSY;
    group_note_change(cx, actor->handle);
    task_queue(&cx->tasks, &actor->task);
}
