#include "rpc/jsonrpc/read.h"

#include "base/text.h"
#include "codec/common/number.h"
#include "codec/json/text.h"
#include "codec/json/token.h"
#include "rpc/answers.h"
#include "rpc/input.h"
#include "rpc/jsonrpc/envelope.h"
#include "rpc/jsonrpc/errors.h"
#include "rpc/jsonrpc/pending.h"
#include "rpc/jsonrpc/write.h"
#include "rpc/peer_errors.h"

#include <tellask/heap.h>
#include <tellask/value.h>

#define NO_ID ((struct span){"null", 4})

static bool is_id(const ta_value *id)
{
    return id->kind <= TA_STRING && id->kind != TA_BOOL;
}

/* An id is echoed exactly as it was written. */
static struct span text_of_id(const struct envelope *message)
{
    bool has_id = envelope_has(message, MEMBER_ID) && is_id(&message->id);
    return has_id ? message->values[MEMBER_ID] : NO_ID;
}

/* Stalls the input, and returns true, if there is no room for an answer. */
static bool must_wait(struct endpoint *endpoint)
{
    endpoint->published.stall.is_active = !endpoint_takes_calls(endpoint);
    return endpoint->published.stall.is_active;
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

/* Requests. These return false if the message must wait. */

static COLD bool refuse(struct endpoint *endpoint, struct span id, const char *why)
{
    if (must_wait(endpoint))
        return false;
    ta_error error = {TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL), why};
    tai_jsonrpc_refuse(endpoint, id, JSONRPC_INVALID_REQUEST, &error);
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

static uint64_t token_for(struct endpoint *endpoint, const struct envelope *message)
{
    int64_t number = message->id.as.integer;
    bool is_small = message->id.kind == TA_INT && id_of_token(token_of_id(number)) == number;
    if ((is_small && !jsonrpc_of(endpoint)->batch) || endpoint->output_lost)
        return token_of_id(number);
    return tai_jsonrpc_save_id(endpoint, text_of_id(message));
}

enum { ROOT_ROOM = 2 + NUMBER_ROOM };

static const char *root_in_batch(uint8_t room[ROOT_ROOM], size_t index)
{
    memcpy(number_put_uint(json_put_literal(room, "$["), index), "].params", sizeof "].params");
    return (const char *)room;
}

static bool dispatch(struct endpoint *endpoint, struct envelope *message, struct call *call)
{
    call->arguments = message->decoded == MEMBER_PARAMS ? message->value : NULL;
    if (call->arguments && !call->accepts_items)
        return dispatch_call(endpoint, &endpoint->published, &message->to, call, ANY_CALL);
    message->to.is_ordinary = false;
    return tai_dispatch_call(endpoint, &endpoint->published, call);
}

static bool read_call(struct endpoint *endpoint, struct envelope *message)
{
    const char *fault = fault_of(message);
    if (unlikely(fault))
        return refuse(endpoint, text_of_id(message), fault);
    if (unlikely(endpoint->state >= ENDPOINT_CLOSING))
        return true;

    const struct batch *batch = jsonrpc_of(endpoint)->batch;
    bool has_id = envelope_has(message, MEMBER_ID);
    uint8_t room[ROOT_ROOM];
    struct excerpt excerpt;
    struct call call = {.name = {message->method.as.string, message->method.count},
                        .body = body_of(message, MEMBER_PARAMS, &excerpt,
                                        batch ? root_in_batch(room, batch->index) : "$.params"),
                        .token = has_id ? token_for(endpoint, message) : 0};
    if (unlikely(has_id && !call.token)) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return true;
    }
    call.accepts_items = endpoint->dialect->begin_items && call.token && !batch;
    if (unlikely(endpoint_expects_handshake(endpoint))
            ? endpoint->options.handshake->serve(endpoint, &call)
            : !call_arrive(endpoint, &call) || dispatch(endpoint, message, &call))
        return true;
    tai_jsonrpc_free_id(endpoint, call.token);
    return false;
}

/* Responses. */

/* Removes the ask with the message's id, and returns its future; or 0 if there is none. */
static ta_handle take_ask(struct endpoint *endpoint, const struct envelope *message)
{
    int64_t id = envelope_ask_id(message);
    return id >= 0 ? asks_take(&endpoint->asks, (uint32_t)id) : 0;
}

/*
 * On a client: handles a message that is neither a request nor a response. Without the id of an
 * ask, it could be the answer to any, so it ends them all. Over POST, the link knows which ask to
 * end.
 */
