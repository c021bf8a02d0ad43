#include "cluster/nats_reconnect.h"

#include <stdio.h>
#include <tellask/heap.h>

enum {
    FIRST_DELAY_MS = 20,
    LONGEST_DELAY_MS = 400,
    REFUSED_DELAY_MS = 2000,
    DIAL_TICKS = 8,
    LOOKUP_TICKS = 20,
    LONGEST_LOOKUP_TICKS = 240,
    STEADY_TICKS = 4, /* a connection that lasted this long is replaced at once */
    TIMERS = 2,       /* for the dial and the delay */
};

/* Reads files on the thread pool. It is allocated apart, because the connection may close first. */
struct credentials_job {
    struct pool_job job;
    struct nats_connection *connection; /* NULL once canceled */
    struct url url;
    struct credentials credentials;
    int status;
    struct error error;
};

/* Retrying. */

static bool is_refusal(int code)
{
    return code == TA_EDENIED || code == TA_EINVAL;
}

static void on_delay_over(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct nats_connection *connection = container_of(timer, struct nats_connection, delay);
    task_queue(connection->loop->tasks, &connection->attempt);
}

static void back_off(struct nats_connection *connection, uint32_t delay_ms)
{
    uint32_t jitter = 0;
    connection->loop->host->random(connection->loop->host, &jitter, sizeof jitter);
    tai_timers_set(connection->loop->timers, &connection->delay,
                   ta_now(connection->loop->cx) +
                       (delay_ms - jitter % (delay_ms / 2)) * MILLISECOND,
                   on_delay_over);
    connection->delay_ms = (uint32_t)size_min((size_t)connection->delay_ms * 2, LONGEST_DELAY_MS);
}

/* After a refusal the files are read again, since someone may be correcting them. */
static void end_round(struct nats_connection *connection)
{
    bool is_refused = is_refusal(connection->last_error.view.code);
    tai_server_list_begin_round(&connection->servers);
    connection->has_failed_round = true;
    connection->is_loaded &= !is_refused;
    back_off(connection, is_refused ? REFUSED_DELAY_MS : connection->delay_ms);
    connection->notice(connection, NATS_FAILED);
}

void tai_nats_reconnect_retry(struct nats_connection *connection, bool was_open,
                              const ta_error *why)
{
    struct server_list *servers = &connection->servers;
    connection->state = NATS_WAITING;

    /* A refusal earlier in this round says more than a server that is down, so it is kept. */
    if (was_open || servers->rotations[0].tried + servers->rotations[1].tried <= 1 ||
        !is_refusal(connection->last_error.view.code))
        tai_error_set(&connection->last_error,
                      is_refusal(why->code) && !was_open ? TA_EDENIED : TA_ENOTSENT,
                      "the NATS server %s: %s", server_list_address(servers), why->message);
    if (!was_open && !tai_server_list_has_untried(servers)) {
        end_round(connection);
        return;
    }
    if (was_open && connection->open_ticks < STEADY_TICKS)
        back_off(connection, connection->delay_ms);
    else
        task_queue(connection->loop->tasks, &connection->attempt);
    if (!was_open)
        return;
    if (connection->open_ticks >= STEADY_TICKS)
        connection->delay_ms = FIRST_DELAY_MS;
    tai_server_list_begin_round(servers);
    servers->prefers_discovered = servers->is_discovered;
    connection->has_failed_round = false;
    connection->is_loaded = false;
    connection->notice(connection, NATS_LOST);
}

void tai_nats_reconnect_with_tls(struct nats_connection *connection)
{
    struct server_list *servers = &connection->servers;
    servers->url.is_secure = true;
    connection->is_loaded = false;
    tai_server_list_repeat(servers);
    connection->state = NATS_WAITING;
    task_queue(connection->loop->tasks, &connection->attempt);
}

/* Loading credentials and certificates. */

static void load(struct pool_job *job)
{
    struct credentials_job *loading = container_of(job, struct credentials_job, job);
    struct url *url = &loading->url;
    loading->status = tai_credentials_load(&loading->credentials, url, &loading->error);
    if (loading->status == TA_OK && url->is_secure &&
        !(url->tls = tai_tls_open(url, false, &loading->error)))
        loading->status = loading->error.view.code;
}

static void free_loading(struct pool_job *job)
{
    struct credentials_job *loading = container_of(job, struct credentials_job, job);
    tai_credentials_free(&loading->credentials);
    tai_url_free(&loading->url);
    ta_free(loading);
}

/* A bad file may be corrected soon, so it counts as a refusal and is tried again. */
static void fail_loading(struct nats_connection *connection, const ta_error *why)
{
    tai_error_set(&connection->last_error, why->code == TA_EINVAL ? TA_EDENIED : why->code, "%s",
                  why->message);
    end_round(connection);
}

