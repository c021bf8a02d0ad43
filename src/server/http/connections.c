#include "server/http/connections.h"

#include "server/http/reading.h"
#include "server/state.h"

static struct http_connection *http_of(struct list *node)
{
    return container_of(node, struct http_connection, in_loop);
}

static void close_idle(ta_ctx *cx, const struct listening_socket *socket)
{
    list_each (node, &server_loop(cx)->http_connections) {
        struct http_connection *http = http_of(node);
        if (http->socket == socket && !http->request.has_head && !http->has_polled)
            http_connection_close(http);
    }
}

static size_t close_silent(ta_ctx *cx, uint64_t since, size_t most)
{
    size_t closed = 0;
    list_each (node, &server_loop(cx)->http_connections) {
        struct http_connection *http = http_of(node);
        if (closed < most && http->state == HTTP_READING_HEAD && !http->awaits_reader &&
            http->heard_at < since) {
            http_connection_close(http);
            closed++;
        }
    }
    return closed;
}

/* While the peer waits for us, the score is 0. The endpoint of its request is judged instead. */
static struct holder describe(struct list *node, uint64_t now)
{
    const struct http_connection *http = http_of(node);
    bool waits = (http->state == HTTP_RUNNING || http->state == HTTP_MOVING) &&
                 !layer_is_congested(&http->io);
    uint64_t idle_score = waits ? 0 : tai_shedding_idle_score(http->heard_at, now);
    return (struct holder){node, http->account.bytes,
                           http->state == HTTP_CLOSING ? HOLDER_IS_CLOSING : idle_score,
                           http->peer.address, 0};
}

static void close_holder(struct list *node, const ta_error *why)
{
    (void)why;
    tai_http_connection_destroy(http_of(node));
}

const struct http_server tai_http_server = {
    tai_http_accept, close_idle, close_silent, {describe, close_holder}};

void tai_http_close_all(ta_ctx *cx)
{
    for (struct list *node; (node = list_take(&server_loop(cx)->http_connections));)
        tai_http_connection_destroy(http_of(node));
}
