/*
 * The hash table uses open addressing with linear probing, and has no tombstones.
 */
#include "base/table.h"

#include "base/buffer.h"

#include <tellask/heap.h>

static bool grow(struct table *table)
{
    size_t capacity = table->entries ? size_multiply(table->mask + 1, 2) : 4;
    struct table grown = {
        .entries = tai_alloc_zeroed(size_multiply(capacity, sizeof(struct table_entry))),
        .mask = capacity - 1,
        .count = table->count,
    };
    if (!grown.entries)
        return false;

    for (size_t i = 0; table->entries && i <= table->mask; i++)
        if (table->entries[i].key)
            *table_probe(&grown, table->entries[i].key) = table->entries[i];
    ta_free(table->entries);
    *table = grown;
    return true;
}

bool tai_table_set(struct table *table, uint64_t key, size_t value)
{
    if ((!table->entries || table->count * 2 > table->mask) && !grow(table))
        return false;

    struct table_entry *entry = table_probe(table, key);
    table->count += entry->key == 0;
    *entry = (struct table_entry){key, value};
    return true;
}

/* Later entries shift back, so that the gap does not end a probe early. */
void tai_table_remove(struct table *table, uint64_t key)
{
    if (!table_find(table, key))
        return;
    struct table_entry *entries = table->entries;
    size_t mask = table->mask;
    size_t gap = (size_t)(table_probe(table, key) - entries);
    for (size_t next = (gap + 1) & mask; entries[next].key; next = (next + 1) & mask) {
        if (((next - table_home(entries[next].key)) & mask) < ((next - gap) & mask))
            continue;
        entries[gap] = entries[next];
        gap = next;
    }
    entries[gap].key = 0;
    if (--table->count == 0 && mask >= 4096)
        tai_table_free(table);
}

void tai_table_clear(struct table *table)
{
    if (table->mask >= 32)
        tai_table_free(table);
    else if (table->count > 0)
        memset(table->entries, 0, (table->mask + 1) * sizeof *table->entries);
    table->count = 0;
}

void tai_table_free(struct table *table)
{
    ta_free(table->entries);
    *table = (struct table){0};
}
