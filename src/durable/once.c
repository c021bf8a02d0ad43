#include "durable/once.h"

#include "actor/core/metadata.h"
#include "actor/future/bind.h"
#include "actor/future/step.h"
#include "actor/handler.h"
#include "actor/supervision.h"
#include "durable/changes.h"
#include "durable/gate.h"
#include "durable/snapshot.h"

#include <tellask/actor.h>
#include <tellask/heap.h>
#include <tellask/value.h>

/* docs/formats.md specifies this. A record that is not finished is that of an interrupted call. */
TA_STRUCT(answer_record, (uint64_t, digest), (bool, is_finished), (ta_bytes, value),
          (ta_str, error), (ta_str, message));

struct keyed_call {
    struct list link;
    ta_handle promise;
    const ta_method *method;
    uint64_t digest;
    bool has_effect;
    bool is_recorded; /* as interrupted */
    bool is_finished;
    bool has_login; /* a repeated answer would claim a session that its caller has not got */
    struct buffer value;
    ta_error *error;
    struct buffer duplicates; /* their promises */
    char name[];
};

static const ta_error interrupted = {
    TA_EFAILED, "tellask.interrupted",
    "the call with this idempotency key was interrupted, and some of its changes were stored"};

/* Names and digests. */

/* A call of this runtime has only inherited what follows its own entries. */
static const char *key_of(const ta_ctx *cx)
{
    struct call_context context = turn_of(cx)->context;
    return tai_metadata_find(context_first_identity(context) ? context_metadata(context.shared)
                                                             : context_metadata_to_send(context),
                             span_of("idempotency-key"));
}

bool tai_once_applies(ta_ctx *cx, const ta_method *method)
{
    return method_is_users(method) && method->kind != TA_METHOD_STREAM && key_of(cx);
}

/* A key has no control characters, so the name is not ambiguous. Returns NULL on failure. */
static const char *name_of_call(ta_ctx *cx)
{
    const struct peer_identity *identity = context_identity(turn_of(cx)->context);
    const char *user = identity ? identity->peer.user : NULL;
    const char *key = key_of(cx);
    if (tai_key_check_size(cx, strlen(key)) != TA_OK) {
        tai_error_prefix(&cx->error, "the idempotency key");
        return NULL;
    }
    const char *name = user ? ta_fmt(cx, "%s\n%s", key, user) : key;
    return turn_of(cx)->format_failed && tai_turn_format_failure(cx) ? NULL : name;
}

static int digest_of(ta_ctx *cx, const ta_method *method, const void *arguments, uint64_t *digest)
{
    struct span bytes;
    if (tai_snapshot_encode(cx, method->arguments, arguments, &bytes) != TA_OK)
        return tai_error_prefix(&cx->error, "the arguments of a call with an idempotency key");
    uint64_t of_name = siphash_bytes(siphash_keyed(0, 0), method->name, method->name_size);
    *digest = siphash_bytes(siphash_keyed(of_name, 0), bytes.bytes, bytes.size);
    return TA_OK;
}

static int refuse_reuse(ta_ctx *cx)
{
    return loop_fail(cx, TA_EINVAL,
                     "the idempotency key has been used for a call with other arguments");
}

/* Calls under way. */

static void free_call(struct keyed_call *call)
{
    list_remove(&call->link);
    tai_buffer_free(&call->value);
    tai_buffer_free(&call->duplicates);
    tai_error_free(call->error);
    ta_free(call);
}

/* Finds it by its name, or else by its promise. */
static struct keyed_call *find_call(const struct durable *self, const char *name, ta_handle promise)
{
    list_each (link, &self->once.calls) {
        struct keyed_call *call = container_of(link, struct keyed_call, link);
        if (name ? strcmp(call->name, name) == 0 : promise && call->promise == promise)
            return call;
    }
    return NULL;
}

static int give_outcome(ta_ctx *cx, ta_handle promise, const ta_method *method,
                        const answer_record *record)
{
    if (!promise)
        return TA_OK;
    if (!record->is_finished || *record->error) {
        ta_error stored = {tai_error_code(record->error, strlen(record->error)), record->error,
                           record->message};
        return ta_raw_reject(cx, promise, record->is_finished ? &stored : &interrupted);
    }
    if (record->value.size == 0)
        return tai_promise_end(cx, promise, NULL);
    const void *value = tai_snapshot_decode(cx, method->result,
                                            (struct span){record->value.data, record->value.size});
    return value ? ta_raw_reply(cx, promise, method->result, value)
                 : tai_promise_end(cx, promise, &cx->error.view);
}

