#include "server/http/call.h"

#include "rpc/identity.h"
#include "rpc/input.h"
#include "rpc/lifetime.h"
#include "rpc/replies.h"
#include "server/admission.h"
#include "server/http/access.h"
#include "server/http/response.h"
#include "server/http/service.h"
#include "session/store.h"

#include <tellask/heap.h>

/* A response of this size is written at once, while it is still in the processor's cache. */
enum { MIN_IMMEDIATE_BYTES = 4096 };

/* A draining call waits this long for the rest of its body, only so as to refuse it cleanly. */
enum { BODY_GRACE_MS = 250 };

static bool has_answered_all(const struct http_call *call)
{
    const struct endpoint *endpoint = &call->endpoint;
    return endpoint->input_ended && endpoint_is_idle(endpoint) &&
           call->progress != RESPONSE_AWAITS_PULL;
}

static bool is_over(const struct http_call *call)
{
    const struct endpoint *endpoint = &call->endpoint;
    return has_answered_all(call) && endpoint_unwritten(endpoint) == 0 && !endpoint->login.is_held;
}

/* Returns the call's HTTP connection. The caller must finish the response or close it. */
static struct http_connection *detach(struct http_call *call)
{
    struct http_connection *http = call->http;
    http->exchange.context = NULL;
    call->http = NULL;
    return http;
}

/* Writing the response. */

static struct text open_head(const struct http_call *call, unsigned status)
{
    const struct login_state *login = &call->endpoint.login;
    bool issues_session = login->has_new_session && !login->is_evicted;
    struct text head = tai_response_open(call->http, status);
    if (issues_session || login->has_logged_out)
        tai_access_add_session(call->http, &head,
                               issues_session ? &call->endpoint.member.session->id : NULL);
    return head;
}

static struct text begin_response(struct http_call *call, bool has_all_output)
{
    uint64_t length = has_all_output ? endpoint_unwritten(&call->endpoint) : UNKNOWN_LENGTH;
    struct text head = open_head(call, call->status);
    call->ops->add_fields(call, &head);
    tai_response_frame(call->http, &head, call->length > 0 ? call->length : length,
                       !call->is_encoded);
    call->endpoint.login.is_final = true;
    return head;
}

static void write_piece(struct http_call *call)
{
    struct endpoint *endpoint = &call->endpoint;
    struct http_connection *http = call->http;
    struct span spans[16];
    size_t count =
        tai_queue_read(&endpoint->out.queue, endpoint->out.written, spans, count_of(spans));
    size_t size = tai_spans_size(spans, count, PIECE_BYTES);
    bool has_all_output = has_answered_all(call) && call->progress != RESPONSE_BROKEN;
    bool is_first = !http->exchange.response.has_begun;
    bool is_last = has_all_output && size == endpoint_unwritten(endpoint);
    struct text head;
    if (is_first)
        head = begin_response(call, has_all_output);
    if (is_last)
        detach(call);
    tai_response_write(http, is_first ? &head : NULL, spans, count, size, is_last);
    tai_endpoint_wrote(endpoint, size);
}

static bool has_piece(const struct http_call *call)
{
    size_t size = endpoint_unwritten(&call->endpoint);
    if (call->http->exchange.response.has_begun)
        return size > 0 || (has_answered_all(call) && call->progress != RESPONSE_BROKEN);
    if (has_answered_all(call))
        return size > 0 || call->progress != RESPONSE_PENDING;
    return call->progress >= RESPONSE_STREAMING ||
           size >= size_min(PIECE_BYTES, call->endpoint.limits->max_unacked_bytes);
}

static bool can_write(const struct http_call *call)
{
    const struct http_connection *http = call->http;
    return http && call->endpoint.input_ended && !endpoint_has_failed(&call->endpoint) &&
           !http_connection_is_leaving(http) && !http->io.is_broken &&
           !layer_is_congested(&http->io) && !call->endpoint.login.is_held;
}

/* Ending the response, if the endpoint ends before it has been written. */

static void refuse(struct http_connection *http, const struct endpoint *endpoint)
{
    const ta_error *cause = endpoint->login.has_logged_out ? NULL : endpoint->cause;
    int code = cause ? cause->code : TA_ENOTSENT;
    bool is_malformed = code == TA_EPROTOCOL || code == TA_EFORMAT || endpoint->input_ignored;
    unsigned status = code == TA_EDENIED ? 401 : is_malformed ? 400 : 503;
    tai_response_refuse(http, status, "%s", cause ? cause->message : "the server is closing");
}

static void answer_without_body(struct http_call *call)
{
    if (call->progress == RESPONSE_PENDING) {
        struct text head = open_head(call, 204);
        tai_response_end(detach(call), &head, NULL);
    } else {
        struct text head = begin_response(call, true);
        tai_response_write(detach(call), &head, NULL, 0, 0, true);
    }
}

static void end_response(struct http_call *call)
{
    const struct endpoint *endpoint = &call->endpoint;
    bool is_whole = is_over(call);
    bool has_begun = call->http->exchange.response.has_begun;
    if (http_connection_is_leaving(call->http))
        detach(call);
    else if (has_begun && is_whole && call->progress != RESPONSE_BROKEN)
        tai_response_write(detach(call), NULL, NULL, 0, 0, true);
    else if (has_begun)
        http_connection_close(detach(call));
    else if (endpoint->login.is_held)
        tai_response_refuse(detach(call), 500, "%s", SESSION_NOT_STORED);
    else if (is_whole && (!endpoint->cause || endpoint->login.has_logged_out))
        answer_without_body(call);
    else
        refuse(detach(call), endpoint);
}

