#include "server/shedding.h"

#include "actor/stream/sink.h"
#include "base/features.h"
#include "rpc/endpoint.h"
#include "server/http_server.h"
#include "server/state.h"
#include "transport/closing_pipe.h"
#include "transport/state.h"

#define LARGE_HOLDER_BYTES (256 * KIB)
#define IDLE_STEP (250 * MILLISECOND)

enum {
    SIZE_CLASSES = 64,   /* powers of two */
    SLACK_FRACTION = 16, /* of the limit */
    MAX_DISCOUNT = 256,
};

struct holder_list {
    struct list *head;
    struct holder_kind ops;
};

uint64_t tai_shedding_idle_score(uint64_t then, uint64_t now)
{
    return IDLE_STEP + now - u64_min(then, now);
}

/* The endpoints of a flood are new. So the longer one has been active, the lower its score. */
static uint64_t idle_score_of(const struct endpoint *endpoint, uint64_t now)
{
    const struct endpoint_input *in = &endpoint->in;
    if (endpoint_has_failed(endpoint))
        return HOLDER_IS_CLOSING;
    if (endpoint->options.dials || !endpoint->options.crosses_network)
        return 0;
    uint64_t since_probe = endpoint->cx->options.heartbeat_ms * MILLISECOND * in->silent_beats;
    uint64_t heard_at = in->heard_at > 0 ? in->heard_at : now - u64_min(since_probe, now);
    uint64_t discount = 1 + (heard_at - u64_min(endpoint->opened_at, heard_at)) / IDLE_STEP;
    return tai_shedding_idle_score(heard_at, now) /
           (endpoint->is_suspended ? 1 : u64_min(discount, MAX_DISCOUNT));
}

static size_t shared_size_of(const struct endpoint *endpoint)
{
    size_t size = tai_queue_shared_size(&endpoint->out.queue);
    if (endpoint->cx->memory.shared_bytes == 0)
        return size;
    list_each (node, &endpoint->calls.pending.promises) {
        const struct promise *promise = container_of(node, struct promise, pending);
        size += promise->flags & PROMISE_SINK ? promise->sink->shared : 0;
    }
    return size;
}

static struct holder describe_endpoint(struct list *node, uint64_t now)
{
    const struct endpoint *endpoint = container_of(node, struct endpoint, in_loop);
    return (struct holder){node, endpoint->account.bytes, idle_score_of(endpoint, now),
                           endpoint->peer.address, shared_size_of(endpoint)};
}

static void close_endpoint(struct list *node, const ta_error *why)
{
    tai_endpoint_destroy(container_of(node, struct endpoint, in_loop), why);
}

static struct holder describe_closing_pipe(struct list *node, uint64_t now)
{
    (void)now;
    return (struct holder){node, container_of(node, struct closing_pipe, in_loop)->account.bytes,
                           HOLDER_IS_CLOSING, "a closing connection", 0};
}

static void close_closing_pipe(struct list *node, const ta_error *why)
{
    (void)why;
    tai_closing_pipe_free(container_of(node, struct closing_pipe, in_loop));
}

enum { HOLDER_LISTS = 3 };

struct usage {
    ta_ctx *cx;
    uint64_t now;
    struct holder_list lists[HOLDER_LISTS];
    double shared_scale; /* the memory that a byte of `shared` stands for */
    struct holder largest;
    const struct holder_list *list_of_largest;
    size_t bytes[SIZE_CLASSES];
    uint64_t max_idle_score[SIZE_CLASSES];
};

static unsigned size_class_of(const struct holder *holder)
{
    return SIZE_CLASSES - 1 - (unsigned)__builtin_clzll(holder->bytes | 1);
}

static struct holder describe(const struct usage *usage, const struct holder_list *list,
                              struct list *node)
{
    struct holder holder = list->ops.describe(node, usage->now);
    holder.bytes += (size_t)((double)holder.shared * usage->shared_scale);
    return holder;
}

static double scale_of_shared(const ta_ctx *cx)
{
    double total = 0;
    list_each (node, &rpc_loop(cx)->endpoints)
        total += (double)shared_size_of(container_of(node, struct endpoint, in_loop));
    return total > (double)cx->memory.shared_bytes ? (double)cx->memory.shared_bytes / total : 1;
}

static void measure_usage(ta_ctx *cx, struct usage *usage)
{
    *usage = (struct usage){
        .cx = cx,
        .now = cx->host->tick(cx->host),
        .shared_scale = cx->memory.shared_bytes > 0 ? scale_of_shared(cx) : 0,
        .lists = {{&transport_loop(cx)->closing_pipes, {describe_closing_pipe, close_closing_pipe}},
                  {&server_loop(cx)->http_connections,
                   HAS_HTTP ? server_loop(cx)->http_server->holders : (struct holder_kind){0}},
                  {&rpc_loop(cx)->endpoints, {describe_endpoint, close_endpoint}}}};
    for (const struct holder_list *list = usage->lists; list < usage->lists + HOLDER_LISTS;
         list++) {
        list_each (node, list->head) {
            struct holder holder = describe(usage, list, node);
            unsigned size = size_class_of(&holder);
            usage->bytes[size] += holder.bytes;
            usage->max_idle_score[size] = u64_max(usage->max_idle_score[size], holder.idle_score);
            if (holder.bytes > usage->largest.bytes) {
                usage->largest = holder;
                usage->list_of_largest = list;
            }
        }
    }
}

