#include "rpc/native/read_control.h"

#include "base/text.h"
#include "rpc/coding.h"
#include "rpc/exports.h"
#include "rpc/native/lost_tells.h"
#include "rpc/native/parse.h"
#include "rpc/native/read_answers.h"
#include "rpc/peer_errors.h"
#include "rpc/replies.h"
#include "rpc/retries.h"
#include "transport/connection.h"

#include <tellask/heap.h>

/* Decodes a body whose form the protocol defines. */
static int decode_value(struct endpoint *endpoint, const struct frame *frame, ta_value *list)
{
    return endpoint_decode(endpoint, &(struct body){.bytes = frame->body}, ta_typeof(ta_value),
                           list);
}

static bool is_text(const ta_value *value)
{
    return value->kind == TA_STRING && strlen(value->as.string) == value->count;
}

/* Returns the error in a frame's body, or the reason why it is unreadable. It is in the arena. */
static ta_error get_error(struct endpoint *endpoint, const struct frame *frame)
{
    ta_value list;
    if (decode_value(endpoint, frame, &list) != TA_OK)
        return tai_peer_error_unreadable(endpoint->cx);
    const ta_value *items = list.as.items;
    if (list.kind != TA_LIST || list.count < 3 || items[0].kind != TA_INT || !is_text(&items[1]) ||
        !is_text(&items[2]))
        return (ta_error){TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL),
                          "the peer sent an error that is not [code, name, message]"};
    int64_t code = items[0].as.integer;
    return (ta_error){code < 0 && code > INT16_MIN ? (int)code : TA_EFAILED, items[1].as.string,
                      items[2].as.string};
}

static void read_error(struct endpoint *endpoint, const struct frame *frame)
{
    ta_handle future = tai_native_take_ask(endpoint, frame->subject);
    ta_error error = get_error(endpoint, frame);
    tai_retries_fail_ask(endpoint->cx, future, &error);
}

static void read_refusal(struct endpoint *endpoint, const struct frame *frame)
{
    ta_error error = get_error(endpoint, frame);
    tai_native_report_lost_tells(endpoint, (size_t)frame->subject + 1, &error);
}

static void read_method(struct endpoint *endpoint, const struct frame *frame)
{
    struct native *native = native_of(endpoint);
    size_t size = frame->body.size;
    if (frame->number >= MAX_METHODS || size == 0 || size > MAX_NAME_BYTES) {
        tai_endpoint_protocol_error(
            endpoint, "method %zu: a number is below %d, and a name has 1 to %d bytes",
            frame->number, MAX_METHODS, MAX_NAME_BYTES);
        return;
    }
    const struct known_method undefined = {0};
    while (!native_known_method(native, frame->number) &&
           tai_buffer_append(&native->known_methods, &undefined, sizeof undefined))
        account_charge(&endpoint->account, sizeof undefined);

    struct known_method *known = native_known_method(native, frame->number);
    char *name = known ? tai_text_copy(frame->body.bytes, size) : NULL;
    if (!name) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return;
    }
    account_refund(&endpoint->account, known->name_size);
    account_charge(&endpoint->account, size);
    ta_free(known->name);
    *known = (struct known_method){.name = name, .name_size = size};
}

static void read_shape(struct endpoint *endpoint, const struct frame *frame)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct known_shapes *shapes = &native_of(endpoint)->known_shapes;
    size_t before = shapes->bytes;
    ta_value names;
    if (decode_value(endpoint, frame, &names) != TA_OK ||
        tai_shapes_learn(shapes, frame->number, &names, &rpc->error) != TA_OK) {
        tai_error_prefix(&rpc->error, "a shape's definition");
        tai_endpoint_reject(endpoint, &rpc->error.view);
        return;
    }
    account_charge(&endpoint->account, shapes->bytes - before + 2 * sizeof(struct shape));
}

/* Credit may still arrive for an import that has since been released and created again. */
static void read_credit(struct endpoint *endpoint, const struct frame *frame)
{
    struct native *native = native_of(endpoint);
    struct import *import = import_find(endpoint, frame->subject);
    struct credit *credit = frame->subject == WHOLE_CONNECTION ? &native->connection_credit
                                                               : &endpoint->out.peer_actor.credit;
    if (frame->body.size != 4 || credit->balance > INT64_MAX / 2) {
        tai_endpoint_protocol_error(endpoint, "a grant of credit is malformed");
    } else if (frame->subject == 0 || frame->subject == WHOLE_CONNECTION) {
        credit_add(credit, load_le32(frame->body.bytes));
    } else if (import) {
        credit_add_up_to(&import->target.credit, load_le32(frame->body.bytes),
                         endpoint_caller(endpoint)->window);
        task_queue(&endpoint->cx->tasks, &import->waking);
    }
}

