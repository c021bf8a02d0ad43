#include "rpc/msgpackrpc/msgpackrpc.h"

#include "base/text.h"
#include "rpc/answers.h"
#include "rpc/dispatch.h"
#include "rpc/input.h"
#include "rpc/outgoing.h"
#include "rpc/peer_errors.h"
#include "rpc/plain.h"
#include "rpc/replies.h"

enum { PLAIN_REQUEST, PLAIN_RESPONSE, PLAIN_NOTIFICATION };

/* Writing. */

static ALWAYS_INLINE uint8_t *begin(struct endpoint *endpoint, int kind, int64_t id, size_t room)
{
    uint8_t *out = queue_begin(&endpoint->out.queue, size_add(room, ENCODER_SLACK));
    if (unlikely(!out)) {
        tai_error_no_memory(&endpoint->cx->error);
        return NULL;
    }
    out[0] = kind == PLAIN_NOTIFICATION ? MP_FIXARRAY + 3 : MP_FIXARRAY + 4;
    out[1] = (uint8_t)kind;
    return kind == PLAIN_NOTIFICATION ? out + 2 : msgpack_put_int(out + 2, id);
}

static ALWAYS_INLINE int finish(struct endpoint *endpoint, uint8_t *out, const ta_type *type,
                                const void *value, bool is_call)
{
    struct queue *queue = &endpoint->out.queue;
    out = tai_encode(endpoint_encoder(endpoint, is_call), out, type, value);
    if (unlikely(!out)) {
        tai_queue_abandon(queue);
        endpoint_wrote_body(endpoint, false);
        return endpoint->cx->error.view.code;
    }
    queue_commit(queue, out);
    endpoint_wrote_body(endpoint, true);
    return TA_OK;
}

static int write_call(struct endpoint *endpoint, struct target *target,
                      const struct outgoing_call *call, uint32_t id)
{
    (void)target;
    size_t size = call->name_size;
    uint8_t *out = begin(endpoint, call->future ? PLAIN_REQUEST : PLAIN_NOTIFICATION, id, size);
    if (unlikely(!out))
        return TA_ENOMEM;
    out = msgpack_put_str(out, (uint32_t)size);
    text_copy_is_plain(out, call->name, size);
    return finish(endpoint, out + size, call->type, call->arguments, true);
}

static int write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                       const void *value)
{
    uint8_t *out = begin(endpoint, PLAIN_RESPONSE, id_of_token(token), 0);
    if (unlikely(!out))
        return TA_ENOMEM;
    *out = MP_NIL;
    return finish(endpoint, out + 1, type, value, false);
}

/* Writes [0, "name: message"], the only form that Neovim displays. */
static int write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    (void)is_refusal;
    if (token == 0)
        return TA_OK;
    size_t name_size = strnlen(error->name, MAX_NAME_BYTES);
    size_t message_size = strnlen(error->message, endpoint->out.max_message_bytes - ERROR_OVERHEAD);
    size_t size = name_size + 2 + message_size;
    uint8_t *out = begin(endpoint, PLAIN_RESPONSE, id_of_token(token), size);
    if (!out)
        return TA_ENOMEM;

    char *text =
        (char *)msgpack_put_str(msgpack_put_int(msgpack_put_array(out, 2), 0), (uint32_t)size);
    memcpy(text, error->name, name_size);
    text[name_size] = ':';
    text[name_size + 1] = ' ';
    memcpy(text + name_size + 2, error->message, message_size);
    tai_text_repair(text, size);
    text[size] = (char)MP_NIL;
    queue_commit(&endpoint->out.queue, (uint8_t *)text + size + 1);
    return TA_OK;
}

/* Reading. */

/* The start of a message. */
struct head {
    int64_t kind; /* -1 if the message is not an array that begins with an integer */
    size_t count;
    uint64_t token; /* 0 if there is no usable id */
    const uint8_t *rest;
};

static ALWAYS_INLINE const uint8_t *get_integer(const uint8_t *in, const uint8_t *end,
                                                int64_t *number)
{
    const uint8_t *next = msgpack_get_int(in, end, number);
    if (likely(next))
        return next;
    ta_value token;
    next = tai_msgpack_get(in, end, &token);
    if (!next || token.kind != TA_INT)
        return NULL;
    *number = token.as.integer;
    return next;
}

