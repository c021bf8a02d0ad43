#include "stored_sessions/hold.h"

#include "rpc/output.h"
#include "stored_sessions/barrier.h"
#include "stored_sessions/writer.h"

/* Holding. */

/* The endpoint stays held, so that nothing is written as it closes. */
static void fail(struct endpoint *endpoint)
{
    ta_error unstored = error_of(TA_ESYSTEM, SESSION_NOT_STORED);
    list_remove(&endpoint->login.in_held);
    tai_endpoint_fail(endpoint, &unstored);
}

static void hold(struct endpoint *endpoint)
{
    ta_ctx *cx = endpoint->cx;
    struct stored_sessions *self = stored_sessions(cx);
    struct login_state *login = &endpoint->login;
    tai_runtime_lock(cx, true);
    bool must_wait = !list_is_empty(&self->changed);
    if (must_wait) {
        login->failed_commits = login->is_held ? login->failed_commits : self->failed_commits;
        login->awaited_change = self->last_change;
        self->has_held[cx->number] = true;
    }
    tai_runtime_lock(cx, false);
    if (!must_wait)
        return;
    login->is_held = true;
    list_remove(&login->in_held);
    list_append(&session_loop(cx)->held, &login->in_held);
    if (endpoint_has_failed(endpoint) || !tai_session_writer_call(cx))
        fail(endpoint);
}

void tai_session_hold_caller(ta_ctx *cx, ta_handle caller)
{
    struct endpoint *endpoint = endpoint_find(cx, caller);
    if (endpoint)
        hold(endpoint);
}

static void on_hold_one(ta_ctx *cx, const struct loop_message *message)
{
    tai_session_hold_caller(cx, message->target);
}

static void on_hold_all(ta_ctx *cx, const struct loop_message *message)
{
    (void)message;
    list_each (link, &rpc_loop(cx)->endpoints) {
        struct endpoint *endpoint = container_of(link, struct endpoint, in_loop);
        if (endpoint->calls.unanswered > 0)
            hold(endpoint);
    }
}

/*
 * The message leaves at once, so that no answer overtakes it by way of a third loop. If it is lost,
 * the other loop fails its calls between loops.
 */
static void run_on_loop(ta_ctx *cx, struct loop_message message)
{
    if (loop_owns(cx, message.target))
        message.handle(cx, &message);
    else if (tai_bridge_send(cx, message))
        tai_bridge_flush(cx, handle_loop(message.target));
}

/* Code without a caller may still serve one, through an actor that has asked it. */
void tai_session_hold_answer(ta_ctx *cx)
{
    tai_runtime_lock(cx, true);
    bool must_wait = !list_is_empty(&stored_sessions(cx)->changed);
    tai_runtime_lock(cx, false);
    if (!must_wait)
        return;
    ta_handle caller = context_caller(turn_of(cx)->context);
    if (caller)
        run_on_loop(cx, (struct loop_message){.handle = on_hold_one, .target = caller});
    for (unsigned i = 0; !caller && runtime_loop(cx->runtime, i); i++)
        run_on_loop(cx, (struct loop_message){.handle = on_hold_all, .target = loop_as_target(i)});
}

/* Releasing. */

static void release(struct endpoint *endpoint)
{
    list_remove(&endpoint->login.in_held);
    endpoint->login.is_held = false;
    endpoint_flush_soon(endpoint);
    endpoint_review(endpoint);
}

/* A failure counts even if a later commit has succeeded, since it may have ended a login. */
void tai_session_hold_on_commit(ta_ctx *cx, const struct loop_message *message)
{
    (void)message;
    struct stored_sessions *self = stored_sessions(cx);
    struct list *held = &session_loop(cx)->held;
    tai_runtime_lock(cx, true);
    uint64_t stored = last_stored_change(self);
    uint64_t failed_commits = self->failed_commits;
    tai_runtime_lock(cx, false);
    for (struct list *link = held->next, *next; link != held; link = next) {
        next = link->next;
        struct endpoint *endpoint = container_of(link, struct endpoint, login.in_held);
        if (endpoint->login.failed_commits != failed_commits)
            fail(endpoint);
        else if (endpoint->login.awaited_change <= stored)
            release(endpoint);
    }
    tai_runtime_lock(cx, true);
    self->has_held[cx->number] = !list_is_empty(held);
    tai_runtime_lock(cx, false);
    tai_session_barrier_review(cx);
}
