#include "rpc/jsonrpc/write.h"

#include "codec/common/number.h"
#include "codec/json/text.h"
#include "rpc/coding.h"
#include "rpc/jsonrpc/pending.h"
#include "rpc/output.h"

/* An upper bound on the size of a message without its id, its name, and its value or text. */
enum { MESSAGE_OVERHEAD = 160 };

/* Calls. */

static int abandon(struct endpoint *endpoint, struct queue *queue)
{
    tai_queue_abandon(queue);
    endpoint_wrote_body(endpoint, false);
    return endpoint->cx->error.view.code;
}

/* Writes a value, and closes the message's object. */
static uint8_t *put_last_value(struct encoder *encoder, uint8_t *out, const ta_type *type,
                               const void *value)
{
    out = tai_encode(encoder, out, type, value);
    out = out ? encoder_room(encoder, out, 0) : NULL;
    return out ? encoder_check_size(encoder, json_put_literal(out, "}")) : NULL;
}

int tai_jsonrpc_write_call(struct endpoint *endpoint, struct target *target,
                           const struct outgoing_call *call, uint32_t id)
{
    (void)target;
    struct queue *queue = &endpoint->out.queue;
    size_t name_room = json_text_room(call->name, (size_t)2 * MAX_NAME_BYTES * JSON_ESCAPE_BYTES);
    uint8_t *out = queue_begin(queue, MESSAGE_OVERHEAD + name_room);
    if (unlikely(!out))
        return tai_error_no_memory(&endpoint->cx->error);
    out = json_put_literal(out, "{\"jsonrpc\":\"2.0\"");
    if (call->future)
        out = number_put_uint(json_put_literal(out, ",\"id\":"), id);
    out = tai_json_put_text(json_put_literal(out, ",\"method\":"), name_room, call->name);
    out = put_last_value(tai_endpoint_encoder(endpoint, queue, true),
                         json_put_literal(out, ",\"params\":"), call->type, call->arguments);
    if (unlikely(!out))
        return abandon(endpoint, queue);
    queue_commit(queue, json_put_literal(out, "\n"));
    endpoint_wrote_body(endpoint, true);
    return TA_OK;
}

/* Answers. */

struct answer {
    struct batch *batch;
    struct queue *queue;
    struct span id;
    uint8_t digits[NUMBER_ROOM];
};

static void init_answer(struct answer *answer, struct endpoint *endpoint, struct batch *batch,
                        struct span id)
{
    answer->batch = batch;
    answer->queue = batch ? &batch->answers : &endpoint->out.queue;
    answer->id = id;
}

static void init_answer_for_token(struct answer *answer, struct endpoint *endpoint, uint64_t token)
{
    const struct saved_id *saved = saved_id_of(token);
    if (saved) {
        init_answer(answer, endpoint, saved->batch, (struct span){saved->id, saved->id_size});
        return;
    }
    size_t size = (size_t)(number_put_int(answer->digits, id_of_token(token)) - answer->digits);
    init_answer(answer, endpoint, NULL, (struct span){answer->digits, size});
}

static uint8_t *begin_answer(const struct answer *answer, size_t room)
{
    uint8_t *out = queue_begin(answer->queue, MESSAGE_OVERHEAD + answer->id.size + room);
    if (unlikely(!out))
        return NULL;
    out = json_put_literal(out, "{\"jsonrpc\":\"2.0\",\"id\":");
    return json_put_raw(out, answer->id.bytes, answer->id.size);
}

static void commit_answer(const struct answer *answer, uint8_t *out)
{
    *out = answer->batch ? ',' : '\n';
    queue_commit(answer->queue, out + 1);
    if (answer->batch)
        answer->batch->answer_count++;
}

/* Returns how much of the message limit is left for one more answer. */
static size_t room_for(const struct endpoint *endpoint, const struct answer *answer)
{
    size_t limit = endpoint->out.max_message_bytes;
    return limit - (answer->batch ? size_min(queue_size(answer->queue) + 2, limit) : 0);
}

int tai_jsonrpc_write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                            const void *value)
{
    struct answer answer;
    init_answer_for_token(&answer, endpoint, token);
    uint8_t *out = begin_answer(&answer, 0);
    if (unlikely(!out))
        return tai_error_no_memory(&endpoint->cx->error);

    char root[48];
    struct encoder *encoder = tai_endpoint_encoder(endpoint, answer.queue, false);
    if (answer.batch) {
        snprintf(root, sizeof root, "$[%zu].result", answer.batch->answer_count);
        encoder->root = root;
    }
    out = put_last_value(encoder, json_put_literal(out, ",\"result\":"), type, value);
    encoder->root = NULL;
    if (out && (size_t)(out - answer.queue->sink.start) > room_for(endpoint, &answer))
        out = tai_encoder_refuse(encoder, TA_ELIMIT,
                                 "the answers to a batch are over %s (limit max_message_bytes)",
                                 tai_size_phrase(encoder->max_bytes).text);
    if (unlikely(!out))
        return abandon(endpoint, answer.queue);
    commit_answer(&answer, out);
    tai_jsonrpc_free_id(endpoint, token);
    endpoint_wrote_body(endpoint, true);
    return TA_OK;
}

