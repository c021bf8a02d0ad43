#include "cluster/splice.h"

#include "base/text.h"
#include "client/connect_spec.h"
#include "cluster/cluster.h"
#include "codec/json/scan.h"
#include "server/listener.h"
#include "session/quota.h"
#include "transport/pipe_link.h"

#include <tellask/heap.h>
#include <tellask/value.h>

/* What a caller awaits cannot be seen from here, so its instance is probed now and then. */
enum { PROBE_TICKS = 4, DIAL_TICKS = 60 };

#define MAX_GREETING_BYTES (16 * KIB)

/* One end, and what waits to be written to it. */
struct end {
    struct pipe *pipe;
    struct pipe_buffer out;
    bool has_ended; /* its input has */
    bool is_shut;
};

struct splice {
    struct patron patron;
    struct service_dialer dialer;
    struct listener *listener;
    struct url url;
    uint32_t quota;
    struct end caller;
    struct end instance;

    /* The handshake's answer is a message of its own, if the caller's link has such. */
    bool awaits_answer;
    bool is_text;
    size_t answer_left;
    unsigned ticks;
};

static void destroy(struct splice *splice, const ta_error *why)
{
    ta_ctx *cx = splice->dialer.cx;
    if (why)
        splice->caller.pipe->ops->shutdown(splice->caller.pipe, why);
    struct end *ends[] = {&splice->caller, &splice->instance};
    for (size_t i = 0; i < count_of(ends); i++) {
        if (ends[i]->pipe)
            ends[i]->pipe->ops->close(ends[i]->pipe);
        tai_buffer_free(&ends[i]->out.buffer);
    }
    if (splice->dialer.way)
        tai_way_hang_up(&splice->dialer);
    tai_quota_leave(cx, splice->quota);
    tai_broker_leave(&splice->patron);
    tai_url_free(&splice->url);
    tai_listener_release(cx, splice->listener);
    ta_free(splice);
}

/* Moving bytes. These give false if the splice must end. */

static bool write_rest(struct end *end)
{
    struct error error;
    struct span bytes = pipe_buffer_bytes(&end->out);
    ptrdiff_t written = bytes.size > 0 ? end->pipe->ops->write(end->pipe, &bytes, 1, &error) : 0;
    if (written > 0)
        tai_pipe_buffer_drop(&end->out, (size_t)written);
    return written != PIPE_FAILED;
}

static size_t size_of_message(const struct splice *splice, struct span bytes)
{
    struct scan scan = SCAN_START;
    struct error error;
    if (bytes.size == 0)
        return 0;
    if (!splice->is_text)
        return tai_msgpack_scan(&scan, bytes.bytes, bytes.size, MAX_GREETING_BYTES, &error) == TA_OK
                   ? scan.size
                   : 0;
    const char *end = memchr(bytes.bytes, '\n', bytes.size);
    return end ? (size_t)(end - span_text(bytes)) + 1 : 0;
}

static bool write_to_caller(struct splice *splice)
{
    struct end *caller = &splice->caller;
    struct span bytes = pipe_buffer_bytes(&caller->out);
    if (splice->awaits_answer && (splice->answer_left = size_of_message(splice, bytes)) == 0)
        return bytes.size < MAX_GREETING_BYTES && !splice->instance.has_ended;
    splice->awaits_answer = false;
    if (splice->answer_left > 0) {
        struct error error;
        ptrdiff_t written = caller->pipe->ops->write_message(
            caller->pipe, (struct span){bytes.bytes, splice->answer_left}, splice->is_text, false,
            &error);
        if (written <= 0)
            return written != PIPE_FAILED;
        splice->answer_left -= (size_t)written;
        tai_pipe_buffer_drop(&caller->out, (size_t)written);
    }
    return splice->answer_left > 0 || write_rest(caller);
}

static bool is_clear(const struct splice *splice, const struct end *end)
{
    return pipe_buffer_size(&end->out) == 0 || (end == &splice->caller && splice->awaits_answer);
}

static bool read_for(struct splice *splice, struct end *from, struct end *to)
{
    if (from->has_ended || !is_clear(splice, to))
        return true;
    uint8_t piece[PIECE_BYTES];
    struct error error;
    ptrdiff_t size = from->pipe->ops->read(from->pipe, piece, sizeof piece, &error);
    from->has_ended = size == 0 || size == PIPE_FAILED;
    return size <= 0 || tai_buffer_append(&to->out.buffer, piece, (size_t)size);
}