static ALWAYS_INLINE struct head get_head(const uint8_t *in, const uint8_t *end)
{
    struct head head = {-1, *in & 15, 0, in + 1};
    if (unlikely((*in & 0xf0) != MP_FIXARRAY)) {
        ta_value list;
        head.rest = tai_msgpack_get(in, end, &list);
        head.count = head.rest && list.kind == TA_LIST ? list.count : 0;
    }
    int64_t number;
    if (unlikely(head.count < 2 || !(head.rest = get_integer(head.rest, end, &number))))
        return head;
    head.kind = number;

    /* The specification's ids are 32 bits wide, but any integer that we can echo will do. */
    if (head.kind != PLAIN_NOTIFICATION &&
        likely(head.rest = get_integer(head.rest, end, &number)) &&
        id_of_token(token_of_id(number)) == number)
        head.token = token_of_id(number);
    return head;
}

/* Fails the request or response that these bytes begin, if they include its id. Then closes. */
static COLD void reject(struct endpoint *endpoint, const uint8_t *in, size_t size,
                        const ta_error *error)
{
    struct head head = get_head(in, in + size);
    if (head.kind == PLAIN_REQUEST && head.token)
        tai_dispatch_refuse(endpoint, &(struct call){.token = head.token}, error);
    if (head.kind == PLAIN_RESPONSE && head.token)
        tai_future_fail_handle(
            endpoint->cx, asks_take(&endpoint->asks, (uint32_t)id_of_token(head.token)), error);
    tai_endpoint_reject(endpoint, error);
}

static ALWAYS_INLINE const uint8_t *get_name(const uint8_t *in, const uint8_t *end,
                                             struct span *name)
{
    if (likely(in < end && (*in & 0xe0) == MP_FIXSTR)) {
        *name = (struct span){in + 1, *in & 31};
        return in + 1 + name->size;
    }
    ta_value token;
    in = tai_msgpack_get(in, end, &token);
    if (!in || (token.kind != TA_STRING && token.kind != TA_BYTES))
        return NULL;
    *name = (struct span){token.as.bytes, token.count};
    return in;
}

/* Returns false if the call must wait. `*to` is that of the previous call of this read. */
static ALWAYS_INLINE bool read_call(struct endpoint *endpoint, struct head head, const uint8_t *end,
                                    struct destination *to)
{
    static const uint8_t no_arguments[1 + DECODER_OVERREAD] = {MP_FIXARRAY};

    /* What comes back from a POST is an answer, whatever it looks like. */
    if (unlikely(!to->is_ordinary) && endpoint->options.posts)
        return true;
    struct call call = {.token = head.token, .body.is_call = true};
    size_t whole = head.kind == PLAIN_REQUEST ? 4 : 3;
    const uint8_t *body = get_name(head.rest, end, &call.name);
    if (unlikely(!body || head.count > whole)) {
        if (!endpoint_takes_calls(endpoint)) {
            endpoint->published.stall.is_active = true;
            return false;
        }
        ta_error error = {TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL),
                          "a request is [0, id, method, params], and a notification is "
                          "[2, method, params], where the method is a string"};
        tai_dispatch_refuse(endpoint, &(struct call){.token = head.token}, &error);
        return true;
    }
    call.body.bytes = likely(head.count == whole) ? (struct span){body, (size_t)(end - body)}
                                                  : (struct span){no_arguments, 1};
    if (unlikely(endpoint->state >= ENDPOINT_CLOSING))
        return true;
    if (unlikely(endpoint_expects_handshake(endpoint)))
        return endpoint->options.handshake->serve(endpoint, &call);
    dispatch_find_named(endpoint, call.name, to);
    return !call_arrive(endpoint, &call) ||
           dispatch_call(endpoint, &endpoint->published, to, &call, ANY_CALL);
}

/* If `future` is 0, the error answers our handshake. */
static COLD void read_error(struct endpoint *endpoint, ta_handle future, struct span whole)
{
    ta_ctx *cx = endpoint->cx;
    ta_value response;
    ta_error error = endpoint_decode(endpoint, &(struct body){.bytes = whole}, ta_typeof(ta_value),
                                     &response) == TA_OK
                         ? tai_peer_error_plain(cx, response.as.items[2])
                         : tai_peer_error_unreadable(cx);
    if (future)
        tai_future_fail_handle(cx, future, &error);
    else
        endpoint->options.handshake->refused(endpoint, &error);
    arena_sweep(&cx->arena);
}

