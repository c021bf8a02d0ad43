/*
 * Plain HTTP handlers. An actor whose interface is ta_http, published at an http:// or https://
 * URL, gets the requests for that path and all below it, but for those of a longer match.
 *
 *     TA_ACTOR(site, ta_http);
 *
 *     static int site_serve(site *self, ta_ctx *cx, ta_promise(ta_http_response) reply,
 *                           ta_http_request request)
 *
 * It is a call like any other: it has a caller, passes the interceptor, may log in and may be
 * answered later. If it fails the status is 500, or 403 if the interceptor refused it.
 */
#ifndef TELLASK_HTTP_H
#define TELLASK_HTTP_H

#include <string.h>
#include <tellask/declare.h>

TA_BEGIN_

TA_STRUCT(ta_http_header, (ta_str, name), (ta_str, value));

/*
 * `path` and `query` are as they were sent, escapes and dots included, without the question mark.
 * `rest` is what follows the listener's own path. Names of headers are in lower case. A byte that
 * is not UTF-8 has become '?'. `more` and `offset` are 0 but for a body in pieces.
 *
 * `is_local` is true for a loopback peer that shows no sign of a proxy. The signs are HTTP/1.0 and
 * the headers Forwarded, X-Forwarded-*, X-Real-IP and Via.
 */
TA_STRUCT(ta_http_request, (ta_str, method), (ta_str, path), (ta_str, query),
          (ta_list(ta_http_header), headers), (ta_bytes, body), (ta_str, rest), (uint64_t, more),
          (uint64_t, offset), (bool, is_local));

/*
 * A status of 0 is 200. Without a Content-Type it is UTF-8 text. The length, the date and what
 * concerns the connection are added. A header that could break the response makes it a 500.
 *
 * A body can go in pieces. If `more` is not 0, then once this piece has left you get the request
 * again, without its body, with that `more` and with the `offset` reached. Of those answers only
 * `body` and `more` count, and an error cuts the response off. The first may give the whole
 * `length`.
 */
TA_STRUCT(ta_http_response, (uint16_t, status), (ta_list(ta_http_header), headers),
          (ta_bytes, body), (uint64_t, length), (uint64_t, more));

#define ta_http_METHODS TA_ASK(ta_http_response, serve, (ta_http_request, request))
TA_INTERFACE(ta_http);

/* The first header of this lower-case name; or NULL. */
TA_INLINE_ ta_str ta_http_find(const ta_http_request *request, const char *name)
{
    for (size_t i = 0; i < request->headers.count; i++)
        if (strcmp(request->headers.items[i].name, name) == 0)
            return request->headers.items[i].value;
    return NULL;
}

TA_END_

#endif
