/*
 * Completions: the outcomes of first attempts, which are stored until their client has them.
 *
 * An actor keeps its own among its open changes, so a crash drops them with the rest. A commit then
 * joins those of each client into one row, whichever actors they come from.
 */
#ifndef DURABLE_COMPLETIONS_H
#define DURABLE_COMPLETIONS_H

#include "durable/answer.h"
#include "durable/worker.h"

/* Adds an open change for the call of this context, which must have a client. */
int tai_completions_add(ta_ctx *cx, struct durable *self, struct call_context context,
                        const answer_record *record);

/* Forgets the actor's open completions. tai_changes_take accounts for their size. */
void tai_completions_discard(struct durable *self);

/* Moves them into the commit that is being sealed; and ends that, after the last actor. */
void tai_completions_seal(ta_ctx *cx, struct durable *self);
void tai_completions_end_seal(ta_ctx *cx, struct exchange *exchange);

/* Has a later commit of this loop remove what the client has settled. */
void tai_completions_drop_settled(ta_ctx *cx, const struct durable_client *client);

/* Whether so many of those wait that they are worth a commit of their own. */
static inline bool completions_want_commit(const struct durable_loop *state)
{
    return state->drops >= 256;
}

#endif
