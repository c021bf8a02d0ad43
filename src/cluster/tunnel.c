#include "cluster/tunnel.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { MOST_HALF_OPEN = 4096, HALF_OPEN_TICKS = 20, IDLE_TICKS = 40, LONGEST_DOUBT_TICKS = 32 };

/* So many canaries in a row break a tunnel. One whose channel cannot resume waits longer. */
enum { MOST_CANARIES = 4, MOST_CANARIES_WITHOUT_RESUME = 14 };

struct tunnel {
    struct layer layer;
    struct patron patron;
    struct pigeonhole hole;
    struct keeper *keeper; /* or NULL */
    struct list in_keeper;
    struct task retry;
    char *peer; /* its subject; NULL while it is half open */
    size_t peer_size;
    uint64_t instance; /* at the far end; or 0 */

    uint64_t sent;
    uint64_t arrived; /* of that */
    struct credit credit;
    uint8_t flags;

    uint64_t received;
    struct window window;
    bool has_ended;
    bool has_heard;
    bool is_reset; /* the peer need not be told */

    unsigned silent_ticks;
    unsigned doubtful_ticks;
    bool is_probed;           /* since the peer was last heard */
    struct pigeonhole canary; /* open while one has had no 503 */
    unsigned lost_canaries;
};

static struct tunnel *tunnel_of(struct pipe *pipe)
{
    return container_of(pipe, struct tunnel, layer.pipe);
}

/* Messages. */

bool tai_header_read(const struct operation *message, struct header *header)
{
    const uint8_t *in = message->body.bytes;
    if (message->body.size < HEADER_BYTES || !in)
        return false;
    *header =
        (struct header){in[0], in[1], load_be64(in + 2), load_be64(in + 10), load_be64(in + 18)};
    return true;
}

uint8_t *tai_header_write(uint8_t *out, struct header header)
{
    if (!out)
        return NULL;
    out[0] = header.kind;
    out[1] = header.flags;
    store_be64(out + 2, header.offset);
    store_be64(out + 10, header.received);
    store_be64(out + 18, header.limit);
    return out + HEADER_BYTES;
}

/* Gives room for so many bytes of the stream; or NULL. */
static uint8_t *say(struct tunnel *tunnel, uint8_t kind, size_t size)
{
    uint8_t *out =
        tai_broker_publish(tunnel->patron.broker, (struct span){tunnel->peer, tunnel->peer_size},
                           kind == KIND_RESET ? NULL : &tunnel->hole, HEADER_BYTES + size);
    uint64_t left = (uint64_t)tunnel->credit.balance - size;
    unsigned flags = tunnel->flags | (size > 0 && left == 0 ? FLAG_STARVED : 0U) |
                     (left <= LEAST_WINDOW ? FLAG_LOW : 0U);
    uint64_t limit = tai_window_grant(&tunnel->window, &tunnel->patron.broker->budget);
    return tai_header_write(
        out, (struct header){kind, (uint8_t)flags, tunnel->sent, tunnel->received, limit});
}

void tai_tunnel_turn_away(struct broker *broker, const struct operation *message)
{
    struct header header;
    if (message->reply.size > 0 && tai_header_read(message, &header) && header.kind != KIND_RESET)
        tai_header_write(tai_broker_publish(broker, message->reply, NULL, HEADER_BYTES),
                         (struct header){.kind = KIND_RESET});
}

/* Room to write. */

static void review_room(struct tunnel *tunnel)
{
    struct broker *broker = tunnel->patron.broker;
    bool has_room = connection_has_room(&broker->connection);
    if (!has_room)
        task_queue(&broker->waiting, &tunnel->retry);
    tunnel->layer.is_busy = !has_room || !credit_is_available(&tunnel->credit);
    tai_layer_update(&tunnel->layer);
}

static void retry(ta_ctx *cx, struct task *task)
{
    (void)cx;
    review_room(container_of(task, struct tunnel, retry));
}

/* As a pipe. */

static ptrdiff_t read_bytes(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct tunnel *tunnel = tunnel_of(pipe);
    size_t size = tai_pipe_buffer_take(&tunnel->layer.unread, bytes, room);
    if (size == 0)
        return tunnel->has_ended ? 0 : tai_layer_stalled(&tunnel->layer, false, error);
    tunnel->patron.broker->held_bytes -= size;
    if (tai_window_consume(&tunnel->window, &tunnel->patron.broker->budget, size) &&
        !tunnel->layer.is_broken)
        say(tunnel, KIND_DATA, 0);
    return (ptrdiff_t)size;
}

