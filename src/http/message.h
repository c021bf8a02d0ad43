/*
 * Reads HTTP/1 requests and responses, using llhttp.
 *
 * - The head is buffered whole, and then validated. It stays valid until the reader is reset.
 * - The body is delivered in pieces, dechunked and decompressed, and never beyond its limit.
 * - A message is rejected if two parsers could disagree on its length.
 */
#ifndef HTTP_MESSAGE_H
#define HTTP_MESSAGE_H

#include "base/buffer.h"
#include "http/fields.h"
#include "http/zip.h"

#include <llhttp.h>

/* Fields up to FIELD_TICKET may appear only once. For the others, the last occurrence wins. */
enum http_field {
    FIELD_HOST,
    FIELD_ORIGIN,
    FIELD_AUTHORIZATION,
    FIELD_CONTENT_ENCODING,
    FIELD_TRANSFER_ENCODING,
    FIELD_SOCKET_KEY,
    FIELD_SESSION,
    FIELD_LINK,
    FIELD_OFFSET,
    FIELD_TICKET,
    FIELD_CONTENT_TYPE,
    FIELD_COOKIE,
    FIELD_ACCEPT,
    FIELD_ACCEPT_ENCODING,
    FIELD_EXPECT,
    FIELD_UPGRADE,
    FIELD_SOCKET_VERSION,
    FIELD_SOCKET_EXTENSIONS,
    FIELD_SOCKET_ACCEPT,
    FIELD_FORWARDED_FOR,
    FIELD_FORWARDED_PROTO,
    FIELD_FORWARDED_HOST,
    FIELD_ASKED_METHOD,
    FIELD_ASKED_HEADERS,
    FIELD_IF_NONE_MATCH,
    HTTP_FIELDS
};

enum http_event { READ_MORE, READ_HEAD, READ_END, READ_FAULT };

/* A zeroed struct reads requests, once `max_head` and `take_body` are set. */
struct http_reader {
    llhttp_t parser;
    bool reads_responses;
    size_t max_head;

    /* False if memory runs out. */
    bool (*take_body)(struct http_reader *reader, struct span piece);

    struct buffer head;
    struct {
        uint32_t at;
        uint32_t size;
    } fields[HTTP_FIELDS];
    struct span method;
    struct span target;
    struct span lines;
    unsigned status; /* of a response */
    bool has_head;
    bool is_old; /* HTTP/1.0 */
    bool keeps_alive;
    bool upgrades;
    bool is_complete;

    size_t body_room;
    size_t framing; /* bytes read since the last body byte */
    struct inflater *inflater;
    bool is_inflated;

    /* After an error, the HTTP status to respond with. */
    unsigned fault;
    const char *problem;
};

/* Consumes input from `in`. After READ_HEAD, call tai_http_allow_body before reading on. */
enum http_event tai_http_read(struct http_reader *reader, struct span *in);

/* Sets the body's limit. Returns false on an error. */
bool tai_http_allow_body(struct http_reader *reader, size_t max, bool may_inflate);

/* Whether the end of input completes the message. */
bool tai_http_finish(struct http_reader *reader);

/* Prepares the reader for the next message. */
void tai_http_reset(struct http_reader *reader);
void tai_http_free(struct http_reader *reader);

/* The result's `bytes` is NULL if the message has no such field. */
static inline struct span http_field(const struct http_reader *reader, enum http_field field)
{
    uint32_t at = reader->fields[field].at;
    return (struct span){at > 0 ? reader->head.bytes + at : NULL, reader->fields[field].size};
}

#endif
