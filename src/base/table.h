/*
 * The hash table: from an address to a number. All zeros is an empty one.
 *
 * Keys are addresses in this process, never a peer's choice, so the hash needs no secret.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/compiler.h"

struct table_entry {
    const void *key; /* NULL if free */
    size_t value;
};

struct table {
    struct table_entry *entries;
    size_t mask;
    size_t count;
};

/* The key's entry, or the free one where it belongs. The table must have entries. */
static inline struct table_entry *table_probe(const struct table *table, const void *key)
{
    size_t index = (size_t)(((uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15U) >> 32);
    for (;; index++) {
        struct table_entry *entry = &table->entries[index & table->mask];
        if (likely(entry->key == key) || !entry->key)
            return entry;
    }
}

static inline size_t *table_find(const struct table *table, const void *key)
{
    if (unlikely(!table->entries))
        return NULL;
    struct table_entry *entry = table_probe(table, key);
    return entry->key ? &entry->value : NULL;
}

/* Adds or replaces. False, with nothing changed, if memory runs out. */
bool tai_table_set(struct table *table, const void *key, size_t value);

/* Empties the table, and keeps its memory if that is little. */
void tai_table_clear(struct table *table);
void tai_table_free(struct table *table);

#endif