static ptrdiff_t write_bytes(struct pipe *pipe, const struct span *spans, size_t count,
                             struct error *error)
{
    struct tunnel *tunnel = tunnel_of(pipe);
    struct nats_connection *connection = &tunnel->patron.broker->connection;
    if (tunnel->layer.is_broken)
        return tai_layer_failure(&tunnel->layer, error);
    size_t total = tai_spans_size(spans, count, (size_t)tunnel->credit.balance);
    size_t done = 0;
    while (done < total && connection_has_room(connection)) {
        size_t size =
            size_min(total - done, size_min(connection->max_payload - HEADER_BYTES, PIECE_BYTES));
        uint8_t *out = say(tunnel, KIND_DATA, size);
        if (!out)
            break;
        done += tai_spans_gather(spans, count, done, out, size);
        tunnel->sent += size;
        credit_spend(&tunnel->credit, size);
        tunnel->doubtful_ticks = 0;
        tai_nats_connection_hurry(connection);
    }
    review_room(tunnel);
    return done > 0 ? (ptrdiff_t)done : PIPE_AGAIN;
}

static void raise_flag(struct tunnel *tunnel, uint8_t flag)
{
    tunnel->flags |= flag;
    tunnel->doubtful_ticks = 0;
    if (!tunnel->layer.is_broken)
        say(tunnel, KIND_DATA, 0);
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
    if (!tunnel->keeper)
        return;
    tunnel->keeper->count--;
    tunnel->keeper->half_open -= !tunnel->peer;
    tunnel->keeper = NULL;
    list_remove(&tunnel->in_keeper);
}

