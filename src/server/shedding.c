/*
 * - If any holds much, the one that holds the most is ended.
 * - Otherwise the trouble is a crowd, and the largest is likely an honest caller in mid-call. So
 *   the size that holds the most in all gives up those that have been silent longest.
 * - Shared blocks are counted once, and are divided among the endpoints by what each refers to.
 * - A crowd is thinned to well under the limit, so that one look at all pays for many.
 * - What the ended leave behind is freed by tasks, so input waits until those have had their turn.
 */
#include "server/shedding.h"

#include "actor/stream/sink.h"
#include "rpc/endpoint.h"
#include "server/http_server.h"
#include "server/state.h"
#include "transport/layer.h"
#include "transport/state.h"

#define MUCH (256 * KIB)
#define FAVOR_STEP (250 * MILLISECOND)

enum {
    SIZES = 64,          /* powers of two */
    SLACK_FRACTION = 16, /* of the limit */
    MOST_FAVOR = 256,
};

struct kind {
    struct list *all;
    struct holder_kind ops;
};

uint64_t tai_shedding_silence(uint64_t then, uint64_t now)
{
    return FAVOR_STEP + now - size_min(then, now);
}

/* A flood's endpoints are young, so the longer one has been talking the less its silence counts. */
static uint64_t silence_of_endpoint(const struct endpoint *endpoint, uint64_t now)
{
    const struct endpoint_input *in = &endpoint->in;
    if (endpoint_has_failed(endpoint))
        return HOLDER_IS_GOING;
    if (endpoint->options.dials || !endpoint->options.crosses_network)
        return 0;
    uint64_t since_probe = endpoint->cx->options.heartbeat_ms * MILLISECOND * in->silent_beats;
    uint64_t heard_at = in->heard_at > 0 ? in->heard_at : now - size_min(since_probe, now);
    uint64_t favor = 1 + (heard_at - size_min(endpoint->opened_at, heard_at)) / FAVOR_STEP;
    return tai_shedding_silence(heard_at, now) /
           (endpoint->is_suspended ? 1 : size_min(favor, MOST_FAVOR));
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
    return (struct holder){node, endpoint->account.bytes, silence_of_endpoint(endpoint, now),
                           endpoint->peer.address, shared_size_of(endpoint)};
}

static void end_endpoint(struct list *node, const ta_error *why)
{
    tai_endpoint_destroy(container_of(node, struct endpoint, in_loop), why);
}

static struct holder describe_leaver(struct list *node, uint64_t now)
{
    (void)now;
    return (struct holder){node, container_of(node, struct closing_pipe, in_net)->account.bytes,
                           HOLDER_IS_GOING, "a closing connection", 0};
}

static void end_leaver(struct list *node, const ta_error *why)
{
    (void)why;
    tai_layer_free_closing(container_of(node, struct closing_pipe, in_net));
}

enum { KINDS = 3 };

struct survey {
    ta_ctx *cx;
    uint64_t now;
    struct kind kinds[KINDS];
    double shared_scale; /* the memory that a byte of `shared` stands for */
    struct holder largest;
    const struct kind *kind_of_largest;
    size_t bytes[SIZES];
    uint64_t longest_silence[SIZES];
};

static unsigned size_of(const struct holder *holder)
{
    return SIZES - 1 - (unsigned)__builtin_clzll(holder->bytes | 1);
}

static struct holder describe(const struct survey *survey, const struct kind *kind,
                              struct list *node)
{
    struct holder holder = kind->ops.describe(node, survey->now);
    holder.bytes += (size_t)((double)holder.shared * survey->shared_scale);
    return holder;
}

static double scale_of_shared(const ta_ctx *cx)
{
    double total = 0;
    list_each (node, &rpc_loop(cx)->endpoints)
        total += (double)shared_size_of(container_of(node, struct endpoint, in_loop));
    return total > (double)cx->memory.shared_bytes ? (double)cx->memory.shared_bytes / total : 1;
}

static void take_survey(ta_ctx *cx, struct survey *survey)
{
    *survey = (struct survey){
        .cx = cx,
        .now = cx->host->tick(cx->host),
        .shared_scale = cx->memory.shared_bytes > 0 ? scale_of_shared(cx) : 0,
        .kinds = {{&transport_loop(cx)->closing_pipes, {describe_leaver, end_leaver}},
                  {&server_loop(cx)->http_connections, server_loop(cx)->http_server->holders},
                  {&rpc_loop(cx)->endpoints, {describe_endpoint, end_endpoint}}}};
    for (const struct kind *kind = survey->kinds; kind < survey->kinds + KINDS; kind++) {
        list_each (node, kind->all) {
            struct holder holder = describe(survey, kind, node);
            unsigned size = size_of(&holder);
            survey->bytes[size] += holder.bytes;
            survey->longest_silence[size] = size_max(survey->longest_silence[size], holder.silence);
            if (holder.bytes > survey->largest.bytes) {
                survey->largest = holder;
                survey->kind_of_largest = kind;
            }
        }
    }
}