ptrdiff_t tai_jsonrpc_write_line(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                 const void *value)
{
    (void)token;
    struct queue *queue = &endpoint->out.queue;
    uint8_t *out = queue_begin(queue, MESSAGE_OVERHEAD);
    if (!out)
        return tai_error_no_memory(&endpoint->cx->error);
    struct encoder *encoder = tai_endpoint_encoder(endpoint, queue, false);
    encoder->root = "$";
    out = tai_encode(encoder, out, type, value);
    out = out ? encoder_room(encoder, out, 0) : NULL;
    if (!out)
        return abandon(endpoint, queue);

    size_t size = queue_commit(queue, json_put_literal(out, "\n"));
    endpoint_wrote_body(endpoint, true);
    return (ptrdiff_t)size;
}

ptrdiff_t tai_jsonrpc_write_shared_lines(struct endpoint *endpoint, uint64_t token,
                                         struct shared_items items)
{
    (void)token;
    struct queue *queue = &endpoint->out.queue;
    uint64_t start = queue->committed;
    for (size_t i = 0; i < items.count; i++) {
        uint8_t *out = queue_begin(queue, queue_room_for_shared(items.bodies[i]) + 1);
        if (!out || !queue_commit_shared(queue, out, items.bodies[i], span_of("\n")))
            return tai_error_no_memory(&endpoint->cx->error);
    }
    return (ptrdiff_t)(queue->committed - start);
}

/* Returns the specification's message for a code, if its examples show one; otherwise NULL. */
static const char *title_of(int number)
{
    if (number == JSONRPC_PARSE_ERROR)
        return "Parse error";
    if (number == JSONRPC_INVALID_REQUEST)
        return "Invalid Request";
    return number == JSONRPC_NO_METHOD ? "Method not found" : NULL;
}

static bool put_error(struct endpoint *endpoint, const struct answer *answer, int number,
                      const ta_error *error)
{
    size_t most = size_max(room_for(endpoint, answer), KIB) - MAX_NAME_BYTES - MESSAGE_OVERHEAD;
    size_t room = json_text_room(error->message, most);
    uint8_t *out = begin_answer(answer, MAX_NAME_BYTES + room);
    if (!out)
        return false;
    const char *title = title_of(number);
    out = number_put_int(json_put_literal(out, ",\"error\":{\"code\":"), number);
    out = json_put_literal(out, ",\"message\":");
    out = title ? tai_json_put_text(out, 32, title) : tai_json_put_text(out, room, error->message);
    out = json_put_literal(out, ",\"data\":{\"name\":");
    out = tai_json_put_text(out, MAX_NAME_BYTES, error->name);
    if (title)
        out = tai_json_put_text(json_put_literal(out, ",\"detail\":"), room, error->message);
    commit_answer(answer, json_put_literal(out, "}}}"));
    return true;
}

static int number_of(int code, bool is_refusal)
{
    if (!is_refusal || code == TA_EFAILED)
        return code == TA_EFAILED ? JSONRPC_APPLICATION_ERROR : JSONRPC_INTERNAL_ERROR;
    switch (code) {
    case TA_ENOMETHOD:
        return JSONRPC_NO_METHOD;
    case TA_EPROTOCOL:
        return JSONRPC_INVALID_REQUEST;
    case TA_ETYPE:
    case TA_EFORMAT:
    case TA_ELIMIT:
    case TA_EDENIED:
        return JSONRPC_INVALID_PARAMS;
    default:
        return JSONRPC_INTERNAL_ERROR;
    }
}

int tai_jsonrpc_write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                            bool is_refusal)
{
    if (token == 0)
        return TA_OK;

    struct answer answer;
    init_answer_for_token(&answer, endpoint, token);
    if (!put_error(endpoint, &answer, number_of(error->code, is_refusal), error))
        return TA_ENOMEM;
    tai_jsonrpc_free_id(endpoint, token);
    return TA_OK;
}

void tai_jsonrpc_refuse(struct endpoint *endpoint, struct span id, int number,
                        const ta_error *error)
{
    if (!endpoint_can_write(endpoint))
        return;
    struct answer answer;
    init_answer(&answer, endpoint, jsonrpc_of(endpoint)->batch, id);
    if (!put_error(endpoint, &answer, number, error))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    endpoint_committed(endpoint);
}
