#include "stored_sessions/writer.h"

#include "actor/state.h"
#include "durable/changes.h"
#include "durable/worker.h"
#include "session/ending.h"
#include "session/index.h"
#include "stored_sessions/record.h"
#include "stored_sessions/rows.h"

enum {
    ROWS_PER_COMMIT = 1024, /* this bounds the time for which the runtime is locked */
    RETRY_MS = 250,
    REFRESHES_PER_IDLE_TIME = 8,
};

struct session_commit {
    struct offload offload;
    struct store *store;
    struct list changes;
    uint64_t last_change; /* 0 if it only refreshes */
    struct error failure;
};

static void write_next(ta_ctx *cx);

/* On the worker thread. */

int tai_session_writer_commit(struct backend *backend, const struct list *changes,
                              struct error *error)
{
    struct buffer all = {0};
    bool has_memory = true;
    list_each (link, changes)
        has_memory =
            has_memory && tai_buffer_append(&all, &change_at(link)->change, sizeof(struct change));
    int status = has_memory ? backend->ops->commit(backend, buffer_items(&all, struct change),
                                                   buffer_count(&all, struct change), error)
                            : tai_error_no_memory(error);
    tai_buffer_free(&all);
    return status;
}

static void run_commit(struct pool_job *job)
{
    struct session_commit *commit = container_of(job, struct session_commit, offload.job);
    struct backend *backend = commit->store->backend;
    struct error error;
    backend->ops->enter(backend);
    if (tai_session_writer_commit(backend, &commit->changes, &error) != TA_OK)
        tai_error_set(&commit->failure, error.view.code, "%s", error.view.message);
    backend->ops->leave(backend);
    atomic_store(&commit->offload.has_ended, true);
}

static void free_commit(struct pool_job *job)
{
    struct session_commit *commit = container_of(job, struct session_commit, offload.job);
    tai_changes_free(&commit->changes);
    tai_store_release(commit->store);
    ta_free(commit);
}

/* The timer, for retries and refreshes. */

static void mark_used_as_stale(ta_ctx *cx, struct stored_sessions *self)
{
    tai_runtime_lock(cx, true);
    if (list_is_empty(&self->stale))
        list_move(&self->stale, &self->used);
    for (struct list *link; (link = list_take(&self->used));)
        list_append(&self->stale, link);
    tai_runtime_lock(cx, false);
}

static void on_timer(ta_ctx *cx, struct timer *timer)
{
    struct stored_sessions *self = container_of(timer, struct stored_sessions, timer);
    if (loop_now(cx) >= self->refresh_at) {
        self->refresh_at = 0;
        mark_used_as_stale(cx, self);
    }
    write_next(cx);
}

static void set_timer(ta_ctx *cx, struct stored_sessions *self, bool must_retry)
{
    if (self->refresh_at == 0)
        self->refresh_at =
            loop_now(cx) + cx->options.session_idle_s * SECOND / REFRESHES_PER_IDLE_TIME;
    uint64_t due =
        must_retry ? u64_min(self->refresh_at, tai_loop_later(cx, RETRY_MS)) : self->refresh_at;
    tai_timers_set(&cx->timers, &self->timer, due, on_timer);
}

/* After a commit. */

/* Returns false if memory runs out. */
static bool tell_loops(ta_ctx *cx, struct stored_sessions *self)
{
    bool has_told_all = true;
    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++) {
        tai_runtime_lock(cx, true);
        bool has_held = self->has_held[i];
        tai_runtime_lock(cx, false);
        if (has_held)
            has_told_all &= tai_bridge_send(
                cx, (struct loop_message){.handle = self->on_commit, .target = loop_as_target(i)});
    }
    return has_told_all;
}

static void note_success(ta_ctx *cx, struct stored_sessions *self, uint64_t last_change)
{
    tai_runtime_lock(cx, true);
    while (!list_is_empty(&self->changed) && last_stored_change(self) < last_change) {
        struct session_row *row =
            container_of(list_take(&self->changed), struct session_row, in_changed);
        list_remove(&row->in_new);
        if (!row->session)
            tai_row_free(cx, self, row);
    }
    while (list_take(&self->refreshing))
        continue;
    tai_runtime_lock(cx, false);
    if (self->is_failing)
        ta_log(cx, "sessions are being stored again");
    self->is_failing = false;
}

/* The logins are ended in the same step that fails their callers, so that none is left between. */
static void note_failure(ta_ctx *cx, struct stored_sessions *self, const ta_error *error)
{
    if (!self->is_failing)
        ta_log(cx, "sessions cannot be stored: %s", error->message);
    self->is_failing = true;
    struct list ended;
    list_init(&ended);
    tai_runtime_lock(cx, true);
    self->failed_commits++;
    for (struct list *link; (link = list_take(&self->refreshing));) {
        container_of(link, struct session_row, in_use)->is_refresh_due = true;
        list_append(&self->stale, link);
    }
    for (struct list *link; (link = list_take(&self->new_rows));) {
        struct session *session = container_of(link, struct session_row, in_new)->session;
        tai_session_unregister(cx, session);
        list_append(&ended, &session->by_age);
    }
    tai_runtime_lock(cx, false);
    for (struct list *link; (link = list_take(&ended));)
        tai_session_finish(cx, container_of(link, struct session, by_age),
                           "it could not be stored");
    tell_loops(cx, self);
    set_timer(cx, self, true);
}

