/*
 * Writing HTTP responses.
 */
#include "net/net.h"
#include "net/visitor.h"

enum { LEAST_ZIPPED = 1024, LEAST_UNCOPIED = 4096 };

struct text tai_response_open(struct visitor *visitor, unsigned status)
{
    struct host *host = visitor->io.cx->host;
    struct scratch *scratch = net_of(visitor->io.cx)->scratch;
    struct text head = {(char *)scratch->out, 0,
                        sizeof scratch->out - sizeof scratch->packed - KIB};
    int64_t date = host->date(host) / 1000;
    if (date != scratch->date_of)
        scratch->date = tai_http_date(scratch->date_of = date);
    text_add(&head, "HTTP/1.1 ");
    tai_text_add_number(&head, status, 10);
    text_add(&head, " ");
    text_add(&head, tai_http_reason(status));
    text_add(&head, "\r\n");
    http_add_field(&head, "Date", span_of(scratch->date.text));
    tai_guard_add_cors(visitor, &head);
    visitor->visit.has_begun = true;
    visitor->visit.has_no_body = status == 204 || status == 304;
    return head;
}

static bool is_worth_zipping(const struct visitor *visitor, size_t length)
{
    struct scratch *scratch = net_of(visitor->io.cx)->scratch;
    return length >= LEAST_ZIPPED && !visitor->request.is_old &&
           tai_http_lists(http_field(&visitor->request, FIELD_ACCEPT_ENCODING), "gzip") &&
           tai_scratch_deflater(scratch);
}

void tai_response_frame(struct visitor *visitor, struct text *head, size_t length, bool may_zip)
{
    struct visit *visit = &visitor->visit;
    const struct http_reader *request = &visitor->request;
    if (may_zip && !visit->has_no_body && visit->listener->url.compresses) {
        visit->is_zipped = is_worth_zipping(visitor, length);
        text_add(head, "Vary: Accept-Encoding\r\n");
    }
    bool is_open_ended = !visit->has_no_body && (length == UNKNOWN_LENGTH || visit->is_zipped);
    visit->is_chunked = is_open_ended && !request->is_old;
    visit->closes = !request->keeps_alive || !request->is_complete ||
                    (is_open_ended && request->is_old) ||
                    (visitor->gate->has_closed && !visitor->has_polled);
    if (visit->is_zipped)
        text_add(head, "Content-Encoding: gzip\r\n");
    if (visit->is_chunked)
        text_add(head, "Transfer-Encoding: chunked\r\n");
    if (!is_open_ended && !visit->has_no_body) {
        text_add(head, "Content-Length: ");
        tai_text_add_number(head, length, 10);
        text_add(head, "\r\n");
    }
    if (visit->closes || request->is_old)
        text_add(head, visit->closes ? "Connection: close\r\n" : "Connection: keep-alive\r\n");
    text_add(head, "\r\n");
    visit->has_no_body |= span_is(request->method, "HEAD");
}

static void add_piece(struct visitor *visitor, struct text *out, const struct span *spans,
                      size_t count, size_t skipped, size_t size, bool is_last)
{
    struct visit *visit = &visitor->visit;
    struct scratch *scratch = net_of(visitor->io.cx)->scratch;
    uint8_t *end = (uint8_t *)out->bytes + out->size;
    if (visit->is_zipped) {
        struct span piece = {end, tai_spans_gather(spans, count, skipped, end, size)};
        size = tai_gzip(&visit->gzip, scratch->deflater, piece, is_last, scratch->packed);
    }
    bool is_chunk = visit->is_chunked && size > 0;
    if (is_chunk) {
        tai_text_add_number(out, size, 16);
        text_add(out, "\r\n");
    }
    if (visit->is_zipped)
        text_add_span(out, (struct span){scratch->packed, size});
    else
        out->size +=
            tai_spans_gather(spans, count, skipped, (uint8_t *)out->bytes + out->size, size);
    if (is_chunk)
        text_add(out, "\r\n");
    if (visit->is_chunked && is_last)
        text_add(out, "0\r\n\r\n");
}

void tai_response_write(struct visitor *visitor, const struct text *head, const struct span *spans,
                        size_t count, size_t size, bool is_last)
{
    struct scratch *scratch = net_of(visitor->io.cx)->scratch;
    struct text out = {(char *)scratch->out, head ? head->size : 0, sizeof scratch->out};
    const struct visit *visit = &visitor->visit;
    if (size >= LEAST_UNCOPIED && size <= spans[0].size && !visit->is_chunked &&
        !visit->is_zipped && !visit->has_no_body) {
        tai_layer_send_all(&visitor->io,
                           (struct span[]){{out.bytes, out.size}, {spans[0].bytes, size}}, 2);
        (is_last ? tai_visitor_finish : tai_visitor_settle)(visitor);
        return;
    }
    size_t done = 0;
    do {
        size_t piece = size_min(size - done, PIECE_BYTES);
        if (!visitor->visit.has_no_body)
            add_piece(visitor, &out, spans, count, done, piece, is_last && done + piece == size);
        if (out.size > 0)
            tai_layer_send(&visitor->io, (struct span){out.bytes, out.size}, false);
        out.size = 0;
        done += piece;
    } while (done < size);
    (is_last ? tai_visitor_finish : tai_visitor_settle)(visitor);
}

void tai_response_end(struct visitor *visitor, struct text *head, const char *line)
{
    struct span body[] = {span_of(line), span_of(line ? "\n" : NULL)};
    size_t size = body[0].size + body[1].size;
    text_add(head, "Cache-Control: no-store\r\n");
    if (line)
        text_add(head, "Content-Type: text/plain; charset=utf-8\r\n"
                       "X-Content-Type-Options: nosniff\r\n");
    tai_response_frame(visitor, head, size, false);
    tai_response_write(visitor, head, body, count_of(body), size, true);
}

void tai_response_refuse(struct visitor *visitor, unsigned status, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&error, TA_EFAILED, format, arguments);
    va_end(arguments);
    struct text head = tai_response_open(visitor, status);
    if (status == 401)
        text_add(&head, "WWW-Authenticate: Bearer\r\n");
    if (status == 405)
        text_add(&head, "Allow: POST, OPTIONS\r\n");
    if (status == 426)
        text_add(&head, "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n");
    tai_response_end(visitor, &head, error.view.message);
}