static COLD bool read_unexpected(struct endpoint *endpoint, const struct envelope *message)
{
    if (endpoint->options.posts)
        return true;
    char text[128];
    struct error error;
    tai_text_escape(text, sizeof text, message->text.bytes, message->text.size, false);
    tai_error_set(&error, TA_EPROTOCOL, "expected a JSON-RPC response, got %s", text);
    ta_handle future = take_ask(endpoint, message);
    if (future)
        tai_future_fail_handle(endpoint->cx, future, &error.view);
    else if (endpoint->state == ENDPOINT_HANDSHAKE)
        endpoint->options.handshake->refused(endpoint, &error.view);
    else if (endpoint->asks.count > 0)
        tai_endpoint_reject(endpoint, &error.view);
    else
        ta_log(endpoint->cx, "%s: %s", endpoint->peer.address, error.view.message);
    return true;
}

/* An error without an id could be about any of our calls, so it ends them all. */
static COLD void read_error(struct endpoint *endpoint, const struct envelope *message,
                            ta_handle future)
{
    ta_ctx *cx = endpoint->cx;
    struct excerpt excerpt;
    struct body body = body_of(message, MEMBER_ERROR, &excerpt, "$.error");
    ta_value value;
    ta_error error = endpoint_decode(endpoint, &body, ta_typeof(ta_value), &value) == TA_OK
                         ? tai_jsonrpc_read_error(cx, value)
                         : tai_peer_error_unreadable(cx);
    if (future)
        tai_future_fail_handle(cx, future, &error);
    else if (endpoint->state == ENDPOINT_HANDSHAKE)
        endpoint->options.handshake->refused(endpoint, &error);
    else
        tai_endpoint_protocol_error(endpoint, "the peer could not read a message: %s",
                                    error.message);
    arena_sweep(&cx->arena);
}

static void read_result(struct endpoint *endpoint, const struct envelope *message, ta_handle handle)
{
    ta_ctx *cx = endpoint->cx;
    struct future *future = message->decoded == MEMBER_RESULT ? future_pending(cx, handle) : NULL;
    void *storage = future ? future_result_storage(cx, future) : NULL;
    struct excerpt excerpt;
    if (likely(storage))
        future_arrived(cx, future, memcpy(storage, message->value, future->type->size),
                       message->serial, false);
    else
        tai_answer_take(endpoint, handle, body_of(message, MEMBER_RESULT, &excerpt, "$.result"));
}

/* A response to an id that is not in flight is ignored. */
static void read_response(struct endpoint *endpoint, const struct envelope *message)
{
    bool failed = envelope_initial(message, MEMBER_ERROR) != 'n';
    bool is_error_without_id = failed && message->id.kind == TA_NIL;
    if (unlikely(endpoint->state == ENDPOINT_HANDSHAKE) && endpoint->options.dials &&
        (envelope_ask_id(message) == HANDSHAKE_ID || is_error_without_id) &&
        !jsonrpc_of(endpoint)->batch) {
        struct excerpt excerpt;
        struct body body = body_of(message, MEMBER_RESULT, &excerpt, "$.result");
        if (failed)
            read_error(endpoint, message, 0);
        else
            endpoint->options.handshake->answered(endpoint, &body);
        return;
    }
    ta_handle future = take_ask(endpoint, message);
    if (likely(!failed))
        read_result(endpoint, message, future);
    else if (future ||
             (is_error_without_id && endpoint->asks.count > 0 && !endpoint->options.posts))
        read_error(endpoint, message, future);
}

static COLD bool await_response(struct endpoint *endpoint, const struct envelope *message)
{
    struct excerpt excerpt;
    if (envelope_initial(message, MEMBER_ERROR) != 'n') {
        struct body body = body_of(message, MEMBER_ERROR, &excerpt, "$.error");
        return tai_large_body_await_answer(endpoint, &body, ta_typeof(ta_value));
    }
    return tai_answer_await(endpoint,
                            asks_find(&endpoint->asks, (uint32_t)envelope_ask_id(message)),
                            body_of(message, MEMBER_RESULT, &excerpt, "$.result"), false);
}

/* Messages. These return false if the message must wait. */

