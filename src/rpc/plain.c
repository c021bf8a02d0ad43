/*
 * Plain MessagePack-RPC: written to the letter, and read as real clients send it.
 *
 *     [0, id, method, params]    [1, id, error, result]    [2, method, params]
 */
#include "actor/future/future.h"
#include "base/text.h"
#include "rpc/answers.h"
#include "rpc/dispatch.h"
#include "rpc/foreign.h"
#include "rpc/hello.h"
#include "rpc/outgoing.h"
#include "rpc/owed.h"

enum { PLAIN_REQUEST, PLAIN_RESPONSE, PLAIN_NOTIFICATION };

/* Writing. */

static ALWAYS_INLINE uint8_t *begin(struct channel *channel, int kind, int64_t id, size_t room)
{
    uint8_t *out = queue_begin(&channel->out.queue, size_add(room, ENCODER_SLACK));
    if (unlikely(!out)) {
        tai_error_no_memory(&channel->cx->error);
        return NULL;
    }
    out[0] = kind == PLAIN_NOTIFICATION ? MP_FIXARRAY + 3 : MP_FIXARRAY + 4;
    out[1] = (uint8_t)kind;
    return kind == PLAIN_NOTIFICATION ? out + 2 : msgpack_put_int(out + 2, id);
}

static ALWAYS_INLINE int finish(struct channel *channel, uint8_t *out, const ta_type *type,
                                const void *value, bool is_call)
{
    struct queue *queue = &channel->out.queue;
    out = tai_encode(channel_encoder(channel, is_call), out, type, value);
    if (unlikely(!out)) {
        tai_queue_abandon(queue);
        channel_wrote_body(channel, false);
        return channel->cx->error.view.code;
    }
    queue_commit(queue, out);
    channel_wrote_body(channel, true);
    return TA_OK;
}

static int write_call(struct channel *channel, struct target *target,
                      const struct outgoing_call *request, uint32_t id)
{
    (void)target;
    size_t size = request->name_size;
    uint8_t *out = begin(channel, request->future ? PLAIN_REQUEST : PLAIN_NOTIFICATION, id, size);
    if (unlikely(!out))
        return TA_ENOMEM;
    out = msgpack_put_str(out, (uint32_t)size);
    text_copy_is_plain(out, request->name, size);
    return finish(channel, out + size, request->type, request->arguments, true);
}

static int write_reply(struct channel *channel, uint64_t token, const ta_type *type,
                       const void *value)
{
    uint8_t *out = begin(channel, PLAIN_RESPONSE, id_of_token(token), 0);
    if (unlikely(!out))
        return TA_ENOMEM;
    *out = MP_NIL;
    return finish(channel, out + 1, type, value, false);
}

