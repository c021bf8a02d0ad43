#include "actor/await/marks.h"

#include "actor/future/future.h"

#include <tellask/await.h>

static struct future *future_at(struct list *link)
{
    return container_of(link, struct future, then.owned.link);
}

/* A future has no captures until it has a step. */
static uint64_t *mark_of(struct future *future)
{
    return &future->then.captures.words[0];
}

/* A future leaves the list without notice, so the list is counted after many have joined it. */
static void weigh_futures(ta_ctx *cx, struct coroutine *coroutine)
{
    size_t most = cx->options.limits.max_decoded_bytes / sizeof(struct future);
    if (coroutine->memory.uncounted_futures <= most / 8)
        return;
    coroutine->memory.uncounted_futures = 0;
    size_t count = 0;
    list_each (link, &coroutine->futures)
        count++;
    if (count > most)
        coroutine->flags |= COROUTINE_OVERWEIGHT;
}

void tai_marks_keep_futures(ta_ctx *cx, struct coroutine *coroutine)
{
    for (struct list *link; (link = list_take(&turn_of(cx)->unused));) {
        struct future *future = future_at(link);
        future->flags |= FUTURE_OF_COROUTINE;
        future->then.self = coroutine;
        *mark_of(future) = coroutine->memory.mark;
        list_append(&coroutine->futures, link);
        coroutine->memory.uncounted_futures++;
    }
    weigh_futures(cx, coroutine);
}

uint64_t ta_mark(ta_ctx *cx)
{
    cx = loop_of(cx);
    struct coroutine *coroutine = coroutine_running(cx);
    if (!coroutine)
        return 0;
    tai_marks_keep_futures(cx, coroutine);
    return ++coroutine->memory.mark;
}

void ta_rewind(ta_ctx *cx, uint64_t mark)
{
    cx = loop_of(cx);
    struct coroutine *coroutine = coroutine_running(cx);
    if (!coroutine)
        return;
    struct list *futures = &coroutine->futures;
    while (!list_is_empty(futures) && *mark_of(future_at(futures->previous)) >= mark)
        core_loop(cx)->hooks->drop_unused_future(cx, &future_at(futures->previous)->then.owned);
    turn_drop_unused(cx);
    tai_coroutine_free_blocks(cx, coroutine, mark);
}
