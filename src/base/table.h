/*
 * The hash table: from an address to a number. All zeros is an empty one.
 *
 * Keys are addresses and numbers of our own, so the hash needs no secret. A number that a peer has
 * chosen goes through table_secret_key.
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

static inline size_t table_home(const void *key)
{
    return (size_t)(((uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15U) >> 32);
}

/* The key's entry, or the free one where it belongs. The table must have entries. */
static inline struct table_entry *table_probe(const struct table *table, const void *key)
{
    for (size_t index = table_home(key);; index++) {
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

/* The number is not 0. */
static inline const void *table_key(uint64_t number)
{
    return load_pointer(&number);
}

static inline const void *table_secret_key(uint64_t number, uint64_t secret)
{
    number = (number ^ secret) * 0xbf58476d1ce4e5b9U;
    number = (number ^ number >> 29) * 0x94d049bb133111ebU;
    return table_key(number ^ number >> 32);
}

/* For a table whose values are pointers; NULL if the key is not there. */
static inline void *table_get(const struct table *table, const void *key)
{
    const size_t *value = table_find(table, key);
    return value ? load_pointer(value) : NULL;
}

/* The body must not add or remove. */
#define table_each(entry, table)                                            \
    for (struct table_entry *entry = (table)->entries;                      \
         (entry) && (entry) <= (table)->entries + (table)->mask; (entry)++) \
        if ((entry)->key)

/* A key that is not there is ignored. A large table that becomes empty frees its memory. */
SHARED void tai_table_remove(struct table *table, const void *key);

/* Adds or replaces. False, with nothing changed, if memory runs out. */
SHARED bool tai_table_set(struct table *table, const void *key, size_t value);

/* Empties the table, and keeps its memory if that is little. */
void tai_table_clear(struct table *table);
SHARED void tai_table_free(struct table *table);

#endif
