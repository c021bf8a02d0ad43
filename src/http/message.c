/*
 * The HTTP/1 reader: buffers the head, runs llhttp over it, and streams the body.
 *
 * - It does no I/O.
 */
#include "http/message.h"

enum { KEPT_HEAD_BYTES = 1024 };

#define NAME(text) {text, sizeof(text) - 1}

static const struct span names[HTTP_FIELDS] = {
    [FIELD_HOST] = NAME("host"),
    [FIELD_ORIGIN] = NAME("origin"),
    [FIELD_AUTHORIZATION] = NAME("authorization"),
    [FIELD_CONTENT_ENCODING] = NAME("content-encoding"),
    [FIELD_TRANSFER_ENCODING] = NAME("transfer-encoding"),
    [FIELD_SOCKET_KEY] = NAME("sec-websocket-key"),
    [FIELD_SESSION] = NAME("tellask-session"),
    [FIELD_LINK] = NAME("tellask-link"),
    [FIELD_OFFSET] = NAME("tellask-offset"),
    [FIELD_TICKET] = NAME("tellask-ticket"),
    [FIELD_CONTENT_TYPE] = NAME("content-type"),
    [FIELD_COOKIE] = NAME("cookie"),
    [FIELD_ACCEPT] = NAME("accept"),
    [FIELD_ACCEPT_ENCODING] = NAME("accept-encoding"),
    [FIELD_EXPECT] = NAME("expect"),
    [FIELD_UPGRADE] = NAME("upgrade"),
    [FIELD_SOCKET_VERSION] = NAME("sec-websocket-version"),
    [FIELD_SOCKET_EXTENSIONS] = NAME("sec-websocket-extensions"),
    [FIELD_SOCKET_ACCEPT] = NAME("sec-websocket-accept"),
    [FIELD_FORWARDED_FOR] = NAME("x-forwarded-for"),
    [FIELD_FORWARDED_PROTO] = NAME("x-forwarded-proto"),
    [FIELD_FORWARDED_HOST] = NAME("x-forwarded-host"),
    [FIELD_ASKED_METHOD] = NAME("access-control-request-method"),
    [FIELD_ASKED_HEADERS] = NAME("access-control-request-headers"),
    [FIELD_IF_NONE_MATCH] = NAME("if-none-match"),
};

/* Only the first error is kept. */
static enum http_event fail(struct http_reader *reader, unsigned status, const char *problem)
{
    if (!reader->fault) {
        reader->fault = status;
        reader->problem = problem ? problem : "the message is malformed";
    }
    return READ_FAULT;
}

static struct http_reader *reader_of(llhttp_t *parser)
{
    return container_of(parser, struct http_reader, parser);
}

/* Bodies. */

static bool deliver(struct http_reader *reader, struct span piece)
{
    if (piece.size > reader->body_room)
        fail(reader, 413, "the body is too large (limit max_message_bytes)");
    else if (piece.size > 0 && !reader->take_body(reader, piece))
        fail(reader, 503, "out of memory");
    reader->body_room -= size_min(piece.size, reader->body_room);
    reader->framing = piece.size > 0 ? 0 : reader->framing;
    return !reader->fault;
}

static void inflate_piece(struct http_reader *reader, struct span piece)
{
    uint8_t out[16 * KIB];
    size_t size = sizeof out;
    while (!reader->is_inflated && !reader->fault && (piece.size > 0 || size == sizeof out)) {
        size = 0;
        int status = tai_inflate(reader->inflater, &piece, out, sizeof out, &size);
        reader->is_inflated = status == TA_END;
        if (status < 0)
            fail(reader, status == TA_ENOMEM ? 503 : 400, "the body cannot be inflated");
        else
            deliver(reader, (struct span){out, size});
    }
    if (piece.size > 0)
        fail(reader, 400, "the body goes on after its compressed data");
}

static int on_body(llhttp_t *parser, const char *at, size_t size)
{
    struct http_reader *reader = reader_of(parser);
    if (reader->inflater)
        inflate_piece(reader, (struct span){at, size});
    else
        deliver(reader, (struct span){at, size});
    return reader->fault ? -1 : 0;
}

