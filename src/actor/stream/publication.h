/*
 * A publication: the one copy of a published value, with its encodings. Backlogs, streams and
 * messages between loops refer to the publication. Output queues refer only to an encoding.
 *
 * The first loop that needs an encoding makes it. Two loops that race may each add one.
 */
#ifndef ACTOR_STREAM_PUBLICATION_H
#define ACTOR_STREAM_PUBLICATION_H

#include "loop/shared.h"

struct encoding {
    struct shared shared;
    struct encoding *next;
};

struct publication {
    struct shared shared; /* its bytes are the value */
    const ta_type *type;
    bool holds_references;
    _Atomic(struct encoding *) encodings; /* the publication retains each of them */
};

/* Copies the value. Returns NULL, with ta_last_error set, on failure. */
struct publication *tai_publication_new(ta_ctx *cx, const ta_type *type, const void *value);

/* Takes over the caller's reference to the encoding. */
void tai_publication_add(struct publication *publication, struct encoding *encoding);

void tai_publication_free(ta_ctx *cx, struct publication *publication);

static inline const void *publication_value(const struct publication *publication)
{
    return publication->shared.bytes;
}

/* The credit that the publication costs in a stream within the runtime. */
static inline size_t publication_cost(const struct publication *publication)
{
    enum { RECORD_BYTES = 32 };
    return RECORD_BYTES + publication->shared.size;
}

static inline void publication_release(ta_ctx *cx, struct publication *publication)
{
    if (shared_release(&publication->shared))
        tai_publication_free(cx, publication);
}

#endif
