/*
 * JSON-RPC 2.0: reading. Messages may span lines, or share one.
 *
 * A batch is first parsed whole, since none of it may run if it is malformed. Its requests are then
 * parsed one by one, so that it can wait for room between any two.
 *
 * A client answers only what names a method, and over POST nothing: anything else may itself be an
 * answer, and the two sides would go on for ever.
 */
#include "actor/future.h"
#include "base/text.h"
#include "codec/json_text.h"
#include "rpc/answers.h"
#include "rpc/dispatch.h"
#include "rpc/foreign.h"
#include "rpc/hello.h"

#include <tellask/value.h>

#define NO_ID ((struct span){"null", 4})

/* One request or response. Its tree lasts until anything else is decoded. */
struct parsed {
    struct span text;
    struct tree tree;
    const ta_value *id;
    const ta_value *method;
};

/* The value that begins after white space and one byte of punctuation, in well-formed text. */
static struct span next_value(const uint8_t *in, const uint8_t *end)
{
    in += tai_json_leading_space(in, (size_t)(end - in)) + 1;
    in += tai_json_leading_space(in, (size_t)(end - in));
    struct json_scan scan = {0};
    tai_json_scan(&scan, in, (size_t)(end - in));
    return (struct span){in, scan.size};
}

static bool is_id(const ta_value *id)
{
    return id->kind <= TA_STRING && id->kind != TA_BOOL;
}

/* An id goes back just as it was written. */
static struct span text_of_id(const struct parsed *message)
{
    if (!message->id || !is_id(message->id))
        return NO_ID;
    const uint8_t *end = (const uint8_t *)message->text.bytes + message->text.size;
    struct span value = {message->text.bytes, 0};
    for (const ta_value *item = message->tree.top->as.items; item <= message->id; item++)
        value = next_value((const uint8_t *)value.bytes + value.size, end);
    return value;
}

/* Whether there is no room for an answer, so that the message must wait. */
static bool must_wait(struct channel *channel)
{
    channel->export.stalled = !dispatch_has_room(channel);
    return channel->export.stalled;
}

static struct tree branch(const struct parsed *message, const ta_value *top, const char *root)
{
    struct tree tree = message->tree;
    tree.top = (ta_value *)top;
    tree.root = root;
    return tree;
}

/* Requests. These give false if the message must wait. */

static COLD bool refuse(struct channel *channel, struct span id, const char *why)
{
    if (must_wait(channel))
        return false;
    ta_error error = {TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL), why};
    tai_jsonrpc_refuse(channel, id, JSONRPC_INVALID_REQUEST, &error);
    return true;
}

static const char *fault_of(const struct parsed *message, const ta_value *params)
{
    const ta_value *version = ta_find(message->tree.top, "jsonrpc");
    if (message->tree.top->kind != TA_DICT)
        return "a request must be an object";
    if (!version || version->kind != TA_STRING ||
        !text_is(version->as.string, version->count, "2.0"))
        return "a request must have \"jsonrpc\": \"2.0\"";
    if (!message->method || message->method->kind != TA_STRING)
        return "a request must have a \"method\" that is a string";
    if (params->kind != TA_LIST && params->kind != TA_DICT && params->kind != TA_NIL)
        return "\"params\" must be an array or an object";
    return message->id && !is_id(message->id) ? "an \"id\" must be a string, a number or null"
                                              : NULL;
}

static uint64_t token_for(struct channel *channel, const struct parsed *message)
{
    int64_t number = message->id->as.integer;
    bool is_small = message->id->kind == TA_INT && id_of_token(token_of_id(number)) == number;
    if ((is_small && !channel->jsonrpc.batch) || channel->output_lost)
        return token_of_id(number);
    return tai_jsonrpc_take_ticket(channel, text_of_id(message));
}

static bool read_call(struct channel *channel, const struct parsed *message)
{
    const ta_value none = ta_nil();
    const ta_value *params = ta_find(message->tree.top, "params");
    const char *fault = fault_of(message, params ? params : &none);
    if (unlikely(fault || !message->method))
        return refuse(channel, text_of_id(message), fault);
    if (unlikely(channel->phase == PHASE_PARTING))
        return true;

    char root[48] = "$.params";
    if (channel->jsonrpc.batch && message->tree.has_paths)
        snprintf(root, sizeof root, "$[%zu].params", channel->jsonrpc.batch->index);
    struct tree tree = branch(message, params ? params : &none, root);
    struct call call = {.name = {message->method->as.string, message->method->count},
                        .body = {.tree = &tree, .is_call = true},
                        .token = message->id ? token_for(channel, message) : 0};
    if (unlikely(message->id && !call.token)) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return true;
    }
    call.takes_lines = channel->jsonrpc.takes_lines && call.token && !channel->jsonrpc.batch;
    if (unlikely(channel_is_greeted(channel))
            ? tai_hello_serve(channel, &call)
            : !call_arrive(channel, &call) || tai_dispatch_call(channel, &channel->export, &call))
        return true;
    tai_jsonrpc_return_ticket(channel, call.token);
    return false;
}

