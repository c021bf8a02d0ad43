/*
 * The identity table lists the objects of a graph, in the order of their first visit.
 *
 * Two kinds of object have identity. A pointer's target is identified by its address and type. A
 * dynamic list or dictionary is identified by the address and count of its items.
 */
#ifndef VALUE_IDENTITY_H
#define VALUE_IDENTITY_H

#include "base/buffer.h"
#include "base/table.h"

#include <tellask/types.h>

struct identity {
    const void *address; /* NULL for a value without identity */
    const ta_type *type; /* NULL for a dynamic container */
    uint32_t count;
    uint8_t kind;
    bool repeated; /* it was visited more than once */
    bool named;    /* it was reached through a variant or a ta_object */
    bool open;     /* the walk is inside it */
    size_t value;  /* initially 0; for the table's owner to use */
    size_t older;  /* the previous entry with this address, counted from 1 */
};

/* The memory to charge for one entry, including the table's spare capacity. */
enum { IDENTITY_BYTES = 128 };

static inline struct identity identity_of_target(const void *address, const ta_type *type)
{
    return (struct identity){.address = address, .type = type};
}

static inline struct identity identity_of_container(const ta_value *value)
{
    return (struct identity){
        .address = value->count > 0 || value->is_shared ? value->as.items : NULL,
        .count = value->count,
        .kind = value->kind,
    };
}

/* The first few entries are stored inline. */
struct identities {
    size_t count;
    struct table newest; /* indexes the other entries by address */
    struct buffer rest;
    struct identity first[4];
};

static inline void identities_init(struct identities *identities)
{
    memset(identities, 0, offsetof(struct identities, first));
}

static inline struct identity *identities_at(struct identities *identities, size_t index)
{
    size_t first = count_of(identities->first);
    return index < first ? &identities->first[index]
                         : &buffer_items(&identities->rest, struct identity)[index - first];
}

/*
 * Adds the key, or marks its existing entry `repeated`. Returns the entry's index, or SIZE_MAX if
 * memory runs out.
 */
size_t tai_identities_add(struct identities *identities, const struct identity *key);

/* Returns the index of the key's entry, or SIZE_MAX if there is none. */
size_t tai_identities_find(struct identities *identities, const struct identity *key);

/* Returns an entry with the key's address and a type that `clashes` with the key's, or NULL. */
const struct identity *
tai_identities_find_conflict(struct identities *identities, const struct identity *key,
                             bool (*clashes)(const ta_type *, const ta_type *));

void tai_identities_free(struct identities *identities);

#endif
