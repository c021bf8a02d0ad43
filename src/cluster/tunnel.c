#include "cluster/tunnel.h"
#include "base/credit.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { MOST_HALF_OPEN = 4096, HALF_OPEN_TICKS = 20, IDLE_TICKS = 40, LONGEST_PROBE_TICKS = 32 };

/* This many unanswered canaries in a row break a tunnel; more, if its connection cannot resume. */
enum { MOST_CANARIES = 4, MOST_CANARIES_WITHOUT_RESUME = 14 };

struct tunnel {
    struct layer layer;
    struct broker_user user;
    struct reply_inbox inbox;
    struct tunnel_owner *owner; /* or NULL */
    struct list in_owner;
    struct task retry;
    char *peer; /* the peer's subject; NULL while the tunnel is half open */
    size_t peer_size;
    uint64_t instance; /* the instance at the far end; 0 if that is a caller */

    uint64_t sent;
    uint64_t arrived; /* how much of that the peer has confirmed */
    struct credit credit;
    uint8_t flags;

    uint64_t received;
    struct window window;
    bool has_ended;
    bool has_received;
    bool is_reset; /* the peer has reset it, so it needs no RESET from us */

    unsigned silent_ticks;
    unsigned unconfirmed_ticks;
    bool is_probed;            /* since the peer's last message */
    struct reply_inbox canary; /* open while a canary waits for its status 503 */
    unsigned lost_canaries;
};

static struct tunnel *tunnel_of(struct pipe *pipe)
{
    return container_of(pipe, struct tunnel, layer.pipe);
}

/* Messages. */

/* Publishes a message. Returns room for `size` bytes of the stream, or NULL. */
static uint8_t *send_message(struct tunnel *tunnel, uint8_t kind, size_t size)
{
    uint8_t *out =
        tai_broker_publish(tunnel->user.broker, (struct span){tunnel->peer, tunnel->peer_size},
                           kind == KIND_RESET ? NULL : &tunnel->inbox, HEADER_BYTES + size);
    uint64_t left = (uint64_t)tunnel->credit.balance - size;
    unsigned flags = tunnel->flags | (size > 0 && left == 0 ? FLAG_STARVED : 0U) |
                     (left <= LEAST_WINDOW ? FLAG_LOW : 0U);
    uint64_t limit = tai_window_grant(&tunnel->window, &tunnel->user.broker->budget);
    return tai_tunnel_header_write(
        out, (struct tunnel_header){kind, (uint8_t)flags, tunnel->sent, tunnel->received, limit});
}

void tai_tunnel_reset_stray(struct broker *broker, const struct operation *message)
{
    struct tunnel_header header;
    if (message->reply.size > 0 && tai_tunnel_header_read(message, &header) &&
        header.kind != KIND_RESET)
        tai_tunnel_header_write(tai_broker_publish(broker, message->reply, NULL, HEADER_BYTES),
                                (struct tunnel_header){.kind = KIND_RESET});
}

/* Room to write. */

static void update_room(struct tunnel *tunnel)
{
    struct broker *broker = tunnel->user.broker;
    bool has_room = nats_connection_has_room(&broker->connection);
    if (!has_room)
        task_queue(&broker->waiting, &tunnel->retry);
    tunnel->layer.is_busy = !has_room || !credit_is_available(&tunnel->credit);
    tai_layer_update(&tunnel->layer);
}

static void retry(ta_ctx *cx, struct task *task)
{
    (void)cx;
    update_room(container_of(task, struct tunnel, retry));
}

/* The pipe's functions. */

static ptrdiff_t read_bytes(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct tunnel *tunnel = tunnel_of(pipe);
    size_t size = tai_pipe_buffer_take(&tunnel->layer.unread, bytes, room);
    if (size == 0)
        return tunnel->has_ended ? 0 : tai_layer_stalled(&tunnel->layer, false, error);
    tunnel->user.broker->held_bytes -= size;
    if (tai_window_consume(&tunnel->window, &tunnel->user.broker->budget, size) &&
        !tunnel->layer.is_broken)
        send_message(tunnel, KIND_DATA, 0);
    return (ptrdiff_t)size;
}

static ptrdiff_t write_bytes(struct pipe *pipe, const struct span *spans, size_t count,
                             struct error *error)
{
    struct tunnel *tunnel = tunnel_of(pipe);
    struct nats_connection *connection = &tunnel->user.broker->connection;
    if (tunnel->layer.is_broken)
        return tai_layer_failure(&tunnel->layer, error);
    size_t total = tai_spans_size(spans, count, (size_t)tunnel->credit.balance);
    size_t done = 0;
    while (done < total && nats_connection_has_room(connection)) {
        size_t size =
            size_min(total - done, size_min(connection->max_payload - HEADER_BYTES, PIECE_BYTES));
        uint8_t *out = send_message(tunnel, KIND_DATA, size);
        if (!out)
            break;
        done += tai_spans_gather(spans, count, done, out, size);
        tunnel->sent += size;
        credit_spend(&tunnel->credit, size);
        tunnel->unconfirmed_ticks = 0;
        tai_nats_connection_flush_if_large(connection);
    }
    update_room(tunnel);
    return done > 0 ? (ptrdiff_t)done : PIPE_AGAIN;
}