/* Responses. */

/*
 * For a client, a message that is neither a request nor a response. Without the id of an ask, it
 * could be the answer to any, so it ends them all. Over POST, the link knows which one to end.
 */
static COLD bool read_stray(struct channel *channel, const struct parsed *message)
{
    if (channel->options.posts)
        return true;
    char text[128];
    struct error error;
    tai_text_escape(text, sizeof text, message->text.bytes, message->text.size, false);
    tai_error_set(&error, TA_EPROTOCOL, "expected a JSON-RPC response, got %s", text);
    int64_t id = message->id && message->id->kind == TA_INT ? message->id->as.integer : -1;
    ta_handle future = id == (uint32_t)id ? asks_take(&channel->asks, (uint32_t)id) : 0;
    if (future)
        tai_future_fail_handle(channel->cx, future, &error.view);
    else if (channel->phase == PHASE_GREETING)
        tai_hello_refused(channel, &error.view);
    else if (channel->asks.count > 0)
        tai_channel_reject(channel, &error.view);
    else
        ta_log(channel->cx, "%s: %s", channel->peer.address, error.view.message);
    return true;
}

/* An error without an id could be about any of our calls, so it ends them all. */
static COLD void read_error(struct channel *channel, const struct parsed *message,
                            const ta_value *node, ta_handle future)
{
    ta_ctx *cx = channel->cx;
    struct tree tree = branch(message, node, "$.error");
    ta_value value;
    ta_error error =
        channel_decode(channel, &(struct body){.tree = &tree}, ta_typeof(ta_value), &value) == TA_OK
            ? tai_foreign_jsonrpc_error(cx, value)
            : tai_foreign_unreadable_error(cx);
    if (future)
        tai_future_fail_handle(cx, future, &error);
    else if (channel->phase == PHASE_GREETING)
        tai_hello_refused(channel, &error);
    else
        tai_channel_violation(channel, "the peer could not read a message: %s", error.message);
    arena_sweep(&cx->arena);
}

/* A response to an id that is not in flight is ignored. */
static void read_response(struct channel *channel, const struct parsed *message,
                          const ta_value *result, const ta_value *error)
{
    const ta_value none = ta_nil();
    bool failed = error && error->kind != TA_NIL;
    bool is_vague = failed && (!message->id || message->id->kind == TA_NIL);
    int64_t id = message->id && message->id->kind == TA_INT ? message->id->as.integer : -1;
    struct tree tree = branch(message, result ? result : &none, "$.result");
    struct body body = {.tree = &tree};
    if (unlikely(channel->phase == PHASE_GREETING) && channel->options.dials &&
        (id == HELLO_ID || is_vague) && !channel->jsonrpc.batch) {
        if (failed)
            read_error(channel, message, error, 0);
        else
            tai_hello_answered(channel, &body);
        return;
    }
    ta_handle future = id == (uint32_t)id ? asks_take(&channel->asks, (uint32_t)id) : 0;
    if (likely(!failed))
        tai_answer_take(channel, future, body);
    else if (future || (is_vague && channel->asks.count > 0 && !channel->options.posts))
        read_error(channel, message, error, future);
}

/* Messages. These give false if the message must wait. */

static bool read_parsed(struct channel *channel, struct parsed *message)
{
    const ta_value *top = message->tree.top;
    message->id = ta_find(top, "id");
    message->method = ta_find(top, "method");
    const ta_value *result = message->method ? NULL : ta_find(top, "result");
    const ta_value *error = message->method ? NULL : ta_find(top, "error");
    if (!result && !error) {
        bool is_stray =
            unlikely(channel->options.dials) && (!message->method || channel->options.posts);
        return is_stray ? read_stray(channel, message) : read_call(channel, message);
    }
    read_response(channel, message, result, error);
    return true;
}

/* A client ends the channel, since this may have been the answer to any of its asks. */
static COLD void refuse_unparsed(struct channel *channel, bool closes)
{
    const ta_error *error = &channel->cx->hub->error.view;
    int number = error->code == TA_EFORMAT  ? JSONRPC_PARSE_ERROR
                 : error->code == TA_ELIMIT ? JSONRPC_INVALID_REQUEST
                                            : JSONRPC_INTERNAL_ERROR;
    if (!channel->options.dials)
        tai_jsonrpc_refuse(channel, NO_ID, number, error);
    if (closes || channel->options.dials)
        tai_channel_reject(channel, error);
}

static bool parse(struct channel *channel, struct span text, struct parsed *message)
{
    message->text = text;
    channel->cx->hub->decoder_key = 0;
    channel->cx->hub->decoder.max_decoded = channel->limits->max_decoded_bytes;
    return tai_decoder_parse_json(&channel->cx->hub->decoder, text.bytes, text.size,
                                  &message->tree) == TA_OK;
}