/* The call may have been answered meanwhile. */
static void read_more_or_cancel(struct endpoint *endpoint, const struct frame *frame)
{
    uint32_t credit = frame->body.size == 4 ? load_le32(frame->body.bytes) : 0;
    if (frame->kind == FRAME_MORE && credit == 0)
        tai_endpoint_protocol_error(endpoint, "a grant of credit is malformed");
    else
        tai_replies_signal(endpoint, token_of_id(frame->subject),
                           frame->kind == FRAME_MORE ? credit : 0);
}

static void read_release(struct endpoint *endpoint, const struct frame *frame)
{
    if (frame->body.size != 4 ||
        !tai_export_release(endpoint, frame->subject, load_le32(frame->body.bytes)))
        tai_endpoint_protocol_error(
            endpoint, "a release of the number %u is malformed, or for more than was sent",
            frame->subject);
}

void tai_native_reject_ack(struct endpoint *endpoint)
{
    tai_endpoint_protocol_error(endpoint,
                                "an acknowledgement is malformed, or for more than was sent");
}

static void read_ack(struct endpoint *endpoint, const struct frame *frame)
{
    if (frame->body.size == 8)
        native_take_ack(endpoint, frame->subject, load_le64(frame->body.bytes));
    else
        tai_native_reject_ack(endpoint);
}

/* A server that is leaving must not undo a login at the next server, so it is ignored. */
static void read_session(struct endpoint *endpoint, const struct frame *frame)
{
    if (!endpoint->options.dials)
        tai_endpoint_protocol_error(endpoint, "only a server gives out sessions");
    else if (!native_of(endpoint)->is_leaving)
        endpoint->owner->keep_session(endpoint->owner, frame->body);
}

static void read_leaving(struct endpoint *endpoint, const struct frame *frame)
{
    if (!endpoint->options.dials) {
        tai_endpoint_protocol_error(endpoint, "only a server takes leave");
        return;
    }
    native_of(endpoint)->is_leaving = true;
    connection_of(endpoint)->may_lose_tells = frame->subject & 1;
    if (endpoint->owner->server_leaves)
        endpoint->owner->server_leaves(endpoint->owner, endpoint);
}

static void read_settled(struct endpoint *endpoint, const struct frame *frame)
{
    if (frame->body.size != 8 ||
        !tai_retries_settle(endpoint, (int64_t)load_le64(frame->body.bytes)))
        tai_endpoint_protocol_error(endpoint,
                                    "a SETTLED is malformed, or its sender has no client id");
}

static void read_close(struct endpoint *endpoint, const struct frame *frame)
{
    ta_error error = frame->body.size > 0 ? get_error(endpoint, frame) : (ta_error){0};
    tai_native_report_unconfirmed_tells(endpoint);
    endpoint->peer_has_closed = true;
    endpoint->input_ignored = true;
    tai_connection_input_ended(connection_of(endpoint), error.code ? &error : NULL);
}

void tai_native_read_control(struct endpoint *endpoint, const uint8_t *in, size_t size)
{
    static void (*const readers[])(struct endpoint *, const struct frame *) = {
        [FRAME_ERROR] = read_error,           [FRAME_REFUSAL] = read_refusal,
        [FRAME_METHOD] = read_method,         [FRAME_SHAPE] = read_shape,
        [FRAME_CREDIT] = read_credit,         [FRAME_ACK] = read_ack,
        [FRAME_CLOSE] = read_close,           [FRAME_MORE] = read_more_or_cancel,
        [FRAME_CANCEL] = read_more_or_cancel, [FRAME_RELEASE] = read_release,
        [FRAME_SESSION] = read_session,       [FRAME_LEAVING] = read_leaving,
        [FRAME_SETTLED] = read_settled,
    };
    struct frame frame;
    if (!frame_parse(in, size, frame_flags(endpoint, in), &frame)) {
        tai_native_reject_header(endpoint);
        return;
    }
    native_of(endpoint)->acks.is_urgent |= (frame.flags & FRAME_WANTS_ACK) != 0;
    native_of(endpoint)->acks.is_due |= frame.kind != FRAME_ACK;
    if (frame.kind < count_of(readers) && readers[frame.kind])
        readers[frame.kind](endpoint, &frame);
    else if (frame.kind != FRAME_CALL)
        tai_endpoint_protocol_error(endpoint, "a frame has the unknown kind %u", frame.kind);
    arena_sweep(&endpoint->cx->arena);
}
