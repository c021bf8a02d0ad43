/*
 * The simulated network. Connections deliver in order, like TCP, and can break.
 */
#include "base/buffer.h"
#include "sim/world.h"

#include <stdio.h>
#include <tellask/heap.h>

#define CAPACITY (64 * KIB)

/* A partitioned connection dies after this long, as with keepalive on a real socket. */
#define DEAD_NS ((uint64_t)30000000000)

enum { FIRST_PORT = 32768 };

/* The bytes of one write. An empty packet marks the end of output. */
struct packet {
    struct list link;
    uint64_t due;
    size_t read;
    size_t size;
    uint8_t bytes[];
};

struct sim_pipe {
    struct pipe pipe;
    struct list link; /* in its node; or, until it is accepted, in its acceptor */
    struct node *node;
    struct sim_pipe *other; /* the other end; NULL once that has closed */
    unsigned peer;          /* the peer's machine */
    uint16_t peer_port;
    uint64_t open_at;
    uint64_t broken_at; /* when this end learns that writing has failed */
    bool is_reset;      /* input ends then too */
    bool is_refused;
    bool told_broken;
    bool has_ended;
    unsigned wanted;
    struct list packets; /* waiting to be read */
    size_t held;
    uint64_t last_due;
};

struct sim_acceptor {
    struct acceptor acceptor;
    struct list link;
    struct node *node;
    uint64_t place; /* its port, or a digest of its path */
    struct list ends;
    bool is_wanted;
};

/* Name resolution. An address is a hash of the machine's name, or zeros for loopback. */

int tai_sim_resolve(const char *name, bool may_block, struct addresses *addresses,
                    struct error *error)
{
    (void)may_block;
    (void)error;
    static const char *const own[] = {"", "localhost", "127.0.0.1", "0.0.0.0", "::1", "::"};
    *addresses = (struct addresses){1, {{.family = ADDRESS_IPV4}}};
    for (size_t i = 0; i < count_of(own); i++)
        if (strcmp(name, own[i]) == 0)
            return TA_OK;
    store_le64(addresses->items[0].ip, tai_sim_digest(0, name, strlen(name)));
    return TA_OK;
}

static unsigned machine_at(const struct node *node, const struct address *address)
{
    const ta_sim *sim = node->sim;
    unsigned index = 0;
    if (load_le64(address->ip) == 0)
        return node->machine;
    while (index < sim->machine_count &&
           tai_sim_digest(0, sim->machines[index].name, strlen(sim->machines[index].name)) !=
               load_le64(address->ip))
        index++;
    return index;
}

static uint64_t place_of(const struct address *address)
{
    return address->family == ADDRESS_UNIX ? tai_sim_digest(0, address->path, strlen(address->path))
                                           : address->port;
}

static struct sim_acceptor *acceptor_at(ta_sim *sim, unsigned machine, uint64_t place)
{
    list_each (link, &sim->nodes) {
        struct node *node = container_of(link, struct node, link);
        list_each (each, &node->acceptors)
            if (node->machine == machine &&
                container_of(each, struct sim_acceptor, link)->place == place)
                return container_of(each, struct sim_acceptor, link);
    }
    return NULL;
}

static uint16_t new_port(struct node *node)
{
    struct sim_machine *machine = &node->sim->machines[node->machine];
    return FIRST_PORT + machine->last_port++ % FIRST_PORT;
}

/* The times of a pipe's next events. */

static struct sim_pipe *end_of(struct pipe *pipe)
{
    return container_of(pipe, struct sim_pipe, pipe);
}

static uint64_t cut_since(const struct sim_pipe *end)
{
    return end->node->sim->machines[end->node->machine].cut_since[end->peer];
}

static void free_packets(struct sim_pipe *end)
{
    for (struct list *link; (link = list_take(&end->packets));)
        ta_free(container_of(link, struct packet, link));
}

static uint64_t arrival_at(struct sim_pipe *end)
{
    ta_sim *sim = end->node->sim;
    bool is_near = end->peer == end->node->machine;
    return end->last_due =
               u64_max(end->last_due,
                       is_near ? sim->now : tai_sim_arrival_time(sim, sim->options.delay_us));
}

/* Packets in flight may still arrive until this end learns of the reset. */
static void reset(struct sim_pipe *end, uint64_t when)
{
    end->is_reset = true;
    end->broken_at = u64_min(end->broken_at, when);
}