static void on_done(struct pool_job *job)
{
    struct session_commit *commit = container_of(job, struct session_commit, offload.job);
    ta_ctx *cx = commit->offload.cx;
    struct stored_sessions *self = stored_sessions(cx);
    tai_offload_finish(&commit->offload);
    self->is_writing = false;
    if (commit->failure.view.code == TA_OK) {
        note_success(cx, self, commit->last_change);
        write_next(cx);
    } else {
        note_failure(cx, self, &commit->failure.view);
    }
    free_commit(job);
}

/* Before a commit. The runtime must be locked for the first three. */

static bool has_work(const struct stored_sessions *self)
{
    return !list_is_empty(&self->changed) || !list_is_empty(&self->stale);
}

/* A session with a member is in use for as long as that stays. */
static bool add_row(ta_ctx *cx, struct stored_sessions *self, struct session_commit *commit,
                    struct session_row *row)
{
    struct pending_change *change = tai_record_change(cx, self, row);
    if (!change)
        return false;
    list_append(&commit->changes, &change->link);
    if (row->session && !list_is_empty(&row->session->members))
        tai_row_note_use(self, row);
    return true;
}

static bool fill(ta_ctx *cx, struct stored_sessions *self, struct session_commit *commit)
{
    size_t room = ROWS_PER_COMMIT;
    for (struct list *link = self->changed.next; link != &self->changed && room > 0;
         link = link->next, room--) {
        struct session_row *row = container_of(link, struct session_row, in_changed);
        if (!add_row(cx, self, commit, row))
            return false;
        commit->last_change = row->change;
    }
    for (struct list *link; room > 0 && (link = list_take(&self->stale)); room--) {
        struct session_row *row = container_of(link, struct session_row, in_use);
        row->is_refresh_due = false;
        list_append(&self->refreshing, link);
        if (!add_row(cx, self, commit, row))
            return false;
    }
    return true;
}

static int begin_commit(ta_ctx *cx, struct stored_sessions *self)
{
    struct session_commit *commit = tai_alloc_zeroed(sizeof *commit);
    if (!commit)
        return tai_error_no_memory(&cx->error);
    commit->offload.job = (struct pool_job){
        .run = run_commit, .done = on_done, .abandon = free_commit, .is_urgent = true};
    commit->store = self->store;
    atomic_fetch_add(&self->store->users, 1);
    list_init(&commit->changes);
    tai_runtime_lock(cx, true);
    bool is_filled = fill(cx, self, commit);
    tai_runtime_lock(cx, false);
    int status =
        is_filled ? tai_offload_submit(cx, &commit->offload) : tai_error_no_memory(&cx->error);
    self->is_writing = status == TA_OK;
    if (status != TA_OK)
        free_commit(&commit->offload.job);
    return status;
}

static void write_next(ta_ctx *cx)
{
    struct stored_sessions *self = stored_sessions(cx);
    if (self->is_writing || actor_loop(cx)->spawning.is_refused)
        return;
    bool has_told_all = tell_loops(cx, self);
    tai_runtime_lock(cx, true);
    bool is_wanted = has_work(self);
    bool has_rows = self->row_count > 0;
    tai_runtime_lock(cx, false);
    if (has_rows || !has_told_all)
        set_timer(cx, self, !has_told_all);
    if (is_wanted && begin_commit(cx, self) != TA_OK)
        note_failure(cx, self, &cx->error.view);
}

/* Calling the writer. */

static void on_called(ta_ctx *cx, const struct loop_message *message)
{
    (void)message;
    tai_runtime_lock(cx, true);
    stored_sessions(cx)->is_writer_called = false;
    tai_runtime_lock(cx, false);
    write_next(cx);
}

/* The flag is set only after a send has succeeded, so that no caller relies on one that fails. */
bool tai_session_writer_call(ta_ctx *cx)
{
    struct stored_sessions *self = stored_sessions(cx);
    unsigned loop = session_writer_loop(cx);
    if (!tai_bridge_to(cx, loop))
        return false;
    tai_runtime_lock(cx, true);
    bool was_called = self->is_writer_called || self->is_closed;
    self->is_writer_called =
        was_called || tai_bridge_send(cx, (struct loop_message){.handle = on_called,
                                                                .target = loop_as_target(loop)});
    bool is_called = self->is_writer_called;
    tai_runtime_lock(cx, false);
    if (is_called && !was_called)
        tai_bridge_flush(cx, loop);
    return is_called;
}

void tai_session_writer_drain(ta_ctx *cx)
{
    if (cx->number != session_writer_loop(cx))
        return;
    mark_used_as_stale(cx, stored_sessions(cx));
    write_next(cx);
}

/* A shutdown does not wait for a failing store only to save times of use. */
bool tai_session_writer_is_busy(ta_ctx *cx)
{
    if (cx->number != session_writer_loop(cx))
        return false;
    const struct stored_sessions *self = stored_sessions(cx);
    tai_runtime_lock(cx, true);
    bool has_changes = !list_is_empty(&self->changed);
    tai_runtime_lock(cx, false);
    return has_changes || self->is_writing;
}