static bool watch(struct splice *splice, struct end *end, const struct end *other)
{
    struct error error;
    if (other->has_ended && pipe_buffer_size(&end->out) == 0 && !end->is_shut) {
        end->is_shut = true;
        end->pipe->ops->shutdown(end->pipe, NULL);
    }
    unsigned wanted = (!end->has_ended && is_clear(splice, other) ? PIPE_READ : 0U) |
                      (is_clear(splice, end) ? 0U : PIPE_WRITE);
    return end->pipe->ops->want(end->pipe, wanted, &error) == TA_OK;
}

/* An instance ends its output last, so the splice is over once that has been passed on. */
static void go_on(struct splice *splice)
{
    struct end *caller = &splice->caller;
    struct end *instance = &splice->instance;
    if (!write_rest(instance)) {
        tai_pipe_buffer_drop(&instance->out, pipe_buffer_size(&instance->out));
        caller->has_ended = true;
    }
    if (!write_to_caller(splice) || !watch(splice, caller, instance) ||
        !watch(splice, instance, caller) || caller->is_shut)
        destroy(splice, NULL);
}

static void read_and_go_on(struct splice *splice, unsigned events, struct end *from, struct end *to)
{
    if ((events & PIPE_READ) && !read_for(splice, from, to))
        destroy(splice, NULL);
    else
        go_on(splice);
}

static void on_caller(void *owner, unsigned events)
{
    struct splice *splice = owner;
    if ((events & PIPE_BROKEN) && splice->instance.pipe &&
        read_for(splice, &splice->caller, &splice->instance))
        write_rest(&splice->instance);
    if (events & PIPE_BROKEN)
        destroy(splice, NULL);
    else if (splice->instance.pipe)
        read_and_go_on(splice, events, &splice->caller, &splice->instance);
}

static void on_instance(void *owner, unsigned events)
{
    struct splice *splice = owner;
    read_and_go_on(splice, events, &splice->instance, &splice->caller);
}

/* Reaching the instance. */

static uint64_t pinned_instance(const struct url *url)
{
    uint8_t id[sizeof(uint64_t)] = {0};
    tai_hex_read(span_of(tai_url_setting(url, "instance", 0)), id, sizeof id);
    return load_be64(id);
}

/* Another instance tells the caller that its connection has gone, and gives it a new one. */
static void dialed(struct service_dialer *dialer, struct pipe *pipe, const ta_error *error)
{
    struct splice *splice = container_of(dialer, struct splice, dialer);
    if (pipe) {
        splice->instance.pipe = pipe;
        pipe->ready = on_instance;
        pipe->owner = splice;
        go_on(splice);
    } else if (error->code == TA_ENOACTOR && dialer->instance != pinned_instance(&splice->url)) {
        dialer->instance = pinned_instance(&splice->url);
        tai_way_dial(dialer, &splice->url);
    } else {
        ta_log(dialer->cx, "%s: a caller was turned away: %s", splice->listener->shown,
               error->message);
        destroy(splice, &(ta_error){TA_ENOTSENT, "", "the gateway cannot reach its service"});
    }
}

static void stay(struct service_dialer *dialer)
{
    (void)dialer;
}

static bool awaits(struct service_dialer *dialer)
{
    return container_of(dialer, struct splice, dialer)->ticks % PROBE_TICKS == 0;
}

static void end(struct patron *patron)
{
    destroy(container_of(patron, struct splice, patron), NULL);
}

static void tick(struct patron *patron)
{
    struct splice *splice = container_of(patron, struct splice, patron);
    if ((++splice->ticks > DIAL_TICKS && !splice->instance.pipe) || splice->listener->has_stopped)
        end(patron);
}

/* The handshake. */

static const ta_value *terms_in(const ta_value *hello)
{
    const ta_value *arguments = hello->kind == TA_LIST && hello->count == 4
                                    ? &hello->as.items[3]
                                    : ta_find(hello, "params");
    return arguments && arguments->kind == TA_LIST && arguments->count > 0 &&
                   arguments->as.items[0].kind == TA_DICT
               ? arguments->as.items
               : NULL;
}

