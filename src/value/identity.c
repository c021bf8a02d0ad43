/*
 * The identity table. Entries with the same address form a chain, newest first.
 */
#include "value/identity.h"

#include "value/type.h"

/* Entries are numbered from 1 here, and 0 is none. */

static size_t newest(const struct identities *identities, const void *address)
{
    const size_t *later = table_find(&identities->newest, (uintptr_t)address);
    if (later)
        return *later;
    size_t number = size_min(identities->count, count_of(identities->first));
    while (number > 0 && identities->first[number - 1].address != address)
        number--;
    return number;
}

static bool is_same(const struct identity *a, const struct identity *b)
{
    if (a->type && b->type)
        return tai_type_same(a->type, b->type);
    return a->type == b->type && a->count == b->count && a->kind == b->kind;
}

static size_t search(struct identities *identities, size_t number, const struct identity *key)
{
    while (number > 0 && !is_same(identities_at(identities, number - 1), key))
        number = identities_at(identities, number - 1)->older;
    return number;
}

size_t tai_identities_find(struct identities *identities, const struct identity *key)
{
    return search(identities, newest(identities, key->address), key) - 1;
}

size_t tai_identities_add(struct identities *identities, const struct identity *key)
{
    size_t latest = newest(identities, key->address);
    size_t number = search(identities, latest, key);
    if (number > 0) {
        struct identity *known = identities_at(identities, number - 1);
        known->repeated = true;
        known->named |= key->named;
        return number - 1;
    }
    size_t index = identities->count;
    if (index >= count_of(identities->first)) {
        if (!tai_buffer_reserve(&identities->rest, sizeof *key) ||
            !tai_table_set(&identities->newest, (uintptr_t)key->address, index + 1))
            return SIZE_MAX;
        identities->rest.size += sizeof *key;
    }
    identities->count++;
    *identities_at(identities, index) = *key;
    identities_at(identities, index)->older = latest;
    return index;
}

const struct identity *
tai_identities_find_conflict(struct identities *identities, const struct identity *key,
                             bool (*clashes)(const ta_type *, const ta_type *))
{
    for (size_t number = newest(identities, key->address); number > 0;) {
        const struct identity *known = identities_at(identities, number - 1);
        if (known->type && clashes(known->type, key->type))
            return known;
        number = known->older;
    }
    return NULL;
}

void tai_identities_free(struct identities *identities)
{
    if (identities->rest.bytes) {
        tai_table_free(&identities->newest);
        tai_buffer_free(&identities->rest);
    }
    identities->count = 0;
}
