#include "plugin/routing.h"

#include "client/gather.h"
#include "client/load_balancer.h"
#include "value/type.h"

ta_handle tai_plugin_connect_routed(ta_ctx *cx, const ta_interface *interface, const char *text,
                                    const ta_connect_options *options)
{
    return tai_balancer_connect(cx, tai_plugin_find(&cx->error), interface, text, options);
}

/*
 * A call that is still queued has the load balancer as its callee. One that was sent has a gather.
 */
static bool is_asked_of_all(ta_ctx *cx, const struct future *future)
{
    if (future->flags & FUTURE_HAS_PRODUCER)
        return tai_gather_collects_all(future->callee.producer);
    const struct load_balancer *balancer = tai_balancer_find(cx, future->callee.handle);
    return balancer && balancer->route == ROUTE_ALL;
}

ta_handle tai_plugin_every_answer(ta_ctx *cx, const ta_type *list, ta_handle handle)
{
    cx = loop_of(cx);
    struct future *future = future_claim(cx, handle);
    if (!future)
        return handle;
    bool is_fit = tai_type_equal(future->type, list->item);
    if (future->state == FUTURE_FAILED ||
        (future->state == FUTURE_PENDING && is_fit && is_asked_of_all(cx, future))) {
        future->type = list;
        future->proxy_bits |= PROXY_GATHERS;
        future->flags &= (uint16_t)~FUTURE_BY_NAME;
        return handle;
    }
    struct error misuse;
    if (is_fit)
        tai_error_set(&misuse, TA_EINVAL,
                      "ta_every_answer is for an ask just made through a ?route=all of this loop");
    else
        tai_error_set(&misuse, TA_ETYPE, "ta_every_answer: the future is of the type %s, not %s",
                      future->type->name, list->item->name);
    ta_raw_cancel(cx, handle);
    if ((future = future_new(cx, list)))
        tai_future_fail(cx, future, &misuse.view);
    return future_handle(future);
}
