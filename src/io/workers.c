/*
 * The pool for blocking work. Threads start when there is more work than idle threads.
 *
 * Closing never waits for a job, since a name lookup can take long. A thread that is still busy is
 * left behind, and the last one out frees the pool.
 */
#include "base/buffer.h"
#include "io/system.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <tellask/heap.h>

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct host *host; /* NULL once it has closed */
    struct list waiting;
    struct list finished;
    size_t unfinished; /* jobs waiting or running */
    size_t users;      /* threads, and the host */
    size_t started;
    pthread_t threads[];
};

static struct job *take_job(struct list *jobs)
{
    struct list *link = list_take(jobs);
    return link ? container_of(link, struct job, link) : NULL;
}

static void unlock_and_leave(struct workers *workers)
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
    struct workers *workers = argument;
    pthread_mutex_lock(&workers->lock);
    while (workers->host) {
        struct job *job = take_job(&workers->waiting);
        if (!job) {
            pthread_cond_wait(&workers->has_work, &workers->lock);
            continue;
        }
        pthread_mutex_unlock(&workers->lock);
        job->run(job);
        pthread_mutex_lock(&workers->lock);
        workers->unfinished--;
        if (workers->host) {
            list_append(&workers->finished, &job->link);
            workers->host->wake(workers->host);
        } else {
            job->abandon(job);
        }
    }
    unlock_and_leave(workers);
    return NULL;
}

static struct workers *open_workers(struct system *system)
{
    size_t threads_size = size_multiply(system->max_workers, sizeof(pthread_t));
    struct workers *workers = tai_alloc_zeroed(size_add(sizeof *workers, threads_size));
    if (!workers)
        return NULL;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    list_init(&workers->waiting);
    list_init(&workers->finished);
    workers->host = &system->host;
    workers->users = 1;
    return workers;
}

/* The thread blocks every signal, so that the program's own threads get them. */
static void start_thread(struct workers *workers)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&workers->threads[workers->started], NULL, work, workers);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    workers->started += !failure;
    workers->users += !failure;
    errno = failure;
}

int tai_workers_submit(struct host *host, struct job *job, struct error *error)
{
    struct system *system = system_of(host);
    if (!system->workers && !(system->workers = open_workers(system)))
        return tai_error_no_memory(error);

    struct workers *workers = system->workers;
    pthread_mutex_lock(&workers->lock);
    if (workers->unfinished >= workers->started && workers->started < system->max_workers)
        start_thread(workers);
    int status = workers->started > 0 ? TA_OK : tai_system_error(error, "cannot start a thread");
    if (status == TA_OK) {
        list_append(&workers->waiting, &job->link);
        workers->unfinished++;
        pthread_cond_signal(&workers->has_work);
    }
    pthread_mutex_unlock(&workers->lock);
    return status;
}

void tai_workers_deliver(struct system *system)
{
    struct workers *workers = system->workers;
    if (!workers)
        return;
    struct list finished;
    pthread_mutex_lock(&workers->lock);
    list_move(&finished, &workers->finished);
    pthread_mutex_unlock(&workers->lock);
    for (struct job *job; (job = take_job(&finished));)
        job->done(job);
}

void tai_workers_close(struct system *system)
{
    struct workers *workers = system->workers;
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->host = NULL;
    for (struct job *job; (job = take_job(&workers->waiting)); workers->unfinished--)
        job->abandon(job);
    for (struct job *job; (job = take_job(&workers->finished));)
        job->abandon(job);
    bool idle = workers->unfinished == 0;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->lock);

    for (size_t i = 0; i < workers->started; i++) {
        if (idle)
            pthread_join(workers->threads[i], NULL);
        else
            pthread_detach(workers->threads[i]);
    }
    pthread_mutex_lock(&workers->lock);
    unlock_and_leave(workers);
}
