/*
 * The tracker's slow path: region bitmaps, sampling, and lookups in a graph.
 */
#include "codec/common/tracker.h"

#define BITMAP_BYTES (REGION_WORDS * sizeof(uint64_t))

static enum visit_result watch(struct tracker *tracker, const char *address)
{
    /* The region's last byte, which is never NULL, is its key. */
    uintptr_t key = (uintptr_t)address | ((1U << REGION_SHIFT) - 1);
    const size_t *known = table_find(&tracker->seen, key);
    size_t at = known ? *known : tracker->bitmaps.size;
    if (!known) {
        void *bits = buffer_extend(&tracker->bitmaps, BITMAP_BYTES);
        if (!bits || !tai_table_set(&tracker->seen, key, at))
            return VISIT_NO_MEMORY;
        memset(bits, 0, BITMAP_BYTES);
    }
    tracker->region = (uintptr_t)address >> REGION_SHIFT;
    tracker->bits = (uint64_t *)(void *)(tracker->bitmaps.bytes + at);
    return tracker_set_bit(tracker->bits, (uintptr_t)address) ? VISIT_PLAIN : VISIT_SUSPECT;
}

/* The sampling interval varies, so that it cannot stay out of step with a cycle. */
static enum visit_result sample(struct tracker *tracker, const void *address)
{
    tracker->rng = tracker->rng * 1664525 + 1013904223;
    tracker->countdown = 1 + (tracker->rng >> 21);
    if (table_find(&tracker->seen, (uintptr_t)address))
        return VISIT_SUSPECT;
    return tai_table_set(&tracker->seen, (uintptr_t)address, 0) ? VISIT_PLAIN : VISIT_NO_MEMORY;
}

enum visit_result tai_tracker_visit(struct tracker *tracker, const struct identity *key,
                                    struct identity **entry)
{
    if (tracker->tracking == TRACK_WATCH)
        return watch(tracker, key->address);
    if (tracker->tracking == TRACK_SAMPLE)
        return sample(tracker, key->address);

    tracker->countdown = 1;
    size_t count = tracker->identities.count;
    size_t index = tai_identities_find(&tracker->identities, key);
    if (index == SIZE_MAX)
        index = tai_identities_add(&tracker->identities, key);
    if (index == SIZE_MAX)
        return VISIT_NO_MEMORY;
    *entry = identities_at(&tracker->identities, index);

    /* The analysis did not see what a custom type has just packed, so that may be shared. */
    (*entry)->repeated |= index == count;
    if (!(*entry)->repeated)
        return VISIT_PLAIN;
    return (*entry)->value == 0 ? VISIT_FIRST : VISIT_AGAIN;
}

void tai_tracker_end(struct tracker *tracker)
{
    tai_table_clear(&tracker->seen);
    tracker->bitmaps.size = 0;
    if (tracker->bitmaps.capacity > 64 * KIB)
        tai_buffer_free(&tracker->bitmaps);
    tai_identities_free(&tracker->identities);
}

void tai_tracker_free(struct tracker *tracker)
{
    tai_table_free(&tracker->seen);
    tai_buffer_free(&tracker->bitmaps);
}
