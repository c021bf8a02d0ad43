/*
 * A simulated host whose store can be watched, stalled and broken, and outlasts its runtime.
 *
 * It wraps the real backend, which is reached through src/durable/store.h.
 */
#ifndef TESTS_DURABLE_DISK_H
#define TESTS_DURABLE_DISK_H

#include "durable/store.h"
#include "store/open.h"
#include "stored_sessions/open.h"
#include "support.h"

#include <tellask/store.h>

static struct disk {
    struct backend wrapper;
    struct backend_ops ops;
    struct backend *real;
    int commits;
    int changes;
    int completion_rows; /* that have been added */
    int completion_lookups;
    int loads;
    int sweeps;
    int failure; /* of each commit; with TA_ELOST the commit is made all the same */
    bool fails_reads;
} disk;

static void disk_enter(struct backend *backend)
{
    (void)backend;
    disk.real->ops->enter(disk.real);
}

static void disk_leave(struct backend *backend)
{
    (void)backend;
    disk.real->ops->leave(disk.real);
}

static int disk_commit(struct backend *backend, const struct change *changes, size_t count,
                       struct error *error)
{
    (void)backend;
    if (disk.failure == TA_ENOTSENT)
        return tai_error_set(error, TA_ENOTSENT, "the disk is full");
    disk.commits++;
    disk.changes += (int)count;
    for (size_t i = 0; i < count; i++)
        disk.completion_rows += changes[i].kind == CHANGE_ADD_COMPLETIONS;
    int status = disk.real->ops->commit(disk.real, changes, count, error);
    return disk.failure ? tai_error_set(error, disk.failure, "the disk has failed") : status;
}

static int disk_load(struct backend *backend, struct actor_name actor, state_reader *read,
                     void *user, struct error *error)
{
    (void)backend;
    disk.loads++;
    return disk.fails_reads ? tai_error_set(error, TA_ESYSTEM, "the disk cannot be read")
                            : disk.real->ops->load(disk.real, actor, read, user, error);
}

static int disk_count(struct backend *backend, struct actor_name actor, size_t *count,
                      struct error *error)
{
    (void)backend;
    return disk.real->ops->count_outbox(disk.real, actor, count, error);
}

static int disk_fetch(struct backend *backend, struct actor_name actor, int64_t now_ms,
                      message_reader *read, void *user, struct error *error)
{
    (void)backend;
    return disk.real->ops->fetch(disk.real, actor, now_ms, read, user, error);
}

static int disk_sweep(struct backend *backend, struct sweep_cursor *cursor, int64_t now_ms,
                      size_t most, name_reader *read, void *user, int64_t *next_ms,
                      struct error *error)
{
    (void)backend;
    disk.sweeps++;
    return disk.real->ops->sweep(disk.real, cursor, now_ms, most, read, user, next_ms, error);
}

static int disk_list(struct backend *backend, const char *kind, const char *prefix,
                     const char *after, name_reader *read, void *user, struct error *error)
{
    (void)backend;
    return disk.real->ops->list(disk.real, kind, prefix, after, read, user, error);
}

static int disk_find_answer(struct backend *backend, struct actor_name actor, const char *name,
                            int64_t now_ms, state_reader *read, void *user, struct error *error)
{
    (void)backend;
    return disk.fails_reads
               ? tai_error_set(error, TA_ESYSTEM, "the disk cannot be read")
               : disk.real->ops->find_answer(disk.real, actor, name, now_ms, read, user, error);
}

static int disk_find_completions(struct backend *backend, const char *client, int64_t sequence,
                                 state_reader *read, void *user, struct error *error)
{
    (void)backend;
    disk.completion_lookups++;
    return disk.real->ops->find_completions(disk.real, client, sequence, read, user, error);
}

static int disk_limit_cache(struct backend *backend, size_t bytes, struct error *error)
{
    (void)backend;
    return disk.real->ops->limit_cache(disk.real, bytes, error);
}

static void disk_stay(struct backend *backend)
{
    (void)backend;
}

static struct backend *disk_open(const char *url, struct error *error)
{
    disk.wrapper.last_old_id = disk.real ? disk.changes : 0;
    disk.real = disk.real ? disk.real : tai_store_open_backend(url, error);
    disk.ops = (struct backend_ops){disk_enter,
                                    disk_leave,
                                    disk_commit,
                                    disk_load,
                                    disk_count,
                                    disk_fetch,
                                    disk_sweep,
                                    disk_list,
                                    disk_stay,
                                    disk_find_answer,
                                    disk_find_completions,
                                    NULL,
                                    disk_limit_cache};
    disk.wrapper.ops = &disk.ops;
    memcpy(disk.wrapper.id, disk.real->id, sizeof disk.wrapper.id);
    return &disk.wrapper;
}

/* Each trip to the store takes up to 2 ms. */
static inline ta_sim *open_sim(uint64_t seed)
{
    disk = (struct disk){0};
    return ta_sim_open(&(ta_sim_options){.seed = seed, .jitter_us = 2000});
}

static void keep_log(void *user, const char *line)
{
    (void)user;
    size_t size = strlen(logged);
    snprintf(logged + size, sizeof logged - size, "%s\n", line);
}

static inline ta_ctx *boot(ta_sim *sim, ta_options options)
{
    options.log = keep_log;
    logged[0] = '\0';
    ta_ctx *cx = ta_sim_host(sim, "server", &options);
    assert_ok(tai_store_open(cx, "memory:", false, disk_open, tai_stored_sessions_open));
    return cx;
}

static inline void close_sim(ta_sim *sim)
{
    assert_ok(ta_sim_close(sim));
    disk.real->ops->close(disk.real);
}

static inline int64_t answer_of(ta_ctx *cx, ta_future(int64_t) asked)
{
    int64_t value = 0;
    if (ta_wait(cx, asked, &value) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return value;
}

static inline void pass_time(ta_ctx *cx, uint64_t milliseconds)
{
    assert_ok(ta_wait(cx, ta_after(cx, milliseconds), NULL));
}

#endif
