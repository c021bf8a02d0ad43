#include "client/http_dial.h"

#include "base/text.h"
#include "client/poll.h"
#include "client/post.h"
#include "http/websocket.h"
#include "transport/websocket_pipe.h"

#include <stdio.h>

void tai_http_dial_cancel(struct http_dial *dial)
{
    tai_http_client_close(dial->http);
    dial->http = NULL;
}

static void finish(struct http_dial *dial, struct pipe *pipe, const ta_error *error)
{
    tai_http_dial_cancel(dial);
    dial->done(dial, pipe, error ? error : &tai_out_of_memory);
}

/* Sends the opening request. POST has none, so a harmless notification tests the server instead. */
static bool send_opening_request(struct http_dial *dial)
{
    static const char in_json[] = "{\"jsonrpc\":\"2.0\",\"method\":\"rpc.session\"}";
    static const char in_msgpack[] = "\x93\x02\xabrpc.session\x90";
    struct http_client *http = dial->http;
    const struct url *url = http->url;
    struct span probe = span_of(url->format == TA_JSON ? in_json : in_msgpack);
    if (dial->transport == TRANSPORT_POST)
        return tai_http_client_request(http, "POST", tai_post_content_type(url), &probe, 1,
                                       probe.size);
    if (dial->transport == TRANSPORT_POLL)
        return tai_http_client_request(http, "POST", "Tellask-Link: new\r\n", NULL, 0, 0);
    char fields[320];
    dial->key = tai_websocket_key(http->io.cx->host);
    snprintf(fields, sizeof fields,
             "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
             "Sec-WebSocket-Key: %s\r\n%s",
             dial->key.text, url->compresses ? "Sec-WebSocket-Extensions: " WS_DEFLATE "\r\n" : "");
    return tai_http_client_request(http, "GET", fields, NULL, 0, 0);
}

static void take_websocket(struct http_dial *dial)
{
    struct http_client *http = dial->http;
    const struct http_reader *response = &http->response;
    struct span accept = http_field(response, FIELD_SOCKET_ACCEPT);
    struct span extensions = http_field(response, FIELD_SOCKET_EXTENSIONS);
    bool compresses = http->url->compresses && tai_ws_offers_deflate(extensions);
    if (!response->upgrades || (extensions.size > 0 && !compresses) ||
        !text_is(accept.bytes, accept.size, tai_websocket_accept(span_of(dial->key.text)).text))
        finish(dial, NULL,
               &(ta_error){TA_EPROTOCOL, "", "the server's WebSocket handshake is wrong"});
    else
        finish(dial, tai_websocket_pipe(&http->io, false, compresses), NULL);
}

static void hand_over(struct http_dial *dial, struct pipe *pipe)
{
    if (pipe)
        dial->http = NULL;
    finish(dial, pipe, NULL);
}

/*
 * Prepares a second request, without an expired session or for long polling. False if neither
 * helps.
 */
static bool prepare_fallback(struct http_dial *dial)
{
    struct http_client *http = dial->http;
    unsigned status = http->response.status;
    if (status == 401 && *http->endpoint_owner->session.text &&
        http_field(&http->response, FIELD_SESSION).bytes) {
        http->endpoint_owner->keep_session(http->endpoint_owner, span_of(""));
        return true;
    }
    if (dial->transport != TRANSPORT_ANY || status == 401)
        return false;
    dial->transport = TRANSPORT_POLL;
    return true;
}

static void on_answered(struct http_client *http, const ta_error *error)
{
    struct http_dial *dial = http->owner;
    const struct http_reader *response = &http->response;
    struct secret link;
    struct error refusal;
    if (error) {
        finish(dial, NULL, error);
    } else if (response->status == 101 && dial->transport <= TRANSPORT_WEBSOCKET) {
        take_websocket(dial);
    } else if (dial->transport == TRANSPORT_POLL &&
               secret_read(&link, http_field(response, FIELD_LINK))) {
        hand_over(dial, tai_poll_pipe_open(http, &link));
    } else if (dial->transport == TRANSPORT_POST && tai_post_is_answered(http)) {
        dial->http = NULL;
        dial->done_for_post(dial, http);
    } else if (prepare_fallback(dial)) {
        if (!send_opening_request(dial))
            finish(dial, NULL, NULL);
    } else {
        tai_http_client_refusal(http, &refusal);
        finish(dial, NULL, &refusal.view);
    }
}

void tai_http_dial_start(struct http_dial *dial, ta_ctx *cx, struct url *url,
                         struct endpoint_owner *endpoint_owner, uint32_t timeout_ms)
{
    dial->transport = url->transport;
    dial->http = tai_http_client_open(cx, url, endpoint_owner, timeout_ms);
    if (dial->http) {
        dial->http->done = on_answered;
        dial->http->owner = dial;
    }
    if (!dial->http || !send_opening_request(dial))
        finish(dial, NULL, NULL);
}
