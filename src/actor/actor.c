/*
 * An actor's mailbox: posting to it, and running what is in it.
 */
#include "actor/actor.h"

#include "actor/group.h"
#include "actor/handler.h"
#include "actor/stream.h"
#include "actor/supervision.h"

#include <tellask/heap.h>

_Static_assert(sizeof(struct actor) + sizeof(struct reference) <= 112, "an idle actor is small");

/* An actor with a backlog takes this many calls before others get a turn. */
enum { CALLS_IN_A_ROW = 32 };

void tai_owned_end_all(ta_ctx *cx, struct list *list, const ta_error *why)
{
    while (!list_is_empty(list)) {
        struct owned *owned = container_of(list->next, struct owned, link);
        owned->end(cx, owned, why);
    }
}

struct extras *tai_actor_extras(struct actor *actor)
{
    if (!actor->extras && (actor->extras = tai_alloc_zeroed(sizeof *actor->extras))) {
        list_init(&actor->extras->waiting);
        list_init(&actor->extras->watchers);
        list_init(&actor->extras->restart_set);
    }
    return actor->extras;
}

void tai_bundle_drop(ta_ctx *cx, const ta_type *bundle, const void *values, const ta_error *why)
{
    for (size_t i = 0; i < bundle->count; i++) {
        const ta_field *field = &bundle->fields[i];
        const char *value = (const char *)values + field->offset;
        if (field->type->kind == TA_KIND_PROMISE)
            tai_promise_fail_anywhere(cx, load_le64(value), why);
        else if (field->type->kind == TA_KIND_STREAM && (bundle->flags & TA_FLAG_ARGUMENTS))
            tai_stream_drop(cx, load_le64(value));
    }
}

void tai_message_drop(ta_ctx *cx, const struct message *message, const ta_error *why)
{
    struct promise *promise = slots_find(&cx->promises, message->promise);
    if (promise && (promise->flags & PROMISE_UNRUN))
        tai_ledger_mishap(cx, MISHAP_DROPPED);
    if (promise)
        tai_promise_fail(cx, promise, why);
    else if (!message->promise && method_is_users(message->method))
        tai_loop_lose_tell(cx, message->context, message->method->name, why);
    tai_bundle_drop(cx, message->method->arguments, message + 1, why);
}

void tai_actor_end_deferring(ta_ctx *cx, struct actor *actor, const ta_error *error)
{
    actor->pauses &= ~(unsigned)PAUSE_DEFERRED;
    if (error) {
        const struct message *message = mailbox_first(&actor->mailbox);
        if (!message->promise)
            tai_origin_fail(cx, (struct origin){0}, message->method, error);
        tai_message_drop(cx, message, error);
        actor_remove_first(cx, actor);
    }
    task_queue(&cx->tasks, &actor->task);
}

static ALWAYS_INLINE void run_first(ta_ctx *cx, struct actor *actor)
{
    struct message *message = mailbox_first(&actor->mailbox);
    struct promise *promise =
        message->promise ? slots_find_again(&cx->promises, message->promise) : NULL;
    const ta_error *given_up = promise && (promise->flags & (PROMISE_DEADLINE | PROMISE_CANCELED))
                                   ? tai_promise_given_up(cx, promise)
                                   : NULL;
    if (unlikely(given_up)) {
        tai_message_drop(cx, message, given_up);
    } else {
        struct delivery call = {
            .method = message->method, .context = message->context, .arguments = message + 1};
        struct entry entry = entry_of(actor->behavior, message->method);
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

/* Senders wait for half of the room, so that they go on in batches. */
static void admit_senders(ta_ctx *cx, struct actor *actor)
{
    struct extras *extras = actor->extras;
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
        tai_actor_fall(cx, actor);
        return;
    }
    if (is_runnable(actor))
        task_queue(&cx->tasks, task);
    if (unlikely(actor->extras))
        admit_senders(cx, actor);
}

ta_handle ta_raw_self(ta_ctx *cx, const ta_interface *interface)
{
    cx = loop_of(cx);
    const struct actor *actor = cx->turn.actor;
    for (size_t i = 0; actor && behavior_facet(actor->behavior, i); i++) {
        const ta_interface *own = behavior_facet(actor->behavior, i)->interface;
        if (!interface || own == interface || strcmp(own->name, interface->name) == 0)
            return actor->handle;
    }
    loop_fail(cx, TA_EINVAL, "ta_self: no actor with the interface %s is running",
              interface ? interface->name : "void");
    return 0;
}
