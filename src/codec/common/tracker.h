/*
 * The tracker detects shared objects during encoding, and costs little if there are none.
 *
 * - The first pass sets a bit for each address. If a bit is already set, the pass is interrupted,
 *   and the value is written again after a sharing analysis.
 * - With reference tracking off, it only samples addresses. That detects a cycle or an exponential
 *   expansion long before the output is complete.
 */
#ifndef CODEC_COMMON_TRACKER_H
#define CODEC_COMMON_TRACKER_H

#include "value/identity.h"

enum tracking { TRACK_WATCH, TRACK_SAMPLE, TRACK_GRAPH, TRACK_NOTHING };

/* One bit covers 8 bytes, and one bitmap covers a region of addresses. */
enum { REGION_SHIFT = 13, REGION_WORDS = (1 << REGION_SHIFT) / 8 / 64 };

/* A zeroed struct is ready for tracker_begin. */
struct tracker {
    enum tracking tracking;
    uint32_t rng;
    size_t countdown;
    uintptr_t region; /* the latest, whose bitmap is `bits` */
    uint64_t *bits;
    struct table seen; /* each region's bitmap, or the samples */
    struct buffer bitmaps;
    struct identities identities; /* for TRACK_GRAPH, from the sharing analysis */
};

static inline void tracker_begin(struct tracker *tracker, enum tracking tracking)
{
    tracker->tracking = tracking;
    tracker->countdown = tracking == TRACK_GRAPH ? 1 : tracking == TRACK_SAMPLE ? 1024 : SIZE_MAX;
    tracker->region = UINTPTR_MAX;
}

static ALWAYS_INLINE bool tracker_set_bit(uint64_t *bits, uintptr_t address)
{
    uint64_t *word = &bits[address / 8 / 64 % REGION_WORDS];
    uint64_t bit = (uint64_t)1 << (address / 8 % 64);
    if (unlikely(*word & bit))
        return false;
    *word |= bit;
    return true;
}

/* The fast path for an object with identity. If it returns false, call tai_tracker_visit. */
static ALWAYS_INLINE bool tracker_note(struct tracker *tracker, const void *address)
{
    if (likely((uintptr_t)address >> REGION_SHIFT == tracker->region))
        return tracker_set_bit(tracker->bits, (uintptr_t)address);
    return tracker->tracking != TRACK_WATCH && --tracker->countdown > 0;
}

enum visit_result {
    VISIT_PLAIN,
    VISIT_SUSPECT, /* watching or sampling: it may have been visited before */
    VISIT_FIRST,   /* in a graph: it is shared, and `*entry` has the value 0 */
    VISIT_AGAIN,
    VISIT_NO_MEMORY,
};

enum visit_result tai_tracker_visit(struct tracker *tracker, const struct identity *key,
                                    struct identity **entry);

/* The first resets the tracker for the next value. The second also frees its memory. */
void tai_tracker_end(struct tracker *tracker);
void tai_tracker_free(struct tracker *tracker);

#endif