static bool begin_batch(struct channel *channel, const struct parsed *message)
{
    size_t count = message->tree.top->count;
    if (channel->options.dials && (count == 0 || count > channel->limits->max_asks))
        return read_stray(channel, &(struct parsed){.text = message->text});
    if (count == 0)
        return refuse(channel, NO_ID, "a batch must hold a request");
    if (count > channel->limits->max_asks)
        return refuse(channel, NO_ID, "a batch has too many requests (limit max_asks)");
    if (channel_is_greeted(channel)) {
        struct call first = {.name = span_of("a batch"),
                             .token = tai_jsonrpc_take_ticket(channel, NO_ID)};
        bool is_refused = tai_hello_serve(channel, &first);
        if (!is_refused)
            tai_jsonrpc_return_ticket(channel, first.token);
        return is_refused;
    }
    if (tai_jsonrpc_begin_batch(channel, message->text.size, count))
        return false;
    tai_channel_doom(channel, &tai_out_of_memory);
    return true;
}

/* Reads the next request of the batch at `in`. Gives the batch's size after its last; else 0. */
static size_t read_in_batch(struct channel *channel, const uint8_t *in)
{
    struct batch *batch = channel->jsonrpc.batch;
    size_t size = batch->size;
    struct span text = next_value(in + batch->offset, in + size);
    struct parsed message;
    if (!parse(channel, text, &message))
        refuse_unparsed(channel, false);
    else if (!read_parsed(channel, &message))
        return 0;
    batch->offset = (size_t)((const uint8_t *)text.bytes - in) + text.size;
    if (++batch->index < batch->count)
        return 0;
    tai_jsonrpc_end_batch(channel);
    return size;
}

/* Reads the message at `in` if it is all there, and gives the bytes used. */
static size_t read_message(struct channel *channel, const uint8_t *in, size_t size)
{
    size_t limit = channel->limits->max_message_bytes;
    struct json_scan *state = &channel->jsonrpc.scan;
    bool is_whole = channel->in.is_whole;
    enum json_scanned scanned = is_whole ? JSON_UNFINISHED : tai_json_scan(state, in, size);
    state->size = is_whole ? size : state->size;
    if (unlikely(state->size > limit)) {
        tai_error_set(&channel->cx->hub->error, TA_ELIMIT,
                      "message is over %s (limit max_message_bytes)", tai_size_phrase(limit).text);
        refuse_unparsed(channel, true);
        return 0;
    }
    if (scanned == JSON_UNFINISHED && !is_whole)
        return 0;
    struct json_scan scan = *state;
    *state = (struct json_scan){0};

    struct parsed message;
    if (likely(parse(channel, (struct span){in, scan.size}, &message))) {
        bool is_read = message.tree.top->kind == TA_LIST ? begin_batch(channel, &message)
                                                         : read_parsed(channel, &message);
        return is_read ? scan.size : 0;
    }
    if (!channel->options.dials && must_wait(channel))
        return 0;
    size_t dropped =
        is_whole ? size : tai_json_recover(in, &scan, scanned, &channel->in.skips_line);
    refuse_unparsed(channel, dropped == 0);
    return dropped;
}

/* Anything but JSON-RPC at the start closes the link, so that a web page cannot post to it. */
static bool may_begin(struct channel *channel, const uint8_t *in, size_t size)
{
    if (size < 3 && memcmp(in, "\xef\xbb", size) == 0)
        return false;
    channel->jsonrpc.has_begun |= (*in | 0x20) == '{';
    if (!channel->jsonrpc.has_begun)
        tai_channel_violation(channel, "expected %s, got %s",
                              channel->options.dials ? "JSON-RPC" : "JSON-RPC or MessagePack-RPC",
                              tai_quote(in, size_min(size, 16)).text);
    return channel->jsonrpc.has_begun;
}

size_t tai_jsonrpc_read(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct jsonrpc *state = &channel->jsonrpc;
    size_t used = 0;
    while (channel_is_reading(channel) && !channel->export.stalled && !channel->in.skips_line &&
           !channel_is_native(channel)) {
        if (channel->in.is_whole && used == size)
            break;
        if (!channel->in.is_whole && !state->batch && state->scan.size == 0) {
            used += tai_json_leading_space(bytes + used, size - used);
            if (used == size || !may_begin(channel, bytes + used, size - used))
                break;
        }
        size_t step = state->batch ? read_in_batch(channel, bytes + used)
                                   : read_message(channel, bytes + used, size - used);
        tai_arena_rewind(&channel->cx->hub->decoder.trees);
        if (step == 0 && !state->batch)
            break;
        used += step;
    }
    return used;
}

void tai_jsonrpc_read_remains(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct hub *hub = channel->cx->hub;
    struct parsed message;
    if (channel_admits_plain(channel))
        tai_channel_opened(channel);
    if (parse(channel, (struct span){bytes, size}, &message))
        read_parsed(channel, &message);
    else
        refuse_unparsed(channel, true);
    tai_arena_rewind(&hub->decoder.trees);
}
