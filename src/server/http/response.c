#include "server/http/response.h"

#include "transport/state.h"

enum { MIN_ZIPPED_BYTES = 1024, MIN_UNCOPIED_BYTES = 4096 };

static void add_cors_fields(const struct http_connection *http, struct text *head)
{
    const struct http_exchange *exchange = &http->exchange;
    if (exchange->listener && tai_url_setting(&exchange->listener->url, "origin", 0))
        text_add(head, "Vary: Origin\r\n");
    if (!exchange->origin.is_foreign)
        return;
    http_add_field(head, "Access-Control-Allow-Origin", http_field(&http->request, FIELD_ORIGIN));
    text_add(head, "Access-Control-Expose-Headers: Tellask-Link, Tellask-Session\r\n");
    if (exchange->origin.takes_cookies)
        text_add(head, "Access-Control-Allow-Credentials: true\r\n");
}

struct text tai_response_open(struct http_connection *http, unsigned status)
{
    struct host *host = http->io.cx->host;
    struct scratch *scratch = transport_loop(http->io.cx)->scratch;
    struct text head = {(char *)scratch->out, 0,
                        sizeof scratch->out - sizeof scratch->packed - KIB};
    int64_t date = host->date(host) / 1000;
    if (date != scratch->date_second)
        scratch->date = tai_http_date(scratch->date_second = date);
    text_add(&head, "HTTP/1.1 ");
    tai_text_add_number(&head, status, 10);
    text_add(&head, " ");
    text_add(&head, tai_http_reason(status));
    text_add(&head, "\r\n");
    http_add_field(&head, "Date", span_of(scratch->date.text));
    add_cors_fields(http, &head);
    http->exchange.response.has_begun = true;
    http->exchange.response.has_no_body = status == 204 || status == 304;
    return head;
}

static bool is_worth_zipping(const struct http_connection *http, uint64_t length)
{
    struct scratch *scratch = transport_loop(http->io.cx)->scratch;
    return length >= MIN_ZIPPED_BYTES && !http->request.is_old &&
           tai_http_lists(http_field(&http->request, FIELD_ACCEPT_ENCODING), "gzip") &&
           tai_scratch_deflater(scratch);
}

void tai_response_frame(struct http_connection *http, struct text *head, uint64_t length,
                        bool may_zip)
{
    struct http_exchange *exchange = &http->exchange;
    const struct http_reader *request = &http->request;
    if (may_zip && !exchange->response.has_no_body && exchange->listener->url.compresses) {
        exchange->response.is_zipped = is_worth_zipping(http, length);
        text_add(head, "Vary: Accept-Encoding\r\n");
    }
    bool is_open_ended = !exchange->response.has_no_body &&
                         (length == UNKNOWN_LENGTH || exchange->response.is_zipped);
    exchange->response.is_chunked = is_open_ended && !request->is_old;
    exchange->response.closes = !request->keeps_alive || !request->is_complete ||
                                (is_open_ended && request->is_old) ||
                                (http->socket->has_closed && !http->has_polled);
    if (exchange->response.is_zipped)
        text_add(head, "Content-Encoding: gzip\r\n");
    if (exchange->response.is_chunked)
        text_add(head, "Transfer-Encoding: chunked\r\n");
    if (!is_open_ended && !exchange->response.has_no_body) {
        text_add(head, "Content-Length: ");
        tai_text_add_number(head, length, 10);
        text_add(head, "\r\n");
    }
    if (exchange->response.closes || request->is_old)
        text_add(head, exchange->response.closes ? "Connection: close\r\n"
                                                 : "Connection: keep-alive\r\n");
    text_add(head, "\r\n");
    exchange->response.has_no_body |= span_is(request->method, "HEAD");
}

static void add_piece(struct http_connection *http, struct text *out, const struct span *spans,
                      size_t count, size_t skipped, size_t size, bool is_last)
{
    struct http_exchange *exchange = &http->exchange;
    struct scratch *scratch = transport_loop(http->io.cx)->scratch;
    uint8_t *end = (uint8_t *)out->bytes + out->size;
    if (exchange->response.is_zipped) {
        struct span piece = {end, tai_spans_gather(spans, count, skipped, end, size)};
        size =
            tai_gzip(&exchange->response.gzip, scratch->deflater, piece, is_last, scratch->packed);
    }
    bool is_chunk = exchange->response.is_chunked && size > 0;
    if (is_chunk) {
        tai_text_add_number(out, size, 16);
        text_add(out, "\r\n");
    }
    if (exchange->response.is_zipped)
        text_add_span(out, (struct span){scratch->packed, size});
    else
        out->size +=
            tai_spans_gather(spans, count, skipped, (uint8_t *)out->bytes + out->size, size);
    if (is_chunk)
        text_add(out, "\r\n");
    if (exchange->response.is_chunked && is_last)
        text_add(out, "0\r\n\r\n");
}

void tai_response_write(struct http_connection *http, const struct text *head,
                        const struct span *spans, size_t count, size_t size, bool is_last)
{
    struct scratch *scratch = transport_loop(http->io.cx)->scratch;
    struct text out = {(char *)scratch->out, head ? head->size : 0, sizeof scratch->out};
    const struct http_exchange *exchange = &http->exchange;
    if (size >= MIN_UNCOPIED_BYTES && size <= spans[0].size && !exchange->response.is_chunked &&
        !exchange->response.is_zipped && !exchange->response.has_no_body) {
        tai_layer_send_all(&http->io,
                           (struct span[]){{out.bytes, out.size}, {spans[0].bytes, size}}, 2);
        (is_last ? tai_http_connection_finish : tai_http_connection_update)(http);
        return;
    }
    size_t done = 0;
    do {
        size_t piece = size_min(size - done, PIECE_BYTES);
        if (!http->exchange.response.has_no_body)
            add_piece(http, &out, spans, count, done, piece, is_last && done + piece == size);
        if (out.size > 0)
            tai_layer_send(&http->io, (struct span){out.bytes, out.size}, false);
        out.size = 0;
        done += piece;
    } while (done < size);
    (is_last ? tai_http_connection_finish : tai_http_connection_update)(http);
}

void tai_response_end(struct http_connection *http, struct text *head, const char *line)
{
    struct span body[] = {span_of(line), span_of(line ? "\n" : NULL)};
    size_t size = body[0].size + body[1].size;
    text_add(head, "Cache-Control: no-store\r\n");
    if (line)
        text_add(head, "Content-Type: text/plain; charset=utf-8\r\n"
                       "X-Content-Type-Options: nosniff\r\n");
    tai_response_frame(http, head, size, false);
    tai_response_write(http, head, body, count_of(body), size, true);
}

void tai_response_refuse(struct http_connection *http, unsigned status, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&error, TA_EFAILED, format, arguments);
    va_end(arguments);
    struct text head = tai_response_open(http, status);
    if (status == 401)
        text_add(&head, "WWW-Authenticate: Bearer\r\n");
    if (status == 405)
        text_add(&head, "Allow: POST, OPTIONS\r\n");
    if (status == 426)
        text_add(&head, "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n");
    tai_response_end(http, &head, error.view.message);
}
