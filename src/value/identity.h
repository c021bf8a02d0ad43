/*
 * Identities: which parts of a graph have been met, in the order that they were.
 *
 * What has identity is a pointer's target, known by its address and its type, and a dynamic list or
 * dictionary, known by the address and count of its items.
 */
#ifndef VALUE_IDENTITY_H
#define VALUE_IDENTITY_H

#include "base/buffer.h"
#include "base/table.h"

#include <tellask/types.h>

struct identity {
    const void *address; /* NULL for something that has none */
    const ta_type *type; /* NULL for a dynamic container */
    uint32_t count;
    uint8_t kind;
    bool repeated; /* it was met more than once */
    bool named;    /* it was met through a variant or a ta_object */
    bool open;     /* the walk is inside it */
    size_t value;  /* zero at first, and the table's owner's to use */
    size_t older;  /* the one before with this address, counted from 1 */
};

/* What one takes in a table, with the room that the table keeps for growing. */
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

/* The first few need no memory of their own. */
struct identities {
    size_t count;
    struct table newest; /* of the rest, by address */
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
 * The index of the key's entry, which is added if there is none, and otherwise marked `repeated`.
 * SIZE_MAX if memory runs out.
 */
size_t tai_identities_meet(struct identities *identities, const struct identity *key);

/* The same, but it changes nothing, and gives SIZE_MAX if there is none. */
size_t tai_identities_find(struct identities *identities, const struct identity *key);

/* An entry with the key's address, but of a type that `clashes` with the key's; or NULL. */
const struct identity *tai_identities_rival(struct identities *identities,
                                            const struct identity *key,
                                            bool (*clashes)(const ta_type *, const ta_type *));

void tai_identities_free(struct identities *identities);

#endif
