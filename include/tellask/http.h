/*
 * Answering plain HTTP requests with an actor.
 *
 * Give an actor the interface ta_http, and publish it with ta_listen at an http:// or https:// URL.
 * The actor gets the requests for that path and for all paths below it. If several listeners match
 * a request, the one with the longest path gets it.
 *
 *     TA_ACTOR(site, ta_http);
 *
 *     static int site_serve(site *self, ta_ctx *cx, ta_promise(ta_http_response) reply,
 *                           ta_http_request request)
 *
 * A request is a call like any other. It has a caller, it passes the interceptor, it may log in,
 * and it may be answered later. If the call fails, the response has status 500. If the interceptor
 * refuses it, the status is 403.
 */
#ifndef TELLASK_HTTP_H
#define TELLASK_HTTP_H

#include <string.h>
#include <tellask/declare.h>

TA_BEGIN_

/* One header of a request or a response. */
TA_STRUCT(ta_http_header, (ta_str, name), (ta_str, value));

/*
 * A request. Like any argument, it is valid until the handler returns. In its strings, each byte
 * that is not valid UTF-8 has been replaced with '?'.
 *
 * - `method` is the HTTP method, such as "GET".
 * - `path` and `query` are as the client sent them, with their escapes and dot segments. Neither
 *   includes the question mark.
 * - `headers` lists the headers, with their names in lower case.
 * - `body` is the request's body.
 * - `rest` is the part of the path that follows the listener's own path.
 * - `more` and `offset` are 0, except while you send a response in pieces (see ta_http_response).
 * - `is_local` is true for a loopback peer that shows no sign of a proxy. The signs are HTTP/1.0
 *   and the headers Forwarded, X-Forwarded-*, X-Real-IP and Via.
 */
TA_STRUCT(ta_http_request, (ta_str, method), (ta_str, path), (ta_str, query),
          (ta_list(ta_http_header), headers), (ta_bytes, body), (ta_str, rest), (uint64_t, more),
          (uint64_t, offset), (bool, is_local));

/*
 * A response. A `status` of 0 means 200. Without a Content-Type header, the body is sent as UTF-8
 * text. The server adds the headers for the length, the date and the connection. If one of your
 * headers could corrupt the response, the client gets status 500 instead.
 *
 * To send a body in pieces, set `more` to any number but 0. When that piece has been sent, the
 * handler gets the request again, without its body. The request then has your number in `more`, and
 * the number of bytes sent so far in `offset`. Set `more` to 0 in the last piece.
 *
 * The first answer may give the size of the whole body in `length`. In later answers, only `body`
 * and `more` count. An error in a later answer cuts the response off.
 */
TA_STRUCT(ta_http_response, (uint16_t, status), (ta_list(ta_http_header), headers),
          (ta_bytes, body), (uint64_t, length), (uint64_t, more));

/* The interface of an actor that answers HTTP. Its one method, `serve`, gets each request. */
#define ta_http_METHODS TA_ASK(ta_http_response, serve, (ta_http_request, request))
TA_INTERFACE(ta_http);

/*
 * Returns the value of the request's first header with this name, or NULL if there is none. Write
 * `name` in lower case. The result points into the request. Any thread may call this.
 */
TA_INLINE_ ta_str ta_http_find(const ta_http_request *request, const char *name)
{
    for (size_t i = 0; i < request->headers.count; i++)
        if (strcmp(request->headers.items[i].name, name) == 0)
            return request->headers.items[i].value;
    return NULL;
}

TA_END_

#endif
