/*
 * The tracker: how an encoder learns what is shared, at little cost where nothing is.
 *
 * It first only watches, with a bit for each address. When a bit comes up twice it interrupts, and
 * the value is written again after a census. With tracking off it takes a sample now and then, so
 * that a cycle or a bomb is noticed long before it has been written out.
 */
#ifndef CODEC_COMMON_TRACKER_H
#define CODEC_COMMON_TRACKER_H

#include "value/identity.h"

enum tracking { TRACK_WATCH, TRACK_SAMPLE, TRACK_GRAPH, TRACK_NOTHING };

/* A bit stands for 8 bytes, and a bitmap for a region of addresses. */
enum { REGION_SHIFT = 13, REGION_WORDS = (1 << REGION_SHIFT) / 8 / 64 };

/* All zeros is ready for tracker_begin. */
struct tracker {
    enum tracking tracking;
    uint32_t dice;
    size_t countdown;
    uintptr_t region; /* the latest, whose bitmap is `bits` */
    uint64_t *bits;
    struct table seen; /* each region's bitmap, or the samples */
    struct buffer bitmaps;
    struct identities identities; /* for TRACK_GRAPH, from the census */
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

/* Notes something that has identity. False if that needs tai_tracker_meet. */
static ALWAYS_INLINE bool tracker_pass(struct tracker *tracker, const void *address)
{
    if (likely((uintptr_t)address >> REGION_SHIFT == tracker->region))
        return tracker_set_bit(tracker->bits, (uintptr_t)address);
    return tracker->tracking != TRACK_WATCH && --tracker->countdown > 0;
}

enum meeting {
    MEETING_PLAIN,
    MEETING_SUSPECT, /* while watching or sampling: it may have been met before */
    MEETING_FIRST,   /* in a graph: it is shared, and `*entry` has the value 0 */
    MEETING_AGAIN,
    MEETING_NO_MEMORY,
};

enum meeting tai_tracker_meet(struct tracker *tracker, const struct identity *key,
                              struct identity **entry);

/* Forgets the value; and then all its memory too. */
void tai_tracker_end(struct tracker *tracker);
void tai_tracker_free(struct tracker *tracker);

#endif
