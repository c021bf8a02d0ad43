/*
 * Answering a request for a file as HTTP has it: validators, encodings and ranges.
 */
#ifndef WEB_ANSWER_H
#define WEB_ANSWER_H

#include "io/files.h"

#include <tellask/http.h>
#include <tellask/runtime.h>

#define INDEX_NAME "index.html"
#define PLAIN_TEXT "text/plain; charset=utf-8"

/* What is served at a path. `tag` is its ETag without quotes; what it lacks is empty. */
TA_STRUCT(asset, (ta_str, path), (ta_str, type), (ta_str, tag), (ta_str, policy), (ta_bytes, plain),
          (ta_bytes, brotli), (ta_bytes, gzip));

typedef ta_promise(ta_http_response) http_promise;

/* A response but for its body, which is `size` bytes from `start` of the file or of `form`. */
struct answer {
    uint16_t status;
    ta_http_header headers[8];
    size_t header_count;
    ta_bytes form;
    uint64_t start;
    uint64_t size;
    size_t most_piece;
    char tag[64];
    char range[80];
    char date[32];
};

/* A long body leaves in pieces of this size. */
static inline size_t site_piece_bytes(const ta_ctx *cx)
{
    return size_min(256 * KIB, ta_get_limits(cx)->max_message_bytes);
}

/* `facts` is for a file on disk, and otherwise NULL. */
void tai_answer_plan(struct answer *answer, const ta_http_request *request, const asset *served,
                     const struct file_facts *facts);

/* The size of the piece that this request is for. */
size_t tai_answer_piece(const struct answer *answer, const ta_http_request *request);

/* `version` is not 0, and comes back as the `more` of the next request. */
int tai_answer_send(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                    const struct answer *answer, const void *piece, uint64_t version);

/* With `is_whole` it goes in one piece, however long. */
int tai_answer_asset(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                     const asset *served, bool is_whole);
int tai_answer_text(ta_ctx *cx, http_promise reply, uint16_t status, const char *type,
                    const char *text);
int tai_answer_missing(ta_ctx *cx, http_promise reply);

/* Sends the caller to the same address with a slash after it. */
int tai_answer_folder(ta_ctx *cx, http_promise reply, const ta_http_request *request);

/* Gives the path that is asked for, which for a folder is its index. False if it has answered. */
bool tai_answer_begin(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                      char path[PATH_BYTES]);

/* Whether a request that names no file is for a page, and not for an image or a script. */
bool tai_answer_may_fall_back(const ta_http_request *request);

#endif
