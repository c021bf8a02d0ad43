#include "rpc/login.h"

#include "actor/core/builtins.h"
#include "actor/login.h"
#include "base/text.h"
#include "loop/bridge.h"
#include "rpc/forfeit.h"
#include "rpc/owed.h"
#include "rpc/ties.h"

bool tai_channel_renew_context(struct channel *channel)
{
    struct context *old = channel->in.context;
    struct context *context =
        tai_context_for_peer(&channel->peer, channel->caller, context_first(old));
    if (!context) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return false;
    }
    if (context == context_first(context) && channel->membership.session)
        context->identity->record->session =
            tai_session_key(channel->cx, channel->membership.session);
    context->identity->has_own_upstream = channel->owner->gives_upstreams;
    channel->in.context = context;
    channel->in.context_is_current = true;
    context_release(old);
    return true;
}

bool tai_channel_set_metadata(struct channel *channel, struct span metadata)
{
    struct context *context =
        tai_context_for_metadata(metadata, channel->owner->passes_metadata ? metadata.size : 0,
                                 false, NULL, &core_loop(channel->cx)->recent_contexts.received);
    context_release(channel->in.context);
    channel->in.context = context;
    channel->in.context_is_current = false;
    account_charge(&channel->account, metadata.size);
    if (!context)
        tai_channel_doom(channel, &tai_out_of_memory);
    return context != NULL;
}

void tai_login_set_limits(struct channel *channel)
{
    const struct channel_owner *owner = channel->owner;
    channel->limits = channel->options.is_locked                   ? owner->locked_limits
                      : owner->guest_limits && !channel->peer.user ? owner->guest_limits
                                                                   : &channel->cx->options.limits;
    hub_unbind(hub_of(channel->cx));
}

bool tai_login_unlock(struct channel *channel, struct span token)
{
    if (channel->options.is_locked && tai_secret_matches(span_of(channel->owner->token), token)) {
        channel->options.is_locked = false;
        if (channel->phase == PHASE_GREETING)
            tai_timers_clear(&channel->cx->timers, &channel->timer);
        tai_login_set_limits(channel);
    }
    return !channel->options.is_locked;
}

void tai_login_present(struct channel *channel, struct span id)
{
    if (!channel->membership.session && tai_session_join(channel, id))
        tai_login_set_limits(channel);
}

int tai_login_check_token(const char *token, struct error *error)
{
    size_t size = 0;
    while (token && token[size] > ' ' && token[size] <= '~')
        size++;
    if (!token || (size > 0 && size <= MAX_TOKEN_BYTES && !token[size]))
        return TA_OK;
    return tai_error_set(error, TA_EINVAL, "a token has 1 to %d visible ASCII characters",
                         MAX_TOKEN_BYTES);
}

/* A page's script is never told the id. It asks for a ticket, and that becomes a cookie. */
static void tell_peer(struct channel *channel, bool is_logged_in)
{
    struct secret_text id = tai_secret_text(&channel->membership.session->id);
    if (channel_is_native(channel))
        tai_native_send_session(channel, is_logged_in,
                                span_of(is_logged_in && !channel->options.is_page ? id.text : ""));
}

static int begin_session(struct channel *channel, const struct login *login, struct error *error)
{
    if (channel->has_responded)
        return tai_error_set(
            error, TA_EINVAL,
            "the HTTP response has begun, so the caller could not be given a session");
    int status = tai_session_begin(channel, login, error);
    channel->has_new_session |= status == TA_OK;
    return status;
}

int tai_login(void *owner, const struct login *login)
{
    struct channel *channel = owner;
    ta_ctx *cx = channel->cx;
    if (channel->is_evicted)
        return loop_fail(cx, TA_EDENIED, "the caller's channel has ended with its session");
    bool was_guest = !channel->peer.user;
    bool is_another = !was_guest && strcmp(channel->peer.user, login->name) != 0;
    int status = begin_session(channel, login, &cx->error);
    if (status != TA_OK)
        return status;
    if (is_another)
        tai_forfeit(channel, login);
    else
        tai_ties_inherit(channel);
    struct promise *call = promise_find(cx, login->call);
    if (call)
        call->flags &= ~(unsigned)PROMISE_OUTLIVED;
    if (was_guest || is_another)
        channel->references.named_since = login->serial;
    tai_login_set_limits(channel);
    tell_peer(channel, true);
    tai_channel_relieved(channel);
    return TA_OK;
}

