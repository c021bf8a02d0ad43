/*
 * Deflate compression, using zlib.
 *
 * - Each piece is compressed independently and ends on a byte boundary. So pieces can be
 *   concatenated, and one deflater serves all the connections of a loop.
 * - With TELLASK_ZLIB=OFF, zip_absent.c takes the place of zip.c.
 */
#ifndef HTTP_ZIP_H
#define HTTP_ZIP_H

#include "base/host.h"

/*
 * The most that deflate adds to a piece of 64 KiB, and the size of each piece's empty last block.
 */
enum { ZIP_GROWTH = 128, ZIP_TAIL = 4 };

struct deflater;
struct inflater;

/* These return NULL if memory runs out. `is_wrapped` selects the gzip and zlib formats. */
struct deflater *tai_deflater_open(void);
struct inflater *tai_inflater_open(bool is_wrapped);
void tai_deflater_close(struct deflater *deflater);
void tai_inflater_close(struct inflater *inflater);

/* Returns the size written. */
size_t tai_deflate(struct deflater *deflater, struct span piece, uint8_t *out);

/* Consumes `in`, and adds to `*size`. Returns TA_END at the stream's end, or TA_OK for more. */
int tai_inflate(struct inflater *inflater, struct span *in, uint8_t *out, size_t room,
                size_t *size);

/* The state for wrapping pieces as one gzip stream. A zeroed struct is the initial state. */
struct gzip {
    uint32_t checksum;
    uint32_t size;
    bool has_begun;
};

size_t tai_gzip(struct gzip *gzip, struct deflater *deflater, struct span piece, bool is_last,
                uint8_t *out);

/* Returns an inflater's memory use, including its window, or 0 for NULL. */
static inline size_t inflater_memory(const struct inflater *inflater)
{
    return inflater ? 40 * KIB : 0;
}

#endif
