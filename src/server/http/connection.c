#include "server/http/connection.h"

#include "actor/state.h"
#include "server/state.h"
#include "session/quota.h"
#include "transport/closing_pipe.h"

#include <tellask/heap.h>

/* The timeout between requests, and for a slow reader, as a multiple of request_ms. */
enum { LONG_WAIT = 6 };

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
        task_queue(&http->io.cx->tasks, &http->close_or_move);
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
                   http->on_timeout);
}

static void update_account(struct http_connection *http)
{
    const struct http_reader *request = &http->request;
    size_t bytes = sizeof *http + request->head.capacity + inflater_memory(request->inflater) +
                   http->exchange.body.capacity + tai_layer_memory(&http->io);
    if (bytes != http->account.transport_bytes)
        tai_account_set_transport_bytes(&http->account, bytes);
}

/* While a request runs, reading only shows whether the peer has hung up. */
void tai_http_connection_update(struct http_connection *http)
{
    struct layer *io = &http->io;
    update_account(http);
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

/* Closing, and moving to another loop. */

void tai_http_connection_destroy(struct http_connection *http)
{
    end_exchange(http, true);
    list_remove(&http->in_loop);
    list_remove(&http->close_or_move.link);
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
    list_append(&server_loop(cx)->http_connections, &http->in_loop);
    tai_http_connection_set_state(http, HTTP_RUNNING);
    http->exchange.service->run(http);
    tai_http_connection_update(http);
}

static void close_or_move(ta_ctx *cx, struct task *task)
{
    struct http_connection *http = container_of(task, struct http_connection, close_or_move);
    if (http->state == HTTP_CLOSING) {
        tai_http_connection_destroy(http);
        return;
    }
    struct loop_message message = {
        .handle = on_arrived, .target = loop_as_target(http->next_loop), .pointer = http};
    list_remove(&http->in_loop);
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

/* Opening. */

struct http_connection *tai_http_connection_open(ta_ctx *cx, struct listening_socket *socket,
                                                 struct pipe *pipe,
                                                 const struct admission *admission,
                                                 timer_fn *on_timeout)
{
    struct http_connection *http = socket->has_closed ? NULL : tai_alloc_zeroed(sizeof *http);
    if (!http || !tai_layer_open(&http->io, cx, pipe)) {
        ta_free(http);
        tai_quota_leave(cx, admission->quota);
        pipe->ops->close(pipe);
        return NULL;
    }
    socket->reference_count++;
    http->socket = socket;
    http->peer = admission->peer;
    http->io.quota = admission->quota;
    http->io.timer.is_weak = socket->is_for_metrics;
    http->on_timeout = on_timeout;
    http->request.max_head = cx->options.limits.max_head_bytes;
    http->close_or_move.run = close_or_move;

    list_append(&server_loop(cx)->http_connections, &http->in_loop);
    http->account = (struct account){.pool = &rpc_loop(cx)->pool, .counted = true};
    http->heard_at = cx->host->tick(cx->host);
    update_account(http);
    update_timer(http);
    return http;
}