static int on_complete(llhttp_t *parser)
{
    reader_of(parser)->is_complete = true;
    return HPE_PAUSED;
}

static enum http_event read_body(struct http_reader *reader, struct span *in)
{
    if (!reader->is_complete && in->size > 0) {
        size_t before = reader->body_room;
        llhttp_errno_t status = llhttp_execute(&reader->parser, in->bytes, in->size);
        if (status != HPE_OK && !reader->is_complete)
            return fail(reader, 400, llhttp_get_error_reason(&reader->parser));
        size_t used = status == HPE_OK
                          ? in->size
                          : (size_t)(llhttp_get_error_pos(&reader->parser) - span_text(*in));
        *in = span_from(*in, used);
        reader->framing += reader->body_room == before ? used : 0;
    }
    if (reader->framing > reader->max_head)
        return fail(reader, 431,
                    "chunk extensions or trailers are too long (limit max_head_bytes)");
    if (reader->is_complete && reader->inflater && !reader->is_inflated)
        return fail(reader, 400, "the body's compressed data is cut off");
    return reader->is_complete ? READ_END : READ_MORE;
}

bool tai_http_allow_body(struct http_reader *reader, size_t max, bool may_inflate)
{
    struct span coding = http_field(reader, FIELD_CONTENT_ENCODING);
    reader->body_room = max;
    if (reader->is_complete)
        return true;
    if ((reader->parser.flags & F_CONTENT_LENGTH) && reader->parser.content_length > max)
        fail(reader, 413, "the body is too large (limit max_message_bytes)");
    else if (!coding.bytes || span_is(coding, "identity"))
        return true;
    else if (!may_inflate || !(span_is(coding, "gzip") || span_is(coding, "deflate")))
        fail(reader, 415, "this Content-Encoding is not taken (option compress=on takes gzip)");
    else if (!(reader->inflater = tai_inflater_open(true)))
        fail(reader, 503, "out of memory");
    return !reader->fault;
}

bool tai_http_finish(struct http_reader *reader)
{
    if (reader->has_head && !reader->fault && llhttp_message_needs_eof(&reader->parser))
        reader->is_complete = true;
    return reader->has_head && read_body(reader, &(struct span){0}) == READ_END;
}

/* Heads. */

static int on_head(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    reader->keeps_alive = llhttp_should_keep_alive(parser);
    reader->upgrades = parser->upgrade;
    reader->has_head = true;
    return 0;
}

/* A bare line feed also ends the head, so that the parser can reject it. */
static bool ends_head(const struct buffer *head, size_t size)
{
    const uint8_t *end = head->bytes + size;
    return size >= 3 && (end[-2] == '\n' || (end[-2] == '\r' && end[-3] == '\n'));
}

static bool gather_head(struct http_reader *reader, struct span *in)
{
    struct buffer *head = &reader->head;
    if (in->size > 0 && !tai_buffer_reserve(head, head->size > 0 ? 0 : KEPT_HEAD_BYTES / 2))
        fail(reader, 503, "out of memory");
    while (in->size > 0) {
        const char *feed = memchr(in->bytes, '\n', in->size);
        size_t size = feed ? (size_t)(feed - span_text(*in)) + 1 : in->size;
        char first = *span_text(*in);
        if (head->size == 0 && (first == '\r' || first == '\n')) {
            size = 1;
        } else if (head->size == 0 && (first < 'A' || first > 'Z')) {
            fail(reader, 400, first == 0x16 ? "this is not HTTP, but TLS" : "this is not HTTP");
        } else if (head->size + size <= reader->max_head &&
                   !tai_buffer_append(head, in->bytes, size)) {
            fail(reader, 503, "out of memory");
        }
        *in = span_from(*in, size);
        reader->framing += size;
        if (reader->framing > reader->max_head)
            fail(reader, head->size > 0 && memchr(head->bytes, '\n', head->size) ? 431 : 414,
                 "the head is too long (limit max_head_bytes)");
        if (reader->fault || (feed && ends_head(head, head->size)))
            return !reader->fault;
    }
    return false;
}