/* [0, "name: message"], the one form that Neovim shows. */
static int write_error(struct channel *channel, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    (void)is_refusal;
    if (token == 0)
        return TA_OK;
    size_t name_size = strnlen(error->name, MAX_NAME_BYTES);
    size_t message_size = strnlen(error->message, channel->out.max_message_bytes - ERROR_OVERHEAD);
    size_t size = name_size + 2 + message_size;
    uint8_t *out = begin(channel, PLAIN_RESPONSE, id_of_token(token), size);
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
    queue_commit(&channel->out.queue, (uint8_t *)text + size + 1);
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

/* Answers the request that these bytes begin, if they say enough to. Then closes. */
static COLD void reject(struct channel *channel, const uint8_t *in, size_t size,
                        const ta_error *error)
{
    struct head head = get_head(in, in + size);
    if (head.kind == PLAIN_REQUEST && head.token)
        tai_dispatch_refuse(channel, &(struct call){.token = head.token}, error);
    if (head.kind == PLAIN_RESPONSE && head.token)
        tai_future_fail_handle(channel->cx,
                               asks_take(&channel->asks, (uint32_t)id_of_token(head.token)), error);
    tai_channel_reject(channel, error);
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

/* False if the call must wait. `*to` is that of the last call of this read. */
static ALWAYS_INLINE bool read_call(struct channel *channel, struct head head, const uint8_t *end,
                                    struct destination *to)
{
    static const uint8_t no_arguments[1 + DECODER_OVERREAD] = {MP_FIXARRAY};

    /* What comes back from a POST is an answer, whatever it looks like. */
    if (unlikely(!to->is_ordinary) && channel->options.posts)
        return true;
    struct call call = {.token = head.token, .body.is_call = true};
    size_t whole = head.kind == PLAIN_REQUEST ? 4 : 3;
    const uint8_t *body = get_name(head.rest, end, &call.name);
    if (unlikely(!body || head.count > whole)) {
        if (!dispatch_has_room(channel)) {
            channel->export.stalled = true;
            return false;
        }
        ta_error error = {TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL),
                          "a request is [0, id, method, params], and a notification is "
                          "[2, method, params], where the method is a string"};
        tai_dispatch_refuse(channel, &(struct call){.token = head.token}, &error);
        return true;
    }
    call.body.bytes = likely(head.count == whole) ? (struct span){body, (size_t)(end - body)}
                                                  : (struct span){no_arguments, 1};
    if (unlikely(channel->phase == PHASE_PARTING))
        return true;
    if (unlikely(channel_is_greeted(channel)))
        return tai_hello_serve(channel, &call);
    dispatch_find_named(channel, call.name, to);
    return !call_arrive(channel, &call) ||
           dispatch_call(channel, &channel->export, to, &call, ANY_CALL);
}

/* Without a future, it is the answer to our hello. */
static COLD void read_error(struct channel *channel, ta_handle future, struct span whole)
{
    ta_ctx *cx = channel->cx;
    ta_value response;
    ta_error error = channel_decode(channel, &(struct body){.bytes = whole}, ta_typeof(ta_value),
                                    &response) == TA_OK
                         ? tai_foreign_plain_error(cx, response.as.items[2])
                         : tai_foreign_unreadable_error(cx);
    if (future)
        tai_future_fail_handle(cx, future, &error);
    else
        tai_hello_refused(channel, &error);
    arena_sweep(&cx->arena);
}

/* A response to an id that is not in flight is ignored. False if it must wait. */
static ALWAYS_INLINE bool read_response(struct channel *channel, struct head head,
                                        struct span whole)
{
    const uint8_t *end = (const uint8_t *)whole.bytes + whole.size;
    struct body result = {.bytes = {head.rest + 1, (size_t)(end - head.rest) - 1}};
    bool succeeded = *head.rest == MP_NIL;
    int64_t id = id_of_token(head.token);
    if (unlikely(!succeeded) &&
        !tai_large_await_answer(channel, &(struct body){.bytes = whole}, ta_typeof(ta_value)))
        return false;
    if (unlikely(channel->phase == PHASE_GREETING) && channel->options.dials && id == HELLO_ID) {
        if (succeeded)
            tai_hello_answered(channel, &result);
        else
            read_error(channel, 0, whole);
        return true;
    }
    if (unlikely(whole.size > LARGE_BODY) && succeeded &&
        !tai_answer_await(channel, asks_find(&channel->asks, (uint32_t)id), result, false))
        return false;
    ta_handle future = id == (uint32_t)id ? asks_take(&channel->asks, (uint32_t)id) : 0;
    if (likely(succeeded))
        tai_answer_take(channel, future, result);
    else if (future)
        read_error(channel, future, whole);
    return true;
}

/* False if the message must wait. */
static ALWAYS_INLINE bool read_message(struct channel *channel, const uint8_t *in, size_t size,
                                       struct destination *to)
{
    struct head head = get_head(in, in + size);
    if ((head.kind == PLAIN_REQUEST && head.token) || head.kind == PLAIN_NOTIFICATION)
        return read_call(channel, head, in + size, to);
    if (head.kind == PLAIN_RESPONSE && head.token && head.count == 4)
        return read_response(channel, head, (struct span){in, size});
    tai_channel_violation(channel, "%s is not a request, a response or a notification",
                          tai_quote(in, size).text);
    return true;
}

static size_t read(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct error *error = &hub_of(channel->cx)->error;
    struct scan *scan = &channel->in.scan;
    struct destination to = {0};
    const size_t slice = size_min(size, scan->size + LARGE_BODY);
    size_t used = 0;
    while (used < slice && channel_is_reading_plain(channel)) {
        const uint8_t *in = bytes + used;
        if (unlikely(!msgpack_is_array(*in))) {
            tai_channel_violation(channel, "expected a MessagePack array, got %s",
                                  tai_quote(in, size_min(size - used, 16)).text);
            break;
        }
        int status =
            tai_msgpack_scan(scan, in, slice - used, channel->limits->max_message_bytes, error);
        if (unlikely(status < 0))
            reject(channel, in, size - used, &error->view);
        if (status != TA_OK || !read_message(channel, in, scan->size, &to))
            break;
        used += scan->size;
        *scan = SCAN_START;
    }
    if (unlikely(slice < size) && channel_is_reading_plain(channel))
        channel_yield(channel);
    return used;
}

static void read_remains(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct error error;
    tai_error_set(&error, TA_EFORMAT, "the input ended %zu bytes into a message", size);
    struct head head = get_head(bytes, bytes + size);
    if (head.kind == PLAIN_REQUEST && head.token)
        tai_dispatch_refuse(channel, &(struct call){.token = head.token}, &error.view);
    tai_channel_reject(channel, &error.view);
}

const struct dialect tai_plain_dialect = {.read = read,
                                          .read_remains = read_remains,
                                          .call = tai_outgoing_call,
                                          .reply = tai_owed_reply,
                                          .write_call = write_call,
                                          .write_reply = write_reply,
                                          .write_error = write_error};
