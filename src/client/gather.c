#include "client/gather.h"

#include "actor/core/keep.h"
#include "actor/future/step.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/heap.h>
#include <tellask/value.h>

struct gather_part {
    ta_handle future; /* 0 once its step has run */
    void *answer;     /* from tai_keep */
};

/* It is freed when its future ends or is discarded. That cancels the asks that are left. */
struct gather {
    struct producer producer;
    struct future *future;
    const ta_type *type; /* of one answer */
    bool takes_first;
    ta_error *error; /* the most informative so far */
    size_t answered;
    size_t left;
    size_t count;
    struct gather_part parts[];
};

static void release(ta_ctx *cx, struct producer *producer)
{
    struct gather *self = container_of(producer, struct gather, producer);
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

static void finish(ta_ctx *cx, struct gather *self)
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
    struct gather *self = owner;
    struct gather_part *part = &self->parts[load_le64(captures)];
    part->future = 0;
    if (!error && self->takes_first) {
        tai_future_resolve(cx, self->future, self->type, value);
        return TA_OK;
    }
    if (!error && self->type->kind != TA_KIND_VOID &&
        !(part->answer = tai_keep(cx, self->type, value, SIZE_MAX, &cx->error)))
        error = &tai_out_of_memory;
    if (error && !self->takes_first && error->code != TA_ENOTSENT) {
        /* One instance had no room, but the others may have run the call. */
        ta_error partial = error_of(TA_EFAILED, error->message);
        tai_future_fail(cx, self->future,
                        error->code == TA_EFULL && self->count > 1 ? &partial : error);
        return TA_OK;
    }
    if (error && (!self->error || code_means_not_run(self->error->code))) {
        if (self->error)
            tai_error_free(self->error);
        self->error = tai_error_copy(error);
    }
    self->answered += !error;
    if (--self->left == 0)
        finish(cx, self);
    return TA_OK;
}

int tai_gather_start(ta_ctx *cx, const struct outgoing_call *outgoing, const ta_handle *targets,
                     size_t count, bool takes_first)
{
    static const ta_step step = INTERNAL_STEP("route=all", on_part);
    struct gather *self = tai_alloc_zeroed(sizeof *self + count * sizeof(struct gather_part));
    if (!self)
        return tai_error_no_memory(&cx->error);
    *self =
        (struct gather){.producer = {release},
                        .future = outgoing->future,
                        .type = outgoing->method ? outgoing->method->result : ta_typeof(ta_value),
                        .takes_first = takes_first,
                        .left = count,
                        .count = count};
    for (size_t i = 0; i < count; i++) {
        struct outgoing_call each = *outgoing;
        if (!(each.future = future_new(cx, self->type))) {
            release(cx, &self->producer);
            return tai_error_no_memory(&cx->error);
        }
        each.future->flags |= outgoing->method ? 0 : FUTURE_BY_NAME;
        self->parts[i].future = each.future->slot.handle;
        tai_step_attach_internal(cx, each.future, &step, self, i);
        if (tai_send(cx, targets[i], &each) != TA_OK)
            tai_future_fail(cx, each.future, &cx->error.view);
    }
    future_set_producer(outgoing->future, &self->producer);
    return TA_OK;
}

bool tai_gather_collects_all(const struct producer *producer)
{
    return producer->release == release &&
           !container_of(producer, struct gather, producer)->takes_first;
}
