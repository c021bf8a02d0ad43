/*
 * Wrappers for zlib's streams.
 *
 * - zlib allocates through ta_alloc.
 */
#include "http/zip.h"

#include "base/buffer.h"

#include <tellask/heap.h>
#define ZLIB_CONST
#include <zlib.h>

struct deflater {
    z_stream stream;
};

struct inflater {
    z_stream stream;
};

static void *allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return ta_alloc(size_multiply(count, size));
}

static void release(void *unused, void *block)
{
    (void)unused;
    ta_free(block);
}

struct deflater *tai_deflater_open(void)
{
    struct deflater *self = ta_alloc(sizeof *self);
    if (!self)
        return NULL;
    self->stream = (z_stream){.zalloc = allocate, .zfree = release};
    if (deflateInit2(&self->stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) ==
        Z_OK)
        return self;
    ta_free(self);
    return NULL;
}

struct inflater *tai_inflater_open(bool is_wrapped)
{
    struct inflater *self = ta_alloc(sizeof *self);
    if (!self)
        return NULL;
    self->stream = (z_stream){.zalloc = allocate, .zfree = release};
    if (inflateInit2(&self->stream, is_wrapped ? MAX_WBITS + 32 : -MAX_WBITS) == Z_OK)
        return self;
    ta_free(self);
    return NULL;
}

void tai_deflater_close(struct deflater *deflater)
{
    if (deflater)
        deflateEnd(&deflater->stream);
    ta_free(deflater);
}

void tai_inflater_close(struct inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->stream);
    ta_free(inflater);
}

size_t tai_deflate(struct deflater *deflater, struct span piece, uint8_t *out)
{
    z_stream *stream = &deflater->stream;
    deflateReset(stream);
    stream->next_in = piece.bytes;
    stream->avail_in = (unsigned)piece.size;
    stream->next_out = out;
    stream->avail_out = (unsigned)piece.size + ZIP_GROWTH / 2;
    deflate(stream, Z_SYNC_FLUSH);
    return (size_t)(stream->next_out - out);
}

int tai_inflate(struct inflater *inflater, struct span *in, uint8_t *out, size_t room, size_t *size)
{
    z_stream *stream = &inflater->stream;
    unsigned offered = (unsigned)size_min(in->size, GIB);
    stream->next_in = in->bytes;
    stream->avail_in = offered;
    stream->next_out = out;
    stream->avail_out = (unsigned)size_min(room, GIB);
    int status = inflate(stream, Z_SYNC_FLUSH);
    *in = (struct span){stream->next_in, in->size - (offered - stream->avail_in)};
    *size += (size_t)(stream->next_out - out);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return TA_OK;
    return status == Z_STREAM_END ? TA_END : status == Z_MEM_ERROR ? TA_ENOMEM : TA_EFORMAT;
}

size_t tai_gzip(struct gzip *gzip, struct deflater *deflater, struct span piece, bool is_last,
                uint8_t *out)
{
    static const uint8_t head[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 0xff};
    static const uint8_t last_block[] = {3, 0};
    size_t size = gzip->has_begun ? 0 : sizeof head;
    memcpy(out, head, size);
    gzip->has_begun = true;
    if (piece.size > 0) {
        size += tai_deflate(deflater, piece, out + size);
        gzip->checksum = (uint32_t)crc32_z(gzip->checksum, piece.bytes, piece.size);
        gzip->size += (uint32_t)piece.size;
    }
    if (!is_last)
        return size;
    memcpy(out + size, last_block, sizeof last_block);
    store_le32(out + size + 2, gzip->checksum);
    store_le32(out + size + 6, gzip->size);
    return size + 10;
}
