/*
 * Builds one asset: its text, its compressed forms and its ETag.
 */
#include "web/asset.h"

#include "web/css.h"
#include "web/esbuild.h"
#include "web/media.h"
#include "web/page.h"
#include "web/urls.h"

#include <brotli/encode.h>
#include <inttypes.h>
#include <openssl/sha.h>
#define ZLIB_CONST
#include <zlib.h>

/* Brotli's best quality takes about two seconds for this size. */
#define MAX_FOR_BEST (2 * MIB)

/* A compressed form that saves less than this is not worth its header. */
enum { MIN_SAVED = 32 };

static ta_bytes keep_if_smaller(struct build *build, struct buffer *form, ta_bytes plain)
{
    size_t size = form->size;
    if (size == 0 || size + MIN_SAVED > plain.size) {
        tai_buffer_free(form);
        return (ta_bytes){0};
    }
    const char *kept = tai_build_keep(build, form);
    return (ta_bytes){kept, build->has_failed ? 0 : size};
}

static ta_bytes with_brotli(struct build *build, ta_bytes plain)
{
    struct buffer form = {0};
    size_t size = plain.size;
    if (tai_buffer_reserve(&form, size + 1) &&
        BrotliEncoderCompress(plain.size <= MAX_FOR_BEST ? BROTLI_MAX_QUALITY : 9,
                              BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, plain.size, plain.data,
                              &size, form.bytes))
        form.size = size;
    return keep_if_smaller(build, &form, plain);
}

static ta_bytes with_gzip(struct build *build, ta_bytes plain)
{
    struct buffer form = {0};
    z_stream stream = {
        .next_in = plain.data, .avail_in = (uInt)plain.size, .avail_out = (uInt)plain.size};
    if (tai_buffer_reserve(&form, plain.size + 1) &&
        deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) == Z_OK) {
        stream.next_out = form.bytes;
        form.size = deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
        deflateEnd(&stream);
    }
    return keep_if_smaller(build, &form, plain);
}

/* Records what a style sheet links to, and the client that a worker loads, for packing. */
static void note_links(struct build *build, const char *path, const char *text, bool is_script)
{
    const char *address = tai_address_of_path(build, path);
    struct css_reader reader = {.at = text};
    for (struct css_link link; !is_script && tai_css_next(build, &reader, &link);)
        tai_url_rebase(build, link.url, address, address);
    for (const char *in = text; is_script && (in = strstr(in, "tellask.js")); in++) {
        const char *start = in;
        while (start > text && in - start < PATH_BYTES && !strchr("\"'`", start[-1]))
            start--;
        struct span url = {start, (size_t)(in - start) + strlen("tellask.js")};
        tai_url_rebase(build, tai_build_copy(build, url), address, address);
    }
}

static const char *minified(struct build *build, const char *path, bool is_script)
{
    const char *text = tai_build_read_text(build, path, (struct source_location){0});
    tai_esbuild_minify(build, &(struct minify_item){&text, {path, 1}, is_script}, 1);
    note_links(build, path, text, is_script);
    return text;
}

asset tai_asset_build(struct build *build, const char *path, struct buffer *imports)
{
    const struct media *media = tai_media_of(path);
    struct resource found;
    tai_resource_find(&found, build->config->folders, path);
    bool is_refined = build->config->is_production &&
                      (found.info.size <= MAX_MADE_BYTES || media->kind == MEDIA_PAGE);
    asset made = {.path = path, .type = media->type, .policy = ""};
    struct span bytes;
    if (media->kind == MEDIA_PAGE) {
        struct finished_page page = tai_page_make(build, path, imports);
        bytes = span_of(page.text);
        made.policy = page.policy;
    } else if (is_refined && media->kind >= MEDIA_SCRIPT) {
        bytes = span_of(minified(build, path, media->kind == MEDIA_SCRIPT));
    } else {
        bytes = tai_build_read(build, path, (struct source_location){0});
    }
    made.plain = (ta_bytes){bytes.bytes, bytes.size};
    if (is_refined && media->kind != MEDIA_DENSE && !build->has_failed) {
        made.brotli = with_brotli(build, made.plain);
        made.gzip = with_gzip(build, made.plain);
    }
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    if (!SHA256(bytes.bytes, bytes.size, digest))
        tai_build_fail(build, (struct source_location){0}, "OpenSSL has no SHA-256");
    made.tag = tai_build_format(build, "%016" PRIx64, load_be64(digest));
    return made;
}
