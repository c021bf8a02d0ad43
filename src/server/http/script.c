#include "server/http/script.h"

#include "server/http/response.h"

#include <stdio.h>

/* cmake/script.cmake generates these. */
extern const unsigned char tai_script_plain[], tai_script_zipped[];
extern const size_t tai_script_plain_size, tai_script_zipped_size;

enum { GZIP_TRAILER = 8 };

void tai_script_serve(struct http_connection *http)
{
    if (tai_script_zipped_size < GZIP_TRAILER) {
        tai_response_refuse(http, 404, "this server was built without esbuild, so without it");
        return;
    }
    const struct http_reader *request = &http->request;
    bool is_zipped = tai_http_lists(http_field(request, FIELD_ACCEPT_ENCODING), "gzip");
    struct span body = is_zipped ? (struct span){tai_script_zipped, tai_script_zipped_size}
                                 : (struct span){tai_script_plain, tai_script_plain_size};

    /* The ETag is the gzip trailer, which holds the text's checksum and length. */
    char tag[32];
    snprintf(
        tag, sizeof tag, "W/\"%llx\"",
        (unsigned long long)load_le64(tai_script_zipped + tai_script_zipped_size - GZIP_TRAILER));
    bool is_known = tai_http_lists(http_field(request, FIELD_IF_NONE_MATCH), tag);

    struct text head = tai_response_open(http, is_known ? 304 : 200);
    http_add_field(&head, "ETag", span_of(tag));
    text_add(&head, "Cache-Control: no-cache\r\nVary: Accept-Encoding\r\n"
                    "Content-Type: text/javascript; charset=utf-8\r\n"
                    "X-Content-Type-Options: nosniff\r\n");
    if (is_zipped)
        text_add(&head, "Content-Encoding: gzip\r\n");
    tai_response_frame(http, &head, body.size, false);
    tai_response_write(http, &head, &body, 1, body.size, true);
}
