#include "server/http/router.h"

#include "base/text.h"
#include "http/websocket.h"
#include "server/admission.h"
#include "server/http/access.h"
#include "server/http/poll.h"
#include "server/http/post.h"
#include "server/http/response.h"
#include "server/http/route.h"
#include "server/http/script.h"
#include "session/ticket.h"
#include "transport/websocket_pipe.h"

static bool is_method(const struct http_connection *http, const char *name)
{
    return text_is(http->request.method.bytes, http->request.method.size, name);
}

static bool has_field(const struct http_connection *http, enum http_field field)
{
    return http_field(&http->request, field).bytes != NULL;
}

static bool wants_websocket(const struct http_connection *http)
{
    return tai_http_lists(http_field(&http->request, FIELD_UPGRADE), "websocket");
}

static bool wants_script(const struct http_connection *http, const struct listener *listener)
{
    struct span rest = span_from(http->exchange.path, listener->path.size);
    return text_is(rest.bytes, rest.size, "/tellask.js") &&
           (is_method(http, "GET") || is_method(http, "HEAD"));
}

/*
 * The longest matching path wins. A route may share its path with an actor, and then gets the
 * requests that are not calls.
 */
static size_t score(const struct listener *listener, const void *what)
{
    const struct http_connection *http = what;
    struct span path = http->exchange.path;
    size_t size = listener->path.size;
    bool is_polled = has_field(http, FIELD_LINK);
    if (path.size < size || memcmp(path.bytes, listener->path.bytes, size) != 0 ||
        (path.size > size && span_text(path)[size] != '/') ||
        (listener->has_stopped && (listener->is_route || !is_polled)))
        return 0;
    if (listener->is_route)
        return 4 * size + 2;
    if (wants_script(http, listener))
        return 4 * size + 3;
    bool is_call =
        is_polled || is_method(http, "POST") || is_method(http, "OPTIONS") || wants_websocket(http);
    return path.size > size + 1 ? 0 : is_call ? 4 * size + 4 - listener->has_stopped : 1;
}

static void read_target(struct http_connection *http)
{
    struct span rest = http->request.target;
    struct span path = tai_span_cut(&rest, '?');
    if (tai_span_begins(path, "http://") || tai_span_begins(path, "https://")) {
        path = span_from(path, strlen("https://"));
        const char *slash = path.bytes ? memchr(path.bytes, '/', path.size) : NULL;
        path = slash ? span_from(path, (size_t)(slash - span_text(path))) : span_of("/");
    }
    http->exchange.path = path;
    http->exchange.query = rest;
}

static void answer_options(struct http_connection *http)
{
    struct text head = tai_response_open(http, 204);
    struct span method = http_field(&http->request, FIELD_ASKED_METHOD);
    struct span names = http_field(&http->request, FIELD_ASKED_HEADERS);
    text_add(&head, "Allow: POST, OPTIONS\r\n");
    if (http->exchange.origin.is_foreign && method.size + names.size < 8 * KIB) {
        http_add_field(&head, "Access-Control-Allow-Methods", method);
        http_add_field(&head, "Access-Control-Allow-Headers", names);
        text_add(&head, "Access-Control-Max-Age: 600\r\n");
    }
    tai_response_end(http, &head, NULL);
}

static void redeem_ticket(struct http_connection *http)
{
    struct secret id;
    if (!tai_session_redeem_ticket(http->io.cx, http_field(&http->request, FIELD_TICKET), &id)) {
        tai_response_refuse(http, 401, "the ticket has been used, has expired or is none of ours");
        return;
    }
    struct text head = tai_response_open(http, 204);
    tai_access_add_session(http, &head, &id);
    tai_response_end(http, &head, NULL);
}

static bool may_upgrade(struct http_connection *http)
{
    const struct http_reader *request = &http->request;
    struct span key = http_field(request, FIELD_SOCKET_KEY);
    if (!is_method(http, "GET") || request->is_old || !request->upgrades || !request->is_complete ||
        key.size != 24 || !span_is(span_from(key, 22), "=="))
        tai_response_refuse(http, 400,
                            "a WebSocket needs GET in HTTP/1.1, Connection: Upgrade, a "
                            "Sec-WebSocket-Key of 16 bytes and no body");
    else if (!span_is(http_field(request, FIELD_SOCKET_VERSION), "13"))
        tai_response_refuse(http, 426, "the version of WebSocket here is 13");
    else
        return tai_access_check_credentials(http, has_field(http, FIELD_ORIGIN));
    return false;
}

