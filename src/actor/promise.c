#include "actor/promise.h"

#include "actor/future.h"
#include "actor/memory.h"

#include <tellask/actor.h>
#include <tellask/net.h>

static COLD int nobody_waits(ta_ctx *cx, const ta_method *method)
{
    return loop_fail(cx, TA_ECANCELED, "%s.%s: the caller no longer waits for an answer",
                     method->interface->name, method->name);
}

static NOINLINE int reply_locally(ta_ctx *cx, ta_handle handle, const ta_method *method,
                                  const void *value)
{
    struct future *future = future_pending(cx, handle);
    return future ? tai_future_resolve(cx, future, value) : nobody_waits(cx, method);
}

static ALWAYS_INLINE int reply(ta_ctx *cx, struct origin origin, const ta_method *method,
                               const void *value)
{
    if (unlikely(origin.token == 0))
        return TA_OK;
    if (origin.caller) {
        const struct caller *caller = slots_find_again(&cx->callers, origin.caller);
        if (unlikely(!caller))
            return nobody_waits(cx, method);
        return caller->reply(caller->owner, origin.token, method, value);
    }
    return reply_locally(cx, origin.token, method, value);
}

int tai_origin_reply(ta_ctx *cx, struct origin origin, const ta_method *method, const void *value)
{
    return reply(cx, origin, method, value);
}

int tai_origin_fail(ta_ctx *cx, struct origin origin, const ta_method *method,
                    const ta_error *error)
{
    if (origin.token == 0) {
        tai_loop_log(cx, "a tell to %s.%s failed: %s: %s", method->interface->name, method->name,
                     error->name, error->message);
        return TA_OK;
    }
    /* These two tell a caller that its call did not run. One passed on by a handler did. */
    ta_error passed_on = {TA_EFAILED, ta_error_name(TA_EFAILED), error->message};
    if (error->code == TA_ENOTSENT || error->code == TA_EFULL)
        error = &passed_on;

    const struct caller *caller = slots_find(&cx->callers, origin.caller);
    struct future *future = origin.caller ? NULL : future_pending(cx, origin.token);
    if (caller)
        caller->fail(caller->owner, origin.token, error);
    else if (future)
        tai_future_fail(cx, future, error);
    return caller || future ? TA_OK : nobody_waits(cx, method);
}

int tai_promise_fail(ta_ctx *cx, struct promise *promise, const ta_error *error)
{
    struct origin origin = promise->origin;
    const ta_method *method = promise->method;
    promise_release(cx, promise);
    return tai_origin_fail(cx, origin, method, error);
}

ta_error tai_error_of_status(const ta_ctx *cx, int status)
{
    if (cx->error.view.code == status)
        return cx->error.view;
    return (ta_error){status, ta_error_name(status), "the handler returned this error"};
}

void tai_promise_abandon(ta_ctx *cx, struct promise *promise, int status)
{
    struct error silence;
    tai_error_set(&silence, TA_ENOREPLY, "%s.%s: the handler neither replied nor returned TA_LATER",
                  promise->method->interface->name, promise->method->name);
    ta_error error = status < 0 ? tai_error_of_status(cx, status) : silence.view;
    tai_promise_fail(cx, promise, &error);
}

static COLD int stale(ta_ctx *cx)
{
    return loop_fail(cx, TA_ESTALE, "the promise has been answered, or its actor has stopped");
}

static COLD int refuse_reply(ta_ctx *cx, struct promise *promise, const ta_type *type)
{
    const ta_method *method = promise->method;
    int status = cx->turn.starved ? tai_loop_starved(cx)
                                  : loop_fail(cx, TA_ETYPE, "%s.%s: the reply is a %s, not a %s",
                                              method->interface->name, method->name, type->name,
                                              method->result->name);
    tai_promise_fail(cx, promise, &cx->error.view);
    return status;
}

static ALWAYS_INLINE int answer(ta_ctx *cx, struct promise *promise, const ta_type *type,
                                const void *value)
{
    const ta_method *method = promise->method;
    if (unlikely(type->kind != method->result->kind || type->size != method->result->size))
        return refuse_reply(cx, promise, type);
    struct origin origin = promise->origin;
    promise_release(cx, promise);
    return reply(cx, origin, method, value);
}

static NOINLINE int answer_unusually(ta_ctx *cx, struct promise *promise, const ta_type *type,
                                     const void *value)
{
    turn_begin_sending(&cx->turn);
    if (!promise)
        return turn_end_sending(&cx->turn, stale(cx));
    return turn_end_sending(&cx->turn, cx->turn.starved ? refuse_reply(cx, promise, type)
                                                        : answer(cx, promise, type, value));
}

int ta_raw_reply(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    struct promise *promise = slots_find_again(&cx->promises, handle);
    if (unlikely(!promise || turn_is_unusual(&cx->turn)))
        return answer_unusually(cx, promise, type, value);
    return answer(cx, promise, type, value);
}

int ta_raw_reject(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    struct promise *promise = slots_find(&cx->promises, handle);
    if (!promise)
        return stale(cx);
    int code = error && error->code < 0 ? error->code : TA_EFAILED;
    ta_error whole = {code, error && error->name ? error->name : ta_error_name(code),
                      error && error->message ? error->message : ""};
    return tai_promise_fail(cx, promise, &whole);
}

PRINTF(3, 0)
static ta_error own_error(ta_ctx *cx, const char *name, const char *format, va_list arguments)
{
    const char *message = tai_loop_format(cx, format, arguments);
    return message ? (ta_error){TA_EFAILED, name ? name : ta_error_name(TA_EFAILED), message}
                   : tai_out_of_memory;
}

int ta_raw_fail(ta_ctx *cx, ta_handle handle, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ta_error error = own_error(cx, name, format, arguments);
    va_end(arguments);
    return ta_raw_reject(cx, handle, &error);
}

int ta_raise(ta_ctx *cx, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ta_error error = own_error(cx, name, format, arguments);
    va_end(arguments);
    return tai_loop_adopt_error(cx, &error);
}

bool ta_raw_awaited(ta_ctx *cx, ta_handle handle)
{
    const struct promise *promise = slots_find(&cx->promises, handle);
    if (!promise || promise->origin.token == 0)
        return false;
    if (!promise->origin.caller)
        return future_pending(cx, promise->origin.token) != NULL;
    const struct caller *caller = slots_find(&cx->callers, promise->origin.caller);
    return caller && caller->listening;
}

const ta_peer *ta_caller(ta_ctx *cx)
{
    static const ta_peer gone = {0, "gone", -1, -1};
    if (cx->turn.kind != TURN_HANDLER || !cx->turn.origin.caller)
        return NULL;
    const struct caller *caller = slots_find(&cx->callers, cx->turn.origin.caller);
    return caller ? caller->peer : &gone;
}
