#include "observe/metrics_server.h"

#include "base/features.h"
#include "base/text.h"
#include "observe/prometheus.h"
#include "observe/state.h"
#include "server/accept.h"
#include "server/access.h"
#include "server/bind.h"
#include "server/http/access.h"
#include "server/http/response.h"
#include "server/state.h"

#include <tellask/heap.h>
#include <tellask/metrics.h>

/* A loop counts as stuck once one turn has run for this many times hog_ms. */
enum { HOGS_UNTIL_STUCK = 50 };

/* Access. */

static bool is_browser_field(struct span name, struct span value)
{
    return (span_is(name, "Sec-Fetch-Site") && !span_is(value, "none")) || span_is(name, "Origin");
}

static bool is_local_program(const struct http_connection *http)
{
    struct span name;
    struct span value;
    for (struct span lines = http->request.lines; tai_http_next_field(&lines, &name, &value);)
        if (is_browser_field(name, value))
            return false;
    return tai_access_is_local(http);
}

/* Returns false if it has refused the request. */
static bool admit(struct http_connection *http)
{
    if (http->exchange.listener->owner.token)
        return tai_access_check_credentials(http, false);
    if (is_local_program(http))
        return true;
    tai_response_refuse(http, 403,
                        "without a token, this is only for a program on the same machine, in "
                        "HTTP/1.1 and through no proxy (option token_file)");
    return false;
}

/* The two routes. */

static void serve_health(struct http_connection *http)
{
    ta_ctx *cx = http->io.cx;
    if (atomic_load(&cx->runtime->shutdown.is_quitting) || rpc_loop(cx)->is_closing) {
        tai_response_refuse(http, 503, "draining");
        return;
    }
    if (atomic_load(&server_runtime(cx)->unreachable) > 0) {
        tai_response_refuse(http, 503, "not connected to NATS");
        return;
    }
    uint64_t now = cx->host->tick(cx->host);
    uint64_t max_busy_ms = (uint64_t)cx->options.hog_ms * HOGS_UNTIL_STUCK;

    /* Attached loops are skipped, since their threads may leave them idle. This loop is running. */
    for (unsigned i = 0; i < cx->options.threads; i++) {
        uint64_t since = counter_get(&cx->runtime->loops[i]->counters.busy_since);
        unsigned long long held = since && since < now ? (now - since) / MILLISECOND : 0;
        if (i != cx->number && held > max_busy_ms) {
            tai_response_refuse(http, 503, "loop %u has been stuck for %llu ms", i, held);
            return;
        }
    }
    struct text head = tai_response_open(http, 200);
    tai_response_end(http, &head, "ok");
}

static void serve_metrics(struct http_connection *http)
{
    struct buffer page = {0};
    if (tai_prometheus_write(http->io.cx, &page)) {
        struct text head = tai_response_open(http, 200);
        text_add(&head, "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                        "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n");
        tai_response_frame(http, &head, page.size, true);
        tai_response_write(http, &head, &(struct span){page.bytes, page.size}, 1, page.size, true);
    } else {
        tai_response_refuse(http, 503, "%s", tai_out_of_memory.message);
    }
    tai_buffer_free(&page);
}

/* Answers a request whose host and origin have passed. */
static void serve(struct http_connection *http)
{
    struct span rest = span_from(http->exchange.path, http->exchange.listener->path.size);
    struct span method = http->request.method;
    bool wants_metrics = text_is(rest.bytes, rest.size, "/metrics");
    if (!admit(http))
        return;
    if (!wants_metrics && !text_is(rest.bytes, rest.size, "/health")) {
        tai_response_refuse(http, 404, "there are only /metrics and /health here");
    } else if (!span_is(method, "GET") && !span_is(method, "HEAD")) {
        struct text head = tai_response_open(http, 405);
        text_add(&head, "Allow: GET, HEAD\r\n");
        tai_response_end(http, &head, "this can only be read");
    } else {
        (wants_metrics ? serve_metrics : serve_health)(http);
    }
}

/* Opening and closing. */

void tai_metrics_server_close(ta_ctx *cx)
{
    struct listener *listener = observe_loop(cx)->metrics_listener;
    if (!listener)
        return;
    observe_loop(cx)->metrics_listener = NULL;
    listener->has_stopped = true;
    if (listener->socket)
        tai_listening_socket_stop(listener->socket);
    tai_listener_release(cx, listener);
}

static int open_port(struct listener *listener, const char *text)
{
    ta_ctx *cx = listener->cx;
    struct url url;
    if (tai_url_parse(&url, span_of(text), URL_TO_LISTEN, &cx->error) != TA_OK)
        return cx->error.view.code;
    listener->url = url;
    if (url.scheme != SCHEME_HTTP)
        return loop_fail(cx, TA_EINVAL, "the URL must begin with http:// or https://");
    listener->path = url.path;
    listener->path.size -= span_text(url.path)[url.path.size - 1] == '/';
    if (tai_listener_read_access(listener) != TA_OK || tai_bind_listener(listener) != TA_OK)
        return cx->error.view.code;
    listener->public_url = tai_bind_public_url(listener);
    return listener->public_url ? TA_OK : tai_error_no_memory(&cx->error);
}

static int open_server(ta_ctx *cx, const char *url, const char *token)
{
    if (!HAS_HTTP)
        return loop_fail(cx, TA_EINVAL, HTTP_ABSENT);
    if (observe_loop(cx)->metrics_listener)
        return loop_fail(cx, TA_EINVAL, "they are at %s already",
                         observe_loop(cx)->metrics_listener->public_url);
    struct listener *listener = observe_loop(cx)->metrics_listener = ta_alloc(sizeof *listener);
    if (!listener)
        return tai_error_no_memory(&cx->error);
    *listener = (struct listener){.cx = cx,
                                  .is_route = true,
                                  .serve_http = serve,
                                  .options = {.loop = cx->number + 1, .token = token},
                                  .reference_count = 1};
    int status = open_port(listener, url);
    if (status != TA_OK) {
        tai_metrics_server_close(cx);
        return status;
    }
    atomic_store(&cx->runtime->has_metrics, true);
    tai_accept_start(listener->socket);
    return TA_OK;
}

int ta_serve_metrics(ta_ctx *cx, const char *url, const char *token)
{
    cx = loop_of(cx);
    url = url ? url : "";
    if (open_server(cx, url, token) == TA_OK)
        return TA_OK;
    int status = tai_error_prefix(&cx->error, "cannot serve metrics at %s", url);
    ta_log(cx, "%s", cx->error.view.message);
    return status;
}

const char *ta_metrics_url(ta_ctx *cx)
{
    cx = loop_of(cx);
    return observe_loop(cx)->metrics_listener ? observe_loop(cx)->metrics_listener->public_url
                                              : NULL;
}

/* A failure is not fatal: a child process inherits the variable, and finds the port taken. */
void tai_metrics_server_open_if_asked(ta_ctx *cx)
{
    const struct observe_loop *loop = observe_loop(cx);
    const char *url = loop->variable ? loop->variable("TELLASK_METRICS") : NULL;
    if (!url || !*url || loop->metrics_listener || ta_serve_metrics(cx, url, NULL) != TA_OK)
        return;
    if (loop->metrics_listener->url.port == 0) /* NOLINT(*NullDereference): it is open now */
        ta_log(cx, "metrics and health are under %s", ta_metrics_url(cx));
}
