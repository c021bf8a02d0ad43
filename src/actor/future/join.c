#include "actor/future/join.h"

#include "actor/core/keep.h"
#include "actor/future/bind.h"
#include "actor/future/step.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/heap.h>
#include <tellask/value.h>

enum join_kind { JOIN_ALL, JOIN_RACE, JOIN_CATCH };

struct join_part {
    ta_handle future; /* 0 once its step has run */
    void *value;      /* for ta_all: a kept copy of the part's result */
};

/* A join is freed when its future ends or is discarded. That cancels its remaining parts. */
struct join {
    struct producer producer;
    struct future *future;
    enum join_kind kind;
    char *name;     /* the name of the error to catch; NULL for any error */
    void *fallback; /* a kept copy */
    size_t left;
    size_t count;
    struct join_part parts[];
};

static void release_join(ta_ctx *cx, struct producer *producer)
{
    struct join *join = container_of(producer, struct join, producer);
    for (size_t i = 0; i < join->count; i++) {
        struct future *part = future_find(cx, join->parts[i].future);
        if (part) {
            part->flags |= FUTURE_CANCELS;
            tai_future_discard(cx, part);
        }
        ta_drop(cx, join->parts[i].value);
    }
    ta_drop(cx, join->fallback);
    ta_free(join->name);
    ta_free(join);
}

static void finish_all(ta_ctx *cx, struct future *future, const struct join_part *parts,
                       size_t count)
{
    const ta_type *item = future->type->item;
    char *items =
        item ? arena_alloc(&cx->arena, size_add(size_multiply(count, item->size), 1)) : NULL;
    if (item && !items) {
        tai_future_fail(cx, future, &tai_out_of_memory);
        return;
    }
    for (size_t i = 0; item && i < count; i++)
        memcpy(items + i * item->size, parts[i].value, item->size);
    tai_future_resolve(cx, future, future->type, item ? &(struct sequence){items, count} : NULL);
}

static int on_part(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                   const void *captures)
{
    struct join *join = self;
    struct future *future = join->future;
    struct join_part *part = &join->parts[load_le64(captures)];
    const ta_type *item = future->type->item;
    part->future = 0;
    if (error && join->kind == JOIN_CATCH && (!join->name || strcmp(join->name, error->name) == 0))
        tai_future_resolve(cx, future, future->type, join->fallback ? join->fallback : value);
    else if (error)
        tai_future_fail(cx, future, error);
    else if (join->kind != JOIN_ALL)
        tai_future_resolve(cx, future, future->type, value);
    else if (item && !(part->value = tai_keep(cx, item, value, SIZE_MAX, &cx->error)))
        tai_future_fail(cx, future, &cx->error.view);
    else if (--join->left == 0)
        finish_all(cx, future, join->parts, join->count);
    return TA_OK;
}

static const ta_step part_step = INTERNAL_STEP("ta_all", on_part);

struct future *tai_join_of(const struct future *part)
{
    return part->then.step == &part_step ? ((struct join *)part->then.self)->future : NULL;
}

bool tai_join_needs(const struct future *future, size_t index, ta_handle *part)
{
    if (future->callee.producer->release != release_join)
        return false;
    const struct join *join = container_of(future->callee.producer, struct join, producer);
    if (index >= join->count || (join->kind == JOIN_RACE && join->count > 1))
        return false;
    *part = join->parts[index].future;
    return true;
}

/* The join's step will serve the same call as its parts do. */
static void take_part(ta_ctx *cx, struct join *join, struct future *part)
{
    join->future->flags |= part->flags & FUTURE_DETACHED;
    if ((part->flags & FUTURE_INHERITS) && !(join->future->flags & FUTURE_INHERITS)) {
        join->future->flags |= FUTURE_INHERITS;
        join->future->parent.call = part->parent.call;
        join->future->parent.link.next = NULL;
    }
    join->parts[join->count].future = part->slot.handle;
    tai_step_attach_internal(cx, part, &part_step, join, join->count++);
}

/* Consumes the parts even on failure. Returns NULL if the future has already ended. */
static struct join *join_parts(ta_ctx *cx, struct future *future, enum join_kind kind,
                               const char *handles, size_t count)
{
    size_t size = size_add(sizeof(struct join), size_multiply(count, sizeof(struct join_part)));
    struct join *join = future && future->state == FUTURE_PENDING ? tai_alloc_zeroed(size) : NULL;
    int status = join ? TA_OK : tai_error_no_memory(&cx->error);
    if (join) {
        *join = (struct join){
            .producer = {release_join}, .future = future, .kind = kind, .left = count};
        future_set_producer(future, &join->producer);
    }
    for (size_t i = 0; i < count; i++) {
        ta_handle handle = load_le64(handles + i * sizeof handle);
        struct future *part = join && status == TA_OK ? future_claim(cx, handle) : NULL;
        const ta_type *type = !part                                    ? NULL
                              : kind == JOIN_ALL && future->type->item ? future->type->item
                                                                       : future->type;
        if (part && tai_type_equal(part->type, type)) {
            take_part(cx, join, part);
            continue;
        }
        status = part ? loop_fail(cx, TA_ETYPE, "future %zu is of the type %s, not %s", i,
                                  part->type->name, type->name)
                      : cx->error.view.code;
        if ((part = future_find(cx, handle)) && !part->then.step)
            tai_future_cancel(cx, handle);
    }
    if (status != TA_OK && future && future->state == FUTURE_PENDING)
        tai_future_fail(cx, future, &cx->error.view);
    return status == TA_OK ? join : NULL;
}

void tai_join_all(ta_ctx *cx, struct future *future, const void *futures, size_t count)
{
    if (join_parts(cx, future, JOIN_ALL, futures, count) && count == 0)
        finish_all(cx, future, NULL, 0);
}

ta_handle ta_raw_all(ta_ctx *given, const ta_type *type, const void *futures, size_t count)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, type, false);
    tai_join_all(cx, future, futures, count);
    return future_handle(future);
}

ta_handle ta_raw_race(ta_ctx *given, const ta_type *type, const void *futures, size_t count)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, type, false);
    if (join_parts(cx, future, JOIN_RACE, futures, count) && count == 0)
        tai_future_fail(cx, future,
                        &(ta_error){TA_EINVAL, ta_error_name(TA_EINVAL),
                                    "a race of no futures would never end"});
    return future_handle(future);
}

ta_handle ta_raw_catch(ta_ctx *given, ta_handle handle, const char *name, const void *fallback)
{
    ta_ctx *cx = loop_of(given);
    const struct future *part = future_claim(cx, handle);
    if (!part)
        return handle;
    struct future *future = tai_future_open(given, part->type, false);
    struct join *join = join_parts(cx, future, JOIN_CATCH, (const char *)&handle, 1);
    if (join && name && !(join->name = tai_text_copy(name, strlen(name))))
        tai_future_fail(cx, future, &tai_out_of_memory);
    else if (join && fallback &&
             !(join->fallback = tai_keep(cx, future->type, fallback, SIZE_MAX, &cx->error)))
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}