static void raise_flag(struct tunnel *tunnel, uint8_t flag)
{
    tunnel->flags |= flag;
    tunnel->unconfirmed_ticks = 0;
    if (!tunnel->layer.is_broken)
        send_message(tunnel, KIND_DATA, 0);
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    raise_flag(tunnel_of(pipe), FLAG_ENDED);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    uint64_t instance = tunnel_of(pipe)->instance;
    *peer = (struct pipe_peer){.address = "nats", .uid = -1, .pid = -1};
    if (instance)
        snprintf(peer->address, sizeof peer->address, "instance %016" PRIx64, instance);
}

static void release(struct tunnel *tunnel)
{
    if (!tunnel->owner)
        return;
    tunnel->owner->count--;
    tunnel->owner->half_open_count -= !tunnel->peer;
    tunnel->owner = NULL;
    list_remove(&tunnel->in_owner);
}

static void close_tunnel(struct pipe *pipe)
{
    struct tunnel *tunnel = tunnel_of(pipe);
    struct broker *broker = tunnel->user.broker;
    if (tunnel->peer && !tunnel->is_reset)
        send_message(tunnel, KIND_RESET, 0);
    broker->held_bytes -= pipe_buffer_size(&tunnel->layer.unread);
    tai_window_close(&tunnel->window, &broker->budget);
    release(tunnel);
    list_remove(&tunnel->retry.link);
    tai_broker_close_inbox(broker, &tunnel->inbox);
    tai_broker_close_inbox(broker, &tunnel->canary);
    tai_broker_leave(&tunnel->user);
    tai_layer_close(&tunnel->layer, false);
    ta_free(tunnel->peer);
    ta_free(tunnel);
}

static bool refuse_to_move(struct pipe *pipe, struct host *host)
{
    (void)pipe;
    (void)host;
    return false;
}

/* Input. */

static void break_tunnel(struct tunnel *tunnel, const char *why)
{
    tunnel->layer.has_input = true;
    tai_layer_break(&tunnel->layer, &(ta_error){TA_ELOST, "", why});
}

/* These return the reason to break the tunnel, or NULL. */

static const char *take_bytes(struct tunnel *tunnel, struct span bytes)
{
    struct broker *broker = tunnel->user.broker;
    struct pipe_buffer *unread = &tunnel->layer.unread;
    if (bytes.size > tunnel->window.highest - tunnel->received || tunnel->has_ended)
        return "the peer sent without credit";
    if (pipe_buffer_size(unread) > 0 &&
        broker->held_bytes > broker->connection.loop->limits->max_buffer_bytes / 2)
        return "too much input is unread (limit max_buffer_bytes)";
    if (unread->start > pipe_buffer_size(unread)) {
        memmove(unread->buffer.bytes, unread->buffer.bytes + unread->start,
                pipe_buffer_size(unread));
        unread->buffer.size -= unread->start;
        unread->start = 0;
    }
    if (!tai_buffer_append(&unread->buffer, bytes.bytes, bytes.size))
        return tai_out_of_memory.message;
    tunnel->received += bytes.size;
    broker->held_bytes += bytes.size;
    return NULL;
}

static const char *handle_message(struct tunnel *tunnel, const struct tunnel_header *header,
                                  struct span bytes)
{
    if (header->kind == KIND_RESET) {
        tunnel->is_reset = true;
        tunnel->has_ended |= header->limit > 0 && header->offset == tunnel->received;
        return "the peer has closed the link";
    }
    if (header->offset != tunnel->received)
        return "NATS has lost a message";
    const char *problem = bytes.size > 0 ? take_bytes(tunnel, bytes) : NULL;
    if (problem)
        return problem;
    tunnel->credit = credit_until(tunnel->sent, header->limit);
    tunnel->arrived = header->received;
    tunnel->has_ended |= (header->flags & FLAG_ENDED) != 0;
    tunnel->layer.has_input = tunnel->has_ended;
    if (header->flags & FLAG_STARVED)
        tai_window_widen(&tunnel->window);
    if (header->flags & FLAG_LOW)
        tai_window_on_low_credit(&tunnel->window, &tunnel->user.broker->budget, tunnel->received);
    if (header->kind == KIND_PROBE)
        send_message(tunnel, KIND_DATA, 0);
    update_room(tunnel);
    return NULL;
}

