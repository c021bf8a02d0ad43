/*
 * Late handles: the handle codec for a body that is decoded on the thread pool, which cannot use
 * the endpoint.
 *
 * - An *outer* handle lies in the top value itself. It gets a placeholder, and is created on the
 *   loop afterwards.
 * - An *inner* handle lies anywhere else, and cannot be found again. So a first pass only collects
 *   the numbers, the loop looks them up, and a second pass writes their handles.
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
    size_t max_inner;
    struct buffer outer;  /* of struct late_handle */
    struct buffer inner;  /* of struct late_handle; each type and number once */
    struct table indexes; /* into `inner` */
    bool are_looked_up;
    struct buffer made; /* the handles, listed as at the end of a copied value */
};

void tai_late_handles_init(struct late_handles *late, struct span top, uint64_t secret,
                           size_t max_inner);
void tai_late_handles_free(struct late_handles *late);

static inline bool late_handles_need_lookup(const struct late_handles *late)
{
    return late->inner.size > 0 && !late->are_looked_up;
}

/* These run on the loop, with the endpoint's handle codec. A failure sets `error`. */
bool tai_late_handles_look_up(struct late_handles *late, struct handle_codec *handle_codec,
                              struct error *error);
bool tai_late_handles_create(struct late_handles *late, struct handle_codec *handle_codec,
                             struct error *error);

#endif
