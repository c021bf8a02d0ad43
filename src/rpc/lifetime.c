#include "rpc/lifetime.h"

#include "rpc/backlog.h"
#include "rpc/caller.h"
#include "rpc/dialect_state.h"
#include "rpc/exports.h"
#include "rpc/imports.h"
#include "rpc/input.h"
#include "rpc/login.h"
#include "rpc/outgoing.h"
#include "rpc/replies.h"
#include "rpc/retries.h"
#include "session/quota.h"

#include <tellask/heap.h>

/* The endpoint's tasks. */

static void review(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct endpoint *endpoint = container_of(task, struct endpoint, review);
    endpoint->driver->review(endpoint);
}

static void flush(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct endpoint *endpoint = container_of(task, struct endpoint, out.flush);
    endpoint->out.flush_at = 0;
    endpoint->driver->flush(endpoint);
}

/* A handshake that has suspended the endpoint stays in the input, for whoever takes the link. */
static void resume_published(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct endpoint *endpoint = container_of(task, struct endpoint, published.stall.resume);
    if (endpoint->is_suspended && !endpoint->was_announced)
        return;
    endpoint_skip_handshake(endpoint);
    endpoint->published.stall.is_active = false;
    endpoint->dialect->resume(endpoint, &endpoint->published);
    tai_endpoint_after_read(endpoint);
    endpoint_flush_soon(endpoint);
}

/* Opening. */

static bool init_peer(struct endpoint *endpoint, const struct pipe_peer *peer)
{
    const char *subject = peer->certificate;
    memcpy(endpoint->address, peer->address, sizeof endpoint->address);
    endpoint->member.quota = tai_quota_of(endpoint->cx, peer);

    endpoint->peer =
        (ta_peer){.id = atomic_fetch_add(&core_runtime(endpoint->cx)->next_peer, 1) + 1,
                  .address = endpoint->address,
                  .uid = peer->uid,
                  .pid = peer->pid,
                  .certificate = subject ? tai_text_copy(subject, strlen(subject)) : NULL};
    return !subject || endpoint->peer.certificate;
}

static bool register_caller(struct endpoint *endpoint)
{
    struct caller *caller = slots_take(&future_loop(endpoint->cx)->callers);
    if (!caller)
        return false;
    *caller = (struct caller){.slot = caller->slot,
                              .ops = &tai_endpoint_caller_ops,
                              .owner = endpoint,
                              .peer = &endpoint->peer,
                              .listening = true};
    endpoint->caller = caller->slot.handle;
    return true;
}

static void init_output(struct endpoint *endpoint)
{
    const ta_limits *limits = &endpoint->cx->options.limits;
    struct endpoint_output *out = &endpoint->out;
    out->max_message_bytes = limits->max_message_bytes;
    out->max_asks = limits->max_asks;
    out->flush.run = flush;
    list_init(&out->waiting);
    list_init(&out->streaming);
    tai_queue_init(&out->queue, &endpoint->account);
}

static void init_calls(struct endpoint *endpoint)
{
    const struct endpoint_options *options = &endpoint->options;
    endpoint->published = (struct export){.endpoint = endpoint,
                                          .handle = options->published,
                                          .interface = options->interface,
                                          .behavior = options->behavior,
                                          .stall.resume.run = resume_published};
    tai_queue_init(&endpoint->published.backlog, &endpoint->account);
    endpoint->in.stall = &endpoint->published.stall;
    endpoint->references.last_number = options->dials;
    endpoint->references.max_exports = endpoint->cx->options.limits.max_references;
    list_init(&endpoint->calls.waiting);
    list_init(&endpoint->calls.pending.promises);
}

bool tai_endpoint_init(struct endpoint *endpoint, ta_ctx *cx, const struct endpoint_setup *setup)
{
    endpoint->cx = cx;
    endpoint->options = setup->options;
    endpoint->owner = setup->owner;
    endpoint->driver = setup->driver;
    endpoint->account = (struct account){.pool = &rpc_loop(cx)->pool, .counted = true};
    if (!init_peer(endpoint, setup->peer) || !register_caller(endpoint) ||
        !tai_dialect_switch(endpoint, setup->dialect)) {
        if (endpoint->caller)
            slots_release(&future_loop(cx)->callers, &endpoint_caller(endpoint)->slot);
        ta_free((char *)endpoint->peer.certificate);
        return false;
    }
    init_output(endpoint);
    init_calls(endpoint);
    tai_login_init(endpoint);
    endpoint->opened_at = endpoint->in.heard_at = cx->host->tick(cx->host);
    endpoint->review.run = review;

    list_append(&rpc_loop(cx)->endpoints, &endpoint->in_loop);
    cx->sources++;
    counter_add(&cx->counters.channels, 1);
    account_charge(&endpoint->account, setup->size);
    endpoint_flush_soon(endpoint);
    return true;
}

