#include "server/http/connection.h"

#include "actor/state.h"
#include "server/http/response.h"
#include "server/state.h"
#include "session/quota.h"

#include <tellask/heap.h>

enum {
    LONG_WAIT = 6,         /* times request_ms, between requests and for a slow reader */
    LEAST_PROGRESS = 4096, /* of a body, in each request_ms */
};

/* States and their timers. */

static void clear_timer(struct http_connection *http)
{
    tai_timers_clear(&http->io.cx->timers, &http->io.timer);
}

void tai_http_connection_set_state(struct http_connection *http, enum http_state state)
{
    if (http->state == HTTP_CLOSING)
        return;
    http->state = state;
    if (!http->awaits_reader && timer_is_set(&http->io.timer))
        clear_timer(http);
    if (state == HTTP_CLOSING)
        http->io.wanted = 0;
    if (http_connection_is_leaving(http))
        task_queue(&http->io.cx->tasks, &http->leave);
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct http_connection *http = container_of(timer, struct http_connection, io.timer);
    bool is_in_request = http->state == HTTP_READING_BODY ||
                         (http->state == HTTP_READING_HEAD && http->request.head.size > 0);
    if (http_connection_is_leaving(http))
        return;
    if (http->awaits_reader || !is_in_request)
        http_connection_close(http);
    else if (http->state == HTTP_READING_BODY && http->body_progress >= LEAST_PROGRESS)
        tai_http_connection_update(http);
    else
        tai_http_connection_reject(http, 408, "the request came too slowly (option request_ms)");
}

static void update_timer(struct http_connection *http)
{
    ta_ctx *cx = http->io.cx;
    if (http->awaits_reader != layer_is_congested(&http->io))
        clear_timer(http);
    http->awaits_reader = layer_is_congested(&http->io);
    if (timer_is_set(&http->io.timer) || (http->state == HTTP_RUNNING && !http->awaits_reader))
        return;
    uint64_t times = http->state == HTTP_IDLE || http->awaits_reader ? LONG_WAIT : 1;
    http->body_progress = 0;
    tai_timers_set(&cx->timers, &http->io.timer, tai_loop_later(cx, times * cx->options.request_ms),
                   on_timeout);
}

static void weigh(struct http_connection *http)
{
    const struct http_reader *request = &http->request;
    size_t weight = sizeof *http + request->head.capacity + inflater_memory(request->inflater) +
                    http->exchange.body.capacity + tai_layer_memory(&http->io);
    if (weight != http->account.transport_bytes)
        tai_account_set_transport_bytes(&http->account, weight);
}

/* While a request runs, reading only shows whether the peer has hung up. */
void tai_http_connection_update(struct http_connection *http)
{
    struct layer *io = &http->io;
    weigh(http);
    if (http_connection_is_leaving(http))
        return;
    update_timer(http);
    bool is_running = http->state == HTTP_RUNNING;
    bool reads = is_running ? pipe_buffer_size(&io->unread) == 0 && !http->input_ended
                            : !layer_is_congested(io);
    io->has_input = !is_running && (http->input_ended || http->request.is_complete);
    tai_layer_want(&io->pipe, (reads ? PIPE_READ : 0U) | (layer_is_congested(io) ? PIPE_WRITE : 0U),
                   NULL);
}

/* A request's life. */

void tai_http_connection_serve(struct http_connection *http, const struct http_service *service,
                               size_t max_body)
{
    struct http_reader *request = &http->request;
    http->exchange.service = service;
    tai_http_connection_set_state(http, HTTP_READING_BODY);
    if (!tai_http_allow_body(request, max_body, http->exchange.listener->url.compresses))
        tai_http_connection_reject(http, request->fault, request->problem);
    else if (http_field(request, FIELD_EXPECT).bytes && !request->is_complete && !request->is_old)
        tai_layer_send(&http->io, span_of("HTTP/1.1 100 Continue\r\n\r\n"), false);
}

