#include "stored_sessions/open.h"

#include "actor/state.h"
#include "rpc/loss.h"
#include "session/ending.h"
#include "session/index.h"
#include "stored_sessions/barrier.h"
#include "stored_sessions/hold.h"
#include "stored_sessions/life.h"
#include "stored_sessions/restore.h"
#include "stored_sessions/rows.h"
#include "stored_sessions/writer.h"

/* Shutting down. */

/* A program may run again after ta_run, or revoke, so its stored sessions stay in memory too. */
static bool outlast_shutdown(ta_ctx *cx)
{
    struct list ended;
    list_init(&ended);
    tai_runtime_lock(cx, true);
    bool is_closed = stored_sessions(cx)->is_closed = actor_loop(cx)->spawning.is_refused;
    struct list *all = &registry_of(cx->runtime)->by_age;
    for (struct list *link = all->next, *next; !is_closed && link != all; link = next) {
        next = link->next;
        struct session *session = container_of(link, struct session, by_age);
        if (!session->row) {
            tai_session_unregister(cx, session);
            list_append(&ended, link);
        } else if (!handle_is_keyed(session->actor)) {
            session->actor = 0; /* the shutdown has stopped it */
        }
    }
    tai_runtime_lock(cx, false);
    for (struct list *link; (link = list_take(&ended));)
        tai_session_finish(cx, container_of(link, struct session, by_age), "the server is closing");
    return !is_closed;
}

static bool report_unstored(ta_ctx *cx)
{
    size_t count = 0;
    tai_runtime_lock(cx, true);
    list_each (link, &stored_sessions(cx)->changed) {
        const struct session_row *row = container_of(link, struct session_row, in_changed);
        count += !row->session && !row->cannot_return;
    }
    tai_runtime_lock(cx, false);
    if (count > 0)
        tai_loss_report(cx, TA_ELOST,
                        "ended sessions that may still be in the store at closing: %zu", count);
    return count > 0;
}

static void free_state(ta_ctx *cx, struct stored_sessions *self)
{
    tai_row_free_all(cx, self);
    ta_codec_close(self->codec);
    ta_free(self);
}

static void close_sessions(ta_ctx *cx)
{
    free_state(cx, stored_sessions(cx));
    session_loop(cx)->store = NULL;
}

/* Opening. */

static void write_soon(ta_ctx *cx)
{
    tai_session_writer_call(cx);
}

static const struct session_hooks hooks = {
    .begin = tai_stored_session_begin,
    .note_use = tai_stored_session_note_use,
    .end = tai_stored_session_end,
    .wake = tai_stored_session_wake,
    .is_ending = tai_stored_session_is_ending,
    .restore_actor = tai_stored_session_restore_actor,
    .write_soon = write_soon,
    .hold = tai_session_hold_caller,
    .hold_answer = tai_session_hold_answer,
    .precede_commit = tai_session_barrier_raise,
    .drain = tai_session_writer_drain,
    .is_busy = tai_session_writer_is_busy,
    .outlast_shutdown = outlast_shutdown,
    .report_unstored = report_unstored,
    .close = close_sessions,
};

/* This runs as a task, because it needs the runtime unlocked. */
static void start(ta_ctx *cx, struct task *task)
{
    const struct stored_sessions *self = container_of(task, struct stored_sessions, start);
    if (self->dropped > 0)
        ta_log(cx,
               "%zu stored sessions were ended: they were over max_sessions, unreadable or dated "
               "in the future, or a logout or a revoke came before the store was opened",
               self->dropped);
    tai_session_plan_sweep(cx, loop_now(cx));
    tai_session_writer_call(cx);
}

int tai_stored_sessions_open(ta_ctx *cx, struct store *store)
{
    struct stored_sessions *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return tai_error_no_memory(&cx->error);
    self->base.hooks = &hooks;
    self->store = store;
    self->codec = ta_codec_open(
        &(ta_codec_options){.max_depth = cx->options.limits.max_depth,
                            .max_decoded_bytes = cx->options.limits.max_decoded_bytes});
    self->on_commit = tai_session_hold_on_commit;
    self->start.run = start;
    self->timer.is_weak = true;
    struct list *lists[] = {&self->changed, &self->new_rows, &self->used, &self->stale,
                            &self->refreshing};
    for (size_t i = 0; i < count_of(lists); i++)
        list_init(lists[i]);
    int status = self->codec ? tai_sessions_restore(cx, self, &self->dropped)
                             : tai_error_no_memory(&cx->error);
    if (status != TA_OK) {
        free_state(cx, self);
        return tai_error_prefix(&cx->error, "cannot restore the sessions");
    }
    if (self->row_count + self->dropped > 0)
        task_queue(&cx->tasks, &self->start);
    atomic_store(&session_loop(cx->runtime->loops[0])->store, &self->base);
    return TA_OK;
}
