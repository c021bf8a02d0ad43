#include "rpc/dispatch.h"

#include "actor/send.h"
#include "actor/step.h"
#include "base/text.h"
#include "value/describe.h"
#include "value/type.h"

/* Answers. */

static void send_error(struct channel *channel, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    if (channel->out.lost || channel->phase == PHASE_PARTING)
        return;
    /* Every ask must end. If even the error cannot be sent, the end of the channel says it. */
    if (channel->dialect->write_error(channel, token, error, is_refusal) != TA_OK)
        tai_channel_doom(channel, &tai_out_of_memory);
    channel_queued(channel);
}

static void answered(struct channel *channel)
{
    channel->in.owed--;
    if (unlikely(channel->phase >= PHASE_DRAINING || channel->out.lost))
        channel_review(channel);
    if (unlikely(channel->export.stalled))
        tai_channel_relieved(channel);
}

void tai_dispatch_fail(void *owner, uint64_t token, const ta_error *error)
{
    answered(owner);
    send_error(owner, token, error, false);
}

static COLD int reply_failed(struct channel *channel, uint64_t token, const ta_method *method)
{
    struct error *error = &channel->cx->error;
    if (channel->out.lost)
        tai_error_set(error, TA_ECANCELED, "the caller has gone");
    int status = tai_error_prefix(error, "%s.%s: result", method->interface->name, method->name);
    send_error(channel, token, &error->view, false);
    return status;
}

int tai_dispatch_answer(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    struct channel *channel = owner;
    answered(channel);
    if (unlikely(channel->out.lost ||
                 channel->dialect->write_reply(channel, token, method->result, value) != TA_OK))
        return reply_failed(channel, token, method);
    channel_queued(channel);
    return TA_OK;
}

void tai_dispatch_refuse(struct channel *channel, uint64_t token, const ta_error *error)
{
    if (token == 0)
        tai_loop_log(channel->cx, "%s: a tell was refused: %s", channel->peer.address,
                     error->message);
    send_error(channel, token, error, true);
}

/* Calls. */

bool tai_is_describe(struct span name)
{
    return text_is(name.bytes, name.size, "rpc.describe");
}

static void describe(struct channel *channel, uint64_t token, const ta_interface *interface)
{
    static const ta_interface rpc = {.table_size = sizeof rpc, .name = "rpc"};
    static const ta_method method = {
        .name = "describe", .result = ta_typeof(ta_value), .interface = &rpc};
    if (token == 0)
        return;
    ta_value description;
    channel->in.owed++;
    if (tai_describe(interface, &channel->cx->arena, &description))
        tai_dispatch_answer(channel, token, &method, &description);
    else
        tai_dispatch_fail(channel, token, &tai_out_of_memory);
    arena_sweep(&channel->cx->arena);
}

/* For a call that has no method to go to, or must not go there. */
static COLD void divert(struct channel *channel, const struct call *call, const struct actor *actor)
{
    struct error *error = &channel->cx->hub->error;
    if (!actor) {
        bool stopped = call->target == 0 && channel->options.published;
        tai_error_set(error, TA_ENOACTOR, "%s: %s",
                      tai_quote(call->name.bytes, call->name.size).text,
                      stopped ? "the actor has stopped" : "no such actor is offered here");
    } else if (channel->phase >= PHASE_DRAINING) {
        tai_error_set(error, TA_ENOTSENT, "the server is closing, and takes no more asks");
    } else if (tai_is_describe(call->name) && !channel->options.hides_interface) {
        describe(channel, call->token, actor->behavior->interface);
        return;
    } else {
        tai_no_such_method(error, actor->behavior->interface, call->name.bytes, call->name.size);
    }
    tai_dispatch_refuse(channel, call->token, &error->view);
}

static COLD void refuse_arguments(struct channel *channel, const struct call *call)
{
    struct error *error = &channel->cx->hub->error;
    tai_error_prefix(error, "%s.%s", call->method->interface->name, call->method->name);
    tai_dispatch_refuse(channel, call->token, &error->view);
    arena_sweep(&channel->cx->arena);
}

