/*
 * Undelivered tells: those that never reach a handler.
 *
 * The runtime counts each one. If a peer sent it, the peer is told as well.
 */
#ifndef ACTOR_UNDELIVERED_H
#define ACTOR_UNDELIVERED_H

#include "actor/core/context.h"
#include "loop/tasks.h"

/* The undelivered tells of one peer that have not been reported to it yet. */
struct lost_tells {
    struct task report;
    ta_handle caller;
    uint32_t count;
    struct error why; /* the error of the first */
};

/* Counts a tell that did not reach its handler. */
COLD void tai_undelivered_count(ta_ctx *cx, const char *method, const ta_error *why);

/* Counts a tell that was accepted and then dropped, and reports it to the peer that sent it. */
COLD void tai_undelivered_report(ta_ctx *cx, struct call_context context, const char *method,
                                 const ta_error *why);

/* Makes the pending report now, and not at the end of the pass. */
void tai_undelivered_flush(ta_ctx *cx);

#endif