static bool learn_peer(struct tunnel *tunnel, struct span subject)
{
    tunnel->peer_size = subject.size;
    tunnel->peer = subject.size > 0 ? tai_text_copy(subject.bytes, subject.size) : NULL;
    if (!tunnel->peer)
        return false;
    tunnel->owner->half_open_count--;
    list_remove(&tunnel->in_owner);
    list_append(&tunnel->owner->tunnels, &tunnel->in_owner);
    return true;
}

static void forget_canaries(struct tunnel *tunnel)
{
    tai_broker_close_inbox(tunnel->user.broker, &tunnel->canary);
    tunnel->lost_canaries = 0;
}

static void receive(struct reply_inbox *inbox, const struct operation *message)
{
    struct tunnel *tunnel = container_of(inbox, struct tunnel, inbox);
    struct tunnel_owner *owner = tunnel->owner;
    struct tunnel_header header;
    bool is_ours =
        tai_tunnel_header_read(message, &header) &&
        (header.kind == KIND_DATA || header.kind == KIND_PROBE || header.kind == KIND_RESET);
    bool begins = !tunnel->peer;
    if (tunnel->layer.is_broken || (!is_ours && message->status != STATUS_NO_RESPONDERS))
        return;
    if (begins && !(is_ours && learn_peer(tunnel, message->reply))) {
        close_tunnel(&tunnel->layer.pipe);
        return;
    }
    const char *problem =
        is_ours ? handle_message(tunnel, &header, span_from(message->body, HEADER_BYTES))
                : "the peer is no longer on NATS";
    if (problem)
        break_tunnel(tunnel, problem);
    tunnel->has_received = true;
    tunnel->silent_ticks = 0;
    tunnel->is_probed = false;
    forget_canaries(tunnel);
    if (begins) {
        owner->begin(owner, &tunnel->layer.pipe);
    } else if (!problem && (header.flags & FLAG_LEAVING) && owner && owner->peer_leaves) {
        release(tunnel);
        owner->peer_leaves(owner);
    }
}

/* Watching the peer. */

static bool has_unconfirmed_state(const struct tunnel *tunnel)
{
    return tunnel->arrived < tunnel->sent || !credit_is_available(&tunnel->credit) ||
           tunnel->flags || !tunnel->has_received || window_wants_repayment(&tunnel->window);
}

/* While something is unconfirmed, probes back off, since the peer may be away from its loop. */
static bool wants_probe(struct tunnel *tunnel)
{
    struct tunnel_owner *owner = tunnel->owner;
    unsigned ticks = tunnel->unconfirmed_ticks =
        has_unconfirmed_state(tunnel) ? tunnel->unconfirmed_ticks + 1 : 0;
    if (ticks > 1 && ((ticks & (ticks - 1)) == 0 || ticks % LONGEST_PROBE_TICKS == 0))
        return true;
    return tunnel->silent_ticks % IDLE_TICKS == 0 ||
           (tunnel->silent_ticks > 1 && owner && owner->expects_input &&
            owner->expects_input(owner));
}

/* A canary goes to a subject below the peer's, which only a wildcard subscription can match. */
static void send_canary(struct tunnel *tunnel)
{
    struct broker *broker = tunnel->user.broker;
    char subject[MAX_SUBJECT_BYTES + sizeof ".canary"];
    if (list_is_linked(&tunnel->user.confirming) ||
        (!tunnel->canary.is_open && !tai_broker_open_inbox(broker, &tunnel->canary)))
        return;
    snprintf(subject, sizeof subject, "%s.canary", tunnel->peer);
    if (tai_broker_publish(broker, span_of(subject), &tunnel->canary, 0))
        tai_broker_confirm(&tunnel->user);
}

static void on_canary_answered(struct reply_inbox *inbox, const struct operation *message)
{
    if (message->status == STATUS_NO_RESPONDERS)
        forget_canaries(container_of(inbox, struct tunnel, canary));
}

/* The server has handled the canary. Its status 503 would have arrived before this. */
static void on_canary_confirmed(struct broker_user *user)
{
    struct tunnel *tunnel = container_of(user, struct tunnel, user);
    struct tunnel_owner *owner = tunnel->owner;
    unsigned most = owner && owner->resumes ? MOST_CANARIES : MOST_CANARIES_WITHOUT_RESUME;
    if (!tunnel->canary.is_open || tunnel->layer.is_broken || ++tunnel->lost_canaries < most)
        return;
    if (owner)
        owner->has_wildcard_subscriber = true;
    break_tunnel(tunnel,
                 "the instance is silent, and another NATS client subscribes to its subject");
}

