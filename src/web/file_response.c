/*
 * Builds the responses of a site: content negotiation, conditional requests and ranges.
 */
#include "web/file_response.h"

#include "base/error.h"
#include "http/fields.h"
#include "web/resources.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/tellask.h>

static struct span header_of(const ta_http_request *request, const char *name)
{
    return span_of(ta_http_find(request, name));
}

static void add(struct file_response *response, const char *name, const char *value)
{
    response->headers[response->header_count++] = (ta_http_header){name, value};
}

/* A range request gets the uncompressed form, so that a media player can seek. */
static const char *choose_form(struct file_response *response, const ta_http_request *request,
                               const asset *served)
{
    struct span accepted = header_of(request, "accept-encoding");
    bool is_whole = !ta_http_find(request, "range");
    if (is_whole && served->brotli.size > 0 && tai_http_lists(accepted, "br")) {
        response->form = served->brotli;
        return "br";
    }
    bool is_zipped = is_whole && served->gzip.size > 0 && tai_http_lists(accepted, "gzip");
    response->form = is_zipped ? served->gzip : served->plain;
    return is_zipped ? "gzip" : NULL;
}

static bool is_unchanged(const struct file_response *response, const ta_http_request *request)
{
    const char *tags = ta_http_find(request, "if-none-match");
    const char *since = ta_http_find(request, "if-modified-since");
    if (tags)
        return strcmp(tags, "*") == 0 || strstr(tags, response->tag);
    return since && *response->date && strcmp(since, response->date) == 0;
}

/* A malformed range, or a request for several ranges, is ignored. */
static void take_range(struct file_response *response, struct span range)
{
    uint64_t whole = response->size;
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    if (!tai_span_begins(range, "bytes=") || !memchr(range.bytes, '-', range.size))
        return;
    range = span_from(range, strlen("bytes="));
    struct span from = tai_span_cut(&range, '-');
    if ((from.size > 0 && !tai_span_number(from, &first)) ||
        ((range.size > 0 || from.size == 0) && !tai_span_number(range, &last)) || last < first)
        return;
    if (from.size == 0) {
        first = last < whole ? whole - last : 0;
        last = UINT64_MAX;
    }
    response->status = first < whole ? 206 : 416;
    response->start = first < whole ? first : 0;
    response->size = first < whole ? (last < whole ? last + 1 : whole) - first : 0;
    if (response->status == 416)
        snprintf(response->range, sizeof response->range, "bytes */%" PRIu64, whole);
    else
        snprintf(response->range, sizeof response->range, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                 first, first + response->size - 1, whole);
    add(response, "Content-Range", response->range);
}

void tai_file_response_plan(struct file_response *response, const ta_http_request *request,
                            const asset *served, const struct file_info *info)
{
    *response = (struct file_response){.status = 200, .max_piece = SIZE_MAX};
    const char *encoding = choose_form(response, request, served);
    struct text tag = {response->tag, 0, sizeof response->tag - 1};
    const char *const parts[] = {"\"", served->tag, encoding ? "-" : "", encoding, "\""};
    for (size_t i = 0; i < count_of(parts); i++)
        text_add(&tag, parts[i]);
    add(response, "ETag", response->tag);
    add(response, "Cache-Control", "no-cache");
    if (served->brotli.size > 0 || served->gzip.size > 0)
        add(response, "Vary", "Accept-Encoding");
    if (info) {
        snprintf(response->date, sizeof response->date, "%.31s",
                 tai_http_date(info->modified).text);
        add(response, "Last-Modified", response->date);
    }
    if (*served->policy)
        add(response, "Content-Security-Policy", served->policy);
    if (is_unchanged(response, request)) {
        response->status = 304;
        return;
    }
    response->size = info ? info->size : response->form.size;
    add(response, "Content-Type", served->type);
    add(response, encoding ? "Content-Encoding" : "Accept-Ranges", encoding ? encoding : "bytes");
    const char *condition = ta_http_find(request, "if-range");
    if (!condition || strcmp(condition, response->tag) == 0 ||
        (info && strcmp(condition, response->date) == 0))
        take_range(response, header_of(request, "range"));
}

size_t tai_file_response_piece(const struct file_response *response, const ta_http_request *request)
{
    bool has_none = strcmp(request->method, "HEAD") == 0 || request->offset >= response->size;
    return has_none ? 0 : size_up_to(response->size - request->offset, response->max_piece);
}

int tai_file_response_send(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                           const struct file_response *response, const void *piece,
                           uint64_t version)
{
    size_t size = tai_file_response_piece(response, request);
    if (request->more && request->more != version)
        return ta_fail(cx, reply, "web.changed", "the file has changed while it was being sent");
    return ta_reply(
        cx, ta_http_response, reply,
        (ta_http_response){.status = response->status,
                           .headers = {response->headers, response->header_count},
                           .body = {piece, size},
                           .length = response->size,
                           .more = request->offset + size < response->size ? version : 0});
}

int tai_file_response_asset(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                            const asset *served, bool is_whole)
{
    struct file_response response;
    tai_file_response_plan(&response, request, served, NULL);
    response.max_piece = is_whole ? SIZE_MAX : site_piece_bytes(cx);
    const char *piece = tai_file_response_piece(&response, request) > 0
                            ? (const char *)response.form.data + response.start + request->offset
                            : "";
    return tai_file_response_send(cx, reply, request, &response, piece,
                                  load_le64(response.tag) | 1);
}

int tai_file_response_text(ta_ctx *cx, http_promise reply, uint16_t status, const char *type,
                           const char *text)
{
    const ta_http_header headers[] = {
        {"Content-Type", type}, {"Cache-Control", "no-store"}, {"Allow", "GET, HEAD"}};
    return ta_reply(cx, ta_http_response, reply,
                    (ta_http_response){.status = status,
                                       .headers = {headers, status == 405 ? 3 : 2},
                                       .body = {text, strlen(text)}});
}

int tai_file_response_missing(ta_ctx *cx, http_promise reply)
{
    return tai_file_response_text(cx, reply, 404, PLAIN_TEXT, "there is no such file\n");
}

/* The redirect is relative, so it cannot name another host, and it works behind a proxy. */
int tai_file_response_folder(ta_ctx *cx, http_promise reply, const ta_http_request *request)
{
    const char *name = strrchr(request->path, '/');
    const ta_http_header headers[] = {
        {"Location",
         ta_fmt(cx, ".%s/%s%s", name ? name : "", *request->query ? "?" : "", request->query)},
        {"Cache-Control", "no-cache"}};
    return ta_reply(cx, ta_http_response, reply,
                    (ta_http_response){.status = 301, .headers = {headers, count_of(headers)}});
}

bool tai_file_response_begin(ta_ctx *cx, http_promise reply, const ta_http_request *request,
                             char path[PATH_BYTES])
{
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0) {
        tai_file_response_text(cx, reply, 405, PLAIN_TEXT,
                               "a file is asked for with GET or HEAD\n");
    } else if (!*request->rest) {
        tai_file_response_folder(cx, reply, request);
    } else if (!tai_path_of_url(path, span_of(request->rest + 1))) {
        tai_file_response_missing(cx, reply);
    } else {
        size_t size = strlen(path);
        if (size == 0 || path[size - 1] == '/')
            memcpy(path + size, INDEX_NAME, sizeof INDEX_NAME);
        return true;
    }
    return false;
}

bool tai_file_response_may_fall_back(const ta_http_request *request)
{
    const char *name = strrchr(request->rest, '/');
    return !strchr(name ? name : "", '.') ||
           tai_http_lists(header_of(request, "accept"), "text/html");
}
