/*
 * Late handles: the handle codec for a body that is decoded on the pool, where the endpoint is out
 * of reach.
 *
 * - A handle in the top value itself gets a placeholder, and is made on the loop afterwards.
 * - A reference anywhere else cannot be found again. So a first decoding only learns the numbers,
 *   the loop looks them up, and a second decoding writes their handles.
 */
#ifndef RPC_LATE_HANDLES_H
#define RPC_LATE_HANDLES_H

#include "base/buffer.h"
#include "base/host.h"
#include "base/table.h"
#include "codec/common/handle_codec.h"

struct late_handles {
    struct handle_codec handle_codec;
    struct span top;
    uint64_t secret;
    size_t most_inner;
    struct buffer outer;  /* of struct late_handle, as is the next */
    struct buffer inner;  /* each type and number once */
    struct table indexes; /* into that */
    bool are_looked_up;
    struct buffer made; /* listed as at the end of a copy */
};

void tai_late_handles_init(struct late_handles *late, struct span top, uint64_t secret,
                           size_t most_inner);
void tai_late_handles_free(struct late_handles *late);

static inline bool late_handles_need_lookup(const struct late_handles *late)
{
    return late->inner.size > 0 && !late->are_looked_up;
}

/* These two are for the loop, with the endpoint's handle codec. They give false, with the error
 * set.
 */
bool tai_late_handles_look_up(struct late_handles *late, struct handle_codec *handle_codec,
                              struct error *error);
bool tai_late_handles_make(struct late_handles *late, struct handle_codec *handle_codec,
                           struct error *error);

#endif
