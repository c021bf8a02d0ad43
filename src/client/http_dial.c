#include "client/http_dial.h"

#include "base/text.h"
#include "http/websocket.h"
#include "transport/websocket_pipe.h"

#include <stdio.h>

void tai_http_dial_cancel(struct http_dial *dial)
{
    tai_http_client_close(dial->fetcher);
    dial->fetcher = NULL;
}

static void finish(struct http_dial *dial, struct pipe *pipe, const ta_error *error)
{
    tai_http_dial_cancel(dial);
    dial->done(dial, pipe, error ? error : &tai_out_of_memory);
}

/* POST has nothing to open, so a notification that does nothing shows whether calls would do. */
static bool ask(struct http_dial *dial)
{
    static const char in_json[] = "{\"jsonrpc\":\"2.0\",\"method\":\"rpc.session\"}";
    static const char in_msgpack[] = "\x93\x02\xabrpc.session\x90";
    struct http_client *fetcher = dial->fetcher;
    const struct url *url = fetcher->url;
    struct span probe = span_of(url->format == TA_JSON ? in_json : in_msgpack);
    if (dial->transport == TRANSPORT_POST)
        return tai_http_client_request(fetcher, "POST", tai_post_type(url), &probe, 1, probe.size);
    if (dial->transport == TRANSPORT_POLL)
        return tai_http_client_request(fetcher, "POST", "Tellask-Link: new\r\n", NULL, 0, 0);
    char fields[320];
    dial->key = tai_websocket_key(fetcher->io.cx->host);
    snprintf(fields, sizeof fields,
             "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
             "Sec-WebSocket-Key: %s\r\n%s",
             dial->key.text, url->compresses ? "Sec-WebSocket-Extensions: " WS_DEFLATE "\r\n" : "");
    return tai_http_client_request(fetcher, "GET", fields, NULL, 0, 0);
}

static void take_websocket(struct http_dial *dial)
{
    struct http_client *fetcher = dial->fetcher;
    const struct http_reader *response = &fetcher->response;
    struct span accept = http_field(response, FIELD_SOCKET_ACCEPT);
    struct span extensions = http_field(response, FIELD_SOCKET_EXTENSIONS);
    bool compresses = fetcher->url->compresses && tai_ws_offers_deflate(extensions);
    if (!response->upgrades || (extensions.size > 0 && !compresses) ||
        !text_is(accept.bytes, accept.size, tai_websocket_accept(span_of(dial->key.text)).text))
        finish(dial, NULL,
               &(ta_error){TA_EPROTOCOL, "", "the server's WebSocket handshake is wrong"});
    else
        finish(dial, tai_websocket_pipe(&fetcher->io, false, compresses), NULL);
}

static void hand_over(struct http_dial *dial, struct pipe *pipe)
{
    if (pipe)
        dial->fetcher = NULL;
    finish(dial, pipe, NULL);
}

/* Whether to ask again: without a session that has ended, or for another transport. */
static bool changes_course(struct http_dial *dial)
{
    struct http_client *fetcher = dial->fetcher;
    unsigned status = fetcher->response.status;
    if (status == 401 && *fetcher->client->session.text &&
        http_field(&fetcher->response, FIELD_SESSION).bytes) {
        fetcher->client->keep_session(fetcher->client, span_of(""));
        return true;
    }
    if (dial->transport != TRANSPORT_ANY || status == 401)
        return false;
    dial->transport = TRANSPORT_POLL;
    return true;
}

static void on_answered(struct http_client *fetcher, const ta_error *error)
{
    struct http_dial *dial = fetcher->owner;
    const struct http_reader *response = &fetcher->response;
    struct secret link;
    struct error refusal;
    if (error) {
        finish(dial, NULL, error);
    } else if (response->status == 101 && dial->transport <= TRANSPORT_WEBSOCKET) {
        take_websocket(dial);
    } else if (dial->transport == TRANSPORT_POLL &&
               secret_read(&link, http_field(response, FIELD_LINK))) {
        hand_over(dial, tai_poll_pipe(fetcher, &link));
    } else if (dial->transport == TRANSPORT_POST && tai_post_is_answered(fetcher)) {
        dial->fetcher = NULL;
        dial->done_for_post(dial, fetcher);
    } else if (changes_course(dial)) {
        if (!ask(dial))
            finish(dial, NULL, NULL);
    } else {
        tai_http_client_refusal(fetcher, &refusal);
        finish(dial, NULL, &refusal.view);
    }
}

void tai_http_dial_start(struct http_dial *dial, ta_ctx *cx, struct url *url,
                         struct endpoint_owner *client, uint32_t timeout_ms)
{
    dial->transport = url->transport;
    dial->fetcher = tai_http_client_open(cx, url, client, timeout_ms);
    if (dial->fetcher) {
        dial->fetcher->done = on_answered;
        dial->fetcher->owner = dial;
    }
    if (!dial->fetcher || !ask(dial))
        finish(dial, NULL, NULL);
}