static answer_record record_of(const struct keyed_call *call)
{
    return (answer_record){call->digest,
                           call->is_finished && !call->has_login,
                           {call->value.bytes, call->value.size},
                           call->error ? call->error->name : "",
                           call->error ? call->error->message : ""};
}

/* An answer that cannot be kept leaves the call's record as that of an interrupted one. */
static void note_outcome(ta_ctx *cx, struct keyed_call *call, const struct output *output)
{
    struct span bytes;
    call->promise = 0;
    if (output->kind == OUTPUT_END && output->value)
        call->error = tai_error_copy(output->value);
    else if (output->value && output->type->kind != TA_KIND_VOID)
        call->is_finished = tai_snapshot_encode(cx, output->type, output->value, &bytes) == TA_OK &&
                            tai_buffer_append(&call->value, bytes.bytes, bytes.size);
    else
        call->is_finished = true;
    call->is_finished |= call->error != NULL;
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

int tai_once_hold(ta_ctx *cx, const struct output *output)
{
    static const ta_step forward = {sizeof(forwarded_call), "ta_forward", ta_typeof(forwarded_call),
                                    on_forwarded};
    const struct durable *self = durable_running(cx);
    struct keyed_call *call =
        unlikely(!list_is_empty(&self->once.calls)) ? find_call(self, NULL, output->to) : NULL;
    if (call && output->kind == OUTPUT_FORWARD)
        return ta_raw_then(NULL, cx, output->from, &forward, &(forwarded_call){{output->to}});
    if (call && output->kind == OUTPUT_LOGIN)
        call->has_login = true;
    if (call && (output->kind == OUTPUT_REPLY || output->kind == OUTPUT_END))
        note_outcome(cx, call, output);
    return tai_gate_hold(cx, output);
}

/* Storing. */

/* The effects must not be stored without their record. */
static void store_record(ta_ctx *cx, struct durable *self, struct keyed_call *call)
{
    answer_record record = record_of(call);
    int64_t now = cx->host->date(cx->host);
    struct change change = {
        CHANGE_PUT_ANSWER, .message.to = name_of(self),
        .answer = {call->name, now, now + 1000 * (int64_t)self->kind->options.idempotency_s}};
    int status = tai_snapshot_encode(cx, ta_typeof(answer_record), &record, &change.state);
    if (status == TA_ELIMIT)
        status = tai_snapshot_encode(cx, ta_typeof(answer_record),
                                     &(answer_record){.digest = call->digest}, &change.state);
    if (status != TA_OK || tai_changes_add(cx, self, &change) != TA_OK)
        tai_actor_crash(cx, self->actor, &cx->error.view);
    call->is_recorded = true;
}

static void end_call(ta_ctx *cx, struct durable *self, struct keyed_call *call)
{
    answer_record record = record_of(call);

    /* What the actor still waits for may have an effect after the answer. */
    if (call->has_effect || tai_actor_has_work(self->actor))
        store_record(cx, self, call);
    for (size_t i = 0; i < buffer_count(&call->duplicates, ta_handle); i++)
        give_outcome(cx, buffer_items(&call->duplicates, ta_handle)[i], call->method, &record);
    free_call(call);
}

/* A call whose promise has gone was answered outside the actor, so its outcome is not known. */
void tai_once_end_turn(ta_ctx *cx, struct durable *self, bool has_changed)
{
    bool has_effect = has_changed || self->has_sent;
    if (durable_has_crashed(self))
        return;
    for (struct list *link = self->once.calls.next, *next; link != &self->once.calls; link = next) {
        struct keyed_call *call = container_of(link, struct keyed_call, link);
        next = link->next;
        call->has_effect |= has_effect;
        if (!promise_find(cx, call->promise))
            end_call(cx, self, call);
        else if (call->has_effect && !call->is_recorded)
            store_record(cx, self, call);
    }
}

/* Looking up. */

static void forget_lookup(struct durable *self)
{
    struct once *once = &self->once;
    if (once->lookup && !once->request)
        tai_request_free(once->lookup);
    request_disown(&once->request);
    once->lookup = NULL;
    list_remove(&once->link);
}

static int look_up(ta_ctx *cx, struct durable *self, const char *name)
{
    forget_lookup(self);
    struct request *lookup = self->once.lookup =
        tai_request_new(REQUEST_ANSWER, name_of(self), name);
    if (!lookup)
        return tai_error_no_memory(&cx->error);
    lookup->future = future_handle(tai_future_open(cx, ta_typeof(void), true));
    list_append(&durable_loop(cx)->to_look_up, &self->once.link);
    exchange_plan(cx);
    return ta_raw_defer(cx, lookup->future);
}

void tai_once_add_lookups(ta_ctx *cx, struct exchange *exchange)
{
    struct list *actors = &durable_loop(cx)->to_look_up;
    for (struct list *link = actors->next, *next; link != actors; link = next) {
        struct durable *self = container_of(link, struct durable, once.link);
        next = link->next;
        if (durable_is_dirty(self))
            continue;
        list_remove(link);
        self->once.request = self->once.lookup;
        self->once.request->owner = self;
        list_append(&exchange->requests, &self->once.request->link);
    }
}

void tai_once_looked_up(ta_ctx *cx, struct durable *self)
{
    struct request *lookup = self->once.lookup;
    struct future *future = future_pending(cx, lookup->future);
    self->once.request = NULL;
    list_remove(&lookup->link);
    if (future && !lookup->was_run) {
        list_append(&durable_loop(cx)->to_look_up, &self->once.link);
    } else if (future && !lookup->error) {
        tai_future_resolve(cx, future, ta_typeof(void), NULL);
    } else {
        if (future)
            tai_future_fail(cx, future, lookup->error);
        forget_lookup(self);
    }
}

/* Running. */

/* The record's value is copied, because decoding that value ends the record's life. */
static int replay(ta_ctx *cx, const struct durable *self, struct span bytes, uint64_t digest)
{
    const answer_record *record = tai_snapshot_decode(cx, ta_typeof(answer_record), bytes);
    if (record && record->digest != digest)
        return refuse_reuse(cx);
    answer_record *kept = record ? ta_raw_keep(cx, ta_typeof(answer_record), record) : NULL;
    if (!kept)
        return cx->error.view.code;
    give_outcome(cx, self->reply, self->method, kept);
    ta_drop(cx, kept);
    return TA_OK;
}

/* A handler that defers its call has not run yet. */
static int run_first_time(ta_ctx *cx, struct durable *self, const char *name, uint64_t digest,
                          const void *arguments)
{
    struct keyed_call *call = tai_alloc_zeroed(sizeof *call + strlen(name) + 1);
    if (!call)
        return tai_error_no_memory(&cx->error);
    call->promise = self->reply;
    call->method = self->method;
    call->digest = digest;
    call->is_finished = !self->reply;
    memcpy(call->name, name, strlen(name) + 1);
    list_append(&self->once.calls, &call->link);
    struct actor *actor = self->actor;
    int status =
        entry_of(actor->behavior, self->method).handler(actor->state, cx, self->reply, arguments);
    if (actor->pauses & PAUSE_DEFERRED)
        free_call(call);
    return status;
}

static int join(ta_ctx *cx, struct keyed_call *running, ta_handle reply, uint64_t digest)
{
    if (running->digest != digest)
        return refuse_reuse(cx);
    if (!reply || running->method->kind == TA_METHOD_TELL)
        return TA_OK;
    return tai_buffer_append(&running->duplicates, &reply, sizeof reply)
               ? TA_LATER
               : tai_error_no_memory(&cx->error);
}

int tai_once_run(void *state, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)state;
    struct durable *self = durable_running(cx);
    const char *name = name_of_call(cx);
    uint64_t digest = 0;
    if (!name || digest_of(cx, self->method, arguments, &digest) != TA_OK)
        return cx->error.view.code;
    struct keyed_call *running = find_call(self, name, 0);
    if (running && promise_find(cx, running->promise))
        return join(cx, running, reply, digest);
    if (running)
        end_call(cx, self, running);
    const struct request *lookup = self->once.request ? NULL : self->once.lookup;
    if (!lookup || !lookup->was_run || strcmp(lookup->after, name) != 0)
        return look_up(cx, self, name);
    int status = list_is_empty(&lookup->found)
                     ? run_first_time(cx, self, name, digest, arguments)
                     : replay(cx, self, change_at(lookup->found.next)->change.state, digest);
    forget_lookup(self);
    return status;
}

/* The actor owns the promises, so its teardown fails them. */
void tai_once_close(struct durable *self)
{
    forget_lookup(self);
    while (!list_is_empty(&self->once.calls))
        free_call(container_of(self->once.calls.next, struct keyed_call, link));
}
