/*
 * Reads and writes sequences of values: from pieces given to ta_feed, and in files.
 *
 * - Memory use is proportional to the largest value.
 */
#include "codec/codec.h"
#include "codec/json/text.h"

#include <errno.h>
#include <inttypes.h>

static bool is_text(const ta_codec *codec)
{
    return codec->decoder.format == TA_JSON;
}

static const uint8_t *front(const struct feed_buffer *feed)
{
    return feed->bytes.bytes ? feed->bytes.bytes + feed->used : (const uint8_t *)"";
}

static size_t unused(const struct feed_buffer *feed)
{
    return feed->bytes.size - feed->used;
}

static void use(const ta_codec *codec, struct feed_buffer *feed, size_t size)
{
    if (is_text(codec))
        feed->position = tai_position_after(feed->position, front(feed), size);
    else
        feed->position.byte += size;
    feed->used += size;
    feed->msgpack = SCAN_START;
    feed->json = (struct json_scan){0};
}

static void skip_space(const ta_codec *codec, struct feed_buffer *feed)
{
    if (feed->skips_line) {
        const uint8_t *end = memchr(front(feed), '\n', unused(feed));
        feed->skips_line = !end;
        use(codec, feed, end ? (size_t)(end - front(feed)) + 1 : unused(feed));
    }
    while (tai_json_leading_space(front(feed), size_min(unused(feed), 3)) > 0) {
        bool is_mark = !json_is_space(*front(feed));
        use(codec, feed, is_mark ? 3 : 1);
        feed->position.column -= is_mark;
    }
    if (feed->counts_from_value)
        feed->position = (struct position){0};
}

/* The extent of the next value. If the value is incomplete, decoding reports why. */
struct extent {
    size_t size;
    size_t skipped; /* bytes to drop if it is malformed; 0 if there is no safe amount */
    bool skips_line;
};

/* These return TA_OK, or TA_LATER if they need more input. */

static int find_json(ta_codec *codec, struct feed_buffer *feed, struct extent *find)
{
    if (feed->json.size == 0) {
        skip_space(codec, feed);
        if (unused(feed) < 3 && memcmp(front(feed), "\xef\xbb", unused(feed)) == 0 && !feed->ended)
            return TA_LATER;
    }
    struct json_scan scan = feed->json;
    enum json_scanned scanned = tai_json_scan(&scan, front(feed), unused(feed));
    find->size = scan.size;
    if (scanned != JSON_UNFINISHED)
        find->skipped = tai_json_recover(front(feed), &scan, scanned, &find->skips_line);
    if (scanned != JSON_UNFINISHED || feed->ended || scan.size > codec->encoder.max_bytes)
        return TA_OK;
    feed->json = scan;
    return TA_LATER;
}

static int find_msgpack(ta_codec *codec, struct feed_buffer *feed, struct extent *find)
{
    size_t limit = size_min(codec->encoder.max_bytes, SIZE_MAX / 4);
    int status = tai_msgpack_scan(&feed->msgpack, front(feed), unused(feed), limit, &codec->error);
    find->size = status == TA_OK ? feed->msgpack.size : unused(feed);
    find->skipped = status == TA_OK ? find->size : 0;
    feed->is_lost = status == TA_ELIMIT;
    if (status == TA_ELIMIT)
        return tai_error_prefix(&codec->error, "at byte %" PRIu64, feed->position.byte);
    return status == TA_LATER && !feed->ended ? TA_LATER : TA_OK;
}

static int decode_next(ta_codec *codec, struct feed_buffer *feed, const ta_type *type, void *value)
{
    struct extent find = {0};
    int status =
        feed->is_lost ? TA_END : (is_text(codec) ? find_json : find_msgpack)(codec, feed, &find);
    if (status == TA_OK && find.size == 0)
        status = TA_END;
    if (status != TA_OK) {
        if (value)
            memset(value, 0, type->size);
        return status;
    }
    status =
        tai_codec_decode(codec, type, (ta_bytes){front(feed), find.size}, value, feed->position);
    if (status < 0 && status != TA_EFORMAT && feed->position.byte > 0)
        tai_error_prefix(&codec->error, "the value at %s %" PRIu64,
                         is_text(codec) ? "line" : "byte",
                         is_text(codec) ? feed->position.line + 1 : feed->position.byte);
    if (status == TA_ENOMEM)
        return status;
    feed->is_lost = status != TA_OK && find.skipped == 0;
    feed->skips_line = status == TA_EFORMAT && find.skips_line;
    use(codec, feed, status == TA_OK ? find.size : find.skipped);
    return status;
}

