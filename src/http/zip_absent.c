/*
 * zip.h in a build without zlib. A URL with compress=on is refused, so nothing is ever compressed.
 */
#include "http/zip.h"

#include <stdlib.h>

struct deflater *tai_deflater_open(void)
{
    return NULL;
}

struct inflater *tai_inflater_open(bool is_wrapped)
{
    (void)is_wrapped;
    return NULL;
}

void tai_deflater_close(struct deflater *deflater)
{
    (void)deflater;
}

void tai_inflater_close(struct inflater *inflater)
{
    (void)inflater;
}

size_t tai_deflate(struct deflater *deflater, struct span piece, uint8_t *out)
{
    (void)deflater, (void)piece, (void)out;
    abort();
}

int tai_inflate(struct inflater *inflater, struct span *in, uint8_t *out, size_t room, size_t *size)
{
    (void)inflater, (void)in, (void)out, (void)room, (void)size;
    abort();
}

size_t tai_gzip(struct gzip *gzip, struct deflater *deflater, struct span piece, bool is_last,
                uint8_t *out)
{
    (void)gzip, (void)deflater, (void)piece, (void)is_last, (void)out;
    abort();
}
