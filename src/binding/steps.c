/*
 * How a binding gets the outcome of a future or the items of a stream: by waiting, or in a step.
 *
 * - A step's record has the same owner as the step. So if the step is dropped, the record ends
 *   with it, and no turn runs between the two.
 */
#include "actor/stream/stream.h"
#include "binding/payload.h"

#include <tellask/heap.h>

static int wait_for(ta_ctx *given, ta_handle handle, struct payload *payload)
{
    ta_ctx *cx = loop_of(given);
    if (tai_payload_check(cx, payload) != TA_OK)
        return fail_with_options(given, OPTION_WITHIN);
    const struct future *future = future_find(cx, handle);
    if (!future)
        return ta_raw_wait(given, handle, NULL, 0);

    /* The loop runs meanwhile, so the arena cannot hold the value. */
    const ta_type *type = future->type;
    void *value = ta_alloc(size_max(type->size, 1));
    if (!value) {
        ta_raw_cancel(cx, handle);
        tai_error_no_memory(&cx->error);
        return fail_with_options(given, OPTION_WITHIN);
    }
    int status = ta_raw_wait(given, handle, value, type->size);
    if (status == TA_OK && tai_payload_encode(cx, type, value, payload) != TA_OK)
        status = tai_error_prefix(&cx->error, "result");
    ta_free(value);
    return status;
}

int ta_ffi_wait(ta_ctx *given, ta_handle future, ta_format format, const void **data, size_t *size,
                const ta_handle **handles)
{
    struct payload payload = tai_payload_empty(format);
    int status = given ? wait_for(given, future, &payload) : TA_EINVAL;
    if (data)
        *data = payload.data;
    if (size)
        *size = payload.size;
    if (handles)
        *handles = payload.handles;
    return status;
}

struct bound_step {
    struct owned owned;
    ta_ffi_step *run;
    void *closure;
    ta_ffi_release *release; /* or NULL */
    ta_format format;
    const ta_type *type;
    bool repeats; /* it reads a stream */
};

static void free_step(struct bound_step *step)
{
    list_remove(&step->owned.link);
    if (step->release)
        step->release(step->closure);
    ta_free(step);
}

static void end_owned(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    (void)cx;
    (void)why;
    free_step(container_of(owned, struct bound_step, owned));
}

/* A value that cannot be encoded is the step's last run. Returning an error cancels a stream. */
static int run_unencodable(struct bound_step *step, ta_ctx *cx)
{
    struct payload payload = tai_payload_empty(step->format);
    tai_error_prefix(&cx->error, "result");
    ta_error *error = tai_error_copy(&cx->error.view);
    int status = step->run(step->closure, cx, error, payload.data, payload.size, payload.handles);
    if (step->repeats && status >= 0)
        status = tai_loop_adopt_error(cx, error);
    tai_error_free(error);
    free_step(step);
    return status;
}

static int run_step(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                    const void *captures)
{
    (void)captures;
    struct bound_step *step = self;
    struct payload payload = tai_payload_empty(step->format);
    if (!error && tai_payload_encode(cx, step->type, value, &payload) != TA_OK)
        return run_unencodable(step, cx);
    int status = step->run(step->closure, cx, error, payload.data, payload.size, payload.handles);
    if (!step->repeats || error || status < 0)
        free_step(step);
    return status;
}

TA_STRUCT(captured, (ta_promise(void), promise));

static int attach(ta_ctx *cx, ta_handle source, ta_handle promise, struct bound_step wanted)
{
    static const ta_step plain = INTERNAL_STEP("of a binding", run_step);
    static const ta_step capturing = {.captures_size = sizeof(captured),
                                      .name = "of a binding",
                                      .captures = ta_typeof(captured),
                                      .run = run_step};
    if (tai_payload_check(cx, &(struct payload){.format = wanted.format}) != TA_OK)
        return TA_EINVAL;
    if (!wanted.run)
        return loop_fail(cx, TA_EINVAL, "`step` is NULL");
    if (promise && handle_kind(promise) != HANDLE_PROMISE)
        return loop_fail(cx, TA_EINVAL, "`promise` must be a promise, a sink or 0");
    const struct stream *stream = wanted.repeats ? tai_stream_claim(cx, source) : NULL;
    const struct future *future = wanted.repeats ? NULL : future_claim(cx, source);
    if (!stream && !future)
        return cx->error.view.code;
    struct bound_step *step = ta_alloc(sizeof *step);
    if (!step) {
        ta_raw_cancel(cx, source);
        return tai_error_no_memory(&cx->error);
    }
    *step = wanted;
    step->type = stream ? stream->type : future->type;
    step->owned.end = end_owned;
    int status = (stream ? ta_raw_each : ta_raw_then)(
        step, cx, source, promise ? &capturing : &plain, &(captured){{promise}});
    if (status == TA_LATER)
        owned_give(cx, turn_of(cx)->actor, &step->owned);
    else
        ta_free(step);
    return status;
}

int ta_ffi_then(ta_ctx *cx, ta_handle future, ta_handle promise, ta_format format,
                ta_ffi_step *step, void *closure, ta_ffi_release *release_or_null)
{
    cx = loop_of(cx);
    struct bound_step wanted = {
        .run = step, .closure = closure, .release = release_or_null, .format = format};
    return cx ? attach(cx, future, promise, wanted) : TA_EINVAL;
}

int ta_ffi_each(ta_ctx *cx, ta_handle stream, ta_handle promise, ta_format format,
                ta_ffi_step *step, void *closure, ta_ffi_release *release_or_null)
{
    cx = loop_of(cx);
    struct bound_step wanted = {.run = step,
                                .closure = closure,
                                .release = release_or_null,
                                .format = format,
                                .repeats = true};
    return cx ? attach(cx, stream, promise, wanted) : TA_EINVAL;
}
