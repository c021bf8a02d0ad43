/*
 * JSON-RPC 2.0: reading. Messages may span lines, or share one.
 *
 * A batch is first checked whole, since none of it may run if it is malformed. Its requests are
 * then read one by one, so that it can wait for room between any two.
 *
 * A client answers only what names a method, and over POST nothing: anything else may itself be an
 * answer, and the two sides would go on for ever.
 */
#include "actor/future.h"
#include "base/text.h"
#include "codec/common/number.h"
#include "codec/json/text.h"
#include "rpc/answers.h"
#include "rpc/foreign.h"
#include "rpc/hello.h"
#include "rpc/jsonrpc_envelope.h"

#include <tellask/heap.h>
#include <tellask/value.h>

#define NO_ID ((struct span){"null", 4})

static bool is_id(const ta_value *id)
{
    return id->kind <= TA_STRING && id->kind != TA_BOOL;
}

/* An id goes back just as it was written. */
static struct span text_of_id(const struct envelope *message)
{
    bool has_id = envelope_has(message, MEMBER_ID) && is_id(&message->id);
    return has_id ? message->values[MEMBER_ID] : NO_ID;
}

/* Whether there is no room for an answer, so that the message must wait. */
static bool must_wait(struct channel *channel)
{
    channel->export.stalled = !dispatch_has_room(channel);
    return channel->export.stalled;
}

/* A member that is missing is null. */
static struct body body_of(const struct envelope *message, enum member member,
                           struct excerpt *excerpt, const char *root)
{
    static const char null[4 + DECODER_OVERREAD] = "null";
    bool is_there = envelope_has(message, member);
    *excerpt = (struct excerpt){is_there ? message->text.bytes : null, root};
    return (struct body){.bytes = is_there ? message->values[member] : (struct span){null, 4},
                         .excerpt = excerpt,
                         .is_call = member == MEMBER_PARAMS};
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

static const char *fault_of(const struct envelope *message)
{
    uint8_t params = envelope_initial(message, MEMBER_PARAMS);
    if (message->initial != '{')
        return "a request must be an object";
    if (!message->has_version)
        return "a request must have \"jsonrpc\": \"2.0\"";
    if (message->method.kind != TA_STRING)
        return "a request must have a \"method\" that is a string";
    if (params != '[' && params != '{' && params != 'n')
        return "\"params\" must be an array or an object";
    return is_id(&message->id) ? NULL : "an \"id\" must be a string, a number or null";
}

static uint64_t token_for(struct channel *channel, const struct envelope *message)
{
    int64_t number = message->id.as.integer;
    bool is_small = message->id.kind == TA_INT && id_of_token(token_of_id(number)) == number;
    if ((is_small && !channel->jsonrpc.batch) || channel->output_lost)
        return token_of_id(number);
    return tai_jsonrpc_take_ticket(channel, text_of_id(message));
}

enum { ROOT_ROOM = 2 + NUMBER_ROOM };

static const char *root_in_batch(uint8_t room[ROOT_ROOM], size_t index)
{
    memcpy(number_put_uint(json_put_literal(room, "$["), index), "].params", sizeof "].params");
    return (const char *)room;
}

static bool dispatch(struct channel *channel, struct envelope *message, struct call *call)
{
    call->arguments = message->decoded == MEMBER_PARAMS ? message->value : NULL;
    if (call->arguments && !call->takes_lines)
        return dispatch_call(channel, &channel->export, &message->to, call, ANY_CALL);
    message->to.is_ordinary = false;
    return tai_dispatch_call(channel, &channel->export, call);
}

static bool read_call(struct channel *channel, struct envelope *message)
{
    const char *fault = fault_of(message);
    if (unlikely(fault))
        return refuse(channel, text_of_id(message), fault);
    if (unlikely(channel->phase == PHASE_PARTING))
        return true;

    const struct batch *batch = channel->jsonrpc.batch;
    bool has_id = envelope_has(message, MEMBER_ID);
    uint8_t room[ROOT_ROOM];
    struct excerpt excerpt;
    struct call call = {.name = {message->method.as.string, message->method.count},
                        .body = body_of(message, MEMBER_PARAMS, &excerpt,
                                        batch ? root_in_batch(room, batch->index) : "$.params"),
                        .token = has_id ? token_for(channel, message) : 0};
    if (unlikely(has_id && !call.token)) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return true;
    }
    call.takes_lines = channel->jsonrpc.takes_lines && call.token && !batch;
    if (unlikely(channel_is_greeted(channel))
            ? tai_hello_serve(channel, &call)
            : !call_arrive(channel, &call) || dispatch(channel, message, &call))
        return true;
    tai_jsonrpc_return_ticket(channel, call.token);
    return false;
}

/* Responses. */