static bool read_single(struct endpoint *endpoint, struct envelope *message)
{
    bool has_method = envelope_has(message, MEMBER_METHOD);
    if (!has_method &&
        (envelope_has(message, MEMBER_RESULT) || envelope_has(message, MEMBER_ERROR))) {
        if (unlikely(message->text.size > LARGE_BODY) && !await_response(endpoint, message))
            return false;
        read_response(endpoint, message);
        return true;
    }
    bool is_unexpected =
        unlikely(endpoint->options.dials) && (!has_method || endpoint->options.posts);
    return is_unexpected ? read_unexpected(endpoint, message) : read_call(endpoint, message);
}

/*
 * Reports a message that did not parse. A client closes, since it may have been any ask's answer.
 */
static COLD void refuse_unparsed(struct endpoint *endpoint, bool closes)
{
    const ta_error *error = &rpc_loop(endpoint->cx)->error.view;
    int number = error->code == TA_EFORMAT  ? JSONRPC_PARSE_ERROR
                 : error->code == TA_ELIMIT ? JSONRPC_INVALID_REQUEST
                                            : JSONRPC_INTERNAL_ERROR;
    if (!endpoint->options.dials)
        tai_jsonrpc_refuse(endpoint, NO_ID, number, error);
    if (closes || endpoint->options.dials)
        tai_endpoint_reject(endpoint, error);
}

static bool begin_batch(struct endpoint *endpoint, const struct envelope *message)
{
    size_t count = message->count;
    if (endpoint->options.dials && (count == 0 || count > endpoint->limits->max_asks))
        return read_unexpected(endpoint, message);
    if (count == 0)
        return refuse(endpoint, NO_ID, "a batch must hold a request");
    if (count > endpoint->limits->max_asks)
        return refuse(endpoint, NO_ID, "a batch has too many requests (limit max_asks)");
    if (endpoint_expects_handshake(endpoint)) {
        struct call first = {.name = span_of("a batch"),
                             .token = tai_jsonrpc_save_id(endpoint, NO_ID)};
        bool is_refused = endpoint->options.handshake->serve(endpoint, &first);
        if (!is_refused)
            tai_jsonrpc_free_id(endpoint, first.token);
        return is_refused;
    }
    if (tai_jsonrpc_begin_batch(endpoint, message->text.size, count))
        return false;
    tai_endpoint_fail(endpoint, &tai_out_of_memory);
    return true;
}

/* Reads the next request of the batch at `in`. Returns the batch's size after the last; else 0. */
static size_t read_in_batch(struct endpoint *endpoint, const uint8_t *in, struct envelope *message)
{
    struct batch *batch = jsonrpc_of(endpoint)->batch;
    size_t size = batch->size;

    /* Skip the bracket or the comma. */
    size_t start = batch->offset;
    start += tai_json_leading_space(in + start, size - start) + 1;
    start += tai_json_leading_space(in + start, size - start);
    struct span rest = {in + start, size - start};
    bool is_small = tai_jsonrpc_parse(
        endpoint, (struct span){rest.bytes, size_min(rest.size, LARGE_BODY)}, false, message);

    /* Only a number can be truncated and still parse. */
    if (unlikely(!is_small || message->text.size == LARGE_BODY)) {
        int status =
            rest.size < LARGE_BODY ? TA_ENOMEM : tai_jsonrpc_parse_large(endpoint, rest, false);
        if (status < 0)
            tai_endpoint_fail(endpoint, &tai_out_of_memory);
        if (status != TA_OK)
            return 0;
        message = jsonrpc_of(endpoint)->large;
    }
    if (!read_single(endpoint, message))
        return 0;
    batch->offset = start + message->text.size;
    if (++batch->index < batch->count) {
        if (unlikely(start / LARGE_BODY != batch->offset / LARGE_BODY))
            endpoint_yield(endpoint);
        return 0;
    }
    tai_jsonrpc_end_batch(endpoint);
    return size;
}

/* Returns how many bytes it used. */
static size_t read_parsed(struct endpoint *endpoint, struct envelope *message)
{
    bool is_read =
        message->initial == '[' ? begin_batch(endpoint, message) : read_single(endpoint, message);
    return is_read ? message->text.size : 0;
}

