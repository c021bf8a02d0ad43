/*
 * A listener's channels: admitting them, telling of them, and passing a link to another loop.
 */
#include "actor/state.h"
#include "loop/bridge.h"
#include "net/listener.h"
#include "net/net.h"
#include "net/pipe_link.h"
#include "rpc/quota.h"

#include <tellask/heap.h>

void tai_listener_announce(ta_ctx *cx, struct listener *listener, ta_event_kind kind,
                           const ta_peer *peer, const ta_error *error)
{
    tai_net_announce(cx, listener->options.on_event, listener->options.user,
                     (ta_event){kind, listener->shown, peer, error, NULL});
}

/* A channel is told of with its first message, since that may only resume another. */
void tai_listener_notice(struct channel_owner *owner, struct channel *channel, ta_event_kind kind,
                         const ta_error *error)
{
    struct listener *listener = container_of(owner, struct listener, owner);
    ta_ctx *cx = channel->cx;
    if (kind == TA_EVENT_DISCONNECTED)
        net_of(cx)->guests -= listener->url.scheme != SCHEME_INPROC;
    if (channel->was_announced && !channel->options.is_exchange)
        tai_listener_announce(cx, listener, kind, &channel->peer, error);
    if (kind != TA_EVENT_DISCONNECTED)
        return;
    if (listener->url.scheme == SCHEME_STDIO)
        tai_listener_end_stdio(listener, error);
    tai_listener_release(cx, listener);
}

/* Of a group, the next live member on this loop; or else the next of all. */
static ta_handle actor_for(ta_ctx *cx, struct listener *listener)
{
    if (!handle_is_name(listener->actor, NAME_GROUP))
        return listener->actor;
    unsigned count = tai_group_count(listener->actor);
    unsigned turn = listener->admitted++ % count;
    for (unsigned i = 0; i < count; i++) {
        ta_handle member = tai_group_member(cx, listener->actor, (turn + i) % count);
        if (actor_find(cx, member))
            return member;
    }
    return tai_group_member(cx, listener->actor, turn);
}

static struct channel_options options_for(ta_ctx *cx, struct listener *listener,
                                          const struct admission *admission)
{
    const struct url *url = &listener->url;
    return (struct channel_options){.takes_either_encoding = !url->has_format,
                                    .is_locked = listener->owner.token && !admission->has_token,
                                    .is_page = admission->is_page,
                                    .crosses_network = listener->gate || listener->owner.instance,
                                    .may_resume = url->may_resume,
                                    .dialect = url->dialect,
                                    .coding = {url->format, url->expands, &listener->filter},
                                    .interface = listener->interface,
                                    .behavior = listener->behavior,
                                    .published = actor_for(cx, listener)};
}

static void take_in(struct listener *listener, struct channel *channel,
                    const struct admission *admission)
{
    listener->users++;
    net_of(channel->cx)->guests += listener->url.scheme != SCHEME_INPROC;
    tai_login_present(channel, admission->session);
    if (listener->has_stopped)
        tai_channel_drain(channel, false);
}

struct channel *tai_listener_admit(ta_ctx *cx, struct listener *listener, struct pipe *pipe,
                                   const struct admission *admission)
{
    struct channel *channel = tai_pipe_link_open(cx, pipe, &admission->peer, &listener->owner,
                                                 options_for(cx, listener, admission));
    if (channel) {
        tai_pipe_link_count(channel, admission->quota);
        take_in(listener, channel, admission);
    } else {
        tai_quota_leave(cx, admission->quota);
        ta_log(cx, "%s: a peer was turned away: out of memory", listener->shown);
    }
    return channel;
}

static size_t is_any(const struct listener *listener, const void *what)
{
    (void)listener;
    (void)what;
    return 1;
}

void tai_listener_admit_at(ta_ctx *cx, struct gate *gate, struct pipe *pipe,
                           const struct admission *admission)
{
    struct listener *listener = tai_gate_choose(cx, gate, is_any, NULL);
    if (listener) {
        tai_listener_admit(cx, listener, pipe, admission);
        tai_listener_release(cx, listener);
    } else {
        tai_quota_leave(cx, admission->quota);
        pipe->ops->close(pipe);
    }
}

struct channel *tai_listener_exchange(ta_ctx *cx, struct listener *listener, struct link *link,
                                      ta_format format, const struct admission *admission)
{
    struct channel_options options = options_for(cx, listener, admission);
    options.takes_either_encoding = false;
    options.is_exchange = true;
    options.is_framed = true;
    options.dialect = DIALECT_PLAIN;
    options.coding.format = format;
    struct channel *channel =
        tai_channel_open(cx, link, &admission->peer, &listener->owner, options);
    if (!channel)
        return NULL;
    channel_caller(channel)->window = cx->options.limits.target_credit_bytes;
    tai_channel_opened(channel);
    take_in(listener, channel, admission);
    return channel;
}

/* A link on its way to the loop of the channel that it resumes. */

struct transfer {
    struct listener *listener;
    struct pipe *pipe;
    struct admission admission;
    struct secret_text session;
    uint32_t sessions_quota;
    size_t size;
    uint8_t greeting[];
};

static void on_passed(ta_ctx *cx, const struct loop_message *message)
{
    struct transfer *transfer = (struct transfer *)message->pointer;
    struct pipe *pipe = transfer->pipe;
    struct channel *channel = NULL;
    if (pipe->ops->move(pipe, cx->host) && !actor_loop(cx)->spawning.is_refused) {
        channel = tai_listener_admit(cx, transfer->listener, pipe, &transfer->admission);
    } else {
        tai_quota_leave(cx, transfer->admission.quota);
        pipe->ops->close(pipe);
    }
    if (channel && tai_channel_store(channel, (struct span){transfer->greeting, transfer->size})) {
        channel->quota = transfer->sessions_quota;
        channel->in.is_whole = channel->options.is_framed;
        tai_channel_received(channel, 0);
    }
    tai_listener_release(cx, transfer->listener);
    ta_free(transfer);
}

void tai_listener_pass_on(struct channel_owner *owner, struct channel *channel, unsigned loop)
{
    const struct input *input = &channel->in.bytes;
    const struct session *session = channel->membership.session;
    struct transfer *transfer = ta_alloc(sizeof *transfer + input_size(input));
    if (!transfer)
        return;
    *transfer =
        (struct transfer){.listener = container_of(owner, struct listener, owner),
                          .admission = {.has_token = true, .is_page = channel->options.is_page},
                          .sessions_quota = channel->quota,
                          .size = input_size(input)};
    if (transfer->size > 0)
        memcpy(transfer->greeting, input->block->bytes + input->start, transfer->size);
    if (session)
        transfer->session = tai_secret_text(&session->id);
    struct admission *admission = &transfer->admission;
    struct pipe *pipe = transfer->pipe = tai_pipe_link_take(channel, &admission->quota);
    admission->session = span_of(transfer->session.text);
    pipe->ops->peer(pipe, &admission->peer);
    memcpy(admission->peer.address, channel->address, sizeof channel->address);
    pipe->ops->move(pipe, NULL);
    transfer->listener->users++;
    struct loop_message message = {
        .handle = on_passed, .target = loop_as_target(loop), .pointer = transfer};
    if (tai_bridge_send(channel->cx, message))
        return;
    transfer->size = 0;
    on_passed(channel->cx, &message);
}