static enum http_event index_fields(struct http_reader *reader)
{
    struct span name;
    struct span value;
    for (struct span lines = reader->lines; lines.size > 0;) {
        if (*span_text(lines) == ' ' || *span_text(lines) == '\t')
            return fail(reader, 400, "a field is folded over two lines");
        if (!tai_http_next_field(&lines, &name, &value))
            break;
        if (span_text(name)[name.size] != ':' || memchr(name.bytes, ' ', name.size))
            return fail(reader, 400, "a field's name is malformed");
        size_t field = 0;
        while (field < HTTP_FIELDS &&
               (names[field].size != name.size || !tai_span_equal_nocase(names[field], name)))
            field++;
        if (field == HTTP_FIELDS)
            continue;
        if (field <= FIELD_TICKET && reader->fields[field].at > 0)
            return fail(reader, 400, "a field that may come once is repeated");
        reader->fields[field].at = (uint32_t)((const uint8_t *)value.bytes - reader->head.bytes);
        reader->fields[field].size = (uint32_t)value.size;
    }
    return READ_HEAD;
}

static enum http_event check_head(struct http_reader *reader)
{
    static const llhttp_settings_t settings = {
        .on_headers_complete = on_head, .on_body = on_body, .on_message_complete = on_complete};
    llhttp_t *parser = &reader->parser;
    reader->lines = (struct span){reader->head.bytes, reader->head.size};
    struct span line = tai_span_cut(&reader->lines, '\n');
    reader->method = tai_span_cut(&line, ' ');
    reader->target = tai_span_cut(&line, ' ');
    struct span version = reader->reads_responses ? reader->method : line;
    if (!span_is(version, "HTTP/1.1") && !span_is(version, "HTTP/1.0"))
        return fail(reader, tai_span_begins(version, "HTTP/") ? 505 : 400,
                    "this is not HTTP/1.1 or HTTP/1.0");

    llhttp_init(parser, reader->reads_responses ? HTTP_RESPONSE : HTTP_REQUEST, &settings);
    llhttp_errno_t status = llhttp_execute(parser, (char *)reader->head.bytes, reader->head.size);
    if (!reader->has_head || (status != HPE_OK && !reader->is_complete))
        return fail(reader, 400, llhttp_get_error_reason(parser));
    reader->status = parser->status_code;
    reader->is_old = parser->http_minor == 0;
    reader->framing = 0;
    if (index_fields(reader) == READ_FAULT)
        return READ_FAULT;
    struct span coding = http_field(reader, FIELD_TRANSFER_ENCODING);
    if (coding.bytes && (reader->is_old || (parser->flags & F_CONTENT_LENGTH)))
        return fail(reader, 400, "Transfer-Encoding is for HTTP/1.1, without Content-Length");
    if (coding.bytes && (!span_is(coding, "chunked") || !(parser->flags & F_CHUNKED)))
        return fail(reader, coding.size > 0 ? 501 : 400, "the only Transfer-Encoding is chunked");
    return READ_HEAD;
}

enum http_event tai_http_read(struct http_reader *reader, struct span *in)
{
    if (reader->fault)
        return READ_FAULT;
    if (reader->has_head)
        return read_body(reader, in);
    if (gather_head(reader, in))
        return check_head(reader);
    return reader->fault ? READ_FAULT : READ_MORE;
}

void tai_http_reset(struct http_reader *reader)
{
    if (reader->head.capacity > KEPT_HEAD_BYTES)
        tai_buffer_free(&reader->head);
    tai_inflater_close(reader->inflater);
    reader->head.size = 0;
    *reader = (struct http_reader){.reads_responses = reader->reads_responses,
                                   .max_head = reader->max_head,
                                   .take_body = reader->take_body,
                                   .head = reader->head};
}

void tai_http_free(struct http_reader *reader)
{
    tai_buffer_free(&reader->head);
    tai_http_reset(reader);
}