void tai_http_connection_reject(struct http_connection *http, unsigned status, const char *problem)
{
    struct http_exchange *exchange = &http->exchange;
    if (exchange->service && exchange->service->abandon)
        exchange->service->abandon(http);
    exchange->service = NULL;
    http->request.is_complete = false;
    tai_response_refuse(http, status, "%s", problem);
}

static void end_exchange(struct http_connection *http, bool is_abandoned)
{
    struct http_exchange *exchange = &http->exchange;
    if (is_abandoned && exchange->service && exchange->service->abandon)
        exchange->service->abandon(http);
    if (exchange->listener)
        tai_listener_release(http->io.cx, exchange->listener);
    tai_quota_leave(http->io.cx, exchange->admission.quota);
    tai_buffer_free(&exchange->body);
    *exchange = (struct http_exchange){0};
}

void tai_http_connection_finish(struct http_connection *http)
{
    if (http->exchange.response.closes) {
        http->lingers = !http->request.is_complete || pipe_buffer_size(&http->io.unread) > 0 ||
                        http->request.keeps_alive || http->state != HTTP_RUNNING;
        http_connection_close(http);
    }
    end_exchange(http, false);
    tai_http_reset(&http->request);
    tai_http_connection_set_state(http, HTTP_IDLE);
    tai_http_connection_update(http);
}

/* Leaving the loop. */

void tai_http_connection_destroy(struct http_connection *http)
{
    end_exchange(http, true);
    list_remove(&http->in_net);
    list_remove(&http->leave.link);
    tai_account_set_transport_bytes(&http->account, 0);
    tai_layer_close(&http->io, http->lingers);
    tai_http_free(&http->request);
    tai_listening_socket_release(http->socket);
    ta_free(http);
}

static void on_arrived(ta_ctx *cx, const struct loop_message *message)
{
    struct http_connection *http = (struct http_connection *)message->pointer;
    http->account.pool = &rpc_loop(cx)->pool;
    if (!tai_layer_move(&http->io.pipe, cx->host) || actor_loop(cx)->spawning.is_refused) {
        tai_http_connection_destroy(http);
        return;
    }
    list_append(&server_loop(cx)->http_connections, &http->in_net);
    tai_http_connection_set_state(http, HTTP_RUNNING);
    http->exchange.service->run(http);
    tai_http_connection_update(http);
}

static void leave(ta_ctx *cx, struct task *task)
{
    struct http_connection *http = container_of(task, struct http_connection, leave);
    if (http->state == HTTP_CLOSING) {
        tai_http_connection_destroy(http);
        return;
    }
    struct loop_message message = {
        .handle = on_arrived, .target = loop_as_target(http->next_loop), .pointer = http};
    list_remove(&http->in_net);
    tai_account_set_transport_bytes(&http->account, 0);
    tai_layer_move(&http->io.pipe, NULL);
    if (tai_bridge_send(cx, message))
        return;
    tai_layer_move(&http->io.pipe, cx->host);
    tai_http_connection_destroy(http);
}

void tai_http_connection_move(struct http_connection *http, unsigned loop)
{
    http->next_loop = loop;
    tai_http_connection_set_state(http, HTTP_MOVING);
}

struct http_connection *tai_http_connection_open(ta_ctx *cx, struct listening_socket *socket,
                                                 struct pipe *pipe,
                                                 const struct admission *admission)
{
    struct http_connection *http = socket->has_closed ? NULL : tai_alloc_zeroed(sizeof *http);
    if (!http || !tai_layer_open(&http->io, cx, pipe)) {
        ta_free(http);
        tai_quota_leave(cx, admission->quota);
        pipe->ops->close(pipe);
        return NULL;
    }
    socket->users++;
    http->socket = socket;
    http->peer = admission->peer;
    http->io.quota = admission->quota;
    http->io.timer.is_weak = socket->is_for_metrics;

    http->request.max_head = cx->options.limits.max_head_bytes;

    http->leave.run = leave;
    list_append(&server_loop(cx)->http_connections, &http->in_net);
    http->account = (struct account){.pool = &rpc_loop(cx)->pool, .counted = true};
    http->heard_at = cx->host->tick(cx->host);
    weigh(http);
    update_timer(http);
    return http;
}
