#include "plugin/splice.h"

#include "base/text.h"
#include "client/connect_spec.h"
#include "codec/json/scan.h"
#include "plugin/loop.h"
#include "server/listener.h"
#include "session/quota.h"
#include "transport/layer.h"
#include "transport/pipe_link.h"

#include <tellask/heap.h>
#include <tellask/value.h>

/*
 * The splice cannot see whether the caller expects an answer, so it has the instance probed
 * regularly.
 */
enum { PROBE_TICKS = 4, DIAL_TICKS = 60 };

#define MAX_HANDSHAKE_BYTES (16 * KIB)

/* One of the two pipes, and the bytes that wait to be written to it. */
struct splice_side {
    struct pipe *pipe;
    struct pipe_buffer out;
    bool has_ended; /* its input has ended */
    bool is_shut;
};

struct gateway_splice {
    const struct transport_plugin *plugin;
    struct service_watch watch; /* for its ticks */
    struct service_dialer dialer;
    struct listener *listener;
    struct url url;
    uint32_t quota;
    struct splice_side caller;
    struct splice_side instance;

    /* On a link with messages, the answer to the handshake must be a message of its own. */
    bool awaits_answer;
    bool is_text;
    size_t answer_left;
    unsigned ticks;
};

static void destroy(struct gateway_splice *splice, const ta_error *why)
{
    ta_ctx *cx = splice->dialer.cx;
    if (why)
        splice->caller.pipe->ops->shutdown(splice->caller.pipe, why);
    struct splice_side *sides[] = {&splice->caller, &splice->instance};
    for (size_t i = 0; i < count_of(sides); i++) {
        if (sides[i]->pipe)
            sides[i]->pipe->ops->close(sides[i]->pipe);
        tai_buffer_free(&sides[i]->out.buffer);
    }
    if (splice->dialer.state)
        splice->plugin->hang_up(&splice->dialer);
    tai_quota_leave(cx, splice->quota);
    splice->plugin->unwatch(&splice->watch);
    tai_url_free(&splice->url);
    tai_listener_release(cx, splice->listener);
    ta_free(splice);
}

/* Moving bytes. These return false if the splice must end. */

static bool write_rest(struct splice_side *side)
{
    struct error error;
    struct span bytes = pipe_buffer_bytes(&side->out);
    ptrdiff_t written = bytes.size > 0 ? side->pipe->ops->write(side->pipe, &bytes, 1, &error) : 0;
    if (written > 0)
        tai_pipe_buffer_drop(&side->out, (size_t)written);
    return written != PIPE_FAILED;
}

static size_t size_of_message(const struct gateway_splice *splice, struct span bytes)
{
    struct scan scan = SCAN_START;
    struct error error;
    if (bytes.size == 0)
        return 0;
    if (!splice->is_text)
        return tai_msgpack_scan(&scan, bytes.bytes, bytes.size, MAX_HANDSHAKE_BYTES, &error) ==
                       TA_OK
                   ? scan.size
                   : 0;
    const char *newline = memchr(bytes.bytes, '\n', bytes.size);
    return newline ? (size_t)(newline - span_text(bytes)) + 1 : 0;
}

