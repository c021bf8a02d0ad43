#include "durable/exchange.h"

#include "actor/keyed/pressure.h"
#include "actor/state.h"
#include "durable/changes.h"
#include "durable/completions.h"
#include "durable/inbox.h"
#include "durable/life.h"
#include "durable/listing.h"
#include "durable/once.h"
#include "durable/outbox.h"
#include "durable/sweep.h"

#include <tellask/heap.h>

/* These bound the time for which one exchange holds its loop. */
enum { COMMITTED_BYTES = 8 * 1024 * 1024, MOST_REQUESTS = 8192 };

static bool has_work(const struct durable_loop *state)
{
    return !list_is_empty(&state->dirty) || !list_is_empty(&state->to_load) ||
           !list_is_empty(&state->to_fetch) || !list_is_empty(&state->to_count) ||
           !list_is_empty(&state->listings) || !list_is_empty(&state->to_look_up) ||
           sweep_is_due(&state->sweep) || completions_want_commit(state);
}

/* Afterwards. */

static void finish_commit(ta_ctx *cx, struct exchange *exchange)
{
    const ta_error *error = exchange->failure.view.code ? &exchange->failure.view : NULL;
    if (error) {
        ta_log(cx, "a commit failed: %s", error->message);
        tai_inbox_note_uncommitted(cx, &exchange->changes);
    }
    for (struct list *link; (link = list_take(&exchange->actors));)
        tai_life_committed(cx, container_of(link, struct durable, in_commit), error);
    tai_sweep_note_commit(cx, &exchange->changes, error);
}

static void finish_load(ta_ctx *cx, struct durable *self, const struct request *request)
{
    self->request = NULL;
    if (!request->was_run) {
        list_append(&durable_loop(cx)->to_load, &self->link);
        return;
    }
    const struct span *state =
        list_is_empty(&request->found) ? NULL : &change_at(request->found.next)->change.state;
    tai_outbox_counted(cx, self, request);
    tai_life_loaded(cx, self, state, request->error);
}

static void finish_request(ta_ctx *cx, struct request *request)
{
    if (request->error)
        ta_log(cx, "a read failed: %s", request->error->message);
    if (request->kind == REQUEST_LIST)
        tai_listing_finish(cx, request);
    else if (request->owner && request->kind == REQUEST_LOAD)
        finish_load(cx, request->owner, request);
    else if (request->owner && request->kind == REQUEST_FETCH)
        tai_inbox_fetched(cx, request->owner, request);
    else if (request->owner && request->kind == REQUEST_ANSWER)
        tai_once_looked_up(cx, request->owner);
    else if (request->owner)
        tai_outbox_counted(cx, request->owner, request);
}

static void finish(ta_ctx *cx, struct exchange *exchange)
{
    struct durable_loop *state = durable_loop(cx);
    finish_commit(cx, exchange);
    for (struct list *link = exchange->requests.next, *next; link != &exchange->requests;
         link = next) {
        next = link->next;
        finish_request(cx, container_of(link, struct request, link));
    }
    if (exchange->sweeps)
        tai_sweep_finish(cx, exchange);
    tai_worker_free(&exchange->offload.job);
    state->exchange = NULL;
    cx->memory.has_unstored = !list_is_empty(&state->dirty);
    if (keyed_loop(cx))
        tai_pressure_relieve(cx);
    if (has_work(state))
        exchange_plan(cx);
}

static void on_done(struct pool_job *job)
{
    struct exchange *exchange = container_of(job, struct exchange, offload.job);
    tai_offload_finish(&exchange->offload);
    finish(exchange->offload.cx, exchange);
}

/* Beforehand. */

static void seal(ta_ctx *cx, struct exchange *exchange)
{
    struct durable_loop *state = durable_loop(cx);
    size_t bytes = 0;
    for (struct list *link; bytes < COMMITTED_BYTES && (link = list_take(&state->dirty));) {
        struct durable *self = container_of(link, struct durable, link);
        size_t size = tai_life_seal(cx, self, &exchange->changes);
        if (size > 0)
            list_append(&exchange->actors, &self->in_commit);
        bytes += size;
    }
    tai_completions_end_seal(cx, exchange);
    for (struct list *link; (link = list_take(&state->attempts));)
        list_append(&exchange->changes, link);
}