static void tick(struct broker_user *user)
{
    struct tunnel *tunnel = container_of(user, struct tunnel, user);
    tunnel->silent_ticks++;
    if (!tunnel->peer) {
        if (tunnel->silent_ticks > HALF_OPEN_TICKS)
            close_tunnel(&tunnel->layer.pipe);
        return;
    }
    tai_window_tick(&tunnel->window);
    if (tunnel->layer.is_broken || !(wants_probe(tunnel) || tunnel->canary.is_open))
        return;
    send_message(tunnel, KIND_PROBE, 0);
    if (tunnel->is_probed && tunnel->instance)
        send_canary(tunnel);
    tunnel->is_probed = true;
}

static void on_opened(struct broker_user *user)
{
    struct tunnel *tunnel = container_of(user, struct tunnel, user);
    if (tunnel->peer && !tunnel->layer.is_broken)
        send_message(tunnel, KIND_PROBE, 0);
}

static void on_lost(struct broker_user *user)
{
    struct tunnel *tunnel = container_of(user, struct tunnel, user);
    struct error why;
    forget_canaries(tunnel);
    tai_error_set(&why, TA_ELOST, "lost %s", user->broker->connection.last_error.view.message);
    if (tunnel->owner && tunnel->owner->resumes)
        break_tunnel(tunnel, why.view.message);
}

/* Opening. */

static void ignore_events(void *owner, unsigned events)
{
    (void)owner;
    (void)events;
}

static struct tunnel *open_tunnel(struct broker *broker, struct tunnel_owner *owner)
{
    static const struct pipe_ops pipe_ops = {.read = read_bytes,
                                             .write = write_bytes,
                                             .want = tai_layer_want,
                                             .connected = tai_layer_connected,
                                             .shutdown = shut_down,
                                             .peer = describe_peer,
                                             .close = close_tunnel,
                                             .move = refuse_to_move};
    static const struct broker_user_ops broker_user_ops = {
        .opened = on_opened, .lost = on_lost, .confirmed = on_canary_confirmed, .tick = tick};
    struct tunnel *tunnel = tai_alloc_zeroed(sizeof *tunnel);
    if (!tunnel || !tai_layer_open(&tunnel->layer, broker->connection.loop->cx, NULL)) {
        ta_free(tunnel);
        return NULL;
    }
    tunnel->layer.pipe = (struct pipe){.ops = &pipe_ops, .ready = ignore_events};
    tunnel->inbox.receive = receive;
    tunnel->canary.receive = on_canary_answered;
    tunnel->retry.run = retry;
    tunnel->credit = credit_of(LEAST_WINDOW);
    tunnel->window = tai_window_new();
    tunnel->owner = owner;
    owner->count++;
    owner->half_open_count++;
    list_append(&owner->half_open, &tunnel->in_owner);
    tai_broker_join(broker, &tunnel->user, &broker_user_ops);
    if (tai_broker_open_inbox(broker, &tunnel->inbox))
        return tunnel;
    close_tunnel(&tunnel->layer.pipe);
    return NULL;
}

static struct tunnel *first_in(struct list *tunnels)
{
    return container_of(tunnels->next, struct tunnel, in_owner);
}

void tai_tunnel_accept(struct broker *broker, struct tunnel_owner *owner, struct span caller,
                       uint64_t instance)
{
    if (owner->half_open_count == MOST_HALF_OPEN)
        close_tunnel(&first_in(&owner->half_open)->layer.pipe);
    struct tunnel *tunnel = open_tunnel(broker, owner);
    if (tunnel)
        tai_tunnel_header_write(tai_broker_publish(broker, caller, &tunnel->inbox, HEADER_BYTES),
                                (struct tunnel_header){.kind = KIND_ACCEPT, .offset = instance});
}

struct pipe *tai_tunnel_connect(struct broker *broker, struct tunnel_owner *owner, struct span peer,
                                uint64_t instance)
{
    struct tunnel *tunnel = open_tunnel(broker, owner);
    if (!tunnel)
        return NULL;
    if (!learn_peer(tunnel, peer)) {
        close_tunnel(&tunnel->layer.pipe);
        return NULL;
    }
    tunnel->instance = instance;
    return &tunnel->layer.pipe;
}

static void close_half_open(struct tunnel_owner *owner)
{
    for (struct list *node; (node = list_take(&owner->half_open));)
        close_tunnel(&container_of(node, struct tunnel, in_owner)->layer.pipe);
}

void tai_tunnel_announce_leaving(struct tunnel_owner *owner)
{
    close_half_open(owner);
    list_each (node, &owner->tunnels)
        raise_flag(container_of(node, struct tunnel, in_owner), FLAG_LEAVING);
}

void tai_tunnel_release_all(struct tunnel_owner *owner)
{
    close_half_open(owner);
    while (!list_is_empty(&owner->tunnels))
        release(first_in(&owner->tunnels));
}
