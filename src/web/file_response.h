/*
 * Responds to an HTTP request for a file, with validators, encodings and ranges.
 */
#ifndef WEB_FILE_RESPONSE_H
#define WEB_FILE_RESPONSE_H

#include "io/files.h"

#include <tellask/http.h>
#include <tellask/runtime.h>

#define INDEX_NAME "index.html"
#define PLAIN_TEXT "text/plain; charset=utf-8"

/* What is served at a path. `tag` is its ETag without quotes. Absent members are empty. */
TA_STRUCT(asset, (ta_str, path), (ta_str, type), (ta_str, tag), (ta_str, policy), (ta_bytes, plain),
          (ta_bytes, brotli), (ta_bytes, gzip));

typedef ta_promise(ta_http_response) http_promise;

/* A response without its body. The body is `size` bytes from `start` of the file or of `form`. */
struct file_response {
    uint16_t status;
    ta_http_header headers[8];
    size_t header_count;
    ta_bytes form;
    uint64_t start;
    uint64_t size;
    size_t max_piece;
    char tag[64];
    char range[80];
    char date[32];
};

/* A long body is sent in pieces of this size. */
static inline size_t site_piece_bytes(const ta_ctx *cx)
{
    return size_min(256 * KIB, ta_get_limits(cx)->max_message_bytes);
}

/* `info` describes a file on disk, and is NULL for an asset in memory. */
void tai_file_response_plan(struct file_response *response, const ta_http_request *request,
                            const asset *served, const struct file_info *info);

/* The size of the piece that this request is for. */
size_t tai_file_response_piece(const struct file_response *response,
                               const ta_http_request *request);

/* `version` must not be 0. It comes back as `more` in the request for the next piece. */
int tai_file_response_send(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                           const struct file_response *response, const void *piece,
                           uint64_t version);

/* With `is_whole`, the body is sent in one piece, however long it is. */
int tai_file_response_asset(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                            const asset *served, bool is_whole);
int tai_file_response_text(ta_ctx *cx, http_promise reply, uint16_t status, const char *type,
                           const char *text);
int tai_file_response_missing(ta_ctx *cx, http_promise reply);

/* Redirects to the same address with a trailing slash. */
int tai_file_response_folder(ta_ctx *cx, http_promise reply, const ta_http_request *request);

/* Finds the requested path. For a folder that is its index. Returns false if it has responded. */
bool tai_file_response_begin(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                             char path[PATH_BYTES]);

/* Whether a request for a missing file wants a page, and not an image or a script. */
bool tai_file_response_may_fall_back(const ta_http_request *request);

#endif
