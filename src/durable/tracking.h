/*
 * Tracking the calls whose outcome may have to be stored: see once.h and completions.h.
 *
 * - A call's record is stored in the same commit as its first effect: a change of state, something
 *   that it sends, or a wait for ta_stored. Until its answer replaces that record, the record says
 *   that the call was interrupted.
 * - Any effect of the actor counts for each of its calls that are under way.
 * - A first attempt that ends in its first turn needs no `struct tracked_call`.
 */
#ifndef DURABLE_TRACKING_H
#define DURABLE_TRACKING_H

#include "base/retry_tag.h"
#include "durable/state.h"

enum attempt { ATTEMPT_WITH_KEY, ATTEMPT_FIRST, ATTEMPT_RETRY };

struct tracked_call {
    struct list link; /* in the actor's `calls` or `ended` */
    struct durable *owner;
    enum attempt attempt;
    ta_handle promise; /* 0 once the call has ended */
    const ta_method *method;
    struct call_context context; /* retained; only for a first attempt */
    uint64_t digest;
    bool has_effect;
    bool is_finished;
    bool has_login; /* a repeated answer would claim a session that its caller has not got */
    struct buffer value;
    ta_error *error;
    struct buffer duplicates; /* their promises */
    char name[];
};

/* The name of a call in all its automatic attempts. No idempotency key gives the same. */
struct attempt_name {
    char text[1 + sizeof(struct retry_tag_text)];
};
struct attempt_name tai_tracking_name(const char *client, int64_t sequence);

/* These two begin to track the turn's call. The second returns NULL if memory runs out. */
void tai_tracking_begin_first(ta_ctx *cx, struct durable *self);
struct tracked_call *tai_tracking_begin(ta_ctx *cx, struct durable *self, enum attempt attempt,
                                        const char *name);

/* Returns the call of this name that is under way, or NULL. */
struct tracked_call *tai_tracking_find(ta_ctx *cx, struct durable *self, const char *name);

/* For a call that has not run after all. */
void tai_tracking_forget(ta_ctx *cx, struct tracked_call *call);

/* The hook `hold`. It notes the outcome of a tracked call, and passes the output to the gate. */
int tai_tracking_hold(ta_ctx *cx, const struct output *output);

static inline bool tracking_is_active(const struct durable *self)
{
    return self->tracking.is_first_attempt || self->tracking.count > 0;
}

/* Adds the records of the calls that the turn has affected, unless the turn stores nothing. */
void tai_tracking_end_turn(ta_ctx *cx, struct durable *self, bool has_changed, bool is_last);

void tai_tracking_close(ta_ctx *cx, struct durable *self);

#endif
