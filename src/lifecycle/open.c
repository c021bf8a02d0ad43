#include "lifecycle/open.h"

#include "actor/core/driver.h"
#include "actor/setup.h"
#include "lifecycle/extensions.h"
#include "lifecycle/shutdown.h"
#include "observe/notifier.h"
#include "rpc/loss.h"
#include "server/listener.h"
#include "server/state.h"
#include "session/registry.h"

#include <errno.h>
#include <tellask/heap.h>

/* Takes ownership of the host, which may be NULL. */
static ta_ctx *add_loop(struct runtime *runtime, struct host *host)
{
    unsigned number = atomic_load(&runtime->loop_count);
    ta_ctx *cx = host ? tai_actors_open_loop(runtime, number, host) : NULL;
    if (cx && tai_extensions_open(cx)) {
        runtime->loops[number] = cx;
        atomic_store(&runtime->loop_count, number + 1);
        return cx;
    }
    if (cx)
        tai_loop_close(cx);
    if (host) {
        host->close(host);
        errno = ENOMEM;
    }
    return NULL;
}

/* Ends what is left on a loop. That may create work, on any loop. Returns whether tasks ran. */
static bool clear_loop(ta_ctx *cx)
{
    actor_loop(cx)->spawning.is_refused = true;
    tai_shutdown_force(cx);
    tai_actors_end_unowned(cx);
    tai_loop_flush(cx);
    bool has_work = loop_has_work(cx);
    tai_loop_run_tasks(cx);
    return has_work;
}

/* The first `started` loops have threads. That count includes loop 0. */
static void free_runtime(struct runtime *runtime, unsigned started)
{
    unsigned count = atomic_load(&runtime->loop_count);
    atomic_store(&runtime->shutdown.ends_threads, true);
    if (count > 0)
        tai_runtime_set_stage(runtime->loops[0], NULL);
    for (unsigned i = 1; i < started; i++)
        runtime->loops[i]->host->join(runtime->loops[i]->host);
    for (bool has_work = true; has_work;) {
        has_work = false;
        for (unsigned i = 0; i < count; i++)
            has_work |= clear_loop(runtime->loops[i]);
        for (unsigned i = 0; i < count; i++)
            has_work |= loop_has_work(runtime->loops[i]);
    }
    for (unsigned i = count; i-- > 0;) {
        struct host *host = runtime->loops[i]->host;
        tai_loop_close(runtime->loops[i]);
        host->close(host);
    }
    tai_registry_free(runtime);
    ta_free(runtime->extensions[EXTENSION_SERVER]);
    tai_actors_free_runtime(runtime);
}

static struct runtime *new_runtime(const ta_options *options)
{
    struct server_runtime *server = tai_alloc_zeroed(sizeof *server);
    struct runtime *runtime = server ? tai_actors_new_runtime(options) : NULL;
    if (!runtime) {
        ta_free(server);
        return NULL;
    }
    list_init(&server->inprocs);
    runtime->extensions[EXTENSION_SERVER] = server;
    return runtime;
}

ta_ctx *tai_runtime_open(struct host *host, const ta_options *options)
{
    struct runtime *runtime = host ? new_runtime(options) : NULL;
    if (!runtime) {
        if (host) {
            host->close(host);
            errno = ENOMEM;
        }
        return NULL;
    }
    bool is_ok = add_loop(runtime, host);
    for (unsigned i = 1; is_ok && i < options->threads; i++)
        is_ok = add_loop(runtime, host->open_sibling(host));
    unsigned started = 1;
    for (; is_ok && started < options->threads; started += is_ok)
        is_ok = host->start(runtime->loops[started]->host, &runtime->loops[started]->runner);
    if (is_ok)
        return runtime->loops[0];
    int saved = errno;
    free_runtime(runtime, started);
    errno = saved;
    return NULL;
}

bool tai_runtime_may_abort(ta_ctx *cx)
{
    return atomic_load(&cx->runtime->attached) == 0 && tai_driver_yield(cx, "ta_sim_kill") == TA_OK;
}

static void discard_line(void *user, const char *line)
{
    (void)user;
    (void)line;
}

void tai_runtime_abort(ta_ctx *cx)
{
    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++) {
        cx->runtime->loops[i]->options.log = discard_line;
        cx->runtime->loops[i]->options.on_undelivered = NULL;
    }
    free_runtime(cx->runtime, cx->options.threads);
}

ta_ctx *ta_attach(ta_ctx *cx)
{
    cx = loop_of(cx);
    struct runtime *runtime = cx->runtime;
    struct host *first = runtime->loops[0]->host;
    if (first->fork_obstacle) {
        errno = EINVAL;
        return NULL;
    }
    first->lock(first, LOCK_PARKED, true);
    unsigned number = runtime->options.threads;
    while (runtime_loop(runtime, number) && !atomic_load(&runtime->loops[number]->inbox.is_parked))
        number++;
    ta_ctx *own = runtime_loop(runtime, number);
    if (own) {
        actor_loop(own)->spawning.is_refused = false;
        atomic_store(&own->inbox.is_parked, false);
    } else if (number < MAX_LOOPS) {
        own = add_loop(runtime, first->open_sibling(first));
    } else {
        errno = EAGAIN;
    }
    atomic_fetch_add(&runtime->attached, own != NULL);
    first->lock(first, LOCK_PARKED, false);
    return own;
}

/* Once `attached` has been decremented, the runtime may be closed. Closing waits for the lock. */
static void park(ta_ctx *cx)
{
    struct runtime *runtime = cx->runtime;
    struct host *first = runtime->loops[0]->host;
    while (clear_loop(cx))
        continue;
    cx->polling.is_embedded = false;
    first->lock(first, LOCK_PARKED, true);
    atomic_store(&cx->inbox.is_parked, true);
    tai_runtime_run_parked(runtime);
    if (atomic_fetch_sub(&runtime->attached, 1) == 1)
        first->wake(first);
    first->lock(first, LOCK_PARKED, false);
}

int ta_close(ta_ctx *cx)
{
    cx = loop_of(cx);
    if (!cx)
        return TA_OK;
    bool has_just_forked = cx->host->fork_role != FORK_NONE;
    int status = driver_recover(cx, false);
    if (status == TA_OK)
        status = tai_driver_yield(cx, "ta_close");
    if (status != TA_OK)
        return status;
    cx->host->lock(cx->host, LOCK_PARKED, true);
    unsigned attached = atomic_load(&cx->runtime->attached);
    cx->host->lock(cx->host, LOCK_PARKED, false);
    if (cx->number == 0 && attached > 0)
        return loop_fail(cx, TA_EINVAL, "%u attached thread%s must call ta_close first", attached,
                         attached == 1 ? "" : "s");

    /* The other process is likely to go on with the service. Peers that are waiting are its. */
    if (has_just_forked && server_loop(cx)->accepted_endpoints == 0)
        tai_listener_stop_all(cx, false);
    tai_notifier_stop(cx, has_just_forked);
    tai_shutdown_run(cx);
    size_t running = tai_offload_count_overdue(cx);
    if (running > 0)
        tai_loss_report(cx, TA_EDEADLINE,
                        "tasks that are still running at closing (option drain_ms): %zu", running);
    status = tai_loss_take(cx);
    if (cx->number == 0)
        free_runtime(cx->runtime, cx->options.threads);
    else
        park(cx);
    return status;
}
