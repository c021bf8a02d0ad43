/*
 * Rounds: loading credentials and certificates, and dialing one server after another.
 */
#include "cluster/connection.h"
#include "transport/tls.h"

#include <stdio.h>
#include <tellask/heap.h>

enum {
    FIRST_DELAY_MS = 20,
    LONGEST_DELAY_MS = 400,
    REFUSED_DELAY_MS = 2000,
    DIAL_TICKS = 8,
    LOOKUP_TICKS = 20,
    LONGEST_LOOKUP_TICKS = 240,
    STEADY_TICKS = 4, /* a connection that lasted so long is replaced at once */
    MOST_SERVERS = 256,
    TIMERS = 2,
};

/* It has memory of its own, because the connection may be gone before the pool is done with it. */
struct loading {
    struct pool_job job;
    struct nats_connection *connection; /* NULL once canceled */
    struct url url;
    struct credentials credentials;
    int status;
    struct error error;
};

static size_t count_in(struct span list)
{
    size_t count = 0;
    for (; list.size > 0; count++)
        tai_span_cut(&list, ',');
    return count;
}

static size_t given_count(const struct servers *servers)
{
    return size_max(count_in(servers->url.authority), 1);
}

size_t tai_rounds_count(const struct nats_connection *connection)
{
    return given_count(&connection->servers) + count_in(span_of(connection->servers.heard_of));
}

static bool has_untried(const struct servers *servers, bool is_heard_of)
{
    return servers->rotations[is_heard_of].tried <
           (is_heard_of ? count_in(span_of(servers->heard_of)) : given_count(servers));
}

static void begin_round(struct servers *servers)
{
    servers->rotations[0].tried = servers->rotations[1].tried = 0;
}

static bool is_given(const struct servers *servers, const char *server)
{
    char given[MAX_SERVER_URL];
    for (struct span rest = servers->url.authority; rest.size > 0;)
        if (tai_url_next_server(&rest, given) && strcmp(given + strlen("tcp://"), server) == 0)
            return true;
    return false;
}

void tai_rounds_hear_of(struct nats_connection *connection, const char *const *servers,
                        size_t count)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:[]";
    struct buffer list = {0};
    bool is_whole = true;
    for (size_t i = 0; i < size_min(count, MOST_SERVERS); i++) {
        size_t size = strlen(servers[i]);
        if (size > 0 && size < MAX_SERVER_URL - sizeof "tcp://:4222" &&
            strspn(servers[i], letters) == size && !is_given(&connection->servers, servers[i]))
            is_whole &=
                tai_buffer_append(&list, servers[i], size) && tai_buffer_append(&list, ",", 1);
    }
    if (!is_whole || list.size == 0) {
        tai_buffer_free(&list);
        return;
    }
    list.bytes[list.size - 1] = '\0';
    ta_free(connection->servers.heard_of);
    connection->servers.heard_of = (char *)list.bytes;
}

/* Waiting and going on. */

static bool is_refusal(int code)
{
    return code == TA_EDENIED || code == TA_EINVAL;
}

static void on_delay_over(ta_ctx *cx, struct timer *timer)
{
    task_queue(&cx->tasks, &container_of(timer, struct nats_connection, delay)->attempt);
}

static void rest(struct nats_connection *connection, uint32_t delay_ms)
{
    ta_ctx *cx = connection->cx;
    uint32_t jitter = 0;
    cx->host->random(cx->host, &jitter, sizeof jitter);
    tai_timers_set(&cx->timers, &connection->delay,
                   tai_loop_later(cx, delay_ms - jitter % (delay_ms / 2)), on_delay_over);
    connection->delay_ms = (uint32_t)size_min((size_t)connection->delay_ms * 2, LONGEST_DELAY_MS);
}

/* Files are read again after a refusal, since someone may be putting them right. */
static void end_round(struct nats_connection *connection)
{
    bool is_refused = is_refusal(connection->trouble.view.code);
    begin_round(&connection->servers);
    connection->servers.has_failed_round = true;
    connection->servers.is_loaded &= !is_refused;
    rest(connection, is_refused ? REFUSED_DELAY_MS : connection->delay_ms);
    connection->notice(connection, NEWS_FAILED);
}

