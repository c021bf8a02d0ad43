/*
 * Scratch memory: the buffers that all the layers of a loop share, so that an idle one needs none.
 *
 * - No data may be left in them while a turn runs.
 */
#ifndef TRANSPORT_SCRATCH_H
#define TRANSPORT_SCRATCH_H

#include "base/text.h"
#include "loop/loop.h"

/* The most that is read or framed at once. */
#define PIECE_BYTES (60 * KIB)

struct scratch {
    uint8_t in[PIECE_BYTES];
    uint8_t out[3 * PIECE_BYTES];
    uint8_t packed[PIECE_BYTES + KIB]; /* compressed output */
    struct deflater *deflater;

    /* The last value of the HTTP header Date, and the second that it was formatted for. */
    struct phrase date;
    int64_t date_second;
};

/* Allocates the loop's scratch memory, unless it exists. Returns false if memory runs out. */
bool tai_scratch_open(ta_ctx *cx);
void tai_scratch_close(ta_ctx *cx);

/* Opens the deflater when it is first needed. Returns NULL if memory runs out. */
struct deflater *tai_scratch_deflater(struct scratch *scratch);

#endif
