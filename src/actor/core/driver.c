#include "actor/core/driver.h"

#include "actor/core/references.h"
#include "actor/core/turn.h"

bool tai_driver_keep_borrowed(ta_ctx *cx)
{
    struct buffer *holds = &core_loop(cx)->borrowed.holds;
    size_t count = buffer_count(holds, struct hold);
    if (count > 0 && buffer_items(holds, struct hold)[count - 1].newest == cx->arena.current)
        return true;
    struct hold *hold = buffer_extend(holds, sizeof *hold);
    if (hold)
        *hold = tai_arena_hold(&cx->arena, 0);
    return hold != NULL;
}

void tai_driver_release_borrowed(ta_ctx *cx)
{
    struct borrowed *borrowed = &core_loop(cx)->borrowed;
    if (unlikely(borrowed->references))
        tai_reference_release_all(cx, borrowed->references);
    borrowed->references = NULL;
    if (borrowed->result.count > 0)
        tai_hold_release(&borrowed->result);
    struct buffer *holds = &borrowed->holds;
    for (; unlikely(holds->size > 0); holds->size -= sizeof(struct hold))
        tai_hold_release(&buffer_items(holds, struct hold)[buffer_count(holds, struct hold) - 1]);
}

/* A program that ignores the status of ta_poll would otherwise never learn why nothing happens. */
int tai_driver_recover(ta_ctx *cx, bool may_wait)
{
    int status = cx->host->recover(cx->host, may_wait, &cx->error);
    if (status != TA_OK && !cx->runtime->has_logged_fork) {
        cx->runtime->has_logged_fork = true;
        ta_log(cx, "%s", cx->error.view.message);
    }
    return status;
}

int tai_driver_yield(ta_ctx *cx, const char *function)
{
    if (unlikely(turn_of(cx)->kind != TURN_OUTSIDE))
        return loop_fail(cx, TA_EDEADLOCK,
                         "%s would block a handler, step or callback; use ta_await or ta_then",
                         function);
    tai_driver_release_borrowed(cx);
    turn_end(cx);
    cx->host->is_stuck = false;
    return driver_recover(cx, true);
}

int ta_poll(ta_ctx *cx, int timeout_ms)
{
    cx = loop_of(cx);
    int status = tai_driver_yield(cx, "ta_poll");
    if (status == TA_OK)
        tai_loop_poll(cx, timeout_ms);
    return status;
}

int ta_fd(ta_ctx *cx)
{
    cx = loop_of(cx);
    if (driver_recover(cx, true) != TA_OK)
        return -1;
    return tai_loop_embed(cx, turn_of(cx)->kind != TURN_OUTSIDE);
}

int ta_timeout(ta_ctx *cx)
{
    cx = loop_of(cx);
    return turn_of(cx)->kind == TURN_OUTSIDE && driver_recover(cx, true) == TA_OK
               ? tai_loop_timeout(cx)
               : 0;
}
