#include "actor/methods.h"

#include "value/type.h"

int tai_methods_not_found(struct error *error, const ta_interface *interface, const void *name,
                          size_t size)
{
    return tai_error_set(error, TA_ENOMETHOD, "%s has no method %s", interface->name,
                         tai_quote(name, size).text);
}

int tai_methods_not_a_stream(ta_ctx *cx, const ta_method *method)
{
    return loop_fail(cx, TA_ETYPE, "%s.%s is not a stream", method_owner(method), method->name);
}

const ta_method *tai_methods_match(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method)
{
    const ta_method *own = tai_behavior_method(behavior, method->name, method->name_size);
    if (!own) {
        tai_methods_not_found(&cx->error, behavior->interface, method->name, method->name_size);
        return NULL;
    }
    if (!tai_type_equal(own->arguments, method->arguments) ||
        !tai_type_equal(own->result, method->result) ||
        (own->kind == TA_METHOD_STREAM) != (method->kind == TA_METHOD_STREAM)) {
        loop_fail(cx, TA_ETYPE, "%s.%s: the caller and the actor were built with different types",
                  own->interface->name, own->name);
        return NULL;
    }
    *match_for(cx, method) = (struct method_match){method, behavior, own};
    return own;
}
