/*
 * JSON-RPC 2.0: writing. Each message is one line.
 */
#include "codec/common/number.h"
#include "codec/json/text.h"
#include "rpc/coding.h"
#include "rpc/jsonrpc/jsonrpc.h"
#include "rpc/jsonrpc/state.h"
#include "rpc/output.h"

#include <tellask/heap.h>

/* More than all that is in a message besides its id, its name and its value or text. */
enum { WRAPPING = 160 };

struct ticket {
    struct list link;
    struct batch *batch;
    size_t id_size;
    uint8_t id[];
};

/* Batches. */

bool tai_jsonrpc_begin_batch(struct endpoint *endpoint, size_t size, size_t count)
{
    struct batch *batch = ta_alloc(sizeof *batch);
    if (!batch)
        return false;
    *batch = (struct batch){.users = 1, .size = size, .count = count};
    tai_queue_init(&batch->answers, &endpoint->account);
    account_charge(&endpoint->account, sizeof *batch);
    list_append(&jsonrpc_of(endpoint)->batches, &batch->link);
    jsonrpc_of(endpoint)->batch = batch;
    return true;
}

static void free_batch(struct endpoint *endpoint, struct batch *batch)
{
    list_remove(&batch->link);
    queue_clear(&batch->answers);
    account_refund(&endpoint->account, sizeof *batch);
    ta_free(batch);
}

/* Each answer has a comma after it. */
static void send_batch(struct endpoint *endpoint, struct queue *answers)
{
    uint8_t *out = queue_begin(&endpoint->out.queue, queue_size(answers) + 2);
    if (!out) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return;
    }
    *out++ = '[';
    for (struct span span; tai_queue_read(answers, answers->released, &span, 1) > 0;) {
        out = json_put_raw(out, span.bytes, span.size);
        tai_queue_release(answers, answers->released + span.size);
    }
    queue_commit(&endpoint->out.queue, json_put_literal(out - 1, "]\n"));
}

static void release_batch(struct endpoint *endpoint, struct batch *batch)
{
    if (--batch->users > 0)
        return;
    if (batch->answer_count > 0 && endpoint_can_write(endpoint))
        send_batch(endpoint, &batch->answers);
    free_batch(endpoint, batch);
}

void tai_jsonrpc_end_batch(struct endpoint *endpoint)
{
    release_batch(endpoint, jsonrpc_of(endpoint)->batch);
    jsonrpc_of(endpoint)->batch = NULL;
    endpoint_committed(endpoint);
}

/* Tickets. */

static struct ticket *ticket_of(uint64_t token)
{
    return token % 2 == 0 ? load_pointer(&token) : NULL;
}

uint64_t tai_jsonrpc_take_ticket(struct endpoint *endpoint, struct span id)
{
    struct ticket *ticket = ta_alloc(sizeof *ticket + id.size);
    if (!ticket)
        return 0;
    *ticket = (struct ticket){.batch = jsonrpc_of(endpoint)->batch, .id_size = id.size};
    memcpy(ticket->id, id.bytes, id.size);
    if (ticket->batch)
        ticket->batch->users++;
    list_append(&jsonrpc_of(endpoint)->tickets, &ticket->link);
    account_charge(&endpoint->account, sizeof *ticket + id.size);
    return (uintptr_t)ticket;
}

void tai_jsonrpc_return_ticket(struct endpoint *endpoint, uint64_t token)
{
    struct ticket *ticket = ticket_of(token);
    if (!ticket)
        return;
    if (ticket->batch)
        release_batch(endpoint, ticket->batch);
    list_remove(&ticket->link);
    account_refund(&endpoint->account, sizeof *ticket + ticket->id_size);
    ta_free(ticket);
}

void tai_jsonrpc_free(struct endpoint *endpoint, struct jsonrpc *state)
{
    for (struct list *node; (node = list_take(&state->tickets));)
        ta_free(container_of(node, struct ticket, link));
    for (struct list *node; (node = list_take(&state->batches));)
        free_batch(endpoint, container_of(node, struct batch, link));
}

