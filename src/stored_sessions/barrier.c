#include "stored_sessions/barrier.h"

#include "durable/exchange.h"
#include "stored_sessions/writer.h"

void tai_session_barrier_review(ta_ctx *cx)
{
    struct durable_loop *durable = durable_loop(cx);
    if (!durable || !durable->is_exchange_waiting)
        return;
    struct stored_sessions *self = stored_sessions(cx);
    const struct commit_barrier *barrier = &session_loop(cx)->barrier;
    tai_runtime_lock(cx, true);
    uint64_t stored = last_stored_change(self);
    bool has_failed = self->failed_commits != barrier->failed_commits;
    self->has_held[cx->number] |= stored < barrier->awaited_change;
    tai_runtime_lock(cx, false);
    if (stored >= barrier->needed_change)
        durable->before_commit = NULL;
    ta_error unstored = error_of(TA_ENOTSENT, SESSION_NOT_STORED);
    if (stored >= barrier->awaited_change)
        tai_exchange_proceed(cx, NULL);
    else if (has_failed || !tai_session_writer_call(cx))
        tai_exchange_proceed(cx, &unstored);
}

static void before_commit(ta_ctx *cx)
{
    struct commit_barrier *barrier = &session_loop(cx)->barrier;
    barrier->awaited_change = barrier->needed_change;
    tai_runtime_lock(cx, true);
    barrier->failed_commits = stored_sessions(cx)->failed_commits;
    tai_runtime_lock(cx, false);
    tai_session_barrier_review(cx);
}

void tai_session_barrier_raise(ta_ctx *cx)
{
    if (!turn_is_gated(cx))
        return;
    tai_runtime_lock(cx, true);
    session_loop(cx)->barrier.needed_change = stored_sessions(cx)->last_change;
    tai_runtime_lock(cx, false);
    durable_loop(cx)->before_commit = before_commit;
}
