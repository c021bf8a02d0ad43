#include "durable/outbox.h"

#include "durable/changes.h"
#include "durable/gate.h"
#include "durable/inbox.h"
#include "durable/snapshot.h"

#include <tellask/store.h>

enum { RECOUNT_MS = 50 };

/* Counting. */

static void recount(ta_ctx *cx, struct timer *timer)
{
    struct durable_loop *state = container_of(timer, struct durable_loop, recount);
    for (struct list *link; (link = list_take(&state->crowded));)
        list_append(&state->to_count, link);
    exchange_plan(cx);
}

static bool is_crowded(const ta_ctx *cx, const struct outbox *outbox)
{
    return outbox->count > cx->options.limits.max_outbox_tells / 2;
}

void tai_outbox_counted(ta_ctx *cx, struct durable *self, const struct request *request)
{
    struct durable_loop *state = durable_loop(cx);
    struct outbox *outbox = &self->outbox;
    outbox->request = NULL;
    if (request->was_run && !request->error)
        outbox->count = request->count + outbox->open;
    if (!is_crowded(cx, outbox))
        return;
    list_append(&state->crowded, &outbox->link);
    if (!timer_is_set(&state->recount))
        tai_timers_set(&cx->timers, &state->recount, tai_loop_later(cx, RECOUNT_MS), recount);
}

void tai_outbox_close(struct durable *self)
{
    request_disown(&self->outbox.request);
    list_remove(&self->outbox.link);
}

static void count_tell(ta_ctx *cx, struct outbox *outbox)
{
    outbox->count++;
    outbox->open++;
    if (!is_crowded(cx, outbox) || outbox->request)
        return;
    list_remove(&outbox->link);
    list_append(&durable_loop(cx)->to_count, &outbox->link);
}

/* Timers. */

static int check_name(ta_ctx *cx, const char *function, const char *name)
{
    size_t limit = cx->options.limits.max_key_bytes;
    if (name && *name && strlen(name) <= limit)
        return TA_OK;
    return loop_fail(cx, TA_EINVAL,
                     "%s: a timer's name has from 1 to %zu bytes (limit max_key_bytes)", function,
                     limit);
}

/* The timer is noted as a message whose id is the reference's serial. Its tell reports a bad name.
 */
ta_handle ta_raw_durable_timer(ta_ctx *cx, const char *name, uint64_t milliseconds)
{
    cx = loop_of(cx);
    const struct durable *self = durable_need_running(cx, "ta_durable_timer");
    if (!self)
        return 0;
    struct durable_loop *state = durable_loop(cx);
    state->timer_serial = state->timer_serial % UINT32_MAX + 1;
    int64_t due = cx->host->date(cx->host) + (int64_t)u64_min(milliseconds, INT64_MAX / 2);
    struct stored_message timer = {
        .id = state->timer_serial, .timer = name, .due_ms = due > 0 ? due : 1};
    struct pending_change *noted = tai_change_new(&(struct change){.message = timer});
    if (!noted) {
        tai_error_no_memory(&cx->error);
        return 0;
    }
    list_append(&state->timers, &noted->link);
    return keyed_kind(self->kind->number) | (uint64_t)state->timer_serial << KEYED_HASH_SHIFT;
}

static int describe_timer(ta_ctx *cx, uint32_t serial, const struct outgoing_call *outgoing,
                          struct stored_message *message)
{
    const struct list *timers = &durable_loop(cx)->timers;
    const struct list *link = timers->previous;
    while (link != timers && message_in(link)->id != serial)
        link = link->previous;
    if (link == timers)
        return loop_fail(cx, TA_ESTALE, "a reference from ta_durable_timer is for its own turn");
    if (check_name(cx, "ta_durable_timer", message_in(link)->timer) != TA_OK)
        return TA_EINVAL;
    if (outgoing->method->kind != TA_METHOD_TELL || outgoing->future)
        return loop_fail(cx, TA_EINVAL, "a durable timer must be a tell");
    if (strcmp(message->to.key, message->from.key) != 0)
        return loop_fail(cx, TA_EINVAL, "a durable timer must have its own actor's key");
    message->from = (struct actor_name){0};
    message->timer = message_in(link)->timer;
    message->due_ms = message_in(link)->due_ms;
    return TA_OK;
}

int ta_cancel_timer(ta_ctx *cx, const char *name)
{
    cx = loop_of(cx);
    struct durable *self = durable_need_running(cx, "ta_cancel_timer");
    if (!self || check_name(cx, "ta_cancel_timer", name) != TA_OK)
        return cx->error.view.code;
    struct change change = {CHANGE_CANCEL_TIMER, .message = {.to = name_of(self), .timer = name}};
    int status = tai_changes_add(cx, self, &change);
    if (status == TA_OK)
        tai_inbox_void_timer(self, name);
    return status;
}

/* Sending. */

static int check_room(ta_ctx *cx, const struct durable *self)
{
    size_t limit = cx->options.limits.max_outbox_tells;
    if (self->outbox.count < limit)
        return TA_OK;
    return loop_fail(cx, TA_ELIMIT,
                     "%zu durable tells of this actor have not run yet (limit max_outbox_tells)",
                     limit);
}

/* `serial` is that of a timer, or 0. */
static int add(ta_ctx *cx, struct actor_name to, uint32_t serial,
               const struct outgoing_call *outgoing)
{
    struct durable *self = durable_running(cx);
    const ta_method *method = outgoing->method;
    struct change change = {CHANGE_ADD_MESSAGE,
                            .message = {.to = to, .from = name_of(self), .method = method->name}};
    struct stored_message *message = &change.message;
    int status = serial ? describe_timer(cx, serial, outgoing, message) : check_room(cx, self);
    if (status == TA_OK)
        status = tai_gate_check_room(cx, self);
    if (status == TA_OK)
        status =
            tai_snapshot_encode(cx, method->arguments, outgoing->arguments, &message->arguments);
    if (status == TA_OK)
        status = tai_changes_add(cx, self, &change);
    if (status != TA_OK)
        return tai_error_prefix(&cx->error, "%s.%s", method->interface->name, method->name);
    if (serial)
        tai_inbox_void_timer(self, message->timer);
    else
        count_tell(cx, &self->outbox);
    return TA_OK;
}

int tai_outbox_send(ta_ctx *cx, ta_handle to, const struct key *key,
                    const struct outgoing_call *outgoing)
{
    if (!key)
        return tai_gate_hold_call(cx, to, outgoing);
    const struct kind *kind = shard_of(cx, key->target)->kind;
    bool is_tell = !outgoing->future && outgoing->method->kind == TA_METHOD_TELL;
    if (keyed_timer_serial(to) || (is_tell && kind->behavior->durable))
        return add(cx, (struct actor_name){kind->name, key->text}, keyed_timer_serial(to),
                   outgoing);
    return tai_gate_hold_call(cx, key->target, outgoing);
}