static struct durable *owner_of(struct list *link, enum request_kind kind)
{
    return kind == REQUEST_LOAD    ? container_of(link, struct durable, link)
           : kind == REQUEST_FETCH ? container_of(link, struct durable, inbox.link)
                                   : container_of(link, struct durable, outbox.link);
}

static struct request **slot_for(struct durable *self, enum request_kind kind)
{
    return kind == REQUEST_LOAD    ? &self->request
           : kind == REQUEST_FETCH ? &self->inbox.request
                                   : &self->outbox.request;
}

/* An actor whose changes are still open waits, because the read would not see them. */
static void add_requests(struct exchange *exchange, struct list *actors, enum request_kind kind)
{
    struct list *next = actors->next;
    for (size_t count = 0; next != actors && count < MOST_REQUESTS; count++) {
        struct list *link = next;
        next = link->next;
        struct durable *self = owner_of(link, kind);
        struct request *request =
            durable_is_dirty(self) ? NULL : tai_request_new(kind, name_of(self), "");
        if (!request)
            continue;
        request->owner = self;
        *slot_for(self, kind) = request;
        list_remove(link);
        list_append(&exchange->requests, &request->link);
    }
}

/* While the loaded actors are over their limit, each exchange reads only one more state. */
static void add_reads(ta_ctx *cx, struct exchange *exchange)
{
    struct durable_loop *state = durable_loop(cx);
    size_t limit = cx->options.limits.max_loaded_bytes / cx->options.threads;
    exchange->readable = cx->memory.loaded_bytes < limit ? limit / 16 : 1;
    for (struct list *link; (link = list_take(&state->listings));)
        list_append(&exchange->requests, link);
    tai_once_add_lookups(cx, exchange);
    add_requests(exchange, &state->to_count, REQUEST_COUNT);
    add_requests(exchange, &state->to_fetch, REQUEST_FETCH);
    add_requests(exchange, &state->to_load, REQUEST_LOAD);
    tai_sweep_begin(cx, exchange);
}

/* If no thread can be had, each part of the exchange fails. */
static void fail_all(ta_ctx *cx, struct exchange *exchange)
{
    const ta_error *error = &cx->error.view;
    tai_error_set(&exchange->failure, TA_ENOTSENT, "%s", error->message);
    tai_error_set(&exchange->sweep_failure, error->code, "%s", error->message);
    list_each (link, &exchange->requests) {
        container_of(link, struct request, link)->error = tai_error_copy(error);
        container_of(link, struct request, link)->was_run = true;
    }
    finish(cx, exchange);
}

void tai_exchange_proceed(ta_ctx *cx, const ta_error *error)
{
    struct exchange *exchange = durable_loop(cx)->exchange;
    if (actor_loop(cx)->spawning.is_refused)
        return;
    durable_loop(cx)->is_exchange_waiting = false;
    if (error)
        tai_error_set(&exchange->failure, error->code, "%s", error->message);
    if (tai_offload_submit(cx, &exchange->offload) != TA_OK)
        fail_all(cx, exchange);
}

void tai_exchange_begin(ta_ctx *cx, struct task *task)
{
    struct durable_loop *state = durable_loop(cx);
    if (state->exchange)
        return;
    cx->memory.has_unstored = !list_is_empty(&state->dirty);
    if (!has_work(state) || actor_loop(cx)->spawning.is_refused)
        return;
    struct exchange *exchange = tai_alloc_zeroed(sizeof *exchange);
    if (!exchange) {
        loop_continue_later(cx, task);
        return;
    }
    state->exchange = exchange;
    exchange->store = state->store;
    atomic_fetch_add(&state->store->users, 1);
    exchange->now_ms = cx->host->date(cx->host);
    exchange->offload.job = (struct pool_job){
        .run = tai_worker_run, .done = on_done, .abandon = tai_worker_free, .is_urgent = true};
    list_init(&exchange->changes);
    list_init(&exchange->actors);
    list_init(&exchange->requests);
    seal(cx, exchange);
    add_reads(cx, exchange);
    state->is_exchange_waiting = state->before_commit && !list_is_empty(&exchange->changes);
    if (state->is_exchange_waiting)
        state->before_commit(cx);
    else
        tai_exchange_proceed(cx, NULL);
}