static void take_loaded(struct nats_connection *connection, struct credentials_job *loading)
{
    struct server_list *servers = &connection->servers;
    tai_credentials_free(&connection->credentials);
    connection->credentials = loading->credentials;
    loading->credentials.memory = (struct buffer){0};
    tai_tls_release(servers->url.tls);
    servers->url.tls = loading->url.tls;
    loading->url.tls = NULL;
    connection->is_loaded = true;
    task_queue(connection->loop->tasks, &connection->attempt);
}

static void on_loaded(struct pool_job *job)
{
    struct credentials_job *loading = container_of(job, struct credentials_job, job);
    struct nats_connection *connection = loading->connection;
    if (connection)
        connection->loading = NULL;
    if (connection && loading->status == TA_OK)
        take_loaded(connection, loading);
    else if (connection)
        fail_loading(connection, &loading->error.view);
    free_loading(job);
}

static void start_loading(struct nats_connection *connection)
{
    struct host *host = connection->loop->host;
    struct server_list *servers = &connection->servers;
    struct credentials_job *loading = tai_alloc_zeroed(sizeof *loading);
    if (!loading) {
        fail_loading(connection, &tai_out_of_memory);
        return;
    }
    loading->job = (struct pool_job){.run = load, .done = on_loaded, .abandon = free_loading};
    loading->connection = connection;
    connection->loading = loading;
    int status =
        tai_url_parse(&loading->url, span_of(servers->source), URL_TO_DIAL, &loading->error);
    loading->url.is_secure = servers->url.is_secure;
    if (status == TA_OK && !servers->url.is_secure && !tai_url_setting(&servers->url, "creds", 0))
        load(&loading->job);
    else if (status == TA_OK &&
             (status = host->submit(host, &loading->job, &loading->error)) == TA_OK)
        return;
    if (status != TA_OK)
        loading->status = status;
    on_loaded(&loading->job);
}

/* Dialing. */

static uint32_t ticks_in_ms(const struct nats_connection *connection, unsigned ticks)
{
    return (uint32_t)u64_min(ticks * connection->loop->tick_ns / MILLISECOND, UINT32_MAX);
}

/* A slow name lookup is cut short only while another server may do better. */
static void dial(struct nats_connection *connection)
{
    bool waits_long =
        connection->has_failed_round || tai_server_list_count(&connection->servers) == 1;
    connection->state = NATS_DIALING;
    connection->dial.lookup_ms =
        ticks_in_ms(connection, waits_long ? LONGEST_LOOKUP_TICKS : LOOKUP_TICKS);
    tai_dial_start(&connection->dial, &connection->servers.current,
                   ticks_in_ms(connection, DIAL_TICKS));
}

static void attempt(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct nats_connection *connection = container_of(task, struct nats_connection, attempt);
    struct error error;
    if (!connection->is_loaded)
        start_loading(connection);
    else if (tai_server_list_next(&connection->servers, &error) != TA_OK)
        tai_nats_reconnect_retry(connection, false,
                                 &(ta_error){TA_ENOTSENT, "", error.view.message});
    else
        dial(connection);
}

/* Starting at a random server spreads the clients that were given the same list. */
bool tai_nats_reconnect_start(struct nats_connection *connection, char *source)
{
    struct server_list *servers = &connection->servers;
    if (!tai_timers_reserve(connection->loop->timers, TIMERS)) {
        ta_free(source);
        return false;
    }
    if (tai_url_parse(&servers->url, span_of(source), URL_TO_DIAL, &connection->last_error) !=
        TA_OK) {
        tai_timers_unreserve(connection->loop->timers, TIMERS);
        ta_free(source);
        return false;
    }
    uint16_t first = 0;
    connection->loop->host->random(connection->loop->host, &first, sizeof first);
    servers->rotations[0].next = servers->rotations[1].next = first;
    servers->source = source;
    connection->delay_ms = FIRST_DELAY_MS;
    connection->attempt.run = attempt;
    task_queue(connection->loop->tasks, &connection->attempt);
    return true;
}

void tai_nats_reconnect_stop(struct nats_connection *connection)
{
    if (connection->loading)
        connection->loading->connection = NULL;
    tai_dial_cancel(&connection->dial);
    tai_timers_clear(connection->loop->timers, &connection->delay);
    tai_timers_unreserve(connection->loop->timers, TIMERS);
    list_remove(&connection->attempt.link);
    tai_credentials_free(&connection->credentials);
    tai_server_list_free(&connection->servers);
}