static bool write_to_caller(struct gateway_splice *splice)
{
    struct splice_side *caller = &splice->caller;
    struct span bytes = pipe_buffer_bytes(&caller->out);
    if (splice->awaits_answer && (splice->answer_left = size_of_message(splice, bytes)) == 0)
        return bytes.size < MAX_HANDSHAKE_BYTES && !splice->instance.has_ended;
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

static bool is_drained(const struct gateway_splice *splice, const struct splice_side *side)
{
    return pipe_buffer_size(&side->out) == 0 || (side == &splice->caller && splice->awaits_answer);
}

static bool read_for(struct gateway_splice *splice, struct splice_side *from,
                     struct splice_side *to)
{
    if (from->has_ended || !is_drained(splice, to))
        return true;
    uint8_t piece[PIECE_BYTES];
    struct error error;
    ptrdiff_t size = from->pipe->ops->read(from->pipe, piece, sizeof piece, &error);
    from->has_ended = size == 0 || size == PIPE_FAILED;
    return size <= 0 || tai_buffer_append(&to->out.buffer, piece, (size_t)size);
}

static bool update_side(struct gateway_splice *splice, struct splice_side *side,
                        const struct splice_side *other)
{
    struct error error;
    if (other->has_ended && pipe_buffer_size(&side->out) == 0 && !side->is_shut) {
        side->is_shut = true;
        side->pipe->ops->shutdown(side->pipe, NULL);
    }
    unsigned wanted = (!side->has_ended && is_drained(splice, other) ? PIPE_READ : 0U) |
                      (is_drained(splice, side) ? 0U : PIPE_WRITE);
    return side->pipe->ops->want(side->pipe, wanted, &error) == TA_OK;
}

/* An instance ends its output last, so the splice is over once the caller's pipe is shut down. */
static void advance(struct gateway_splice *splice)
{
    struct splice_side *caller = &splice->caller;
    struct splice_side *instance = &splice->instance;
    if (!write_rest(instance)) {
        tai_pipe_buffer_drop(&instance->out, pipe_buffer_size(&instance->out));
        caller->has_ended = true;
    }
    if (!write_to_caller(splice) || !update_side(splice, caller, instance) ||
        !update_side(splice, instance, caller) || caller->is_shut)
        destroy(splice, NULL);
}

static void read_and_advance(struct gateway_splice *splice, unsigned events,
                             struct splice_side *from, struct splice_side *to)
{
    if ((events & PIPE_READ) && !read_for(splice, from, to))
        destroy(splice, NULL);
    else
        advance(splice);
}

static void on_caller(void *owner, unsigned events)
{
    struct gateway_splice *splice = owner;
    if ((events & PIPE_BROKEN) && splice->instance.pipe &&
        read_for(splice, &splice->caller, &splice->instance))
        write_rest(&splice->instance);
    if (events & PIPE_BROKEN)
        destroy(splice, NULL);
    else if (splice->instance.pipe)
        read_and_advance(splice, events, &splice->caller, &splice->instance);
}

static void on_instance(void *owner, unsigned events)
{
    struct gateway_splice *splice = owner;
    read_and_advance(splice, events, &splice->instance, &splice->caller);
}

/* Reaching the instance. */

/* If the instance to resume has gone, any other gives the caller a new connection. */
static void dialed(struct service_dialer *dialer, struct pipe *pipe, const ta_error *error)
{
    struct gateway_splice *splice = container_of(dialer, struct gateway_splice, dialer);
    if (pipe) {
        splice->instance.pipe = pipe;
        pipe->ready = on_instance;
        pipe->owner = splice;
        advance(splice);
    } else if (error->code == TA_ENOACTOR && dialer->instance != instance_in_url(&splice->url)) {
        dialer->instance = instance_in_url(&splice->url);
        splice->plugin->dial(dialer, &splice->url);
    } else {
        ta_log(dialer->cx, "%s: a caller was turned away: %s", splice->listener->public_url,
               error->message);
        destroy(splice, &(ta_error){TA_ENOTSENT, "", "the gateway cannot reach its service"});
    }
}

static void ignore_leaving(struct service_dialer *dialer)
{
    (void)dialer;
}

static bool expects_input(struct service_dialer *dialer)
{
    return container_of(dialer, struct gateway_splice, dialer)->ticks % PROBE_TICKS == 0;
}

static void on_loop_closing(struct service_watch *watch)
{
    destroy(container_of(watch, struct gateway_splice, watch), NULL);
}

static void tick(struct service_watch *watch)
{
    struct gateway_splice *splice = container_of(watch, struct gateway_splice, watch);
    if ((++splice->ticks > DIAL_TICKS && !splice->instance.pipe) || splice->listener->has_stopped)
        destroy(splice, NULL);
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

/* Replaces the token. The terms are in our codec's memory, so they can be changed in place. */
static bool replace_token(ta_ctx *cx, const ta_value *terms, const char *token)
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

/* Removes the handshake from the input. The endpoint has parsed it, so it is complete. */
static struct span cut_handshake(const struct gateway_splice *splice, struct span *input)
{
    if (!splice->is_text) {
        struct span handshake = {input->bytes, size_of_message(splice, *input)};
        *input = span_from(*input, handshake.size);
        return handshake;
    }
    struct span text = span_from(*input, tai_json_leading_space(input->bytes, input->size));
    struct json_scan scan = {0};
    tai_json_scan(&scan, text.bytes, text.size);
    *input = span_from(text, scan.size);
    return (struct span){text.bytes, scan.size};
}

/*
 * Queues the handshake for the instance, with the gateway's token instead of the caller's.
 *
 * After a JSON handshake, frames begin on the next line. A caller on a byte stream sends that line
 * feed itself, perhaps later. For a caller on a link with messages, it is added here.
 */
static bool rewrite_handshake(struct gateway_splice *splice, const struct endpoint *endpoint)
{
    struct span rest = input_bytes(&endpoint->in.bytes);
    if (rest.size == 0)
        return false;
    struct span handshake = cut_handshake(splice, &rest);
    if (endpoint->options.pipe_has_messages)
        rest = span_of(splice->is_text ? "\n" : "");

    const char *token = splice->listener->upstream->options.token;
    struct buffer *out = &splice->instance.out.buffer;
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = endpoint->options.coding.format,
                                                        .max_message_bytes = MAX_HANDSHAKE_BYTES,
                                                        .max_depth = 32});
    ta_value hello;
    ta_bytes rewritten;
    bool is_done = codec &&
                   ta_raw_decode(codec, ta_typeof(ta_value),
                                 (ta_bytes){handshake.bytes, handshake.size}, &hello) == TA_OK &&
                   replace_token(endpoint->cx, terms_in(&hello), token ? token : "") &&
                   ta_raw_encode(codec, ta_typeof(ta_value), &hello, &rewritten) == TA_OK &&
                   tai_buffer_append(out, rewritten.data, rewritten.size) &&
                   (rest.size == 0 || tai_buffer_append(out, rest.bytes, rest.size));
    ta_codec_close(codec);
    arena_sweep(&endpoint->cx->arena);
    return is_done;
}

