/*
 * The thread pool for blocking work, which all sibling hosts share.
 *
 * - A thread starts when there are more jobs than idle threads.
 * - Other jobs never take the last thread, so they cannot starve urgent jobs.
 * - Closing never waits for a job. The runtime's drain has already waited for users' tasks. Busy
 *   threads are detached, and the last one to exit frees the pool.
 */
#include "base/buffer.h"
#include "io/system.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <tellask/heap.h>

struct thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    bool is_closing;        /* no host may be touched */
    struct list waiting[2]; /* [0] other jobs, [1] urgent jobs */
    size_t unfinished;      /* jobs waiting or running */
    size_t blocked;         /* jobs that are running, and are not urgent */
    size_t users;           /* reference count: the threads and the host */
    size_t started;
    size_t max; /* the most of those that run at once */
    pthread_t threads[];
};

static struct pool_job *take_job(struct list *jobs)
{
    struct list *link = list_take(jobs);
    return link ? container_of(link, struct pool_job, link) : NULL;
}

static void unlock_and_leave(struct thread_pool *workers)
{
    bool last = --workers->users == 0;
    pthread_mutex_unlock(&workers->lock);
    if (!last)
        return;
    pthread_cond_destroy(&workers->has_work);
    pthread_mutex_destroy(&workers->lock);
    ta_free(workers);
}

static void *work(void *argument)
{
    struct thread_pool *workers = argument;
    pthread_mutex_lock(&workers->lock);
    while (!workers->is_closing) {
        struct pool_job *job = take_job(&workers->waiting[true]);
        if (!job && workers->blocked < workers->max)
            job = take_job(&workers->waiting[false]);
        if (!job) {
            pthread_cond_wait(&workers->has_work, &workers->lock);
            continue;
        }
        workers->blocked += !job->is_urgent;
        pthread_mutex_unlock(&workers->lock);
        job->run(job);
        pthread_mutex_lock(&workers->lock);
        workers->blocked -= !job->is_urgent;
        workers->unfinished--;
        if (!workers->is_closing) {
            list_append(&system_of(job->host)->finished, &job->link);
            job->host->wake(job->host);
        } else {
            job->abandon(job);
        }
    }
    unlock_and_leave(workers);
    return NULL;
}

struct thread_pool *tai_thread_pool_open(size_t max_threads)
{
    size_t threads_size = size_multiply(size_add(max_threads, 1), sizeof(pthread_t));
    struct thread_pool *workers = tai_alloc_zeroed(size_add(sizeof *workers, threads_size));
    if (!workers)
        return NULL;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    list_init(&workers->waiting[false]);
    list_init(&workers->waiting[true]);
    workers->max = max_threads;
    workers->users = 1;
    return workers;
}

bool tai_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    /* musl gives a thread 128 KiB of stack, and users' code expects what glibc gives. */
    pthread_attr_t attributes;
    size_t stack_bytes = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    if (stack_bytes < MIB)
        pthread_attr_setstacksize(&attributes, 8 * MIB);
    int failure = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return !failure;
}

int tai_thread_pool_submit(struct host *host, struct pool_job *job, struct error *error)
{
    struct thread_pool *workers = system_of(host)->workers;
    if (!system_is_usable(system_of(host), error))
        return error->view.code;
    job->host = host;
    pthread_mutex_lock(&workers->lock);
    if (workers->unfinished >= workers->started &&
        workers->started < workers->max + job->is_urgent &&
        tai_thread_start(&workers->threads[workers->started], work, workers)) {
        workers->started++;
        workers->users++;
    }
    int status = workers->started > 0 ? TA_OK : tai_system_error(error, "cannot start a thread");
    if (status == TA_OK) {
        list_append(&workers->waiting[job->is_urgent], &job->link);
        workers->unfinished++;
    }
    pthread_mutex_unlock(&workers->lock);

    /* A thread that is woken under the lock would only wait for that. */
    pthread_cond_signal(&workers->has_work);
    return status;
}

void tai_thread_pool_deliver(struct system *system)
{
    struct thread_pool *workers = system->workers;
    struct list finished;
    pthread_mutex_lock(&workers->lock);
    list_move(&finished, &system->finished);
    pthread_mutex_unlock(&workers->lock);
    for (struct pool_job *job; (job = take_job(&finished));)
        job->done(job);
}

void tai_thread_pool_lock(struct thread_pool *workers, bool is_locked)
{
    (is_locked ? pthread_mutex_lock : pthread_mutex_unlock)(&workers->lock);
}

bool tai_thread_pool_reset_in_child(struct thread_pool *workers)
{
    pthread_cond_init(&workers->has_work, NULL);
    workers->started = 0;
    workers->users = 1;
    return workers->unfinished == 0;
}

void tai_thread_pool_close(struct system *system)
{
    struct thread_pool *workers = system->workers;
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->is_closing = true;
    for (size_t i = 0; i < count_of(workers->waiting); i++)
        for (struct pool_job *job; (job = take_job(&workers->waiting[i])); workers->unfinished--)
            job->abandon(job);
    for (struct pool_job *job; (job = take_job(&system->finished));)
        job->abandon(job);
    bool idle = workers->unfinished == 0;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->lock);
    if (system != system->first)
        return;

    for (size_t i = 0; i < workers->started; i++) {
        if (idle)
            pthread_join(workers->threads[i], NULL);
        else
            pthread_detach(workers->threads[i]);
    }
    pthread_mutex_lock(&workers->lock);
    unlock_and_leave(workers);
}
