/*
 * Writing HTTP responses.
 *
 * A head is put together in the loop's scratch memory, so nothing else may run between opening it
 * and the first write. It has room for PIECE_BYTES of fields.
 */
#ifndef SERVER_HTTP_RESPONSE_H
#define SERVER_HTTP_RESPONSE_H

#include "server/http/connection.h"

#define UNKNOWN_LENGTH SIZE_MAX
struct text tai_response_open(struct http_connection *http, unsigned status);
void tai_response_frame(struct http_connection *http, struct text *head, size_t length,
                        bool may_zip);

/* `head` is NULL after the first time. */
void tai_response_write(struct http_connection *http, const struct text *head,
                        const struct span *spans, size_t count, size_t size, bool is_last);

/* A whole one, with a line of text or, for NULL, without a body. */
void tai_response_end(struct http_connection *http, struct text *head, const char *line);
COLD void tai_response_refuse(struct http_connection *http, unsigned status, const char *format,
                              ...) PRINTF(3, 4);

#endif
