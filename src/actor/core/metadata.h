/*
 * Metadata has the same form in memory and in a native frame: each key and each value is followed
 * by a NUL. No key occurs twice.
 */
#ifndef ACTOR_CORE_METADATA_H
#define ACTOR_CORE_METADATA_H

#include "base/buffer.h"
#include "base/host.h"

enum { MAX_METADATA_ENTRIES = 64, MAX_METADATA_KEY_BYTES = 64 };

struct metadata_entry {
    struct span key; /* a NUL follows the key and the value */
    struct span value;
};

/* Removes the first entry from checked metadata. Returns false if there is none. */
bool tai_metadata_next(struct span *rest, struct metadata_entry *entry);

/* Returns the value, or NULL. The key's case does not matter. */
const char *tai_metadata_find(struct span metadata, struct span key);

/*
 * Checks untrusted bytes. Returns TA_ELIMIT if they are too large, and `malformed` for other
 * faults.
 */
int tai_metadata_check(struct span metadata, size_t limit, int malformed, struct error *error);

/*
 * Adds an entry, or replaces the one with that key. It checks nothing, but neither part may contain
 * a NUL. Returns false if memory runs out.
 */
bool tai_metadata_set(struct buffer *metadata, struct span key, struct span value);

static inline struct span metadata_in(const struct buffer *metadata)
{
    return (struct span){metadata->bytes, metadata->size};
}

#endif