void tai_splice_open(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop)
{
    (void)loop;
    static const struct service_watch_ops ops = {.tick = tick, .end = on_loop_closing};
    ta_ctx *cx = endpoint->cx;
    struct listener *listener = container_of(owner, struct listener, owner);
    struct gateway_splice *splice = tai_alloc_zeroed(sizeof *splice);
    if (!splice || tai_plugin_parse_url(cx, &splice->url, listener->upstream->text) != TA_OK) {
        ta_free(splice);
        return;
    }
    splice->plugin = tai_plugin_find(&cx->error);
    splice->watch = (struct service_watch){.cx = cx, .ops = &ops};
    if (!splice->plugin->watch(&splice->watch, &splice->url, WATCH_CONNECTION)) {
        tai_url_free(&splice->url);
        ta_free(splice);
        return;
    }
    uint64_t resumed = connection_of(endpoint)->handover.instance;
    uint64_t pinned = instance_in_url(&splice->url);
    splice->dialer = (struct service_dialer){.cx = cx,
                                             .done = dialed,
                                             .instance_leaves = ignore_leaving,
                                             .expects_input = expects_input,
                                             .instance = pinned ? pinned : resumed};
    splice->listener = listener;
    listener->reference_count++;
    splice->awaits_answer = endpoint->options.pipe_has_messages;
    splice->is_text = endpoint_is_text(endpoint);

    struct error error;
    struct pipe *pipe = splice->caller.pipe =
        tai_pipe_link_take(connection_of(endpoint), &splice->quota);
    pipe->ready = on_caller;
    pipe->owner = splice;
    if (rewrite_handshake(splice, endpoint) && pipe->ops->want(pipe, 0, &error) == TA_OK)
        splice->plugin->dial(&splice->dialer, &splice->url);
    else
        destroy(splice, &(ta_error){TA_EPROTOCOL, "", "the gateway cannot pass this greeting on"});
}
