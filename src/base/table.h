/*
 * A hash table from a nonzero number to a number. Either may be an address. A zeroed struct is an
 * empty table.
 *
 * - The hash is not keyed, so keys must be addresses or numbers that we chose. Pass a number that a
 *   peer chose through table_secret_key.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/compiler.h"

struct table_entry {
    uint64_t key; /* 0 if free */
    size_t value;
};

struct table {
    struct table_entry *entries;
    size_t mask;
    size_t count;
};

static inline size_t table_home(uint64_t key)
{
    return (size_t)((key * 0x9e3779b97f4a7c15U) >> 32);
}

/* Returns the key's entry, or the free entry where it belongs. The table must be allocated. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t key)
{
    for (size_t index = table_home(key);; index++) {
        struct table_entry *entry = &table->entries[index & table->mask];
        if (likely(entry->key == key) || !entry->key)
            return entry;
    }
}

static inline size_t *table_find(const struct table *table, uint64_t key)
{
    if (unlikely(!table->entries))
        return NULL;
    struct table_entry *entry = table_probe(table, key);
    return entry->key ? &entry->value : NULL;
}

static inline uint64_t table_secret_key(uint64_t number, uint64_t secret)
{
    number = (number ^ secret) * 0xbf58476d1ce4e5b9U;
    number = (number ^ number >> 29) * 0x94d049bb133111ebU;
    return number ^ number >> 32;
}

/* For a table whose values are pointers. Returns NULL if the key is absent. */
static inline void *table_get(const struct table *table, uint64_t key)
{
    const size_t *value = table_find(table, key);
    return value ? load_pointer(value) : NULL;
}

/* The body must not add or remove entries. */
#define table_each(entry, table)                                            \
    for (struct table_entry *entry = (table)->entries;                      \
         (entry) && (entry) <= (table)->entries + (table)->mask; (entry)++) \
        if ((entry)->key)

/* An absent key is ignored. A large table frees its memory when it becomes empty. */
SHARED void tai_table_remove(struct table *table, uint64_t key);

/* Adds or replaces an entry. If memory runs out, it changes nothing and returns false. */
SHARED bool tai_table_set(struct table *table, uint64_t key, size_t value);

/* Empties the table. A small table keeps its memory. */
void tai_table_clear(struct table *table);
SHARED void tai_table_free(struct table *table);

#endif
