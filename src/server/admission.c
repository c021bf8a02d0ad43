#include "server/admission.h"

#include "actor/state.h"
#include "rpc/input.h"
#include "rpc/login.h"
#include "rpc/native/handshake.h"
#include "server/state.h"
#include "session/quota.h"
#include "transport/pipe_link.h"

#include <tellask/heap.h>

/* The user hears of an endpoint only at its first message, since that may just resume another. */
void tai_admission_notice(struct endpoint_owner *owner, struct endpoint *endpoint,
                          ta_event_kind kind, const ta_error *error)
{
    struct listener *listener = container_of(owner, struct listener, owner);
    ta_ctx *cx = endpoint->cx;
    if (kind == TA_EVENT_DISCONNECTED)
        server_loop(cx)->accepted_endpoints -= listener->url.scheme != SCHEME_INPROC;
    if (endpoint->was_announced && !endpoint->options.is_per_request)
        tai_listener_announce(cx, listener, kind, &endpoint->peer, error);
    if (kind != TA_EVENT_DISCONNECTED)
        return;
    if (listener->url.scheme == SCHEME_STDIO)
        tai_listener_end_stdio(listener, error);
    tai_listener_release(cx, listener);
}

/* For a group, returns the next live member on this loop, or else the next member on any loop. */
static ta_handle actor_for(ta_ctx *cx, struct listener *listener)
{
    if (!handle_is_name(listener->actor, NAME_GROUP))
        return listener->actor;
    unsigned count = tai_group_count(listener->actor);
    unsigned first = listener->admitted++ % count;
    for (unsigned i = 0; i < count; i++) {
        ta_handle member = tai_group_member(cx, listener->actor, (first + i) % count);
        if (actor_find(cx, member))
            return member;
    }
    return tai_group_member(cx, listener->actor, first);
}

/* Its peer cannot dial again, so a connection neither resumes nor is given up for silence. */
static bool is_single(const struct listener *listener)
{
    return listener->socket && listener->socket->is_single;
}

struct endpoint_options tai_admission_endpoint_options(ta_ctx *cx, struct listener *listener,
                                                       const struct admission *admission)
{
    const struct url *url = &listener->url;
    return (struct endpoint_options){
        .needs_token = listener->owner.token && !admission->has_token,
        .is_page = admission->is_page,
        .crosses_network = (listener->socket && !is_single(listener)) || listener->owner.instance,
        .coding = {url->format, url->expands, &listener->filter},
        .interface = listener->interface,
        .behavior = listener->behavior,
        .published = actor_for(cx, listener)};
}

void tai_admission_register(struct listener *listener, struct endpoint *endpoint,
                            const struct admission *admission)
{
    listener->reference_count++;
    server_loop(endpoint->cx)->accepted_endpoints += listener->url.scheme != SCHEME_INPROC;
    tai_login_join_session(endpoint, admission->session);
    if (listener->has_stopped)
        endpoint_drain(endpoint);
}

struct connection *tai_listener_admit(ta_ctx *cx, struct listener *listener, struct pipe *pipe,
                                      const struct admission *admission)
{
    struct connection_options options = {
        .endpoint = tai_admission_endpoint_options(cx, listener, admission),
        .dialect_choice = listener->url.dialect_choice,
        .takes_either_encoding = !listener->url.has_format,
        .may_resume = listener->url.may_resume && !is_single(listener)};
    options.endpoint.handshake = &tai_handshake;
    struct connection *connection =
        tai_pipe_link_open(cx, pipe, &admission->peer, &listener->owner, options);
    if (connection) {
        tai_pipe_link_set_quota(connection, admission->quota);
        tai_admission_register(listener, &connection->endpoint, admission);
    } else {
        tai_quota_leave(cx, admission->quota);
        ta_log(cx, "%s: a peer was turned away: out of memory", listener->public_url);
    }
    return connection;
}

static size_t match_any(const struct listener *listener, const void *what)
{
    (void)listener;
    (void)what;
    return 1;
}

void tai_admission_admit_at(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe,
                            const struct admission *admission)
{
    struct listener *listener = tai_listening_socket_choose(cx, socket, match_any, NULL);
    if (listener) {
        tai_listener_admit(cx, listener, pipe, admission);
        tai_listener_release(cx, listener);
    } else {
        tai_quota_leave(cx, admission->quota);
        pipe->ops->close(pipe);
    }
}

/* Passing a link to the loop of the connection that it resumes. */

struct transfer {
    struct listener *listener;
    struct pipe *pipe;
    struct admission admission;
    struct secret_text session;
    uint32_t session_quota;
    size_t size;
    uint8_t handshake[];
};

static void on_transferred(ta_ctx *cx, const struct loop_message *message)
{
    struct transfer *transfer = (struct transfer *)message->pointer;
    struct pipe *pipe = transfer->pipe;
    struct connection *connection = NULL;
    if (pipe->ops->move(pipe, cx->host) && !actor_loop(cx)->spawning.is_refused) {
        connection = tai_listener_admit(cx, transfer->listener, pipe, &transfer->admission);
    } else {
        tai_quota_leave(cx, transfer->admission.quota);
        pipe->ops->close(pipe);
    }
    struct endpoint *endpoint = connection ? &connection->endpoint : NULL;
    if (endpoint &&
        tai_endpoint_store(endpoint, (struct span){transfer->handshake, transfer->size})) {
        endpoint->member.quota = transfer->session_quota;
        endpoint->in.is_whole = endpoint->options.pipe_has_messages;
        tai_connection_received(connection, 0);
    }
    tai_listener_release(cx, transfer->listener);
    ta_free(transfer);
}

void tai_admission_pass_on(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop)
{
    struct span handshake = input_bytes(&endpoint->in.bytes);
    const struct session *session = endpoint->member.session;
    struct transfer *transfer = ta_alloc(sizeof *transfer + handshake.size);
    if (!transfer)
        return;
    *transfer =
        (struct transfer){.listener = container_of(owner, struct listener, owner),
                          .admission = {.has_token = true, .is_page = endpoint->options.is_page},
                          .session_quota = endpoint->member.quota,
                          .size = handshake.size};
    memcpy(transfer->handshake, handshake.bytes, handshake.size);
    if (session)
        transfer->session = tai_secret_text(&session->id);
    struct admission *admission = &transfer->admission;
    struct pipe *pipe = transfer->pipe =
        tai_pipe_link_take(connection_of(endpoint), &admission->quota);
    admission->session = span_of(transfer->session.text);
    pipe->ops->peer(pipe, &admission->peer);
    memcpy(admission->peer.address, endpoint->address, sizeof endpoint->address);
    pipe->ops->move(pipe, NULL);
    transfer->listener->reference_count++;
    struct loop_message message = {
        .handle = on_transferred, .target = loop_as_target(loop), .pointer = transfer};
    if (tai_bridge_send(endpoint->cx, message))
        return;
    transfer->size = 0;
    on_transferred(endpoint->cx, &message);
}
