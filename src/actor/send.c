#include "actor/send.h"

#include "actor/future.h"
#include "actor/memory.h"
#include "value/type.h"

#include <tellask/actor.h>

int tai_no_such_method(struct error *error, const ta_interface *interface, const void *name,
                       size_t size)
{
    return tai_error_set(error, TA_ENOMETHOD, "%s has no method %s", interface->name,
                         tai_quote(name, size).text);
}

int tai_send_check(ta_ctx *cx, const struct actor *actor)
{
    if (unlikely(actor->stopping))
        return loop_fail(cx, TA_ENOACTOR, "the actor %s has stopped", actor->behavior->name);
    if (likely(actor_has_room(cx, actor)))
        return TA_OK;
    cx->error.view = (ta_error){TA_EFULL, ta_error_name(TA_EFULL),
                                "the mailbox is full (limit max_mailbox_bytes); wait for ta_ready"};
    return TA_EFULL;
}

/* Each file has its own copy of an interface's tables, so the caller's is matched by content. */
static const ta_method *own_method(ta_ctx *cx, const ta_interface *interface,
                                   const ta_method *method)
{
    if (method->interface == interface)
        return method;
    struct match *match = &cx->matches[(uintptr_t)method / 32 % count_of(cx->matches)];
    if (likely(match->method == method && match->own->interface == interface))
        return match->own;

    const ta_method *own = tai_interface_method(interface, method->name, method->name_size);
    if (!own) {
        tai_no_such_method(&cx->error, interface, method->name, method->name_size);
        return NULL;
    }
    if (!tai_type_equal(own->arguments, method->arguments) ||
        !tai_type_equal(own->result, method->result)) {
        loop_fail(cx, TA_ETYPE, "%s.%s: the caller and the actor were built with different types",
                  interface->name, own->name);
        return NULL;
    }
    *match = (struct match){method, own};
    return own;
}

static NOINLINE int send_locally(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                 const void *arguments, ta_handle future)
{
    int status = tai_send_check(cx, actor);
    if (unlikely(status != TA_OK))
        return status;
    method = own_method(cx, actor->behavior->interface, method);
    if (unlikely(!method))
        return cx->error.view.code;
    return tai_actor_post(cx, actor, method, (struct origin){0, future}, arguments);
}

static int send_request(struct proxy *proxy, const ta_method *method, const void *arguments,
                        ta_handle future, uint32_t timeout_ms)
{
    struct request request = {method,    method->name, method->name_size, method->arguments,
                              arguments, future,       timeout_ms};
    return proxy->send(proxy, &request);
}

int tai_proxy_call(struct proxy *proxy, const ta_method *method, const void *arguments,
                   ta_handle future)
{
    return send_request(proxy, method, arguments, future, 0);
}

static int send_checked(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments,
                        ta_handle future, uint32_t timeout_ms)
{
    const struct reference *reference = tai_reference_claim(cx, to);
    if (!reference)
        return TA_ESTALE;
    if (cx->turn.starved)
        return tai_loop_starved(cx);
    if (reference->actor)
        return send_locally(cx, reference->actor, method, arguments, future);
    return send_request(reference->proxy, method, arguments, future, timeout_ms);
}

static NOINLINE int send_unusually(ta_ctx *cx, ta_handle to, const ta_method *method,
                                   const void *arguments, ta_handle future, uint32_t timeout_ms)
{
    turn_begin_sending(&cx->turn);
    return turn_end_sending(&cx->turn, send_checked(cx, to, method, arguments, future, timeout_ms));
}

ta_ctx *ta_expanding(ta_ctx *cx)
{
    cx->turn.expands_next = true;
    return cx;
}

static ALWAYS_INLINE int send(ta_ctx *cx, ta_handle to, const ta_method *method,
                              const void *arguments, ta_handle future, uint32_t timeout_ms)
{
    const struct reference *reference = slots_find_again(&cx->references, to);
    if (unlikely(!reference || turn_is_unusual(&cx->turn) || timeout_ms > 0))
        return send_unusually(cx, to, method, arguments, future, timeout_ms);
    if (reference->proxy)
        return reference->proxy->call(reference->proxy, method, arguments, future);
    return send_locally(cx, reference->actor, method, arguments, future);
}

int ta_raw_tell(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments)
{
    cx->turn.timeout_ms = 0;
    return send(cx, to, method, arguments, 0, 0);
}

ta_handle ta_raw_ask(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments)
{
    uint32_t timeout_ms = cx->turn.timeout_ms;
    struct future *future = future_new(cx, method->result);
    if (unlikely(!future))
        return FUTURE_OF_NO_MEMORY;
    if (unlikely(send(cx, to, method, arguments, future->slot.handle, timeout_ms) != TA_OK))
        tai_future_fail(cx, future, &cx->error.view);
    return future->slot.handle;
}

/* While a future of ta_ready is pending, its result holds the target. */
static void check_readiness(ta_ctx *cx, struct task *task)
{
    struct future *future = container_of(task, struct future, task);
    const struct reference *reference = tai_reference_claim(cx, future->result.words[0]);
    int status = TA_ESTALE;
    if (reference && reference->proxy)
        status = reference->proxy->readiness(reference->proxy);
    else if (reference && !reference->actor->stopping && !actor_has_room(cx, reference->actor))
        status = TA_LATER;
    else if (reference)
        status = tai_send_check(cx, reference->actor);

    if (status == TA_LATER)
        task_queue(reference->proxy ? &reference->proxy->waiting : &reference->actor->waiting,
                   task);
    else if (status == TA_OK)
        tai_future_resolve(cx, future, NULL);
    else
        tai_future_fail(cx, future, &cx->error.view);
}

ta_handle ta_raw_ready(ta_ctx *cx, ta_handle to)
{
    struct future *future = future_new(cx, ta_typeof(void));
    if (!future)
        return FUTURE_OF_NO_MEMORY;
    future->result.words[0] = to;
    future->task.run = check_readiness;
    check_readiness(cx, &future->task);
    return future->slot.handle;
}
