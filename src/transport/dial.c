#include "transport/dial.h"

#include "transport/state.h"
#include "transport/tls.h"

#include <tellask/heap.h>

/* A name lookup on the thread pool. It is allocated separately, since it may outlast its dial. */
struct lookup {
    struct pool_job job;
    struct dial *dial; /* NULL once canceled */
    host_resolve *resolve;
    int status;
    struct addresses addresses;
    struct error error;
    struct url url; /* a copy; it gets the TLS context if `loads_tls` is set */
    bool loads_tls;
};

void tai_dial_cancel(struct dial *dial)
{
    tai_timers_clear(&dial->cx->timers, &dial->timer);
    if (dial->lookup)
        dial->lookup->dial = NULL;
    if (dial->pipe)
        dial->pipe->ops->close(dial->pipe);
    dial->lookup = NULL;
    dial->pipe = NULL;
    dial->is_secured = false;
}

static void try_next(struct dial *dial, struct error *error);

/* An attempt that was under way has failed. */
static void fail_attempt(struct dial *dial, struct error *error)
{
    dial->may_be_listening |= error->view.code != TA_ENOTSENT;
    if (dial->may_be_listening && error->view.code == TA_ENOTSENT)
        error->view.code = TA_ESYSTEM;
    try_next(dial, error);
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct error error;
    tai_error_set(&error, TA_EDEADLINE, "no answer in time");
    fail_attempt(container_of(timer, struct dial, timer), &error);
}

static void on_connected(void *owner, unsigned events);

static int wait_for_pipe(struct dial *dial, struct error *error)
{
    dial->pipe->ready = on_connected;
    dial->pipe->owner = dial;
    return dial->pipe->ops->want(dial->pipe, PIPE_WRITE, error);
}

/* Returns TA_LATER if the TLS handshake is under way. */
static int start_tls(struct dial *dial, struct error *error)
{
    dial->is_secured = true;
    dial->pipe = tai_tls_pipe(dial->cx, dial->pipe, dial->url->tls, dial->url->place);
    if (!dial->pipe)
        return tai_error_no_memory(error);
    return wait_for_pipe(dial, error) == TA_OK ? TA_LATER : error->view.code;
}

static void on_connected(void *owner, unsigned events)
{
    struct dial *dial = owner;
    struct pipe *pipe = dial->pipe;
    struct error error;
    int status = pipe->ops->connected(pipe, &error);
    if (status == TA_OK && (events & PIPE_BROKEN))
        status = tai_error_set(&error, TA_ELOST, "the peer hung up at once");
    if (status == TA_OK && dial->url->is_secure && !dial->is_secured)
        status = start_tls(dial, &error);
    if (status == TA_EDENIED)
        dial->tried = dial->addresses.count;
    if (status < 0)
        fail_attempt(dial, &error);
    if (status != TA_OK)
        return;
    dial->pipe = NULL;
    tai_dial_cancel(dial);
    dial->done(dial, pipe, NULL);
}

/* `error` is why the last address failed. */
static void try_next(struct dial *dial, struct error *error)
{
    ta_ctx *cx = dial->cx;
    for (tai_dial_cancel(dial); dial->tried < dial->addresses.count; tai_dial_cancel(dial)) {
        struct address *address = &dial->addresses.items[dial->tried++];
        address->port = dial->url->port;

        /* If a later address is unusable on this machine, the earlier error is the more useful. */
        struct error ignored;
        if (cx->host->connect(cx->host, address, &dial->pipe, dial->tried > 1 ? &ignored : error))
            continue;
        if (wait_for_pipe(dial, error) != TA_OK)
            continue;
        uint64_t due = tai_loop_later(cx, dial->timeout_ms / dial->addresses.count);
        tai_timers_set(&cx->timers, &dial->timer, due, on_timeout);
        return;
    }
    dial->done(dial, NULL, &error->view);
}

static void look_up(struct pool_job *job)
{
    struct lookup *lookup = container_of(job, struct lookup, job);
    struct url *url = &lookup->url;
    if (lookup->loads_tls && !(url->tls = tai_tls_open(url, false, &lookup->error)))
        lookup->status = lookup->error.view.code;
    else
        lookup->status = lookup->resolve(url->place, true, &lookup->addresses, &lookup->error);
}

static void free_lookup(struct pool_job *job)
{
    struct lookup *lookup = container_of(job, struct lookup, job);
    tai_url_free(&lookup->url);
    ta_free(lookup);
}

static void on_looked_up(struct pool_job *job)
{
    struct lookup *lookup = container_of(job, struct lookup, job);
    if (lookup->dial) {
        if (!lookup->dial->url->tls)
            tai_tls_retain(lookup->dial->url->tls = lookup->url.tls);
        if (lookup->status == TA_OK)
            lookup->dial->addresses = lookup->addresses;
        try_next(lookup->dial, &lookup->error);
    }
    free_lookup(job);
}

/* Returns TA_LATER if the lookup is under way. */
static int start_lookup(struct dial *dial, struct error *error)
{
    struct host *host = dial->cx->host;
    struct lookup *lookup = tai_alloc_zeroed(sizeof *lookup);
    if (!lookup)
        return tai_error_no_memory(error);
    lookup->job = (struct pool_job){.run = look_up, .done = on_looked_up, .abandon = free_lookup};
    lookup->dial = dial;
    lookup->resolve = host->resolve;
    lookup->loads_tls = dial->url->is_secure && !dial->url->tls;

    int status = tai_url_parse(&lookup->url, span_of(dial->url->text), URL_TO_DIAL, error);
    if (status == TA_OK)
        status = host->submit(host, &lookup->job, error);
    if (status != TA_OK) {
        free_lookup(&lookup->job);
        return status;
    }
    dial->lookup = lookup;
    tai_timers_set(&dial->cx->timers, &dial->timer,
                   tai_loop_later(dial->cx, size_max(dial->timeout_ms, dial->lookup_ms)),
                   on_timeout);
    return TA_LATER;
}

void tai_dial_start(struct dial *dial, struct url *url, uint32_t timeout_ms)
{
    ta_ctx *cx = dial->cx;
    struct error error;
    dial->url = url;
    dial->timeout_ms = timeout_ms;
    dial->tried = 0;
    dial->may_be_listening = false;
    dial->addresses.count = 0;

    if (url->scheme == SCHEME_STDIO || url->scheme == SCHEME_INPROC) {
        struct pipe *pipe;
        int status = url->scheme == SCHEME_STDIO
                         ? tai_transport_stdio(cx, &pipe, &error)
                         : transport_loop(cx)->dial_inproc(cx, url->place, &pipe, &error);
        dial->done(dial, status == TA_OK ? pipe : NULL, &error.view);
        return;
    }
    if (url->scheme == SCHEME_UNIX)
        dial->addresses = (struct addresses){1, {tai_url_unix_address(url)}};
    else if (((url->is_secure && !url->tls) ||
              cx->host->resolve(url->place, false, &dial->addresses, &error) == TA_LATER) &&
             start_lookup(dial, &error) == TA_LATER)
        return;
    try_next(dial, &error);
}
