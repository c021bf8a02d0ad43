/*
 * Metadata, in the one form that it has in memory and in a native frame: each key and each value
 * is followed by a NUL. No key stands twice.
 */
#ifndef ACTOR_CORE_METADATA_H
#define ACTOR_CORE_METADATA_H

#include "base/buffer.h"
#include "base/host.h"

enum { MAX_METADATA_ENTRIES = 64, MAX_METADATA_KEY_BYTES = 64 };

struct metadata_entry {
    struct span key; /* a NUL follows each of these */
    struct span value;
};

/* Takes the first entry off metadata that has been checked. False if there is none. */
bool tai_metadata_next(struct span *rest, struct metadata_entry *entry);

/* NULL if the key is not there. Its case does not matter. */
const char *tai_metadata_find(struct span metadata, struct span key);

/* For any bytes: TA_ELIMIT if they are too many, and `malformed` if they break another rule. */
int tai_metadata_check(struct span metadata, size_t limit, int malformed, struct error *error);

/*
 * Adds an entry, or replaces the one of that key. It checks nothing, but neither part may hold a
 * NUL. False if memory runs out.
 */
bool tai_metadata_set(struct buffer *metadata, struct span key, struct span value);

static inline struct span metadata_in(const struct buffer *metadata)
{
    return (struct span){metadata->bytes, metadata->size};
}

#endif