static void break_connection(struct sim_pipe *end)
{
    ta_sim *sim = end->node->sim;
    struct sim_pipe *ends[] = {end, end->other};
    for (size_t i = 0; i < count_of(ends) && ends[i]; i++)
        reset(ends[i], tai_sim_arrival_time(sim, sim->options.delay_us));
    if (end->other)
        end->other->other = NULL;
    end->other = NULL;
}

/* Nothing crosses a partition. */
static uint64_t unless_cut(const struct sim_pipe *end, uint64_t due)
{
    return due > cut_since(end) ? NEVER : due;
}

static uint64_t broken_due(const struct sim_pipe *end)
{
    uint64_t since = cut_since(end);
    return u64_min(unless_cut(end, end->broken_at),
                   since == NEVER ? NEVER : u64_max(since, end->open_at) + DEAD_NS);
}

static uint64_t packet_due(const struct sim_pipe *end)
{
    return list_is_empty(&end->packets)
               ? NEVER
               : unless_cut(end, container_of(end->packets.next, struct packet, link)->due);
}

static bool is_dead(struct sim_pipe *end)
{
    uint64_t now = end->node->sim->now;
    if (now >= broken_due(end) && now < unless_cut(end, end->broken_at)) {
        break_connection(end);
        reset(end, 0);
    }
    return end->is_reset && now >= broken_due(end);
}

static uint64_t read_due(const struct sim_pipe *end)
{
    if (end->has_ended)
        return 0;
    bool may_fail = end->is_reset || end->broken_at > cut_since(end);
    return u64_min(packet_due(end), may_fail ? broken_due(end) : NEVER);
}

static uint64_t write_due(const struct sim_pipe *end)
{
    return end->is_refused || (end->other && end->other->held >= CAPACITY)
               ? NEVER
               : unless_cut(end, end->open_at);
}

static uint64_t end_due(const struct sim_pipe *end)
{
    uint64_t due = end->told_broken ? NEVER : broken_due(end);
    if (end->wanted & PIPE_READ)
        due = u64_min(due, read_due(end));
    return end->wanted & PIPE_WRITE && !end->told_broken ? u64_min(due, write_due(end)) : due;
}

/* The pipe's operations. */

static ptrdiff_t read_end(struct pipe *pipe, void *bytes, size_t size, struct error *error)
{
    struct sim_pipe *end = end_of(pipe);
    ta_sim *sim = end->node->sim;
    if (is_dead(end) && !end->has_ended) {
        tai_error_set(error, TA_ELOST, "the connection was reset");
        return PIPE_FAILED;
    }
    if (sim->options.splits_reads && tai_sim_random_up_to(sim, 1))
        size = size_up_to(
            1 + tai_sim_random_up_to(sim, (uint64_t)1 << tai_sim_random_up_to(sim, 12)), size);
    size_t done = 0;
    while (done < size && packet_due(end) <= sim->now) {
        struct packet *packet = container_of(end->packets.next, struct packet, link);
        size_t part = size_min(size - done, packet->size - packet->read);
        memcpy((char *)bytes + done, packet->bytes + packet->read, part);
        done += part;
        packet->read += part;
        end->has_ended = packet->size == 0;
        if (packet->read == packet->size)
            ta_free(container_of(list_take(&end->packets), struct packet, link));
    }
    end->held -= done;
    tai_sim_record(sim, tai_sim_digest(end->node->id, bytes, done));
    return done > 0 || end->has_ended ? (ptrdiff_t)done : PIPE_AGAIN;
}

/* If memory runs out, the connection breaks. */
static struct packet *send_packet(struct sim_pipe *end, size_t size)
{
    struct packet *packet = end->other ? ta_alloc(sizeof *packet + size) : NULL;
    if (!packet && end->other)
        break_connection(end);
    if (!packet)
        return NULL;
    *packet = (struct packet){.due = arrival_at(end->other), .size = size};
    list_append(&end->other->packets, &packet->link);
    end->other->held += size;
    return packet;
}

