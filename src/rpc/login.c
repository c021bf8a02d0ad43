#include "rpc/login.h"

#include "actor/login.h"
#include "base/text.h"
#include "rpc/identity.h"
#include "rpc/relogin.h"
#include "rpc/replies.h"
#include "rpc/ties.h"
#include "session/ending.h"
#include "session/store.h"
#include "session/ticket.h"

static void set_limits(struct endpoint *endpoint)
{
    const struct endpoint_owner *owner = endpoint->owner;
    endpoint->limits = endpoint->login.is_locked ? owner->locked_limits
                       : owner->guest_limits && !endpoint->peer.user
                           ? owner->guest_limits
                           : &endpoint->cx->options.limits;
    rpc_unbind_codec(rpc_loop(endpoint->cx));
}

/* Call this before writing anything from which the peer could tell that its session has changed. */
static void wait_for_store(ta_ctx *cx, ta_handle caller)
{
    if (session_store(cx))
        session_store(cx)->hooks->hold(cx, caller);
}

bool tai_login_unlock(struct endpoint *endpoint, struct span token)
{
    if (endpoint->login.is_locked && tai_secret_matches(span_of(endpoint->owner->token), token)) {
        endpoint->login.is_locked = false;
        set_limits(endpoint);
    }
    return !endpoint->login.is_locked;
}

void tai_login_join_session(struct endpoint *endpoint, struct span id)
{
    if (endpoint->member.session)
        return;
    if (tai_identity_join_session(endpoint, id))
        set_limits(endpoint);
    else if (tai_session_is_ending(endpoint->cx, id))
        wait_for_store(endpoint->cx, endpoint->caller);
}

/* A page's script is never told the id. It asks for a ticket, and that becomes a cookie. */
static void send_session(struct endpoint *endpoint, bool is_logged_in)
{
    struct secret_text id = tai_secret_text(&endpoint->member.session->id);
    if (endpoint->dialect->send_session)
        endpoint->dialect->send_session(
            endpoint, is_logged_in,
            span_of(is_logged_in && !endpoint->options.is_page ? id.text : ""));
}

int tai_login(void *owner, const struct login *login)
{
    struct endpoint *endpoint = owner;
    ta_ctx *cx = endpoint->cx;
    if (endpoint->login.is_evicted)
        return loop_fail(cx, TA_EDENIED, "the caller's channel has ended with its session");
    bool was_guest = !endpoint->peer.user;
    bool is_other_user = !was_guest && strcmp(endpoint->peer.user, login->name) != 0;
    int status = tai_identity_begin_session(endpoint, login, &cx->error);
    if (status != TA_OK)
        return status;
    wait_for_store(cx, endpoint->caller);
    if (is_other_user)
        tai_relogin_revoke(endpoint, login);
    else
        tai_ties_inherit(endpoint);
    struct promise *call = promise_find(cx, login->call);
    if (call)
        call->flags &= ~(unsigned)PROMISE_OUTLIVED;
    if (was_guest || is_other_user)
        endpoint->references.named_since = login->serial;
    set_limits(endpoint);
    send_session(endpoint, true);
    tai_endpoint_wake_waiters(endpoint);
    return TA_OK;
}

/* A guest's later calls have assumed the name, so what they obtained with it is revoked. */
void tai_login_refuse(void *owner, const struct login *login)
{
    struct endpoint *endpoint = owner;
    endpoint->calls.context_is_current = false;
    if (endpoint->peer.user || endpoint->login.is_evicted)
        return;
    endpoint->references.named_since = login->serial;
    tai_relogin_revoke(endpoint, login);
}

static const char logged_out[] = "its user has logged out";

static void on_logout(ta_ctx *cx, const struct loop_message *message)
{
    struct context *context = (struct context *)message->pointer;
    tai_session_end_for(cx, context->identity->record, message->number, logged_out);
    wait_for_store(cx, message->target);
    context_release(context);
}

