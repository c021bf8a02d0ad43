/*
 * Writing HTTP responses: open a head, add any fields, frame it, and then write the body.
 *
 * - A head is built in the loop's scratch memory, so nothing else may run between opening it and
 *   the first write. It has room for PIECE_BYTES of fields.
 */
#ifndef SERVER_HTTP_RESPONSE_H
#define SERVER_HTTP_RESPONSE_H

#include "server/http/connection.h"

#define UNKNOWN_LENGTH UINT64_MAX

/* Starts a head with the status line, the date and the CORS fields. */
struct text tai_response_open(struct http_connection *http, unsigned status);

/* Ends the head with the fields for the body's length and encoding. */
void tai_response_frame(struct http_connection *http, struct text *head, uint64_t length,
                        bool may_zip);

/* Writes `size` bytes of the body. `head` is NULL after the first call. */
void tai_response_write(struct http_connection *http, const struct text *head,
                        const struct span *spans, size_t count, size_t size, bool is_last);

/* Frames and writes a whole response. Its body is one line of text, or is empty for NULL. */
void tai_response_end(struct http_connection *http, struct text *head, const char *line);

/* Writes a whole error response, whose body is the formatted message. */
COLD void tai_response_refuse(struct http_connection *http, unsigned status, const char *format,
                              ...) PRINTF(3, 4);

#endif