static void close_tunnel(struct pipe *pipe)
{
    struct tunnel *tunnel = tunnel_of(pipe);
    struct broker *broker = tunnel->patron.broker;
    if (tunnel->peer && !tunnel->is_reset)
        say(tunnel, KIND_RESET, 0);
    broker->held_bytes -= pipe_buffer_size(&tunnel->layer.unread);
    tai_window_close(&tunnel->window, &broker->budget);
    release(tunnel);
    list_remove(&tunnel->retry.link);
    tai_broker_close_hole(broker, &tunnel->hole);
    tai_broker_close_hole(broker, &tunnel->canary);
    tai_broker_leave(&tunnel->patron);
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

/* What arrives. */

static void break_down(struct tunnel *tunnel, const char *why)
{
    tunnel->layer.has_input = true;
    tai_layer_break(&tunnel->layer, &(ta_error){TA_ELOST, "", why});
}

/* These give what breaks the tunnel, or NULL. */

static const char *take_bytes(struct tunnel *tunnel, struct span bytes)
{
    struct broker *broker = tunnel->patron.broker;
    struct pipe_buffer *unread = &tunnel->layer.unread;
    if (bytes.size > tunnel->window.highest - tunnel->received || tunnel->has_ended)
        return "the peer sent without credit";
    if (pipe_buffer_size(unread) > 0 &&
        broker->held_bytes > patron_cx(&tunnel->patron)->options.limits.max_buffer_bytes / 2)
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

static const char *take_in(struct tunnel *tunnel, const struct header *header, struct span bytes)
{
    if (header->kind == KIND_RESET) {
        tunnel->is_reset = true;
        tunnel->has_ended |= header->limit > 0 && header->offset == tunnel->received;
        return "the peer has closed the link";
    }
    if (header->offset != tunnel->received)
        return "NATS has lost a message";
    const char *trouble = bytes.size > 0 ? take_bytes(tunnel, bytes) : NULL;
    if (trouble)
        return trouble;
    tunnel->credit = credit_until(tunnel->sent, header->limit);
    tunnel->arrived = header->received;
    tunnel->has_ended |= (header->flags & FLAG_ENDED) != 0;
    tunnel->layer.has_input = tunnel->has_ended;
    if (header->flags & FLAG_STARVED)
        tai_window_widen(&tunnel->window);
    if (header->flags & FLAG_LOW)
        tai_window_hear_low(&tunnel->window, &tunnel->patron.broker->budget, tunnel->received);
    if (header->kind == KIND_PROBE)
        say(tunnel, KIND_DATA, 0);
    review_room(tunnel);
    return NULL;
}

static bool learn_peer(struct tunnel *tunnel, struct span subject)
{
    tunnel->peer_size = subject.size;
    tunnel->peer = subject.size > 0 ? tai_text_copy(subject.bytes, subject.size) : NULL;
    if (!tunnel->peer)
        return false;
    tunnel->keeper->half_open--;
    list_remove(&tunnel->in_keeper);
    list_append(&tunnel->keeper->tunnels, &tunnel->in_keeper);
    return true;
}

static void forget_canaries(struct tunnel *tunnel)
{
    tai_broker_close_hole(tunnel->patron.broker, &tunnel->canary);
    tunnel->lost_canaries = 0;
}

static void receive(struct pigeonhole *hole, const struct operation *message)
{
    struct tunnel *tunnel = container_of(hole, struct tunnel, hole);
    struct keeper *keeper = tunnel->keeper;
    struct header header;
    bool is_ours =
        tai_header_read(message, &header) &&
        (header.kind == KIND_DATA || header.kind == KIND_PROBE || header.kind == KIND_RESET);
    bool begins = !tunnel->peer;
    if (tunnel->layer.is_broken || (!is_ours && message->status != STATUS_NO_RESPONDERS))
        return;
    if (begins && !(is_ours && learn_peer(tunnel, message->reply))) {
        close_tunnel(&tunnel->layer.pipe);
        return;
    }
    const char *trouble = is_ours ? take_in(tunnel, &header, span_from(message->body, HEADER_BYTES))
                                  : "the peer is no longer on NATS";
    if (trouble)
        break_down(tunnel, trouble);
    tunnel->has_heard = true;
    tunnel->silent_ticks = 0;
    tunnel->is_probed = false;
    forget_canaries(tunnel);
    if (begins) {
        keeper->begin(keeper, &tunnel->layer.pipe);
    } else if (!trouble && (header.flags & FLAG_LEAVING) && keeper && keeper->peer_leaves) {
        release(tunnel);
        keeper->peer_leaves(keeper);
    }
}

/* Watching the peer. */

static bool is_in_doubt(const struct tunnel *tunnel)
{
    return tunnel->arrived < tunnel->sent || !credit_is_available(&tunnel->credit) ||
           tunnel->flags || !tunnel->has_heard || window_is_owed(&tunnel->window);
}

/* A peer that is away from its loop is asked ever more seldom. */
static bool wants_probe(struct tunnel *tunnel)
{
    struct keeper *keeper = tunnel->keeper;
    unsigned doubt = tunnel->doubtful_ticks = is_in_doubt(tunnel) ? tunnel->doubtful_ticks + 1 : 0;
    if (doubt > 1 && ((doubt & (doubt - 1)) == 0 || doubt % LONGEST_DOUBT_TICKS == 0))
        return true;
    return tunnel->silent_ticks % IDLE_TICKS == 0 ||
           (tunnel->silent_ticks > 1 && keeper && keeper->awaits && keeper->awaits(keeper));
}

/* A canary goes to a subject below the peer's, which only a wildcard can match. */
static void send_canary(struct tunnel *tunnel)
{
    struct broker *broker = tunnel->patron.broker;
    char subject[MAX_SUBJECT_BYTES + sizeof ".canary"];
    if (list_is_linked(&tunnel->patron.confirming) ||
        (!tunnel->canary.is_open && !tai_broker_open_hole(broker, &tunnel->canary)))
        return;
    snprintf(subject, sizeof subject, "%s.canary", tunnel->peer);
    if (tai_broker_publish(broker, span_of(subject), &tunnel->canary, 0))
        tai_broker_confirm(&tunnel->patron);
}

static void on_canary_answered(struct pigeonhole *hole, const struct operation *message)
{
    if (message->status == STATUS_NO_RESPONDERS)
        forget_canaries(container_of(hole, struct tunnel, canary));
}

/* A 503 would have come before this. */
static void on_canary_confirmed(struct patron *patron)
{
    struct tunnel *tunnel = container_of(patron, struct tunnel, patron);
    struct keeper *keeper = tunnel->keeper;
    unsigned most = keeper && keeper->resumes ? MOST_CANARIES : MOST_CANARIES_WITHOUT_RESUME;
    if (!tunnel->canary.is_open || tunnel->layer.is_broken || ++tunnel->lost_canaries < most)
        return;
    if (keeper)
        keeper->is_overheard = true;
    break_down(tunnel, "the instance is silent, and another NATS client subscribes to its subject");
}

static void tick(struct patron *patron)
{
    struct tunnel *tunnel = container_of(patron, struct tunnel, patron);
    tunnel->silent_ticks++;
    if (!tunnel->peer) {
        if (tunnel->silent_ticks > HALF_OPEN_TICKS)
            close_tunnel(&tunnel->layer.pipe);
        return;
    }
    tai_window_tick(&tunnel->window);
    if (tunnel->layer.is_broken || !(wants_probe(tunnel) || tunnel->canary.is_open))
        return;
    say(tunnel, KIND_PROBE, 0);
    if (tunnel->is_probed && tunnel->instance)
        send_canary(tunnel);
    tunnel->is_probed = true;
}

static void on_opened(struct patron *patron)
{
    struct tunnel *tunnel = container_of(patron, struct tunnel, patron);
    if (tunnel->peer && !tunnel->layer.is_broken)
        say(tunnel, KIND_PROBE, 0);
}

static void on_lost(struct patron *patron)
{
    struct tunnel *tunnel = container_of(patron, struct tunnel, patron);
    struct error why;
    forget_canaries(tunnel);
    tai_error_set(&why, TA_ELOST, "lost %s", patron->broker->connection.trouble.view.message);
    if (tunnel->keeper && tunnel->keeper->resumes)
        break_down(tunnel, why.view.message);
}

/* Opening. */

static void ignore_events(void *owner, unsigned events)
{
    (void)owner;
    (void)events;
}

static struct tunnel *open_tunnel(struct broker *broker, struct keeper *keeper)
{
    static const struct pipe_ops pipe_ops = {.read = read_bytes,
                                             .write = write_bytes,
                                             .want = tai_layer_want,
                                             .connected = tai_layer_connected,
                                             .shutdown = shut_down,
                                             .peer = describe_peer,
                                             .close = close_tunnel,
                                             .move = refuse_to_move};
    static const struct patron_ops patron_ops = {
        .opened = on_opened, .lost = on_lost, .confirmed = on_canary_confirmed, .tick = tick};
    struct tunnel *tunnel = tai_alloc_zeroed(sizeof *tunnel);
    if (!tunnel || !tai_layer_open(&tunnel->layer, broker->connection.cx, NULL)) {
        ta_free(tunnel);
        return NULL;
    }
    tunnel->layer.pipe = (struct pipe){.ops = &pipe_ops, .ready = ignore_events};
    tunnel->hole.receive = receive;
    tunnel->canary.receive = on_canary_answered;
    tunnel->retry.run = retry;
    tunnel->credit = credit_of(LEAST_WINDOW);
    tunnel->window = tai_window_new();
    tunnel->keeper = keeper;
    keeper->count++;
    keeper->half_open++;
    list_append(&keeper->unbegun, &tunnel->in_keeper);
    tai_broker_join(broker, &tunnel->patron, &patron_ops);
    if (tai_broker_open_hole(broker, &tunnel->hole))
        return tunnel;
    close_tunnel(&tunnel->layer.pipe);
    return NULL;
}

static struct tunnel *first_in(struct list *tunnels)
{
    return container_of(tunnels->next, struct tunnel, in_keeper);
}

void tai_tunnel_accept(struct broker *broker, struct keeper *keeper, struct span caller,
                       uint64_t instance)
{
    if (keeper->half_open == MOST_HALF_OPEN)
        close_tunnel(&first_in(&keeper->unbegun)->layer.pipe);
    struct tunnel *tunnel = open_tunnel(broker, keeper);
    if (tunnel)
        tai_header_write(tai_broker_publish(broker, caller, &tunnel->hole, HEADER_BYTES),
                         (struct header){.kind = KIND_ACCEPT, .offset = instance});
}

struct pipe *tai_tunnel_enter(struct broker *broker, struct keeper *keeper, struct span peer,
                              uint64_t instance)
{
    struct tunnel *tunnel = open_tunnel(broker, keeper);
    if (!tunnel)
        return NULL;
    if (!learn_peer(tunnel, peer)) {
        close_tunnel(&tunnel->layer.pipe);
        return NULL;
    }
    tunnel->instance = instance;
    return &tunnel->layer.pipe;
}

static void close_unbegun(struct keeper *keeper)
{
    for (struct list *node; (node = list_take(&keeper->unbegun));)
        close_tunnel(&container_of(node, struct tunnel, in_keeper)->layer.pipe);
}

void tai_tunnel_take_leave(struct keeper *keeper)
{
    close_unbegun(keeper);
    list_each (node, &keeper->tunnels)
        raise_flag(container_of(node, struct tunnel, in_keeper), FLAG_LEAVING);
}

void tai_tunnel_release_all(struct keeper *keeper)
{
    close_unbegun(keeper);
    while (!list_is_empty(&keeper->tunnels))
        release(first_in(&keeper->tunnels));
}