/* A response to an id that is not in flight is ignored. Returns false if it must wait. */
static ALWAYS_INLINE bool read_response(struct endpoint *endpoint, struct head head,
                                        struct span whole)
{
    const uint8_t *end = (const uint8_t *)whole.bytes + whole.size;
    struct body result = {.bytes = {head.rest + 1, (size_t)(end - head.rest) - 1}};
    bool succeeded = *head.rest == MP_NIL;
    int64_t id = id_of_token(head.token);
    if (unlikely(!succeeded) &&
        !tai_large_body_await_answer(endpoint, &(struct body){.bytes = whole}, ta_typeof(ta_value)))
        return false;
    if (unlikely(endpoint->state == ENDPOINT_HANDSHAKE) && endpoint->options.dials &&
        id == HANDSHAKE_ID) {
        if (succeeded)
            endpoint->options.handshake->answered(endpoint, &result);
        else
            read_error(endpoint, 0, whole);
        return true;
    }
    if (unlikely(whole.size > LARGE_BODY) && succeeded &&
        !tai_answer_await(endpoint, asks_find(&endpoint->asks, (uint32_t)id), result, false))
        return false;
    ta_handle future = id == (uint32_t)id ? asks_take(&endpoint->asks, (uint32_t)id) : 0;
    if (likely(succeeded))
        tai_answer_take(endpoint, future, result);
    else if (future)
        read_error(endpoint, future, whole);
    return true;
}

/* Returns false if the message must wait. */
static ALWAYS_INLINE bool read_message(struct endpoint *endpoint, const uint8_t *in, size_t size,
                                       struct destination *to)
{
    struct head head = get_head(in, in + size);
    if ((head.kind == PLAIN_REQUEST && head.token) || head.kind == PLAIN_NOTIFICATION)
        return read_call(endpoint, head, in + size, to);
    if (head.kind == PLAIN_RESPONSE && head.token && head.count == 4)
        return read_response(endpoint, head, (struct span){in, size});
    tai_endpoint_protocol_error(endpoint, "%s is not a request, a response or a notification",
                                tai_quote(in, size).text);
    return true;
}

static size_t read(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    struct error *error = &rpc_loop(endpoint->cx)->error;
    struct scan *scan = endpoint->dialect_state;
    struct destination to = {0};
    const size_t slice = size_min(size, scan->size + LARGE_BODY);
    size_t used = 0;
    while (used < slice && endpoint_reads_on(endpoint, scan)) {
        const uint8_t *in = bytes + used;
        if (unlikely(!msgpack_is_array(*in))) {
            tai_endpoint_protocol_error(endpoint, "expected a MessagePack array, got %s",
                                        tai_quote(in, size_min(size - used, 16)).text);
            break;
        }
        int status =
            tai_msgpack_scan(scan, in, slice - used, endpoint->limits->max_message_bytes, error);
        if (unlikely(status < 0))
            reject(endpoint, in, size - used, &error->view);
        if (status != TA_OK || !read_message(endpoint, in, scan->size, &to))
            break;
        used += scan->size;
        *scan = SCAN_START;
    }
    if (unlikely(slice < size) && endpoint_reads_on(endpoint, scan))
        endpoint_yield(endpoint);
    return used;
}

static void read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    if (size == 0) {
        tai_endpoint_protocol_error(endpoint, "expected a MessagePack array, got nothing");
        return;
    }
    struct error error;
    tai_error_set(&error, TA_EFORMAT, "the input ended %zu bytes into a message", size);
    struct head head = get_head(bytes, bytes + size);
    if (head.kind == PLAIN_REQUEST && head.token)
        tai_dispatch_refuse(endpoint, &(struct call){.token = head.token}, &error.view);
    tai_endpoint_reject(endpoint, &error.view);
}

/* The table. The state is the scan of the message at the front of the input. */

static bool open(struct endpoint *endpoint, void *state)
{
    (void)endpoint;
    *(struct scan *)state = SCAN_START;
    return true;
}

static size_t message_size(struct span output)
{
    struct scan scan = SCAN_START;
    struct error unused;
    tai_msgpack_scan(&scan, output.bytes, output.size, SIZE_MAX / 2, &unused);
    return scan.size;
}

const struct dialect tai_msgpackrpc_dialect = {
    .state_size = sizeof(struct scan),
    .open = open,

    .read = read,
    .read_remains = read_remains,
    .resume = tai_endpoint_resume_input,

    .has_room = tai_plain_has_room,
    .call = tai_plain_call,
    .write_call = write_call,
    .release = tai_plain_release,

    .reply = tai_replies_send,
    .write_reply = write_reply,
    .write_error = write_error,

    .message_size = message_size,
};