/* Gives what it held. */
static size_t end(ta_ctx *cx, const struct kind *kind, const struct holder *holder, const char *why)
{
    struct error error;
    tai_error_set(&error, TA_ELIMIT, "buffers are over %s (limit max_buffer_bytes), and %s",
                  tai_size_phrase(cx->options.limits.max_buffer_bytes).text, why);
    if (holder->silence != HOLDER_IS_GOING)
        ta_log(cx, "%s: %s", holder->address, error.view.message);
    kind->ops.end(holder->node, &error.view);
    return holder->bytes;
}

/* Ending one frees no other, so the next in its list is still there. Gives what they held. */
static size_t thin_crowd(const struct survey *survey, size_t excess)
{
    size_t freed = 0;
    ta_ctx *cx = survey->cx;
    unsigned heaviest = 0;
    for (unsigned size = 1; size < SIZES; size++)
        heaviest = survey->bytes[size] > survey->bytes[heaviest] ? size : heaviest;

    /* A newcomer starts at one step, and a fast flood is replaced whole in less than another. */
    uint64_t longest = survey->longest_silence[heaviest];
    uint64_t least = longest - (longest > FAVOR_STEP ? longest - FAVOR_STEP : longest) / 4;

    for (const struct kind *kind = survey->kinds; kind < survey->kinds + KINDS; kind++) {
        struct list *node = kind->all->next;
        while (node != kind->all && freed < excess) {
            struct holder holder = describe(survey, kind, node);
            node = node->next;
            if (size_of(&holder) == heaviest && holder.silence >= least)
                freed +=
                    end(cx, kind, &holder, "of many like it, this peer has been silent longest");
        }
    }
    return freed;
}

bool tai_shedding_run(ta_ctx *cx)
{
    size_t limit = cx->options.limits.max_buffer_bytes;
    struct survey survey = {0};
    size_t used = pool_bytes(&rpc_loop(cx)->pool);
    for (size_t goal = limit, freed; used > goal; used -= size_min(used, freed)) {
        take_survey(cx, &survey);
        if (!survey.kind_of_largest)
            break;
        if (survey.largest.bytes >= size_min(MUCH, limit / 4)) {
            freed = end(cx, survey.kind_of_largest, &survey.largest, "this peer holds the most");
        } else {
            goal = limit - limit / SLACK_FRACTION;
            freed = thin_crowd(&survey, used - goal);
        }
    }
    return survey.kind_of_largest != NULL;
}

/* Descriptors. A newcomer has a moment in which to speak. */

#define GRACE (1000 * MILLISECOND)

enum { CLOSED_AT_ONCE = 256 };

/* An answer to rpc.auth shows that it has spoken; a tunnel through NATS holds no descriptor. */
static bool has_never_spoken(const struct endpoint *endpoint)
{
    return !endpoint->options.dials && endpoint->options.crosses_network &&
           !endpoint->owner->instance && !endpoint->was_announced && !endpoint->is_suspended &&
           endpoint->out.queue.committed == 0;
}

static void close_the_silent(ta_ctx *cx, const struct loop_message *message)
{
    (void)message;
    uint64_t now = cx->host->tick(cx->host);
    size_t closed = 0;
    list_each (node, &rpc_loop(cx)->endpoints) {
        struct endpoint *endpoint = container_of(node, struct endpoint, in_loop);
        if (closed < CLOSED_AT_ONCE && has_never_spoken(endpoint) &&
            endpoint->opened_at + GRACE < now) {
            tai_endpoint_fail(endpoint, NULL);
            closed++;
        }
    }
    closed += server_loop(cx)->http_server->close_silent(cx, now - size_min(now, GRACE),
                                                         CLOSED_AT_ONCE - closed);
    if (closed > 0)
        ta_log(cx, "out of descriptors: closed %zu connections that had sent no message", closed);
}

void tai_shedding_free_descriptors(ta_ctx *cx)
{
    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++)
        if (i != cx->number)
            tai_bridge_send(
                cx, (struct loop_message){.handle = close_the_silent, .target = loop_as_target(i)});
    close_the_silent(cx, NULL);
}