static ptrdiff_t write_end(struct pipe *pipe, const struct span *spans, size_t count,
                           struct error *error)
{
    struct sim_pipe *end = end_of(pipe);
    ta_sim *sim = end->node->sim;
    if (node_is_killed(end->node) || is_dead(end) || sim->now >= broken_due(end)) {
        tai_error_set(error, TA_ELOST, "the peer has gone");
        return PIPE_FAILED;
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += spans[i].size;
    size = size_min(size, end->other ? CAPACITY - end->other->held : CAPACITY);
    if (size == 0)
        return PIPE_AGAIN;
    if (sim->options.drop_one_in && end->peer != end->node->machine &&
        tai_sim_random_up_to(sim, sim->options.drop_one_in - 1) == 0)
        break_connection(end);
    struct packet *packet = send_packet(end, size);
    for (size_t i = 0, done = 0; packet && done < size; done += spans[i++].size)
        memcpy(packet->bytes + done, spans[i].bytes, size_min(spans[i].size, size - done));
    return (ptrdiff_t)size;
}

static int want(struct pipe *pipe, unsigned events, struct error *error)
{
    (void)error;
    end_of(pipe)->wanted = events;
    return TA_OK;
}

static int connected(struct pipe *pipe, struct error *error)
{
    return end_of(pipe)->is_refused ? tai_error_set(error, TA_ESYSTEM, "Connection refused")
                                    : TA_OK;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    send_packet(end_of(pipe), 0);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    const struct sim_pipe *end = end_of(pipe);
    *peer = (struct pipe_peer){.address = "", .uid = -1, .pid = -1};
    snprintf(peer->address, sizeof peer->address, "%.48s:%u",
             end->node->sim->machines[end->peer].name, end->peer_port);
    peer->ip[0] = (uint8_t)end->peer;
    peer->is_remote = end->peer != end->node->machine;
}

static void close_end(struct pipe *pipe)
{
    struct sim_pipe *end = end_of(pipe);
    shut_down(pipe, NULL);
    if (end->other) {
        end->other->broken_at = end->other->last_due;
        end->other->other = NULL;
    }
    free_packets(end);
    list_remove(&end->link);
    ta_free(end);
}

static bool move(struct pipe *pipe, struct host *host)
{
    struct sim_pipe *end = end_of(pipe);
    end->wanted = 0;
    list_remove(&end->link);
    if (host) {
        end->node = node_of(host);
        list_append(&end->node->ends, &end->link);
    }
    return true;
}

static struct sim_pipe *open_end(struct node *node, struct list *list, unsigned peer,
                                 uint16_t peer_port)
{
    static const struct pipe_ops ops = {.read = read_end,
                                        .write = write_end,
                                        .want = want,
                                        .connected = connected,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_end,
                                        .move = move};
    struct sim_pipe *end = ta_alloc(sizeof *end);
    if (!end)
        return NULL;
    *end = (struct sim_pipe){
        .pipe.ops = &ops, .node = node, .peer = peer, .peer_port = peer_port, .broken_at = NEVER};
    list_init(&end->packets);
    list_append(list, &end->link);
    return end;
}

int tai_sim_connect(struct host *host, const struct address *address, struct pipe **pipe,
                    struct error *error)
{
    struct node *node = node_of(host);
    ta_sim *sim = node->sim;
    unsigned machine = machine_at(node, address);
    if (machine == sim->machine_count)
        return tai_error_set(error, TA_ESYSTEM, "the simulation has no such host");
    struct sim_acceptor *acceptor =
        node_is_killed(node) ? NULL : acceptor_at(sim, machine, place_of(address));
    struct sim_pipe *ours = open_end(node, &node->ends, machine, address->port);
    struct sim_pipe *theirs =
        ours && acceptor ? open_end(acceptor->node, &acceptor->ends, node->machine, new_port(node))
                         : NULL;
    if (!ours)
        return tai_error_no_memory(error);
    uint64_t one_way = arrival_at(ours) - sim->now;
    ours->open_at = sim->now + 2 * one_way;
    ours->is_refused = !theirs;
    ours->other = theirs;
    if (theirs) {
        theirs->other = ours;
        theirs->open_at = theirs->last_due = sim->now + one_way;
    } else {
        reset(ours, ours->open_at);
    }
    *pipe = &ours->pipe;
    return TA_OK;
}

/* The acceptor's operations. */

static struct sim_acceptor *acceptor_of(struct acceptor *acceptor)
{
    return container_of(acceptor, struct sim_acceptor, acceptor);
}

static struct sim_pipe *first_to_come(const struct sim_acceptor *self, uint64_t *due)
{
    struct sim_pipe *first = NULL;
    *due = NEVER;
    list_each (link, &self->ends) {
        struct sim_pipe *end = container_of(link, struct sim_pipe, link);
        first = unless_cut(end, end->open_at) < *due ? end : first;
        *due = u64_min(*due, unless_cut(end, end->open_at));
    }
    return first;
}

static int accept_peer(struct acceptor *acceptor, struct pipe **pipe, struct error *error)
{
    (void)error;
    struct sim_acceptor *self = acceptor_of(acceptor);
    uint64_t due;
    struct sim_pipe *end = first_to_come(self, &due);
    *pipe = end && due <= self->node->sim->now ? &end->pipe : NULL;
    if (*pipe)
        move(*pipe, &self->node->host);
    return TA_OK;
}

static int want_peers(struct acceptor *acceptor, bool wanted, struct error *error)
{
    (void)error;
    acceptor_of(acceptor)->is_wanted = wanted;
    return TA_OK;
}

static void close_acceptor(struct acceptor *acceptor)
{
    struct sim_acceptor *self = acceptor_of(acceptor);
    for (struct list *link; (link = list_take(&self->ends));)
        close_end(&container_of(link, struct sim_pipe, link)->pipe);
    list_remove(&self->link);
    ta_free(self);
}

int tai_sim_listen(struct host *host, const struct address *address, struct acceptor **acceptor,
                   struct error *error)
{
    static const struct acceptor_ops ops = {accept_peer, want_peers, close_acceptor};
    struct node *node = node_of(host);
    uint64_t place = place_of(address) ? place_of(address) : new_port(node);
    if (machine_at(node, address) != node->machine)
        return tai_error_set(error, TA_EINVAL, "this machine has no such address");
    if (acceptor_at(node->sim, node->machine, place))
        return tai_error_set(error, TA_ESYSTEM, "Address already in use");
    struct sim_acceptor *self = ta_alloc(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    *self = (struct sim_acceptor){
        .acceptor = {.ops = &ops, .port = (uint16_t)place}, .node = node, .place = place};
    list_init(&self->ends);
    list_append(&node->acceptors, &self->link);
    *acceptor = &self->acceptor;
    return TA_OK;
}

/* Events. A pipe has none while it is moving to another loop. */

static uint64_t acceptor_due(const struct sim_acceptor *self)
{
    uint64_t due = NEVER;
    if (self->is_wanted)
        first_to_come(self, &due);
    return due;
}

uint64_t tai_sim_network_due(struct node *node)
{
    uint64_t due = NEVER;
    list_each (link, &node->ends)
        if (container_of(link, struct sim_pipe, link)->pipe.ready)
            due = u64_min(due, end_due(container_of(link, struct sim_pipe, link)));
    list_each (link, &node->acceptors)
        due = u64_min(due, acceptor_due(container_of(link, struct sim_acceptor, link)));
    return due;
}

static void fire_end(struct sim_pipe *end, uint64_t now)
{
    bool breaks = !end->told_broken && now >= broken_due(end);
    is_dead(end);
    unsigned events =
        (read_due(end) <= now ? PIPE_READ : 0U) | (write_due(end) <= now ? PIPE_WRITE : 0U);
    end->told_broken |= breaks;
    end->pipe.ready(end->pipe.owner, (events & end->wanted) | (breaks ? PIPE_BROKEN : 0U));
}

/* A callback may close any pipe or acceptor, which unlinks it from its list. */
void tai_sim_network_fire(struct node *node)
{
    struct list due;
    list_move(&due, &node->ends);
    for (struct list *link; (link = list_take(&due));) {
        struct sim_pipe *end = container_of(link, struct sim_pipe, link);
        list_append(&node->ends, link);
        if (end->pipe.ready && end_due(end) <= node->sim->now)
            fire_end(end, node->sim->now);
    }
    list_each (link, &node->acceptors) {
        struct sim_acceptor *self = container_of(link, struct sim_acceptor, link);
        if (acceptor_due(self) <= node->sim->now) {
            self->acceptor.ready(self->acceptor.owner);
            return;
        }
    }
}