static ALWAYS_INLINE void run(struct channel *channel, const struct call *call, struct actor *actor)
{
    ta_ctx *cx = channel->cx;
    const ta_type *type = call->method->arguments;
    uint64_t room[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    void *arguments =
        likely(type->size <= sizeof room) ? room : arena_alloc(&cx->arena, type->size);
    int status = likely(arguments) ? channel_decode(channel, &call->body, type, arguments)
                                   : tai_error_no_memory(&cx->hub->error);
    if (unlikely(status != TA_OK)) {
        refuse_arguments(channel, call);
        return;
    }
    struct origin origin = {channel->caller, call->token};
    channel->in.owed += call->token != 0;
    tai_actor_deliver(cx, actor, call->method, origin, arguments);
}

bool tai_dispatch_call(struct channel *channel, struct call *call)
{
    ta_ctx *cx = channel->cx;
    struct actor *actor = call->target == 0 ? actor_find(cx, channel->options.published) : NULL;
    bool actor_is_full = actor && !actor_has_room(cx, actor);
    if (unlikely(actor_is_full || !dispatch_has_room(channel))) {
        channel->export.stalled = true;
        if (actor_is_full)
            task_queue(&actor->waiting, &channel->export.resume);
        return false;
    }
    if (unlikely(!call->method) && actor)
        call->method =
            tai_interface_method(actor->behavior->interface, call->name.bytes, call->name.size);

    /* Asks that arrive once closing has begun are refused, so that it comes to an end. */
    bool too_late = channel->phase >= PHASE_DRAINING && call->token && !channel->in.ignored;
    if (unlikely(!actor || !call->method || too_late))
        divert(channel, call, actor);
    else
        run(channel, call, actor);
    return true;
}

/* In the backlog a call is its struct, then its name, then its body. */
void tai_dispatch_postpone(struct channel *channel, const struct call *call)
{
    struct call kept = *call;
    kept.name.size = call->method ? 0 : call->name.size;
    struct queue *backlog = &channel->export.backlog;
    uint8_t *out = queue_begin(backlog, sizeof kept + kept.name.size + kept.body.bytes.size);
    if (!out) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return;
    }
    memcpy(out, &kept, sizeof kept);
    out += sizeof kept;
    memcpy(out, kept.name.bytes, kept.name.size);
    out += kept.name.size;
    memcpy(out, kept.body.bytes.bytes, kept.body.bytes.size);
    queue_commit(backlog, out + kept.body.bytes.size);
}

static bool dispatch_unless_late(struct channel *channel, struct call *call)
{
    if (call->deadline == 0 || call->token == 0 || loop_now(channel->cx) < call->deadline ||
        !dispatch_has_room(channel))
        return tai_dispatch_call(channel, call);
    ta_error late = {TA_EDEADLINE, ta_error_name(TA_EDEADLINE),
                     "the deadline passed while the call waited for its actor"};
    send_error(channel, call->token, &late, true);
    return true;
}

void tai_dispatch_backlog(struct channel *channel)
{
    struct queue *backlog = &channel->export.backlog;
    while (queue_size(backlog) > 0 && !channel->doomed) {
        struct call call;
        const uint8_t *record = queue_front(backlog);
        memcpy(&call, record, sizeof call);
        size_t size = sizeof call + call.name.size + call.body.bytes.size;
        call.name.bytes = record + sizeof call;
        call.body.bytes.bytes = record + sizeof call + call.name.size;
        if (call.method)
            call.name = (struct span){call.method->name, call.method->name_size};

        if (!dispatch_unless_late(channel, &call))
            return;
        native_spend(&channel->native, &channel->export.allowance, call.target, call.cost);
        tai_queue_release(backlog, backlog->released + size);
    }
}

void tai_dispatch_reply(struct channel *channel, ta_handle handle, const struct body *body)
{
    ta_ctx *cx = channel->cx;
    struct future *future = future_pending(cx, handle);
    if (unlikely(!future))
        return;
    size_t serial = cx->arena.serial;
    void *place = future_place(cx, future);
    int status = likely(place) ? channel_decode(channel, body, future->type, place)
                               : tai_error_no_memory(&cx->hub->error);
    if (likely(status == TA_OK)) {
        future_arrived(cx, future, serial);
    } else {
        tai_error_prefix(&cx->hub->error, "result");
        tai_future_fail(cx, future, &cx->hub->error.view);
    }
    arena_sweep(&cx->arena);
}