int ta_feed(ta_codec *codec, ta_bytes piece)
{
    struct feed_buffer *feed = &codec->feed;
    if (feed->ended && piece.size > 0)
        return tai_error_set(&codec->error, TA_EINVAL, "ta_feed was called after the input's end");
    feed->ended = piece.size == 0;
    if (feed->is_lost)
        return TA_OK;
    if (feed->used > 0 && feed->used >= unused(feed)) {
        memmove(feed->bytes.bytes, front(feed), unused(feed));
        feed->bytes.size -= feed->used;
        feed->used = 0;
    }
    return tai_buffer_append(&feed->bytes, piece.data, piece.size)
               ? TA_OK
               : tai_error_no_memory(&codec->error);
}

int ta_raw_decode_next(ta_codec *codec, const ta_type *type, void *value)
{
    return decode_next(codec, &codec->feed, type, value);
}

/* Files. These read only bytes that must be part of the value, or that can be put back. */

#define MAX_AT_ONCE (4 * KIB)

static size_t read_msgpack(const struct feed_buffer *feed, FILE *file, uint8_t *out)
{
    uint64_t min = feed->msgpack.size + feed->msgpack.wanted;
    return fread(out, 1, min > unused(feed) ? size_up_to(min - unused(feed), MAX_AT_ONCE) : 1,
                 file);
}

/* Reads up to the next byte at which the value could end, or prove malformed. */
static size_t read_json(const struct feed_buffer *feed, FILE *file, uint8_t *out)
{
    size_t max = feed->json.depth > 0 || feed->json.in_string ? MAX_AT_ONCE : 1;
    size_t size = 0;
    flockfile(file);
    for (int c; size < max && (c = getc_unlocked(file)) != EOF;) {
        out[size++] = (uint8_t)c;
        if (c == '\n' || (c | 0x20) == '{' || (c | 0x20) == '}' ||
            (c == '"' && feed->json.depth == 0))
            break;
    }
    funlockfile(file);
    return size;
}

int ta_raw_decode_file(ta_codec *codec, const ta_type *type, FILE *file, void *value)
{
    if (!file)
        return tai_error_set(&codec->error, TA_EINVAL, "ta_decode_file was given no file");
    struct feed_buffer feed = {.msgpack = SCAN_START, .counts_from_value = true};
    int status;
    while ((status = decode_next(codec, &feed, type, value)) == TA_LATER) {
        if (unused(&feed) == 0)
            feed.bytes.size = feed.used = 0;
        if (!tai_buffer_reserve(&feed.bytes, MAX_AT_ONCE)) {
            status = tai_error_no_memory(&codec->error);
            break;
        }
        size_t size = (is_text(codec) ? read_json : read_msgpack)(
            &feed, file, feed.bytes.bytes + feed.bytes.size);
        feed.bytes.size += size;
        feed.ended = size == 0;
        if (feed.ended && ferror(file)) {
            status = tai_error_set(&codec->error, TA_ESYSTEM, "cannot read: %s", strerror(errno));
            break;
        }
    }
    if (unused(&feed) == 1 && feed.used > 0)
        ungetc(*front(&feed), file);
    for (int c = 0; feed.skips_line && c != '\n' && c != EOF;)
        c = getc(file);
    tai_buffer_free(&feed.bytes);
    return status;
}

int ta_raw_encode_file(ta_codec *codec, const ta_type *type, const void *value, FILE *file)
{
    if (!file)
        return tai_error_set(&codec->error, TA_EINVAL, "ta_encode_file was given no file");
    ta_bytes encoded;
    int status = ta_raw_encode(codec, type, value, &encoded);
    if (status != TA_OK)
        return status;
    if (fwrite(encoded.data, 1, encoded.size, file) < encoded.size ||
        (is_text(codec) && fputc('\n', file) == EOF) || fflush(file) != 0)
        return tai_error_set(&codec->error, TA_ESYSTEM, "cannot write: %s", strerror(errno));
    return TA_OK;
}