/* As the endpoint's driver. */

static void flush(struct endpoint *endpoint)
{
    struct http_call *call = http_call_of(endpoint);
    while (can_write(call) && has_piece(call))
        write_piece(call);
}

/* A loop that is closing ends its endpoints itself, after its actors. */
static void on_drain_timeout(ta_ctx *cx, struct timer *timer)
{
    struct endpoint *endpoint = &container_of(timer, struct http_call, drain_timer)->endpoint;
    if (!endpoint->input_ended)
        tai_endpoint_fail(endpoint, NULL);
    else if (!rpc_loop(cx)->is_closing)
        tai_endpoint_fail(endpoint, &tai_drain_overdue);
}

static void review(struct endpoint *endpoint)
{
    struct http_call *call = http_call_of(endpoint);
    ta_ctx *cx = endpoint->cx;
    if (call->ops->drained && !endpoint_has_failed(endpoint) && endpoint_unwritten(endpoint) == 0)
        call->ops->drained(call);
    if (endpoint->input_ended)
        tai_replies_end_watches_and_streams(endpoint);

    if (endpoint_has_failed(endpoint) || is_over(call))
        tai_endpoint_destroy(endpoint, NULL);
    else if (endpoint->state == ENDPOINT_DRAINING && !timer_is_set(&call->drain_timer))
        tai_timers_set(
            &cx->timers, &call->drain_timer,
            tai_loop_later(cx, endpoint->input_ended ? cx->options.drain_ms : BODY_GRACE_MS),
            on_drain_timeout);
}

static void drain(struct endpoint *endpoint)
{
    if (endpoint->state == ENDPOINT_OPEN)
        endpoint->state = ENDPOINT_DRAINING;
    endpoint_review(endpoint);
}

static void fail(struct endpoint *endpoint)
{
    endpoint->state = ENDPOINT_FAILED;
    endpoint_review(endpoint);
}

static void destroy(struct endpoint *endpoint)
{
    struct http_call *call = http_call_of(endpoint);
    tai_endpoint_end(endpoint);
    if (call->http)
        end_response(call);
    tai_timers_clear(&endpoint->cx->timers, &call->drain_timer);
    tai_timers_unreserve(&endpoint->cx->timers, 1);
    tai_endpoint_free(endpoint);
    ta_free(call);
}

/* As the HTTP connection's service. */

static bool take_body(struct http_connection *http, struct span piece)
{
    struct http_call *call = http->exchange.context;
    return tai_endpoint_store(&call->endpoint, piece);
}

static void run(struct http_connection *http)
{
    struct http_call *call = http->exchange.context;
    struct endpoint *endpoint = &call->endpoint;
    if (endpoint->state != ENDPOINT_OPEN) {
        tai_endpoint_fail(endpoint, NULL);
        return;
    }
    call->ops->run(call);
    tai_endpoint_end_input(endpoint);
    if (endpoint_unwritten(endpoint) >= MIN_IMMEDIATE_BYTES)
        flush(endpoint);
}

static void abandon(struct http_connection *http)
{
    struct http_call *call = http->exchange.context;
    if (!call)
        return;
    detach(call);
    tai_endpoint_output_lost(&call->endpoint, NULL);
    tai_endpoint_fail(&call->endpoint, NULL);
}

static void write_more(struct http_connection *http)
{
    struct http_call *call = http->exchange.context;
    flush(&call->endpoint);
    endpoint_review(&call->endpoint);
}

/* A client may end its output and still wait for an answer. */
static void hang_up(struct http_connection *http)
{
    const struct http_call *call = http->exchange.context;
    if (call->is_endless && !has_answered_all(call))
        http_connection_close(http);
}

/* Opening. */

static bool open_endpoint(struct http_call *call, struct http_connection *http,
                          const struct http_call_setup *given)
{
    static const struct endpoint_driver driver = {flush, review, drain, fail, destroy};
    ta_ctx *cx = http->io.cx;
    struct http_exchange *exchange = &http->exchange;
    struct endpoint_setup setup = {
        .peer = &exchange->admission.peer,
        .owner = &exchange->listener->owner,
        .driver = &driver,
        .dialect = given->dialect,
        .options = tai_admission_endpoint_options(cx, exchange->listener, &exchange->admission),
        .size = given->size};
    setup.options.is_per_request = true;
    setup.options.pipe_has_messages = true;
    setup.options.coding.format = given->format;
    if (!tai_timers_reserve(&cx->timers, 1))
        return false;
    if (tai_endpoint_init(&call->endpoint, cx, &setup))
        return true;
    tai_timers_unreserve(&cx->timers, 1);
    return false;
}

void tai_http_call_begin(struct http_call *call, struct http_connection *http,
                         const struct http_call_setup *setup)
{
    static const struct http_service service = {take_body, run, abandon, write_more, hang_up};
    if (!call || !open_endpoint(call, http, setup)) {
        ta_free(call);
        tai_response_refuse(http, 503, "out of memory");
        return;
    }
    struct endpoint *endpoint = &call->endpoint;
    call->ops = setup->ops;
    call->http = http;
    call->status = 200;
    http->exchange.context = call;

    endpoint->state = ENDPOINT_OPEN;
    endpoint_caller(endpoint)->window = endpoint->cx->options.limits.target_credit_bytes;
    tai_endpoint_announce(endpoint);
    tai_admission_register(http->exchange.listener, endpoint, &http->exchange.admission);
    if (setup->metadata.size > 0)
        tai_identity_set_metadata(endpoint, setup->metadata);
    tai_service_begin(http, &service, endpoint->limits->max_message_bytes);
}
