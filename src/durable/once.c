#include "durable/once.h"

#include "actor/core/metadata.h"
#include "actor/future/bind.h"
#include "actor/handler.h"
#include "durable/changes.h"
#include "durable/clients.h"
#include "durable/outcome.h"
#include "durable/snapshot.h"
#include "durable/tracking.h"

#include <tellask/actor.h>
#include <tellask/value.h>

/* Names and digests. */

/* A call of this runtime has only inherited what follows its own entries. */
static const char *own_metadata(const ta_ctx *cx, const char *key)
{
    struct call_context context = turn_of(cx)->context;
    return tai_metadata_find(context_first_identity(context) ? context_metadata(context.shared)
                                                             : context_metadata_to_send(context),
                             span_of(key));
}

/* A key has no control characters, so the name is not ambiguous. Returns NULL on failure. */
static const char *name_of_call(ta_ctx *cx)
{
    const struct peer_identity *identity = context_identity(turn_of(cx)->context);
    const char *user = identity ? identity->peer.user : NULL;
    const char *key = own_metadata(cx, IDEMPOTENCY_KEY);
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

static int look_up(ta_ctx *cx, struct durable *self, const char *name, const struct retry_tag *tag)
{
    forget_lookup(self);
    struct request *lookup = self->once.lookup =
        tai_request_new(REQUEST_ANSWER, name_of(self), name);
    if (!lookup)
        return tai_error_no_memory(&cx->error);
    if (tag)
        lookup->tag = *tag;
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

/* A decoded record is copied, because decoding its value ends its life. */
static int replay(ta_ctx *cx, const struct durable *self, const struct request *lookup,
                  uint64_t digest)
{
    struct span bytes = change_at(lookup->found.next)->change.state;
    answer_record completion;
    if (lookup->is_completion &&
        tai_completion_find(bytes, lookup->tag.sequence, &bytes, &completion) == TA_OK) {
        tai_outcome_give(cx, self->reply, self->method, &completion, true);
        return TA_OK;
    }
    const answer_record *record = tai_snapshot_decode(cx, ta_typeof(answer_record), bytes);
    if (record && record->digest != digest)
        return refuse_reuse(cx);
    answer_record *kept = record ? ta_raw_keep(cx, ta_typeof(answer_record), record) : NULL;
    if (!kept)
        return cx->error.view.code;
    tai_outcome_give(cx, self->reply, self->method, kept, lookup->tag.sequence > 0);
    ta_drop(cx, kept);
    return TA_OK;
}

/* A handler that defers its call has not run yet. */
static int run_handler(ta_ctx *cx, struct durable *self, const struct request *lookup,
                       uint64_t digest, const void *arguments)
{
    struct tracked_call *call = tai_tracking_begin(
        cx, self, lookup->tag.sequence > 0 ? ATTEMPT_RETRY : ATTEMPT_WITH_KEY, lookup->after);
    if (!call)
        return TA_ENOMEM;
    call->digest = digest;
    struct actor *actor = self->actor;
    int status =
        entry_of(actor->behavior, self->method).handler(actor->state, cx, self->reply, arguments);
    if (actor->pauses & PAUSE_DEFERRED)
        tai_tracking_forget(cx, call);
    return status;
}

/* `tag` is NULL for a call with a key. */
static int run_unless_stored(ta_ctx *cx, const char *name, const struct retry_tag *tag,
                             uint64_t digest, const void *arguments)
{
    struct durable *self = durable_running(cx);
    const struct request *lookup = self->once.request ? NULL : self->once.lookup;
    if (!lookup || !lookup->was_run || strcmp(lookup->after, name) != 0)
        return look_up(cx, self, name, tag);
    int status = list_is_empty(&lookup->found) ? run_handler(cx, self, lookup, digest, arguments)
                                               : replay(cx, self, lookup, digest);
    forget_lookup(self);
    return status;
}

static int join(ta_ctx *cx, struct tracked_call *running, ta_handle reply, uint64_t digest)
{
    if (running->digest != digest)
        return refuse_reuse(cx);
    if (!reply || running->method->kind == TA_METHOD_TELL)
        return TA_OK;
    return tai_buffer_append(&running->duplicates, &reply, sizeof reply)
               ? TA_LATER
               : tai_error_no_memory(&cx->error);
}

static int run_with_key(void *state, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)state;
    struct durable *self = durable_running(cx);
    const char *name = name_of_call(cx);
    uint64_t digest = 0;
    if (!name || digest_of(cx, self->method, arguments, &digest) != TA_OK)
        return cx->error.view.code;
    struct tracked_call *running = tai_tracking_find(cx, self, name);
    return running ? join(cx, running, reply, digest)
                   : run_unless_stored(cx, name, NULL, digest, arguments);
}

static int run_retry(void *state, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)state;
    struct durable *self = durable_running(cx);
    struct store *store = durable_loop(cx)->store;
    struct retry_tag tag;
    if (!tai_retry_tag_read(own_metadata(cx, RETRY_TAG_KEY), &tag))
        return loop_fail(cx, TA_EFORMAT, "the metadata " RETRY_TAG_KEY " is malformed");
    if (memcmp(tag.client, store->backend->id, STORE_ID_DIGITS) != 0)
        return loop_fail(cx, TA_EINVAL, "the first attempt went to a server with another store");
    if (!reply || self->method->kind != TA_METHOD_ASK)
        return loop_fail(cx, TA_EINVAL, "only a call to an ask can be retried");
    tai_clients_replace(store, tag.client);
    struct attempt_name name = tai_tracking_name(tag.client, tag.sequence);
    return tai_tracking_find(cx, self, name.text)
               ? loop_fail(cx, TA_EFAILED, "an earlier attempt is still running")
               : run_unless_stored(cx, name.text, &tag, 0, arguments);
}

static int refuse_replaced(void *state, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)state, (void)reply, (void)arguments;
    return loop_fail(cx, TA_ECANCELED, "the client has gone on to another connection");
}

/* Returns NULL unless the metadata changes how the call runs. */
static NOINLINE ta_handler *handler_by_metadata(const ta_ctx *cx, const ta_method *method)
{
    if (own_metadata(cx, RETRY_TAG_KEY))
        return run_retry;
    return method->kind != TA_METHOD_STREAM && own_metadata(cx, IDEMPOTENCY_KEY) ? run_with_key
                                                                                 : NULL;
}

ta_handler *tai_once_begin(ta_ctx *cx, struct durable *self, ta_handler *handler)
{
    struct call_context context = turn_of(cx)->context;
    if (!context.shared || !method_is_users(self->method) ||
        self->method == self->actor->behavior->start)
        return handler;
    ta_handler *special =
        unlikely(context.shared->size > 0) ? handler_by_metadata(cx, self->method) : NULL;
    if (special)
        return special;
    const struct durable_client *client = context_client(context);
    if (!client || client->kind != self->kind->number || !self->reply ||
        self->method->kind != TA_METHOD_ASK)
        return handler;
    if (unlikely(client->is_replaced))
        return refuse_replaced;
    tai_tracking_begin_first(cx, self);
    return handler;
}

void tai_once_close(struct durable *self)
{
    forget_lookup(self);
}