/* The logout is repeated on the caller's loop, since a login may still be on its way there. */
int ta_logout(ta_ctx *cx)
{
    cx = loop_of(cx);
    ta_handle caller;
    int status = tai_login_need_caller(cx, &caller);
    if (status != TA_OK || !caller)
        return status;
    if (turn_of(cx)->context.shared->is_relayed)
        return tai_login_refuse_relayed(&cx->error);
    struct call_context context = turn_of(cx)->context;
    tai_session_end_for(cx, context.shared->identity->record, context.serial, logged_out);
    tai_login_revoke_held(cx, caller, context.serial);
    if (loop_owns(cx, caller)) {
        wait_for_store(cx, caller);
        return TA_OK;
    }
    if (!tai_bridge_send(cx, (struct loop_message){.handle = on_logout,
                                                   .target = caller,
                                                   .pointer = context_retain(context.shared),
                                                   .number = context.serial})) {
        context_release(context.shared);
        return tai_error_no_memory(&cx->error);
    }

    /* The answer could otherwise overtake the message, by way of a third loop. */
    if (session_store(cx))
        tai_bridge_flush(cx, handle_loop(caller));
    return TA_OK;
}

/* The endpoint stays in the session until it is freed, since a callback may be using the name. */
static void evict(struct endpoint *endpoint, const char *why)
{
    struct error ended;
    if (endpoint->member.session->is_stored)
        wait_for_store(endpoint->cx, endpoint->caller);
    tai_error_set(&ended, TA_EDENIED, "the session has ended: %s", why);
    endpoint->peer.user = NULL;
    endpoint->calls.context_is_current = false;
    endpoint->login.is_evicted = true;
    endpoint->login.has_logged_out = why == logged_out;
    endpoint->calls.may_be_endless = true;
    send_session(endpoint, false);
    tai_endpoint_set_cause(endpoint, &ended.view);
    endpoint_drain(endpoint);
}

/* The peer may have logged in again meanwhile. */
static void on_session_end(ta_ctx *cx, const struct loop_message *message)
{
    struct endpoint *endpoint = endpoint_find(cx, message->target);
    if (endpoint && (uintptr_t)endpoint->member.session == message->number)
        evict(endpoint, message->pointer);
}

void tai_login_init(struct endpoint *endpoint)
{
    struct session_member *member = &endpoint->member;
    member->peer = &endpoint->peer;
    member->takes_peer_id = endpoint->options.is_per_request;
    member->access_hash = endpoint->owner->access_hash;
    member->scope = endpoint->owner->scope;
    member->caller = endpoint->caller;
    member->on_end = on_session_end;
    endpoint->login.is_locked = endpoint->options.needs_token;
    set_limits(endpoint);
}

/* The built-in methods rpc.session and rpc.ticket. */

static const ta_method session_method = {.kind = TA_METHOD_ASK,
                                         .name = "rpc.session",
                                         .result = ta_typeof(ta_ref(void)),
                                         .interface = &tai_builtins};

static const ta_method ticket_method = {.kind = TA_METHOD_ASK,
                                        .name = "rpc.ticket",
                                        .result = ta_typeof(ta_str),
                                        .interface = &tai_builtins};

const ta_method *tai_login_method(struct span name)
{
    if (text_is(name.bytes, name.size, session_method.name))
        return &session_method;
    return text_is(name.bytes, name.size, ticket_method.name) ? &ticket_method : NULL;
}

static int serve_session(struct endpoint *endpoint, uint64_t token)
{
    struct session *session = endpoint->member.session;
    ta_handle actor = tai_session_actor(endpoint->cx, session);
    if (actor && !access_admits(session->access_hash, endpoint->owner->access_hash))
        actor = 0;
    ta_type type = *session_method.result;
    ta_method method = session_method;
    type.interface = actor ? session->interface : NULL;
    method.result = &type;
    endpoint->calls.unanswered++;
    tai_replies_send(endpoint, token, &method, &actor);
    return TA_OK;
}

/*
 * Only the endpoint that logged in gets a ticket, and only one. Otherwise a script could turn a
 * cookie into a session id.
 */
static int serve_ticket(struct endpoint *endpoint, uint64_t token)
{
    struct error *error = &rpc_loop(endpoint->cx)->error;
    struct secret ticket;
    if (!endpoint->login.has_new_session || endpoint->options.is_per_request)
        return tai_error_set(error, TA_EDENIED,
                             "rpc.ticket: there is one for each login over this channel");
    if (!tai_session_issue_ticket(endpoint->cx, endpoint->member.session, &ticket))
        return tai_error_no_memory(error);
    struct secret_text text = tai_secret_text(&ticket);
    endpoint->login.has_new_session = false;
    endpoint->calls.unanswered++;
    tai_replies_send(endpoint, token, &ticket_method, &(ta_str){text.text});
    return TA_OK;
}

int tai_login_serve(struct endpoint *endpoint, const ta_method *method, uint64_t token)
{
    return token ? (method == &session_method ? serve_session : serve_ticket)(endpoint, token)
                 : TA_OK;
}