void tai_endpoint_announce(struct endpoint *endpoint)
{
    if (endpoint->was_announced)
        return;
    endpoint->was_announced = true;
    endpoint->owner->notice(endpoint->owner, endpoint, TA_EVENT_CONNECTED, NULL);
}

/* Ending. */

static const char *reason(const struct endpoint *endpoint)
{
    return endpoint->cause ? endpoint->cause->message : "the channel has closed";
}

void tai_endpoint_fail_asks(struct endpoint *endpoint)
{
    struct asks *asks = &endpoint->asks;
    if (asks->count > 0 && endpoint->owner->rescue_asks)
        endpoint->owner->rescue_asks(endpoint->owner, endpoint);
    if (asks->count == 0)
        return;
    struct error unsent;
    struct error lost;
    const char *address = endpoint->peer.address;
    tai_error_set(&unsent, TA_ENOTSENT, "%s did not get the call: %s", address, reason(endpoint));
    tai_error_set(&lost, TA_ELOST, "%s went before it answered: %s", address, reason(endpoint));

    for (size_t i = 0; i < asks->capacity; i++) {
        const struct ask *ask = &asks->slots[i];
        if (ask->future)
            tai_retries_fail_ask(endpoint->cx, ask->future,
                                 outgoing_may_have_arrived(endpoint, ask) ? &lost.view
                                                                          : &unsent.view);
    }
    tai_asks_free(asks);
}

static void report_losses(struct endpoint *endpoint)
{
    if (endpoint_confirmed(endpoint) < endpoint->out.last_tell_end)
        tai_endpoint_report_loss(endpoint, TA_ELOST, "tells to %s may not have been delivered: %s",
                                 endpoint->peer.address, reason(endpoint));
    if (endpoint->options.dials && tai_exports_have_unsent(endpoint, false))
        tai_endpoint_report_loss(endpoint, TA_ELOST, "a stream to %s was not sent whole: %s",
                                 endpoint->peer.address, reason(endpoint));
}

void tai_endpoint_end(struct endpoint *endpoint)
{
    ta_ctx *cx = endpoint->cx;
    tai_endpoint_fail_asks(endpoint);
    report_losses(endpoint);
    endpoint->driver->fail(endpoint);
    list_remove(&endpoint->in_loop);

    tai_endpoint_share_peer(endpoint, false);
    slots_release(&future_loop(cx)->callers, &endpoint_caller(endpoint)->slot);
    tai_replies_cancel_all(endpoint);
    tai_retries_end(endpoint);
    tai_exports_free(endpoint);
    tai_imports_free(endpoint);

    /* Whatever waits for room is woken, and finds the endpoint gone. */
    tai_loop_wake_all(cx, &endpoint->out.waiting);
    tai_loop_wake_all(cx, &endpoint->out.streaming);
    endpoint->owner->notice(endpoint->owner, endpoint, TA_EVENT_DISCONNECTED, endpoint->cause);
}

void tai_endpoint_free(struct endpoint *endpoint)
{
    ta_ctx *cx = endpoint->cx;
    tai_session_leave(cx, &endpoint->member);
    list_remove(&endpoint->login.in_held);
    list_remove(&endpoint->review.link);
    list_remove(&endpoint->out.flush.link);
    list_remove(&endpoint->published.stall.resume.link);
    tai_dialect_free_state(endpoint, endpoint->dialect, endpoint->dialect_state);
    tai_asks_free(&endpoint->asks);
    tai_block_return(&endpoint->account, endpoint->in.bytes.block);
    queue_clear(&endpoint->out.queue);
    tai_backlog_clear(&endpoint->published.backlog);
    context_release(endpoint->calls.context);
    account_refund(&endpoint->account, endpoint->account.bytes);
    cx->sources--;
    counter_add(&cx->counters.channels, -1);
    ta_free(endpoint->cause);
    ta_free((char *)endpoint->peer.certificate);
}
