/*
 * Memory pressure: what happens as a loop's keyed actors fill its share of max_loaded_bytes.
 *
 * - Above three quarters, idle actors are unloaded, those that have gone unused the longest first.
 * - Above seven eighths, a call that would load an actor waits.
 * - The last eighth is a reserve for the runtime's own asks, which the loaded actors may be waiting
 *   for. So the limit cannot deadlock them.
 * - If nothing could be unloaded for a second, asks are refused. Tells go on waiting.
 *
 * Each of countless keys could also fill a mailbox. So while the loop's mailboxes are crowded, a
 * call waits unless it can run at once.
 */
#ifndef ACTOR_KEYED_PRESSURE_H
#define ACTOR_KEYED_PRESSURE_H

#include "actor/keyed/state.h"

static inline bool pressure_is_high(const ta_ctx *cx)
{
    return cx->memory.loaded_bytes > keyed_loop(cx)->max_loaded_bytes / 4 * 3 ||
           cx->memory.mailbox_bytes > mailbox_bytes_limit(cx);
}

/* Begins to unload idle actors, if the pressure is high. */
void tai_pressure_relieve(ta_ctx *cx);

int tai_pressure_admit(ta_ctx *cx, ta_handle target, enum call_class call_class, struct task *task);

/* As tai_readiness, for a target of this loop. It does not look at the size of one mailbox. */
static inline int pressure_admit(ta_ctx *cx, ta_handle target, enum call_class call_class,
                                 struct task *task)
{
    return unlikely(pressure_is_high(cx)) ? tai_pressure_admit(cx, target, call_class, task)
                                          : TA_OK;
}

#endif