/* A guest's later calls have taken the name on trust. They forfeit what that got them. */
void tai_login_refuse(void *owner, const struct login *login)
{
    struct channel *channel = owner;
    channel->in.context_is_current = false;
    if (channel->peer.user || channel->is_evicted)
        return;
    channel->references.named_since = login->serial;
    tai_forfeit(channel, login);
}

struct session *tai_login_need_session(struct channel *channel, struct error *error)
{
    if (!channel->membership.session)
        begin_session(channel, &(struct login){0}, error);
    return channel->membership.session;
}

static const char logged_out[] = "its user has logged out";

static void on_logout(ta_ctx *cx, const struct loop_message *message)
{
    struct context *context = (struct context *)message->pointer;
    tai_session_end_for(cx, context->identity->record, message->number, logged_out);
    context_release(context);
}

/* It is done again on the caller's loop, since a login may still be on its way there. */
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
    if (loop_owns(cx, caller) ||
        tai_bridge_send(cx, (struct loop_message){.handle = on_logout,
                                                  .target = caller,
                                                  .pointer = context_retain(context.shared),
                                                  .number = context.serial}))
        return TA_OK;
    context_release(context.shared);
    return tai_error_no_memory(&cx->error);
}

/* It stays a member until it is freed, since a callback may be looking at the name. */
void tai_login_evict(struct channel *channel, const char *why)
{
    struct error ended;
    tai_error_set(&ended, TA_EDENIED, "the session has ended: %s", why);
    channel->peer.user = NULL;
    channel->in.context_is_current = false;
    channel->is_evicted = true;
    channel->has_logged_out = why == logged_out;
    channel->in.may_be_endless = true;
    tell_peer(channel, false);
    tai_channel_remember(channel, &ended.view);
    tai_channel_drain(channel, false);
}

/* The two methods. */

static const ta_method asking_for_actor = {.kind = TA_METHOD_ASK,
                                           .name = "rpc.session",
                                           .result = ta_typeof(ta_ref(void)),
                                           .interface = &tai_builtins};

static const ta_method asking_for_ticket = {.kind = TA_METHOD_ASK,
                                            .name = "rpc.ticket",
                                            .result = ta_typeof(ta_str),
                                            .interface = &tai_builtins};

const ta_method *tai_login_method(struct span name)
{
    if (text_is(name.bytes, name.size, asking_for_actor.name))
        return &asking_for_actor;
    return text_is(name.bytes, name.size, asking_for_ticket.name) ? &asking_for_ticket : NULL;
}

static int give_actor(struct channel *channel, uint64_t token)
{
    const struct session *session = channel->membership.session;
    ta_handle actor = tai_session_actor(channel->cx, session);
    if (actor && !guard_admits(session->guard, channel->owner->guard))
        actor = 0;
    ta_type type = *asking_for_actor.result;
    ta_method method = asking_for_actor;
    type.interface = actor ? session->interface : NULL;
    method.result = &type;
    channel->in.owed++;
    tai_owed_reply(channel, token, &method, &actor);
    return TA_OK;
}

/* Only the channel that logged in gets one, once; else a script could turn a cookie into an id. */
static int give_ticket(struct channel *channel, uint64_t token)
{
    struct error *error = &hub_of(channel->cx)->error;
    struct secret ticket;
    if (!channel->has_new_session || channel->options.is_exchange)
        return tai_error_set(error, TA_EDENIED,
                             "rpc.ticket: there is one for each login over this channel");
    if (!tai_session_give_ticket(channel->cx, channel->membership.session, &ticket))
        return tai_error_no_memory(error);
    struct secret_text text = tai_secret_text(&ticket);
    channel->has_new_session = false;
    channel->in.owed++;
    tai_owed_reply(channel, token, &asking_for_ticket, &(ta_str){text.text});
    return TA_OK;
}

int tai_login_serve(struct channel *channel, const ta_method *method, uint64_t token)
{
    return token ? (method == &asking_for_actor ? give_actor : give_ticket)(channel, token) : TA_OK;
}
