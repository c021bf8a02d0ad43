#include "plugin/future.h"

#include "actor/future/bind.h"

#include <tellask/heap.h>

struct plugin_producer {
    struct producer producer;
    struct plugin_future shown; /* the part that the plugin sees */
    ta_ctx *cx;
    struct future *future;
};

static void release(ta_ctx *cx, struct producer *producer)
{
    struct plugin_producer *self = container_of(producer, struct plugin_producer, producer);
    self->shown.release(self->shown.owner);
    cx->sources--;
    ta_free(self);
}

ta_handle tai_plugin_future_open(ta_ctx *given, const ta_type *type, plugin_future_start *start,
                                 const void *argument)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, type, true);
    if (!future || future->state != FUTURE_PENDING)
        return future_handle(future);
    struct plugin_producer *self = tai_alloc_zeroed(sizeof *self);
    if (!self || start(cx, &self->shown, argument) != TA_OK) {
        tai_future_fail(cx, future, self ? &cx->error.view : &tai_out_of_memory);
        ta_free(self);
        return future->slot.handle;
    }
    self->producer.release = release;
    self->cx = cx;
    self->future = future;
    future_set_producer(future, &self->producer);
    cx->sources++;
    return future->slot.handle;
}

void tai_plugin_future_end(struct plugin_future *future, const ta_error *error, const void *value)
{
    const struct plugin_producer *self = container_of(future, struct plugin_producer, shown);
    if (error)
        tai_future_fail(self->cx, self->future, error);
    else
        tai_future_resolve(self->cx, self->future, self->future->type, value);
}