void tai_rounds_go_on(struct nats_connection *connection, bool was_open, const ta_error *why)
{
    struct servers *servers = &connection->servers;
    connection->stage = STAGE_RESTING;

    /* That a server is down says less than that another has refused us. */
    if (was_open || servers->rotations[0].tried + servers->rotations[1].tried <= 1 ||
        !is_refusal(connection->trouble.view.code))
        tai_error_set(
            &connection->trouble, is_refusal(why->code) && !was_open ? TA_EDENIED : TA_ENOTSENT,
            "the NATS server %s: %s",
            servers->current.text ? servers->current.text + strlen("tcp://") : "?", why->message);
    if (!was_open && !has_untried(servers, false) && !has_untried(servers, true)) {
        end_round(connection);
        return;
    }
    if (was_open && connection->open_ticks < STEADY_TICKS)
        rest(connection, connection->delay_ms);
    else
        task_queue(&connection->cx->tasks, &connection->attempt);
    if (!was_open)
        return;
    if (connection->open_ticks >= STEADY_TICKS)
        connection->delay_ms = FIRST_DELAY_MS;
    begin_round(servers);
    servers->prefers_heard_of = servers->is_heard_of;
    servers->has_failed_round = false;
    servers->is_loaded = false;
    connection->notice(connection, NEWS_LOST);
}

void tai_rounds_add_tls(struct nats_connection *connection)
{
    struct servers *servers = &connection->servers;
    servers->url.is_secure = true;
    servers->is_loaded = false;
    servers->rotations[servers->is_heard_of].next--;
    servers->rotations[servers->is_heard_of].tried--;
    connection->stage = STAGE_RESTING;
    task_queue(&connection->cx->tasks, &connection->attempt);
}

/* Loading. */

static void load(struct pool_job *job)
{
    struct loading *loading = container_of(job, struct loading, job);
    struct url *url = &loading->url;
    loading->status = tai_credentials_load(&loading->credentials, url, &loading->error);
    if (loading->status == TA_OK && url->is_secure &&
        !(url->tls = tai_tls_open(url, false, &loading->error)))
        loading->status = loading->error.view.code;
}

static void free_loading(struct pool_job *job)
{
    struct loading *loading = container_of(job, struct loading, job);
    tai_credentials_free(&loading->credentials);
    tai_url_free(&loading->url);
    ta_free(loading);
}

/* A file that is wrong now may be right soon, so it is only a refusal. */
static void fail_loading(struct nats_connection *connection, const ta_error *why)
{
    tai_error_set(&connection->trouble, why->code == TA_EINVAL ? TA_EDENIED : why->code, "%s",
                  why->message);
    end_round(connection);
}

static void take_loaded(struct nats_connection *connection, struct loading *loading)
{
    struct servers *servers = &connection->servers;
    tai_credentials_free(&servers->credentials);
    servers->credentials = loading->credentials;
    loading->credentials.memory = (struct buffer){0};
    tai_tls_release(servers->url.tls);
    servers->url.tls = loading->url.tls;
    loading->url.tls = NULL;
    servers->is_loaded = true;
    task_queue(&connection->cx->tasks, &connection->attempt);
}

static void on_loaded(struct pool_job *job)
{
    struct loading *loading = container_of(job, struct loading, job);
    struct nats_connection *connection = loading->connection;
    if (connection)
        connection->servers.loading = NULL;
    if (connection && loading->status == TA_OK)
        take_loaded(connection, loading);
    else if (connection)
        fail_loading(connection, &loading->error.view);
    free_loading(job);
}

