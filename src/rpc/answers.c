#include "rpc/answers.h"

#include "value/type.h"

/* Decodes a value into the arena. On failure, returns NULL and sets rpc_loop's error. */
static void *decode_to_arena(struct endpoint *endpoint, const struct body *body,
                             const ta_type *type)
{
    struct error *error = &rpc_loop(endpoint->cx)->error;
    void *value = arena_alloc(&endpoint->cx->arena, size_max(type->size, 1));
    if (!value)
        tai_error_no_memory(error);
    return value && endpoint_decode(endpoint, body, type, value) == TA_OK ? value : NULL;
}

bool tai_answer_await(struct endpoint *endpoint, const struct ask *ask, struct body body,
                      bool is_item)
{
    struct future *future = ask ? ask_pending(ask) : NULL;
    const struct stream *stream = future_stream(future);
    if (stream && !is_item && !endpoint->dialect->delivers_items) {
        ta_type list = list_type_of(stream->type);
        return tai_large_body_await_answer(endpoint, &body, &list);
    }
    return !future || is_item != (stream != NULL) ||
           tai_large_body_await_answer(endpoint, &body, stream ? stream->type : future->type);
}

/* In a plain dialect, all the items arrive now as one list. */
void tai_answer_end_stream(struct endpoint *endpoint, struct future *future, struct body body)
{
    ta_ctx *cx = endpoint->cx;
    struct stream *stream = future_stream(future);
    ta_type list = list_type_of(stream->type);
    const struct sequence *all = endpoint->dialect->delivers_items
                                     ? &(struct sequence){0}
                                     : decode_to_arena(endpoint, &body, &list);
    if (!all) {
        tai_error_prefix(&rpc_loop(cx)->error, "result");
        tai_future_fail(cx, future, &rpc_loop(cx)->error.view);
    } else if (tai_stream_put_all(cx, stream, all->items, all->count) != TA_OK) {
        tai_future_fail(cx, future, &cx->error.view);
    } else {
        tai_future_resolve(cx, future, future->type, NULL);
    }
    tai_handles_finish(&rpc_loop(cx)->handles);
    arena_sweep(&cx->arena);
}

/* A value that contains references is copied, since only a copy retains them. */
void tai_answer_finish(struct endpoint *endpoint, struct future *future, void *storage, int status)
{
    ta_ctx *cx = endpoint->cx;
    union cell small = future->result;
    if (status != TA_OK) {
        tai_error_prefix(&rpc_loop(cx)->error, "result");
        tai_future_fail(cx, future, &rpc_loop(cx)->error.view);
    } else {
        tai_future_resolve(cx, future, future->type, storage == &future->result ? &small : storage);
    }
    tai_handles_finish(&rpc_loop(cx)->handles);
    arena_sweep(&cx->arena);
}

void tai_answer_take(struct endpoint *endpoint, ta_handle handle, struct body body)
{
    struct future *future = future_pending(endpoint->cx, handle);
    if (likely(future))
        answer_take(endpoint, future, &body, false);
}

void tai_answer_take_item(struct endpoint *endpoint, ta_handle handle, struct body body,
                          size_t cost)
{
    ta_ctx *cx = endpoint->cx;
    struct future *future = future_pending(cx, handle);
    struct stream *stream = future_stream(future);
    if (!future)
        return;
    if (!stream || !credit_is_available(&stream->credit)) {
        tai_endpoint_protocol_error(
            endpoint, stream ? "an item came without credit (limit target_credit_bytes)"
                             : "an item came for a call that is not a stream");
        return;
    }
    credit_spend(&stream->credit, cost);
    const void *value = decode_to_arena(endpoint, &body, stream->type);
    if (!value) {
        tai_error_prefix(&rpc_loop(cx)->error, "an item");
        tai_future_abort(cx, future, &rpc_loop(cx)->error.view);
    } else if (stream->items.first && tai_stream_check_bytes(cx) != TA_OK) {
        tai_future_abort(cx, future, &cx->error.view);
    } else {
        tai_stream_arrive(cx, stream, value, cost);
    }
    arena_sweep(&cx->arena);
}