/* Calls. */

static int abandon(struct endpoint *endpoint, struct queue *queue)
{
    tai_queue_abandon(queue);
    endpoint_wrote_body(endpoint, false);
    return endpoint->cx->error.view.code;
}

/* Closes the message's object. */
static uint8_t *put_last_value(struct encoder *encoder, uint8_t *out, const ta_type *type,
                               const void *value)
{
    out = tai_encode(encoder, out, type, value);
    out = out ? encoder_room(encoder, out, 0) : NULL;
    return out ? encoder_check_size(encoder, json_put_literal(out, "}")) : NULL;
}

int tai_jsonrpc_write_call(struct endpoint *endpoint, struct target *target,
                           const struct outgoing_call *request, uint32_t id)
{
    (void)target;
    struct queue *queue = &endpoint->out.queue;
    size_t name_room =
        json_text_room(request->name, (size_t)2 * MAX_NAME_BYTES * JSON_ESCAPE_BYTES);
    uint8_t *out = queue_begin(queue, WRAPPING + name_room);
    if (unlikely(!out))
        return tai_error_no_memory(&endpoint->cx->error);
    out = json_put_literal(out, "{\"jsonrpc\":\"2.0\"");
    if (request->future)
        out = number_put_uint(json_put_literal(out, ",\"id\":"), id);
    out = tai_json_put_text(json_put_literal(out, ",\"method\":"), name_room, request->name);
    out = put_last_value(tai_endpoint_encoder(endpoint, queue, true),
                         json_put_literal(out, ",\"params\":"), request->type, request->arguments);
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

static void address(struct answer *answer, struct endpoint *endpoint, struct batch *batch,
                    struct span id)
{
    answer->batch = batch;
    answer->queue = batch ? &batch->answers : &endpoint->out.queue;
    answer->id = id;
}

static void address_token(struct answer *answer, struct endpoint *endpoint, uint64_t token)
{
    const struct ticket *ticket = ticket_of(token);
    if (ticket) {
        address(answer, endpoint, ticket->batch, (struct span){ticket->id, ticket->id_size});
        return;
    }
    size_t size = (size_t)(number_put_int(answer->digits, id_of_token(token)) - answer->digits);
    address(answer, endpoint, NULL, (struct span){answer->digits, size});
}

static uint8_t *begin_answer(const struct answer *answer, size_t room)
{
    uint8_t *out = queue_begin(answer->queue, WRAPPING + answer->id.size + room);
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

/* What is left of the limit for one more answer. */
static size_t room_for(const struct endpoint *endpoint, const struct answer *answer)
{
    size_t limit = endpoint->out.max_message_bytes;
    return limit - (answer->batch ? size_min(queue_size(answer->queue) + 2, limit) : 0);
}

int tai_jsonrpc_write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                            const void *value)
{

    struct answer answer;
    address_token(&answer, endpoint, token);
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
    tai_jsonrpc_return_ticket(endpoint, token);
    endpoint_wrote_body(endpoint, true);
    return TA_OK;
}

ptrdiff_t tai_jsonrpc_write_line(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                 const void *value)
{
    (void)token;
    struct queue *queue = &endpoint->out.queue;
    uint8_t *out = queue_begin(queue, WRAPPING);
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

/* The specification's own words, where it has examples that show them. */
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
    size_t most = size_max(room_for(endpoint, answer), KIB) - MAX_NAME_BYTES - WRAPPING;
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
    address_token(&answer, endpoint, token);
    if (!put_error(endpoint, &answer, number_of(error->code, is_refusal), error))
        return TA_ENOMEM;
    tai_jsonrpc_return_ticket(endpoint, token);
    return TA_OK;
}

void tai_jsonrpc_refuse(struct endpoint *endpoint, struct span id, int number,
                        const ta_error *error)
{
    if (!endpoint_can_write(endpoint))
        return;
    struct answer answer;
    address(&answer, endpoint, jsonrpc_of(endpoint)->batch, id);
    if (!put_error(endpoint, &answer, number, error))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    endpoint_committed(endpoint);
}