static void upgrade(struct http_connection *http)
{
    struct http_exchange *exchange = &http->exchange;
    const struct http_reader *request = &http->request;
    bool compresses = exchange->listener->url.compresses &&
                      tai_ws_offers_deflate(http_field(request, FIELD_SOCKET_EXTENSIONS));
    struct text head = tai_response_open(http, 101);
    text_add(&head, "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ");
    text_add(&head, tai_websocket_accept(http_field(request, FIELD_SOCKET_KEY)).text);
    text_add(&head,
             compresses ? "\r\nSec-WebSocket-Extensions: " WS_DEFLATE "\r\n\r\n" : "\r\n\r\n");
    tai_layer_send(&http->io, (struct span){head.bytes, head.size}, false);

    struct pipe *pipe = tai_websocket_pipe(&http->io, true, compresses);
    if (pipe) {
        tai_listener_admit(http->io.cx, exchange->listener, pipe, &exchange->admission);
        exchange->admission.quota = 0;
    }
    http_connection_close(http);
}

static void post(struct http_connection *http)
{
    const struct url *url = &http->exchange.listener->url;
    struct span rest = http_field(&http->request, FIELD_CONTENT_TYPE);
    struct span type = tai_span_cut(&rest, ';');
    bool is_json = span_is(type, "application/json") || span_is(type, "application/json-rpc");
    bool is_msgpack = span_is(type, "application/msgpack") ||
                      span_is(type, "application/x-msgpack") ||
                      span_is(type, "application/vnd.msgpack");
    ta_format format = is_json ? TA_JSON : TA_MSGPACK;
    if (url->dialect_choice == DIALECT_NATIVE)
        tai_response_refuse(http, 400, "this listener speaks only the native dialect");
    else if (url->has_format && (url->format != format || is_json == is_msgpack))
        tai_response_refuse(http, 415, "the Content-Type of a call here is application/%s",
                            url->format == TA_JSON ? "json" : "msgpack");
    else if (is_json == is_msgpack)
        tai_response_refuse(
            http, 415, "the Content-Type of a call is application/json or application/msgpack");
    else if (tai_access_check_credentials(http, false))
        tai_post_begin(http, format);
}

static void choose_service(struct http_connection *http)
{
    bool is_route = http->exchange.listener->is_route;
    if (http->exchange.listener->serve_http) {
        http->exchange.listener->serve_http(http);
    } else if (is_method(http, "OPTIONS") && (!is_route || http->exchange.origin.is_foreign)) {
        answer_options(http);
    } else if (is_route) {
        if (tai_access_check_credentials(http, false))
            tai_route_begin(http);
    } else if (wants_script(http, http->exchange.listener)) {
        tai_script_serve(http);
    } else if (has_field(http, FIELD_LINK)) {
        tai_poll_begin(http);
    } else if (wants_websocket(http)) {
        if (may_upgrade(http))
            upgrade(http);
    } else if (is_method(http, "POST")) {
        (has_field(http, FIELD_TICKET) ? redeem_ticket : post)(http);
    } else {
        tai_response_refuse(
            http, 405,
            "an actor is published here: POST a JSON-RPC call such as rpc.describe, "
            "or open a WebSocket");
    }
}

void tai_router_dispatch(struct http_connection *http)
{
    const struct http_reader *request = &http->request;
    struct http_exchange *exchange = &http->exchange;
    read_target(http);
    if (http_field(request, FIELD_HOST).size == 0 && !request->is_old)
        tai_response_refuse(http, 400, "a request must have a Host");
    else if (has_field(http, FIELD_EXPECT) &&
             !span_is(http_field(request, FIELD_EXPECT), "100-continue"))
        tai_response_refuse(http, 417, "the only Expect is 100-continue");
    else if (!(exchange->listener =
                   tai_listening_socket_choose(http->io.cx, http->socket, score, http)))
        tai_response_refuse(http, http->socket->has_closed ? 503 : 404,
                            "nothing is published at %s",
                            tai_quote(exchange->path.bytes, exchange->path.size).text);
    else if (tai_access_check_origin(http))
        choose_service(http);
}
