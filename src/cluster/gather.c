/*
 * One ask of many instances: its first answer, or all of them.
 *
 * An instance that certainly did not get the call is not counted, unless none did get it.
 */
#include "actor/core/keep.h"
#include "actor/future/step.h"
#include "cluster/fleet.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/heap.h>
#include <tellask/value.h>

struct part {
    ta_handle future; /* 0 once its step has run */
    void *answer;     /* kept */
};

/* It goes when its future ends or is discarded, and cancels its parts. */
struct gatherer {
    struct producer producer;
    struct future *future;
    const ta_type *type; /* of one answer */
    bool takes_first;
    ta_error *error; /* the one that says the most so far */
    size_t answered;
    size_t left;
    size_t count;
    struct part parts[];
};

static void dismiss(ta_ctx *cx, struct producer *producer)
{
    struct gatherer *self = container_of(producer, struct gatherer, producer);
    for (size_t i = 0; i < self->count; i++) {
        struct future *part = future_find(cx, self->parts[i].future);
        if (part) {
            part->flags |= FUTURE_CANCELS;
            tai_future_discard(cx, part);
        }
        ta_drop(cx, self->parts[i].answer);
    }
    if (self->error)
        tai_error_free(self->error);
    ta_free(self);
}

static void finish(ta_ctx *cx, struct gatherer *self)
{
    struct future *future = self->future;
    size_t size = self->type->size;
    char *answers = arena_alloc(&cx->arena, size_add(size_multiply(self->answered, size), 1));
    if (!answers || self->answered == 0) {
        tai_future_fail(cx, future, answers ? self->error : &tai_out_of_memory);
        return;
    }
    for (size_t i = 0, count = 0; i < self->count; i++)
        if (self->parts[i].answer)
            memcpy(answers + size * count++, self->parts[i].answer, size);
    if (future->proxy_bits & PROXY_GATHERS)
        tai_future_resolve(cx, future, future->type, &(struct sequence){answers, self->answered});
    else if (self->type->kind == TA_KIND_ANY && (future->flags & FUTURE_BY_NAME))
        tai_future_resolve(
            cx, future, self->type,
            (ta_value[]){ta_array((const ta_value *)(void *)answers, self->answered)});
    else
        tai_future_resolve(cx, future, self->type, size > 0 ? answers : NULL);
}

static int on_part(void *owner, ta_ctx *cx, const ta_error *error, const void *value,
                   const void *captures)
{
    struct gatherer *self = owner;
    struct part *part = &self->parts[load_le64(captures)];
    part->future = 0;
    if (!error && self->takes_first) {
        tai_future_resolve(cx, self->future, self->type, value);
        return TA_OK;
    }
    if (!error && self->type->kind != TA_KIND_VOID &&
        !(part->answer = tai_keep(cx, self->type, value, SIZE_MAX, &cx->error)))
        error = &tai_out_of_memory;
    if (error && !self->takes_first && error->code != TA_ENOTSENT) {
        tai_future_fail(cx, self->future, error);
        return TA_OK;
    }
    if (error && (!self->error || self->error->code == TA_ENOTSENT)) {
        if (self->error)
            tai_error_free(self->error);
        self->error = tai_error_copy(error);
    }
    self->answered += !error;
    if (--self->left == 0)
        finish(cx, self);
    return TA_OK;
}

int tai_gather(ta_ctx *cx, const struct outgoing_call *request, const ta_handle *targets,
               size_t count, bool takes_first)
{
    static const ta_step step = INTERNAL_STEP("route=all", on_part);
    struct gatherer *self = tai_alloc_zeroed(sizeof *self + count * sizeof(struct part));
    if (!self)
        return tai_error_no_memory(&cx->error);
    *self =
        (struct gatherer){.producer = {dismiss},
                          .future = request->future,
                          .type = request->method ? request->method->result : ta_typeof(ta_value),
                          .takes_first = takes_first,
                          .left = count,
                          .count = count};
    for (size_t i = 0; i < count; i++) {
        struct outgoing_call each = *request;
        if (!(each.future = future_new(cx, self->type))) {
            dismiss(cx, &self->producer);
            return tai_error_no_memory(&cx->error);
        }
        each.future->flags |= request->method ? 0 : FUTURE_BY_NAME;
        self->parts[i].future = each.future->slot.handle;
        tai_step_attach_internal(cx, each.future, &step, self, i);
        if (tai_send(cx, targets[i], &each) != TA_OK)
            tai_future_fail(cx, each.future, &cx->error.view);
    }
    future_set_producer(request->future, &self->producer);
    return TA_OK;
}

static bool is_asked_of_all(ta_ctx *cx, const struct future *future)
{
    if (!(future->flags & FUTURE_HAS_PRODUCER)) {
        const struct fleet *fleet = tai_fleet_find(cx, future->callee.handle);
        return fleet && fleet->route == ROUTE_ALL;
    }
    struct producer *producer = future->callee.producer;
    return producer->release == dismiss &&
           !container_of(producer, struct gatherer, producer)->takes_first;
}

ta_handle ta_raw_every_answer(ta_ctx *cx, const ta_type *list, ta_handle handle)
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