/* Returns how many bytes it held. */
static size_t close_holder(ta_ctx *cx, const struct holder_list *list, const struct holder *holder,
                           const char *why)
{
    struct error error;
    tai_error_set(&error, TA_ELIMIT, "buffers are over %s (limit max_buffer_bytes), and %s",
                  tai_size_phrase(cx->options.limits.max_buffer_bytes).text, why);
    if (holder->idle_score != HOLDER_IS_CLOSING)
        ta_log(cx, "%s: %s", holder->address, error.view.message);
    list->ops.close(holder->node, &error.view);
    return holder->bytes;
}

/*
 * Closes the idlest holders of the size class that uses the most memory. Returns the bytes freed.
 * Closing one frees no other, so the next node of its list stays valid.
 */
static size_t shed_idlest(const struct usage *usage, size_t excess)
{
    size_t freed = 0;
    ta_ctx *cx = usage->cx;
    unsigned heaviest = 0;
    for (unsigned size = 1; size < SIZE_CLASSES; size++)
        heaviest = usage->bytes[size] > usage->bytes[heaviest] ? size : heaviest;

    /*
     * The threshold is measured from IDLE_STEP, the score of a new holder. A fast flood replaces
     * all its connections in less than one more step, so their scores lie close together.
     */
    uint64_t highest = usage->max_idle_score[heaviest];
    uint64_t threshold = highest - (highest > IDLE_STEP ? highest - IDLE_STEP : highest) / 4;

    for (const struct holder_list *list = usage->lists; list < usage->lists + HOLDER_LISTS;
         list++) {
        struct list *node = list->head->next;
        while (node != list->head && freed < excess) {
            struct holder holder = describe(usage, list, node);
            node = node->next;
            if (size_class_of(&holder) == heaviest && holder.idle_score >= threshold)
                freed += close_holder(cx, list, &holder,
                                      "of many like it, this peer has been silent longest");
        }
    }
    return freed;
}

bool tai_shedding_run(ta_ctx *cx)
{
    size_t limit = cx->options.limits.max_buffer_bytes;
    struct usage usage = {0};
    size_t used = block_pool_bytes(&rpc_loop(cx)->pool);
    for (size_t goal = limit, freed; used > goal; used -= size_min(used, freed)) {
        measure_usage(cx, &usage);
        if (!usage.list_of_largest)
            break;
        if (usage.largest.bytes >= size_min(LARGE_HOLDER_BYTES, limit / 4)) {
            freed =
                close_holder(cx, usage.list_of_largest, &usage.largest, "this peer holds the most");
        } else {
            goal = limit - limit / SLACK_FRACTION;
            freed = shed_idlest(&usage, used - goal);
        }
    }
    return usage.list_of_largest != NULL;
}

/* Running out of descriptors. */

/* A new connection has this long to send its first message. */
#define GRACE (1000 * MILLISECOND)

enum { MAX_CLOSED_AT_ONCE = 256 };

/*
 * Any output, such as an answer to rpc.auth, shows that the peer has sent something. A tunnel
 * through NATS is left alone, since it holds no descriptor.
 */
static bool has_sent_nothing(const struct endpoint *endpoint)
{
    return !endpoint->options.dials && endpoint->options.crosses_network &&
           !endpoint->owner->instance && !endpoint->was_announced && !endpoint->is_suspended &&
           endpoint->out.queue.committed == 0;
}

static void close_silent_peers(ta_ctx *cx, const struct loop_message *message)
{
    (void)message;
    uint64_t now = cx->host->tick(cx->host);
    size_t closed = 0;
    list_each (node, &rpc_loop(cx)->endpoints) {
        struct endpoint *endpoint = container_of(node, struct endpoint, in_loop);
        if (closed < MAX_CLOSED_AT_ONCE && has_sent_nothing(endpoint) &&
            endpoint->opened_at + GRACE < now) {
            tai_endpoint_fail(endpoint, NULL);
            closed++;
        }
    }
    if (HAS_HTTP)
        closed += server_loop(cx)->http_server->close_silent(cx, now - u64_min(now, GRACE),
                                                             MAX_CLOSED_AT_ONCE - closed);
    if (closed > 0)
        ta_log(cx, "out of descriptors: closed %zu connections that had sent no message", closed);
}

void tai_shedding_free_descriptors(ta_ctx *cx)
{
    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++)
        if (i != cx->number)
            tai_bridge_send(cx, (struct loop_message){.handle = close_silent_peers,
                                                      .target = loop_as_target(i)});
    close_silent_peers(cx, NULL);
}
