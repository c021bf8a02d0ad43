/*
 * The sweep: it finds the actors that have messages in the store, loads them, and wakes their
 * inboxes.
 *
 * - Each loop sweeps all messages, and wakes the actors that are its own.
 * - A cursor moves through the messages, so each is seen once. Nothing is polled: a sweep follows a
 *   commit that has added messages, or the due time of the next timer.
 * - After a failure the sweep starts again from the beginning, a second later.
 */
#ifndef DURABLE_SWEEP_H
#define DURABLE_SWEEP_H

#include "durable/worker.h"

/* A sweep waits until the receivers of the last one have been woken. */
static inline bool sweep_is_due(const struct sweep *sweep)
{
    return sweep->is_wanted && sweep->receivers.size == 0;
}

/* The hook `note_kind`: every loop sweeps from the beginning. */
void tai_sweep_rescan_everywhere(ta_ctx *cx);

void tai_sweep_rescan_later(ta_ctx *cx);

/* The actor has gone, and may have left messages. */
void tai_sweep_wake_again(ta_ctx *cx, struct actor_name name);

/* Adds a sweep to an exchange whose changes are sealed, if one is due. */
void tai_sweep_begin(ta_ctx *cx, struct exchange *exchange);
void tai_sweep_finish(ta_ctx *cx, struct exchange *exchange);

/* Tells the other loops of the tells that a commit has added. `error` is NULL if it has succeeded.
 */
void tai_sweep_note_commit(ta_ctx *cx, const struct list *changes, const ta_error *error);

#endif