/* Ends the ask of the message's id and gives its future; 0 if there is none. */
static ta_handle take_ask(struct channel *channel, const struct envelope *message)
{
    int64_t id = envelope_ask_id(message);
    return id >= 0 ? asks_take(&channel->asks, (uint32_t)id) : 0;
}

/*
 * For a client, a message that is neither a request nor a response. Without the id of an ask, it
 * could be the answer to any, so it ends them all. Over POST, the link knows which one to end.
 */
static COLD bool read_stray(struct channel *channel, const struct envelope *message)
{
    if (channel->options.posts)
        return true;
    char text[128];
    struct error error;
    tai_text_escape(text, sizeof text, message->text.bytes, message->text.size, false);
    tai_error_set(&error, TA_EPROTOCOL, "expected a JSON-RPC response, got %s", text);
    ta_handle future = take_ask(channel, message);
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
static COLD void read_error(struct channel *channel, const struct envelope *message,
                            ta_handle future)
{
    ta_ctx *cx = channel->cx;
    struct excerpt excerpt;
    struct body body = body_of(message, MEMBER_ERROR, &excerpt, "$.error");
    ta_value value;
    ta_error error = channel_decode(channel, &body, ta_typeof(ta_value), &value) == TA_OK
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

static void read_result(struct channel *channel, const struct envelope *message, ta_handle handle)
{
    ta_ctx *cx = channel->cx;
    struct future *future = message->decoded == MEMBER_RESULT ? future_pending(cx, handle) : NULL;
    void *place = future ? future_place(cx, future) : NULL;
    struct excerpt excerpt;
    if (likely(place))
        future_arrived(cx, future, memcpy(place, message->value, future->type->size),
                       message->serial, false);
    else
        tai_answer_take(channel, handle, body_of(message, MEMBER_RESULT, &excerpt, "$.result"));
}

/* A response to an id that is not in flight is ignored. */
static void read_response(struct channel *channel, const struct envelope *message)
{
    bool failed = envelope_initial(message, MEMBER_ERROR) != 'n';
    bool is_vague = failed && message->id.kind == TA_NIL;
    if (unlikely(channel->phase == PHASE_GREETING) && channel->options.dials &&
        (envelope_ask_id(message) == HELLO_ID || is_vague) && !channel->jsonrpc.batch) {
        struct excerpt excerpt;
        struct body body = body_of(message, MEMBER_RESULT, &excerpt, "$.result");
        if (failed)
            read_error(channel, message, 0);
        else
            tai_hello_answered(channel, &body);
        return;
    }
    ta_handle future = take_ask(channel, message);
    if (likely(!failed))
        read_result(channel, message, future);
    else if (future || (is_vague && channel->asks.count > 0 && !channel->options.posts))
        read_error(channel, message, future);
}

static COLD bool await_response(struct channel *channel, const struct envelope *message)
{
    struct excerpt excerpt;
    if (envelope_initial(message, MEMBER_ERROR) != 'n') {
        struct body body = body_of(message, MEMBER_ERROR, &excerpt, "$.error");
        return tai_large_await_answer(channel, &body, ta_typeof(ta_value));
    }
    return tai_answer_await(channel, asks_find(&channel->asks, (uint32_t)envelope_ask_id(message)),
                            body_of(message, MEMBER_RESULT, &excerpt, "$.result"), false);
}

/* Messages. These give false if the message must wait. */

static bool read_single(struct channel *channel, struct envelope *message)
{
    bool has_method = envelope_has(message, MEMBER_METHOD);
    if (!has_method &&
        (envelope_has(message, MEMBER_RESULT) || envelope_has(message, MEMBER_ERROR))) {
        if (unlikely(message->text.size > LARGE_BODY) && !await_response(channel, message))
            return false;
        read_response(channel, message);
        return true;
    }
    bool is_stray = unlikely(channel->options.dials) && (!has_method || channel->options.posts);
    return is_stray ? read_stray(channel, message) : read_call(channel, message);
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

static bool begin_batch(struct channel *channel, const struct envelope *message)
{
    size_t count = message->count;
    if (channel->options.dials && (count == 0 || count > channel->limits->max_asks))
        return read_stray(channel, message);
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
static size_t read_in_batch(struct channel *channel, const uint8_t *in, struct envelope *message)
{
    struct batch *batch = channel->jsonrpc.batch;
    size_t size = batch->size;

    /* After the bracket or the comma. */
    size_t start = batch->offset;
    start += tai_json_leading_space(in + start, size - start) + 1;
    start += tai_json_leading_space(in + start, size - start);
    struct span rest = {in + start, size - start};
    bool is_small = tai_jsonrpc_open(
        channel, (struct span){rest.bytes, size_min(rest.size, LARGE_BODY)}, false, message);

    /* Only a number can be cut off and still be read. */
    if (unlikely(!is_small || message->text.size == LARGE_BODY)) {
        int status =
            rest.size < LARGE_BODY ? TA_ENOMEM : tai_jsonrpc_open_large(channel, rest, false);
        if (status < 0)
            tai_channel_doom(channel, &tai_out_of_memory);
        if (status != TA_OK)
            return 0;
        message = channel->jsonrpc.large;
    }
    if (!read_single(channel, message))
        return 0;
    batch->offset = start + message->text.size;
    if (++batch->index < batch->count) {
        if (unlikely(start / LARGE_BODY != batch->offset / LARGE_BODY))
            channel_yield(channel);
        return 0;
    }
    tai_jsonrpc_end_batch(channel);
    return size;
}

/* Gives the bytes used. */
static size_t read_opened(struct channel *channel, struct envelope *message)
{
    bool is_read =
        message->initial == '[' ? begin_batch(channel, message) : read_single(channel, message);
    return is_read ? message->text.size : 0;
}

/* The same for a message whose end is known. */
static size_t read_scanned(struct channel *channel, struct span text, struct envelope *message)
{
    struct jsonrpc *state = &channel->jsonrpc;
    if (likely(text.size <= LARGE_BODY) && tai_jsonrpc_open(channel, text, true, message))
        return read_opened(channel, message);
    int status = text.size > LARGE_BODY ? tai_jsonrpc_open_large(channel, text, true) : TA_EFORMAT;
    if (status == TA_OK)
        return read_opened(channel, state->large);
    if (status == TA_LATER || (!channel->options.dials && must_wait(channel)))
        return 0;
    size_t dropped =
        channel->in.is_whole
            ? text.size
            : tai_json_recover(text.bytes, &state->scan, state->scanned, &channel->in.skips_line);
    refuse_unparsed(channel, dropped == 0);
    return dropped;
}

/* Reads the message at `in` if it is all there, and gives the bytes used. */
static size_t read_message(struct channel *channel, const uint8_t *in, size_t size,
                           struct envelope *message)
{
    size_t limit = channel->limits->max_message_bytes;
    struct jsonrpc *state = &channel->jsonrpc;

    /* Most have come whole. For any other, the scan finds the end before it is tried again. */
    struct span small = {in, size_min(size, size_min(limit, LARGE_BODY))};
    if (!channel->in.is_whole && state->scan.size == 0 && (*in | 0x20) == '{' &&
        likely(tai_jsonrpc_open(channel, small, false, message)))
        return read_opened(channel, message);
    if (channel->in.is_whole)
        state->scan.size = size;
    else if (state->scanned == JSON_UNFINISHED)
        state->scanned = (uint8_t)tai_json_scan(&state->scan, in, size);
    if (unlikely(state->scan.size > limit)) {
        tai_error_set(&channel->cx->hub->error, TA_ELIMIT,
                      "message is over %s (limit max_message_bytes)", tai_size_phrase(limit).text);
        refuse_unparsed(channel, true);
        return 0;
    }
    if (state->scanned == JSON_UNFINISHED && !channel->in.is_whole)
        return 0;
    size_t used = read_scanned(channel, (struct span){in, state->scan.size}, message);
    if (used > 0 || !channel->export.stalled) {
        state->scan = (struct json_scan){0};
        state->scanned = JSON_UNFINISHED;
    }
    return used;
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
    struct envelope message;
    message.to = (struct destination){0};
    size_t used = 0;
    while (channel_is_reading_plain(channel) && !channel->in.skips_line) {
        if (channel->in.is_whole && used == size)
            break;
        if (!channel->in.is_whole && !state->batch && state->scan.size == 0) {
            used += tai_json_leading_space(bytes + used, size - used);
            if (used == size || !may_begin(channel, bytes + used, size - used))
                break;
        }
        size_t step = state->batch ? read_in_batch(channel, bytes + used, &message)
                                   : read_message(channel, bytes + used, size - used, &message);
        arena_sweep(&channel->cx->arena);
        if (unlikely(state->large) && (step > 0 || !channel->export.stalled)) {
            ta_free(state->large);
            state->large = NULL;
        }
        if (step == 0 && !state->batch)
            break;
        used += step;
    }
    return used;
}

void tai_jsonrpc_read_remains(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct envelope message = {0};
    if (channel_admits_plain(channel))
        tai_channel_opened(channel);
    if (size > LARGE_BODY)
        tai_error_set(&channel->cx->hub->error, TA_EFORMAT,
                      "the input ended %zu bytes into a message", size);
    if (size <= LARGE_BODY && tai_jsonrpc_open(channel, (struct span){bytes, size}, true, &message))
        read_single(channel, &message);
    else
        refuse_unparsed(channel, true);
    arena_sweep(&channel->cx->arena);
}