/* The terms are the codec's memory, and so ours to change. */
static bool show_token(ta_ctx *cx, const ta_value *terms, const char *token)
{
    ta_pair *pairs = terms ? ta_scratch(cx, (terms->count + 1) * sizeof *pairs) : NULL;
    size_t count = 0;
    if (!pairs)
        return false;
    for (size_t i = 0; i < terms->count; i++) {
        const ta_value *key = &terms->as.pairs[i].key;
        if (key->kind != TA_STRING || !text_is(key->as.string, key->count, "token"))
            pairs[count++] = terms->as.pairs[i];
    }
    pairs[count++] = (ta_pair){ta_string("token"), ta_string(token)};
    *(ta_value *)terms = ta_dict(pairs, count);
    return true;
}

/* It has been read once, so it is whole. */
static struct span cut_greeting(const struct splice *splice, struct span *input)
{
    if (!splice->is_text) {
        struct span greeting = {input->bytes, size_of_message(splice, *input)};
        *input = span_from(*input, greeting.size);
        return greeting;
    }
    struct span text = span_from(*input, tai_json_leading_space(input->bytes, input->size));
    struct json_scan scan = {0};
    tai_json_scan(&scan, text.bytes, text.size);
    *input = span_from(text, scan.size);
    return (struct span){text.bytes, scan.size};
}

/*
 * A caller's token is for the gateway alone. After JSON, frames begin at the next line; a caller
 * whose link has no messages ends the line itself, perhaps only later.
 */
static bool restate_greeting(struct splice *splice, const struct endpoint *endpoint)
{
    const struct input *input = &endpoint->in.bytes;
    if (input_size(input) == 0)
        return false;
    struct span rest = {input->block->bytes + input->start, input_size(input)};
    struct span greeting = cut_greeting(splice, &rest);
    if (endpoint->options.is_framed)
        rest = span_of(splice->is_text ? "\n" : "");

    const char *token = splice->listener->upstream->options.token;
    struct buffer *out = &splice->instance.out.buffer;
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = endpoint->options.coding.format,
                                                        .max_message_bytes = MAX_GREETING_BYTES,
                                                        .max_depth = 32});
    ta_value hello;
    ta_bytes restated;
    bool is_done =
        codec &&
        ta_decode(codec, ta_value, ((ta_bytes){greeting.bytes, greeting.size}), &hello) == TA_OK &&
        show_token(endpoint->cx, terms_in(&hello), token ? token : "") &&
        ta_encode(codec, ta_value, &hello, &restated) == TA_OK &&
        tai_buffer_append(out, restated.data, restated.size) &&
        (rest.size == 0 || tai_buffer_append(out, rest.bytes, rest.size));
    ta_codec_close(codec);
    arena_sweep(&endpoint->cx->arena);
    return is_done;
}

void tai_splice_open(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop)
{
    (void)loop;
    static const struct patron_ops ops = {.tick = tick, .end = end};
    ta_ctx *cx = endpoint->cx;
    struct listener *listener = container_of(owner, struct listener, owner);
    struct splice *splice = tai_alloc_zeroed(sizeof *splice);
    if (!splice || tai_cluster_parse(cx, &splice->url, listener->upstream->text) != TA_OK) {
        ta_free(splice);
        return;
    }
    struct broker *broker = tai_cluster_broker(cx, &splice->url, false);
    if (!broker) {
        tai_url_free(&splice->url);
        ta_free(splice);
        return;
    }
    uint64_t resumed = connection_of(endpoint)->handover.instance;
    uint64_t pinned = pinned_instance(&splice->url);
    splice->dialer = (struct service_dialer){.cx = cx,
                                             .done = dialed,
                                             .instance_leaves = stay,
                                             .awaits = awaits,
                                             .instance = pinned ? pinned : resumed};
    splice->listener = listener;
    listener->users++;
    splice->awaits_answer = endpoint->options.is_framed;
    splice->is_text = endpoint_is_text(endpoint);
    tai_broker_join(broker, &splice->patron, &ops);

    struct error error;
    struct pipe *pipe = splice->caller.pipe =
        tai_pipe_link_take(connection_of(endpoint), &splice->quota);
    pipe->ready = on_caller;
    pipe->owner = splice;
    if (restate_greeting(splice, endpoint) && pipe->ops->want(pipe, 0, &error) == TA_OK)
        tai_way_dial(&splice->dialer, &splice->url);
    else
        destroy(splice, &(ta_error){TA_EPROTOCOL, "", "the gateway cannot pass this greeting on"});
}
