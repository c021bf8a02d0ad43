#include "durable/tracking.h"

#include "actor/future/promise.h"
#include "actor/future/step.h"
#include "actor/supervision.h"
#include "durable/changes.h"
#include "durable/completions.h"
#include "durable/gate.h"
#include "durable/outcome.h"
#include "durable/output.h"
#include "durable/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

static struct tracked_call *call_at(const struct list *link)
{
    return container_of(link, struct tracked_call, link);
}

/* An idempotency key has no control characters, and a line feed follows it. */
struct attempt_name tai_tracking_name(const char *client, int64_t sequence)
{
    struct attempt_name name;
    snprintf(name.text, sizeof name.text, "\t%s.%" PRId64, client, sequence);
    return name;
}

/* Beginning and forgetting. */

/* The mark goes last among what the actor owns. So what follows it has begun in this turn. */
void tai_tracking_begin_first(ta_ctx *cx, struct durable *self)
{
    static const struct passive_ops unused;
    struct call_tracking *tracking = &self->tracking;
    tracking->is_first_attempt = true;
    tracking->has_login = false;
    tracking->answer = NULL;
    tai_passive_give(cx, &tracking->mark, &unused);
}

struct tracked_call *tai_tracking_begin(ta_ctx *cx, struct durable *self, enum attempt attempt,
                                        const char *name)
{
    struct tracked_call *call = tai_alloc_zeroed(sizeof *call + strlen(name) + 1);
    if (!call ||
        (self->reply && !tai_table_set(&durable_loop(cx)->tracked, self->reply, (uintptr_t)call))) {
        ta_free(call);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    call->owner = self;
    call->attempt = attempt;
    call->promise = self->reply;
    call->method = self->method;
    call->is_finished = !self->reply;
    if (attempt == ATTEMPT_FIRST)
        call->context = call_context_retain(turn_of(cx)->context);
    memcpy(call->name, name, strlen(name) + 1);
    list_append(self->reply ? &self->tracking.calls : &self->tracking.ended, &call->link);
    self->tracking.count++;
    return call;
}

/* The call's record is dealt with when the turn ends. */
static void mark_ended(ta_ctx *cx, struct tracked_call *call)
{
    if (call->promise)
        tai_table_remove(&durable_loop(cx)->tracked, call->promise);
    call->promise = 0;
    list_remove(&call->link);
    list_append(&call->owner->tracking.ended, &call->link);
}

void tai_tracking_forget(ta_ctx *cx, struct tracked_call *call)
{
    mark_ended(cx, call);
    list_remove(&call->link);
    call->owner->tracking.count--;
    context_release(call->context.shared);
    tai_buffer_free(&call->value);
    tai_buffer_free(&call->duplicates);
    tai_error_free(call->error);
    ta_free(call);
}

/* The actor owns the promises, so its teardown fails them. */
void tai_tracking_close(ta_ctx *cx, struct durable *self)
{
    while (!list_is_empty(&self->tracking.calls))
        tai_tracking_forget(cx, call_at(self->tracking.calls.next));
    while (!list_is_empty(&self->tracking.ended))
        tai_tracking_forget(cx, call_at(self->tracking.ended.next));
}

/* Outcomes. */

static answer_record record_of(const struct tracked_call *call)
{
    return (answer_record){call->digest,
                           call->is_finished && !call->has_login,
                           {call->value.bytes, call->value.size},
                           call->error ? call->error->name : "",
                           call->error ? call->error->message : ""};
}

/* An answer that cannot be kept leaves the call's record as that of an interrupted one. */
static void note_outcome(ta_ctx *cx, struct tracked_call *call, const struct output *output)
{
    answer_record record = tai_outcome_of(cx, output);
    call->is_finished = record.is_finished &&
                        (record.value.size == 0 ||
                         tai_buffer_append(&call->value, record.value.data, record.value.size));
    if (*record.error)
        call->error = tai_error_copy(output->value);
    mark_ended(cx, call);
}

/* The outcome of a forwarded call must pass through a turn of the actor, to be stored. */
static int on_forwarded(void *state, ta_ctx *cx, const ta_error *error, const void *value,
                        const void *captures)
{
    (void)state;
    const struct promise *promise = promise_find(cx, load_le64(captures));
    if (promise && error)
        tai_promise_end(cx, promise->slot.handle, error);
    else if (promise)
        ta_raw_reply(cx, promise->slot.handle, promise->method->result, value);
    return TA_OK;
}

TA_STRUCT(forwarded_call, (ta_promise(void), reply));

/*
 * A forward becomes a step only for a call with an idempotency key. The step keeps a serial actor
 * waiting, which a call that did not ask for that must not cause.
 */
static NOINLINE int hold_for(ta_ctx *cx, struct tracked_call *call, const struct output *output)
{
    static const ta_step forward = {sizeof(forwarded_call), "ta_forward", ta_typeof(forwarded_call),
                                    on_forwarded};
    if (output->kind == OUTPUT_FORWARD && call->attempt == ATTEMPT_WITH_KEY)
        return ta_raw_then(NULL, cx, output->from, &forward, &(forwarded_call){{output->to}});
    call->has_login |= output->kind == OUTPUT_LOGIN;
    if (output->kind == OUTPUT_REPLY || output->kind == OUTPUT_END ||
        output->kind == OUTPUT_FORWARD)
        note_outcome(cx, call, output);
    if (call->attempt != ATTEMPT_RETRY || output->kind != OUTPUT_END || !output->value)
        return tai_gate_hold(cx, output);
    struct error room;
    ta_error wrapped = tai_outcome_wrap(output->value, &room);
    return tai_gate_hold(cx, &(struct output){OUTPUT_END, output->to, 0, output->type, &wrapped});
}

int tai_tracking_hold(ta_ctx *cx, const struct output *output)
{
    struct durable *self = durable_running(cx);
    struct tracked_call *call = unlikely(self->tracking.count > 0)
                                    ? table_get(&durable_loop(cx)->tracked, output->to)
                                    : NULL;
    self->tracking.has_login |= output->kind == OUTPUT_LOGIN;
    return call && call->owner == self ? hold_for(cx, call, output) : tai_gate_hold(cx, output);
}

/* Storing. */

static int store_answer(ta_ctx *cx, struct durable *self, const struct tracked_call *call)
{
    answer_record record = record_of(call);
    if (call->attempt == ATTEMPT_FIRST)
        return tai_completions_add(cx, self, call->context, &record);
    int64_t now = cx->host->date(cx->host);
    int64_t kept_ms = call->attempt == ATTEMPT_RETRY
                          ? COMPLETION_KEPT_MS
                          : 1000 * (int64_t)self->kind->options.idempotency_s;
    struct change change = {
        CHANGE_PUT_ANSWER, .message.to = name_of(self),
        .answer = {.name = call->name, .made_ms = now, .expires_ms = now + kept_ms}};
    int status = tai_snapshot_encode(cx, ta_typeof(answer_record), &record, &change.state);
    if (status == TA_ELIMIT)
        status = tai_snapshot_encode(cx, ta_typeof(answer_record),
                                     &(answer_record){.digest = call->digest}, &change.state);
    return status == TA_OK ? tai_changes_add(cx, self, &change) : status;
}

/* The effects must not be stored without their record. */
static void crash_unless_stored(ta_ctx *cx, const struct durable *self, int status)
{
    if (unlikely(status != TA_OK))
        tai_actor_crash(cx, self->actor, &cx->error.view);
}

/*
 * What the actor still waits for may have an effect after the answer. A retry is stored even
 * without an effect, because an earlier retry of the same call may yet arrive.
 */
static void end_call(ta_ctx *cx, struct durable *self, struct tracked_call *call, bool has_effect)
{
    answer_record record = record_of(call);
    if (has_effect || call->has_effect || call->attempt == ATTEMPT_RETRY ||
        tai_actor_has_work(self->actor))
        crash_unless_stored(cx, self, store_answer(cx, self, call));
    for (size_t i = 0; i < buffer_count(&call->duplicates, ta_handle); i++)
        tai_outcome_give(cx, buffer_items(&call->duplicates, ta_handle)[i], call->method, &record,
                         false);
    tai_tracking_forget(cx, call);
}

/* A call whose promise has gone was answered outside the actor, so its outcome is not known. */
struct tracked_call *tai_tracking_find(ta_ctx *cx, struct durable *self, const char *name)
{
    list_each (link, &self->tracking.calls) {
        struct tracked_call *call = call_at(link);
        if (strcmp(call->name, name) != 0)
            continue;
        if (promise_find(cx, call->promise))
            return call;
        end_call(cx, self, call, false);
        break;
    }
    return NULL;
}

/* With n calls under way, this looks at them once in n turns. */
static void find_gone_calls(ta_ctx *cx, struct call_tracking *tracking)
{
    if (++tracking->unchecked_turns < tracking->count)
        return;
    tracking->unchecked_turns = 0;
    for (struct list *link = tracking->calls.next, *next; link != &tracking->calls; link = next) {
        next = link->next;
        if (!promise_find(cx, call_at(link)->promise))
            mark_ended(cx, call_at(link));
    }
}

/* The calls that have had no effect yet are the latest. */
static NOINLINE void record_calls(ta_ctx *cx, struct durable *self, bool has_effect)
{
    struct call_tracking *tracking = &self->tracking;
    find_gone_calls(cx, tracking);
    while (!list_is_empty(&tracking->ended))
        end_call(cx, self, call_at(tracking->ended.next), has_effect);
    for (struct list *link = tracking->calls.previous;
         has_effect && link != &tracking->calls && !call_at(link)->has_effect;
         link = link->previous) {
        call_at(link)->has_effect = true;
        crash_unless_stored(cx, self, store_answer(cx, self, call_at(link)));
    }
}

static NOINLINE int go_on_tracking(ta_ctx *cx, struct durable *self)
{
    struct call_context context = turn_of(cx)->context;
    struct attempt_name name =
        tai_tracking_name(context_client(context)->id, context_sequence(context));
    struct tracked_call *call = tai_tracking_begin(cx, self, ATTEMPT_FIRST, name.text);
    if (!call)
        return TA_ENOMEM;
    call->has_login = self->tracking.has_login;
    return TA_OK;
}

static int end_first_turn(ta_ctx *cx, struct durable *self, bool has_effect)
{
    const struct held *held = self->tracking.answer;
    if (unlikely(!held))
        return go_on_tracking(cx, self);
    if (!has_effect)
        return TA_OK;
    answer_record record =
        tai_outcome_of(cx, &(struct output){held->kind, .type = held->type,
                                            .value = held->type ? held + 1 : NULL});
    record.is_finished &= !self->tracking.has_login;
    return tai_completions_add(cx, self, turn_of(cx)->context, &record);
}

void tai_tracking_end_turn(ta_ctx *cx, struct durable *self, bool has_changed, bool is_last)
{
    struct call_tracking *tracking = &self->tracking;
    bool has_effect = has_changed || self->has_sent;
    bool stores = !is_last && !durable_has_crashed(self);
    if (likely(tracking->is_first_attempt)) {
        struct list *mark = &tracking->mark.owned.link;
        bool has_begun_work =
            mark->next != &self->actor->owned && tai_actor_has_work_after(self->actor, mark);
        list_remove(mark);
        tracking->is_first_attempt = false;
        if (likely(stores && !(self->actor->pauses & PAUSE_DEFERRED)))
            crash_unless_stored(cx, self, end_first_turn(cx, self, has_effect || has_begun_work));
    }
    if (unlikely(tracking->count > 0) && stores)
        record_calls(cx, self, has_effect);
}