/* As read_parsed, for a message whose end the scan has found. */
static size_t read_scanned(struct endpoint *endpoint, struct span text, struct envelope *message)
{
    struct jsonrpc *state = jsonrpc_of(endpoint);
    if (likely(text.size <= LARGE_BODY) && tai_jsonrpc_parse(endpoint, text, true, message))
        return read_parsed(endpoint, message);
    int status =
        text.size > LARGE_BODY ? tai_jsonrpc_parse_large(endpoint, text, true) : TA_EFORMAT;
    if (status == TA_OK)
        return read_parsed(endpoint, state->large);
    if (status == TA_LATER || (!endpoint->options.dials && must_wait(endpoint)))
        return 0;
    size_t dropped =
        endpoint->in.is_whole
            ? text.size
            : tai_json_recover(text.bytes, &state->scan, state->scanned, &endpoint->in.skips_line);
    refuse_unparsed(endpoint, dropped == 0);
    return dropped;
}

/* Reads the message at `in` if it is complete. Returns how many bytes it used. */
static size_t read_message(struct endpoint *endpoint, const uint8_t *in, size_t size,
                           struct envelope *message)
{
    size_t limit = endpoint->limits->max_message_bytes;
    struct jsonrpc *state = jsonrpc_of(endpoint);

    /* Most messages arrive whole. For any other, the scan finds the end before the next parse. */
    struct span small = {in, size_min(size, size_min(limit, LARGE_BODY))};
    if (!endpoint->in.is_whole && state->scan.size == 0 && json_is_opener(*in) &&
        likely(tai_jsonrpc_parse(endpoint, small, false, message)))
        return read_parsed(endpoint, message);
    if (endpoint->in.is_whole)
        state->scan.size = size;
    else if (state->scanned == JSON_UNFINISHED)
        state->scanned = (uint8_t)tai_json_scan(&state->scan, in, size);
    if (unlikely(state->scan.size > limit)) {
        tai_error_set(&rpc_loop(endpoint->cx)->error, TA_ELIMIT,
                      "message is over %s (limit max_message_bytes)", tai_size_phrase(limit).text);
        refuse_unparsed(endpoint, true);
        return 0;
    }
    if (state->scanned == JSON_UNFINISHED && !endpoint->in.is_whole)
        return 0;
    size_t used = read_scanned(endpoint, (struct span){in, state->scan.size}, message);
    if (used > 0 || !endpoint->published.stall.is_active) {
        state->scan = (struct json_scan){0};
        state->scanned = JSON_UNFINISHED;
    }
    return used;
}

/* Anything but JSON-RPC at the start closes the connection, so a web page cannot post to it. */
static bool may_begin(struct endpoint *endpoint, const uint8_t *in, size_t size)
{
    if (size < 3 && memcmp(in, "\xef\xbb", size) == 0)
        return false;
    jsonrpc_of(endpoint)->has_begun |= json_is_opener(*in);
    if (!jsonrpc_of(endpoint)->has_begun)
        tai_endpoint_protocol_error(endpoint, "expected %s, got %s",
                                    endpoint->options.dials ? "JSON-RPC"
                                                            : "JSON-RPC or MessagePack-RPC",
                                    tai_quote(in, size_min(size, 16)).text);
    return jsonrpc_of(endpoint)->has_begun;
}

size_t tai_jsonrpc_read(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    struct jsonrpc *state = jsonrpc_of(endpoint);
    struct envelope message;
    message.to = (struct destination){0};
    size_t used = 0;
    while (endpoint_reads_on(endpoint, state) && !endpoint->in.skips_line) {
        if (endpoint->in.is_whole && used == size)
            break;
        if (!endpoint->in.is_whole && !state->batch && state->scan.size == 0) {
            used += tai_json_leading_space(bytes + used, size - used);
            if (used == size || !may_begin(endpoint, bytes + used, size - used))
                break;
        }
        size_t step = state->batch ? read_in_batch(endpoint, bytes + used, &message)
                                   : read_message(endpoint, bytes + used, size - used, &message);
        arena_sweep(&endpoint->cx->arena);
        if (unlikely(state->large) && (step > 0 || !endpoint->published.stall.is_active)) {
            ta_free(state->large);
            state->large = NULL;
        }
        if (step == 0 && !state->batch)
            break;
        used += step;
    }
    return used;
}

void tai_jsonrpc_read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    struct envelope message = {0};
    endpoint_skip_handshake(endpoint);
    if (size > LARGE_BODY)
        tai_error_set(&rpc_loop(endpoint->cx)->error, TA_EFORMAT,
                      "the input ended %zu bytes into a message", size);
    if (size <= LARGE_BODY &&
        tai_jsonrpc_parse(endpoint, (struct span){bytes, size}, true, &message))
        read_single(endpoint, &message);
    else
        refuse_unparsed(endpoint, size > 0);
    arena_sweep(&endpoint->cx->arena);
}