static void start_loading(struct nats_connection *connection)
{
    struct host *host = connection->cx->host;
    struct servers *servers = &connection->servers;
    struct loading *loading = tai_alloc_zeroed(sizeof *loading);
    if (!loading) {
        fail_loading(connection, &tai_out_of_memory);
        return;
    }
    loading->job = (struct pool_job){.run = load, .done = on_loaded, .abandon = free_loading};
    loading->connection = connection;
    servers->loading = loading;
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

static void dialed(struct dial *dial, struct pipe *pipe, const ta_error *error)
{
    struct nats_connection *connection = container_of(dial, struct nats_connection, dial);
    if (pipe)
        tai_nats_connection_take(connection, pipe);
    else
        tai_rounds_go_on(connection, false, &(ta_error){TA_ENOTSENT, "", error->message});
}

static int choose_server(struct nats_connection *connection, struct error *error)
{
    struct servers *servers = &connection->servers;
    bool is_heard_of =
        has_untried(servers, true) && (servers->prefers_heard_of || !has_untried(servers, false));
    struct rotation *rotation = &servers->rotations[is_heard_of];
    struct span rest = is_heard_of ? span_of(servers->heard_of) : servers->url.authority;
    size_t index = rotation->next++ % size_max(count_in(rest), 1);
    char text[MAX_SERVER_URL];
    for (size_t i = 0; i <= index; i++)
        tai_url_next_server(&rest, text);
    rotation->tried++;
    servers->is_heard_of = is_heard_of;
    tai_url_free(&servers->current);
    int status = tai_url_parse(&servers->current, span_of(text), URL_TO_DIAL, error);
    if (status == TA_OK && !is_heard_of)
        snprintf(servers->name, sizeof servers->name, "%s",
                 *servers->current.place ? servers->current.place : "localhost");
    return status;
}

static uint32_t ticks_in_ms(const ta_ctx *cx, unsigned ticks)
{
    return (uint32_t)size_min(ticks * loop_tick_length(cx) / MILLISECOND, UINT32_MAX);
}

/* A lookup that hangs is cut short only while another server may do better. */
static void dial(struct nats_connection *connection)
{
    bool is_patient = connection->servers.has_failed_round || tai_rounds_count(connection) == 1;
    connection->stage = STAGE_DIALING;
    connection->dial.lookup_ms =
        ticks_in_ms(connection->cx, is_patient ? LONGEST_LOOKUP_TICKS : LOOKUP_TICKS);
    tai_dial_start(&connection->dial, &connection->servers.current,
                   ticks_in_ms(connection->cx, DIAL_TICKS));
}

static void attempt(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct nats_connection *connection = container_of(task, struct nats_connection, attempt);
    struct error error;
    if (!connection->servers.is_loaded)
        start_loading(connection);
    else if (choose_server(connection, &error) != TA_OK)
        tai_rounds_go_on(connection, false, &(ta_error){TA_ENOTSENT, "", error.view.message});
    else
        dial(connection);
}

/* Clients that were given the same list spread over it. */
bool tai_rounds_begin(struct nats_connection *connection, char *source)
{
    ta_ctx *cx = connection->cx;
    struct servers *servers = &connection->servers;
    int reserved = 0;
    while (reserved < TIMERS && tai_timers_reserve(&cx->timers))
        reserved++;
    if (reserved < TIMERS ||
        tai_url_parse(&servers->url, span_of(source), URL_TO_DIAL, &connection->trouble) != TA_OK) {
        while (reserved-- > 0)
            tai_timers_unreserve(&cx->timers);
        ta_free(source);
        return false;
    }
    uint16_t first = 0;
    cx->host->random(cx->host, &first, sizeof first);
    servers->rotations[0].next = servers->rotations[1].next = first;
    servers->source = source;
    connection->dial = (struct dial){.cx = cx, .done = dialed};
    connection->delay_ms = FIRST_DELAY_MS;
    connection->attempt.run = attempt;
    task_queue(&cx->tasks, &connection->attempt);
    return true;
}

void tai_rounds_end(struct nats_connection *connection)
{
    ta_ctx *cx = connection->cx;
    struct servers *servers = &connection->servers;
    if (servers->loading)
        servers->loading->connection = NULL;
    tai_dial_cancel(&connection->dial);
    tai_timers_clear(&cx->timers, &connection->delay);
    for (int i = 0; i < TIMERS; i++)
        tai_timers_unreserve(&cx->timers);
    list_remove(&connection->attempt.link);
    tai_credentials_free(&servers->credentials);
    tai_url_free(&servers->current);
    tai_url_free(&servers->url);
    ta_free(servers->heard_of);
    ta_free(servers->source);
}
