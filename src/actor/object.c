/*
 * Aligns and constructs an actor's state.
 */
#include "actor/object.h"

#include <tellask/heap.h>

static size_t padding_before(const ta_behavior *behavior, const char *state)
{
    size_t alignment = state_slack(behavior);
    return alignment > 0 ? (0 - (uintptr_t)state) % alignment : 0;
}

bool tai_object_make(ta_ctx *cx, const ta_behavior *behavior, void *state, struct first_state first)
{
    if (first.from && !first.construct)
        memcpy(state, first.from, behavior->state_size);
    else
        memset(state, 0, behavior->state_size);
    if (!first.construct || first.construct(cx, state, first.from) == TA_OK)
        return true;
    struct error named;
    tai_error_set(&named, cx->error.view.code, "%s: %s", behavior->name, cx->error.view.message);
    named.view.name = cx->error.view.name;
    tai_loop_adopt_error(cx, &named.view);
    return false;
}

void *tai_object_keep(ta_ctx *cx, const ta_behavior *behavior, char *storage,
                      struct first_state first)
{
    char *state = storage + padding_before(behavior, storage);
    return tai_object_make(cx, behavior, state, first) ? state : NULL;
}

struct actor *tai_object_new_actor(ta_ctx *cx, const ta_behavior *behavior,
                                   struct first_state first)
{
    char *block = tai_alloc_zeroed(
        size_add(sizeof(struct actor) + state_slack(behavior), behavior->state_size));
    if (!block) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    size_t padding = padding_before(behavior, block + offsetof(struct actor, state));
    struct actor *actor = (struct actor *)(void *)(block + padding);
    if (!tai_object_make(cx, behavior, actor->state, first)) {
        ta_free(block);
        return NULL;
    }
    actor->padding = padding & (INT32_MAX >> 1);
    actor->has_object = first.construct != NULL;
    return actor;
}

int ta_raw_needs_state(ta_ctx *cx)
{
    return loop_fail(loop_of(cx), TA_EINVAL,
                     "its state has no default constructor, so ta_spawn needs one to copy");
}
